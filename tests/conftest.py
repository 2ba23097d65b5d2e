import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import pytest
from hypothesis import settings

from tests.fake import Fake

# Keep the hub libraries from calling out; `datasets` reports even local loads.
os.environ.update(HF_HUB_OFFLINE="1", HF_UPDATE_DOWNLOAD_COUNTS="0", HF_HUB_DISABLE_TELEMETRY="1")
os.environ["COLUMNS"] = "80"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

KEYS = {f"{name}_API_KEY": f"made-up-{name.lower()}-key" for name in ("OPENAI", "ANTHROPIC", "CLOVASTUDIO")}
CLOSED = "http://127.0.0.1:9"
SUBJECTS = ("Accounting", "Biology", "Law")


@pytest.fixture(scope="session")
def shared():
    """Real benchmark files and recorded replies, which their licences keep out of this repository."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no folder of real data beside the checkout")
    return folder


@pytest.fixture
def fake():
    with Fake() as server:
        yield server


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty working folder, made-up keys, and no way to reach a real provider by default."""
    monkeypatch.chdir(tmp_path)
    with mock.patch.dict(os.environ):
        for name in list(os.environ):
            if re.match("OPENAI_|ANTHROPIC_|AZURE_|APIEVAL_CACHE|.*_API_KEY", name):
                del os.environ[name]
        urls = ("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "CLOVASTUDIO_API_BASE_URL", "VLLM_BASE_URL")
        os.environ.update(KEYS, **dict.fromkeys(urls, CLOSED))
        os.environ.update(APIEVAL_COMET="off", APIEVAL_BERTSCORE="off")  # a developer may have the real ones
        yield tmp_path


class Ran(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(home, capsys, monkeypatch):
    """Run the command line in this process, with waits shortened."""
    from apieval.cli import main
    from apieval.sending import connection
    from apieval.sending.batch import sender
    from apieval.sending.retry import outages, waiting

    monkeypatch.setattr(waiting, "FIRST_WAIT", 0.002)
    monkeypatch.setattr(outages, "NEVER_UP_SECONDS", 0.5)
    monkeypatch.setattr(connection, "FALLBACK_PATIENCE", 2)
    monkeypatch.setattr(sender, "FIRST_POLL", 0.01)
    monkeypatch.setattr(sender, "LOOK_SECONDS", 0.1)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["apieval", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Ran(exit.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def spawn(home):
    """Start the command line as a process of its own."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "apieval", *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        started.append(subprocess.Popen(command, encoding="utf-8", **pipes | options))
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def oracle(prompt):
    """The right answer to a question of the `kmmlu` fixture, in whatever order its options stand."""
    return re.findall(r"^([A-D])\. 맞는 보기", prompt, re.MULTILINE)[-1]


@pytest.fixture
def kmmlu(tmp_path, monkeypatch):
    """Options that read 60 made-up questions in KMMLU's layout: 10, 20 and 30 in three subjects."""
    monkeypatch.setattr("apieval.benchmarks.editions.published", dict)  # or they would be an edited copy
    folder = tmp_path / "kmmlu" / "data"
    folder.mkdir(parents=True)
    for at, subject in enumerate(SUBJECTS):
        for split, size in (("dev", 5), ("test", 10 * (at + 1))):
            with (folder / f"{subject}-{split}.csv").open("w", encoding="utf-8", newline="") as file:
                rows = csv.writer(file)
                rows.writerow(["question", "answer", "A", "B", "C", "D", "Category", "Human Accuracy"])
                for row in range(size):
                    options = [f"{'맞는' if row % 4 == each else '틀린'} 보기 {each}" for each in range(4)]
                    rows.writerow([f"{subject} {split} {row}번 문제는?", row % 4 + 1, *options, subject, 0.5])
    return ["--data", folder.parent, *(word for subject in SUBJECTS for word in ("--subject", subject))]
