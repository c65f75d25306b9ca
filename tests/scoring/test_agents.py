import json

import pytest

from assay import Rubric, Study
from assay.records import Check
from assay.text.checks import passes
from tests.studies import agent_study, call, rows, value


def test_steps_are_counted_and_a_retry_is_no_repeat():
    search = {"kind": "search", "name": "docs", "input": "hours", "result": ["It opens at 9."]}
    failed = {"kind": "tool", "name": "clock", "input": {"city": "Oslo"}, "error": "timeout"}
    steps = [search, failed, failed, call("clock", city="Oslo"), call("clock", city="Oslo"), call("clock")]
    study = agent_study(agent=[{"steps": steps}, {}, {"steps": [search], "answer": ""}], plain=[{}, {}, {}])
    names = ("ToolCalls", "Searches", "FailedCalls", "RepeatedCalls")
    assert [[value(study, "agent", name, topic) for name in names] for topic in ("t0", "t1", "t2")] == [
        [5, 1, 2, 1],
        [0, 0, 0, 0],
        [None] * 4,
    ]
    assert value(study, "plain", "ToolCalls") is None
    assert study.score().measures == ["Length", "ToolCalls", "FailedCalls", "RepeatedCalls"]


def test_a_count_that_was_never_above_zero_is_not_certain():
    study = agent_study(agent=[{"steps": [call("clock")]}] * 10)
    assert study.score("FailedCalls").score("agent", "FailedCalls").high > 0.2


def wanted(name, **arguments):
    return {"name": name, "arguments": arguments}


def test_calls_are_matched_one_to_one_with_those_expected():
    failed = {"kind": "tool", "name": "a", "input": {"x": 1}, "error": "timeout"}
    search = {"kind": "search", "name": "docs", "input": "hours", "result": ["It opens at 9."]}
    cases = [
        (["a", "b"], [call("b"), call("a")], 1),
        (["a", "a"], [call("a")], 2 / 3),
        (["a"], [call("a"), call("a"), call("c")], 1 / 2),
        (["a", wanted("a", x=1)], [call("a", x=1), call("a", x=2)], 1),  # the first match is not the best
        ([wanted("a", x=1, y={"p": [1]})], [call("a", y={"q": 0, "p": [1.0]}, x=1.0, z=5)], 1),
        ([wanted("a", x=1)], [call("a", x=True)], 0),
        ([wanted("a", x=1)], [call("a", x="1")], 0),
        ([wanted("a", x=1)], [call("a", y=1)], 0),
        ([wanted("a", x=[1])], [call("a", x=[1, 2])], 0),
        (["a"], [failed], 1),
        (["a"], [failed, call("a", x=1)], 1),
        (["a"], [failed, call("a", x=2)], 2 / 3),
        (["a"], [search | {"name": "web"}, call("a")], 1),
        (["a"], [search, call("a")], 2 / 3),
        ([wanted("docs", query="hours")], [search], 1),
        (["a"], None, 0),
    ]
    table = [{"expected_tools": expected, "steps": steps} for expected, steps, _ in cases]
    study = agent_study(agent=[*table, {"steps": [call("a")]}], plain=[{}] * len(cases))
    board = study.score("ToolF1", per_topic=True)
    scores = [board.score("agent", "ToolF1", f"t{at}").value for at in range(len(cases))]
    assert scores == pytest.approx([score for *_, score in cases])
    assert board.find("agent", "ToolF1", f"t{len(cases)}") is None
    assert board.score("plain", "ToolF1").value is None


def test_silence_scores_no_tools_unless_the_call_is_the_reply():
    silent = {"answer": "", "expected_tools": ["a"]}
    unrun = {"kind": "tool", "name": "a", "input": {"x": 1}}
    study = agent_study(agent=[silent | {"steps": [call("a")]}, silent | {"steps": [unrun]}, silent])
    assert [value(study, "agent", "ToolF1", f"t{at}") for at in range(3)] == [0, 1, 0]


def test_checks_read_the_answer_as_a_user_would():
    cited = "It opens at 9 [1]. It closes at six [2].\n\nSources:\n[1] https://example.org/hours"
    cases = [
        (cited, {"contains": "OPENS at 9."}, 1),
        (cited, {"contains": "https://example.org/hours"}, 1),
        (cited, {"not_contains": "example.org"}, 0),
        (cited, {"not_contains": "[1]"}, 0),
        (cited, {"not_contains": "opens at 9."}, 0),
        (cited, {"contains": "2"}, 0),
        (cited, {"not_contains": "2"}, 1),
        (cited, {"matches": r"\[\d\]"}, 1),
        (cited, {"matches": r"six\.$"}, 1),
        (cited, {"contains": ["opens", "Sunday"]}, 0),
        ("It is late [1].", {"matches": r"\d"}, 0),
        ('<think>Is it Paris?</think>\n{"ids": [1]}', {"is_json": "yes", "not_contains": "Paris"}, 1),
        ("<think>Is it Paris?</think> Rome.", {"contains": "Paris"}, 0),
        ('```json\n{"ids": 1}\n```', {"is_json": "yes"}, 0),
        ("<think>Hm.</think>", {"not_contains": "Paris"}, 0),
        ("", {"not_contains": "Paris"}, 0),
    ]
    contexts = {"contexts": ["It opens at 9.", "It closes at six."]}
    study = agent_study(run=[*({"answer": text} | contexts | checks for text, checks, _ in cases), {}])
    scores = {
        s.topic_id: s.value for s in study.score("Checks", per_topic=True).scores if s.topic_id != "all"
    }
    assert scores == {f"t{at}": score for at, (*_, score) in enumerate(cases)}


