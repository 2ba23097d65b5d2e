"""`apieval review`: the sheet, and the corrections that come back in it."""

import csv
import json
import random
import re
import shutil
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fake import Fake

SIZE = 40


def number(prompt):
    return int(re.findall(r"(\d+)번 물음", prompt)[-1])


def save(path, rows, encoding="utf-8-sig", delimiter=","):
    with Path(path).open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows)


def load(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fill_workbook(path, filled):
    """`filled` has the cells to type, by item."""
    book = openpyxl.load_workbook(path)
    header, *rows = book.active.iter_rows()
    for row in rows:
        cells = {title.value: cell for title, cell in zip(header, row, strict=True)}
        for name, value in filled.get(cells["item"].value, {}).items():
            cells[name].value = value
    book.save(path)


@pytest.fixture
def exam(cli, fake, home):
    """Every key is A, and the first 15 should be B. Model n also misses the last 5 n questions."""
    options = {"A": "봄", "B": "여름", "C": "가을"}
    save("exam.csv", [{"question": f"{n}번 물음", **options, "answer": "A"} for n in range(1, SIZE + 1)])

    def run(n, *more):
        def answer(prompt):
            at = number(prompt)
            return "B" if at <= 15 else "A" if at <= SIZE - 5 * n else "으음, 글쎄" if n == 1 else "C"

        fake.answer = answer
        model = ["gpt-4.1", "gpt-4o", "gpt-4.1-mini"][n]
        return cli("run", *fake.options(model=model), "--benchmark", "exam.csv", *more, "--json").json

    def score(run):
        return cli("score", run["run"], "--json").json

    def sheet(run, *more):
        (home / "sheet.csv").unlink(missing_ok=True)
        assert cli("review", run["run"], "--output", "sheet.csv", *more).code == 0
        return load("sheet.csv")

    def apply(run, rows, **how):
        save("sheet.csv", rows, **how)
        return cli("review", run["run"], "--apply", "sheet.csv", "--json")

    return SimpleNamespace(run=run, score=score, sheet=sheet, apply=apply)


def edited(rows, item, **cells):
    return [row | cells if row["item"] == item else row for row in rows]


def test_keys_and_verdicts_are_fixed_through_a_workbook_seen_everywhere_and_withdrawn(exam, cli, fake):
    runs = [exam.run(n) for n in range(3)]
    assert [run["score"]["value"] for run in runs] == [25 / 40, 20 / 40, 15 / 40]
    table, sent = cli("table", "--format", "markdown").out, len(fake.seen)
    assert cli("review", runs[1]["run"], "--output", "sheet.xlsx").code == 0
    chosen = [row[1] for row in openpyxl.load_workbook("sheet.xlsx").active.iter_rows(min_row=2, values_only=True)]
    assert chosen == ["unread"] * 5 + ["all runs give this wrong answer"] * 15 + [None] * 20

    filled = {f"General/{n}": {"new_key": "B", "why": "출제 오류", "by": "김검토"} for n in range(1, 16)}
    filled |= {f"General/{n}": {"verdict": "correct", "by": "이확인"} for n in range(36, 41)}
    fill_workbook("sheet.xlsx", filled)
    found = cli("review", runs[1]["run"], "--apply", "sheet.xlsx", "--json").json
    assert (found["run"], found["score"]["value"]) == (runs[1]["run"], 1)
    assert found["review"] == {
        **{"before": 0.5, "checked": 20, "changed": 20, "keys": 15, "verdicts": 5},
        **{"by": ["김검토", "이확인"], "agreement": None},
    }
    assert [exam.score(run)["score"]["value"] for run in runs] == [1, 1, 30 / 40]
    assert [row["score"]["value"] for row in cli("runs", "--json").json["runs"]] == [30 / 40, 1, 1]
    for command in (["table"], ["table", "--wide"], ["table", "--format", "csv"]):
        printed = " ".join(cli(*command).out.split())
        assert all(f"Before: {before}" in printed for before in ("62.50", "50.00", "37.50")), command
    appendix = re.sub(r"[ |\\]+", " ", cli("methods").out)
    assert "micro accuracy 15 5 20 50.00 100.00" in appendix and "micro accuracy 15 0 15 37.50 75.00" in appendix
    assert "General/1: key A → B. 출제 오류" in appendix and "김검토" not in appendix
    assert "출제 오류" not in cli("methods", "--no-text").out
    record = next(each for each in cli("export", runs[0]["run"], "--json").json["questions"] if each["amendments"])
    assert (record["gold"], record["amendments"][0]["before"]["gold"]) == ("B", "A")
    assert record["setup"]["review"] == {"before": 0.625, "after": 1, "changed": 15}
    assert "new key by 김검토: A → B; wrong → correct. 출제 오류" in cli("show", "--status", "changed").out
    assert "0 new corrections" in cli("review", runs[1]["run"], "--apply", "sheet.xlsx").err
    assert exam.run(2, "--limit", 40)["review"]["before"] == 15 / 40

    cli("review", runs[1]["run"], "--withdraw", "--item", "General/1")
    assert exam.score(runs[0])["score"]["value"] == 39 / 40
    cli("review", runs[1]["run"], "--withdraw")
    assert [exam.score(run)["score"] for run in runs] == [run["score"] for run in runs]
    assert (cli("table", "--format", "markdown").out, len(fake.seen)) == (table, sent)


@pytest.mark.parametrize(
    "how", [{"encoding": "cp949"}, {"encoding": "utf-16", "delimiter": "\t"}, {"encoding": "utf-8", "delimiter": ";"}]
)
def test_a_sheet_may_be_sorted_filtered_and_saved_in_any_way(exam, how):
    run = exam.run(1)
    rows = edited(edited(exam.sheet(run), "General/40", verdict=" 정답 "), "General/2", new_key="②")
    rows = [dict(reversed(row.items())) for row in rows if row["item"] != "General/7"]
    random.Random(0).shuffle(rows)
    assert exam.apply(run, rows, **how).json["score"]["value"] == 22 / 40


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"verdict": "maybe"}, "neither `correct` nor `wrong`"),
        ({"verdict": "1"}, "neither `correct` nor `wrong`"),
        ({"new_key": "D"}, "Write one of A, B, C"),
        ({"new_key": "A, B"}, "several options"),
        ({"verdict": "wrong", "item": "General/30"}, "only one column sorted"),
        ({"verdict": "wrong", "ref": "q00000000-r00000000"}, "no answer to this question"),
        ({"verdict": "wrong", "item": "General/99", "ref": ""}, "no answered question"),
    ],
)
def test_one_bad_row_changes_nothing_and_is_named(exam, cells, words):
    run = exam.run(0)
    rows = [
        row | {"new_key": "B"} if at == 0 else row | cells if at == 1 else row for at, row in enumerate(exam.sheet(run))
    ]
    rows = [row | {"question": "", "reply": ""} for row in rows]  # so that a row is one line
    ran = exam.apply(run, rows)
    assert (ran.code, "line 3" in ran.err, words in " ".join(ran.err.split())) == (2, True, True)
    assert "review" not in exam.score(run)


