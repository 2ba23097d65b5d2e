"""The manual's recipe for choosing a system, and how tables, the report and the appendix show its criteria."""

import csv
import io
import re
import runpy
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright

from tests.reporting.pages import data, launch

EXAMPLES = Path(__file__).parents[2] / "examples"
STUDY = "examples/support/support.toml"


@pytest.fixture
def support(cli, fake, home, monkeypatch):
    """Luna is right and rude, and Sol is right and polite. The judge gives the RAG system 3 for accuracy."""
    shutil.copytree(EXAMPLES, "examples")
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
    monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)

    def answer(prompt):
        body = fake.seen[-1].body
        if not body["model"].startswith("claude"):
            return "지문에 다 있어." if "luna" in body["model"] else "지문에 있는 대로입니다."
        if "말투만" in str(body["system"]):
            return f"말투를 보았다.\n점수: {1 if '다 있어' in prompt else 5}"
        return f"내용을 보았다.\n점수: {3 if '문의하신' in prompt else 5}"

    fake.answer = answer


def table(cli, *options):
    text = cli("table", *options, "--format", "csv").out.removeprefix("\ufeff")
    return {row.get("name", row["model"]): row for row in csv.DictReader(io.StringIO(text))}


def test_the_recipe_gives_one_table_and_one_report(support, cli, fake):
    assert cli("run", STUDY, "--dry-run").code == 0 and not fake.seen
    ran = cli("run", STUDY)
    assert ran.code == 0, ran.err
    assert len(fake.seen) == 2 * 200 + 3 * 200 * 2
    assert all(word in ran.out for word in ("tone", "polite", "Latency"))

    rows = table(cli, "support")
    figures = {name: [float(row[key]) for key in ("value", "tone", "polite")] for name, row in rows.items()}
    assert figures == {"gpt-6-luna": [5, 1, 0], "gpt-6-sol": [5, 5, 1], "Our RAG": [3, 5, 1]}
    runs = {run["model"]: run for run in cli("table", "support", "--json").json["runs"]}
    luna = runs["gpt-6-luna"]
    assert float(rows["gpt-6-luna"]["cost"]) == luna["judge"]["costs"]["answer"]["total"] < luna["cost"]["total"]
    assert float(rows["gpt-6-luna"]["latency_p95"]) == luna["latency"]["p95"]
    assert float(rows["Our RAG"]["cost"]) == 0
    assert len(cli("score", luna["run"], "--by", "문의 유형", "--json").json["by"]["문의 유형"]) == 5

    assert cli("report", "support", "--output", "report.html").code == 0
    (board,) = data(Path("report.html").read_bytes(), "report")["benchmarks"]
    assert [each["label"] for each in board["criteria"]] == ["tone", "polite"]
    assert all(run["latency"] and run["cost"] is not None for run in board["runs"])

    appendix = cli("methods", "support").out
    assert all(words in appendix for words in ("Rubric accuracy.txt", "Rubric tone.txt", "polite, digest "))
    assert len(fake.seen) == 1600


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium on PATH")
def test_the_page_shows_each_criterion_and_what_a_person_changed(support, cli, home):
    run = cli("run", STUDY, "--limit", 1, "--json").json["runs"][0]["run"]
    item = cli("export", run, "--json").json["questions"][0]["item"]
    Path("sheet.csv").write_text(f"item,part,verdict,why\n{item},tone,2,<b>너무 박함</b>", "utf-8")
    assert cli("review", run, "--apply", "sheet.csv").code == 0
    cli("report", "--output", "report.html")
    with sync_playwright() as playwright:  # not the `browser` fixture, whose event loop the fake cannot start under
        page = launch(playwright).new_page(locale="en-US")
        page.goto(f"{(home / 'report.html').as_uri()}#status=changed&open={item}")
        marks = page.locator("article", has_text="gpt-6-luna").inner_text()
        board = page.locator("#leaderboard").inner_text()
    assert all(word in board for word in ("accuracy (1–5)", "tone (1–5)", "polite", "Latency", "tone: Corrected"))
    assert re.search(r"tone\s*grade 2 / 5.*polite\s*grade ✗.*1 → 2\s*<b>너무 박함</b>", marks, re.DOTALL), marks


