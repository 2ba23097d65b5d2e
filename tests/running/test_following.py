"""The loop, on a made-up kind of task with two turns, a judge and a slow verdict."""

import asyncio
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from apieval import benchmarks, study
from apieval.errors import UsageError
from apieval.grading import tasks
from apieval.grading.task import Ask, Checker, Role, Task, TaskInfo, pooled
from apieval.running import events
from apieval.running.command import prepare
from apieval.serialise import to_json
from apieval.store import runs
from apieval.store.database import open_store
from apieval.types import Benchmark, CheckResult, Dataset, Item, Message, PartScore, Prompt, Score, ToolCall, ToolResult
from tests.fake import Fake, Said, error

QUESTIONS = tuple(Item(f"대화/{at}", "대화", f"{at}번째 이야기를 들려주세요.") for at in range(3))


def chat_step(completion, reply, rules):
    first = completion.prompt
    if not completion.later:
        history = (*first.messages, Message("assistant", reply.text))
        return Ask([replace(first, prefix=history, lead="", text="더 짧게요.", step="turn 2")])
    second, *grades = completion.later
    if not grades:
        turns = {"grade 1": completion, "grade 2": second}
        return Ask(
            [
                Prompt(first.item, (), "", f"채점: {turn.reply.text}", role="judge", step=step)
                for step, turn in turns.items()
            ]
        )
    parts = tuple(PartScore(each.prompt.step, {"grade": int(each.reply.text)}) for each in grades)
    return Score(completion, "scored", parts=parts)


ROLES = {"answer": Role("가" * 200), "judge": Role("5")}
CHAT = Task(
    chat_step,
    TaskInfo(description="", templates="bare", typical_tokens=200, roles=ROLES),
    {"grade": pooled(lambda score: [part.scores["grade"] for part in score.parts], percent=False)},
)


class Slow(Checker):
    version = "1"

    def __init__(self):
        self.decided = []

    def run(self, inputs):
        for each in inputs:
            self.decided.append(each)
            yield each, CheckResult("0번" in each, f"{len(each)}자")


def slow_task():
    def step(completion, reply, rules):
        return Score(completion, "pending", prediction=reply.text, awaits=reply.text)

    return Task(step, TaskInfo(description="", templates="bare"), checker=Slow())


@pytest.fixture
def install(monkeypatch):
    def add(kind, metric):
        monkeypatch.setitem(sys.modules, "made_up_kind", SimpleNamespace(TASK=kind))
        monkeypatch.setitem(tasks.TASKS, "made-up", "made_up_kind")
        tasks.task_of.cache_clear()
        benchmark = Benchmark("chat", lambda source: Dataset(QUESTIONS), (metric,), task="made-up")
        monkeypatch.setattr(benchmarks, "find", lambda name: benchmark)
        return kind

    yield add
    tasks.task_of.cache_clear()


@pytest.fixture
def chat(install, fake, cli):
    install(CHAT, "grade")
    fake.answer = lambda prompt: f"{prompt} 라는 물음의 답 {len(fake.seen[-1].messages)}"
    with Fake() as judge:
        judge.answer = lambda prompt: "4" if "짧게" in prompt else "8"
        heard = []

        def run(model="gpt-4.1-mini", **options):
            options |= {"judge": model, "judge_base_url": f"{judge.url}/v1"}
            options |= {"provider": "openai", "base_url": f"{fake.url}/v1", "benchmark": "chat", "model": "gpt-4.1"}
            with prepare(study.read(options), heard.append) as command:
                if command.settings.dry_run:
                    return to_json(command.estimate().output)
                asyncio.run(command.fill())
                return to_json(command.output(command.results()))

        yield SimpleNamespace(run=run, judge=judge, heard=heard)


def test_a_second_turn_is_built_on_the_first_reply_and_graded_elsewhere(chat, fake, cli):
    found = chat.run()
    seconds = [seen.messages for seen in fake.seen if len(seen.messages) == 3]
    assert len(seconds) == 3
    assert all(turns[1]["content"].startswith(turns[0]["content"]) for turns in seconds)
    assert (len(fake.seen), len(chat.judge.seen)) == (6, 4), "the three second answers are one request"
    assert (found["score"]["value"], found["score"]["percent"], found["complete"]) == (6, False, True)
    assert [tag["scores"]["grade"]["value"] for tag in found["tags"].values()] == [8, 4]
    assert sum(isinstance(event, events.Replied) for event in chat.heard) == found["requests"]["sent"] == 10

    scored = cli("score", "--json").json
    assert (scored["score"], scored["cost"]["total"]) == (found["score"], found["cost"]["total"])
    assert chat.run()["requests"] == scored["requests"] == {"sent": 0, "cached": 12, "retries": 0}
    assert "[user, turn 2]" in cli("show", "--limit", 1).out
    steps = cli("export", "--json").json["questions"][0]["follow_ups"]
    assert [(each["role"], each["step"]) for each in steps[:2]] == [("answer", "turn 2"), ("judge", "grade 1")]


def test_another_judge_buys_only_grades(chat, fake):
    assert chat.run()["run"] != chat.run("gpt-4o")["run"]
    assert (len(fake.seen), len(chat.judge.seen)) == (6, 8)


def test_a_run_stopped_at_its_judge_resumes_there(chat, fake, cli):
    chat.judge.script = lambda seen: error(429, "You exceeded your current quota", "insufficient_quota")
    stopped = chat.run()
    assert (stopped["counts"]["pending"], stopped["stopped"]["cause"]) == (3, "credit")
    assert "gpt-4.1-mini" in stopped["stopped"]["message"]
    assert cli("score", "--json").json["counts"]["pending"] == 3
    chat.judge.script = lambda seen: None
    assert (chat.run()["score"]["value"], len(fake.seen)) == (6, 6)


