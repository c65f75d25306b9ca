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
        """Why to stop, if these requests, each with its reply's limit, would pass a cap at their longest."""
        settings = self._settings
        # Twice the overrun, as the next may be the largest yet.
        prompts = sum(_longest_prompt(request) + 2 * self._prompt_overrun for request, _ in requests)
        replies = sum(limit + 2 * self._reply_overrun for _, limit in requests)
        if settings.token_cap is not None and self._tokens + prompts + replies > settings.token_cap:
            cap = f"cap of {settings.token_cap:,} tokens"
            return _reason(
                cap, f"{self._tokens:,}", f"{prompts + replies:,}", self._tokens > settings.token_cap
            )
        cost = settings.cost(prompts, replies) or 0
        if settings.cost_cap is not None and self._cost + cost > settings.cost_cap:
            cap = f"cost cap of {settings.cost_cap:g}"
            return _reason(cap, f"{self._cost:.4g}", f"{cost:.4g}", self._cost > settings.cost_cap)
        return None


def _reason(cap: str, spent: str, needed: str, is_passed: bool) -> str:
    if is_passed:
        return (
            f"Stopped past the {cap}, with {spent} spent, as replies ran far beyond their limit. That can recur "
            "if you run again: have the model reason less, and give --concurrency 1."
        )
    if spent == "0":
        return f"Stopped short of the {cap}, as one request could take {needed}. Raise the cap."
    return f"Stopped short of the {cap}, with {spent} spent. Run again to carry on."


def _longest_prompt(request: Request) -> int:
    return 2 * request.likely_tokens
