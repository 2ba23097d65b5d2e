"""Several choices: a reply is right if it chooses all the right options, and no others."""

from apieval.grading.choice.parser import read_reply
from apieval.grading.labels import own_labels, right_options, shown
from apieval.grading.multi.groups import NO_SUCH_OPTION, Options
from apieval.grading.multi.reading import Chosen, read
from apieval.grading.statements import answer_statements
from apieval.grading.task import Rules, Task
from apieval.types import Completion, Reply, Score


class Multi(Task):
    templates = "multi"

    def grade(self, completion: Completion, reply: Reply, rules: Rules) -> Score:
        item = completion.prompt.item
        labels, order = shown(completion.prompt)
        texts = [item.choices[at] for at in order]
        options = Options(texts, labels)
        said = answer_statements(reply, rules)
        found = read(said, options, item.question)
        if found.rule == "no-answer" and not rules.pattern:
            named = {at for statement in said for group in options.groups(statement.text) for at in group.options}
            # The choice parser knows many more ways to give one option, but would not notice a second.
            if len(named & options.every) == 1:
                parsed = read_reply(reply, texts, labels, item.question)
                if parsed.index is not None and parsed.index in named:
                    found = Chosen(frozenset([parsed.index]), parsed.rule, parsed.span)
        if not found.options:
            return Score(completion, "unparsed", rule=found.rule)
        if NO_SUCH_OPTION in found.options:
            return Score(completion, "unparsed", rule="no-such-option")
        # Of a list that was cut off, only a part may have been seen.
        if reply.stop != "end" and found.span and "\n\n" not in reply.text[found.span[1] :]:
            return Score(completion, "unparsed", rule="cut-off")
        # In the original order, so that the rotations of a question can be compared.
        chosen = tuple(sorted(order[at] for at in found.options))
        return Score(
            completion,
            "correct" if chosen == right_options(item) else "wrong",
            prediction=", ".join(own_labels(item)[at] for at in chosen),
            rule="pattern" if rules.pattern else found.rule,
            span=found.span,
        )


TASK = Multi()