def test_nothing_is_built_on_a_reply_that_is_asked_again(chat, fake, cli):
    def answer(prompt):
        roomy = 9000 in fake.seen[-1].body.values()
        return f"{prompt} 끝까지" if roomy else Said("잘린", "length")

    fake.answer = answer
    found = chat.run(retry_truncated=9000)
    assert not any("잘린" in str(seen.body) for seen in fake.seen + chat.judge.seen)
    assert (len(fake.seen), found["complete"]) == (12, True)
    assert cli("score", "--json").json["score"] == found["score"]


def test_follow_ups_go_in_batches_too(chat, fake):
    fake.answer = lambda prompt: f"{prompt} 의 답"
    assert chat.run(batch=True)["score"]["value"] == 6
    assert (len(fake.batches), len(chat.judge.batches), fake.seen) == (2, 1, [])


def test_a_dry_run_foresees_what_follows(chat):
    found = chat.run(dry_run=True)
    coming = [(each["role"], each["model"], each["requests"]) for each in found["follow_ups"]]
    assert (found["requests"]["to_send"], coming) == (3, [("answer", "gpt-4.1", 3), ("judge", "gpt-4.1-mini", 6)])
    assert found["follow_ups"][0]["tokens"]["input"] > found["tokens"]["input"] + 3 * 100
    chat.run()
    assert chat.run(dry_run=True)["follow_ups"] == []


def test_a_role_that_nobody_fills_is_refused(chat, fake):
    with pytest.raises(UsageError, match="needs a judge"), prepare(study.read({"model": "gpt-4.1"}), print):
        pass


def test_a_slow_verdict_is_reached_once_for_each_version_of_its_grader(install, fake, cli):
    kind = install(slow_task(), "macro accuracy").checker
    fake.answer = lambda prompt: prompt
    ran = cli("run", *fake.options(), "--benchmark", "chat", "--json").json
    assert (ran["counts"]["correct"], ran["counts"]["wrong"], len(kind.decided)) == (1, 2, 3)
    assert "15자" in cli("show").out
    assert len(kind.decided) == 3
    kind.version = "2"
    for _ in range(2):
        assert (cli("score", "--json").json["counts"], len(kind.decided)) == (ran["counts"], 6)


def test_a_pilot_shows_how_much_will_be_asked_again(cli, fake, kmmlu):
    fake.answer = lambda prompt: Said("음", "length", output_tokens=50) if "Law" in prompt else "A"
    options = ["run", *fake.options(), *kmmlu, "--max-tokens", 50, "--json"]
    again = [*options, "--retry-truncated", 900, "--dry-run"]
    assert "is not in this estimate" in cli(*again).json["notes"][-1]
    cli(*options, "--limit", 6)
    (coming,) = cli(*again).json["follow_ups"]
    assert (coming["longer"], coming["requests"]) == (True, 54 // 3)


CALL = ToolCall("call_1", "weather", '{"city": "부산"}')
CHAT_CALL = {"id": "call_1", "type": "function", "function": {"name": "weather", "arguments": CALL.arguments}}
PARTS_AS_SENT = {
    "openai": [
        {"role": "assistant", "content": "찾아볼게요.", "tool_calls": [CHAT_CALL]},
        {"role": "tool", "tool_call_id": "call_1", "content": "맑음"},
    ],
    "openai-responses": [
        {"role": "assistant", "content": "찾아볼게요."},
        {"type": "function_call", "call_id": "call_1", "name": "weather", "arguments": CALL.arguments},
        {"type": "function_call_output", "call_id": "call_1", "output": "맑음"},
    ],
    "anthropic": [
        {
            "role": "assistant",
            "content": [
                {"type": "text", "text": "찾아볼게요."},
                {"type": "tool_use", "id": "call_1", "name": "weather", "input": {"city": "부산"}},
            ],
        },
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": "맑음"}]},
    ],
    "clova": [
        {
            "role": "assistant",
            "content": "찾아볼게요.",
            "toolCalls": [CHAT_CALL | {"function": {"name": "weather", "arguments": {"city": "부산"}}}],
        },
        {"role": "tool", "toolCallId": "call_1", "content": "맑음"},
    ],
}


@pytest.mark.parametrize("provider", PARTS_AS_SENT)
def test_messages_with_parts_are_sent_and_stored(install, fake, cli, provider):
    def step(completion, reply, rules):
        if completion.later:
            return Score(completion, "correct")
        parts = Message("assistant", ("찾아볼게요.", CALL)), Message("tool", (ToolResult("call_1", "맑음"),))
        first = completion.prompt
        return Ask([replace(first, prefix=(*first.messages, *parts), lead="", text="그래서요?", step="turn 2")])

    install(Task(step, TaskInfo(description="", templates="bare", roles={"answer": Role("가")})), "micro accuracy")
    fake.answer = lambda prompt: "네"
    command = ["run", *fake.options(provider), "--benchmark", "chat", "--json"]
    assert [cli(*command).json["requests"]["sent"] for _ in range(2)] == [6, 0]
    body = fake.seen[-1].body
    assert (body.get("messages") or body["input"])[1:-1] == PARTS_AS_SENT[provider]
    with open_store(None, "pretend") as db:
        first, *_ = runs.load(db, runs.find(db, None))
    assert first.later[0].prompt.prefix[1].content == ("찾아볼게요.", CALL)
