"""From the options to the models to ask: where each is, its key, its price and its model configs."""

import functools
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, cast
from urllib.parse import quote

from apieval.errors import UsageError
from apieval.providers import catalog, network
from apieval.providers.catalog import Preset, Rules
from apieval.providers.formats import api_format
from apieval.providers.parameters import configure
from apieval.providers.prices import FREE, Price, given_price, list_price
from apieval.redaction import masked_endpoint
from apieval.settings import Settings
from apieval.types import Json, Method, ModelConfig, Usage

if TYPE_CHECKING:
    from apieval.providers.local.backend import Backend


@dataclass(frozen=True, eq=False)
class Endpoint:
    preset: Preset
    model: str
    base_url: str  # empty for a server that we find or start
    key_env: str
    revision: str = ""
    backend: "Backend | None" = None
    given_price: Price | None = None
    tier: str = ""
    fallback: bool = False
    own_server: bool = False  # we start or find it, or the user has said that it is theirs
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # from --header, variables not filled in
    given: Json = field(default_factory=dict, repr=False)  # from --param

    @property
    def rules(self) -> Rules:
        return catalog.rules(self.preset, self.model)

    @functools.cached_property
    def price(self) -> Price | None:
        return self.given_price or (FREE if self.own_server else list_price(self.preset, self.model, self.tier))

    @property
    def is_free(self) -> bool:
        """As far as is known before it replies."""
        return self.price is FREE

    def cost_of(self, usage: Usage | None, *, batch: bool = False) -> tuple[float | None, str | None]:
        """What a reply cost, and in which currency. None is unknown, and a local model costs 0 of no currency."""
        price = self.price
        if self.is_free and not (usage and usage.cost):
            return 0.0, None
        if usage is None:
            return None, None
        # A stated cost beats a list, but not the user's word. A stated 0 must not switch off a known price.
        if usage.cost is not None and not self.given_price and (usage.cost or price is None):
            return usage.cost, "USD"
        if price is None:
            return None, None
        return price.of(usage, batch=batch), price.currency

    def leaves_out(self, name: str) -> bool:
        """Whether the user gave `--param NAME=null`."""
        return name in self.given and self.given[name] is None

    @property
    def currency(self) -> str:
        return (self.given_price and self.given_price.currency) or self.preset.currency

    @property
    def chats(self) -> bool:
        return self.backend is None or self.backend.chat

    @property
    def _path(self) -> str:
        task = self.model.rpartition(":")[2]
        return self.rules.path.format(model=quote(self.model, safe=""), task=quote(task, safe=""))

    def config(self, settings: Settings, *, cot: bool, answer_tokens: int | None) -> ModelConfig:
        completes = settings.method == "loglikelihood" or not self.chats
        endpoint = self.backend.endpoint if self.backend else self.base_url
        config = ModelConfig(
            provider=self.preset.name,
            model=self.model,
            api_format="completions" if completes else self.rules.speaks or self.preset.api_format,
            endpoint=masked_endpoint(endpoint),
            unmasked=endpoint,
            path="/completions" if completes else self._path,
            params={},
            headers=self.rules.headers,
            revision=self.backend.revision if self.backend else self.revision,
            method=cast(Method, settings.method),
            fallback=self.fallback,
        )
        caps = {"--max-tokens": settings.max_tokens, "--retry-truncated": settings.retry_truncated}
        chosen = frozenset([*settings.params, *(option for option, cap in caps.items() if cap)])
        return configure(
            config,
            catalog.rules(self.preset, self.model, chosen),
            given=settings.params,
            effort=settings.reasoning_effort,
            max_tokens=settings.max_tokens,
            answer_tokens=answer_tokens,
            cot=cot,
            sampling=settings.samples > 1,
        )


