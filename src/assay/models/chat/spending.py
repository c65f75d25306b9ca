"""What a command has spent, and whether more requests could take it past a cap."""

from collections.abc import Sequence

from assay.models.chat.messages import Request
from assay.records import Call
from assay.settings import Settings


class Spending:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tokens, self._cost = 0, 0.0
        # The most that a call has used beyond what it should have: some servers do not hold thinking to the limit.
        self._prompt_overrun = self._reply_overrun = 0

    @property
    def is_capped(self) -> bool:
        return self._settings.token_cap is not None or self._settings.cost_cap is not None

    def add(self, call: Call, request: Request, reply_limit: int) -> None:
        self._tokens += call.prompt_tokens + call.reply_tokens
        self._cost += call.cost or 0
        if self.is_capped:
            self._prompt_overrun = max(self._prompt_overrun, call.prompt_tokens - _longest_prompt(request))
            self._reply_overrun = max(self._reply_overrun, call.reply_tokens - reply_limit)

    def cap_passed_by(self, requests: Sequence[tuple[Request, int]]) -> str | None:
        """The cap that these requests, each with its reply's limit, would pass at their longest."""
        settings = self._settings
        # Twice the overrun, as the next may be the largest yet.
        prompts = sum(_longest_prompt(request) + 2 * self._prompt_overrun for request, _ in requests)
        replies = sum(limit + 2 * self._reply_overrun for _, limit in requests)
        if settings.token_cap is not None and self._tokens + prompts + replies > settings.token_cap:
            return f"cap of {settings.token_cap:,} tokens, with {self._tokens:,} spent"
        cost = self._cost + (settings.cost(prompts, replies) or 0)
        if settings.cost_cap is not None and cost > settings.cost_cap:
            return f"cost cap of {settings.cost_cap:g}, with {self._cost:.4g} spent"
        return None


def _longest_prompt(request: Request) -> int:
    return 2 * request.likely_tokens
