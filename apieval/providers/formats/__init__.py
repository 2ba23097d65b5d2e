"""One file per API format. Each holds a `Wire`, named API format, and has its error table beside it as TOML."""

import functools
import importlib

from apieval.providers.formats.base import MALFORMED, ApiFormat

__all__ = ["MALFORMED", "ApiFormat", "api_format"]


@functools.cache
def api_format(name: str) -> ApiFormat:
    found: ApiFormat = importlib.import_module(f"apieval.providers.formats.{name}").FORMAT
    return found
