"""Which labels count where there are several, and how people's sit beside a model's."""

import random
from contextlib import closing
from itertools import permutations
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score
from studies import WordJudge, default_judge, filled, rows, told_study, value, write

from assay import Study
from assay.data.store.database import Database
from assay.data.store.labels import add_outcomes, use_source
from assay.records import ItemId, JudgeVersion, Label


def qrels(grades):
    return write("qrels.txt", "".join(f"t 0 p{at} {grade}\n" for at, grade in enumerate(grades)))


def ranked(passages):
    study = Study("s.db")
    lines = "".join(f"t Q0 p{at} {at + 1} {-at} r\n" for at in range(passages))
    study.add(rankings=write("run.txt", lines), depth=passages)
    return study


def counted_grades(study):
    return [int(line.split()[-1]) for line in study.export("qrels").splitlines()]


def test_one_qrel_does_not_displace_a_models_set_where_passages_have_no_text():
    study = ranked(5)
    study.add(labels=qrels([1] * 5), by="umbrela", model=True)
    study.add(labels=qrels([0]), by="ann")
    assert study.score("P@5").sources == {"relevance": "umbrela"}
    assert (value(study, "r", "P@5"), value(study, "r", "P@5", override=True)) == (1, 0.8)
    assert "Not used: 1 relevance label by people" in repr(study.score("P@5"))
    study.add(labels=qrels([0] * 5), by="ann")
    assert study.score("P@5").sources == {"relevance": "ann"}


@pytest.mark.parametrize(
    ("grades", "median"),
    [
        *((order, 3) for order in sorted(set(permutations([3, 3, 0])))),
        ((0, 2, 3), 2),
        ((3, 1), 1),
        ((1, 3), 1),
    ],
)
def test_the_median_counts_in_any_order_and_disputes_are_told(grades, median):
    study = ranked(2)
    for name, grade in zip("abc", grades, strict=False):
        study.add(labels=qrels([grade, 1]), by=name)
    assert counted_grades(study) == [median, 1]
    for result in (study.score("P@2"), study.status()):
        assert "In dispute among the assessors: 1 relevance item." in repr(result)


def test_each_assessor_has_one_voice_and_a_ruling_outranks_them():
    study = ranked(1)
    for name, grade in [("a", 0), ("a", 1), ("a", 3), ("b", 3), ("c", 0), ("d", -1)]:
        study.add(labels=qrels([grade]), by=name)
    assert counted_grades(study) == [3]
    with closing(Database(study.path)) as db:
        lead = use_source(db, JudgeVersion("lead", "relevance", False))
        add_outcomes(db, lead, [(ItemId("t", passage="p0"), ".", Label(2))], is_ruling=True)
    study.add(labels=qrels([0]), by="e")
    assert (counted_grades(study), "In dispute" in repr(study.score("P@1"))) == ([2], False)


def test_labels_with_no_name_that_replace_others_are_warned_of(assay):
    ranked(1).add(labels=qrels([3]))
    assert "--by NAME" in assay("add", "s.db", "--labels", qrels([0])).err


def test_a_grade_beyond_the_rubric_counts_in_agreement():
    study, model = ranked(300), [at % 4 for at in range(300)]
    people = [4 if at < 32 else grade for at, grade in enumerate(model)]
    study.add(labels=qrels(model), by="model", model=True)
    study.add(labels=qrels(people), by="ann")
    found = study.agree()
    (pair,) = found.pairs
    assert (pair.items, pair.kappa) == (300, pytest.approx(cohen_kappa_score(model, people)))
    assert pair.weighted_kappa == pytest.approx(cohen_kappa_score(model, people, weights="quadratic"))
    assert ("ann gave 4 to 32 items" in repr(found), "4 off the scale" in repr(found)) == (True, True)


class DoubtingJudge(WordJudge):
    """An answer is the model's label, people's, and how sure the model is."""

    def _outcome(self, rubric, item):
        label, _, sure, _ = item["answer"].split()
        return Label(int(label), tuple(float(sure) if at == int(label) else 1 - float(sure) for at in (0, 1)))


@pytest.mark.parametrize("budgets", [[600], [300, 300]])
def test_agreement_on_a_sample_is_that_on_all_items(budgets):
    default_judge(DoubtingJudge())
    chance, answers = random.Random(0), []
    for at in range(3000):
        label, sure = chance.randrange(2), chance.choice([0.55, 0.99, 0.99])
        answers.append(f"{label} {label if chance.random() < sure else 1 - label} {sure} {at}")
    study = told_study("hallucination", a=answers)
    for budget in budgets:
        study.sample("hallucination", budget, output="sheet.jsonl")
        study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][2])), by="ann")
    (pair,) = (found := study.agree()).pairs
    truth = cohen_kappa_score([a[0] for a in answers], [a[2] for a in answers])
    as_drawn = (pair.confusion[0][0] + pair.confusion[1][1]) / pair.items
    assert (pair.kappa, pair.alpha) == pytest.approx((truth, truth), abs=0.06)
    assert 2 * as_drawn - 1 < truth - 0.15
    assert "chance of being drawn" in repr(found)


