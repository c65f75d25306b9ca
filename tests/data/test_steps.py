"""An agent's steps, checks and expected tools, as tables and functions give them."""

import json

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay import AssayError, Study
from assay.data.formats.row import Row
from assay.data.formats.steps import read_steps, steps_in
from assay.errors import Place
from tests.studies import rows, value

ASKED, SAID, FOUND = "Is it cold in Oslo?", "It is 4 °C there.", '{"temp_c": 4}'
OSLO, BERGEN, THOUGHT = {"city": "Oslo"}, {"city": "Bergen"}, "Perhaps it is 30 °C."
USER = {"role": "user", "content": ASKED}


def openai_call(id, arguments):
    return {"id": id, "type": "function", "function": {"name": "weather", "arguments": json.dumps(arguments)}}


def use(id, arguments):
    return {"type": "tool_use", "id": id, "name": "weather", "input": arguments}


# In each, the second call fails, and its result comes first wherever calls have ids.
MESSAGES = {
    "openai": [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [openai_call("a", OSLO), openai_call("b", BERGEN)],
        },
        {"role": "tool", "tool_call_id": "b", "content": '{"error": "Timeout"}'},
        {"role": "tool", "tool_call_id": "a", "content": FOUND},
        {"role": "assistant", "content": SAID, "reasoning_content": THOUGHT},
    ],
    "responses": [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": THOUGHT}]},
        {
            "type": "function_call",
            "id": "1",
            "call_id": "a",
            "name": "weather",
            "arguments": json.dumps(OSLO),
        },
        {
            "type": "function_call",
            "id": "2",
            "call_id": "b",
            "name": "weather",
            "arguments": json.dumps(BERGEN),
        },
        {"type": "function_call_output", "call_id": "b", "output": '{"error": "Timeout"}'},
        {"type": "function_call_output", "call_id": "a", "output": FOUND},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": SAID}]},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": THOUGHT}, use("a", OSLO), use("b", BERGEN)],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "b", "content": "Timeout", "is_error": True},
                {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": FOUND}]},
            ],
        },
        {
            "role": "assistant",
            "content": [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": SAID}],
        },
    ],
    "langchain": [
        {
            "type": "ai",
            "content": [use("a", OSLO), use("b", BERGEN)],
            "tool_calls": [
                {"name": "weather", "args": args, "id": id} for id, args in (("a", OSLO), ("b", BERGEN))
            ],
        },
        {"type": "tool", "tool_call_id": "b", "content": "Timeout", "status": "error"},
        {"type": "tool", "tool_call_id": "a", "content": FOUND, "status": "success"},
        {"type": "ai", "content": SAID},
    ],
    "gemini": [
        {
            "role": "model",
            "parts": [{"functionCall": {"name": "weather", "args": args}} for args in (OSLO, BERGEN)],
        },
        {
            "role": "user",
            "parts": [
                {"functionResponse": {"name": "weather", "response": response}}
                for response in ({"temp_c": 4}, {"error": "Timeout"})
            ],
        },
        {"role": "model", "parts": [{"text": THOUGHT, "thought": True}, {"text": SAID}]},
    ],
}
EVIDENCE = 'weather({"city": "Oslo"}) returned: {"temp_c": 4}'


def table(answers, **options):
    (study := Study("s.db")).add(answers=answers, **options)
    return rows(study.export("table"))


def check(row):
    worked, failed = row["steps"]
    assert (row["question"], row["answer"], [c["text"] for c in row["contexts"]]) == (ASKED, SAID, [EVIDENCE])
    assert (worked["name"], worked["input"], worked["result"]) == (
        "weather",
        json.dumps(OSLO),
        row["contexts"],
    )
    assert (failed["input"], failed["error"]) == (json.dumps(BERGEN), "Timeout")


@pytest.mark.parametrize("api", MESSAGES)
@pytest.mark.parametrize("form", ["messages", "reply", "csv", "function"])
def test_steps_from_messages(api, form):
    study, row = Study("s.db"), {"messages": [USER, *MESSAGES[api]]}
    if form == "function":
        study.add(topics=[{"question": ASKED}])
        study.answer(lambda question: row if api == "langchain" else MESSAGES[api], run="agent")
    elif form == "csv":
        pandas.DataFrame([row]).to_csv("a.csv", index=False)
        study.add(answers="a.csv")
    else:
        study.add(answers=[row if form == "messages" else {"question": ASKED, "output": MESSAGES[api]}])
    check(*rows(study.export("table")))


def test_the_calls_of_earlier_turns_are_not_this_answers():
    later = [{"role": "user", "content": "Thanks?"}, {"role": "assistant", "content": "Welcome."}]
    [row] = table([{"messages": [USER, *MESSAGES["anthropic"], *later]}])
    assert (row["steps"], [message["content"] for message in row["history"]]) == ([], [ASKED, SAID])


