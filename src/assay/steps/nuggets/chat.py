"""Draft nuggets with a chat model as the track does: each prompt has ten passages, and the list so far."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import msgspec

from assay.data.store import calls
from assay.data.store.database import Database
from assay.data.store.labels import use_source
from assay.data.store.nuggets import RUBRIC
from assay.models.chat.client import ChatClient
from assay.models.chat.dispatcher import Dispatcher
from assay.models.chat.messages import ChatRequest
from assay.models.chat.prompts import as_data, object_schema, prompt_text
from assay.models.chat.retries import plan_retry
from assay.records import NO_ANSWER, Failure, JudgeVersion, Nugget, digest_of, well_formed
from assay.steps.json_replies import parse_reply
from assay.steps.nuggets.inputs import DraftInput, placeholder_nuggets
from assay.text.terms import words

PASSAGES_PER_PROMPT = 10
DEFAULT_NUGGETS, SPARE_NUGGETS = 20, 10  # as in the track; the spare ones are dropped at the end
REPLY_TOKENS = 2000  # for a list of that length
LIKELY_TOKENS_PER_NUGGET = 30

_EXAMPLE = {"text": "the fact", "importance": "vital", "sources": [1]}
_NUGGET_SCHEMA = object_schema(
    text={"type": "string"},
    importance={"type": "string", "enum": ["vital", "okay"]},
    sources={"type": "array", "items": {"type": "integer"}},
)
_SCHEMA = object_schema(nuggets={"type": "array", "items": _NUGGET_SCHEMA})


class _WrittenNugget(msgspec.Struct):
    text: str
    importance: str
    sources: list[int | str]


class _State(NamedTuple):
    """A state holds a topic's nuggets from its first `read` passages. The next prompt adds up to `size` passages."""

    given: DraftInput
    nuggets: list[Nugget]
    read: int = 0
    size: int = PASSAGES_PER_PROMPT

    @property
    def end(self) -> int:
        return min(self.read + self.size, len(self.given.passages))


