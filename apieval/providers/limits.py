"""Read rate limits and waiting times from responses, in every provider's spelling."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import NamedTuple

_HEADER = re.compile(
    r"(?:x|x-upstage)-ratelimit-(?P<part>limit|remaining)-(?P<name>.+)"
    r"|anthropic-ratelimit-(?P<name2>.+)-(?P<part2>limit|remaining)"
)
_IN_BODY = re.compile(r'(?:"retryDelay":\s*"|try again in |retry (?:in|after) )([\d.hms]{1,20})', re.IGNORECASE)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Limit(NamedTuple):
    per_minute: float
    remaining: float | None


def read_limits(headers: Mapping[str, str]) -> dict[str, Limit]:
    """By name: "requests", "tokens", "input-tokens", "output-tokens" and the like."""
    seen = {}
    for header, value in headers.items():
        if "ratelimit" in header and (found := _HEADER.fullmatch(header)):
            seen[found["name"] or found["name2"], found["part"] or found["part2"]] = _number(value)
    return {
        name: Limit(value, seen.get((name, "remaining")))
        for (name, part), value in seen.items()
        if part == "limit" and value and value > 0 and name.endswith(("requests", "tokens"))
    }


def toward_limit(name: str, counts: str, sent: float, received: float, cap: int) -> float:
    """How much of the named limit one request uses, for a provider that counts as `Preset.counts` says."""
    if name.endswith("requests"):
        return 1
    if name in ("input-tokens", "output-tokens"):
        return sent if name == "input-tokens" else received
    return {"max": max(sent, cap), "sum": sent + cap, "input": sent + received}[counts]


def retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds that the server asks us to wait."""
    if (milliseconds := _number(headers.get("retry-after-ms", ""))) is not None:
        return max(0, milliseconds / 1000)
    asked = [_seconds(value) for name, value in headers.items() if "retry-after" in name]
    asked = asked or [_seconds(found) for found in _IN_BODY.findall(body[:5000])]
    # CLOVA Studio says only when a limit that has run out is reset.
    spent = [name for name, value in headers.items() if "x-ratelimit-remaining" in name and value == "0"]
    asked = asked or [_seconds(headers.get(name.replace("remaining", "reset"), "")) for name in spent]
    return max((seconds for seconds in asked if seconds is not None), default=None)


def _seconds(value: str) -> float | None:
    """From seconds, a Unix time, a duration such as 6m0s, or an HTTP date."""
    value = value.strip().rstrip(".")
    if (number := _number(value)) is not None:
        return max(0, number - time.time() if number > 1e9 else number)
    if re.fullmatch(r"(\d+(\.\d+)?(ms|s|m|h))+", value):
        return sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+)(ms|s|m|h)", value))
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


def _number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
