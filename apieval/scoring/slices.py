"""A run's score for each value of a column of the user's file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from apieval.benchmarks.subjects import fold, suggest
from apieval.errors import UsageError
from apieval.grading.labels import key_of
from apieval.scoring.figures import Figures
from apieval.summary import Slice
from apieval.types import Graded, Item, ItemResult, RowColumns

MOST_VALUES = 1000


def by_columns(graded: Graded, wanted: Sequence[str]) -> dict[str, dict[str, Slice]]:
    known = dict.fromkeys(name for each in graded.item_results for name in _columns(each.item))
    found = {}
    for name in wanted:
        column = name if name in known else next((each for each in known if fold(each) == fold(name)), None)
        if column is None:
            raise UsageError(f"--by: this run has no column {name!r}. {suggest(name, list(known))}")
        found[name] = _by_column(graded, column)
    return found


def _columns(item: Item) -> RowColumns:
    """Every benchmark has the first three, unless the file has its own of that name."""
    return {"subject": item.subject, "category": item.category, "answer": key_of(item), **item.columns}


def _by_column(graded: Graded, column: str) -> dict[str, Slice]:
    """A cell that is a list puts its question under each of its values."""
    groups: dict[str, list[ItemResult]] = {}
    for each in graded.item_results:
        cell = _columns(each.item).get(column, "")
        for value in dict.fromkeys([cell] if isinstance(cell, str) else cell or [""]):
            groups.setdefault(value, []).append(each)
    if len(groups) > MOST_VALUES:
        raise UsageError(f"--by: {column!r} has over {MOST_VALUES:,} values. Name one that groups questions.")
    asked = Counter(each.item.subject for each in graded.item_results)
    return {value: _slice(graded, groups[value], asked) for value in sorted(groups)}


def _slice(graded: Graded, item_results: Sequence[ItemResult], asked: Counter[str]) -> Slice:
    """In a sample, each question stands for as many as it does in the whole score."""
    own = Counter(each.item.subject for each in item_results)
    population = {name: round(count * graded.run.population[name] / asked[name]) for name, count in own.items()}
    part = Figures(replace(graded.run, population=population, margin=None), item_results).part(list(own))
    return Slice(part.n, part.value, part.low, part.high)
