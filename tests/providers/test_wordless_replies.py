"""A reply that holds anything is stored and bought once, though it has no text."""

import json
import sqlite3
from contextlib import closing

import pytest

from apieval.providers.formats import api_format
from apieval.sending.retry.attempts import is_empty

MODELS = {"openai": "gpt-6-luna", "openai-responses": "gpt-6-luna", "anthropic": None, "clova": None}
ARGUMENTS = {"도시": "부산"}
CALLS = [
    {"id": id, "type": "function", "function": {"name": "날씨", "arguments": json.dumps(ARGUMENTS)}} for id in "ab"
]
PARTS = [
    ("openai", {"tool_calls": CALLS}),
    ("openai", {"audio": {"id": "a", "data": "UklGRg=="}}),
    ("openai", {"images": [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]}),
    ("openai-responses", {"type": "function_call", "name": "날씨", "arguments": json.dumps(ARGUMENTS)}),
    ("openai-responses", {"type": "reasoning", "summary": [], "encrypted_content": "x"}),
    ("anthropic", {"type": "tool_use", "id": "a", "name": "날씨", "input": ARGUMENTS}),
    ("anthropic", {"type": "server_tool_use", "id": "a", "name": "web_search", "input": ARGUMENTS}),
    ("anthropic", {"type": "redacted_thinking", "data": "x"}),
    ("clova", {"toolCalls": CALLS}),
]
MODES = ("--stream", "--no-stream", "--batch")


def holder(body):
    """The message, or the list of parts."""
    if "choices" in body or "result" in body:
        return (body.get("result") or body["choices"][0])["message"]
    return body["output" if "output" in body else "content"]


@pytest.mark.parametrize(
    ("provider", "part", "mode"),
    [(*each, mode) for each in PARTS for mode in MODES if (each[0], mode) != ("clova", "--batch")],
)
def test_it_is_stored_whole_and_bought_once(cli, fake, home, provider, part, mode):
    def reply(seen):
        body = usual(seen)
        parts = holder(body)
        parts.append(part) if isinstance(parts, list) else parts.update(part)
        return body

    usual, fake._reply, fake.answer = fake._reply, reply, lambda prompt: ""
    command = ["run", *fake.options(provider, MODELS[provider]), "--benchmark", "sample", "--limit", 5, mode]
    for options in ((), ("--retry-rejected",)):
        cli(*command, *options)
        assert len(fake.billed) == 5
    with closing(sqlite3.connect(home / "cache/apieval.sqlite")) as db:
        stored = [holder(json.loads(body)) for (body,) in db.execute("SELECT body FROM replies")]
    assert len(stored) == 5
    for parts in stored:
        for call in parts.get("tool_calls", ()) if isinstance(parts, dict) else ():
            call.pop("index", None)
        assert parts == [part] if isinstance(parts, list) else part.items() <= parts.items()


@pytest.mark.parametrize(
    ("message", "others", "empty"),
    [
        ({"content": "찾아볼게요", "tool_calls": CALLS}, True, False),
        ({"content": None, "function_call": CALLS[0]["function"]}, True, False),
        ({"content": [{"type": "image_url", "image_url": {"url": "x"}}]}, True, False),
        ({"content": "B", "annotations": [{"type": "url_citation"}]}, True, False),
        ({"content": "", "role": "assistant", "tool_calls": [], "function_call": {"name": ""}}, False, True),
        ({"content": "", "provider_specific_fields": {"host": "x"}}, False, True),
    ],
)
def test_what_counts_as_holding_something(message, others, empty):
    reply = api_format("openai").decode({"choices": [{"message": message, "finish_reason": "stop"}]})
    assert (reply.has_other_parts, is_empty(reply)) == (others, empty)


@pytest.mark.parametrize(("reason", "stop"), [("reasoning_deadline_exceeded", "end"), ("max_output_tokens", "length")])
def test_only_the_output_cap_cuts_a_response_off(reason, stop):
    reply = api_format("responses").decode(
        {"status": "incomplete", "incomplete_details": {"reason": reason}, "output": []}
    )
    assert (reply.stop, is_empty(reply)) == (stop, False)