def test_rows_that_contradict_each_other_and_another_runs_verdicts_are_refused(exam):
    first, second = exam.run(0), exam.run(1)
    row = exam.sheet(first)[0]
    assert "contradicts" in exam.apply(first, [row | {"new_key": "B"}, row | {"new_key": "C"}]).err
    assert "its reply is not the one" in exam.apply(second, [row | {"verdict": "correct"}]).err
    assert exam.apply(second, [row | {"new_key": "여름"}]).json["review"]["changed"] == 1


def test_a_verdict_follows_its_reply_and_yields_only_to_a_later_key_that_turns_it(exam):
    run, other, rotated = exam.run(0), exam.run(1), exam.run(0, "--rotate")
    exam.apply(run, [{"item": "General/1", "verdict": "wrong"}, {"item": "General/2", "verdict": "correct"}])
    assert [exam.score(each).get("review", {}).get("changed") for each in (run, other, rotated)] == [1, None, 1]
    found = exam.apply(run, [{"item": "General/1", "new_key": "B"}, {"item": "General/2", "new_key": "C"}]).json
    assert found["score"]["value"] == 27 / 40
    assert exam.apply(run, [{"item": "General/1", "verdict": "wrong"}]).json["score"]["value"] == 26 / 40


def test_a_new_key_has_the_label_that_its_row_shows(exam):
    run = exam.run(0, "--rotate")
    row = next(row for row in exam.sheet(run) if (row["item"], row["part"]) == ("General/1", "reply 2"))
    label = re.search(r"(\w)\. 여름", row["question"])[1]
    assert label != "B"
    assert exam.apply(run, [row | {"new_key": label}]).json["score"]["value"] == 26 / 40


