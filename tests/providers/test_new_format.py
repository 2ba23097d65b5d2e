"""A new API format is one module that encodes and decodes, and an entry in the presets."""

import sys
from types import ModuleType

from aiohttp import web

from apieval.providers import catalog
from apieval.providers.formats.base import ApiFormat, fields
from apieval.types import Reply
from tests.conftest import oracle


class Plain(ApiFormat):
    def encode(self, config, prompt):
        return {"messages": self.messages(config, prompt), **fields(config)}

    def decode(self, payload):
        return Reply(payload["said"], "length" if payload.get("cut") else "end")

    def cut_off(self):
        return {"said": "", "cut": True}


def test_a_format_with_no_sdk_streams_or_batches(cli, fake, kmmlu, monkeypatch):
    module = ModuleType("apieval.providers.formats.plain")
    module.FORMAT = Plain()
    monkeypatch.setitem(sys.modules, module.__name__, module)
    monkeypatch.setitem(catalog.data("presets"), "plain", {"api_format": "plain"})
    fake.script = lambda seen: web.json_response({"said": f"정답: {oracle(seen.prompt)}"})
    command = [
        "run",
        "--provider",
        "plain",
        "--model",
        "m",
        "--base-url",
        fake.url,
        *kmmlu,
        "--prompt",
        "cot",
        "--json",
    ]
    assert [cli(*command).json["counts"]["correct"] for _ in range(2)] == [60, 60]
    assert (len(fake.seen), any(seen.streamed for seen in fake.seen)) == (60, False)
