"""Providers and what their models accept, read from presets.toml and models.toml."""

import functools
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from apieval.errors import UsageError
from apieval.functions import PREFIX, is_function
from apieval.options import flag
from apieval.roles import ANSWER
from apieval.types import Json

_CONDITIONS = ("api_format", "providers", "match", "unless")  # of an entry in models.toml
_PREFIX = re.compile(r"^(.*/)?([\w-]+\.)?anthropic\.|^.*/|^ft:")  # Bedrock's region and maker, an owner, or tuning


@dataclass(frozen=True)
class Preset:
    name: str
    api_format: str = "openai"
    base_url: str = ""
    url_env: str = ""  # a variable that overrides `base_url`
    url_suffix: str = ""  # what that variable's usual value lacks
    key_env: str = ""
    model: str = ""  # the default: current and cheap
    names: str = ""  # a pattern for the model names that imply this provider
    prices: str = ""  # its id in genai-prices
    currency: str = "USD"
    maker: bool = False  # it made its API format's SDK, whose account settings in the environment are meant for it
    batch: bool = False
    local: bool = False
    counts: Literal["max", "sum", "input"] = "max"  # how input and output cap count toward its token limit

    def is_own_account(self, key_env: str, base_url: str) -> bool:
        """With another key at another address, it is someone else's server."""
        return self.maker and (key_env == self.key_env or base_url == self.base_url)


@dataclass(frozen=True)
class ModelRules:
    speaks: str = ""  # its API format, if that is not its provider's
    path: str = "/chat/completions"  # may hold {model}, or {task} for what follows the name's last colon
    headers: Json = field(default_factory=dict)
    cap: str = "max_tokens"  # the name of the output cap
    max_cap: int = 1_000_000
    answer_tokens: int = 512  # models that are asked for a bare label often explain it first
    always: Json = field(default_factory=dict)
    greedy: Json = field(default_factory=lambda: {"temperature": 0})
    sampling: Json = field(default_factory=lambda: {"temperature": 0.7})
    ignores_temperature: bool = False  # so it is never greedy, whatever is sent
    thinks: bool = False  # unless told not to
    greedy_thinking: bool = True  # it takes `greedy` and `sampling` while it thinks
    effort: str | None = None  # what we ask for by default
    off: Json | Literal[False] = field(default_factory=lambda: {"reasoning_effort": "none"})
    on: Json | Literal[False] = field(default_factory=lambda: {"reasoning_effort": "{effort}"})
    budgets: Json = field(default_factory=dict)  # thinking tokens by effort, where `on` asks for a "{budget}"
    stream_usage: bool = True  # it takes a request for token counts in a stream
    vocabulary: str = ""  # where it is public
    ratio: Sequence[float] = (0.45, 0.8, 1.6)  # else tokens per character: low, expected, high
    cache_min: int | None = None  # the shortest prefix that it caches on request
    limits: Sequence[float] = ()  # published requests and tokens per minute, for estimates
    retired: str = ""


@functools.cache
def data(name: str) -> Json:
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text(encoding="utf-8"))


def presets() -> dict[str, Preset]:
    return {name: Preset(name, **entry) for name, entry in data("presets").items()}


def find_preset(provider: str | None, model: str | None, base_url: str | None, role: str = ANSWER) -> Preset:
    """The provider that was named, or else the one that the model's name implies."""
    known = presets()
    if is_function(model):
        return known["python"]
    if provider:
        if provider.lower() not in known:
            raise UsageError(f"Unknown provider {provider!r}. The providers are {', '.join(known)}.")
        return known[provider.lower()]
    if not model:
        raise UsageError("Say what to evaluate: --provider openai, or --model NAME. See `apieval providers`.")
    if re.search(r"\.py(:\w+)?$", model):
        raise UsageError(f"A function of your own is named as --model {PREFIX}FILE.py:FUNCTION.")
    if "/" in model or Path(model).is_dir():
        return known["vllm"]
    for preset in known.values():
        if preset.names and re.match(preset.names, model, re.IGNORECASE):
            return preset
    if base_url:
        return known["compatible"]
    option = flag("provider", role)
    raise UsageError(f"Cannot tell who serves {model!r}. Give {option}, or a hub id such as Qwen/Qwen3-8B.")


@functools.cache
def rules(preset: Preset, model: str, chosen: frozenset[str] = frozenset()) -> ModelRules:
    """`chosen` names the options and fields that the user gave."""
    name = _PREFIX.sub("", model.rstrip("/"))
    merged: Json = {}
    for entry in data("models")["model"]:
        if (
            entry.get("api_format", preset.api_format) in (preset.api_format, merged.get("speaks"))
            and preset.name in entry.get("providers", [preset.name])
            and re.match(entry.get("match", ""), name, re.IGNORECASE)
            and chosen.isdisjoint(entry.get("unless", ()))
        ):
            merged |= {key: value for key, value in entry.items() if key not in _CONDITIONS}
    return ModelRules(**merged)
