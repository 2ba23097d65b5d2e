"""The Python API: a command, with its progress shown on standard error."""

import asyncio
from contextlib import ExitStack, suppress
from typing import Any

from apieval import functions, study
from apieval.errors import UsageError
from apieval.functions import scripts
from apieval.redaction import hidden_in
from apieval.reporting.progress import Progress
from apieval.running.command import prepare
from apieval.serialise import to_json
from apieval.types import Json


async def evaluate_async(**options: Any) -> Json:
    """`evaluate`, for a running event loop."""
    with ExitStack() as stack:
        stack.callback(scripts.forget)
        for name, prefix in (("model", functions.PREFIX), ("scorer", "")):
            if name in options:
                options[name] = _as_text(options[name], prefix, stack)
        asked = study.read(options)
        progress = Progress(asked.command.cache)
        command = await asyncio.to_thread(stack.enter_context, prepare(asked, progress.hear))
        if asked.command.dry_run:
            return hidden_in(to_json((await asyncio.to_thread(command.estimate)).output))
        await progress.during(command.fill())
        return hidden_in(to_json(command.output(await asyncio.to_thread(command.results))))


def _as_text(value: object, prefix: str, stack: ExitStack) -> object:
    """An option's value, with a name in place of each callable. The names hold until `stack` is closed."""
    if isinstance(value, list | tuple):
        return [_as_text(each, prefix, stack) for each in value]
    return prefix + stack.enter_context(functions.given(value)) if callable(value) else value


def evaluate(**options: Any) -> Json:
    """Do what `apieval run --json` does, and return what it prints.

    The options are the command's, with underscores: `evaluate(provider="openai", limit=100, max_cost=1)`.
    `study` names a study file, whose top level the other options overrule. `model` and `scorer` also take functions.
    Bad usage, input or credentials raise `apieval.UsageError`. A run that stops early returns its result so
    far, with `complete` false.
    """
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise UsageError("An event loop is running, as in a notebook. Use `await apieval.evaluate_async(...)`.")
    return asyncio.run(evaluate_async(**options))
