"""Advice about the judge names the judge's options."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from apieval.errors import UsageError
from apieval.settings import OPTIONS, flag
from apieval.types import ANSWER

_OWN = [name for name, each in OPTIONS.items() if each.option.per_role]
_OWN_FLAG = re.compile(rf"(?<![\w-])(?:{'|'.join(map(flag, _OWN))}|--model)(?![\w-])")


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
