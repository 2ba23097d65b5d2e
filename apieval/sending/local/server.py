"""A server that is ready for a run: the user's, one found running, or one that we start."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from subprocess import TimeoutExpired

from apieval.errors import Fault, UsageError
from apieval.options import flag
from apieval.providers.formats import api_format
from apieval.providers.local import weights
from apieval.providers.local.backend import Backend, normalise
from apieval.sending.local.client import ServerClient, connect
from apieval.sending.local.process import Process, start
from apieval.types import Json, ModelConfig

Say = Callable[[str], None]
USUAL_URL = "http://127.0.0.1:8000/v1"
PROGRESS_SECONDS = 15.0
SILENCE_SECONDS = 1800.0  # a large download can write nothing for a long while


@dataclass(frozen=True, slots=True)
class Server:
    base_url: str
    client: ServerClient
    context: int | None
    process: Process | None

    async def check(self, body: Json) -> None:
        """Raise Fault("rejected") if the prompt does not fit, where the server can tell."""
        if self.context:
            await self.client.require_fit(body, self.context)

    def diagnose(self) -> str | None:
        """If a server that we started has died, the end of its log and what to try."""
        return self.process.diagnose() if self.process else None


@asynccontextmanager
async def serve(
    backend: Backend, config: ModelConfig, *, key: str | None, say: Say, headers: Mapping[str, str] | None = None
) -> AsyncIterator[Server]:
    if backend.engine == "transformers" and config.method != "generate":
        raise UsageError(
            f"--method {config.method} needs vLLM: `transformers serve` has neither prompt log-probabilities "
            "nor constraints. Install vLLM (`pip install vllm`), or use --method generate."
        )
    async with AsyncExitStack() as stack:

        def client_of(url: str) -> ServerClient:
            client = connect(url, key, headers, config.role)
            stack.push_async_callback(client.http.aclose)
            return client

        process = None
        client = client_of(backend.url or normalise(os.getenv("VLLM_BASE_URL") or USUAL_URL, config.role))
        card = await (_named(client, backend, config, say) if backend.url else _running(client, backend, say))
        if card is None:
            process = await stack.enter_async_context(start(backend, config.role))
            say(f"Starting {backend.engine} with {backend.model}. Its log is {process.log}")
            client = client_of(process.base_url)
            card = await _ready(client, backend, process, say)
        server = Server(client.base_url, client, _context(card), process)
        if server.context and config.cap and config.cap > server.context and not config.gives_room:
            raise UsageError(
                f"The output cap of {config.cap:,} tokens exceeds the server's context of {server.context:,}. "
                f"Set {flag('max_tokens', config.role)} {server.context // 2}, or raise the server's --max-model-len."
            )
        if api_format(config.api_format).chats and "max_model_len" in card:  # only vLLM can be asked for free
            await client.require_template(backend.model)
        try:
            await client.probe(config)
        except (Fault, UsageError):
            if process:  # requests fail a few seconds before a dying server is gone
                with suppress(TimeoutExpired):
                    await asyncio.to_thread(process.guard.wait, 10)
            if death := server.diagnose():
                raise UsageError(death) from None
            raise
        yield server


def _context(card: Json) -> int | None:
    match card:
        case {"max_model_len": int(size)} | {"meta": {"n_ctx": int(size)}}:
            return size
    return None


async def _named(client: ServerClient, backend: Backend, config: ModelConfig, say: Say) -> Json:
    """The model's entry at the URL given. Some servers answer for any name, so only their list is proof."""
    cards, model = await client.models(), backend.model
    if cards is None:
        say(f"{client.base_url} has no list of models, so apieval cannot confirm that it serves {model}.")
        return {}
    if model in cards:
        return cards[model]
    dated = [name for name in cards if re.fullmatch(re.escape(model) + r"-\d{4}-?\d\d-?\d\d", name)]
    if len(dated) == 1:
        say(f"{client.base_url} lists {dated[0]}, which is taken to be {model}.")
        return cards[dated[0]]
    option = "--fallback-model" if config.fallback else flag("model", config.role)
    raise UsageError(
        f"{client.base_url} does not serve {model}. It lists: {', '.join(list(cards)[:10]) or 'nothing'}. "
        f"If one of those has the same weights, name it with {option}."
    )


async def _running(client: ServerClient, backend: Backend, say: Say) -> Json | None:
    """The model's entry at vLLM's usual address, if replies from there may be stored as this backend's."""
    card = None
    if backend.engine == "vllm":
        with suppress(Fault, UsageError):
            card = (await client.models(seconds=3) or {}).get(backend.model)
    if card is None:
        return None
    root = str(card.get("root") or backend.model)
    same = root == backend.model or (backend.commit and root.endswith(backend.commit))
    if not same or card.get("owned_by") == "llamacpp" or backend.arguments or backend.pinned:
        say(
            f"The server at {client.base_url} lists {backend.model}, but perhaps with other weights or "
            f"options. To use it all the same, give {flag('base_url', client.role)} {client.base_url}"
        )
        return None
    say(f"Using the server at {client.base_url}, which has {backend.model}.")
    return card


async def _ready(client: ServerClient, backend: Backend, process: Process, say: Say) -> Json:
    began = told = time.monotonic()
    cards: dict[str, Json] = {}
    while backend.model not in cards:
        await asyncio.sleep(0.1)
        if death := process.diagnose():
            raise UsageError(death)
        if time.monotonic() - told >= PROGRESS_SECONDS:
            told = time.monotonic()
            last = "".join(process.lines()[-1:]).strip()[:140]
            if time.time() - process.log.stat().st_mtime > SILENCE_SECONDS:
                raise UsageError(
                    f"{backend.engine} is stuck after writing: {last}\nIf it was downloading, run "
                    f"`hf download {backend.model}` first. "
                    f"Otherwise start it yourself and give {flag('base_url', client.role)}."
                )
            say(f"  waiting for {backend.engine}, {told - began:.0f} s{f': {last}' if last else ''}")
        with suppress(Fault):
            cards = await client.models(seconds=2) or {}
    if backend.engine == "transformers" and backend.commit and not backend.pinned:
        # It loads the hub's latest commit, and replies must not be stored under an older one.
        loaded = weights.snapshot(backend.model, None)
        if loaded and loaded.name != backend.commit:
            raise UsageError(f"The hub had a newer revision of {backend.model}. Run the same command again.")
    say(f"{backend.engine} is ready at {client.base_url} after {time.monotonic() - began:.0f} s.")
    return cards[backend.model]
