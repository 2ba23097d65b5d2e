"""Programming: an answer is right if its tests pass in the sandbox."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from apieval.grading.task import Checker, Rules, Task, TaskInfo, passing
from apieval.grading.text import programs
from apieval.grading.text.task import find_text
from apieval.types import CheckResult, Completion, Reply, Score


def step(completion: Completion, reply: Reply, rules: Rules) -> Score:
    score = find_text(completion, reply, rules)
    if score.status == "unparsed":
        return score
    return replace(score, status="pending", awaits=programs.program(completion.prompt.item, score.prediction))


class _Sandbox(Checker):
    runs_code = True

    def require(self) -> None:
        from apieval.grading.code import sandbox

        sandbox.require()

    def run(self, inputs: Sequence[str]) -> Generator[tuple[str, CheckResult]]:
        from apieval.grading.code import sandbox

        # Half of the cores, so that a right program does not run out of time for want of one.
        pool = ThreadPoolExecutor(max(1, (os.cpu_count() or 2) // 2))
        try:
            running = {pool.submit(sandbox.passes, program): program for program in inputs}
            for done in as_completed(running):
                yield running[done], CheckResult(*done.result())
        finally:
            pool.shutdown(cancel_futures=True)


_DESCRIPTION = "The program in a reply is run in a sandbox. It is correct if it passes all of the question's tests."
TASK = Task(
    step,
    TaskInfo(description=_DESCRIPTION),
    {programs.METRIC: passing(lambda score: score.status == "correct")},
    _Sandbox(),
)
