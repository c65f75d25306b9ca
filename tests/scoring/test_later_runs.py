"""People's labels follow their text to other runs, in samples, sheets and corrected scores."""

from pathlib import Path

import numpy as np
import pytest

from assay import AssayError, Study
from bench import later_runs
from tests.studies import filled, rows, told_study, write

# The model gives the first digit, and people the second.
OLD = [f"{('55', '53', '33')[at * at % 7 % 3]} {at}" for at in range(90)]


def truth(answers):
    return np.mean([text[1] == "5" for text in answers])


def asked(sheet="sheet.jsonl"):
    return [row["answer"] for row in rows(Path(sheet).read_text())]


def label(study, budget, **choices):
    study.sample("grade", budget, output="sheet.jsonl", **choices)
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][1])), by="ann")
    return asked()


def corrected(study, run):
    score = study.score("Correct", corrected=True, these_topics=True).score(run, "Correct")
    return score.value, score.low, score.high


def width(study, run):
    _, low, high = corrected(study, run)
    return high - low


@pytest.fixture
def study(told):
    return told_study("grade", old=OLD)


def test_a_copy_of_a_run_has_its_corrected_score_and_is_not_asked_for_again(study):
    first = label(study, 40)
    told_study("grade", new=OLD)
    value, low, high = corrected(study, "new")
    assert (value, low, high) == pytest.approx(corrected(study, "old"), abs=0.01)
    assert low <= truth(OLD) <= high < low + 0.3
    assert not study.score("Correct", by="ann").score("new", "Correct").judged
    assert sorted(first + label(study, 1000)) == sorted(OLD)
    assert corrected(study, "new") == corrected(study, "old") == pytest.approx([truth(OLD)] * 3)
    with pytest.raises(AssayError, match="labelled or drawn"):
        study.sample("grade", 1)


def test_once_every_text_is_labelled_scores_are_peoples(told):
    study = told_study("grade", old=OLD, new=[*OLD[:80], *(f"55 new {at}" for at in range(10))])
    assert len(label(study, 1000)) == 100
    assert study.score("Correct").score("old", "Correct").value == pytest.approx(truth(OLD))


def test_only_the_changed_part_of_a_new_run_is_in_doubt_and_the_next_round_goes_there(study):
    first = label(study, 45)
    new = [f"53 new {at}" if at % 10 == 0 else text for at, text in enumerate(OLD)]
    told_study("grade", new=new)
    _, low, high = corrected(study, "new")
    assert low <= truth(new) <= high and high - low < width(study, "old") + 0.12
    second = label(study, 15)
    assert not set(first) & set(second) and sum("new" in text for text in second) >= 4
    assert "No labelled sample reaches" not in repr(study.score("Correct", corrected=True))


@pytest.mark.parametrize("goes", ["removed", "replaced"])
def test_labels_outlast_the_run_that_they_were_given_in(study, goes):
    label(study, 40)
    before = corrected(study, "old")
    told_study("grade", new=OLD)
    if goes == "removed":
        study.remove(runs="old")
    else:
        told_study("grade", old=[f"33 other {at}" for at in range(90)])
    assert corrected(study, "new") == pytest.approx(before, abs=0.04)


def test_a_sheet_still_asks_for_a_text_whose_first_run_has_gone(study):
    study.sample("grade", 20, output="first.jsonl")
    told_study("grade", new=OLD)
    study.remove(runs="old")
    study.sheet("grade", "sheet.jsonl")
    assert asked() == asked("first.jsonl")
    study.add(labels=filled("sheet.jsonl", lambda row: int(row["answer"][1])), by="ann")
    assert width(study, "new") < 0.6 and study.sheet("grade", "rest.jsonl") == 0


def test_hand_picked_labels_count_for_their_own_text_and_say_nothing_of_the_rest(study):
    right = [at for at, text in enumerate(OLD) if text[1] == "5"][:9]
    study.add(labels=[{"run": "old", "id": f"t{at}", "grade": 5} for at in right], by="ann")
    told_study("grade", new=OLD)
    assert corrected(study, "new")[1:] == pytest.approx((0.1, 1))
    assert not {OLD[at] for at in right} & set(label(study, 1000))


