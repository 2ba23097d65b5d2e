"""The rate limiter against simulated servers, on a virtual clock. The full table is tests/bench/pacing.py."""

import asyncio

import pytest

from apieval.providers.limits import read_limits, retry_after
from apieval.sending.ratelimit.limiter import RateLimiter
from tests.fake import error
from tests.world.clock import virtual_time
from tests.world.limiters import Bucket, Fixed, Sliding
from tests.world.paced import Endpoint, heavy, simulate, steady, varied


@pytest.mark.parametrize("says_when", [False, True])
@pytest.mark.parametrize(("kind", "options"), [(Bucket, {}), (Bucket, {"burst": 60}), (Fixed, {}), (Sliding, {})])
def test_an_unstated_limit_is_found(kind, options, says_when):
    limit = 15
    endpoint = simulate(Endpoint([kind(limit, **options)], says_when=says_when), 1200)
    assert endpoint.per_minute() >= 0.9 * limit
    assert endpoint.share_throttled < 0.18


@pytest.mark.parametrize("latency", [steady(50), heavy(50)])
@pytest.mark.parametrize("states", [True, False])
def test_a_slow_model_fills_the_limit_within_three_reply_times(latency, states):
    assert simulate(Endpoint([Bucket(300, states=states)], latency), 210).per_minute(150) >= 270


@pytest.mark.parametrize("kind", [Bucket, Fixed, Sliding])
@pytest.mark.parametrize(("limit", "window"), [(30, 60), (600, 60), (30, 10)])
def test_a_stated_request_limit_is_filled_without_a_429(kind, limit, window):
    limiter = kind(limit, window=window, states=True)
    endpoint = simulate(Endpoint([limiter], varied(0.05), trip=0.005), 70)
    assert endpoint.per_minute() > 0.96 * limiter.per_minute
    assert endpoint.throttled == 0


@pytest.mark.parametrize("charge", [0.6, 1, 1.5])
@pytest.mark.parametrize(("tpm", "burst"), [(30_000, 5), (600_000, 5), (600_000, 60)])
def test_a_token_limit_is_filled_even_if_the_provider_counts_otherwise(tpm, burst, charge):
    limiter = Bucket(tpm, burst=burst, unit="tokens", states=True)
    endpoint = simulate(Endpoint([limiter], varied(0.05), charge=charge, trip=0), 400 * 900 * 60 / tpm)
    assert endpoint.per_minute(unit="tokens") > (0.96 if charge == 1 else 0.9) * tpm
    assert endpoint.throttled <= 15


@pytest.mark.parametrize("slots", [1, 8])
def test_a_small_server_is_kept_busy_but_not_swamped(slots):
    endpoint = simulate(Endpoint(slots=slots, latency=varied(1)), 150)
    assert endpoint.per_minute() > 0.95 * 60 * slots
    assert endpoint.most_inside <= 8 + 6 * slots


def test_a_concurrency_limit_enforced_with_429s_is_kept_full():
    endpoint = simulate(Endpoint(most_at_once=8, latency=varied(2)), 300)
    assert endpoint.per_minute() > 0.85 * 8 * 30
    assert endpoint.share_throttled < 0.1


def test_stray_429s_do_not_slow_the_run():
    assert simulate(Endpoint(noise=0.05, latency=varied(1)), 120, concurrency=10).per_minute() > 500


@pytest.mark.parametrize("says_when", [False, True])
@pytest.mark.parametrize("limits", [lambda: [], lambda: [Bucket(10_000, states=True)]])
def test_stray_429s_with_no_limit_behind_them_leave_most_of_the_rate(says_when, limits):
    clean = simulate(Endpoint(limits()), 30, concurrency=32).per_minute()
    assert simulate(Endpoint(limits(), noise=0.05, says_when=says_when), 30, concurrency=32).per_minute() > 0.8 * clean


def test_stray_429s_that_overtake_each_other_are_not_taken_for_a_limit():
    clean = simulate(Endpoint(trip=0.3), 15).per_minute()
    assert simulate(Endpoint(trip=0.3, noise=0.05, says_when=True), 15).per_minute() > 0.8 * clean


