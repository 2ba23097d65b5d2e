"""Decide when the next request to an endpoint may leave.

It leaves once every part agrees: the number in flight (concurrency.py), the limits that the server or the user has
stated (stated.py), and the rate that 429s have shown (finder.py).
"""

import asyncio
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from aiolimiter import AsyncLimiter

from apieval.errors import FaultKind
from apieval.sending.ratelimit.concurrency import ConcurrencyLimit, ServerConcurrency
from apieval.sending.ratelimit.finder import Departure, RateFinder
from apieval.sending.ratelimit.stated import Load, StatedLimits
from apieval.types import Usage

MAX_CONCURRENCY = 512
SHORTEST_WAIT = 0.001  # seconds; a timer is no finer, and a shorter wait might not move the clock
DRIFT = 0.005  # a rate may rise by this share before a new AsyncLimiter is worth building


class Ticket(NamedTuple):
    """Leave to send one request."""

    departure: Departure
    load: Load
    in_flight: int  # when it left, itself included


class RateLimiter:
    def __init__(self, counts: str, concurrency: int | None, rpm: float | None, tpm: float | None) -> None:
        self._concurrency = ConcurrencyLimit(concurrency or MAX_CONCURRENCY)
        self._server_concurrency = ServerConcurrency()
        self._limits = StatedLimits(counts, rpm, tpm)
        self._finder = RateFinder()
        self._spacing = _Spacing()
        self._paused_until = 0.0
        self._turn = asyncio.Lock()  # first come, first served, so that large requests do not starve
        self._returned = asyncio.Event()  # a ticket has come back, which may shorten a wait

    @property
    def stated(self) -> dict[str, float]:
        """The limits that the server has stated, per minute."""
        return self._limits.per_minute

    @property
    def room(self) -> int:
        """How many more requests may be in flight now."""
        most = min(self._concurrency.size, self._server_concurrency.most(time.monotonic()))
        return max(0, int(most) - self._concurrency.in_flight)

    async def admit(self, size: int, max_tokens: int) -> Ticket:
        """Wait for a turn to send `size` bytes. Each ticket must be given back to `release` or `withdraw`."""
        async with self._turn:
            await self._wait_for_room(size, max_tokens)
            if self.stated:  # perhaps only since the last request left
                await self._spacing.keep(self._limits.rate, self._limits.slack)
            await self._spacing.wait()
            if await self._wait_for_room(size, max_tokens):
                self._spacing.clear()  # or this late request and the next would leave together
            return await self._issue(size, max_tokens)

    def release(self, ticket: Ticket, headers: Mapping[str, str], usage: Usage | None, fault: FaultKind | None) -> None:
        """Learn from the response to a ticket's request."""
        age = time.monotonic() - ticket.departure.at
        if usage and usage.input:
            self._limits.settle(ticket.load, usage)
        self._limits.read(headers, ticket.load, age)
        if fault is None:
            output = usage.output if usage else 0
            self._concurrency.succeeded(age, ticket.in_flight, output, self._limits.rate_for(ticket.load))
            self._server_concurrency.answered(ticket.in_flight)
        elif fault == "throttled":
            self._throttled(ticket)
        elif fault == "timeout":
            self._concurrency.strained(ticket.departure.at)
        elif fault == "overloaded" and not self.stated:
            self._concurrency.overloaded(ticket.departure.at)
        self._leave()

    def withdraw(self, ticket: Ticket) -> None:
        """Give back a ticket whose request was never sent."""
        self._limits.refund(ticket.load)
        self._finder.not_accepted(ticket.departure)
        self._leave()

    def pause(self, seconds: float, fault: FaultKind) -> None:
        """Hold every request back, as a Retry-After asks, unless it came with a 429 that looks like a stray."""
        if not (fault == "throttled" and self._finder.seems_open):
            self._paused_until = max(self._paused_until, time.monotonic() + seconds)

    async def _wait_for_room(self, size: int, max_tokens: int) -> bool:
        """Returns whether it had to wait."""
        waited = False
        while (wait := self._seconds_to_wait(size, max_tokens)) > 0:
            waited = True
            self._returned.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(None if wait == math.inf else max(wait, SHORTEST_WAIT)):
                    await self._returned.wait()
        return waited

    def _seconds_to_wait(self, size: int, max_tokens: int) -> float:
        now = time.monotonic()
        if self._concurrency.in_flight >= self._server_concurrency.most(now):
            return math.inf
        waits = [self._paused_until - now, self._concurrency.wait(now), self._limits.wait_for(size, max_tokens)]
        if not self._server_concurrency.known:  # or else the 429s were not about the rate
            waits.append(self._finder.wait(now))
        return max(waits)

    async def _issue(self, size: int, max_tokens: int) -> Ticket:
        now = time.monotonic()
        departure = self._finder.send(now)
        await self._spacing.keep(self._limits.rate, self._limits.slack)
        self._concurrency.enter(now)
        return Ticket(departure, self._limits.take(size, max_tokens), self._concurrency.in_flight)

    def _throttled(self, ticket: Ticket) -> None:
        self._finder.not_accepted(ticket.departure)
        if not self._server_concurrency.explains(ticket.in_flight) and self._finder.closes(ticket.departure):
            self._server_concurrency.suspect(ticket.in_flight)

    def _leave(self) -> None:
        self._concurrency.leave()
        self._returned.set()


class _Spacing:
    """Keeps even gaps between requests, at a rate that may change."""

    def __init__(self) -> None:
        self._limiter: AsyncLimiter | None = None
        self._rate = math.inf

    async def wait(self) -> None:
        if self._limiter:
            await self._limiter.acquire()

    async def keep(self, rate: float, slack: float) -> None:
        """Let requests go at `rate` a second. A new rate's first gap is counted from now. Never waits.

        Requests that are late, as on a busy event loop, may catch up by `slack` seconds.
        """
        if self._rate <= rate <= self._rate * (1 + DRIFT):
            return
        self.clear()
        if rate < math.inf:
            # An AsyncLimiter's rate is fixed, and a new one would let its whole burst through.
            burst = max(1, rate * slack)
            self._limiter, self._rate = AsyncLimiter(burst, burst / rate), rate
            await self._limiter.acquire(burst)

    def clear(self) -> None:
        """Forget the gaps so far: the next is counted from the next request."""
        self._limiter, self._rate = None, math.inf
