import gzip
import itertools
import json
from dataclasses import replace

import pytest
from aiohttp import web

from apieval.errors import Fault
from apieval.providers import streams
from apieval.providers.formats import api_format as format_named
from tests.fake import DROP, HANG, Said, stream
from tests.fake_streams import event
from tests.providers.calls import FORMATS, ask, completion, endpoint_for

every_format = pytest.mark.parametrize("api_format", FORMATS)
LONG = Said("서울이 수도이므로\u2028정답은\r\n B", reasoning="먼저 생각해 보자")


def chunk(content=None, finish=None, **more):
    return event({"choices": [{"delta": {"content": content}, "finish_reason": finish}], **more})


def fault_of(*arguments, **options):
    with pytest.raises(Fault) as raised:
        ask(*arguments, **options)
    return raised.value


@pytest.fixture(autouse=True)
def brief(monkeypatch):
    monkeypatch.setattr(streams, "CLOSE_SECONDS", 0.02)


@every_format
@pytest.mark.parametrize("said", [LONG, Said("", "length", "생각만"), Said("")], ids=["long", "cut off", "empty"])
def test_a_stream_is_kept_as_the_body_that_it_would_have_been(fake, api_format, said):
    fake.answer = lambda prompt: said
    plain, _ = ask(fake.url, api_format)
    streamed, stored = ask(fake.url, api_format, stream=True)
    assert [seen.streamed for seen in fake.seen] == [False, True]
    assert (streamed, streamed.text, streamed.usage is None) == (plain, said.text, False)
    assert format_named(endpoint_for(api_format)[1].api_format).decode(json.loads(stored)) == plain


COUNTS = {"prompt_tokens": 9, "completion_tokens": 4}


@pytest.mark.parametrize(
    "ending",
    [
        [chunk(finish="length", x_groq={"usage": COUNTS})],
        [event({"choices": [{"delta": {}, "finish_reason": "length", "usage": COUNTS}]})],
        [chunk(finish="length"), chunk(usage=COUNTS, error={"code": 400, "message": "Out of room"})],
    ],
    ids=["Groq", "Moonshot", "OpenRouter"],
)
def test_token_counts_are_found_wherever_a_stream_puts_them(fake, ending):
    fake.script = lambda seen: stream([chunk("정답은"), *ending, "data: [DONE]\n\n"])
    reply, _ = ask(fake.url, stream=True)
    assert (reply.text, reply.stop, reply.usage.input, reply.usage.output) == ("정답은", "length", 9, 4)


def test_text_completions_stream(fake):
    fake.answer = lambda prompt: " 정답은 B"
    target, config = endpoint_for(url=fake.url)
    config = replace(config, api_format="completions", path="/completions")
    assert completion(target, config, stream=True)[0] == completion(target, config)[0]


@every_format
@pytest.mark.parametrize("asked", [True, False])
def test_the_other_kind_of_answer_is_read(fake, api_format, asked):
    fake.streams = lambda seen: not asked
    assert ask(fake.url, api_format, stream=asked)[0].text == "A"


@every_format
def test_any_framing_gives_the_same_reply(fake, api_format):
    """A byte-order mark, comments, CRLF, no last blank line, and packets that split characters."""

    def reframe(seen, parts):
        raw = ("\ufeff: waiting\n\n" + ": ping\n".join(parts)).replace("\n", "\r\n").rstrip().encode()
        return [part for at in range(0, len(raw), 5) for part in (raw[at : at + 5], 0)]

    fake.answer, fake.edit_stream = (lambda prompt: LONG), reframe
    assert ask(fake.url, api_format, stream=True)[0] == ask(fake.url, api_format)[0]


