"""Several choices: a reply is right if it chooses all the right options, and no others."""

from apieval.grading.extract.question import Question
from apieval.grading.extract.reader import extract
from apieval.grading.kind import Kind, Rules
from apieval.grading.labels import own_labels, right_options, shown
from apieval.grading.multi.options import SeveralOptions
from apieval.types import Answer, Exchange, Reply


class Multi(Kind):
    templates = "multi"

    def grade(self, exchange: Exchange, reply: Reply, rules: Rules) -> Answer:
        item = exchange.trial.item
        labels, order = shown(exchange.trial)
        texts = [item.choices[at] for at in order]
        found = extract(reply, SeveralOptions(texts, labels), Question(item.question, texts), rules.pattern)
        reason = next((option for option in found.values if isinstance(option, str)), None)
        if reason or not found.values:
            return Answer(exchange, "unparsed", rule=reason or found.rule)
        # In the original order, so that the rotations of a question can be compared.
        chosen = tuple(sorted(order[int(at)] for at in found.values))
        return Answer(
            exchange,
            "correct" if chosen == right_options(item) else "wrong",
            prediction=", ".join(own_labels(item)[at] for at in chosen),
            rule=found.rule,
            span=found.span,
        )


KIND = Multi()
