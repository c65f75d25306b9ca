"""Users' own judges."""

import os
import sys
import threading
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import assay
from assay import AssayError, Failure, Label, Rubric
from assay.judges.return_values import label_from
from assay.rubrics import built_in
from tests.studies import value, write

YES = Rubric.yes_no("Is it about bees?", name="bees", better="higher")
SUPPORT = built_in()["support"]


@pytest.mark.parametrize(
    ("rubric", "returned", "label"),
    [
        (YES, True, Label(1)),
        (YES, np.False_, Label(0)),
        (YES, " Yes", Label(1)),
        (SUPPORT, np.int64(2), Label(2)),
        (SUPPORT, 2.0, Label(2)),
        (SUPPORT, "partial", Label(1)),
        (YES, (1, "Bees."), Label(1, reason="Bees.")),
        (YES, (1, np.array([0.25, 0.75], np.float32)), Label(1, (0.25, 0.75))),
        (YES, (0, [1, 0], "No bees."), Label(0, (1, 0), reason="No bees.")),
        (YES, {"label": 1, "reason": "a\ud800", "probabilities": None, "mine": 3}, Label(1, reason="a?")),
        (YES, Label(True, [0.5, 0.5], review=True), Label(1, (0.5, 0.5), review=True)),
    ],
)
def test_what_is_a_label(rubric, returned, label):
    assert label_from(rubric, returned) == label
    assert type(label_from(rubric, returned).value) is int


@pytest.mark.parametrize(
    ("rubric", "returned"),
    [(SUPPORT, True), (built_in()["grade"], 0)]
    + [
        (YES, returned)
        for returned in (None, 2, -1, 0.7, float("nan"), "maybe", [1], {}, {"score": 1}, Label(7))
    ]
    + [
        (YES, (1, chances))
        for chances in (0.9, [0.9], [0.9, 0.9], [-1, 2], [float("nan"), 1], [0, float("nan")])
    ]
    + [(YES, {"label": 0, "error": "It timed out."}), (YES, {"label": 1, "reason": ["a"]})],
)
def test_what_is_no_label_is_a_failure(rubric, returned):
    assert isinstance(label_from(rubric, returned), Failure)


@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=3).map(tuple)
            | st.dictionaries(st.sampled_from(["label", "probabilities", "reason", "marks"]), inner)
        ),
    )
)
def test_anything_is_a_label_on_the_scale_or_a_failure(returned):
    outcome = label_from(SUPPORT, returned)
    assert isinstance(outcome, Failure) or outcome.value in SUPPORT.values


FLAKY = """import os, sys, assay
def about_bees(item):
    print("looking")
    if "Wasps" in item["answer"] and not os.path.exists("mended"):
        {fault}
    return "Bees" in item["answer"]
"""


@pytest.mark.parametrize("fault", ["1 / 0", "sys.exit(3)", "raise assay.AssayError('No.')"])
def test_an_item_that_raises_is_a_failure_and_is_tried_again_alone(assay, small, fault):
    write("mine.py", FLAKY.format(fault=fault))
    command = "judge", "s.db", "Is it about bees?", "--name=bees", "--judge=python:mine.py:about_bees"
    printed = assay(*command, status=1)
    assert (printed.out, "2 judged, 1 failed" in printed.err, "(at mine.py:5)" in printed.err) == (
        "",
        True,
        True,
    )
    assert value(small, "poor", "bees", "u") is None
    assay("gate", "s.db", "--run=poor", "--floor=0", status=1)
    write("mended", "")
    assert "1 judged, 2 already labelled" in assay(*command).err
    assert value(small, "poor", "bees", "u", by="python:mine.py:about_bees") == 1


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("def other(item): ...", "no function named 'f'"),
        ("def f(:", "SyntaxError"),
        ("import sys; sys.exit()", "Could not load"),
        ("async def f(item): ...", "is async"),
        ("f = 3", "is not a judge"),
        ("def f(question, answer): ...", "one argument, a dict"),
        ("import assay\nclass f(assay.Judge): ...", "is a class"),
        ("import assay\nclass F(assay.Judge): ...\nf = F()", "has no method `judge"),
    ],
)
def test_a_judge_that_cannot_work_is_explained(assay, small, source, words):
    write("mine.py", source)
    assert words in assay("judge", "s.db", "support", "--judge=python:mine.py:f", status=2).err


class Batched:
    """It counts its calls, loads its model on first use, and cannot bear wasps."""

    def __init__(self, word):
        self.word, self.sizes = word, []

    def judge(self, rubric, items):
        self.model = {"loaded": True}
        self.sizes.append(len(items))
        assert not any(item["answer"].endswith("hum.") for item in items)
        return np.array([self.word in item["answer"] for item in items])


