"""What an API format must provide, and the defaults that most share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import TYPE_CHECKING

from apieval.types import Json, ModelConfig, Prompt, Reply

if TYPE_CHECKING:
    from apieval.providers.batch_apis import Batches
    from apieval.providers.clients import Client
    from apieval.providers.streams import Assembly
    from apieval.providers.transports import Transport

MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)
_ABOUT_A_MESSAGE = ("provider_specific_fields", "extra_content")  # gateways add these to empty messages too


class ApiFormat(ABC):
    chats = True  # it sends messages, and the question is the last of them
    caps: tuple[str, ...] = ("max_tokens", "max_completion_tokens", "maxTokens", "maxCompletionTokens")
    built: tuple[str, ...] = ("stream", "messages", "prompt", "model")  # fields that --param may not set
    url_tails: tuple[str, ...] = ()  # what people paste after the base URL
    hint_field = ""  # `--param` with this name and null switches caching hints off
    cache_prices = (1.0, 1.0)  # of reading and writing, as multiples of the input price, where those are fixed

    @abstractmethod
    def transport(self, base_url: str, *, own_key: bool) -> Transport:
        """`own_key`: the key is for an account with this API format's maker, whose account settings then apply."""

    def credentials(self, key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    def url_hint(self, role: str) -> str:
        """What to check in the base URL of a server that does not know the path."""
        return ""

    def model_name(self, given: str) -> str:
        return given

    @abstractmethod
    def encode(self, config: ModelConfig, prompt: Prompt) -> Json:
        """All of the body that decides the reply. It is hashed, so it must never change."""

    def hint(self, body: Json, *, mark: bool) -> Json:
        """Add caching hints. `mark`: the messages before the question are shared, and worth caching."""
        return body

    def ask_for_stream(self, body: Json, *, usage: bool) -> Json:
        """`usage`: the server takes a request for token counts, where the API format needs one."""
        return {**body, "stream": True}

    def stream_headers(self) -> dict[str, str]:
        return {}

    @abstractmethod
    def assembly(self) -> Assembly:
        """Turns one stream into the body that it would have been."""

    def admit(self, payload: Json) -> Json:
        """What to store of a body that has just arrived. Raises one of MALFORMED if it is no reply."""
        return payload

    @abstractmethod
    def decode(self, payload: Json) -> Reply:
        """Raises one of MALFORMED unless the payload is a whole reply. It must read all that was ever stored."""

    @abstractmethod
    def cut_off(self) -> Json:
        """A body without text that reached the output cap, to store where a server reports that as an error."""

    def batches(self, client: Client) -> Batches:
        raise LookupError("this wire has no Batch API")


def other_parts(message: Json, texts: Collection[str]) -> Json:
    """What a message holds beside the fields named in `texts`, such as tool calls, audio or images."""
    return {
        name: value
        for name, value in message.items()
        if isinstance(value, dict | list) and name not in texts and name not in _ABOUT_A_MESSAGE and _is_filled(value)
    }


def _is_filled(value: object) -> bool:
    if isinstance(value, dict | list):
        return any(map(_is_filled, value.values() if isinstance(value, dict) else value))
    return bool(value)


def turns(config: ModelConfig, prompt: Prompt) -> list[Json]:
    """The messages. With `--param system=null`, the system message opens the first user message instead."""
    messages = [{"role": role, "content": text} for role, text in prompt.messages]
    if folds_system(config) and messages[0]["role"] == "system":
        system = messages.pop(0)
        messages[0]["content"] = f"{system['content']}\n\n{messages[0]['content']}"
    return messages


def folds_system(config: ModelConfig) -> bool:
    return config.params.get("system", "") is None


def fields(config: ModelConfig) -> Json:
    """The parameters that are sent."""
    if folds_system(config):
        return {name: value for name, value in config.params.items() if name != "system"}
    return config.params
