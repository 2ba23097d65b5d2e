"""Checks that every command prints what `outputs/` holds. APIEVAL_RECORD=1 rewrites those files: read their diff."""

import difflib
import os
import subprocess
import sys
from pathlib import Path

import pytest

OUTPUTS = Path(__file__).parent / "outputs"


def lines(path):
    return path.read_text(encoding="utf-8").splitlines(keepends=True) if path.exists() else []


def test_the_commands_print_what_was_recorded(home, tmp_path_factory):
    printed = OUTPUTS if os.environ.get("APIEVAL_RECORD") else tmp_path_factory.mktemp("printed")
    command = [sys.executable, "-m", "tests.recorded.scenario", home, printed]
    subprocess.run(command, cwd=OUTPUTS.parents[2], check=True, stdin=subprocess.DEVNULL)
    names = sorted({path.name for folder in (OUTPUTS, printed) for path in folder.iterdir()})
    changes = [
        line
        for name in names
        for line in difflib.unified_diff(lines(OUTPUTS / name), lines(printed / name), name, str(printed / name), n=2)
    ]
    if changes:
        pytest.fail("".join(changes), pytrace=False)
