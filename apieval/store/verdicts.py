"""Verdicts that are slow to reach, such as a program's or COMET's, by a digest of their input and their grader."""

from collections.abc import Mapping

from apieval.store.database import Store, storable
from apieval.types import CheckResult


def load(db: Store) -> dict[str, CheckResult]:
    rows = db.execute("SELECT digest, passed, detail FROM verdicts")
    return {digest: CheckResult(bool(passed), detail) for digest, passed, detail in rows}


def add(db: Store, digest: str, decision: CheckResult) -> None:
    db.execute("INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?)", [digest, decision.passed, storable(decision.detail)])


def add_all(db: Store, decisions: Mapping[str, CheckResult]) -> None:
    with db.atomic():
        for digest, decision in decisions.items():
            add(db, digest, decision)
