"""What a command has spent, and whether more requests could take it past a cap."""

from collections.abc import Sequence

from assay.models.chat.messages import ChatRequest
from assay.records import Call
from assay.settings import Settings
from assay.wording import counted


class Spending:
    """A reply's limit is the one that its request states, and None where that states none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tokens, self._cost, self._lost = 0, 0.0, 0
        # The most that a call has used beyond what it should have: some servers do not hold thinking to the limit.
        self._prompt_overrun = self._reply_overrun = 0
        self._has_thought = False

    @property
    def is_capped(self) -> bool:
        return self._settings.token_cap is not None or self._settings.cost_cap is not None

    def add(self, call: Call, request: ChatRequest, reply_limit: int | None, thinking_tokens: int) -> None:
        self._tokens += call.prompt_tokens + call.reply_tokens
        self._cost += call.cost or 0
        self._has_thought |= thinking_tokens > 0
        if self.is_capped:
            self._prompt_overrun = max(self._prompt_overrun, call.prompt_tokens - _longest_prompt(request))
            self.expect_overrun(call.reply_tokens - (reply_limit or self._settings.reply_tokens))

    def add_lost(self, request: ChatRequest, reply_limit: int | None) -> None:
        """Count a request at its longest, as the server may have worked on it and has not said how much."""
        prompt, reply = self._longest(request, reply_limit)
        self._tokens += prompt + reply
        self._cost += self._settings.highest_cost(prompt, reply)
        self._lost += 1

    def expect_overrun(self, reply_tokens: int) -> None:
        """Allow for a server that has let a reply run this far past its limit."""
        self._reply_overrun = max(self._reply_overrun, reply_tokens)

    def cap_passed_by(self, requests: Sequence[tuple[ChatRequest, int | None]]) -> str | None:
        """Return why to stop, if these requests, each with its reply's limit, would pass a cap at their longest."""
        settings = self._settings
        sizes = [self._longest(request, limit) for request, limit in requests]
        # Thinking may not be held to the limit. Near a cap, such requests go singly, so that only one can overrun.
        least = settings.reply_tokens if len(sizes) > 1 and (self._has_thought or self._reply_overrun) else 0
        prompts, replies = sum(prompt for prompt, _ in sizes), sum(max(reply, least) for _, reply in sizes)
        if settings.token_cap is not None and self._tokens + prompts + replies > settings.token_cap:
            cap, is_passed = f"cap of {settings.token_cap:,} tokens", self._tokens > settings.token_cap
            return self._reason(cap, f"{self._tokens:,}", f"{prompts + replies:,}", is_passed)
        cost = settings.highest_cost(prompts, replies)
        if settings.cost_cap is not None and self._cost + cost > settings.cost_cap:
            cap, is_passed = f"cost cap of {settings.cost_cap:g}", self._cost > settings.cost_cap
            return self._reason(cap, f"{self._cost:.4g}", f"{cost:.4g}", is_passed)
        return None

    def _longest(self, request: ChatRequest, reply_limit: int | None) -> tuple[int, int]:
        """Return the most prompt and reply tokens to expect. The next overrun may be the largest yet."""
        reply = reply_limit or self._settings.reply_tokens
        return _longest_prompt(request) + 2 * self._prompt_overrun, reply + 2 * self._reply_overrun

    def _reason(self, cap: str, spent: str, needed: str, is_passed: bool) -> str:
        if is_passed:
            return (
                f"Stopped past the {cap}, with {spent} spent, as the server let a reply run far beyond its limit. "
                "Have the model reason less."
            )
        if spent == "0":
            return f"Stopped short of the {cap}, as one request could take {needed}. Raise the cap."
        if self._lost:
            return (
                f"Stopped short of the {cap}, with up to {spent} spent. That counts {counted(self._lost, 'request')} "
                "with no whole reply, which may still be billed. Check the server and --timeout, and run again."
            )
        return f"Stopped short of the {cap}, with {spent} spent. Run again to carry on."


def _longest_prompt(request: ChatRequest) -> int:
    """Go by its words; or by its bytes, for code, numbers and other text with few spaces."""
    return max(2 * request.likely_tokens, len(request.text.encode(errors="replace")) // 2)
