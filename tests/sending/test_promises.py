"""Slow models, gateways and dishonest usage, over real sockets. The server keeps its own bill."""

import asyncio
import itertools
import random
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest
from aiohttp import web

from apieval.sending.retry import outages, streaming
from apieval.sending.retry.attempts import PAID_ATTEMPTS
from tests.conftest import oracle
from tests.fake import DROP, HANG, Said, error, stream

PRICED = ["--price-in", 2, "--price-out", 8]


@pytest.fixture
def run(cli, fake, kmmlu):
    fake.answer = oracle
    return lambda *more, provider="openai": cli("run", *fake.options(provider), *kmmlu, *PRICED, "--json", *more)


def after(seconds, respond):
    async def late(request):
        await asyncio.sleep(seconds)
        return respond()

    return late


def saying(text, usage):
    return web.json_response({"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage})


def test_quick_failures_among_slow_replies_are_no_outage(run, fake):
    fake.latency = lambda seen: 1.5  # three times the patience with an endpoint that has not answered
    fake.headers = lambda seen: {"x-ratelimit-limit-requests": "6000"}
    fake.script = lambda seen: error(500, "oops") if len(fake.seen) % 5 == 0 else None
    ran = run("--patience", 0.5)
    assert (ran.code, ran.json["counts"]["correct"], len(fake.billed)) == (0, 60, 60)


@pytest.mark.parametrize("status", [500, 502, 503])
def test_an_outage_is_waited_out(run, fake, status):
    def script(seen):
        if len(fake.seen) > 10 and seen.at < fake.seen[10].at + 1.5:
            return error(status, "Not now")
        return None

    fake.script = script
    ran = run()
    assert (ran.code, ran.json["counts"]["correct"], len(fake.billed)) == (0, 60, 60)


def test_an_endpoint_that_is_down_still_delivers_what_is_in_flight(run, fake):
    fake.latency = lambda seen: 2 if len(fake.seen) > 8 else 0
    fake.script = lambda seen: error(503, "Gone") if len(fake.seen) > 11 else None
    ran = run("--patience", 0.2)
    assert (ran.json["stopped"]["cause"], ran.json["answered"], len(fake.billed)) == ("down", 11, 11)


@pytest.mark.parametrize("ending", [lambda: DROP, lambda: error(504, "Timed out"), after(0.3, lambda: error(500, ""))])
def test_an_attempt_that_may_be_billed_keeps_its_whole_reservation(run, fake, ending):
    lost = []

    def script(seen):
        if "Law" not in seen.prompt:
            return None
        lost.append(seen.body["max_completion_tokens"] * 8 / 1e6)
        return ending if ending.__name__ == "late" else ending()

    fake.script = script
    ran = run("--max-tokens", 8000, "--max-cost", 0.5)
    cost = ran.json["cost"]
    assert ran.json["stopped"]["cause"] == "cap"
    assert 0.3 < sum(lost) + cost["total"] <= cost["at_most"] <= 0.5


def test_a_question_that_is_always_cut_is_paid_for_a_few_times_and_bounds_the_score(run, fake, cli):
    fake.script = lambda seen: DROP if "Law test 1" in seen.prompt else None
    ran = run()
    assert (ran.code, ran.json["counts"]["failed"]) == (3, 11)
    assert max(Counter(seen.prompt for seen in fake.seen).values()) == PAID_ATTEMPTS
    assert cli("score", "--json").json["cost"]["at_most"] == ran.json["cost"]["at_most"] > ran.json["cost"]["total"]


def test_a_question_that_ran_out_of_time_is_given_longer(run, fake, monkeypatch):
    monkeypatch.setattr(streaming, "BASE_SECONDS", 0.5)
    fake.latency = lambda seen: 1.2 if "Law test 7번" in seen.prompt else 0
    ran = run("--max-tokens", 4)
    assert (ran.code, len(fake.billed)) == (0, 61)


@pytest.mark.parametrize(
    "usage",
    [None, {"prompt_tokens": 0, "completion_tokens": 0}, {"prompt_tokens": 500}, {"prompt_tokens": 10**30}, "lots"],
)
def test_odd_usage_keeps_the_reply_and_the_reservation(run, fake, usage):
    fake.script = lambda seen: saying(oracle(seen.prompt), usage)
    ran = run("--max-cost", 0.1)
    assert 5 < ran.json["counts"]["correct"] == len(fake.seen) < 60
    assert ran.json["cost"]["total"] is None
    assert 0.09 < ran.json["cost"]["at_most"] <= 0.1
    assert not any("--price-in" in note for note in ran.json["notes"])


def test_one_reply_past_the_output_cap_is_enough_to_reserve_more(run, fake):
    fake.answer = lambda prompt: Said("A", output_tokens=9000)
    fake.latency = lambda seen: 0.05
    for _ in range(2):
        ran = run("--max-cost", 0.5)
        assert 0.2 < ran.json["cost"]["amount"] <= 0.5
    first = run("--max-cost", 0.02, "--shots", 0).json
    assert first["requests"]["sent"] == 1
    assert any("past the output cap" in note for note in first["notes"])
    assert any("overrun --max-cost 0.02" in note for note in first["notes"])


@pytest.mark.parametrize("refusal", [(403, "Your account was flagged"), (400, "Blocked", "content_filter")])
def test_a_streak_of_refusals_stops_the_run_and_is_not_scored(run, fake, refusal):
    fake.script = lambda seen: error(*refusal) if len(fake.seen) > 40 else None
    for _ in range(2):
        ran = run()
        assert (ran.code in (2, 3), ran.json["complete"], ran.json["counts"]["refused"]) == (True, False, 0)
    fake.script = lambda seen: None
    assert (run().json["counts"]["correct"], len(fake.billed)) == (60, 60)


def test_a_streak_of_refusals_that_come_as_replies_is_not_scored_either(run, fake):
    fake.answer = lambda prompt: Said("도와드릴 수 없습니다.", "refusal") if len(fake.seen) > 30 else oracle(prompt)
    result = run().json
    assert (result["stopped"]["cause"], result["counts"]["refused"]) == ("refusals", 0)
    assert result["cost"]["total"] == pytest.approx(result["cost"]["amount"])


def test_a_streak_that_is_the_questions_own_can_be_accepted(run, fake):
    fake.script = lambda seen: error(400, "Blocked", "content_filter") if len(fake.seen) > 55 else None
    assert "--retry-rejected" in run().json["stopped"]["message"]
    ran = run("--retry-rejected")
    assert (ran.code, ran.json["counts"]["refused"]) == (0, 5)


def test_a_short_spell_of_refusals_is_asked_again(run, fake):
    fake.script = lambda seen: error(400, "Blocked", "content_filter") if 20 < len(fake.seen) < 30 else None
    assert run().json["counts"]["correct"] == 60


@pytest.mark.parametrize("limit", [5, 60])
def test_a_cap_that_no_prompt_fits_beside_stops_the_run(run, fake, limit):
    words = "This model's maximum context length is 1024 tokens. However, you requested 1100 tokens."
    fake.script = lambda seen: error(400, words) if seen.body["max_completion_tokens"] > 300 else None
    ran = run("--limit", limit)
    assert (ran.code, "--max-tokens 256" in ran.err, len(fake.seen) < 50) == (2, True, True)
    assert run("--limit", limit, "--max-tokens", 256).json["counts"]["correct"] == limit


def test_a_spell_of_empty_replies_changes_no_verdict(run, fake):
    def answer(prompt):
        spell = len(fake.seen) > 10 and time.monotonic() < fake.seen[10].at + 1
        return "" if spell else oracle(prompt)

    fake.answer = answer
    assert run().json["counts"]["correct"] == 60


def test_empty_replies_that_come_at_random_are_never_the_questions_own(run, fake):
    draw = random.Random(0)
    fake.answer = lambda prompt: "" if draw.random() < 0.5 else oracle(prompt)
    counts = run().json["counts"]
    assert (counts["unparsed"], counts["correct"] + counts["failed"]) == (0, 60)


@pytest.mark.parametrize("empty", [False, True])
def test_a_streak_at_the_end_of_a_batch_is_not_scored(run, fake, empty):
    lines = itertools.count()
    fake.answer = lambda prompt: "" if empty and next(lines) >= 35 else oracle(prompt)
    fake.script = lambda seen: error(400, "Blocked", "content_filter") if not empty and next(lines) >= 35 else None
    result = run("--batch").json
    assert (result["complete"], result["answered"], result["counts"]["correct"]) == (False, 35, 35)


@pytest.mark.parametrize("response", [lambda: error(400, "Hmm"), lambda: error(403, "Hmm")])
def test_a_question_that_stops_the_run_does_not_block_the_others(run, fake, response):
    fake.script = lambda seen: response() if seen.prompt == fake.seen[0].prompt else None
    assert run("--max-cost", 5).code == 2
    assert run("--max-cost", 5).json["counts"]["correct"] == 59


def test_a_question_that_always_gets_an_unexplained_400_can_be_accepted(run, fake):
    fake.script = lambda seen: error(400, "Hmm") if "Accounting test 3" in seen.prompt else None
    assert "--retry-rejected" in run("--concurrency", 1).err
    ran = run("--retry-rejected")
    assert (ran.code, ran.json["counts"]["rejected"]) == (0, 1)


def test_empty_replies_that_were_settled_can_be_asked_again(run, fake):
    fake.answer = lambda prompt: "" if "Accounting test 3" in prompt else oracle(prompt)
    first = run().json
    assert (first["complete"], first["counts"]["unparsed"]) == (True, 1)
    fake.answer = oracle
    assert run("--retry-rejected", "--dry-run").json["requests"]["to_send"] == 1
    again = run("--retry-rejected").json
    assert again["counts"]["correct"] == 60
    assert again["cost"]["total"] == pytest.approx(first["cost"]["total"] + again["cost"]["amount"])


@pytest.mark.parametrize("batch", [[], ["--batch"]])
def test_a_reply_is_stored_before_anything_reads_it(run, fake, monkeypatch, batch):
    def broken(*_, **__):
        raise RuntimeError("the parser broke")

    with monkeypatch.context() as patch:
        patch.setattr("apieval.grading.choice.task.read_reply", broken)
        with pytest.raises(RuntimeError, match="the parser broke"):
            run(*batch)
    assert (run(*batch).json["counts"]["correct"], len(fake.billed)) == (60, 60)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "clova"])
