"""The pacer against simulated servers, on a virtual clock: minutes pass in milliseconds, the same way each time."""

import asyncio
import math
import random
import time

import pytest

from apieval.providers.limits import retry_after
from apieval.sending.pacing import Pacer
from apieval.types import Usage
from tests.fake import error


class Allowance:
    """A rate limit, kept as the moment when all that was spent has been earned back."""

    def __init__(self, per_minute, burst_seconds):
        self.per_minute, self.seconds_each = per_minute, 60 / per_minute
        self.burst = max(1, burst_seconds / self.seconds_each)
        self.repaid = 0.0

    def left(self):
        return self.burst - max(0, self.repaid - time.monotonic()) / self.seconds_each

    def delay(self, amount):
        return max(0, min(amount, self.burst) - self.left()) * self.seconds_each

    def spend(self, amount):
        self.repaid = max(self.repaid, time.monotonic()) + amount * self.seconds_each


class Server:
    def __init__(self, *, rpm=None, tpm=None, burst=5, states=True, latency=0.05, slots=10_000, charge=1.0):
        limits = {"requests": (rpm, 1), "tokens": (tpm, burst)}
        self.limits = {unit: Allowance(*limit) for unit, limit in limits.items() if limit[0]}
        self.states, self.latency, self.charge = states, latency, charge
        self.slots, self.random = asyncio.Semaphore(slots), random.Random(0)
        self.throttled = self.charged = self.flying = self.most_flying = 0

    async def ask(self, tokens):
        amounts = {"requests": 1, "tokens": tokens * self.charge}
        wait = max([0, *(limit.delay(amounts[unit]) for unit, limit in self.limits.items())])
        headers = {"retry-after": str(math.ceil(wait))} if wait else {}
        for unit, limit in self.limits.items():
            if not wait:
                limit.spend(amounts[unit])
            if self.states:
                headers[f"x-ratelimit-limit-{unit}"] = str(limit.per_minute)
                headers[f"x-ratelimit-remaining-{unit}"] = str(int(max(limit.left(), 0)))
        self.throttled += bool(wait)
        if not wait:
            self.charged += amounts["tokens"]
            self.flying += 1
            self.most_flying = max(self.most_flying, self.flying)
            async with self.slots:
                await asyncio.sleep(self.latency * self.random.uniform(0.5, 1.5))
            self.flying -= 1
        return not wait, headers


@pytest.fixture
def simulate(monkeypatch):
    """Returns the seconds that `count` requests take."""
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def run(server, count, *, concurrency=None, rpm=None, tpm=None):
        pacer, sizes = Pacer("max", concurrency, rpm, tpm), random.Random(1)
        queue = [sizes.randint(300, 1500) for _ in range(count)]

        async def work():
            while queue:
                tokens, ok = queue.pop(), False
                while not ok:
                    ticket = await pacer.admit(tokens * 4, 100)
                    ok, headers = await server.ask(tokens)
                    pacer.pause(retry_after(headers, "") or 0)
                    pacer.release(ticket, headers, Usage(tokens, 1) if ok else None, None if ok else "throttled")

        async def main():
            await asyncio.gather(*(work() for _ in range(600)))

        def skip(timeout):
            now[0] += timeout + 1e-6
            return []

        with asyncio.Runner() as runner:
            monkeypatch.setattr(runner.get_loop()._selector, "select", skip)
            runner.get_loop().run_until_complete(main())
            monkeypatch.delattr(runner.get_loop()._selector, "select")
        return now[0]

    return run


@pytest.mark.parametrize(("rpm", "count"), [(30, 50), (1200, 600), (10_000, 3000)])
def test_a_stated_request_limit_is_filled_without_a_429(simulate, rpm, count):
    server = Server(rpm=rpm)
    assert simulate(server, count) < 1.04 * count / rpm * 60
    assert server.throttled == 0


@pytest.mark.parametrize("charge", [0.6, 1, 1.5])
@pytest.mark.parametrize(("tpm", "burst"), [(30_000, 5), (600_000, 5), (600_000, 60)])
def test_a_token_limit_is_filled_even_if_the_provider_counts_otherwise(simulate, tpm, burst, charge):
    server = Server(tpm=tpm, burst=burst, charge=charge)
    seconds = simulate(server, 1500)
    assert server.charged / seconds * 60 > (0.96 if charge == 1 else 0.9) * tpm
    assert server.throttled <= 15


@pytest.mark.parametrize("rpm", [60, 1200])
def test_an_unstated_limit_is_found_by_probing(simulate, rpm):
    server = Server(rpm=rpm, states=False)
    assert simulate(server, 5 * rpm) < 300 / 0.75
    assert server.throttled < 0.1 * 5 * rpm


@pytest.mark.parametrize("states", [True, False])
def test_a_slow_model_still_fills_the_allowance(simulate, states):
    assert simulate(Server(rpm=600, latency=30, states=states), 6000) < (700 if states else 1000)


@pytest.mark.parametrize("slots", [1, 8])
def test_a_small_server_is_kept_busy_but_not_swamped(simulate, slots):
    server = Server(slots=slots, latency=1)
    assert simulate(server, 1500) < 1.1 * 1500 / slots
    assert server.most_flying <= 8 + 6 * slots


@pytest.mark.parametrize(("given", "least"), [({"rpm": 60}, 98), ({"tpm": 60_000}, 80), ({"concurrency": 1}, 4)])
def test_given_ceilings_hold_under_a_higher_stated_limit(simulate, given, least):
    assert least < simulate(Server(rpm=10_000, tpm=10**7), 100, **given) < 1.4 * least


def test_retry_after_pauses_every_request_and_limits_are_remembered(cli, fake, kmmlu):
    fake.headers = lambda seen: {"x-ratelimit-limit-requests": "60000"}
    fake.script = lambda seen: error(429, "Slow", headers={"retry-after-ms": "300"}) if len(fake.seen) == 1 else None
    assert cli("run", *fake.options(), *kmmlu, "--limit", 2).code == 0
    assert fake.seen[1].at - fake.seen[0].at >= 0.3
    assert cli("run", *fake.options(), *kmmlu, "--dry-run", "--json").json["seconds"] == pytest.approx(0.058)
