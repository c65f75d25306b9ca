"""Errors, limits, caps and keys."""

import email.utils
import socket
import time
from pathlib import Path

import pytest

from assay.models.chat.concurrency import ConcurrencyLimit
from assay.models.chat.http_errors import retry_after
from rigs.chat_server import ChatServer, error, faithful, limited, says
from tests.studies import rows, write

KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def label(assay, server):
    def run(count, *options, status=0):
        items = write("items", [{"question": "Why?", "passage": f"Passage {n}"} for n in range(count)])
        return assay("label", "relevance", items, "--judge=openai:m", *options, status=status)

    return run


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [
        (error(401, f"Incorrect API key provided: {KEY[:9]}***"), "Put the right one in OPENAI_API_KEY"),
        ((400, [{"error": {"code": 400, "message": "API key not valid."}}], {}), "refused the key"),
        (error(404, "The model `m` does not exist", code="model_not_found"), "Check the model's name"),
        (error(400, "Invalid model name passed in"), "Check the model's name"),
        ((307, "", {"Location": "/elsewhere"}), "Check --base-url"),
        (error(429, type="insufficient_quota", code="credit_balance_exhausted"), "add credit"),
        (error(429, code="insufficient_quota"), "add credit"),
        (error(403, "Key limit exceeded (total limit).", code=403), "add credit"),
        (error(200, "Insufficient credits.", code=402), "add credit"),
        (error(200, "User not found.", code=401), "refused the key"),
    ],
)
def test_a_fault_that_no_retry_can_mend_stops_the_job_at_once(server, label, reply, remedy):
    server.script = lambda asked: reply
    printed = label(50, status=2)
    assert remedy in printed.err
    assert (len(server.asked), KEY[:9] in printed.err) == (1, False)


def test_a_server_that_is_not_there(label):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        printed = label(3, f"--base-url=http://127.0.0.1:{unused.getsockname()[1]}/v1", status=2)
    assert "Start the server" in printed.err


def test_a_reasoning_models_refusals_are_each_learnt_once(assay, small, server):
    def script(asked):
        if "max_tokens" in asked.body:
            return error(
                400, "Unsupported parameter: use 'max_completion_tokens' instead.", param="max_tokens"
            )
        if "temperature" in asked.body:
            return error(
                400, "Only the default (1) is supported.", param="temperature", code="unsupported_value"
            )
        if "logprobs" in asked.body:
            return error(
                403, "You are not allowed to request logprobs from this model", param=None, code=None
            )
        if asked.body["response_format"]["type"] == "json_schema":
            return error(400, "This response_format type is unavailable now")
        return faithful(asked)

    server.script = script
    write("assay.toml", 'judge = "openai:any"\n[parameters]\nlogprobs = true\nreasoning_effort = "low"')
    assay("judge", "s.db", "relevance", "support")
    calls = rows(small.export("calls"))
    assert len(server.asked) == len(calls) + 4
    assert calls[-1]["parameters"].keys() == {
        "model",
        "reasoning_effort",
        "max_completion_tokens",
        "response_format",
    }


@pytest.mark.parametrize(
    ("model", "options", "sent"),
    [
        ("gemini-3.1-pro-preview", [], None),
        ("google/gemini-3.5-flash", [], None),
        ("models/Gemini-flash-latest", [], None),
        ("gemini-3-pro", ["--parameter=temperature=0"], 0),
        ("gemini-2.5-flash", [], 0),
        ("gemma-3", [], 0),
    ],
)
def test_gemini_3_and_later_keep_their_own_temperature(assay, server, model, options, sent):
    items = write("items", [{"question": "Why?", "passage": "Because."}])
    assay("label", "relevance", items, f"--judge=openai:{model}", *options)
    assert [asked.body.get("temperature") for asked in server.asked] == [sent]


def test_a_server_that_takes_only_a_schema_and_no_temperature(server, label):
    def script(asked):
        if "temperature" in asked.body:
            return error(400, "temperature: Extra inputs are not permitted")
        if asked.body["response_format"]["type"] != "json_schema":
            return error(400, "response_format.type: Input should be 'json_schema'")
        return faithful(asked)

    server.script = script
    label(3)
    assert len(server.asked) == 4


def test_a_model_with_no_system_role(server, label):
    server.script = lambda a: (
        error(400, "System role not supported") if len(a.body["messages"]) > 1 else faithful(a)
    )
    label(3)
    assert len(server.asked) == 4


def test_retry_after_holds_back_every_request(server, label):
    server.script = lambda a: (
        error(429, headers={"Retry-After": 1}) if len(server.asked) == 2 else faithful(a)
    )
    assert [row["error"] for row in rows(label(3, "--concurrency=1").out)] == [None] * 3
    assert len(server.asked) == 4
    assert server.asked[2].time - server.asked[1].time >= 1


def test_retry_after_in_every_form():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": email.utils.formatdate(time.time() + 500)}) == pytest.approx(
        500, abs=30
    )
    assert (
        retry_after({"retry-after": "soon"}) is retry_after({"retry-after": "inf"}) is retry_after({}) is None
    )


@pytest.mark.parametrize(
    ("reply", "most"), [(error(500), 45), (error(429, headers={"Retry-After": 86400}), 1)]
)
def test_a_server_that_stays_down_stops_the_job(server, label, reply, most):
    server.script = lambda asked: reply
    assert [row["label"] for row in rows(label(500, status=1).out)] == [None] * 500
    assert len(server.asked) <= most


def test_time_in_our_own_queue_is_no_timeout(server, label):
    server.script = limited(1, 0.15)
    assert [row["error"] for row in rows(label(20, "--timeout=2.5").out)] == [None] * 20


