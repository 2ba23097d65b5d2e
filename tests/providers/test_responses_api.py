import pytest

from apieval.providers.formats import api_format
from apieval.providers.formats.openai import with_breakpoint
from apieval.types import Reply, Usage
from tests.conftest import oracle
from tests.providers.calls import endpoint_for


@pytest.mark.parametrize("mode", ["--stream", "--no-stream", "--batch"])
def test_a_model_that_only_it_serves_is_run_scored_and_cached(cli, fake, kmmlu, mode):
    fake.answer = oracle
    command = ["run", *fake.options("openai", "gpt-5-pro"), *kmmlu, "--limit", 6, "--json"]
    result = cli(*command, mode).json
    assert (result["counts"]["correct"], result["cost"]["total"] > 0) == (6, True)
    sent = {(seen.path, seen.body["store"], seen.streamed) for seen in fake.billed}
    assert sent == {("/v1/responses", False, mode == "--stream")}
    assert (cli(*command).json["requests"]["sent"], cli("score", "--json").json["counts"]["correct"]) == (0, 6)


@pytest.mark.parametrize(
    ("provider", "model", "name"),
    [
        ("openai", "gpt-5.5-pro-2026-04-23", "responses"),
        ("azure", "gpt-5.1-codex-max", "responses"),
        ("openai", "gpt-6-luna", "openai"),
        ("openrouter", "openai/gpt-5-pro", "openai"),
        ("compatible", "gpt-5-pro", "openai"),
    ],
)
def test_it_is_chosen_by_model(provider, model, name):
    assert endpoint_for(provider=provider, model=model)[1].api_format == name


def test_only_the_answer_is_its_text():
    def message(part, **more):
        return {"type": "message", "content": [part], **more}

    output = [
        {"type": "reasoning", "summary": [], "encrypted_content": "x"},
        message({"type": "output_text", "text": "A부터 볼게요"}, phase="commentary"),
        message({"type": "output_text", "text": "B"}),
    ]
    usage = {"input_tokens": 9, "output_tokens": 70, "output_tokens_details": {"reasoning_tokens": 64}}
    body = {"status": "completed", "output": output, "usage": usage, "service_tier": "flex"}
    assert api_format("responses").decode(body) == Reply(
        "B", usage=Usage(9, 70, reasoning=64, tier="flex"), has_other_parts=True
    )
    refused = api_format("responses").decode({"output": [message({"type": "refusal", "refusal": "안 돼요"})]})
    assert (refused.text, refused.stop) == ("안 돼요", "refusal")


def test_the_cache_breakpoint_is_on_the_last_examples_user_turn():
    roles = ["system", "user", "assistant", "user", "assistant", "user"]
    body = with_breakpoint({"input": [{"role": role, "content": "x"} for role in roles]}, "input", "text", mark=True)
    assert [at for at, turn in enumerate(body["input"]) if turn["content"] != "x"] == [3]
