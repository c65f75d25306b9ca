"""Send many requests concurrently. Threads only wait for the server; the caller's thread makes every decision."""

import heapq
import itertools
import queue
import random
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from assay.errors import Stopped
from assay.models.chat.client import ChatClient
from assay.models.chat.concurrency import ConcurrencyLimit
from assay.models.chat.messages import MAX_ATTEMPTS, TRANSIENT_CAUSES, ChatReply, ChatRequest
from assay.models.chat.retries import plan_retry
from assay.progress import log
from assay.records import Failure

T = TypeVar("T")

MAX_WAIT_SECONDS = 300  # a server that asks for a longer wait stops the job
FIRST_BACKOFF_SECONDS = 0.5
MAX_FAILURES_IN_A_ROW = 40
MAX_THROTTLED_IN_A_ROW = 10  # the pauses between these add up to two minutes
_SERVER_FAULTS = ("busy", "transport", "timeout", "rejected", "aborted")


def throttled_pause(in_a_row: int, wait: float | None) -> float:
    """Return the seconds to pause after a 429. The server's own `wait` is used until it proves too short."""
    backoff = FIRST_BACKOFF_SECONDS * min(2.0 ** (in_a_row - 1), 60)
    return wait if wait is not None and in_a_row < 3 else max(backoff, wait or 0)


class _Queued(NamedTuple, Generic[T]):
    due: float
    number: int  # unique, so the heap never compares the later fields
    ticket: T
    request: ChatRequest
    last_reply: ChatReply | None  # the failure to report if the job stops before this is resent


class _Sent(NamedTuple, Generic[T]):
    ticket: T
    request: ChatRequest
    concurrency: int
    started: float
    reply_limit: int | None


