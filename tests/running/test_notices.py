"""What a command must not leave unsaid, and what it must not say."""

import io
import sqlite3
from contextlib import closing

import pytest

import apieval
from apieval.reporting import exports
from apieval.running import command
from apieval.scoring.names import same_model
from apieval.serialise import to_json
from apieval.store import runs
from tests.conftest import oracle
from tests.fake import error
from tests.reporting.pages import unpacked
from tests.scoring.made import answers, completion, result, text_item


@pytest.fixture
def run(cli, fake, kmmlu):
    fake.answer = oracle
    return lambda *more: cli("run", *fake.options(), *kmmlu, *more)


def test_a_run_that_sends_nothing_says_so(run):
    assert "nothing is sent" not in run("--limit", 3).err
    assert "nothing is sent" not in run("--limit", 4).err
    assert "nothing is sent" in run("--limit", 3).err


def test_no_name_is_taken_or_moved_in_silence(run, cli):
    first = run("--limit", 3, "--name", "가", "--json").json["run"]
    assert "name" not in run("--limit", 3, "--name", "가").err
    run("--limit", 3, "--name", "나")
    assert f"no longer for {first}" in " ".join(run("--limit", 4, "--name", "나").err.split())
    assert cli("score", "가", "--json").json["run"] == first


def test_secrets_in_params_are_sent_and_never_kept(run, cli, fake, home):
    options = ["--limit", 3, "--param", 'extra={"api_key": "hunter22"}', "--json"]
    shown = [run(*options, "--dry-run").out, run(*options).out]
    assert fake.seen[0].body["extra"] == {"api_key": "hunter22"}
    with closing(sqlite3.connect(home / "cache/apieval.sqlite")) as db, db:
        shown += db.iterdump()
        db.execute("UPDATE runs SET spec = replace(spec, '[key]', 'hunter22')")  # as release 0.1.0 stored it
    scored = cli("score", "--json")
    cli("report")
    assert scored.json["counts"]["correct"] == 3
    assert "hunter22" not in "".join([*shown, scored.out, unpacked((home / "report.html").read_bytes())])


def test_a_system_message_is_sent_and_recorded(run, cli, fake):
    plain = run("--limit", 3, "--json").json
    assert run("--limit", 3, "--system", "존댓말을 쓰세요.", "--json").json["run"] != plain["run"]
    assert fake.seen[-1].messages[0]["content"].startswith("존댓말을 쓰세요.")
    assert cli("score", "--json").json["record"]["system"] == "존댓말을 쓰세요."


def test_several_runs_have_one_cost(run):
    found = run("--limit", 3, "--prompt", "zero-shot", "--prompt", "5-shot", "--json").json
    assert found["cost"]["total"] == pytest.approx(sum(each["cost"]["total"] for each in found["runs"]))
    assert found["cost"]["total"] > 0


def test_show_counts_every_match_and_prints_the_first(run, cli):
    run("--limit", 5, "--rotate")
    correct = cli("show", "--status", "correct", "--limit", 2, "--json").json
    assert cli("show", "--limit", 2, "--json").json == correct
    assert correct["matching"] == 5


def test_an_unknown_keyword_is_both_kinds_of_error():
    with pytest.raises(TypeError, match="Did you mean max_cost") as raised:
        apieval.evaluate(maxcost=1)
    assert isinstance(raised.value, apieval.UsageError)


@pytest.mark.parametrize(
    ("metric", "low", "high"),
    [("micro accuracy", 3 / 6, 5 / 6), ("macro accuracy", 3 / 8, 7 / 8), ("macro-F1", 3 / 14, 5 / 7)],
)
def test_failures_bound_the_score_and_make_it_no_estimate(metric, low, high):
    found = to_json(result(answers(지리="AAAB", 역사=["!failed"] * 2), metrics=(metric,)).summary)
    assert found["bounds"] == pytest.approx({"low": low, "high": high})
    assert "could not be measured" in found["warnings"][0]
    assert not any("estimate" in note for note in found["notes"])


def test_only_failures_and_only_bounded_metrics_have_bounds():
    assert to_json(result(answers(지리=["A", "!pending"])).summary)["bounds"] is None
    asked = [completion(text_item(at, "3"), reply) for at, reply in enumerate(["3", "!failed"])]
    assert to_json(result(asked, metrics=("char_f1",)).summary)["bounds"] == {"low": 0.5, "high": 1}
    assert to_json(result(asked, metrics=("pearson",)).summary)["bounds"] is None


@pytest.mark.parametrize(
    ("asked", "served", "same"),
    [
        ("gpt-4.1", "gpt-4.1-2025-04-14", True),
        ("gpt-4.1", "openai/gpt-4.1", True),
        ("gpt-4", "gpt-4-0613", True),
        ("claude-sonnet-4-0", "claude-sonnet-4-20250514", True),
        ("claude-3-5-haiku-latest", "us.anthropic.claude-3-5-haiku-20241022-v1:0", True),
        ("mistral-large-latest", "mistral-large-2411", True),
        ("gemini-1.5-pro", "models/gemini-1.5-pro-002", True),
        ("solar-pro2", "solar-pro2-250710", True),
        ("Qwen/Qwen3-8B", "C:\\models\\Qwen3-8B-Q4_K_M.gguf", True),
        ("Qwen/Qwen3-8B", "Qwen/Qwen3-8B@main", True),
        ("llama3", "llama3:8b", True),
        ("gpt-4.1", "gpt-4.1-nano", False),
        ("gpt-4.1", "gpt-4.1-mini-2025-04-14", False),
        ("gpt-4.1-mini", "gpt-4.1", False),
        ("gpt-4", "gpt-4o", False),
        ("gpt-5", "gpt-5.1", False),
        ("claude-sonnet-4", "claude-sonnet-4-5-20250929", False),
        ("llama3:70b", "llama3:8b", False),
        ("HCX-005", "HCX-007", False),
        ("HCX-DASH-001", "HCX-DASH-002", False),
        ("gpt-4o-2024-05-13", "gpt-4o-2024-08-06", False),
        ("Qwen3-8B", "Qwen3-8B-Base", False),
        ("gemma-2-9b", "gemma-2-9b-it", False),
        ("qwen3-8b", "deepseek-r1-distill-qwen3-8b", False),
    ],
)
def test_a_served_name_may_add_a_date_or_an_owner_and_nothing_else(asked, served, same):
    assert same_model(served, asked) is same


@pytest.mark.parametrize("terminal", [True, False])
def test_a_csv_keeps_escape_codes_in_a_file_and_shows_them_on_a_terminal(terminal):
    class Stream(io.BytesIO):
        def isatty(self):
            return terminal

    exports.write_csv([{"reply": "답\x1b[2J\x9b\r"}], stream := Stream())
    assert ("답\x1b[2J\x9b\r" in stream.getvalue().decode()) is not terminal
    assert (r"답\x1b[2J\x9b\r" in stream.getvalue().decode()) is terminal


@pytest.mark.parametrize("status", [200, 402])
def test_a_large_run_is_written_down_after_its_first_request_however_it_ends(run, cli, fake, monkeypatch, status):
    monkeypatch.setattr(command, "LARGE", 5)
    sent_before, save = [], runs.save
    monkeypatch.setattr(runs, "save", lambda *given: sent_before.append(len(fake.seen)) or save(*given))
    fake.script = lambda seen: None if status == 200 else error(status, "Insufficient credit")
    ran = run("--limit", 9, "--json").json
    assert sent_before[0] > 0
    assert (cli("score", "--json").json["counts"], ran["complete"]) == (ran["counts"], status == 200)
