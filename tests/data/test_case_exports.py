"""Each row of the table of `exports/` in ../shared/cases/README.md."""

import pytest

from assay import Study
from tests.studies import rows, value


@pytest.fixture
def add(shared):
    def run(name, kind="answers"):
        (study := Study("s.db")).add(**{kind: shared / "cases/exports" / name})
        return rows(study.export("topics" if kind == "topics" else "table"))

    return run


REFUNDS = ("Who approves refunds?", "The manager.", ["The manager"])


@pytest.mark.parametrize(
    ("name", "count", "first", "contexts"),
    [
        ("azure-evaluate.json", 2, REFUNDS, ["The manager approves refunds."]),
        ("bedrock-rag.jsonl", 2, REFUNDS, ["The manager approves refunds."]),
        ("mlflow-table.json", 1, REFUNDS, []),
        ("phoenix-spans.csv", 2, ("Which planet is largest?", "Jupiter.", None), []),
        ("cell-json-strings.csv", 1, ("Where is the café?", "In Zürich.\nIt opens at 9.", None), []),
        ("cell-message.csv", 1, ("Who runs the gym?", "Mara Quill.", ["Mara Quill"]), []),
        ("cell-thinking-blocks.csv", 2, ("Which planet is largest?", "Saturn.", ["Jupiter"]), []),
        (
            "cell-answer-and-contexts.csv",
            1,
            ("Who runs the gym?", "I do not know.", ["Mara Quill"]),
            ["Mara Quill runs the gym."],
        ),
    ],
)
def test_answers(add, name, count, first, contexts):
    row, *_ = table = add(name)
    assert (len(table), tuple(map(row.get, ("question", "answer", "ground_truths")))) == (count, first)
    assert [context["text"] for context in row.get("contexts", ())] == contexts


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("squad.json", [["The Wend"], ["1204"]]),
        ("key-not-taken-truth.jsonl", [["The manager"], ["Two years"]]),
        ("key-nested-list.jsonl", [["3 May 2019", "May 3, 2019"]]),
    ],
)
def test_keys(add, name, keys):
    topics = add(name, "topics")
    assert [topic["references"] for topic in topics] == keys
    assert all(topic["title"].endswith("?") for topic in topics)


@pytest.mark.parametrize("name", ["promptfoo.json", "promptfoo-rows.json"])
def test_a_run_for_each_provider(add, name):
    assert [(row["run_id"], row["answer"], *row["ground_truths"]) for row in add(name)] == [
        ("openai:big", "Jupiter", "Jupiter"),
        ("openai:small", "Venus", "Jupiter"),
        ("openai:big", "Mars", "Mars"),
        ("openai:small", "Venus", "Mars"),
    ]


def test_citations_resolve_to_contexts_that_open_with_their_files(add, caplog):
    add("named-contexts.jsonl")
    cited = [row["answer"][0]["citations"] for row in rows(Study("s.db").export("answers"))]
    assert (cited, "stays as text" in caplog.text) == ([[0], [1], [0]], False)


def test_rows_with_errors_are_failures(add):
    assert [row.get("error") for row in add("rows-with-errors.jsonl")] == [
        None,
        "503: the model is overloaded",
        "timeout",
    ]


def test_context_ids_are_a_ranking_and_its_qrels(add):
    add("context-ids.jsonl")
    assert value(Study("s.db"), "context-ids", "RR") == 0.75


def test_each_annotator_is_an_assessor(add):
    add("two-annotators-answers.csv")
    add("two-annotators.csv", "labels")
    assert [value(Study("s.db"), "bot", "Grade", by=name) for name in "12"] == [5, 3]
