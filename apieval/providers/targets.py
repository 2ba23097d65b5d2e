"""From the options to the models to ask: where each is, its key, its price and its model configs."""

import functools
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import quote

from apieval import functions
from apieval.errors import UsageError
from apieval.options import flag
from apieval.providers import catalog, network
from apieval.providers.catalog import ModelRules, Preset
from apieval.providers.formats import api_format
from apieval.providers.local.backend import Backend, identify
from apieval.providers.parameters import configure
from apieval.providers.prices import FREE, Price, given_price, list_price
from apieval.redaction import keep_visible, masked_endpoint
from apieval.roles import ANSWER
from apieval.settings import params
from apieval.specs import EndpointSpec, ModelSpec
from apieval.types import Json, ModelConfig, Usage

CODE_MARK = "code:"  # in a function's revision, before the digest of its code


@dataclass(frozen=True, eq=False)
class Endpoint:
    preset: Preset
    model: str
    base_url: str  # empty for a server that we find or start
    key_env: str
    revision: str = ""
    backend: Backend | None = None
    function: functions.Function | None = None  # the user's own, which answers in place of a server
    given_price: Price | None = None
    tier: str = ""
    fallback: bool = False
    own_server: bool = False  # we start or find it, or the user has said that it is theirs
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)  # from --header, variables not filled in
    given: Json = field(default_factory=dict, repr=False)  # from --param
    spec: EndpointSpec = field(default=EndpointSpec(), repr=False)  # what it was made from

    @property
    def batches(self) -> bool:
        """Whether it is sent batches. A fallback, and a judge without a Batch API, are asked live."""
        return self.spec.sending.batch and self.preset.batch and not self.fallback

    @property
    def rules(self) -> ModelRules:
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

    def config(self, spec: ModelSpec, *, cot: bool, answer_tokens: int | None, sampling: bool) -> ModelConfig:
        completes = self.spec.method == "loglikelihood" or not self.chats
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
            method=self.spec.method,
            role=self.spec.role,
            fallback=self.fallback,
        )
        if self.function:  # it is sent no parameters
            return replace(config, path="")
        caps = {"--max-tokens": spec.max_tokens, "--retry-truncated": spec.retry_truncated}
        chosen = frozenset([*self.given, *(option for option, cap in caps.items() if cap)])
        return configure(
            config,
            catalog.rules(self.preset, self.model, chosen),
            given=self.given,
            effort=spec.reasoning_effort,
            max_tokens=spec.max_tokens,
            answer_tokens=answer_tokens,
            cot=cot,
            sampling=sampling,
        )


