import numpy as np
import pytest
from pytest import approx
from scipy import stats

from apieval.scoring import paired, statistics
from apieval.scoring.compare import compare
from tests.scoring.made import answers, completion, item, result, text_item


@pytest.mark.parametrize("metric", ["macro accuracy", "micro accuracy", "macro-F1"])
def test_sheets_give_the_gap_that_compare_gives(metric):
    first = result(answers(지리="AAABAAAB", 역사=["A", "!failed", "A"]), metrics=(metric,))
    second = result(answers(역사="BAB", 지리="BBABAB"), metrics=(metric,))
    found = paired.gap(paired.item_scores(first), paired.item_scores(second))
    assert found == compare(first, second).score
    assert found.n == 8


def test_runs_that_do_not_compare_have_no_gap():
    ours = paired.item_scores(result(answers(지리="A")))
    assert paired.gap(ours, paired.item_scores(result([completion(item(gold=2), "A")]))) is None
    assert paired.gap(ours, paired.item_scores(result(answers(지리="A"), metrics=("macro-F1",)))) is None


def test_a_sheet_keeps_no_text():
    found = paired.item_scores(result([completion(text_item(0, "東京"), "東京都")], metrics=("char_f1",)))
    assert "東京" not in repr(found)
    assert found.by_subject() == {"qa": [(0.8,)]}


def test_many_questions_are_resampled_in_blocks_to_the_same_effect():
    random = np.random.default_rng(1)
    first, second = random.random((2, 20_000, 1))
    gap, p_value, _ = statistics.resampled(np.mean, first, second)
    exact = stats.ttest_rel(first[:, 0], second[:, 0])
    assert gap.value == approx(first.mean() - second.mean())
    assert (gap.low, gap.high) == approx(tuple(exact.confidence_interval()), abs=0.001)
    assert p_value == approx(exact.pvalue, abs=0.06)


def test_a_plain_gap_can_pass_a_correction_for_many_tests():
    first = np.random.default_rng(1).random((80, 1))
    assert statistics.randomisation(np.mean, first, first / 2) < 0.05 / 1000
