"""A judge for any rubric: the rubric gives the prompt, the schema and the check on the reply."""

import math
import re
from collections.abc import Iterator, Sequence
from string import Template
from typing import Any

from msgspec.structs import replace

from assay.judges.lists import Texts, lists, split
from assay.judges.protocol import Batch, Judge
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import MOST_ATTEMPTS, ChatReply, ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.replies import json_in, unreadable
from assay.models.chat.retries import plan_retry
from assay.records import Failure, Fields, Label, well_formed
from assay.rubrics import Rubric

TOKENS_A_LABEL, LIKELY_TOKENS_A_LABEL, SPARE_TOKENS = 80, 30, 240
ON_EXAMPLES = (
    'Under "labelled by experts" are other items, with the labels and notes that experts gave them. '
    "Hold to their standard, and do not judge those."
)
LEAST_LABEL_MASS = 0.5  # with less on the labels' tokens, the model meant to write something else there

_WRITTEN_LABEL = re.compile(r'("(?:label|grade)"\s*:\s*"?)[0-9](?![0-9.eE])')


class ChatJudge(Judge):
    is_general = True

    def __init__(self, client: ChatClient) -> None:
        self.client = client
        self.examples: dict[str, list[dict[str, Any]]] = {}  # by rubric; a job gives it those of its study
        self._prompts: dict[Rubric, str] = {}

    @property
    def name(self) -> str:
        return f"openai:{self.client.model}"

    def settings(self, rubric: Rubric) -> dict[str, Any]:
        settings = self.client.identity | {
            "prompts": [self._instructions(rubric)],
            "fields": list(rubric.fields),
        }
        if examples := self.examples.get(rubric.name):
            settings |= {"examples": examples, "examples_asked": self.client.settings.examples}
        return settings

    def batch_size(self, rubric: Rubric) -> int:
        return self.client.settings.list_size if rubric.varies else 1

    def batches(self, rubric: Rubric, texts: Texts) -> Iterator[Batch]:
        dispatcher = Dispatcher(self.client, self.requests(rubric, texts))
        for digests, request, reply in dispatcher:
            outcomes = read_labels(rubric, len(digests), reply)
            first, can_split = outcomes[0], len(digests) > 1
            again = isinstance(first, Failure) and plan_retry(
                self.client, request, first, can_split=can_split
            )
            if again:
                # Halves first; then small enough that every item is asked about alone before its attempts run out.
                splits_left = max(MOST_ATTEMPTS - again.attempt, 1)
                parts = 2 if splits_left > 2 else math.ceil(len(digests) ** (1 / splits_left))
                for part in split(digests, min(parts, len(digests))):
                    smaller = self.request(rubric, [texts[digest] for digest in part])
                    dispatcher.submit(part, again.applied_to(smaller))
            yield Batch({} if again else dict(zip(digests, outcomes, strict=True)), reply.call)

    def requests(self, rubric: Rubric, texts: Texts) -> Iterator[tuple[list[str], ChatRequest]]:
        for digests in lists(rubric, texts, self.batch_size(rubric), self.varying_field(rubric)):
            yield digests, self.request(rubric, [texts[digest] for digest in digests])

    def request(self, rubric: Rubric, items: Sequence[Fields]) -> ChatRequest:
        """Several items must differ in `rubric.varies` alone. The text that they share comes first."""
        names = sorted(
            rubric.all_fields, key=lambda name: not (name == "history" and name in rubric.optional)
        )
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
            mark = object_schema(
                kind={"type": "string", "enum": list(rubric.marks)}, sentence={"type": "string"}
            )
            form["marks"] = {"type": "array", "items": mark}
        schema = object_schema(**form)
        if rubric.varies:
            data[f"{rubric.varies}s"] = {number: item[rubric.varies] for number, item in enumerate(items, 1)}
            schema = object_schema(
                verdicts={"type": "array", "items": object_schema(id={"type": "integer"}, **form)}
            )
        room = SPARE_TOKENS + TOKENS_A_LABEL * len(items) * (6 if rubric.marks else 1)
        return ChatRequest(
            self._instructions(rubric), as_data(data), room, schema, wants_logprobs=_has_digit_labels(rubric)
        )

    def _instructions(self, rubric: Rubric) -> str:
        """Return the system prompt. A rubric has only one, so that a server's cache always holds it."""
        if rubric not in self._prompts:
            self._prompts[rubric] = rubric_prompt(rubric, self.client.settings.prompts)
        # The form is told, not shown: weak models copy an example, label and all.
        form = '"reason" (a few words) and "label" (a number)'
        form += ' and "sure" (false if an expert should check it)' if rubric.reviewed else ""
        if rubric.marks:
            form += (
                f' and "marks": an object for each offending sentence, of "kind" ({", ".join(rubric.marks)})'
            )
            form += ' and "sentence" (copied exactly)'
        if rubric.varies:
            form = f'"verdicts": a list with an object for each numbered {rubric.varies}, of "id" (its number), {form}'
        examples = f"\n{ON_EXAMPLES}" if self.examples.get(rubric.name) else ""
        return f"{self._prompts[rubric]}{examples}\nReply with one JSON object alone, which has {form}."