class Dispatcher(Generic[T]):
    """A dispatcher sends (ticket, request) pairs, and yields each ticket with its last request and reply.

    The caller may `submit` more while it iterates. No request starts while the caller holds a reply, so a
    killed job loses only the requests in flight.
    """

    def __init__(self, client: ChatClient, work: Iterable[tuple[T, ChatRequest]]) -> None:
        self._client, self._new_work = client, iter(work)
        self._concurrency = ConcurrencyLimit(client.settings.concurrency)
        self._heap: list[_Queued[T]] = []
        # Throttled requests go last, so that a request too large for the rate limit does not block the rest.
        self._throttled: deque[tuple[T, ChatRequest, ChatReply]] = deque()
        self._in_flight: dict[int, _Sent[T]] = {}
        self._results: queue.SimpleQueue[tuple[int, ChatReply | BaseException, float]] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._paused_until = 0.0
        self._failures_in_a_row = self._throttled_in_a_row = 0
        self._has_warned = False
        self._stop: BaseException | None = None

    def submit(
        self, ticket: T, request: ChatRequest, delay: float = 0, last: ChatReply | None = None
    ) -> None:
        due = time.monotonic() + delay
        heapq.heappush(self._heap, _Queued(due, next(self._numbers), ticket, request, last))

    def retry(self, ticket: T, request: ChatRequest, failure: Failure) -> bool:
        """Queue another attempt after an unusable reply. Return False if no attempt would help."""
        retry = plan_retry(self._client, request, failure, can_split=False)
        if retry:
            self.submit(ticket, retry.applied_to(request))
        return retry is not None

    def __iter__(self) -> Iterator[tuple[T, ChatRequest, ChatReply]]:
        while (pause := self._start_due()) is not None or self._in_flight:
            try:
                # The wait is short, because on Windows Ctrl-C cannot interrupt it.
                number, reply, ended = self._results.get(timeout=min(pause or 1, 1))
            except queue.Empty:
                continue
            sent = self._in_flight.pop(number)
            if isinstance(reply, BaseException):
                self._stop = self._stop or reply  # requests in flight are paid for, so wait for them
                continue
            self._adjust_pace(sent, reply, ended)
            if not self._resend(sent, reply, ended):
                yield sent.ticket, sent.request, reply
            while self._throttled and self._throttled_in_a_row >= MAX_THROTTLED_IN_A_ROW:
                yield self._throttled.popleft()
        if self._stop:
            yield from ((q.ticket, q.request, q.last_reply) for q in sorted(self._heap) if q.last_reply)
            raise self._stop

    def _start_due(self) -> float | None:
        """Start the requests that are due. Return the seconds until the next is, or None to wait for a reply."""
        # While the server throttles everything, a single request at a time probes it.
        limit = 1 if self._throttled_in_a_row else self._concurrency.limit
        parameters, spending = self._client.parameters, self._client.spending
        while not self._stop and len(self._in_flight) < limit:
            now = time.monotonic()
            self._queue_next(now)
            if not self._heap:
                break
            due, number, ticket, request, _ = self._heap[0]
            pause = max(due, self._paused_until) - now
            if pause > 0:
                return pause
            request = parameters.sized(request)
            sent = _Sent(ticket, request, self._concurrency.limit, now, parameters.limit_sent(request))
            planned = ((each.request, each.reply_limit) for each in (*self._in_flight.values(), sent))
            reason = spending.reason_to_stop(planned) if spending.is_capped else None
            if reason:
                self._stop = None if self._in_flight else Stopped(reason)
                break
            heapq.heappop(self._heap)
            self._in_flight[number] = sent
            threading.Thread(target=self._send, args=(number, request), daemon=True).start()
        return None

    def _queue_next(self, now: float) -> None:
        """Put new work ahead of a retry that is not due yet, unless the server is failing anyway."""
        is_failing = self._failures_in_a_row >= 2 * self._concurrency.limit + 2
        if self._heap and (self._heap[0].due <= now or is_failing):
            return
        if work := next(self._new_work, None):
            self.submit(*work, delay=-1)
        elif self._throttled:
            ticket, request, _ = self._throttled.popleft()
            self.submit(ticket, request, delay=-1)

    def _send(self, number: int, request: ChatRequest) -> None:
        try:
            reply: ChatReply | BaseException = self._client.send(request)
        except BaseException as error:
            reply = error
        self._results.put((number, reply, time.monotonic()))

    def _adjust_pace(self, sent: _Sent[T], reply: ChatReply, now: float) -> None:
        """Update the concurrency and the pause from a reply, and stop the job if the server is down."""
        failure, wait = reply.failure, reply.wait or 0
        cause = failure.cause if failure else ""
        if reply.call and cause not in _SERVER_FAULTS:
            self._failures_in_a_row = 0
            self._concurrency.answered(sent.concurrency, now - sent.started, now)
        if cause != "throttled":
            self._throttled_in_a_row = 0
        if failure is None:
            return
        if (cause in ("throttled", "busy", "timeout") or wait) and not self._throttled_in_a_row:
            self._concurrency.refused(sent.concurrency, len(self._in_flight), wait, now)
        self._paused_until = max(self._paused_until, now + wait)
        # Errors while other requests are being served show the server's limit, not an outage.
        self._failures_in_a_row += cause in _SERVER_FAULTS and len(self._in_flight) < 2
        if wait > MAX_WAIT_SECONDS:
            self._halt(f"{failure.message} It asks for a wait of {wait:,.0f} s. Run again after that.")
        elif self._failures_in_a_row >= MAX_FAILURES_IN_A_ROW:
            self._halt(f"Stopped, as every request fails. {failure.message} Run again when that is fixed.")

    def _resend(self, sent: _Sent[T], reply: ChatReply, now: float) -> bool:
        """Queue the request again if its failure was transient, and return whether it was queued."""
        failure, request = reply.failure, sent.request
        if failure is None or failure.cause not in TRANSIENT_CAUSES or self._stop:
            return False
        if failure.cause == "throttled":
            self._throttled.append((sent.ticket, request, reply))
            if not self._in_flight:  # less concurrency cannot help, so the limit is on the rate
                self._back_off(failure, reply.wait, now)
        elif failure.cause == "adapted":  # each adaptation removes something, so this cannot loop
            self.submit(sent.ticket, request)
        elif request.attempt < MAX_ATTEMPTS:
            backoff = FIRST_BACKOFF_SECONDS * 2 ** (request.attempt - 1) * random.uniform(0.5, 1)
            request = replace(request, attempt=request.attempt + 1)
            self.submit(sent.ticket, request, backoff if reply.wait is None else 0, reply)
        else:
            return False
        return True

    def _back_off(self, failure: Failure, wait: float | None, now: float) -> None:
        self._throttled_in_a_row += 1
        if self._throttled_in_a_row < MAX_THROTTLED_IN_A_ROW:
            pause = throttled_pause(self._throttled_in_a_row, wait)
            self._paused_until = max(self._paused_until, now + pause)
            if pause > 4 * FIRST_BACKOFF_SECONDS and not self._has_warned:
                log.warning(f"{failure.message} Slowing down to its rate limit.")
                self._has_warned = True
        elif self._heap or any(True for _ in self._new_work):
            self._halt(f"Stopped, as the rate limit does not lift. {failure.message} Run again later.")

    def _halt(self, reason: str) -> None:
        self._stop = self._stop or Stopped(reason)
