"""What several samples of each question show: how often one is right, and how often any of k is."""

from collections.abc import Sequence
from math import comb, hypot

from apieval.grading.outcomes import by_rotation
from apieval.scoring import metrics
from apieval.summary import Estimate, PassAt, Samples
from apieval.types import ItemResult, Run

UNSEEN_QUESTIONS = 3  # a kind of question that n draws miss is under 3 / n of the whole, 95 times in 100


def pass_at(k: int, drawn: int, right: int) -> float:
    """The chance that k of the samples, picked without replacement, include a right one.

    This is unbiased for k fresh samples, where 1 - (1 - right / drawn) ** k is not (Chen et al., 2021).
    """
    return 1 - comb(drawn - right, k) / comb(drawn, k)


def sizes(samples: int) -> list[int]:
    """The values of k to report: the powers of two, and the number of samples itself."""
    return sorted({2**power for power in range(samples.bit_length())} | {samples})


def allow_for_unseen(found: Estimate, questions: int, unasked: float) -> Estimate:
    """Widens an interval by the share of always-wrong, or always-right, questions that so small a sample can miss.

    Scores that nearly all lie just under 1 vary little, and would otherwise seem far surer than they are.
    `unasked` is the share of the questions, of those that the interval speaks for, that were not asked.
    """
    value, low, high = found
    if value is None or low is None or high is None:
        return found
    unseen = unasked * UNSEEN_QUESTIONS / (questions + UNSEEN_QUESTIONS)
    below = hypot(value - low, unseen * value)
    above = hypot(high - value, unseen * (1 - value))
    return Estimate(value, max(0.0, value - below), min(1.0, value + above))


def sampled(run: Run, item_results: Sequence[ItemResult], *, finite: bool) -> Samples | None:
    """Computes avg@N and pass@k over the answered questions, in the original order of their options.

    A question is one observation, however many samples it has. One with no readable answer is not right.
    """
    headline = metrics.headline(run)
    if run.samples < 2 or not item_results or not headline.verdicts:
        return None
    metric = metrics.accuracy(run)
    rights = [sum(score.status == "correct" for score in by_rotation(each.scores)[0]) for each in item_results]
    unasked = max(0.0, 1 - len(item_results) / sum(run.population.values())) if finite else 1.0

    def figure(k: int) -> Estimate:
        chances = [pass_at(k, run.samples, right) for right in range(run.samples + 1)]
        counted = zip(item_results, rights, strict=True)
        rows = metrics.gathered((each.item, (chances[right], each.item.weight)) for each, right in counted)
        found = metrics.estimate(metric, rows, run.population, finite=finite)
        # At k = N every score is 0 or 1, and Wilson's interval allows for those not seen.
        return found if k == run.samples else allow_for_unseen(found, len(item_results), unasked)

    passes = [PassAt(k, figure(k)) for k in sizes(run.samples)]
    average = passes[0].estimate  # the mean share of right samples is the chance that one of them is right
    return Samples(run.samples, metric.name if headline is metrics.F1 else headline.name, average, passes)
