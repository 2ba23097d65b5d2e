import json
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

import pytest
from huggingface_hub import constants

from tests.local.standin import StandIn


class Engines:
    """Stand-in commands on an otherwise empty PATH, and what became of them."""

    def __init__(self, folder):
        self.folder, self.record = folder, folder / "record.jsonl"

    def install(self, name):
        script = self.folder / name
        script.write_text(f'#!/bin/sh\nexec "{sys.executable}" "{Path(__file__).with_name("standin.py")}" "$@"\n')
        script.chmod(0o755)

    def starts(self):
        return [json.loads(line) for line in self.record.read_text().splitlines()] if self.record.exists() else []

    def survivors(self):
        pids = [str(pid) for start in self.starts() for pid in start["pids"]]
        assert pids, "no server was started"
        listed = subprocess.run(["/bin/ps", "-o", "stat=", "-p", ",".join(pids)], capture_output=True, text=True)
        return [state for state in listed.stdout.split() if not state.startswith("Z")]

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)


@pytest.fixture
def nowhere():
    """A loopback URL at which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}/v1"


@pytest.fixture
def engines(tmp_path, monkeypatch, nowhere):
    """An installed stand-in for vLLM, an empty hub cache, and no running server."""
    found = Engines(tmp_path / "bin")
    found.folder.mkdir()
    found.install("vllm")
    scripts = sysconfig.get_path
    monkeypatch.setattr(
        sysconfig, "get_path", lambda name, *a, **k: os.devnull if name == "scripts" else scripts(name, *a, **k)
    )
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setenv("PATH", str(found.folder))
    monkeypatch.setenv("STANDIN_RECORD", str(found.record))
    monkeypatch.setenv("VLLM_BASE_URL", nowhere)
    return found


@pytest.fixture
def running():
    """Starts servers as a user would, before apieval."""
    servers = []

    def start(*args, **kwargs):
        servers.append(StandIn(*args, **kwargs))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
