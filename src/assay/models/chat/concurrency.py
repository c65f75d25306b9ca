"""How many requests to have in flight: more while the server keeps up, fewer when it refuses or slows."""

SLOW = 3  # times the best latency seen; beyond it, more requests only lengthen the server's queue
JITTER = 0.05  # seconds of latency that mean nothing
SMOOTHING = 0.2
CALM = 12  # after a pause, hold the limit for this many times its length, so that probing costs little


class Pace:
    def __init__(self, most: int) -> None:
        self.paused_until = 0.0
        self._most = most
        self._limit = 1.0  # one at first, so that a wrong key or a refused parameter costs one request
        self._is_doubling = True
        self._held_until = 0.0
        self._latency = self._best = 0.0

    @property
    def limit(self) -> int:
        return int(self._limit)

    def answered(self, limit_when_sent: int, seconds: float, now: float) -> None:
        if limit_when_sent == 1:  # it waited for no other, so that is what this work takes now
            self._latency = self._best = seconds
        self._latency += SMOOTHING * (seconds - self._latency)
        self._best = min(self._best, self._latency)
        if self._latency > SLOW * self._best + JITTER:
            self._limit, self._is_doubling = max(self._limit - 0.5, 1), False
        elif now >= self._held_until:
            self._limit = min(self._limit + (1 if self._is_doubling else 1 / self._limit), self._most)

    def refused(self, limit_when_sent: int, still_in_flight: int, wait: float | None, now: float) -> None:
        """The server took the requests that are still in flight, so that many is about its limit."""
        self._limit = max(min(self._limit, max(still_in_flight, limit_when_sent // 2)), 1)
        self._is_doubling = False
        self._held_until = max(self._held_until, now + CALM * max(wait or 0, self._latency))

    def pause(self, seconds: float, now: float) -> None:
        self.paused_until = max(self.paused_until, now + seconds)
