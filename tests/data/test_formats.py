import csv
import gzip
import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from assay import AssayError, Study
from tests.studies import ANSWERS, PASSAGES, TOPICS, answer, rows, small_study, write

BODY = [{"text": "One.", "citations": [1, 0]}, {"text": "Two.", "citations": []}]


def added(what, **inputs):
    study = Study("new.db")
    study.add(**inputs)
    return rows(study.export(what))


def cited(row):
    return [(s["text"], [row["references"][n] for n in s["citations"]]) for s in row["answer"]]


@pytest.mark.parametrize(
    "content",
    [
        '14\t"Hot" or not, µ?\n',
        '\ufeff14\t"""Hot"" or not, µ?"\r\n\r\n',
        'id,question\n14,"""Hot"" or not, µ?"\n',
        'My topics\n\nTopic ID;Question\n14;"""Hot"" or not, µ?"\n;\n',
        'qid\tquery\n14\t"Hot" or not, µ?\n',
        '```tsv\n14.0\t"Hot" or not, µ?\n```\n',
        [{"id": 14, "title": '"Hot" or not, µ?'}],
        [{"_id": "14", "text": '"Hot" or not, µ?', "metadata": {}}],
        json.dumps([{"id": 14.0, "title": '"Hot" or not, µ?'}], indent=2),
    ],
)
def test_topics_in_every_shape(content):
    assert added("topics", topics=write("any", content)) == [{"id": "14", "title": '"Hot" or not, µ?'}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_encoding_and_compression_are_told_from_content(encoding, pack):
    Path("topics").write_bytes(pack("1\tIs 5 µSv of café’s radon safe?\n".encode(encoding)))
    assert added("topics", topics="topics")[0]["title"] == "Is 5 µSv of café’s radon safe?"


@pytest.mark.parametrize(
    "row",
    [
        {"pid": "p", "passage": "Text.", "spans": "(0,5)", "docid": "parent"},
        {"docid": "p", "url": "", "title": "", "headings": "H", "segment": "Text."},
        {"_id": "p", "title": "", "text": "Text."},
        {"id": "p", "contents": "Text."},
    ],
)
def test_passages_in_every_shape(row):
    assert added("passages", passages=write("p.json", [row])) == [{"docid": "p", "segment": "Text."}]


@pytest.mark.parametrize("kind", ["topics", "passages", "rankings"])
def test_a_request_file_is_a_topic_a_ranking_and_passages(kind):
    candidates = [{"docid": n, "score": s, "doc": {"segment": f"On {n}."}} for n, s in (("b", 1), ("a", 2))]
    requests = [{"query": {"qid": qid, "text": f"Why {qid}?"}, "candidates": candidates} for qid in (1, 2)]
    assert [p["segment"] for p in added("passages", **{kind: write("bm25.jsonl", requests)})] == [
        "On b.",
        "On a.",
    ]
    assert Study("new.db").export("rankings").splitlines()[:2] == ["1 Q0 b 1 2 bm25", "1 Q0 a 2 1 bm25"]


@pytest.mark.parametrize(
    "row",
    [
        {"run_id": "r", "topic_id": "14", "references": ["a", "b"], "answer": BODY},
        {"metadata": {"run_id": "r", "narrative_id": 14}, "references": ["a", "b"], "answer": BODY},
        {
            "topic_id": 14,
            "references": ["a", "b"],
            "answer": [{"text": "One.", "citations": ["b", "a"]}, BODY[1]],
        },
        {
            "metadata": {"topic_id": "14"},
            "responses": [{"text": "One.", "citations": {"a": 0.2, "b": 0.9}}, BODY[1]],
        },
        {"id": 14, "references": ["a", "b"], "answer": "One [2][1]. Two."},
        {"id": 14, "answer": "One [2][1]. Two.\n\nSources:\n[1] a\n[2] b"},
        {"question": "Why?", "answer": "One [2, 1]. Two.", "contexts": [{"id": n, "text": n} for n in "ab"]},
    ],
)
def test_answers_in_every_shape(row):
    (read,) = added("answers", topics=write("t.tsv", "14\tWhy?\n"), answers=write("r.jsonl", [row]))
    assert (read["run_id"], read["topic_id"], cited(read)) == (
        "r",
        "14",
        [("One.", ["b", "a"]), ("Two.", [])],
    )


def test_plain_text_with_its_sources_below():
    text = "Why?\n\nOne [2]. Two.\n\n[1] First source.\n[2] Second source.\n\nHow?\nThus [1].\n[1] b\n"
    first, second = added("answers", answers=write("gpt3.5.txt", text))
    texts = {row["docid"]: row["segment"] for row in rows(Study("new.db").export("passages"))}
    assert (first["run_id"], first["topic"], texts[cited(first)[0][1][0]]) == (
        "gpt3.5",
        "Why?",
        "Second source.",
    )
    assert (second["topic"], cited(second)) == ("How?", [("Thus.", ["b"])])


def test_markers_with_no_references_count_down_the_runs_ranking():
    ranking = write("r.run", "t Q0 a 1 2 r\nt Q0 b 2 1 r\n")
    (read,) = added(
        "answers", topics=write("t", TOPICS), rankings=ranking, answers=write("r.tsv", "t\tHot [2].\n")
    )
    assert cited(read) == [("Hot.", ["b"])]


@pytest.mark.parametrize(
    "contexts", ['["A\'s.", "B."]', "[\"A's.\", 'B.']", "[\"A's.\"\n 'B.']", "A's.\n\nB."]
)
@pytest.mark.parametrize("name", ["table.csv", "table.xlsx"])
def test_one_table_with_no_ids(contexts, name):
    table = [["system", "user_input", "response", "retrieved_contexts", "reference"]]
    table += [[run, "Why?", "Because [2].", contexts, "None"] for run in ("x", "y")]
    if name.endswith("csv"):
        with Path(name).open("w", newline="") as file:
            csv.writer(file).writerows(table)
    else:
        book = openpyxl.Workbook()
        for row in table:
            book.active.append(row)
        book.save(name)
    x, y = added("answers", answers=name)
    study = Study("new.db")
    texts = {row["docid"]: row["segment"] for row in rows(study.export("passages"))}
    assert (x["run_id"], y["run_id"], x["topic_id"]) == ("x", "y", y["topic_id"])
    assert ([texts[p] for p in x["references"]], x["answer"][0]["citations"]) == (["A's.", "B."], [1])
    assert rows(study.export("topics"))[0]["references"] == ["None"]
    assert study.status().counts["pooled passage"] == 2


def test_ids_are_text_and_citations_keep_their_order():
    passages = write("p.jsonl", [{"id": "007", "text": "Spy."}, {"id": 7, "text": "중성자 5 µSv"}])
    row = {"topic_id": 14, "references": list("abcdef"), "answer": [{"text": "Hot.", "citations": [5, 2, 0]}]}
    (read,) = added("answers", topics=write("t", "14\tWhy?\n"), passages=passages, answers=write("r", [row]))
    assert read["answer"][0]["citations"] == [5, 2, 0]
    assert rows(Study("new.db").export("passages")) == [
        {"docid": "007", "segment": "Spy."},
        {"docid": "7", "segment": "중성자 5 µSv"},
    ]
    assert Study("new.db").status().counts["topic"] == 1


GOOD = json.dumps(answer("new", "t", ("Fine.", "sky"))) + "\n"


@pytest.mark.parametrize(
    ("kind", "content", "words"),
    [
        ("answers", GOOD + '{"run_id": "new", \n', "not valid JSON"),
        ("answers", GOOD + "[1]\n", "JSON object"),
        ("answers", GOOD + GOOD.replace('"t"', '"nowhere"'), "topic nowhere"),
        ("answers", GOOD + GOOD, "already given at bad:1"),
        ("answers", GOOD + GOOD.replace("[0]", "[7]"), "citation 7 points outside the 1 reference"),
        ("answers", GOOD + GOOD.replace("[0]", "[-1]"), "citation -1"),
        ("answers", GOOD + GOOD.replace("[0]", "[true]"), "neither an index"),
        ("answers", GOOD + GOOD.replace("[0]", '["moon"]'), "not among the references"),
        (
            "answers",
            GOOD
            + json.dumps({"id": "u", "answer": [{"text": "Hot.", "citations": [9]}], "references": ["a"]}),
            "citation 9",
        ),
        ("answers", GOOD + GOOD.replace("Fine.", "\\ud800"), "surrogate"),
        ("answers", 'question,answer\n"Why,Because\nHow?,Thus\n', "quotation marks"),
        ("answers", "question,answer\nWhy?,Hot, and dense\n", "3 cells"),
        ("topics", "x\tWhy?\nx\tWhy?\n", "already given"),
        ("topics", "x\tWhy?\n1.2E+11\tHow?\n", "rounded"),
        ("answers", "\nSome notes\nthat are no answer.\n", "format is unknown"),
        ("topics", "x\tWhy?\nno tab here\n", "a tab"),
        ("passages", [PASSAGES[0], PASSAGES[0] | {"text": "Other."}], "already given"),
        ("passages", [PASSAGES[0], {"id": "q"}], "no `passage` field"),
        ("rankings", "t Q0 a 1 3 r\nt Q0 a 2 1 r\n", "here and at bad:1"),
        ("rankings", "t Q0 a 1 3 r\nt Q0 b 2 nan r\n", "finite"),
        ("rankings", "t Q0 a 1 3 r\nt Q0 b 2\n", "six fields"),
        ("labels", "t 0 a 1\nt 0 b 0.9\n", "whole number"),
        ("labels", "t 0 a 1\nt 0 a 2\n", "already given"),
        (
            "nuggets",
            [{"qid": "t", "nuggets": []}, {"qid": "u", "nuggets": [{"text": "x", "importance": "?"}]}],
            "vital",
        ),
    ],
)
def test_bad_input_names_its_line_and_changes_nothing(assay, small, kind, content, words):
    before = small.path.read_bytes()
    extra = write("more.tsv", "v\tA new topic?\n")
    printed = assay("add", "s.db", "--topics", extra, f"--{kind}", write("bad", content), status=2)
    assert printed.err.startswith("bad:2: ")
    assert words in printed.err
    assert small.path.read_bytes() == before


def test_bad_input_leaves_no_new_study(assay):
    Path("cut.gz").write_bytes(gzip.compress(TOPICS.encode() * 99)[:40])
    assert "cut short" in assay("add", "s.db", "--topics", "cut.gz", status=2).err
    assert "no such file" in assay("add", "s.db", "--topics", "missing", status=2).err
    assert not Path("s.db").exists()


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 3)
    | st.floats()
    | st.sampled_from(["t", "", "a [1]", "[", "vital"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["text", "citations", "id", "importance", "assignment", "doc"]), inner
        )
    ),
    max_leaves=6,
)
NAMES = [
    "id",
    "question",
    "answer",
    "references",
    "contexts",
    "metadata",
    "nuggets",
    "sentences",
    "candidates",
    "query",
]


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(
    st.sampled_from(["topics", "passages", "answers", "nuggets", "labels"]),
    st.dictionaries(st.sampled_from(NAMES), JSON),
)
def test_any_row_is_read_or_refused_with_its_line(kind, row):
    try:
        Study("any.db").add(**{kind: write("any.jsonl", [{"id": "t"} | row])})
    except AssayError as error:
        assert str(error).startswith(("any.jsonl:1: ", "any.jsonl, row ", "any.jsonl: the file holds no"))


