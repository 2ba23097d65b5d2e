"""A run's options as the store keeps them: with no secret, and with the same meaning in any folder and shell."""

import json
import os
import re
from dataclasses import fields
from pathlib import Path

from apieval.planning.plan import Plan
from apieval.planning.templates import NAMES
from apieval.providers.network import parse_headers
from apieval.providers.targets import Endpoint
from apieval.redaction import MASK, masked, masked_command, masked_url
from apieval.settings import PAIRED, Settings, pairs
from apieval.study.file import COMMAND_WIDE
from apieval.types import JUDGE, Json

_ONE_COMMAND = (*COMMAND_WIDE, "currency", "no_wait", "retry_rejected")  # they are no part of the run
_ONLY_VARIABLES = re.compile(r"((Bearer|Basic|Token) )?(\$\{\w+\})+")


def options_of(plan: Plan) -> Json:
    """Those that are not at their defaults, and what a default or the environment stood for at the time."""
    settings, usual = plan.settings, Settings()
    names = (spec.name for spec in fields(Settings) if spec.name not in _ONE_COMMAND)
    options = {name: getattr(settings, name) for name in names if getattr(settings, name) != getattr(usual, name)}
    for name, value in options.items():
        if isinstance(value, list) and len(value) == 1 and name not in PAIRED:
            options[name] = value[0]
        elif isinstance(value, Path):
            options[name] = _absolute(str(value))
    options |= _reached(plan.endpoint, "model", "")
    if judge := plan.run.roles.get(JUDGE):
        options |= _reached(plan.endpoint_of(judge), "judge", "judge_")
    else:
        options = {name: value for name, value in options.items() if not name.startswith("judge")}
    options["benchmark"] = _where_found(options.get("benchmark", plan.run.benchmark))
    if options.get("prompt", "") not in ("", *NAMES):
        options["prompt"] = _absolute(options["prompt"])
    return without_secrets(options)


def _absolute(path: str) -> str:
    # A link is not followed, as a file's name is part of its run's id.
    return path if path.lower().startswith("hf:") else str(Path(path).absolute())


def _where_found(benchmark: str) -> str:
    path = os.path.expanduser(benchmark)  # noqa: PTH111 - Path's raises on an unknown user
    return _absolute(path) if os.path.isfile(path) and Path(path).suffix else benchmark  # noqa: PTH113 - never raises


def _reached(endpoint: Endpoint, role: str, prefix: str) -> Json:
    backend = endpoint.backend
    model = endpoint.model
    if backend and backend.pinned:
        model = model.removesuffix(f"@{backend.commit}")  # --revision adds it again
    options = {f"{prefix}provider": endpoint.preset.name, role: model}
    if endpoint.preset.local and not endpoint.own_server and not (endpoint.key_env or endpoint.headers):
        del options[f"{prefix}provider"]  # it was inferred. To name it would say that the server is free
    if endpoint.base_url:
        options[f"{prefix}base_url"] = endpoint.base_url
    if endpoint.currency != endpoint.preset.currency:  # of its given prices
        options[f"{prefix}currency"] = endpoint.currency
    return options


def without_secrets(options: Json) -> Json:
    """Each secret is replaced by the mask."""
    clean = dict(options)
    for name, value in options.items():
        if name.endswith("header"):
            clean[name] = [f"{key}={_header(text)}" for key, text in parse_headers(value).items()]
        elif name.endswith("param"):
            clean[name] = [_param(key, text) for key, text in pairs(name, value).items()]
        elif name.endswith("_url"):
            clean[name] = masked_url(value)
        elif name == "server_args":
            clean[name] = masked_command(value)
    return clean


def _header(value: str) -> str:
    return value if _ONLY_VARIABLES.fullmatch(value) else MASK


def _param(key: str, text: str) -> str:
    params = Settings(param=[f"{key}={text}"]).params
    if masked(params) == params:
        return f"{key}={text}"
    # Without its quotation marks the mask is no JSON, so a study that still holds it cannot start.
    return f"{key}={json.dumps(masked(params)[key]).replace(json.dumps(MASK), MASK)}"
