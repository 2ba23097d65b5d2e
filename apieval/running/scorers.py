"""Run users' scorers on the replies that they have not scored yet."""

from collections.abc import Sequence

from apieval.functions.tracebacks import own_traceback
from apieval.grading.outcomes import read
from apieval.grading.scorers import check, digest, inputs
from apieval.notes import Say, info
from apieval.rescoring import following
from apieval.running.job import Job
from apieval.store import verdicts
from apieval.types import CheckResult


def load(jobs: Sequence[Job]) -> None:
    """A file that does not load is an error before anything is paid."""
    for job in jobs:
        for function in job.plan.scorers:
            function.load()


async def fill(jobs: Sequence[Job], say: Say) -> None:
    """One reply at a time, since a scorer need not be safe for threads.

    A reply on which it fails gets no result, so the next command tries it again.
    """
    shown: set[str] = set()  # the scorers whose traceback the user has seen
    for job in (job for job in jobs if job.run.scorers):
        scores = read(job.run, following.catch_up(job.db, job.run, job.plan.request_groups))
        given = dict.fromkeys(each for score in scores for each in inputs(score))
        known = verdicts.load(job.db)
        for function, record in zip(job.plan.scorers, job.run.scorers, strict=True):
            failures = 0
            for each in (each for each in given if digest(record, each) not in known):
                result = await check(function, each)
                if isinstance(result, CheckResult):
                    verdicts.add(job.db, digest(record, each), result)
                    continue
                failures += 1
                job.scorer_failure = str(info("scorer_failed", name=function.name, replies=failures))
                if function.name not in shown:
                    shown.add(function.name)
                    say(info("scorer_traceback", name=function.name, traceback=own_traceback(result)))
