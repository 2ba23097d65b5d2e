"""A provider on the virtual clock. It bills a request once it accepts it, and keeps its own books."""

import asyncio
import json
import math
import random
import re
import time
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from apieval.errors import Fault
from apieval.providers.clients import Response
from tests.world import limiters
from tests.world.lies import THOUGHT, Sale

PRICE_IN, PRICE_OUT = 2, 8  # dollars a million tokens
UNCAPPED_TOKENS = 3000
GRADES = {"correct": 9, "wrong": 3}
OTHER_GRADE = 6
SHORTEST_SPELL = 8  # requests of a command; a filter that meets fewer cannot be told from their own refusals
PULSE_SECONDS = 20  # between the parts of a stream
ERRORS = {
    "500": (500, "Something broke", None),
    "502": (502, "Bad gateway", None),
    "503": (503, "Try later", None),
    "flagged": (403, "This account is flagged for review", None),
    "filter": (400, "Blocked", "content_filter"),
    "too long": (400, "Over the limit", "context_length_exceeded"),
    "credit": (429, "No credit", "insufficient_quota"),
    "no stream": (400, "Streaming is not supported", None),
}


@dataclass
class Purchase:
    question: int | tuple  # in a conversation: its number, its step, and whether that is asked again
    command: object
    cost: float
    at: float
    cap: int = 0
    is_sound: bool = True  # neither empty nor spoilt
    is_spoilt: bool = False
    is_cut: bool = False
    sent: int = 0
    arrived: bool = False
    abandoned_after: float | None = None

    @property
    def delivered(self):
        return self.arrived and self.is_sound


def error(name, headers=None):
    status, message, code = ERRORS.get(name) or (int(name[-3:]), "No", None)
    body = {"error": {"message": message, "code": code, "type": "invalid_request_error" if status == 400 else None}}
    return Response(status, headers or {}, json.dumps(body))


