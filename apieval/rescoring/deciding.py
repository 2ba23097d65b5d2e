"""Run the slow checks that scores await, and keep their results in the store."""

import asyncio
import sqlite3
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from apieval.grading.outcomes import digest
from apieval.grading.tasks import task_of
from apieval.store import verdicts
from apieval.store.database import Store
from apieval.types import CheckResult, Run


def _results(run: Run, inputs: Sequence[str]) -> Generator[tuple[str, CheckResult]]:
    """Each with the digest that it is stored under."""
    checker = task_of(run.task).checker
    assert checker
    with closing(checker.run(inputs)) as coming:
        for awaited, result in coming:
            yield digest(run, awaited), result


async def decide(db: Store, run: Run, inputs: Sequence[str]) -> None:
    """Checks off the event loop. Each result is stored as it comes, so an interruption loses none."""
    coming = _results(run, inputs)
    worker = ThreadPoolExecutor(1)  # one thread, so that closing waits for the check under way
    try:
        while checked := await asyncio.wrap_future(worker.submit(next, coming, None)):
            verdicts.add(db, *checked)
    finally:
        worker.submit(coming.close)
        worker.shutdown(wait=False)


def decide_offline(db: Store, run: Run, inputs: Sequence[str]) -> dict[str, CheckResult]:
    """Checks for scoring, which must also work on a store that cannot be written."""
    checked = dict(_results(run, inputs))
    with suppress(sqlite3.OperationalError):
        verdicts.add_all(db, checked)
    return checked
