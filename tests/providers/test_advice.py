"""Each piece of advice is tested by following it, against a server that goes on refusing until it is right."""

import re
import shlex

import pytest

from apieval.running.remedies import room_to_think
from tests.fake import error
from tests.providers.calls import endpoint_for

OPTION = (
    r"--(?:param \w+=\w+|max-tokens \d+|reasoning-effort (?:none|minimal|low|medium|high)|provider openai-responses)"
)


def cap(body):
    return max(body.get(name, 0) for name in ("max_tokens", "max_completion_tokens", "max_output_tokens"))


def has_system(body):
    return "system" in body or body["messages"][0]["role"] == "system"


# The provider and model, the user's options, when the server refuses, and its status and words.
CASES = {
    "system role": ("compatible", "", has_system, 400, "System role not supported"),
    "system role, Anthropic's wire": ("anthropic", "", has_system, 400, "System messages are not supported"),
    "roles alternate": ("compatible", "--system 안녕", has_system, 400, "chat template: roles must alternate"),
    "temperature": ("openai", "", lambda body: "temperature" in body, 400, "Unsupported value: 'temperature'"),
    "own field": ("openai", "--param seed=1", lambda body: "seed" in body, 400, "Unknown name seed"),
    "cap field": ("compatible", "", lambda body: "max_tokens" in body, 400, "Unsupported parameter: max_tokens"),
    "own cap field": (
        "openai", "--param max_tokens=9", lambda body: "max_tokens" in body,
        400, "max_tokens is not supported. Use max_completion_tokens instead",
    ),
    "another wire's cap field": (
        "openai gpt-5-pro", "--param max_tokens=9000", lambda body: {"max_tokens", "max_completion_tokens"} & set(body),
        400, "Unknown parameter: max_tokens",
    ),
    "cap too large": (
        "compatible", "--max-tokens 9000", lambda body: cap(body) > 4096,
        400, "max_tokens is too large: 9000. This model gives at most 4096",
    ),
    "own cap too large": (
        "compatible", "--param max_tokens=9000", lambda body: cap(body) > 4096,
        400, "max_tokens must be less than or equal to 4096",
    ),
    "cap too small": (
        "compatible", "--max-tokens 5", lambda body: cap(body) < 16, 400, "max_output_tokens: must be at least 16",
    ),
    "cap over the context": (
        "compatible", "--max-tokens 5000", lambda body: cap(body) > 1500,
        400, "max_tokens=5000 cannot be greater than max_model_len=2048",
    ),
    "every prompt is too long with the cap": (
        "compatible", "", lambda body: cap(body) > 124,
        400, "'max_tokens' or 'max_completion_tokens' is too large: 512. The maximum context length is 1024 tokens "
        "and the request has 900 input tokens",
    ),
    "cap in other words": (
        "compatible", "--max-tokens 9000", lambda body: cap(body) > 2048,
        400, "The maximum tokens you requested are over 2048",
    ),
    "every request is over a minute's tokens": (
        "compatible", "--max-tokens 9000", lambda body: cap(body) > 3000,
        413, "Request too large for the plan: Limit 6000, Requested 12000",
    ),
    "effort": (
        "anthropic claude-opus-4-6", "--reasoning-effort xhigh",
        lambda body: body.get("output_config") == {"effort": "xhigh"},
        400, "No support for effort level 'xhigh'. Supported levels: high, low",
    ),
    "our default effort": (
        "openai gpt-6-luna", "", lambda body: body.get("reasoning_effort") == "none" or "temperature" in body,
        400, "Unsupported value for reasoning_effort: 'none'. Supported values are: 'low' and 'high'",
    ),
    "no thinking at all": (
        "anthropic claude-new", "--reasoning-effort low", lambda body: "thinking" in body or "output_config" in body,
        400, "adaptive thinking is not supported here",
    ),
    "thinking cannot be off": (
        "openrouter a/b", "--reasoning-effort none", lambda body: "reasoning" in body,
        400, "Reasoning is mandatory for this endpoint",
    ),
    "no host": (
        "openrouter a/b", "", lambda body: "temperature" in body and "provider" in body,
        404, "No endpoints found that can handle these fields",
    ),
    "caching hints": (
        "openai gpt-6-luna", "", lambda body: "prompt_cache_options" in body,
        400, "Unknown parameter: prompt_cache_options",
    ),
    "only Responses": (
        "openai gpt-9-new", "", lambda body: "messages" in body, 404, "This model is only supported in v1/responses",
    ),
}  # fmt: skip


