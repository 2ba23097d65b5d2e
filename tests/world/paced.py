"""The rate limiter alone against a simulated endpoint, driven as the sender drives it."""

import asyncio
import math
import random
import time
from dataclasses import dataclass, field

from apieval.providers.limits import retry_after
from apieval.sending.ratelimit.limiter import RateLimiter
from apieval.types import Usage
from tests.world import limiters
from tests.world.clock import virtual_time

WAITING = 16  # requests that the sender keeps waiting for a turn
BYTES_PER_TOKEN = 4


def steady(seconds):
    return lambda draw: seconds


def varied(seconds):
    return lambda draw: seconds * draw.uniform(0.5, 1.5)


def heavy(median):
    return lambda draw: median * draw.lognormvariate(0, 1)


@dataclass
class Endpoint:
    limits: list = field(default_factory=list)
    latency: object = varied(0.5)
    says_when: bool = False  # sends Retry-After, in whole seconds
    slots: int = 10_000  # further requests queue
    most_at_once: float = math.inf  # further requests get a 429
    noise: float = 0  # the share of requests that get a 429 for no reason
    charge: float = 1  # how many tokens it counts for each that it reports
    trip: float = 0.02  # seconds each way, give or take a quarter
    seed: int = 0

    def __post_init__(self):
        self.draw, self.queue = random.Random(self.seed), asyncio.Semaphore(self.slots)
        self.accepted = []  # (when, tokens charged)
        self.throttled = self.inside = self.most_inside = 0
        self.began = self.seconds = 0

    @property
    def now(self):
        return time.monotonic() - self.began

    async def ask(self, tokens):
        """Returns whether the request was answered, and the headers."""
        await asyncio.sleep(self.trip * self.draw.uniform(0.75, 1.25))
        if self.inside >= self.most_at_once or self.draw.random() < self.noise:
            wait = 1
        else:
            wait = limiters.admit(self.limits, self.now, tokens * self.charge)
        headers = limiters.stated(self.limits, self.now)
        if wait:
            self.throttled += 1
            if self.says_when:
                headers["retry-after"] = str(math.ceil(wait))
        else:
            await self._answer(tokens)
        await asyncio.sleep(self.trip)
        return not wait, headers

    async def _answer(self, tokens):
        self.accepted.append((self.now, tokens * self.charge))
        self.inside += 1
        self.most_inside = max(self.most_inside, self.inside)
        async with self.queue:
            await asyncio.sleep(self.latency(self.draw))
        self.inside -= 1

    def per_minute(self, start=0, end=None, unit="requests"):
        end = end or self.seconds
        amounts = [1 if unit == "requests" else tokens for at, tokens in self.accepted if start <= at < end]
        return sum(amounts) * 60 / (end - start)

    @property
    def share_throttled(self):
        return self.throttled / (self.throttled + len(self.accepted))


async def drive(endpoint, seconds, *, concurrency=None, rpm=None, tpm=None):
    """Keep asking for `seconds`, and return the limiter."""
    limiter, sizes, tasks = RateLimiter("max", concurrency, rpm, tpm), random.Random(endpoint.seed), set()

    async def ask():
        tokens = sizes.randint(300, 1500)
        ticket = await limiter.admit(tokens * BYTES_PER_TOKEN, 100)
        start()
        answered, headers = await endpoint.ask(tokens)
        if answered:
            limiter.release(ticket, headers, Usage(tokens, 1), None)
        else:
            limiter.release(ticket, headers, None, "throttled")
            limiter.pause(retry_after(headers, "") or 0, "throttled")

    def start():
        task = group.create_task(ask())
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    async with asyncio.TaskGroup() as group:
        for _ in range(WAITING):
            start()
        await asyncio.sleep(seconds)
        for task in tasks:
            task.cancel()
    return limiter


def simulate(endpoint, seconds, *events, **given):
    """Run on a virtual clock. Each of `events` is a coroutine function that runs alongside, given the endpoint."""

    async def main():
        endpoint.began, endpoint.seconds = time.monotonic(), seconds
        await asyncio.gather(drive(endpoint, seconds, **given), *(event(endpoint) for event in events))

    with virtual_time() as run:
        run(main())
    return endpoint
