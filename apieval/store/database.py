"""Open the store, and turn its failures into messages."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Literal

from apieval.errors import UsageError
from apieval.jsontext import utf8
from apieval.store.claims import Claims, claims_for

VERSION = 4
APPLICATION_ID = 0x61706576
CHECKPOINT_PAGES = 8000  # each reply rewrites the same few pages, so a longer log saves copying them
BUSY_SECONDS = 60  # how long to wait for another process's transaction


class Store(sqlite3.Connection):
    """Each statement commits at once, unless it is inside `atomic`."""

    path: Path
    file: Path  # what is open: `path`, or a private copy where that cannot be written
    is_new = False

    @property
    def claims(self) -> Claims:
        return claims_for(self.file)

    @contextmanager
    def atomic(self) -> Iterator[None]:
        if self.in_transaction:
            yield
            return
        self.execute("BEGIN IMMEDIATE")
        with self:
            yield

    def require_writable(self) -> None:
        if self.file != self.path:
            raise UsageError(f"The store {self.path} or its folder is read-only. Copy it, and give --cache the copy.")


def locate(path: Path | None) -> Path:
    given = path or os.getenv("APIEVAL_CACHE") or "cache/apieval.sqlite"
    return Path(os.path.realpath(os.path.expanduser(given)))  # noqa: PTH111 - Path's raises on an unknown user


@contextmanager
def open_store(given: Path | None, missing: Literal["create", "pretend", "refuse"] = "refuse") -> Iterator[Store]:
    """Where there is no store yet, "pretend" gives an empty one and leaves the disk alone."""
    path = locate(given)
    try:
        with ExitStack() as stack:
            try:
                db = _connect(path, missing, stack)
            except OSError as error:
                raise _explain(path, error) from None
            yield db
    except sqlite3.Error as error:
        raise _explain(path, error) from None


def _connect(path: Path, missing: str, stack: ExitStack) -> Store:
    absent = not path.exists()
    if not (absent or path.is_file()):
        raise UsageError(f"Cannot use the store {path}: it is not a file. Give --cache a file's name.")
    if absent and missing == "refuse":
        raise UsageError(f"There is no store at {path}. Run `apieval run` first, or give --cache FILE.")
    file = path
    if absent and missing == "create":
        path.parent.mkdir(parents=True, exist_ok=True)
    if not absent and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK)):
        file = _copy(path, Path(stack.enter_context(tempfile.TemporaryDirectory())))
    in_memory = absent and missing == "pretend"
    db = sqlite3.connect(
        ":memory:" if in_memory else file, BUSY_SECONDS, isolation_level=None, check_same_thread=False, factory=Store
    )
    stack.enter_context(closing(db))
    db.path, db.file = path, file
    if missing == "create":
        db.require_writable()
    _prepare(db, on_disk=not in_memory, create=missing != "refuse")
    return db


def _copy(path: Path, folder: Path) -> Path:
    """Even to read a store, SQLite writes files beside it. The latest replies may still be in its log."""
    for part in (path, Path(f"{path}-wal")):
        if part.exists():
            shutil.copyfile(part, folder / part.name)
    return folder / path.name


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
    db.execute(f"PRAGMA wal_autocheckpoint = {CHECKPOINT_PAGES}")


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
