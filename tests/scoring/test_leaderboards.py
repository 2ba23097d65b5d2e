import pytest

from apieval.scoring.leaderboards import leaderboards
from tests.reporting.results import questions, result
from tests.reporting.studies import chosen, marks

ITEMS = questions(4, ("Law", "Math"))
POPULATION = {"Law": 4, "Math": 4}


def run(model, items=ITEMS, answer="A", **settings):
    return result(model, items, [answer] * len(items), **settings).summary


def board(*summaries):
    (only,) = leaderboards(summaries)
    return only.rows


def marked(row):
    return list(map(str, row.marks))


@pytest.mark.parametrize(
    ("items", "settings", "mark"),
    [
        (ITEMS, {"data_hash": "abcdef0123"}, "other data: abcdef01"),
        (ITEMS[:4], {}, "other subjects: Law"),
        (ITEMS[1:], {}, "other data: d0"),
        (ITEMS[::2], {"population": POPULATION, "seed": 7}, "sample of 4, seed 7"),
        (ITEMS[:1], {"population": POPULATION}, "sample of 1, seed 0"),
    ],
)
def test_a_run_on_other_questions_is_marked_and_cannot_lead(items, settings, mark):
    rows = board(run("odd", items, "B", **settings), run("a"), run("b", seed=3))
    assert [(row.label, marked(row)) for row in rows] == [("a", []), ("b", []), ("odd", [mark])]


def test_subjects_of_equal_size_are_not_taken_for_each_other():
    assert [marked(row) for row in board(run("a", ITEMS[:4]), run("b", ITEMS[4:]))] == [[], ["other subjects: Math"]]


def test_equal_samples_are_comparable_even_beside_an_abandoned_full_run():
    samples = [run(name, ITEMS[::2], population=POPULATION, seed=name == "c") for name in "abc"]
    rows = board(run("full", answer=("pending", "")), *samples)
    assert [(row.label, bool(row.marks)) for row in rows] == [("a", 0), ("b", 0), ("c", 1), ("full", 1)]


def test_runs_of_one_model_are_named_by_what_differs():
    rows = board(
        run("m", id="1", prompt="cot"),
        run("m", id="2", prompt="5-shot", shots=3),
        run("m", id="3", config={"params": {"temperature": 0, "reasoning_effort": "high"}}),
        run("m", id="4", config={"provider": "vllm"}),
        run("m", id="5"),
        run("m", id="6", name="mine"),
        run("n", id="7"),
        run("n", id="8"),
        run("n", id="8"),
    )
    assert [row.label for row in rows] == [
        "m (cot)",
        "m (3-shot)",
        'm (zero-shot, openai, reasoning_effort="high")',
        "m (zero-shot, vllm)",
        "m (zero-shot, openai)",
        "mine",
        "n (7)",
        "n (8)",
    ]


def test_scores_under_different_metrics_never_share_a_leaderboard():
    assert len(leaderboards([run("a"), run("b", metrics=("macro-F1",))])) == 2


@pytest.mark.parametrize(("sampled", "answered"), [(5, 8), (5, 300), (120, 300)])
def test_a_finished_small_sample_does_not_lead_large_runs_that_were_stopped(sampled, answered):
    stopped = [chosen(name, "exam", marks(right, answered).ljust(400, ".")) for name, right in (("a", 2), ("b", 4))]
    sample = chosen("sample", "exam", "1" * sampled, population={"law": 400})
    rows = board(*(each.summary for each in (sample, *stopped)))
    assert [row.label for row in rows] == ["b", "a", "sample"]
    assert marked(rows[-1]) == [f"sample of {sampled}, seed 0"]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("tr:llama3:8b:quiz:zero-shot", "llama3:8b"),
        ("tr:quiz", "llama3:8b"),
        ("a:b:llama3:8b", "llama3:8b"),
        ("tuned:v2", "tuned:v2"),
    ],
)
def test_a_name_made_for_one_of_a_commands_runs_gives_way_to_the_model(name, label):
    assert board(run("llama3:8b", name=name))[0].label == label


def test_two_commands_names_tell_their_runs_apart():
    rows = board(run("m", id="1", name="before:quiz"), run("m", id="2", name="after:quiz"))
    assert [row.label for row in rows] == ["m (before)", "m (after)"]
