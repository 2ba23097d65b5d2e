"""Maths: a worked solution is right if its final answer has the key's value."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace

from apieval.grading.maths import algebra, finding, marking
from apieval.grading.maths.spans import Found, Span
from apieval.grading.task import Rules, Task, Verdict, capture
from apieval.grading.thinking import answer_span
from apieval.types import Completion, Reply, Score

# The `paper` prompt ends on the first of each pair. A base model goes on to set itself a problem with the second.
_NEXT_PROBLEM = {"풀이:": "\n문제:", "Solution:": "\nProblem:"}


class Maths(Task):
    templates = "maths"
    answer_tokens = 6_144  # with the room for `cot`, the 8,192 that HRM8K's authors allow
    typical_tokens = 600
    version = "1"
    decides_offline = True

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        item = completion.prompt.item
        found = _find(completion, reply, rules)
        if found is None:
            return Score(completion, "unparsed")
        marked = marking.mark(found, reply.text, item.question, (item.reference, *item.alternatives))
        return Score(
            completion,
            "pending" if marked.awaits else "correct" if marked.right else "wrong",
            prediction=found.text,
            rule=found.rule,
            span=(found.span.start, found.span.end),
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


def _find(completion: Completion, reply: Reply, rules: Rules) -> Found | None:
    if rules.pattern:
        captured = capture(rules.pattern, reply.text)
        return Found(Span(*captured).of(reply.text), "pattern", Span(*captured)) if captured else None
    visible = answer_span(reply.text)
    if visible is None:
        return None
    start, end = visible
    is_cut_off = reply.stop == "length" and end == len(reply.text)
    for opening, next_problem in _NEXT_PROBLEM.items():
        if completion.prompt.text.endswith(opening) and next_problem in reply.text[start:end]:
            end = reply.text.index(next_problem, start)
            is_cut_off = False
    item = completion.prompt.item
    phrases = marking.phrases(item.question, item.reference)
    found = finding.find(reply.text[start:end], item.question, phrases, cut_off=is_cut_off)
    if found is None:
        return None
    return found._replace(span=Span(start + found.span.start, start + found.span.end))


TASK = Maths()
