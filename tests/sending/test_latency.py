"""Replies are timed, without any waiting of ours."""

import sqlite3
from contextlib import closing

import pytest

from tests.fake import error
from tests.providers.calls import FORMATS

RUN = ("run", "--benchmark", "sample", "--limit", 2, "--json")


def timings():
    with closing(sqlite3.connect("cache/apieval.sqlite")) as db:
        return db.execute("SELECT seconds, first_token FROM replies").fetchall()


def test_a_reply_is_timed_and_read_back(cli, fake):
    fake.latency = lambda seen: 0.1
    latency = cli(*RUN, *fake.options()).json["latency"]
    assert latency["p95"] >= latency["p50"] >= 0.09 and "first_token" not in latency
    assert cli("score", "--json").json["latency"] == cli(*RUN, *fake.options()).json["latency"] == latency


@pytest.mark.parametrize("api_format", FORMATS)
def test_the_first_token_is_the_first_text(cli, fake, api_format):
    def slowed(seen, parts):
        first = next(at for at, part in enumerate(parts) if "뷁" in part or "\\ubdc1" in part)
        return [": keep-alive\n\n", *parts[:first], 0.2, parts[first], 0.3, *parts[first + 1 :]]

    fake.answer, fake.edit_stream = lambda prompt: "뷁 A", slowed
    latency = cli(*RUN, *fake.options(*FORMATS[api_format]), "--stream").json["latency"]
    assert latency["first_token"] >= 0.19 and latency["p50"] >= 0.49
    assert all(whole > first for whole, first in timings())


def test_a_failed_attempt_and_the_wait_after_it_are_left_out(cli, fake):
    fake.script = lambda seen: error(503, "busy", headers={"Retry-After": "2"}) if len(fake.seen) == 1 else None
    assert cli(*RUN, *fake.options()).code == 0
    assert max(whole for whole, _ in timings()) < fake.seen[1].at - fake.seen[0].at


def test_a_batch_has_no_latency(cli, fake):
    assert cli(*RUN, *fake.options(), "--batch").json["latency"] is None
    assert timings() == [(None, None)] * 2
