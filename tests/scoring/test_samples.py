import json
from itertools import combinations, repeat
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.scoring.samples import allow_for_unseen, pass_at, sizes
from apieval.summary import Estimate


@given(st.lists(st.booleans(), min_size=1, max_size=8), st.data())
def test_pass_at_k_is_the_share_of_subsets_that_hold_a_right_sample(samples, data):
    k = data.draw(st.integers(1, len(samples)))
    subsets = [any(subset) for subset in combinations(samples, k)]
    assert pass_at(k, len(samples), sum(samples)) == pytest.approx(sum(subsets) / len(subsets))


@pytest.mark.parametrize("k", [1, 2, 4, 6])
def test_pass_at_k_is_unbiased(k):
    drawn, p = 6, 0.3
    chances = [comb(drawn, right) * p**right * (1 - p) ** (drawn - right) for right in range(drawn + 1)]
    expected = sum(chance * pass_at(k, drawn, right) for right, chance in enumerate(chances))
    assert expected == pytest.approx(1 - (1 - p) ** k)


def test_k_is_one_each_power_of_two_and_the_number_of_samples():
    assert (sizes(2), sizes(5), sizes(8)) == ([1, 2], [1, 2, 4, 5], [1, 2, 4, 8])


def test_scores_that_hardly_vary_still_allow_for_questions_not_seen():
    narrow = Estimate(0.99, 0.985, 0.995)
    assert allow_for_unseen(narrow, questions=30, unasked=1).low < 0.91
    assert allow_for_unseen(narrow, questions=30, unasked=0) == pytest.approx(narrow)


def test_answers_that_cannot_be_voted_on_get_avg_and_pass_at_k(cli, fake, home):
    asked = {"instruction_id_list": ["punctuation:no_comma"], "kwargs": [{}]}
    rows = [json.dumps({"key": prompt, "prompt": prompt} | asked) for prompt in ("once", "never")]
    (home / "train.jsonl").write_text("\n".join(rows), encoding="utf-8")
    replies = {"once": iter(["가, 나", "가 나", "가, 나", "가, 나"]), "never": repeat("가, 나")}
    fake.answer = lambda prompt: next(replies[prompt])
    found = cli("run", *fake.options(), "--benchmark", "ifeval-ko", "--data", home, "--samples", 4, "--json").json
    passes = found["samples"]["pass"]
    assert {each["k"]: each["value"] for each in passes} == pytest.approx({1: 1 / 8, 2: 1 / 4, 4: 1 / 2})
    assert found["samples"]["avg"]["value"] == pytest.approx(1 / 8)
    assert all(each["low"] < each["value"] < each["high"] for each in passes)
