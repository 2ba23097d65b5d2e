from dataclasses import replace
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from apieval.reporting.grouping import Name, remarks, which
from apieval.reporting.progress import MOST_MODELS, Progress
from apieval.reporting.terminal.parts import extremes
from apieval.running.events import Planned, Sending, Started
from apieval.sending.tally import Tally
from tests.scoring.made import CONFIG, answers, result, run_of

RUNS = [Name(f"{at:012x}", *pair, "cot") for at, pair in enumerate(product(["m1", "m2", "m3"], ["b1", "b2", "b3"]))]


@given(st.sets(st.sampled_from(RUNS), min_size=1, max_size=len(RUNS) - 1))
def test_the_words_for_some_runs_stand_for_exactly_those(chosen):
    meant = set()
    for part in which(chosen, RUNS).split("; "):
        model, _, listed = part.rpartition(" on ")
        words = listed.split(", ")
        meant |= {run for run in RUNS if model in ("", run.model) and {run.model, run.benchmark} & set(words)}
    assert meant == chosen


def test_most_of_many_runs_are_named_by_the_rest():
    runs = [Name(str(at), "m", f"benchmark-{at}", "cot") for at in range(12)]
    assert which(runs[1:], runs) == "all runs except m on benchmark-0"


def test_runs_that_look_alike_are_told_apart():
    plain, twin, other = Name("a", "m", "b", "cot"), Name("b", "m", "b", "cot"), Name("c", "m", "b", "5-shot")
    assert [which([run], [plain, twin, other]) for run in (twin, other)] == ["m on b in run b", "m on b 5-shot"]


def test_numbers_become_ranges_and_the_command_is_for_the_worst_run():
    def said(run, count, share):
        return run, f"{count} of 1,000 went wrong ({share}%) in v1.5. See them with: apieval show {run.run} --limit 3"

    (remark,) = remarks([said(RUNS[0], 30, "3.0"), said(RUNS[3], 125, "12.5"), said(RUNS[6], 90, "9.0")], RUNS)
    assert remark.about == "b1"
    assert remark.text == (
        "30–125 of 1,000 went wrong (3.0%–12.5%) in v1.5. The worst is m2 on b1. "
        f"See them with: apieval show {RUNS[3].run} --limit 3"
    )


def test_a_number_in_a_name_is_never_merged():
    said = [(RUNS[0], "It answered as gpt-4.1."), (RUNS[1], "It answered as gpt-5.")]
    assert [remark.text for remark in remarks(said, RUNS)] == [text for _, text in said]


def test_progress_stays_short_and_counts_what_later_rounds_will_send():
    base, progress = run_of(answers(지리="A")), Progress()
    runs = [replace(base, id=str(at), configs=(replace(CONFIG, model=f"m{at % 20}"),)) for at in range(100)]
    progress.hear(Started([Planned(run, ["answer"] * 50) for run in runs]))
    for run in runs:
        progress.hear(Sending(run, 4, Tally(paid=0.01), "USD"))
    overall, first, *rest = progress.frame()
    assert (overall, first) == ("100 runs: 0/5,000  0 retries  $1.00", "  m0: 0/250  0 retries  $0.0500")
    assert len(rest) == MOST_MODELS


def test_the_ends_of_a_ranking_leave_out_tiny_subjects_and_ties():
    subjects = {f"보통{at}": "AAABBB" for at in range(7)} | {"잘함": "AAAAAB", "못함": "ABBBBB", "한 문제": "B"}
    found = dict(extremes(result(answers(**subjects)).summary))
    assert (found["Strongest"], found["Weakest"]) == ("잘함 83.33", "못함 16.67")
    assert "only 6 questions" in found[""]