def test_long_replies_are_streamed_under_the_same_keys(run, fake, provider):
    assert run("--limit", 3, provider=provider).code == 0
    assert run("--limit", 3, "--prompt", "cot", provider=provider).json["cost"]["total"] > 0
    assert [seen.streamed for seen in fake.seen] == [False] * 3 + [True] * 3
    assert run("--limit", 3, "--stream", provider=provider).json["requests"]["sent"] == 0


def test_the_deadline_of_a_stream_is_on_its_silence(run, fake):
    def edit(seen, parts):
        if len(fake.seen) == 1:
            return [parts[0], HANG]
        return [": alive\n\n", 0.2] * 6 + parts

    fake.edit_stream = edit
    ran = run("--limit", 1, "--stream", "--timeout", 0.8)
    assert (ran.json["counts"]["correct"], len(fake.seen)) == (1, 2)
    assert ran.json["cost"]["at_most"] > ran.json["cost"]["total"]


@pytest.mark.parametrize("words", ["Streaming is not supported", "Bad request"])
def test_a_server_that_refuses_streams_is_asked_without(run, fake, words):
    fake.script = lambda seen: error(400, words) if seen.streamed else None
    assert (run("--prompt", "cot").code, len(fake.billed)) == (0, 60)


def test_a_server_that_spoils_every_stream_is_asked_without(run, fake):
    fake.edit_stream = lambda seen, parts: parts[:1]
    assert run("--prompt", "cot").json["counts"]["correct"] == 60


