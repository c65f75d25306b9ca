"""A test set from documents. The writer is scripted, and the checks are the real local models'."""

from pathlib import Path

import pytest
from openpyxl import load_workbook

from assay import AssayError, Study
from assay.records import Passage, Topic
from assay.steps.questions.checks import DraftChecker
from assay.steps.questions.plan import TYPE_SHARES, Planner, QuestionPlan
from rigs.chat_server import says
from tests.studies import rows, write

FERRY = """# Island ferry

The ferry leaves the harbour at 8:00. Bicycles are carried free. Dogs must be kept on a lead.

| Ticket | Price |
|---|---|
| Adult | £12 |
| Child | £5 |
"""
PARKING = (
    "# Harbour car park\n\nThe harbour car park is locked at 19:30. It has 60 spaces. Parking costs £3 a day."
)
PASSAGES = [Passage("ferry.md#0", FERRY), Passage("parking.md#0", PARKING)]
BY_TASK = {
    "Ask for this fact": ("When does the island ferry leave the harbour?", "8:00"),
    "Ask for the value": ("What is the price of an adult ticket for the island ferry?", "£12"),
    "Ask one short": (
        "What are the rules on the island ferry for bicycles and dogs?",
        "Bicycles are carried free. Dogs must be kept on a lead.",
    ),
    "Ask one question": (
        "When does the ferry leave, and when is the car park locked?",
        "The ferry leaves the harbour at 8:00. The harbour car park is locked at 19:30.",
    ),
    "Ask for one unusual": ("Who founded the island ferry company?", ""),
}


@pytest.fixture
def study(server):
    def script(asked):
        question, key = next(said for start, said in BY_TASK.items() if asked.data["task"].startswith(start))
        return says({"question": question, "key": key})

    server.script = script
    study = Study("s.db")
    study.add(passages=[write("ferry.md", FERRY), write("parking.md", PARKING)])
    return study


@pytest.fixture
def drafted(study):
    for name in ("fact", "table", "unanswerable"):
        assert len(study.questions(1, "openai:m", types=name).questions) == 1
    return study


def test_the_plan_has_every_type_and_spreads_over_the_documents():
    passages = [Passage(f"long.md#{at}", f"{FERRY}\nPier {at} has a bench.") for at in range(20)] + PASSAGES[
        1:
    ]
    planner = Planner(passages, [], TYPE_SHARES)
    planned = [planner.next() for _ in range(10)]
    assert {one.type for one in planned} == set(TYPE_SHARES)
    assert sum(PASSAGES[1] in one.passages for one in planned) >= 4
    assert len({(one.type, one.facts, one.angle, one.passages) for one in planned}) == 10


def test_every_type_is_drafted_and_counts_only_once_approved(study, assay):
    for name in TYPE_SHARES:
        printed = assay("questions", "s.db", "--count", 1, "--judge", "openai:m", "--type", name)
    assert "5 questions waiting." in printed.out
    assert study.status().counts["topic"] == 0
    assert "4 approved, 1 rejected" in assay("questions", "s.db", "--approve", "all", "--reject", "2").out
    fact, _, both, unanswerable = rows(study.export("topics"))
    assert (fact["references"], fact["origin"]) == (["8:00"], "drafted by openai:m from passage ferry.md#0")
    assert sorted(both["drafted_from"]) == ["ferry.md#0", "parking.md#0"]
    assert (unanswerable["answerable"], "references" in unanswerable) == (False, False)
    again = assay("questions", "s.db", "--count", 1, "--judge", "openai:m", "--type", "table", status=1)
    assert "near-duplicate" in again.err  # of the one that was rejected


