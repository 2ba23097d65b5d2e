"""The promises hold in seeded worlds, and the worlds notice when a fault is put back."""

import asyncio
import math
import random

import pytest

from apieval import screening
from apieval.sending.live.sender import LiveSender
from apieval.sending.ratelimit.limiter import RateLimiter
from apieval.sending.retry import outages, refusals
from tests.world.conditions import FIRST_JUDGED_SEED, FIRST_LYING_SEED, FIRST_SHARED_SEED, Conditions, questions
from tests.world.world import Broken, World

SEEDS = [*range(100), 136, 414, 886]  # the last ones each found a fault
# In the last ones, a filter begins at the very end of a step, and may go on at the judge.
JUDGED_SEEDS = [*range(FIRST_JUDGED_SEED, FIRST_JUDGED_SEED + 28), 10113, 10125, 10185, 10194]
# In the last ones, a filter or an outage begins at the end of a round.
SHARED_SEEDS = [*range(FIRST_SHARED_SEED, FIRST_SHARED_SEED + 20), 20224, 20256, 20327, 20636, 20663]
LYING_SEEDS = [*range(FIRST_LYING_SEED, FIRST_LYING_SEED + 60), 30096, 30331]


@pytest.mark.parametrize("seed", [*SEEDS, *JUDGED_SEEDS, *SHARED_SEEDS, *LYING_SEEDS])
def test_a_world_keeps_the_promises(seed, tmp_path):
    assert World(seed, tmp_path).play().commands


def test_a_clean_world_gives_the_verdicts_that_the_others_are_held_to(tmp_path):
    drawn = Conditions(questions(random.Random(1), 60, misses=0.1))
    world = World(1, tmp_path, drawn).play()
    (command,) = world.commands
    assert world.complete
    assert command.result["cost"]["at_most"] == pytest.approx(world.provider.bill())


def forget_what_is_in_flight(patch):
    def halt_all(self, stop):
        halt(self, stop)
        for task in self._tasks - {asyncio.current_task()}:
            task.cancel()

    halt = LiveSender._halt
    patch.setattr(LiveSender, "_halt", halt_all)


def count_a_gateways_error_as_free(patch):
    patch.setattr(
        outages.OutageDetector, "may_have_billed", lambda self, fault, seconds: fault.kind in ("lost", "timeout")
    )


def take_every_refusal_for_the_questions_own(patch):
    patch.setattr(refusals, "LEAST_STREAK", math.inf)


def crawl_after_a_429(patch):
    def slow_down(self, ticket, headers, usage, fault):
        release(self, ticket, headers, usage, fault)
        self.crawls = getattr(self, "crawls", False) or fault == "throttled"
        if self.crawls:
            self.pause(20, "overloaded")

    release = RateLimiter.release
    patch.setattr(RateLimiter, "release", slow_down)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (forget_what_is_in_flight, "abandoned"),
        (count_a_gateways_error_as_free, "was billed"),
        (take_every_refusal_for_the_questions_own, "is re"),
        (crawl_after_a_429, "of the rate limit"),
    ],
)
def test_a_fault_that_is_put_back_breaks_a_world(fault, words, tmp_path_factory, monkeypatch):
    fault(monkeypatch)
    with pytest.raises(Broken, match=words):
        for seed in SEEDS:
            World(seed, tmp_path_factory.mktemp("world")).play()


@pytest.mark.parametrize("check", screening._CHECKS)
def test_without_any_one_check_a_lying_world_breaks(check, tmp_path_factory, monkeypatch):
    monkeypatch.setattr(screening, "_CHECKS", [each for each in screening._CHECKS if each is not check])
    with pytest.raises(Broken, match="and not"):
        for seed in LYING_SEEDS:
            World(seed, tmp_path_factory.mktemp("world")).play()
