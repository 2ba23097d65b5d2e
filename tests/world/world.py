"""Run the real planning, sending, batch and store code in a seeded world, and check what must always hold.

python -m tests.world.world 0 2000    # these seeds
python -m tests.world.world 1234      # replay one, and tell its story

From seed 10000 on, the questions are conversations that a judge grades. From 20000 on, two runs share a cost cap.
From 30000 on, the provider also lies, or its replies need more than the default output cap.
"""

import asyncio
import contextlib
import contextvars
import csv
import io
import json
import os
import random
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import apieval
from apieval.providers.formats import api_format
from apieval.providers.redacting import ResponseRedactor
from apieval.rescoring import results
from apieval.sending import connection
from apieval.sending.retry.attempts import MOST_PAID_ATTEMPTS
from apieval.store import runs
from apieval.store.database import open_store
from tests.world.clock import Stuck, virtual_time
from tests.world.conditions import CAP, conditions
from tests.world.provider import GRADES, OTHER_GRADE, PRICE_IN, PRICE_OUT, Provider

MOST_COMMANDS = 3
PATIENCE = 1800
SHORTEST_DEADLINE = 480  # a request that is given up sooner was abandoned, not timed out
LEAST_USE = 0.7  # of a limit, over a few minutes that include finding it
ROUNDING = 1e-9
MODELS = {"openai": "gpt-4.1", "anthropic": "claude-haiku-4-5"}
JUDGES = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-6"}
CURRENT = contextvars.ContextVar("command", default=None)


class Broken(AssertionError):
    pass


class Command:
    """Stands for a process, and is its HTTP client."""

    def __init__(self, world, options, mishaps=()):
        self.world, self.options, self.mishaps = world, options, list(mishaps)
        self.tasks, self.stores = [], []
        self.requests = 0
        self.answered = self.killed = self.interrupted = False
        self.result = None

    async def run(self):
        CURRENT.set(self)
        self.task = asyncio.create_task(apieval.evaluate_async(**self.options))
        self.began = time.monotonic()
        await asyncio.wait([self.task])
        self.seconds = time.monotonic() - self.began
        if self.killed:
            await asyncio.gather(*self.tasks, return_exceptions=True)
        elif not self.task.cancelled():
            with contextlib.suppress(apieval.UsageError):
                self.result = as_one(self.task.result())
        self.world.check(self)

    def befall(self, mishap):
        if self.task.done():
            return
        if mishap.what == "sleep":
            asyncio.get_running_loop().oversleep(self.world.draw.choice((100, 700, 4000)))
        elif mishap.what == "interrupt":
            self.interrupted = True
            self.task.cancel()
        else:
            self.killed = True
            for store in self.stores:
                store.close()  # so nothing that runs as it unwinds can write
            for task in self.tasks:
                task.cancel()

    def count(self):
        if self.killed:
            raise asyncio.CancelledError
        self.requests += 1
        for mishap in self.mishaps:
            if mishap.request == self.requests:
                asyncio.get_running_loop().call_later(mishap.delay, self.befall, mishap)

    async def ask(self, config, content, *, stream, heard):
        self.count()
        return await self.world.provider.ask(self, json.loads(content), heard)

    async def call(self, method, path, content=None):
        self.count()
        return await self.world.provider.batches.call(self, method, path, content)

    def post(self, path, content, **_):
        return self.call("POST", path, content)

    def get(self, path, **_):
        return self.call("GET", path)

    def upload(self, path, fields, content):
        return self.call("UPLOAD", path, content)

    def connect(self, target, config, url, key):
        self.api_format = api_format(config.api_format)
        self.redactor = ResponseRedactor(self.api_format, [key], {})
        return self

    def reaches(self, url):
        return True

    async def aclose(self):
        pass


def as_one(output):
    """Several runs' results with the keys that the checks read."""
    parts = output.get("runs", [output])
    stops = [part["stopped"] for part in parts if "stopped" in part]
    return {
        "ids": [part["run"] for part in parts],
        # A judge that refuses some questions for good leaves nothing more to ask.
        "complete": all(part["answered"] == part["items"] for part in parts),
        "counts": [part["counts"] for part in parts],
        "tokens": {"output": min(part["tokens"]["output"] for part in parts)},
        "notes": [note for part in parts for note in part["notes"]],
        "cost": output["cost"],
    } | ({"stopped": stops[0]} if stops else {})


