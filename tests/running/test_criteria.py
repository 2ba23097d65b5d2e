"""Several rubrics, users' scorers, and the other columns of their files."""

import json
import re
import shutil
from types import SimpleNamespace

import pytest

from tests.fake import Fake, Said

ROWS = [
    {"question": f"{n}번 문의", "reference": "네", "team": "결제" if n < 4 else "배송", "limit": "9"} for n in range(10)
]
SCORERS = """
from pathlib import Path

Path("loaded").touch()


def polite(question, reply):
    print("scoring")
    return reply.text.endswith("니다.")


async def size(question, reply):
    return {"characters": len(reply.text), "fits": len(reply.text) <= int(question.columns["limit"])}


def fragile(question, reply):
    return 1 / int(question.text[0]) > 0


def forgetful(question, reply):
    reply.text.endswith("니다.")


def has_key(question, reply):
    return question.reference in reply.text and question.messages[-1]["content"] == question.text
"""


def values(found):
    return {each["metric"]: each["value"] for each in found["metrics"]}


def write_rows(path, rows):
    path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), "utf-8")


@pytest.fixture
def world(cli, fake, home):
    """The first three replies are polite. The judge gives 8 for help, and the question's number for tone."""
    write_rows(home / "questions.jsonl", ROWS)
    (home / "checks.py").write_text(SCORERS, "utf-8")
    (home / "help.txt").write_text("도움이 되는지 0~10점으로 본다.", "utf-8")
    (home / "tone.txt").write_text("scale: 0-100\n{team} 팀의 말투를 본다.", "utf-8")
    fake.answer = lambda prompt: "안내해 드리겠습니다." if prompt[0] in "012" else "알았어"
    with Fake() as judge:
        judge.script = lambda seen: setattr(judge, "system", str(seen.body["system"]))
        judge.answer = lambda prompt: f"점수: {re.search(r'([0-9])번', prompt)[1] if '말투' in judge.system else 8}"
        judging = ["--judge", "claude-haiku-4-5", "--judge-base-url", judge.url]
        command = ["run", *fake.options(), "--benchmark", "questions.jsonl", "--task", "open", "--json"]
        yield SimpleNamespace(judge=judge, judging=judging, command=command)


def test_each_rubric_and_scorer_is_a_metric_and_the_first_is_the_main_one(world, cli, fake):
    one = cli(*world.command, *world.judging, "--judge-prompt", "help.txt").json
    assert (one["score"]["metric"], values(one)) == ("mean grade", {"mean grade": 8, "help": 8})

    more = ["--judge-prompt", "help.txt", "--judge-prompt", "tone.txt", "--scorer", "checks.py:polite"]
    estimate = cli(*world.command, *world.judging, *more, "--dry-run").json
    assert [step["requests"] for step in estimate["follow_ups"]] == [10]
    found = cli(*world.command, *world.judging, *more).json
    assert (found["score"]["metric"], values(found)) == ("help", {"help": 8, "tone": 4.5, "polite": 0.3})
    assert [each["percent"] for each in found["metrics"]] == [False, False, True]
    assert (len(fake.seen), len(world.judge.seen)) == (10, 20)
    assert sum("결제 팀의 말투" in str(seen.body["system"]) for seen in world.judge.seen) == 4
    assert cli("score", "--json").json["metrics"] == found["metrics"]
    assert cli("compare", one["run"], found["run"], "--json").json["score"]["difference"] == 0
    assert "4.500 tone" in cli("score").out
    assert "tone, turn 1: grade" in cli("show").out
    exported = cli("export", "--json").json["questions"][0]
    assert (exported["criteria"].keys(), exported["columns"]["limit"]) == ({"tone", "polite"}, "9")


def test_a_rubric_that_gets_no_grades_leaves_the_run_incomplete(world, cli):
    world.judge.answer = lambda prompt: "글쎄요" if "말투" in world.judge.system and "3번" in prompt else "점수: 8"
    ran = cli(*world.command, *world.judging, "--judge-prompt", "help.txt", "--judge-prompt", "tone.txt")
    assert (ran.code, ran.json["complete"], values(ran.json)) == (3, False, {"help": 8, "tone": 8})
    assert ran.json["metrics"][1]["high"] > 17  # the missing grade may have been 100
    assert "1 of 1" in cli("show", "--status", "ungraded").err


def test_with_no_judge_the_first_scorer_is_the_main_metric(world, cli, fake, home):
    found = cli(*world.command, "--scorer", "checks.py:polite", "--scorer", "checks.py:size").json
    assert values(found) == pytest.approx({"polite": 0.3, "size.characters": 5.4, "size.fits": 0.7})
    assert (found["counts"]["correct"], found["counts"]["wrong"]) == (3, 7)
    assert (found["score"]["low"], found["score"]["high"]) == pytest.approx((0.108, 0.603), abs=0.001)  # Wilson's
    assert cli(*world.command, "--scorer", "checks.py:size").json["score"]["metric"] == "size.characters"

    (home / "checks.py").write_text(SCORERS.replace("니다.", "어"), "utf-8")
    changed = cli(*world.command, "--scorer", "checks.py:polite").json
    assert (changed["score"]["value"], len(fake.seen)) == (0.7, 10)
    assert cli("score", found["run"], "--json").json["score"] == found["score"]


