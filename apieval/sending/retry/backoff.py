"""Tries a request again after a fault. Every retry is made here."""

import asyncio
import math
import random
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from apieval.errors import Fault

T = TypeVar("T")

PASSING = ("passing", "overloaded", "lost", "timeout", "throttled")
ATTEMPTS = 6  # that fail while other questions are answered; an outage uses up none
THROTTLED_ATTEMPTS = 20  # a 429 is free, and the pacer has already slowed down for it
PAID_ATTEMPTS = 3  # that may have been billed
MOST_PAID_ATTEMPTS = 5  # where other questions show that trying again can help
FIRST_WAIT = 0.5
LONGEST_WAIT = 10.0


@dataclass(slots=True)
class Tries:
    """What has gone wrong for one request in this command."""

    failures: int = 0  # that were its own
    throttles: int = 0
    paid: int = 0
    most_paid: int = PAID_ATTEMPTS
    timeouts: int = 0
    empties: int = 0
    stream: bool | None = None  # the way to try next, after the other one failed
    cap: int | None = None  # a lower output cap, after the server refused the room that we had added
    first_sent: float = math.inf  # of its attempts that got no answer
    last_sent: float = math.inf

    @property
    def spent(self) -> bool:
        return self.failures >= ATTEMPTS or self.throttles >= THROTTLED_ATTEMPTS or self.paid >= self.most_paid

    def went_unanswered(self, sent_at: float) -> None:
        self.first_sent = min(self.first_sent, sent_at)
        self.last_sent = sent_at


def _is_passing(error: BaseException) -> bool:
    return isinstance(error, Fault) and error.kind in PASSING


def _backoff(state: RetryCallState) -> float:
    doublings = min(state.attempt_number - 1, 10)
    fault = state.outcome.exception() if state.outcome else None
    asked = fault.retry_after if isinstance(fault, Fault) else None
    return max(asked or 0, random.uniform(0.5, 1) * min(LONGEST_WAIT, FIRST_WAIT * 2.0**doublings))


async def with_retries(
    attempt: Callable[[], Awaitable[T]],
    *,
    spent: Callable[[], bool] = lambda: False,
    sleep: Callable[[float], Awaitable[None]] = asyncio.sleep,
) -> T:
    """Try again after passing faults, with jitter. Raises the last fault once `spent` says so."""
    try:
        return await attempt()  # nearly all end here, and setting tenacity up is a twentieth of a request's CPU
    except Fault as fault:
        faults = [fault]

    async def again() -> T:
        if faults:
            raise faults.pop()
        return await attempt()

    retrying = AsyncRetrying(
        retry=retry_if_exception(_is_passing), stop=lambda _: spent(), wait=_backoff, sleep=sleep, reraise=True
    )
    return await retrying(again)
