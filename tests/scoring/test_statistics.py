import itertools
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from apieval.scoring import statistics
from apieval.scoring.statistics import Stratum, Z
from apieval.summary import Estimate


def stratum(scores, weight=1.0, size=1000):
    return Stratum(scores, [weight] * len(scores), size)


@given(st.integers(0, 60), st.integers(0, 60))
def test_one_stratum_gives_scipys_wilson_interval(right, wrong):
    if right + wrong:
        expected = stats.binomtest(right, right + wrong).proportion_ci(method="wilson")
        found = statistics.stratified([stratum([1] * right + [0] * wrong)])
        assert tuple(found) == approx((right / (right + wrong), *expected))


def test_large_strata_give_the_textbook_error():
    parts = [stratum([1] * 900 + [0] * 100, 1 / 1000), stratum([1] * 200 + [0] * 300, 1 / 500)]
    value, low, high = statistics.stratified(parts)
    assert value == approx(0.65)
    assert (high - low) / 2 == approx(Z * (0.09 / 1000 + 0.24 / 500) ** 0.5 / 2, rel=0.005)


@pytest.mark.parametrize("skills", [(0.9, 0.1), (0.7, 0.05), (0.5, 0.5), (0.95, 0.8)])
def test_two_small_subjects_are_still_covered(skills):
    covered = 0
    for counts in itertools.product(range(7), repeat=2):
        _, low, high = statistics.stratified([stratum([1] * right + [0] * (6 - right)) for right in counts])
        covered += stats.binom.pmf(counts, 6, skills).prod() * (low <= sum(skills) / 2 <= high)
    assert covered > 0.92


def test_one_question_per_subject_is_a_simple_sample():
    scores = [1] * 30 + [0] * 15
    assert statistics.stratified([stratum([score]) for score in scores]) == approx(statistics.wilson(2 / 3, 45))


@given(
    st.lists(
        st.tuples(
            st.lists(st.sampled_from([0, 1, 0.1, 0.75]), min_size=1, max_size=8), st.floats(0.01, 99), st.integers(0, 9)
        ),
        min_size=1,
        max_size=5,
    ),
    st.booleans(),
)
def test_an_interval_holds_its_estimate_and_has_width_unless_all_was_asked(parts, finite):
    strata = [stratum(scores, weight, len(scores) + unseen) for scores, weight, unseen in parts]
    value, low, high = statistics.stratified(strata, finite=finite)
    assert 0 <= low <= value <= high <= 1
    assert (low == high) == (finite and not any(unseen for *_, unseen in parts))


@given(st.integers(0, 400), st.integers(0, 400))
def test_mcnemar_is_scipys_exact_binomial_test(first, second):
    expected = stats.binomtest(first, first + second).pvalue if first + second else 1
    assert statistics.mcnemar(first, second) == approx(expected, rel=1e-9)


def test_equal_weights_give_bonett_and_prices_interval():
    gap, p_value, test = statistics.paired([1] * 12 + [-1] * 4 + [0] * 32, [3.0] * 48)
    half = Z * ((18 / 50 - (8 / 50) ** 2) / 50) ** 0.5
    assert tuple(gap) == approx((8 / 48, 8 / 50 - half, 8 / 50 + half))
    assert (p_value, test) == (approx(stats.binomtest(12, 16).pvalue), "exact McNemar")


def test_the_weighted_test_follows_the_exact_sign_flip_test():
    gaps, weights = np.array([1] * 11 + [-1] * 4), np.array([1.0, 2.0, 3.0] * 5)
    exact = stats.permutation_test((gaps * weights,), np.sum, permutation_type="samples", n_resamples=np.inf)
    assert statistics.paired(gaps.tolist(), weights.tolist())[1] == approx(exact.pvalue, abs=0.04)


def test_holm_steps_down_and_keeps_the_order():
    assert statistics.holm([0.04, 0.01, 0.5, 0.03]) == approx([0.09, 0.04, 0.5, 0.09])
    assert statistics.holm([0.7, 0.9]) == [1, 1]


def test_the_bootstrap_is_seeded_and_agrees_with_scipys():
    table = np.random.default_rng(1).random((300, 1))
    found = statistics.bootstrap(np.mean, table)
    expected = stats.bootstrap((table[:, 0],), np.mean, method="percentile", n_resamples=4000, random_state=0)
    assert found == statistics.bootstrap(np.mean, table)
    assert (found.low, found.high) == approx(tuple(expected.confidence_interval), abs=0.003)


@pytest.mark.parametrize(("questions", "p_value"), [(1, 1), (4, 0.125), (40, 0)])
def test_randomisation_needs_enough_questions(questions, p_value):
    ones = np.ones((questions, 1))
    assert statistics.randomisation(np.mean, ones, ones / 2) == approx(p_value, abs=0.02)


def test_the_questions_needed_find_the_gap_four_times_in_five():
    gap, *_ = statistics.paired([1] * 30 + [-1] * 20 + [0] * 150, [1.0] * 200)
    needed, chance = statistics.questions_needed(gap, 200), random.Random(0)
    prompts = (chance.choices([1, -1, 0], [30, 20, 150], k=needed) for _ in range(400))
    found = sum(statistics.mcnemar(gaps.count(1), gaps.count(-1)) < 0.05 for gaps in prompts)
    assert found / 400 == approx(0.8, abs=0.06)
    assert statistics.questions_needed(Estimate(0, -0.1, 0.1), 200) is None
