"""What stands between us and the model may drop replies, block questions and damage files."""

import json

import pytest
from aiohttp import web

from apieval.sending.retry import outages
from tests.conftest import oracle
from tests.fake import DROP, error

PAGE = "<!DOCTYPE html><html><style>p {}</style><title>Access denied</title><p>Rule 942100</p></html>"
LOSSES = [lambda: DROP, lambda: error(504, "Timed out"), lambda: web.Response(text='{"id": "cut')]
BLOCKS = [
    lambda: web.Response(status=403, text=PAGE, content_type="text/html"),
    lambda: web.Response(status=406, text=PAGE),
    lambda: web.Response(status=403, text="error code: 1020"),
    lambda: web.json_response({"message": "Forbidden"}, status=403),
]


@pytest.fixture
def command(fake, kmmlu):
    fake.answer = oracle
    return ["run", *fake.options(), *kmmlu, "--json"]


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("answered", [0, 5])
def test_a_gateway_that_loses_every_reply_gets_a_handful(cli, fake, command, loss, answered):
    fake.script = lambda seen: loss() if len(fake.billed) >= answered else None
    ran = cli(*command, "--patience", 2, "--concurrency", 4)
    assert (ran.code, ran.json["stopped"]["cause"]) == (3, "down")
    assert len(fake.seen) - answered <= 16  # an answer that lands among the first losses lets a few more go


def test_nothing_but_empty_replies_get_a_handful_too(cli, fake, command):
    fake.answer = lambda prompt: oracle(prompt) if len(fake.billed) <= 5 else ""
    assert cli(*command, "--patience", 2, "--concurrency", 4).code == 3
    assert len(fake.billed) - 5 <= 16


def test_the_run_goes_on_once_replies_come_back(cli, fake, command, monkeypatch):
    monkeypatch.setattr(outages, "PAID_PROBE_FACTOR", 0)
    fake.script = lambda seen: DROP if 5 < len(fake.seen) <= 13 else None
    assert cli(*command, "--concurrency", 4).json["counts"]["correct"] == 60


@pytest.mark.parametrize("block", BLOCKS)
@pytest.mark.parametrize("place", [0, 30, 59])
def test_a_firewall_that_blocks_one_question_is_named(cli, fake, command, block, place):
    def script(seen):
        return block() if len(fake.seen) > place and seen.prompt == fake.seen[place].prompt else None

    fake.script = script
    for _ in range(2):
        ran = cli(*command)
        assert (ran.code, ran.json["counts"]["correct"], ran.json["counts"]["failed"]) == (3, 59, 1)
        assert ("firewall" in ran.err, "API_KEY" in ran.err, "<" in ran.err) == (True, False, False)
    fake.script = lambda seen: None
    assert (cli(*command).code, len(fake.billed)) == (0, 60)


@pytest.mark.parametrize("status", [302, 405])
def test_an_address_that_has_answered_is_not_wrong_for_one_question(cli, fake, command, status):
    def script(seen):
        is_blocked = len(fake.seen) > 5 and seen.prompt == fake.seen[5].prompt
        return web.Response(status=status, headers={"Location": "/blocked"}) if is_blocked else None

    fake.script = script
    ran = cli(*command, "--concurrency", 1)
    assert (ran.code, ran.json["counts"]["correct"], "firewall" in ran.err) == (3, 59, True)


@pytest.mark.parametrize(
    ("content", "finish", "unparsed"),
    [(None, "malformed_function_call", 60), ([{"type": "output_text", "text": "A"}], "stop", 0)],
)
def test_a_reply_of_an_odd_shape_is_bought_once(cli, fake, command, content, finish, unparsed):
    fake.script = lambda seen: web.json_response(
        {"choices": [{"message": {"content": content}, "finish_reason": finish}]}
    )
    assert [cli(*command).json["counts"]["unparsed"] for _ in range(2)] == [unparsed] * 2
    assert len(fake.seen) == 60


def test_the_usage_of_a_failed_reply_counts_against_the_cap(cli, fake, command):
    failed = {"choices": [{"finish_reason": "error"}], "usage": {"prompt_tokens": 100, "completion_tokens": 20_000}}
    fake.script = lambda seen: web.json_response(failed) if len(fake.seen) == 1 else None
    ran = cli(*command, "--price-in", 0, "--price-out", 10, "--max-cost", 0.3)
    assert (ran.code, len(fake.seen), ran.json["cost"]["at_most"] >= 0.2) == (3, 1, True)


def test_a_batch_whose_list_of_errors_is_gone_keeps_its_replies(cli, fake, command):
    usual = fake._batch_api

    async def api(request):
        if "/gone/" in request.path:
            return web.json_response({"error": {"message": "No such file"}}, status=404)
        response = await usual(request)
        if b'"output_file_id"' in response.body:
            return web.json_response(json.loads(response.body) | {"error_file_id": "gone"})
        return response

    fake._batch_api = api
    assert (cli(*command, "--batch").json["counts"]["correct"], len(fake.billed)) == (60, 60)


def test_a_firewall_that_blocks_everything_stops_the_run(cli, fake, command):
    fake.script = lambda seen: None if "x-pass" in seen.headers else BLOCKS[0]()
    ran = cli(*command)
    assert (ran.code, "Access denied Rule 942100" in ran.err, "--header" in ran.err) == (2, True, True)
    assert len(fake.seen) < 30
    assert cli(*command, "--header", "X-Pass=yes").json["counts"]["correct"] == 60


def damage_downloads(fake, damage):
    """`damage` gets the first batch's lines and the number of the download."""
    usual, downloads = fake._batch_api, []

    async def api(request):
        response = await usual(request)
        if request.path.endswith("batch-0/content"):
            downloads.append(request.path)
            return web.Response(body=b"\n".join(damage(response.body.split(b"\n"), len(downloads))))
        return response

    fake._batch_api = api


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("place", [0, 30, 59])
def test_only_a_cut_line_of_a_batch_is_asked_again(cli, fake, kmmlu, provider, place):
    fake.answer = oracle
    damage_downloads(fake, lambda lines, _: [*lines[:place], lines[place][:120], *lines[place + 1 :]])
    ran = cli("run", *fake.options(provider), *kmmlu, "--batch", "--json", "--patience", 5)
    assert (ran.json["counts"]["correct"], len(fake.billed)) == (60, 61)


@pytest.mark.parametrize(
    "damaged", [lambda lines, n: [lines[0], lines[1][: 100 + n]], lambda lines, n: [PAGE.encode()]]
)
def test_a_spoilt_download_buys_nothing_again(cli, fake, command, damaged):
    damage_downloads(fake, lambda lines, n: damaged(lines, n) if n <= 3 else lines)
    assert (cli(*command, "--batch").json["counts"]["correct"], len(fake.billed)) == (60, 60)