@pytest.mark.parametrize("case", CASES)
def test_the_advice_works_when_followed(cli, fake, kmmlu, monkeypatch, case):
    who, options, refuses, status, words = CASES[case]
    monkeypatch.setenv("OPENROUTER_API_KEY", "made-up-key")
    fake.script = lambda seen: error(status, words) if refuses(seen.body) else None
    command = ["run", *fake.options(*who.split()), *kmmlu, "--limit", 30, *options.split()]
    stopped = cli(*command)
    assert stopped.code == 2
    advice = " ".join(stopped.err.split()).partition(words)[2]
    first = re.search(rf"{OPTION}( {OPTION})*", advice)
    assert first, advice
    if "--provider" in first[0]:
        del command[1:3]
    assert cli(*command, *shlex.split(first[0])).code == 0


def test_a_folded_system_message_is_still_sent(cli, fake):
    command = ["run", *fake.options(), "--benchmark", "sample", "--limit", 1]
    cli(*command)
    cli(*command, "--param", "system=null")
    (system, first, *rest), folded = (seen.messages for seen in fake.seen)
    assert folded == [{"role": "user", "content": f"{system['content']}\n\n{first['content']}"}, *rest]
    assert "system" not in fake.seen[1].body


@pytest.mark.parametrize(
    ("api_format", "options"),
    [
        ("chat", {"provider": "openrouter", "model": "new/thinker"}),
        ("chat", {"param": "max_tokens=100"}),
        ("chat", {"model": "gpt-6-luna", "reasoning_effort": "low"}),
        ("anthropic", {"model": "claude-fable-5"}),
        ("clova-v1", {}),
        ("responses", {}),
    ],
)
def test_each_way_to_make_room_to_think_does(cli, api_format, options):
    target, config = endpoint_for(api_format, **options)
    given = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
    named = [] if "model" in options else ["--model", target.model]
    for way in room_to_think(target, config).split(", or "):
        followed = re.match(rf"{OPTION}( {OPTION})*", way)[0].split()
        ran = cli("run", *named, *given, *followed, "--benchmark", "sample", "--dry-run", "--json")
        body = ran.json["first_request"]["body"]
        if followed[0] == "--max-tokens":
            assert max(cap(body), body.get("maxTokens", 0)) > config.cap
        else:
            assert body.items() >= target.rules.off.items()


def test_a_barred_account_is_not_blamed_on_the_key(cli, fake):
    fake.script = lambda seen: error(403, "Your account has been flagged")
    ran = cli("run", *fake.options(), "--benchmark", "sample")
    assert (ran.code, "blocked the account" in ran.err, "OPENAI_API_KEY" in ran.err) == (2, True, False)


def test_an_azure_deployment_that_takes_no_chat(cli, fake, monkeypatch):
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "made-up-key")
    refusal = "The chatCompletion operation does not work here"
    fake.script = lambda seen: error(400, refusal, "OperationNotSupported") if "messages" in seen.body else None
    rest = ["--model", "ours-east", "--benchmark", "sample", "--limit", 2]
    stopped = cli("run", "--provider", "azure", "--base-url", f"{fake.url}/v1", *rest)
    advice = " ".join(stopped.err.split()).partition("Use ")[2].removesuffix(".")
    assert cli("run", *advice.split(), *rest).code == 0


