"""Report on the store, merge another into it, and delete from it."""

import json
from collections.abc import Collection, Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import count
from typing import NamedTuple

from apieval.errors import UsageError
from apieval.jsontext import dump
from apieval.notes import info
from apieval.redaction import hidden, masked, masked_endpoint
from apieval.store import runs, studies
from apieval.store.database import Store, storable
from apieval.store.studies import Member, Names
from apieval.types import Json

# Copying or deleting a run takes its rows of these tables with it: by the cache keys of its requests, and by its id.
_BY_KEY = ("replies", "attempts", "problems", "reservations", "discarded")
_BY_RUN = ("trials", "options", "superseded")
# Runs share the rows of these. Each has the condition under which some `trials` use a row.
_SHARED = {
    "items": "id IN (SELECT item FROM {trials})",
    "human_accuracy": "item IN (SELECT item FROM {trials})",
    "texts": "id IN (SELECT frame FROM {trials} UNION SELECT prompt FROM {trials})",
}
_MAY_HOLD_SECRETS = ("body", "message", "options", "endpoint", "evidence")  # columns, as earlier releases wrote them
# A row's `route` depends on how many model configs its run has, and later releases add one for a larger cap.
_NUMBERED_OTHERWISE = """SELECT id FROM main.runs ours JOIN other.runs theirs USING (id)
    WHERE json_valid(ours.spec) AND json_valid(theirs.spec)
    AND json_array_length(ours.spec, '$.routes') != json_array_length(theirs.spec, '$.routes')"""
_UNUSED = "SELECT key FROM asked EXCEPT SELECT key FROM trials WHERE run NOT IN doomed_runs"
_BILL = "key, provider, model, created, batch, input_tokens, output_tokens, cost, currency"


class Part(NamedTuple):
    """Some of a store's runs, to be merged without the rest."""

    wanted: Sequence[str]  # ids and names
    verdicts: Collection[str]  # the digests of those that they rest on


def _claim(run_id: str) -> str:
    return f"run {run_id}"


def in_progress(db: Store, run_id: str) -> AbstractContextManager[None]:
    """Keeps a run from being deleted."""
    return db.claims.sharing(_claim(run_id))


