"""Loading, auditing, answering and ranking a benchmark."""

import hashlib
import json
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from chat_server import error, says
from msgspec.structs import replace
from openpyxl import Workbook
from studies import rows, value, write

from assay import AssayError, Study
from assay.data.formats import published
from assay.data.store.labels import add_outcomes, use_source
from assay.records import ItemId, JudgeVersion, Label

QUESTIONS = """id,question,answer,Difficulty,Format
1,How many legs has a spider?,8,Easy,Short
2,What is the symbol of iron?,Fe,Easy,Short
3,Why do leaves fall?,To save water in winter,Hard,Open
"""


@pytest.fixture
def quiz():
    study = Study("q.db")
    study.add(topics=write("quiz.csv", QUESTIONS), domain="science")
    return study


def topics(study):
    return rows(study.export("topics"))


def graded(grades):
    """A study in which each run has these grades from a person. None is an answer with no grade."""
    size = max(map(len, grades.values()))
    study = Study("g.db")
    study.add(
        topics=write(
            "t.jsonl", [{"id": n, "question": f"Q{n}?", "key": "k", "Half": n % 2} for n in range(size)]
        ),
        answers=write(
            "a.jsonl",
            [{"run": r, "id": n, "answer": "a"} for r, own in grades.items() for n in range(len(own))],
        ),
    )
    with study._open() as db:
        given = [
            (ItemId(str(n), r), "...-.-", Label(g))
            for r, own in grades.items()
            for n, g in enumerate(own)
            if g
        ]
        add_outcomes(db, use_source(db, JudgeVersion("someone", "grade", False)), given)
    return study


def test_table_7_gives_the_papers_order_and_means(assay):
    counts = {
        "UnifiedQA": (5, 4, 11, 48, 32),
        "FlanT5": (13, 13, 50, 18, 6),
        "Llama 2": (27, 10, 21, 10, 32),
        "Galactica": (16, 13, 29, 23, 19),
    }
    study = graded(
        {run: [5 - at for at, n in enumerate(own) for _ in range(n)] for run, own in counts.items()}
    )
    assert [(row["run_id"], round(row["mean"], 2), row["best"]) for row in study.medals().rows()] == [
        ("Llama 2", 2.90, "5 2"),
        ("Galactica", 2.84, "4"),
        ("FlanT5", 3.09, "4 3 1 mean"),
        ("UnifiedQA", 2.02, ""),
    ]
    assert value(study, "FlanT5", "Grade") == pytest.approx(3.09)
    assert value(study, "FlanT5", "Correct") == pytest.approx(0.13)
    marks = {
        "table": "27*",
        "markdown": "**27**",
        "latex": r"\textbf{27}",
        "csv": "Llama 2,27",
        "trec": "Half=1\t",
    }
    for format, mark in marks.items():
        assert mark in assay("medals", "g.db", "--facet", "half", "--format", format).out


def test_a_missing_grade_costs_nothing_but_a_missing_answer_does():
    study = graded({"whole": [5, 5, 3, 3], "gappy": [5, None, None, None], "quitter": [5]})
    assert [(s.run, s.mean) for s in study.medals().standings] == [
        ("gappy", 5),
        ("whole", 4),
        ("quitter", 1.25),
    ]


def test_every_form_of_a_benchmark_gives_the_same_topics(quiz):
    table = [line.split(",") for line in QUESTIONS.splitlines()]
    book = Workbook()
    for row in table:
        book.active.append(row)
    book.save("quiz.xlsx")
    write("quiz.jsonl", [dict(zip(table[0], row, strict=True)) for row in table[1:]])
    cells = [[n, f"Question: {q}  Answer: {a}", *facets] for n, q, a, *facets in table[1:]]
    write("cells.csv", "\n".join(map(",".join, [["QID", "Question", *table[0][3:]], *cells])))
    for name, column in (("set_questions.txt", 1), ("set_answers.txt", 2)):
        write(name, "".join(row[column] + "\n" for row in table[1:]))
    write("set_meta.csv", "\n".join(",".join([row[0], *row[3:]]) for row in table))
    for number, files in enumerate(
        ["quiz.xlsx", "quiz.jsonl", "cells.csv", "set_questions.txt", sorted(Path().glob("set_*"))]
    ):
        other = Study(f"{number}.db")
        other.add(topics=files, domain="science")
        assert topics(other) == topics(quiz)
    write("set_answers.txt", "8\n")
    with pytest.raises(AssayError, match=r"set_answers\.txt: it has 1 row, but set_questions\.txt has 3"):
        Study("short.db").add(topics="set_questions.txt")