def test_a_scorer_beside_the_rules_sees_the_key(world, cli, fake, kmmlu):
    fake.answer = lambda prompt: "A"
    found = cli("run", *fake.options(), *kmmlu, "--scorer", "checks.py:has_key", "--json").json
    assert found["score"]["metric"] == "macro accuracy"
    assert values(found)["has_key"] == pytest.approx(values(found)["micro accuracy"])


def test_a_scorer_that_fails_leaves_those_replies_out_and_shows_its_traceback_once(world, cli, fake):
    ran = cli(*world.command, "--scorer", "checks.py:fragile")
    assert (ran.code, ran.json["score"]["value"], ran.json["bounds"]) == (3, 1, {"low": 0.9, "high": 1})
    assert ran.err.count("ZeroDivisionError") == 1
    assert "scorers.py" not in ran.err
    ran = cli(*world.command, "--scorer", "checks.py:forgetful")
    assert (ran.code, ran.json["score"]["value"], "returned None" in ran.err) == (3, None, True)


@pytest.mark.parametrize("scorers", [["fragile"], ["polite", "fragile"]])
def test_the_gate_and_the_tables_count_what_any_criterion_lacks(world, cli, scorers):
    options = [word for name in scorers for word in ("--scorer", f"checks.py:{name}")]
    for name in ("one", "other"):
        assert cli(*world.command, *options, "--revision", name, "--name", name).code == 3
    problems = cli("compare", "one", "other", "--fail-if-worse", "--json").json["gate"]["problems"]
    assert ["is incomplete: 1 question failed" in problem for problem in problems] == [True, True]
    for layout in ([], ["--wide"]):
        table = " ".join(cli("table", "one", "other", *layout).out.split())
        assert "Not ranked, as there is no grade for 1 of 10 turns." in table
        assert ("10 of 10" in table, "leaves out 0.0%" in table) == (False, False)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--scorer", "checks.py:absent"], "no function absent"),
        (["--scorer", "absent.py:polite"], "cannot read absent.py"),
        (["--scorer", "checks.py"], "FILE.py:FUNCTION"),
        (["--scorer", "checks.py:polite", "--scorer", "checks.py:polite"], "rename one"),
        ([], "--scorer"),
    ],
)
def test_a_bad_scorer_is_refused_before_anything_is_paid(world, cli, fake, options, words):
    ran = cli(*world.command, *options)
    assert (ran.code, words in ran.err, fake.seen) == (2, True, [])


def test_a_refused_question_is_scored_as_an_empty_reply(world, cli, fake):
    fake.answer = lambda prompt: Said("", "refusal") if prompt[0] == "0" else f"{prompt[0]}번은 됩니다."
    found = cli(*world.command, "--scorer", "checks.py:polite").json
    assert (found["score"]["value"], found["counts"]["refused"]) == (0.9, 1)


def test_another_persons_store_and_export_run_none_of_their_code(world, cli, home, spawn):
    found = cli(*world.command, "--scorer", "checks.py:polite", "--name", "theirs").json
    (home / "theirs.jsonl").write_text(cli("export").out, "utf-8")
    (home / "loaded").unlink(missing_ok=True)
    shutil.move(home / "cache", home / "theirs")
    for command in (
        ["cache", "merge", "theirs/apieval.sqlite", "--run", "theirs"],
        ["compare", "theirs.jsonl", "theirs"],
        ["report"],
        ["methods"],
        ["review", "--output", "sheet.csv"],
    ):
        process = spawn(*command)
        assert (process.communicate()[1], process.returncode)[1] == 0, command
    assert cli("score", "--json").json["score"] == found["score"]
    assert not (home / "loaded").exists()


def test_scores_by_any_column(world, cli):
    cli(*world.command, "--scorer", "checks.py:polite")
    by = cli("score", "--by", "team", "--by", "Limit", "--json").json["by"]
    assert {name: (each["n"], each["value"]) for name, each in by["team"].items()} == {
        "결제": (4, 0.75),
        "배송": (6, 0),
    }
    assert by["Limit"]["9"]["low"] < 0.3 < by["Limit"]["9"]["high"]
    assert re.search(r"결제 +4 +75.00", cli("score", "--by", "team").out)
    assert "team" in cli("score", "--by", "teem").err


def test_a_template_sees_the_columns_and_a_new_column_keeps_the_run(world, cli, fake, home):
    first = cli(*world.command, *world.judging).json
    write_rows(home / "questions.jsonl", [row | {"난이도 등급": "상"} for row in ROWS])
    again = cli(*world.command, *world.judging).json
    assert (again["run"], again["requests"]["sent"]) == (first["run"], 0)
    assert cli("score", "--by", "난이도 등급", "--json").json["by"]["난이도 등급"]["상"]["n"] == 10
    (home / "own.jinja").write_text('{{ question }} {{ team }} {{ columns["난이도 등급"] }}', "utf-8")
    cli(*world.command, *world.judging, "--prompt", "own.jinja")
    assert "0번 문의 결제 상" in [seen.prompt.strip() for seen in fake.seen]


