"""Programming: an answer is right if its tests pass in the sandbox."""

import os
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import replace

from apieval.grading.code import programs
from apieval.grading.task import Rules, Task, Verdict, passing
from apieval.grading.text.task import find_text
from apieval.types import Completion, Reply, Score


class Code(Task):
    runs_code = True

    def __init__(self) -> None:
        self.metrics = {programs.METRIC: passing(lambda score: score.status == "correct")}

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        score = find_text(completion, reply, rules)
        if score.status == "unparsed":
            return score
        return replace(score, status="pending", awaits=programs.program(completion.prompt.item, score.prediction))

    def votable(self, metric: str) -> bool:
        return False

    def require(self) -> None:
        from apieval.grading.code import sandbox

        sandbox.require()

    def decide(self, inputs: Sequence[str]) -> Generator[Verdict]:
        from apieval.grading.code import sandbox

        # Half of the cores, so that a right program does not run out of time for want of one.
        pool = ThreadPoolExecutor(max(1, (os.cpu_count() or 2) // 2))
        try:
            running = {pool.submit(sandbox.passes, program): program for program in inputs}
            for done in as_completed(running):
                yield Verdict(running[done], *done.result())
        finally:
            pool.shutdown(cancel_futures=True)


TASK = Code()