class Provider:
    def __init__(self, conditions, seed):
        self.conditions, self.draw = conditions, random.Random(seed)
        self.purchases = []
        self.requests = 0
        self.throttled = 0
        self.batches = BatchDesk(self)

    def bill(self, command=None):
        return sum(each.cost for each in self.purchases if command in (None, each.command))

    def recover(self):
        sound = [replace(question, doomed=None) for question in self.conditions.questions]
        calm = replace(self.conditions, questions=sound, faults={}, troubles=[], batch_expiry=0, idle_limit=math.inf)
        self.conditions = self.batches.conditions = replace(calm, lies=[])
        self.batches.fates.clear()

    def trouble(self, command):
        """What is wrong with the provider now, for a request that has just come."""
        self.requests += 1
        now = time.monotonic()
        for trouble in self.conditions.troubles:
            if trouble.began is None and self.requests > trouble.request:
                trouble.began = now
            short = trouble.what in ("filter", "too long") and 0 < trouble.met[command] < SHORTEST_SPELL
            if trouble.began is not None and (short or now < trouble.began + trouble.seconds):
                trouble.met[command] += 1
                return trouble.what
        return None

    def pick(self, chances):
        return next((name for name, chance in chances.items() if self.draw.random() < chance), None)

    async def ask(self, command, body, heard):
        conditions = self.conditions
        await asyncio.sleep(self.draw.uniform(0.001, 0.004))  # so requests overtake each other
        _, question = self.question(body)
        fate = self.trouble(command)
        if fate == "unreachable":
            raise Fault("passing", "cannot connect")
        now = time.monotonic()
        wait = 0 if fate in ERRORS else limiters.admit(conditions.limiters, now, body_cap(body))
        headers = limiters.stated(conditions.limiters, now)
        if wait:
            self.throttled += 1
            return error("429", headers | ({"retry-after": str(math.ceil(wait))} if conditions.retry_after else {}))
        if body.get("stream") and conditions.refuses_streams:
            fate = "no stream"
        fate = fate or {"refused": "filter", "rejected": "too long"}.get(question.verdict)
        fate = fate or question.doomed or self.pick(conditions.faults)
        if fate in ERRORS:
            return error(fate, headers)
        purchase, reply = self.sell(command, body, empty=fate == "empty")
        seconds = 1e6 if fate == "hang" else conditions.latency * question.slowness
        if fate != "hang" and not body.get("stream") and seconds > conditions.idle_limit:
            seconds, fate = conditions.idle_limit, "504"
        try:
            await self.work(seconds, heard if body.get("stream") and fate != "hang" else None)
        except asyncio.CancelledError:
            if time.monotonic() < purchase.at + seconds:
                purchase.abandoned_after = time.monotonic() - purchase.at
            else:  # it had arrived, and was thrown away unread
                purchase.arrived = fate is None
            raise
        if fate == "drop":
            raise Fault("lost", "no reply: the connection was dropped")
        if fate == "504" or fate == "slow 502":
            return error(fate[-3:] if seconds > 1 else "504")
        if fate == "cut":
            return Response(200, headers, json.dumps(reply)[:40])
        purchase.arrived = True
        return Response(200, headers, json.dumps(reply))

    async def work(self, seconds, heard):
        ends = time.monotonic() + seconds
        while heard and ends - time.monotonic() > PULSE_SECONDS:
            await asyncio.sleep(PULSE_SECONDS)
            heard()
        await asyncio.sleep(ends - time.monotonic())

    def question(self, body):
        """What tells a request from the others, and its question as this request meets it."""
        last = json.dumps(body["messages"][-1], ensure_ascii=False)
        number = int(re.findall(r"(\d+)번 물음", json.dumps(body["messages"], ensure_ascii=False))[-1])
        question = self.conditions.questions[number]
        if not self.conditions.judged:
            return number, question
        step = f"{'grade' if '채점할 답변' in last else 'turn'} {2 if '둘째' in last else 1}"
        if step != question.step:
            question = replace(question, verdict="correct", doomed=None)
        return (number, step, "세 문장" in last), question

    def converse(self, number, step, again):
        question = self.conditions.questions[number]
        if step.startswith("turn"):
            return f"{chr(0xAC00 + 11 * number)}, 이렇게 답합니다."
        if question.rambles and not again:
            return "생각해 볼 일입니다."
        return f"점수: {GRADES.get(question.verdict, OTHER_GRADE)}"

    def sell(self, command, body, *, empty=False, discount=1):
        conditions, cap = self.conditions, body_cap(body)
        number, question = self.question(body)
        empty = empty or question.verdict == "unparsed"
        text = "" if empty else "정답: A" if question.verdict == "correct" else "정답: B"
        if conditions.judged and not empty:
            text = self.converse(*number)
        sent = len(json.dumps(body["messages"], ensure_ascii=False)) // 2
        sale = Sale(text, body["model"], sent, UNCAPPED_TOKENS if conditions.ignores_cap else min(question.tokens, cap))
        if question.tokens > cap and not empty:
            sale.text, sale.is_cut = THOUGHT * conditions.hides_thought, True
        is_judge = conditions.judged and number[1].startswith("grade")
        lies = (each for each in conditions.lies if not (empty or (is_judge and each.what == "thinking")))
        spoilt = any(each.tell(sale, len(self.purchases)) for each in lies)
        cost = (sale.sent * PRICE_IN + sale.written * PRICE_OUT) / 1e6 * discount
        # A turn or a grade that rests on a lie is asked anew once that is replaced.
        rests_on_a_lie = conditions.judged and re.search("정답: B|upstream|곧 돌아", str(body["messages"]))
        purchase = Purchase(
            number,
            command,
            cost,
            time.monotonic(),
            cap,
            not (empty or spoilt or rests_on_a_lie),
            spoilt,
            sale.is_cut,
            sale.sent,
        )
        self.purchases.append(purchase)
        return purchase, self.formatted(sale)

    def formatted(self, sale):
        odd = {"missing": None, "zero": (0, 0), "no output": (sale.sent, None), "absurd": (2**60, -1)}
        counts = odd.get(self.pick(self.conditions.odd_usage), (sale.sent, sale.written))
        if self.conditions.provider == "anthropic":
            content = [{"type": "thinking", "thinking": sale.thought}, {"type": "text", "text": sale.text}]
            usage = counts and dict(zip(("input_tokens", "output_tokens"), counts, strict=True))
            stop = "max_tokens" if sale.is_cut else "end_turn"
            return {"model": sale.model, "content": content[not sale.thought :], "stop_reason": stop, "usage": usage}
        choice = {
            "message": {"content": sale.text, "reasoning": sale.thought},
            "finish_reason": "length" if sale.is_cut else "stop",
        }
        usage = counts and dict(zip(("prompt_tokens", "completion_tokens"), counts, strict=True))
        return {"model": sale.model, "choices": [choice], "usage": usage}


