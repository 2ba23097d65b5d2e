"""The one JSON form that is sent, hashed and stored."""

import json

_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_canonical = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), sort_keys=True).encode


def utf8(text: str) -> bytes:
    """A lone surrogate becomes its escape, which inside a JSON string means the same."""
    return text.encode("utf-8", "backslashreplace")


def dump(value: object) -> bytes:
    return utf8(_encode(value))


def canonical(value: object) -> bytes:
    return utf8(_canonical(value))