@pytest.mark.parametrize(
    ("given", "per_minute"), [({"rpm": 60}, 60), ({"tpm": 54_000}, 60), ({"concurrency": 1}, 60 / 0.54)]
)
def test_given_ceilings_hold_under_a_higher_stated_limit(given, per_minute):
    endpoint = simulate(Endpoint([Bucket(10_000, states=True)]), 300, **given)
    assert endpoint.per_minute() == pytest.approx(per_minute, rel=0.06)


@pytest.mark.parametrize(("seconds", "sent"), [(2.9, 1), (200, 40)])
def test_little_is_risked_before_the_first_reply(seconds, sent):
    assert len(simulate(Endpoint(latency=steady(300)), seconds).accepted) == sent


def test_a_cancelled_wait_and_a_withdrawn_ticket_leave_room():
    async def main():
        limiter = RateLimiter("max", 1, None, None)
        ticket = await limiter.admit(100, 10)
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(limiter.admit(100, 10), 60)
        limiter.withdraw(ticket)
        assert (await asyncio.wait_for(limiter.admit(100, 10), 1)).in_flight == 1

    with virtual_time() as run:
        run(main())


def usual(limit, remaining, reset):
    parts = {"limit": limit, "remaining": remaining, "reset": reset}
    return {f"x-ratelimit-{part}-requests": value for part, value in parts.items()}


@pytest.mark.parametrize(
    ("headers", "per_minute"),
    [
        ({"x-ratelimit-limit-requests": "40", "x-ratelimit-renewalperiod-requests": "10"}, 240),
        ({"x-upstage-ratelimit-limit-requests": "2", "x-upstage-ratelimit-interval-requests": "second"}, 120),
        ({"x-ratelimit-limit-req-10-second": "20", "x-ratelimit-limit-req-minute": "100"}, 100),
        ({"x-ratelimit-limit-requests-day": "900", "x-ratelimit-limit-requests-hour": "90"}, None),
        ({"x-ratelimit-limit-second": "3"}, 180),
        ({"x-ratelimit-limit": "7", "x-tokenlimit-limit": "3000"}, 420),
        ({"x-ratelimit-limit": "7"}, None),
        ({"ratelimit-policy": '"short";q=50;w=30, "long";q=60;w=86400, "size";q=1;qu="content-bytes";w=1'}, 100),
        ({"ratelimit-limit": "5", "ratelimit-policy": "5;w=1"}, 300),
        ({"x-ratelimit-limit-requests": "40", "x-ratelimit-renewalperiod-requests": "0"}, None),
        (usual("7200", "7199", "12s"), None),
        (usual("1000", "990", "14m20.5s"), None),
        (usual("7200", "7199", "8ms"), 7200),
        (usual("60", "59", "41s"), 60),
        (usual("200", "199", "300"), 200),
    ],
)
def test_a_limit_is_read_with_its_window(headers, per_minute):
    limit = read_limits(headers).get("requests")
    assert (limit and limit.per_minute) == per_minute


def test_zero_milliseconds_do_not_hide_retry_after():
    assert retry_after({"retry-after": "2", "retry-after-ms": "0"}, "") == 2


@pytest.mark.parametrize(("refused", "others_go_on"), [(1, True), (3, False)])
def test_retry_after_holds_one_stray_back_and_everything_after_several(cli, fake, kmmlu, refused, others_go_on):
    wait = {"retry-after": "2"}
    fake.script = lambda seen: error(429, "Busy", headers=wait) if 5 < len(fake.seen) <= 5 + refused else None
    assert cli("run", *fake.options(), *kmmlu, "--limit", 12, "--concurrency", 1).code == 0
    last, *later = fake.seen[4 + refused :]
    assert next(seen for seen in later if seen.prompt == last.prompt).at - last.at >= 2
    assert (later[0].at - last.at < 2) == others_go_on


def test_retry_after_pauses_every_request_and_limits_are_remembered(cli, fake, kmmlu):
    fake.headers = lambda seen: {"x-ratelimit-limit-requests": "60000"}
    fake.script = lambda seen: error(429, "Slow", headers={"retry-after-ms": "300"}) if len(fake.seen) == 1 else None
    assert cli("run", *fake.options(), *kmmlu, "--limit", 2).code == 0
    assert fake.seen[1].at - fake.seen[0].at >= 0.3
    assert cli("run", *fake.options(), *kmmlu, "--dry-run", "--json").json["seconds"] == pytest.approx(0.058)
