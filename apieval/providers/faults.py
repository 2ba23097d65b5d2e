"""Tell what kind of failure a response is, in any provider's envelope. Nothing here retries."""

import json
import re
from typing import Any

from apieval.errors import Fault, FaultKind
from apieval.types import Json

_CODES: dict[FaultKind, set[str]] = {
    "credit": {
        "insufficient_quota", "credit_balance_exhausted", "organization_spend_limit_exceeded",
        "project_spend_limit_exceeded", "organization_usage_limit_exceeded", "billing_hard_limit_reached",
        "billing_error", "enforced_spend_limit_reached", "contract_spend_limit_reached", "40170",
    },
    "refused": {"content_filter", "content_policy_violation", "invalid_prompt", "40005"},
    "rejected": {
        "context_length_exceeded", "string_above_max_length", "exceed_context_size_error",
        "request_too_large", "40003",
    },
    "model": {"model_not_found", "not_found_error", "deploymentnotfound", "40080", "40082", "40084"},
    "key": {"invalid_api_key", "authentication_error", "permission_error"},
    "throttled": {"rate_limit_error", "42900", "42901"},
    "overloaded": {"overloaded_error", "server_is_overloaded", "40083", "42902"},
}  # fmt: skip
# For servers that give no code. Tried in order, on 4xx responses other than 429.
_WORDS: dict[FaultKind, str] = {
    "credit": r"credit|insufficient (balance|funds)|(spend|usage) limit|exceeded your current quota",
    "parameter": r"(unsupported|unknown|unrecognized) (parameter|value|name|request arg)|unexpected field"
    r"|extra inputs|max_(completion_)?tokens.{0,20}(greater|too large|>)|chat template",
    "refused": r"content (management )?(policy|filter)|moderation|flagged|inappropriate content",
    "rejected": r"context (length|size|window)|(prompt|input) is too long|input token count"
    r"|maximum model length|model takes at most",
    "key": r"api key",
    "model": r"model.{0,120}(not found|not exist|deprecated|retired|decommissioned)"
    r"|(valid|unknown) model|pinned to",
}
_STATUSES: dict[int, FaultKind] = {
    401: "key", 403: "key", 404: "model", 405: "model", 410: "model", 413: "rejected",
    408: "passing", 409: "passing", 425: "passing", 503: "overloaded", 529: "overloaded",
}  # fmt: skip
_DAILY = re.compile(r"per[ _-]?day|daily|\b[RT]PD\b", re.IGNORECASE)
_SPENT = re.compile(r"insufficient (balance|credit|funds)|exceeded your current quota|spend limit", re.IGNORECASE)


def classify(status: int, text: str, *, retry_after: float | None = None) -> Fault:
    error = _error(text)
    message = " ".join(str(error.get("message") or text).split())[:500]
    if status < 300:
        # An error inside a 200 may carry its real status, which also begins each of CLOVA's codes.
        inner = re.fullmatch(r"([45]\d\d)(\d\d)?", str(error.get("code")))
        if not inner:
            cut = not error and text.lstrip().startswith("{")
            kind = _coded(error) or ("lost" if cut else "passing")
            return Fault(kind, f"HTTP {status} without a usable reply: {message[:200]}")
        status = int(inner[1])
    kind = _coded(error) or _kind(status, error, message, text, retry_after)
    return Fault(kind, f"HTTP {status}: {message}")


def _coded(error: Json) -> FaultKind | None:
    details = error.get("details")
    found = [error.get("code"), error.get("type"), isinstance(details, dict) and details.get("error_code")]
    codes = {str(code).lower() for code in found}
    return next((kind for kind, known in _CODES.items() if codes & known), None)


def _kind(status: int, error: Json, message: str, text: str, retry_after: float | None) -> FaultKind:
    if status == 429:
        # Gemini says "exceeded your current quota" of its per-minute limit too, but then gives a delay.
        if _DAILY.search(text) or (_SPENT.search(message) and retry_after is None and "PerMinute" not in text):
            return "credit"
        return "invalid" if message.startswith("Request too large") else "throttled"
    if status == 402:
        return "credit" if retry_after is None else "throttled"
    if status >= 500:
        return _STATUSES.get(status, "passing")
    if status < 400:
        return "model"  # a redirect: the base URL is wrong
    for kind, words in _WORDS.items():
        if error and re.search(words, message, re.IGNORECASE):
            return kind
    about_settings = error.get("param") and not str(error["param"]).startswith(("messages", "prompt", "input"))
    return _STATUSES.get(status, "parameter" if about_settings else "invalid")


def _error(text: str) -> Json:
    """The object that holds the message, or {} if the body is not a JSON error."""
    try:
        body: Any = json.loads(text)
        body = body[0] if isinstance(body, list) else body
        choice = (body.get("choices") or [{}])[0]
        error = body.get("error") or choice.get("error") or body.get("status") or body.get("detail")
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        return {}
    if isinstance(error, dict):
        return error
    return body if "message" in body else {"message": error} if error else {}
