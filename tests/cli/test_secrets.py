"""A secret reaches no screen, file or store, whichever command is asked."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import apieval
from apieval import redaction
from apieval.redaction import masked_url
from apieval.settings import load_env
from tests.fake import error
from tests.reporting.pages import unpacked
from tests.store.formats import as_format_2

TOKEN = "q7Lm2Xv9Rt4Kp8Wz3Nc6"
READERS = [
    ["runs"],
    ["runs", "--json"],
    ["score", "--details"],
    ["score", "--json"],
    ["show", "--limit", 9, "--details"],
    ["show", "--limit", 9, "--json"],
    ["table", "--format", "csv"],
    ["methods"],
    ["methods", "--format", "toml"],
    ["export", "--json"],
    ["export"],
    ["export", "--format", "csv"],
]


@pytest.fixture(autouse=True)
def no_secret_is_known(monkeypatch):
    monkeypatch.setattr(redaction, "_remembered", frozenset())


@pytest.fixture
def command(fake):
    """A run behind a token. The server quotes it in one refusal."""
    too_long = "maximum context length exceeded at {}"
    fake.script = lambda seen: error(400, too_long.format(seen.path)) if len(fake.seen) == 3 else None
    url = f"{fake.url}/{TOKEN}/v1"
    return ["run", "--model", "m", "--base-url", url, "--benchmark", "sample", "--limit", 4, "--concurrency", 1]


@pytest.fixture
def old_store(cli, command, monkeypatch):
    """The run's result, from a store as release 0.2.0 left it: that took the token for an ordinary word."""
    with monkeypatch.context() as patch:
        patch.setattr(redaction, "_is_token", lambda *_: False)
        result = cli(*command, "--name", "old", "--json").json
    with closing(sqlite3.connect("cache/apieval.sqlite")) as db:
        assert {line.split('"')[1] for line in db.iterdump() if TOKEN in line} == {"runs", "options", "problems"}
    as_format_2("cache/apieval.sqlite")
    return result


def shown(ran):
    """Without the line breaks that could split a token."""
    return "".join((ran.out + ran.err).split())


def on_disk(pattern):
    return b"".join(path.read_bytes() for path in Path().glob(pattern))


def test_a_token_in_an_address_is_sent_and_nothing_else(cli, fake, command):
    fake.answer = lambda prompt: f"A (asked through {TOKEN})"
    screens = [cli(*command, "--dry-run"), cli(*command, "--details"), *(cli(*reader) for reader in READERS)]
    assert all(TOKEN in seen.path for seen in fake.seen)
    assert [ran.code for ran in screens] == [0] * len(screens)
    assert not any(TOKEN in shown(ran) for ran in screens)
    assert TOKEN.encode() not in on_disk("cache/*")


def test_masking_changes_no_cache_key_or_run_id(cli, old_store, command):
    again = cli(*command, "--json").json
    assert (again["run"], again["requests"]["sent"]) == (old_store["run"], 0)


@pytest.mark.parametrize("reader", READERS, ids=str)
def test_an_old_store_does_not_show_its_token(cli, old_store, reader):
    ran = cli(*reader)
    assert (ran.code, TOKEN in shown(ran)) == (0, False)


def test_nor_does_it_keep_it_once_it_has_been_opened(cli, old_store):
    cli("runs")
    assert TOKEN.encode() not in on_disk("cache/*")


def test_nor_does_its_report(cli, old_store):
    cli("report")
    page = unpacked(Path("report.html").read_bytes())
    assert ("exceeded at /[key]/v1" in page, TOKEN in page) == (True, False)


def test_nor_does_it_to_python(old_store):
    run = apieval.load()
    assert TOKEN not in json.dumps([run.summary, run.records()])


def test_its_study_repeats_the_run_once_the_token_is_written_in(cli, old_store):
    text = cli("methods", "--format", "toml").out
    assert "max_cost = 0" in text
    Path("again.toml").write_text(text.replace("[key]", TOKEN), encoding="utf-8")
    assert cli("run", "again.toml", "--json").json["run"] == old_store["run"]


