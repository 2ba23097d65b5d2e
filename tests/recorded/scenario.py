"""Runs the command line against a fake provider, and writes what each command printed.

    python -m tests.recorded.scenario HOME OUTPUTS

It knows only what a user knows: the commands, the report's file and the store's documented `answers` view.
"""

import base64
import hashlib
import io
import json
import os
import re
import shlex
import socket
import sqlite3
import sys
import time
import zlib
from contextlib import closing, redirect_stderr, redirect_stdout
from pathlib import Path

from apieval import __version__
from apieval.cli import main
from apieval.providers.streams import Reader
from apieval.types import Timing
from tests.fake import Fake
from tests.recorded import inputs

PORT = 28417  # the address is part of every cache key and run id, so it has to be the same each time
URL = f"http://127.0.0.1:{PORT}"
SOL = f"--model gpt-6-sol --base-url {URL}/v1"
LUNA = f"--model gpt-6-luna --base-url {URL}/v1"
HCX = f"--model HCX-005 --base-url {URL}"
CLAUDE = f"--model claude-haiku-4-5 --base-url {URL}"
JUDGE = f"--judge claude-haiku-4-5 --judge-base-url {URL}"
KMMLU = "--data kmmlu --subject Accounting --subject Biology --subject Law"
TALKS = "--benchmark logickor --data talks"
TROUBLED = f"--model troubled --base-url {URL}/v1 --benchmark exam.csv --concurrency 1"
KINDS = ("multi", "short", "instructions", "judged", "open", "rotated", "voted", "sampled", "troubled", "theirs")
MIXED = "spring rotated sampled troubled theirs judged judged-won"

