from dataclasses import replace
from itertools import product

from hypothesis import given
from hypothesis import strategies as st

from apieval.naming import Name, which
from apieval.reporting.progress import MOST_MODELS, Progress
from apieval.reporting.views.parts import extremes
from apieval.reporting.views.shared_notes import said_once
from apieval.running.events import Planned, Sending, Started
from apieval.sending.tally import Tally
from apieval.types import Reply
from tests.scoring.made import CONFIG, answers, completion, item, result, run_of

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
    notes = {run: [] for run in RUNS}
    for run, unread in ((RUNS[0], 3), (RUNS[3], 12), (RUNS[6], 9)):
        notes[run] = result(answers(지리=["글쎄요"] * unread + ["A", "A", "B"] * 6), id=run.run).summary.warnings
    ((note, about),) = said_once(notes)
    assert about == "b1"
    assert str(note) == (
        "3–12 of 21–30 questions (14.3%–40.0%) had no clear answer, and are counted as wrong. The worst is m2 on b1. "
        f"See them with: apieval show {RUNS[3].run} --status unparsed"
    )


def test_a_number_in_a_name_is_never_merged():
    replies = (Reply("A", model=name) for name in ("gpt-4.1", "gpt-5"))
    notes = {
        run: result([completion(item(), reply)]).summary.warnings for run, reply in zip(RUNS, replies, strict=False)
    }
    assert [note for note, _ in said_once(notes)] == [note for (note,) in notes.values()]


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
    assert (found["Strongest"], found["Weakest"]) == (("잘함 83.33",), ("못함 16.67",))
    assert "only 6 questions" in found[""]