def test_agreement_is_measured_on_the_seeded_sample_alone(exam):
    run = exam.run(1)
    exam.apply(run, [{"item": f"General/{n}", "verdict": "correct"} for n in range(36, 41)])
    rows = exam.sheet(run, "--limit", 10)
    assert [row["item"] for row in exam.sheet(run, "--limit", 20)][:10] == [row["item"] for row in rows]
    assert exam.sheet(run, "--limit", 10, "--seed", 1) != rows
    by_rules = {row["item"]: 15 < number(row["question"]) <= 35 for row in rows}
    ruled = [
        row | {"verdict": "correct" if by_rules[row["item"]] == (at > 1) else "wrong"} for at, row in enumerate(rows)
    ]
    agreement = exam.apply(run, ruled).json["review"]["agreement"]
    assert agreement == pytest.approx({"value": 0.8, "low": 0.490, "high": 0.943, "n": 10}, abs=0.001)


def test_corrections_and_their_withdrawal_survive_a_merge(exam, cli, home):
    run = exam.run(0, "--name", "mine")
    exam.apply(run, [{"item": "General/1", "new_key": "B", "verdict": ""}, {"item": "General/2", "verdict": "o"}])
    cli("cache", "merge", "cache/apieval.sqlite", "--run", "mine", "--cache", "part.sqlite")
    assert cli("score", "--cache", "part.sqlite", "--json").json["review"]["changed"] == 2
    cli("review", "--withdraw", "--item", "General/1", "--cache", "part.sqlite")
    cli("cache", "merge", "part.sqlite")
    assert exam.score(run)["review"]["changed"] == 1
    cli("cache", "merge", "cache/apieval.sqlite", "--cache", "part.sqlite")
    assert cli("score", "--cache", "part.sqlite", "--json").json["review"]["changed"] == 1


def test_a_filled_sheet_is_never_written_over(exam, cli):
    run = exam.run(0)
    rows = exam.sheet(run)
    assert cli("review", "--output", "sheet.csv").code == 0
    save("sheet.csv", edited(rows, "General/1", new_key="B"))
    shutil.copy("exam.csv", "other.csv")
    save("notes.csv", edited(rows, "General/1", why="다시 볼 것"))
    save("wider.csv", [row | {"메모": "보류"} for row in rows])
    for name in ("sheet.csv", "other.csv", "notes.csv", "wider.csv"):
        assert cli("review", "--output", name).code == 2
    cli("review", "--apply", "sheet.csv")
    assert cli("review", "--output", "sheet.csv").code == 0


def test_replies_stay_text_in_both_formats(cli, fake):
    hostile = ["=1+1", "-3", "@SUM(A1)", "bell\x07 _x0041_"]
    save("exam.csv", [{"question": f"{n}번 물음", "answer": "서울"} for n in range(4)])
    fake.answer = lambda prompt: hostile[number(prompt)]
    cli("run", *fake.options(), "--benchmark", "exam.csv", "--task", "short")
    cli("review", "--output", "sheet.xlsx")
    cli("review", "--output", "sheet.csv")
    cells = [cell for row in openpyxl.load_workbook("sheet.xlsx").active.iter_rows() for cell in row]
    assert "f" not in {cell.data_type for cell in cells}
    assert {"=1+1", "bell_x0007_ _x005F_x0041_"} & {cell.value for cell in cells}
    assert {"'=1+1", "'-3", "'@SUM(A1)"} < {row["reply"] for row in load("sheet.csv")}


@pytest.mark.parametrize(
    ("task", "key", "reply", "new_key"),
    [("short", "대한민국", "남한", "대한민국|남한"), ("maths", "3", r"\boxed{x^2+2x+1}", "(x+1)^2")],
)
def test_a_new_key_in_words_is_graded_by_the_rules(exam, cli, fake, task, key, reply, new_key):
    save("words.csv", [{"question": "1번 물음", "answer": key}])
    fake.answer = lambda prompt: reply
    run = cli("run", *fake.options(), "--benchmark", "words.csv", "--task", task, "--json").json
    assert "a spreadsheet's date" in exam.apply(run, [{"item": "General/1", "new_key": "01월 02일"}]).err
    assert exam.apply(run, [{"item": "General/1", "new_key": new_key}]).json["score"]["value"] == 1
    assert "review" not in exam.apply(run, [{"item": "General/1", "new_key": key}]).json


