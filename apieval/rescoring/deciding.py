"""Reach the slow verdicts that answers await, and keep them in the store."""

import asyncio
import sqlite3
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress

from apieval.grading.outcomes import digest
from apieval.grading.tasks import task_of
from apieval.store import verdicts
from apieval.store.database import Store
from apieval.types import Decision, Run


async def decide(db: Store, run: Run, inputs: Sequence[str]) -> None:
    """Off the event loop. Each verdict is stored as it comes, so an interruption loses none."""
    coming = task_of(run.task).decide(inputs)
    worker = ThreadPoolExecutor(1)  # one thread, so that closing waits for the verdict under way
    try:
        while verdict := await asyncio.wrap_future(worker.submit(next, coming, None)):
            verdicts.add(db, digest(run, verdict.input), Decision(verdict.passed, verdict.detail))
    finally:
        worker.submit(coming.close)
        worker.shutdown(wait=False)


def decide_offline(db: Store, run: Run, inputs: Sequence[str]) -> dict[str, Decision]:
    """For scoring, which must also work on a store that cannot be written."""
    decided = {}
    with closing(task_of(run.task).decide(inputs)) as coming:
        for verdict in coming:
            decided[digest(run, verdict.input)] = Decision(verdict.passed, verdict.detail)
    with suppress(sqlite3.OperationalError):
        verdicts.add_all(db, decided)
    return decided
