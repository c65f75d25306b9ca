"""A run's failures are grouped by subject, and a sheet of them becomes test questions."""

from pathlib import Path

import pytest

from assay import AssayError, Study
from tests.studies import quiz_study, rows

ASKED = {
    "invoice": ["When is my {} due?", "How do I pay an {}?", "Why is my {} so high?", "=Where is my {}?"],
    "password": ["How do I reset my {}?", "I forgot my {}.", "How long must a {} be?", "Is my {} safe?"],
    "battery": ["How long does the {} last?", "Can I charge the {}?", "Why is the {} hot?", "My {} is flat."],
}
SAID = {
    "invoice": ["wrong", "wrong", "right", "wrong"],
    "password": ["right"] * 4,
    "battery": ["", "right", "long", "right"],
}
HISTORY = [{"role": "user", "content": "I have an invoice."}, {"role": "assistant", "content": "Go on."}]


@pytest.fixture
def study():
    table = [
        {"question": question.format(subject), "answer": answer}
        for subject, questions in ASKED.items()
        for question, answer in zip(questions, SAID[subject], strict=True)
    ]
    table += [
        table[1],
        {"question": "Can I pay it later?", "answer": "wrong", "history": HISTORY},
        {"question": "Is the battery new?", "answer": "", "error": "timeout"},
    ]
    return quiz_study(
        [row | {"system": "mon", "topic_id": f"t{at}", "ground_truth": "key"} for at, row in enumerate(table)]
    )


def test_subjects_have_their_counts_and_leave_out_what_is_not_known(study):
    failures = study.failures()
    assert [(s.name.split(",")[0], s.failures, s.requests) for s in failures.subjects] == [
        ("invoice", 5, 6),
        ("battery", 1, 3),
    ]
    first, empty = (subject.questions[0] for subject in failures.subjects)
    assert (first.question, first.times, empty.why) == ("How do I pay an invoice?", 2, "The answer is empty.")
    assert failures.failed_calls == {"timeout": 1}
    assert "not fully judged: 1 answer" in repr(failures)


@pytest.mark.parametrize("sheet", ["new.csv", "new.xlsx", "new.jsonl"])
def test_the_sheet_reads_back_as_questions_with_no_key(study, assay, sheet):
    assay("failures", "s.db", "--output", sheet)
    assay("failures", "s.db", "--group", 1, "--output", sheet)
    assay("add", "tests.db", "--topics", sheet)
    topics = {row["title"]: row for row in rows(Study("tests.db").export("topics"))}
    assert len(topics) == 4 and "=Where is my invoice?" in topics
    assert all(list(row["facets"]) == ["subject"] and "references" not in row for row in topics.values())
    assert topics["Can I pay it later?"]["history"] == HISTORY


def test_an_edited_sheet_is_kept(study):
    study.failures(output="new.csv")
    edited = Path("new.csv").read_bytes().replace(b"due?", b"due, please?")
    Path("new.csv").write_bytes(edited)
    with pytest.raises(AssayError, match="was edited"):
        study.failures(output="new.csv")
    assert Path("new.csv").read_bytes() == edited


@pytest.mark.parametrize(
    ("options", "error"),
    [
        (["--group", 3], "mon has 2 groups"),
        (["-m", "Latency"], "no worst score"),
        (["--run", "tue"], "tue"),
        (["--output", "s.db"], "a sheet's name must end in"),
    ],
)
def test_bad_choices_are_refused(study, assay, options, error):
    assert error in assay("failures", "s.db", *options, status=2).err


def test_a_failed_check_is_the_reason():
    study = Study("s.db")
    study.add(
        answers=[
            {"question": f"Is {a} open?", "answer": a, "contains": "Monday"} for a in ("Monday", "Never")
        ]
    )
    [subject] = study.failures().subjects
    assert (subject.failures, subject.requests) == (1, 2)
    assert subject.questions[0].why.startswith("Check failed") and "Monday" in subject.questions[0].why
