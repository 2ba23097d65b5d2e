"""Tell what kind of failure a response is. Nothing here retries.

Each API format's shapes and codes are in the TOML file beside it, and wordings are in wordings.toml. Gateways pass on
other providers' errors, so every table is read whatever the API format. Codes come first, then the status, then words.
"""

import functools
import json
import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apieval.errors import Fault, FaultKind, Reason
from apieval.jsontext import utf8
from apieval.providers.catalog import data
from apieval.types import Json

SHOWN = 500  # characters of a server's message
SEARCHED = 4000  # the rest of a message is likely to be our own request, quoted
DEEPEST = 4  # errors within errors

_STATUSES: dict[int, FaultKind] = {
    401: "key", 403: "key", 407: "key", 451: "key", 404: "model", 405: "model", 410: "model", 413: "rejected",
    408: "passing", 409: "passing", 424: "passing", 425: "passing", 499: "passing",
    498: "overloaded", 503: "overloaded", 529: "overloaded",
}  # fmt: skip
# Where two codes disagree, the earlier kind is the more specific.
_BY_RANK: tuple[FaultKind, ...] = (
    "credit", "refused", "rejected", "model", "key", "parameter", "overloaded", "throttled", "passing",
)  # fmt: skip
_ABOUT_ONE_REQUEST = (400, 413, 422)
_WORDED: tuple[FaultKind, ...] = ("credit", "rejected", "parameter", "refused", "key", "model", "throttled")
# A status with a meaning of its own leaves words less to decide. No question is at fault for a 404.
_WORDED_UNDER: dict[int, tuple[FaultKind, ...]] = {403: ("rejected",), 404: ("credit", "parameter", "key")}
_STATUS_REASONS: dict[int, Reason] = {407: "proxy_password", **dict.fromkeys(range(300, 400), "redirect")}
# The reasons that a server's words can give for a kind of fault, in the order in which they are tried.
_FOR_A_BAD_REQUEST: tuple[Reason, ...] = (
    "system_role", "chat_template", "only_responses", "stream_options", "streaming", "no_host", "too_long",
    "cache_hints",
)  # fmt: skip
_REASONS: dict[FaultKind, tuple[Reason, ...]] = {"key": ("account",), "model": ("only_responses", "data_policy")}
_REASONS |= dict.fromkeys(("parameter", "streaming", "invalid", "rejected"), _FOR_A_BAD_REQUEST)
_BLOCKED = (403, 406, 418, 451)  # what firewalls answer with
_PAGE = re.compile(r"\s*<[!?a-z]", re.IGNORECASE)
_MARKUP = re.compile(r"<(script|style)\b.*?(</\1>|$)|<[^<>]*>", re.IGNORECASE | re.DOTALL)
_ABOUT_THE_QUESTION = ("messages", "prompt", "input", "body.messages")


@dataclass(frozen=True)
class Error:
    """What a body says, through all of its layers."""

    message: str  # the innermost
    codes: frozenset[str] = frozenset()
    status: int | None = None  # as the body gives it
    param: str = ""
    structured: bool = False  # it came as JSON, and not as a gateway's page


def classify(status: int, text: str, *, retry_after: float | None = None) -> Fault:
    error = _unwrap(text)
    if status in _BLOCKED and _is_from_a_firewall(text, error):
        # Its rule may be about this question's text, or about all that we send. Other questions will tell.
        words = " ".join(_MARKUP.sub(" ", text[:SEARCHED]).split()) if _PAGE.match(text) else error.message
        return blocked(status, words[:SHOWN], label=f"HTTP {status}: ")
    meant = status
    # A failure after the headers comes inside a 200, and a gateway may report a bad request as its own 5xx.
    if error.status and (status < 300 or (status >= 500 and error.status in _ABOUT_ONE_REQUEST)):
        meant = error.status
    label = f"HTTP {meant} without a usable reply" if meant < 300 else f"HTTP {meant}"
    kind = _kind(meant, error, text, retry_after)
    words = error.message[:SHOWN]
    if kind == "parameter" and error.param not in words:
        words += f" ({error.param[:SHOWN]})"
    message = utf8(f"{label}: {words}").decode().removesuffix(": ")
    reason = _STATUS_REASONS.get(meant) or reason_for(kind, words)
    return Fault(kind, message, status, retry_after, reason=reason, said=words)


