import gzip
import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from apieval.benchmarks.ja import BENCHMARKS
from apieval.errors import UsageError
from apieval.grading.code import sandbox
from apieval.grading.text import programs
from apieval.grading.text.answers import extract
from apieval.types import Reply, Source


@pytest.fixture(scope="module")
def working():
    try:
        sandbox.require()
    except UsageError as error:
        pytest.skip(str(error))


@pytest.mark.parametrize(
    ("program", "detail"),
    [
        ("import dataclasses, decimal\n@dataclasses.dataclass\nclass A: x: 'int'\nprint('猫' * 10**7)", "passed"),
        ("if __name__ == '__main__': input()", "passed"),
        ("assert 1 == 2, '違う'", "AssertionError: 違う"),
        ("def (", "SyntaxError"),
        ("input()", "EOFError"),
        ("raise SystemExit(0)", "SystemExit"),
        ("import os; os._exit(0)", "ended before its tests did"),
        ("while True: print('x' * 1000)", "ran out of time"),
        ("hog = [bytes(2**28) for _ in range(8)]", "MemoryError"),
        ("import os; os.fork()", "PermissionError"),
        ("open('/file', 'w')", "OSError: [Errno 30]"),
        ("open('/dev/shm/file', 'w')", "OSError: [Errno 30]"),
    ],
)
def test_verdicts(working, program, detail):
    passed, said = sandbox.passes(program, seconds=1)
    assert said.startswith(detail)
    assert passed == (detail == "passed")


def test_a_sleeping_program_is_ended(working, monkeypatch):
    monkeypatch.setattr(sandbox, "PATIENCE", 2)
    assert sandbox.passes("import time; time.sleep(60)", seconds=1) == (False, "ran out of time")


def test_a_program_sees_no_keys_files_or_network(working, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    with socket.create_server(("127.0.0.1", 0)) as server:
        program = f"""
import os, socket
assert "made-up" not in os.environ.values()
assert not any(map(os.path.exists, {[str(tmp_path), str(Path.home()), __file__]!r}))
assert socket.socket().connect_ex({server.getsockname()!r})
"""
        assert sandbox.passes(program) == (True, "passed")


def test_without_bubblewrap_nothing_runs(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="install bubblewrap"):
        sandbox.require()


def test_a_broken_sandbox_gives_no_verdict(monkeypatch):
    false = shutil.which("false")
    monkeypatch.setattr(shutil, "which", lambda name: false)
    with pytest.raises(UsageError, match="The sandbox failed"):
        sandbox.passes("pass")


def test_jhumanevals_own_solutions_pass(working, shared):
    items = BENCHMARKS["jhumaneval"].load(Source(shared / "data/ja")).items
    with gzip.open(shared / "data/ja/jhumaneval/data/jhuman-eval.jsonl.gz") as rows:
        bodies = [json.loads(row)["canonical_solution"] for row in rows]

    def verdict(item, body):
        return sandbox.passes(
            programs.program(item, extract(Reply(body), item, cot=False, metric=programs.METRIC).text)
        )

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(verdict, items, bodies)) == [(True, "passed")] * 164
