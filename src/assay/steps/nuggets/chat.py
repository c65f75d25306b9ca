"""Draft nuggets with a chat model, as the track does: ten passages a prompt, the list carried along."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import msgspec

from assay.data.store import calls
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatReply, ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.replies import json_in, unreadable
from assay.models.chat.retries import plan_retry
from assay.records import NO_ANSWER, Failure, JudgeVersion, Nugget, digest_of, well_formed
from assay.steps.nuggets.brief import Brief, stand_in_nuggets
from assay.text.terms import words

PASSAGES_A_PROMPT = 10
MOST_KEPT, SPARE = 20, 10  # nuggets, as in the track; the spare ones are carried along, and cut at the end
REPLY_TOKENS = 2000  # for a list of that length
LIKELY_TOKENS_A_NUGGET = 30

_EXAMPLE = {"text": "the fact", "importance": "vital", "sources": [1]}
_SCHEMA = object_schema(
    nuggets={
        "type": "array",
        "items": object_schema(
            text={"type": "string"},
            importance={"type": "string", "enum": ["vital", "okay"]},
            sources={"type": "array", "items": {"type": "integer"}},
        ),
    }
)


class _Step(NamedTuple):
    brief: Brief
    nuggets: list[Nugget]  # so far
    read: int = 0  # passages
    size: int = PASSAGES_A_PROMPT

    @property
    def end(self) -> int:
        return min(self.read + self.size, len(self.brief.passages))


class ChatDrafter:
    """Each step is kept in the study, so a topic that was stopped or failed resumes where it was."""

    def __init__(self, client: ChatClient, db: Database, most: int | None) -> None:
        self._client, self._db = client, db
        self._most, self._carried = most, (most or MOST_KEPT) + SPARE
        prompt = prompt_text(client.settings.prompts, "nuggets").replace("$most", str(self._carried))
        self._instructions = (
            f"{prompt}\nSources are the numbers of the passages that state "
            f"the fact. Reply with JSON alone, in this form:\n{json.dumps({'nuggets': [_EXAMPLE]})}"
        )
        settings = client.identity | {"prompt": self._instructions} | ({"most": most} if most else {})
        self.source = JudgeVersion(f"openai:{client.model}", RUBRIC, True, settings)

    def draft_all(self, briefs: Sequence[Brief]) -> Iterator[tuple[Brief, list[Nugget] | Failure]]:
        steps = [self._resumed(_Step(brief, [])) for brief in briefs]
        yield from ((step.brief, self._finished(step)) for step in steps if step.read == step.end)
        dispatcher = Dispatcher(self._client, ((s, self._request(s)) for s in steps if s.read < s.end))
        for step, request, reply in dispatcher:
            nuggets = _read_nuggets(step, reply, self._carried)
            with self._db.transaction():
                if reply.call:
                    calls.add_call(self._db, use_source(self._db, self.source), reply.call)
                if not isinstance(nuggets, Failure):
                    calls.cache_result(self._db, self._key(step), [nuggets, step.end, step.size])
            if isinstance(nuggets, Failure):
                count = step.end - step.read
                can_split = count > 1 and nuggets.cause in ("too long", "filtered", "refused")
                if again := plan_retry(self._client, request, nuggets, can_split=can_split):
                    step = step._replace(size=count // 2) if can_split else step
                    dispatcher.submit(step, again.applied_to(self._request(step)))
                else:
                    yield step.brief, nuggets
            elif (step := self._resumed(step)).read < step.end:
                dispatcher.submit(step, self._request(step))
            else:
                yield step.brief, self._finished(step)

    def dry_run(self, brief: Brief) -> tuple[list[ChatRequest], int, list[Nugget]]:
        """Return the requests that are left, their likely reply tokens, and a list that ends in stand-ins."""
        step, asked, reply_tokens = self._resumed(_Step(brief, [])), [], 0
        while step.read < step.end:
            asked.append(self._request(step))
            nuggets = [*step.nuggets, *stand_in_nuggets(brief.passages[step.read : step.end])]
            step = step._replace(nuggets=nuggets[: self._carried], read=step.end)
            reply_tokens += LIKELY_TOKENS_A_NUGGET * len(step.nuggets)
        return asked, reply_tokens, self._finished(step)

    def _key(self, step: _Step) -> str:
        passages = [(passage.id, passage.text) for passage, _ in step.brief.passages]
        start = [nugget.text for nugget in step.brief.start]
        return digest_of(
            [self.source.fingerprint, step.brief.question, start, passages, step.read, *step.brief.history]
        )

    def _resumed(self, step: _Step) -> _Step:
        while step.read < step.end and (after := calls.cached_result(self._db, self._key(step))):
            step = _Step(step.brief, *msgspec.convert(after, tuple[list[Nugget], int, int]))
        return step

    def _request(self, step: _Step) -> ChatRequest:
        brief = step.brief
        number = {passage.id: at for at, (passage, _) in enumerate(brief.passages, 1)}
        data: dict[str, Any] = {"history": brief.history} if brief.history else {}
        data["question"] = brief.question
        data |= {"fixed": [nugget.text for nugget in brief.start]} if brief.start else {}
        data["nuggets"] = [
            {
                "text": n.text,
                "importance": "vital" if n.vital else "okay",
                "sources": [number[s] for s in n.passages],
            }
            for n in step.nuggets
        ]
        data["passages"] = {number[p.id]: p.text for p, _ in brief.passages[step.read : step.end]}
        room = REPLY_TOKENS * self._carried // (MOST_KEPT + SPARE)
        return ChatRequest(self._instructions, as_data(data), room, _SCHEMA)

    def _finished(self, step: _Step) -> list[Nugget]:
        """Vital nuggets first, otherwise in the model's order. By default an extended list may use the spare places."""
        start = step.brief.start
        if not (start or step.nuggets or step.brief.has_answer):
            return [Nugget(NO_ANSWER, True)]
        room = max((self._most or (self._carried if start else MOST_KEPT)) - len(start), 0)
        return [*start, *sorted(step.nuggets, key=lambda nugget: not nugget.vital)[:room]]