# Each file's commands. The order matters, as they share one store.
COMMANDS = {
    "dry-run": [
        "runs",
        f"run {SOL} {KMMLU} --dry-run",
        f"run {SOL} {KMMLU} --dry-run --json",
        f"run {CLAUDE} --benchmark exam.csv --prompt cot --batch --max-cost 0.001 --dry-run",
        f"run {TROUBLED} --dry-run",
        f"run {HCX} {TALKS} {JUDGE} --dry-run",
        f"run {HCX} {TALKS} {JUDGE} --dry-run --json",
        f"run {SOL} {TALKS} {JUDGE} --dry-run --json",
        "run spring.toml --dry-run",
        "run spring.toml --dry-run --json",
    ],
    "run": [
        "run spring.toml",
        "run spring.toml --dry-run",
        f"run {SOL} --benchmark multi.csv --task multi --name multi",
        f"run {SOL} --benchmark short.csv --task short --system 짧게 --param seed=1 --name short",
        f"run {SOL} --benchmark ifeval-ko --data train.jsonl --name instructions",
        f"run {SOL} --benchmark niilc.json --benchmark jemhopqa.json --shots 0 --name text",
        f"run {SOL} {TALKS} {JUDGE} --name judged",
        f"run {HCX} {TALKS} {JUDGE} --name judged-won",
        f"run {CLAUDE} --benchmark open.csv --task open {JUDGE} --name open",
        f"run {SOL} --benchmark exam.csv --rotate --name rotated",
        f"run {LUNA} --benchmark exam.csv --samples 3 --name voted",
        f"run {LUNA} {KMMLU} --limit 15 --name sampled",
        f"run {LUNA} {KMMLU} --margin 20 --dry-run",
        f"run {TROUBLED} --name troubled",
        f"run {LUNA} --benchmark korean --data published --limit 6 --name suite",
        f"run {LUNA} --benchmark exam.csv --prompt zero-shot --prompt cot --name prompts",
        "import theirs.csv --benchmark exam.csv --model their-model --name theirs",
        f"run {SOL} --benchmark exam.csv --name gpt",
        f"run {HCX} --benchmark exam.csv --name hcx",
        f"run {SOL} {KMMLU} --name kmmlu",
        f"run {SOL} --benchmark niilc.json --shots 0 --name niilc",
        f"run {LUNA} --benchmark kobest --data published --name kobest",
        f"run {LUNA} --benchmark click --data published --name click",
        f"run {SOL} --benchmark sums.csv --task maths --name maths",
    ],
    "run-json": [
        f"run {HCX} {TALKS} {JUDGE} --name judged-won --json",
        f"run {SOL} --benchmark niilc.json --benchmark jemhopqa.json --shots 0 --name text --json",
        "import theirs.csv --benchmark exam.csv --model their-model --name theirs --json",
    ],
    "score": [
        *(f"score {name}" for name in ("kmmlu", "troubled", "judged")),
        "score troubled --cache cache/apieval.sqlite",
        "score troubled --pattern '정답: ([AB])'",
        "score spring",
    ],
    "score-details": [f"score {name} --details" for name in ("kmmlu", "maths", "niilc", "kobest", "click", *KINDS)],
    "score-json": [
        *(f"score {name} --json" for name in ("kmmlu", "maths", "niilc", "click", *KINDS)),
        "score gpt --pattern '정답: ([AB])' --json",
    ],
    "show": [
        *(f"show {name} --limit 1" for name in ("kmmlu", "maths", "niilc", *KINDS)),
        "show troubled --status unread --status failed --status refused --status truncated",
        "show kmmlu --status wrong --limit 1 --details",
        "show theirs --disagreements --limit 2",
        "show judged --limit 1 --json",
        "show rotated --limit 1 --json",
    ],
    "runs": ["runs", "runs spring", "runs troubled judged-won sampled theirs --json"],
    "compare": [
        "compare gpt hcx",
        "compare gpt hcx --json",
        "compare kmmlu sampled",
        "compare kmmlu sampled --json",
        "compare judged judged-won",
        "compare judged judged-won --json",
        "compare rotated voted",
        "compare theirs gpt",
        "compare troubled gpt --fail-if-worse",
        "compare hcx gpt --fail-if-worse",
        "compare hcx gpt --fail-if-worse --tolerance 5 --json",
        "compare gpt hcx --fail-if-worse",
        "compare gpt kmmlu",
        "compare text text --fail-if-worse",
        "compare text niilc --fail-if-worse --json",
        "compare spring prompts",
        "export hcx > hcx.jsonl",
        "compare gpt hcx.jsonl",
        "compare gpt hcx.jsonl --json",
    ],
    "table": [f"table {form}" for form in ("", "--format markdown", "--format csv")]
    + [f"table {MIXED} --format latex", "table hcx judged-won --json"],
    "table-wide": [
        *(f"table spring --wide {form}" for form in ("", "--format markdown", "--format latex", "--format csv")),
        *(f"table {MIXED} text --wide {form}" for form in ("", "--format markdown", "--format latex")),
        "table suite prompts --wide",
        "table gpt hcx maths --wide --json",
    ],
    "methods-markdown": ["methods spring", f"methods niilc {' '.join(KINDS)}", "methods judged click --no-text"],
    "methods-latex": ["methods spring judged troubled --format latex"],
    "methods-toml": [
        "methods spring --format toml",
        "methods short judged rotated sampled theirs --format toml",
        "methods gpt --format toml --json",
    ],
    "export": [
        *(f"export {name}" for name in ("troubled", "judged", "instructions")),
        *(f"export {name} --format csv" for name in ("troubled", "voted", "multi", "theirs")),
        "export niilc --json",
    ],
    "report": ["report gpt hcx troubled theirs rotated sampled kmmlu judged-won instructions click"],
    "report-no-text": ["report troubled gpt --no-text"],
    "catalog": ["audit flawed.csv", "audit flawed.csv --json", "providers"],
}

VARYING = {
    r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(\+00:00|Z)?": "<time>",
    r"@\d{10}": "@<time>",
    r"received (on|from) \d{4}-\d\d-\d\d( to \d{4}-\d\d-\d\d)?": "received <date>",
    r"(?m)^! .*: \d+/\d+  .*\n": "",  # lines of progress, whose number and rates depend on the clock
    re.escape(__version__): "<version>",
}


