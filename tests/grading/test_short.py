import unicodedata
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.grading.outcomes import compile_pattern
from apieval.grading.task import Rules
from apieval.grading.tasks import task_of
from apieval.types import LETTERS, Completion, Item, Prompt, Reply

SEAT = Item("1", "s", "경상남도의 도청 소재지는?", reference="창원")
MAMMALS = Item("1", "s", "포유류를 모두 고르시오.", ("고래", "상어", "박쥐", "참새"), golds=(0, 2))


def grade(item, text, order=(), stop="end", **rules):
    reply = Reply(text, stop)
    exchange = Completion(Prompt(item, (), "", "", order=order), None, reply)
    return task_of("multi" if item.choices else "short").step(exchange, reply, Rules("micro accuracy", **rules))


def table(name):
    """Each question of a file of labelled replies, with its keys or options and its replies."""
    for block in (Path(__file__).parent / name).read_text(encoding="utf-8").split("\n? ")[1:]:
        heading, *lines = block.strip().split("\n")
        question, texts = heading.split(" => ")
        replies = [line.replace("⏎", "\n").split(" ", 1) for line in lines]
        yield pytest.param(question, tuple(texts.split(" | ")), replies, id=question)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(("question", "keys", "replies"), list(table("short_replies.txt")))
def test_short_answers(question, keys, replies, form):
    item = Item("1", "s", question, reference=keys[0], alternatives=keys[1:])
    verdicts = {text: grade(item, unicodedata.normalize(form, text)).status == "correct" for _, text in replies}
    assert verdicts == {text: label == "+" for label, text in replies}


@pytest.mark.parametrize(("question", "options", "replies"), list(table("multi_replies.txt")))
def test_several_options(question, options, replies):
    item = Item("1", "s", question, options, golds=(0,))
    chosen = {text: grade(item, text).prediction.replace(", ", "") or "-" for _, text in replies}
    assert chosen == {text: label for label, text in replies}


@given(st.sets(st.integers(0, 3), min_size=1), st.permutations(range(4)), st.sampled_from([", ", "와 ", " ", "\n"]))
def test_only_the_exact_set_is_right_in_any_order_of_the_options(chosen, order, joiner):
    text = "정답: " + joiner.join(LETTERS[order.index(at)] for at in chosen)
    answer = grade(MAMMALS, text, tuple(order))
    assert answer.prediction == ", ".join(LETTERS[at] for at in sorted(chosen))
    assert (answer.status == "correct") == (chosen == {0, 2})


@given(st.text("가창원0129aB+.,-/()%' ", min_size=1, max_size=8).map(str.strip).filter(bool))
def test_a_reply_that_is_the_key_itself_is_right(key):
    assert grade(Item("1", "s", "답은?", reference=key), key).status == "correct"


@given(st.lists(st.sampled_from([*"창원 A,C(3)-?:\n.=①은이", "정답", "아니", "입니다", "또는", "~"])).map("".join))
def test_any_reply_gets_a_verdict_and_a_span_within_it(text):
    for item in SEAT, MAMMALS, Item("1", "s", "몇 개?", reference="3"):
        span = grade(item, text).span
        assert span is None or 0 <= span[0] < span[1] <= len(text)


@pytest.mark.parametrize("unit", ["(", "가", "1", "창원, ", "A, ", " ", "\u0301\u0323", "은 ", "\n", "9만"])
def test_a_megabyte_is_settled(unit):
    text = unit * (10**6 // len(unit)) + "\n정답: 없음"
    for item in SEAT, MAMMALS, Item("1", "s", "몇 개?", reference="3"):
        assert grade(item, text).status != "correct"


@pytest.mark.parametrize(
    ("item", "text", "cot", "status"),
    [
        (SEAT, "창원", False, "unparsed"),  # it may have gone on "이 아니라"
        (SEAT, "창원입니다. 이 도시는 창원천", False, "correct"),
        (SEAT, "창원입니다. 하지만 더 따져", True, "unparsed"),
        (MAMMALS, "A, C", False, "unparsed"),
        (MAMMALS, "A\nC\n", False, "unparsed"),
        (MAMMALS, "A, C\n\n고래는 바다에", False, "correct"),
    ],
)
def test_a_reply_that_was_cut_off_counts_only_what_it_finished(item, text, cot, status):
    assert grade(item, text, stop="length", cot=cot).status == status


@pytest.mark.parametrize("key", ["1950-06-25", "25/06/1950", "6/25/1950", "25.06.1950", "25 Jun 1950", "June 25, 1950"])
def test_a_date_is_the_same_however_a_spreadsheet_saved_it(key):
    item = Item("1", "s", "그날은 언제인가?", reference=key)
    assert [grade(item, f"1950년 6월 {day}일입니다.").status for day in (25, 26)] == ["correct", "wrong"]


def test_a_date_that_could_be_either_of_two_days_is_not_guessed():
    item = Item("1", "s", "그날은 언제인가?", reference="01/03/1919")
    assert {grade(item, text).status for text in ("1919년 3월 1일", "1919년 1월 3일")} == {"wrong"}


def test_a_pattern_says_where_the_answer_is():
    pattern = compile_pattern("<(.*)>")
    assert grade(SEAT, "마산 <창원>", pattern=pattern).status == "correct"
    assert grade(MAMMALS, "B <A C>", pattern=pattern).status == "correct"
    assert grade(SEAT, "창원", pattern=pattern).status == "unparsed"


def test_wordings_of_one_answer_vote_together():
    ballots = [grade(SEAT, text).ballot for text in ("창원", "소재지는 창원입니다.", "마산", "정답은 마산입니다.")]
    assert ballots[0] == ballots[1] != ballots[2] == ballots[3]


def test_a_file_of_short_answers_is_asked_in_korean_with_examples(cli, fake, home):
    rows = "".join(f"{at}번 도청의 소재지는?,창원|의창\n" for at in range(5))
    (home / "exam.csv").write_text(f"question,answer\n{rows}", encoding="utf-8")
    fake.answer = lambda prompt: "소재지는 의창입니다."
    result = cli("run", *fake.options(), "--benchmark", "exam.csv", "--task", "short", "--shots", 1, "--json").json
    system, _, example, _ = fake.seen[0].body["messages"]
    assert system["content"].startswith("단답형 문제입니다.")
    assert example["content"] == "창원"
    assert (result["items"], result["score"]["value"]) == (4, 1)


def test_several_right_options_are_followed_through_every_rotation(cli, fake, home):
    rows = "".join(f'{at}번: 포유류는?,고래,상어,박쥐,"A, C"\n' for at in range(4))
    (home / "exam.csv").write_text(f"question,A,B,C,answer\n{rows}", encoding="utf-8")
    fake.answer = lambda prompt: ", ".join(line[0] for line in prompt.split("\n") if line[3:] in ("고래", "박쥐"))
    options = ("--benchmark", "exam.csv", "--task", "multi", "--shots", 1, "--rotate", "--json")
    result = cli("run", *fake.options(), *options).json
    assert fake.seen[0].body["messages"][2]["content"] == "A, C"
    assert len(fake.seen) == 3 * 3
    assert result["rotation"]["strict"]["value"] == result["rotation"]["consistent"]["value"] == 1
