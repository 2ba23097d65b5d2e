from dataclasses import replace

import pytest

from apieval.benchmarks.suites import CATEGORIES
from apieval.reporting.document.terminal import show
from apieval.reporting.views.suites import suite_view, suites_view
from apieval.scoring.suites import summarise_suite
from apieval.summary import Figure
from tests.scoring import made


def result(benchmark, value, complete=True, metric="exact_match"):
    summary = made.result(made.answers(replace(made.CONFIG, model="[b]model"), 지리="A"), benchmark=benchmark).summary
    return replace(summary, complete=complete, score=Figure(metric, value, None, None, True))


def test_the_japanese_overall_is_a_mean_of_category_means(capsys):
    results = [result("jamp", 0.2), result("jnli", 0.4), result("mawps", 0.9), result("jsts", -0.5, metric="pearson")]
    summary = summarise_suite("japanese", results, ["jamp", "jnli", "mawps", "jsts", "mbpp"])
    assert summary.value == pytest.approx(0.6)
    assert [summary.categories[name].partial for name in ("NLI", "MR", "CG")] == [True, False, True]
    assert summary.reasons[0].startswith("no score for janli, jsem")
    show(suite_view(summary))
    shown = capsys.readouterr().out
    for words in "60.00 (partial)", "2 of 11 categories", "jamp, jnli", "[b]model":
        assert words in shown


def test_several_suites_take_a_line_each_and_share_what_they_lack(capsys):
    expected = ["kmmlu", "click"]
    whole = summarise_suite("korean", [result("kmmlu", 0.2), result("click", 0.4)], expected)
    short = summarise_suite("korean", [result("kmmlu", 0.5)], expected)
    show(suites_view([whole, replace(short, model="가"), replace(short, model="나")]))
    shown = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines() if line]
    assert shown[2].endswith("30.00 2 benchmarks") and shown[3].endswith("50.00 (partial) 1 benchmark")
    assert shown[5:] == ["Missing (가, 나) no score for click"]


@pytest.mark.parametrize(
    ("metric", "value", "partial"),
    [("comet_wmt22", (10 * 0.5 + 0.9) / 11, False), ("bleu_ja", 0.5, True), ("comet (mine 0a1b2c3d)", 0.5, True)],
)
def test_only_the_leaderboards_comet_completes_the_overall(metric, value, partial):
    results = [
        result(task, 0.9, metric=metric) if category == "MT" else result(task, 0.5)
        for category, tasks in CATEGORIES.items()
        for task in tasks
    ]
    summary = summarise_suite("japanese", [*results, result("jsts", 0.1, complete=False)], ["jsts", "jhumaneval"])
    assert (summary.value, summary.partial) == (pytest.approx(value), partial)
    assert any("COMET" in reason and "alt-j-to-e" in reason for reason in summary.reasons) == partial


@pytest.mark.parametrize(
    ("second", "value", "partial"),
    [
        ([result("b", 0.5)], 0.75, False),
        ([result("b", 0.5, False)], 0.75, True),
        ([result("b", None, False)], 1, True),
        ([], 1, True),
    ],
)
def test_the_korean_mean_is_partial_unless_every_member_is_whole(second, value, partial):
    summary = summarise_suite("korean", [result("a", 1), *second], ["a", "b"])
    assert (summary.value, summary.partial) == (value, partial)
