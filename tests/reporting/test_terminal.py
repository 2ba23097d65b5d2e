from dataclasses import replace
from functools import partial

import pytest
from rich.cells import cell_len

from apieval import notes
from apieval.comparing.command import Compared
from apieval.grading.outcomes import changes, compile_pattern, grade_items
from apieval.reporting import console
from apieval.reporting.document import terminal
from apieval.reporting.views.comparison import comparison_view
from apieval.reporting.views.leaderboards import runs_view
from apieval.reporting.views.replies import show_item_result
from apieval.reporting.views.result import changes_view, result_view
from apieval.scoring.compare import compare
from apieval.summary import Cost, Requests, Tokens
from apieval.types import Cited, Message, Reply
from tests.scoring.made import CONFIG, answers, completion, item, result, text_item

LONG = "철도 및 자동차 공학과 아주 길어서 한 줄에 들어가지 않는 과목의 이름"
HOSTILE = "[bold]:smile:\x1b[2J\ud83d"
DETAILS = partial(result_view, details=True)
SPEND = {"requests": Requests(3, 1), "tokens": Tokens(1200, 4), "cost": Cost(0.5, 2.0, 1.5, "USD", 2.0)}
QUESTION = partial(show_item_result, origins={})


@pytest.fixture
def screen(capsys, monkeypatch):
    """What a view, or a function that prints, shows at 80 columns, with runs of spaces closed up."""
    monkeypatch.setattr(console.out, "_width", 80)

    def printed(show, shown):
        terminal.show(show(shown) or [])
        output, printed.errors = capsys.readouterr()
        assert "\x1b" not in output
        assert max(map(cell_len, output.splitlines())) <= 80
        return " ".join(output.split())

    return printed


def test_a_result_has_its_figures_baselines_and_record(screen):
    cited = (Cited("Human", 0.626, "a paper", {"지리": 0.9}),)
    found = result(
        answers(**{LONG: "AAAB", "지리": ["A", "글쎄요"]}),
        cited=cited,
        prompt_hash="f00d",
        notes=(notes.text("Mind."),),
    )
    text = screen(DETAILS, replace(found.summary, **SPEND))
    for words in (
        "4 75.00 30.06 to 95.44",
        "지리 2 50.00 9.45 to 90.55 90.00",
        "Score 62.50 macro accuracy",
        "Micro accuracy 66.67 30.00 to 90.32",
        "random guessing 25.00, always answering A 100.00",
        "Human a paper 62.60",
        "A 66.7% 100.0%",
        "6: 4 correct, 1 wrong Unread 1 (16.7%), counted as wrong: 1 unparsed",
        "hash f00d",
        "$0.50 paid now, $2.00 in all, $1.50 saved",
        "Note Mind.",
    ):
        assert words in text
    assert "Warning" in screen.errors and "Warning" not in text


def test_one_subject_is_shown_beside_its_own_published_score(screen):
    found = result(answers(지리="AB"), cited=(Cited("Human", 0.626, "a paper", {"지리": 0.9}),))
    assert "Human, 지리 a paper 90.00" in screen(DETAILS, found.summary)


def test_an_empty_run_and_an_unknown_price_say_so(screen):
    cost = Cost(None, None, None, None, None)
    text = screen(result_view, replace(result(answers(지리=["!pending"])).summary, cost=cost))
    assert "Score none yet Questions 0 of 1 answered. Not in the score: 1 pending Cost unknown" in text


@pytest.mark.parametrize(("total", "at_most", "shown"), [(2.0, 2.0, False), (2.0, 3.0, True), (None, 3.0, True)])
def test_the_most_that_a_run_may_have_cost_is_shown_where_it_is_more(screen, total, at_most, shown):
    found = replace(result(answers(지리="A")).summary, cost=replace(SPEND["cost"], total=total, at_most=at_most))
    assert ("at most $" in screen(result_view, found)) is shown
    assert ("up to $3.00" in screen(runs_view, [found])) is shown


def test_a_margins_interval_is_labelled_apart(screen):
    found = result(answers(지리="AB" * 20), population={"지리": 1000}, margin=16)
    assert "full set of 1,000 questions" in screen(result_view, found.summary)
    assert "From --margin" in screen(runs_view, [found.summary])