@pytest.fixture
def graded(told):
    """The model gives the first digit, and people the second. It flatters `b`."""
    return told_study(
        "grade",
        a=[f"{'55' if at % 4 else '33'} {at}" for at in range(60)],
        b=[f"{'55' if at % 3 == 0 else '53'} {at}{'?' * (at < 6)}" for at in range(60)],
    )


def by_people(row):
    return int(row["answer"][1])


@pytest.mark.parametrize("drawn", [False, True])
def test_with_no_labels_by_people_nothing_is_corrected(graded, drawn):
    if drawn:
        graded.sample("grade", 10)
    plain, corrected = (
        graded.score(["Correct", "Grade"], corrected=c, per_topic=True) for c in (False, True)
    )
    assert [s.value for s in corrected.scores] == pytest.approx([s.value for s in plain.scores])
    assert "not yet corrected" in repr(corrected)
    assert graded.medals(corrected=True).rows() == graded.medals().rows()
    assert not graded.gate("b", baseline="a", corrected=True).passed


def test_a_run_that_no_sample_reached_keeps_the_models_score(graded):
    graded.sample("grade", 30, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", by_people), by="ann")
    told_study("grade", later=[f"{'55' if at % 2 else '33'} later" for at in range(60)])
    assert value(graded, "later", "Correct", corrected=True) == value(graded, "later", "Correct") == 0.5


def test_single_topics_stay_on_the_scale_and_medals_follow_the_corrected_score(graded, assay):
    graded.sample("grade", 50, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", by_people), by="ann")
    board = graded.score("Correct", corrected=True, per_topic=True)
    assert {score.value for score in board.scores if score.topic_id != "all"} == {0, 1}
    assert [standing.run for standing in graded.medals().standings] == ["b", "a"]
    assert "Not used: 50 grade labels by people" in repr(graded.medals())
    a, b = rows(assay("medals", "s.db", "--corrected", "--format", "jsonl").out)
    assert (a["run_id"], b["grade_5"]) == ("a", pytest.approx(60 * board.score("b", "Correct").value))
    assert (a["grade_5"], b["grade_5"], b["grade_3"]) == pytest.approx((45, 20, 40), abs=8)
    assert sum(b[f"grade_{grade}"] for grade in range(1, 6)) == pytest.approx(60)
    assert "estimates of what people would give" in graded.report(corrected=True).read_text()


@pytest.mark.parametrize("seed", range(4))
def test_a_corrected_difference_is_that_of_the_scores_and_the_plan_follows(graded, seed):
    graded.sample("grade", 6, seed=seed, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", lambda row: 1), by="ann")
    (pair,), (first, second) = (
        graded.compare(corrected=True).pairs,
        graded.score("Correct", corrected=True).scores,
    )
    assert abs(pair.difference) == pytest.approx(first.value - second.value)
    assert "as corrected" in repr(graded.plan(pair=("a", "b")))
    assert (
        graded.compare().separated,
        graded.plan(pair=("a", "b"), corrected=False).needs[0].more_topics,
    ) == (1, 0)


def test_a_facets_corrected_counts_hold_what_people_gave(graded):
    topics = [
        {"id": f"t{at}", "question": f"Question {at}?", "answer": "The key", "Part": at // 3}
        for at in range(60)
    ]
    graded.add(topics=write("topics.jsonl", topics))
    graded.sample("grade", 40, output="sheet.jsonl")
    graded.add(labels=filled("sheet.jsonl", by_people), by="ann")
    estimated, given = (
        {
            standing[:3]: standing.counts
            for standing in graded.medals("Part", **choice).standings
            if standing.facet
        }
        for choice in ({"corrected": True}, {"by": "ann"})
    )
    assert len(estimated) == 40
    for whole in graded.medals(corrected=True).standings:
        parts = [counts for ids, counts in estimated.items() if ids[2] == whole.run]
        assert [sum(column) for column in zip(*parts, strict=True)] == pytest.approx(whole.counts, abs=0.01)
    for ids, counts in estimated.items():
        assert sum(counts) == pytest.approx(3, abs=1e-5)
        assert all(count >= least for count, least in zip(counts, given[ids], strict=True))


def test_medals_need_a_topic_that_still_has_a_key(told, assay):
    told_study("grade", a=[5]).add(topics=write("topics.tsv", "t0\tAnother question?\n"))
    assert "topics with keys" in assay("medals", "s.db", status=2).err


def test_marked_grades_go_out_as_a_sheet_and_override_the_models(graded, assay):
    command = "sample", "s.db", "grade", "--marked", "--output", "marked.jsonl"
    assert "6 items" in assay(*command).out
    first = Path("marked.jsonl").read_text()
    assay(*command)
    assert Path("marked.jsonl").read_text() == first and "run" not in rows(first)[0]
    graded.add(labels=filled("marked.jsonl", by_people), by="ann")
    medals = graded.medals(override=True)
    assert medals.standings[0].counts == (56, 0, 4, 0, 0)
    assert ("another standard" in repr(medals), "marked" in " ".join(medals.notes)) == (True, False)
    assert "0 items" in assay(*command).out
    assert "Choose one" in assay("medals", "s.db", "--override", "--corrected", status=2).err
