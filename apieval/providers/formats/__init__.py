"""One file for each API format, which holds an `ApiFormat` named FORMAT. Any error codes of its own go beside it."""

import functools
import importlib

from apieval.providers.formats.base import MALFORMED, ApiFormat

__all__ = ["MALFORMED", "ApiFormat", "api_format"]


@functools.cache
def api_format(name: str) -> ApiFormat:
    found: ApiFormat = importlib.import_module(f"apieval.providers.formats.{name}").FORMAT
    return found
