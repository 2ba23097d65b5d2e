"""Run the slow checks that scores await, and keep their results in the store."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from apieval.grading.outcomes import digest, needs_checks, unchecked
from apieval.grading.task import Checker
from apieval.grading.tasks import task_of
from apieval.store import verdicts
from apieval.store.database import Store
from apieval.types import CheckResult, Run, Score


async def decide(db: Store, checker: Checker, inputs: Sequence[str], key: Callable[[str], str]) -> None:
    """Checks off the event loop. Each result is stored as it comes, under its input's `key`, so none is lost."""
    coming = checker.run(inputs)
    worker = ThreadPoolExecutor(1)  # one thread, so that closing waits for the check under way
    try:
        while done := await asyncio.wrap_future(worker.submit(next, coming, None)):
            verdicts.add(db, key(done[0]), done[1])
    finally:
        worker.submit(coming.close)
        worker.shutdown(wait=False)


def checked(db: Store, run: Run, scores: Iterable[Score]) -> dict[str, CheckResult]:
    """The stored results, after making those that run nobody's code. It works on a store that cannot be written."""
    known = verdicts.load(db) if needs_checks(run) else {}
    checker = task_of(run.task).checker
    if checker and not checker.runs_code and (inputs := unchecked(run, scores, known)):
        new = {digest(run, awaited): result for awaited, result in checker.run(inputs)}
        with suppress(sqlite3.OperationalError):
            verdicts.add_all(db, new)
        known |= new
    return known