class Subclass(Batched, assay.Judge):
    pass


@pytest.mark.parametrize("kind", [Batched, Subclass])
def test_an_object_judges_in_batches_and_one_item_fails_alone(small, kind):
    [tally] = small.judge(YES, judge := kind("Bees"))
    assert (tally.judged, tally.failed, judge.sizes) == (2, 1, [3, 1, 1, 1])
    assert [small.judge(YES, again)[0].judged for again in (judge, kind("Bees"), kind("Air"))] == [0, 0, 2]
    assert small.score("bees").sources == {"bees": kind.__name__}


def test_too_few_labels_are_given_to_no_wrong_item(small):
    class Careless(assay.Judge):
        def judge(self, rubric, items):
            return [1 for item in items if "Bees" in item["answer"]]

    [tally] = small.judge(YES, Careless())
    assert (tally.failed, value(small, "good", "bees", "t"), value(small, "good", "bees", "u")) == (
        1,
        None,
        1,
    )


def test_eval_gives_a_function_no_rubric_that_it_was_not_meant_for(small):
    def one(item):
        return 1

    with pytest.raises(AssayError, match="could be meant for assignment, relevance and support"):
        small.evaluate(one)
    assert small.evaluate(one, also=YES).leaderboard.sources == {"bees": "one"}
    small.add(answers=[{"run": "new", "id": "t", "answer": "No."}])
    assert small.evaluate(one).leaderboard.score("new", "bees").judged == 1
    told = small.evaluate(lambda item, rubric: rubric.values[-1]).leaderboard
    assert told.sources == {"assignment": "lambda", "support": "lambda", "bees": "one"}


def test_eval_does_not_take_one_lambda_for_another(small):
    def has(word):
        return lambda item: word in item["answer"]

    small.judge(YES, has("Bees"))
    small.evaluate(has("Air"), also=Rubric.yes_no("Is it about air?", name="air", better="higher"))
    assert [value(small, "good", name, "u") for name in ("bees", "air")] == [1, 0]
    with pytest.raises(AssayError, match="could be meant for bees and air"):
        small.evaluate(has("Wax"))


def test_eval_gives_a_function_the_only_rubric_there_is():
    study = assay.Study("s.db")
    study.add(answers=[{"question": "Two and two?", "answer": "4", "key": "4"}])
    assert study.evaluate(lambda item: 5).medals.standings[0].mean == 5


def test_a_function_cannot_pass_for_another_judge(small):
    def local(item, word):
        item.clear()
        return 1

    small.judge(YES, partial(local, word="a"))
    assert small.score("bees").sources == {"bees": "python:local"}
    assert small.dry_run(YES, partial(local, word="b"))[0][1:3] == (3, 0)
    with pytest.raises(AssayError, match="chat judge"):
        small.write_batch(YES, "batch.jsonl", partial(local, word="a"))


WITH_A_LOCK = """import beside, os, threading
lock = threading.Lock()
def f(item):
    with lock:
        return beside.WORD in item["answer"], str(os.getpid())
"""


def test_functions_run_on_rays_workers(small):
    ray = pytest.importorskip("ray", reason="needs the ray extra")
    write("beside.py", "WORD = 'Bees'")
    write("mine.py", WITH_A_LOCK)
    lock, rows = (
        threading.Lock(),
        [{"question": "Who?", "answer": text} for text in ("Bees.", "Ants.", "Moths.")],
    )
    ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", num_cpus=2)
    try:
        for judge in ("python:mine.py:f", lambda item: ("Bees" in item["answer"], str(os.getpid()))):
            labelled = assay.label(YES, rows, judge, ray="local")
            assert [(row["label"], row["reason"] != str(os.getpid())) for row in labelled] == [
                (1, True),
                (0, True),
                (0, True),
            ]
        tallies = [
            small.judge(YES, lambda item: 1 / ("Bees" in item["answer"]), ray=where)[0]
            for where in ("local", None)
        ]
        assert [(tally.judged, tally.failed) for tally in tallies] == [(2, 1), (0, 1)]
        (beside := sys.modules["beside"]).WORD = "Ants"
        labelled = assay.label(YES, rows, lambda item: beside.WORD in item["answer"], ray="local")
        assert [row["label"] for row in labelled] == [0, 1, 0]
        with pytest.raises(AssayError, match="Put it in a file"):
            assay.label(YES, rows, lambda item: lock.locked(), ray="local")
    finally:
        ray.shutdown()
        sys.modules.pop("beside", None)
