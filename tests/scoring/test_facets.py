"""Parts of a study, and the measures of what answers took."""

import numpy as np
import pytest

from assay import AssayError, Study
from tests.studies import filled, rows


def study_of(topics, grade, path="s.db", **columns):
    """Even topics are `billing`. Each of `columns`, like `grade`, is a function of the run and the topic's number."""
    study = Study(path)
    study.add(
        answers=[
            {
                "run": run,
                "id": at,
                "question": f"{at}?",
                "answer": grade(run, at),
                "key": "k",
                "kind": "hr" if at % 2 else "billing",
            }
            | {name: value(run, at) for name, value in columns.items()}
            for run in ("old", "new", "other")
            for at in topics
        ]
    )
    study.judge("grade")
    return study


def breaks_billing(run, at):
    """And mends as much of the rest."""
    return "5" if (at % 2 == 1) == (run == "new") else "3"


@pytest.fixture
def study(told):
    return study_of(
        range(20), breaks_billing, latency_ms=lambda run, at: 100 * (at + 1) * (2 if run == "new" else 1)
    )


def test_a_slice_scores_as_a_study_of_its_topics_would(study, assay):
    alone = study_of(
        range(0, 20, 2),
        breaks_billing,
        "billing.db",
        latency_ms=lambda run, at: 100 * (at + 1) * (2 if run == "new" else 1),
    )
    for each in (study, alone):
        each.judge(
            "preference",
            lambda item: 1 + (item["first"] > item["second"]) - (item["first"] < item["second"]),
            opponents=2,
        )
    names = ["Correct", "Latency", "Latency_p95", "Rating", "ExactMatch"]
    sliced = rows(
        assay("score", "s.db", "--facet", "Kind", *(f"-m{name}" for name in names), "--format=jsonl").out
    )
    billing = [row for row in sliced if row["facet_value"] == "billing"]
    assert (len(sliced), len(billing), billing[0]["topic_id"]) == (45, 15, "kind=billing")
    whole, only = alone.score(names), study.score(names, where={"kind": "billing"})
    for row in billing:
        for board in (whole, only):
            score = board.score(row["run_id"], row["measure"])
            assert (score.value, score.low, score.high) == pytest.approx(
                (row["value"], row["low"], row["high"])
            )


def test_a_fall_that_the_mean_hides_is_found(study):
    assert study.gate("new", baseline="old").passed
    gate = study.gate("new", baseline="old", facets="kind")
    assert [check.check for check in gate.checks if not check.passed] == ["baseline (kind=billing)"]
    assert (
        "Only where kind is hr: 10 of 20 topics."
        in study.gate("new", baseline="old", where={"kind": "hr"}).notes
    )
    compared = study.compare(runs=["old", "new"], facets="kind")
    assert [pairs[0].better for pairs in (compared.pairs, *compared.slices.values())] == [None, "old", "new"]
    [sliced], [alone] = (
        compared.slices["kind=hr"],
        study.compare(runs=["old", "new"], where={"kind": "hr"}).pairs,
    )
    assert 1.5 * alone.p < sliced.p <= 2 * alone.p


@pytest.mark.parametrize(("grade", "verdict"), [("5", "pass"), ("3", "inconclusive")])
def test_a_small_slice_passes_only_if_nothing_fell(told, grade, verdict):
    study = study_of([*range(0, 16, 2), 1], lambda run, at: grade if (run, at) == ("new", 1) else "5")
    assert study.gate("new", baseline="old", facets="kind").verdict == verdict


def test_corrected_scores_are_sliced_too(study):
    study.sample("grade", 60, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 4 if row["answer"] == "5" else 1), by="ann")
    board = study.score("Grade", corrected=True, facets="kind")
    assert [board.score("old", "Grade", f"kind={kind}").value for kind in ("billing", "hr")] == [4, 1]


def test_only_the_runs_asked_for_are_shown_and_by_the_same_judge(study, assay):
    study.add(labels=[{"run": "old", "id": at, "grade": 1} for at in range(20)], by="ann")
    assert study.score("Grade", runs="old").scores == [study.score("Grade").score("old", "Grade")]
    assay("report", "s.db", "--run=old", "--run=other", "-o", "two.html")
    assert '"runs":["old","other"]' in study.path.with_name("two.html").read_text()
    for wrong in ({"runs": "typo"}, {"facets": "typo"}, {"where": {"kind": "typo"}}):
        with pytest.raises(AssayError, match=r"Choose from|The topics have"):
            study.score(**wrong)


def test_latency_is_a_measure_but_ranks_nothing_unasked(study):
    board = study.score()
    assert (board.measures[0], board.score("old", "Latency").value) == ("Correct", pytest.approx(1.05))
    percentile = board.score("old", "Latency_p95")
    assert (percentile.value, percentile.low) == (
        pytest.approx(np.percentile(np.arange(1, 21) / 10, 95)),
        None,
    )
    assert [study.gate(run, floor={"Latency_p95": 2}).passed for run in ("old", "new")] == [True, False]
    assert [study.gate("new", name, baseline="old").verdict for name in ("Latency", "Latency_p95")] == [
        "worse",
        "inconclusive",
    ]


def test_a_slower_tail_is_found_on_enough_topics(told):
    study = study_of(
        range(150),
        lambda run, at: "5",
        latency_s=lambda run, at: 9 + at / 100 if run == "new" and at < 15 else 1 + at / 100,
    )
    assert [study.gate(run, "Latency_p95", baseline="old").verdict for run in ("new", "other")] == [
        "worse",
        "pass",
    ]


def test_a_missing_cost_is_not_free(told):
    study = study_of(
        range(8), lambda run, at: "5", cost=lambda run, at: None if (run, at) == ("new", 0) else 0.00002
    )
    assert "0.0000200 [" in repr(study.score("Cost"))
    assert [study.gate(run, floor={"Cost": 1}).passed for run in ("old", "new")] == [True, False]


def test_the_report_has_slices_and_plots_quality_against_latency(study, browser):
    page = browser.new_page()
    page.goto(study.report().resolve().as_uri())
    assert "1.000" in page.locator('#facets details[open] a[href$="kind=billing"]').all_inner_texts()
    points = (
        page.locator("#trade-offs .point", has_text="old").locator("circle").first,
        page.locator("#trade-offs .point", has_text="new").locator("circle").first,
    )
    assert float(points[0].get_attribute("cx")) < float(points[1].get_attribute("cx"))
    page.close()
