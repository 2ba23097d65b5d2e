"""Which run of one study is to be set against which of another."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from operator import eq
from typing import Generic, NamedTuple, TypeVar

from apieval.errors import UsageError
from apieval.groups import grouped
from apieval.naming import model_of, title
from apieval.notes import info
from apieval.scoring.names import same_model
from apieval.types import Run
from apieval.words import some

T = TypeVar("T")


@dataclass
class Matched(Generic[T]):
    pairs: list[tuple[T, T]] = field(default_factory=list)
    only_first: list[T] = field(default_factory=list)
    only_second: list[T] = field(default_factory=list)

    def pair(self, alike: Callable[[T, T], bool]) -> None:
        """Pairs those of the rest that are like each other and like nothing else."""
        found = [(one, other) for one in self.only_first for other in self.only_second if alike(one, other)]
        ones, others = [one for one, _ in found], [other for _, other in found]
        for one, other in found:
            if ones.count(one) == others.count(other) == 1:
                self.pairs.append((one, other))
                self.only_first.remove(one)
                self.only_second.remove(other)


class _ModelName(NamedTuple):
    label: str
    name: str


def match(first: Sequence[Run], second: Sequence[Run]) -> Matched[Run]:
    """Pairs runs by model, then by benchmark and prompt. The pairs are in the first side's order."""
    ours, theirs = _by_model(first), _by_model(second)
    models = _match_models(ours, theirs)
    found = Matched[Run]()
    for one, other in models.pairs:
        found.pairs += _match_runs(ours[one], theirs[other])
    if not found.pairs:
        raise UsageError(
            f"The two sides share no benchmark and prompt. A has {_titles(first)}, and B has {_titles(second)}.",
            info("compare_by_ids"),
        )
    found.pairs.sort(key=lambda pair: first.index(pair[0]))
    found.only_first = [run for run in first if all(run is not one for one, _ in found.pairs)]
    found.only_second = [run for run in second if all(run is not other for _, other in found.pairs)]
    return found


def _titles(runs: Iterable[Run]) -> str:
    return some([title(run) for run in runs], 3)


def _by_model(runs: Sequence[Run]) -> dict[_ModelName, list[Run]]:
    return grouped(runs, lambda run: _ModelName(model_of(run), run.configs[0].model))


def _match_models(ours: Iterable[_ModelName], theirs: Iterable[_ModelName]) -> Matched[_ModelName]:
    found = Matched([], list(ours), list(theirs))
    found.pair(eq)
    found.pair(lambda one, other: one.label == other.label)
    found.pair(lambda one, other: one.name == other.name)
    found.pair(lambda one, other: same_model(one.name, other.name))  # 0.1.0 exported only the server's name for it
    found.pair(lambda *_: True)  # one is left on each side, as a new checkpoint and last week's are
    if found.only_first and found.only_second:
        left, right = (some([model.label for model in side]) for side in (found.only_first, found.only_second))
        raise UsageError(
            f"Cannot tell which models to pair: A has {left}, and B has {right}.", info("label_or_compare_by_ids")
        )
    return found


def _same_benchmark(one: Run, other: Run) -> bool:
    return one.benchmark == other.benchmark or _same_label(one, other)


def _same_label(one: Run, other: Run) -> bool:
    return one.benchmark_label == other.benchmark_label != ""


def _same_prompt(one: Run, other: Run) -> bool:
    return _same_benchmark(one, other) and one.prompt == other.prompt


def _match_runs(ours: list[Run], theirs: list[Run]) -> list[tuple[Run, Run]]:
    """Pairs two models' runs."""

    def is_only_choice(one: Run, other: Run) -> bool:
        """Whether each side has the benchmark once, so that a change of prompt is what is being tested."""
        alike = [run for run in ours if _same_benchmark(run, other)], [r for r in theirs if _same_benchmark(one, r)]
        return alike == ([one], [other])

    found = Matched([], list(ours), list(theirs))
    found.pair(lambda one, other: one.id == other.id)
    found.pair(lambda one, other: _same_prompt(one, other) and _same_label(one, other))
    found.pair(lambda one, other: _same_prompt(one, other) and one.data_hash == other.data_hash)
    found.pair(_same_prompt)
    found.pair(is_only_choice)
    for one in found.only_first:
        for other in found.only_second:
            if _same_prompt(one, other) or (_same_benchmark(one, other) and not (one.prompt and other.prompt)):
                raise UsageError(
                    f"Cannot tell which runs of {model_of(one)} on {one.benchmark} to pair, such as {one.id} and "
                    f"{other.id}: a side has several. Give them a `label` in both studies, or compare one run at a "
                    "time. An export of release 0.1.0 does not name its prompt."
                )
    return found.pairs
