"""A table with no keys, questions that cannot be answered, and nuggets from keys. All cases are model-written."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import convert

from assay import AssayError, Study
from assay.records import NO_ANSWER, Nugget
from assay.scoring.measures.nuggets import f_score
from tests.data.test_old_studies import of_format
from tests.studies import NUGGETS, rows, value, write

FERRY = "The ferry sails at 8:00. A return ticket costs £12. Bicycles go free."
SORRY = "I could not find that in the documents."
ASKED = ["When does the ferry sail?", "How much is a return ticket?", "Who is the captain?"]
SAID = {
    "right": ["At 8:00.", "A return ticket costs £12.", SORRY],
    "bold": ["At 8:00.", "A return ticket costs £20.", "The captain is Mara Lind."],
    "shy": [SORRY, SORRY, SORRY],
}


def table(**columns):
    return [
        {"system": run, "id": at, "question": ASKED[at], "answer": text, "contexts": [FERRY]}
        | {name: values[at] for name, values in columns.items()}
        for run, texts in SAID.items()
        for at, text in enumerate(texts)
    ]


def evaluated(answers, path="s.db"):
    study = Study(path)
    study.add(answers=answers)
    study.evaluate()
    return study


def bees(*texts):
    """A run for each text, on a topic with two vital nuggets and an okay one."""
    nuggets = [*NUGGETS[1]["nuggets"], {"text": "Hives hum", "importance": "okay"}]
    study = Study("s.db")
    answers = [
        {"run": f"r{at}", "id": "u", "question": "What do bees make?", "answer": t}
        for at, t in enumerate(texts)
    ]
    study.add(answers=answers, nuggets=[{"qid": "u", "nuggets": nuggets}])
    return study


def test_nugget_f_equals_a_worked_example(judge):
    study = bees(
        "Bees make honey.",
        "Bees make honey. " + "x" * 386,
        "Bees make honey. Hives hum. " + "x" * 377,
        "Hives hum.",
    )
    study.judge("assignment")
    # Recall is a half. 400 characters with one nugget have a precision of a quarter, and with two of a half.
    expected = [5 * 0.5 / 4.5, 5 * 0.25 * 0.5 / 1.5, 0.5, 0]
    assert [value(study, f"r{at}", "NuggetF") for at in range(4)] == pytest.approx(expected)


def test_a_failure_moves_nugget_f_neither_way(judge):
    study = bees("Bees make honey. Bees make wax. Hives hum. " + "x" * 264)
    judge.fails_on = "Hives"
    study.judge("assignment")
    score = study.score("NuggetF").score("r0", "NuggetF")
    assert (score.value, score.judged, score.total) == (1, 2, 3)


@given(st.floats(0, 1), st.integers(1, 30), st.integers(0, 9000))
def test_nugget_f_is_on_its_scale_and_never_rises_with_length(recall, matched, length):
    assert 0 <= f_score(recall, matched, length + 50) <= f_score(recall, matched, length) + 1e-12 <= 1 + 1e-9


def test_the_headline_follows_how_the_study_began_unless_it_is_named(judge, small, assay):
    small.judge("assignment")
    small.add(answers=[{"run": "late", "id": "u", "answer": "Honey."}])
    assert small.score().measures[0] == "V_strict"
    assay("add", "s.db", "--headline", "nuggetf")
    assert small.score().measures[0] == small.compare().rows()[0]["measure"] == "NuggetF"
    assert small.gate("good", floor=0.1).checks[0].measure == "NuggetF"
    assert "no measure named" in assay("add", "s.db", "--headline", "Best", status=2).err
    small.add(headline="")
    assert small.score().measures[0] == "V_strict"
    assert of_format(2).score().measures[0] != "NuggetF"


def test_nugget_f_cannot_be_corrected_and_names_what_can(judge):
    study = bees("Bees make honey.", "Bees make wax. Bees make honey.")
    study.judge("assignment")
    with pytest.raises(AssayError, match="measures='V_strict'"):
        study.score("NuggetF", corrected=True)


def test_length_decides_nothing(judge):
    study = bees("Bees make honey.", "Bees make honey. Bees make wax. " + "buzz " * 900)
    study.judge("assignment")
    assert (study.score().runs, study.score("NuggetF").runs) == (["r1", "r0"], ["r0", "r1"])


def test_declining_is_right_only_once_a_person_agrees_that_there_is_no_answer():
    study = evaluated(table())
    board = study.score()
    assert (board.runs[0], board.measures[:2]) == ("right", ["V_strict", "Hallucination"])
    assert [board.score(run, "V_strict").value for run in SAID] == [1, 0.5, 0]
    assert study.gate("right", floor=0.9).passed
    notes = " ".join(board.notes)
    assert "3 of 3 topics are a model's drafts" in notes
    assert 'count for no run: "Who is the captain?"' in notes
    assert "Mostly copied" not in notes

    desk = study.desk()
    desk.save_nuggets("ann", "2", [convert(n, Nugget) for n in desk.nuggets("2")["nuggets"]], 1)
    desk.close()
    board, names = study.score(), ("V_strict", "Declined", "DeclinedRightly", "DeclinedWrongly")
    assert "2 of 3 topics are a model's drafts" in " ".join(board.notes)
    assert {run: [round(board.score(run, name).value, 2) for name in names] for run in SAID} == {
        "right": [1, 0.33, 1, 0],
        "bold": [0.33, 0, 0, 0],
        "shy": [0.33, 1, 1, 1],
    }


def test_a_run_that_retrieves_nothing_of_use_and_declines_does_not_pass_the_gate():
    dead = [row | {"contexts": ["Owls hunt mice at night."]} for row in table() if row["system"] == "shy"]
    gate = evaluated(dead).gate("shy", floor=0.9)
    assert (gate.passed, "no passage seems to answer 3 questions" in gate.checks[0].detail) == (False, True)
    assert "found no answer" in " ".join(gate.notes)
    gate = evaluated(table()).gate("right", must_pass="2")
    assert [check.check for check in gate.checks if not check.passed] == ["must pass"]


def test_a_users_mark_outranks_the_drafter():
    study = evaluated(table(answerable=["No", "", "yes"]))
    listed = {row["qid"]: row["nuggets"][0]["text"] for row in rows(study.export("nuggets"))}
    assert [listed[topic] == NO_ANSWER for topic in "012"] == [True, False, False]
    assert "Correct" not in study.score().measures
    assert value(study, "shy", "DeclinedRightly") == 1 > value(study, "right", "DeclinedRightly")
    for what in ("topics", "benchmark"):
        again = Study(f"{what}.db")
        again.add(topics=write(f"{what}.txt", study.export(what)))
        assert again.export("topics") == study.export("topics")


@pytest.mark.parametrize(
    "columns",
    [
        {"ground_truth": ["8:00", "£12", "Mara Lind"], "answerable": [True, True, False]},
        {"ground_truth": ["8:00", "£12", "I do not have that information."]},
    ],
)
def test_declining_is_correct_too(columns):
    board = evaluated(table(**columns)).score()
    assert board.measures[0] == "Correct"
    assert [round(board.score(run, "Correct").value, 2) for run in SAID] == [1, 0.33, 0.33]
    assert board.score("right", "DeclinedRightly").value == board.score("right", "V_strict").value == 1


def test_a_mark_that_is_unclear_or_at_odds_is_refused():
    with pytest.raises(AssayError, match=r"t\.jsonl:2: `answerable` is 'maybe'"):
        Study("s.db").add(answers=write("t.jsonl", table(answerable=["yes", "maybe", "no"])))
    marked = [row | {"answerable": row["system"] == "right"} for row in table()]
    with pytest.raises(AssayError, match=r"t\.jsonl:4: `answerable` is False here, but True at t\.jsonl:1"):
        Study("s.db").add(answers=write("t.jsonl", marked))


def test_a_long_key_measures_completeness():
    claims = [
        "The ferry sails every morning at 8:00",
        "A return ticket costs £12",
        "Bicycles are carried free",
    ]
    key, asked = f"{'. '.join(claims)}. I hope this helps!", "What should I know about the ferry?"
    said = {
        "full": "Bikes go free, a return ticket is £12, and it sails each morning at 8:00.",
        "part": f"{claims[1]}.",
    }
    study = evaluated(
        [{"system": run, "question": asked, "answer": said[run], "ground_truth": key} for run in said]
    )
    assert [nugget["text"] for nugget in rows(study.export("nuggets"))[0]["nuggets"]] == claims
    assert (value(study, "full", "V_strict"), value(study, "part", "V_strict")) == pytest.approx((1, 1 / 3))
    assert "drafts" not in " ".join(study.score().notes)


def test_on_the_companys_table_the_right_run_wins(shared):
    given = [
        json.loads(line) for line in (shared / "cases/company/answers-no-keys.jsonl").read_text().splitlines()
    ]
    pasted = [
        row | {"system": "paste", "answer": row["contexts"][0]} for row in given if row["system"] == "v1"
    ]
    board = evaluated(given + pasted).score()
    assert board.runs[0] == "v1"
    assert board.score("v1", "V_strict").value >= 0.8
    assert (board.runs[-1], "only paste passages: paste." in " ".join(board.notes)) == ("paste", True)
