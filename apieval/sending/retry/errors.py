"""Decide what follows when a user's function raises an error, or returns something that is not text.

The question fails, and only the next command asks it again: any retrying is the function's own business.
"""

from collections.abc import Collection

from apieval.errors import Fault
from apieval.sending.retry.attempts import Action, Attempt, GiveUp
from apieval.sending.retry.refusals import LONGEST_STREAK
from apieval.sending.tally import Stop


class ErrorPolicy:
    def __init__(self) -> None:
        # These say nothing new of the function. If they counted, the last of them would never be asked again.
        self.failed_before: Collection[str] = ()
        self._in_a_row = 0

    def answered(self) -> None:
        self._in_a_row = 0

    def failed(self, attempt: Attempt, fault: Fault) -> list[Action]:
        self._in_a_row += attempt.key not in self.failed_before
        give_up = GiveUp(attempt, str(fault))
        if self._in_a_row < LONGEST_STREAK:
            return [give_up]
        return [give_up, Stop.after(fault, "function")]
