"""What models.toml and prices.toml make of a model's name."""

import pytest
from aiohttp import web

from apieval.providers.catalog import presets, rules
from tests.conftest import CLOSED
from tests.providers.calls import endpoint_for


@pytest.mark.parametrize(
    ("options", "path", "cost"),
    [
        (["--model", "hcx-005:k3xw9abc"], "/v3/tasks/k3xw9abc/chat-completions", 0.35),
        (["--model", "HCX-003:k3xw9abc"], "/v2/tasks/k3xw9abc/chat-completions", None),
        (["--provider", "clova", "--model", "k3xw9abc"], "/v3/tasks/k3xw9abc/chat-completions", None),
    ],
)
def test_a_model_tuned_in_clova_studio_is_asked_by_its_task(cli, fake, options, path, cost):
    result = {"message": {"content": "A"}, "usage": {"promptTokens": 100, "completionTokens": 10}}
    fake.script = lambda seen: web.json_response({"status": {"code": "20000"}, "result": result})
    command = ["run", *options, "--base-url", fake.url, "--benchmark", "sample", "--limit", 1, "--json"]
    assert (cli(*command, "--dry-run").json["cost"]["amount"] is None) == (cost is None)
    ran = cli(*command)
    assert (ran.code, fake.seen[0].path, ran.json["cost"]["total"]) == (0, path, pytest.approx(cost))


@pytest.mark.parametrize(
    ("model", "greedy"),
    [("3.5-flash", True), ("3.5-flash-lite", False), ("3.6-flash", False), ("3.8-flash", False), ("4-pro", False)],
)
def test_a_gemini_that_ignores_temperature_is_not_greedy(model, greedy):
    assert endpoint_for(provider="gemini", model=f"gemini-{model}", param=["temperature=0"])[1].greedy is greedy


@pytest.mark.parametrize(
    ("model", "price"), [("solar-mini4", 0.1), ("solar-mini4-260922", 0.1), ("solar-pro4-260806", 0.3)]
)
def test_solar_is_current_and_priced(model, price):
    target, _ = endpoint_for(provider="upstage", model=model)
    assert (target.rules.retired, target.price.rates(1).input * 1e6) == ("", pytest.approx(price))


@pytest.mark.parametrize("provider", ["vllm", "compatible"])
@pytest.mark.parametrize(
    ("model", "effort", "switch", "value"),
    [
        ("naver-hyperclovax/HyperCLOVAX-SEED-Think-14B", "none", "skip_reasoning", True),
        ("naver-hyperclovax/HyperCLOVAX-SEED-Think-14B", "low", "force_reasoning", True),
        ("LGAI-EXAONE/K-EXAONE-236B-A23B", "none", "enable_thinking", False),
    ],
)
def test_thinking_is_switched_in_the_models_own_terms(home, provider, model, effort, switch, value):
    options = {"provider": provider, "model": model, "base_url": CLOSED}
    _, config = endpoint_for(**options, reasoning_effort=effort)
    assert (config.params["chat_template_kwargs"][switch], config.thinks) == (value, effort != "none")
    assert endpoint_for(**options)[1].thinks


@pytest.mark.parametrize("provider", ["anthropic", "compatible"])
@pytest.mark.parametrize("prefix", ["anthropic.", "us-gov.anthropic.", "bedrock/global.anthropic."])
@pytest.mark.parametrize("model", ["claude-sonnet-4-5-20250929", "claude-haiku-5-5", "claude-opus-5"])
def test_bedrocks_names_follow_their_family(provider, prefix, model):
    preset = presets()[provider]
    assert rules(preset, f"{prefix}{model}-v1:0") == rules(preset, model)


@pytest.mark.parametrize(
    ("provider", "model", "date"),
    [
        ("openai", "gpt-4.1-2025-04-14", "2027-01-14"),
        ("openai", "gpt-4o-2024-05-13", "2026-10-23"),
        ("openai", "gpt-4o-2024-08-06", "2027-01-14"),
        ("openai", "gpt-5-mini-2025-08-07", "2026-12-11"),
        ("openai", "gpt-5.4-mini", ""),
        ("anthropic", "claude-opus-4-5-20251101", "2027-01-22"),
        ("upstage", "solar-mini-250422", "2026-10-30"),
    ],
)
def test_a_shutdown_covers_dated_names(provider, model, date):
    assert rules(presets()[provider], model).retired == date


def test_no_default_model_is_due_to_shut_down():
    assert [name for name, preset in presets().items() if rules(preset, preset.model).retired] == []
