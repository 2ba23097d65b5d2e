import re
import shutil
import subprocess
from dataclasses import replace
from unicodedata import normalize

import pytest
from rich.cells import cell_len

from apieval import notes
from apieval.reporting import console
from apieval.reporting.document import latex, markdown, terminal
from apieval.reporting.exports import csv_text
from apieval.reporting.views.leaderboards import leaderboard_records, leaderboard_view
from apieval.reporting.views.wide import wide_records, wide_view
from apieval.scoring.leaderboards import leaderboards
from tests.conftest import oracle
from tests.reporting.results import questions, result
from tests.reporting.studies import chosen, marks, typed_table
from tests.reporting.test_exports import read_csv

WRITERS = {"markdown": markdown.write, "latex": latex.write}


def leaderboard(summaries, format):
    boards = leaderboards(summaries)
    if format == "csv":
        return csv_text(leaderboard_records(boards))
    return WRITERS[format](map(leaderboard_view, boards))


def wide_text(table, format):
    return csv_text(wide_records(table)) if format == "csv" else WRITERS[format]([wide_view(table)])


@pytest.fixture(scope="module")
def summaries():
    return [
        result("weak", questions(), "BAA?", cost=None).summary,
        result("m", questions(), "BBBA", name="=[a|b]\n<i>_50% & \\x", cost=1200, currency="KRW").summary,
        result("m", questions(), ["B", *[("pending", "")] * 3], benchmark="other", id="o").summary,
    ]


def test_markdown_has_a_table_per_benchmark_best_first(summaries):
    lines = leaderboard(summaries, "markdown").splitlines()
    assert [line for line in lines if line.startswith("#")] == ["### quiz", "### other"]
    assert lines[4].startswith(r"| =\[a\|b\] &lt;i&gt;\_50% &amp; \\x | zero-shot | 75.00 | ")
    assert lines[4].endswith("| 4 | 0.00% | 1,200 KRW |")
    assert lines[5].startswith("| weak<sup>a</sup> |") and lines[5].endswith("| 4 | 25.00% | unknown |")
    assert lines[-1] == "- Not ranked, as the run is incomplete: the score covers 1 of 4 questions."
    assert r"| 1 of 4 | 0.00% | \$1.00 |" in lines[-3]


def test_latex_escapes_what_it_would_obey(summaries):
    table = leaderboard(summaries, "latex")
    name = r"={[}a\textbar{}b] \textless{}i\textgreater{}\_50\% \& \textbackslash{}x"
    assert f"\n{name} & zero-shot & 75.00 & " in table
    assert table.count(r"\begin{tabular}{llrrrrr}") == 2
    assert {line.count(" & ") for line in table.splitlines() if line.endswith(r"\\")} == {6}


def test_the_csv_leaderboard_is_one_table_of_unrounded_figures(summaries):
    best, weak, other = read_csv(leaderboard(summaries, "csv").encode())
    assert best["name"].startswith("'=")
    assert (best["value"], best["low"]) == ("0.75", str(summaries[1].score.low))
    assert (weak["cost"], weak["unparsed"]) == ("", "0.25")
    assert (other["benchmark"], other["notes"]) == ("other", "incomplete: 3 unanswered")


def test_every_format_keeps_the_caveats(summaries):
    summaries = [
        replace(each, run=replace(each.run, notes=(notes.text("Made up."),))) for each in summaries[:2]
    ] + summaries[2:]
    for format in ("markdown", "latex"):
        text = leaderboard(summaries, format)
        assert text.count("Made up.") == text.count("Unread: 25.0") == 1
    _, weak, _ = read_csv(leaderboard(summaries, "csv").encode())
    assert (weak["unread"], weak["notes"]) == ("0.25", "")
    assert weak["footnotes"] == "Unread: 25.0% of the questions, which count as wrong. Made up."


def test_a_run_of_one_subject_has_no_score_for_its_category():
    items = [*questions(2, ("지리", "역사")), *(replace(each, category="자연") for each in questions(2, ("물리",)))]
    runs = [result("all", items, "BBAABA"), result("one", items[:2], "BB")]
    _, _, head, _, whole, part, *_ = leaderboard([run.summary for run in runs], "markdown").splitlines()
    assert [line.split(" | ")[4:6] for line in (head, whole, part)] == [["인문", "자연"], ["50.00"] * 2, ["-"] * 2]


def test_a_sample_with_no_labels_is_ranked_under_the_studys_runs():
    sample = chosen("m", "exam", "11111", population={"law": 200})
    full = chosen("m", "exam", marks(100), label="Ours", benchmark_label="Our exam")
    title, _, _, _, first, second, *_ = leaderboard([sample.summary, full.summary], "markdown").splitlines()
    assert title == "### Our exam" and first.startswith("| Ours |") and second.startswith("| m<sup>a</sup> |")


AWKWARD = r"=1+1 [x] *a_b* <i>&amp; 50% #1 $2 {~^} \end{table*} | a---b `c`"


def paper(label="우리 모델", benchmarks=10):
    """Three models, the last with one benchmark unfinished."""
    right = {label: 150, "an-organisation/a-very-long-model-name-32B-Instruct": 148, AWKWARD: 100}
    names = [AWKWARD, "average", *(f"benchmark-{at}" for at in range(benchmarks - 3))]
    runs = []
    for at, (name, count) in enumerate(right.items()):
        runs += [
            chosen(f"m{at}", each, marks(count), label=name, notes=(notes.text(AWKWARD),) * (each == AWKWARD))
            for each in names
        ]
        runs.append(chosen(f"m{at}", "last", marks(count) if at < 2 else "1" * 100 + "." * 100, label=name))
    return typed_table(*runs)


