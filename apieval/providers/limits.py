"""Read rate limits and waiting times from responses, in every provider's spelling."""

import math
import re
import time
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import NamedTuple

_HEADER = re.compile(
    r"(?:x-upstage-|x-)?ratelimit-(?P<part>limit|remaining|reset|renewalperiod|interval)-?(?P<name>.*)"
)
_ANTHROPIC = re.compile(r"anthropic-ratelimit-(?P<name>.+)-(?P<part>limit|remaining)")
_PERIODS = {"second": 1, "minute": 60, "hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400}
_NAMED_WINDOW = re.compile(rf"(?P<name>.*?)-?(?:(?P<count>\d{{1,6}})-)?(?P<period>{'|'.join(_PERIODS)})s?")
_DURATION = re.compile(r"(\d+(\.\d+)?(ms|s|m|h))+")
LONGEST_WINDOW = 300  # seconds; a longer limit is a quota, to be used at once and not spread out
_IN_BODY = re.compile(r'(?:"retryDelay":\s*"|try again in |retry (?:in|after) )([\d.hms]{1,20})', re.IGNORECASE)
_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}


class Limit(NamedTuple):
    per_minute: float
    remaining: float | None
    window: float = 60  # seconds


class _Stated(NamedTuple):
    name: str
    amount: float | None
    window: float | None
    remaining: float | None = None


def read_limits(headers: Mapping[str, str]) -> dict[str, Limit]:
    """By name: "requests", "tokens", "input-tokens", "output-tokens" and the like; of several, the slowest.

    Quotas by the hour or day are left out, and so is a limit whose window cannot be told.
    """
    limits: dict[str, Limit] = {}
    ours = {header: value for header, value in headers.items() if "limit" in header}
    if not ours:
        return limits
    for name, amount, window, remaining in (*_named(ours), *_policies(ours), *_together(ours)):
        if not (amount and amount > 0 and window and 0 < window <= LONGEST_WINDOW):
            continue
        limit = Limit(amount * 60 / window, remaining, window)
        usable = name.endswith(("requests", "tokens")) and math.isfinite(limit.per_minute)
        if usable and (name not in limits or limit.per_minute < limits[name].per_minute):
            limits[name] = limit
    return limits


def _named(headers: Mapping[str, str]) -> Iterator[_Stated]:
    """Limits with a header for each part, such as x-ratelimit-limit-tokens and x-ratelimit-remaining-tokens."""
    groups: dict[str, dict[str, str]] = {}
    for header, value in headers.items():
        if meaning := _name_and_part(header):
            name, part = meaning
            groups.setdefault(name, {})[part] = value
    for name, parts in groups.items():
        amount, remaining = _number(parts.get("limit", "")), _number(parts.get("remaining", ""))
        if found := _window_in(name):  # Cerebras, Mistral and Kong
            unit = "requests" if found["name"] in ("", "req") else found["name"]
            yield _Stated(unit, amount, int(found["count"] or 1) * _PERIODS[found["period"]], remaining)
        elif "renewalperiod" in parts:  # Azure
            yield _Stated(name, amount, _number(parts["renewalperiod"]), remaining)
        elif "interval" in parts:  # Upstage
            yield _Stated(name, amount, _PERIODS.get(parts["interval"].strip().lower()), remaining)
        elif not _outlasts_a_minute(amount, remaining, parts.get("reset", "")):
            yield _Stated(name, amount, 60, remaining)


@lru_cache
def _name_and_part(header: str) -> tuple[str, str] | None:
    found = _HEADER.fullmatch(header) or _ANTHROPIC.fullmatch(header)
    return (found["name"], found["part"]) if found else None


@lru_cache
def _window_in(name: str) -> re.Match[str] | None:
    return _NAMED_WINDOW.fullmatch(name)


def _outlasts_a_minute(amount: float | None, remaining: float | None, reset: str) -> bool:
    """Groq sends a daily limit under the usual name. Only the time that it takes to refill gives it away."""
    seconds = _duration(reset)
    if not amount or remaining is None or not seconds:
        return False
    used = amount - remaining
    if remaining > 0 and seconds > 61:  # with nothing left, a minute's limit may be in debt for longer
        return True
    earned_daily = seconds * amount / _PERIODS["day"]  # `remaining` is rounded down, so up to one less than used
    return used >= 1 and max(0.9, used - 1) <= earned_daily <= used * 1.01


def _policies(headers: Mapping[str, str]) -> Iterator[_Stated]:
    """The IETF's drafts: `"name";q=100;w=60`, and before that `100;w=60`."""
    for header in ("ratelimit-policy", "ratelimit-limit", "x-ratelimit-limit"):
        if header not in headers:
            continue
        for policy in headers[header].split(","):
            first, *rest = policy.split(";")
            fields = {key.strip(): value.strip(' "') for key, _, value in (each.partition("=") for each in rest)}
            yield _Stated(fields.get("qu", "requests"), _number(fields.get("q", first)), _number(fields.get("w", "")))


def _together(headers: Mapping[str, str]) -> Iterator[_Stated]:
    """Together counts by the second. Without its token header, a bare x-ratelimit-limit may have any window."""
    if "x-tokenlimit-limit" in headers:
        yield _Stated("requests", _number(headers.get("x-ratelimit-limit", "")), 1)
        yield _Stated("tokens", _number(headers["x-tokenlimit-limit"]), 1)


def toward_limit(name: str, counts: str, sent: float, received: float, max_tokens: int) -> float:
    """How much of the named limit one request uses, for a provider that counts as `Preset.counts` says."""
    if name.endswith("requests"):
        return 1
    if name in ("input-tokens", "output-tokens"):
        return sent if name == "input-tokens" else received
    return {"max": max(sent, max_tokens), "sum": sent + max_tokens, "input": sent + received}[counts]


def retry_after(headers: Mapping[str, str], body: str) -> float | None:
    """Seconds that the server asks us to wait."""
    milliseconds = _number(headers.get("retry-after-ms", ""))
    if milliseconds and milliseconds > 0:  # Azure may send 0 here, beside a Retry-After of 1
        return milliseconds / 1000
    asked = [_seconds(value) for name, value in headers.items() if "retry-after" in name and name != "retry-after-ms"]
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
    if (seconds := _duration(value)) is not None:
        return seconds
    try:
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return None


@lru_cache
def _duration(value: str) -> float | None:
    if not _DURATION.fullmatch(value):
        return None
    return sum(float(count) * _UNITS[unit] for count, unit in re.findall(r"([\d.]+)(ms|s|m|h)", value))


def _number(value: str) -> float | None:
    try:
        number = float(value)
    except ValueError:
        return None
    return number if math.isfinite(number) else None
