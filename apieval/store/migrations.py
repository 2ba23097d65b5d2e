"""The store's format. Released migrations never change: add one that raises the format, and `database.VERSION`."""

import json
import re
import sqlite3
import sys
from contextlib import suppress

from apieval.redaction import hidden, keep_visible, masked, masked_endpoint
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

_ON_READING_AN_IMPORT = ("Imported from ", "The replies are those of the column ", "The source's verdicts ")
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


@migrations()
def format_3(db: Database) -> None:
    """Repairs what earlier formats left to be patched on every read."""
    for statement in (
        "PRAGMA secure_delete = ON",
        "ALTER TABLE trials ADD COLUMN role TEXT NOT NULL DEFAULT 'answer'",
        "ALTER TABLE trials ADD COLUMN step TEXT NOT NULL DEFAULT ''",
        "CREATE VIEW requests AS SELECT run, role, key FROM trials UNION ALL SELECT run, role, key FROM superseded",
        "DROP TABLE scores",
        "CREATE TABLE scores (run TEXT PRIMARY KEY, stamp TEXT NOT NULL, figures TEXT NOT NULL)",
        "PRAGMA user_version = 3",
    ):
        db.execute(statement)
    for (model,) in db.execute("SELECT model FROM runs UNION SELECT model FROM replies"):
        keep_visible(model)
    has_secrets = _remember_secrets(db)
    for id, text in db.execute("SELECT id, spec FROM runs").fetchall():
        with suppress(ValueError, LookupError, TypeError, AttributeError):  # a damaged run must not lock the store
            spec = _completed(json.loads(text))
            has_secrets |= hidden(text) != text
            db.execute("UPDATE runs SET spec = ? WHERE id = ?", [json.dumps(spec), id])
            if spec["kind"] == "open":
                _add_roles_and_steps(db, id, spec["routes"])
    _list_named_runs(db)
    if has_secrets:
        _mask_secrets(db)


def _completed(spec: Json) -> Json:
    """Adds the task, which release 0.1.0 did not store, and masks secrets that earlier releases did not know."""
    headline = spec["metrics"][0]
    is_choice = headline in ("macro accuracy", "micro accuracy", "weighted accuracy", "macro-F1")
    spec.setdefault("kind", "choice" if is_choice else "code" if headline == "code_exec" else "text")
    spec["notes"] = [
        {"code": "import_reading", "values": {"text": note}} if note.startswith(_ON_READING_AN_IMPORT) else note
        for note in spec["notes"]
    ]
    if spec.get("rubric"):
        spec["rubric"]["verbatim"] = True
    for config in spec["routes"]:
        config.update(endpoint=masked_endpoint(config["endpoint"]), params=masked(config["params"]))
    return spec


def _add_roles_and_steps(db: Database, run: str, configs: list[Json]) -> None:
    """The role was known only from `route`, and the step from a text."""
    roles = json.dumps([config.get("role", "answer") for config in configs])
    db.execute(
        """UPDATE trials SET role = json_extract(:roles, '$[' || (route % :count) || ']'),
            step = coalesce((SELECT json_extract(text, '$.step') FROM texts WHERE id = frame), '')
        WHERE run = :run""",
        {"roles": roles, "count": len(configs), "run": run},
    )


def _list_named_runs(db: Database) -> None:
    """Release 0.1.0 kept no list of a command's runs, but named each after it, as NAME or NAME:PART."""
    listed = {name for (name,) in db.execute("SELECT name FROM studies")}
    in_a_study = {run for (run,) in db.execute("SELECT run FROM studies")}
    latest = dict(db.execute("SELECT name, id FROM runs WHERE name != '' ORDER BY updated, rowid").fetchall())
    for name in {own.partition(":")[0] for own, run in latest.items() if run not in in_a_study} - listed:
        parts = [run for own, run in latest.items() if own.startswith(f"{name}:")]
        for position, run in enumerate([latest[name]] if name in latest else parts):
            db.execute("INSERT INTO studies VALUES (?, ?, ?, '', '', 0)", [name, position, run])


def _remember_secrets(db: Database) -> bool:
    """Whether an address has one, also that of a run that failed or was deleted."""
    urls = [url for (url,) in db.execute("SELECT endpoint FROM limits UNION SELECT base_url FROM batches")]
    for (given,) in db.execute("SELECT options FROM options"):
        urls += re.findall(r'https?://[^\s"]+', given)
    return list(map(masked_endpoint, urls)) != urls


def _mask_secrets(db: Database) -> None:
    """Wherever a secret of the runs' addresses was repeated. An open batch keeps its address, to be cancelled."""

    def cleaned(content: bytes) -> str | None:
        text = content.decode(errors="replace")
        return clean if (clean := hidden(text)) != text else None

    db.conn.create_function("cleaned", 1, cleaned)
    for place in ("runs.spec", "options.options", "replies.body", "discarded.body", "discarded.evidence",
                  "discarded.origin", "problems.message", "limits.endpoint"):  # fmt: skip
        table, column = place.split(".")
        clean = f"cleaned(CAST({column} AS BLOB))"
        db.execute(f"UPDATE OR REPLACE {table} SET {column} = {clean} WHERE {column} != '' AND {clean} IS NOT NULL")
    db.execute(
        "UPDATE batches SET base_url = coalesce(cleaned(CAST(base_url AS BLOB)), base_url) WHERE state != 'open'"
    )


@migrations()
def format_4(db: Database) -> None:
    """Adds replies' timings, the other columns of users' files, and people's corrections."""
    for statement in (
        "ALTER TABLE replies ADD COLUMN seconds REAL",
        "ALTER TABLE replies ADD COLUMN first_token REAL",
        "ALTER TABLE trials ADD COLUMN columns INTEGER NOT NULL DEFAULT 0",
        """CREATE TABLE corrections (id TEXT PRIMARY KEY, target TEXT NOT NULL, created REAL NOT NULL,
        value TEXT NOT NULL, why TEXT NOT NULL, by TEXT NOT NULL, sampled INTEGER NOT NULL,
        confirms INTEGER NOT NULL)""",
        "PRAGMA user_version = 4",
    ):
        db.execute(statement)


def migrate(connection: sqlite3.Connection) -> None:
    migrations.apply(Database(connection, execute_plugins=False))
