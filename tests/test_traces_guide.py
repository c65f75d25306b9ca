"""docs/guide-traces.md, from top to bottom, with the real judge. The agent is model-written, and needs no model."""

import json
import re
import shlex
from pathlib import Path

import pandas
from google.protobuf.json_format import MessageToDict
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from tests.studies import write

GUIDE = Path(__file__).parents[1] / "docs/guide-traces.md"
THINGS = {
    "monday": ["kettle", "lamp", "drill", "fridge"],
    "tuesday": ["toaster", "bicycle", "printer", "oven"],
}
QUESTIONS = (
    "How long is the warranty on the {}?",
    "What is the price of the {}?",
    "When do you deliver the {}?",
)
AGENT = """
FACTS = {
    "warranty": "The warranty on the {} lasts 2 years.",
    "price": "The price of the {} is 40 euros.",
    "deliver": "We deliver the {} on Fridays.",
}


def fixed_answer(question):
    tool, thing = next(name for name in FACTS if name in question), question.rstrip("?").split()[-1]
    fact = FACTS[tool].format(thing)
    return {"answer": fact, "steps": [{"name": tool, "input": {"product": thing}, "result": fact}]}


def answer(question):
    reply = fixed_answer(question)
    if "warranty" not in question:
        return reply
    failed = reply["steps"][0] | {"result": None, "error": "The service timed out."}
    return {"answer": reply["answer"].replace("2 years", "5 years"), "steps": [failed]}
"""


def export_day(day, agent):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    span = provider.get_tracer("shop").start_as_current_span
    for question in [asked.format(thing) for thing in THINGS[day] for asked in QUESTIONS] * 3:
        reply = agent(question)
        [step] = reply["steps"]
        said = {"input.value": question, "output.value": reply["answer"]}
        call = {"tool.name": step["name"], "input.value": json.dumps(step["input"])}
        with (
            span("agent", attributes={"openinference.span.kind": "AGENT", **said}),
            span("tool", attributes={"openinference.span.kind": "TOOL", **call}) as tool,
        ):
            if step["result"]:
                tool.set_attribute("output.value", step["result"])
            else:
                tool.set_status(StatusCode.ERROR, step["error"])
    Path("traces", day).mkdir(parents=True)
    write(
        f"traces/{day}/spans.jsonl",
        [MessageToDict(encode_spans([one])) for one in exporter.get_finished_spans()],
    )


def test_the_guide_runs(assay):
    write("agent.py", AGENT)
    exec(AGENT, agent := {})
    export_day("monday", agent["answer"])
    export_day("tuesday", agent["fixed_answer"])
    printed = {}
    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```", GUIDE.read_text("utf-8"), re.DOTALL | re.MULTILINE
    ):
        if not language:
            assert " ".join(code.split()) in " ".join(printed["failures"].split())
        for _, command, *arguments in map(shlex.split, code.splitlines() if language else ()):
            if command == "add":
                sheet = pandas.read_csv("tests.csv")
                assert sorted(sheet.question) == sorted(map(QUESTIONS[0].format, THINGS["monday"]))
                sheet = sheet.assign(ground_truth="2 years", contains="2 years", expected_tools="warranty")
                working = pandas.DataFrame({"question": map(QUESTIONS[1].format, THINGS["monday"])})
                pandas.concat([sheet, working.assign(ground_truth="40 euros", contains="40")]).to_csv(
                    "tests.csv", index=False
                )
            printed[command] = assay(command, *arguments).out
    assert "The service timed out." in printed["diff"]
    assert "tuesday is better than monday" in printed["eval"] and "on different questions" in printed["eval"]
    assay("gate", "tests.db", "--run", "main", "-m", "Checks", "--floor", "1", status=1)