class ChatDrafter:
    """The drafter caches each reply in the study, so a topic that was stopped or failed resumes where it was."""

    def __init__(self, client: ChatClient, db: Database, limit: int | None) -> None:
        self._client, self._db = client, db
        self._limit, self._carried = limit, (limit or DEFAULT_NUGGETS) + SPARE_NUGGETS
        prompt = prompt_text(client.settings.prompts, "nuggets").replace("$most", str(self._carried))
        self._instructions = (
            f"{prompt}\nSources are the numbers of the passages that state "
            f"the fact. Reply with JSON alone, in this form:\n{json.dumps({'nuggets': [_EXAMPLE]})}"
        )
        settings = client.identity | {"prompt": self._instructions} | ({"most": limit} if limit else {})
        self.source = JudgeVersion(f"openai:{client.model}", RUBRIC, True, settings)

    def draft_all(self, inputs: Sequence[DraftInput]) -> Iterator[tuple[str, list[Nugget] | Failure]]:
        states = [self._resumed(_State(given, [])) for given in inputs]
        yield from ((s.given.topic, self._final_list(s)) for s in states if s.read == s.end)
        dispatcher = Dispatcher(self._client, ((s, self._request(s)) for s in states if s.read < s.end))
        for state, request, reply in dispatcher:
            result = parse_reply(reply.failure or reply.content, partial(_read_nuggets, state))
            with self._db.transaction():
                if reply.call:
                    calls.add_call(self._db, use_source(self._db, self.source), reply.call)
                if not isinstance(result, Failure):
                    following = [result[: self._carried], state.end, state.size]
                    calls.cache_result(self._db, self._cache_key(state), following)
            if isinstance(result, Failure):
                count = state.end - state.read
                can_split = count > 1 and result.cause in ("too long", "filtered", "refused")
                if retry := plan_retry(self._client, request, result, can_split=can_split):
                    state = state._replace(size=count // 2) if can_split else state
                    dispatcher.submit(state, retry.applied_to(self._request(state)))
                else:
                    yield state.given.topic, result
                continue
            state = self._resumed(state)
            if state.read < state.end:
                dispatcher.submit(state, self._request(state))
            else:
                yield state.given.topic, self._final_list(state)

    def dry_run(self, given: DraftInput) -> tuple[list[ChatRequest], int, list[Nugget]]:
        """Return the requests that are left, their likely reply tokens, and a list that ends in placeholders."""
        state, requests, reply_tokens = self._resumed(_State(given, [])), [], 0
        while state.read < state.end:
            requests.append(self._request(state))
            nuggets = [*state.nuggets, *placeholder_nuggets(given.passages[state.read : state.end])]
            state = state._replace(nuggets=nuggets[: self._carried], read=state.end)
            reply_tokens += LIKELY_TOKENS_PER_NUGGET * len(state.nuggets)
        return requests, reply_tokens, self._final_list(state)

    def _cache_key(self, state: _State) -> str:
        given = state.given
        passages, start = [(p.id, p.text) for p, _ in given.passages], [nugget.text for nugget in given.start]
        inputs = [given.question, start, passages, state.read, *given.history]
        return digest_of([self.source.fingerprint, *inputs])

    def _resumed(self, state: _State) -> _State:
        while state.read < state.end and (cached := calls.cached_result(self._db, self._cache_key(state))):
            state = _State(state.given, *msgspec.convert(cached, tuple[list[Nugget], int, int]))
        return state

    def _request(self, state: _State) -> ChatRequest:
        given = state.given
        numbers = {passage.id: number for number, (passage, _) in enumerate(given.passages, 1)}
        data: dict[str, Any] = {"history": given.history} if given.history else {}
        data["question"] = given.question
        data |= {"fixed": [nugget.text for nugget in given.start]} if given.start else {}
        data["nuggets"] = [
            _WrittenNugget(n.text, "vital" if n.vital else "okay", [numbers[id] for id in n.passages])
            for n in state.nuggets
        ]
        data["passages"] = {numbers[p.id]: p.text for p, _ in given.passages[state.read : state.end]}
        reply_tokens = REPLY_TOKENS * self._carried // (DEFAULT_NUGGETS + SPARE_NUGGETS)
        return ChatRequest(self._instructions, as_data(msgspec.to_builtins(data)), reply_tokens, _SCHEMA)

    def _final_list(self, state: _State) -> list[Nugget]:
        """Put vital nuggets first, and drop the excess. By default an extended list may use the spare places."""
        start = state.given.start
        if not (start or state.nuggets or state.given.has_answer):
            return [Nugget(NO_ANSWER, True)]
        places = max((self._limit or (self._carried if start else DEFAULT_NUGGETS)) - len(start), 0)
        return [*start, *sorted(state.nuggets, key=lambda nugget: not nugget.vital)[:places]]


def _read_nuggets(state: _State, reply: dict[str, Any]) -> list[Nugget]:
    """Check a reply's nuggets, merge those with the same text, and leave out those that the list started with."""
    entries = msgspec.convert(reply.get("nuggets"), list[_WrittenNugget])
    if state.nuggets and not entries:
        raise ValueError("it drops every nugget")
    shown = {str(number): p.id for number, (p, _) in enumerate(state.given.passages[: state.end], 1)}
    merged: dict[str, Nugget] = {}
    for entry in entries:
        if words(entry.text) in ([], ["the", "fact"]) or entry.importance.lower() not in ("vital", "okay"):
            raise ValueError("a nugget is empty, copies the example, or is neither vital nor okay")
        if not entry.sources or any(str(number) not in shown for number in entry.sources):
            raise ValueError("a nugget has no source, or one that was not among the passages")
        text = " ".join(well_formed(entry.text).split())
        first = merged.get(digest_of(text.casefold()), Nugget(text, entry.importance.lower() == "vital"))
        sources = dict.fromkeys([*first.passages, *(shown[str(number)] for number in entry.sources)])
        merged[digest_of(text.casefold())] = Nugget(first.text, first.vital, tuple(sources))
    fixed = {digest_of(nugget.text.casefold()) for nugget in state.given.start}
    return [nugget for digest, nugget in merged.items() if digest not in fixed]
