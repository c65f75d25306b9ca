"""A trace's searches and tool calls."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from assay.data.formats.messages import content_of
from assay.data.formats.nested import ABSENT, decoded, value_at
from assay.data.formats.row import unwrapped
from assay.data.formats.steps import steps_in
from assay.data.traces.content import arguments_in, inside, messages_of
from assay.data.traces.layouts import MAPPING, first_of
from assay.data.traces.spans import Span, opened
from assay.text.redaction import map_strings
from assay.text.terms import words

LEAST_NEW_WORDS = 4  # fewer are a document's heading or number

Step = dict[str, Any]


def steps_of(spans: Sequence[Span], speaker: Span) -> list[Step]:
    """Return the steps in order of time. `speaker` is the span whose output is the answer."""
    outer = [span for span in spans if not span.within("search", "reranker", "aside")]
    models = [span for span in outer if span.kind == "model" and not span.within("tool")]
    calls = steps_in(messages_of(models[-1] if models else speaker)) or []
    # Langfuse lists the tools' definitions among the messages, as results of no call.
    asked = [call | {"input": decoded(call["input"])} for call in calls if call["name"] or call["input"]]
    steps = {span: _step(span, asked) for span in outer if span.kind in ("search", "tool")}
    _rerank(outer, steps)
    if not any(span.kind == "tool" for span in steps):
        return _with_calls(list(steps.values()), asked)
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


def _step(span: Span, asked: list[Step]) -> Step:
    name, given, result = str(span.get("name") or ""), arguments_in(span.input), span.output
    step = {"kind": span.kind, "name": name, "input": given, "result": result}
    if span.kind == "search":
        step |= {
            "input": inside(given, "query") or given,
            "result": _documents(span.get("documents") or result),
        }
    elif not isinstance(given, dict):  # the model's messages may have what the span lacks
        calls = (call for call in asked if call["name"] == name and (given is None or _passes(call, given)))
        if (call := next(calls, None)) is not None:
            asked.remove(call)
            step |= {
                "input": call["input"],
                "result": decoded(call.get("result")) if result is None else result,
            }
    if isinstance(message := unwrapped(step["result"]), dict) and "tool_call_id" in message:  # LangChain's
        step["error" if message.get("status") == "error" else "result"] = decoded(content_of(message))
    if span.error or "error" in step:
        step |= {"result": None, "error": span.error or str(step["error"])}
    return {key: value for key, value in step.items() if value is not None}


def _passes(call: Step, value: Any) -> bool:
    """Return whether a value is one of a call's arguments."""
    given = call["input"]
    return str(value) in map(str, given.values() if isinstance(given, dict) else [given])


def _as_search(tool: Step, searches: Sequence[Step]) -> Step:
    """Return one search for a tool and the retrievers that it wraps."""
    found = {_key(document): document for search in searches for document in search.get("result", ())}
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
    return [{"text": text} for text in paragraphs if len(set(words(text)) - known) >= LEAST_NEW_WORDS]


def _with_calls(searches: list[Step], calls: Sequence[Step]) -> list[Step]:
    """Return the searches and the calls that only messages record. A call with a search's query is that search."""
    steps = []
    for call in calls:
        search = next((search for search in searches if _passes(call, search.get("input", ABSENT))), None)
        if search is not None:
            searches.remove(search)
        steps.append(call if search is None else _as_search(call, [search]))
    return searches + steps


def _rerank(spans: Sequence[Span], steps: dict[Span, Step]) -> None:
    """Replace the results of the searches that fed each reranker with the documents that it kept."""
    latest: list[Step] = []
    is_read = False
    for span in spans:
        if span.kind == "search":
            latest, is_read = [*([] if is_read else latest), steps[span]], False
        is_read |= span.kind in ("reranker", "model", "tool")
        if span.kind != "reranker" or span.error or not latest:
            continue
        kept = _documents(span.get("documents") or span.output, only_known=True)
        seen = set(map(_key, _documents(span.get("candidates")) or kept))
        fed = [step for step in latest if seen.intersection(map(_key, step.get("result", ())))] or latest[-1:]
        owners = {_key(document): step for step in reversed(fed) for document in step.get("result", ())}
        for step in fed if kept or seen else ():
            step["result"] = [document for document in kept if owners.get(_key(document), fed[-1]) is step]


def _key(document: dict[str, str]) -> str:
    return document.get("text") or document["id"]


def _documents(value: Any, only_known: bool = False) -> list[dict[str, str]]:
    """Return each document's text, id and source. One of an unknown shape is its JSON, unless `only_known`."""
    documents = []
    for entry in _entries(opened(value)):
        found = {
            name: next((str(v) for v in (value_at(entry, path) for path in paths) if _is_scalar(v)), "")
            for name, paths in MAPPING["document"].items()
        }
        is_known = found["text"] or (found["id"] and entry.keys() <= {"id", "score", "metadata"})
        if is_known or not only_known:
            found["text"] = (
                found["text"] if is_known else json.dumps(entry, ensure_ascii=False, sort_keys=True)
            )
            documents.append({name: text for name, text in found.items() if text})
    return documents


def _entries(value: Any) -> Iterator[dict[str, Any]]:
    """Yield the documents in lists of any depth, without the scores that some stores pair them with."""
    if isinstance(value, dict) and isinstance(inner := first_of(value, MAPPING["keys"]["documents"]), list):
        value = inner
    if isinstance(value, list):
        for entry in value:
            yield from _entries(entry)
    elif value and isinstance(value, str | dict):
        yield {"text": value} if isinstance(value, str) else value


def _is_scalar(value: Any) -> bool:
    return isinstance(value, str | int) and value != ""
