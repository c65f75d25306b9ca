"""Many requests at once. Threads only wait on the server; every decision is made in the caller's thread."""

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
from assay.models.chat.concurrency import Pace
from assay.models.chat.messages import MOST_ATTEMPTS, WORTH_RESENDING, ChatReply, ChatRequest
from assay.models.chat.retries import plan_retry
from assay.progress import log
from assay.records import Failure

T = TypeVar("T")

LONGEST_WAIT = 300  # seconds; a server that asks for more has closed for now
FIRST_BACKOFF = 0.5
MOST_FAILURES_IN_A_ROW = 40
MOST_THROTTLED_IN_A_ROW = 10  # the pauses between them add up to two minutes
_SERVER_FAULTS = ("busy", "transport", "timeout", "rejected", "aborted")


def throttled_pause(in_a_row: int, wait: float | None) -> float:
    """Seconds to send nothing. The `wait` that the server asks for is enough, until it has proved too short."""
    backoff = FIRST_BACKOFF * min(2.0 ** (in_a_row - 1), 60)
    return wait if wait is not None and in_a_row < 3 else max(backoff, wait or 0)


class _Flight(NamedTuple, Generic[T]):
    ticket: T
    request: ChatRequest
    limit: int
    started: float
    reply_limit: int | None


class Dispatcher(Generic[T]):
    """Yields each request's ticket, its last attempt and the reply. The caller may `submit` more meanwhile.

    No request starts while the caller holds a reply, so a kill loses at most those that are in flight.
    """

    def __init__(self, client: ChatClient, work: Iterable[tuple[T, ChatRequest]]) -> None:
        self._client, self._fresh = client, iter(work)
        self._pace = Pace(client.settings.concurrency)
        self._waiting: list[tuple[float, int, T, ChatRequest]] = []  # a heap, by when each may be sent
        # These go last, so that one which no allowance can ever admit does not hold up the rest.
        self._throttled: deque[tuple[T, ChatRequest, ChatReply]] = deque()
        self._faults: dict[
            int, ChatReply
        ] = {}  # by their numbers in the heap, why requests wait to be resent
        self._flying: dict[int, _Flight[T]] = {}
        self._landed: queue.SimpleQueue[tuple[int, ChatReply | BaseException, float]] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._failures_in_a_row = self._throttled_in_a_row = 0
        self._has_warned = False
        self._stop: BaseException | None = None

    def submit(self, ticket: T, request: ChatRequest, delay: float = 0) -> int:
        number = next(self._numbers)
        heapq.heappush(self._waiting, (time.monotonic() + delay, number, ticket, request))
        return number

    def retry(self, ticket: T, request: ChatRequest, failure: Failure) -> bool:
        """Queue another attempt after an unusable reply. Return False if none would help."""
        retry = plan_retry(self._client, request, failure, can_split=False)
        if retry:
            self.submit(ticket, retry.applied_to(request))
        return retry is not None

    def __iter__(self) -> Iterator[tuple[T, ChatRequest, ChatReply]]:
        while (pause := self._launch()) is not None or self._flying:
            try:
                # Never for long: on Windows, Ctrl-C cannot break into a wait.
                number, reply, ended = self._landed.get(timeout=min(pause or 1, 1))
            except queue.Empty:
                continue
            flight = self._flying.pop(number)
            if isinstance(reply, BaseException):
                self._stop = self._stop or reply  # what is in flight is paid for, so wait for it
            elif self._is_final(flight, reply, ended):
                yield flight.ticket, flight.request, reply
            while self._throttled and self._throttled_in_a_row >= MOST_THROTTLED_IN_A_ROW:
                yield self._throttled.popleft()
        if self._stop:
            for _, number, ticket, request in sorted(self._waiting):
                if number in self._faults:  # it will not be resent after all, so its failure stands
                    yield ticket, request, self._faults[number]
            raise self._stop

    def _launch(self) -> float | None:
        """Start what may start now. Returns the seconds until more may, or None if only a reply can change that."""
        # While the server takes nothing, one request at a time finds out when it does again.
        while not self._stop and len(self._flying) < (1 if self._throttled_in_a_row else self._pace.limit):
            now = time.monotonic()
            self._queue_next(now)
            if not self._waiting:
                break
            due, number, ticket, request = self._waiting[0]
            if (pause := max(due, self._pace.paused_until) - now) > 0:
                return pause
            request = self._client.parameters.sized(request)
            reply_limit = self._client.parameters.limit_sent(request)
            if reason := self._cap_passed_by(request, reply_limit):
                self._stop = None if self._flying else Stopped(reason)
                break
            heapq.heappop(self._waiting)
            self._faults.pop(number, None)
            self._flying[number] = _Flight(ticket, request, self._pace.limit, now, reply_limit)
            threading.Thread(target=self._fly, args=(number, request), daemon=True).start()
        return None

    def _queue_next(self, now: float) -> None:
        """New work goes ahead of a retry that is not due, but not while the server fails: it would fail too."""
        is_failing = self._failures_in_a_row >= 2 * self._pace.limit + 2
        if self._waiting and (self._waiting[0][0] <= now or is_failing):
            return
        if fresh := next(self._fresh, None):
            self.submit(*fresh, delay=-1)
        elif self._throttled:
            ticket, request, _ = self._throttled.popleft()
            self.submit(ticket, request, delay=-1)

    def _fly(self, number: int, request: ChatRequest) -> None:
        try:
            reply: ChatReply | BaseException = self._client.send(request)
        except BaseException as error:
            reply = error
        self._landed.put((number, reply, time.monotonic()))

    def _cap_passed_by(self, request: ChatRequest, reply_limit: int | None) -> str | None:
        if not self._client.spending.is_capped:
            return None
        in_flight = [(flight.request, flight.reply_limit) for flight in self._flying.values()]
        return self._client.spending.cap_passed_by([*in_flight, (request, reply_limit)])

    def _is_final(self, flight: _Flight[T], reply: ChatReply, ended: float) -> bool:
        """Learn from a reply, and send its request again if the fault was the server's."""
        failure, request = reply.failure, flight.request
        cause = failure.cause if failure else ""
        if reply.call and cause not in _SERVER_FAULTS:
            self._failures_in_a_row = 0
            self._pace.answered(flight.limit, ended - flight.started, ended)
        if cause != "throttled":
            self._throttled_in_a_row = 0
        if failure is None:
            return True
        if (cause in ("throttled", "busy", "timeout") or reply.wait) and not self._throttled_in_a_row:
            self._pace.refused(flight.limit, len(self._flying), reply.wait, ended)
        self._pace.pause(reply.wait or 0, ended)
        # A burst of refusals while others are being served is the limit being found, not an outage.
        self._failures_in_a_row += cause in _SERVER_FAULTS and len(self._flying) < 2
        if (reply.wait or 0) > LONGEST_WAIT:
            self._halt(f"{failure.message} It asks for a wait of {reply.wait:,.0f} s. Run again then.")
        elif self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self._halt(f"Stopped, as every request fails. {failure.message} Run again when it is mended.")
        if cause not in WORTH_RESENDING or self._stop:
            return True
        if cause == "throttled":
            self._throttled.append((flight.ticket, request, reply))
            self._slow_down(failure, reply.wait, ended)
        elif cause == "adapted":  # each time something is left out, so this ends
            self.submit(flight.ticket, request)
        elif request.attempt < MOST_ATTEMPTS:
            backoff = FIRST_BACKOFF * 2 ** (request.attempt - 1) * random.uniform(0.5, 1)
            again = replace(request, attempt=request.attempt + 1)
            self._faults[self.submit(flight.ticket, again, backoff if reply.wait is None else 0)] = reply
        else:
            return True
        return False

    def _slow_down(self, failure: Failure, wait: float | None, now: float) -> None:
        """A refusal with no other request in flight is of our rate, which only a pause can lower."""
        if self._flying:
            return
        self._throttled_in_a_row += 1
        if self._throttled_in_a_row < MOST_THROTTLED_IN_A_ROW:
            self._pace.pause(pause := throttled_pause(self._throttled_in_a_row, wait), now)
            if pause > 4 * FIRST_BACKOFF and not self._has_warned:
                log.warning(f"{failure.message} Slowing down to its rate limit.")
                self._has_warned = True
        elif self._waiting or any(True for _ in self._fresh):
            self._halt(f"Stopped, as the rate limit does not lift. {failure.message} Run again when it has.")

    def _halt(self, reason: str) -> None:
        self._stop = self._stop or Stopped(reason)
