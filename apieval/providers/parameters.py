"""Decide what is sent beside the prompt: thinking, decoding and the output cap."""

import json
from dataclasses import replace

from apieval.errors import UsageError
from apieval.providers.catalog import Rules
from apieval.types import Json, Route

CAPS = ("max_tokens", "max_completion_tokens", "maxTokens", "maxCompletionTokens")
COT_TOKENS = 2048
THINKING_TOKENS = 8192
DEEP_THINKING_TOKENS = 24_576


def configure(
    route: Route,
    rules: Rules,
    *,
    given: Json,
    effort: str | None,
    max_tokens: int | None,
    answer_tokens: int | None,
    cot: bool,
    sampling: bool,
) -> Route:
    """Fill in a route's parameters. `given` holds the user's own fields, which win; None removes one."""
    for name in given.keys() & {"stream", "messages", "prompt", "model"}:
        raise UsageError(f"--param cannot set `{name}`: apieval builds the prompt and reads whole replies.")
    if route.method == "loglikelihood":
        return replace(route, params=_merge({}, given))
    params = dict(rules.always)
    thinks = False
    if route.wire == "completions":
        # Left to go on, a base model invents a next question. Reasoning has blank lines of its own.
        params |= {} if cot else {"stop": ["\n\n"]}
    else:
        effort = given.get("reasoning_effort", effort or rules.effort)
        params |= _thinking(route.model, rules, effort)
        thinks = _thinks(rules, _merge(params, given))
    if rules.greedy_thinking or not thinks:
        params |= rules.sampling if sampling else rules.greedy
    room = (answer_tokens or 0) + COT_TOKENS if cot else answer_tokens or rules.answer_tokens
    if thinks:
        room += DEEP_THINKING_TOKENS if effort in ("high", "xhigh", "max") else THINKING_TOKENS
    if all(given.get(name) is None for name in CAPS):
        params[rules.cap] = max_tokens or min(room, rules.max_cap)
    params = _merge(params, given)
    cap = next((params[name] for name in CAPS if name in params), None)
    if cap is not None and not (isinstance(cap, int) and cap > 0):
        raise UsageError("The output cap must be a whole number above 0. Set it with --max-tokens.")
    greedy = params.get("temperature") == 0 or params.get("topK") == 1
    if sampling and greedy:
        raise UsageError("--samples would pay for the same greedy reply each time. Set a temperature above 0.")
    return replace(route, params=params, cap=cap, greedy=greedy, thinks=thinks)


def lengthen(route: Route, cap: int) -> Route:
    if route.cap is None or cap <= route.cap:
        raise UsageError(f"--retry-truncated must be above this run's output cap ({route.cap or 'none'}).")
    params = {name: cap if name in CAPS else value for name, value in route.params.items()}
    return replace(route, params=params, cap=cap, longer=True)


def _thinking(model: str, rules: Rules, effort: object) -> Json:
    if effort is None:
        return {}
    if effort == "none":
        if rules.off is False:
            raise UsageError(f"{model} cannot switch thinking off. Try --reasoning-effort low.")
        return rules.off
    if rules.on is False:
        raise UsageError(f"{model} has no thinking to set. Leave out --reasoning-effort.")
    return dict(json.loads(json.dumps(rules.on).replace('"{effort}"', json.dumps(effort))))


def _thinks(rules: Rules, params: Json) -> bool:
    if rules.off and all(params.get(name) == value for name, value in rules.off.items()):
        return False
    switches = [params[name] for name in rules.on or () if name in params]
    if any(switch in ({"enable_thinking": False}, {"type": "disabled"}) for switch in switches):
        return False
    return rules.thinks or bool(switches)


def _merge(params: Json, given: Json) -> Json:
    # 0.0 and 0 are one request, and must be one cache entry.
    given = {name: int(v) if isinstance(v, float) and v.is_integer() else v for name, v in given.items()}
    changed = {name: value for name, value in given.items() if name not in params or params[name] != value}
    return {name: value for name, value in (params | changed).items() if value is not None}
