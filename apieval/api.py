"""The Python API: a command, with its progress shown on standard error."""

import asyncio
from contextlib import ExitStack, suppress
from typing import Any

from apieval import study
from apieval.errors import UsageError
from apieval.redaction import hidden_in
from apieval.reporting.progress import Progress
from apieval.running.command import prepare
from apieval.serialise import to_json
from apieval.types import Json


async def evaluate_async(**options: Any) -> Json:
    """`evaluate`, for a running event loop."""
    asked = study.read(options)
    progress = Progress(asked.command.cache)
    with ExitStack() as stack:
        command = await asyncio.to_thread(stack.enter_context, prepare(asked, progress.hear))
        if asked.command.dry_run:
            return hidden_in(to_json((await asyncio.to_thread(command.estimate)).output))
        await progress.during(command.fill())
        return hidden_in(to_json(command.output(await asyncio.to_thread(command.results))))


def evaluate(**options: Any) -> Json:
    """Do what `apieval run --json` does, and return what it prints.

    The options are the command's, with underscores: `evaluate(provider="openai", limit=100, max_cost=1)`.
    `study` names a study file, whose top level the other options overrule.
    Bad usage, input or credentials raise `apieval.UsageError`. A run that stops early returns its result so
    far, with `complete` false.
    """
    with suppress(RuntimeError):
        asyncio.get_running_loop()
        raise UsageError("An event loop is running, as in a notebook. Use `await apieval.evaluate_async(...)`.")
    return asyncio.run(evaluate_async(**options))
