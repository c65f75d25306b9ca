"""Decide whether and how to retry a request whose reply was unusable."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from assay.models.chat.client import ChatClient
from assay.models.chat.messages import MAX_ATTEMPTS, TRANSIENT_CAUSES, ChatRequest
from assay.models.chat.replies import PADDING
from assay.records import Failure


class Retry(NamedTuple):
    attempt: int
    growth: int
    suffix: str = ""

    def applied_to(self, request: ChatRequest) -> ChatRequest:
        return replace(request, attempt=self.attempt, growth=self.growth, data=request.data + self.suffix)


def plan_retry(
    client: ChatClient, request: ChatRequest, failure: Failure, *, can_split: bool
) -> Retry | None:
    """Return how to change the request for another attempt, or None if no attempt would help.

    `can_split` says that the caller will retry with fewer items in each request.
    """
    if request.attempt >= MAX_ATTEMPTS or failure.cause in TRANSIENT_CAUSES:
        return None
    attempt = request.attempt + 1
    if failure.cause == "truncated" and client.parameters.can_grow(request):
        budget = 4 * client.parameters.reply_limit(request)
        if attempt == MAX_ATTEMPTS:
            budget = max(budget, client.settings.reply_tokens)
        return Retry(attempt, math.ceil(budget / request.reply_tokens))
    if can_split or failure.cause == "aborted":
        return Retry(attempt, request.growth)
    # At temperature 0, the same prompt would get the same reply.
    reminder = f"\n\nAttempt {attempt}. Reply with JSON alone, in the form given."
    suffix = {"unreadable": reminder, "empty": reminder, "perhaps cut": PADDING}.get(failure.cause)
    return Retry(attempt, request.growth, suffix) if suffix else None
