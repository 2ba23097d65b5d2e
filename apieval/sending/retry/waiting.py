"""Do the waiting that the failure policy calls for: between one request's attempts, and during an outage."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from apieval.errors import Fault
from apieval.sending.retry.attempts import PASSING
from apieval.sending.retry.outages import OutageDetector
from apieval.sending.tally import StopSending

T = TypeVar("T")

FIRST_WAIT = 0.5
LONGEST_WAIT = 10.0
ANNOUNCE_SECONDS = 5.0  # a shorter outage is not worth a message


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.kind in PASSING


def _backoff(state: RetryCallState) -> float:
    doublings = min(state.attempt_number - 1, 10)
    fault = state.outcome.exception() if state.outcome else None
    asked = fault.retry_after if isinstance(fault, Fault) else None
    return max(asked or 0, random.uniform(0.5, 1) * min(LONGEST_WAIT, FIRST_WAIT * 2.0**doublings))


async def with_retries(
    attempt: Callable[[], Awaitable[T]], sleep: Callable[[float], Awaitable[None]] = asyncio.sleep
) -> T:
    """Call `attempt` for as long as it raises a passing fault, after growing waits with jitter."""
    try:
        return await attempt()  # nearly all end here, and setting tenacity up is a twentieth of a request's CPU
    except Fault as fault:
        faults = [fault]

    async def again() -> T:
        if faults:
            raise faults.pop()
        return await attempt()

    return await AsyncRetrying(retry=retry_if_exception(_is_passing), wait=_backoff, sleep=sleep)(again)


class OutageGate:
    """Lets requests through one at a time while an endpoint is down."""

    def __init__(self, outage: OutageDetector, name: str, say: Callable[[str], None]) -> None:
        self._outage, self._name, self._say = outage, name, say
        self._line = asyncio.Lock()
        self._ended = asyncio.Event()
        self._announced: float | None = None  # the start of the last outage that the user was told of

    def attempt_ended(self) -> None:
        self._ended.set()

    async def turn(self) -> None:
        """Wait until a request may be sent. Raises StopSending once waiting is no use."""
        outage = self._outage
        if not outage.is_down:
            return
        async with self._line:
            while outage.is_losing_money and outage.in_flight:
                await self._next_end()
            if seconds := outage.gap(time.monotonic()):
                await self._rest(seconds)
            while stop := outage.out_of_patience(time.monotonic()):
                if not outage.in_flight:
                    raise StopSending(stop)
                await self._next_end()

    async def _next_end(self) -> None:
        self._ended.clear()
        await self._ended.wait()

    async def _rest(self, seconds: float) -> None:
        outage, since = self._outage, self._outage.since
        is_long = time.monotonic() + seconds - since > ANNOUNCE_SECONDS
        if outage.has_answered and is_long and self._announced != since:
            self._announced = since
            last = outage.last or ""
            self._say(f"{self._name} is failing: {last}. Waiting up to {outage.patience:,.0f} s (--patience).")
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while outage.since == since:  # or else it has recovered
                    await self._next_end()
