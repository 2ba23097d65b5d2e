"""How far each subject's answers could move a metric, from the questions alone.

A sample decides the run's id, so this uses nothing random, nothing stored, and only arithmetic that is the same on
every machine. Its constants must not change.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, product
from typing import NamedTuple

from apieval.grading.task import Metric
from apieval.scoring import metrics
from apieval.scoring.full_set import CORRELATIONS
from apieval.types import Item

COIN = 0.25  # the variance of a fair coin, which is the most that a score from 0 to 1 can have
UNRELATED = 1.25  # that of a correlation is 1 for answers unrelated to the key, and more if their spread is uneven
ALLOWANCE = 1.25  # where an interval rests on a variance that is itself estimated
FEWEST = 20  # questions that give a usable estimate of a variance
RECALLS = [tenths / 10 for tenths in range(11)]

Queue = Sequence[Item]
Confusion = dict[tuple[int, int | None], float]  # the share of questions by key and answer; None is no answer


class Demand(NamedTuple):
    """A subject adds as much variance to the metric as coin tosses would to a mean in which they had its sway."""

    sways: list[float]
    fewest: list[int]  # questions in each subject
    fewest_in_all: int = 1


def demand(queues: Sequence[Queue], metric: Metric) -> Demand:
    weights = [1 if metric.weighs == "subjects" or metric is metrics.F1 else len(queue) for queue in queues]
    shares = [weight / sum(weights) for weight in weights]
    if metrics.is_plain_mean(metric):
        return Demand(shares, [1] * len(queues))
    variances = _worst_variances(queues, metric)
    sways = [share * math.sqrt(ALLOWANCE * each / COIN) for share, each in zip(shares, variances, strict=True)]
    return Demand(sways, [_fewest_for_f1(queue) if metric is metrics.F1 else 1 for queue in queues], FEWEST)


def _fewest_for_f1(queue: Queue) -> int:
    """Each class has an F1 of its own, which a handful of questions would bias."""
    rarest = min(Counter(item.gold for item in queue).values())
    return min(len(queue), math.ceil(FEWEST * len(queue) / rarest))


def _worst_variances(queues: Sequence[Queue], metric: Metric) -> list[float]:
    """Of one question in each subject, on a scale of width 1."""
    if metric is metrics.F1:
        return [_of_f1(queue) for queue in queues]
    if metric.name in CORRELATIONS:
        return [UNRELATED] * len(queues)
    return _of_weighted_mean([[_weight(item, metric) for item in queue] for queue in queues])


def _weight(item: Item, metric: Metric) -> float:
    if metric is metrics.WEIGHTED:
        return item.weight
    if metric.weighs == "points":  # a mean over turns or instructions
        return len(item.checks) or 1 + len(item.turns)
    if metric.percent:  # BLEU and chrF pool their counts, so a text weighs as much as it is long
        return max(1, len(item.reference))
    return 1


def _of_weighted_mean(subjects: Sequence[Sequence[float]]) -> list[float]:
    """The worst model is right on just the heaviest questions, so each such cut is tried."""
    weights = sorted((weight for subject in subjects for weight in subject), reverse=True)
    sums, squares = list(accumulate(weights)), list(accumulate(weight * weight for weight in weights))
    whole, all_squares = sums[-1], squares[-1]
    worst = COIN
    for earned, heavy in zip(sums, squares, strict=True):
        score, missed = earned / whole, 1 - earned / whole
        worst = max(worst, (missed * missed * heavy + score * score * (all_squares - heavy)) / all_squares)
    usual = whole / len(weights)
    mean_squares = (math.fsum(weight * weight for weight in subject) / len(subject) for subject in subjects)
    return [worst * each / (usual * usual) for each in mean_squares]


def _of_f1(queue: Queue) -> float:
    """A rare class counts as much as a common one, so the keys decide how unsteady F1 can be."""
    keys = Counter(item.gold or 0 for item in queue)
    shares = {key: count / len(queue) for key, count in sorted(keys.items())}
    return max(COIN, *map(_f1_variance, _models(shares)))


def _models(shares: dict[int, float]) -> Iterator[Confusion]:
    """Good, poor and lopsided ones. Each finds one class at one rate and the others at another."""
    for special, its_recall, recall in product(shares, RECALLS, RECALLS):
        for guesses in ([None], [special], list(shares)):
            confusion: Confusion = {}
            for key, share in shares.items():
                found = its_recall if key == special else recall
                mistakes = [guess for guess in guesses if guess != key] or [None]
                confusion[key, key] = share * found
                confusion |= {(key, guess): share * (1 - found) / len(mistakes) for guess in mistakes}
            yield confusion


def _f1_variance(confusion: Confusion) -> float:
    """By the delta method: the mean square of what one more question of each sort would change."""
    support: dict[int | None, float] = {}
    for (key, answer), share in confusion.items():
        for label in (key, answer):
            support[label] = support.get(label, 0) + share
    classes = [label for label in support if label is not None]
    # F1 is twice a class's hits over its support. A question adds to the support of its key and of its answer.
    dilution: dict[int | None, float] = {None: 0}
    dilution |= {label: 2 * confusion[label, label] / (support[label] * support[label]) for label in classes}
    squares = []
    for (key, answer), share in confusion.items():
        hit = 2 / support[key] if answer == key else 0
        change = (hit - dilution[key] - dilution[answer]) / len(classes)
        squares.append(share * change * change)
    return math.fsum(squares)
