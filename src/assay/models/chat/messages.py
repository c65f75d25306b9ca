"""These records hold a request to a chat server, and its reply."""

import re
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from assay.records import Call, Failure, History, digest_of

MAX_ATTEMPTS = 5  # for each item, not counting requests that were throttled or had a parameter refused
TRANSIENT_CAUSES = ("throttled", "busy", "transport", "timeout", "adapted")  # the dispatcher resends these
UNSPACED_CHARACTER = r"[\u3040-\u9fff\uac00-\ud7af]"  # Chinese, Japanese and Korean


class ChatRequest(Struct, frozen=True, dict=True):
    """A request holds the prompt and the state of its retries. Batch files store it in the study as JSON."""

    instructions: str  # the system prompt, which does not vary, so that the server's prefix cache hits
    data: str  # the user's message
    reply_tokens: int  # the token budget of the reply, if the model does not reason
    schema: dict[str, Any] | None = None
    attempt: int = 1
    growth: int = 1  # the multiple of `reply_tokens` to allow, raised after truncated replies
    is_answer: bool = field(default=False, name="may_be_cut")  # an answer under test may end at its limit
    history: History = ()  # sent as separate messages, before `data`
    wants_logprobs: bool = False

    @property
    def digest(self) -> str:
        return digest_of([self.instructions, self.data, self.schema, *map(str, self.history)])

    @property
    def text(self) -> str:
        return " ".join([self.instructions, *(message.content for message in self.history), self.data])

    @cached_property
    def likely_tokens(self) -> int:
        """Estimate the prompt's tokens from its words and punctuation, since the tokenizer is unknown."""
        text = self.text
        marks = sum(map(text.count, (". ", ", ", ": ", ' "')))
        unspaced = 0 if text.isascii() else len(re.findall(UNSPACED_CHARACTER * 2, text))
        return round(1.15 * (len(text.split()) + marks + unspaced)) + 20


class ChatReply(Struct, frozen=True):
    content: str = ""  # empty unless the reply ended normally
    failure: Failure | None = None
    call: Call | None = None  # None if the server did no work
    wait: float | None = None  # seconds that the server asked us to wait
    digits: dict[int, dict[int, float]] = {}  # for each position of a digit in `content`, its distribution