def _read_nuggets(step: _Step, reply: ChatReply, most: int) -> list[Nugget] | Failure:
    if reply.failure:
        return reply.failure
    try:
        entries = json_in(reply.content).get("nuggets")
        if not isinstance(entries, list):
            raise ValueError("it has no list of nuggets")
        if step.nuggets and not entries:
            raise ValueError("it drops every nugget")
        merged: dict[str, Nugget] = {}
        for nugget in (_nugget(step, entry) for entry in entries):
            first = merged.get(key := digest_of(nugget.text.casefold()), nugget)
            merged[key] = Nugget(
                first.text, first.vital, tuple(dict.fromkeys(first.passages + nugget.passages))
            )
    except ValueError as error:
        return unreadable(error)
    fixed = {digest_of(nugget.text.casefold()) for nugget in step.brief.start}
    return [nugget for key, nugget in merged.items() if key not in fixed][:most]


def _nugget(step: _Step, entry: Any) -> Nugget:
    match entry:
        case {"text": str(text), "importance": str(importance), "sources": list(numbers)}:
            pass
        case _:
            raise ValueError("a nugget lacks its text, importance or sources")
    if words(text) in ([], ["the", "fact"]) or importance.lower() not in ("vital", "okay"):
        raise ValueError("a nugget is empty, copies the example, or is neither vital nor okay")
    shown = {
        str(number): passage.id for number, (passage, _) in enumerate(step.brief.passages[: step.end], 1)
    }
    if not numbers or any(str(number) not in shown for number in numbers):
        raise ValueError("a nugget has no source, or one that was not among the passages")
    text = " ".join(well_formed(text).split())
    return Nugget(text, importance.lower() == "vital", tuple(shown[str(number)] for number in numbers))
