import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.providers.formats import api_format
from apieval.providers.traffic import receive, shows_thinking
from apieval.types import Reply, Usage
from tests.providers.calls import endpoint_for

BODIES = {
    "openai": lambda sent, received: {
        "choices": [{"message": {"content": "B"}}],
        "usage": {"prompt_tokens": sent, "completion_tokens": received},
    },
    "completions": lambda sent, received: {
        "choices": [{"text": "B"}],
        "usage": {"prompt_tokens": sent, "completion_tokens": received},
    },
    "anthropic": lambda sent, received: {
        "content": [{"type": "text", "text": "B"}],
        "usage": {"input_tokens": sent, "output_tokens": received},
    },
    "responses": lambda sent, received: {
        "output": [{"type": "message", "content": [{"type": "output_text", "text": "B"}]}],
        "usage": {"input_tokens": sent, "output_tokens": received},
    },
    "clova": lambda sent, received: {
        "status": {"code": "20000"},
        "result": {"message": {"content": "B"}, "usage": {"promptTokens": sent, "completionTokens": received}},
    },
}
ODD = [None, 0, -1, "many", "", 10**12, 1e400, float("nan"), True, [], {}, "9" * 5000]


@pytest.mark.parametrize("name", BODIES)
def test_odd_counts_leave_the_reply_without_usage(name):
    assert api_format(name).decode(BODIES[name](9, "4")) == Reply("B", usage=Usage(9, 4))
    for odd in ODD:
        assert (
            api_format(name).decode(BODIES[name](odd, 4)) == api_format(name).decode(BODIES[name](9, odd)) == Reply("B")
        )


@pytest.mark.parametrize("name", BODIES)
def test_placeholder_counts_are_not_believed(name):
    def usage(sent, received, text):
        body = json.dumps(BODIES[name](sent, received)).replace('"B"', f'"{text}"')
        return api_format(name).decode(json.loads(body)).usage

    assert usage(1, 1, "가" * 700) is None
    assert (usage(1, 1, "B"), usage(50, 1, "가" * 700)) == (Usage(1, 1), Usage(50, 1))


@pytest.mark.parametrize("name", ["openai", "responses"])
@pytest.mark.parametrize("stated", [{"cost_in_usd_ticks": 25_000_000}, {"cost": {"total_cost": 0.0025}}])
def test_other_ways_to_state_a_cost(name, stated):
    body = BODIES[name](9, 4)
    body["usage"] |= stated
    assert api_format(name).decode(body).usage.cost == 0.0025


FIELDS = """prompt_tokens completion_tokens total_tokens input_tokens output_tokens prompt_tokens_details cached_tokens
completion_tokens_details reasoning_tokens cache_read_input_tokens cost cost_details is_byok service_tier promptTokens
completionTokens upstream_inference_cost output_tokens_details"""
ANY_USAGE = st.recursive(
    st.none() | st.floats() | st.integers() | st.integers(1, 99) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=1) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=8),
)


@given(ANY_USAGE)
def test_no_usage_discards_a_reply(usage):
    for name, make in BODIES.items():
        body = make(1, 1)
        body.get("result", body)["usage"] = usage
        reply = api_format(name).decode(body)
        assert reply.text == "B"
        assert reply.usage is None or reply.usage.input >= reply.usage.cache_read + reply.usage.cache_write >= 0


def cost(usage=(), top=(), **options):
    target, config = endpoint_for(**options)
    body = BODIES["openai"](1000, 100) | dict(top)
    body["usage"].update(usage)
    amount, currency = target.cost_of(receive(config, 200, json.dumps(body))[0].usage)
    return amount if amount is None else (round(amount, 9), currency)


LISTED = 0.0028  # gpt-4.1, at 2 and 8 dollars a million
ROUTED = {"provider": "openrouter", "model": "openai/gpt-4.1"}
UPSTREAM = {"cost_details": {"upstream_inference_cost": 0.5}}


@pytest.mark.parametrize(
    ("usage", "options", "dollars"),
    [
        ({"cost": 0.5, **UPSTREAM, "is_byok": False}, ROUTED, 0.5),
        ({"cost": 0.025, **UPSTREAM, "is_byok": True}, ROUTED, 0.525),
        ({"cost": 0, **UPSTREAM}, ROUTED, 0.5),
        ({"cost": 0.0001, "is_byok": True}, ROUTED, LISTED),
        ({"cost": 0}, ROUTED, LISTED),
        ({"cost": -3}, ROUTED, LISTED),
        ({"cost": 0.5}, {"provider": "openrouter", "model": "new/unlisted"}, 0.5),
        ({"cost": 0}, {"provider": "openrouter", "model": "new/unlisted"}, 0),
        ({"cost": 0.5}, {"provider": "compatible", "model": "behind-a-gateway"}, 0.5),
        ({"cost": 0.5}, {**ROUTED, "price_in": 1, "price_out": 10}, 0.002),
        ({"prompt_cache_hit_tokens": 1000}, {}, 0.0013),
    ],
)
def test_a_reply_is_believed_about_its_cost(usage, options, dollars):
    assert cost(usage, **options) == (dollars, "USD")


def test_no_price_and_no_stated_cost_is_unknown():
    assert cost(provider="openrouter", model="new/unlisted") is None


@pytest.mark.parametrize(
    ("named", "asked", "times"),
    [("priority", None, 2), ("flex", None, 0.5), ("default", "flex", 1), (None, "flex", 0.5), ("novel", None, 1)],
)
def test_the_tier_that_the_reply_names_is_priced(named, asked, times):
    plain, _ = cost(model="gpt-5")
    priced, _ = cost(top={"service_tier": named}, model="gpt-5", param={"service_tier": asked})
    assert priced == pytest.approx(plain * times)


def test_the_larger_of_two_caps_counts():
    assert endpoint_for(param={"max_tokens": 10, "max_completion_tokens": 900})[1].cap == 900


@pytest.mark.parametrize(
    ("message", "usage", "thinks"),
    [
        ({"content": "B"}, {"total_tokens": 13}, False),
        ({"content": "B"}, {"total_tokens": 400}, True),
        ({"content": "B"}, {"completion_tokens_details": {"reasoning_tokens": 3}}, True),
        ({"content": "B", "reasoning": "\n"}, {}, False),
        ({"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "음"}]}]}, {}, True),
        ({"content": "<think>\n먼저"}, {}, True),
        ({"content": "먼저 보자</think>B"}, {}, True),
        ({"content": "<think>\n\n</think>\n\nB"}, {}, False),
    ],
)
def test_thinking_is_noticed_in_each_form(message, usage, thinks):
    body = {"choices": [{"message": message}], "usage": {"prompt_tokens": 9, "completion_tokens": 4, **usage}}
    assert shows_thinking(api_format("openai").decode(body)) == thinks