def test_a_named_benchmark_is_downloaded_checked_and_cached(assay, monkeypatch):
    Path("site").mkdir()
    monkeypatch.setenv("ASSAY_CACHE", "cache")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="site")) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        ours = replace(
            published.published()["nuclearqa"],
            url=f"http://127.0.0.1:{site.server_port}/q.csv",
            sha256=hashlib.sha256(QUESTIONS.encode()).hexdigest(),
        )
        monkeypatch.setitem(published.published(), "nuclearqa", ours)
        assert "Could not download" in assay("add", "n.db", "--topics", "nuclearqa", status=2).err
        write("site/q.csv", QUESTIONS + "4,Changed?,Yes,Easy,Short\n")
        assert "SHA-256" in assay("add", "n.db", "--topics", "nuclearqa", status=2).err
        write("site/q.csv", QUESTIONS)
        assert "Pacific Northwest" in assay("add", "n.db", "--topics", "nuclearqa").err
        site.shutdown()
    assay("add", "offline.db", "--topics", "nuclearqa")
    assert [topic["domain"] for topic in topics(Study("offline.db"))] == ["nuclear science"] * 3


def test_the_audit_of_nuclearqa_gives_the_papers_tables(shared):
    study = Study("n.db")
    study.add(topics=shared / "data/nuclearqa/NuclearQA_v1.csv")
    audit = study.audit()
    assert {share.value: share.questions for share in audit.balance} == {
        "Easy": 31, "Medium": 33, "Hard": 36, "Short QA": 75, "Open QA": 25,
        "Single Correct": 71, "Multiple Correct": 22, "N/A": 7,
        "Numerical": 17, "Scientific": 26, "Num + Sci": 20, "General": 37,
    }  # fmt: skip
    pairs = {fault.topics: fault.kind for fault in audit.faults if len(fault.topics) == 2}
    assert (pairs["52", "70"], pairs["56", "67"]) == ("near duplicates", "near duplicates, keys differ")
    assert ("27", "28") not in pairs
    paired = Study("p.db")
    paired.add(topics=shared / "data/nuclearqa/NuclearQA_v1_questions.txt", errata="nuclearqa")
    assert [(t["id"], t["facets"]["Answer Type"], t["domain"]) for t in topics(paired)] == [
        (t["id"], t["facets"]["Answer Type"], t["domain"]) for t in topics(study)
    ]


def test_the_audit_names_each_kind_of_fault(quiz, assay):
    more = """id,question,answer,Answer Type
4,How many legs does a spider have?,6,Numerical
5,What colour is a white dwarf?,White,General
6,How heavy is a litre of water?,1,Numerical
7,Who found the neutron?,,General
8,Which gas do we exhale most of?,Nitrogen,Numerical
"""
    answers = [
        {"run": run, "id": 1, "answer": text} for run, text in (("a", "6"), ("b", "It has six."), ("c", "8"))
    ]
    quiz.add(topics=write("more.csv", more), answers=write("a.jsonl", answers))
    assert {(fault.kind, *fault.topics) for fault in quiz.audit().faults} == {
        ("near duplicates, keys differ", "1", "4"),
        ("key given away", "5"),
        ("no unit", "6"),
        ("no key", "7"),
        ("facet against the key", "8"),
        ("runs agree against the key", "1"),
    }
    write("targets.toml", "[difficulty]\neasy = 1\nMedium = 1\nHard = 2\n")
    found = rows(assay("audit", "quiz.csv", "--targets", "targets.toml", "--format", "jsonl").out)
    assert [(r["value"], r["needed"]) for r in found if r.get("facet") == "Difficulty"] == [
        ("easy", 0),
        ("Medium", 2),
        ("Hard", 2),
    ]


def test_errata_apply_on_request_are_named_and_can_be_lifted(quiz, assay):
    quiz.add(answers=write("mine.csv", "id,answer\n1,6\n2,Fe\n"))
    assert "mine  1 " in assay("eval", "q.db").out
    write("fixes.csv", "id,key,reason\n1,6,Two of them are feelers.\n")
    printed = assay("eval", "q.db", "--errata", "fixes.csv")
    assert ("mine  2 " in printed.out, "errata in fixes.csv: 1" in printed.out) == (True, True)
    assert "grade: 1 judged" in printed.err
    assert "Two of them are feelers." in Path("q.html").read_text()
    printed = assay("eval", "q.db", "--errata", "none")
    assert ("mine  1 " in printed.out, "grade: 0 judged" in printed.err, "errata" in printed.out) == (
        True,
        True,
        False,
    )
    assert (
        "fixes.csv:2: "
        in assay("add", "q.db", "--errata", write("fixes.csv", "id,key,reason\n9,6,No.\n"), status=2).err
    )