def test_an_opinion_holds_only_while_the_key_that_the_judge_saw_is_right(exam, cli, fake):
    save("words.csv", [{"question": "1번 물음", "answer": "대한민국"}])
    fake.answer = lambda prompt: "점수: 1" if "참고 답안" in prompt else "남한"
    judging = ["--second-opinion", "--judge", "gpt-4o", "--judge-base-url", f"{fake.url}/v1"]
    run = cli("run", *fake.options(), "--benchmark", "words.csv", "--task", "short", *judging, "--json").json
    assert exam.apply(run, [{"item": "General/1", "new_key": "대한민국|한국"}]).json["score"]["value"] == 1
    found = exam.apply(run, [{"item": "General/1", "new_key": "일본"}]).json
    assert (found["score"]["value"], found["review"]["before"], found["second_opinion"]["before"]) == (0, 1, 0)
    assert (found["complete"], found["undetermined"]) == (False, {"ungraded": 1})


@pytest.mark.parametrize("first", [False, True])
def test_the_judge_gives_its_opinion_on_a_new_key(exam, cli, fake, first):
    save("words.csv", [{"question": "1번 물음", "answer": "일본"}])
    fake.answer = lambda prompt: f"점수: {int('대한민국' in prompt)}" if "참고 답안" in prompt else "남한"
    command = ["run", *fake.options(), "--benchmark", "words.csv", "--task", "short", "--json"]
    judging = ["--second-opinion", "--judge", "gpt-4o", "--judge-base-url", f"{fake.url}/v1"]
    exam.apply(cli(*command, *judging * first).json, [{"item": "General/1", "new_key": "대한민국"}])
    for _ in range(2):
        found = cli(*command, *judging).json
        assert (found["score"]["value"], found["review"]["before"], found["complete"]) == (1, 0, True)
    assert (exam.score(found)["score"]["value"], len(fake.seen)) == (1, 3)
    withdrawn = cli("review", "--withdraw", "--json").json
    assert (withdrawn["score"]["value"], withdrawn["complete"]) == (0, True)


def test_an_old_sheet_that_agreed_with_the_old_key_does_not_undo_a_new_one(exam):
    run = exam.run(0)
    old = [row | {"verdict": row["graded"]} for row in exam.sheet(run, "--limit", SIZE)]
    exam.apply(run, [{"item": "General/1", "new_key": "B"}])
    assert [exam.apply(run, old).json["score"]["value"] for _ in range(2)] == [26 / 40] * 2


def test_comparisons_and_the_list_of_runs_own_up_to_corrections(exam, cli, home):
    old, new = exam.run(0), exam.run(2)
    exam.apply(new, [{"item": f"General/{n}", "verdict": "correct"} for n in range(31, 41)])
    (home / "new.jsonl").write_text(cli("export", new["run"]).out, "utf-8")
    for side in (new["run"], "new.jsonl"):
        warnings = cli("compare", side, old["run"], "--fail-if-worse", "--json").json["warnings"]
        assert "changed 10 questions. Its main score was 37.50, and is 62.50" in warnings[-1]
    assert [row.get("corrected") for row in cli("runs", "--json").json["runs"]] == [10, None]
    assert exam.score(new)["labels"] == new["labels"]


def test_a_corrected_runs_export_can_be_imported(exam, cli, home):
    exam.apply(exam.run(0), [{"item": "General/1", "new_key": "B"}])
    (home / "a.jsonl").write_text(cli("export").out, "utf-8")
    found = cli("import", "a.jsonl", "--benchmark", "exam.csv", "--model", "m", "--json").json
    assert (found["score"]["value"], found["imported"]["verdicts"]["replies"]) == (26 / 40, 40)


def test_a_sheet_without_ref_is_checked_by_its_replies(exam):
    first, second = exam.run(0), exam.run(2)
    row = {"item": "General/40", "reply": "A", "verdict": "correct"}
    assert [exam.apply(run, [row]).code for run in (first, second)] == [0, 2]


@pytest.mark.parametrize("written", ["#N/A", "#NAME?", "Jan-02", "2-Jan", "1.23457E+11", "-"])
def test_what_a_spreadsheet_leaves_in_a_cell_is_no_key(exam, cli, fake, written):
    save("words.csv", [{"question": "1번 물음", "answer": "대한민국"}])
    run = cli("run", *fake.options(), "--benchmark", "words.csv", "--json").json
    assert "may be a spreadsheet's" in " ".join(
        exam.apply(run, [{"item": "General/1", "new_key": written}]).err.split()
    )


