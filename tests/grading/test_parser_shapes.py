"""A shape that many unread replies share is shown, with a command that reads them."""

import json
import shlex
import subprocess

import pytest

from apieval.grading.choice.shapes import pattern_advice
from apieval.types import Completion, Item, Prompt, Reply, Score
from tests.conftest import oracle

ITEM = Item("cities/1", "cities", "수도는?", ("부산", "서울", "대구", "광주"), 1)


def advice(texts, rule="no-answer"):
    exchanges = [Completion(Prompt(ITEM, (), "", ""), None, Reply(text)) for text in texts]
    return pattern_advice([Score(exchange, "unparsed", rule=rule) for exchange in exchanges], "abc")


def test_only_the_shared_words_are_shown():
    said = str(advice([f"{n}쪽의 비공개 지문을 읽었다. 찍기 ~ {label}" for n, label in enumerate("ABCDAB", 11)]))
    assert said.startswith('6 unread replies end with "찍기 ~ X".')
    assert "비공개" not in said


@pytest.mark.parametrize(
    "texts",
    [
        ["찍기 ~ B"] * 4,
        ["찍기 ~ B"] * 5 + ["글쎄요"] * 20,
        ["찍기 ~ B ~ C"] * 9,
        ["찍기\x1b[2J B"] * 9,
        [f"{word} ~ B" for word in ("하나", "둘", "셋", "넷", "다섯", "여섯")],
    ],
)
def test_no_advice_without_one_common_and_printable_shape(texts):
    assert advice(texts) is None


def test_the_advice_says_what_the_pattern_would_lose():
    exchange = Completion(Prompt(ITEM, (), "", ""), None, Reply("찍기 ~ B"))
    answers = [Score(exchange, "unparsed", rule="no-answer")] * 6 + [Score(exchange, "correct")] * 40
    assert "may leave out the 40 that they read" in str(pattern_advice(answers, "abc"))


def test_no_advice_for_replies_that_were_read_and_not_accepted():
    assert advice(["찍기 ~ B"] * 9, rule="withdrawn") is None


@pytest.mark.parametrize(
    "style",
    [
        "<think>찍기 ~ A</think>곰곰이 생각했다.\n찍기 ~ {}<|im_end|>",
        "it's $(touch owned) `x` {} !*",
        '<think>찍기 @A@ 일까</think>\n찍기 @{}@ 그리고 "긴" 설명이 이어진다.\n여기서 끝.',
    ],
)
def test_the_suggested_command_reads_the_replies(cli, fake, kmmlu, tmp_path, style):
    fake.answer = lambda prompt: style.format(oracle(prompt))
    ran = cli("run", *fake.options("anthropic"), *kmmlu, "--json")
    assert ran.json["counts"]["unparsed"] == 60
    (command,) = [text.partition("with: ")[2] for text in ran.json["warnings"] if "--pattern" in text]
    assert "--pattern" in ran.err
    # A real shell splits the command, and must run nothing that a reply held.
    shell = subprocess.run(["sh", "-c", f"printf '%s\\n' {command}"], capture_output=True, cwd=tmp_path, check=True)
    words = shell.stdout.decode().splitlines()
    assert words == shlex.split(command) and not (tmp_path / "owned").exists()
    assert json.loads(cli(*words[1:], "--json").out)["counts"]["correct"] == 60
