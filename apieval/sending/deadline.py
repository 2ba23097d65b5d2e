"""Limit the wait for a response, and start that wait again if the process slept through its end."""

import asyncio
from collections.abc import Callable
from typing import Any

from apieval.errors import Fault

SLEEP_SECONDS = 0.5  # a timer that is later than this shows that the process was asleep, and not only busy


class Deadline:
    """Gives the function to call whenever something arrives. Raises a time-out fault past either limit."""

    def __init__(self, silence: float, whole: float) -> None:
        self._scope = asyncio.timeout(None)
        self._loop = asyncio.get_running_loop()
        self._silence, self._whole = silence, whole
        self._began = self._heard_at = self._loop.time()

    async def __aenter__(self) -> Callable[[], None]:
        await self._scope.__aenter__()
        self._timer = self._loop.call_at(self._due, self._check)
        return self._heard

    async def __aexit__(self, *error: Any) -> None:
        self._timer.cancel()
        try:
            await self._scope.__aexit__(*error)
        except TimeoutError:
            raise Fault("timeout", f"no whole reply in time (--timeout {self._silence:g})") from None

    @property
    def _due(self) -> float:
        return min(self._heard_at + self._silence, self._began + self._whole)

    def _heard(self) -> None:
        self._heard_at = self._loop.time()

    def _check(self) -> None:
        now = self._loop.time()
        if now - self._timer.when() > SLEEP_SECONDS:  # for how long is not known, so the whole wait begins anew
            self._began = self._heard_at = now
        if self._due > self._timer.when():
            self._timer = self._loop.call_at(self._due, self._check)
        else:
            self._scope.reschedule(now)
