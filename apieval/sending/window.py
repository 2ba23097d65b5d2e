"""How many requests may be in flight."""

import asyncio
import time

FLOOR = 4
TOKENS_OF_OVERHEAD = 30  # a request's fixed time, in output tokens


class Window:
    """Starts at one, so that a bad key or parameter costs one request.

    Under a stated rate limit it is as wide as that rate needs at the latency seen. Otherwise it doubles
    until replies slow down, which shows that they are queueing at the server.
    """

    def __init__(self, ceiling: int) -> None:
        self.flying = 0
        self._ceiling, self._roof, self._want = ceiling, float(ceiling), 1.0
        self._latency = self._pace = self._best_pace = self._cut_at = 0.0
        self._room = asyncio.Event()

    @property
    def size(self) -> int:
        return max(1, int(min(self._want, self._roof)))

    async def enter(self) -> None:
        while self.flying >= self.size:
            self._room.clear()
            await self._room.wait()
        self.flying += 1

    def leave(self) -> None:
        self.flying -= 1
        self._room.set()

    def succeeded(self, seconds: float, crowd: int, output_tokens: int, stated_rate: float | None) -> None:
        pace = seconds / (output_tokens + TOKENS_OF_OVERHEAD)
        self._latency += (seconds - self._latency) * (0.1 if self._latency else 1)
        self._pace += (pace - self._pace) * (0.1 if self._pace else 1)
        self._best_pace = min(self._best_pace or self._pace, self._pace)
        self._roof = min(self._ceiling, self._roof + 0.1)
        if stated_rate:
            self._want = FLOOR + 2 * stated_rate * self._latency
        elif self._pace > 3 * self._best_pace:
            self._want = max(FLOOR, min(self._want, self._ceiling) - 0.5)
            if crowd <= FLOOR and pace > 3 * self._best_pace:  # so our best was luck, or the server changed
                self._best_pace *= 1.05
        elif self.flying >= self.size / 2:
            quick = max(pace, self._pace) < 2 * self._best_pace
            self._want = max(FLOOR, self._want + (1 if quick else 1 / self._want))

    def strained(self, sent_at: float) -> None:
        """The server timed out or is overloaded. Requests sent before the last cut say nothing new."""
        if sent_at >= self._cut_at:
            self._roof, self._cut_at = max(1, self.size * 0.7), time.monotonic()