def test_the_wide_table_in_markdown():
    lines = wide_text(paper(), "markdown").splitlines()
    assert {len(re.findall(r"(?<!\\)\|", line)) for line in lines[2:7]} == {14}
    assert lines[4].startswith("| 우리 모델 | **75.00** |") and "| 74.00<sup>†</sup> |" in lines[5]
    assert lines[6].startswith(r"| =1+1 \[x\] \*a\_b\* &lt;i&gt;&amp;amp;") and "100.00<sup>b</sup>" in lines[6]
    assert lines[-2] == "- <sup>b</sup>Not ranked, as the run is incomplete: the score covers 100 of 200 questions."


def test_the_wide_table_in_csv():
    best, close, last = read_csv(wide_text(paper(benchmarks=3), "csv").encode())
    assert list(best)[:7] == ["model", f"'{AWKWARD}", "average (score)", "last", "average", "low", "high"]
    assert (last["model"], last["last"], best["average"]) == (f"'{AWKWARD}", "1.0", "0.75")
    assert best["best"].endswith("last; average") and close["tied"].endswith("last") and not last["best"]
    assert "[last] Not ranked, as the run is incomplete" in last["notes"] and "incomplete" not in best["notes"]
    assert "same weight" in best["table_notes"] and not last["table_notes"]


@pytest.mark.parametrize("width", [40, 80, 200])
def test_the_wide_table_fits_the_window_and_breaks_no_figure(capsys, monkeypatch, width):
    monkeypatch.setattr(console.out, "_width", width)
    terminal.show([wide_view(paper("[bold]\x1b[2J"))])
    shown = capsys.readouterr().out
    assert max(map(cell_len, shown.splitlines())) <= width
    assert (shown.count("75.00*"), shown.count("74.00="), shown.count("100.00b")) == (11, 10, 1)
    assert "\x1b" not in shown and r"[bold]\x1b[2J" in shown


@pytest.mark.parametrize(
    ("label", "packages", "benchmarks"), [("Škoda", "", 26), (normalize("NFD", "우리 모델 🤗 読 ≥"), ",kotex", 4)]
)
def test_the_latex_compiles_and_shows_labels_as_they_are(tmp_path, summaries, label, packages, benchmarks):
    if not all(map(shutil.which, ("pdflatex", "kpsewhich", "pdftotext"))):
        pytest.skip("TeX is not installed")
    used = f"booktabs,graphicx{packages}"
    if subprocess.run(["kpsewhich", *(f"{name}.sty" for name in used.split(","))], capture_output=True).returncode:
        pytest.skip(f"TeX lacks one of {used}")
    body = wide_text(paper(label, benchmarks), "latex") + leaderboard(summaries, "latex")
    assert r"and $\dagger$ a gap" in body and "[U+0160]" not in body
    source = rf"\documentclass{{article}}\usepackage{{{used}}}\begin{{document}}" + f"\n{body}" + r"\end{document}"
    (tmp_path / "paper.tex").write_text(source, "utf-8")
    made = subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], cwd=tmp_path, capture_output=True, input=b"")
    assert made.returncode == 0 and b"Overfull" not in made.stdout, made.stdout.decode(errors="replace")
    text = subprocess.run(["pdftotext", "paper.pdf", "-"], cwd=tmp_path, capture_output=True).stdout.decode()
    assert all(words in text for words in ("=1+1 [x] *a", "<i>&amp; 50% #1", r"\end{table*} | a---b", "75.00"))


def test_from_the_command_line_a_full_run_replaces_its_sample(cli, fake, kmmlu, monkeypatch):
    monkeypatch.setattr("apieval.benchmarks.editions.published", dict)  # so that the made-up questions pass for KMMLU
    asked = ["run", *fake.options(), *kmmlu, "--prompt", "5-shot", "--prompt", "zero-shot"]
    fake.answer = oracle
    cli(*asked, "--name", "first", "--limit", 6)
    fake.answer = lambda prompt: "모르겠습니다"
    cli(*asked, "--name", "paper")
    found = cli("table", "--wide", "--json").json
    (row,) = found["wide"]["rows"]
    assert [each["label"] for each in found["wide"]["columns"]] == ["kmmlu (5-shot)", "kmmlu (zero-shot)"]
    assert [cell["run"] for cell in row["cells"]] == [run["run"] for run in found["runs"][2:]]
    assert row["average"]["value"] == pytest.approx((2 / 10 + 2 / 20 + 2 / 30) / 3)
    assert "wide" not in cli("table", "--json").json
    for options in ([], ["--format", "markdown"], ["--format", "latex"], ["--format", "csv"]):
        for shape in ([], ["--wide"]):
            shown = cli("table", "paper", *shape, *options).out
            assert "Unread: 90.0" in shown and row["label"] in shown and "paper:" not in shown


def test_an_imported_run_is_noted_without_the_name_of_its_file(cli, home, kmmlu):
    (home / "private.csv").write_text("item,reply\n" + "".join(f"Law/{at},A\n" for at in range(30)), "utf-8")
    cli("import", "private.csv", "--benchmark", "kmmlu", "--model", "rival", *kmmlu[:2], "--subject", "Law")
    shown = cli("table", "--wide", "--format", "markdown").out
    assert "| rival | 26.67 |" in shown and "made elsewhere and imported" in shown
    assert "private" not in shown and "column reply" not in shown
