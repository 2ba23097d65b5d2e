"""`runs` uses kept scores, which must never outlive what they rest on."""

import sqlite3
from contextlib import closing

import pytest

from apieval.rescoring import listing, results
from apieval.store import scores
from tests.conftest import oracle
from tests.fake import error


@pytest.fixture
def run(cli, fake, kmmlu):
    fake.answer = oracle
    return lambda *more: cli("run", *fake.options(), *kmmlu, *more, "--json").json


@pytest.fixture
def graded(monkeypatch):
    """The number of prompts that each call graded."""
    sizes, grade = [], results.grade
    monkeypatch.setattr(
        results,
        "grade",
        lambda db, run, request_groups: sizes.append(len(request_groups)) or grade(db, run, request_groups),
    )
    return sizes


def sql(statement):
    with closing(sqlite3.connect("cache/apieval.sqlite")) as db, db:
        db.execute(statement)


def test_runs_shows_scores_and_names_without_grading(run, cli, graded):
    run("--name", "시험", "--prompt", "cot", "--prompt", "5-shot", "--limit", 6)
    run("--name", "전체")
    graded.clear()
    shown = cli("runs").out
    assert (shown.count("100.00"), shown.count("시험"), shown.count("6 of 60"), graded) == (3, 2, 2, [])
    assert "시험:" not in shown and "전체" not in cli("runs", "시험").out
    assert len(cli("runs", "시험", "--json").json["runs"]) == 2


@pytest.mark.parametrize(
    ("change", "score"),
    [
        ("UPDATE replies SET body = json_set(body, '$.choices[0].message.content', '글쎄요')", "! 0.00"),
        ("DELETE FROM replies WHERE rowid = 1", "* 100.00"),
    ],
)
def test_a_change_by_any_program_outdates_a_kept_score(run, cli, change, score):
    run()
    sql(change)
    assert score in cli("runs").out


def test_replies_that_another_run_paid_for_outdate_a_kept_score(run, cli, fake):
    fake.script = lambda seen: error(400, "It broke the content policy") if "Law test 0번" in seen.prompt else None
    first = run()["run"]
    assert "98.89" in cli("runs", first).out
    fake.script = lambda seen: None
    run("--subject", "Law", "--limit", 59, "--retry-rejected")
    assert "100.00" in cli("runs", first).out


def test_other_code_outdates_a_kept_score_and_other_runs_do_not(run, cli, graded, monkeypatch):
    run("--limit", 3)
    run("--limit", 6, "--prompt", "cot")
    graded.clear()
    cli("runs")
    assert graded == []
    monkeypatch.setattr(scores, "_code", lambda: "a later release")
    cli("runs")
    cli("runs")
    assert graded == [3, 6]


def test_a_listing_grades_only_so_much_and_says_how_to_get_the_rest(run, cli, monkeypatch):
    large = run()["run"]
    run("--limit", 3)
    sql("DELETE FROM scores")
    monkeypatch.setattr(listing, "MOST_GRADED", 10)
    ran = cli("runs")
    assert ran.out.count("100.00") == 1 and f"apieval score {large}" in ran.err
    assert [row["score"] and row["score"]["value"] for row in cli("runs", "--json").json["runs"]] == [1, None]
    cli("score", large)
    assert cli("runs").out.count("100.00") == 2


@pytest.mark.parametrize(
    ("filters", "matching"),
    [
        (["--status", "unread"], 20),
        (["--status", "wrong", "--subject", "law"], 0),
        (["--rule", "label", "--item", "Law/3"], 1),
    ],
)
def test_show_picks_out_questions(run, cli, fake, filters, matching):
    fake.answer = lambda prompt: "글쎄요" if "Biology" in prompt else oracle(prompt)
    run("--rotate")
    found = cli("show", *filters, "--limit", 2, "--json").json
    assert (found["matching"], len(found["questions"])) == (matching, min(matching, 2))
