"""Stores of earlier releases are repaired once, and whole or not at all."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from apieval.store import migrations
from tests.store.formats import as_format_2

STORE = "cache/apieval.sqlite"


def sql(script):
    with closing(sqlite3.connect(STORE)) as db:
        db.executescript(script)


def contents(*tables):
    with closing(sqlite3.connect(STORE)) as db:
        return [db.execute(f"SELECT * FROM {table}").fetchall() for table in tables]


@pytest.fixture(params=["format_1.sql", "format_1_more_tables.sql"])
def released(home, request):
    (home / "cache").mkdir()
    sql(Path(__file__).with_name(request.param).read_text(encoding="utf-8"))


@pytest.mark.parametrize("step", ["_with_how_it_was_asked", "_completed", "_list_named_runs"])
def test_an_interrupted_migration_loses_nothing(cli, released, monkeypatch, step):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = contents("replies", "trials", "problems")
    with monkeypatch.context() as patch:
        patch.setattr(migrations, step, interrupt)
        assert cli("runs").code != 0
    assert contents("replies", "trials", "problems") == before
    listed = cli("runs", "--json").json["runs"]
    assert len(listed) == len(contents("runs")[0])
    assert all(run["score"]["value"] > 0 for run in listed)
    assert [row[:-2] for row in contents("replies")[0]] == before[0]  # less the two columns of its timing


def test_runs_that_were_only_named_become_a_study(cli, fake, kmmlu):
    made = cli(
        "run", *fake.options(), *kmmlu, "--limit", 2, "--prompt", "cot", "--prompt", "5-shot", "--name", "봄", "--json"
    )
    sql("DELETE FROM studies")
    as_format_2(STORE)
    cli("cache", "merge", STORE, "--run", "봄", "--cache", "copy.db")
    copied = cli("runs", "봄", "--cache", "copy.db", "--json").json["runs"]
    assert [run["run"] for run in copied] == [run["run"] for run in made.json["runs"]]


def test_grades_that_were_asked_without_the_system_message_still_count(cli, home):
    (home / "cache").mkdir()
    sql(Path(__file__).with_name("format_1_more_tables.sql").read_text(encoding="utf-8"))
    # The model's prompts now have a system message, and the judge's stored ones do not.
    sql(
        """INSERT INTO texts SELECT 1, json_set(text, '$.prefix', json('[["system", "짧게"]]'))
            FROM texts JOIN trials ON frame = id WHERE run = '443a24ee8206' AND route = 0 LIMIT 1;
        UPDATE trials SET frame = 1 WHERE run = '443a24ee8206' AND route = 0"""
    )
    scored = cli("score", "talk", "--json").json
    assert (scored["complete"], scored["score"]["value"]) == (True, 9)


def test_an_old_imports_file_is_not_named_in_a_table(cli, home):
    (home / "private.csv").write_text("question,answer,reply\n수도는?,서울,서울\n", encoding="utf-8")
    cli("import", "private.csv", "--benchmark", "private.csv", "--model", "rival")
    sql("UPDATE runs SET spec = json_set(spec, '$.notes', json_array('Imported from theirs.csv.'))")
    as_format_2(STORE)
    assert "Imported from" in cli("score").out
    assert "Imported from" not in cli("table", "--format", "markdown").out


def test_a_model_whose_name_is_in_its_address_keeps_its_name_and_replies(cli, fake, kmmlu):
    model = "nuri-3b-7c1e9a4f2b6d8035"
    command = ["run", "--provider", "compatible", "--model", model, "--base-url", f"{fake.url}/{model}/v1", *kmmlu]
    cli(*command, "--limit", 4)
    sql(f"UPDATE runs SET spec = replace(spec, '[key]', '{model}')")
    as_format_2(STORE)
    found = cli(*command, "--limit", 6, "--json").json
    assert (found["model"], found["complete"], len(fake.billed)) == (model, True, 6)


def test_a_token_in_the_address_of_a_run_that_is_gone_is_masked(cli, fake, kmmlu):
    url = "https://gateway.invalid/Vn4qT8xJ2wKc7Rz5Hm9Bd3/v1"
    cli("run", *fake.options(), *kmmlu, "--limit", 2, "--batch")
    sql(f"""INSERT INTO options VALUES ('gone', '{{"base_url": "{url}"}}'); UPDATE batches SET base_url = '{url}'""")
    as_format_2(STORE)
    cli("runs")
    assert "Vn4qT8" not in str(contents("options", "batches"))


def test_an_old_run_that_was_finished_in_a_copy_has_its_whole_cost_after_a_merge(cli, fake, home):
    (home / "open.csv").write_text("question\n봄은?\n여름은?\n", encoding="utf-8")
    command = ["run", *fake.options(), "--benchmark", "open.csv", "--task", "open", "--judge", "gpt-4o", "--json"]
    fake.answer = lambda prompt: f"{len(prompt)}자\n점수: 6"
    whole = cli(*command, "--judge-base-url", f"{fake.url}/v1", "--cache", "copy.db").json
    cli("cache", "merge", "copy.db")
    # As an earlier release left it: not yet graded, and with no model config for a larger cap.
    sql(
        """DELETE FROM replies WHERE model = 'gpt-4o'; DELETE FROM trials WHERE role = 'judge';
        UPDATE runs SET spec = json_set(spec, '$.routes', (SELECT json_group_array(json(value))
            FROM json_each(spec, '$.routes') WHERE NOT json_extract(value, '$.longer')))"""
    )
    cli("cache", "merge", "copy.db")
    merged = cli("score", "--json").json
    assert (merged["score"], merged["cost"]["total"]) == (whole["score"], whole["cost"]["total"])
