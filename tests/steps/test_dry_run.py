"""The dry run of an evaluation, beside what the evaluation then sends."""

import json
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from assay import Study
from assay.errors import Stopped
from assay.models.local.hub import LANGUAGE_MODEL
from assay.models.local.runtime import token_ids
from assay.ui.demo import demo_study
from rigs.chat_server import says
from tests.studies import PROSE, SOURCE, answer, rows, small_study

PRICES = {"input_price": 1, "output_price": 4}
# The forecast over what was spent. The length of a reason is the model's choice, so replies have the widest range.
TOLERANCES = {"prompt_tokens": (0.85, 1.15), "reply_tokens": (0.9, 2), "cost": (0.95, 1.25)}
REASON = "The text states most of this directly."


def plausible(asked):
    """Finds three passages in four relevant, drafts a nugget from each sentence, and counts tokens as GPT-2 does."""
    data, form = asked.data, asked.body["response_format"]["json_schema"]["schema"]["properties"]
    if "nuggets" in form:
        new = [
            {"text": " ".join(sentence.split()[:12]), "importance": "vital", "sources": [int(number)]}
            for number, text in data["passages"].items()
            for sentence in text.split(". ")
            if any(map(str.isalpha, sentence))
        ]
        reply = {"nuggets": (data["nuggets"] + new)[:30]}
    elif "verdicts" in form:
        listed = [*data.values()][-1]
        reply = {"verdicts": [{"id": int(number), "reason": REASON, "label": 1} for number in listed]}
    else:
        reply = {"reason": REASON, "label": len(data["passage"]) % 4 if "passage" in data else 1}
    prompt, written = (len(token_ids(LANGUAGE_MODEL, text)) for text in (asked.prompt, json.dumps(reply)))
    return says(reply, usage={"prompt_tokens": prompt, "completion_tokens": written})


def long_keys(folder):
    study = Study("s.db")
    study.add(
        answers=[
            {
                "system": run,
                "question": f"What is known of bridge {n}?",
                "ground_truth": f"{PROSE} It is number {n}.",
            }
            | {"answer": f"{text} Its number is {n}.", "contexts": [f"Bridge {n} is old. {PROSE}"]}
            for run, text in (("brief", "It opened in 1932."), ("full", PROSE))
            for n in range(5)
        ]
    )
    return study


def key_that_declines(folder):
    study = Study("s.db")
    keys = {"Who built it?": "No answer.", "When did it open?": "1932"}
    study.add(
        answers=[
            {"question": question, "ground_truth": key, "answer": "In 1932.", "contexts": [PROSE]}
            for question, key in keys.items()
        ]
    )
    return study


def check_forecast(study, server, **choices):
    """Hold a dry run to the evaluation that follows it, and return its steps by name."""
    server.script, server.asked = plausible, []
    before, earlier = study.path.read_bytes(), sum(spent.calls for spent in study.status().spent)
    priced = study.dry_run_evaluation("openai:m", **choices, **PRICES)
    assert (server.asked, study.path.read_bytes()) == ([], before)
    assert not study.evaluate("openai:m", **choices, **PRICES).failed
    calls = rows(study.export("calls"))[earlier:]
    sent, steps = Counter(call["rubric"] for call in calls), {step.rubric: step for step in priced.steps}
    assert sent.keys() <= steps.keys()
    assert all(step.calls == sent[name] for name, step in steps.items() if not step.is_estimate)
    assert len(server.asked) <= priced.total.calls <= 1.1 * len(server.asked)
    for name, (lowest, highest) in TOLERANCES.items():
        assert lowest <= getattr(priced.total, name) / sum(call[name] for call in calls) <= highest, name
    assert study.dry_run_evaluation("openai:m", **choices).steps == []
    return steps


@pytest.mark.parametrize(
    ("make", "exact", "estimated"),
    [
        (
            partial(demo_study, example="table"),
            {"relevance", "hallucination", "declining"},
            {"nuggets", "assignment"},
        ),
        (partial(demo_study, example="benchmark"), {"grade"}, set()),
        (long_keys, {"grade", "key_claims", "nuggets", "assignment"}, set()),
        (key_that_declines, {"grade", "declining"}, set()),
        (demo_study, {"relevance", "support"}, {"nuggets", "assignment"}),
    ],
)
def test_every_step_is_priced(server, make, exact, estimated):
    steps = check_forecast(make(Path()), server)
    assert {name for name, step in steps.items() if step.is_estimate} == estimated
    assert exact <= steps.keys()


def test_a_real_study_is_priced(shared, server):
    folder, study = shared / "data/trec-rag-2024", Study("s.db")
    study.add(
        topics=folder / "topics.tsv",
        passages=folder / "passages.jsonl",
        rankings=folder / "ranking.txt",
        answers=sorted((folder / "answers").iterdir())[::8],
    )
    check_forecast(study, server)


@pytest.mark.parametrize(
    ("cap", "first"), [(12_000, "relevance"), (37_000, "nuggets"), (50_000, "assignment")]
)
def test_only_what_a_stopped_evaluation_left_is_priced(server, cap, first):
    study, server.script = demo_study(Path()), plausible
    with pytest.raises(Stopped):
        study.evaluate("openai:m", token_cap=cap, concurrency=1)
    steps = check_forecast(study, server)
    assert (next(iter(steps)), steps["assignment"].is_estimate) == (first, first != "assignment")


def test_further_rubrics_and_choices_are_priced(server):
    steps = check_forecast(small_study(), server, also=["fluency", "preference"], all_citations=True)
    assert (steps["support"].items, steps["fluency"].calls, steps["preference"].is_estimate) == (7, 3, True)


def test_the_command_counts_its_inputs_and_stores_nothing(assay, server):
    command = ["eval", "s.db", "--judge=openai:m", "--dry-run"]
    table = ["--answers", SOURCE / "ui/demo/example/table.jsonl"]
    assert "s.db: there is no such study" in assay(*command, status=2).err
    assert "Give --input-price" in assay(*command, *table).out
    lines = assay(*command, *table, "--input-price=1", "--output-price=4").out.splitlines()
    cells = {line.split()[0]: line.split()[1:] for line in lines if line}
    assert (cells["hallucination"][:2], cells["assignment"][1]) == (["27", "27"], "~27")
    assert cells["total"][-1].startswith("~0.0")
    assert (server.asked, list(Path().iterdir())) == ([], [])


def test_a_new_run_is_priced_without_being_added(small, server):
    server.script = plausible
    small.evaluate("openai:m")
    inputs = {"answers": [answer("new", "u", ("They make wax.", "bee"))]}
    priced = small.dry_run_evaluation("openai:m", inputs=inputs)
    assert [(row["rubric"], row["calls"]) for row in priced.rows()] == [
        ("assignment", 1),
        ("support", 1),
        ("total", 2),
    ]
    assert small.dry_run_evaluation("openai:m").steps == []


@pytest.mark.parametrize("judge", ["local", "local+openai:m"])
def test_no_local_model_is_run(server, monkeypatch, judge):
    monkeypatch.setattr("onnxruntime.InferenceSession", None)
    priced = demo_study(Path(), "table").dry_run_evaluation(judge)
    assert (priced.total.is_estimate, bool(priced.total.calls), server.asked) == (True, judge != "local", [])
