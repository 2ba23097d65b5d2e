import pytest

from apieval.scoring import average, leaders, paired
from apieval.summary import Estimate
from tests.reporting.studies import chosen, drawn, judged, marks
from tests.scoring.average_coverage import STUDIES, coverage, false_gaps


def term(result, highest=1):
    score = result.summary.score
    return average.term(paired.item_scores(result), Estimate(score.value, score.low, score.high), highest)


def width(*results):
    found = average.average([term(result) for result in results], [1 / len(results)] * len(results))
    return found.high - found.low


@pytest.mark.parametrize("name", ["three benchmarks", "two prompts on one benchmark", "a benchmark and a part of it"])
def test_the_interval_holds_the_true_average_and_equal_models_are_not_told_apart(name):
    assert 0.92 <= coverage(STUDIES[name], 300) <= 0.985
    assert false_gaps(STUDIES[name], 100) <= 0.08


def test_shared_questions_taken_for_independent_would_fail_that():
    assert coverage(STUDIES["two prompts on one benchmark"], 300, as_independent=True) < 0.9


def test_the_same_answers_twice_are_no_more_evidence_than_once():
    answers = drawn(0.6, 200)
    once = chosen("m", "exam", answers)
    assert width(once, chosen("m", "exam", answers, prompt="cot")) == pytest.approx(width(once))
    assert width(once, chosen("m", "other", answers)) == pytest.approx(width(once) / 2**0.5)


def test_a_translation_shares_its_questions():
    answers = drawn(0.6, 200)
    korean, english = chosen("m", "ko", answers, twin="en"), chosen("m", "en", answers, twin="ko")
    assert width(korean, english) == pytest.approx(width(korean))


def test_equal_grades_leave_some_doubt():
    found = average.average([term(judged("m", "talk", [10] * 42), 10)], [1])
    assert found.value == found.high == 1 and 0.9 < found.low < 0.95


@pytest.mark.parametrize("metric", ["micro accuracy", "macro-F1"])
def test_on_one_benchmark_the_test_agrees_with_compare(metric):
    ahead, behind = (chosen("m", "exam", drawn(0.7 - seed / 15, 300, seed), metrics=(metric,)) for seed in (0, 1))
    exact = paired.gap(paired.item_scores(ahead), paired.item_scores(behind)).p_value
    assert 0.001 < exact < 0.9
    assert average.lead([term(ahead)], [term(behind)], [1]) == pytest.approx(exact, rel=0.3)


def test_a_second_prompt_with_the_same_answers_makes_no_gap_real():
    ahead, behind = (term(chosen("m", "exam", marks(right))) for right in (105, 100))
    assert average.lead([ahead] * 2, [behind] * 2, [0.5] * 2) == pytest.approx(average.lead([ahead], [behind], [1]))


def test_ranks_are_corrected_for_every_pair():
    ranks = leaders.ranks([0.5, 0.7, 0.7, 0.6], lambda ahead, behind: {0: 0.001, 3: 0.02}[behind])
    assert [(rank.best, rank.tied) for rank in ranks] == [(False, False), (True, False), (True, False), (False, True)]
    assert (ranks[0].p_value, ranks[3].p_value) == pytest.approx((0.006, 0.1))
