import hashlib
import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from msgspec.structs import replace
from openpyxl import Workbook

from assay import AssayError, Study
from assay.data.formats import published
from rigs.chat_server import says
from tests.studies import QUESTIONS, rows, write


def topics(study):
    return rows(study.export("topics"))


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


def test_a_chat_judge_is_told_what_is_open_and_can_ask_for_an_expert(quiz, server):
    quiz.answer(lambda prompt: "Something", run="mine")
    server.script = lambda asked: says({"reason": "So.", "label": 3, "sure": "open" not in asked.data})
    medals = quiz.evaluate("openai:m").medals
    assert sorted((a.data["domain"], a.data.get("open", False)) for a in server.asked)[1:] == [
        ("science", False),
        ("science", True),
    ]
    assert "marked 1 grade for an expert" in repr(medals)


def test_a_column_named_topic_beside_the_question_is_a_facet():
    study = Study("s.db")
    study.add(topics=write("q.csv", "question,answer,topic\nWhat is a tort?,A civil wrong,Torts\n"))
    assert json.loads(study.export("topics"))["facets"] == {"topic": "Torts"}
