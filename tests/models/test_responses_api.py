"""Servers that take only the Responses API. The mock is held to the `openai` package's types."""

import math
from pathlib import Path

import pytest
from openai.types.responses import Response
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

from assay import Study
from rigs.chat_server import error, faithful
from tests.studies import rows, write

ONLY_RESPONSES = error(404, "This model is only supported in v1/responses and not in v1/chat/completions.")
USAGE = {
    "input_tokens": 1000,
    "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
    "output_tokens": 50,
    "output_tokens_details": {"reasoning_tokens": 40},
    "total_tokens": 1050,
}
THINKING = {"type": "reasoning", "id": "r", "summary": [{"type": "summary_text", "text": '{"label": 0}'}]}
VERDICT = '{"reason": "So.", "label": 2}'


def message(text=None, refusal=None, logprobs=None, **fields):
    part = {"type": "output_text", "text": text, "annotations": [], "logprobs": logprobs}
    content = [{"type": "refusal", "refusal": refusal} if refusal else part]
    return {
        "type": "message",
        "id": "m",
        "role": "assistant",
        "status": "completed",
        "content": content,
    } | fields


def responds(*output, cut=None, **fields):
    body = {
        "id": "r",
        "object": "response",
        "created_at": 0,
        "model": "m-2027",
        "error": None,
        "usage": USAGE,
    }
    body |= {"tools": [], "tool_choice": "auto", "parallel_tool_calls": True, "output": list(output)}
    body |= {"status": "incomplete" if cut else "completed", "incomplete_details": cut and {"reason": cut}}
    Response.model_validate(body | fields)
    return 200, body | fields, {}


def only_responses(script, otherwise=ONLY_RESPONSES):
    def serve(asked):
        if asked.path != "/v1/responses":
            return otherwise
        unknown = asked.body.keys() - ResponseCreateParamsNonStreaming.__annotations__.keys()
        return error(401, f"Unknown: {unknown}") if unknown else script(asked)

    return serve


@pytest.fixture
def label(assay, server):
    def run(*options, status=0):
        items = write("items", [{"question": "Why?", "passage": "Because."}])
        return rows(assay("label", "relevance", items, "--judge=openai:m", *options, status=status).out)[0]

    return run


@pytest.mark.parametrize(
    "refusal",
    [
        ONLY_RESPONSES,
        (404, "Not Found", {}),
        error(400, "The model 'm' does not support the '/v1/chat/completions' API"),
    ],
)
def test_the_route_is_found_once_and_the_calls_are_priced(assay, small, server, refusal):
    def script(asked):
        [choice] = faithful(asked._replace(body={"messages": asked.body["input"]}))[1]["choices"]
        return responds(THINKING, message(choice["message"]["content"]))

    server.script = only_responses(script, refusal)
    for rubric in ("relevance", "assignment"):
        assay(
            "judge",
            "s.db",
            rubric,
            "--judge=openai:m",
            "--input-price=2",
            "--output-price=10",
            "--cached-price=1",
        )
    calls = rows(small.export("calls"))
    assert len(server.asked) == len(calls) + 1
    [(prompt, reply, cost)] = {(call["prompt_tokens"], call["reply_tokens"], call["cost"]) for call in calls}
    assert (prompt, reply, cost) == (1000, 50, pytest.approx((300 * 2 + 600 + 100 * 2.5 + 50 * 10) / 1e6))


def test_what_is_sent(server, label):
    server.script = only_responses(lambda asked: responds(message(VERDICT)))
    options = (
        "--parameter=reasoning_effort=low",
        "--parameter=verbosity=low",
        "--parameter=max_output_tokens=900",
    )
    assert label(f"--base-url={server.url}/responses", *options)["label"] == 2
    [body] = (asked.body for asked in server.asked)
    assert [one["role"] for one in body.pop("input")] == ["system", "user"]
    assert body["text"]["format"].pop("schema")["type"] == "object"
    assert body == {
        "model": "m",
        "temperature": 0,
        "store": False,
        "max_output_tokens": 900,
        "reasoning": {"effort": "low"},
        "text": {"verbosity": "low", "format": {"type": "json_schema", "name": "reply", "strict": True}},
        "include": ["message.output_text.logprobs"],
        "top_logprobs": 5,
    }


def test_refused_parameters_are_known_by_their_names_in_that_api(server, label):
    def script(asked):
        refused = {"temperature": "temperature", "reasoning": "reasoning.effort", "text": "text.format"}
        refused |= {"include": "include", "max_output_tokens": "max_output_tokens", "store": "store"}
        for name in refused.keys() & asked.body.keys():
            return error(400, f"Unsupported parameter: '{refused[name]}'.", param=refused[name])
        return responds(message(VERDICT))

    server.script = only_responses(script)
    assert label("--parameter=reasoning_effort=low")["label"] == 2
    assert server.asked[-1].body.keys() == {"model", "input"}


