"""Finds a trace's searches and tool calls."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from assay.data.formats.messages import content_of
from assay.data.formats.nested import ABSENT, decoded, first_of, unwrapped, value_at
from assay.data.formats.steps import RawStep, steps_in
from assay.data.traces.content import arguments_in, inside, messages_of
from assay.data.traces.records import EMPTY, MAPPING
from assay.data.traces.spans import Span, parsed
from assay.text.redaction import map_strings
from assay.text.terms import words

MIN_NEW_WORDS = 4  # a paragraph that adds fewer is only a document's heading or number


def steps_of(spans: Sequence[Span], main: Span) -> list[RawStep]:
    """Return the steps in order of time. `main` is the span whose output is the answer."""
    outer = [span for span in spans if not span.within("search", "reranker", "aside")]
    models = [span for span in outer if span.kind == "model" and not span.within("tool")]
    calls = steps_in(messages_of(models[-1] if models else main)) or []
    # Langfuse lists the tools' definitions among the messages, as results of no call.
    requested = [call | {"input": decoded(call["input"])} for call in calls if call["name"] or call["input"]]
    steps = {span: _step(span, requested) for span in outer if span.kind in ("search", "tool")}
    _rerank(outer, steps)
    if not any(span.kind == "tool" for span in steps):
        return _with_calls(list(steps.values()), requested)
    parts = defaultdict(list)
    for span in outer:
        if span.kind in ("search", "tool", "model"):
            parts[span.within("tool")].append(span)
    for tool in reversed([span for span in steps if parts[span]]):  # inner tools first
        step, inner = steps[tool], parts[tool]
        if all(span.kind == "search" for span in inner):
            steps[tool] = _as_search(step, [steps.pop(span) for span in inner])
        elif len(inner) == 1 and inner[0].kind == "tool" and steps[inner[0]]["name"] == step["name"]:
            steps[tool] = steps.pop(inner[0])  # two libraries traced one call
    return list(steps.values())


def _step(span: Span, requested: list[RawStep]) -> RawStep:
    name, given, result = str(span.get("name") or ""), arguments_in(span.input), span.output
    step = {"kind": span.kind, "name": name, "input": given, "result": result}
    if span.kind == "search":
        step["input"] = inside(given, "query") or given
        step["result"] = _documents(span.get("documents") or result)
    elif not isinstance(given, dict):  # the model's messages may have what the span lacks
        calls = (
            call
            for call in requested
            if call["name"] == name and (given is None or _has_argument(call, given))
        )
        if (call := next(calls, None)) is not None:
            requested.remove(call)
            step["input"] = call["input"]
            step["result"] = decoded(call.get("result")) if result is None else result
    message = unwrapped(step["result"])
    if isinstance(message, dict) and "tool_call_id" in message:  # LangChain's
        step["error" if message.get("status") == "error" else "result"] = decoded(content_of(message))
    if span.error or "error" in step:
        step |= {"result": None, "error": span.error or str(step["error"])}
    return {key: value for key, value in step.items() if value is not None}


def _has_argument(call: RawStep, value: Any) -> bool:
    given = call["input"]
    return str(value) in map(str, given.values() if isinstance(given, dict) else [given])


def _as_search(tool: RawStep, searches: Sequence[RawStep]) -> RawStep:
    """Return one search for a tool and the retrievers that it wraps."""
    found = {_identity(document): document for search in searches for document in search.get("result", ())}
    documents = list(found.values())
    if not any("text" in document for document in documents):
        returned = _documents(tool.get("result"))
        is_informative = bool(documents) or not any("input" in search for search in searches)
        documents = returned if returned and is_informative else documents
    else:
        documents += _additions(tool.get("result"), documents)
    query = searches[0].get("input") or inside(tool.get("input"), "query") or tool.get("input", "")
    errors = [step["error"] for step in (tool, *(() if documents else searches)) if "error" in step]
    outcome = {"error": errors[0]} if errors else {"result": documents}
    return {"kind": "search", "name": tool["name"], "input": query} | outcome


def _additions(result: Any, documents: Sequence[dict[str, str]]) -> list[dict[str, str]]:
    """Return what a tool said besides its retrievers' documents, since the model read that too."""
    known = {word for document in documents for word in words(" ".join(document.values()))}
    texts: list[str] = []
    map_strings(texts.append, result)
    paragraphs = (paragraph.strip() for text in texts for paragraph in text.split("\n\n"))
    return [{"text": text} for text in paragraphs if len(set(words(text)) - known) >= MIN_NEW_WORDS]


def _with_calls(searches: list[RawStep], calls: Sequence[RawStep]) -> list[RawStep]:
    """Return the searches and the calls that only messages record. A call with a search's query is that search."""
    steps = []
    for call in calls:
        search = next((one for one in searches if _has_argument(call, one.get("input", ABSENT))), None)
        if search is not None:
            searches.remove(search)
        steps.append(call if search is None else _as_search(call, [search]))
    return searches + steps


def _rerank(spans: Sequence[Span], steps: dict[Span, RawStep]) -> None:
    """Replace the results of the searches that fed each reranker with the documents that it kept."""
    latest: list[RawStep] = []
    is_consumed = False
    for span in spans:
        if span.kind == "search":
            latest, is_consumed = [*([] if is_consumed else latest), steps[span]], False
        is_consumed |= span.kind in ("reranker", "model", "tool")
        if span.kind != "reranker" or span.error or not latest:
            continue
        kept = _documents(span.get("documents") or span.output, only_known=True)
        seen = set(map(_identity, _documents(span.get("candidates")) or kept))
        fed = [step for step in latest if seen.intersection(map(_identity, step.get("result", ())))]
        fed = fed or latest[-1:]
        owners = {_identity(document): step for step in reversed(fed) for document in step.get("result", ())}
        for step in fed if kept or seen else ():
            step["result"] = [one for one in kept if owners.get(_identity(one), fed[-1]) is step]


def _identity(document: dict[str, str]) -> str:
    return document.get("text") or document["id"]


def _documents(value: Any, only_known: bool = False) -> list[dict[str, str]]:
    """Return each document's text, id and source. A document of unknown shape is kept as JSON, unless `only_known`."""
    documents = []
    for entry in _entries(parsed(value)):
        document = {}
        for name, paths in MAPPING["document"].items():
            values = (value_at(entry, path) for path in paths)
            if texts := [str(one) for one in values if isinstance(one, str | int) and one != ""]:
                document[name] = texts[0]
        if "text" in document or ("id" in document and entry.keys() <= {"id", "score", "metadata"}):
            documents.append(document)
        elif not only_known:
            documents.append({"text": json.dumps(entry, ensure_ascii=False, sort_keys=True)} | document)
    return documents


def _entries(value: Any) -> Iterator[dict[str, Any]]:
    """Yield the documents in lists of any depth, without the scores that some stores pair them with."""
    inner = first_of(value, MAPPING["keys"]["documents"], EMPTY) if isinstance(value, dict) else None
    value = inner if isinstance(inner, list) else value
    if isinstance(value, list):
        for entry in value:
            yield from _entries(entry)
    elif value and isinstance(value, str | dict):
        yield {"text": value} if isinstance(value, str) else value