@pytest.mark.parametrize("pattern", ["(a+)+$", "(a|aa)*b", "^(.*a){20}$"])
def test_a_pattern_cannot_hang(pattern):
    assert not passes(Check("matches", pattern), "a" * 100_000 + "!")


def checked(*passing, **columns):
    return [{"answer": "In Paris." if ok else "In Rome.", "contains": "Paris"} | columns for ok in passing]


def test_checks_are_compared_explained_and_gated(assay):
    study = agent_study(old=checked(*[True] * 12), new=checked(*[False] * 9, *[True] * 3))
    [pair] = study.compare("Checks").pairs
    assert (pair.better, pair.allowance, pair.provisional) == ("old", 0, None)
    assert study.diff("old", "new").changes[0].why == ('Check failed: it must contain "Paris".',)
    assay("gate", "s.db", "--run", "old", "-m", "Checks", "--floor", 1)
    assay("gate", "s.db", "--run", "new", "-m", "Checks", "--floor", 1, status=1)
    assay("gate", "s.db", "--run", "new", "--baseline", "old", status=1)


def test_the_default_gate_stops_a_fall_in_checks_that_the_grades_miss(assay):
    key = {"ground_truth": "A city"}
    study = agent_study(old=checked(*[True] * 12, **key), new=checked(*[False] * 9, *[True] * 3, **key))
    assert "no verdict yet" in assay("gate", "s.db", "--run", "old", "--baseline", "new", status=2).err
    study.judge("grade", lambda item: 5)
    assert study.score().measures[:2] == ["Correct", "Checks"]
    assay("gate", "s.db", "--run", "new", "--baseline", "old", status=1)
    assay("gate", "s.db", "--run", "old", "--baseline", "new")


def test_the_diff_has_steps_and_says_whether_a_missed_fact_was_retrieved(judge, assay):
    fact, other = "Bees make honey from nectar.", "Cars need oil."

    def row(answer, *steps):
        return [{"answer": answer, "steps": list(steps) or None}]

    def tool(**outcome):
        return {"kind": "tool", "name": "look_up", "input": {"animal": "bee"}} | outcome

    study = agent_study(
        good=row(fact, tool(result=fact)),
        had=row(other, tool(result={"bees make": "honey"})),
        lacked=row(other, tool(error="timeout"), tool(result=other)),
        unrecorded=row(other, tool(), tool(result=other)),
        closed=row(other),
    )
    study.add(nuggets=[{"qid": "t0", "nuggets": [{"text": "Bees make honey", "importance": "vital"}]}])
    study.evaluate()
    why = {
        run: [line for line in study.diff("good", run, "V_strict").changes[0].why if f"by {run}" in line]
        for run in ("had", "lacked", "unrecorded", "closed")
    }
    assert why == {
        "had": ['Nugget lost: "Bees make honey" Retrieved but not used by had.'],
        "lacked": ['Nugget lost: "Bees make honey" Never retrieved by lacked.'],
        "unrecorded": [],
        "closed": [],
    }
    command = ("diff", "s.db", "had", "lacked", "-m", "FailedCalls")
    printed = assay(*command).out
    assert 'Failed call: look_up({"animal": "bee"}) (timeout)' in printed
    assert '1. tool look_up {"animal": "bee"} → {"bees make": "honey"}' in printed
    [change] = rows(assay(*command, "--format", "jsonl").out)
    assert change["new_steps"] == [
        tool(input=json.dumps({"animal": "bee"}), result=[], error="timeout"),
        tool(input=json.dumps({"animal": "bee"}), result=[other], error=""),
    ]


def test_a_users_rubric_keeps_the_name_checks():
    study = agent_study(run=checked(False))
    study.judge(Rubric.yes_no("Is it checked?", name="Checks"), lambda item: 1)
    assert Study("s.db").score().score("run", "Checks").value == 1


def test_expectations_alone_give_a_verdict(judge):
    tools = {"expected_tools": ["a"], "steps": [call("a")]}
    evaluation = agent_study(old=checked(*[True] * 12), new=checked(*[False] * 12)).evaluate()
    assert evaluation.verdict.headline == "old is better than new on answers that pass their checks (Checks)."
    assert "no verdict" not in str(evaluation)
    assert "ToolF1" in str(
        agent_study(old=checked(*[True] * 12, **tools)).evaluate().leaderboard.brief([]).header
    )


def test_checks_on_a_few_topics_fail_the_default_gate_only_if_they_fell(assay):
    key = {"ground_truth": "A city"}
    runs = {"old": (True, True), "same": (True, True), "worse": (True, False)}
    study = agent_study(**{run: checked(*passing, **key) + [key] * 10 for run, passing in runs.items()})
    study.judge("grade", lambda item: 5)
    assay("gate", "s.db", "--run", "same", "--baseline", "old")
    assay("gate", "s.db", "--run", "worse", "--baseline", "old", status=1)