@pytest.mark.parametrize("ending", ["jsonl", "csv"])
def test_an_exported_table_keeps_steps_checks_and_expected_tools(ending):
    expected = {"contains": ["4", "°C"], "matches": "[123]|4", "is_json": "yes", "not_contains": "hot"}
    expected["expected_tools"] = [{"name": "weather", "arguments": OSLO}, "clock"]
    [first] = table([{"messages": [USER, *MESSAGES["openai"]], **expected}])
    assert (first["contains"], first["matches"], len(first["expected_tools"])) == (
        ["4", "°C"],
        ["[123]|4"],
        2,
    )
    Study("s.db").export("table", f"system.{ending}")
    (again := Study("again.db")).add(answers=f"system.{ending}")
    assert rows(again.export("table")) == [first]
    for what in ("topics", "benchmark"):
        Study("s.db").export(what, what)
        (other := Study(f"{what}.db")).add(topics=what)
        assert other.export("topics") == again.export("topics")


def test_contexts_grouped_by_search_may_number_their_results_afresh():
    searches = [
        {"query": query, "results": [{"id": 0, "text": f"About {query}."}]} for query in ("trams", "fares")
    ]
    [row] = table(
        [{"question": "How?", "answer": "So [2].", "contexts": [*searches, {"query": "dogs", "results": []}]}]
    )
    found = [
        (step["kind"], step["input"], [result["text"] for result in step["result"]]) for step in row["steps"]
    ]
    assert found == [
        ("search", "trams", ["About trams."]),
        ("search", "fares", ["About fares."]),
        ("search", "dogs", []),
    ]
    assert len({context["id"] for context in row["contexts"]}) == 2


def test_tool_results_are_evidence_for_the_real_judge():
    def row(run, answer, **outcome):
        return {
            "system": run,
            "question": ASKED,
            "answer": answer,
            "steps": [{"name": "weather", "input": OSLO, **outcome}],
        }

    table(
        [
            row("right", "It is 4 °C in Oslo [1].", result={"temp_c": 4}),
            row("wrong", "It is 14 °C in Oslo [1].", result={"temp_c": 4}),
            row("bluffing", "It is 4 °C in Oslo.", error="Timeout"),
            row("unrecorded", "It is 4 °C in Oslo."),
        ]
    )
    (study := Study("s.db")).judge(["hallucination", "support"])
    runs = ("right", "wrong", "bluffing", "unrecorded")
    assert [value(study, run, "Hallucination") for run in runs] == [0, 1, 1, None]
    assert [value(study, run, "SupportP") for run in runs[:2]] == [1, 0]


def test_a_record_with_a_text_field_keeps_its_other_fields():
    result = [{"text": "The printer is broken.", "status": "closed"}]
    [row] = table([{"question": "Open?", "answer": "No.", "steps": [{"name": "tickets", "result": result}]}])
    assert "closed" in row["contexts"][0]["text"]


def test_keys_are_not_stored_and_ordinary_arguments_are():
    key = "sk-proj-4fT9xQ2mB7vL1nR8cW3zK6yH"
    ordinary = {"issue_key": "PROJ-1234", "page_token": "CiAKGjBpNDd2Nmp2Zml2", "token": "ETH"}
    step = {
        "name": "fetch",
        "input": {"header": f"Bearer {key}", **ordinary},
        "result": {"password": "hunter2"},
    }
    [row] = table([{"question": "Why?", "answer": "So.", "steps": [step]}])
    assert key not in json.dumps(row) and "hunter2" not in json.dumps(row)
    assert json.loads(row["steps"][0]["input"]).items() >= ordinary.items()


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"matches": "(a"}, "row 1.*unclosed group"),
        ({"is_json": "perhaps"}, "yes or no"),
        ({"expected_tools": "weather(Oslo)"}, "List names"),
        ({"steps": [{"colour": "red"}]}, "is not a call"),
        ({"steps": ["look"] * 5001}, "up to 5,000"),
    ],
)
def test_bad_cells_are_refused(more, words):
    with pytest.raises(AssayError, match=words):
        table([{"question": "Why?", "answer": "So.", **more}])


def test_runs_are_held_to_the_same_checks():
    with pytest.raises(AssayError, match="checks differ from those at answers, row 1"):
        table([{"system": run, "question": "Why?", "answer": "So.", "contains": run} for run in "ab"])


def test_columns_that_only_have_the_names_are_kept_as_they_are():
    [row] = table([{"question": "Why?", "answer": "So.", "steps": 3, "matches": True}])
    assert "steps" not in row or row["steps"] == "3"
    assert "matches" not in rows(Study("s.db").export("topics"))[0]


FIELDS = "role type id content tool_calls function name input result error tool tool_use user"
NAMES = st.sampled_from(FIELDS.split())
DATA = st.recursive(
    st.none() | st.integers() | NAMES, lambda inner: st.lists(inner) | st.dictionaries(NAMES, inner)
)


