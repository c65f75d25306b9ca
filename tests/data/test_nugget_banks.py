"""Nugget banks. autojudge-base 1.0.0 wrote the two files."""

import json
from pathlib import Path

import pytest

from assay import AssayError, Study
from tests.studies import rows, write

EXPORTS = Path(__file__).with_name("exports")
QUESTIONS = [
    {"text": "What do bees make? honey and wax", "importance": "vital", "sources": ["p1", "p2"]},
    {"text": "Where do bees live? in hives or in nests", "importance": "okay"},
    {"text": "Who lays the eggs? the queen", "importance": "vital"},
]
CLAIM = {"text": "Bees pollinate crops.", "importance": "vital", "sources": ["p3"]}
ASKED = {"question": "Who?", "answers": [{"answer": "Ann"}, {"answer": "Bo"}]}


def read(nuggets):
    study = Study("s.db")
    study.add(topics=write("topics.tsv", "t\tBees?\nu\tMore bees?\n"), nuggets=nuggets)
    return {row["qid"]: row["nuggets"] for row in rows(study.export("nuggets"))}


def bank(*entries):
    return write("bank.jsonl", [{"metadata": {"topic_id": "t"}, "nugget_bank": entries}])


@pytest.mark.parametrize(("tool", "nuggets"), [("ragtime", QUESTIONS), ("autojudge", [*QUESTIONS, CLAIM])])
def test_a_question_with_its_answers_is_one_nugget(tool, nuggets):
    assert read(EXPORTS / f"nugget-bank-{tool}.jsonl") == {"t": nuggets, "u": nuggets}


@pytest.mark.parametrize("tool", ["ragtime", "autojudge"])
def test_a_file_for_one_topic(tool):
    first = rows((EXPORTS / f"nugget-bank-{tool}.jsonl").read_text())[0]
    assert read(write("t.json", json.dumps(first, indent=2)))["t"][:3] == QUESTIONS


def test_summed_answers_and_sub_nuggets_count_apart():
    nuggets = read(bank(ASKED | {"aggregator_type": "SUM", "sub_nuggets": [{"claim": "Cy came."}]}))["t"]
    assert [nugget["text"] for nugget in nuggets] == ["Who? Ann", "Who? Bo", "Cy came."]


def test_what_cannot_be_used_is_named(caplog):
    assert read(bank(ASKED | {"importance": 3}, {"question": "Why?"})) == {
        "t": [{"text": "Who? Ann or Bo", "importance": "vital"}]
    }
    assert "bank.jsonl:1: left out 1 question with no answer" in caplog.text
    assert "a number counts as vital" in caplog.text


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        (ASKED | {"aggregator_type": "NOT"}, "`aggregator_type` is 'NOT'"),
        (ASKED | {"importance": "high"}, "`importance` is 'high'"),
        (ASKED | {"answers": [{"answer": " "}]}, "`answer` is empty"),
        ({"question": "Why?"}, "no question with an answer"),
        ("Why?", "should hold objects"),
    ],
)
def test_a_faulty_bank_is_refused(entry, words):
    with pytest.raises(AssayError, match=f"bank.jsonl:1: .*{words}"):
        read(bank(entry))