def read_key(variable: str, role: str = ANSWER) -> str | None:
    if not variable:
        return None
    key = os.environ.get(variable, "").strip()
    if not key:
        raise UsageError(
            f"{variable} is not set. Export it, or put it in a .env file in this folder. "
            f"--dry-run and {flag('provider', role)} local need no API key."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no API key has. Copy it again.")
    return key


def fallback_for(endpoint: Endpoint) -> Endpoint | None:
    """It has no key and no headers, so the hosted model's can never reach it."""
    spec = endpoint.spec
    if not spec.falls_back:
        return None
    preset = catalog.presets()["vllm" if spec.fallback_url else "local"]
    model, url = spec.fallback_model or endpoint.model, spec.fallback_url or ""
    return _local(Endpoint(preset, model, url, "", fallback=True, own_server=True, given=endpoint.given, spec=spec))


def endpoint_for(spec: EndpointSpec) -> Endpoint:
    role = spec.role
    preset = catalog.find_preset(spec.provider, spec.model, spec.base_url, role)
    if not api_format(preset.api_format).remote:
        return _function(preset, spec)
    model = api_format(preset.api_format).model_name((spec.model or preset.model).strip())
    if not (model and model.isprintable()):
        raise UsageError(f"Name the model for {flag('provider', role)} {preset.name} with {flag('model', role)}.")
    keep_visible(model)
    if spec.sending.batch and role == ANSWER and not preset.batch:
        raise UsageError(f"{preset.name} has no Batch API. --batch works with openai and anthropic.")
    if spec.method != "generate" and not (preset.local or preset.name == "compatible"):
        raise UsageError(f"{preset.name} cannot do --method {spec.method}. It needs an open model on vLLM.")
    key_env = spec.api_key_env or preset.key_env
    if not re.fullmatch(r"(?a)([A-Za-z]\w{0,80})?", key_env) or re.search(r"[a-z]\d|\d[a-z]", key_env):
        option = flag("api_key_env", role)
        raise UsageError(f"{option} takes the name of a variable, such as MY_API_KEY, and not the key.")
    given = params(spec.param, role)
    endpoint = Endpoint(
        preset,
        model,
        spec.base_url or "",
        key_env,
        spec.revision or "",
        given_price=_given_price(preset, spec, "--price-in and --price-out"),
        tier=str(given.get("service_tier") or given.get("speed") or ""),
        headers=network.parse_headers(spec.header, role),
        given=given,
        spec=spec,
    )
    for name in {name.lower() for name in endpoint.headers} & endpoint.rules.headers.keys():
        option = flag("header", role)
        raise UsageError(f"{option} cannot set {name}: it changes replies, so apieval pins it. Leave it out.")
    if preset.local:
        return _local(replace(endpoint, own_server=_is_own(endpoint, provider_named=bool(spec.provider))))
    return replace(endpoint, base_url=_base_url(preset, endpoint.base_url, role))


def _given_price(preset: Preset, spec: EndpointSpec, source: str) -> Price | None:
    if spec.price_in is None or spec.price_out is None:
        return None
    return given_price(preset, (spec.price_in, spec.price_out), spec.currency or preset.currency, source)


def _function(preset: Preset, spec: EndpointSpec) -> Endpoint:
    """Its file is read, and not run. The digest of its code is a revision, which tells versions apart in tables."""
    if spec.role != ANSWER:
        raise UsageError("A function cannot be the judge. To score replies with it, use --scorer.")
    if not (spec.model and spec.model.startswith(functions.PREFIX)):
        raise UsageError(f"A function of your own is named as --model {functions.PREFIX}FILE.py:FUNCTION.")
    function = functions.find(spec.model.removeprefix(functions.PREFIX), "--model")
    revision = f"{spec.revision or ''} {CODE_MARK}{function.version}".strip()
    price = _given_price(preset, spec, "--price-in and --price-out, on the question and the reply alone")
    return Endpoint(
        preset, function.title, preset.base_url, "", revision, function=function, given_price=price, spec=spec
    )


def _is_own(endpoint: Endpoint, *, provider_named: bool) -> bool:
    """Paid hosts use open models' names too, and a gateway to one can be on loopback: neither shows anything."""
    if not endpoint.base_url:
        return True
    return provider_named and not (endpoint.key_env or endpoint.headers)


def _local(endpoint: Endpoint) -> Endpoint:
    try:
        arguments = shlex.split(endpoint.spec.server_args)
    except ValueError as error:
        raise UsageError(f"--server-args: {error}. Write it as you would in a shell.") from None
    backend = identify(
        endpoint.preset.name,
        endpoint.model,
        base_url=endpoint.base_url or None,
        server_args=arguments,
        revision=endpoint.revision or None,
        role=endpoint.spec.role,
    )
    return replace(endpoint, model=backend.model, backend=backend)


def _base_url(preset: Preset, given: str, role: str) -> str:
    url = (given or os.environ.get(preset.url_env, "") or preset.base_url).strip()
    if not url:
        variable = f", or set {preset.url_env}" if preset.url_env else ""
        raise UsageError(f"{flag('provider', role)} {preset.name} needs {flag('base_url', role)}{variable}.")
    return network.base_url(url, role, bare=preset.url_suffix, tails=api_format(preset.api_format).url_tails)