def test_a_reply_that_never_comes(server, label):
    server.script = lambda asked: time.sleep(0.3)
    assert "No reply came within 0.05 seconds" in label(1, "--timeout=0.05", status=1).out


def test_a_server_that_refuses_its_overflow_loses_no_item(server, label):
    server.script = limited(4, 0.03, error(429))
    label(120)
    assert len(server.asked) < 160


def simulate(slots, refuses, rounds=60):
    """The limits in force against a server that takes a second for each `slots` requests, in made-up time."""
    pace, now, limits = ConcurrencyLimit(128), 0.0, []
    for _ in range(rounds):
        sent = pace.limit
        served = min(sent, slots) if refuses else sent
        for left in range(sent - 1, served - 1, -1):
            pace.refused(sent, left, None, now)
        seconds = max(served / slots, 1)
        now += seconds
        for _ in range(served):
            pace.answered(sent, seconds, now)
        limits.append(sent)
    return limits


def test_the_pace_finds_the_servers_limit():
    assert simulate(1000, True)[:9] == [1, 2, 4, 8, 16, 32, 64, 128, 128]
    assert set(simulate(24, True)[10:]) <= {24, 25}
    assert 8 <= min(simulate(8, False)[10:]) <= max(simulate(8, False)[10:]) <= 32
    assert max(simulate(1, False)[10:]) <= 6


@pytest.mark.parametrize(
    "cap", [["--token-cap=1600"], ["--cost-cap=1.6", "--input-price=1000", "--output-price=1000"]]
)
def test_a_cap_stops_the_job_cleanly_and_the_next_run_carries_on(assay, small, server, cap):
    command = ["judge", "s.db", "relevance", "support", "assignment", "--judge=openai:m"]
    assert "Stopped short of the" in assay(*command, *cap, status=1).err
    (spent,) = small.status().spent
    assert 0 < spent.prompt_tokens + spent.reply_tokens <= 1600
    assay(*command)
    assert len(server.asked) == len({asked.prompt for asked in server.asked}) == 10


def test_the_key_reaches_the_server_and_nothing_else(assay, small, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    replies = [error(400, f"Bad request from {KEY}"), says({"reason": f"I saw {KEY}", "label": 2})]
    server.script = lambda asked: replies[asked.prompt != server.asked[0].prompt]
    printed = assay(
        "judge",
        "s.db",
        "relevance",
        "--judge=openai:m",
        f"--base-url={server.url}?key=in-the-query",
        status=1,
    )
    shown = "".join([*printed, *assay("status", "s.db"), small.report().read_text(), small.export("calls")])
    assert server.asked[0].headers["Authorization"] == f"Bearer {KEY}"
    assert "Bad request from [key]" in shown
    for secret in (KEY, "in-the-query"):
        assert secret not in shown + Path("s.db").read_bytes().decode("latin-1")


def test_the_query_and_the_headers_that_the_environment_names_are_sent(server, label, monkeypatch):
    label(1)
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-1")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: qa\nAuthorization: Basic abc")
    label(1, f"--base-url={server.url}/?api-version=1")
    names = ("OpenAI-Organization", "OpenAI-Project", "X-Team", "Authorization")
    assert [[asked.path, *(asked.headers[name] for name in names)] for asked in server.asked] == [
        ["/v1/chat/completions", None, None, None, "Bearer none"],
        ["/v1/chat/completions?api-version=1", "org-1", "proj-1", "qa", "Basic abc"],
    ]
    monkeypatch.setenv("OPENAI_ORG_ID", "org\u20131")
    assert "OPENAI_ORG_ID holds characters" in label(1, status=2).err


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (f'api_key = "{KEY}"', "API keys cannot go in the settings"),
        ("judg = 1", "no setting `judg`"),
        ("share = 2", "<= 1.0 - at `share`"),
        ("share = \n", "line 1"),
        ("cost_cap = 2", "needs prices"),
        ("[parameters]\nseed = 2026-01-01", "`seed` cannot be sent as JSON"),
        ('drop_parameters = "seed"', "at `drop_parameters`"),
        ('judge = "openai:m"\ndrop_parameters = ["messages"]', "sets the parameter `messages` itself"),
        ('judge = "openai:m"\n[parameters]\nmax_tokens = "many"', "Give a whole number"),
        ('judge = "gpt"', "no judge named"),
        ('judge = "openai:m"\nbase-url = "localhost:80"', "not a web address"),
        ('judge = "openai:m"\nbase-url = "http://me:secret@127.0.0.1"', "name and password"),
        ('judge = "openai:m"', "Set OPENAI_API_KEY"),
    ],
)
def test_bad_settings(assay, small, content, words):
    write("assay.toml", content)
    printed = assay("judge", "s.db", "support", status=2)
    assert (words in printed.err, KEY in printed.err) == (True, False)


def test_the_cache_covers_endpoint_model_prompt_parameters_and_repeat(small, server):
    def requests(judge="openai:a", **settings):
        before = len(server.asked) + len(other.asked)
        small.judge("relevance", judge, **settings)
        return len(server.asked) + len(other.asked) - before

    Path("own").mkdir()
    write("own/relevance.txt", "Be strict. $labels")
    with ChatServer() as other:
        assert (requests(), requests(), requests(timeout=5), requests("openai:b")) == (4, 0, 0, 4)
        for change in (
            {"base_url": other.url},
            {"prompts": "own"},
            {"parameters": {"top_p": 0.5}},
            {"repeat": 2},
        ):
            assert (requests(**change), requests(**change), requests()) == (4, 0, 0)
    assert any(asked.prompt.startswith("Be strict. 0 (unrelated)") for asked in server.asked)