def read_key(variable: str) -> str | None:
    if not variable:
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UsageError(
            f"{variable} is not set. Export it, or put it in a .env file in this folder. "
            "--dry-run and --provider local need no API key."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no API key has. Copy it again.")
    return key


def targets(settings: Settings) -> list[Endpoint]:
    count = max(1, len(settings.model) or len(settings.provider))
    return [_target(settings, functools.partial(settings.per_model, at=at, models=count)) for at in range(count)]


def fallback_for(endpoint: Endpoint, settings: Settings) -> Endpoint | None:
    """It has no key and no headers, so the hosted model's can never reach it."""
    if not (settings.fallback or settings.fallback_url):
        return None
    preset = catalog.presets()["vllm" if settings.fallback_url else "local"]
    model = settings.fallback_model or endpoint.model
    return _local(Endpoint(preset, model, settings.fallback_url or "", "", fallback=True, own_server=True), settings)


def _target(settings: Settings, option: "functools.partial[str]") -> Endpoint:
    preset = catalog.find_preset(option("provider"), option("model"), option("base_url"))
    model = api_format(preset.api_format).model_name((option("model") or preset.model).strip())
    if not (model and model.isprintable()):
        raise UsageError(f"Name the model for --provider {preset.name} with --model.")
    if settings.batch and not preset.batch:
        raise UsageError(f"{preset.name} has no Batch API. --batch works with openai and anthropic.")
    if settings.method != "generate" and not (preset.local or preset.name == "compatible"):
        raise UsageError(f"{preset.name} cannot do --method {settings.method}. It needs an open model on vLLM.")
    key_env = option("api_key_env") or preset.key_env
    if not re.fullmatch(r"(?a)([A-Za-z]\w{0,80})?", key_env) or re.search(r"[a-z]\d|\d[a-z]", key_env):
        raise UsageError("--api-key-env takes the name of a variable, such as MY_API_KEY, and not the key.")
    price = None
    if settings.price_in:
        per_million = float(option("price_in")), float(option("price_out"))
        price = given_price(preset, per_million, settings.currency or preset.currency, "--price-in and --price-out")
    params = settings.params
    endpoint = Endpoint(
        preset,
        model,
        option("base_url") or "",
        key_env,
        settings.revision or "",
        given_price=price,
        tier=str(params.get("service_tier") or params.get("speed") or ""),
        headers=network.parse_headers(settings.header),
        given=params,
    )
    for name in {name.lower() for name in endpoint.headers} & endpoint.rules.headers.keys():
        raise UsageError(f"--header cannot set {name}: it changes replies, so apieval pins it. Leave it out.")
    if preset.local:
        return _local(
            replace(endpoint, own_server=_is_own(endpoint, provider_named=bool(option("provider")))), settings
        )
    return replace(endpoint, base_url=_base_url(preset, endpoint.base_url))


def _is_own(endpoint: Endpoint, *, provider_named: bool) -> bool:
    """Paid hosts use open models' names too, and a gateway to one can be on loopback: neither shows anything."""
    if not endpoint.base_url:
        return True
    return provider_named and not (endpoint.key_env or endpoint.headers)


def _local(endpoint: Endpoint, settings: Settings) -> Endpoint:
    from apieval.providers.local.backend import identify

    try:
        arguments = shlex.split(settings.server_args)
    except ValueError as error:
        raise UsageError(f"--server-args: {error}. Write it as you would in a shell.") from None
    backend = identify(
        endpoint.preset.name,
        endpoint.model,
        base_url=endpoint.base_url or None,
        server_args=arguments,
        revision=endpoint.revision or None,
    )
    return replace(endpoint, model=backend.model, backend=backend)


def _base_url(preset: Preset, given: str) -> str:
    url = (given or os.environ.get(preset.url_env, "") or preset.base_url).strip()
    if not url:
        variable = f", or set {preset.url_env}" if preset.url_env else ""
        raise UsageError(f"--provider {preset.name} needs --base-url{variable}.")
    return network.base_url(url, bare=preset.url_suffix, tails=api_format(preset.api_format).url_tails)