def test_probabilities(server, label):
    def token(text, p=1.0):
        return {"token": text, "bytes": list(text.encode()), "logprob": math.log(p)}

    tokens = [
        token(VERDICT[:-2]),
        token("2") | {"top_logprobs": [token("2", 0.75), token("3", 0.25)]},
        token("}"),
    ]
    reply = responds(message(VERDICT, logprobs=[{"top_logprobs": []} | one for one in tokens]))
    server.script = only_responses(lambda asked: reply)
    assert label()["probabilities"] == pytest.approx([0, 0, 0.75, 0.25])


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (responds(message(refusal="I cannot help.")), "The model refused: I cannot help."),
        (responds(message(VERDICT), cut="max_output_tokens"), "limit of tokens"),
        (responds(message(VERDICT), cut="content_filter"), "content filter"),
        (responds(message(VERDICT), cut="reasoning_deadline_exceeded"), "ended abnormally"),
        (responds(message(VERDICT), status="in_progress"), "ended abnormally"),
        (
            responds(message(VERDICT), status="failed", error={"code": "server_error", "message": "Oops"}),
            "Oops",
        ),
        (responds(THINKING, message(VERDICT, phase="commentary")), "empty"),
        ((200, {"output": [{"type": "message", "content": 7}]}, {}), "not a chat completion"),
    ],
)
def test_a_reply_that_did_not_end_well_is_no_label(server, label, reply, words):
    server.script = only_responses(lambda asked: reply)
    row = label(status=1)
    assert (row["label"], words in row["error"]) == (None, True), row


def test_a_system_gets_room_to_think_and_its_refusals_and_cut_answers_are_its_own(assay, server):
    def script(asked):
        question = asked.body["input"][-1]["content"]
        if "bees" in question and asked.body["max_output_tokens"] == 16:
            return responds(THINKING, cut="max_output_tokens")
        if "bees" in question:
            return responds(THINKING, message("Let me see.", phase="commentary"), message("Honey."))
        if "bombs" in question:
            return responds(message(refusal="I cannot help."))
        return responds(message("Cows make milk and"), cut="max_output_tokens", usage=None)

    server.script = only_responses(script)
    assay("add", "s.db", "--topics", write("t.tsv", "a\tWhat do bees make?\nb\tAnd bombs?\nc\tAnd cows?\n"))
    assay("answer", "s.db", "--system=openai:m", "--max-tokens=10", "--input-price=1", "--output-price=1")
    answers = {
        row["topic_id"]: row["answer"][0]["text"] for row in rows(Study("s.db").export("answers", year=2024))
    }
    assert answers == {"a": "Honey.", "b": "I cannot help.", "c": "Cows make milk and"}
    scores = rows(assay("score", "s.db", "-mTokens", "--per-topic", "--format=jsonl").out)
    assert {row["topic_id"]: row["value"] for row in scores}["b"] == 1050


def test_a_batch_takes_the_same_route(assay, small, server):
    options = "--judge=openai:m", f"--base-url={server.url}/responses", "--output=requests.jsonl"
    assay("batch", "write", "s.db", "relevance", *options)
    requests = rows(Path("requests.jsonl").read_text())
    assert {(row["url"], "input" in row["body"]) for row in requests} == {("/v1/responses", True)}
    response = {"status_code": 200, "body": responds(message(VERDICT))[1]}
    assay(
        "batch",
        "read",
        "s.db",
        write("r.jsonl", [{"custom_id": r["custom_id"], "response": response} for r in requests]),
    )
    assert {line.split()[-1] for line in small.export("qrels").splitlines()} == {"2"}


@pytest.mark.parametrize(
    "reply",
    [
        (404, "Not Found", {}),
        error(404, "No endpoints match your guardrail restrictions.", code=404),
        error(400, "The model 'm' isn't supported on this route."),
    ],
)
def test_a_wrong_address_stops_the_job_once_both_routes_are_tried(assay, small, server, reply):
    server.script = lambda asked: reply
    assert "Check --base-url" in assay("judge", "s.db", "relevance", "--judge=openai:m", status=2).err
    assert [asked.path for asked in server.asked] == ["/v1/chat/completions", "/v1/responses"]
    server.script = faithful  # so the route that failed is not remembered
    assay("judge", "s.db", "relevance", "--judge=openai:m")


def test_a_server_that_has_taken_chat_keeps_that_route(assay, small, server):
    server.script = lambda asked: faithful(asked) if len(server.asked) == 1 else (404, "Not Found", {})
    assay("judge", "s.db", "relevance", "--judge=openai:m", status=2)
    assert {asked.path for asked in server.asked} == {"/v1/chat/completions"}
