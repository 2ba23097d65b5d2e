"""The least that a careful user would write: the openai SDK on aiohttp, 64 workers, each reply committed.

Usage: sdk_loop.py BASE_URL DATA STORE QUESTIONS_PER_SUBJECT
"""

import asyncio
import csv
import hashlib
import json
import sqlite3
import sys
from pathlib import Path

import openai

SYSTEM = "객관식 문제입니다. 가장 알맞은 보기를 하나 골라, 설명 없이 그 기호만 답하세요."


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def ask(row):
    options = "".join(f"{label}. {row[label]}\n" for label in "ABCD")
    return {"role": "user", "content": f"질문: {row['question']}\n{options}정답:"}


def questions(data, most):
    for test in sorted(Path(data).rglob("*-test.csv")):
        prefix = [{"role": "system", "content": SYSTEM}]
        for row in rows(test.with_name(test.name.replace("-test", "-dev"))):
            prefix += [ask(row), {"role": "assistant", "content": "ABCD"[int(row["answer"]) - 1]}]
        for row in rows(test)[:most]:
            yield [*prefix, ask(row)], "ABCD"[int(row["answer"]) - 1]


async def main(url, data, store, most):
    db = sqlite3.connect(store, isolation_level=None)
    db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE r (key PRIMARY KEY, body)")
    queue, verdicts = questions(data, int(most)), []

    async def work(client):
        for messages, gold in queue:
            body = {"model": "gpt-4.1", "messages": messages, "temperature": 0, "max_completion_tokens": 512}
            # The raw call: the typed one costs more, and would flatter us.
            reply = await client.post("/chat/completions", body=body, cast_to=object)
            key = hashlib.sha256(json.dumps(body).encode()).hexdigest()
            db.execute("REPLACE INTO r VALUES (?, ?)", [key, json.dumps(reply)])
            verdicts.append(reply["choices"][0]["message"]["content"] == gold)

    async with openai.AsyncOpenAI(base_url=url, http_client=openai.DefaultAioHttpClient()) as client:
        await asyncio.gather(*(work(client) for _ in range(64)))
    print(json.dumps({"items": len(verdicts), "correct": sum(verdicts)}))


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
