"""Run users' scorers on the replies that they have not scored yet."""

import asyncio
from collections.abc import Sequence
from functools import partial

from apieval.grading.outcomes import read
from apieval.grading.scorers import Scorer, digest, inputs
from apieval.notes import Say, info
from apieval.rescoring import deciding, following
from apieval.running.job import Job
from apieval.store import verdicts


def load(jobs: Sequence[Job]) -> None:
    """A file that does not load is an error before anything is paid."""
    for job in jobs:
        for function in job.plan.scorers:
            function.load()


async def fill(jobs: Sequence[Job], say: Say) -> None:
    """One reply at a time, since a scorer need not be safe for threads."""
    shown: set[str] = set()  # the scorers whose traceback the user has seen
    for job in (job for job in jobs if job.run.scorers):
        scores = read(job.run, following.catch_up(job.db, job.run, job.plan.request_groups))
        given = dict.fromkeys(each for score in scores for each in inputs(score))
        known = verdicts.load(job.db)
        for function, record in zip(job.plan.scorers, job.run.scorers, strict=True):
            scorer, key = Scorer(function, asyncio.get_running_loop()), partial(digest, record)
            await deciding.decide(job.db, scorer, [each for each in given if key(each) not in known], key)
            if scorer.failures:
                job.scorer_failure = str(info("scorer_failed", name=function.name, replies=scorer.failures))
            if scorer.failures and function.name not in shown:
                shown.add(function.name)
                say(info("scorer_traceback", name=function.name, traceback=scorer.first_failure))
