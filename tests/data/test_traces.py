"""Traces written by hand: each layout, each rule of the mapping, and bad input."""

import csv
import gzip
import json
import random
from pathlib import Path

import pandas
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assay import Study
from assay.data import traces as package
from assay.data.formats.readers.data_frames import split_input
from assay.data.traces import read_traces
from assay.errors import AssayError
from bench.traces import spans_of

START = 1_750_000_000  # 2025-06-15T15:06:40Z


def read(given, **named):
    with read_traces(split_input(given, "traces"), named) as traces:
        rows = [dict(row.written) for row in traces.rows()]
        assert traces.count == len(rows)
        assert rows == [row.written for row in traces.rows()]
    return rows


def span(id, parent, kind, input=None, output=None, trace="t", name="", error="", **attributes):
    """Return a span as Phoenix's API gives it. It starts `id` seconds in. In attributes, `__` is a dot."""
    attributes = {key.replace("__", "."): value for key, value in attributes.items()}
    for key, value in (("input.value", input), ("output.value", output)):
        attributes[key] = value if value is None or isinstance(value, str) else json.dumps(value)
    return {
        "name": name or kind.lower(),
        "context": {"trace_id": trace, "span_id": f"s{id}"},
        "parent_id": parent and f"s{parent}",
        "span_kind": kind,
        "start_time": START + id,
        "end_time": START + id + 2.5,
        "status_code": "ERROR" if error else "OK",
        "status_message": error,
        "attributes": attributes,
    }


def root(input="Why?", output="Because.", **others):
    return span(1, None, "AGENT", input, output, **others)


def listed(prefix, *texts):
    return {f"{prefix}.{at}.document.content": text for at, text in enumerate(texts)}


def retriever(id, parent, query, *texts, **others):
    return span(id, parent, "RETRIEVER", query, **listed("retrieval.documents", *texts), **others)


def said(*texts):
    return [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]


