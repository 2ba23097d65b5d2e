"""Plain tables, and how rows are matched."""

import sqlite3
from itertools import pairwise
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.importing.matching import Matcher
from apieval.importing.records import Log, LogRecord, Mismatch
from apieval.types import Item, Message, Reply
from tests.importing.made import key, number, prompt

COLUMNS = {
    "subject": lambda item: item.subject,
    "answer": key,
    "label": lambda item: item.gold,
    "정답": lambda item: item.gold + 1,
    "question": lambda item: item.question,
    "prompt": prompt,
    "id": lambda item: item.id,
    "번호": lambda item: number(item) + 1,
    "index": number,
}


def rows(items, *names):
    return [{name: COLUMNS[name](item) for name in names} | {"response": key(item)} for item in items]


@pytest.mark.parametrize(
    ("names", "way"),
    [
        (["question"], "text"),
        (["prompt", "정답"], "text"),
        (["id"], "id"),
        (["subject", "번호"], "id"),
        (["subject", "index", "label"], "id"),
        (["subject", "answer"], "row order"),
        (["answer"], "row order"),
    ],
)
@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_rows_are_matched_by_what_they_have(load, save, items, names, way, suffix):
    table = rows(items, *names)
    result = load(save(f"r.{suffix}", table if way == "row order" else table[::-1])).json
    assert (result["counts"]["correct"], result["imported"]["matched"]) == (60, {way: 60})


@pytest.mark.parametrize("names", [["subject", "answer"], ["subject", "정답"], ["subject", "label"], ["answer"]])
@pytest.mark.parametrize("change", ["removed", "moved", "repeated"])
def test_keys_show_a_shifted_row(load, save, items, names, change):
    table = rows(items, *names)
    row = table[13] if change == "repeated" else table.pop(13)
    if change != "removed":
        table.insert(20 if change == "moved" else 13, row)
    ran = load(save("r.csv", table))
    assert ran.code == 2
    assert f"r.csv, line {16 if change == 'repeated' else 15}: its correct answer" in ran.err
    assert not Path("cache").exists()


def test_a_gap_in_numbers_that_run_across_subjects_is_refused(load, save, items):
    table = [{"id": at, **row} for at, row in enumerate(rows(items, "subject"))]
    assert load(save("r.csv", table)).json["counts"]["correct"] == 60
    del table[15]
    assert "line 17: its id is 16" in load(save("r.csv", table)).err


@pytest.mark.parametrize("beside", ["id", "번호", "answer", "prompt"])
def test_a_column_that_slipped_against_the_questions_is_refused(load, save, items, beside):
    table = rows(items[30:], "question", beside)
    for row, below in pairwise(table[5:]):
        row["question"] = below["question"]
    ran = load(save("r.csv", table[:-1]))
    assert (ran.code, "line" in ran.err, "Law/6" in ran.err) == (2, True, True)


def test_a_removed_row_shifts_nothing_where_rows_have_their_text(load, save, items):
    result = load(save("r.csv", rows(items[:13] + items[14:], "question", "answer", "번호"))).json
    assert (result["counts"]["correct"], result["imported"]["no_reply"]) == (59, 1)


def test_a_short_table_says_how_many_have_no_reply(load, save, items):
    ran = load(save("r.csv", rows(items[:-7], "subject", "answer")))
    assert (ran.code, ran.json["answered"], ran.json["imported"]["no_reply"]) == (0, 53, 7)
    assert "7 of 60 questions have no reply" in ran.err


def test_replies_alone_need_a_subject_and_are_called_unconfirmed(load, save, items):
    path = save("r.csv", rows(items[10:30]))
    assert "Give one --subject" in load(path).err
    ran = load(path, "--subject", "Biology")
    assert ran.json["counts"]["correct"] == 20
    assert "would not be noticed" in ran.err
    assert "more rows than questions" in load(path, "--subject", "Accounting").err


def test_numbers_that_could_count_from_0_or_1_are_refused(load, save, items):
    path = save("r.csv", rows(items[:5], "subject", "번호"))
    assert "from 0 or from 1" in load(path).err
    assert load(path, "--column", "id=").json["counts"]["correct"] == 5


