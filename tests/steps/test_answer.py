import sys

import pytest

from assay import AssayError, Study
from rigs.chat_server import error, says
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
    assert quiz.answer(system) == ("system", 1, 2, 0)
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


@pytest.mark.parametrize("model", ["google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_model_answers(model):
    pytest.importorskip("transformers", reason="needs the transformers extra")
    study = Study("h.db")
    study.add(topics=write("t.tsv", "1\tIs the colour of grass green or purple?\n"))
    assert study.answer(f"hf:{model}", max_tokens=12).answered == 1
    (row,) = rows(study.export("answers"))
    assert "green" in str(row["answer"]).lower()
    assert "Question:" not in str(row["answer"])
