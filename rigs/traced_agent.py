"""A small agent, traced by a real library, that writes its traces and its own table of answers.

    python -m rigs.traced_agent openinference|genai|mlflow FOLDER

It calls a scripted chat server on loopback. The traces are kept in memory, and are sent nowhere.
"""

import json
import os
import sys
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

from openai import OpenAI

from rigs.chat_server import ChatServer, says

PASSAGES = {
    "ferry": [("d1", "The ferry leaves at nine."), ("d2", "The café on the ferry opens at ten.")],
    "dogs": [("d3", "Dogs travel on the upper deck.")],
}
# For each question: its session, the calls that the model asks for, and then its answer.
SCRIPT = {
    "When does the ferry leave?": ("s1", [("search", {"query": "ferry"})], "The ferry leaves at nine."),
    "And what does it cost?": ("s1", [("fare", {"route": "north"})], "It costs 12 euros."),
    "Where do dogs travel, and at what fare?": (
        "s2",
        [("fare", {"route": "moon"}), ("search", {"query": "dogs"}), ("search", {"query": "ferry"})],
        "Dogs travel on the upper deck. They pay 90 euros.",
    ),
    "Is there a night boat?": ("s3", [], "Yes, at midnight."),
}
USAGE = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}


def search(query):
    return [{"id": id, "content": text} for id, text in PASSAGES[query]]


def fare(route):
    if route != "north":
        raise ValueError(f"no route to the {route}")
    return {"euros": 12}


def model(asked):
    """Ask for the script's calls one at a time, and then give its answer."""
    messages = asked.body["messages"]
    last = max(at for at, message in enumerate(messages) if message["role"] == "user")
    _, calls, answer = SCRIPT[messages[last]["content"]]
    done = sum(message["role"] == "tool" for message in messages[last:])
    if done == len(calls):
        status, body, headers = says(answer, usage=USAGE)
    else:
        function = {"name": calls[done][0], "arguments": json.dumps(calls[done][1])}
        call = {"id": f"call{len(messages)}", "type": "function", "function": function}
        status, body, headers = says(None, "tool_calls", USAGE, tool_calls=[call])
    body["choices"][0]["index"] = 0
    return status, body | {"id": "c1", "object": "chat.completion", "created": 0, "model": "small"}, headers


def answer(tracing, client, question, session, history):
    """Answer one question, and return its row of the agent's own table."""
    messages = [{"role": "system", "content": "Be brief."}, *history, {"role": "user", "content": question}]
    steps, tokens = [], 0
    with tracing.agent(question, session) as finish:
        while True:
            reply = tracing.chat(client, messages)
            tokens += reply.usage.total_tokens
            message = reply.choices[0].message
            if not message.tool_calls:
                finish(message.content)
                break
            messages.append(message.model_dump(exclude_none=True))
            for call in message.tool_calls:
                name, arguments = call.function.name, json.loads(call.function.arguments)
                step = {"kind": "tool", "name": name, "input": arguments}
                try:
                    if name == "search":
                        result = tracing.tool(name, tracing.search, arguments)
                        documents = [{"id": found["id"], "text": found["content"]} for found in result]
                        step |= {"kind": "search", "input": arguments["query"], "result": documents}
                    else:
                        result = step["result"] = tracing.tool(name, fare, arguments)
                except ValueError as error:
                    result = step["error"] = f"ValueError: {error}"
                steps.append(step)
                content = result if isinstance(result, str) else json.dumps(result)
                messages.append({"role": "tool", "tool_call_id": call.id, "content": content})
    row = {"question": question, "answer": message.content, "steps": steps, "tokens": tokens}
    return row | {"conversation_id": session} | ({"history": history} if history else {})


class OpenTelemetry:
    def __init__(self):
        from opentelemetry.sdk.resources import Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import SimpleSpanProcessor
        from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

        self.spans = InMemorySpanExporter()
        self.provider = TracerProvider(resource=Resource({"service.name": "ferry", "service.version": "v7"}))
        self.provider.add_span_processor(SimpleSpanProcessor(self.spans))

    def chat(self, client, messages):
        return client.chat.completions.create(model="small", messages=messages)

    def save(self, folder):
        from google.protobuf.json_format import MessageToJson
        from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans

        spans = self.spans.get_finished_spans()
        batches = (encode_spans(spans[at : at + 3]) for at in range(0, len(spans), 3))
        write(folder / "otlp.jsonl", (MessageToJson(batch, indent=None) for batch in batches))
        write(folder / "console.json", (span.to_json() for span in spans))


class OpenInference(OpenTelemetry):
    def __init__(self):
        from openinference.instrumentation import OITracer, TraceConfig
        from openinference.instrumentation.openai import OpenAIInstrumentor

        super().__init__()
        OpenAIInstrumentor().instrument(tracer_provider=self.provider)
        self.tracer = OITracer(self.provider.get_tracer("agent"), TraceConfig())

    @contextmanager
    def agent(self, question, session):
        from openinference.instrumentation import using_session

        with (
            using_session(session),
            self.tracer.start_as_current_span("ask", openinference_span_kind="agent") as span,
        ):
            span.set_input(question)
            yield span.set_output

    def tool(self, name, function, arguments):
        return self.tracer.tool(name=name)(function)(**arguments)

    def search(self, query):
        from openinference.instrumentation import get_retriever_attributes

        with self.tracer.start_as_current_span("index", openinference_span_kind="retriever") as span:
            span.set_input(query)
            span.set_attributes(get_retriever_attributes(documents=(documents := search(query))))
        return documents


