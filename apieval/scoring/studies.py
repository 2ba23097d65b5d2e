"""Joins the comparisons of two studies' runs into one, corrected for their number."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from apieval.naming import model_of, title
from apieval.notes import text
from apieval.scoring import statistics
from apieval.scoring.compare import Comparison
from apieval.scoring.matching import Matched
from apieval.scoring.paired import LEVEL
from apieval.serialise import Hidden, Sentence
from apieval.types import Run
from apieval.words import plural, some


@dataclass(frozen=True, kw_only=True)
class CorrectedComparison(Comparison):
    """One pair of a study. Its own conclusion is hidden, as that could contradict the corrected `real`."""

    questions_needed: Hidden[int | None]
    conclusion: Hidden[str]
    p_adjusted: float


@dataclass(frozen=True)
class Unpaired:
    run: str
    label: str
    benchmark: str
    prompt: str


@dataclass(frozen=True)
class StudySide:
    name: str
    unpaired: list[Unpaired]


@dataclass(frozen=True)
class StudyComparison:
    """What `apieval compare --json` prints for two studies."""

    first: StudySide
    second: StudySide
    comparisons: list[CorrectedComparison]
    conclusion: str
    warnings: list[Sentence]


def summarise(
    names: tuple[str, str], found: Sequence[Comparison], matched: Matched[Run], failures: Sequence[str]
) -> StudyComparison:
    """Corrects the pairs' tests. `found` has each pair's comparison, and `failures` why the other pairs have none."""
    adjusted = statistics.holm([each.score.p_value for each in found])
    comparisons = [
        CorrectedComparison(**vars(replace(each, real=p_value < LEVEL)), p_adjusted=p_value)
        for each, p_value in zip(found, adjusted, strict=True)
    ]
    first, second = _side(names[0], matched.only_first), _side(names[1], matched.only_second)
    warnings = [text(each, "warning") for each in (*failures, *_warnings(matched))]
    return StudyComparison(first, second, comparisons, _conclusion(comparisons), warnings)


def _side(name: str, unpaired: Sequence[Run]) -> StudySide:
    return StudySide(name, [Unpaired(run.id, model_of(run), run.benchmark, run.prompt) for run in unpaired])


def _conclusion(comparisons: Sequence[Comparison]) -> str:
    gaps = [each.score.difference for each in comparisons if each.real]
    tested = plural(len(comparisons), "comparison")
    if not gaps:
        return f"Every gap could be chance ({tested})."
    ahead = sum(gap > 0 for gap in gaps)
    return f"Of {tested}, A is really ahead in {ahead} and really behind in {len(gaps) - ahead}."


def _warnings(matched: Matched[Run]) -> Iterator[str]:
    for side, runs in (("A", matched.only_first), ("B", matched.only_second)):
        if runs:
            yield f"Only {side} has {some([title(run) for run in runs])}, so that is not compared."
