import pytest

from assay import AssayError, Failure, Study
from tests.studies import value

MAPPED = {"A": '"Costs"', "B": "costs ", "C": "“Risks”", "D": "New: Jobs", "E": ""}


def held(item):
    return 2 if item["nugget"] in item["answer"] else int(item["nugget"].lower() in item["answer"])


@pytest.fixture
def study():
    study = Study("s.db")
    answers = {"wide": "B C D", "deep": "A B E", "vague": "a c d"}
    study.add(
        topics=[{"id": "t", "question": "Why?"}, {"id": "u", "question": "How?"}],
        answers=[{"run": run, "id": "t", "answer": text} for run, text in answers.items()]
        + [{"run": "absent", "id": "t", "answer": ""}, {"run": "absent", "id": "u", "answer": "A"}],
        nuggets=[
            {
                "id": "t",
                "nugget": text,
                "importance": "okay" if text == "D" else "vital",
                "sub_narrative": name,
            }
            for text, name in MAPPED.items()
        ]
        + [{"id": "u", "nugget": "A", "importance": "vital"}],
    )
    return study


def test_a_sub_narrative_needs_one_whole_nugget_of_any_importance(study):
    study.judge("assignment", held)
    board = study.score()
    assert [board.score(run, "Coverage").value for run in ("wide", "deep", "vague", "absent")] == [
        1,
        1 / 3,
        0,
        0,
    ]
    assert "Coverage. Topics with no sub-narratives are not scored: u." in board.notes
    assert "Coverage. Nuggets with no sub-narrative are not counted: 1 nugget." in board.notes


def test_a_sub_narrative_with_an_unjudged_nugget_is_left_out_whatever_its_others_are(study):
    study.judge("assignment", lambda item: Failure("down", "No.") if item["nugget"] == "A" else held(item))
    assert [value(study, run, "Coverage") for run in ("wide", "deep")] == [1, 0]


def test_it_is_shown_only_with_sub_narratives_and_cannot_be_corrected(small, judge):
    small.judge("assignment")
    assert "Coverage" not in small.score().measures
    with pytest.raises(AssayError, match="cannot be corrected"):
        small.score("Coverage", corrected=True)
