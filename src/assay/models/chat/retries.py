"""Whether to ask again after a reply that could not be used, and how."""

import math
from typing import NamedTuple

from msgspec.structs import replace

from assay.models.chat.client import ChatClient
from assay.models.chat.cut_prompts import PADDING
from assay.models.chat.messages import MOST_ATTEMPTS, WORTH_RESENDING, ChatRequest
from assay.records import Failure


class Retry(NamedTuple):
    attempt: int
    growth: int
    reminder: str

    def applied_to(self, request: ChatRequest) -> ChatRequest:
        return replace(request, attempt=self.attempt, growth=self.growth, data=request.data + self.reminder)


def plan_retry(
    client: ChatClient, request: ChatRequest, failure: Failure, *, can_split: bool
) -> Retry | None:
    if request.attempt >= MOST_ATTEMPTS or failure.cause in WORTH_RESENDING:
        return None
    attempt = request.attempt + 1
    if failure.cause == "truncated" and client.parameters.can_grow(request):
        room = 4 * client.parameters.reply_limit(request)
        room = max(room, client.settings.reply_tokens) if attempt == MOST_ATTEMPTS else room
        return Retry(attempt, math.ceil(room / request.reply_tokens), "")
    if can_split or failure.cause == "aborted":
        return Retry(attempt, request.growth, "")
    if failure.cause in ("unreadable", "empty"):
        # At temperature 0 the same prompt would get the same reply.
        return Retry(
            attempt, request.growth, f"\n\nAttempt {attempt}. Reply with JSON alone, in the form given."
        )
    if failure.cause == "perhaps cut":
        return Retry(attempt, request.growth, PADDING)
    return None
