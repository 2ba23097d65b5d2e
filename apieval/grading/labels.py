"""Options, keys and answers as a reader would write them."""

from collections.abc import Sequence
from typing import NamedTuple

from apieval.types import LETTERS, Item, Prompt, Score


class Shown(NamedTuple):
    labels: Sequence[str]  # from top to bottom
    order: Sequence[int]  # each one's index in the item's choices


def shown(prompt: Prompt) -> Shown:
    count = len(prompt.item.choices)
    return Shown(prompt.labels or prompt.item.labels or LETTERS[:count], prompt.order or range(count))


def option_lines(item: Item, options: Shown) -> list[str]:
    """Each option after its label, unless the question's own text has them."""
    return [] if item.inline else [f"{label}. {item.choices[at]}" for label, at in zip(*options, strict=False)]


def own_labels(item: Item) -> tuple[str, ...]:
    """The labels of the options in their original order; none where there are no options."""
    return (item.labels or LETTERS)[: len(item.choices)]


def right_options(item: Item) -> tuple[int, ...]:
    return item.golds if item.gold is None else (item.gold,)


def key_of(item: Item) -> str:
    """The key, with the options in their original order."""
    labels = own_labels(item)
    return ", ".join(labels[at] for at in right_options(item)) or item.reference


def expected(score: Score) -> str:
    """The key, written as `given` writes an answer."""
    item = score.completion.prompt.item
    if item.gold is None:
        return key_of(item)
    labels, order = shown(score.completion.prompt)
    return labels[order.index(item.gold)]


def expected_forms(score: Score) -> str:
    """The key with its alternatives, as a person types them."""
    return "|".join((expected(score), *score.completion.prompt.item.alternatives))


def given(score: Score) -> str | None:
    """The label that the chosen option had when it was shown, or else the answer's text."""
    if score.choice is None:
        return score.prediction or None
    labels, order = shown(score.completion.prompt)
    return labels[order.index(score.choice)]
