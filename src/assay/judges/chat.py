"""The chat judge builds its prompt, its schema and its check on the reply from any rubric."""

import math
import re
from collections.abc import Iterator, Sequence
from string import Template
from typing import Any

from msgspec.structs import replace

from assay.judges.protocol import Batch, Judge, Texts, grouped, split_evenly
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import MAX_ATTEMPTS, ChatReply, ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.replies import json_in, unreadable
from assay.models.chat.retries import plan_retry
from assay.records import Failure, Fields, Label, well_formed
from assay.rubrics import Rubric

TOKENS_PER_LABEL, SPARE_TOKENS = 80, 240  # a reply's token budget
EXAMPLES_INSTRUCTION = (
    'Under "labelled by experts" are other items, with the labels and notes that experts gave them. '
    "Hold to their standard, and do not judge those."
)
MIN_LABEL_MASS = 0.5  # with less probability on the labels, the model meant to write something else

_WRITTEN_LABEL = re.compile(r'("(?:label|grade)"\s*:\s*"?)[0-9](?![0-9.eE])')


class ChatJudge(Judge):
    is_general = True

    def __init__(self, client: ChatClient) -> None:
        self.client = client
        self.examples: dict[str, list[dict[str, Any]]] = {}  # by rubric; a job loads them from its study
        self._prompts: dict[Rubric, str] = {}

    @property
    def name(self) -> str:
        return f"openai:{self.client.model}"

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        prompts = [self._instructions(rubric)]
        settings = self.client.identity | {"prompts": prompts, "fields": list(rubric.fields)}
        if examples := self.examples.get(rubric.name):
            settings |= {"examples": examples, "examples_asked": self.client.settings.examples}
        return settings

    def batch_size(self, rubric: Rubric) -> int:
        return self.client.settings.list_size if rubric.varies else 1

    def batches(self, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
        dispatcher = Dispatcher(self.client, self.requests(rubric, texts))
        for digests, request, reply in dispatcher:
            outcomes = read_labels(rubric, len(digests), reply)
            retry = None
            if isinstance(outcomes[0], Failure):
                retry = plan_retry(self.client, request, outcomes[0], can_split=len(digests) > 1)
            if retry:
                # The list is halved at first, and then split so that each item is alone by its last attempt.
                splits_left = max(MAX_ATTEMPTS - retry.attempt, 1)
                parts = 2 if splits_left > 2 else math.ceil(len(digests) ** (1 / splits_left))
                for part in split_evenly(digests, min(parts, len(digests))):
                    smaller = self.request(rubric, [texts[digest] for digest in part])
                    dispatcher.submit(part, retry.applied_to(smaller))
            yield Batch({} if retry else dict(zip(digests, outcomes, strict=True)), reply.call)

    def requests(self, rubric: Rubric, texts: Texts) -> Iterator[tuple[list[str], ChatRequest]]:
        for digests in grouped(self, rubric, texts):
            yield digests, self.request(rubric, [texts[digest] for digest in digests])

    def request(self, rubric: Rubric, items: Sequence[Fields]) -> ChatRequest:
        """Build one request for items that differ only in `rubric.varies`. The text that they share comes first."""
        names = ["history", *rubric.all_fields] if "history" in rubric.optional else rubric.all_fields
        data = {name: items[0][name] for name in names if name in items[0] and name != rubric.varies}
        if examples := self.examples.get(rubric.name):
            shown = [
                {"item": e["fields"], "label": e["label"]} | ({"note": e["note"]} if e["note"] else {})
                for e in examples
            ]
            data = {"labelled by experts": shown, **data}
        form: dict[str, Any] = {
            "reason": {"type": "string"},
            "label": {"type": "integer", "enum": list(rubric.values)},
        }
        form |= {"sure": {"type": "boolean"}} if rubric.reviewed else {}
        if rubric.marks:
            kind = {"type": "string", "enum": list(rubric.marks)}
            form["marks"] = {"type": "array", "items": object_schema(kind=kind, sentence={"type": "string"})}
        schema = object_schema(**form)
        if rubric.varies:
            data[f"{rubric.varies}s"] = {number: item[rubric.varies] for number, item in enumerate(items, 1)}
            verdict = object_schema(id={"type": "integer"}, **form)
            schema = object_schema(verdicts={"type": "array", "items": verdict})
        budget = SPARE_TOKENS + TOKENS_PER_LABEL * len(items) * (6 if rubric.marks else 1)
        instructions, logprobs = self._instructions(rubric), _has_digit_labels(rubric)
        return ChatRequest(instructions, as_data(data), budget, schema, wants_logprobs=logprobs)

    def _instructions(self, rubric: Rubric) -> str:
        """Return the system prompt. A rubric has only one, so that a server's cache always holds it."""
        if rubric not in self._prompts:
            self._prompts[rubric] = rubric_prompt(rubric, self.client.settings.prompts)
        # The format is described and not shown, because weak models copy an example, label and all.
        form = '"reason" (a few words) and "label" (a number)'
        form += ' and "sure" (false if an expert should check it)' if rubric.reviewed else ""
        if rubric.marks:
            kinds = ", ".join(rubric.marks)
            form += f' and "marks": an object for each offending sentence, of "kind" ({kinds})'
            form += ' and "sentence" (copied exactly)'
        if rubric.varies:
            form = f'"verdicts": a list with an object for each numbered {rubric.varies}, of "id" (its number), {form}'
        examples = f"\n{EXAMPLES_INSTRUCTION}" if self.examples.get(rubric.name) else ""
        return f"{self._prompts[rubric]}{examples}\nReply with one JSON object alone, which has {form}."


def rubric_prompt(rubric: Rubric, folder: str | None) -> str:
    """Return the part of the prompt that users may replace. The reply's format is always added to it."""
    labels = "\n".join(f"{level.value} ({level.name}): {level.definition}" for level in rubric.labels)
    template = Template(prompt_text(folder, rubric.name, "judge"))
    return template.safe_substitute(task=rubric.task, labels=labels)


def read_labels(rubric: Rubric, count: int, reply: ChatReply) -> list[Label | Failure]:
    """Return an outcome for each of `count` items. If any verdict in the reply is faulty, all the items fail."""
    if reply.failure:
        return [reply.failure] * count
    try:
        labels = [_label(rubric, entry) for entry in _entries(json_in(reply.content), count)]
    except ValueError as error:
        return [unreadable(error)] * count
    if not (reply.digits and _has_digit_labels(rubric)):
        return list(labels)
    return [
        replace(label, probabilities=_probabilities(rubric, label, digits))
        for label, digits in zip(labels, _digits_at_labels(reply, count), strict=True)
    ]


def _has_digit_labels(rubric: Rubric) -> bool:
    """Return whether every label is one digit, so that a single token's probabilities cover them all."""
    return all(0 <= value <= 9 for value in rubric.values)


def _digits_at_labels(reply: ChatReply, count: int) -> list[dict[int, float]]:
    """Return for each item the probabilities of the digits at its label's position, or none if that is in doubt.

    The reply is parsed again with each label replaced by its position, so the same rules pick the same labels.
    Positions are negated, so that a label which was not replaced gets no probabilities.
    """
    marked = _WRITTEN_LABEL.sub(lambda match: f"{match[1]}-{match.end(1)}", reply.content)
    try:
        entries = _entries(json_in(marked), count)
    except ValueError:  # the same verdict is written twice
        return [{}] * count
    by_mark = {f"-{position}": digits for position, digits in reply.digits.items()}
    return [by_mark.get(str(entry.get("label", entry.get("grade"))), {}) for entry in entries]


def _probabilities(rubric: Rubric, label: Label, digits: dict[int, float]) -> tuple[float, ...] | None:
    """Normalise the digits' probabilities over the labels. Return None if the schema forced an improbable label."""
    shares = [digits.get(value, 0.0) for value in rubric.values]
    mass = sum(shares)
    if not (digits.get(label.value) and MIN_LABEL_MASS < mass < 1.01):
        return None
    return tuple(round(share / mass, 6) for share in shares)


def _entries(reply: dict[str, Any], count: int) -> list[dict[str, Any]]:
    if count == 1 and "verdicts" not in reply:
        return [reply]
    entries = reply.get("verdicts")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise ValueError("it has no list of verdicts")
    if len(entries) != count:
        raise ValueError(f"it has {len(entries)} verdicts for {count} items")
    by_id = {_whole_number(entry.get("id")): entry for entry in entries}
    if by_id.keys() != set(range(1, count + 1)):
        raise ValueError(f"its ids are not 1 to {count}")
    return [by_id[number] for number in range(1, count + 1)]


def _label(rubric: Rubric, entry: dict[str, Any]) -> Label:
    written = entry.get("label", entry.get("grade"))
    if written is None:
        raise ValueError("it has no label")
    label = _whole_number(written)
    if label is None or label not in rubric.values:
        raise ValueError(f"{written!r:.30} is not one of the labels")
    if entry.get("grade", written) != written:
        raise ValueError("it has two labels")
    reason = entry.get("reason")
    reason = well_formed(reason).strip() if isinstance(reason, str) else ""
    listed = entry["marks"] if isinstance(entry.get("marks"), list) else []
    marks = tuple(
        (mark["kind"], well_formed(str(mark["sentence"])))
        for mark in listed
        if isinstance(mark, dict) and mark.get("kind") in rubric.marks and mark.get("sentence")
    )
    return Label(label, reason=reason, marks=marks, review=rubric.reviewed and entry.get("sure") is not True)


def _whole_number(value: Any) -> int | None:
    if isinstance(value, str) and value.strip().isdecimal():
        return int(value)
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None
