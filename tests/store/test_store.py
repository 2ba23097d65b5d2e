import json
import os
import resource
import signal
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apieval.planning.keys import request, requester
from apieval.store import runs
from apieval.store.database import open_store
from apieval.types import Item, Message, ModelConfig, Prompt, RequestGroup, Run

TEXT = st.text() | st.sampled_from(["\ud83d", '"\\', "\0the prompt\0"])
CONFIG = ModelConfig("openai", "m", "openai", "http://127.0.0.1:9", "/chat/completions", {"a": 1, "b": 2})


def sql(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        return db.execute(statement).fetchall()


@given(st.text(), st.text(), st.integers(0, 3))
def test_a_trial_comes_back_as_it_was_stored(tmp_path_factory, text, lead, sample):
    item = Item("1", text, f"{text}\ud800", ("007", text), 0, passage=lead, labels=("가", "나"))
    prompt = Prompt(item, (Message("system", text),), lead, text, item.labels, (1, 0), sample)
    run, groups = Run("id", "b", ("m",), {text: 1}, (CONFIG,), "p"), [RequestGroup((request(CONFIG, prompt),))]
    with open_store(tmp_path_factory.getbasetemp() / "none", "pretend") as db:
        runs.save(db, run, groups)
        assert (runs.find(db, None), runs.load(db, run)) == (run, groups)


@given(st.text(), st.text())
def test_the_key_follows_content_and_not_the_order_of_fields(first, second):
    def key(text, config=CONFIG):
        return request(config, Prompt(Item("1", "s", "q"), (), "", text)).key

    assert (key(first) == key(second)) == (first == second)
    assert key(first) == key(first, replace(CONFIG, params={"b": 2, "a": 1}, provider="compatible"))
    for change in ({"endpoint": "x"}, {"path": "x"}, {"model": "x"}, {"revision": "x"}, {"headers": {"x": "1"}}):
        assert key(first) != key(first, replace(CONFIG, **change))


@given(st.sampled_from(["openai", "anthropic", "clova", "completions"]), st.lists(TEXT, min_size=3), TEXT)
def test_the_quick_way_to_a_key_gives_the_same_key(api_format, texts, shared):
    config = replace(CONFIG, api_format=api_format)
    prompts = [Prompt(Item("1", "s", "q"), (Message("system", shared),), shared, text) for text in texts]
    assert list(map(requester(config), prompts)) == [request(config, prompt) for prompt in prompts]


@pytest.mark.parametrize("kind", ["text", "other database", "newer"])
def test_a_file_that_is_not_for_us_is_left_untouched(cli, fake, kmmlu, home, kind):
    path = home / "file.db"
    if kind == "text":
        path.write_text("중요한 메모\n" * 50, encoding="utf-8")
    elif kind == "newer":
        cli("run", *fake.options(), *kmmlu, "--limit", 1, "--cache", path)
        sql(path, "PRAGMA user_version = 99")
    else:
        sql(path, "CREATE TABLE replies (mine)")
    before, sent = path.read_bytes(), len(fake.seen)
    for command in (["run", *fake.options(), *kmmlu, "--cache"], ["score", "--cache"], ["cache", "merge"]):
        ran = cli(*command, path)
        assert (ran.code, "was left as it is" in ran.err) == (2, True)
    assert (path.read_bytes(), len(fake.seen)) == (before, sent)


def test_a_read_only_store_is_scored_and_merged_from_but_not_changed(cli, home, monkeypatch):
    theirs = home / "theirs/store.sqlite"
    theirs.parent.mkdir()
    with closing(sqlite3.connect(theirs)) as db:  # as release 0.1.0 left it
        db.executescript(Path(__file__).with_name("format_1.sql").read_text(encoding="utf-8"))
    ((stored,),) = sql(theirs, "SELECT count(*) FROM replies")
    before = theirs.read_bytes()
    monkeypatch.setattr(os, "access", lambda path, mode: not (mode & os.W_OK and "theirs" in str(path)))
    assert cli("score", "--cache", theirs, "--json").json["answered"] == 2
    assert cli("cache", "merge", theirs, "--json").json["replies"] == stored
    assert "read-only" in cli("cache", "delete", "--model", "gpt-4.1", "--yes", "--cache", theirs).err
    assert theirs.read_bytes() == before


def test_a_full_disk_stops_the_run_and_damages_nothing(cli, spawn, fake, kmmlu, home):
    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))

    fake.answer = lambda prompt: "A" + " " * 20_000
    process = spawn("run", *fake.options("clova"), *kmmlu, "--concurrency", 2, preexec_fn=small_disk)
    err = process.communicate()[1]
    assert (process.returncode, "disk may be full" in err, "Traceback" in err) == (2, True, False)
    assert sql(home / "cache/apieval.sqlite", "PRAGMA integrity_check") == [("ok",)]
    assert cli("run", *fake.options("clova"), *kmmlu).code == 0
    assert len(fake.billed) <= 62


def test_merging_brings_replies_and_runs_and_keeps_ours(cli, fake, kmmlu):
    cli("run", *fake.options(), *kmmlu, "--limit", 10)
    fake.answer = lambda prompt: "B"
    theirs = cli("run", *fake.options(), *kmmlu, "--cache", "그들의 것's.db", "--json").json["run"]
    assert cli("cache", "merge", "그들의 것's.db", "--json").json == {"replies": 50, "runs": 1, "kept_ours": 10}
    assert cli("cache", "merge", "그들의 것's.db", "--json").json["replies"] == 0
    assert [json.loads(line)["reply"] for line in cli("export", theirs[:6]).out.splitlines()].count("A") == 10
    assert cli("run", *fake.options(), *kmmlu, "--json").json["requests"]["sent"] == 0


def test_deleting_needs_consent_and_spares_what_other_runs_use(cli, fake, kmmlu):
    cli("run", *fake.options(), *kmmlu, "--limit", 10)
    cli("run", *fake.options(), *kmmlu, "--name", "full")
    paid = cli("run", *fake.options("clova"), *kmmlu, "--json").json["cost"]["amount"]
    assert cli("cache", "delete", "--run", "full").code == 2
    deleted = cli("cache", "delete", "--run", "full", "--yes", "--json").json
    assert deleted == {"replies": 50, "runs": 1, "kept_for_other_runs": 10}
    assert cli("cache", "--cache", "elsewhere.db", "delete", "--model", "gpt-4.1", "--yes").code == 2
    assert cli("cache", "delete", "--model", "gpt-4.1", "--yes", "--json").json["replies"] == 10
    (left,) = cli("cache", "--json").json["models"]
    assert (left["replies"], left["cost"], left["currency"]) == (60, pytest.approx(paid), "KRW")
    assert cli("score", "--json").json["complete"]


def test_the_documented_view_can_be_queried(cli, fake, kmmlu, home):
    cli("run", *fake.options(), *kmmlu)
    query = (
        "SELECT subject, count(*) FROM answers "
        "WHERE json_extract(body, '$.choices[0].message.content') = 'A' GROUP BY subject"
    )
    assert sql(home / "cache/apieval.sqlite", query) == [("Accounting", 10), ("Biology", 20), ("Law", 30)]
    assert sql(home / "cache/apieval.sqlite", "PRAGMA journal_mode") == [("wal",)]
