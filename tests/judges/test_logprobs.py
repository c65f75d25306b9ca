"""A chat judge's probabilities come from its label's own token, or there are none."""

import json
import math
import re
from pathlib import Path

import pytest
from hypothesis import given

import assay
from assay.judges.chat import read_labels
from assay.models.chat.logprobs import digit_probabilities
from assay.models.chat.messages import ChatReply
from assay.rubrics import built_in
from rigs.chat_server import error, faithful, says
from tests.judges.test_batch_files import bodies, run_batch
from tests.models.test_server_faults import JSON
from tests.studies import answer, rows, write

PASSAGE = {"question": "Why?", "passage": "Because."}
SPREAD = {"2": 0.6, " 2": 0.12, "1": 0.18, "So": 0.1}
EXPECTED = [0, 0.2, 0.8, 0]
OTHER = {"2": 0.5, "0": 0.5}  # for a digit that is no label


def logprobs(*pieces):
    """A piece is a text, which is cut into certain tokens; or a token and the probabilities of its alternatives."""
    tokens = []
    for piece in pieces:
        is_text = isinstance(piece, str)
        tokens += [(t, {t: 1}) for t in re.findall(r"[A-Za-z]+|[\s\S]", piece)] if is_text else [piece]
    return {
        "content": [
            {"token": token, "top_logprobs": [{"token": t, "logprob": math.log(p)} for t, p in top.items()]}
            for token, top in tokens
        ]
    }


def spelled(*pieces, content=None):
    text = "".join(piece if isinstance(piece, str) else piece[0] for piece in pieces)
    status, body, headers = says(content or text)
    body["choices"][0]["logprobs"] = logprobs(*pieces)
    return status, body, headers


def doubting(asked):
    """Answers as the faithful server does, and gives the label that it writes 0.8 and the next one 0.2."""
    content = faithful(asked)[1]["choices"][0]["message"]["content"]
    pieces = re.split(r'(?<="label": )(\d)', content)
    pieces[1::2] = [(label, {label: 0.8, str((int(label) + 1) % 3): 0.2}) for label in pieces[1::2]]
    return spelled(*pieces)


def only_row(server, reply):
    server.script = lambda asked: reply
    (row,) = assay.label("relevance", [PASSAGE], "openai:m")
    return row


@pytest.mark.parametrize(
    "reply",
    [
        spelled('{"label":', ("2", SPREAD), "}"),
        spelled('{"label":', (" 2", SPREAD), "}<|im_end|>", content='{"label": 2}'),
        spelled('```json\n{"grade": "', ("2", SPREAD), '"}\n```'),
        spelled('{"label', ('":2}', {'":2}': 0.8, '":1}': 0.2})),
        spelled('{"reason": "It says \\"label\\": ', ("2", OTHER), '.", "label": ', ("2", SPREAD), "}"),
        spelled('{"label": ', ("2", SPREAD), ', "note": {"label": ', ("2", OTHER), "}}"),
        spelled('<think>{"label": ', ("2", OTHER), '}</think>{"label": ', ("2", SPREAD), "}"),
        spelled('So {"label": ', ("2", OTHER), '}<|final|>{"label": ', ("2", SPREAD), "}", content='{"label": 2}'),
        spelled('{"reason":▁"\ufffd\ufffd",▁"label":', ("▁2", SPREAD), "}", content='{"reason": "重", "label": 2}'),
    ],
)  # fmt: skip
def test_the_labels_token_is_found(server, reply):
    row = only_row(server, reply)
    assert (row["label"], row["probabilities"]) == (2, pytest.approx(EXPECTED))
    assert (server.asked[0].body["logprobs"], server.asked[0].body["top_logprobs"]) == (True, 5)


@pytest.mark.parametrize(
    "reply",
    [
        says({"label": 2}),
        spelled('{"label":', ("2", {" ": 0.7, "2": 0.2, "1": 0.1}), "}"),
        spelled('{"label":', ("2", {"1": 0.6, "0": 0.3}), "}"),
        spelled('{"label":', ("2", {}), "}"),
        spelled('{"label":', ("2", {"2": 1, "1": 1}), "}"),
        spelled('{"label":', ("2", {"2": math.nan}), "}"),
        spelled('{"label":', ("2", SPREAD), ".0}"),
        spelled(('{"label":2}', SPREAD)),
        spelled('{"label":', ("2", SPREAD), '} {"label":', ("2", OTHER), "}"),
        spelled('{"label":', ("1", SPREAD), "}", content='{"label":2}'),
        spelled('Maybe {"label":', ("2", SPREAD), "}, but wait", content='{"label":2}'),
    ],
    ids=[
        "ignored", "little mass", "forced", "no alternatives", "too much mass", "not a number", "several tokens",
        "one token for all", "written twice", "another text", "only the thinking",
    ],
)  # fmt: skip
def test_in_doubt_there_is_a_label_and_no_probabilities(server, reply):
    row = only_row(server, reply)
    assert (row["label"], row["probabilities"], row["error"]) == (2, None, None)


def test_the_label_is_the_one_written_even_if_another_was_likelier(server):
    row = only_row(server, spelled('{"label":', ("1", SPREAD), "}"))
    assert (row["label"], row["probabilities"]) == (1, pytest.approx(EXPECTED))


