"""The judge is a second model with options of its own. Nothing that says how to reach one applies to the other."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from apieval.errors import UsageError
from apieval.planning.plan import Role, described
from apieval.providers.targets import Endpoint, targets
from apieval.settings import JUDGES_OWN, Settings, flag
from apieval.types import ANSWER, JUDGE

ROOM = 2048  # tokens for a judge's reasons and grade
_SHARED = ("currency", "concurrency", "rpm", "tpm", "timeout", "patience", "stream", "retry_rejected")
_OWN_FLAG = re.compile(rf"(?<![\w-])(?:{'|'.join(map(flag, JUDGES_OWN))}|--model)(?![\w-])")


def appoint(settings: Settings, as_served: Callable[[Endpoint], Endpoint]) -> list[Role]:
    if not settings.judge:
        return []
    with wording(JUDGE):
        own = _own(settings)
        (endpoint,) = map(as_served, targets(own))
        config = endpoint.config(own, cot=False, answer_tokens=ROOM)
        if not endpoint.chats:
            raise UsageError(f"{endpoint.model} has no chat template, so it cannot judge. Give another --model.")
    return [Role(endpoint, replace(described(config, endpoint, own), role=JUDGE))]


def _own(settings: Settings) -> Settings:
    options = {name: getattr(settings, f"judge_{name}") for name in JUDGES_OWN}
    options |= {name: getattr(settings, name) for name in _SHARED}
    return Settings(model=[settings.judge or ""], **options)


def settings_for(role: str, endpoint: Endpoint, settings: Settings) -> Settings:
    """A judge without a Batch API is asked live."""
    if role == ANSWER:
        return settings
    batch = settings.batch and endpoint.preset.batch
    return replace(_own(settings), batch=batch, no_wait=batch and settings.no_wait)


def reworded(role: str, advice: str) -> str:
    """Advice about the judge names the judge's options."""
    if role == ANSWER:
        return advice
    return "Judge: " + _OWN_FLAG.sub(lambda found: f"--judge-{found[0][2:]}".removesuffix("-model"), advice)


@contextmanager
def wording(role: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(reworded(role, str(error))) from None
