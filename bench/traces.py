"""Time and peak memory of `assay add --traces` on 10,000 and on 100,000 traces, or on the numbers given.

Each trace is OTLP under OpenInference: an agent, two model calls, and a tool that wraps a retriever of three
documents. One question in five is asked often, a session has two turns, and a trace's spans lie on several lines.
"""

import json
import random
import sys

from bench.measuring import assay, scratch
from bench.size import WORDS

AT_ONCE, SPANS_A_LINE = 500, 100


def spans_of(number, chance):
    def text(words, source=chance):
        return " ".join(source.choices(WORDS, k=words)).capitalize() + "."

    def span(id, parent, kind, attributes):
        start = (1_750_000_000 + 10 * number) * 10**9 + id * 10**8
        attributes |= {"openinference.span.kind": kind, "session.id": f"s{number // 2}"}
        return {
            "traceId": trace,
            "spanId": f"{id:016x}",
            "parentSpanId": f"{parent:016x}" if parent else "",
            "name": kind.lower(),
            "startTimeUnixNano": str(start),
            "endTimeUnixNano": str(start + (10**8 if parent else 2 * 10**9)),
            "attributes": [
                {"key": key, "value": {"stringValue": str(attributes[key])}} for key in attributes
            ],
        }

    trace, answer, query = f"{chance.getrandbits(128):032x}", f"{text(20)} {text(20)}", text(4)
    question = text(10, random.Random(number % 100) if number % 5 == 0 else chance)
    documents = {f"d{id}": text(60, random.Random(id)) for id in chance.sample(range(20_000), 3)}
    found = {
        f"retrieval.documents.{at}.document.{field}": value
        for at, document in enumerate(documents.items())
        for field, value in zip(("id", "content"), document, strict=True)
    }
    prompt = {"llm.input_messages.0.message.role": "user", "llm.input_messages.0.message.content": question}
    prompt |= {"llm.token_count.total": 300}
    reply = {
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.content": answer,
    }
    return [
        span(1, 0, "AGENT", {"input.value": question, "output.value": answer}),
        span(2, 1, "LLM", dict(prompt)),
        span(
            3, 1, "TOOL", {"input.value": json.dumps({"query": query}), "output.value": json.dumps(documents)}
        ),
        span(4, 3, "RETRIEVER", {"input.value": query, **found}),
        span(5, 1, "LLM", prompt | reply),
    ]


def write_traces(path, count):
    chance = random.Random(0)
    with path.open("w") as file:
        for first in range(0, count, AT_ONCE):
            spans = [
                span for at in range(first, min(first + AT_ONCE, count)) for span in spans_of(at, chance)
            ]
            chance.shuffle(spans)
            for at in range(0, len(spans), SPANS_A_LINE):
                scope = {"spans": spans[at : at + SPANS_A_LINE]}
                file.write(json.dumps({"resourceSpans": [{"scopeSpans": [scope]}]}) + "\n")
    return path


def rows(counts=(10_000, 100_000)):
    yield "Traces", "File", "Time", "Against the first", "Peak memory"
    times = []
    for count in counts:
        file = write_traces(scratch() / "day.jsonl", count)
        seconds, gigabytes = assay("add", file.with_name("study.db"), "--traces", file)
        times.append(seconds)
        size = f"{file.stat().st_size / 1e6:,.0f} MB"
        yield (
            f"{count:,}",
            size,
            f"{seconds:.1f} s",
            f"{seconds / times[0]:.1f}",
            f"{1024 * gigabytes:,.0f} MB",
        )


if __name__ == "__main__":
    for row in rows([int(count) for count in sys.argv[1:]] or (10_000, 100_000)):
        print(*row, sep="\t")