def body_cap(body):
    return body.get("max_completion_tokens") or body["max_tokens"]


class BatchDesk:
    """Both providers' Batch APIs. A batch is billed when it is accepted."""

    def __init__(self, provider):
        self.provider, self.conditions = provider, provider.conditions
        self.anthropic = self.conditions.provider == "anthropic"
        self.files, self.batches = {}, {}
        self.fates = list(self.conditions.batch_submissions)

    async def call(self, command, method, path, content=None):
        await asyncio.sleep(0.1)
        trouble = self.provider.trouble(command)
        if trouble in ("unreachable", "drop"):
            raise Fault("passing" if trouble == "unreachable" else "lost", trouble)
        if trouble in ("500", "502", "503", "504", "flagged", "credit"):
            return error(trouble)
        match method, re.sub(r"^.*?/(?=batches|files)|\?.*", "", path).split("/"):
            case "UPLOAD", _:
                self.files[name := f"file-{len(self.files)}"] = content
                answer = {"id": name}
            case "POST", ["batches"]:
                return await self.submit(command, json.loads(content))
            case "GET", ["batches"]:
                listed = [name for name, batch in self.batches.items() if batch["listed"] <= time.time()]
                answer = {"data": [self.state(name) for name in reversed(listed)]}
            case "GET", ["batches", name]:
                answer = self.state(name)
            case "GET", ["files", name, "content"]:
                for purchase in self.batches[name]["delivers"]:
                    purchase.arrived = True
                return Response(200, {}, "\n".join(map(json.dumps, self.batches[name]["lines"])))
        return Response(200, {}, json.dumps(answer))

    async def submit(self, command, order):
        fate = self.fates.pop(0) if self.fates else "fine"
        if fate == "lost":
            return error("500")
        jobs = order.get("requests") or [json.loads(line) for line in self.files[order["input_file_id"]].splitlines()]
        seconds = {"late": 35, "slow": 55}.get(fate, 0.2)
        listed = time.time() + seconds + 3 * (fate == "late")
        batch = {"size": len(jobs), "metadata": order.get("metadata"), "listed": listed, "lines": [], "delivers": []}
        batch["full"] = not self.anthropic and len(jobs) > self.conditions.batch_queue
        if not batch["full"]:
            batch["lines"] = [self.line(command, job, batch) for job in jobs][::-1]
        self.batches[name := f"batch-{len(self.batches)}"] = batch
        await asyncio.sleep(seconds)
        if fate == "dropped":
            raise Fault("lost", "no reply: the connection was dropped")
        return error("504") if fate == "late" else Response(200, {}, json.dumps({"id": name}))

    def line(self, command, job, batch):
        provider, body = self.provider, job.get("body") or job["params"]
        question = provider.question(body)[1]
        fate = {"refused": "filter", "rejected": "too long"}.get(question.verdict) or (question.doomed and "500")
        if provider.draw.random() < self.conditions.batch_expiry:
            expired = {"result": {"type": "expired"}, "error": {"code": "batch_expired"}}
            return {"custom_id": job["custom_id"], **expired}
        if fate:
            status, _, text, _ = error(fate)
            reply = json.loads(text)
        else:
            status, (purchase, reply) = 200, provider.sell(command, body, discount=0.5)
            batch["delivers"] += [purchase]
        result = {"type": "errored", "error": reply} if fate else {"type": "succeeded", "message": reply}
        return {"custom_id": job["custom_id"], "result": result, "response": {"status_code": status, "body": reply}}

    def state(self, name):
        batch = self.batches[name]
        ended = time.time() >= batch["listed"] + (1 if batch["full"] else self.conditions.batch_seconds)
        if self.anthropic:
            return {
                "id": name,
                "created_at": datetime.fromtimestamp(batch["listed"], UTC).isoformat(),
                "request_counts": {"processing": batch["size"]},
                "processing_status": "ended" if ended else "in_progress",
                "results_url": f"http://127.0.0.1:9/v1/files/{name}/content" if ended else None,
            }
        return {
            "id": name,
            "created_at": int(batch["listed"]),
            "metadata": batch["metadata"],
            "status": "in_progress" if not ended else "failed" if batch["full"] else "completed",
            "errors": {"data": [{"code": "token_limit_exceeded", "message": "The queue is full."}]},
            "output_file_id": name if ended and not batch["full"] else None,
        }
