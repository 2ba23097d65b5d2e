"""Maths: a worked solution is right if its final answer has the key's value."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from apieval.grading.kind import Kind, Rules, Verdict
from apieval.grading.maths import algebra, marking
from apieval.types import Answer, Exchange, Reply


class Maths(Kind):
    templates = "maths"
    answer_tokens = 6_144  # with the room for `cot`, the 8,192 that HRM8K's authors allow
    typical_tokens = 600
    version = "2"
    decides_offline = True

    def grade(self, exchange: Exchange, reply: Reply, rules: Rules) -> Answer:
        item = exchange.trial.item
        found = marking.read_maths(reply, item.question, item.reference, rules.pattern)
        if not found.values:
            return Answer(exchange, "unparsed", rule=found.rule)
        keys = (item.reference, *item.alternatives)
        marked = marking.mark(found.values[0], found.span or (0, 0), reply.text, item.question, keys)
        return Answer(
            exchange,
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

    def settle(self, answer: Answer, verdict: Verdict) -> Answer:
        if verdict.detail == marking.TOO_HARD:
            return replace(answer, status="wrong", detail=verdict.detail)
        return replace(answer, status="correct" if verdict.passed else "wrong", ballot=verdict.detail or answer.ballot)


KIND = Maths()
