"""Many requests at once. Threads only wait on the server; every decision is made in the caller's thread."""

import heapq
import itertools
import queue
import random
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Generic, NamedTuple, TypeVar

from msgspec.structs import replace

from assay.errors import AssayError, Stopped
from assay.models.chat.client import ChatClient
from assay.models.chat.concurrency import Pace
from assay.models.chat.messages import MOST_ATTEMPTS, Reply, Request
from assay.models.chat.retries import WORTH_RESENDING

T = TypeVar("T")

LONGEST_WAIT = 300  # seconds; a server that asks for more has closed for now
FIRST_BACKOFF = 0.5
MOST_FAILURES_IN_A_ROW = 40
_SERVER_FAULTS = ("busy", "transport", "timeout", "rejected")


class _Flight(NamedTuple, Generic[T]):
    ticket: T
    request: Request
    limit: int
    started: float
    reserved: tuple[int, int]  # the most tokens of prompt and of reply that it can use


class Dispatcher(Generic[T]):
    """Yields each request's ticket, its last attempt and the reply. The caller may `submit` more meanwhile.

    No request starts while the caller holds a reply, so a kill loses at most those that are in flight.
    """

    def __init__(self, client: ChatClient, work: Iterable[tuple[T, Request]]) -> None:
        self._client, self._fresh = client, iter(work)
        self._pace = Pace(client.settings.concurrency)
        self._waiting: list[tuple[float, int, T, Request]] = []  # a heap, by when each may be sent
        self._flying: dict[int, _Flight[T]] = {}
        self._landed: queue.SimpleQueue[tuple[int, Reply | BaseException, float]] = queue.SimpleQueue()
        self._numbers = itertools.count()
        self._failures_in_a_row = 0
        self._stop: BaseException | None = None

    def submit(self, ticket: T, request: Request, delay: float = 0) -> None:
        heapq.heappush(self._waiting, (time.monotonic() + delay, next(self._numbers), ticket, request))

    def __iter__(self) -> Iterator[tuple[T, Request, Reply]]:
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
        if self._stop:
            raise self._stop

    def _launch(self) -> float | None:
        """Start what may start now. Returns the seconds until more may, or None if only a reply can change that."""
        while not self._stop and len(self._flying) < self._pace.limit:
            now = time.monotonic()
            # New work goes ahead of a retry that is not due, but not while the server fails: it would fail too.
            is_due = bool(self._waiting) and self._waiting[0][0] <= now
            may_add = not self._waiting or self._failures_in_a_row < 2 * self._pace.limit + 2
            if not is_due and may_add and (fresh := next(self._fresh, None)):
                self.submit(*fresh, delay=-1)
            if not self._waiting:
                break
            due, number, ticket, request = self._waiting[0]
            if (pause := max(due, self._pace.paused_until) - now) > 0:
                return pause
            reserved = 2 * request.likely_tokens, self._client.reply_limit(request)
            if cap := self._cap_passed_by(reserved):
                self._stop = (
                    None if self._flying else Stopped(f"Stopped short of the {cap}. Run again to carry on.")
                )
                break
            heapq.heappop(self._waiting)
            self._flying[number] = _Flight(ticket, request, self._pace.limit, now, reserved)
            threading.Thread(target=self._fly, args=(number, request), daemon=True).start()
        return None

    def _fly(self, number: int, request: Request) -> None:
        try:
            reply: Reply | BaseException = self._client.send(request)
        except BaseException as error:
            reply = error
        self._landed.put((number, reply, time.monotonic()))

    def _cap_passed_by(self, reserved: tuple[int, int]) -> str | None:
        client, settings = self._client, self._client.settings
        if settings.token_cap is None and settings.cost_cap is None:
            return None
        prompt, reply = map(
            sum, zip(reserved, *(flight.reserved for flight in self._flying.values()), strict=True)
        )
        if settings.token_cap is not None and client.tokens_spent + prompt + reply > settings.token_cap:
            return f"cap of {settings.token_cap:,} tokens, with {client.tokens_spent:,} spent"
        if (
            settings.cost_cap is not None
            and client.cost_spent + (settings.cost(prompt, reply) or 0) > settings.cost_cap
        ):
            return f"cost cap of {settings.cost_cap:g}, with {client.cost_spent:.4g} spent"
        return None

    def _is_final(self, flight: _Flight[T], reply: Reply, ended: float) -> bool:
        """Learn from a reply, and send its request again if the fault was the server's."""
        failure, request = reply.failure, flight.request
        if reply.call:
            self._failures_in_a_row = 0
            self._pace.answered(flight.limit, ended - flight.started, ended)
        if failure is None:
            return True
        if failure.cause in ("busy", "timeout") or reply.wait:
            self._pace.refused(flight.limit, len(self._flying), reply.wait, ended)
        # A burst of refusals while others are being served is the limit being found, not an outage.
        self._failures_in_a_row += failure.cause in _SERVER_FAULTS and len(self._flying) < 2
        if (reply.wait or 0) > LONGEST_WAIT:
            self._halt(
                Stopped(f"{failure.message} It asks for a wait of {reply.wait:,.0f} s. Run again then.")
            )
        elif self._failures_in_a_row >= MOST_FAILURES_IN_A_ROW:
            self._halt(
                Stopped(f"Stopped, as every request fails. {failure.message} Run again when it is mended.")
            )
        if failure.cause not in WORTH_RESENDING or request.attempt >= MOST_ATTEMPTS or self._stop:
            return True
        backoff = FIRST_BACKOFF * 2 ** (request.attempt - 1) * random.uniform(0.5, 1)
        delay = 0 if failure.cause == "adapted" or reply.wait is not None else backoff
        self.submit(flight.ticket, replace(request, attempt=request.attempt + 1), delay)
        return False

    def _halt(self, reason: AssayError) -> None:
        self._stop = self._stop or reason
