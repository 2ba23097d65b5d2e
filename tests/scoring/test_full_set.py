import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.scoring import full_set, metrics

GRADE, TEN = metrics.find("open", "mean grade"), {"lowest": 1, "highest": 10}


def test_a_full_set_leaves_no_doubt():
    assert list(full_set.estimate(metrics.F1, {"s": [(0, 0), (1, 0)]}, {"s": 2}, None)) == pytest.approx([1 / 3] * 3)


def test_a_few_perfect_grades_do_not_prove_a_perfect_score():
    value, low, high = full_set.estimate(GRADE, {"s": [(10, 2)] * 20}, {"s": 1000}, TEN)
    assert (value, high) == (10, 10)
    assert low == pytest.approx(10 - 9 * 0.98 * 3 / 23)


def test_points_weigh_in_the_score_and_subjects_are_weighted_back():
    rows = {"small": [(1, 3), (0, 1)], "large": [(0, 1), (0, 1)]}
    assert full_set.estimate(metrics.WEIGHTED, rows, {"small": 2, "large": 8}, None).value == pytest.approx(3 / 12)


@given(st.lists(st.lists(st.integers(1, 10), min_size=1, max_size=8), min_size=1, max_size=3), st.integers(0, 30))
def test_the_interval_holds_the_score_and_stays_on_the_scale(subjects, unasked):
    rows = {str(number): [(grade, 1) for grade in grades] for number, grades in enumerate(subjects)}
    population = {subject: len(part) + unasked for subject, part in rows.items()}
    value, low, high = found = full_set.estimate(GRADE, rows, population, TEN)
    assert 1 - 1e-9 <= low <= value <= high <= 10 + 1e-9
    assert (low < high) == (unasked > 0)
    assert full_set.estimate(GRADE, {name: rows[name][::-1] for name in reversed(rows)}, population, TEN) == found
