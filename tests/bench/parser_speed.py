"""Measures the answer parser: `score` on long replies, the worst time on 1 MB, and agreement with real data.

    python -m tests.bench.parser_speed [FOLDER]

FOLDER holds replies/labelled*.jsonl, replies/kmmlu/*.csv and data/ko/kmmlu/data/*-test.csv.
"""

import csv
import json
import os
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from apieval.grading.choice.parser import parse_choice
from apieval.grading.extract.reader import is_refusal
from apieval.types import LETTERS
from tests.fake import Fake
from tests.grading import test_wordings

UNITS = [
    "A", "A ", "A\n", "A, ", "A. 서울\nB. 부산\n", "A\nB\n", "(A)", "A 또는 ", "A가 아니라 ", "①", "1", "1 ",
    "1,000", "1.", "정답", "정답은 ", "정답은 A입니다. ", "정답: A\n", "answer ", "the answer is a ",
    "closest ", "wait, ", "따라서 A입니다. ", "A가 ", "A: 가", "A (", "서울", "서울, ", " ", "\n", "*", "* ",
    "\\", "\\boxed{", "{", "(", "=", "~~a", "<think>", "</think>", "<think>a</think>b", "<", "<th", "질문: ",
    "질문:\n", "?\nA. x\nB. y\n", "Ａ", "⒜", "ﷺ", "\ud800", "답변", "I cannot ",
    "①은 ", "① 가", "1번은 옳다. ", "= 1 ", "[", "[|endofturn|]", "<|im_end|>", "?\n1. x\n2. y\n", "가장 ",
    "답 ", "답.",
]  # fmt: skip
OPTIONS = (["서울", "부산", "대구", "광주"], ["1", "11", "111", "1,000"], ["A", "A A", "a", "가", *"가가가가가가"])


QUESTIONS, REPLY_BYTES, ROUNDS = 1_000, 17_000, 2
CHOICES = ["열전도율이 높아진다", "점도가 낮아진다", "밀도가 일정하다", "압력 손실이 커진다"]
STEPS = {
    "Korean": "{n}. 온도가 **{n}도** 오르면 분자 운동이 활발해진다. 보기 A는 조건 {n}과 견주어 따져야 한다. "
    "따라서 $x_{n} = {n} \\times 2$로 두고 답을 좁혀 간다.\n",
    "English": "Wait, at step {n} the temperature rises, so option A needs another look. "
    "Therefore I set $x_{n} = {n} \\times 2$ and see which answer fits.\n\n",
}
PROSE = "온도가 오르면 액체의 분자 사이 인력이 약해지기 때문입니다. 나머지 보기는 조건과 맞지 않습니다.\n" * 4
# Each form of reply around its reasoning, and whether it answers.
FORMS = {
    "ends on an answer line": ("{}\n정답: B", True),
    "ends on a conclusion": ("{}\n따라서 보기 가운데 B가 가장 적절합니다.", True),
    "prose after the answer": ("{}\n그러므로 정답은 **B. 점도가 낮아진다**입니다.\n\n" + PROSE, True),
    "answer first": ("정답은 B입니다.\n\n{}", True),
    "label first": ("B\n\n{}", True),
    "think tags": ("<think>{}</think>\n정답은 **B**입니다.\n\n" + PROSE * 4, True),
    "no answer": ("{}", False),
}


def reasoning(step):
    text = "".join(step.format(n=n) for n in range(12, 400))
    return text.encode()[:REPLY_BYTES].decode(errors="ignore").rpartition("\n")[0]


def command(folder, *arguments):
    """What a command prints, and the CPU seconds that it takes."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    line = [sys.executable, "-m", "apieval", *map(str, arguments), "--cache", str(folder / "store.db"), "--json"]
    done = subprocess.run(line, capture_output=True, env={**os.environ, "OPENAI_API_KEY": "made-up"}, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return json.loads(done.stdout), after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def score_seconds(fake, reply, answers):
    """The least CPU time of `score` on a stored run in which every question got this reply."""
    fake.answer = lambda prompt: reply
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        rows = ({"question": f"{n}번 유체에서 옳은 것은?", "choices": CHOICES, "answer": "B"} for n in range(QUESTIONS))
        (folder / "exam.jsonl").write_text("\n".join(map(json.dumps, rows)), encoding="utf-8")
        options = "--benchmark", folder / "exam.jsonl", "--max-tokens", 30_000, "--no-stream", "--yes"
        command(folder, "run", *fake.options(), *options)
        rounds = [command(folder, "score") for _ in range(ROUNDS)]
    assert rounds[0][0]["counts"]["correct" if answers else "unparsed"] == QUESTIONS, rounds[0][0]["counts"]
    return min(seconds for _, seconds in rounds)


def long_replies():
    with Fake() as fake:
        bare = score_seconds(fake, "B", True)
        print(f"score on {QUESTIONS:,} bare labels: {bare:.2f} s of CPU. More for each 17 KB reply, in ms:")
        for language, step in STEPS.items():
            for name, (form, answers) in FORMS.items():
                seconds = score_seconds(fake, form.format(reasoning(step)), answers)
                print(f"  {1000 * (seconds - bare) / QUESTIONS:.2f}  {language}, {name}", flush=True)


def worst_times():
    times = []
    for unit in UNITS:
        text = unit * (1_000_000 // len(unit))
        for choices in OPTIONS:
            start = time.process_time()
            parse_choice(text, choices)
            is_refusal(text)
            times.append((time.process_time() - start, unit))
    print(f"{len(times)} replies of a million characters; the slowest, in seconds of CPU:")
    for seconds, unit in sorted(times, reverse=True)[:3]:
        print(f"  {seconds:.2f}  {unit!a}")


def agreement(path):
    rows = [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
    if "kind" in rows[0]:
        for kind, counts in test_wordings.agreement(path).items():
            print(f"{path.name}, {kind}: {dict(counts)}")
        return
    counts = Counter()
    for row in rows:
        read = parse_choice(row["reply"], row["choices"], labels=row.get("labels")).index
        label = LETTERS.index(row["label"]) if isinstance(row["label"], str) else row["label"]
        counts["agreed" if read == label else "abstained" if read is None else "wrong"] += 1
    print(f"{path.name}: {len(rows)} replies, {dict(counts)}")


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def recordings(folder):
    def key(subject):
        return re.sub("[^a-z]", "", subject.lower())

    files = (folder / "data/ko/kmmlu/data").glob("*-test.csv")
    questions = {key(path.name.removesuffix("-test.csv")): read_csv(path) for path in files}
    for path in sorted((folder / "replies/kmmlu").glob("*.csv")):
        rows, seen, cases = read_csv(path), defaultdict(int), []
        for row in rows:
            subject = key(row["category"])
            asked = questions[subject][seen[subject]]
            cases.append((row["response"], [asked[label] for label in "ABCD"], asked["question"]))
            seen[subject] += 1
        start = time.process_time()
        found = [parse_choice(text, choices, question=question).index for text, choices, question in cases]
        seconds = time.process_time() - start
        ours = sum(index == LETTERS.index(row["answer"]) for index, row in zip(found, rows, strict=True))
        theirs = sum(row["pred"] == row["answer"] for row in rows)
        print(
            f"{path.stem}: {100 * ours / len(rows):.2f} (recorded {100 * theirs / len(rows):.2f}),"
            f" {found.count(None)} unparsed, {seconds:.2f} s"
        )


if __name__ == "__main__":
    long_replies()
    worst_times()
    for folder in map(Path, sys.argv[1:]):
        for path in sorted(folder.glob("replies/labelled*.jsonl")):
            agreement(path)
        recordings(folder)
