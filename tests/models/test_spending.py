"""Whatever a server may have worked on counts against the caps, at the price that it has."""

import time

import pytest

from assay import Study
from assay.errors import Stopped
from rigs.chat_server import error, says
from tests.studies import answer, rows, small_study, write

PRICES = {"input_price": 1000, "output_price": 0}


@pytest.fixture
def many():
    return small_study(answers=[answer(f"r{n}", "t", (f"Claim {n}.", "sky")) for n in range(60)])


def most_billed(server):
    return sum(len(asked.prompt) // 4 + asked.body["max_tokens"] for asked in server.asked)


@pytest.mark.parametrize(
    "script",
    [
        lambda asked: time.sleep(0.2),
        lambda asked: None,
        lambda asked: error(504, "Gateway timeout"),
        lambda asked: (200, '{"choices": [{"message": {"content": "Th', {}),
        lambda asked: says("Th", finish="error"),
    ],
    ids=["timeout", "dropped", "gateway", "half a body", "aborted"],
)
@pytest.mark.parametrize(
    "cap", [{"token_cap": 5000}, {"cost_cap": 5, "input_price": 1000, "output_price": 1000}]
)
def test_requests_with_no_whole_reply_count_against_a_cap(many, server, script, cap):
    server.script = script
    with pytest.raises(Stopped, match="no whole reply"):
        many.judge("support", "openai:m", timeout=0.1, list_size=1, **cap)
    assert 1000 < most_billed(server) <= 5000


def test_requests_that_a_server_turns_away_cost_nothing(small, server):
    server.script = lambda asked: says({"label": 1}) if len(server.asked) > 4 else error(503, "Busy")
    assert small.judge("relevance", "openai:m", token_cap=2500, concurrency=1)[0].judged == 4


@pytest.mark.parametrize("reply", [None, says("Th", finish="error")], ids=["dropped", "aborted"])
def test_a_topic_that_was_asked_has_its_failure_when_a_cap_stops_the_retries(server, reply):
    study = Study("s.db")
    study.add(topics=[{"id": "t", "question": "Why?"}])
    server.script = lambda asked: reply
    with pytest.raises(Stopped):
        study.answer("openai:m", token_cap=1300)
    assert len(server.asked) == 2 and "Failed: 1" in " ".join(study.status().notes)


def late_thinker(server, billed):
    """It thinks a little at first, and then far past the limit."""

    def script(asked):
        thinking = 50 if len(server.asked) < 16 else 20_000
        billed.append(210 + thinking)
        time.sleep(0.01)
        usage = {"prompt_tokens": 200, "completion_tokens": 10, "total_tokens": 210 + thinking}
        return says({"label": 1}, usage=usage)

    return script


def test_long_thinking_in_many_requests_at_once_does_not_pass_a_cap(many, server):
    server.script = late_thinker(server, billed := [])
    with pytest.raises(Stopped, match="short of the cap"):
        many.judge("support", "openai:m", token_cap=100_000, list_size=1)
    assert 40_000 < sum(billed) <= 100_000


def test_a_later_command_allows_for_the_thinking_that_an_earlier_one_met(small, server):
    server.script = lambda asked: says({"label": 1}, usage={"prompt_tokens": 200, "completion_tokens": 5000})
    for said in ("past the cap", "one request could take"):
        with pytest.raises(Stopped, match=said):
            small.judge("relevance", "openai:m", token_cap=2000)
    assert len(server.asked) == 1


def test_a_request_with_no_limit_needs_room_for_the_longest_reply(small, server):
    with pytest.raises(Stopped, match="one request could take 25,"):
        small.judge(
            "relevance", "openai:m", token_cap=5000, drop_parameters=["max_tokens", "max_completion_tokens"]
        )
    assert not server.asked


def through_cache(read, written):
    details = {"cached_tokens": read, "cache_write_tokens": written}
    return {"prompt_tokens": 1000, "completion_tokens": 10, "prompt_tokens_details": details}


@pytest.mark.parametrize(
    ("usage", "prices", "cost"),
    [
        (through_cache(600, 300), {"cached_price": 100, "cache_write_price": 2000}, 0.1 + 0.06 + 0.6),
        (through_cache(1000, 0), {"cached_price": 0}, 0),
        (through_cache(1000, 0), {}, 1),
        (through_cache(0, 1000), {}, 1.25),
        (
            {"prompt_tokens": 100, "cache_read_input_tokens": 600, "cache_creation_input_tokens": 300},
            {"cached_price": 100, "cache_write_price": 2000},
            0.1 + 0.06 + 0.6,
        ),
    ],
)
def test_cached_and_cache_written_tokens_have_their_own_prices(small, server, usage, prices, cost):
    reply = says({"label": 1}, usage=usage)
    server.script = lambda asked: reply
    small.judge("relevance", "openai:live", **PRICES, **prices)
    [sent] = small.write_batch("relevance", "requests.jsonl", "openai:batch")
    result = {"response": {"status_code": 200, "body": reply[1]}}
    results = write("results", [{"custom_id": row["custom_id"]} | result for row in rows(sent.read_text())])
    small.read_batch([results], **PRICES, **prices)
    small.answer("openai:system", **PRICES, **prices)
    assert [spent.cost / spent.calls for spent in small.status().spent] == pytest.approx([cost] * 3)
    assert [row["cost"] for row in rows(small.export("table", runs="system"))] == pytest.approx([cost] * 2)


def test_cache_writes_do_not_pass_a_cost_cap(many, server):
    usage = {
        "prompt_tokens": 200,
        "completion_tokens": 10,
        "prompt_tokens_details": {"cache_write_tokens": 200},
    }
    server.script = lambda asked: says({"label": 1}, usage=usage)
    with pytest.raises(Stopped, match="short of the cost cap"):
        many.judge("support", "openai:m", list_size=1, cost_cap=10, cache_write_price=4000, **PRICES)
    assert 5 < len(server.asked) * 0.8 <= 10


def test_the_prices_of_the_cache_have_flags(assay, small, server):
    server.script = lambda asked: says({"label": 1}, usage=through_cache(600, 300))
    prices = ["--input-price=1000", "--output-price=0", "--cached-price=100", "--cache-write-price=2000"]
    assay("judge", "s.db", "relevance", "--judge=openai:m", *prices)
    assert small.status().spent[0].cost == pytest.approx(4 * 0.76)
