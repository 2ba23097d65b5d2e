"""The real `datasets` against a hub on loopback, in a process of its own: it reads its settings on import."""

import os
import pickle
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from apieval import benchmarks
from apieval.types import Source
from tests.benchmarks import published

NAMES = list(published.repositories())
LOAD = """
import os, pickle, sys
from apieval import benchmarks
from apieval.errors import UsageError
from apieval.types import Source

results = {}
for name in sys.argv[1:]:
    if name == "sign-in":
        os.environ["HF_TOKEN"] = "made-up"
        continue
    try:
        results[name] = benchmarks.read(benchmarks.find(name), Source())
    except UsageError as error:
        results[f"{name} error"] = str(error)
sys.stdout.buffer.write(pickle.dumps(results))
"""


def load(port, home, *names):
    env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
    env |= {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home), "NO_PROXY": "127.0.0.1"}
    env |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
    done = subprocess.run([sys.executable, "-c", LOAD, *names], env=env, capture_output=True, timeout=300)
    assert done.returncode == 0, done.stderr.decode()
    return pickle.loads(done.stdout)


@pytest.fixture(scope="module")
def hub(tmp_path_factory):
    """What a first download gave. The server is down again by the time that a test runs."""
    home = tmp_path_factory.mktemp("hf")
    with ThreadingHTTPServer(("127.0.0.1", 0), published.Hub, bind_and_activate=False) as server:
        server.request_queue_size, server.repos, server.paths = (64, dict(published.repositories().values()), [])
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            results = load(server.server_port, home, "kmmlu-pro", "sign-in", *NAMES)
        finally:
            server.shutdown()
    return SimpleNamespace(results=results, port=server.server_port, home=home, paths=server.paths)


def test_the_hub_gives_what_a_local_copy_gives(hub, tmp_path):
    source = Source(published.write(tmp_path))
    for name in NAMES:
        assert name in hub.results, hub.results[f"{name} error"]
        local, downloaded = benchmarks.read(benchmarks.find(name), source), hub.results[name]
        assert (downloaded.items, downloaded.examples) == (local.items, local.examples), name


def test_values_stay_as_written_and_the_commit_is_recorded(hub):
    for name in ("kmmlu", "kmmlu-hard", "haerae-1.0", "click", "kmmlu-redux"):
        assert hub.results[name].items[0].choices[:4] == published.AS_WRITTEN
    assert hub.results["kmmlu"].revision == "d61b3f19e552c576bf5960dd24289763edc36a88"
    assert hub.results["click"].revision == published.LATEST


def test_kmmlu_train_is_never_downloaded(hub):
    assert any(path.endswith("math-dev.csv") for path in hub.paths)
    assert not any(path.endswith("-train.csv") for path in hub.paths)


def test_a_gated_set_says_how_to_get_access(hub):
    message = hub.results["kmmlu-pro error"]
    assert "gated" in message and "datasets/LGAI-EXAONE/KMMLU-Pro" in message and "HF_TOKEN" in message


def test_a_download_works_with_the_hub_down(hub):
    assert load(hub.port, hub.home, *NAMES) == {name: hub.results[name] for name in NAMES}


def test_an_unreachable_hub_points_to_a_local_copy(hub, tmp_path):
    assert "--data" in load(hub.port, tmp_path, "kmmlu")["kmmlu error"]
