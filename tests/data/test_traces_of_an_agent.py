"""A real agent, traced by the real libraries: its traces say what its own table does."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas
import pytest

from assay import Study
from assay.errors import AssayError
from tests.data.test_traces import read

ROOT = Path(__file__).parents[2]
RUNS = {
    "openinference": ("openinference", "NO_CONTENT"),
    "genai": ("genai", "SPAN_ONLY"),
    "events": ("genai", "EVENT_ONLY"),
    "mlflow": ("mlflow", "NO_CONTENT"),
}
EXPORTS = [
    "openinference/otlp.jsonl",
    "openinference/console.json",
    "genai/otlp.jsonl",
    "genai/otlp.jsonl genai/console.json",
    "events/logs.jsonl events/otlp.jsonl",
    "events/console.json events/console-logs.json",
    "mlflow/traces.jsonl",
    "mlflow/frame.csv",
    "mlflow/frame.pickle",
]
MEASURES = {"Hallucination": 1 / 3, "Tokens": 56.25, "ToolCalls": 0.5, "Searches": 0.75, "FailedCalls": 0.25}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("agent")
    settings = {
        name: value for name, value in os.environ.items() if not re.match("OTEL|MLFLOW|OPEN(AI|INF)", name)
    }
    for name, (library, capture) in RUNS.items():
        env = settings | {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": capture}
        command = [sys.executable, "-m", "rigs.traced_agent", library, folder / name]
        subprocess.run(command, cwd=ROOT, env=env, check=True, timeout=120)
    return folder


def exported(folder, names):
    paths = [folder / name for name in names.split()]
    return pandas.read_pickle(paths[0]) if names.endswith("pickle") else paths


@pytest.mark.parametrize("names", EXPORTS)
def test_the_traces_give_the_agents_table(folder, names):
    def without_class(rows):  # only some libraries put the exception's class in the status
        return json.loads(json.dumps(rows).replace("ValueError: ", ""))

    rows = read(exported(folder, names))
    table = [json.loads(line) for line in (folder / "mlflow/table.jsonl").read_text().splitlines()]
    for row in rows:
        assert re.fullmatch("[0-9a-f]{32}", row.pop("request_id"))
        assert row.pop("time").endswith("+00:00") and row.pop("latency_s") > 0
    assert without_class(rows) == without_class(table)


def test_spans_without_their_events_say_how_to_capture_content(folder):
    with pytest.raises(AssayError, match=r"4 traces .* not captured.*CAPTURE_MESSAGE_CONTENT=SPAN_ONLY"):
        read(folder / "events/otlp.jsonl")


def test_a_file_may_be_one_object(folder):
    """The last trace has two spans, which are the last of the OTLP file."""
    for name in ("mlflow/traces.jsonl", "openinference/otlp.jsonl"):
        last = json.loads((folder / name).read_text().splitlines()[-1])
        for indent in (None, 2):
            Path("one.json").write_text(json.dumps(last, indent=indent))
            (row,) = [row for row in read(["one.json"]) if row["conversation_id"] == "s3"]
            assert (row["answer"], row["tokens"]) == ("Yes, at midnight.", 25)


def says_new_numbers(item):
    """Judge that an answer hallucinates if it has a number that its passages lack."""
    return int(any(number not in " ".join(item["passages"]) for number in re.findall(r"\d+", item["answer"])))


def scores(name, **inputs):
    study = Study(name)
    study.add(run="agent", **inputs)
    study.judge("hallucination", says_new_numbers)
    rows = study.score(list(MEASURES), per_topic=True).rows()
    return {(row["question"] or "all", row["measure"]): row["value"] for row in rows}


@pytest.mark.parametrize("names", EXPORTS)
def test_the_traces_score_as_the_table_does(folder, names):
    expected = scores("table.db", answers=folder / "mlflow/table.jsonl")
    # Of the three answers with evidence, only "90 euros" is made up: "12 euros" is in a tool's result.
    assert {measure: expected["all", measure] for measure in MEASURES} == pytest.approx(MEASURES)
    assert scores("traces.db", traces=exported(folder, names)) == expected
