"""Open the store, and turn its failures into messages."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Literal

from apieval.errors import UsageError
from apieval.jsontext import utf8
from apieval.store.claims import Claims, claims_for

VERSION = 1
APPLICATION_ID = 0x61706576


class Store(sqlite3.Connection):
    """Each statement commits at once, unless it is inside `atomic`."""

    path: Path
    is_new = False

    @property
    def claims(self) -> Claims:
        return claims_for(self.path)

    @contextmanager
    def atomic(self) -> Iterator[None]:
        self.execute("BEGIN IMMEDIATE")
        with self:
            yield


def locate(path: Path | None) -> Path:
    given = path or os.getenv("APIEVAL_CACHE") or "cache/apieval.sqlite"
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 - Path's raises on an unknown user


@contextmanager
def open_store(given: Path | None, missing: Literal["create", "pretend", "refuse"] = "refuse") -> Iterator[Store]:
    """Where there is no store yet, "pretend" gives an empty one and leaves the disk alone."""
    path = locate(given)
    try:
        try:
            absent = not path.exists()
            if not (absent or path.is_file()):
                raise UsageError(f"Cannot use the store {path}: it is not a file. Give --cache a file's name.")
            if absent and missing == "refuse":
                raise UsageError(f"There is no store at {path}. Run `apieval run` first, or give --cache FILE.")
            if absent and missing == "create":
                path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise _explain(path, error) from None
        target = ":memory:" if absent and missing == "pretend" else path
        connection = sqlite3.connect(target, 60, isolation_level=None, check_same_thread=False, factory=Store)
        with closing(connection) as db:
            db.path = path
            try:
                _prepare(db, on_disk=target == path, create=missing != "refuse")
            except OSError as error:
                raise _explain(path, error) from None
            yield db
    except sqlite3.Error as error:
        raise _explain(path, error) from None


def _prepare(db: Store, *, on_disk: bool, create: bool) -> None:
    # One statement, so that another process creating the store is seen either before or after.
    owner, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master WHERE tbl_name != '_sqlite_migrations') "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if owner != APPLICATION_ID and (owner or tables or not create):
        raise UsageError(f"{db.path} is not an apieval store, and was left as it is. Give another --cache FILE.")
    if version > VERSION:
        raise UsageError(
            f"{db.path} is from a newer apieval (store format {version}; this one reads up to {VERSION}), "
            "and was left as it is. Upgrade apieval, or give another --cache FILE."
        )
    if version < VERSION:
        from apieval.store.migrations import migrate

        claimed = on_disk and db.claims.take("migrations", wait=True)
        try:
            db.execute("PRAGMA journal_mode = WAL")
            migrate(db)
        finally:
            if claimed:
                db.claims.free("migrations")
        db.is_new = on_disk and version == 0
    # With WAL this survives any crash of the process. A power cut may lose the last commits, never the file.
    db.execute("PRAGMA synchronous = NORMAL")


def _explain(path: Path, error: Exception) -> UsageError:
    code = getattr(error, "sqlite_errorname", "")
    if code == "SQLITE_NOTADB":
        advice = "It is not an apieval store, and was left as it is. Give another --cache FILE."
    elif code == "SQLITE_CORRUPT":
        advice = "Restore it from a backup, or try SQLite's `.recover` on a copy."
    elif code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        advice = "The disk may be full. What was stored is safe: make room, and run the same command again."
    elif code.startswith("SQLITE_BUSY"):
        advice = "Another program is holding it. Close that, and run the same command again."
    else:
        advice = "Give --cache a file that can be written."
    return UsageError(f"Cannot use the store {path}: {getattr(error, 'strerror', None) or error}. {advice}")


def storable(text: str) -> str:
    """SQLite takes no lone surrogate."""
    return utf8(text).decode()
