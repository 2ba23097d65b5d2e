"""What a request costs."""

import functools
import math
import re
from dataclasses import dataclass
from typing import NamedTuple

from apieval.providers.catalog import Preset, data
from apieval.providers.formats import api_format
from apieval.types import Usage

TIER_STEP = 1000  # long-context prices begin just past a multiple of this many input tokens


class Rates(NamedTuple):
    """Per token."""

    input: float
    output: float
    cache_read: float
    cache_write: float


@dataclass(frozen=True)
class Price:
    currency: str | None  # None for a local model, which costs nothing
    source: str
    fixed: Rates | None = None
    provider: str = ""  # else this and the model find it in genai-prices
    model: str = ""
    tier: str = ""  # the service tier that was asked for

    def rates(self, input_tokens: float, *, batch: bool = False, tier: str = "") -> Rates:
        """For one request, never for a sum of them, which would fall into a long-context tier."""
        if self.fixed:
            return Rates(*(rate / 2 for rate in self.fixed)) if batch else self.fixed
        size = max(1, math.ceil(input_tokens / TIER_STEP)) * TIER_STEP
        return _listed(self.provider, self.model, tier or self.tier, batch, size)

    def of(self, usage: Usage, *, batch: bool = False) -> float:
        """By the tokens, at the service tier that the reply names: a project's settings can choose it."""
        rates = self.rates(usage.input, batch=batch, tier=usage.tier)
        return (
            max(0, usage.input - usage.cache_read - usage.cache_write) * rates.input
            + usage.cache_read * rates.cache_read
            + usage.cache_write * rates.cache_write
            + usage.output * rates.output
        )

    def bound(self, input_tokens: int, max_tokens: int, *, batch: bool = False, tier: str = "") -> float:
        """The most that a request can cost. `tier` is one that replies have named."""
        rates = self.rates(input_tokens, batch=batch, tier=tier)
        return input_tokens * max(rates.input, rates.cache_write) + max_tokens * rates.output


FREE = Price(None, "a local model", Rates(0, 0, 0, 0))


def given_price(preset: Preset, per_million: tuple[float, float], currency: str, source: str) -> Price:
    sent, received = (price / 1e6 for price in per_million)
    read, write = api_format(preset.api_format).cache_prices  # we assume no discount that we cannot know
    return Price(currency, source, Rates(sent, received, sent * read, sent * write))


def list_price(preset: Preset, model: str, tier: str = "") -> Price | None:
    table = data("prices")
    for names, (sent, received) in table.get(preset.name, {}).items():
        if re.fullmatch(names, model, re.IGNORECASE):
            return given_price(preset, (sent, received), preset.currency, f"apieval's table of {table['as_of']}")
    if not preset.prices:
        return None
    import genai_prices

    price = Price("USD", f"genai-prices {genai_prices.__version__}", provider=preset.prices, model=model, tier=tier)
    try:
        # It lists some models without any price per token, and that must not read as free.
        return price if any(price.rates(1)) or model.endswith(":free") else None
    except LookupError:
        return None


@functools.cache
def listed_name(model: str) -> str:
    """What OpenAI, Anthropic or Google calls this model, or "" if it is none of theirs."""
    from genai_prices import Usage, calc_price

    try:
        found = calc_price(Usage(), model)
    except LookupError:
        return ""
    return found.model.id if found.provider.id in ("openai", "anthropic", "google") else ""


@functools.cache
def _listed(provider: str, model: str, tier: str, batch: bool, size: int) -> Rates:
    """Within a tier prices are linear, so four look-ups serve every request of about this size."""
    from genai_prices import Usage, calc_price

    context = None
    if batch:
        context = {"processing": "batch"}
    elif tier:
        context = {"service_tier": tier, "speed": tier}  # OpenAI's word for it, and Anthropic's

    def total(**tokens: int) -> float:
        usage = Usage(input_tokens=size, **tokens)
        return float(calc_price(usage, model, provider_id=provider, price_context=context).total_price)

    plain = total()
    output = (total(output_tokens=size) - plain) / size
    return Rates(plain / size, output, total(cache_read_tokens=size) / size, total(cache_write_tokens=size) / size)
