"""The store's format. Released migrations never change: add one that raises the format, and `database.VERSION`."""

import json
import re
import sqlite3
import sys
from contextlib import suppress

from apieval.types import Json

# sqlite-utils imports these only to learn their column types, at a cost of a second and 80 MB.
_hidden = [name for name in ("pandas", "numpy") if name not in sys.modules]
sys.modules.update(dict.fromkeys(_hidden))  # type: ignore[arg-type]
try:
    from sqlite_utils import Database, Migrations
finally:
    for _name in _hidden:
        del sys.modules[_name]

migrations = Migrations("apieval")

_BILL = """provider TEXT NOT NULL, model TEXT NOT NULL, created INTEGER NOT NULL, batch INTEGER NOT NULL,
    input_tokens INTEGER, output_tokens INTEGER, cost REAL, currency TEXT"""


@migrations()
def format_1(db: Database) -> None:
    for statement in f"""
        CREATE TABLE replies (key TEXT PRIMARY KEY, {_BILL}, body TEXT NOT NULL);
        CREATE TABLE attempts (id TEXT PRIMARY KEY, key TEXT NOT NULL, {_BILL}, outcome TEXT NOT NULL);
        CREATE INDEX attempts_by_key ON attempts (key);
        CREATE TABLE problems (key TEXT PRIMARY KEY, model TEXT NOT NULL, status TEXT NOT NULL,
            message TEXT NOT NULL);
        CREATE TABLE runs (id TEXT PRIMARY KEY, name TEXT NOT NULL, model TEXT NOT NULL,
            benchmark TEXT NOT NULL, prompt TEXT NOT NULL, updated REAL NOT NULL, spec TEXT NOT NULL);
        CREATE TABLE items (id INTEGER PRIMARY KEY, data TEXT NOT NULL);
        CREATE TABLE texts (id INTEGER PRIMARY KEY, text TEXT NOT NULL);
        CREATE TABLE trials (run TEXT NOT NULL REFERENCES runs, position INTEGER NOT NULL,
            route INTEGER NOT NULL, key TEXT NOT NULL, item INTEGER NOT NULL REFERENCES items,
            frame INTEGER NOT NULL REFERENCES texts, prompt INTEGER NOT NULL REFERENCES texts,
            sample INTEGER NOT NULL, PRIMARY KEY (run, position, route)) WITHOUT ROWID;
        CREATE TABLE batches (id TEXT PRIMARY KEY, remote TEXT, provider TEXT NOT NULL, model TEXT NOT NULL,
            base_url TEXT NOT NULL, key_env TEXT NOT NULL, created REAL NOT NULL, state TEXT NOT NULL,
            keys TEXT NOT NULL);
        CREATE TABLE verdicts (digest TEXT PRIMARY KEY, passed INTEGER NOT NULL, detail TEXT NOT NULL);
        CREATE TABLE limits (endpoint TEXT NOT NULL, model TEXT NOT NULL, per_minute TEXT NOT NULL,
            PRIMARY KEY (endpoint, model));
        CREATE VIEW answers AS SELECT trials.run, runs.model, runs.benchmark, trials.position, trials.sample,
            json_extract(items.data, '$.id') AS item, json_extract(items.data, '$.subject') AS subject,
            json_extract(items.data, '$.question') AS question, json_extract(items.data, '$.gold') AS gold,
            texts.text AS prompt, trials.key, replies.body, replies.input_tokens, replies.output_tokens,
            replies.cost, replies.currency, problems.status AS problem
            FROM trials JOIN runs ON runs.id = trials.run JOIN items ON items.id = trials.item
            JOIN texts ON texts.id = trials.prompt LEFT JOIN replies ON replies.key = trials.key
            LEFT JOIN problems ON problems.key = trials.key AND replies.key IS NULL;
        PRAGMA application_id = 0x61706576;
        PRAGMA user_version = 1
    """.split(";"):
        db.execute(statement)


@migrations()
def reservations(db: Database) -> None:
    db.execute(
        f"""CREATE TABLE IF NOT EXISTS reservations (id INTEGER PRIMARY KEY, key TEXT NOT NULL, {_BILL},
        outcome TEXT NOT NULL, batch_id TEXT)"""
    )


