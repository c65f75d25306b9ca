"""What real servers are documented or reported to do, played by the scripted one."""

import gzip
import json
import random
from itertools import cycle, islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay.errors import Stopped
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import MAX_THROTTLED_IN_A_ROW, throttled_pause
from assay.models.chat.http_errors import ServerError
from assay.models.chat.messages import ChatRequest
from assay.models.chat.replies import cut_prompt, token_usage
from assay.models.chat.retries import plan_retry
from assay.models.local.hub import LANGUAGE_MODEL, MULTILINGUAL_RERANKER
from assay.models.local.runtime import token_ids
from assay.records import Failure
from assay.settings import Settings
from rigs.chat_server import error, faithful, label_of, rate_limited, reasoning_model, says
from tests.studies import answer, rows, small_study, write

MINUTE = 0.6  # as the `server` fixture shortens every pause a hundredfold


def labelled(passages, **settings):
    items = [{"question": "Why?", "passage": passage} for passage in passages]
    return assay.label("relevance", items, "openai:m", **settings)


def numbered(count):
    return [f"Passage {n}" for n in range(count)]


def failed(found):
    return [n for n, row in enumerate(found) if row["error"]]


@pytest.mark.parametrize(
    ("usage", "counts"),
    [
        ({"prompt_tokens": 20, "completion_tokens": 151, "total_tokens": 553}, (20, 533)),
        ({"prompt_tokens": 21, "completion_tokens": 0, "total_tokens": 81}, (21, 60)),
        ({"prompt_tokens": 9, "completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 60}}, (9, 65)),
        ({"prompt_tokens": 9, "completion_tokens": 65, "completion_tokens_details": {"reasoning_tokens": 60}}, (9, 65)),
        ({"prompt_tokens": 9, "completion_tokens": 5, "total_tokens": 14}, (9, 5)),
        ({"prompt_tokens": "9", "completion_tokens": -5, "total_tokens": None}, (0, 0)),
    ],
)  # fmt: skip
def test_thinking_is_counted_once_wherever_it_is_reported(usage, counts):
    assert token_usage({"usage": usage}, ChatRequest("", "Why?", 10))[:2] == counts


@pytest.mark.parametrize("thinking", [(250, 300), (900, 1500)], ids=["within the limit", "beyond it"])
def test_thinking_that_only_the_total_shows_cannot_break_a_cap(server, thinking):
    chance, billed = random.Random(0), []

    def script(asked):
        reply = 10 + chance.randint(*thinking)
        billed.append((200 * 0.1 + reply * 0.4) / 1e6)
        return says(
            {"label": 1}, usage={"prompt_tokens": 200, "completion_tokens": 10, "total_tokens": 200 + reply}
        )

    server.script = script
    study = small_study(answers=[answer(f"r{n}", "t", (f"Claim {n}.", "sky")) for n in range(80)])
    with pytest.raises(Stopped, match="cost cap"):
        study.judge("support", "openai:m", cost_cap=0.005, input_price=0.1, output_price=0.4)
    assert 0.003 < sum(billed) <= 0.005
    assert study.status().spent[0].cost == pytest.approx(sum(billed))


def test_what_a_server_refused_is_not_sent_by_a_later_job(small, server):
    server.script = reasoning_model()
    small.judge("relevance", "openai:m")
    assert len(server.asked) == 4 + 2
    small.judge("support", "openai:m", parameters={"seed": 1})
    small.answer("openai:m")
    assert len(server.asked) == 4 + 2 + 3 + 2
    small.judge("support", "openai:m", parameters={"temperature": 1})
    assert server.asked[-1].body["temperature"] == 1, "another value may be taken"
    server.script = faithful
    small.judge("support", "openai:m", repeat=2)
    assert {"temperature", "max_tokens"} <= server.asked[-1].body.keys()


def test_refused_parameters_use_up_none_of_an_items_attempts(server):
    server.script = reasoning_model(thinking=24_000)
    assert failed(labelled(["Because."])) == []
    assert len(server.asked) == 2 + 5


@pytest.mark.parametrize(
    ("options", "sent"),
    [
        ("", {"temperature": 0, "seed": 1, "max_tokens": 320}),
        ("--parameter temperature=0.5 --parameter seed=x", {"temperature": 0.5, "seed": "x", "max_tokens": 320}),
        ("--drop-parameter temperature --drop-parameter seed", {"max_tokens": 320}),
        ("--parameter temperature=null --parameter max_tokens=99", {"seed": 1, "max_tokens": 99}),
        ("--parameter max_completion_tokens=9000", {"temperature": 0, "seed": 1, "max_completion_tokens": 9000}),
        ("--drop-parameter max_tokens --reply-tokens 300", {"temperature": 0, "seed": 1, "max_completion_tokens": 300}),
        ("--drop-parameter max_tokens --drop-parameter max_completion_tokens", {"temperature": 0, "seed": 1}),
    ],
)  # fmt: skip
def test_any_parameter_can_be_set_or_dropped(assay, small, server, options, sent):
    write("assay.toml", 'drop_parameters = ["response_format", "logprobs"]\n[parameters]\nseed = 1')
    assay("judge", "s.db", "relevance", "--judge=openai:m", *options.split())
    assert server.asked[0].body == sent | {"model": "m", "messages": server.asked[0].body["messages"]}


def test_a_users_own_format_is_sent_until_it_is_refused(assay, small, server):
    form = {"type": "json_schema", "json_schema": {"name": "mine", "schema": {}}}
    server.script = lambda a: (
        error(400, "No json_schema here.") if "response_format" in a.body else faithful(a)
    )
    command = ["judge", "s.db", "relevance", "--judge=openai:m", "--parameter"]
    assay(*command, f"response_format={json.dumps(form)}")
    assert [asked.body.get("response_format") for asked in server.asked] == [form, *[None] * 4]
    assert "is not JSON" in assay(*command, "response_format={type: text}", status=2).err


def from_provider(status, code, raw):
    return error(status, "Provider returned error", code=code, metadata={"raw": raw, "provider_name": "P"})


FLAGGED = {"reasons": ["violence"], "flagged_input": "The temperature of an invalid API key"}


@pytest.mark.parametrize(
    "reply",
    [
        error(403, 'm requires moderation on P. Your input was flagged for "violence".', code=403, metadata=FLAGGED),
        error(403, "Forbidden.", code=403, metadata=FLAGGED),
        error(200, "Your input was flagged.", code=403),
        from_provider(400, 400, json.dumps({"error": {"code": "content_filter", "message": "It was flagged."}})),
    ],
)  # fmt: skip
def test_a_flagged_item_fails_alone_even_if_it_is_the_first(server, reply):
    server.script = lambda asked: reply if asked.claims[""] == "Passage 0" else faithful(asked)
    assert failed(labelled(numbered(5))) == [0]
    assert [asked.body["temperature"] for asked in server.asked] == [0] * 5


def test_once_the_key_has_worked_a_403_is_the_items_fault(server):
    server.script = lambda a: (403, "<h1>Blocked</h1>", {}) if a.claims[""] == "Passage 2" else faithful(a)
    assert failed(labelled(numbered(5))) == [2]


@pytest.mark.parametrize(
    ("reply", "cause", "words", "wait"),
    [
        (from_provider(429, 429, "m is temporarily rate-limited upstream."), "throttled", "upstream", None),
        (from_provider(400, 400, '{"error": {"message": "Prompt is too long."}}'), "too long", ": Prompt is", None),
        (from_provider(200, 400, {"error": {"message": "Over the context length."}}), "too long", "400", None),
        (error(200, "Slow down.", code=429), "throttled", "429", None),
        (error(200, "No provider.", code="503"), "busy", "503", None),
        (error(200, "It broke.", code="server_error"), "transport", "502", None),
        (error(402, "Too much is in flight.", {"retry-after": "2"}), "throttled", "402", 2),
        ((429, {"message": "Too many tokens, please wait before trying again."}, {}), "throttled", "tokens", None),
        (error(400, "ThrottlingException: Too many tokens, please wait."), "throttled", "400", None),
        (error(400, "Too many tokens in the prompt."), "too long", "400", None),
        (error(429, "Request too large for m (TPM).", code="rate_limit_exceeded"), "too long", "TPM", None),
        ((429, [{"error": {"message": "Quota. " * 90 + "Please retry in 38.5s."}}], {}), "throttled", "Quota", 38.5),
        (error(429, "Please try again in 7m12s."), "throttled", "429", 432),
        (error(429, "Please try again in 250ms.", {"retry-after": "1"}), "throttled", "429", 1),
    ],
)  # fmt: skip
def test_what_an_error_means(reply, cause, words, wait):
    refusal = ServerError.parse(*reply)
    assert (refusal.failure.cause, refusal.wait, refusal.is_out_of_quota) == (cause, wait, False)
    assert words in refusal.failure.message


def test_a_parameter_that_a_routers_provider_refuses_is_dropped(server):
    raw = json.dumps({"error": {"message": "Only the default is supported.", "param": "temperature"}})
    server.script = lambda a: from_provider(200, 400, raw) if "temperature" in a.body else faithful(a)
    assert (failed(labelled(numbered(3))), len(server.asked)) == ([], 4)


def test_an_error_after_some_tokens_is_paid_for_and_asked_again(small, server):
    choice = {"message": {"content": '{"label": 3}'}, "error": {"code": 502, "message": "Gone."}}
    broken = 200, {"choices": [choice], "usage": {"prompt_tokens": 9, "completion_tokens": 1000}}, {}
    server.script = lambda asked: faithful(asked) if len(server.asked) > 1 else broken
    assert small.judge("relevance", "openai:m")[0].judged == 4
    assert [(call["reply_tokens"], len(call["items"])) for call in rows(small.export("calls"))][:2] == [
        (1000, 0),
        (10, 1),
    ]


NAMES = "error message code metadata raw param choices usage total_tokens content finish_reason type text"
JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "stop", "length", "{", "429", "\ud800"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner),
)


