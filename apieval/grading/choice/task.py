"""Multiple choice: one of the options is right."""

import math
import unicodedata
from collections.abc import Sequence

from apieval.grading.choice.parser import read_reply
from apieval.grading.extract.excerpts import capture
from apieval.grading.labels import shown
from apieval.grading.task import Rules, Span, Task, TaskInfo
from apieval.types import Completion, Reply, Score


def step(completion: Completion, reply: Reply, rules: Rules) -> Score:
    item, method = completion.prompt.item, completion.config.method
    labels, order = shown(completion.prompt)
    options = [item.choices[at] for at in order]
    span: Span | None = None
    if method == "loglikelihood":
        index, rule = _likeliest(reply.loglikelihoods), "loglikelihood"
    elif rules.pattern:
        span, rule = capture(rules.pattern, reply.text), "pattern"
        index = _named(reply.text[slice(*span)], labels, options) if span else None
    elif method == "constrained":
        label, rule = reply.text.strip(), "constrained"
        index = labels.index(label) if label in labels else None
        span = (reply.text.find(label), len(reply.text.rstrip()))
    else:
        parsed = read_reply(reply, options, labels, item.question)
        if parsed.index is None:
            return Score(completion, "unparsed", rule=parsed.rule)  # the parser's reason for abstaining
        index, rule, span = parsed.index, parsed.rule, parsed.span
    if index is None:
        return Score(completion, "unparsed")
    # Only the key's own option is right, even where another repeats its text: published scores count so.
    return Score(completion, "correct" if order[index] == item.gold else "wrong", order[index], "", rule, span)


def _likeliest(scores: Sequence[float]) -> int | None:
    """The first of the best options, unless the scores tell none apart."""
    if any(map(math.isnan, scores)) or len(set(scores)) < 2:
        return None
    return scores.index(max(scores))


def _named(text: str, labels: Sequence[str], options: Sequence[str]) -> int | None:
    """The option that captured text names: by label, else by number, else by its own text."""

    def plain(name: str) -> str:
        return unicodedata.normalize("NFKC", name).strip().casefold()

    bare = plain(text).strip("()[].:* ")
    numbers = [] if labels[0].isdigit() else [str(at + 1) for at in range(len(labels))]
    for wanted, names in ((bare, labels), (bare, numbers), (plain(text), options)):
        matches = [at for at, name in enumerate(names) if plain(name) == wanted]
        if len(matches) == 1:
            return matches[0]
    return None


_DESCRIPTION = (
    "Fixed rules read the option that a reply commits to, by its label or its text. Thinking is set aside first. "
    "No model helps to read a reply, and no option is guessed."
)
TASK = Task(step, TaskInfo(description=_DESCRIPTION, picks_label=True, second_opinion="without key"))
