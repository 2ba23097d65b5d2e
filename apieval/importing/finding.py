"""Find a benchmark's questions in a source's text, and the order and labels that a prompt gave their options."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from apieval.benchmarks import subjects
from apieval.grading.labels import own_labels
from apieval.groups import grouped
from apieval.types import LETTERS, Item

ANCHOR = 12  # characters by which a question is looked up
SHARED_BY = 10  # passages. A question asked of so many is our own wording, which other tools' prompts lack
_LABELS = (LETTERS, tuple(map(str, range(1, 11))), tuple("①②③④⑤⑥⑦⑧⑨⑩"), tuple("가나다라마"), tuple("0123456789"))
_AFTER_LABEL = ".):]、,-*：．）"
_NUMBERING = re.compile(r"^\(\d\)")
_INVISIBLE = str.maketrans("", "", "\u200b\ufeff")

fold = lru_cache(subjects.fold)  # it is asked of the same few names for every row


def squeeze(text: str) -> str:
    """A text without what saving, templates and typing change: spacing, case and Unicode form."""
    return "".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split()).casefold()


class Listing(NamedTuple):
    labels: tuple[str, ...]
    order: tuple[int, ...]  # each shown option's index in the item's choices


class _Span(NamedTuple):
    """The last stretch of a prompt that holds all of a question."""

    item: Item
    start: int
    asked: int  # where the question ends
    end: int  # where its options do
    size: int
    has_options: bool

    def rank(self) -> tuple[bool, int, int]:
        """Prefers a match with options, then the later, then the longer: one question may end another."""
        return self.has_options, self.asked, self.size


def _span(item: Item, parts: Sequence[str], text: str) -> _Span:
    options = [] if item.inline else [squeeze(choice) for choice in item.choices]
    start = min(map(text.rfind, parts))
    has_options = all(text.find(option, start) >= 0 for option in options)
    asked = max(text.find(part, start) + len(part) for part in parts)
    end = max([asked, *(text.find(option, asked) + len(option) for option in options)])
    return _Span(item, start, asked, end, sum(map(len, parts)), has_options)


class QuestionFinder:
    def __init__(self, items: Sequence[Item]) -> None:
        self._items = items
        self._parts = cache(self._split)

    @cached_property
    def _by_question(self) -> dict[str, list[Item]]:
        """Indexes the items by their question, both alone and with its passage before it."""
        found: dict[str, list[Item]] = {}
        for item in self._items:
            for text in {item.question, item.passage + item.question}:
                found.setdefault(squeeze(text), []).append(item)
        return found

    @cached_property
    def _shared_questions(self) -> set[str]:
        uses = Counter(item.question for item in self._items if item.passage and item.endings == item.choices)
        return {question for question, count in uses.items() if count >= SHARED_BY}

    def _split(self, item: Item) -> list[str]:
        """The lines that any prompt for it must hold. A template may put its own words between them."""
        question = "" if item.passage and item.question in self._shared_questions else item.question
        lines = [_NUMBERING.sub("", line) for line in item.passage.splitlines()] + question.splitlines()
        return list(filter(None, map(squeeze, lines)))

    @cached_property
    def _by_anchor(self) -> dict[str, list[Item]]:
        return grouped(self._items, lambda item: max(self._parts(item), key=len, default="")[:ANCHOR])

    @cached_property
    def _short(self) -> list[str]:
        return [anchor for anchor in self._by_anchor if len(anchor) < ANCHOR]

    def asking(self, question: str, passage: str) -> list[Item]:
        """The items whose question is just this."""
        return self._by_question.get(squeeze(passage + question)) or self._by_question.get(squeeze(question), [])

    def holds(self, item: Item, text: str) -> bool:
        squeezed = squeeze(text)
        return all(part in squeezed for part in self._parts(item))

    def within(self, prompt: str) -> list[Item]:
        """The items that a prompt may be asking. Examples come first, so it is the one that ends last."""
        text = squeeze(prompt)
        anchors = self._by_anchor.keys() & {text[at : at + ANCHOR] for at in range(len(text))}
        anchors.update(anchor for anchor in self._short if anchor in text)
        found = []
        for item in (item for anchor in sorted(anchors) for item in self._by_anchor[anchor]):
            parts = self._parts(item)
            if parts and all(part in text for part in parts):
                found.append(_span(item, parts, text))
        if not found:
            return []
        best = max(found, key=_Span.rank)
        # An example must not stand in for a question that came after it with other options.
        best = max((each for each in found if each.start >= best.end), key=_Span.rank, default=best)
        return [each.item for each in found if each.rank() == best.rank()]

    def listing(self, item: Item, prompt: str) -> Listing | None:
        """How the prompt shows the item's options, after its question; None if it shows others, or none."""
        text, options = squeeze(prompt), [squeeze(choice) for choice in item.choices]
        last = self._parts(item)[-1]
        # An option may repeat the question, so each place of the question is tried, from the last.
        end = len(text)
        while (start := text.rfind(last, 0, end)) >= 0:
            if found := _listing(text[start + len(last) :], options, own_labels(item)):
                return found
            end = start
        return None


def _listing(text: str, options: Sequence[str], own: tuple[str, ...]) -> Listing | None:
    count = len(options)
    known = dict.fromkeys(labels[:count] for labels in (own, *_LABELS) if len(labels) >= count)
    # One option may begin with another, so the benchmark's own order is tried before any other.
    for shuffled in (False, True):
        for labels in known:
            if order := _walk(text, options, labels, shuffled=shuffled):
                return Listing(labels, order)
    at = 0
    for option in options:  # with no labels that we know
        if (at := text.find(option, at)) < 0:
            return None
        at += len(option)
    return Listing(own, tuple(range(count)))


def _walk(text: str, options: Sequence[str], labels: Sequence[str], *, shuffled: bool) -> tuple[int, ...] | None:
    """The option that follows each label in turn."""
    order: list[int] = []
    at = 0
    for place, label in enumerate(labels):
        left = [index for index in range(len(options)) if index not in order] if shuffled else [place]
        left.sort(key=lambda index: -len(options[index]))
        found = _next_option(text, at, label.casefold(), [options[index] for index in left])
        if found is None:
            return None
        order.append(left[found[0]])
        at = found[1]
    return tuple(order)


def _next_option(text: str, at: int, label: str, options: Sequence[str]) -> tuple[int, int] | None:
    """Which of the options first follows the label, and where it ends."""
    while (at := text.find(label, at)) >= 0:
        at += len(label)
        marks = text[at : at + 3]
        for index, option in enumerate(options):
            for start in range(at + len(marks) - len(marks.lstrip(_AFTER_LABEL)), at - 1, -1):
                if text.startswith(option, start):
                    return index, start + len(option)
    return None
