"""Answers that lean on their question, and answers that decline. All cases are model-written."""

import pytest

from assay.records import NO_ANSWER, with_question
from tests.studies import PROSE, grade, judged


@pytest.mark.parametrize(
    ("question", "nugget", "right", "wrong"),
    [
        ("How much is a skiff?", "For Boat Skiff, the price per hour is £31", "£31.", "£14."),
        ("Who built the pier?", "The pier was built by Mara Lind in 1902", "Mara Lind.", "Tom Reed."),
        ("Are dogs allowed?", "Dogs are not allowed on board", "No.", "Yes, dogs are allowed."),
        ("Is there a café?", "There is a café on the pier", "Yes.", "No, there is none."),
        (
            "How long is a trip?",
            "How long is a trip? 90 minutes",
            "An hour and a half, or **90 min**.",
            "9 minutes.",
        ),
        (
            "Where is it?",
            with_question("Where is it?", "the Netherlands", "Holland"),
            "In Holland.",
            "In Peru.",
        ),
    ],
)
def test_a_nugget_is_there_if_the_answer_comes_to_the_same(question, nugget, right, wrong):
    labels = judged(
        "assignment", *({"question": question, "nugget": nugget, "answer": a} for a in (right, wrong))
    )
    assert [label.value == 2 for label in labels] == [True, False]


def test_a_bare_yes_holds_no_reason_for_it():
    nugget = "Cycling strengthens the heart and lowers blood pressure in older adults"
    assert (
        judged("assignment", {"question": "Is cycling healthy?", "nugget": nugget, "answer": "Yes."})[0].value
        == 0
    )


def test_a_nugget_that_denies_its_answer_is_not_there():
    item = {
        "question": "What powers the ferry?",
        "nugget": "Diesel does not power the ferry",
        "answer": "Diesel.",
    }
    assert judged("assignment", item)[0].value < 2


@pytest.mark.parametrize(
    ("answer", "declines"),
    [
        ("I couldn't find that in the documents.", True),
        ("**Sorry!** I don't have that information.\n\nYou may want to ask at the desk.", True),
        ("The documents do not say who the captain is. The ferry sails twice a day.", True),
        ("I can't find the captain's name, but tickets are sold on board.", True),
        ("The timetable does not list the captain.", True),
        ("The captain is Mara Lind.", False),
        ("I couldn't find that in the documents, but the captain of the ferry is probably Mara Lind.", False),
        ("I'm not sure. The ferry's captain is Mara Lind.", False),
        ("The ferry has no captain.", False),
        ("No.", False),
    ],
)
def test_declining_is_read_alike_by_three_rubrics(answer, declines):
    item = {"question": "Who is the captain of the ferry?", "answer": answer}
    assert judged("declining", item)[0].value == declines
    assert judged("assignment", item | {"nugget": NO_ANSWER})[0].value == 2 * declines
    for key in (NO_ANSWER, "Not mentioned", "N/A"):
        assert (grade(item | {"references": [key]})[0].value == 5) == declines


def test_a_pasted_passage_invents_nothing_but_what_is_added_may():
    passage = "**Can I bring a dog?**\nNo.\n\n**Is there a café?**\nYes.\n\n" + PROSE
    items = ({"answer": passage + more, "passages": [passage]} for more in ("", "\n\nTickets cost £90."))
    assert [label.value for label in judged("hallucination", *items)] == [0, 1]


def test_a_table_that_answers_is_relevant():
    table = "# Boat hire\n\n| Boat | Price per hour | Seats |\n|---|---|---|\n| Canoe | £14 | 2 |\n| Skiff | £31 | 5 |"
    questions = ("How much does the skiff cost?", "When does the library close?")
    assert [
        bool(label.value)
        for label in judged("relevance", *({"question": q, "passage": table} for q in questions))
    ] == [True, False]


def test_a_plain_no_is_an_answer():
    item = {"question": "Does the invoice list taxes?", "answer": "The invoice does not list taxes."}
    assert judged("declining", item)[0].value == 0


@pytest.mark.parametrize(
    ("question", "key", "answer", "is_right"),
    [
        ("Which code means that the disk is full?", "Q310", "Q310.", True),
        ("Which code means that the disk is full?", "Q310", "Q204.", False),
        ("How many days a week may I work at home?", "three", "3 days per week.", True),
        ("How many days a week may I work at home?", "three", "3 days per month.", False),
        ("How do I cancel?", "`boats drop --id ID`", "Run `boats drop --id 7`.", True),
        ("How do I cancel?", "`boats drop --id ID`", "Run `boats cancel --id ID`.", False),
    ],
)
def test_codes_and_rates_are_graded(question, key, answer, is_right):
    [label] = grade({"question": question, "references": [key], "answer": answer})
    assert (label.value == 5) == is_right
