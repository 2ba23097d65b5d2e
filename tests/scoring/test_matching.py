from dataclasses import replace

import pytest

from apieval.errors import UsageError
from apieval.scoring import gate
from apieval.scoring.matching import match
from tests.scoring.made import CONFIG, answers, run_of

RUN = run_of(answers(지리="A"))


def study(*cells):
    """Each cell is "label=model benchmark prompt", and is its run's id. All but the model may be left out."""
    runs = []
    for cell in cells:
        who, benchmark, prompt = [*cell.split(), "", ""][:3]
        label, _, model = who.rpartition("=")
        named, _, benchmark = benchmark.rpartition("=")
        fields = {"label": label, "benchmark_label": named, "benchmark": benchmark or "exam", "prompt": prompt}
        runs.append(replace(RUN, id=cell, configs=(replace(CONFIG, model=model),), **fields))
    return runs


@pytest.mark.parametrize(
    ("ours", "theirs", "partners"),
    [
        (["step-9 a", "step-9 b"], ["step-2 b", "step-2 a"], [1, 0]),
        (["step-9", "rival"], ["rival", "step-2"], [1, 0]),
        (["Big=x2", "Small=y2"], ["Small=y1", "Big=x1"], [1, 0]),
        (["Now=x3", "Before=x2"], ["Before=x1", "Now=x2"], [1, 0]),
        (["One=x", "Two=y"], ["Second=y", "First=x"], [1, 0]),
        (["gpt-4.1", "gpt-4o"], ["gpt-4o-2024-08-06", "gpt-4.1-2025-04-14"], [1, 0]),
        (["x a cot", "x b cot"], ["x a plain", "x b plain"], [0, 1]),
        (["x a cot", "x a brief"], ["y a cot", "y a plain"], [0, None]),
        (["x Law=a p", "x Math=a p"], ["y Math=a p", "y Law=a p"], [1, 0]),
        (["x Exam=v2.csv p", "x b p"], ["y Exam=v1.csv p"], [0, None]),
        (["x", "new"], ["x"], [0, None]),
    ],
)
def test_runs_are_paired_by_model_benchmark_and_prompt(ours, theirs, partners):
    found = match(study(*ours), study(*theirs))
    expected = {one: theirs[at] for one, at in zip(ours, partners, strict=True) if at is not None}
    assert {one.id: other.id for one, other in found.pairs} == expected
    assert [run.id for run in found.only_first] == [one for one in ours if one not in expected]
    assert [run.id for run in found.only_second] == [other for other in theirs if other not in expected.values()]


@pytest.mark.parametrize(
    ("ours", "theirs", "words"),
    [
        (["x2", "y2"], ["x1", "y1"], "which models"),
        (["x"], ["y", "z"], "which models"),
        (["x a cot", "x a plain"], ["y a"], "which runs"),
        (["x Law=a p", "x Math=a p"], ["y a p"], "which runs"),
        (["x a", "x b"], ["x c"], "share no benchmark"),
    ],
)
def test_a_pairing_is_never_guessed(ours, theirs, words):
    with pytest.raises(UsageError, match=words):
        match(study(*ours), study(*theirs))


def test_a_new_checkpoint_beside_the_old_one_is_not_passed_untested():
    (problem,) = gate.unchecked(match(study("step-2", "step-9"), study("step-2")))
    assert "step-9 with nothing" in problem