def test_a_new_key_does_not_spill_onto_a_question_that_only_a_column_tells_apart(exam, cli, fake, home):
    save("words.csv", [{"question": "수도는?", "나라": name, "answer": "도쿄"} for name in ("한국", "일본")])
    (home / "own.jinja").write_text("{{ 나라 }}의 {{ question }}", "utf-8")
    run = cli("run", *fake.options(), "--benchmark", "words.csv", "--prompt", "own.jinja", "--json").json
    assert "General/2 has the same text" in exam.apply(run, [{"item": "General/1", "new_key": "서울"}]).err


def test_grades_are_overruled_by_turn_and_rubric_and_hold_for_another_judge(exam, cli, fake, home):
    (home / "open.jsonl").write_text("\n".join(json.dumps({"turns": [f"{n}번 물음", "더"]}) for n in range(4)))
    for name in ("help", "tone"):
        (home / f"{name}.txt").write_text(f"scale: 1-5\n{name}")
    fake.answer = lambda prompt: f"{prompt}의 답"
    with Fake() as judge:
        judge.answer = lambda prompt: "점수: 4"
        command = ["run", *fake.options(), "--benchmark", "open.jsonl", "--task", "open", "--json"]
        command += ["--judge-base-url", f"{judge.url}/v1", "--judge-prompt", "help.txt"]
        run = cli(*command, "--judge-prompt", "tone.txt", "--judge", "gpt-4o").json
        rows = exam.sheet(run, "--limit", 2)
        assert [row["part"] for row in rows[:4]] == ["turn 1", "turn 2", "tone, turn 1", "tone, turn 2"]
        assert "a grade from 1 to 5" in exam.apply(run, [rows[0] | {"verdict": "7"}]).err
        assert "verdict instead" in exam.apply(run, [rows[0] | {"new_key": "서울"}]).err
        grades = ["2", "4점", "1", "", "3,5", "4", "", ""]
        found = exam.apply(run, [row | {"verdict": grade} for row, grade in zip(rows, grades, strict=True)]).json
        assert [each["value"] for each in found["metrics"]] == [29.5 / 8, 29 / 8]
        assert {name: found["review"]["agreement"][name] for name in ("value", "within_one", "mean_difference")} == {
            "value": 0.5,
            "within_one": 0.75,
            "mean_difference": 0.625,
        }
        judge.answer = lambda prompt: "점수: 2"
        other = cli(*command, "--judge", "gpt-4.1-mini").json["review"]
        assert (other["before"], other["agreement"]["value"]) == (2, 0.25)


CELLS = st.sampled_from([{}, {"verdict": "correct"}, {"verdict": "wrong"}, {"new_key": "B"}, {"new_key": "C"}])


def test_any_corrections_give_the_counted_score_and_can_be_withdrawn(exam, cli):
    run = exam.run(2)
    rows = exam.sheet(run)

    @settings(max_examples=15)
    @given(st.lists(CELLS, min_size=SIZE, max_size=SIZE).filter(any))
    def check(edits):
        filled = [row | cells for row, cells in zip(rows, edits, strict=True)]
        right = [
            row["verdict"] == "correct" if row["verdict"] else row["reply"] == (row["new_key"] or "A") for row in filled
        ]
        found = exam.apply(run, filled).json
        assert (found["score"]["value"], found["review"]["before"]) == (sum(right) / SIZE, run["score"]["value"])
        assert cli("review", "--withdraw", "--json").json["score"] == run["score"]

    check()


def test_a_verdict_on_exact_match_counts_in_an_export_too(exam, cli, fake, home):
    samples = [{"input": f"{n}たす1は?", "output": str(n + 1)} for n in range(4)]
    task = {"instruction": "答えなさい。", "output_length": 4, "metrics": ["exact_match"], "few_shots": []}
    (home / "sums.json").write_text(json.dumps(task | {"samples": samples}), "utf-8")
    fake.answer = lambda prompt: "99"
    run = cli("run", *fake.options(), "--benchmark", "sums.json", "--shots", 0, "--json").json
    assert exam.apply(run, [row | {"verdict": "correct"} for row in exam.sheet(run)]).json["score"]["value"] == 1
    (home / "a.jsonl").write_text(cli("export").out, "utf-8")
    assert cli("compare", "a.jsonl", run["run"], "--json").json["score"]["first"] == 1
