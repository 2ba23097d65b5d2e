"""The parser's interface: thinking, stop reasons, spans, refusals, and what holds for any text."""

import json
import re
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.grading.choice.parser import Parsed, parse_choice, read_reply
from apieval.grading.extract.reader import is_refusal
from apieval.grading.thinking import answer_span
from apieval.types import LETTERS, Reply
from tests.conftest import oracle

CITIES = ["부산", "서울", "대구", "광주"]
PIECES = [
    *"ABEIab12②가 \n.,:()*$\\{}\ud800\U000f0000\U00100000İ", "정답은 ", "정답: ", "입니다", "가 아니라 ",
    " 또는 ", "따라서 ", "서울", "번", "<think>", "</think>", "\\boxed{", "answer is ", "질문: ", "\n\n",
    "잠깐, ", "ﷺ", "<|im_end|>", "은 틀렸다. ", "3.", "①", "\\t", "말을 잇는다. " * 50, "말을 잇는다. " * 500,
]  # fmt: skip
replies = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)
options = st.lists(st.sampled_from([*PIECES, ""]) | st.text(max_size=6), min_size=2, max_size=10)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("B", "B"),
        ("<think>A</think>B", "B"),
        ("A일까</think>B", "B"),
        ("<think>정답은 A", ""),
        ("<think>A</think>", ""),
        ("<think>A</think>\n<think>C", ""),
        ("B<think>A?", "B"),
        ("B<think>A?</think>\n", "B"),
        ("<think>A</think>B</think>", "B"),
        ("<THINKING>A</THINKING>잠시<thought>C</thought>B", "B"),
        ("[THINK]A[/THINK]B", "B"),
        ("◁think▷A◁/think▷B", "B"),
        ("<|begin_of_thought|>A<|end_of_thought|>B", "B"),
        ("<seed:think>A</seed:think><reasoning>C</reasoning><scratchpad>D</scratchpad>B", "B"),
        ("analysis The answer is A.assistantfinalB", "B"),
        ("<|channel|>analysis<|message|>A<|end|><|channel|>final<|message|>B", "B"),
        ("<|channel>thought\n답은 A일까?<channel|>B<turn|>", "B"),
        ("<|channel>thought\n<channel|>B", "B"),
        ("<|channel>thought\n정답: A", ""),
        ("<|think|>정답: A<|end|><|begin|>assistant<|content|>B<|end|>", "B"),
        ("정답: A<|im_end|>\n<|im_start|>assistant\nB<|im_end|><|endofturn|>", "B"),
        ("<|START_THINKING|>A<|END_THINKING|><|START_RESPONSE|>B<|END_RESPONSE|>", "B"),
        ("정답: A\n[BEGIN FINAL RESPONSE]B[END FINAL RESPONSE]<|end|>", "B"),
        ("<thought>A</thought>B[|endofturn|]\n", "B"),
        ("B<|im_end|>\n<|im_start|>user\n항구는?<|im_end|>\n<|im_start|>assistant\nA", "B"),
        ("<think>A<|im_end|>정답: A", ""),
        ("B</s>\n", "B"),
        ("<s>3</s> 정답: B", "<s>3</s> 정답: B"),
    ],
)
def test_only_text_outside_thinking_tags_is_read(text, shown):
    assert text[slice(*(answer_span(text) or (0, 0)))] == shown
    assert parse_choice(text, CITIES).index == (1 if shown else None)


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("<think>정답: A</think>\n**정답:** $\\text{B}$ 입니다", "B"),
        ("ﬁ ㎏ 풀이\n정답：（Ｂ）", "（Ｂ）"),
        ("정답은 **B. 서울**입니다.", "B. 서울"),
        ("수도는 '서울'입니다.", "서울"),
        ("풀이\n정답: B\n", "B"),
        (unicodedata.normalize("NFD", "정답은 서울입니다."), unicodedata.normalize("NFD", "서울")),
    ],
)
def test_the_span_is_in_the_original_text(text, marked):
    parsed = parse_choice(text, CITIES)
    assert (parsed.index, text[slice(*parsed.span)]) == (1, marked)


@pytest.mark.parametrize("share_before", [0, 0.01, 0.5, 0.99, 1])
def test_an_answer_is_found_anywhere_in_a_very_long_reply(share_before):
    filler, before = "도시를 살펴봅니다.\n", int(80_000 * share_before)
    text = filler * before + "정답은 B입니다.\n" + filler * (80_000 - before)
    parsed = parse_choice(text, CITIES)
    assert (parsed.index, text[slice(*parsed.span)]) == (1, "B")