def test_a_failed_call_is_no_zero_and_is_tried_again(quiz):
    asked, broken = [], {"iron"}

    def system(prompt):
        asked.append(prompt)
        if any(word in prompt for word in broken):
            raise RuntimeError("out of memory")
        return "8" if "spider" in prompt else "To save water in winter" if "leaves" in prompt else "Fe"

    assert quiz.answer(system) == ("system", 2, 0, 1)
    assert asked[0] == "Question: How many legs has a spider?\nAnswer:"
    assert (value(quiz, "system", "ExactMatch"), value(quiz, "system", "ExactMatch", "2")) == (1, None)
    assert "Failed: 1 error" in repr(quiz.status())
    broken.clear()
    assert quiz.answer(system) == ("system", 1, 2, 0)
    with pytest.raises(AssayError, match="with another tokens"):
        quiz.answer(system, max_tokens=9)


def test_a_command_and_a_file_of_python_can_answer(quiz, assay):
    write("mine.py", "import os, sys\ndef reply(prompt): return prompt[10:13]\n"
          "if __name__ == '__main__': print(sys.stdin.read()[10:13], os.environ['ASSAY_MAX_TOKENS'])")  # fmt: skip
    assay("answer", "q.db", "--system", "python:mine.py:reply")
    assay("answer", "q.db", "--system", f"command:'{sys.executable}' mine.py")
    texts = [(row["run_id"], row["answer"][0]["text"]) for row in rows(quiz.export("answers"))]
    assert texts[2:] == [("reply", "Why"), ("mine", "How 64"), ("mine", "Wha 64"), ("mine", "Why 256")]
    assert "Could not run" in assay("answer", "q.db", "--system", "command:no-such-program", status=2).err


def test_a_chat_model_answers_within_its_limit(quiz, assay, server):
    def script(asked):
        if "iron" in asked.prompt:
            return error(400)
        thinks = "spider" in asked.prompt and asked.body["max_tokens"] == 64
        return says("<think>Let me see" if thinks else "It is cut sh", finish="length")

    server.script = script
    assay("answer", "q.db", "--system", "openai:m", status=1)
    assert [row["answer"][0]["text"] for row in rows(quiz.export("answers"))] == ["It is cut sh"] * 2
    assert quiz.status().spent[0].calls == 3


def test_a_chat_judge_is_told_what_is_open_and_can_ask_for_an_expert(quiz, server):
    quiz.answer(lambda prompt: "Something", run="mine")
    server.script = lambda asked: says({"reason": "So.", "label": 3, "sure": "open" not in asked.data})
    medals = quiz.evaluate("openai:m").medals
    assert sorted((a.data["domain"], a.data.get("open", False)) for a in server.asked)[1:] == [
        ("science", False),
        ("science", True),
    ]
    assert "marked 1 grade for an expert" in repr(medals)


@pytest.mark.parametrize("model", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_model_answers(model):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    study = Study("h.db")
    study.add(topics=write("t.tsv", "1\tIs the colour of grass green or purple?\n"))
    assert study.answer(f"hf:{model}", max_tokens=12).answered == 1
    (row,) = rows(study.export("answers"))
    assert "green" in str(row["answer"]).lower()
    assert "Question:" not in str(row["answer"])


def test_the_report_shows_each_answer_beside_its_key(quiz, browser):
    quiz.add(answers=write("mine.csv", "id,answer\n1,<b>8</b>\n2,Zn. Comment: @some_user says so.\n"))
    quiz.evaluate()
    page = browser.new_page()
    page.goto(quiz.report(mask_names=True).resolve().as_uri())
    assert "<b>8</b>" in page.inner_text("#graded")
    page.select_option("#graded-filter", "conversation")
    shown = page.inner_text("#graded")
    assert ("Key: Fe" in shown, "[name] says so" in shown, "spider" in shown) == (True, True, False)
    assert "some_user" not in Path("q.html").read_text()


def test_a_column_named_topic_beside_the_question_is_a_facet():
    study = Study("s.db")
    study.add(topics=write("q.csv", "question,answer,topic\nWhat is a tort?,A civil wrong,Torts\n"))
    assert json.loads(study.export("topics"))["facets"] == {"topic": "Torts"}