@given(st.sampled_from([200, 400, 429, 500]), JSON)
def test_a_body_of_any_shape_gives_a_text_or_a_failure(status, body):
    client, request = ChatClient("m", Settings()), ChatRequest("", "Why?", 10)
    reply = client.read(request, client.parameters.body(request), body, ServerError.parse(status, body, {}))
    assert reply.failure or (status == 200 and reply.content)


@pytest.mark.parametrize(
    "refusal",
    [None, (429, {"message": "Too many tokens, please wait."}, {}), error(429, headers={"Retry-After": 0})],
    ids=["no header", "too many tokens", "too short a wait"],
)
def test_at_15_requests_a_minute_a_job_slows_down_and_finishes(server, refusal):
    server.script = rate_limited(15, MINUTE, refusal)
    passages = numbered(40)
    assert [row["label"] for row in labelled(passages)] == list(map(label_of, passages))
    assert len(server.asked) < 2.5 * 40


def test_the_pauses_outlast_a_limit_by_the_minute():
    pauses = [throttled_pause(n, None) for n in range(1, MAX_THROTTLED_IN_A_ROW)]
    assert (sum(pauses) > 120, max(pauses)) == (True, 30)
    assert [throttled_pause(n, 0.1) for n in (1, 2, 3)] == [0.1, 0.1, 2]