def test_a_few_spoilt_streams_do_not_end_streaming(run, fake):
    fake.edit_stream = lambda seen, parts: parts[:1] if len(fake.seen) <= 6 else parts
    assert run("--prompt", "cot").json["counts"]["correct"] == 60
    assert sum(not seen.streamed for seen in fake.seen) <= 6


def test_a_long_reply_with_no_usage_shows_that_the_cap_is_ignored(run, fake):
    fake.script = lambda seen: saying("생각 " * 3000 + "\n정답: A", None)
    result = run("--max-cost", 1).json
    assert len(fake.seen) * 9000 * 8 / 1e6 < result["cost"]["at_most"] <= 1
    assert any("past the output cap" in note for note in result["notes"])


def test_a_server_that_leaves_usage_out_of_streams_is_asked_without(run, fake):
    fake.edit_stream = lambda seen, parts: [part for part in parts if "prompt_tokens" not in part]
    cost = run("--prompt", "cot").json["cost"]
    assert sum(seen.streamed for seen in fake.seen) == 1
    assert 0 < cost["total"] < cost["at_most"]


def test_an_endless_reply_is_cut_short_and_not_asked_again(run, fake):
    endless = stream(iter(lambda: b"x" * 65536, None), "application/json")
    fake.script = lambda seen: endless if len(fake.seen) == 2 else None
    ran = run("--limit", 3)
    assert (ran.json["counts"]["failed"], len(fake.seen)) == (1, 3)


