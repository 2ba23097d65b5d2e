"""Maths: a worked solution is right if its final answer has the key's value."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from apieval.grading.maths import algebra, marking
from apieval.grading.task import Checker, Rules, Task, TaskInfo
from apieval.types import CheckResult, Completion, Reply, Score

ANSWER_TOKENS = 6_144  # with the room for `cot`, the 8,192 that HRM8K's authors allow


def step(completion: Completion, reply: Reply, rules: Rules) -> Score:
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


class _Algebra(Checker):
    version = "2"

    def require(self) -> None:
        algebra.require()

    def run(self, inputs: Sequence[str]) -> Generator[tuple[str, CheckResult]]:
        with closing(algebra.Algebra()) as worker:
            for awaits in inputs:
                marked = marking.decide(awaits, worker)
                yield awaits, CheckResult(marked.right, marked.ballot)

    def settle(self, score: Score, result: CheckResult) -> Score:
        if result.detail == marking.TOO_HARD:
            return replace(score, status="wrong", detail=result.detail)
        return replace(score, status="correct" if result.passed else "wrong", ballot=result.detail or score.ballot)


_DESCRIPTION = (
    "Fixed rules read a reply's final answer, from a box or from its closing words. It is correct if it equals "
    "the benchmark's answer as a number or as an expression, which math-verify helps to decide."
)
TASK = Task(
    step,
    TaskInfo(
        description=_DESCRIPTION,
        templates="maths",
        answer_tokens=ANSWER_TOKENS,
        typical_tokens=600,
        second_opinion="with key",
    ),
    checker=_Algebra(),
)
