"""Tries a request again after a fault. Every retry is made here."""

import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from tenacity import AsyncRetrying, RetryCallState, retry_if_exception

from apieval.errors import Fault

T = TypeVar("T")

PASSING = ("passing", "overloaded", "lost", "timeout", "throttled")
ATTEMPTS = 6
THROTTLED_ATTEMPTS = 20  # a 429 is free, and the pacer has already slowed down for it
FIRST_WAIT, LONGEST_WAIT = 0.5, 10.0


def _fault(state: RetryCallState) -> Fault:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, Fault)
    return fault


async def with_retries(attempt: Callable[[], Awaitable[T]], on_retry: Callable[[Fault], None]) -> T:
    """Try again after passing faults, with jitter. Raises the last fault when the attempts run out."""
    throttles = 0

    def spent(state: RetryCallState) -> bool:
        nonlocal throttles
        throttles += _fault(state).kind == "throttled"
        return throttles >= THROTTLED_ATTEMPTS or state.attempt_number - throttles >= ATTEMPTS

    retrying = AsyncRetrying(
        retry=retry_if_exception(lambda error: isinstance(error, Fault) and error.kind in PASSING),
        stop=spent,
        wait=lambda state: random.uniform(0.5, 1) * min(LONGEST_WAIT, FIRST_WAIT * 2 ** (state.attempt_number - 1)),
        before_sleep=lambda state: on_retry(_fault(state)),
        reraise=True,
    )

    async def call() -> T:  # tenacity awaits only what it sees is a coroutine function
        return await attempt()

    return await retrying(call)