def calling(name, content=None, **arguments):
    call = {"id": name, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
    return {"role": "assistant", "content": content, "tool_calls": [call]}


def steps(*spans):
    """Return each step as its kind, its name, and its result or error."""
    found = read([root(), *spans])[0]["steps"]
    texts = lambda step: [document.get("text") or document["id"] for document in step["result"]]  # noqa: E731
    return [
        (s["kind"], s["name"], s.get("error") or (texts(s) if s["kind"] == "search" else s.get("result")))
        for s in found
    ]


def write_lines(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def test_a_trace_is_a_row():
    model = span(
        3, 1, "LLM", llm__token_count__prompt=50, llm__token_count__completion=7, llm__cost__total=0.25
    )
    assert read([model, retriever(2, 1, "sky", "Air scatters."), root(session__id="a")]) == [
        {
            "request_id": "t",
            "time": "2025-06-15T15:06:41.000000+00:00",
            "conversation_id": "a",
            "question": "Why?",
            "answer": "Because.",
            "steps": [
                {"kind": "search", "name": "retriever", "input": "sky", "result": [{"text": "Air scatters."}]}
            ],
            "latency_s": 2.5,
            "tokens": 57,
            "cost": 0.25,
        }
    ]


def test_phoenixs_table_of_model_calls(shared):
    rows = read(shared / "cases/exports/phoenix-spans.csv")
    assert [(row["question"], row["answer"], row["tokens"]) for row in rows] == [
        ("Which planet is largest?", "Jupiter.", 57),
        ("Which planet is red?", "Mars.", 59),
    ]


def test_a_table_whose_cells_or_names_were_changed():
    header = "context.trace_id,context.span_id,span_kind,attributes.session.id,attributes.input.value,"
    header += "attributes.output.value,attributes.llm.token count.total"
    cells = "\nt,s,LLM,nan,Why?,So.,9\nu,s,LLM,nan,Who?,Ann.,NaN\n"
    Path("spans.csv").write_text(header + cells)
    assert read("spans.csv") == [
        {"request_id": "t", "question": "Why?", "answer": "So.", "steps": [], "tokens": 9},
        {"request_id": "u", "question": "Who?", "answer": "Ann.", "steps": []},
    ]
    Path("spans.csv").write_text(header.replace(".", "_") + cells)
    with pytest.raises(
        AssayError, match=r"spans\.csv:2: the column `attributes_session_id` has been renamed"
    ):
        read("spans.csv")


def observations():
    """Return a trace as Langfuse's blob export has it."""
    common = {
        "trace_id": "t",
        "session_id": "a",
        "level": "DEFAULT",
        "status_message": "",
        "usage_details": {},
    }
    common |= {"start_time": "2025-06-15 15:06:40.000000", "end_time": "2025-06-15 15:06:41.500000"}
    found = json.dumps([{"page_content": "Air scatters.", "metadata": {"source": "sky.md"}}])
    own = [
        ("o1", "", "SPAN", '{"args": ["Why?"], "kwargs": {}}', '"Because."', {}),
        ("o2", "o1", "RETRIEVER", '{"query": "sky"}', found, {}),
        ("o3", "o1", "GENERATION", "", "", {"usage_details": {"input": 5, "total": 9}, "total_cost": 0.5}),
        ("o4", "o1", "TOOL", '{"n": 1}', "", {"level": "ERROR", "status_message": "Down."}),
    ]
    names = ("id", "parent_observation_id", "type", "input", "output")
    return [
        common | {"name": o[0], "total_cost": None} | dict(zip(names, o, strict=False)) | o[-1] for o in own
    ]


@pytest.mark.parametrize("form", ["lines", "array", "api", "csv", "parquet", "gzip", "frame"])
def test_langfuses_exports(form):
    rows, given = observations(), Path("export")
    if form == "lines":
        write_lines(given, rows)
    elif form == "array":
        given.write_text(json.dumps(rows, indent=2))
    elif form == "api":
        camel = [{k[0] + k.title().replace("_", "")[1:]: v or None for k, v in row.items()} for row in rows]
        given.write_text(json.dumps({"data": camel, "meta": {"cursor": None}}))
    elif form == "csv":
        with given.open("w", newline="") as file:
            cells = ([json.dumps(v) if isinstance(v, dict) else v for v in row.values()] for row in rows)
            csv.writer(file).writerows([list(rows[0]), *cells])
    elif form == "parquet":
        import pyarrow.parquet

        usage = pyarrow.array(
            [list(row["usage_details"].items()) for row in rows], pyarrow.map_("string", "int64")
        )
        table = pyarrow.Table.from_pylist([row | {"usage_details": None} for row in rows])
        pyarrow.parquet.write_table(
            table.drop(["usage_details"]).append_column("usage_details", usage), given
        )
    elif form == "gzip":
        given.write_bytes(gzip.compress(Path(write_lines("plain", rows)).read_bytes()))
    else:
        given = pandas.DataFrame(rows).assign(start_time=lambda frame: pandas.to_datetime(frame.start_time))
    document = {"text": "Air scatters.", "source": "sky.md"}
    assert read(given) == [
        {
            "request_id": "t",
            "time": "2025-06-15T15:06:40.000000+00:00",
            "conversation_id": "a",
            "question": "Why?",
            "answer": "Because.",
            "steps": [
                {"kind": "search", "name": "o2", "input": "sky", "result": [document]},
                {"kind": "tool", "name": "o4", "input": {"n": 1}, "error": "Down."},
            ],
            "latency_s": 1.5,
            "tokens": 9,
            "cost": 0.5,
        }
    ]


def test_a_langfuse_experiment_gives_ids_and_keys():
    item = {"langfuse.experiment.item.id": "q7", "langfuse.experiment.item.expected_output": '"Air."'}
    (row,) = read([root(**item)])
    assert (row["id"], row["ground_truth"]) == ("q7", "Air.")


@pytest.mark.parametrize(
    "id", ["ab" * 16, "AB" * 16, "0x" + "ab" * 16, "tr-" + "ab" * 16, "q6urq6urq6urq6urq6urqw=="]
)
def test_a_trace_has_one_id_in_any_encoding(id):
    assert read([root(trace=id)])[0]["request_id"] == "ab" * 16


@pytest.mark.parametrize(
    "time",
    [START, START * 10**3, f"{START}000000", START * 10**9, START * 1e9 + 256, "2025-06-15T17:06:40+02:00"],
)
def test_times_in_any_unit_and_zone(time):
    assert read([root() | {"start_time": time}])[0]["time"] == "2025-06-15T15:06:40.000000+00:00"


@pytest.mark.parametrize(
    "input",
    [
        '"Why?"',
        {"question": "Why?", "user": "u1"},
        {"request": {"userQuery": "Why?"}},
        {"args": [], "kwargs": {"query": "Why?", "k": 3}},
        {"prompt": "Be brief.", "messages": said("Why?")},
        {"messages": [[{"type": "human", "content": "Why?"}]]},
        {"messages": [["user", "Why?"]]},
        [{"role": "user", "parts": [{"type": "text", "content": "Why?"}]}],
        [*said("Why?"), calling("f"), {"role": "user", "content": [{"type": "tool_result", "content": "4"}]}],
        "{'input': 'Why?'}",
    ],
)
def test_the_question_within_an_input(input):
    (row,) = read([root(input)])
    assert row["question"] == "Why?" and "history" not in row


@pytest.mark.parametrize(
    "output",
    [
        {"answer": "Because.", "messages": said("Hello.", "Hello!")},
        {"result": {"response": "Because."}},
        {"choices": [{"message": {"role": "assistant", "content": "Because.", "reasoning_content": "Hm."}}]},
        [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Because."}],
        {"messages": said("Hello.", "Hello!", "Why?", "Because.")},
        {
            "text": {"format": {"type": "text"}},
            "output": [
                {"type": "reasoning", "summary": []},
                {
                    "type": "message",
                    "role": "assistant",
                    "content": [{"type": "output_text", "text": "Because."}],
                },
            ],
        },
        {"text": "Because."},
    ],
)
def test_the_answer_within_an_output(output):
    assert read([root(output=output)])[0]["answer"] == "Because."


@pytest.mark.parametrize(
    "text", ["42", "0", "[1] says so.", '"Yes," he said.', '{"a": 1} is the JSON.', "None"]
)
def test_plain_answers_stay_as_they_are(text):
    assert read([root(output=text)])[0]["answer"] == text


def test_history_is_the_roots_or_else_the_sessions():
    turns = [root(f"Q{n}?", f"A{n}.", trace=f"t{99 - n}", session__id="a") for n in range(60)]
    turns = [turn | {"start_time": START + n} for n, turn in enumerate(turns)]
    others = [
        root(said("Hello.", "Hello!", "Why?"), trace="u", session__id="b"),
        root(trace="v"),
        root(trace="w"),
    ]
    rows = {row["request_id"]: row for row in read([*others, *reversed(turns)])}
    assert [id for id in rows if id[0] == "t"] == [f"t{99 - n}" for n in range(60)]
    assert rows["t98"]["history"] == said("Q0?", "A0.")
    assert rows["t40"]["history"] == said(*(text for n in range(9, 59) for text in (f"Q{n}?", f"A{n}.")))
    assert rows["u"]["history"] == said("Hello.", "Hello!")
    assert not any("history" in rows[id] for id in ("t99", "v", "w"))


def test_a_failed_root_is_a_failed_call():
    (row,) = read([root(output="Bec", error="Timed out.")])
    assert (row["error"], row["question"], "answer" in row) == ("Timed out.", "Why?", False)


def test_under_an_http_span_the_outermost_content_counts(caplog):
    http = span(1, None, "UNKNOWN") | {"end_time": START + 10}
    guard = span(2, 1, "GUARDRAIL", "Is it safe?", "Yes.")
    (row,) = read(
        [http, guard, span(3, 1, "CHAIN", "Why?", "Because."), span(4, 3, "LLM", "Prompt.", "Reply.")]
    )
    assert (row["question"], row["answer"], row["latency_s"]) == ("Why?", "Because.", 9) and not caplog.text


def test_two_turns_in_one_trace_are_not_mixed(caplog):
    turns = [span(2, 1, "AGENT", "Who?", "Ann."), span(3, 1, "AGENT", "Why?", "Because.")]
    (row,) = read([span(1, None, "UNKNOWN"), *turns])
    assert (row["question"], row["answer"]) == ("Why?", "Because.")
    assert "the question is the input of the last call" in caplog.text


def test_a_server_span_is_a_root_without_its_caller():
    assert (
        read([span(2, 1, "AGENT", "Why?", "Because.") | {"kind": "SPAN_KIND_SERVER"}])[0]["answer"]
        == "Because."
    )


def test_genai_content_in_span_events():
    events = [
        {"name": "gen_ai.user.message", "attributes": {"content": "Why?"}},
        {"name": "gen_ai.choice", "attributes": {"message": '{"content": "Because."}'}},
    ]
    sides = {
        "gen_ai.input.messages": json.dumps(said("Why?")),
        "gen_ai.output.messages": said("", "Because.")[1:],
    }
    for own in (events, [{"name": "gen_ai.client.inference.operation.details", "attributes": sides}]):
        (row,) = read([span(1, None, "LLM") | {"events": own}])
        assert (row["question"], row["answer"]) == ("Why?", "Because.")


def test_documents_are_in_the_order_of_their_numbers():
    texts = [f"Text {n}." for n in range(12)]
    search = retriever(2, 1, "q", *texts)
    search["attributes"] = dict(sorted(search["attributes"].items()))
    assert steps(search) == [("search", "retriever", texts)]


@pytest.mark.parametrize(
    ("output", "texts"),
    [
        (["A.", "B."], ["A.", "B."]),
        ({"ids": [["1", "2"]], "documents": [["A.", "B."]]}, ["A.", "B."]),
        ([[{"page_content": "A."}, 0.5]], ["A."]),
        ([{"id": "d1", "score": 0.5}], ["d1"]),
        ([{"id": 1, "html": "A."}], ['{"html": "A.", "id": 1}']),
        ([], []),
    ],
)
def test_a_retrievers_output_in_any_shape(output, texts):
    assert steps(span(2, 1, "RETRIEVER", "q", output)) == [("search", "retriever", texts)]


def test_only_outer_retrievers_search():
    inner = [retriever(3, 2, "q", "A.", "B."), retriever(4, 2, "q", "C.")]
    judged = [span(5, 1, "EVALUATOR"), retriever(6, 5, "q", "D.")]
    assert steps(retriever(2, 1, "q", "C."), *inner, *judged) == [("search", "retriever", ["C."])]


def test_a_reranker_decides_what_the_model_saw():
    earlier = [retriever(2, 1, "p", "A.", "E."), span(3, 1, "LLM")]
    fed = [retriever(4, 1, "q", "A.", "B.", "C."), retriever(5, 1, "r", "D.")]
    sides = listed("reranker.input_documents", "A.", "B.", "C.", "D.") | listed(
        "reranker.output_documents", "C.", "A."
    )
    found = steps(*earlier, *fed, span(6, 1, "RERANKER", **sides))
    assert [step[2] for step in found] == [["A.", "E."], ["C.", "A."], []]


def test_a_tool_that_only_wraps_retrievers_is_one_search():
    tool = span(2, 1, "TOOL", {"query": "q"}, "A. B.", name="look")
    assert steps(tool, retriever(3, 2, "q", "A."), retriever(4, 2, "q", "A.", "B.")) == [
        ("search", "look", ["A.", "B."])
    ]
    assert steps(tool, retriever(3, 2, "q", error="Down.")) == [("search", "look", "Down.")]
    assert steps(tool, retriever(3, 2, "q", "A."), span(4, 2, "LLM")) == [
        ("tool", "look", "A. B."),
        ("search", "retriever", ["A."]),
    ]


def test_what_a_tool_adds_to_its_retrievers_documents_is_evidence_too():
    tool = span(2, 1, "TOOL", {"query": "q"}, "Source 1: A.\n\nAll ferries are cancelled today.", name="look")
    assert steps(tool, retriever(3, 2, "q", "A.")) == [
        ("search", "look", ["A.", "All ferries are cancelled today."])
    ]


def test_a_call_that_is_traced_twice_counts_once():
    outer, inner = (span(id, id - 1, "TOOL", {"n": 1}, "4", name="add") for id in (2, 3))
    assert steps(outer, inner, inner) == [("tool", "add", "4")]


def test_without_tool_spans_the_last_models_messages_give_the_calls():
    results = [{"role": "tool", "tool_call_id": name, "content": "4"} for name in ("add", "look")]
    messages = [*said("Why?"), calling("add", n=1), results[0], calling("look", query="q"), results[1]]
    models = [span(2, 1, "LLM", said("Why?")), span(4, 1, "LLM", {"messages": messages})]
    assert steps(*models, retriever(3, 1, "q", "A.")) == [("tool", "add", "4"), ("search", "look", ["A."])]


def test_a_langchain_agent():
    """Its chain's span repeats only the first message, and its tools' spans lack their arguments' names."""

    def tool(id, route, content, status):
        message = {"type": "tool", "data": {"content": content, "tool_call_id": "c", "status": status}}
        return span(id, 1, "TOOL", route, message, name="fare")

    first = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": "Hello."}
    calls = [calling("fare", route=route) for route in ("north", "moon")]
    calls[1]["tool_calls"][0]["id"] = "other"
    chain = span(1, None, "CHAIN", {"messages": said("Hello.", "Hello!", "Why?")}, "Because.", **first)
    tools = [tool(2, "moon", "No route.", "error"), tool(3, "north", "12", "success")]
    (row,) = read([chain, *tools, span(4, 1, "LLM", [*said("Why?"), *calls])])
    assert row["question"] == "Why?"
    assert row["steps"] == [
        {"kind": "tool", "name": "fare", "input": {"route": "moon"}, "error": "No route."},
        {"kind": "tool", "name": "fare", "input": {"route": "north"}, "result": "12"},
    ]


def test_the_definitions_of_tools_are_no_calls():
    definition = {"role": "tool", "content": {"type": "function", "function": {"name": "fare"}}}
    assert steps(span(2, 1, "LLM", [*said("Why?"), definition])) == []


def test_tokens_are_those_of_the_innermost_model_spans():
    def model(id, parent, tokens=None, **others):
        return span(id, parent, "LLM", llm__token_count__total=tokens, **others)

    spans = [root(llm__token_count__total=99), model(2, 1, 10), model(3, 2, 10), model(4, 1, 5), model(5, 4)]
    assert read([*spans, model(6, 1, error="Busy.")])[0]["tokens"] == 15
    assert "tokens" not in read([*spans, model(6, 1)])[0]  # a part of the sum would pass for all of it


def test_columns_name_paths_in_the_root():
    given = root({"q": "Why?"}, {"text": "Because.", "final": "So."}, metadata='{"user": "u1"}')
    given["resource"] = {"attributes": {"service.version": "v7"}}
    named = {
        "question": "input.q",
        "answer": "output.final",
        "conversation": "metadata.user",
        "latency_s": "",
    }
    for path in ("service.version", "resource.service.version", "resource.attributes.service.version"):
        (row,) = read([given], system=path, **named)
        assert [row.get(key) for key in ("question", "answer", "conversation_id", "system", "latency_s")] == [
            "Why?", "So.", "u1", "v7", None
        ]  # fmt: skip
    with pytest.raises(AssayError, match=r"'question': 'input.x'}`: no trace .* input.q, .*service.version"):
        read([given], question="input.x")
    assert read([root(app__cents="12")], cost="attributes.app.cents")[0]["cost"] == 12
    with pytest.raises(AssayError, match="'latency_ms': 'name'}`: traces have no such field"):
        read([given], latency_ms="name")
    with pytest.raises(AssayError, match="traces have no such field"):
        read([given], context_ids="name")


def test_relevant_ids_of_a_trace_become_qrels(tmp_path):
    spans = [root(app__gold='["d2"]'), span(2, 1, "RETRIEVER", "Why?", [{"id": "d1"}, {"id": "d2"}])]
    study = Study(tmp_path / "study.db")
    with pytest.raises(AssayError, match="no file that takes `title`"):
        study.add(traces=spans, columns={"title": "app.gold"})
    assert study.add(traces=spans, columns={"relevant_ids": "app.gold"})["labels"] == 2
    assert "d2 3" in study.export("qrels")


@pytest.mark.parametrize(
    ("spans", "words"),
    [
        ([span(2, 1, "LLM", "Why?", "So.")], "with no root span"),
        ([root(), span(2, None, "LLM", "Why?", "So.")], "with several root spans"),
        ([span(1, 2, "LLM"), span(2, 1, "LLM")], "form a cycle"),
        ([root(), span(2, 2, "LLM")], "form a cycle"),
        ([root(output=None), span(2, 1, "LLM", "Why?", "A draft.")], "with no answer"),
        ([root(output=[calling("add", "Let me see.")])], "with no answer"),
        ([root(output=[{"type": "thinking", "thinking": "Hm."}])], "with no answer"),
        ([root(input=" ")], "with no question"),
        ([root({"q": "Why?", "k": 3})], "'question': 'PATH'}`. The first has input.q, input.k."),
        ([root(output={"status": "ok"})], "'answer': 'PATH'}`. The first has output.status."),
        ([root(output='{"answer": "Beca')], "cut short"),
        (
            [root(None, None), span(2, 1, "LLM")],
            "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY",
        ),
        ([root("__REDACTED__", "__REDACTED__")], "OPENINFERENCE_HIDE_"),
        ([span(1, None, "UNKNOWN")], "with no model"),
    ],
)
def test_an_unusable_trace_is_counted_and_named_and_the_rest_go_in(spans, words, caplog):
    twins = [entry | {"context": entry["context"] | {"trace_id": "u"}} for entry in spans]
    assert [row["request_id"] for row in read([*spans, *twins, root(trace="good")])] == ["good"]
    (warning,) = caplog.messages
    assert "left out 2 traces (t, u)" in warning and words in warning
    with pytest.raises(AssayError, match="No trace can be used") as refusal:
        read(spans)
    assert words in str(refusal.value)


def test_dropped_attributes_are_pointed_out(caplog):
    read([root(), retriever(2, 1, "q", "A.") | {"droppedAttributesCount": 40}])
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in caplog.text


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("question,answer\nWhy?,So.\n", "bad:2: this is not a span.* with `answers`"),
        (
            "Some notes, which are about nothing at all that a tracer would write.\n",
            "not an export of traces",
        ),
        ('{"resourceSpans": []}', "there are no spans"),
        ('{"resourceSpans": [7]}', "bad:1: `resource_spans` should hold objects"),
        (json.dumps(root() | {"start_time": "06/07/2025"}), "bad:1: the time '06/07/2025'"),
        (json.dumps(root() | {"start_time": "1.75E+18"}), "bad:1: the time"),
        (
            json.dumps(span(1, None, "LLM", "Why?", "So.", llm__token_count__total="many")),
            "bad:1: .*not an amount",
        ),
        (json.dumps(root()) + "\n" + json.dumps(root())[:50], "bad:2: this is not valid JSON"),
        ('{"data": ' * 5000 + "[]" + "}" * 5000, "bad:1: .*nested"),
        ("\n\x1b\n\x19\n\x17\n\x0cservice.name\x12\x07\n\x05ferry", "bad: this is OTLP in binary"),
    ],
    ids=range(10),
)
def test_bad_files_are_refused(text, words):
    Path("bad").write_text(text)
    with pytest.raises(AssayError, match=words):
        read("bad")


def test_limits_on_a_trace(monkeypatch):
    chain = [root(), *(span(id, id - 1, "CHAIN") for id in range(2, 202))]
    assert len(read(chain[:200])) == 1
    with pytest.raises(AssayError, match="nested over 200 deep"):
        read(chain)
    monkeypatch.setattr(package, "MAX_SPANS", 10)
    assert len(read(chain[:10] * 2)) == 1
    with pytest.raises(AssayError, match=r"row 11 .*over 10 spans"):
        read(chain)


@pytest.mark.parametrize("seed", range(10))
def test_order_files_and_copies_make_no_difference(seed):
    chance = random.Random(seed)
    spans = [span for number in range(8) for span in spans_of(number, chance)]
    expected = read(spans)
    assert [len(row["steps"][0]["result"]) for row in expected] == [3] * 8
    unfinished = [span | {"attributes": span["attributes"][:1]} for span in chance.sample(spans, 5)]
    mixed = chance.sample([*spans, *spans[:10], *unfinished], 55)
    Path("day").mkdir()
    for part in range(count := chance.randint(1, 6)):
        own = mixed[part::count]
        lines = [
            {"resourceSpans": [{"scopeSpans": [{"spans": own[at : at + 4]}]}]} for at in range(0, len(own), 4)
        ]
        write_lines(f"day/{part}.jsonl", lines)
    assert read("day") == expected


KEYS = st.sampled_from(
    [
        "role",
        "content",
        "messages",
        "args",
        "kwargs",
        "id",
        "text",
        "type",
        "0",
        "0.message",
        "name",
        "attributes",
    ]
)
LEAVES = st.sampled_from(
    [None, True, 1, -1.5, "", "user", "assistant", "tool", "gen_ai.choice", "[", "\ud800"]
)
VALUES = st.recursive(
    LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3)
)
FIELDS = sorted({name for names in package.records.MAPPING["fields"].values() for name in names} | {"events"})


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 4), st.sampled_from(FIELDS), VALUES), min_size=1, max_size=12))
def test_odd_values_give_rows_or_a_refusal(changes):
    spans = [
        root(),
        span(2, 1, "TOOL"),
        retriever(3, 2, "q", "A."),
        span(4, 1, "RERANKER"),
        span(5, 1, "LLM"),
    ]
    for at, name, value in changes:
        spans[at]["attributes"][name] = value
    try:
        rows = read(spans)
    except AssayError:
        return
    assert isinstance(rows[0]["question"], str)
