"""Whether to ask again after a reply that could not be used, and how."""

from typing import NamedTuple

from msgspec.structs import replace

from assay.models.chat.client import ChatClient
from assay.models.chat.messages import MOST_ATTEMPTS, Request
from assay.records import Failure

WORTH_RESENDING = ("busy", "transport", "timeout", "adapted")
"""Faults that are the server's. The dispatcher itself sends those requests again."""


class Retry(NamedTuple):
    attempt: int
    growth: int
    reminder: str

    def applied_to(self, request: Request) -> Request:
        return replace(request, attempt=self.attempt, growth=self.growth, data=request.data + self.reminder)


def second_try(client: ChatClient, request: Request, failure: Failure, *, can_split: bool) -> Retry | None:
    if request.attempt >= MOST_ATTEMPTS or failure.cause in WORTH_RESENDING:
        return None
    attempt, limit = request.attempt + 1, client.reply_limit(request)
    if failure.cause == "truncated" and limit < client.settings.reply_tokens:
        return Retry(attempt, 4 * limit // request.reply_tokens, "")
    if can_split:
        return Retry(attempt, request.growth, "")
    if failure.cause in ("unreadable", "empty"):
        # At temperature 0 the same prompt would get the same reply.
        return Retry(
            attempt, request.growth, f"\n\nAttempt {attempt}. Reply with JSON alone, in the form given."
        )
    return None
