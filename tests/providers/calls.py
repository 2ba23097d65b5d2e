"""One request through the real client, without the machinery of a run."""

import asyncio
from contextlib import aclosing

from apieval.jsontext import dump
from apieval.providers.clients import connect
from apieval.providers.targets import targets
from apieval.providers.traffic import body_for, receive
from apieval.settings import Settings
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
    settings = Settings(**{"provider": provider, "model": model, "base_url": f"{url}/v1", **options})
    target = targets(settings)[0]
    return target, target.config(settings, cot=False, answer_tokens=None)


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