@pytest.mark.parametrize("part", [[], ["--run", "old"]])
def test_nor_does_it_pass_the_token_to_another_store(cli, old_store, part):
    assert cli("cache", "merge", "cache/apieval.sqlite", *part, "--cache", "copy.db").code == 0
    assert TOKEN.encode() not in on_disk("copy.db*")
    assert cli("score", "--cache", "copy.db", "--json").json["score"] == old_store["score"]


@pytest.mark.parametrize("token", [TOKEN, f"sk-{TOKEN}"])
def test_a_local_servers_probe_does_not_print_it(cli, fake, token):
    url = f"{fake.url}/{token}/v1"
    ran = cli("run", "--provider", "vllm", "--model", "m", "--base-url", url, "--benchmark", "sample", "--limit", 1)
    assert (f"{fake.url}/[key]/v1" in shown(ran), TOKEN in shown(ran)) == (True, False)


def test_nor_one_from_the_environment(home):
    url = os.environ["VLLM_BASE_URL"] = f"http://127.0.0.1:9/{TOKEN}/v1"
    load_env()
    assert str(apieval.UsageError(f"{url} is down")) == "http://127.0.0.1:9/[key]/v1 is down"


def test_a_link_in_a_question_stays_whole(cli, fake, command):
    link = "https://example.invalid/d/8fK2mQ9xZ4vB7nR1tY6w"
    Path("exam.csv").write_text(f"question,A,B,answer\n{link} 은?,주소,이름,A\n", encoding="utf-8")
    cli(*command[:5], "--benchmark", "exam.csv")
    assert cli("export", "--json").json["questions"][0]["question"] == f"{link} 은?"


@pytest.mark.parametrize(
    "words",
    [
        "run --model m --header Authorization=Bearer hush-hush",
        "run --header=Authorization=Bearer hush/hush/ --model m",
        "run --header Authorization: Bearer hush-hush",
        "run s.toml --header Authorization=Bearer hush-hush",
        "run --header Authorization=Bearer hush-hush s.toml",
        "run --judge-header Authorization=Basic hush+hush==",
        "run --param api_key= hush-hush",
        "run --server-args --api-key hush-hush",
        "run --api-key-env Bearer hush-hush",
        f"run sk-{'hush' * 6}",
        f"run --model gpt-4.1 --param sk-{'hush' * 6}",
        f"score sk-{'hush' * 6}",
        "batches cancel --header Authorization=Bearer hush-hush",
    ],
)
def test_a_stray_word_is_not_repeated(cli, command, words):
    cli(*command)
    Path("s.toml").write_text('model = "m"')
    ran = cli(*words.split())
    assert (ran.code, "hush" in shown(ran)) == (2, False)


def test_the_advice_on_quotation_marks_works(cli, fake):
    options = ["run", *fake.options("compatible"), "--benchmark", "sample", "--limit", 1, "--header"]
    os.environ["TOKEN"] = TOKEN
    advised = cli(*options, "Authorization=Bearer", TOKEN).err.split("'")[-2]
    assert (cli(*options, advised).code, fake.seen[0].headers["authorization"]) == (0, f"Bearer {TOKEN}")


def test_a_mistyped_study_is_still_named(cli):
    assert "papr.toml" in cli("run", "--header", "X-Team=blue", "papr.toml").err


@pytest.mark.parametrize("path", ["7KQ2M-X9ZPA-4WD8C-HH3LN", "token/s3cr3tpw"])
def test_a_short_or_grouped_token_is_masked(path):
    assert masked_url(f"https://gateway.example/{path}/v1").endswith("/[key]/v1")


def test_a_study_that_repeats_a_run_does_not_make_its_host_free(cli, fake, home):
    fake.models = ["maker/open"]
    assert cli("run", "--model", "maker/open", "--base-url", f"{fake.url}/v1", "--benchmark", "sample").code == 0
    (home / "again.toml").write_text(cli("methods", "--format", "toml").out, encoding="utf-8")
    again = cli("run", "again.toml", "--cache", "new.sqlite", "--max-cost", 0)
    assert (again.code, "--price-in" in again.err, len(fake.seen)) == (2, True, 20)
