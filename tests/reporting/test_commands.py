"""`report`, `table` and `export` on runs that went through a server and the store."""

import csv
import io
import json

import pytest

from tests.conftest import oracle
from tests.reporting.pages import unpacked


@pytest.fixture
def two_runs(cli, fake, kmmlu):
    fake.answer = lambda prompt: "=1+1 \ud83d\u2028정답: B"
    cli("run", *fake.options("anthropic"), *kmmlu, "--name", "pilot", "--limit", 6, "--rotate")
    fake.answer = oracle
    cli("run", *fake.options("anthropic"), *kmmlu, "--name", "full", "--prompt", "zero-shot")


def test_a_report_holds_every_run_and_text_only_if_allowed(cli, home, two_runs):
    assert cli("report", "--output", "all.html").code == 0
    assert cli("report", "--output", "bare.html", "--no-text").code == 0
    whole, bare = (unpacked((home / name).read_bytes()) for name in ("all.html", "bare.html"))
    for words in ("Law test 29번 문제는?", "맞는 보기", "=1+1"):
        assert words in whole and words not in bare
    for page in (whole, bare):
        assert "Law/29" in page and "sample of 6, seed 0" in page
        assert "made-up" not in page and "127.0.0.1" not in page

    full, pilot = cli("table", "--format", "markdown").out.splitlines()[4:6]
    assert full.startswith("| full | zero-shot | 100.00 |")
    assert pilot.startswith("| pilot<sup>a")


def test_both_exports_give_the_same_questions(cli, two_runs):
    lines = [json.loads(line) for line in cli("export", "pilot").out.splitlines()]
    rows = list(csv.DictReader(io.StringIO(cli("export", "pilot", "--format", "csv").out)))
    assert len(lines) == 6
    assert [(row["item"], row["status"]) for row in rows] == [(line["item"], line["status"]) for line in lines]
    assert lines[0]["reply"] == "=1+1 \ud83d\u2028정답: B"
    assert rows[0]["reply"] == "'=1+1 \\ud83d\u2028정답: B"
    assert [prompt["choice"] for prompt in lines[0]["trials"]] == ["B", "C", "D", "A"]


def test_a_report_is_refused_where_it_cannot_or_must_not_be_written(cli, home):
    (home / "other.db").write_bytes(b"SQLite format 3\0rows")
    for output, cause in [(".", "is a folder"), ("absent/report.html", "no folder absent"), ("other.db", "database")]:
        refused = cli("report", "--output", output)
        assert refused.code == 2 and cause in refused.err
    assert (home / "other.db").read_bytes().endswith(b"rows")


def test_without_text_no_warning_or_note_quotes_a_reply_or_a_cell(cli, fake, home):
    header = "문제,보기1,보기2,정답\n"
    (home / "exam.csv").write_text(header + "".join(f"{at}번 물음,가,나,1\n" for at in range(8)), "utf-8")
    (home / "examples.csv").write_text(f"{header}예시,가,나,2\n다른 예시,가,나,숨긴정답\n", "utf-8")
    fake.answer = lambda prompt: "숨긴말 B 쪽으로 기울어요"
    asked = ["--benchmark", "exam.csv", "--examples", "examples.csv", "--skip-bad-rows", "--shots", 1]
    for benchmark in (asked, ["--benchmark", "sample"]):
        cli("run", *fake.options(), *benchmark)
    for flags, is_quoted in (([], True), (["--no-text"], False)):
        assert cli("report", *flags).code == 0
        page = (home / "report.html").read_bytes()
        assert ("숨긴말 X" in unpacked(page), "숨긴정답" in unpacked(page)) == (is_quoted, is_quoted)
        assert ("숨긴정답" in cli("methods", *flags).out) == is_quoted
    assert "숨긴" not in unpacked(page) and "Unread: 100" in unpacked(page)