@given(st.lists(st.dictionaries(NAMES, DATA, max_size=4), max_size=3))
def test_any_json_is_read_or_refused(entries):
    row = Row(Place("a.jsonl", 1), {})
    try:
        read_steps(row, entries)
    except AssayError as error:
        assert str(error).startswith("a.jsonl:1")
    assert all(step["kind"] in ("search", "tool") for step in steps_in(entries) or ())


def steps_of(*messages):
    [row] = table([{"messages": [USER, *messages]}])
    return row


def test_a_call_id_may_be_used_again_in_a_later_round():
    rounds = [
        message
        for city in (OSLO, BERGEN)
        for message in (
            {"role": "assistant", "tool_calls": [openai_call("0", city)]},
            {"role": "tool", "tool_call_id": "0", "content": f"It rains in {city['city']}."},
        )
    ]
    steps = steps_of(*rounds, {"role": "assistant", "content": SAID})["steps"]
    assert [step["result"][0]["text"] for step in steps] == ["It rains in Oslo.", "It rains in Bergen."]


@pytest.mark.parametrize("last", [[SAID], []])
def test_remarks_before_a_call_are_kept_apart_if_an_answer_follows(last):
    calling = {"role": "assistant", "content": [{"type": "text", "text": "Let me look."}, use("a", OSLO)]}
    result = [
        {"type": "tool_result", "tool_use_id": "a", "content": FOUND},
        {"type": "text", "text": "Be brief."},
    ]
    row = steps_of(
        calling, {"role": "user", "content": result}, *({"role": "assistant", "content": t} for t in last)
    )
    said = (SAID, "Let me look.") if last else ("Let me look.", None)
    assert (row["question"], row["answer"], row.get("remarks before calls")) == (ASKED, *said)


def test_cited_blocks_are_one_text_and_encrypted_results_are_no_evidence():
    blocks = [
        {"type": "server_tool_use", "id": "a", "name": "web_search", "input": {"query": "Oslo"}},
        {"type": "web_search_tool_result", "tool_use_id": "a", "content": [{"encrypted_content": "Zm9v"}]},
        {"type": "text", "text": "It is "},
        {"type": "text", "text": "4 °C", "citations": [{"cited_text": "4 °C"}]},
        {"type": "text", "text": " there."},
    ]
    row = steps_of({"role": "assistant", "content": blocks})
    assert (row["answer"], "contexts" in row, len(row["steps"])) == (SAID, False, 1)


@pytest.mark.parametrize(
    ("outcome", "error"),
    [
        ({"result": {"isError": True, "content": [{"type": "text", "text": "Down."}]}}, "Down."),
        ({"result": "Down.", "success": False}, "Down."),
        ({"error": TimeoutError()}, "TimeoutError()"),
    ],
)
def test_failed_calls(outcome, error):
    [row] = table([{"question": ASKED, "answer": SAID, "steps": [{"name": "weather", **outcome}]}])
    assert row["steps"][0]["error"] == error


@pytest.mark.parametrize(
    "form", [{"answer": SAID, "steps": []}, {"messages": [USER, {"role": "ai", "content": SAID}]}]
)
def test_an_agent_that_calls_nothing_misses_its_expected_tools(form):
    table([{"question": ASKED, "expected_tools": "weather", **form}])
    assert value(Study("s.db"), "system", "ToolF1") == 0


def test_expectations_as_people_type_them(caplog):
    typed = {
        "expected_tools": "N/A",
        "contains": "4\nOslo",
        "not_contains": "sorry; sadly",
        "is_impossible": True,
    }
    [row] = table([{"question": ASKED, "answer": SAID, **typed}])
    assert (row.get("expected_tools"), row["contains"], row["answerable"]) == (None, ["4", "Oslo"], False)
    assert "`not_contains` is the one text" in caplog.text


@pytest.mark.parametrize("pair", [["d1", "It is cold."], ["Oslo in winter", ["It is cold."]]])
def test_pairs_of_a_name_and_a_text_are_no_searches(pair):
    with pytest.raises(AssayError, match="pair of a name"):
        table([{"question": ASKED, "answer": SAID, "contexts": [pair]}])


@pytest.mark.parametrize("more", [{"messages": [USER]}, {"steps": []}])
def test_a_reply_with_messages_or_steps_still_cites_the_ranked_passages(more):
    study = Study("s.db")
    ranked = [{"topic_id": "1", "passage_id": "p", "rank": 1}]
    study.add(
        topics=[{"id": 1, "question": ASKED}],
        passages=[{"id": "p", "text": SAID}],
        rankings=ranked,
        run="bm25",
    )
    study.answer(
        lambda question, passages: {"answer": "It is 4 °C [1].", **more}, run="agent", ranking="bm25"
    )
    [row] = rows(study.export("answers"))
    assert (row["references"], row["answer"][0]["citations"]) == (["p"], [0])
