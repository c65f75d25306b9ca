"""Count the tokens and money that a command spends, and check them against its caps."""

import threading
from collections.abc import Iterable

from assay.models.chat.messages import ChatRequest
from assay.records import Call
from assay.settings import Settings
from assay.wording import argument, counted


class Spending:
    """This counts a client's spending. Each `limit` is the cap on reply tokens that a request stated, if any."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.is_capped = settings.token_cap is not None or settings.cost_cap is not None
        self._tokens, self._cost, self._lost_requests = 0, 0.0, 0
        # These are the largest excesses over the expected tokens. Some servers let thinking pass the limit.
        self._prompt_overrun = self._reply_overrun = 0
        self._has_thought = False
        self._lock = threading.Lock()

    def add(self, call: Call, request: ChatRequest, limit: int | None, thinking_tokens: int) -> None:
        with self._lock:
            self._tokens += call.prompt_tokens + call.reply_tokens
            self._cost += call.cost or 0
            self._has_thought |= thinking_tokens > 0
            if self.is_capped:
                self._prompt_overrun = max(self._prompt_overrun, call.prompt_tokens - _prompt_bound(request))
                self.expect_overrun(call.reply_tokens - (limit or self._settings.reply_tokens))

    def add_lost(self, request: ChatRequest, limit: int | None) -> None:
        """Count the worst case for a request that the server may bill, but did not report on."""
        prompt, reply = self._worst_case(request, limit)
        with self._lock:
            self._tokens += prompt + reply
            self._cost += self._settings.highest_cost(prompt, reply)
            self._lost_requests += 1

    def expect_overrun(self, reply_tokens: int) -> None:
        """Allow for a server that has let a reply run this many tokens past its limit."""
        self._reply_overrun = max(self._reply_overrun, reply_tokens)

    def reason_to_stop(self, requests: Iterable[tuple[ChatRequest, int | None]]) -> str | None:
        """Return a message if these (request, limit) pairs would pass a cap in the worst case."""
        settings = self._settings
        sizes = [self._worst_case(request, limit) for request, limit in requests]
        # Near a cap, requests to a model that thinks go one at a time, so that only one of them can overrun.
        floor = settings.reply_tokens if len(sizes) > 1 and (self._has_thought or self._reply_overrun) else 0
        prompts, replies = sum(prompt for prompt, _ in sizes), sum(max(reply, floor) for _, reply in sizes)
        caps = (
            ("cap of {:,} tokens", ",", settings.token_cap, self._tokens, prompts + replies),
            (
                "cost cap of {:g}",
                ".4g",
                settings.cost_cap,
                self._cost,
                settings.highest_cost(prompts, replies),
            ),
        )
        for name, spec, cap, spent, needed in caps:
            if cap is None or spent + needed <= cap:
                continue
            if spent > cap:
                return (
                    f"Stopped past the {name.format(cap)}, with {spent:{spec}} spent, as the server let a reply "
                    "run far beyond its limit. Have the model reason less."
                )
            stopped = f"Stopped short of the {name.format(cap)}"
            if not spent:
                return f"{stopped}, as one request could take {needed:{spec}}. Raise the cap."
            if self._lost_requests:
                return (
                    f"{stopped}, with up to {spent:{spec}} spent. That counts "
                    f"{counted(self._lost_requests, 'request')} with no whole reply, which may still be billed. "
                    f"Check the server and {argument('timeout')}, and run again."
                )
            return f"{stopped}, with {spent:{spec}} spent. Run again to carry on."
        return None

    def _worst_case(self, request: ChatRequest, limit: int | None) -> tuple[int, int]:
        """Return the most prompt and reply tokens to expect, allowing for twice the largest overrun so far."""
        reply = limit or self._settings.reply_tokens
        return _prompt_bound(request) + 2 * self._prompt_overrun, reply + 2 * self._reply_overrun


def _prompt_bound(request: ChatRequest) -> int:
    """Bound a prompt's tokens by its words, or by its bytes for code and other text with few spaces."""
    return max(2 * request.likely_tokens, len(request.text.encode(errors="surrogatepass")) // 2)