class World:
    def __init__(self, seed, folder, drawn=None):
        self.seed, self.draw = seed, random.Random(seed)
        self.conditions = drawn or conditions(seed)
        self.provider = Provider(self.conditions, seed)
        self.commands = []
        self.complete = False
        self.misjudged = 0  # questions, by a lie that was too small to tell
        self.store = folder / "store.sqlite"
        exams = [folder / f"exam{number}.csv" for number in range(self.conditions.files)]
        more = {"question 2": "둘째 물음"} if self.conditions.judged else {"A": "가", "B": "나", "answer": "A"}
        rows = [
            (each.subject, f"{at}번 물음{'요' * each.padding}", *more.values())
            for at, each in enumerate(self.conditions.questions)
        ]
        for number, exam in enumerate(exams):
            with exam.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([("subject", "question", *more), *rows[number :: len(exams)]])
        self.options = {
            "model": MODELS[self.conditions.provider],
            "base_url": "http://127.0.0.1:9",
            "benchmark": exams,
            "prompt": "zero-shot",
            "max_tokens": CAP,
            "price_in": PRICE_IN,
            "price_out": PRICE_OUT,
            "cache": self.store,
            **self.conditions.options,
        }
        if self.conditions.judged:
            shared = ("base_url", "max_tokens", "price_in", "price_out")
            self.options |= {f"judge_{name}": self.options[name] for name in shared}
            self.options |= {"task": "open", "judge": JUDGES[self.conditions.provider]}

    def play(self):
        random.seed(self.seed)
        connect = sqlite3.connect

        def open_database(*arguments, **options):
            opened = connect(*arguments, **options)
            if command := CURRENT.get():
                command.stores.append(opened)
            return opened

        with (
            mock.patch.object(connection, "connect", lambda *given: CURRENT.get().connect(*given)),
            mock.patch.object(sqlite3, "connect", open_database),
            mock.patch.dict(os.environ, OPENAI_API_KEY="made-up", ANTHROPIC_API_KEY="made-up"),
            virtual_time() as run,
        ):
            try:
                run(self.story())
            except Stuck as stuck:
                raise Broken(f"it never ended: stuck {stuck}") from None
        return self

    async def story(self):
        """A user runs the same command until it is complete, perhaps beside a second one."""
        asyncio.get_running_loop().set_task_factory(_tracked_task)
        asyncio.get_running_loop().set_exception_handler(lambda *_: None)
        first = [self.start(self.options, self.conditions.mishaps)]
        if self.conditions.rival:
            await asyncio.sleep(self.draw.uniform(0, 3 * self.conditions.latency))
            first.append(self.start(self.options | self.conditions.rival))
        await asyncio.gather(*first)
        while not self.complete and len(self.commands) < MOST_COMMANDS:
            await asyncio.sleep(self.draw.choice((1, 60, 4000)))
            await self.start(self.options)
        if not self.complete:
            await self.finish_in_calm()

    async def finish_in_calm(self):
        """Whatever has happened, the same store can be completed once the provider is well again."""
        self.provider.recover()
        options = self.options | {"max_cost": None, "no_wait": False}
        await asyncio.sleep(2 * 86_400)
        await self.start(options)
        # As these messages say. Each run may stop early once. A batch may have been answered before the calm, and
        # a second run may bring the evidence against the first one's replies.
        is_late = self.provider.batches.batches or self.conditions.files > 1
        causes = ("setup", "undetermined") if is_late else ("setup",)
        for _ in range(2):
            if not self.complete and self.commands[-1].result["stopped"]["cause"] in causes:
                await self.start(options)
        if not self.complete:
            stopped = self.commands[-1].result["stopped"]["message"]
            self.require("--retry-rejected" in stopped, f"it cannot be completed: {stopped}")
            await self.start(options | {"retry_rejected": True})
            self.require(self.complete, "the advice did not complete it")

    def start(self, options, mishaps=()):
        self.commands.append(command := Command(self, options, mishaps))
        return asyncio.create_task(command.run())

    def require(self, holds, words):
        if not holds:
            raise Broken(f"seed {self.seed}: {words}")

    def check(self, command):
        if command.result:
            self.check_verdicts(command.result)
            self.check_pace(command)
            self.check_patience(command)
        self.check_bill(command)
        self.check_purchases()

    def check_verdicts(self, result):
        if not result["complete"]:
            return
        self.complete = True
        with open_store(self.store) as db:
            scored = [results.score(db, runs.find(db, run)) for run in result["ids"]]
        for outcome in (outcome for each in scored for outcome in each.item_results):
            question = self.conditions.questions[int(outcome.item.question.split("번")[0])]
            found, clean = outcome.status, question.verdict
            if self.conditions.judged:
                found, clean = [mark.scores.get("grade") for mark in outcome.score.parts], clean_grades(question)
            is_excused = found != clean and any(map(self.is_too_small_to_tell, self.conditions.lies))
            self.misjudged += is_excused
            self.require(found == clean or is_excused, f"{outcome.item.question[:20]} is {found}, and not {clean}")

    def is_too_small_to_tell(self, lie):
        """The limits that docs/reliability.md states."""
        if lie.what == "quiet notice":  # only a clear streak shows it; `main` prints how often it is missed
            return True
        if lie.what == "model":  # then it may be the deployment's own name
            return not any(each.delivered and not each.is_cut for each in self.provider.purchases)
        spoilt = [each for each in self.provider.purchases if each.is_spoilt and each.arrived]
        questions = {each.question[0] if self.conditions.judged else each.question for each in spoilt}
        return len(questions) <= {"notice": 1, "context": 2}.get(lie.what, 0)

    def check_bill(self, command):
        result, cap = command.result, command.options.get("max_cost")
        # Nothing can bound a server that ignores its cap until a reply has shown that it does.
        unknowable = self.conditions.ignores_cap and not (result and result["tokens"]["output"])
        if result and not unknowable:
            bill, at_most = self.provider.bill(), result["cost"]["at_most"]
            self.require(bill <= at_most + ROUNDING, f"{bill:.4f} was billed, and at most {at_most:.4f} reported")
        paid = self.provider.bill(command)
        if cap is None or paid <= cap + ROUNDING:
            return
        self.require(self.conditions.ignores_cap, f"{paid:.4f} was billed under a cap of {cap}")
        ours = [each for each in self.provider.purchases if each.command is command]
        shown = min((each.at for each in ours if each.delivered), default=None)
        if result and shown is not None and not command.options.get("batch"):
            self.require(ours[-1].at == shown, "it went on past the cap, though a reply had shown what one costs")
            self.require(any("overrun" in note for note in result["notes"]), "the result names no overrun")

    def check_purchases(self):
        delivered = set()
        for purchase in self.provider.purchases:
            has_room = purchase.cap > CAP and self.options["max_tokens"] is None
            bought = purchase.question, purchase.cap if purchase.is_cut else has_room  # a cost cap may lower the room
            # After a lie, a judge's second and third attempts may both be needed, and they are the same request.
            is_reminder = self.conditions.judged and purchase.question[2] and self.conditions.lies
            # A limit that docs/reliability.md states.
            contexts = [lie.context for lie in self.conditions.lies if lie.what == "context"]
            barely_fits = any(0.85 * context <= purchase.sent <= context for context in contexts)
            self.require(
                bought not in delivered or is_reminder or barely_fits,
                f"the reply to {purchase.question} was bought again",
            )
            if purchase.command.killed:
                continue
            if purchase.delivered:
                delivered.add(bought)
            early = purchase.abandoned_after is not None and purchase.abandoned_after < SHORTEST_DEADLINE
            self.require(not early, f"the request for {purchase.question} was paid for and abandoned")
        times = Counter((each.command, each.question, each.cap) for each in self.provider.purchases)
        # A judge's second and third attempts are two requests with one body.
        most = max((count / (1 + (self.conditions.judged and each[1][2])) for each, count in times.items()), default=0)
        self.require(most <= MOST_PAID_ATTEMPTS, f"one command paid for a question {most:g} times")

    def check_patience(self, command):
        """An endpoint that has answered is down only after a long outage."""
        stopped = command.result.get("stopped", {})
        bought = [each for each in self.provider.purchases if each.command is command]
        if self.conditions.judged:  # the model's answers say nothing of its judge's endpoint, nor the other way round
            step = "grade" if stopped.get("message", "").startswith("Judge") else "turn"
            bought = [each for each in bought if each.question[1].startswith(step)]
        if any(each.delivered for each in bought) and stopped.get("cause") == "down":
            self.require(command.seconds >= PATIENCE, f"it was called down after {command.seconds:.0f} s")

    def check_pace(self, command):
        if self.conditions.steady:
            use = len(self.conditions.questions) / command.seconds * 60 / self.conditions.limiters[0].per_minute
            self.require(command.result["complete"] and use >= LEAST_USE, f"it used {use:.0%} of the rate limit")