def test_fixing_the_errors_that_a_sample_found_does_not_make_a_run_look_perfect(study):
    wrong = {text for text in label(study, 30) if text[1] == "3"}
    new = [f"55 fixed {at}" if text in wrong else text for at, text in enumerate(OLD)]
    told_study("grade", new=new)
    _, low, high = corrected(study, "new")
    assert low <= truth(new) <= high
    assert "changed just where a sample had drawn" in repr(study.score("Correct", corrected=True))
    label(study, 30)
    _, low, high = corrected(study, "new")
    assert low <= truth(new) <= high < low + 0.3
    [pair] = study.compare("Correct", pairs=[("new", "old")], corrected=True, these_topics=True).pairs
    assert pair.low <= truth(new) - truth(OLD) <= pair.high


def test_a_round_does_not_speak_for_text_that_was_away(study):
    """The second round sees only answers that the judge gets right."""
    label(study, 20)
    told_study("grade", old=[f"33 away {at}" if text[:2] == "53" else text for at, text in enumerate(OLD)])
    label(study, 70)
    told_study("grade", back=OLD)
    _, low, high = corrected(study, "back")
    assert low <= truth(OLD) <= high


def test_a_question_under_ten_ids_is_labelled_once_and_errs_as_one(told):
    def study_of(name, copies):
        table = [
            {
                "run": "a",
                "id": f"t{at}-{copy}",
                "question": f"Question {at}?",
                "answer": text,
                "ground_truth": "Key",
            }
            for at, text in enumerate(OLD[:30])
            for copy in range(copies)
        ]
        study = Study(name)
        study.add(answers=write("table.jsonl", table))
        study.judge("grade")
        assert len(set(label(study, 12))) == 12
        return study

    assert width(study_of("ten.db", 10), "a") > 0.7 * width(study_of("one.db", 1), "a")


def test_a_corrected_score_leaves_out_what_its_run_was_not_asked(told):
    study = told_study("grade", few=[f"55 few {at}" for at in range(10)], many=OLD)
    assert corrected(study, "few")[0] == 1
    label(study, 10, runs="few")
    label(study, 30, runs="many")
    assert corrected(study, "few")[0] == pytest.approx(1, abs=0.1)
    [pair] = study.compare("Correct", pairs=[("few", "many")], corrected=True, these_topics=True).pairs
    # On ten topics the larger run has only a few of its labels.
    assert pair.high - pair.low > 1.5 * width(study, "many")
    assert set(label(study, 1000, pair=("few", "many"))) <= {*OLD[:10], *(f"55 few {at}" for at in range(10))}


@pytest.mark.parametrize("changes", ["A fifth, at random", "Those, and a fifth at random"])
def test_intervals_of_later_runs_cover(changes):
    covered = np.array([later_runs.trial(changes, seed) for seed in range(4)])[..., :2]
    assert covered.mean() > 0.9


def test_a_repeated_question_weighs_once_in_a_corrected_score(told):
    ids = [(at, copy) for at in range(20) for copy in range(1 if at else 30)]
    study = Study("s.db")
    study.add(
        answers=[
            {"run": run, "id": f"t{at}-{copy}", "question": f"Question {at}?", "ground_truth": "Key"}
            | {"answer": f"{'55' if at or run == 'b' else '53'} {run if at < 10 else ''} {copy}"}
            for run in "ab"
            for at, copy in ids
        ]
    )
    study.judge("grade")
    label(study, 40)
    assert corrected(study, "a")[1] > 0.6 and study.plan("Correct", width=0.01, runs="a").needs[1].more_labels
    label(study, 1000)
    assert corrected(study, "a") == pytest.approx([0.95] * 3)
    [pair] = study.compare("Correct", corrected=True, these_topics=True).pairs
    assert (pair.low, pair.high) == pytest.approx((0.05, 0.05))
