"""Short answers: a reply is right if it gives the key, or one of its alternatives, as its answer."""

from apieval.grading.extract.question import letters
from apieval.grading.kind import Kind, Rules
from apieval.grading.short.keys import KEY
from apieval.grading.short.phrases import read_short
from apieval.types import Answer, Exchange, Reply

LONGEST_SHOWN = 80  # characters of a wrong answer


class Short(Kind):
    templates = "short"

    def grade(self, exchange: Exchange, reply: Reply, rules: Rules) -> Answer:
        item = exchange.trial.item
        found = read_short(reply, item.question, (item.reference, *item.alternatives), rules.pattern, cot=rules.cot)
        if not found.values:
            return Answer(exchange, "unparsed", rule=found.rule)
        said = found.values[0]
        if said == KEY:
            return Answer(exchange, "correct", prediction=item.reference, rule=found.rule, span=found.span, ballot=KEY)
        shown = said[:LONGEST_SHOWN]
        return Answer(exchange, "wrong", prediction=shown, rule=found.rule, span=found.span, ballot=letters(said))


KIND = Short()
