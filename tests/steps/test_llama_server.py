"""Against a real server. Its model is near chance as a judge, so no test here asks for a right label."""

import json

import pytest

from tests.studies import NUGGETS, answer, rows, small_study, write

SETTINGS = "reply_tokens = 300\nconcurrency = 1\n"


def test_every_step_of_the_workflow(assay, llama_server):
    write("assay.toml", f'judge = "openai:smol"\nbase_url = "{llama_server}"\n{SETTINGS}')
    study = small_study(answers=[answer("r", "u", ("Bees make honey.", "bee"), ("They make wax.", "bee"))])
    tallies = study.judge(["relevance", "support", "assignment"])
    assert [tally.judged + tally.failed for tally in tallies] == [1, 2, 2]
    assert sum(tally.judged for tally in tallies) >= 3
    study.add(labels=write("qrels", "u 0 bee 3\n"), by="lead")
    assert study.nuggetize(by="lead", extend=True).drafted == ["u"]
    extended = rows(study.export("nuggets"))[1]["nuggets"]
    assert extended[:2] == NUGGETS[1]["nuggets"]
    assert all(nugget["sources"] == ["bee"] for nugget in extended[2:])
    written = json.loads(json.loads(rows(study.export("calls"))[-1]["reply"])["message"]["content"])[
        "nuggets"
    ]
    assert len(extended) <= 2 + len(written)
    calls = rows(study.export("calls"))
    assert {call["rubric"] for call in calls} == {"relevance", "support", "assignment", "nuggets"}
    assert all(
        call["parameters"]["response_format"] == "json_schema" and call["prompt_tokens"] > 100
        for call in calls
    )


def test_a_prompt_beyond_the_context_is_a_failure(assay, llama_server):
    items = write("items", [{"question": "Why?", "passage": "word " * 3000}])
    (row,) = rows(
        assay("label", "relevance", items, "--judge=openai:smol", "--base-url", llama_server, status=1).out
    )
    assert (row["label"], "context" in row["error"]) == (None, True)


def test_labels_come_with_probabilities(assay, llama_server):
    write("assay.toml", f'judge = "openai:smol"\nbase_url = "{llama_server}"\n{SETTINGS}')
    asked = {"question": "What do bees make?", "answer": "Bees make honey.", "passage": "Bees make honey."}
    items = write("items", [asked | {"nugget": f"Bees make {thing}"} for thing in ("honey", "wax", "silk")])
    for rubric, labels in (("relevance", 4), ("assignment", 3)):
        # So small a model often means to write something else where the schema forces a label.
        found = [row for row in rows(assay("label", rubric, items).out) if row["probabilities"]]
        assert found
        for row in found:
            assert len(row["probabilities"]) == labels
            assert sum(row["probabilities"]) == pytest.approx(1, abs=1e-5)
            assert row["probabilities"][row["label"]] == max(row["probabilities"]) < 1
