"""`compare --fail-if-worse`: whether A is worse than B, and whether the runs could have shown it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apieval.naming import model_of, title
from apieval.scoring import criteria, metrics, statistics
from apieval.scoring.compare import rows_of, shared_replies
from apieval.scoring.matching import Matched
from apieval.scoring.paired import LEVEL, Gap
from apieval.scoring.summary import is_complete
from apieval.types import GRADED, UNANSWERED, Graded, ItemResult, Run
from apieval.words import plural, some

POINTS = 100  # in a metric's whole scale
PASSED, WORSE, INCOMPLETE, NOT_COMPARABLE = "passed", "worse", "incomplete", "not comparable"
LEAST_PAIRED = 0.9  # of the smaller run's questions; the rest may be edited or ungraded
LEAST_SAMPLE = 100  # questions that may stand for a run of more than twice their number


@dataclass(frozen=True)
class Evidence:
    """What the gate keeps of one comparison."""

    first: Run
    second: Run
    gap: Gap
    unfinished: Sequence[str] = ()  # sentences, as are the doubts
    doubts: Sequence[str] = ()
    at_worst: Gap | None = None  # if every undetermined question went against A
    is_copy: bool = False  # both sides are the same stored replies, so nothing was measured


@dataclass(frozen=True)
class Check:
    """The gate's test of one pair of runs."""

    first: str
    second: str
    measured: bool  # False if both sides are the same stored replies
    allowed: float  # the drop that the tolerance allows, on the score's own scale
    p_adjusted: float
    worse: bool


@dataclass(frozen=True)
class Gate:
    """The gate's decision, as `--json` prints it."""

    result: str
    tolerance: float
    checks: list[Check]
    problems: list[str]
    conclusion: str


def evidence(first: Graded, second: Graded, gap: Gap) -> Evidence:
    unfinished = [
        f"{title(side.run)}, run {side.run.id} of {name}, is incomplete: "
        f"{plural(_unfinished(side), 'question')} failed, pending or ungraded. Run it again{advice}."
        for name, side, advice in (("A", first, ""), ("B", second, ", and replace any export of it"))
        if not is_complete(side.item_results)
    ]
    doubts = [] if unfinished else [f"{title(first.run)}: {doubt}" for doubt in _doubts(first, second, gap.n)]
    at_worst = None
    if any(map(_lacks_score, (*first.item_results, *second.item_results))):
        at_worst = next(iter(rows_of(first, second).extremes()), None)
    is_copy = shared_replies(first, second) > (1 - LEAST_PAIRED) * gap.n
    return Evidence(first.run, second.run, gap, unfinished, doubts, at_worst, is_copy)


def _lacks_score(item_result: ItemResult) -> bool:
    return item_result.status in UNANSWERED or item_result.is_undetermined


def _unfinished(side: Graded) -> int:
    """The questions that lack their score by any criterion, the main one or another."""
    graded = (side, *criteria.further(side))
    return len({each.item.id for by in graded for each in by.item_results if _lacks_score(each)})


def _doubts(first: Graded, second: Graded, paired: int) -> Iterator[str]:
    """Says why two finished runs may hide a drop."""
    smaller, larger = sorted((len(first.item_results), len(second.item_results)))
    asked = {each.item.subject for each in first.item_results}.union(first.run.population)
    if paired < LEAST_PAIRED * smaller:
        yield (
            f"only {paired:,} of {smaller:,} questions are the same and fully scored in both runs. Use the same "
            "--data, --subject and --seed, or export B again."
        )
    elif paired < min(LEAST_SAMPLE, larger / 2):
        yield f"one run has only {paired:,} of the other's {larger:,} questions. Raise its --limit to {LEAST_SAMPLE}."
    elif missing := sorted({each.item.subject for each in second.item_results} - asked):
        yield f"A lacks B's subjects {some(missing)}. Use the same --subject and --data, or export B again."
    if not any(each.status in GRADED for each in second.item_results):
        yield "B has no readable answer, so nothing can be worse. Export a better baseline."


def unchecked(matched: Matched[Run]) -> Iterator[str]:
    """Says what two studies leave untested."""
    if matched.only_second:
        missing = some([title(run) for run in matched.only_second])
        yield f"A has no run to compare with B's {missing}. Run it too, or export B without it."
    new = {model_of(run) for run in matched.only_first} - {model_of(one) for one, _ in matched.pairs}
    if new and all(one.id == other.id for one, other in matched.pairs):
        yield (
            f"Every run was compared with itself, and {some(sorted(new))} with nothing. "
            "Give the new model the `label` that it has in B, or leave the old one out of A."
        )


