"""A streak can begin at the end of a step, a round or a run, where it is too short to show, and go on in the next."""

from collections.abc import Sequence

from apieval.sending.budget.ledger import Ledger
from apieval.sending.retry.refusals import ACCEPT
from apieval.sending.retry.streaks import LEAST_STREAK
from apieval.store import replies
from apieval.store.database import Store
from apieval.types import Request

IN_A_STREAK = f"one question after another was refused or rejected. {ACCEPT}"


class Trail:
    """The refusals and rejections that were scored since the last answer of a model, or of an account's models."""

    def __init__(self) -> None:
        self._misses: list[Request] = []

    def follow(self, ledger: Ledger, *, trusted: bool) -> None:
        """Call when a ledger's requests have ended. `trusted`: the user has said that misses are the questions' own."""
        self._misses = [miss for miss in self._misses if miss.key not in ledger.requests]  # those were asked anew
        if ledger.met_a_streak:
            _reopen(ledger.db, self._misses)
        if ledger.met_a_streak or ledger.has_answer or trusted:
            self._misses = []
        goes_on = bool(self._misses and ledger.last_misses)
        self._misses += ledger.last_misses
        if goes_on and len(self._misses) >= LEAST_STREAK:
            _reopen(ledger.db, self._misses)


def _reopen(db: Store, misses: Sequence[Request]) -> None:
    replies.discard(db, [miss.key for miss in misses], IN_A_STREAK)
    for miss in misses:
        replies.add_problem(db, miss.key, miss.config, "failed", IN_A_STREAK)
