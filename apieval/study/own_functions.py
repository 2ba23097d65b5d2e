"""Keep the options that are meant for models behind an API away from a model that is the user's own function."""

from collections.abc import Iterator, Sequence

from apieval.functions import is_function
from apieval.options import flag
from apieval.providers.catalog import find_preset
from apieval.providers.prices import list_price
from apieval.specs import Options, RunSpec
from apieval.words import some

FOR_APIS = (
    "provider", "base_url", "api_key_env", "header", "param", "method", "max_tokens", "reasoning_effort",
    "retry_truncated", "batch", "no_wait", "fallback", "fallback_url", "fallback_model", "server_args",
)  # fmt: skip


def without_api_options(options: Options) -> Options:
    return {name: value for name, value in options.items() if name not in FOR_APIS}


def per_model(name: str, values: Sequence[object], models: Sequence[str]) -> Sequence[object]:
    """An option such as `base_url` may be given once for each model that is not a function."""
    if name not in FOR_APIS or len(values) != sum(not is_function(model) for model in models):
        return values
    rest = iter(values)
    return [None if is_function(model) else next(rest) for model in models] or values


def with_own_price(options: Options) -> Options:
    """For a model beside a function. One price for both is the function's, if the model's own is known."""
    preset = find_preset(options["provider"], options["model"], options["base_url"])
    known = list_price(preset, options["model"], "")
    return options | {"price_in": None, "price_out": None} if known and known.currency else options


def unused(options: Options, runs: Sequence[RunSpec]) -> Iterator[str]:
    """Warns of such options where they can have been meant for nothing but a function."""
    flags = [flag(name) for name in FOR_APIS if options.get(name)]
    if flags and runs and all(is_function(spec.model.endpoint.model) for spec in runs):
        yield f"Not used, as a function is given only the question: {some(flags)}."