@pytest.mark.parametrize(
    ("type", "question", "key", "fault"),
    [
        ("fact", "When does the ferry leave the harbour?", "At 8:00", ""),
        (
            "fact",
            "When does the ferry leave the harbour?",
            "At 9:30",
            "reference answer not supported by its passages",
        ),
        ("fact", "According to the passage, when does the ferry leave?", "8:00", "does not stand alone"),
        ("fact", "When does it leave?", "8:00", "does not stand alone"),
        ("fact", "Does the ferry leave the harbour at 8:00?", "8:00", "gives its answer away"),
        (
            "fact",
            "When does the ferry leave the harbour?",
            "Bicycles are carried free.",
            "reference answer does not fit the question",
        ),
        ("fact", "What is the price of a ticket for a child?", "£5", "near-duplicate"),
        ("table", "What is the price of an adult ticket?", "£12", ""),
        ("unanswerable", "Who built the island ferry?", "", ""),
        ("unanswerable", "How many spaces does the ferry's harbour car park have?", "", "may have an answer"),
        ("unanswerable", "Who wrote Hamlet?", "", "off the subject"),
    ],
)
def test_the_checks(type, question, key, fault):
    held = [Topic("1", "What is the price of a child's ticket?", ("£5",))]
    topic = Topic("", question, (key,) if key else (), answerable=bool(key))
    assert DraftChecker(PASSAGES).fault(topic, QuestionPlan(type, (PASSAGES[0],)), held) == fault


def test_a_reply_that_cannot_be_read_is_a_failure_and_no_question(study, server):
    server.script = lambda asked: says({"question": "When does the ferry leave?"})
    drafted = study.questions(1, "openai:m", types="fact")
    assert (drafted.questions, bool(drafted.failures)) == ([], True)


def test_a_sheet_takes_decisions_and_corrections_once(drafted):
    drafted.review_questions(output="sheet.xlsx")
    book = load_workbook("sheet.xlsx")
    header, first, second, _ = book.active.rows
    column = {cell.value: at for at, cell in enumerate(header)}
    assert "leaves the harbour" in first[column["sources"]].value
    first[column["key"]].value, first[-1].value, second[-1].value = "8:00 sharp", "Approve ", "reject"
    book.save("sheet.xlsx")
    with pytest.raises(AssayError, match="would be lost"):
        drafted.review_questions(output="sheet.xlsx")
    reviewed = drafted.review_questions("sheet.xlsx", by="ann")
    assert (reviewed.approved, reviewed.rejected, len(reviewed.waiting)) == (["1"], ["2"], 1)
    assert rows(drafted.export("topics"))[0]["references"] == ["8:00 sharp"]
    assert drafted.review_questions("sheet.xlsx", by="ann")[:2] == ([], [])
    with pytest.raises(AssayError, match="review_questions"):
        drafted.add(topics="sheet.xlsx")


def test_a_bad_or_stale_sheet_changes_nothing(drafted):
    drafted.review_questions(output="sheet.jsonl")
    sheet = rows(Path("sheet.jsonl").read_text())
    write("bad.jsonl", [sheet[0] | {"decision": "approve"}, sheet[1] | {"decision": "perhaps"}])
    with pytest.raises(AssayError, match=r"bad\.jsonl:2: `decision` is 'perhaps'"):
        drafted.review_questions("bad.jsonl")
    assert len(drafted.review_questions(reject="1", by="bo").waiting) == 2
    with pytest.raises(AssayError, match="meanwhile this question was rejected by bo"):
        drafted.review_questions(write("late.jsonl", [sheet[0] | {"decision": "yes"}]), by="ann")


def test_the_app_approves_only_what_it_showed(drafted):
    desk = drafted.desk()
    desk.write_question("bo", Topic("2", "What does an adult pay on the ferry?", ("£12",)), 1)
    assert desk.approve_questions("ann", {"1": 1, "2": 1}) == ["1"]
    desk.close()


def test_a_model_from_the_hub_is_asked(study):
    pytest.importorskip("transformers")
    drafted = study.questions(1, "hf:HuggingFaceTB/SmolLM2-135M-Instruct", types="table")
    assert 1 <= len(drafted.questions) + len(drafted.dropped) + len(drafted.failures) <= 4
    assert all(topic.origin.startswith("drafted by hf:") for topic in drafted.questions)
