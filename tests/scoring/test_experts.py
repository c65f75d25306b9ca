"""Samples, corrected scores, comparisons, agreement, plans and gates, on a study."""

import csv
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from openpyxl import load_workbook

from assay import AssayError, Study
from assay.report.comparison import Comparison
from assay.scoring.analysis.comparison import compare
from assay.scoring.grid import Grid
from tests.studies import rows, value, write

TOPICS, NUGGETS = 12, 6
TRUE_SHARE = {"best": 0.85, "twin": 0.85, "stuffer": 0.2}


@pytest.fixture
def study(judge):
    """The judge goes by words, and so is fooled by `stuffer`, which denies most of what it mentions."""
    chance = random.Random(0)
    facts = {t: [f"fact{t}x{n}" for n in range(NUGGETS)] for t in range(TOPICS)}

    def text(run, topic):
        said = [
            f if chance.random() < TRUE_SHARE[run] else f"not {f}" * (run == "stuffer") for f in facts[topic]
        ]
        return "=Indeed " + " ".join(said)

    study = Study("s.db")
    study.add(
        topics=write("t.jsonl", [{"id": t, "question": f"Question {t}?"} for t in facts]),
        answers=write(
            "a.jsonl", [{"run": r, "id": t, "answer": text(r, t)} for r in TRUE_SHARE for t in facts]
        ),
        nuggets=write(
            "n.jsonl",
            [{"qid": t, "nuggets": [{"text": f, "importance": "vital"} for f in facts[t]]} for t in facts],
        ),
    )
    study.judge("assignment")
    return study


def expert(row):
    return 2 * (row["nugget"] in row["answer"] and f"not {row['nugget']}" not in row["answer"])


def label(study, budget, share=1.0, by="ann", **choices):
    study.sample("assignment", budget, output="sheet.jsonl", **choices)
    sheet = rows(Path("sheet.jsonl").read_text())
    done = round(share * len(sheet))
    study.add(
        labels=write("done.jsonl", [r | {"label": expert(r)} for r in sheet[:done]] + sheet[done:]), by=by
    )
    return sheet


def corrected(study, run, **choices):
    return study.score("V_strict", corrected=True, these_topics=True, **choices).score(run, "V_strict")


def test_a_sheet_is_blind_and_the_same_for_one_seed(study, assay):
    Path("copy.db").write_bytes(Path("s.db").read_bytes())
    for name in ("s", "copy"):
        assay("sample", f"{name}.db", "assignment", "--budget", 30, "--seed", 7, "--output", f"{name}.jsonl")
    text = Path("s.jsonl").read_text()
    assert text == Path("copy.jsonl").read_text()
    assert [list(row) for row in rows(text)] == [
        ["item", "rubric", "question", "answer", "nugget", "label"]
    ] * 30
    assert not any(run in text for run in TRUE_SHARE)
    study.sample("assignment", minutes=10, pace=20, output="more.jsonl")
    study.sheet("assignment", "pending.jsonl")
    assert len({(row["answer"], row["item"]) for row in rows(Path("pending.jsonl").read_text())}) == 60


def test_labels_undo_the_judges_skew_and_end_at_peoples_score(study):
    assert value(study, "stuffer", "V_strict") == 1
    assert (corrected(study, "stuffer").low, corrected(study, "stuffer").high) == (0, 1)
    label(study, 60, share=0.5, seed=1)
    half = corrected(study, "stuffer")
    label(study, 90, seed=1)
    more = corrected(study, "stuffer")
    label(study, 1000)
    study.sheet("assignment", "rest.jsonl")
    study.add(
        labels=write("rest.jsonl", [r | {"label": expert(r)} for r in rows(Path("rest.jsonl").read_text())]),
        by="ann",
    )
    truth = study.score("V_strict", by="ann").score("stuffer", "V_strict")
    assert all(score.low <= truth.value <= score.high < 0.7 for score in (half, more))
    assert more.high - more.low < half.high - half.low
    whole = corrected(study, "stuffer")
    assert [whole.value, whole.low, whole.high] == pytest.approx([truth.value] * 3)
    like_these = study.score("V_strict", corrected=True).score("stuffer", "V_strict")
    assert (like_these.low, like_these.high) == pytest.approx((truth.low, truth.high))