def describe(db: Store) -> Json:
    rows = db.execute(
        f"""SELECT provider, model, sum(reply) AS replies, sum(size) AS bytes,
            coalesce(sum(input_tokens), 0) AS input_tokens, coalesce(sum(output_tokens), 0) AS output_tokens,
            sum(cost) AS cost, currency
        FROM (SELECT {_BILL}, 1 AS reply, length(CAST(body AS BLOB)) AS size FROM replies
            UNION ALL SELECT {_BILL}, 0, 0 FROM attempts WHERE input_tokens IS NOT NULL)
        GROUP BY provider, model, currency, cost IS NULL ORDER BY provider, model"""
    )
    names = [column[0] for column in rows.description]
    models = [dict(zip(names, row, strict=True)) for row in rows]
    size, runs = db.execute(
        "SELECT page_count * page_size, (SELECT count(*) FROM runs) FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    return {"path": str(db.path), "bytes": size, "runs": runs, "models": models}


def _select(db: Store, table: str, values: Iterable[str]) -> None:
    """Make a temporary table of ids, for `IN`."""
    db.execute(f"CREATE TEMP TABLE {table} AS SELECT value FROM json_each(?)", [json.dumps([*values])])


def merge(db: Store, other: Store, part: Part | None = None) -> Json:
    """Add what the other store has and this one lacks. Where both have a reply, ours stays."""
    if other.path == db.path:
        raise UsageError(f"{other.path} is this store itself. Name the one to merge into with --cache.")
    theirs = Names(other)
    chosen = [member.run for member in theirs.meant(part.wanted)] if part else list(theirs.every)
    named = {name: members for name, members in theirs.all_named().items() if not part or name in part.wanted}
    runs.listing(other)  # so that `hidden` learns the secrets in their addresses
    db.create_function("hidden", 1, lambda text: text and hidden(text))
    db.execute("ATTACH ? AS other", [str(other.file)])
    with db.atomic():
        ours = Names(db)
        _select(db, "chosen", chosen)
        conditions = _only_chosen(db, part) if part else {}
        conditions["trials"] = f"{conditions.get('trials', 'true')} AND run NOT IN ({_NUMBERED_OTHERWISE})"
        (differing,) = db.execute(
            "SELECT count(*) FROM other.replies theirs JOIN main.replies ours USING (key) "
            f"WHERE {conditions.get('replies', 'true')} AND hidden(theirs.body) != hidden(ours.body)"
        ).fetchone()
        added = {
            table: _copy(db, table, conditions.get(table, "true"))
            for table in (*_BY_KEY, *_BY_RUN, *_SHARED, "verdicts", "limits")
        }
        report = {"replies": added["replies"], "runs": _copy_runs(db, named if part else None), "kept_ours": differing}
        renamed = _add_names(db, ours, named)
        db.execute(
            "REPLACE INTO main.problems SELECT key, model, status, hidden(message) FROM other.problems "
            f"WHERE {conditions.get('problems', 'true')} AND status != 'failed' "
            "AND key IN (SELECT key FROM main.problems WHERE status = 'failed')"
        )
        _copy_batches(db, conditions.get("batches", "true"))
    db.execute("DETACH other")
    return report | ({"renamed": renamed} if renamed else {})


def _only_chosen(db: Store, part: Part) -> dict[str, str]:
    """By table, which rows belong to the chosen runs."""
    _select(db, "chosen_verdicts", part.verdicts)
    prompts = "other.trials WHERE run IN chosen"
    return {
        **dict.fromkeys(_BY_KEY, f"key IN (SELECT key FROM {prompts})"),
        **dict.fromkeys(_BY_RUN, "run IN chosen"),
        **{table: condition.format(trials=prompts) for table, condition in _SHARED.items()},
        **dict.fromkeys(("limits", "batches"), "false"),  # these are of an account, and not of a run
        "verdicts": "digest IN chosen_verdicts",
    }


def _copy(db: Store, table: str, condition: str) -> int:
    names = (name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table]).fetchall())
    columns = ", ".join(f"hidden({name})" if name in _MAY_HOLD_SECRETS else name for name in names)
    return db.execute(
        f"INSERT OR IGNORE INTO main.{table} SELECT {columns} FROM other.{table} WHERE {condition}"
    ).rowcount


def _copy_runs(db: Store, only_names: Collection[str] | None) -> int:
    """A run is called after the last study that had it. With `only_names`, no other study's name comes along."""
    rows = []
    for run, name, *labels, spec in db.execute("SELECT * FROM other.runs WHERE id IN chosen").fetchall():
        keeps_name = only_names is None or any(f"{name}:".startswith(f"{each}:") for each in only_names)
        rows.append([run, name if keeps_name else "", *labels, _without_secrets(spec)])
    return db.executemany("INSERT OR IGNORE INTO main.runs VALUES (?, ?, ?, ?, ?, ?, ?)", rows).rowcount


def _without_secrets(text: str) -> str:
    """A run's spec, also without its name, which is read from a column. A damaged one is kept as it is."""
    with suppress(ValueError, LookupError, TypeError):
        spec = json.loads(text)
        configs = [
            config | {"endpoint": masked_endpoint(config["endpoint"]), "params": masked(config["params"])}
            for config in spec["routes"]
        ]
        text = dump(spec | {"name": "", "routes": configs}).decode()
    return hidden(text)


def _add_names(db: Store, ours: Names, theirs: dict[str, list[Member]]) -> dict[str, str]:
    """A name that is taken gets a number. Returns what each such name of theirs is called here."""
    taken = {name: ours.named(name) for name in (*ours.all_named(), *theirs)}
    renamed = {}
    # `age` serves as the time, so that their names are in order, and a run that both have keeps our labels.
    for age, (name, members) in enumerate(theirs.items()):
        here, numbers = name, count(2)
        while taken.get(here) and _ids(taken[here]) != _ids(members):
            here = renamed[name] = f"{name}@{next(numbers)}"
        if not taken.get(here):
            studies.put(db, here, members, age)
            taken[here] = members
        if taken[name] and name not in ours.studies:  # as in release 0.1.0, it would pass to a later run of that name
            studies.put(db, name, taken[name], age)
    return renamed