def clean_grades(question):
    grade = GRADES.get(question.verdict, OTHER_GRADE)
    if question.verdict not in ("refused", "rejected"):
        return [grade, grade]
    return {"turn 1": [1, 1], "turn 2": [grade, 1], "grade 1": [None, grade], "grade 2": [grade, None]}[question.step]


def _tracked_task(loop, coroutine, **options):
    task = asyncio.Task(coroutine, loop=loop, **options)
    if command := CURRENT.get():
        command.tasks.append(task)
    return task


def main(first, last=None):
    endings, failures = Counter(), 0
    for seed in range(first, last or first + 1):
        quiet = contextlib.redirect_stderr(io.StringIO()) if last else contextlib.nullcontext()
        with tempfile.TemporaryDirectory() as folder, quiet:
            world = World(seed, Path(folder))
            try:
                world.play()
            except Exception as error:
                failures += 1
                print(f"seed {seed} fails: {error!r}", flush=True)
                if not last:
                    raise
            finally:
                if not last:
                    tell(world)
            endings[ending(world)] += 1
            if world.misjudged:
                lie, size = world.conditions.lies[0].what, len(world.conditions.questions)
                print(f"seed {seed}: {world.misjudged} of {size} questions were misjudged ({lie})")
    print(f"{failures} failed; {dict(endings)}")
    return bool(failures)


def ending(world):
    """How its first command ended."""
    first = world.commands[0]
    if not first.result:
        return "killed" if first.killed else "interrupted" if first.interrupted else "usage error"
    return first.result.get("stopped", {}).get("cause", "complete")


def tell(world):
    drawn = {name: value for name, value in vars(world.conditions).items() if name != "questions"}
    print(drawn, Counter((each.verdict, each.doomed) for each in world.conditions.questions))
    for command in world.commands:
        result = command.result or {}
        print(command.requests, "requests;", *(result.get(name) for name in ("counts", "cost", "stopped")))


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
