"""A user's own function as the system under test."""

import asyncio
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from threading import Thread

import pytest

from assay import AssayError, Study
from rigs.chat_server import says
from tests.studies import rows, write

HISTORY = [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": "Ask away."}]


@pytest.fixture
def study():
    study = Study("s.db")
    topics = [{"id": "t", "question": "What do bees make?", "key": "Honey", "history": HISTORY}]
    study.add(topics=topics, passages=[{"id": "bee", "text": "Bees make honey."}])
    return study


def answers(study, run):
    return [row["answer"] for row in rows(study.export("table", runs=run))]


def test_a_function_is_given_what_it_names(study, caplog):
    seen = []
    study.search("bm25")
    study.answer(
        lambda passages, /, history, top=3, *, question: (
            seen.append((question, history, passages, top)) or "So."
        ),
        run="a",
        ranking="bm25",
    )
    study.answer(lambda messages: seen.append(messages[-1]) or "So.", run="b")
    study.answer(lambda prompt: seen.append(prompt) or "So.", run="c")
    assert caplog.text == ""
    study.answer(partial(lambda text, times: seen.append(text) or "So.", times=2), run="d")
    prompt = "User: Hello.\nAssistant: Ask away.\n\nQuestion: What do bees make?\nAnswer:"
    assert seen[:2] == [
        ("What do bees make?", HISTORY, ["Bees make honey."], 3),
        {"role": "user", "content": "What do bees make?"},
    ]
    assert ([text.strip() for text in seen[2:]], "name it `question`" in caplog.text) == ([prompt] * 2, True)
    with pytest.raises(AssayError, match="parameter `index`"):
        study.answer(lambda question, index: "So.")


def test_a_functions_own_prompt_is_left_alone(study):
    def rag(question, history, prompt="Be brief."):
        return prompt

    study.answer(rag, run="a")
    study.answer(partial(rag, prompt="Be formal."), run="b")
    assert answers(study, "a") + answers(study, "b") == ["Be brief.", "Be formal."]


@pytest.mark.parametrize(
    "system", [lambda question: {"answer": None, "error": "429"}, lambda question: sys.exit()]
)
def test_an_error_is_no_answer(study, system):
    assert study.answer(system).failed == 1


def test_an_async_function_works_inside_a_running_loop_and_keeps_one_of_its_own(study):
    loops = []

    async def pipeline(question):
        loops.append(id(asyncio.get_running_loop()))
        await asyncio.sleep(0)
        return question

    async def notebook():
        return study.answer(pipeline, repeats=2)

    with ThreadPoolExecutor() as thread:  # the browser's tests keep a loop running in this one
        answered = thread.submit(asyncio.run, notebook()).result()
    assert (answered.answered, len(set(loops)), answers(study, "pipeline")) == (
        2,
        1,
        ["What do bees make?"],
    )


def test_latency_cost_tokens_and_contexts_are_recorded(study, server):
    def slow(question):
        time.sleep(0.05)
        return {
            "answer": "Honey [1].",
            "contexts": ["Honey it is."],
            "cost": 0.01,
            "usage": {"total_tokens": 7},
        }

    study.answer(slow)
    server.script = lambda asked: says("Honey", usage={"prompt_tokens": 10, "completion_tokens": 2})
    study.answer("openai:chat", input_price=1e6, output_price=2e6)
    own, chat = rows(study.export("table"))
    assert (own["latency_s"] >= 0.05, own["cost"], own["tokens"], study.status().counts["ranking"]) == (
        True,
        0.01,
        7,
        1,
    )
    assert (chat["latency_s"] > 0, chat["cost"], chat["tokens"]) == (True, 14, 12)


@pytest.mark.parametrize(
    "system", ["python:mine.py:mine", f"command:{sys.executable} mine.py"], ids=["function", "command"]
)
def test_changed_source_is_never_passed_off_as_answered(study, assay, system):
    def run(word, *options, status=0):
        write(
            "mine.py",
            f"WORD = {word!r}\ndef mine(prompt):\n    return WORD\nif __name__ == '__main__':\n    print(WORD)\n",
        )
        return assay("answer", "s.db", "--system", system, *options, status=status)

    run("Wax")
    assert "1 already answered" in run("Wax").out
    assert "has changed" in run("Honey", status=2).err
    run("Honey", "--again")
    assert answers(study, "mine") == ["Honey"]
    study.undo()
    run("Honey", status=2)
    run("Honey", "--keep")
    run("Honey")
    assert answers(study, "mine") == ["Wax"]


def test_failures_let_no_changed_source_in_and_a_system_that_cannot_start_costs_no_answer(study):
    assert study.answer(lambda question: 1 / 0, run="r").failed == 1
    study.add(topics=[{"id": "u", "question": "Why?"}])
    study.answer(lambda question: "So." if "Why" in question else 1 / 0, run="r")
    with pytest.raises(AssayError, match="has changed"):
        study.answer(lambda question: "Honey", run="r")
    assert study.answer(lambda question: "Honey", run="r", keep=True).answered == 1
    with pytest.raises(AssayError, match="Could not run"):
        study.answer("command:./missing", run="r", again=True)
    assert answers(study, "r") == ["Honey", "So."]


def test_repeats_show_a_systems_own_noise(study, told):
    numbers = count()
    study.answer(lambda question: "53"[next(numbers) % 2], run="a", repeats=3)
    study.answer(lambda question: "3", run="b")
    study.judge("grade")
    assert (
        "a's own noise: asked 3 times, it has Correct from 0.000 to 1.000, and differs from itself on 1 of 1 topic."
        in study.score().notes
    )
    assert "may be noise" in study.diff("a", "b").changes[0].why[-1]
    study.rename("a", "c")
    assert sorted(study.score().runs) == ["b", "c", "c~2", "c~3"]
    study.answer(lambda question: "5", run="c", again=True)
    assert sorted(study.score("Length").runs) == ["b", "c"]


def test_another_query_is_another_system_but_another_key_is_not(study):
    class Service(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b'{"answer": "Honey."}')

    with HTTPServer(("127.0.0.1", 0), Service) as service:
        Thread(target=service.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{service.server_port}/ask"
        assert study.answer(f"{address}?model=a&api_key=first-Key-123").answered == 1
        assert study.answer(f"{address}?model=a&api_key=second-Key-456").kept == 1
        with pytest.raises(AssayError, match="another query"):
            study.answer(f"{address}?model=b&api_key=second-Key-456")
        service.shutdown()
