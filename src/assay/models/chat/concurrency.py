"""The number of concurrent requests rises while the server keeps up, and falls when it refuses or slows down."""

SLOWDOWN_FACTOR = 3  # above this multiple of the best latency, more requests only lengthen the server's queue
JITTER_SECONDS = 0.05
SMOOTHING = 0.2  # the weight of the newest latency in the moving average
HOLD_FACTOR = 12  # after a refusal, the limit is held for this many times the wait, so probing costs little


class ConcurrencyLimit:
    def __init__(self, maximum: int) -> None:
        self._maximum = maximum
        self._limit = 1.0  # so that a wrong key or a refused parameter costs only one request
        self._is_doubling = True
        self._held_until = self._latency = self._best_latency = 0.0

    @property
    def limit(self) -> int:
        return int(self._limit)

    def answered(self, limit_when_sent: int, seconds: float, now: float) -> None:
        if limit_when_sent == 1:  # the request was not queued, so its latency is the new baseline
            self._latency = self._best_latency = seconds
        self._latency += SMOOTHING * (seconds - self._latency)
        self._best_latency = min(self._best_latency, self._latency)
        if self._latency > SLOWDOWN_FACTOR * self._best_latency + JITTER_SECONDS:
            self._limit, self._is_doubling = max(self._limit - 0.5, 1), False
        elif now >= self._held_until:
            self._limit = min(self._limit + (1 if self._is_doubling else 1 / self._limit), self._maximum)

    def refused(self, limit_when_sent: int, still_in_flight: int, wait: float | None, now: float) -> None:
        """Lower the limit to about the number of requests that the server did accept."""
        self._limit = max(min(self._limit, max(still_in_flight, limit_when_sent // 2)), 1)
        self._is_doubling = False
        self._held_until = max(self._held_until, now + HOLD_FACTOR * max(wait or 0, self._latency))
