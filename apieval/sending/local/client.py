"""Questions to a server about itself: its models, its context, and whether it supports a method."""

import asyncio
import json
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass

from apieval.errors import Fault, Reason, UsageError
from apieval.jsontext import dump
from apieval.options import flag
from apieval.providers import clients
from apieval.providers.faults import classify
from apieval.providers.formats import api_format, completions
from apieval.types import Json, ModelConfig

_TEMPLATE_ROOM = 1024  # tokens that a chat template may add


class NoChatTemplate(UsageError):
    """The server turned out to have a base model. Plan again with `chat=False`."""


@dataclass(frozen=True, slots=True)
class ServerClient:
    base_url: str
    http: clients.Client
    role: str

    async def ask(self, url: str, body: Json | None = None, seconds: float = 10) -> tuple[Json, Fault | None]:
        """The response's body if it is a JSON object, and the fault if the server turned the question down."""
        try:
            async with asyncio.timeout(seconds):
                status, _, text, _ = await (self.http.post(url, dump(body)) if body else self.http.get(url))
        except TimeoutError:
            raise self._silent(f"nothing in {seconds:g} s") from None
        except Fault as error:
            raise error if error.kind == "certificate" else self._silent(str(error), error.reason) from None
        try:
            payload = dict(json.loads(text))
        except (ValueError, TypeError, RecursionError):
            payload = {}
        fault = None if status == 200 else classify(status, text)
        if status in (429, 502, 503, 504):
            raise Fault("down", f"{self.base_url} is not ready ({fault}). Try again in a moment.", status)
        return payload, fault

    def _silent(self, why: str, reason: Reason | None = None) -> Fault:
        return Fault("down", f"{self.base_url} does not answer ({why}). Is the server running?", reason=reason)

    async def models(self, seconds: float = 10) -> dict[str, Json] | None:
        """What the server lists, by name, or None if it has no list."""
        payload, fault = await self.ask(f"{self.base_url}/models", seconds=seconds)
        if fault and fault.status in (401, 403):
            fix = f"Give its variable in {flag('api_key_env', self.role)}, or a {flag('header', self.role)}."
            raise UsageError(f"{self.base_url} needs an API key ({fault}). {fix}")
        if not isinstance(payload.get("data"), list):
            return None
        return {str(card.get("id")): card for card in payload["data"] if isinstance(card, dict)}

    async def tokenize(self, body: Json) -> tuple[int | None, Fault | None]:
        """A prompt's length, where the server will say. vLLM's overflow error does not give the real one."""
        fields: Json = {
            name: body[name] for name in ("model", "prompt", "messages", "chat_template_kwargs") if name in body
        }
        payload, fault = await self.ask(f"{self.base_url.removesuffix('/v1')}/tokenize", fields, 60)
        return (payload["count"], None) if isinstance(payload.get("count"), int) else (None, fault)

    async def require_template(self, model: str) -> None:
        _, fault = await self.tokenize({"model": model, "messages": [{"role": "user", "content": "안녕"}]})
        if fault and "chat template" in fault.said:
            raise NoChatTemplate(
                f"{model} has no chat template at {self.base_url}. Use --method loglikelihood, or start the "
                "server with --chat-template."
            )

    async def require_fit(self, body: Json, context: int) -> None:
        prompt = body.get("prompt")
        for one in [{**body, "prompt": text} for text in prompt] if isinstance(prompt, list) else [body]:
            # A token is at least a byte, so most prompts need no counting.
            size = len(str(one.get("prompt") or one.get("messages")).encode(errors="replace"))
            if size + _TEMPLATE_ROOM < context:
                continue
            try:
                count, _ = await self.tokenize(one)
            except Fault:
                return  # the request itself will meet the same fault, and be retried
            if count is not None and count >= context:
                raise Fault(
                    "rejected",
                    f"The prompt has {count:,} tokens and the server's context holds {context:,}. "
                    "Use fewer --shots, or raise the server's --max-model-len.",
                    reason="counted_too_long",
                )

    async def probe(self, config: ModelConfig) -> None:
        """Servers answer 200 to fields that they ignore, so only a reply can show that a method works."""
        if config.method == "generate":
            return
        reason = await (self._echo(config) if config.method == "loglikelihood" else self._constrain(config))
        if reason:
            raise UsageError(
                f"--method {config.method} does not work at {self.base_url}: {reason}. "
                "Use --method generate, or serve the model with vLLM."
            )

    async def _echo(self, config: ModelConfig) -> str | None:
        body = {"model": config.model, "prompt": ["정답: 가", "정답: 나"], **completions.ECHO}
        payload, fault = await self.ask(f"{self.base_url}/completions", body, 300)
        if fault:
            return f"it refused a request for the prompt's log-probabilities ({fault})"
        try:
            if len(completions.FORMAT.decode(payload).loglikelihoods) == 2:
                return None
        except ValueError as error:
            return f"it returns the prompt's log-probabilities, but {error}"
        except (LookupError, TypeError):
            pass
        return "it ignores `echo`, and so returns no log-probabilities for the prompt's own tokens"

    async def _constrain(self, config: ModelConfig) -> str | None:
        choices = ["zq7", "xk4"]  # no model says these unless it is forced to
        body: Json = {"model": config.model, "max_tokens": 16, "structured_outputs": {"choice": choices}}
        chat = api_format(config.api_format).chats
        body |= {"messages": [{"role": "user", "content": "안녕"}]} if chat else {"prompt": "안녕"}
        payload, fault = await self.ask(f"{self.base_url}{'/chat' * chat}/completions", body, 300)
        if fault:
            return f"it refused `structured_outputs` ({fault})"
        match payload.get("choices"):
            case [{"text": str(text)} | {"message": {"content": str(text)}}] if text.strip() in choices:
                return None
            case [{"finish_reason": "length", "message": {"content": None | ""}}]:
                return None  # still thinking, and the constraint starts after that: each reply is checked too
        return "it ignores `structured_outputs`, and replied with something other than the choices given"


def connect(base_url: str, key: str | None, headers: Mapping[str, str] | None, role: str) -> ServerClient:
    base_url = base_url.rstrip("/")
    return ServerClient(base_url, clients.Client(completions.FORMAT, base_url, key, given=headers, role=role), role)


async def probe(base_url: str, config: ModelConfig, key: str | None, headers: Mapping[str, str] | None = None) -> None:
    """Raise UsageError, with the reason, unless the server supports the model config's method."""
    client = connect(base_url, key, headers, config.role)
    async with aclosing(client.http):
        await client.probe(config)