def test_items_that_are_always_throttled_hold_up_no_others(server):
    server.script = lambda a: error(429) if a.claims[""] in ("Passage 0", "Passage 1") else faithful(a)
    found = labelled(numbered(30))
    assert (failed(found), found[0]["error"]) == ([0, 1], "The server answered 429: No.")


def test_a_rate_limit_that_never_lifts_stops_the_job(server):
    server.script = lambda asked: error(429)
    assert "the rate limit does not lift" in labelled(numbered(500))[-1]["error"]
    assert len(server.asked) == MAX_THROTTLED_IN_A_ROW


def test_an_error_that_the_output_limit_was_reached_gets_more_room(server):
    message = "Could not finish the message because max_tokens or model output limit was reached."
    server.script = lambda a: error(400, message) if a.body["max_tokens"] < 2000 else faithful(a)
    assert failed(labelled(["Because."])) == []
    assert [asked.body["max_tokens"] for asked in server.asked] == [320, 1280, 5120]
    assert (
        "1,000 tokens. If that recurs, raise the setting `reply_tokens`"
        in labelled(["So."], reply_tokens=1000)[0]["error"]
    )
    assert "raise the limit in `parameters`" in labelled(["So."], parameters={"max_tokens": 50})[0]["error"]


def test_a_limit_that_is_too_high_for_the_model_is_lowered_and_not_dropped(server):
    def script(asked):
        if (limit := asked.body["max_tokens"]) > 4096:
            return error(
                400, f"max_tokens is too large: {limit}. This model supports at most 4,096 completion tokens."
            )
        return faithful(asked) if limit > 2000 else says("", finish="length")

    server.script = script
    assert failed(labelled(["Because."])) == []
    assert [asked.body["max_tokens"] for asked in server.asked] == [320, 1280, 5120, 4096]


