"""Keep a secret out of the error that its missing quotation marks cause.

A shell splits `--header Authorization=Bearer TOKEN` in two. The token is then taken for a study's file, a batch or
an extra argument, and the error would repeat it.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from typer._click import ClickException, Context

from apieval.cli.helping import Group
from apieval.errors import UsageError
from apieval.options import OPTIONS, flag
from apieval.redaction import MASK, Redactor, is_secret_name, looks_like_key

_TAKE_SECRETS = [flag(name) for name, each in OPTIONS.items() if each.option.is_pairs or each.option.form == "command"]
_ADVICE = (
    f"{MASK} is a word of your command that may be a secret. "
    "A value with a space needs quotation marks, as in --header 'Authorization=Bearer ${TOKEN}'."
)


class Root(Group):
    def invoke(self, ctx: Context) -> Any:
        try:
            return super().invoke(ctx)
        except ClickException as error:
            error.message = _without_strays(error.message)
            raise
        except UsageError as error:
            if (message := _without_strays(str(error))) != str(error):
                raise UsageError(message) from None
            raise


def _without_strays(message: str) -> str:
    words = [word for word in _strays(sys.argv[1:]) if not (word.endswith(".toml") or os.path.exists(word))]  # noqa: PTH110 - never raises
    redact = Redactor([*words, *(str(Path(word)) for word in words)])  # a path is shown in its tidied form
    return f"{redact(message)}\n{_ADVICE}" if redact.finds(message) else message


def _strays(words: Sequence[str]) -> Iterator[str]:
    """The words left over after an option that can hold a secret, and any other that looks like a key."""
    option, values = "", 0
    for word in words:
        if word.startswith("--") and (values or option not in _TAKE_SECRETS):
            option, equals, _ = word.partition("=")
            values = len(equals)
            continue
        values += 1
        is_left_over = values > 1 and (option in _TAKE_SECRETS or is_secret_name(option))
        if is_left_over or looks_like_key(word):
            yield word
