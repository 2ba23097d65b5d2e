"""How often the average's interval holds the true average, and how often one of equal models is called worse.

Run it as `python -m tests.scoring.average_coverage [STUDIES]`.
"""

import sys
from dataclasses import replace
from statistics import NormalDist, fmean
from typing import NamedTuple

import numpy as np

from apieval.scoring import average, leaders, metrics
from apieval.scoring.paired import ItemScores
from apieval.summary import Estimate
from apieval.types import Run
from tests.scoring.made import CONFIG

GRADE = metrics.find("open", "mean grade")
RUN = Run("run", "exam", ("micro accuracy",), {}, (CONFIG,), "zero-shot")
MODELS = 4
# Of the variance of an answer's merit: the question's for any model, and then for this one under any prompt.
HARDNESS, FAMILIARITY = 0.5, 0.4


class Column(NamedTuple):
    questions: int  # columns with the same number here ask the same questions
    size: int
    truth: float
    measure: object = metrics.MICRO


STUDIES = {
    "three benchmarks": [Column(0, 200, 0.6), Column(1, 100, 0.4), Column(2, 300, 0.8)],
    "two prompts on one benchmark": [Column(0, 200, 0.6), Column(0, 200, 0.65)],
    "two prompts and another benchmark": [Column(0, 100, 0.6), Column(0, 100, 0.65), Column(1, 300, 0.4)],
    "a benchmark and a part of it": [Column(0, 300, 0.6), Column(0, 100, 0.6)],
    "20 questions, nearly all correct": [Column(0, 20, 0.95), Column(0, 20, 0.9), Column(1, 20, 0.9)],
    "with a judged benchmark": [Column(0, 200, 0.6), Column(1, 42, 0.7, GRADE)],
}


def _rows(column, merit):
    if column.measure is GRADE:  # symmetric about the truth, so rounding and the scale's ends keep the mean
        return [(10 * column.truth + np.clip(round(2 * each), -3, 3), 1) for each in merit]
    correct = merit > NormalDist().inv_cdf(1 - column.truth)
    return [(float(right), 1.0) for right in correct]


def _draw(columns, dice):
    return dice.normal(size=(len(columns), max(column.size for column in columns)))


def _terms(columns, hardness, dice, *, intervals=True):
    shared = HARDNESS**0.5 * hardness + FAMILIARITY**0.5 * _draw(columns, dice)
    for column in columns:
        luck = (1 - HARDNESS - FAMILIARITY) ** 0.5 * dice.normal(size=column.size)
        rows = _rows(column, shared[column.questions, : column.size] + luck)
        keys = [column.questions * 10_000 + at for at in range(column.size)]
        sheet = ItemScores(RUN, column.measure, list(map(str, keys)), ["all"] * column.size, keys, rows)
        if intervals:
            score = metrics.estimate(column.measure, {"all": rows}, {})
        else:
            score = Estimate(metrics.value(column.measure, {"all": rows}, {}))
        yield average.term(sheet, score, 10 if column.measure is GRADE else 1)


def coverage(columns, studies, *, as_independent=False):
    dice = np.random.default_rng(0)
    truth = fmean(column.truth for column in columns)
    held = 0
    for _ in range(studies):
        terms = list(_terms(columns, _draw(columns, dice), dice))
        if as_independent:
            terms = [replace(term, questions=term.questions + 10**6 * at) for at, term in enumerate(terms)]
        found = average.average(terms, [1 / len(terms)] * len(terms))
        held += found.low <= truth <= found.high
    return held / studies


def _any_called_worse(columns, dice):
    hardness = _draw(columns, dice)
    models = [list(_terms(columns, hardness, dice, intervals=False)) for _ in range(MODELS)]
    weights = [1 / len(columns)] * len(columns)
    values = [fmean(term.value for term in terms) for terms in models]
    ranks = leaders.ranks(values, lambda ahead, behind: average.lead(models[ahead], models[behind], weights))
    return not all(rank.best or rank.tied for rank in ranks)


def false_gaps(columns, studies):
    dice = np.random.default_rng(1)
    return fmean(_any_called_worse(columns, dice) for _ in range(studies))


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 1000
    for name, study in STUDIES.items():
        print(f"{name}: covered {coverage(study, count):.1%}, a false gap {false_gaps(study, count):.1%}", flush=True)