def blocked(status: int, words: str, *, label: str = "") -> Fault:
    """The fault for a request that a firewall turned away."""
    message = f"{label}a firewall or gateway blocked the request{f' ({words})' if words else ''}"
    return Fault("invalid", utf8(message).decode(), status, reason="firewall")


def reason_for(kind: FaultKind, said: str) -> Reason | None:
    """What a server's words give as the reason for a fault."""
    reasons = _REASONS.get(kind, ())
    return next((each for each in reasons if _says("rejected" if each == "too_long" else each, said)), None)


def _is_from_a_firewall(text: str, error: Error) -> bool:
    """An API explains itself in JSON. A firewall sends a web page, or a few bare words."""
    if _PAGE.match(text):
        return True
    if error.structured:
        return error.message == "Forbidden" and not error.codes
    return not any(_says(topic, error.message) for topic in ("account", "credit", "key"))


def reached_max_tokens(text: str) -> bool:
    """Whether an error only says that the reply ran into max_tokens."""
    error = _unwrap(text)
    return bool(error.codes & _codes("cut_off")) or _says("cut_off", error.message)


def _says(topic: str, message: str) -> bool:
    """Whether a message has one of the wordings that wordings.toml lists under a topic."""
    return bool(_wordings(topic).search(message, 0, SEARCHED))


def _kind(status: int, error: Error, text: str, retry_after: float | None) -> FaultKind:
    coded = next((kind for kind in _BY_RANK if error.codes & _codes(kind)), None)
    if status == 402:
        return "credit" if retry_after is None else "throttled"
    if status == 429 and _says("not_spent", error.message):
        return "throttled"
    if coded == "credit":
        return coded
    if coded == "throttled" or (status == 429 and coded in (None, "passing")):
        return _limit(error.message, text, retry_after)
    if overruling := _overruling(status, error):
        return overruling
    if coded and not (status == 401 and coded != "model"):
        return coded
    if status == 500 and error.structured and _says("no_crash", error.message):
        return _worded(400, error) or "passing"
    if status >= 500:
        return _STATUSES.get(status, "passing")
    if 300 <= status < 400:
        return "model"  # a redirect: the base URL is wrong
    if worded := _worded(status, error):
        return worded
    if status < 300:
        return "passing"
    about_settings = error.param and not error.param.startswith(_ABOUT_THE_QUESTION)
    return _STATUSES.get(status, "parameter" if about_settings else "invalid")


def _overruling(status: int, error: Error) -> FaultKind | None:
    """The few wordings that outrank codes, since servers send them under codes that mean other things."""
    message = error.message
    if status > 501:  # a gateway's words are about itself
        return None
    if not (error.structured or 400 <= status < 500):  # these may be a model's own words, in a reply that was cut
        return None
    if 400 <= status < 500 and (barred := _barred(message)):
        return barred
    if status in (401, 403) and _says("credit", message):
        return "credit"
    if error.param in ("stream", "stream_options") or _says("streaming", message):
        return "streaming"
    if _says("system_role", message) or _says("no_host", message):
        return "parameter"
    return None


def _worded(status: int, error: Error) -> FaultKind | None:
    if status == 401 or not (error.structured or status in _ABOUT_ONE_REQUEST):
        return None
    if status == 403 and _says("input_flagged", error.message):
        return "refused"
    kinds = _WORDED_UNDER.get(status, () if status in _STATUSES else _WORDED)
    return next((kind for kind in kinds if _says(kind, error.message)), None)


def _barred(message: str) -> FaultKind | None:
    if not _says("account", message):
        return None
    return "credit" if _says("credit", message) else "key"


