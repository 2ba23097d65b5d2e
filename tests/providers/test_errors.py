"""Errors as providers shape them. The bodies are made up, round the phrases by which a kind is recognised."""

import json

import pytest

from apieval.errors import Fault
from apieval.providers.formats import api_format
from apieval.providers.traffic import receive
from tests.providers.calls import FORMATS, endpoint_for


def said(message, **more):
    return {"error": {"message": message, **more}}


def relayed(inner, code=400):
    raw = inner if isinstance(inner, str) else json.dumps(inner)
    return said("Provider returned error", code=code, metadata={"raw": raw})


def fault_of(status, body, retry_after=None):
    with pytest.raises(Fault) as raised:
        receive(endpoint_for()[1], status, body if isinstance(body, str) else json.dumps(body), retry_after)
    assert raised.value.status == status
    return raised.value


CASES = {
    "key": [
        (403, said("Your account has been flagged for review")),
        (403, said("This account was flagged by our moderation system", code="content_policy_violation")),
        (403, said("Your organization has been suspended for violating our usage policies")),
        (403, said("Your resource has been temporarily blocked: behavior may violate our content policy")),
        (403, said("Flagged")),
        (403, "Invalid API key"),
        (400, said("This organization has been disabled.", type="invalid_request_error")),
        (429, said("Your access was terminated", code="access_terminated")),
        (401, said("Message flagged: context length", code="content_filter")),
        (400, [said("Bad", details=[{"@type": "x"}, {"reason": "API_KEY_INVALID"}])]),
        (400, [said("User location is not supported for the API use.", status="FAILED_PRECONDITION")]),
        (403, said("x", type="permission_error", details={"error_code": "organization_on_hold"})),
        (407, ""),
        (429, said("휴면 계정", code="1110")),
        (200, {"base_resp": {"status_code": 1004, "status_msg": "who?"}}),
    ],
    "credit": [
        (403, said("Key limit exceeded", code=403)),
        (403, said("Key is suspended for insufficient credit")),
        (403, {"code": "denied", "error": "Your team has used all available credits"}),
        (400, said("Not in good standing", code="Arrearage")),
        (429, said("잔액 부족", code="1113")),
        (429, said("Limit exceeded: free-models-per-day", code=429)),
        (402, "Insufficient Balance"),
        (429, {"error": "This session is at its usage limit"}),
        (429, said("The team is over budget", code="429")),
        (429, [said("Quota for tokens, limit: 0, model: m", details=[{"quotaId": "TokensPerMinute"}])]),
        (429, said("Used all 50 per 86400s", code="RateLimitReached")),
        (403, said("The invoice is past due")),
        (403, {"error": "This team doesn't have any credits"}),
        (500, said("insufficient balance (1008)", type="api_error")),
    ],
    "throttled": [
        (429, said("Limit of 20 requests per minute. Add credits to get 1000 per day.")),
        (429, said("Your prompt of this context length was flagged for the queue")),
        (429, said("Concurrent streams must be fewer than 5")),
        (429, relayed("the model is rate-limited upstream", 429)),
        (429, said("No quota. See /error-code#token-limit", code="insufficient_quota")),
        (429, said("Usage limit of 9 requests per minute")),
        (429, said("Slow down, limit: 0.5 a second")),
        (200, {"base_resp": {"status_code": 1002, "status_msg": "rate limit hit"}}),
    ],
    "model": [
        (404, said("Your guardrail and data policy leave no host", code=404)),
        (404, said("No host has that context length", code=404)),
        (400, said("Start an endpoint first", code="model_not_available")),
        (400, {"status": 400, "message": "That model identifier is invalid"}),
    ],
    "refused": [
        (403, said('some/model requires moderation. Your input was flagged for "violence"', code=403)),
        (403, {"code": "denied", "error": "Content violates usage guidelines."}),
        (403, said("This prompt was flagged. If that goes on, your account may be suspended.")),
        (400, relayed(said("no", type="data_inspection_failed"))),
        (502, relayed(said("no", code="content_filter"), 502)),
        (400, said("Content Exists Risk")),
        (403, said("Blocked: PROHIBITED_CONTENT", code=403)),
        (422, said("output new_sensitive (1027)")),
        (400, said("Output blocked by content filtering policy", type="invalid_request_error")),
        (400, said("The request was rejected because it was considered high risk")),
        (400, said("민감한 내용", code="1301")),
        (400, said("x", code="invalid_request", innererror={"code": "ResponsibleAIPolicyViolation"})),
        (400, {"status": {"code": "40006", "message": "x"}}),
        (200, {"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}),
        (200, {"choices": None, "base_resp": {"status_code": 1026, "status_msg": "input sensitive"}}),
    ],
    "rejected": [
        (400, said("'max_tokens' is too large: 512. The maximum context length is 600 tokens (512 > 600 - 99)")),
        (400, {"object": "error", "message": "Prompt has 9 tokens, too large for model", "code": None}),
        (400, {"code": "Client specified an invalid argument", "error": "The maximum prompt length is 8"}),
        (400, said("Please reduce the length of the messages", param="messages")),
        (400, said("input length and `max_tokens` exceed context limit: 9 + 5 > 10")),
        (400, said("Range of input length should be [1, 8]", code="invalid_parameter_error")),
        (422, {"error": "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8"}),
        (400, said("Too long, however much credit you have", metadata={"error_type": "context_length_exceeded"})),
        (500, said("Upstream said: " + json.dumps(said("prompt is too long", code=400)), code="500")),
        (400, "prompt too long"),
        (413, "<html>"),
        (500, said("prompt is too long: 9 > 8")),
        (400, {"code": 20015, "message": "9 tokens are more than max_seq_len (8)"}),
        (400, said("Your prompt (9 tokens) is too long")),
        (403, said("Input token count and max_tokens are more than the model holds")),
    ],
    "parameter": [
        (400, said("max_tokens is too large: 9000. This model supports at most 4096 completion tokens")),
        (400, relayed(said("Invalid value", param="max_output_tokens"))),
        (404, said("No endpoints found that can handle these fields.", code=404)),
        (400, said("System role not supported")),
        (500, said("System role not supported", code=500)),
        (400, [said("Developer instruction is not enabled for this model")]),
        (400, said("This model does not support effort level 'max'.")),
        (422, {"detail": [{"loc": ["body", "x"], "msg": "Extra inputs are not permitted", "input": "flagged"}]}),
    ],
    "streaming": [
        (400, said("Your organization must be verified to stream this model", code="unsupported_value")),
        (400, said("Nope", param="stream")),
        (400, said("Unknown parameter: 'stream_options'.", code="unknown_parameter")),
        (422, {"detail": [{"loc": ["body", "stream_options"], "msg": "Extra inputs are not permitted"}]}),
        (400, {"detail": "Stream must be set to true"}),
        (400, said("This model only supports stream mode")),
        (400, said("'stream' is not supported here")),
        (400, said("stream=true is required")),
        (400, said("Only streaming requests are accepted")),
        (400, said("Thinking is available only for non-streaming calls")),
        (501, said("Streaming is not implemented")),
        (400, "streaming is disabled"),
        (400, said("So large a cap must have stream=true", param="max_tokens")),
    ],
    "overloaded": [(503, said("Upstream is not available")), (503, said("The stream is not available now"))],
    "passing": [
        (500, said("Your api key caused a moderation service crash")),
        (502, "<html>context length</html>"),
        (408, said("Timed out reading the context window")),
        (502, said("Upstream stream ended: a finish reason is required")),
    ],
    "lost": [
        (200, "<html>Sign in to the network</html>"),
        (200, '{"choices": [{"message": {"content": "B'),
        (200, '{"choices": [{"message": {"content": "Streaming is not supported by'),
        (200, ""),
        (204, ""),
        (200, {"choices": []}),
        (200, {"choices": [{"message": {"content": "정답은"}, "finish_reason": "insufficient_system_resource"}]}),
        (200, said("busy", code=503)),
        (200, {"choices": [{"message": {"content": "flagged"}, "finish_reason": "error"}]}),
        (200, "[" * 100_000),
    ],
    "invalid": [
        (400, said("Something is wrong")),
        (400, said("Something is wrong", param="None")),
        (400, said('Something is wrong with {"api_key": "[key]"}')),
        (400, said("Cannot parse: 신용(credit) 거래란?", param="messages")),
    ],
}


@pytest.mark.parametrize(
    ("kind", "status", "body"),
    [pytest.param(kind, *case, id=f"{kind}-{at}") for kind, cases in CASES.items() for at, case in enumerate(cases)],
)
def test_each_kind(kind, status, body):
    assert fault_of(status, body).kind == kind


def test_the_innermost_words_are_shown():
    assert str(fault_of(400, relayed(relayed(said("Too hot", param="seed"))))) == "HTTP 400: Too hot (seed)"
    assert str(fault_of(429, relayed("busy upstream", 429))) == "HTTP 429: busy upstream"


def test_a_message_can_always_be_stored():
    assert str(fault_of(400, said("half a pair: \ud83d"))).encode().endswith(b"\\ud83d")


def test_a_402_that_names_a_wait_is_a_rate_limit():
    assert fault_of(402, said("Too much in flight"), retry_after=2).kind == "throttled"


@pytest.mark.parametrize("name", FORMATS)
def test_an_error_for_a_reached_cap_is_a_reply_that_was_cut_off(name):
    config = endpoint_for(name)[1]
    reply, stored = receive(config, 400, json.dumps(said("Stopped because the model output limit was reached")))
    assert (reply.text, reply.stop, reply.usage) == ("", "length", None)
    assert api_format(config.api_format).decode(json.loads(stored)) == reply


def test_a_reply_that_reached_the_cap_is_kept_whatever_error_comes_with_it():
    config = endpoint_for()[1]
    choices = [{"message": {"content": "정답은"}, "finish_reason": "length"}]
    body = said("Out of room", code=400) | {"choices": choices, "usage": {"prompt_tokens": 9, "completion_tokens": 4}}
    reply, _ = receive(config, 200, json.dumps(body))
    assert (reply.text, reply.stop, reply.usage.output) == ("정답은", "length", 4)
    coded = said("Out of room", metadata={"error_type": "max_tokens_exceeded"})
    assert receive(config, 400, json.dumps(coded))[0].stop == "length"


@pytest.mark.parametrize(
    ("choice", "stop"),
    [
        ({"message": None, "finish_reason": "PROHIBITED_CONTENT"}, "refusal"),
        ({"finish_reason": "content_filter: RECITATION"}, "refusal"),
        ({"message": {"content": ""}, "finish_reason": "sensitive"}, "refusal"),
        ({"message": {"content": ""}, "finish_reason": "error", "native_finish_reason": "SAFETY"}, "refusal"),
        ({"message": {"content": "음"}, "finish_reason": "model_length"}, "length"),
        ({"message": None, "finish_reason": "MAX_TOKENS"}, "length"),
    ],
)
def test_other_providers_finish_reasons(choice, stop):
    assert receive(endpoint_for()[1], 200, json.dumps({"choices": [choice]}))[0].stop == stop
