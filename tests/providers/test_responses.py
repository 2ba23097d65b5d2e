import json
import time
from contextlib import suppress
from email.utils import formatdate

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.providers.faults import classify
from apieval.providers.formats import MALFORMED, api_format
from apieval.providers.limits import Limit, read_limits, retry_after
from apieval.types import Usage


def said(message, **more):
    return {"error": {"message": message, **more}}


@pytest.mark.parametrize(
    ("status", "body", "kind"),
    [
        (429, said("Add a payment method at /account/billing", code="rate_limit_exceeded"), "throttled"),
        (429, said("Too fast", code="slow_down"), "throttled"),
        (429, said("x", code="project_spend_limit_exceeded"), "credit"),
        (429, said("Request too large for this model on tokens per min"), "invalid"),
        (429, said("x", type="rate_limit_error", details={"error_code": "ramp_limit_exceeded"}), "throttled"),
        (429, said("x", type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}), "credit"),
        (429, [said("You exceeded your current quota", details=[{"quotaId": "RequestsPerMinute"}])], "throttled"),
        (429, [said("You exceeded your current quota", details=[{"quotaId": "RequestsPerDay"}])], "credit"),
        (400, said("Your credit balance is too low"), "credit"),
        (400, said("You have reached your specified API usage limits"), "credit"),
        (403, said("Insufficient credit"), "credit"),
        (403, said("Your input was flagged by moderation"), "refused"),
        (400, [said("API key not valid")], "key"),
        (400, said("prompt is too long: 9 tokens > 8 maximum"), "rejected"),
        (400, said("This model's maximum context length is 8 tokens", param="input_tokens"), "rejected"),
        (400, said("max_tokens=5000 cannot be greater than max_model_len", param="max_tokens"), "parameter"),
        (400, said("x", param="seed"), "parameter"),
        (422, {"detail": "Unexpected fields in the request"}, "parameter"),
        (404, "<html>", "model"),
        (301, "", "model"),
        (200, said("x", code=402), "credit"),
        (200, {"choices": [{"error": {"message": "x", "code": 502}}]}, "passing"),
        (200, {"status": {"code": "42901", "message": "x"}}, "throttled"),
        (400, {"status": {"code": "40003", "message": "x"}}, "rejected"),
        (400, {"status": {"code": "40005", "message": "x"}}, "refused"),
        (400, {"status": {"code": "40082", "message": "x"}}, "model"),
        (401, {"status": {"code": "40104", "message": "x"}}, "key"),
        (401, {"status": {"code": "40170", "message": "x"}}, "credit"),
    ],
)
def test_faults_are_classified(status, body, kind):
    assert classify(status, body if isinstance(body, str) else json.dumps(body)).kind == kind


@pytest.mark.parametrize(
    ("headers", "body", "seconds"),
    [
        (lambda: {"retry-after": "7"}, "", 7),
        (lambda: {"retry-after": "70", "retry-after-ms": "6500"}, "", 6.5),
        (lambda: {"retry-after": formatdate(time.time() + 90, usegmt=True)}, "", 90),
        (lambda: {"x-upstage-ratelimit-retry-after-tokens": str(time.time() + 30)}, "", 30),
        (lambda: {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "25s"}, "", 25),
        (dict, '{"retryDelay": "21s"}', 21),
        (dict, "Please try again in 1m30.5s.", 90.5),
        (lambda: {"retry-after": "nan"}, "", None),
    ],
)
def test_every_form_of_retry_after(headers, body, seconds):
    assert retry_after(headers(), body) == (seconds and pytest.approx(seconds, abs=2))


def test_limits_in_each_spelling():
    headers = {
        "x-ratelimit-limit-requests": "500",
        "x-upstage-ratelimit-limit-tokens": "9000",
        "x-upstage-ratelimit-remaining-tokens": "-5",
        "anthropic-ratelimit-output-tokens-limit": "80",
        "x-ratelimit-limit-project-tokens": "-1",
    }
    expected = {"requests": Limit(500, None), "tokens": Limit(9000, -5), "output-tokens": Limit(80, None)}
    assert read_limits(headers) == expected


def test_reasoning_and_usage_in_each_spelling():
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 61}
    for field in ("reasoning", "reasoning_content"):
        choice = {"message": {"content": None, field: "음"}, "finish_reason": "length"}
        reply = api_format("openai").decode({"choices": [choice], "usage": usage})
        assert (reply.text, reply.reasoning, reply.stop, reply.usage) == (
            "",
            "음",
            "length",
            Usage(10, 51, reasoning=50),
        )
    blocks = [{"type": "thinking", "thinking": "음"}, {"type": "redacted_thinking"}, {"type": "text", "text": "B"}]
    usage = {"input_tokens": 5, "cache_read_input_tokens": 90, "cache_creation_input_tokens": 7, "output_tokens": 3}
    reply = api_format("anthropic").decode({"content": blocks, "usage": usage})
    assert (reply.text, reply.reasoning, reply.usage) == ("B", "음", Usage(102, 3, 90, 7))


NAMES = "choices message content usage error status code result type text details prompt_tokens finish_reason"
ANY_JSON = st.recursive(
    st.none() | st.floats() | st.integers() | st.sampled_from(["text", "20000", "length", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=4),
)


@given(ANY_JSON, st.sampled_from([200, 400, 429, 500]), st.text())
def test_any_body_is_a_reply_or_a_fault(payload, status, header):
    for name in ("openai", "anthropic", "clova", "responses", "completions"):
        with suppress(*MALFORMED):
            assert isinstance(api_format(name).decode(payload).text, str)
    assert str(classify(status, json.dumps(payload))).startswith("HTTP")
    assert (retry_after({"retry-after": header}, header) or 0) >= 0