def test_the_wide_table_ranks_each_criterion_and_averages_only_the_main_one(support, cli):
    cli("run", STUDY, "--limit", 12)
    wide = cli("table", "--wide", "--json").json["wide"]
    assert [(each["metric"], each["weight"]) for each in wide["columns"]] == [
        ("accuracy", 1),
        ("tone", 0),
        ("polite", 0),
    ]
    best = {row["label"]: [cell["best"] for cell in row["cells"]] for row in wide["rows"]}
    assert best == {"gpt-6-luna": [True, False, False], "gpt-6-sol": [True] * 3, "Our RAG": [False, True, True]}
    assert [row["average"]["value"] for row in wide["rows"]] == pytest.approx([1, 1, 0.6])


def test_two_versions_of_a_criterion_share_no_column(support, cli):
    old = cli("run", STUDY, "--limit", 4, "--json").json["runs"][0]["run"]
    Path("examples/support/tone.txt").write_text("scale: 0-5\n말투만 다시 봅니다.", "utf-8")
    new = cli("run", STUDY, "--limit", 4, "--json").json["runs"][1]["run"]
    rows = table(cli, old, new)
    tones = [name for name in rows["gpt-6-sol"] if name.startswith("tone") and name.endswith(")")]
    assert [[row[name] for name in tones] for row in rows.values()] in (
        [["1.0", ""], ["", "5.0"]],
        [["5.0", ""], ["", "1.0"]],
    )
    cli("report", old, new, "--output", "report.html")
    (board,) = data(Path("report.html").read_bytes(), "report")["benchmarks"]
    assert [len(each["scores"]) for each in board["criteria"]] == [1, 2, 1]


def test_a_run_under_another_version_of_the_main_scorer_is_not_ranked(support, cli, fake):
    command = ["run", "--benchmark", "examples/support/questions.xlsx", "--task", "open", "--limit", 4]
    scorer = ["--scorer", "examples/scorers.py:polite"]
    cli(*command, *scorer, "--model", "gpt-6-luna", "--model", "gpt-6-sol")
    Path("examples/scorers.py").write_text("def polite(question, reply):\n    return True")
    cli(*command, *scorer, "--model", "python:examples/support/rag.py:answer")
    notes = [row["notes"] for row in table(cli).values()]
    assert notes[:2] == ["", ""] and notes[2].startswith("graded otherwise: version")


def test_an_appendix_without_text_shows_no_cell_of_a_row(cli, fake):
    Path("q.csv").write_text("question,answer,system,팀\n수도는?,서울,너는 비밀 요원이다.,기밀부서", "utf-8")
    Path("own.jinja").write_text("{{ 팀 }}: {{ question }}", "utf-8")
    cli("run", *fake.options(), "--benchmark", "q.csv", "--prompt", "own.jinja")
    assert all(word in cli("methods").out for word in ("비밀 요원", "기밀부서"))
    assert not re.search("비밀|기밀|수도는", cli("methods", "--no-text").out)


@pytest.mark.parametrize(
    ("name", "text", "passes"),
    [
        ("polite", "안녕하세요? 3.5kg입니다.\n- 흰색", True),
        ("polite", "안내합니다. 그건 몰라.", False),
        ("polite", "", False),
        ("no_chinese", "漢字를 씁니다.", True),
        ("no_chinese", "배송은 三일 걸립니다.", False),
        ("valid_json", '{"답": 1}', True),
        ("valid_json", "답: {}", False),
    ],
)
def test_the_example_scorers(name, text, passes):
    scorer = runpy.run_path(str(EXAMPLES / "scorers.py"))[name]
    assert scorer(SimpleNamespace(text="漢字란?"), SimpleNamespace(text=text)) is passes