def ollama(context, count):
    def script(asked):
        tokens = count(asked.prompt)
        return says({"label": 3}, usage={"prompt_tokens": tokens if tokens <= context else context // 2 + 2})

    return script


def test_a_count_that_only_looks_like_a_cut_is_put_to_the_test(server):
    figures = " ".join(["1234.567"] * 500)
    server.script = ollama(4096, lambda prompt: 2050 + 8 * ("end of the text" in prompt))
    assert (failed(labelled([figures])), len(server.asked)) == ([], 2)
    server.script = ollama(4096, lambda prompt: 4500)
    assert "OLLAMA_CONTEXT_LENGTH" in labelled([figures])[0]["error"]
    assert len(server.asked) == 4


def texts_in(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(islice(lines, 60))


@pytest.mark.parametrize("model", [LANGUAGE_MODEL, MULTILINGUAL_RERANKER], ids=["gpt-2", "xlm-r"])
def test_every_prompt_that_ollama_cuts_is_noticed_and_no_other(shared, server, model):
    """Real texts and tokenizers. The hard ones are only just too long for the context."""
    files = [
        "cranfield/passages",
        "gold/grade/financebench",
        "gold/hallucination/memerag-de",
        "gold/support/wice",
    ]
    passages = [
        text[:size]
        for text in (
            " ".join(islice(cycle(texts_in(shared / f"data/{name}.jsonl.gz")), 100)) for name in files
        )
        for size in range(4000, 24_000, 1000)
    ]
    tokens = {}

    def count(prompt):
        return tokens.setdefault(prompt, len(token_ids(model, prompt)))

    server.script = ollama(4096, count)
    found = labelled(passages)
    cut = {asked.data["passage"] for asked in server.asked if tokens[asked.prompt] > 4096}
    assert 20 < len(cut) < 60
    assert {passages[n] for n in failed(found)} == cut


@pytest.mark.parametrize(
    "sentence",
    [
        "Нейтроны замедляются в тяжёлой воде, поэтому реактор работает на природном уране. ",
        "भारी पानी न्यूट्रॉन को धीमा करता है, इसलिए रिएक्टर प्राकृतिक यूरेनियम पर चलता है। ",
        "น้ำมวลหนักทำให้นิวตรอนช้าลง ดังนั้นเครื่องปฏิกรณ์จึงใช้ยูเรเนียมธรรมชาติได้ ",
        "重水可以使中子减速，因此这种反应堆可以使用天然铀作为燃料。",
        "중수는 중성자를 감속시키므로 원자로는 천연 우라늄을 사용할 수 있습니다. ",
        "Results\n" + "-" * 70 + "\n" + " " * 40,
    ],
    ids=["russian", "hindi", "thai", "chinese", "korean", "rules"],
)
def test_a_thrifty_tokenizer_is_not_taken_for_a_cut(sentence):
    request = ChatRequest("", sentence * 400, 10)
    tokens = len(token_ids(MULTILINGUAL_RERANKER, request.data))
    assert cut_prompt(request, tokens) is None


def only_answer(study):
    """Or None, if it is a failure."""
    return None if study.answer("openai:m").failed else rows(study.export("table", runs="m"))[0]["answer"]


def spent(completion, reasoning=0, hidden=0):
    usage = {"prompt_tokens": 9, "completion_tokens": completion, "total_tokens": 9 + completion + hidden}
    return usage | {"completion_tokens_details": {"reasoning_tokens": reasoning}}


@pytest.mark.parametrize(
    ("cut", "is_kept"),
    [
        (says("It is", "length", spent(512, reasoning=508)), False),
        (says("It is", "length", spent(4, hidden=508)), False),
        (says("It is", "length", spent(512), reasoning_content="Hm."), False),
        (says("<think>Hm.</think>It is", "length"), False),
        (says("It is", "length", spent(512)), True),
        (says("It is", "length", spent(512, reasoning=8)), True),
        (says("It is", "length"), True),
    ],
)
def test_an_answer_that_thinking_left_no_room_for_is_asked_again(small, server, cut, is_kept):
    server.script = lambda asked: cut if asked.body["max_tokens"] == 512 else says("It is whole.")
    assert only_answer(small) == ("It is" if is_kept else "It is whole.")


@pytest.mark.parametrize(
    ("choice", "stored"),
    [
        ({"message": {"content": "It is"}, "finish_reason": "stop", "native_finish_reason": "error"}, None),
        ({"message": {"content": ""}, "finish_reason": None}, None),
        ({"message": {"content": "<think>The user"}, "finish_reason": "stop"}, None),
        ({"message": {"content": "So."}, "finish_reason": "stop", "native_finish_reason": "COMPLETE"}, "So."),
        ({"message": {"content": "So."}, "finish_reason": None}, "So."),
        ({"message": {"content": ""}, "finish_reason": "stop"}, ""),
    ],
)
def test_a_reply_that_broke_off_is_no_answer_whatever_it_claims(small, server, choice, stored):
    server.script = lambda asked: (200, {"choices": [choice]}, {})
    assert only_answer(small) == stored


def test_a_403_that_a_router_passes_on_is_never_blamed_on_the_key(server):
    reply = from_provider(403, 403, "Not this one.")
    server.script = lambda asked: reply if asked.claims[""] == "Passage 0" else faithful(asked)
    assert failed(labelled(numbered(5))) == [0]


def test_a_reply_grows_from_the_limit_that_it_had_while_others_grow_too():
    client = ChatClient("m", Settings())
    sent = client.parameters.sized(ChatRequest("", "Why?", 500))
    client.parameters.growth = 64
    again = plan_retry(client, sent, Failure("truncated", "Cut."), can_split=False)
    assert client.parameters.reply_limit(again.applied_to(sent)) == 2000


def test_a_limit_that_does_not_fit_the_context_is_lowered_to_what_the_prompt_leaves(server):
    def script(asked):
        prompt, limit = len(asked.prompt) // 4, asked.body["max_tokens"]
        if prompt + limit > 4096:
            sizes = f"maximum context length is 4096 tokens and your request has {prompt} input tokens"
            return error(400, f"'max_tokens' is too large: {limit}. This model's {sizes}.")
        return faithful(asked) if limit > 2000 else says("", finish="length")

    server.script = script
    assert failed(labelled(["Because.", "So long. " * 2000])) == [1]


def test_a_mistyped_value_stops_the_job(assay, small, server):
    server.script = lambda asked: error(400, "Invalid value. Supported values are: low.", param="effort")
    said = assay("judge", "s.db", "relevance", "--judge=openai:m", "--parameter=effort=lwo", status=2).err
    assert ("Supported values are: low" in said, len(server.asked)) == (True, 1)


@pytest.mark.parametrize(("cap", "said"), [(100, "one request could take"), (2000, "Stopped past the cap")])
def test_a_cap_that_stops_a_job_says_what_would_help(small, server, cap, said):
    server.script = lambda asked: says({"label": 1}, usage=spent(10, hidden=5000))
    with pytest.raises(Stopped, match=said):
        small.judge("relevance", "openai:m", token_cap=cap)


def test_a_batch_with_no_errors_has_an_empty_file_of_them(small):
    [sent] = small.write_batch("relevance", "requests.jsonl", "openai:m")
    reply = {"response": {"status_code": 200, "body": says({"label": 1})[1]}}
    results = write("results", [{"custom_id": row["custom_id"]} | reply for row in rows(sent.read_text())])
    assert small.read_batch([results, write("errors", "")])[0].judged == 4