def test_options_in_another_order_are_refused(load, save, items):
    table = [row | dict(zip("ABCD", items[0].choices, strict=True)) for row in rows(items[:1], "question")]
    assert load(save("r.csv", table)).json["imported"]["checked"] == {"options": 1}
    table[0]["C"], table[0]["D"] = table[0]["D"], table[0]["C"]
    assert "in another order, A B D C" in load(save("r.csv", table)).err


@pytest.mark.parametrize("names", [["question"], ["subject", "answer"], ["id"]])
def test_subject_leaves_out_the_rows_of_others(load, save, items, names):
    result = load(save("r.csv", rows(items, *names)), "--subject", "Law").json
    assert (result["population"], result["counts"]["correct"]) == (30, 30)
    assert "--subject left out 30 rows of other subjects." in result["notes"]


def test_a_workbook_with_a_title_and_a_sheet_for_each_subject(load, items):
    book = openpyxl.Workbook()
    for subject in ("Law", "Biology"):
        sheet = book.create_sheet(subject)
        for row in (["평가 결과"], ["정답", "모델 말"], *([i.gold + 1, key(i)] for i in items if i.subject == subject)):
            sheet.append(row)
    book.save("r.xlsx")
    assert "Pass --column reply=HEADER" in load("r.xlsx").err
    assert load("r.xlsx", "--column", "reply=모델 말").json["counts"]["correct"] == 50


