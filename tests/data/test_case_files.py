"""Each row of the table in ../shared/cases/README.md. `range-markers.csv` is with the other limits."""

from pathlib import Path

import pytest

from assay import Study
from tests.studies import rows, value


@pytest.fixture
def add(assay, shared):
    def run(*names, kind="answers", options=(), status=0):
        """Returns what the last one said."""
        for name in names:
            said = assay(
                "add", "s.db", f"--{kind}", shared / "cases/files" / name, *options, status=status
            ).err
        return said

    return run


def table():
    return rows(Study("s.db").export("table"))


def counts(*kinds):
    return tuple(map(Study("s.db").status().counts.get, kinds))


def by_key(item):
    return 5 if item["answer"] in item["references"] else 3


@pytest.mark.parametrize(
    ("name", "run", "status"),
    [
        ("base.csv", "cand", 0),
        ("cand-drops-5-of-8.csv", "cand", 1),
        ("five-of-twenty-broken.csv", "candidate", 1),
    ],
)
def test_the_gate(add, assay, name, run, status):
    add(name)
    Study("s.db").judge("grade", by_key)
    assay("gate", "s.db", "--run", run, "--baseline", "main", status=status)


def test_rows_that_were_removed_are_counted_and_go_with_replace(add):
    said = add("base.csv", "rows-removed.csv")
    assert ("7 of cand's stored answers" in said, "--replace" in said, counts("answer")) == (
        True,
        True,
        (16,),
    )
    said = add("rows-removed.csv", options=["--replace"])
    assert ("taken as not asked" in said, "stored answers" in said, counts("answer")) == (True, False, (9,))


def test_a_mended_question_is_seen_to_be_nearly_an_old_one(add, assay):
    [line] = [line for line in add("base.csv", "typo-fixed.csv").splitlines() if "nearly" in line]
    assert '"How many protons has carbon?"' in line
    assay("remove", "s.db", "--topic", line.split("--topic ")[1].split("`")[0])
    assert counts("topic", "answer") == (8, 15)


def test_the_gold_column_is_never_scored(add):
    assert "`prediction` is taken. If that is wrong, give --column answer=" in add(
        "answer-and-prediction.csv"
    )
    assert value(Study("s.db"), "answer-and-prediction", "ExactMatch") == 0


def test_an_empty_answer_stays_empty(add):
    add("empty-answer-falls-through.csv")
    assert [row["answer"] for row in table()] == [""]


def test_two_keys_for_a_question_are_refused(add):
    said = add("keys-conflict.csv", status=2)
    assert ("csv:2" in said, "csv:3" in said, Path("s.db").exists()) == (True, True, False)


@pytest.mark.parametrize(
    ("name", "topics"), [("rowid.csv", 8), ("case-differs.csv", 8), ("metadata-clash.jsonl", 1)]
)
def test_equal_questions_are_one_topic_however_often_they_are_added(add, name, topics):
    add(name, name)
    assert (counts("topic", "answer"), len(Study("s.db").history().rows())) == ((topics, 2 * topics), 1)


def test_two_columns_that_could_name_the_run(add):
    assert "--column system=model" in add("run-and-model.csv")
    add("run-and-model.csv", options=["--column", "system=model"])
    assert {row["run_id"] for row in table()} == {"1", "gpt", "llama"}


def test_sheets(add):
    assert "old (hidden)" in add("hidden-sheet.xlsx")
    add("two-sheets.xlsx")
    assert (table()[0]["answer"], counts("run", "answer")) == ("fresh", (3, 7))


@pytest.mark.parametrize(
    "name",
    [
        "deepeval.csv",
        "hf-objects.csv",
        "langchain-documents.csv",
        "deepeval-run.json",
        "pd-default.json",
        "pd.parquet",
    ],
)
def test_two_passages_in_the_first_row(add, name):
    add(name)
    first = table()[0]
    assert len(first["contexts"]) == 2
    assert first["contexts"][0]["text"].startswith(("Air scatters blue light most.", "The Marlow ferry"))


def test_a_printed_list_of_keys(add):
    add("t-nq-open.csv", kind="topics")
    assert rows(Study("s.db").export("topics"))[0]["references"] == ["Paris", "City of Paris"]


def test_an_answer_in_a_list_keeps_its_contexts_and_key(add):
    add("list-answer.jsonl")
    [row] = table()
    assert (row["answer"], len(row["contexts"]), row["ground_truths"]) == ("Air scatters [1].", 1, ["air"])


def test_nan_is_empty(add):
    assert "nan.csv:3: `nan`" in add("nan.csv")
    assert (table()[1]["answer"], table()[1].keys() & {"contexts", "ground_truths"}) == ("", set())


def test_white_space_makes_no_other_passage(add):
    add("whitespace-contexts.csv")
    assert counts("passage") == (1,)


def test_all_markers_score_alike(add, judge):
    add("markers.jsonl")
    (study := Study("s.db")).judge("support")
    scores = {score.run_id: (score.value, score.total) for score in study.score("SupportP").scores}
    assert (scores.pop("none"), set(scores.values()), len(scores)) == ((0, 0), {(1, 2)}, 7)


@pytest.mark.parametrize(
    ("name", "text"),
    [("array-answer.csv", "[1, 2, 3]"), ("interval.csv", "[0, 1]"), ("year-bracket.csv", "[1932]")],
)
def test_brackets_stay_as_text(add, name, text):
    add(name)
    [[sentence]] = [row["answer"] for row in rows(Study("s.db").export("answers"))]
    assert (text in sentence["text"], sentence["citations"]) == (True, [])


def test_an_invented_citation_is_the_systems_fault(add, judge):
    assert "[3]" in add("llm-cites-too-far.csv")
    (study := Study("s.db")).judge("support")
    assert (value(study, "a", "SupportP"), "count as unsupported: a (1 citation)" in repr(study.score())) == (
        0.5,
        True,
    )


def test_turns_have_their_histories(add):
    add("follow-ups.csv", "messages.jsonl")
    openings = [row["history"][0]["content"] for row in table() if row["question"] == "What does it cost?"]
    assert openings == [f"Tell me about the {place}." for place in ("ferry", "museum", "Marlow ferry")]


@pytest.mark.parametrize(
    ("name", "answer", "key"),
    [
        ("deepeval-run.json", "Bicycles travel free on the ferry.", "Bicycles are free."),
        ("langsmith.csv", "Bicycles travel free on the ferry.", "Bicycles are free."),
        ("lm-eval-samples.jsonl", "It is 41.", "42"),
    ],
)
def test_tools_files(add, name, answer, key):
    add(name)
    assert [(row["run_id"], row["answer"], row["ground_truths"]) for row in table()] == [
        (Path(name).stem, answer, [key])
    ]


def test_peoples_own_grades(add, assay, shared):
    written = shared / "cases/written"
    Study("s.db").add(topics=written / "medicine-questions.csv", answers=written / "medicine-answers.csv")
    add("own-grades.csv", kind="labels", options=["--by", "ann"])
    graded = [row for row in rows(Study("s.db").export("grades", by="ann")) if row["grade"]]
    assert {(row["run_id"], row["topic_id"], row["grade"]) for row in graded} == {
        ("all-right", "1", 5),
        ("all-wrong", "1", 3),
    }


def test_no_escape_code_reaches_the_terminal(add):
    said = add("escape-column.jsonl")
    assert ("\x1b" in said, "\\x1b[31mx" in said) == (False, True)