def test_a_gateway_without_the_responses_api(cli, fake):
    fake.script = lambda seen: error(404, "No route") if "input" in seen.body else None
    rest = ["--model", "gpt-5-pro", "--base-url", f"{fake.url}/v1", "--benchmark", "sample", "--limit", 2]
    assert "--provider compatible and --api-key-env" in " ".join(cli("run", *rest).err.split())
    assert cli("run", "--provider", "compatible", "--api-key-env", "OPENAI_API_KEY", *rest).code == 0


def test_a_proxy_that_is_down_is_named(cli, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")
    monkeypatch.setenv("no_proxy", "")
    ran = cli("run", "--provider", "openai", "--base-url", "https://gateway.invalid/v1", "--benchmark", "sample")
    assert (ran.code, "HTTPS_PROXY" in ran.err) == (3, True)


def test_https_to_a_plain_port_is_named(cli, fake):
    command = ["run", "--provider", "openai", "--benchmark", "sample", "--limit", 1, "--base-url"]
    assert "with http://" in " ".join(cli(*command, f"{fake.url}/v1".replace("http", "https")).err.split())
    assert cli(*command, f"{fake.url}/v1").code == 0


@pytest.mark.parametrize(("streams", "words"), [(False, "Streaming is not supported"), (True, "stream must be true")])
@pytest.mark.parametrize("prompt", ["zero-shot", "cot"])
def test_a_server_that_takes_one_way_of_asking_is_asked_that_way(cli, fake, streams, words, prompt):
    fake.script = lambda seen: error(400, words) if seen.streamed != streams else None
    ran = cli("run", *fake.options(), "--benchmark", "sample", "--limit", 3, "--prompt", prompt)
    assert (ran.code, len(fake.billed)) == (0, 3)


def test_a_server_that_only_streams_and_takes_no_options(cli, fake):
    def script(seen):
        if not seen.streamed:
            return error(400, "stream must be true")
        return error(400, "Unknown field stream_options") if "stream_options" in seen.body else None

    fake.script = script
    command = ["run", *fake.options(), "--benchmark", "sample", "--limit", 3]
    for way in ([], ["--prompt", "cot"]):
        assert "--param stream_options=null" in " ".join(cli(*command, *way).err.split())
        assert cli(*command, *way, "--param", "stream_options=null").code == 0


@pytest.mark.parametrize(
    ("status", "words", "advice"),
    [
        (400, "Unsupported value: 'temperature'", "Leave it out with --judge-param temperature=null"),
        (400, "max_tokens must be less than or equal to 100", "--judge-max-tokens 100"),
        (401, "Pass --header or --model, says this server", "Pass --header or --model, says this server"),
        (404, "No such model", "Give another --judge, such as gpt-6-luna, or check --judge-base-url"),
    ],
)
def test_advice_about_a_judge_names_its_options_and_leaves_the_servers_words(cli, fake, home, status, words, advice):
    (home / "open.csv").write_text("question\n첫째 물음\n둘째 물음\n", encoding="utf-8")
    fake.script = lambda seen: error(status, words) if seen.body["model"] == "gpt-4o" else None
    judge = ["--judge", "gpt-4o", "--judge-base-url", f"{fake.url}/v1"]
    ran = cli("run", *fake.options(), "--benchmark", "open.csv", "--task", "open", *judge, "--json")
    message = ran.json["stopped"]["message"] if ran.out else " ".join(ran.err.split())
    assert ("Judge: " in message, advice in message) == (True, True), message


def test_a_server_that_quotes_our_own_advice_does_not_steer_it(cli, fake):
    fake.script = lambda seen: error(400, "Unsupported value: 'temperature'; a firewall or gateway blocked the request")
    assert "--param temperature=null" in " ".join(cli("run", *fake.options(), "--benchmark", "sample").err.split())
