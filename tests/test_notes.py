import ast
from dataclasses import replace
from pathlib import Path
from string import Formatter

import pytest

import apieval
from apieval import notes
from apieval.notes import Command, info, listed, merge, messages, render, text, warning

MADE_UP = {
    "lost": "{rows} {rows:row was|rows were} lost ({share:.1%}) in v1.5 by {model}.",
    "price": "Give {--price-in} or another {--model}. `{apieval runs}` lists them.",
}


@pytest.fixture
def made_up(monkeypatch):
    monkeypatch.setattr(notes, "messages", lambda language: messages(language) | MADE_UP)


def fields(sentence):
    return {name for _, name, _, _ in Formatter().parse(sentence) if name is not None}


def test_english_and_korean_have_the_same_codes_and_fields():
    english, korean = ({code: fields(each) for code, each in messages(name).items()} for name in ("en", "ko"))
    assert english == korean


def test_every_note_in_the_source_has_a_sentence_and_gives_it_its_values():
    for path in Path(apieval.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match node:
                case ast.Call(ast.Name("info" | "warning" | "caveat"), [ast.Constant(code), *_], keywords):
                    given = {each.arg for each in keywords}
                    needed = {name for name in fields(messages("en")[code]) if name.isidentifier()}
                    assert None in given or needed <= given, (path.name, code)


def lost(rows, run="a", model="m"):
    look = (info("see_them"), Command(f"show {run}", "--limit 3"))
    return warning("lost", *look, rows=rows, share=rows / 2000, model=model)


def test_values_are_written_in_words_and_a_command_names_the_store(made_up):
    assert str(lost(1)) == "1 row was lost (0.1%) in v1.5 by m. See them with: apieval show a --limit 3"
    assert render(lost(1200), "en", Path("my store")) == (
        "1,200 rows were lost (60.0%) in v1.5 by m. See them with: apieval show a --cache 'my store' --limit 3"
    )
    assert [render(listed("가나다", 2), language) for language in ("en", "ko")] == [
        "가, 나 and 1 more",
        "가, 나 외 1개",
    ]


def test_a_users_text_is_never_filled_in():
    assert render(text("{0} {apieval runs} apieval runs"), "en", Path("x")) == "{0} {apieval runs} apieval runs"


def test_a_note_about_the_judge_names_the_judges_options(made_up):
    assert str(info("price")) == "Give --price-in or another --model. `apieval runs` lists them."
    assert render(replace(info("price"), role="judge"), "en", Path("x")) == (
        "Judge: Give --judge-price-in or another --judge. `apieval runs --cache x` lists them."
    )


def test_numbers_become_ranges_and_the_command_is_for_the_worst_place(made_up):
    said = {"a": [lost(1, "a")], "b": [lost(250, "b")], "c": [lost(90, "c"), lost(90, "c", model="m2")]}
    joined, apart = merge(said)
    assert (joined.places, joined.worst, apart.places, apart.worst) == (["a", "b", "c"], "b", ["c"], None)
    assert str(joined.note) == (
        "1–250 rows were lost (0.1%–12.5%) in v1.5 by m. See them with: apieval show b --limit 3"
    )
    assert len(merge(said, exact=True)) == 4