@migrations()
def studies(db: Database) -> None:
    db.execute(
        """CREATE TABLE IF NOT EXISTS studies (name TEXT NOT NULL, position INTEGER NOT NULL, run TEXT NOT NULL,
        label TEXT NOT NULL, benchmark_label TEXT NOT NULL, updated REAL NOT NULL, PRIMARY KEY (name, position))"""
    )


@migrations()
def scores(db: Database) -> None:
    db.execute(
        """CREATE TABLE IF NOT EXISTS scores (run TEXT PRIMARY KEY, basis TEXT NOT NULL, contents TEXT,
        figures TEXT NOT NULL, readings TEXT NOT NULL)"""
    )
    db.execute("CREATE TABLE IF NOT EXISTS reply_edits AS SELECT 0 AS count")
    for change in ("delete", "update"):
        db.execute(
            f"""CREATE TRIGGER IF NOT EXISTS count_reply_{change} AFTER {change} ON replies
            BEGIN UPDATE reply_edits SET count = count + 1; END"""
        )


@migrations()
def options(db: Database) -> None:
    db.execute("CREATE TABLE IF NOT EXISTS options (run TEXT PRIMARY KEY, options TEXT NOT NULL)")


@migrations()
def human_accuracy(db: Database) -> None:
    """Not in `items`, since it is no part of a question or of its hash."""
    db.execute("CREATE TABLE IF NOT EXISTS human_accuracy (item INTEGER PRIMARY KEY, accuracy REAL NOT NULL)")


@migrations()
def format_2(db: Database) -> None:
    db.execute(
        """CREATE TABLE discarded (id TEXT PRIMARY KEY, key TEXT NOT NULL, origin TEXT NOT NULL, cause TEXT NOT NULL,
        evidence TEXT NOT NULL, body TEXT NOT NULL)"""
    )
    db.execute("CREATE INDEX discarded_by_finding ON discarded (origin, cause, evidence)")
    db.execute(
        "CREATE TABLE superseded (run TEXT NOT NULL, role TEXT NOT NULL, key TEXT NOT NULL, PRIMARY KEY (run, key))"
    )
    for id, spec, given in db.execute("SELECT id, spec, options FROM runs LEFT JOIN options ON run = id").fetchall():
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # a damaged run must not lock the store
            described = _with_how_it_was_asked(json.loads(spec), given and json.loads(given))
            db.execute("UPDATE runs SET spec = ? WHERE id = ?", [json.dumps(described), id])
    db.execute("PRAGMA user_version = 2")


# What the releases of format 1 did.
_OWN_CAPS = ("hrm8k", "hrm8k-en", "ifeval-ko", "komt-bench", "logickor")
_DEFAULT_CAPS = [answer + thought for answer in (256, 512, 1024, 2048) for thought in (0, 8192, 24_576)]
_THINKING_OFF = re.compile(r'effort": "none"|thinking": (false|\{"type": "disabled")')


def _with_how_it_was_asked(spec: Json, given: Json | None) -> Json:
    """Add who set each cap, whether thinking was off, and which headers were sent. Release 0.1.0 kept no options."""
    options = given or {}
    for config in spec["routes"]:
        prefix = "judge_" if config.get("role") == "judge" else ""
        is_asked = options.get(f"{prefix}reasoning_effort") == "none"
        if not config["thinks"] and (is_asked or _THINKING_OFF.search(json.dumps(config["params"]))):
            config["thinking_off"] = "chosen" if is_asked or "chat_template_kwargs" in config["params"] else "default"
        if given is None:
            is_chosen = config["cap"] not in _DEFAULT_CAPS
        else:
            is_chosen = "max_tokens" in options or any(
                re.match(r"max\w*[Tt]okens", each) for each in options.get("param", ())
            )
        at_limit = config["provider"] == "clova" and config["cap"] in (4096, 32_768)
        if config["cap"] and not (is_chosen or at_limit or prefix or config["longer"]):
            config["cap_origin"] = "benchmark" if spec["benchmark"] in _OWN_CAPS else "default"
        if given is not None:
            names = (header.partition("=")[0].lower() for header in options.get(f"{prefix}header", ()))
            spec.setdefault("servers", {})[config.get("role", "answer")] = {"headers": dict.fromkeys(names)}
    return spec


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, execute_plugins=False))
