"""Scores over the parts of questions, such as instructions."""

import random

import pytest

from apieval.grading.task import pooled, pooled_row
from apieval.scoring import metrics

PARTS = pooled(lambda answer: ())


def estimate(questions):
    return metrics.estimate(PARTS, {"": [pooled_row(parts) for parts in questions]}, {})


def test_every_part_counts_once_and_copies_of_a_part_add_no_certainty():
    assert estimate([[1, 1, 0], [0], []]).value == pytest.approx(0.5)
    single = [[at % 3 > 0] for at in range(30)]
    assert estimate([parts * 4 for parts in single]) == pytest.approx(estimate(single))


@pytest.mark.parametrize("questions", [10, 60])
@pytest.mark.parametrize("skill", [(9, 1), (0.5, 0.5), (0.45, 0.05)])
def test_the_interval_covers_when_a_questions_parts_go_together(questions, skill):
    draw, truth, runs = random.Random(0), skill[0] / sum(skill), 400

    def parts():
        chance = draw.betavariate(*skill)
        return [draw.random() < chance for _ in range(draw.randint(1, 3))]

    found = [estimate([parts() for _ in range(questions)]) for _ in range(runs)]
    assert sum(each.low <= truth <= each.high for each in found) >= 0.92 * runs