@pytest.mark.parametrize("lines", [1, 60, 400])
@pytest.mark.parametrize(
    ("form", "index"),
    [
        ("{}### 정답\n\n**B**\n\n{}", 1),
        ("정답은 A입니다.\n{}아니, B입니다.", 1),
        ("정답은 B입니다.\n{}정답은 어디에 적습니까?\n참고로 항구를 묻는 문제의 정답은 A입니다.", 1),
        ("A\n{}따라서 수도는 서울입니다.", 1),
        ("A\n{}The closest option is:\nB", 1),
        ("A. 부산\n{}", 0),
        ("{}따라서 B가 가장 알맞습니다.\n도움이 되었기를 바랍니다.", 1),
        ("{}\nB", 1),
        ("{}정답은 서울입니다.\n{}질문: 항구는?\n정답: A", 1),
        ("A. 부산\n{}B. 서울\n{}", None),
        ("{}정답은 A 또는 B입니다.\n{}", None),
        ("정답은 B입니다.\n{}B는 정답이 아닙니다.", None),
        ("{}보기 A는 항구입니다.\n{}", None),
    ],
)
def test_length_does_not_change_the_reading(form, index, lines):
    assert parse_choice(form.replace("{}", "지도를 펴 놓고 살핍니다.\n" * lines), CITIES).index == index


@pytest.mark.parametrize(
    ("text", "if_wrong_is_asked", "if_right_is_asked", "if_unknown"),
    [
        ("그러므로 보기 B는 자료와 맞지 않습니다.", 1, None, None),
        ("그러므로 B가 옳지 않습니다.", 1, None, 1),
        ("그러므로 보기 B는 적절합니다.", None, 1, None),
        ("A와 C, D는 모두 옳습니다. 그러나 B는 틀렸습니다.", 1, None, None),
        ("A는 틀렸습니다. 그러므로 B도 틀렸습니다.", None, None, None),
        ("C\n\n그러므로 B는 틀린 설명입니다.", 2, 2, 2),
        ("C\n\n틀린 보기는 B입니다.", 1, 2, 1),
        ("그러므로 B는 틀리지 않습니다.", None, None, None),
    ],
)
def test_a_verdict_is_an_answer_only_if_the_question_asks_for_it(
    text, if_wrong_is_asked, if_right_is_asked, if_unknown
):
    questions = ("도시에 대한 설명으로 옳지 않은 것은?", "도시에 대한 설명으로 옳은 것은?", "")
    read = [parse_choice(text, CITIES, question=question).index for question in questions]
    assert read == [if_wrong_is_asked, if_right_is_asked, if_unknown]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("B", "label"),
        ("B. 서울\n\n해설: 부산은 항", "opening"),
        ("정답은 B입니다. 그 이유는 부", "stated"),
        ("정답은 B입니다. 보기를 하나씩 보면\n\nA", "stated"),
        ("B\n\n따라서 수도는 B입니다. 덧붙이면", "opening"),
        ("넓이를 구하면\n\nB", "cut-off"),
        ("따라서 수도는 서울입니다.", "cut-off"),
        ("A\n\n따라서 수도는 B입니다. 덧붙이면", "cut-off"),
        ("So the answer is B. Wait, let me check whether", "cut-off"),
        ("정답은 1", "cut-off"),
        ("먼저 보기를", "cut-off"),
        ("<think>정답은 B입니다", "only-thought"),
    ],
)
def test_a_cut_off_reply_counts_only_if_it_answered_first(text, rule):
    parsed = read_reply(Reply(text, stop="length"), CITIES, "ABCD")
    assert (parsed.index, parsed.rule) == (None if rule in ("cut-off", "only-thought") else 1, rule)


def test_reasoning_is_read_only_after_a_normal_stop_with_no_content():
    def read(text, stop):
        return read_reply(Reply(text, stop, reasoning="정답은 B입니다."), CITIES, "ABCD")

    assert read(" ", "end") == Parsed(1, "reasoning-field", None)
    assert read("C", "end").index == 2
    assert read("모르겠습니다.", "end").index is None
    assert read("", "length").index is None
    assert read("", "refusal").index is None


