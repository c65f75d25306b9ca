"""What a verdict rests on: two aspects, the pairing, and the allowance for the judge's bias."""

import pytest

from assay import Judge, Label, Study
from assay.scoring.bias import ASSUMED_BIAS, largest_bias, measured
from assay.text.citations import uncited_sentences
from assay.text.edits import edits

PASSAGE = " ".join(f"Rule {n} of the ferry says that gate {n} opens at noon." for n in range(8))


class Reader(Judge):
    """It denies answers that say "wrong", flags sentences that say "made-up", and has `doubt` of the others."""

    name, is_general = "local", True

    def judge(self, rubric, items):
        return [self._label(rubric, item) for item in items]

    def _label(self, rubric, item):
        answer = item["answer"]
        if rubric.name == "grade":
            p = (
                0.05
                if "wrong" in answer
                else 0.45
                if "barely" in answer
                else 0.55
                if "just" in answer
                else 0.95
            )
            return Label(5 if p > 0.5 else 3, (0, 0, 1 - p, 0, p))
        marks = tuple(("unsupported", s.text) for s in uncited_sentences(answer) if "made-up" in s.text)
        is_flagged = bool(marks) and "overlooked" not in answer
        return Label(int(is_flagged), marks=marks if is_flagged else ())


def study_of(judge=None, **runs):
    rows = [
        {"system": run, "question": f"Question {at}?", "ground_truth": "Noon", "contexts": [PASSAGE]}
        | {"answer": text.replace("#", str(at))}
        for run, answers in runs.items()
        for at, text in enumerate(answers)
    ]
    study = Study("s.db")
    study.add(answers=rows)
    study.judge(["grade", "hallucination"], judge or Reader())
    return study


def pair_of(study, measure=None):
    return study.compare(measure).pairs[0]


def test_a_run_that_answers_as_well_and_says_something_false_is_worse():
    study = study_of(old=["At noon #."] * 20, new=["At noon #. A made-up #."] * 10 + ["At noon #."] * 10)
    assert (pair_of(study).better, pair_of(study).measure, pair_of(study, "Correct").better) == (
        "old",
        "Hallucination",
        None,
    )
    assert (
        study.gate("new", baseline="old").verdict,
        study.gate("new", "Correct", baseline="old").passed,
    ) == ("worse", True)
    assert study.diff("old", "new").changes[0].edits == ("{+A made-up 0.+}",)
    study.add(headline="Correct")
    assert pair_of(study).better is None


def test_one_aspect_for_the_other_is_a_trade():
    study = study_of(bold=["At noon #, made-up."] * 12, shy=["At wrong #."] * 12)
    compared = study.compare()
    assert (compared.winner, compared.pairs[0].is_trade) == (None, True)
    assert "bold is ahead on Correct, but shy is ahead on Hallucination" in compared.summary
    assert not study.gate("bold", baseline="shy").passed
    assert not study.gate("shy", baseline="bold").passed


def test_a_run_that_pastes_its_contexts_does_not_win():
    study = study_of(paster=[PASSAGE] * 12, own=["It is wrong #."] * 10 + ["At noon #."] * 2)
    assert (study.compare().winner, study.score().runs) == (None, ["own", "paster"])
    assert not study.gate("paster", baseline="own").passed
    assert study.compare("Correct").winner == "paster"


@pytest.mark.parametrize("topics", [40, 400])
def test_more_topics_do_not_make_a_gap_within_the_bias_a_verdict(topics):
    plain = [f"plain{n} text{n}" for n in range(topics)]
    chatty = [f"chatty{n} {'wrong' if n % 5 == 0 else 'words'}" for n in range(topics)]
    study = study_of(plain=plain, chatty=chatty)
    pair = pair_of(study)
    assert (pair.better, pair.provisional, pair.allowance) == (
        None,
        "plain",
        pytest.approx(measured()["local"]),
    )
    assert pair.low < 0 < pair.high
    assert "is better than" not in study.compare().summary
    assert study.gate("chatty", baseline="plain").passed


