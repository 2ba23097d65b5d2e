"""Lays out where a model is strong and weak, in a few lines however many subjects there are."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from apieval.reporting.document.blocks import Fact, Table
from apieval.reporting.views.details import part_cells
from apieval.summary import Part, Summary
from apieval.words import figure

MOST_ROWS = 7  # of a table, or parts in a list
NAMED = 3  # at each end of a ranking
FEWEST_RANKED = 5  # questions. With fewer, the ends of a ranking are only ties at 0 and 100
FEWEST_TRUSTED = 50  # questions. With fewer, a part's interval is wider than ±14 points


class _Part(NamedTuple):
    name: str
    size: int
    value: float


def _fits(parts: Mapping[str, Part]) -> bool:
    """Whether there are few enough to show them all."""
    return 1 < sum(part.n > 0 for part in parts.values()) <= MOST_ROWS


def breakdown(summary: Summary) -> Iterator[Table]:
    """Lays out the subjects or, if those are too many, the categories, best first."""
    parts: Mapping[str, Part]
    kind, parts = ("Subject", summary.subjects) if _fits(summary.subjects) else ("Category", summary.categories)
    if _fits(parts):
        ranked = sorted(parts.items(), key=lambda named: -(named[1].value or 0))
        rows = [(name, *part_cells(part, summary.score.percent)) for name, part in ranked if part.n]
        yield Table((kind, "Questions", "Score", "95% interval"), rows)


def extremes(summary: Summary) -> Iterator[Fact]:
    """Lists the subjects that the table leaves out, and the parts of an answer, such as its turns."""
    percent = summary.score.percent
    subjects = [_Part(name, part.n, part.value) for name, part in summary.subjects.items() if part.value is not None]
    tags = [_Part(name, tag.n, next(iter(tag.scores.values())).value or 0) for name, tag in summary.tags.items()]
    if _fits(summary.subjects):
        categories = [f"{name} {figure(part.value, percent)}" for name, part in summary.categories.items()]
        if 1 < len(categories) < len(subjects):
            yield "Category", tuple(categories)
    elif len(subjects) > 1:
        yield from _ends(subjects, "subject", percent)
    if len(tags) > MOST_ROWS:
        yield from _ends(tags, "part", percent)
    else:
        yield "Parts", _listed(tags, percent)


def _ends(parts: list[_Part], noun: str, percent: bool) -> Iterator[Fact]:
    # Of equal scores, the one that rests on more questions is named.
    ranked = sorted((part for part in parts if part.size >= FEWEST_RANKED), key=lambda part: -part.size)
    if len(ranked) < 2:
        yield "Weakest", f"not known: each {noun} needs {FEWEST_RANKED} or more questions"
        return
    most = min(NAMED, len(ranked) // 2)
    strongest = sorted(ranked, key=lambda part: -part.value)[:most]
    weakest = sorted(ranked, key=lambda part: part.value)[:most]
    # A score that is at both ends is neither.
    both = {part.value for part in strongest} & {part.value for part in weakest}
    strongest, weakest = ([part for part in end if part.value not in both] for end in (strongest, weakest))
    yield "Strongest", _listed(strongest, percent)
    yield "Weakest", _listed(weakest, percent)
    if (fewest := min((part.size for part in strongest + weakest), default=FEWEST_TRUSTED)) < FEWEST_TRUSTED:
        yield "", f"This order is rough: some {noun}s have only {fewest} questions."


def _listed(parts: list[_Part], percent: bool) -> tuple[str, ...]:
    return tuple(f"{part.name} {figure(part.value, percent)}" for part in parts)
