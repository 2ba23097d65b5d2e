"""How much of each kind of limit the rate limiter uses, on a virtual clock: python -m tests.bench.pacing [TABLE...]"""

import sys
from functools import partial

from tests.world.limiters import Bucket, Fixed, Sliding
from tests.world.paced import Endpoint, heavy, simulate, steady, varied

KINDS = {
    "Bucket of 1 s": Bucket,
    "Bucket of 60 s": partial(Bucket, burst=60),
    "Fixed window, renewed at 7 s": partial(Fixed, phase=7),
    "Fixed window, renewed at 40 s": partial(Fixed, phase=40),
    "Sliding window": Sliding,
}


def cell(endpoint, limit, start=0):
    return f"{endpoint.per_minute(start) / limit:.0%} ({endpoint.share_throttled:.0%})"


def row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def head(*cells):
    print()
    row(*cells)
    row("---", *["--:"] * (len(cells) - 1))


def unstated(**options):
    columns = [(limit, says_when) for says_when in (False, True) for limit in (15, 60, 300)]
    head("Limiter", *(f"{limit}{', `Retry-After`' * says_when}" for limit, says_when in columns))
    for name, kind in KINDS.items():
        cells = []
        for limit, says_when in columns:
            endpoint = Endpoint([kind(limit, **options)], says_when=says_when)
            cells.append(cell(simulate(endpoint, 1200), limit))
        row(name, *cells)


def slow():
    head("Limiter", "Always 50 s", "Heavy-tailed")
    for name, kind in KINDS.items():
        endpoints = [simulate(Endpoint([kind(300)], latency), 450) for latency in (steady(50), heavy(50))]
        row(name, *(cell(endpoint, 300, start=150) for endpoint in endpoints))


def others():
    head("Endpoint", "Without `Retry-After`", "With")
    worlds = {
        "8 at once, 2 s replies": (lambda: {"most_at_once": 8, "latency": varied(2)}, 240),
        "50 in a fixed 10 s": (lambda: {"limits": [Fixed(50, window=10)]}, 300),
        "5 in a sliding second": (lambda: {"limits": [Sliding(5, window=1)]}, 300),
        "Sliding 300, and 5% stray 429s": (lambda: {"limits": [Sliding(300)], "noise": 0.05}, 300),
        "Sliding 300, and 15% stray 429s": (lambda: {"limits": [Sliding(300)], "noise": 0.15}, 300),
        "Sliding 60 that counts its 429s": (lambda: {"limits": [Sliding(60, counts_rejected=True)]}, 60),
        "Bucket of one, 15, that counts its 429s": (lambda: {"limits": [Bucket(15, counts_rejected=True)]}, 15),
    }
    for name, (options, limit) in worlds.items():
        row(name, *(cell(simulate(Endpoint(**options(), says_when=says), 300), limit) for says in (False, True)))


def strays():
    head("Stray 429s", "Without `Retry-After`", "With")
    clean = simulate(Endpoint(), 60, concurrency=64).per_minute()
    for share in (0.01, 0.05, 0.1):
        worlds = [[Endpoint(noise=share, says_when=says, seed=seed) for seed in range(5)] for says in (False, True)]
        worst = [min(simulate(each, 60, concurrency=64).per_minute() for each in seeds) for seeds in worlds]
        row(f"{share:.0%}", *(f"{rate / clean:.0%}" for rate in worst))


TABLES = {"unstated": unstated, "slow": slow, "others": others, "strays": strays}

if __name__ == "__main__":
    for table in sys.argv[1:] or TABLES:
        TABLES[table]()
