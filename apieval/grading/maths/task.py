"""Maths: a worked solution is right if its final answer has the key's value."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from apieval.grading.maths import algebra, marking
from apieval.grading.task import Rules, Task, Verdict
from apieval.types import Completion, Reply, Score


class Maths(Task):
    templates = "maths"
    answer_tokens = 6_144  # with the room for `cot`, the 8,192 that HRM8K's authors allow
    typical_tokens = 600
    version = "2"
    decides_offline = True

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        item = completion.prompt.item
        found = marking.read_maths(reply, item.question, item.reference, rules.pattern)
        if not found.values:
            return Score(completion, "unparsed", rule=found.rule)
        keys = (item.reference, *item.alternatives)
        marked = marking.mark(found.values[0], found.span or (0, 0), reply.text, item.question, keys)
        return Score(
            completion,
            "pending" if marked.awaits else "correct" if marked.right else "wrong",
            prediction=found.values[0],
            rule=found.rule,
            span=found.span,
            ballot=marked.ballot,
            awaits=marked.awaits,
        )

    def require(self) -> None:
        algebra.require()

    def decide(self, inputs: Sequence[str]) -> Generator[Verdict]:
        with closing(algebra.Algebra()) as worker:
            for awaits in inputs:
                marked = marking.decide(awaits, worker)
                yield Verdict(awaits, marked.right, marked.ballot)

    def settle(self, score: Score, verdict: Verdict) -> Score:
        if verdict.detail == marking.TOO_HARD:
            return replace(score, status="wrong", detail=verdict.detail)
        return replace(score, status="correct" if verdict.passed else "wrong", ballot=verdict.detail or score.ballot)


TASK = Maths()