def test_the_same_gap_stands_between_like_answers():
    same = "The gate opens at noon on every day of the week, says rule #"
    study = study_of(old=[same] * 40, new=[f"{same} wrong", *[same] * 4] * 8)
    assert (pair_of(study).better, pair_of(study).allowance < 0.02) == ("old", True)
    assert study.gate("new", baseline="old").verdict == "worse"


def test_peoples_labels_have_no_allowance():
    study = study_of(plain=["plain #"] * 40, chatty=["chatty wrong", *["chatty words"] * 4] * 8)
    given = [
        {"run": run, "question": f"Question {at}?", "grade": 3 if (run, at % 5) == ("chatty", 0) else 5}
        for run in ("plain", "chatty")
        for at in range(40)
    ]
    study.add(labels=given, by="ann")
    assert (pair_of(study, "Correct").better, pair_of(study, "Correct").allowance) == ("plain", 0)


def test_labels_that_differ_only_by_a_hair_give_no_verdict():
    study = study_of(old=["just noon#"] * 30, new=["barely twelve#"] * 30)
    pair = pair_of(study)
    assert (pair.wins, pair.better) == (30, None)


def test_a_flagged_sentence_that_both_runs_have_cancels():
    study = study_of(old=["A made-up #. It is overlooked."] * 12, new=["A made-up #. It is noon."] * 12)
    assert [study.score().score(run, "Hallucination").value for run in ("old", "new")] == [0, 1]
    pair = pair_of(study, "Hallucination")
    assert (pair.difference, pair.ties, study.diff("old", "new").changes) == (0, 12, [])


def test_a_judge_that_was_never_measured_has_the_assumed_bias():
    assert largest_bias("local:fast") > largest_bias("local") > largest_bias("openai:any") == ASSUMED_BIAS
    assert {largest_bias(name) for name in ("local+openai:any", "local+learned", "local:large")} == {
        measured()["local"]
    }


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Hello. The fee is 12 euros.", "Hello. The fee is 20 euros.", ("The fee is [-12-] {+20+} euros.",)),
        ("Hello. Dogs are free.", "Hello.", ("[-Dogs are free.-]",)),
        ("The fee is 12 euros.", "You pay twelve.", ()),
        ("The same.", "The  same.", ()),
    ],
)
def test_edits_mark_the_changed_words(old, new, expected):
    assert edits(uncited_sentences(old), uncited_sentences(new)) == expected


KEY = (
    "The ferry leaves the north pier at seven in the morning. The crossing to the island takes fifty minutes in calm "
    "weather. A return ticket costs eighteen euros for an adult. Dogs have to stay on the upper deck."
)


def test_long_keys_go_by_their_claims():
    answers = {
        "reworded": "It sails from the north pier at 7 am, and takes fifty minutes to reach the island when the sea is "
        "calm. An adult's return is eighteen euros. Dogs must remain on the upper deck.",
        "half": "It sails from the north pier at 7 am. Dogs must remain on the upper deck.",
        "padded": "It sails from the north pier at 7 am. Dogs must remain on the upper deck. The captain was born in "
        "Bergen and collects old maps. The harbour has three excellent fish restaurants.",
        "wrong": "It sails from the south pier at noon. Dogs must remain in the car.",
        "silent": "",
    }
    study = Study("s.db")
    question = {"question": "What should I know about the ferry?", "ground_truth": KEY}
    study.add(answers=[question | {"system": run, "answer": text} for run, text in answers.items()])
    board = study.evaluate().leaderboard
    values = [board.score(run, "ClaimF1").value for run in answers]
    assert (board.measures[0], values == sorted(values, reverse=True)) == ("ClaimF1", True)
    assert (values[0] > 0.85, values[3] < 0.3, values[4]) == (True, True, 0)
    why = " ".join(study.diff("reworded", "padded").changes[0].why)
    assert 'Claim of the reference answer lost: "A return ticket' in why
    assert 'Not in the reference answer: "The captain' in why
    assert "ClaimF1" in study.report().read_text()