@every_format
@pytest.mark.parametrize("ending", [[], [DROP], ['data: {"cut'], [event("[DONE]"), HANG]])
def test_a_cut_stream_is_no_reply(fake, api_format, ending):
    fake.answer = lambda prompt: LONG
    fake.edit_stream = lambda seen, parts: [*parts[: len(parts) // 2], *ending]
    fault = fault_of(fake.url, api_format, stream=True)
    assert (fault.kind, fault.status) == ("lost", 200)


@every_format
@pytest.mark.parametrize("ending", [HANG, DROP, "data: junk\n\n"])
def test_a_whole_reply_is_kept_whatever_follows(fake, api_format, ending):
    fake.edit_stream = lambda seen, parts: [*parts, ending]
    assert ask(fake.url, api_format, stream=True)[0] == ask(fake.url, api_format)[0]


def test_usage_that_never_comes_is_not_waited_for_long(fake, monkeypatch):
    monkeypatch.setattr(streams, "USAGE_SECONDS", 0.05)
    fake.script = lambda seen: stream([chunk("B"), chunk(finish="stop"), *[": ping\n\n", 0.01] * 10_000])
    reply, _ = ask(fake.url, stream=True)
    assert (reply.text, reply.usage) == ("B", None)


def test_usage_after_a_pause_is_kept(fake):
    zeros, counts = ({"prompt_tokens": n, "completion_tokens": n} for n in (0, 7))
    parts = [chunk("B", usage=zeros), chunk(finish="stop", usage=zeros), 0.1, event({"choices": [], "usage": counts})]
    fake.script = lambda seen: stream(parts, "application/json")
    assert ask(fake.url, stream=True)[0].usage.output == 7


def test_a_finish_reason_that_comes_early_does_not_cut_the_reply(fake, monkeypatch):
    monkeypatch.setattr(streams, "USAGE_SECONDS", 0.05)
    fake.script = lambda seen: stream([chunk("A는", "stop") + chunk(" 아니고"), 0.2, chunk(" B", "stop")])
    assert ask(fake.url, stream=True)[0].text == "A는 아니고 B"


def test_a_cost_that_follows_the_counts_is_kept(fake):
    counts = {"prompt_tokens": 7, "completion_tokens": 1}
    fake.script = lambda seen: stream([chunk("B", "stop", usage=counts) + event({"usage": {**counts, "cost": 0.5}})])
    assert ask(fake.url, stream=True)[0].usage.cost == 0.5


def test_only_the_first_choice_is_the_reply(fake):
    other = event({"choices": [{"index": 1, "delta": {"content": "C"}, "finish_reason": "length"}]})
    fake.script = lambda seen: stream([chunk("B"), other, chunk(finish="stop")])
    reply, _ = ask(fake.url)
    assert (reply.text, reply.stop) == ("B", "end")


def test_anthropics_opening_count_is_not_taken_for_the_last(fake):
    fake.edit_stream = lambda seen, parts: [
        part.replace('"usage": {"input_tokens": null', '"x": {"y": 0') for part in parts
    ]
    assert ask(fake.url, "anthropic", stream=True)[0].usage is None


@pytest.mark.parametrize(
    ("api_format", "name", "error", "kind"),
    [
        ("chat", None, {"error": {"code": 502, "message": "host went away"}}, "lost"),
        ("chat", None, {"error": {"code": 429, "message": "slow down"}}, "lost"),
        ("chat", None, {"error": {"code": "content_filter", "message": "no"}}, "refused"),
        ("chat", None, {"choices": [{"delta": {}, "finish_reason": "error"}]}, "lost"),
        ("chat", "error", "worker crashed", "lost"),
        ("anthropic", "error", {"type": "error", "error": {"type": "overloaded_error", "message": "busy"}}, "lost"),
        ("anthropic", "error", {"type": "error", "error": {"type": "billing_error", "message": "pay"}}, "credit"),
        ("clova-v3", "error", {"status": {"code": "40005", "message": "withheld"}}, "refused"),
        ("clova-v1", "error", {"status": {"code": "50000", "message": "oops"}}, "lost"),
        ("responses", None, {"type": "response.failed", "response": {"error": {"code": "bio_policy"}}}, "refused"),
        ("responses", "error", {"type": "error", "code": "server_error", "message": "oops"}, "lost"),
    ],
)
def test_an_error_in_a_stream_is_classified(fake, api_format, name, error, kind):
    fake.answer = lambda prompt: LONG
    fake.edit_stream = lambda seen, parts: [*parts[:4], event(error, name), event("[DONE]"), HANG]
    fault = fault_of(fake.url, api_format, stream=True)
    assert (fault.kind, fault.status) == (kind, 200)


def test_a_rate_limit_before_any_output_is_only_that(fake):
    fake.script = lambda seen: stream([event({"error": {"code": 429, "message": "slow down"}})])
    assert fault_of(fake.url, stream=True).kind == "throttled"


def test_every_part_is_heard(fake):
    heard = []
    fake.edit_stream = lambda seen, parts: [*[0.02, ": ping\n\n"] * 5, *parts]
    ask(fake.url, stream=True, heard=lambda: heard.append(1))
    assert len(heard) >= 3


@pytest.mark.parametrize("api_format", ["chat", "anthropic", "clova-v3"])
@pytest.mark.parametrize(("status", "start"), [(200, b'{"a": "'), (200, b"data: "), (200, b""), (503, b"<html>")])
def test_an_endless_body_is_dropped(fake, api_format, status, start):
    async def endless(request):
        response = web.StreamResponse(status=status)
        await response.prepare(request)
        await response.write(start)
        while not request.transport.is_closing():
            await response.write(b" " * 65_536)
        return response

    fake.script = lambda seen: endless
    fault = fault_of(fake.url, api_format)
    assert (fault.kind, fault.status) == ("oversize", status)


def test_an_endless_stream_is_dropped(fake):
    fake.script = lambda seen: stream(itertools.repeat(chunk("가" * 20_000), 10_000))
    assert fault_of(fake.url, stream=True).kind == "oversize"


def test_the_bound_is_on_the_unpacked_size(fake):
    packed = gzip.compress(b"0" * (8 << 20))
    fake.script = lambda seen: web.Response(status=400, body=packed, headers={"Content-Encoding": "gzip"})
    assert fault_of(fake.url).kind == "oversize"


@pytest.mark.parametrize(
    ("options", "asks"),
    [({}, True), ({"param": "stream_options=null"}, False), ({"provider": "compatible", "model": "HCX-005"}, False)],
)
def test_usage_is_asked_for_where_that_is_accepted(fake, options, asks):
    assert ask(fake.url, stream=True, **options)[0].text == "A"
    assert ("stream_options" in fake.seen[0].body) == asks


@pytest.mark.parametrize(
    ("server", "name"),
    [("vllm", "chat"), ("vllm", "reasoning"), ("llama-server", "chat"), ("transformers-serve", "chat")],
)
def test_real_servers_streams(fake, shared, server, name):
    recorded = json.loads((shared / f"reference/wire/{server}/{name}_stream.json").read_bytes())["response"]
    fake.script = lambda seen: stream([recorded["body"]], recorded["content_type"])
    reply, _ = ask(fake.url, stream=True)
    assert reply.stop == "length"
    assert reply.reasoning == "\nTo" if name == "reasoning" else (reply.usage.input, reply.usage.output) == (96, 2)