@pytest.mark.parametrize("year", [2024, 2025, 2026])
def test_what_is_exported_is_valid_and_can_be_added_again(assay, judge, year):
    study = small_study(
        answers=[*ANSWERS, answer("poor", "t", ("Air is thin.", "lost"), ("Sunsets look red.", "sky"))]
    )
    study.add(rankings=write("r", "t Q0 car 1 1.5 good\nt Q0 sky 2 1.5 good\n"))
    judge.fails_on = "wax"
    study.evaluate()
    for what in ("topics", "passages", "answers", "rankings", "nuggets"):
        assay("export", "s.db", what, "--output", f"{what}.gz", "--year", year)
        assay("add", "copy.db", f"--{what}", f"{what}.gz")
    for what in ("qrels", "assignments", "support"):
        assay(
            "add",
            "copy.db",
            "--labels",
            write(what, assay("export", "s.db", what).out),
            "--by",
            "m",
            "--model",
        )
    assert Study("copy.db").score(per_topic=True).scores == study.score(per_topic=True).scores
    study.export("answers", "good.jsonl", runs="good", year=year)
    assert f"2 answers, 0 breaches of the {year} rules" in assay("check", "good.jsonl", "--own-corpus").out


def test_the_tracks_own_files_load(shared):
    folder = shared / "data/formats"
    study = Study("s.db")
    study.add(
        topics=folder.glob("topics-*"),
        answers=folder.glob("answers-*"),
        nuggets=folder / "nuggets-2025.jsonl",
    )
    counts = study.status().counts
    assert (counts["run"], counts["answer"]) == (3, 903)
    assert counts["nugget"] == sum(
        len(row["nuggets"]) for row in rows((folder / "nuggets-2025.jsonl").read_text())
    )


def test_a_tables_unknown_columns_are_named(assay):
    write("a.csv", "Question,Bot,Response,Retrieved Context\nWhy?,v1,So.,Text.\nWhy?,v2,Thus.,Text.\n")
    said = assay("add", "s.db", "--answers", "a.csv", status=2).err
    assert "--column system=Bot" in said
