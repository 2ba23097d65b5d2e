"""An option of the wrong type is refused in the same words, from Python and from a study's file."""

import json
from pathlib import Path

import pytest

import apieval
from apieval import study
from apieval.options import OPTIONS

WRONG = {
    bool: ["false", 0, 1, [True]],
    int: ["5", 1.5, True, [5]],
    float: ["5", True, [["5"]]],
    str: [True, 1.5, [["a"]]],
    Path: [True, 1.5, [["a"]]],
}


@pytest.mark.parametrize("name", OPTIONS)
def test_every_option_refuses_other_types(home, name):
    for value in WRONG[OPTIONS[name].plain]:
        Path("s.toml").write_text(f"{name} = {json.dumps(value)}")
        with pytest.raises(apieval.UsageError, match=f"`{name}` takes") as from_python:
            apieval.evaluate(**{"model": "gpt-4.1", name: value})
        with pytest.raises(apieval.UsageError) as from_file:
            apieval.evaluate(study="s.toml")
        assert str(from_file.value) == f"s.toml: {from_python.value}"
    assert not (home / "cache").exists()


@pytest.mark.parametrize(
    "options",
    [
        {"study": 5},
        {"system": 5},
        {"model": {"a": "b"}},
        {"subject": {"Law"}},
        {"subject": [None]},
        {"header": {"X-Team": None}},
        {"param": {"a": {(1, 2): 3}}},
        {"name": b"x"},
        {"seed": 2**70},
    ],
    ids=str,
)
def test_what_only_python_can_write(home, options):
    with pytest.raises(apieval.UsageError, match=f"`{next(iter(options))}"):
        apieval.evaluate(**options)


def test_the_store_of_a_reading_function_is_checked_too(home):
    with pytest.raises(apieval.UsageError, match="`cache` takes a path"):
        apieval.runs(cache=5)


def test_natural_spellings_are_taken(home):
    given = {"model": ("a",), "benchmark": Path("e.csv"), "data": "d", "margin": 2, "param": {"n": None}, "seed": None}
    (spec,) = study.read(given).runs
    assert (spec.model.endpoint.model, spec.benchmark, spec.reading.data) == ("a", "e.csv", Path("d"))
    assert (repr(spec.asking.margin), spec.model.endpoint.param, spec.asking.seed) == ("2.0", ("n=null",), 0)