def decide(found: Sequence[Evidence], tolerance: float, untested: Sequence[str] = ()) -> Gate:
    """Decides the gate. A drop that is shown counts before anything that is missing, and it passes with neither."""
    allowed = [tolerance / POINTS * metrics.span(each.first) for each in found]
    adjusted = statistics.holm([_p_value(each, each.gap, drop) for each, drop in zip(found, allowed, strict=True)])
    checks = [
        Check(each.first.id, each.second.id, not each.is_copy, drop, p, p < LEVEL and each.gap.difference < -drop)
        for each, drop, p in zip(found, allowed, adjusted, strict=True)
    ]
    worse = [each for each, check in zip(found, checks, strict=True) if check.worse]
    unfinished = [sentence for each in found for sentence in each.unfinished] or list(_may_be_worse(found, allowed))
    doubts = [*untested, *(doubt for each in found for doubt in each.doubts), *_too_few(found), *_copies(found)]
    result = WORSE if worse else INCOMPLETE if unfinished else NOT_COMPARABLE if doubts else PASSED
    return Gate(result, tolerance, checks, [*unfinished, *doubts], _conclusion(result, found, worse, tolerance))


def _may_be_worse(found: Sequence[Evidence], allowed: Sequence[float]) -> Iterator[str]:
    """The pairs that would fail if their few undetermined questions went against A."""
    cases = [(each, each.at_worst or each.gap, drop) for each, drop in zip(found, allowed, strict=True)]
    for (each, gap, drop), p_value in zip(cases, statistics.holm([_p_value(*case) for case in cases]), strict=True):
        if each.at_worst and p_value < LEVEL and gap.difference < -drop:
            yield (
                f"{title(each.first)} may be {_size(gap, gap.difference)} behind, if the turns with no grade went "
                "against it. Run it again with --retry-rejected, or with another judge."
            )


def _copies(found: Sequence[Evidence]) -> Iterator[str]:
    """Says which pairs are the same stored replies, unless they are of an unchanged model kept for reference."""
    measured = {model_of(each.first) for each in found if not each.is_copy}
    for each in found:
        if each.is_copy and (not measured or model_of(each.first) in measured):
            yield (
                f"{title(each.first)}: A and B rest on the same stored replies, so no change could show. If the model "
                "changed and kept its name, run it under a new --revision."
            )


def _p_value(found: Evidence, gap: Gap, allowed: float) -> float:
    """Tests a drop, two-sided, so that with no tolerance the gate fails exactly where `compare` finds A behind."""
    if not allowed or gap.difference > 0:
        return gap.p_value
    return max(gap.p_value, statistics.beyond(gap.estimate, gap.n, -allowed, metrics.span(found.first)))


def _too_few(found: Sequence[Evidence]) -> Iterator[str]:
    """Says which pairs are too small to show any drop: losing all of n questions has a p-value of 2 / 2 ** n."""
    fewest = math.floor(math.log2(2 * len(found) / LEVEL)) + 1
    for each in found:
        if each.gap.n < fewest and not (each.unfinished or each.doubts):
            yield f"{title(each.first)}: no drop can show in {plural(each.gap.n, 'question')}. Ask {fewest} or more."


def _conclusion(result: str, found: Sequence[Evidence], worse: Sequence[Evidence], tolerance: float) -> str:
    by = f" by more than {_tolerance_words(tolerance, found)}" if tolerance else ""
    if worse:
        drops = [f"{title(each.first)} is {_size(each.gap, each.gap.difference)} behind" for each in worse]
        return f"Failed: A is worse than B{by}. {some(drops, 3)}."
    if result != PASSED:
        return f"No decision: the runs are {result}."
    passed = f"Passed: A is not shown to be worse than B{by}."
    if copies := list(dict.fromkeys(model_of(each.first) for each in found if each.is_copy)):
        passed += f" Not tested, as both sides have the same replies: {some(copies)}."
    unsure = min(
        (each for each in found if not each.is_copy), key=lambda each: (each.gap.low or 0) / metrics.span(each.first)
    )
    low = unsure.gap.low or 0
    if low / metrics.span(unsure.first) >= -tolerance / POINTS:
        return passed
    return f"{passed} A drop of up to {_size(unsure.gap, low)} on {unsure.first.benchmark} is still possible."


def _size(gap: Gap, drop: float) -> str:
    return f"{POINTS * -drop:.2f} points" if gap.percent else f"{-drop:.3f}"


def _tolerance_words(tolerance: float, found: Sequence[Evidence]) -> str:
    """Writes the tolerance, with what it comes to on each scale that is not shown in points."""
    scales = dict.fromkeys(
        f"{tolerance / POINTS * metrics.span(each.first):.3g} of {each.gap.metric}"
        for each in found
        if not each.gap.percent
    )
    points = "1 point" if tolerance == 1 else f"{tolerance:g} points"
    return f"{points} ({', '.join(scales)})" if scales else points
