"""From a server's complaint about a request to the options that mend it."""

import re

from apieval.providers.faults import says
from apieval.providers.formats import api_format
from apieval.providers.parameters import CAPS, DEEP_THINKING_TOKENS, THINKING_TOKENS
from apieval.providers.targets import Endpoint
from apieval.types import ModelConfig

EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
SMALLEST_CAP = 16
_THINKING_FIELDS = ("reasoning_effort", "reasoning", "thinking", "output_config", "chat_template_kwargs")
_CONTEXT = re.compile(r"(?:context (?:length|size|window)|max_model_len|max_seq_len|model length)\D{1,12}(\d+)")
_EXCESS = re.compile(r"limit:? (\d+)\W+requested:? (\d+)", re.IGNORECASE)
_PROMPT = re.compile(r"(\d+) (?:input tokens|in the messages|in your prompt|of text input)")


def remedy(words: str, endpoint: Endpoint, config: ModelConfig) -> str:
    if "chat template" in words and not says("system_role", words):
        return "For a base model, use --provider vllm, which sends it completions."
    if "--max-model-len" in words:  # our own count of a local prompt, which says what to do
        return ""
    if "ignored the constraint" in words:
        return "Use --method generate, or a vLLM server."
    if says("only_responses", words):
        return by_responses(endpoint)
    if says("system_role", words):
        return "Add --param system=null, which moves the system message into the first user message."
    if "stream_options" in words:
        return "Add --param stream_options=null. Streamed replies may then come without token counts."
    if says("streaming", words):
        return "Leave out --stream and --no-stream. If you gave neither, add --param stream_options=null."
    if says("no_host", words):
        return _any_host(config)
    if says("rejected", words) or _CONTEXT.search(words):
        return _fit(words, endpoint, config)
    if re.search(r"prompt_cache_|cache_control", words):
        return f"Leave out the caching hints with --param {api_format(config.api_format).hint_field}=null."
    name = _first_named(words, [*config.params, *CAPS, "effort"])
    if name in CAPS or (not name and "maximum tokens" in words):
        return _other_cap(words, endpoint, config)
    if name in (*_THINKING_FIELDS, "effort") or (not name and re.search("thinking|reasoning", words, re.IGNORECASE)):
        return _other_effort(words, endpoint, config)
    if name:
        return f"Leave it out with --param {name}=null."
    return "--dry-run shows the request. --param KEY=null leaves a field out, and --max-tokens sets the cap."


def by_responses(endpoint: Endpoint) -> str:
    if endpoint.preset.maker or not endpoint.key_env:
        return "Use --provider openai-responses."
    return f"Use --provider openai-responses --base-url {endpoint.base_url} --api-key-env {endpoint.key_env}."


def room_to_think(endpoint: Endpoint, config: ModelConfig) -> str:
    """The options for a model whose thinking does not fit under the cap."""
    rules, cap = endpoint.rules, config.cap or 0
    more = DEEP_THINKING_TOKENS if cap >= THINKING_TOKENS else THINKING_TOKENS
    options = [_set_cap(min(cap + more, rules.max_cap), endpoint, config)] if cap < rules.max_cap else []
    already_off = rules.off and all(config.params.get(name) == value for name, value in rules.off.items())
    if rules.off and not already_off and api_format(config.api_format).chats:
        options.append("--reasoning-effort none if the model can switch thinking off")
    return ", or ".join(options) or "a --prompt that asks for a shorter reply"


def _first_named(words: str, names: list[str]) -> str | None:
    found = {name: match.start() for name in names if (match := re.search(rf"\b{re.escape(name)}\b", words))}
    return min(found, key=found.__getitem__, default=None)


def _set_cap(cap: int, endpoint: Endpoint, config: ModelConfig) -> str:
    """A cap that came from `--param` overrules `--max-tokens`."""
    own = [name for name in api_format(config.api_format).caps if name in config.params and name in endpoint.given]
    return " ".join([f"--max-tokens {cap}", *(f"--param {name}={cap}" for name in own)])


def _any_host(config: ModelConfig) -> str:
    ignore = "--param provider=null lets a host ignore the fields that it lacks."
    if "temperature" in config.params:
        return f"Add --param temperature=null. If that is not enough, {ignore}"
    return ignore


def _fit(words: str, endpoint: Endpoint, config: ModelConfig) -> str:
    """The prompt and the cap together are more than the context holds, or than a minute's limit on tokens."""
    words = words.replace(",", "")
    context, prompt = _CONTEXT.search(words), _PROMPT.search(words)
    room = config.cap or THINKING_TOKENS
    if context:
        room = min(room, int(context[1]) - (int(prompt[1]) if prompt else 0))
    elif excess := _EXCESS.search(words):
        room -= int(excess[2]) - int(excess[1])
    if room // 2 < SMALLEST_CAP:
        return "No --max-tokens leaves room for the prompt. Use fewer --shots, or a server with a larger limit."
    return (
        f"Lower the output cap with {_set_cap(room // 2, endpoint, config)}, or shorten the prompt with fewer --shots."
    )


def _other_cap(words: str, endpoint: Endpoint, config: ModelConfig) -> str:
    cap = config.cap or endpoint.rules.answer_tokens
    if re.search(r"unsupported|not supported|unknown|unrecognized|not permitted|instead", words, re.IGNORECASE):
        if foreign := [
            each for each in CAPS if each in config.params and each not in api_format(config.api_format).caps
        ]:
            return f"Use --max-tokens {config.params[foreign[0]]} --param {foreign[0]}=null."
        others = [each for each in CAPS if each not in config.params]
        other = _first_named(words, others) or others[0]
        dropped = "".join(f" --param {each}=null" for each in endpoint.given if each in CAPS and each != other)
        return f"Add --param {other}={cap}{dropped}."
    numbers = [int(number) for number in re.findall(r"\d+", words.partition(":")[2].replace(",", ""))]
    if re.search(r"minimum|at least|>=", words):
        better = max(endpoint.rules.answer_tokens, *numbers, 0)
    else:
        better = max((number for number in numbers if SMALLEST_CAP <= number < cap), default=cap // 2)
    return f"Set the output cap with {_set_cap(better, endpoint, config)}."


def _other_effort(words: str, endpoint: Endpoint, config: ModelConfig) -> str:
    sent = [name for name in _THINKING_FIELDS if name in config.params]
    offered = re.findall(r"\w+", "".join(re.split(r"(?i)supported (?:levels|values)|one of", words, maxsplit=1)[1:]))
    efforts = [effort for effort in EFFORTS if effort in offered]
    if efforts and "reasoning_effort" not in endpoint.given:
        return f"Use --reasoning-effort {efforts[0]} (it takes {', '.join(efforts)})."
    if not sent:
        return "Set thinking with --reasoning-effort, which takes none, low, medium or high."
    nulls = " ".join(f"--param {name}=null" for name in sent)
    return f"Leave thinking to the model with {nulls}, or try another --reasoning-effort."
