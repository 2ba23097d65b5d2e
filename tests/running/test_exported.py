"""Every metric is the same from an export as from the run."""

import io
from dataclasses import replace

import pytest

from apieval.comparing.command import compare_sides
from apieval.errors import UsageError
from apieval.reporting import exports
from apieval.scoring.compare import compare
from tests.running.test_comparing import as_released
from tests.scoring.made import completion, item, result, text_item


def choices(shift):
    questions = (item(at, "가나"[at % 2], gold=at % 3, weight=1.0 + at % 4) for at in range(12))
    return [
        completion(each, ["A", "B", "C", "글쎄요", "!refused"][at * shift % 5]) for at, each in enumerate(questions)
    ]


def texts(shift):
    return [completion(text_item(at, str(at % 5)), f"{at * shift % 7}") for at in range(12)]


def saved(folder, found, write=exports.write_jsonl, change=list):
    stream = io.BytesIO()
    write(change(exports.records(found)), stream)
    path = folder / f"{found.run.id}.txt"
    path.write_bytes(stream.getvalue())
    return path


@pytest.mark.parametrize(("write", "change"), [(exports.write_jsonl, list), (exports.write_csv, as_released)])
@pytest.mark.parametrize(
    ("metric", "made"),
    [
        ("weighted accuracy", choices),
        ("macro-F1", choices),
        ("char_f1", texts),
        ("exact_match", texts),
        ("pearson", texts),
    ],
)
def test_a_file_gives_the_gap_of_its_run(tmp_path, metric, made, write, change):
    first, second = (result(made(shift), id=f"run-{shift}", metrics=(metric,)) for shift in (1, 2))
    expected = compare(first, second).score
    assert expected.difference
    assert compare_sides(saved(tmp_path, first, write, change), second, None).found.score == expected


def test_the_order_of_a_records_options_does_not_matter(tmp_path):
    def reordered(records):
        return [each | {"options": dict(reversed(each["options"].items()))} for each in records]

    labels = ("서", "부", "대", "광")
    found = result([completion(item(at, gold=at % 4, labels=labels), "부") for at in range(8)], metrics=("macro-F1",))
    score = compare_sides(saved(tmp_path, found, change=reordered), found, None).found.score
    assert (score.n, score.difference) == (8, 0)


def test_two_files_of_free_text_that_name_no_metric_are_refused(tmp_path):
    path = saved(tmp_path, result(texts(1), metrics=("char_f1",)), change=as_released)
    with pytest.raises(UsageError, match="does not name its metric"):
        compare_sides(path, path, None, tolerance=0)


def test_runs_are_compared_by_a_metric_that_both_have():
    first = result(texts(1), metrics=("set_f1", "char_f1"))
    found = compare(first, replace(first, run=replace(first.run, id="run-b", metrics=("char_f1",))))
    assert found.score.metric == "char_f1"
    assert "compared by char_f1" in str(found.warnings[0])
