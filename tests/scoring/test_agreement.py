import random
from contextlib import closing
from pathlib import Path

import pytest
from sklearn.metrics import cohen_kappa_score

from assay.records import Label
from tests.studies import WordJudge, default_judge, filled, qrels, ranked, rows, told_study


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
    assert "probability of being drawn" in repr(found)
    with closing(study.desk()) as desk:
        [card] = desk.overview()["agreement"]
    assert (card["is_estimate"], card["agreed"] / card["items"]) == (True, as_drawn)
    assert card["plain_kappa"] < card["kappa"] - 0.15


def test_no_estimate_has_fewer_disagreements_than_were_seen(told):
    study = told_study("grade", a=[f"5 {at}" for at in range(120)])
    study.sample("grade", 40, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: 5), by="ann")
    drawn = {row["question"] for row in rows(Path("sheet.jsonl").read_text())}
    others = [f"t{at}" for at in range(120) if f"Question {at}?" not in drawn]
    study.add(labels=[{"run": "a", "id": id, "grade": 1} for id in others[:20]], by="ann")
    (pair,) = (found := study.agree()).pairs
    assert (pair.agreed, pair.items, pair.exact, pair.is_estimate) == (40, 60, 40 / 60, False)
    assert "already rule out" in " ".join(found.notes)


@pytest.mark.parametrize("budget", [8, 20])
def test_agreement_on_a_small_sample_is_that_of_its_labels(budget):
    default_judge(DoubtingJudge())
    study = told_study("hallucination", a=[f"1 {at % 2} {(0.55, 0.99)[at % 2]} {at}" for at in range(200)])
    study.sample("hallucination", budget, output="sheet.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][2])), by="ann")
    (pair,) = (found := study.agree()).pairs
    assert 0 < pair.agreed < budget
    assert (pair.exact, pair.is_estimate) == (pair.agreed / budget, False)
    assert "for these items alone" in " ".join(found.notes)
