import sys

import pytest

from assay import AssayError, Study
from assay.steps.answer.command import split_as_on_windows
from rigs.chat_server import error, rate_limited, says
from tests.studies import rows, value, write


def test_a_failed_call_is_no_zero_and_is_tried_again(quiz):
    asked, broken = [], {"iron"}

    def system(prompt):
        asked.append(prompt)
        if any(word in prompt for word in broken):
            raise RuntimeError("out of memory")
        return "8" if "spider" in prompt else "To save water in winter" if "leaves" in prompt else "Fe"

    assert quiz.answer(system) == ("system", 2, 0, 1)
    assert asked[0] == "Question: How many legs has a spider?\nAnswer:"
    assert (value(quiz, "system", "ExactMatch"), value(quiz, "system", "ExactMatch", "2")) == (1, None)
    assert "Failed: 1 error" in repr(quiz.status())
    broken.clear()
    assert quiz.answer(system, keep=True) == ("system", 1, 2, 0)
    with pytest.raises(AssayError, match="with another tokens"):
        quiz.answer(system, max_tokens=9)


def test_a_command_and_a_file_of_python_can_answer(quiz, assay):
    write("mine.py", "import os, sys\ndef reply(prompt): return prompt[10:13]\n"
          "if __name__ == '__main__': print(sys.stdin.read()[10:13], os.environ['ASSAY_MAX_TOKENS'])")  # fmt: skip
    assay("answer", "q.db", "--system", "python:mine.py:reply")
    assay("answer", "q.db", "--system", f"command:'{sys.executable}' mine.py")
    texts = [(row["run_id"], row["answer"][0]["text"]) for row in rows(quiz.export("answers"))]
    assert texts[2:] == [("reply", "Why"), ("mine", "How 64"), ("mine", "Wha 64"), ("mine", "Why 256")]
    assert "Could not run" in assay("answer", "q.db", "--system", "command:no-such-program", status=2).err


def test_a_chat_model_answers_within_its_limit(quiz, assay, server):
    def script(asked):
        if "iron" in asked.prompt:
            return error(400)
        thinks = "spider" in asked.prompt and asked.body["max_tokens"] == 64
        return says("<think>Let me see" if thinks else "It is cut sh", finish="length")

    server.script = script
    assay("answer", "q.db", "--system", "openai:m", status=1)
    assert [row["answer"][0]["text"] for row in rows(quiz.export("answers"))] == ["It is cut sh"] * 2
    assert quiz.status().spent[0].calls == 3


def ends(finish, **choice):
    return 200, {"choices": [{"message": {"content": "It has"}, "finish_reason": finish, **choice}]}, {}


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (ends("error"), "aborted"),
        (ends("abort"), "aborted"),
        (ends("repetition"), "aborted"),
        (ends("tool_calls"), "aborted"),
        (ends("never heard of"), "aborted"),
        (ends("refusal"), "refused"),
        (ends("content_filter: PROHIBITED_CONTENT"), "filtered"),
        (ends("RECITATION"), "filtered"),
        (ends("stop", native_finish_reason="SAFETY"), "filtered"),
        (ends(None, error={"code": 502, "message": "The provider hung up."}), "transport"),
    ],
)
def test_a_reply_that_did_not_end_well_is_no_answer(quiz, server, reply, cause):
    server.script = lambda asked: reply
    assert (quiz.answer("openai:m"), quiz.status().counts["answer"]) == (("m", 0, 0, 3), 0)
    assert f"Failed: 3 {cause}" in str(quiz.status())


@pytest.mark.parametrize("finish", ["stop", "STOP", "end_turn", "eos", "length", None])
def test_a_reply_that_ended_well_is_an_answer_also_after_one_that_was_aborted(quiz, server, finish):
    server.script = lambda asked: ends(finish) if len(server.asked) > 1 else ends("abort")
    assert quiz.answer("openai:m") == ("m", 3, 0, 0)
    assert [row["answer"][0]["text"] for row in rows(quiz.export("answers"))] == ["It has"] * 3
    assert quiz.status().spent[0].calls == 4


def test_a_system_behind_an_address_is_asked_within_its_rate_limit(quiz, server):
    server.script = rate_limited(1, 0.2, script=lambda asked: (200, {"answer": "So."}, {}))
    assert quiz.answer(server.url, run="a") == ("a", 3, 0, 0)
    for headers, requests in (({}, 10), ({"Retry-After": 3600}, 1)):
        server.asked.clear()
        server.script = lambda asked, headers=headers: error(429, headers=headers)
        with pytest.raises(AssayError, match="keeps answering 429"):
            quiz.answer(server.url, run="b")
        assert len(server.asked) == requests


@pytest.mark.parametrize(
    ("line", "arguments"),
    [
        (
            r'"C:\Program Files\Python\python.exe" "my bot.py"',
            [r"C:\Program Files\Python\python.exe", "my bot.py"],
        ),
        (r"'C:\My Tools\bot.exe' -k 3", [r"C:\My Tools\bot.exe", "-k", "3"]),
        (r'bot --index="D:\a b\" ""', ["bot", "--index=D:\\a b\\", ""]),
        (r"C:\O'Neil\py.exe C:\O'Neil\bot.py", [r"C:\O'Neil\py.exe", r"C:\O'Neil\bot.py"]),
        (r"\\host\share\bot.exe  #1", [r"\\host\share\bot.exe", "#1"]),
    ],
)
def test_a_command_on_windows_keeps_its_backslashes_and_loses_its_quotes(line, arguments):
    assert split_as_on_windows(line) == arguments


def test_a_quotation_that_never_closes_is_refused_on_windows_too():
    with pytest.raises(ValueError, match="No closing quotation"):
        split_as_on_windows(r'"C:\Program Files\bot.exe')


@pytest.mark.parametrize("model", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_model_answers(model):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    study = Study("h.db")
    study.add(topics=write("t.tsv", "1\tIs the colour of grass green or purple?\n"))
    assert study.answer(f"hf:{model}", max_tokens=12).answered == 1
    (row,) = rows(study.export("answers"))
    assert "green" in str(row["answer"]).lower()
    assert "Question:" not in str(row["answer"])