def test_two_replies_to_a_question_need_a_sample_column(load, save, items):
    table = rows(items[:4], "id") * 3
    assert "already has a reply, at r.csv, line 2" in load(save("r.csv", table)).err
    table = [row | {"sample": at // 4} for at, row in enumerate(table)]
    assert load(save("r.csv", table)).json["votes"]["samples"] == 3


def test_an_exam_of_ones_own_is_matched_by_its_own_numbers(cli, save):
    exam = [{"번호": n, "문제": f"{n}번 수도는?", "정답": city} for n, city in ((3, "서울"), (1, "도쿄"), (2, "로마"))]
    replies = [{"번호": 1, "응답": "도쿄"}, {"번호": 2, "응답": "파리"}, {"번호": 3, "응답": "서울입니다."}]
    ran = cli("import", save("r.csv", replies), "--benchmark", save("exam.csv", exam), "--model", "m", "--json")
    assert (ran.json["counts"]["correct"], ran.json["counts"]["wrong"]) == (2, 1)


def test_the_sources_verdicts_are_shown_beside_ours(cli, load, save, items):
    table = [row | {"pred": row["answer"]} for row in rows(items, "subject", "answer")]
    table[1] |= {"response": "A도 그럴듯하지만 정답은 B입니다.", "pred": "A"}
    table[2] |= {"response": "정답: C", "pred": ""}
    verdicts = load(save("r.csv", table)).json["imported"]["verdicts"]
    assert (verdicts["source"], verdicts["ours"]) == (58 / 60, 1)
    assert {kind["source_read"] for kind in verdicts["kinds"]} == {"another answer", "no answer"}
    assert "96.67" in cli("score").out
    listed = cli("show", "--disagreements", "--json").json["questions"]
    assert [(each["item"], each["imported"]["answer"]) for each in listed] == [
        ("Accounting/1", "A"),
        ("Accounting/2", ""),
    ]
    assert "the source: wrong: read as A" in cli("show", "--disagreements").out


def test_importing_twice_changes_nothing(load, save, items):
    def dump():
        with sqlite3.connect("cache/apieval.sqlite") as db:
            return [line for line in db.iterdump() if not line.startswith(('INSERT INTO "runs', 'INSERT INTO "scores'))]

    path = save("r.csv", [row | {"input_tokens": 9, "output_tokens": 1} for row in rows(items, "id")])
    first, before = load(path), dump()
    assert (load(path).out, dump()) == (first.out, before)
    assert load(path, "--name", "theirs").json == first.json | {"name": "theirs"}


texts = st.text("가나1A. ", min_size=1, max_size=4).filter(str.strip)


@given(st.lists(texts, min_size=4, max_size=4, unique_by=lambda text: text.replace(" ", "")), st.permutations(range(4)))
def test_the_order_of_options_is_found_whatever_their_texts(choices, order):
    item = Item("s/0", "s", "무엇이 맞습니까?", tuple(choices), 0)
    asked = "\n".join([item.question, *(f"{label} {choices[at]}" for label, at in zip("①②③④", order, strict=True))])
    record = LogRecord(Log("", "", states_order=True), "", Reply(""), messages=(Message("user", asked),))
    assert Matcher([item]).match([record])[0].shown == (tuple("①②③④"), tuple(order))


@given(st.lists(st.integers(0, 3), min_size=2, max_size=12), st.data())
def test_a_removed_row_is_refused_whenever_the_keys_show_it(golds, data):
    items = [Item(f"s/{at}", "s", f"{at}?", tuple("가나다라"), gold) for at, gold in enumerate(golds)]
    left = list(golds)
    del left[data.draw(st.integers(0, len(golds) - 1))]
    log = Log("", "", is_table=True)
    try:
        Matcher(items).match([LogRecord(log, "", Reply(""), target="ABCD"[gold]) for gold in left])
    except Mismatch:
        assert left != golds[:-1]
    else:
        assert left == golds[:-1]


def test_a_question_may_be_numbered_and_one_that_was_rewritten_can_be_ignored(load, save, items):
    table = [row | {"question": f"{at}. {row['question']}"} for at, row in enumerate(rows(items, "question", "answer"))]
    assert load(save("r.csv", table)).json["imported"]["matched"] == {"text": 60}
    table[7]["question"] = "고쳐 쓴 문제"
    assert "--column question= ignores" in load(save("r.csv", table)).err
    assert load("r.csv", "--column", "question=").json["counts"]["correct"] == 60


def test_samples_inside_one_object(load, save, items):
    samples = [
        {"input": prompt(item), "reference": key(item), "prediction": "정답: A", "evaluation": {"is_correct": False}}
        for item in items[:4]
    ]
    imported = load(save("r.json", [{"metrics": {"accuracy": 0}, "samples": samples}])).json["imported"]
    assert (imported["checked"], imported["verdicts"]["disagreements"]) == ({"options": 4, "key": 4}, 1)


def test_keys_that_name_several_options(cli, save):
    exam = [
        {"문제": ask, "A": "둘", "B": "넷", "C": "다섯", "정답": gold}
        for ask, gold in (("소수는?", "A, C"), ("짝수는?", "A, B"))
    ]
    replies = [{"정답": "1, 3", "응답": "A, C"}, {"정답": "AB", "응답": "정답: A"}]
    options = ["--benchmark", save("exam.csv", exam), "--task", "multi", "--model", "m", "--json"]
    assert cli("import", save("r.csv", replies), *options).json["score"]["value"] == 0.5
    assert "its correct answer is 'AB'" in cli("import", save("r.csv", replies[::-1]), *options).err


def test_a_partial_copy_of_the_benchmark_is_noted_in_the_stored_run(load, save, items, cli):
    load(save("r.csv", rows(items, "id")))
    assert any("not comparable with published" in note for note in cli("score", "--json").json["notes"])


def test_open_questions_with_no_grader_are_refused_before_anything_is_stored(cli, save, home):
    save("open.csv", [{"question": "김치는?"}])
    save("replies.csv", [{"question": "김치는?", "reply": "맵다"}])
    ran = cli("import", "replies.csv", "--benchmark", "open.csv", "--task", "open", "--model", "m")
    assert (ran.code, "--judge" in ran.err, (home / "cache").exists()) == (2, True, False)


def test_nothing_is_stored_that_fails_to_be_scored(cli, save, home, monkeypatch):
    monkeypatch.setattr("apieval.grading.short.task.read_short", lambda *_, **__: 1 / 0)
    save("short.csv", [{"question": "수도는?", "answer": "서울", "reply": "서울"}])
    ran = cli("import", "short.csv", "--benchmark", "short.csv", "--task", "short", "--model", "m")
    assert (ran.code, "nothing was stored" in ran.err, (home / "cache").exists()) == (2, True, False)
