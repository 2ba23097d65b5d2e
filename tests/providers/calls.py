"""One request through the real client, without the machinery of a run."""

import asyncio
from contextlib import aclosing

from apieval import study
from apieval.jsontext import dump
from apieval.providers.clients import connect
from apieval.providers.targets import endpoint_for as make_endpoint
from apieval.providers.traffic import body_for, receive
from apieval.types import Item, Prompt, Request

KEY = "sk-made/up+key-0123456789"
FORMATS = {
    "chat": ("openai", "gpt-4.1"),
    "responses": ("openai", "gpt-5-pro"),
    "anthropic": ("anthropic", "claude-haiku-5-5"),
    "clova-v1": ("clova", "HCX-003"),
    "clova-v3": ("clova", "HCX-007"),
}


def endpoint_for(api_format="chat", url="http://127.0.0.1:9", **options):
    provider, model = FORMATS[api_format]
    (spec,) = study.read({"provider": provider, "model": model, "base_url": f"{url}/v1", **options}).runs
    target = make_endpoint(spec.model.endpoint)
    return target, target.config(spec.model, cot=False, answer_tokens=None, sampling=spec.asking.samples > 1)


def completion(target, config, *, stream=False, heard=lambda: None):
    """The reply and the body to store."""
    request = Request(config, Prompt(Item("1", "s", "q"), (), "", "수도는?"), "key")
    content = dump(body_for(request, target, mark=False, stream=stream))

    async def call():
        async with aclosing(connect(target, config, target.base_url, KEY)) as client, asyncio.timeout(60):
            return await client.ask(config, content, stream=stream, heard=heard)

    response = asyncio.run(call())
    return receive(config, response.status, response.text)


def ask(url, api_format="chat", *, stream=False, heard=lambda: None, **options):
    return completion(*endpoint_for(api_format, url, **options), stream=stream, heard=heard)