def test_each_item_of_a_list_gets_its_own(assay, server):
    server.script = doubting
    items = [{"question": "Why?", "answer": "Because.", "nugget": "n" * size} for size in range(1, 13)]
    found = rows(assay("label", "assignment", write("items", items), "--judge=openai:m").out)
    assert [row["probabilities"] for row in found] == [[0, 0.8, 0.2], [0.2, 0, 0.8], [0.8, 0.2, 0]] * 4
    assert len(server.asked) == 1


def test_labels_that_one_token_cannot_tell_apart_are_not_asked_for(server):
    labels = ", ".join(f'{{ value = {n}, name = "n{n}", definition = "{n}." }}' for n in range(1, 11))
    write("ten.toml", f'name = "ten"\ntask = "Rate it."\nfields = ["answer"]\nlabels = [{labels}]')
    server.script = lambda asked: spelled('{"label":', ("2", SPREAD), "}")
    (row,) = assay.label("ten.toml", [{"answer": "So."}], "openai:m")
    assert (row["label"], row["probabilities"], "logprobs" in server.asked[0].body) == (2, None, False)


@given(JSON, JSON)
def test_logprobs_of_any_shape_cost_no_label(whole, part):
    content = '{"label":2}'
    odd = logprobs(content)
    odd["content"][-2] |= {"top_logprobs": [{"token": "2", "logprob": part}]}
    for value in (whole, {"content": whole}, odd):
        reply = ChatReply(content, digits=digit_probabilities(value, content))
        (label,) = read_labels(built_in()["relevance"], 1, reply)
        assert (label.value, label.probabilities in (None, (0, 0, 1, 0))) == (2, True)


def stored(study, rubric):
    with study._reading() as snapshot:
        return dict(snapshot.label_set(snapshot.rubric(rubric)).probabilities())


def test_a_study_keeps_the_probabilities_for_equal_text_and_not_the_logprobs(small, server):
    server.script = doubting
    small.judge("support", "openai:m")
    small.add(answers=[answer("copy", "u", ("Bees make honey.", "bee"))])
    asked = len(server.asked)
    small.judge("support", "openai:m")
    by_run = {key.run: own for key, own in stored(small, "support").items() if key[::2] == ("u", "0")}
    assert (len(server.asked), by_run["copy"]) == (asked, by_run["good"])
    assert max(by_run["copy"]) == 0.8
    assert not any("logprob" in call["reply"] for call in rows(small.export("calls")))


@pytest.mark.parametrize(
    "refusal",
    [
        error(400, "Unsupported parameter.", param="logprobs"),
        error(400, "Unknown field: top_logprobs."),
        error(400, "Logprobs is not enabled for this model."),
        error(400, "Invalid request."),
        error(403, "You are not allowed to request logprobs from this model", param=None, code=None),
        error(403, "Not allowed.", param=None, code=None),
        error(500, "logprobs is not supported for models created with logits_all=False"),
    ],
)
def test_a_refusal_is_met_once_and_remembered(assay, small, server, refusal):
    server.script = lambda asked: refusal if "logprobs" in json.dumps(asked.body) else faithful(asked)
    small.remove(topics="t")
    small.remove(runs="poor")
    assert "does not take `logprobs`" in assay("judge", "s.db", "relevance", "--judge=openai:m").err
    assay("judge", "s.db", "relevance", "support", "--judge=openai:m")
    assert ["logprobs" in asked.body for asked in server.asked] == [True, False, False]


def test_a_key_that_may_not_use_the_model_is_not_taken_for_such_a_refusal(assay, small, server):
    server.script = lambda asked: error(403, "Not for you.", param=None)
    said = assay("judge", "s.db", "relevance", "--judge=openai:m", status=2).err
    assert ("key in OPENAI_API_KEY may use this model" in said, "logprobs" in said) == (True, False)
    assert len(server.asked) == 2
    server.script = doubting
    small.judge("relevance", "openai:m")
    assert len(stored(small, "relevance")) == 4


def test_an_item_that_is_rejected_either_way_costs_the_others_nothing(server):
    server.script = lambda asked: error(400) if asked.claims[""] == "Bad." else doubting(asked)
    found = assay.label("relevance", [PASSAGE | {"passage": "Bad."}, PASSAGE], "openai:m", concurrency=1)
    assert [(bool(row["error"]), bool(row["probabilities"])) for row in found] == [
        (True, False),
        (False, True),
    ]


@pytest.mark.parametrize(
    ("settings", "sent"),
    [
        ({"drop_parameters": ["logprobs"]}, {}),
        ({"drop_parameters": ["top_logprobs"]}, {}),
        ({"parameters": {"logprobs": False}}, {"logprobs": False}),
        ({"parameters": {"top_logprobs": 20}}, {"logprobs": True, "top_logprobs": 20}),
    ],
)
def test_the_user_can_set_or_drop_them(server, settings, sent):
    assay.label("relevance", [PASSAGE], "openai:m", **settings)
    assert {name: value for name, value in server.asked[0].body.items() if "logprobs" in name} == sent


def test_a_batch_asks_only_if_told_to_and_reads_what_comes(small):
    assert run_batch(small, doubting) == len(stored(small, "assignment")) == 6
    assert "logprobs" not in Path("b.jsonl").read_text()
    small.write_batch("support", "b.jsonl", "openai:m", parameters={"logprobs": True})
    assert (bodies()[0]["logprobs"], bodies()[0]["top_logprobs"]) == (True, 5)