def readable(value, indent=""):
    """Writes JSON with a line for each part that is too long for one."""
    text = json.dumps(value, ensure_ascii=False)
    if len(indent + text) <= 150 or not isinstance(value, dict | list):
        return text
    inner = indent + " "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + readable(each, inner) for each in value) + "]"
    parts = (f"{inner}{json.dumps(key, ensure_ascii=False)}: {readable(each, inner)}" for key, each in value.items())
    return "{\n" + ",\n".join(parts) + "}"


def parsed(text):
    """Reads JSON to nine digits, since a sum's last ones depend on the order in which replies came."""
    return json.loads(text, parse_float=lambda digits: float(f"{float(digits):.9g}"))


def report_data(page):
    """The data that the HTML report holds, without its script and style."""
    blocks = re.findall(r'<script type="application/json" id="(report|questions-\d+)">(.*?)</script>', page)
    packs = re.findall(r'<p id="(\d+)">(.*?)</p>', page)
    parts = [f"{name}: {readable(parsed(data))}" for name, data in blocks]
    for number, data in sorted(packs, key=lambda pack: int(pack[0])):
        entries = parsed(zlib.decompress(base64.b64decode(data)).decode("cp949"))
        digest = hashlib.sha256(json.dumps(entries, sort_keys=True).encode()).hexdigest()[:12]
        parts.append(f"pack {number}: {len(entries)} entries, {digest}, the first: {readable(entries[0])}")
    return "\n".join([re.search(r"<noscript>.*?</noscript>", page, re.DOTALL)[0], *parts, ""])


def execute(command):
    """Runs one command in this process, and returns its transcript."""
    arguments, _, file = command.partition(" > ")
    sys.argv = ["apieval", *shlex.split(arguments)]
    streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
    with redirect_stdout(streams[0]), redirect_stderr(streams[1]):
        try:
            main()
        except SystemExit as exit:
            status = exit.code
    out, err = (stream.buffer.getvalue().decode() for stream in streams)
    if file:
        Path(file).write_text(out, encoding="utf-8")
        out = ""
    elif "--json" in sys.argv and out:
        out = readable(parsed(out)) + "\n"
    elif sys.argv[1] == "report":
        out = report_data(Path("report.html").read_text(encoding="utf-8"))
    errors = "".join(f"! {line}\n" for line in err.splitlines())
    text = f"$ apieval {command}\n{errors}{out}[exit {status}]\n\n".replace(str(Path.cwd()), "<home>")
    for pattern, mask in VARYING.items():
        text = re.sub(pattern, mask, text)
    return re.sub(r"[ \r]+$", "", text, flags=re.MULTILINE)


def keys():
    """A line for each run: its id, and a hash of its cache keys."""
    with closing(sqlite3.connect("cache/apieval.sqlite")) as db:
        runs = {}
        for *run, key in db.execute("SELECT benchmark, model, run, key FROM answers ORDER BY 1, 2, 3, 4"):
            runs.setdefault(" ".join(run), []).append(key)
    return "".join(
        f"{run}: {len(own)} keys, {hashlib.sha256(' '.join(own).encode()).hexdigest()[:16]}\n"
        for run, own in runs.items()
    )


def listener():
    """Binds the port, and waits its turn if another copy of this scenario has it."""
    for _ in range(300):
        try:
            return socket.create_server(("127.0.0.1", PORT))
        except OSError:
            time.sleep(1)
    sys.exit(f"Port {PORT} is in use.")


def record(home, outputs):
    os.chdir(home)
    inputs.write(home, URL)
    Reader.timing = lambda reader, sent_at: Timing(0.25)
    with Fake(listener()) as fake:
        fake.models = ["hanul-8b", "troubled"]
        fake.script, fake.answer = inputs.script, lambda _: inputs.reply(fake.billed[-1])
        for name, commands in COMMANDS.items():
            (outputs / f"{name}.txt").write_text("".join(map(execute, commands)), encoding="utf-8")
    (outputs / "keys.txt").write_text(keys(), encoding="utf-8")


if __name__ == "__main__":
    record(*(Path(folder).resolve() for folder in sys.argv[1:]))