def _limit(message: str, text: str, retry_after: float | None) -> FaultKind:
    """A rate limit, or a quota that waiting a minute will not mend."""
    if message.startswith("Request too large"):
        return "invalid"
    if barred := _barred(message):
        return barred
    minute, day = (_wordings(topic).search(message, 0, SEARCHED) for topic in ("per_minute", "per_day"))
    if minute and not (day and day.start() < minute.start()):
        return "throttled"
    if day or _says("per_day", text):
        return "credit"
    # Gemini says "exceeded your current quota" of its per-minute limit too, but then gives a delay.
    if _says("spent", message) and retry_after is None and not _says("per_minute", text):
        return "credit"
    return "throttled"


def _unwrap(text: str) -> Error:
    layers = list(_layers(text.strip().removeprefix("data:"), DEEPEST))
    messages = [message for layer in layers if (message := _message(layer))]
    codes = [str(code).lower() for layer in layers for code in _values(layer, "code_fields")]
    # Each of CLOVA's codes begins with its status.
    statuses = [int(code[:3]) for code in codes if re.fullmatch(r"[45]\d\d(\d\d)?", code)]
    # LiteLLM writes "None" where no parameter is at fault.
    params = [str(param) for layer in layers if (param := layer.get("param")) and param != "None"]
    return Error(
        message=" ".join((messages[-1] if messages else text)[:SEARCHED].split()),
        codes=frozenset(codes),
        status=statuses[-1] if statuses else None,
        param=params[-1] if params else "",
        structured=bool(layers),
    )


def _layers(body: Any, depth: int) -> Iterator[Json]:
    """The error objects in a body, from the outermost in. An inner one may be JSON within a message."""
    if isinstance(body, str):
        try:
            body, _ = json.JSONDecoder().raw_decode(body, body.index("{"))
        except (ValueError, RecursionError):
            return
    if not isinstance(body, dict) or not depth:
        return
    envelopes = (each for each in _values(body, "envelopes") if not isinstance(each, int))  # a status, or `true`
    error = next(envelopes, body if "message" in body or "code" in body else None)
    if isinstance(error, list):  # a validator's list of complaints, each of which may quote the request
        complaints = [{"loc": each.get("loc"), "msg": each.get("msg")} for each in error if isinstance(each, dict)]
        yield {"message": "; ".join(f"{each['loc']}: {each['msg']}" for each in complaints)}
        return
    if isinstance(error, str):  # the body itself is then the error
        error = {**body, "message": body.get("message") or error}
    if not isinstance(error, dict):
        return
    yield error
    for inner in _values(error, "nested"):
        found = list(_layers(inner, depth - 1))
        yield from found or ([{"message": inner}] if isinstance(inner, str) else [])


def _message(layer: Json) -> str:
    """Some servers put an object there, and then its text is better than nothing."""
    return str(next(_values(layer, "message_fields"), ""))


def _values(body: Json, paths: str) -> Iterator[Any]:
    """What a body holds at each of the dotted paths that the tables list under a name."""
    for path in _paths(paths):
        value: Any = body
        for name in path.split("."):
            if isinstance(value, list):
                value = next((each for each in value if isinstance(each, dict) and name in each), None)
            value = value.get(name) if isinstance(value, dict) else None
        if value:
            yield value


@functools.cache
def _tables() -> list[Json]:
    files = Path(__file__).with_name("formats").glob("*.toml")
    tables = [tomllib.loads(file.read_text(encoding="utf-8")) for file in sorted(files)]
    return sorted(tables, key=lambda table: not table.get("first"))


@functools.cache
def _paths(name: str) -> list[str]:
    return [path for table in _tables() for path in table.get(name, ())]


@functools.cache
def _codes(kind: str) -> frozenset[str]:
    return frozenset(code.lower() for table in _tables() for code in table["codes"].get(kind, ()))


@functools.cache
def _wordings(topic: str) -> re.Pattern[str]:
    return re.compile("|".join(f"(?:{wording})" for wording in data("wordings")[topic]), re.IGNORECASE)
