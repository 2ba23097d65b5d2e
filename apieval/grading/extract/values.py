"""What a kind of answer gives the extractor, and what it gets back."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from apieval.grading.thinking import Span

V = TypeVar("V")

# How surely some characters name an answer, which decides where they count as one.
Form = Literal[
    "named",  # a label with its option's words: "B. 서울"
    "label",  # a label that can be nothing else: "②", "2번"
    "letter",  # a bare letter, which may also begin a phrase: "A 지역"
    "value",  # a number or an option's words, which may be only a step in the working
    "phrase",  # any words, which count only in a clause about the question
    "weak",  # counts only where it is called the answer, or stands alone
]
LABELS: tuple[Form, ...] = ("named", "label", "letter")


@dataclass(frozen=True, slots=True)
class Mention(Generic[V]):
    """A place where a text names a value. Mentions of the same answer have equal values."""

    start: int
    end: int
    value: V
    form: Form
    position: int | None = None  # of the option that it names, from 0


class Values(Generic[V]):
    """The possible answers to one question. Only `find` must be written."""

    is_maths = False  # `find` is given LaTeX as it was written, and the last result outranks those before it
    allows_several = False  # "A, C" is one answer, and not a hedge

    def find(self, text: str) -> Iterable[Mention[V]]:
        """Every mention of a value in the text, in order and without overlaps."""
        raise NotImplementedError

    def exactly(self, text: str) -> V | None:
        """The value that all of a short text is, if that is clear at a glance. It only saves time."""
        return None


@dataclass(frozen=True, slots=True)
class Reading(Generic[V]):
    """The answer that a reply commits to, or the reason why it has none."""

    rule: str  # the rule that found the answer, or the reason for abstaining
    values: Sequence[V] = ()  # none if there is no answer; more than one only if the kind allows several
    span: Span | None = None  # where the answer is in the reply's text
    is_label: bool = False  # it is given by an option's label or number, and not only by its words