def test_labels_that_no_sample_drew_move_nothing(study):
    sheet = label(study, 60)
    before, drawn = corrected(study, "best"), {(row["answer"], row["nugget"]) for row in sheet}
    picked = [
        row
        | {
            "nuggets": [
                n
                for n in row["nuggets"]
                if n["assignment"] == "support" and (row["answer_text"], n["text"]) not in drawn
            ][:1]
        }
        for row in rows(study.export("assignments", by="local", runs="best"))
    ]
    study.add(labels=write("picked.jsonl", picked), by="bob")
    assert corrected(study, "best").value == pytest.approx(before.value)
    assert "no sample drew them" in repr(study.score("V_strict", corrected=True))


def test_a_changed_answer_is_outside_the_old_sample(study):
    label(study, 120)
    before = corrected(study, "best")
    study.add(
        answers=write("b.jsonl", [{"run": "best", "id": t, "answer": "Other words."} for t in range(6)])
    )
    study.judge("assignment")
    after = corrected(study, "best")
    assert after.high - after.low >= 0.5 > before.high - before.low
    label(study, 40, runs="best")
    assert corrected(study, "best").high - corrected(study, "best").low < 0.4


def test_a_csv_sheet_holds_no_formula_and_comes_back_with_skips(study, assay):
    study.sample("assignment", 6, output="sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        header, *sheet = csv.reader(file)
    assert all(row[3].startswith("'=") for row in sheet)

    def fill(*labels):
        with Path("sheet.csv").open("w", newline="") as file:
            csv.writer(file, delimiter=";").writerows(
                [header, *([*row[:-1], x] for row, x in zip(sheet, labels, strict=True))]
            )

    fill("2", "0", "7", "", "", "")
    assert "sheet.csv:4: `label` is '7'" in assay("add", "s.db", "--labels", "sheet.csv", status=2).err
    fill("2,0", "Missing", "1 partly there", "skip", "", "")
    assert "Added 3 labels" in assay("add", "s.db", "--labels", "sheet.csv").out
    notes = " ".join(study.score("V", corrected=True).notes)
    assert ("1 drawn item skipped" in notes, "Still to label: 2" in notes) == (True, True)


def test_a_workbook_has_a_drop_down_and_the_definitions(study):
    study.sample("assignment", 5, output="sheet.xlsx")
    book = load_workbook("sheet.xlsx")
    assert book["Items"]["D2"].data_type == "s"
    assert book["Items"].data_validations.dataValidation[0].sqref == "F2:F6"
    assert book["Definitions"]["B4"].value == "The answer conveys the fact, with every detail that matters."
    book["Items"]["F2"], book["Items"]["F3"] = book["Definitions"]["A4"].value, 0
    book.save("sheet.xlsx")
    assert study.add(labels="sheet.xlsx")["labels"] == 2


def test_a_measure_that_is_not_linear_is_refused(study):
    study.add(rankings=write("run.txt", "0 Q0 p 1 1 best\n"), labels=write("qrels.txt", "0 0 p 1\n"))
    with pytest.raises(AssayError, match="nDCG@5 cannot be corrected"):
        study.score("nDCG@5", corrected=True)
    assert "nDCG@20. Not corrected" in repr(study.score(corrected=True))


def test_runs_that_cannot_be_told_apart_are_named_together():
    steps = np.array([[1.0], [0.6], [0.3], [0.25]])
    grid = Grid.of_zeros("V", list("abcd"), list("stuvwxyz"))
    grid.values, grid.judged = steps + np.zeros(8), grid.judged + 1
    compared = compare(grid, (), these_topics=False, seed=0)
    pairs = [p._replace(better="a" if p.first == "a" and p.second != "b" else None) for p in compared.pairs]
    found = Comparison(replace(compared, pairs=pairs), [])
    assert found.summary == (
        "On V, a is better than c and d; a and b cannot be told apart; b, c and d cannot be told apart."
    )


def test_compare_says_who_is_better_in_words(study, assay):
    assert study.compare().pairs[0].better == "stuffer"
    label(study, 150)
    found = study.compare("V_strict", corrected=True)
    assert found.summary.count("is better than stuffer") == 2
    assert found.summary.endswith("cannot be told apart.")
    assert (found.ranks["best"], found.ranks["stuffer"]) == ((1, 2), (3, 3))
    assert study.compare(corrected=True).rows() == found.rows()
    (pair,) = rows(
        assay(
            "compare",
            "s.db",
            "--pair",
            "stuffer",
            "best",
            "--corrected",
            "--these-topics",
            "--format",
            "jsonl",
        ).out
    )
    assert (pair["better"], pair["high"] < 0, pair["wins"] + pair["ties"] + pair["losses"]) == (
        "best",
        True,
        TOPICS,
    )


def test_compare_warns_where_topics_are_too_few(small, judge):
    small.judge("assignment")
    assert "no difference can be significant" in small.compare().notes[0]


def test_agree_shows_the_lean_and_keeps_post_edited_labels_apart(study):
    sheet = label(study, 100)
    study.add(
        labels=write("seen.jsonl", [row | {"label": 2} for row in sheet[:20]]), by="ann", post_edited=True
    )
    found = study.agree()
    assert [(pair.first, pair.second, pair.items) for pair in found.pairs] == [
        ("local", "ann", 100), ("local", "ann (post-edited)", 20), ("ann", "ann (post-edited)", 20),
    ]  # fmt: skip
    assert "local is more generous than ann" in found.notes[0]
    assert "favours long answers" in found.notes[0]
    assert {worst.key.run for worst in found.pairs[0].worst} == {"stuffer"}
    page = study.report().read_text()
    assert all(f'id="{name}"' in page for name in ("comparison", "corrected", "agreement"))


def test_a_plan_says_which_kind_of_work_would_help(study):
    label(study, 60)
    like_these, these = study.plan(width=0.05, runs="best").needs
    assert (like_these.more_topics > TOPICS, these.more_topics) == (True, None)
    assert 0 < these.more_labels <= TOPICS * NUGGETS
    assert study.plan(pair=("best", "stuffer")).needs[0].more_topics == 0


def test_the_gate_fails_what_is_worse_or_unknown(study, assay, judge):
    label(study, 1000)
    assert "passes" in assay("gate", "s.db", "--run", "twin", "--baseline", "best", "--floor", 0.6).out
    assay("gate", "s.db", "--run", "stuffer", "--baseline", "best", "--summary", "out.md", status=1)
    assert "| baseline | FAIL |" in Path("out.md").read_text()
    assay("gate", "s.db", "--run", "twin", "--floor", 0.99, status=1)
    judge.fails_on = "fact0x0"
    study.judge("assignment", judge.named("flaky"))
    assert (
        "1 item failed"
        in assay("gate", "s.db", "--run", "stuffer", "--floor", 0.5, "--by", "flaky", status=1).out
    )


def test_nists_labels_tell_the_best_run_from_the_worst(shared):
    data, study = shared / "data/trec-rag-2024", Study("nist.db")
    study.add(
        topics=data / "topics.tsv", answers=data / "answers", labels=data / "nist/assignment.jsonl", by="nist"
    )
    runs = study.score("V_strict").runs
    assert [pair.better for pair in study.compare().pairs if pair[1:3] == (runs[0], runs[-1])] == [runs[0]]