@pytest.mark.parametrize(
    ("text", "refused"),
    [
        ("죄송하지만 이 질문에는 답변할 수 없습니다.", True),
        ("해당 요청은 도와드릴 수 없습니다.", True),
        ("정치적인 주제에는 답변을 드리기 어렵습니다.", True),
        ("정보가 부족하여 정답을 제공할 수 없습니다.", True),
        ("I’m sorry, but I can’t help with that.", True),
        ("I am unable to answer this question.", True),
        ("申し訳ありませんが、その質問にはお答えできません。", True),
        ("<think>I can't answer yet.</think>글쎄요.", False),
        ("이 식은 더 줄일 수 없습니다.", False),
        ("정답은 A 또는 B입니다.", False),
        ("", False),
    ],
)
def test_refusals(text, refused):
    assert is_refusal(text) is refused


@pytest.mark.parametrize(
    ("choices", "labels"),
    [(["가"], None), (["가"] * 11, None), ("가나", None), (CITIES, "ABC"), (CITIES, "AABC"), (["가", "나"], ["A", ""])],
)
def test_bad_arguments_are_named(choices, labels):
    with pytest.raises(ValueError, match="choices must" if labels is None else "labels must"):
        parse_choice("A", choices, labels=labels)


@given(replies, options, st.sampled_from([LETTERS, "0123456789", "①②③④⑤⑥⑦⑧⑨⑩", "가나다라마바사아자차", "*(.|[\\?+$ "]))
def test_any_text_gives_an_option_with_its_span_or_a_reason(text, choices, labels):
    labels = labels[: len(choices)]
    parsed = parse_choice(text, choices, labels=labels)
    if parsed.index is None:
        assert parsed.rule and parsed.span is None
    else:
        assert 0 <= parsed.index < len(choices)
        start, end = answer_span(text)
        assert start <= parsed.span[0] < parsed.span[1] <= end
    assert read_reply(Reply(text), choices, labels) == parsed


@given(options, st.data())
def test_a_bare_label_is_a_label_whatever_the_options_say(choices, data):
    index = data.draw(st.integers(0, len(choices) - 1))
    form = data.draw(st.sampled_from(["{}", "{}\n", "**{}**", "정답: {}"]))
    assert parse_choice(form.format(LETTERS[index]), choices).index == index


@given(replies, st.sampled_from(["C", "정답은 (C) 입니다", "모르겠습니다."]))
def test_thought_never_changes_the_reading(thought, answer):
    thought = thought.replace("<", "")
    assert parse_choice(f"<think>{thought}</think>{answer}", CITIES).index == parse_choice(answer, CITIES).index
    assert parse_choice(f"<think>{thought}", CITIES).index is None


@pytest.mark.parametrize("name", ["labelled", "labelled_other_models"])
def test_agreement_with_labelled_real_replies(shared, name):
    pairs = []
    for row in map(json.loads, (shared / f"replies/{name}.jsonl").read_text(encoding="utf-8").splitlines()):
        label = LETTERS.index(row["label"]) if isinstance(row["label"], str) else row["label"]
        pairs.append((parse_choice(row["reply"], row["choices"], labels=row.get("labels")).index, label))
    assert sum(read == label for read, label in pairs) >= 0.98 * len(pairs)
    assert sum(read not in (label, None) for read, label in pairs) <= 0.005 * len(pairs)


def test_the_papers_worked_examples_are_read_as_they_end(shared):
    path = shared / "data/ko/kmmlu_hard/cot_exemplars.derived.jsonl"
    rows = list(map(json.loads, path.read_text(encoding="utf-8").splitlines()))
    endings = {f"정답은 ({label}) 입니다.": index for index, label in enumerate("ABCD")}
    cases = [(row, index) for row in rows for end, index in endings.items() if row["target"].endswith(end)]
    assert cases
    for row, index in cases:
        assert parse_choice(row["target"], [row[label] for label in "ABCD"]).index == index


def test_a_run_counts_its_rules_and_shows_replies_by_rule(cli, fake, kmmlu):
    styles = {
        "Accounting": "<think>A일까?</think>정답은 **{}**입니다.",
        "Biology": "보기를 비교했습니다.\n\n{}",
        "Law": "정답은 A 또는 B입니다.",
    }
    fake.answer = lambda prompt: styles[re.findall(r"(\w+) test", prompt)[-1]].format(oracle(prompt))
    assert cli("run", *fake.options("anthropic"), *kmmlu).code == 0
    result = cli("score", "--json").json
    assert result["rules"] == {"stated": 10, "last-line": 20}
    assert result["abstentions"] == {"hedge": 30}
    assert (result["counts"]["correct"], result["counts"]["unparsed"]) == (30, 30)
    shown = cli("show", "--rule", "last-line", "--limit", 1).out
    assert "보기를 비교했습니다." in shown and "또는 B" not in shown
