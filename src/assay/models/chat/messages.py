"""A request to a chat server, and its reply."""

import re
from functools import cached_property
from typing import Any

from msgspec import Struct

from assay.records import Call, Failure, History, digest_of

MOST_ATTEMPTS = 5
"""Requests that one item may be part of, besides those that were throttled or had a parameter refused."""

WORTH_RESENDING = ("throttled", "busy", "transport", "timeout", "adapted")
"""Faults that are the server's. The dispatcher itself sends those requests again."""

_UNSPACED = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]{2}")  # scripts that put no spaces between words


class ChatRequest(Struct, frozen=True, dict=True):
    instructions: str  # the same from request to request, and first, so that prefix caches hit
    data: str
    reply_tokens: int  # room for the reply, if the model does not reason
    schema: dict[str, Any] | None = None
    attempt: int = 1
    growth: int = 1  # how many times `reply_tokens` to allow, after replies were cut short
    may_be_cut: bool = False  # the reply is an answer under test, which its limit ends as it may
    history: History = ()  # sent as messages of their own, before `data`
    wants_logprobs: bool = False

    @property
    def digest(self) -> str:
        return digest_of([self.instructions, self.data, self.schema, *map(str, self.history)])

    @property
    def text(self) -> str:
        return " ".join([self.instructions, *(message.content for message in self.history), self.data])

    @cached_property
    def likely_tokens(self) -> int:
        text = self.text
        marks = sum(map(text.count, (". ", ", ", ": ", ' "')))
        unspaced = 0 if text.isascii() else len(_UNSPACED.findall(text))
        return round(1.15 * (len(text.split()) + marks + unspaced)) + 20


class ChatReply(Struct, frozen=True):
    content: str = ""  # only of a reply that ended normally
    failure: Failure | None = None
    call: Call | None = None  # None where the server did no work
    wait: float | None = None  # seconds that the server asked us to wait
    digits: dict[int, dict[int, float]] = {}  # by position in `content`, each digit's probability there
