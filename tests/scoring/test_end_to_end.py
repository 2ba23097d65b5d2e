"""Sampling, scoring and comparison through the command line, against the fake provider."""

import itertools

from pytest import approx

from tests.conftest import oracle


def knows_law(prompt):
    return oracle(prompt) if "Law test" in prompt else "ABCD"["ABCD".index(oracle(prompt)) - 1]


def test_a_sample_is_weighted_back_and_a_larger_one_reuses_it(cli, fake, kmmlu):
    fake.answer = knows_law
    run = ["run", *fake.options("anthropic"), *kmmlu, "--json"]
    small = cli(*run, "--limit", 6).json
    assert small["accuracy"] == approx({"macro": 1 / 3, "micro": 30 / 60})
    assert (small["counts"]["correct"], small["interval"]) == (2, "sample")
    loose, tight = (cli(*run, "--margin", margin).json for margin in (20, 10))
    assert tight["requests"]["cached"] == loose["items"] > loose["requests"]["cached"] == 6
    assert tight["interval"] == "margin"
    assert 1 / 3 - 0.1 <= tight["score"]["low"] < 1 / 3 < tight["score"]["high"] <= 1 / 3 + 0.1
    assert cli("score", "--json").json["score"] == tight["score"]


def test_rotation_tells_knowledge_from_a_favourite_label(cli, fake, kmmlu):
    fake.answer = lambda prompt: oracle(prompt) if "Law test" in prompt else "A"
    found = cli("run", *fake.options("anthropic"), *kmmlu, "--rotate", "--limit", 12, "--json").json
    assert (found["items"], found["requests"]["sent"]) == (12, 48)
    assert [found["rotation"][key]["value"] for key in ("strict", "mean")] == approx([1 / 3, 1 / 2])


def test_the_majority_of_samples_stands(cli, fake, kmmlu):
    turn = itertools.count()
    fake.answer = lambda prompt: oracle(prompt) if next(turn) else "글쎄요"
    found = cli("run", *fake.options("anthropic"), *kmmlu, "--samples", 3, "--limit", 3, "--json").json
    assert (found["score"]["value"], found["votes"]["single"]) == approx((1, 8 / 9))


def test_replies_can_be_inspected_and_read_by_a_pattern(cli, fake, kmmlu):
    fake.answer = lambda prompt: f"정답: {oracle(prompt)}" if "Law test" in prompt else oracle(prompt)
    cli("run", *fake.options("anthropic"), *kmmlu)
    assert "정답: ⟦B⟧" in cli("show", "--item", "Law/1").out
    found = cli("score", "--pattern", "^([A-D])$", "--json").json
    assert found["changes"]["transitions"] == [{"before": "correct", "after": "unparsed", "count": 30}]
    refused = cli("score", "--pattern", "(")
    assert refused.code == 2 and "--pattern" in refused.err


def test_cot_is_compared_with_a_direct_run(cli, fake, kmmlu):
    run = ["run", *fake.options("anthropic"), *kmmlu, "--json"]
    fake.answer = knows_law
    cli(*run, "--name", "direct")
    fake.answer = lambda prompt: f"보기를 하나씩 살펴보면 맞는 것은 하나뿐입니다.\n정답: {oracle(prompt)}"
    assert cli(*run, "--prompt", "cot", "--name", "steps").json["reasoning"]["share"] == 1
    found = cli("compare", "steps", "direct", "--json").json
    assert (found["difference"], found["p_value"]) == approx((0.5, 2 * 0.5**30))
    assert [name for name, gap in found["subjects"].items() if gap["real"]] == ["Accounting", "Biology"]
    assert "steps is ahead of direct by 66.67 points" in cli("compare", "steps", "direct").out