class GenAI(OpenTelemetry):
    def __init__(self):
        from opentelemetry.sdk.logs import LoggerProvider
        from opentelemetry.sdk.logs.export import InMemoryLogRecordExporter, SimpleLogRecordProcessor
        from opentelemetry.util.genai import types
        from opentelemetry.util.genai.handler import TelemetryHandler

        super().__init__()
        self.types, self.logs, self.loggers = types, InMemoryLogRecordExporter(), LoggerProvider()
        self.loggers.add_log_record_processor(SimpleLogRecordProcessor(self.logs))
        self.handler = TelemetryHandler(self.provider, logger_provider=self.loggers)

    def parts(self, message):
        if message["role"] == "tool":
            return [self.types.ToolCallResponsePart(message["content"], message["tool_call_id"])]
        calls = [
            self.types.ToolCallRequestPart(
                call["function"]["arguments"], call["function"]["name"], call["id"]
            )
            for call in message.get("tool_calls", ())
        ]
        return (
            calls
            or [self.types.ReasoningPart("Let me think."), self.types.TextPart(message["content"])][
                message["role"] != "assistant" :
            ]
        )

    def output(self, message):
        return [self.types.OutputMessage("assistant", self.parts(message), "stop")]

    @contextmanager
    def agent(self, question, session):
        with self.handler.invoke_local_agent(agent_name="ask", conversation_id=session) as span:
            span.input_messages = [self.types.InputMessage("user", [self.types.TextPart(question)])]
            yield lambda text: setattr(
                span, "output_messages", self.output({"role": "assistant", "content": text})
            )

    def chat(self, client, messages):
        with self.handler.inference("openai", request_model="small") as span:
            span.input_messages = [
                self.types.InputMessage(said["role"], self.parts(said)) for said in messages
            ]
            reply = super().chat(client, messages)
            span.output_messages = self.output(reply.choices[0].message.model_dump(exclude_none=True))
            span.input_tokens, span.output_tokens = reply.usage.prompt_tokens, reply.usage.completion_tokens
        return reply

    def tool(self, name, function, arguments):
        with self.handler.tool(name) as span:
            span.arguments = arguments
            span.tool_result = result = function(**arguments)
        return result

    def search(self, query):
        with self.handler.retrieval(data_source_id="index") as span:
            span.query_text = query
            span.documents = [self.types.RetrievalDocument(found["id"]) for found in search(query)]
        return search(query)

    def save(self, folder):
        from google.protobuf.json_format import MessageToJson
        from opentelemetry.exporter.otlp.proto.common.log_encoder import encode_logs

        super().save(folder)
        if logs := self.logs.get_finished_logs():
            write(folder / "logs.jsonl", [MessageToJson(encode_logs(logs), indent=None)])
            write(folder / "console-logs.json", (record.to_json() for record in logs))


class MLflow:
    def __init__(self):
        import mlflow
        from mlflow.tracing.export.mlflow_v3 import MlflowV3SpanExporter

        self.mlflow, self.traces = mlflow, []
        patch.object(MlflowV3SpanExporter, "_log_spans").start()
        patch.object(
            MlflowV3SpanExporter, "_log_trace", lambda _, trace, *a, **k: self.traces.append(trace)
        ).start()
        mlflow.tracing.set_destination(mlflow.entities.MlflowExperimentLocation("1"))
        mlflow.openai.autolog()

    chat = OpenTelemetry.chat

    @contextmanager
    def agent(self, question, session):
        with self.mlflow.start_span("ask", "AGENT") as span:
            self.mlflow.update_current_trace(metadata={"mlflow.trace.session": session})
            span.set_inputs({"question": question})
            yield span.set_outputs

    def tool(self, name, function, arguments):
        return self.mlflow.trace(function, name, "TOOL")(**arguments)

    def search(self, query):
        from mlflow.entities import Document

        with self.mlflow.start_span("index", "RETRIEVER") as span:
            span.set_inputs({"query": query})
            span.set_outputs([Document(found["content"], id=found["id"]) for found in search(query)])
        return search(query)

    def save(self, folder):
        import pandas

        write(folder / "traces.jsonl", (trace.to_json() for trace in self.traces))
        frame = pandas.DataFrame(trace.to_pandas_dataframe_row() for trace in self.traces)
        frame.to_csv(folder / "frame.csv")
        frame.to_pickle(folder / "frame.pickle")


def write(path, lines):
    path.write_text("".join(line + "\n" for line in lines), encoding="utf-8")


def run(make_tracing, folder):
    with ChatServer(model) as server:
        os.environ |= {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "MLFLOW_ENABLE_ASYNC_TRACE_LOGGING": "false",
            "MLFLOW_MODEL_CATALOG_URI": "",
            "MLFLOW_TRACKING_URI": server.url,
        }
        tracing, client = make_tracing(), OpenAI(base_url=server.url, api_key="none")
        rows, histories = [], {}
        for question, (session, _, _) in SCRIPT.items():
            history = histories.get(session, [])
            rows.append(answer(tracing, client, question, session, history))
            turn = [
                {"role": "user", "content": question},
                {"role": "assistant", "content": rows[-1]["answer"]},
            ]
            histories[session] = history + turn
        folder.mkdir(parents=True, exist_ok=True)
        tracing.save(folder)
    write(folder / "table.jsonl", map(json.dumps, rows))


if __name__ == "__main__":
    run({"openinference": OpenInference, "genai": GenAI, "mlflow": MLflow}[sys.argv[1]], Path(sys.argv[2]))