def test_a_rows_own_system_message_and_criteria(world, cli, fake, home):
    write_rows(home / "questions.jsonl", [ROWS[0] | {"system": "상담원입니다.", "criteria": "환불을 약속하지 않는다"}])
    cli(*world.command, *world.judging, "--judge-prompt", "help.txt", "--judge-prompt", "tone.txt")
    assert fake.seen[0].messages[0] == {"role": "system", "content": "상담원입니다."}
    by_rubric = {"말투" in str(seen.body["system"]): seen.prompt for seen in world.judge.seen}
    assert "<이 질문의 채점 기준>\n환불을 약속하지 않는다" in by_rubric[False]
    assert ("환불" in by_rubric[True], "상담원입니다." in by_rubric[True]) == (False, True)


def test_imported_answers_get_the_same_grades_as_live_ones(world, cli, fake, home):
    graders = [*world.judging, "--scorer", "checks.py:polite"]
    live = cli(*world.command, *graders).json
    replies = [{"question": row["question"], "response": fake.answer(row["question"])} for row in ROWS]
    write_rows(home / "replies.jsonl", replies)
    command = ["import", "replies.jsonl", "--model", "m", "--benchmark", "questions.jsonl", "--task", "open", "--json"]
    found = cli(*command, *graders).json
    assert (found["metrics"], len(world.judge.seen), found["latency"]) == (live["metrics"], 10, None)

    ran = cli(*command, *world.judging, "--judge-prompt", "help.txt", "--max-cost", 0.002)
    assert (ran.code, ran.json["stopped"]["cause"]) == (3, "cap")
    assert cli(*command, "--scorer", "checks.py:polite").json["score"]["value"] == 0.3


def score_with(cli, fake, home, scorer, *options):
    (home / "more.py").write_text(scorer, "utf-8")
    return cli(
        "run", *fake.options(), "--benchmark", "questions.jsonl", "--scorer", "more.py:check", "--json", *options
    )


def test_a_scorer_counts_every_sample(world, cli, fake, home):
    fake.answer = lambda prompt: "네" if len(fake.seen) % 5 else "네, 맞습니다."
    scorer = "def check(question, reply):\n    return reply.text.endswith('니다.')"
    found = score_with(cli, fake, home, scorer, "--task", "short", "--samples", 5, "--concurrency", 1).json
    assert values(found)["check"] == pytest.approx(0.2)


def test_a_main_metric_must_score_every_reply_and_another_says_how_many_it_has(world, cli, fake, home):
    scorer = "def check(question, reply):\n"
    scorer += "    return {'right': True, 'long': True} if len(reply.text) > 5 else {'long': False}"
    found = score_with(cli, fake, home, scorer, "--task", "open").json
    assert (found["score"]["metric"], found["complete"], found["undetermined"]) == (
        "check.right",
        False,
        {"ungraded": 7},
    )
    found = score_with(cli, fake, home, scorer, "--task", "open", *world.judging).json
    assert found["complete"] and "check.right: Only 3 of 10 questions have this score." in found["notes"]


def test_an_async_scorer_stays_on_one_event_loop(world, cli, fake, home):
    scorer = "import asyncio\nloops = set()\nasync def check(question, reply):\n"
    scorer += "    loops.add(asyncio.get_running_loop())\n    return len(loops)"
    fake.answer = lambda prompt: fake.seen[-1].body["model"]
    found = score_with(cli, fake, home, scorer, "--task", "open", "--model", "gpt-4o").json
    assert [run["score"]["value"] for run in found["runs"]] == [1, 1]


def test_runs_whose_scorer_read_other_cells_are_not_ranked_together(world, cli, home):
    first = cli(*world.command, "--scorer", "checks.py:size").json["run"]
    write_rows(home / "questions.jsonl", [row | {"limit": "500"} for row in ROWS])
    second = cli(*world.command, "--scorer", "checks.py:size").json["run"]
    assert "other data" in cli("table", "--format", "csv").out
    assert "other columns differ" in cli("compare", first, second, "--json").json["warnings"][0]


def test_a_comparison_has_each_criterion(world, cli, fake):
    graders = [*world.judging, "--scorer", "checks.py:polite"]
    rude = cli(*world.command, *graders).json["run"]
    fake.answer = lambda prompt: "안내해 드립니다."
    kind = cli(*world.command, *graders, "--revision", "2").json["run"]
    found = cli("compare", rude, kind, "--json").json
    assert (found["score"]["difference"], found["criteria"]["polite"]["difference"]) == (0, pytest.approx(-0.7))
    assert "really lower in polite" in found["warnings"][-1]
