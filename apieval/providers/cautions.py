"""What to say before spending, when one option applies to several models and may not suit them all."""

import os
from collections.abc import Callable, Iterator, Sequence
from urllib.parse import urlsplit

from apieval.providers.prices import Price, list_price
from apieval.providers.targets import Endpoint

MILLION = 1e6
APART = "To keep it to one, put it in that model's table of a study file."
Sharing = Callable[[str], Sequence[Endpoint]]  # the models that have an option because it was given once for all


def cautions(sharing: Sharing, *, capped: bool) -> list[str]:
    def several(option: str) -> Sequence[Endpoint]:
        endpoints = sharing(option)
        return endpoints if len(endpoints) > 1 else ()

    return [
        *_misdirected(several("base_url")),
        *_shared_key(several("api_key_env")),
        *_overruled(several("price_in"), capped=capped),
        *_shared_params(several("param")),
        *_shared_headers(several("header")),
    ]


def _misdirected(endpoints: Sequence[Endpoint]) -> Iterator[str]:
    for endpoint in endpoints:
        preset = endpoint.preset
        usual = os.environ.get(preset.url_env) or preset.base_url
        if usual and _host(usual) != _host(endpoint.base_url):
            yield (
                f"The one --base-url applies to every model, so {endpoint.key_env} goes to {_host(endpoint.base_url)} "
                f"and its replies count as {endpoint.model}'s. To ask {preset.name} itself, give --base-url once "
                f"for each model, with {preset.base_url or 'its own URL'} for this one."
            )


def _shared_key(endpoints: Sequence[Endpoint]) -> Iterator[str]:
    if len(hosts := _hosts(endpoints)) > 1:
        yield (
            f"The one --api-key-env applies to every model, so {endpoints[0].key_env} goes to {_listed(hosts)}. "
            "Give it once for each model to keep them apart."
        )


def _overruled(endpoints: Sequence[Endpoint], *, capped: bool) -> Iterator[str]:
    for endpoint in endpoints:
        known, given = list_price(endpoint.preset, endpoint.model, endpoint.tier), endpoint.given_price
        if known and known.currency and given and _per_million(known) != _per_million(given):
            yield (
                f"The one price applies to every model, so the cost{' and --max-cost' if capped else ''} will count "
                f"{endpoint.model} at {_per_million(given)} a million tokens, not at its known {_per_million(known)}. "
                "Give --price-in and --price-out once for each model."
            )


def _per_million(price: Price) -> str:
    rates = price.rates(1)
    return f"{rates.input * MILLION:g} and {rates.output * MILLION:g} {price.currency}"


def _shared_params(endpoints: Sequence[Endpoint]) -> Iterator[str]:
    if endpoints and endpoints[0].given:
        models = [endpoint.model for endpoint in endpoints]
        yield f"--param ({', '.join(endpoints[0].given)}) applies to every model: {_listed(models)}. {APART}"


def _shared_headers(endpoints: Sequence[Endpoint]) -> Iterator[str]:
    hosts = _hosts(endpoints)
    names = (
        [name for name in endpoints[0].headers if all(name in each.headers for each in endpoints)] if endpoints else []
    )
    if names and len(hosts) > 1:
        yield f"--header ({', '.join(names)}) goes to every model's host: {_listed(hosts)}. {APART}"


def _host(url: str) -> str:
    try:
        return urlsplit(url.strip()).netloc.lower()
    except ValueError:  # a variable that --base-url overrules is never checked
        return ""


def _hosts(endpoints: Sequence[Endpoint]) -> list[str]:
    return list(dict.fromkeys(_host(endpoint.base_url) or "a local server" for endpoint in endpoints))


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
