"""What a person sees: one screen, commands that work as printed, and each remark once."""

import re
import shlex

import pytest
from rich.cells import cell_len

from apieval.cli import app, helping
from apieval.notes import Command, info
from apieval.options import OPTIONS, flag
from apieval.reporting import console
from apieval.specs import Section
from tests.conftest import oracle
from tests.fake import Said

SCREEN = 30  # lines
STORE = ["--cache", "내 저장소.sqlite"]


def suggested(ran):
    return [shlex.split(command) for command in re.findall(r"(?:: |  )apieval (\w+.*)", ran.out + ran.err)]


def careless(prompt):
    """Right in Law, unclear in a quarter of Biology, and otherwise A."""
    return oracle(prompt) if "Law" in prompt else "글쎄요" if re.search(r"Biology test [0-4]번", prompt) else "A"


def test_a_result_fits_a_screen_and_its_commands_work_as_printed(cli, fake, kmmlu):
    fake.answer = careless
    ran = cli("run", *fake.options(), *kmmlu, *STORE)
    assert len(ran.out.splitlines()) <= SCREEN
    assert max(cell_len(line) for line in ran.out.splitlines() if "apieval" not in line) <= 80
    assert "Unread     5 (8.3%), counted as wrong: 5 unparsed" in ran.out
    assert "hash" not in ran.out

    unread, details, warned = (cli(*words) for words in suggested(ran))
    assert (unread.code, details.code, warned.code) == (0, 0, 0)
    assert unread.out == warned.out and unread.out.count(": unparsed ━━") == 5
    assert "hash" in details.out and details.err == ran.err[ran.err.index("Warning") :]


def test_a_store_named_for_one_command_is_not_suggested_by_the_next(cli, fake, kmmlu):
    cli("run", *fake.options(), *kmmlu, "--limit", 3, *STORE)
    assert "`apieval runs --cache '내 저장소.sqlite'`" in cli("score", "nothing", *STORE).err
    assert "--cache" not in cli("run", *fake.options(), *kmmlu, "--limit", 3).out


def test_many_runs_say_each_thing_once_and_end_on_the_wide_table(cli, fake, home):
    models = ("gpt-4.1", "gpt-4o", "gpt-4o-mini")
    study = "name = '논문'\ncache = 'other.sqlite'\nlimit = 24\n"
    study += "".join(f"[[models]]\nmodel = '{model}'\nbase_url = '{fake.url}/v1'\n" for model in models)
    for name in ("가", "나", "다"):
        rows = "".join(f"{name} {at}번은?,맞다,아니다,{'AB'[at % 2]}\n" for at in range(30))
        (home / f"{name}.csv").write_text(f"question,A,B,answer\n{rows}", "utf-8")
        study += f"[[benchmarks]]\nbenchmark = '{name}.csv'\n"
    (home / "study.toml").write_text(study, "utf-8")
    fake.answer = lambda prompt: "글쎄요" if "나 " in prompt else "AB"[len(prompt) % 2]
    ran = cli("run", "study.toml")
    assert ran.out.count("An estimate from 24 of 30") == 1 and "(all 9 runs)" in ran.out
    assert ran.err.count("had no clear answer") == 1 and "Warning (나.csv): 24 of 24" in ran.err
    assert ran.err.count("  | 글쎄요") == 1 and "from gpt-4o on 나.csv" in ran.err
    assert ran.err.count("retries") == 1 and "9 runs: 216/216" in ran.err
    assert re.search(r"Model +가.csv +나.csv +다.csv +Average", ran.out)
    assert {cli(*words).code for words in suggested(ran)} == {0}
    assert cli("run", "study.toml").err.count("cached") == 1
    assert cli("run", "study.toml", "--details").out.count("Details of") == 9
    assert cli("runs", "논문", "--cache", "other.sqlite").out.count("논문") == 9


def test_a_warning_about_the_data_is_said_once_and_stays_with_the_run(cli, fake, home):
    (home / "단답.csv").write_text("question,answer\n수도는?,서울\n", "utf-8")
    for models in (["--model", "gpt-4o"], []):
        ran = cli("run", *fake.options(), *models, "--benchmark", home / "단답.csv")
        assert " ".join((ran.err + ran.out).split()).count("no options were found") == 1
    assert "no options were found" in cli("score").out


def test_only_the_first_few_models_are_warned_early(cli, fake, kmmlu):
    fake.answer = lambda prompt: "글쎄요"
    models = [word for at in range(5) for word in ("--model", f"m{at}")]
    ran = cli("run", *fake.options(), *models, *kmmlu, "--limit", 21)
    assert ran.err.count("of the first 20 replies") == 3
    assert "Warning (all 6 runs): 21 of 21" in ran.err


@pytest.mark.parametrize(
    ("asked", "listed"), [("--shots 0", "zero-shot"), ("--rotate", "5-shot, rotated"), ("--samples 3", "3 samples")]
)
def test_runs_says_how_each_run_was_asked(cli, fake, kmmlu, asked, listed):
    cli("run", *fake.options(), *kmmlu, "--limit", 3, *asked.split())
    assert listed in cli("runs").out


def test_runs_keeps_an_id_whole_in_a_narrow_window(cli, fake, kmmlu, monkeypatch):
    run = cli("run", *fake.options(), *kmmlu, "--limit", 3, "--json").json["run"]
    monkeypatch.setattr(console.out, "_width", 44)
    assert run in cli("runs").out


def test_show_folds_examples_and_long_replies_but_never_what_was_read(cli, fake, kmmlu):
    steps = [f"{at}단계를 살펴본다." for at in range(40)]
    fake.answer = lambda prompt: Said("\n".join([*steps[:20], "정답: B", *steps[20:]]))
    cli("run", *fake.options(), *kmmlu, "--limit", 1)
    brief, whole = cli("show").out, cli("show", "--details").out
    assert len(brief.splitlines()) <= SCREEN
    assert "⟦B⟧" in brief and "39단계" in brief and " test " in brief
    assert " dev " not in brief and "25단계" not in brief
    assert whole.count(" dev ") == 5 and all(step in whole for step in steps)


def test_a_terminal_gets_whole_words_and_whole_commands(capsys, monkeypatch):
    monkeypatch.setattr(console.err, "_force_terminal", True)
    monkeypatch.setattr(console.err, "_width", 40)
    command = "apieval show 0123456789ab --status unparsed --limit 100"
    words = f"{'word ' * 5}`apieval runs` lists {'word ' * 9}them. See:"
    console.warn(info("text", Command("show 0123456789ab", "--status unparsed --limit 100"), text=words))
    *sentences, last = capsys.readouterr().err.splitlines()
    assert last.strip() == command and max(map(len, sentences)) <= 40
    assert any("`apieval runs`" in line for line in sentences) and "".join(sentences).count("word") == 14


def test_help_lists_every_option_once_and_cuts_no_sentence(cli):
    shown = cli("run", "--help").out
    assert all(f"\n{title}:\n" in shown for title in Section)
    assert all(len(re.findall(rf"\n  {flag(name)} ", shown)) == 1 for name in OPTIONS)
    overview = " ".join(cli("--help").out.split())
    assert all(each.callback.__doc__.partition("\n")[0] in overview for each in app.registered_commands)


@pytest.mark.parametrize("example", [example for each in helping.EXAMPLES.values() for _, example in each])
def test_every_example_in_the_help_has_options_that_exist(cli, example):
    assert cli(*shlex.split(example.partition(" > ")[0])[1:], "--help").code == 0
