"""Finds the options that a text names, where several may be named at once: "AC", "A~C", "모두"."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from apieval.grading.choice.options import Option, ShownOptions
from apieval.grading.extract.values import Mention

_RUN_OF_LETTERS = re.compile(r"(?<![A-Za-z\d])[A-J]{2,10}(?![A-Za-z\d])")
_RANGE = re.compile(r" ?(?:~|부터|에서|to|through) ?|(?<!-.)-(?!.-)")  # but A-C-E is a list
_ALL = re.compile(
    r"(?im)(?:^|(?<=정답은 )|(?<=: ))(?:(?:보기|선택지)[가는]? )?(?:모두|전부|모든 (?:보기|선택지)"
    r"|all(?: of (?:them|the above))?)"
    r"(?= 다\b|입니|[가는]? (?:정답|맞|옳)|\W*$)"
)


class SeveralOptions(ShownOptions):
    allows_several = True

    def find(self, text: str) -> Iterator[Mention[Option]]:
        every = range(len(self.labels))
        found = [*super().find(text), *self._in_runs(text)]
        found += (each for word in _ALL.finditer(text) for each in _at_once(*word.span(), every))
        last = None
        for mention in sorted(found, key=lambda each: each.start):
            if last and mention.start < last.end:
                continue
            between = _RANGE.match(text, last.end) if last else None
            if last and between and between.end() == mention.start and None not in (last.position, mention.position):
                yield from _at_once(*between.span(), range(last.position or 0, mention.position or 0))
            # In a list such as "1, 3", a bare number is an option's.
            is_number = mention.form in ("value", "weak") and mention.position is not None
            last = replace(mention, form="label") if is_number else mention
            yield last

    def _in_runs(self, text: str) -> Iterator[Mention[Option]]:
        for run in _RUN_OF_LETTERS.finditer(text):
            if set(run[0]) <= set(self.labels) and len(set(run[0])) == len(run[0]) and run[0] not in self.texts:
                yield from _at_once(*run.span(), map(self.labels.index, run[0]))


def _at_once(start: int, end: int, options: Iterable[int]) -> Iterator[Mention[Option]]:
    """Mentions of several options by the same words. The first takes the words, and the others follow with no gap."""
    for option in options:
        yield Mention(start, end, option, "label")
        start = end