def test_rotations_votes_and_reasoning_are_shown(screen):
    reply = "수도는 정부가 있는 도시이므로 서울이 맞습니다. 따라서 정답: A"
    asked = [completion(item(), reply, shift=shift, sample=sample) for shift in range(4) for sample in range(2)]
    text = screen(DETAILS, result(asked, rotate=True, samples=2, cot=True).summary)
    for words in (
        "over rotations (macro) 25.00",
        "correct in every rotation (macro) 0.00",
        "2 samples, 100.0% unanimous",
        "100.0% in Korean",
    ):
        assert words in text


def test_a_correlation_is_not_shown_in_points(screen):
    asked = [completion(text_item(at, str(at)), reply) for at, reply in enumerate("0213")]
    text = screen(result_view, result(asked, metrics=("pearson",)).summary)
    assert "0.800 pearson" in text and "correct" not in text


def test_the_closing_table_ranks_runs_and_marks_incomplete_ones(screen):
    runs = [
        result(answers(지리=["!pending"]), name="빈 실행", id="run-0"),
        result(answers(지리=["B", "글쎄요", "A", "A"]), id="run-b"),
        result(answers(replace(CONFIG, model="an-organisation/a-very-long-model-name-32B-Instruct"), 지리="AAAB")),
    ]
    text = screen(partial(runs_view, brief=True), [replace(run.summary, **SPEND) for run in runs])
    assert (
        text.index("75.00 30.06 to 95.44 0.0% $2.00") < text.index("50.00 15.00 to 85.00 25.0%") < text.index("빈 실행")
    )
    assert "exam, macro accuracy, zero-shot" in text
    assert "a Not ranked, as the run is incomplete" in text


def test_a_suites_runs_share_one_table(screen):
    runs = [result(answers(지리="AB"), benchmark=name, id=f"run-{name}").summary for name in ("kmmlu", "click")]
    text = screen(runs_view, runs)
    assert text.startswith("macro accuracy, model-a, zero-shot, n = 2 Benchmark Run Score")
    assert text.count("95% interval") == 1 and "click run-click 50.00" in text


def test_a_comparison_ends_on_its_conclusion(screen):
    first = result(answers(**{LONG: "A" * 12, "지리": "AB"}))
    comparison = compare(first, result(answers(**{LONG: "B" * 12, "지리": "AB"}), id="run-b", prompt="cot"))
    text = screen(comparison_view, Compared(comparison))
    assert "prompt zero-shot cot" in text and "1 of 2" in text and "100.00 0.00 +100.00" in text
    assert text.endswith(comparison.conclusion)


def test_changes_are_counted_and_the_first_ones_listed(screen):
    asked = answers(지리=["정답: A"] * 12)
    found = result(asked)
    text = screen(changes_view, changes(found.item_results, grade_items(found.run, asked, {}, compile_pattern("^A"))))
    assert "correct unparsed 12" in text and "지리/0 correct (A) unparsed" in text and "and 2 more" in text


def test_a_question_is_shown_with_its_prompt_and_the_span_marked(screen):
    asked = completion(item(), Reply(f"{HOSTILE}\n정답: B", reasoning="생각"))
    asked = replace(asked, prompt=replace(asked.prompt, prefix=(Message("system", "고르시오"),)))
    text = screen(QUESTION, result([asked]).item_results[0])
    assert "[system] 고르시오 [user] 0번 도시는? [reasoning] 생각 [reply] [bold]:smile:\\x1b[2J\\ud83d" in text
    assert "⟦" in text and "B⟧" in text and "wrong: read as B" in text and "the correct answer is A" in text


def test_every_trial_of_a_question_is_shown(screen):
    likely = completion(
        item(), Reply("", loglikelihoods=(-2, -3, -4, -1)), shift=1, config=replace(CONFIG, method="loglikelihood")
    )
    failed = replace(completion(item(), "!failed"), message="overloaded")
    text = screen(partial(QUESTION, details=True), result([failed, likely]).item_results[0])
    assert "[no reply] overloaded" in text and "order B C D A" in text and "-1.000 D. 서울" in text


def test_names_from_users_and_servers_stay_text(screen):
    found = result(
        answers(replace(CONFIG, model=HOSTILE), **{HOSTILE: "AB", "지리": "A"}), notes=(notes.text(HOSTILE),)
    )
    for show, shown in (
        (result_view, found.summary),
        (runs_view, [found.summary]),
        (comparison_view, Compared(compare(found, replace(found, run=replace(found.run, id="run-b"))))),
        (QUESTION, found.item_results[0]),
    ):
        assert "[bold]:smile:\\x1b" in screen(show, shown)
