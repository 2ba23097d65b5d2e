"""Send as fast as the provider allows, and no faster."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from aiolimiter import AsyncLimiter

from apieval.errors import FaultKind
from apieval.providers.limits import read_limits, toward_limit
from apieval.sending.window import Window
from apieval.types import Usage

SHARE = 0.985  # of a stated limit
MAX_CONCURRENCY = 512


class Allowance:
    """A one-second token bucket that can be refunded and corrected, which aiolimiter's cannot."""

    def __init__(self, per_minute: float) -> None:
        self.rate = self._level = per_minute / 60
        self.taken = self._peak = 0.0
        self._at = time.monotonic()

    def wait_for(self, amount: float) -> float:
        now = time.monotonic()
        self._level, self._at = min(self.rate, self._level + (now - self._at) * self.rate), now
        return (min(amount, self.rate) - self._level) / self.rate

    def take(self, amount: float) -> None:
        self._level -= amount
        self.taken += amount

    def correct(self, remaining: float, amount: float, taken_since: float, age: float) -> None:
        """Trust our own count while the server's bucket is neither nearly empty nor nearly full."""
        self._peak = max(self._peak, remaining + amount)
        self.wait_for(0)
        theirs = min(self._peak, remaining + age * self.rate - taken_since)
        if remaining > 0:
            self._level = max(self._level, theirs - 0.8 * self._peak)
        self._level = min(self._level, theirs - min(0.3 * self._peak, 2 * self.rate) + min(amount, self.rate))


class Ticket(NamedTuple):
    sent_at: float
    size: int
    cap: int
    taken: Mapping[str, tuple[float, float]]  # per allowance: this request's amount, and the total so far


class Pacer:
    def __init__(self, counts: str, concurrency: int | None, rpm: float | None, tpm: float | None) -> None:
        self.ceiling = concurrency or MAX_CONCURRENCY
        self.window = Window(self.ceiling)
        self.stated: dict[str, float] = {}  # per minute
        self.paused_until = 0.0
        self._counts, self._given_rate = counts, (rpm or math.inf) / 60
        self._allowances = {"given": Allowance(tpm)} if tpm else {}
        self._turn = asyncio.Lock()  # first come, first served, so that large requests do not starve
        self._limiter: AsyncLimiter | None = None
        self._rate = self._throttled_rate = math.inf
        self._throttled_at = -math.inf
        self._recent: deque[float] = deque()  # when the last minute's requests went out
        self._tokens_per_byte, self._output, self._replies = 0.3, 0.0, 0

    async def admit(self, size: int, cap: int) -> Ticket:
        """Wait for a turn to send `size` bytes. Each ticket must be given back to `release`."""
        async with self._turn:
            await self.window.enter()
            try:
                await self._wait(size, cap)
                await self._pace()
                await self._wait(size, cap)
            except BaseException:
                self.window.leave()
                raise
            taken = {}
            for name, allowance in self._allowances.items():
                allowance.take(amount := self._amount(name, size, cap))
                taken[name] = amount, allowance.taken
            self._recent.append(now := time.monotonic())
            while self._recent[0] < now - 60:
                self._recent.popleft()
            return Ticket(now, size, cap, taken)

    def release(
        self, ticket: Ticket, headers: Mapping[str, str], usage: Usage | None, fault: FaultKind | None
    ) -> None:
        age = time.monotonic() - ticket.sent_at
        if usage and usage.input:
            self._replies += 1
            step = max(0.05, 1 / self._replies)
            self._tokens_per_byte += (usage.input / ticket.size - self._tokens_per_byte) * step
            self._output += (usage.output - self._output) * step
        self._learn(ticket, headers, usage, age)
        if fault is None:
            requests = self.stated.get("requests")
            rates = [
                each.rate / max(1, self._amount(n, ticket.size, ticket.cap))
                for n, each in self._allowances.items()
            ]
            rate = min(self._given_rate, (requests or math.inf) / 60, *rates) if self.stated else None
            self.window.succeeded(age, usage.output if usage else 0, rate)
        elif fault == "throttled":
            self._throttle(ticket)
        elif fault == "timeout" or (fault == "overloaded" and not self.stated):
            self.window.strained(ticket.sent_at)
        self.window.leave()

    def pause(self, seconds: float) -> None:
        self.paused_until = max(self.paused_until, time.monotonic() + seconds)

    def _amount(self, name: str, size: int, cap: int) -> float:
        return toward_limit(name, self._counts, size * self._tokens_per_byte, self._output, cap)

    async def _wait(self, size: int, cap: int) -> None:
        while True:
            waits = [each.wait_for(self._amount(name, size, cap)) for name, each in self._allowances.items()]
            if (wait := max([self.paused_until - time.monotonic(), *waits])) <= 0:
                return
            await asyncio.sleep(min(wait, 0.25))  # a reply may correct the count meanwhile

    async def _pace(self) -> None:
        stated = self.stated.get("requests", math.inf) * SHARE / 60
        rate = min(self._given_rate, stated, self._probing_rate())
        if rate == math.inf:
            self._limiter, self._rate = None, rate
            return
        if self._limiter is None or not 0.98 < self._rate / rate <= 1:
            # A limiter's rate is fixed, and it starts full. Its burst makes up for a late event loop.
            burst = 1 + rate * (0.5 if rate == stated else 0.05)
            self._limiter, self._rate = AsyncLimiter(burst, burst / rate), rate
            if self._recent:
                await self._limiter.acquire(1 if self._throttled_at == -math.inf else burst)
        await self._limiter.acquire()

    def _probing_rate(self) -> float:
        """After a 429: start under the rate that drew it, linger near it, then probe ever faster."""
        rate = self._throttled_rate
        progress = (time.monotonic() - self._throttled_at) / max(8, 10 / rate) - 1
        return rate * (1 + 0.15 * progress**3) if progress < 10 else math.inf

    def _throttle(self, ticket: Ticket) -> None:
        if ticket.sent_at in self._recent:
            self._recent.remove(ticket.sent_at)
        if ticket.sent_at > self._throttled_at:  # the rest of one burst says nothing new
            now = time.monotonic()
            since = [at for at in self._recent if at > self._throttled_at]
            accepted = len(since) / max(1, now - since[0]) if since else 0
            # A few requests measure little, so one 429 at most halves the rate.
            halved = min(self._rate, self._throttled_rate) / 2
            self._throttled_rate = max(0.05, accepted, halved if halved < math.inf else 2)
            self._throttled_at = now

    def _learn(self, ticket: Ticket, headers: Mapping[str, str], usage: Usage | None, age: float) -> None:
        for name, (amount, _) in ticket.taken.items():
            used = usage and toward_limit(name, self._counts, usage.input, usage.output, ticket.cap)
            self._allowances[name].take((used or amount) - amount)
        for name, (per_minute, remaining) in read_limits(headers).items():
            self.stated[name] = per_minute
            if name.endswith("tokens"):
                allowance = self._allowances.setdefault(name, Allowance(per_minute * SHARE))
                allowance.rate = per_minute * SHARE / 60
                if name not in ticket.taken:
                    allowance.take(self._amount(name, ticket.size, ticket.cap))
                elif remaining is not None:
                    amount, total = ticket.taken[name]
                    allowance.correct(remaining, amount, allowance.taken - total, age)
