"""Short answers: a reply is right if it gives the key, or one of its alternatives, as its answer."""

from collections.abc import Sequence

from apieval.grading.choice.parser import is_refusal
from apieval.grading.short.keys import KEY
from apieval.grading.short.question import squeeze
from apieval.grading.short.reading import read
from apieval.grading.statements import answer_statements
from apieval.grading.task import Rules, Span, Task
from apieval.grading.thinking import answer_span
from apieval.types import Completion, Reply, Score

LONGEST_SHOWN = 80  # characters of a wrong answer


class Short(Task):
    templates = "short"

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        item = completion.prompt.item
        keys = (item.reference, *item.alternatives)
        if not rules.pattern and (span := _verbatim(reply, keys)):
            return Score(completion, "correct", prediction=item.reference, rule="exact", span=span, ballot=KEY)
        reading = read(answer_statements(reply, rules), item.question, keys)
        if reading is None:
            return Score(completion, "unparsed", rule="no-answer")
        claim, statement = reading.claim, reading.statement
        rule = "pattern" if rules.pattern else "stated" if statement.marked else "sentence"
        if claim.stance == "key":
            return Score(completion, "correct", prediction=item.reference, rule=rule, span=statement.span, ballot=KEY)
        if claim.stance == "doubt" or (not statement.marked and is_refusal(reply.text)):
            return Score(completion, "unparsed", rule="no-one-answer")
        named = claim.answer if claim.answer and KEY not in claim.answer else statement.text
        return Score(
            completion,
            "wrong",
            prediction=named[:LONGEST_SHOWN],
            rule=rule,
            span=statement.span,
            ballot=squeeze(named),
            detail="It denies the key." if claim.stance == "denial" else "",
        )


def _verbatim(reply: Reply, keys: Sequence[str]) -> Span | None:
    """Where the reply is, if it is a key and nothing more. Such a key may be a sign, or several sentences."""
    span = answer_span(reply.text)
    if not span or reply.stop != "end":
        return None
    said = reply.text[slice(*span)].strip().removeprefix("정답:").strip()
    return span if said in keys else None


TASK = Short()