def _ids(members: Iterable[Member]) -> set[str]:
    return {member.run for member in members}


def _copy_batches(db: Store, condition: str) -> None:
    # Without address and key name: another's store must not decide where one of our keys is sent.
    db.execute(
        "INSERT INTO main.batches SELECT id, remote, provider, model, '', '', created, state, keys "
        f"FROM other.batches WHERE {condition} ON CONFLICT DO UPDATE SET state = excluded.state, keys = '' "
        "WHERE excluded.state != 'open'"
    )
    # One of the stores may have collected a batch that was still open in the other.
    db.execute(
        "DELETE FROM main.reservations WHERE batch_id IN "
        "(SELECT id FROM main.batches WHERE state NOT IN ('open', 'forgotten', 'unconfirmed'))"
    )


def doomed(db: Store, *, model: str | None, run: str | None) -> Json:
    """Select a model's runs and replies, or those of an id or a name, for `delete`. What others use is left out."""
    db.require_writable()
    stored_as = storable(model) if model else None
    if run:
        chosen, spared = _runs_of(db, run)
    else:
        chosen, spared = {each for (each,) in db.execute("SELECT id FROM runs WHERE model = ?", [stored_as])}, set()
    _select(db, "doomed_runs", chosen - spared)
    _select(db, "doomed_names", [run] if run and run in studies.listing(db) else [])
    _select(db, "chosen", chosen)
    of_model = " ".join(
        f"UNION SELECT key FROM {table} WHERE model = :model" for table in ("replies", "attempts", "problems")
    )
    db.execute(
        f"CREATE TEMP TABLE asked AS SELECT key FROM trials WHERE run IN chosen {of_model}", {"model": stored_as}
    )
    replies, asked = db.execute(
        f"SELECT count(*) FILTER (WHERE key IN ({_UNUSED})), count(*) FROM replies WHERE key IN asked"
    ).fetchone()
    if not (asked or chosen):
        raise UsageError(f"The store has nothing of {model!r}.", info("cache_lists_models"))
    report = {"replies": replies, "runs": len(chosen - spared), "kept_for_other_runs": asked - replies}
    return report | ({"kept_runs": sorted(spared)} if spared else {})


def _runs_of(db: Store, wanted: str) -> tuple[set[str], set[str]]:
    """The runs that an id or a name stands for, and those of a study's runs that another study has too."""
    names = Names(db)
    chosen = _ids(names.meant([wanted]))
    others = _ids(member for name, members in names.studies.items() if name != wanted for member in members)
    return chosen, chosen & others if wanted in names.studies else set()


def delete(db: Store) -> None:
    with db.atomic():
        for (run,) in db.execute("SELECT value FROM doomed_runs").fetchall():
            if not db.claims.is_free(_claim(run)):
                raise UsageError(f"Run {run} is in progress, so nothing was deleted. Stop it, or wait for it to end.")
        db.execute(f"CREATE TEMP TABLE doomed AS {_UNUSED}")  # only now, as a run may have begun since the question
        for table in _BY_KEY:
            db.execute(f"DELETE FROM {table} WHERE key IN doomed")
        for table in (*_BY_RUN, "scores", "studies"):
            db.execute(f"DELETE FROM {table} WHERE run IN doomed_runs")
        db.execute("DELETE FROM runs WHERE id IN doomed_runs")
        db.execute("DELETE FROM options WHERE run NOT IN (SELECT id FROM runs)")
        # The name goes too. Otherwise it would pass to a run that stays, such as the study's first prompt.
        db.execute("DELETE FROM studies WHERE name IN doomed_names")
        db.execute(
            "UPDATE runs SET name = '' "
            "WHERE EXISTS (SELECT 1 FROM doomed_names WHERE instr(name || ':', value || ':') = 1)"
        )
        for table, is_used in _SHARED.items():
            db.execute(f"DELETE FROM {table} WHERE NOT {is_used.format(trials='trials')}")
    db.execute("VACUUM")
