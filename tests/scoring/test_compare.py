import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from apieval.errors import UsageError
from apieval.scoring.compare import compare
from apieval.serialise import to_json
from tests.scoring.made import CONFIG, answers, completion, item, recording, result, text_item

OTHER = replace(CONFIG, model="model-b")


def compared(first, second, other=None, **fields):
    found = to_json(compare(result(first, **fields), result(second, **{"id": "run-b", **fields, **(other or {})})))
    json.dumps(found, allow_nan=False)
    return found


def test_a_real_gap_is_first_minus_second():
    found = compared(answers(지리="B" * 12 + "AA" + "A" * 6), answers(OTHER, 지리="A" * 12 + "BB" + "A" * 6))
    assert found["difference"] == found["score"]["difference"] == approx(-0.5)
    assert found["p_value"] == approx(stats.binomtest(2, 14).pvalue)
    assert found["correct"] == {"both": 6, "first": 2, "second": 12, "neither": 0}
    assert found["conclusion"] == (
        "model-b is ahead of model-a by 50.00 points of macro accuracy, and the gap is real (p = 0.013)."
    )
    assert (found["real"], found["questions_needed"], found["warnings"]) == (True, None, [])


def test_an_uncertain_gap_says_how_many_questions_would_settle_it():
    found = compared(answers(지리="AAAB" + "A" * 16), answers(OTHER, 지리="BBBA" + "A" * 16))
    assert not found["real"]
    assert f"about {found['questions_needed']} questions would show it, and there are only 20" in found["conclusion"]


def test_a_run_does_not_differ_from_itself():
    asked = answers(지리="AAB", 역사="AB")
    found = to_json(compare(result(asked), result(asked)))
    assert (found["difference"], found["p_value"], found["settings"]) == (0, 1, [])
    assert "same run" in found["warnings"][0]
    assert found["low"] < 0 < found["high"]
    assert "no gap" in found["conclusion"]


@given(st.lists(st.tuples(st.sampled_from("가나다"), st.sampled_from("AB"), st.sampled_from("AB")), min_size=1))
def test_swapping_the_runs_mirrors_the_result(rows):
    sides = [[completion(item(at, row[0]), row[side]) for at, row in enumerate(rows)] for side in (1, 2)]
    forth, back = compared(*sides), compared(sides[1][::-1], sides[0])
    for one, other in ((forth, back), (forth["score"], back["score"])):
        assert -1 <= one["low"] <= one["difference"] <= one["high"] <= 1
        assert (one["difference"], one["low"], one["p_value"]) == approx(
            (-other["difference"], -other["high"], other["p_value"])
        )


def test_the_headline_weighs_subjects_equally():
    found = compared(answers(큰="A" * 18, 작은="AA"), answers(큰="A" * 18, 작은="BB"))
    assert (found["difference"], found["score"]["difference"]) == approx((0.1, 0.5))


def test_subjects_are_corrected_for_their_number():
    same = {f"s{at}": "AB" for at in range(3)}
    found = compared(answers(크게="A" * 12, 조금="A" * 6, **same), answers(크게="B" * 12, 조금="B" * 6, **same))
    assert [name for name, gap in found["subjects"].items() if gap["real"]] == ["크게"]
    assert found["subjects"]["조금"]["p_value"] < 0.05 < found["subjects"]["조금"]["p_adjusted"] == approx(4 / 32)


def test_only_the_same_questions_answered_by_both_are_paired():
    second = [*answers(지리=["B", "!failed", "글쎄요"]), completion(item(3, gold=1), "A"), completion(item(9), "A")]
    found = compared(answers(지리="AAAA"), second)
    assert (found["items"], found["difference"]) == (2, 1)
    assert all(words in " ".join(found["warnings"]) for words in ("Left out: 1 question", "Only the 2", "no readable"))


@pytest.mark.parametrize(
    ("second", "other", "words"),
    [
        (answers(역사="A"), {}, "different questions"),
        (answers(지리=["!pending"]), {}, "no answers yet"),
        (answers(역사="A"), {"benchmark": "click"}, "the other of click"),
        ([completion(item(gold=2), "A")], {}, "the data differs"),
    ],
)
def test_runs_with_nothing_in_common_are_refused(second, other, words):
    with pytest.raises(UsageError, match=words):
        compared(answers(지리="A"), second, other)


def test_cot_against_a_direct_run_is_named_by_prompt():
    cot = {"prompt": "cot", "prompt_hash": "other"}
    longer = replace(CONFIG, params={"temperature": 0, "max_tokens": 900})
    found = compared(answers(지리="AB"), answers(longer, 지리="AA"), cot)
    assert found["conclusion"].startswith("model-a (cot) is ahead of model-a (zero-shot)")
    assert [each["setting"] for each in found["settings"]] == ["prompt", "prompt_hash", "params.max_tokens"]
    assert found["warnings"] == []
    assert "both the model and how" in compared(answers(지리="AB"), answers(OTHER, 지리="AA"), cot)["warnings"][0]


def test_macro_f1_is_compared_by_resampling():
    def side(every):
        return [completion(item(at, gold=at % 2), "AB"[(at + (at % every == 0)) % 2]) for at in range(60)]

    found = compared(side(59), side(3), metrics=("macro-F1",))
    score = found["score"]
    assert score["first"] == result(side(59), metrics=("macro-F1",)).summary.score.value
    assert 0 < score["low"] < score["difference"] == approx(score["first"] - score["second"])
    assert (score["test"], found["real"], found["accuracy"]["test"]) == ("randomisation", True, "exact McNemar")


def test_free_text_has_a_paired_comparison_and_no_accuracy():
    first, second = (
        [completion(text_item(at, "東京"), reply) for at, reply in enumerate(replies)]
        for replies in (["東京"] * 20, ["東京都", "東京"] * 10)
    )
    found = compared(first, second, metrics=("char_f1",))
    assert found["difference"] is found["p_value"] is found["correct"] is None
    assert 0 < found["score"]["low"] < found["score"]["difference"] == approx(0.1)
    assert found["real"]
    assert not compared(first[:1], second[:1], metrics=("char_f1",))["real"]
    with pytest.raises(UsageError, match="scored by char_f1"):
        compared(first, second, {"metrics": ("set_f1",)}, metrics=("char_f1",))


def test_recordings_give_scipys_figures(shared):
    sides = [result(recording(shared, name)) for name in ("gpt-4.1-2025-04-14", "gpt-4o-240513-5shot")]
    first, second = (np.array([each.status == "correct" for each in side.item_results], float) for side in sides)
    found = to_json(compare(*sides))
    assert found["p_value"] == approx(stats.binomtest(sum(first > second), sum(first != second)).pvalue, rel=1e-9)
    assert (found["low"], found["high"]) == approx(
        tuple(stats.ttest_rel(first, second).confidence_interval()), abs=1e-5
    )