def rubric_prompt(rubric: Rubric, folder: str | None) -> str:
    """The part of the prompt that users may replace. The form of the reply is always added to it."""
    labels = "\n".join(f"{level.value} ({level.name}): {level.definition}" for level in rubric.labels)
    return Template(prompt_text(folder, rubric.name, "judge")).safe_substitute(
        task=rubric.task, labels=labels
    )


def read_labels(rubric: Rubric, count: int, reply: ChatReply) -> list[Label | Failure]:
    """An outcome for each of `count` items. One fault in a list casts doubt on all of it."""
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
    """Return whether one token tells the labels apart. It may not where there is a 10 or a -1."""
    return all(0 <= value <= 9 for value in rubric.values)


def _digits_at_labels(reply: ChatReply, count: int) -> list[dict[int, float]]:
    """Return for each item the probabilities of the digits where its label stands, or none if that is in doubt.

    The reply is parsed again with each label replaced by its position, so the same rules pick the same labels.
    Positions are negated, so that a label which was not replaced is taken for none.
    """
    marked = _WRITTEN_LABEL.sub(lambda match: f"{match[1]}-{match.end(1)}", reply.content)
    try:
        entries = _entries(json_in(marked), count)
    except ValueError:  # the same verdict is written twice
        return [{}] * count
    by_mark = {f"-{position}": digits for position, digits in reply.digits.items()}
    return [by_mark.get(str(entry.get("label", entry.get("grade"))), {}) for entry in entries]


def _probabilities(rubric: Rubric, label: Label, digits: dict[int, float]) -> tuple[float, ...] | None:
    """Normalise over the labels. A schema can force a label that the model gave no thought to, and then it has none."""
    shares = [digits.get(value, 0.0) for value in rubric.values]
    mass = sum(shares)
    if not (digits.get(label.value) and LEAST_LABEL_MASS < mass < 1.01):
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
    if (label := _whole_number(written)) is None or label not in rubric.values:
        raise ValueError(
            "it has no label" if written is None else f"{written!r:.30} is not one of the labels"
        )
    if entry.get("grade", written) != written:
        raise ValueError("it has two labels")
    reason = entry.get("reason")
    reason = well_formed(reason).strip() if isinstance(reason, str) else ""
    listed = entry.get("marks") if isinstance(entry.get("marks"), list) else None
    marks = tuple(
        (mark["kind"], well_formed(str(mark["sentence"])))
        for mark in listed or ()
        if isinstance(mark, dict) and mark.get("kind") in rubric.marks and mark.get("sentence")
    )
    return Label(label, reason=reason, marks=marks, review=rubric.reviewed and entry.get("sure") is not True)


def _whole_number(value: Any) -> int | None:
    if isinstance(value, str) and value.strip().isdecimal():
        return int(value)
    return int(value) if type(value) is int or (type(value) is float and value.is_integer()) else None
