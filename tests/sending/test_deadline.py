import asyncio
import time
from itertools import takewhile

from hypothesis import given
from hypothesis import strategies as st

from apieval.errors import Fault
from apieval.sending.deadline import Deadline
from tests.world.clock import virtual_time


def outcome(gaps, silence, whole, nap=None):
    """Whether parts that come `gaps` apart are all heard, and when it ended."""

    async def listen():
        loop = asyncio.get_running_loop()
        if nap:
            loop.call_later(nap[0], loop.oversleep, nap[1])
        try:
            async with Deadline(silence, whole) as heard:
                for gap in gaps:
                    await asyncio.sleep(gap)
                    heard()
        except Fault as fault:
            return fault.kind, time.monotonic()
        return "whole", time.monotonic()

    with virtual_time() as run:
        return run(listen())


@given(st.lists(st.integers(1, 130).filter(lambda gap: gap != 100), max_size=12))
def test_it_ends_at_the_first_long_silence(gaps):
    heard = list(takewhile(lambda gap: gap < 100, gaps))
    expected = ("whole", sum(gaps)) if heard == gaps else ("timeout", sum(heard) + 100)
    ending, at = outcome(gaps, 100, 10_000)
    assert (ending, round(at, 1)) == expected


@given(st.integers(1, 99))
def test_what_never_falls_silent_ends_at_the_whole_limit(gap):
    ending, at = outcome([gap] * 1000, 100, 500)
    assert ending == "timeout"
    assert round(at, 1) == 500


@given(st.floats(0, 99), st.floats(0, 5000))
def test_a_reply_that_comes_in_time_outlasts_any_sleep(when, length):
    assert outcome([99.5], 100, 100, nap=(when, length))[0] == "whole"


def test_a_request_that_hangs_still_ends_after_a_sleep():
    assert outcome([10**6], 100, 100, nap=(50, 3600))[0] == "timeout"
