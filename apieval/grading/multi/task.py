"""Several choices: a reply is right if it chooses all the right options, and no others."""

from apieval.grading.extract.question import Question
from apieval.grading.extract.reader import extract
from apieval.grading.labels import own_labels, right_options, shown
from apieval.grading.multi.options import SeveralOptions
from apieval.grading.task import Rules, Task, TaskInfo
from apieval.types import Completion, Reply, Score


def step(completion: Completion, reply: Reply, rules: Rules) -> Score:
    item = completion.prompt.item
    labels, order = shown(completion.prompt)
    texts = [item.choices[at] for at in order]
    found = extract(reply, SeveralOptions(texts, labels), Question(item.question, texts), rules.pattern)
    reason = next((option for option in found.values if isinstance(option, str)), None)
    if reason or not found.values:
        return Score(completion, "unparsed", rule=reason or found.rule)
    # In the original order, so that the rotations of a question can be compared.
    chosen = tuple(sorted(order[int(at)] for at in found.values))
    return Score(
        completion,
        "correct" if chosen == right_options(item) else "wrong",
        prediction=", ".join(own_labels(item)[at] for at in chosen),
        rule=found.rule,
        span=found.span,
    )


_DESCRIPTION = "Fixed rules read the options that a reply chooses. It is correct if these are all of the correct ones."
TASK = Task(step, TaskInfo(description=_DESCRIPTION, templates="multi", second_opinion="without key"))