def test_a_limit_with_no_headers_is_found(run, fake, monkeypatch):
    """Ten requests in each fixed second."""
    monkeypatch.setattr(outages, "NEVER_UP_SECONDS", 5)
    windows = Counter()

    def script(seen):
        windows[int(seen.at)] += 1
        return error(429, "Slow down") if windows[int(seen.at)] > 10 else None

    fake.script = script
    assert (run().code, len(fake.billed)) == (0, 60)


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
def test_a_price_given_later_equals_one_given_first_and_corrects_another(cli, fake, kmmlu, provider):
    fake.cache_minimum = 10
    command = ["run", *fake.options(provider, "unheard-of"), *kmmlu, "--system", "긴 지시문. " * 300, "--json"]
    first = cli(*command, *PRICED, "--cache", "first.sqlite").json["cost"]["total"]
    fake.cached.clear()
    assert cli(*command).json["cost"]["total"] is None
    assert cli(*command, "--price-in", 200, "--price-out", 800).json["cost"]["total"] == pytest.approx(first * 100)
    assert cli(*command, *PRICED).json["cost"]["total"] == pytest.approx(first)
    assert cli("score", "--json").json["cost"]["total"] == pytest.approx(first)


@pytest.mark.parametrize(("goes_on", "refused"), [(False, [2, 0]), (True, [0, 0])])
def test_a_runs_last_refusals_are_scored_unless_they_go_on_into_the_next_run(run, fake, goes_on, refused):
    def script(seen):
        is_filtered = len(fake.seen) > 58 and (goes_on or len(fake.seen) <= 60)
        return error(400, "Blocked", "content_filter") if is_filtered else None

    fake.script = script
    runs = run("--prompt", "5-shot", "--prompt", "zero-shot", "--concurrency", 1).json["runs"]
    assert [(each["complete"], each["counts"]["refused"]) for each in runs] == [(not goes_on, n) for n in refused]


def test_a_runs_last_refusals_are_stored_before_the_next_run_begins(run, fake):
    def count_stored(seen):
        with closing(sqlite3.connect("cache/apieval.sqlite")) as db:
            stored.append(db.execute("SELECT count(*) FROM replies").fetchone()[0])

    stored = []
    fake.answer = lambda prompt: Said("안 됩니다", "refusal") if len(fake.seen) in (9, 10) else oracle(prompt)
    fake.script = count_stored
    run("--model", "gpt-4o", "--limit", 10, "--concurrency", 1)
    assert stored[10] == 10
