"""Screen replies as they arrive, and pause the sending when it may be wasted. The backlog then decides what follows."""

from collections import deque
from collections.abc import Sequence

from apieval import screening
from apieval.grading.outcomes import is_understood
from apieval.roles import ANSWER
from apieval.running.backlog import LEAST_SPOILT, is_most
from apieval.sending.tally import PAUSE, Stop, StopSending
from apieval.types import NEEDS_ROOM, Completion, Run

FIRST = 48  # replies that show how a model behaves. Long ones come back last, so the very first may not
RECENT = 200
OFTEN, SELDOM = 2, 32  # replies between two looks: among the first, and later


class Watch:
    """For one role of one run."""

    def __init__(self, run: Run, known: screening.Known, earlier: Sequence[Completion]) -> None:
        """`earlier` are the role's replies that the store had."""
        self._run, self._known = run, known
        self._first = list(earlier[:FIRST])
        self._recent = deque(earlier[FIRST:], maxlen=RECENT)
        self._new: list[Completion] = []  # since the last look
        self._spoilt = 0  # since the last pause
        self._pause_at = LEAST_SPOILT
        self._is_starting = len(earlier) < FIRST

    def see(self, completion: Completion) -> None:
        if completion.reply is None:
            return
        (self._first if len(self._first) < FIRST else self._recent).append(completion)
        self._new.append(completion)
        if len(self._new) >= (SELDOM if self._recent and not self._spoilt else OFTEN):
            self._look()

    def _look(self) -> None:
        findings = {
            id(each): finding
            for each, finding in screening.find(self._run, [*self._first, *self._recent], self._known)
            if finding.cause not in self._run.accepted
        }
        causes = [findings[id(each)].cause for each in self._new if id(each) in findings]
        self._new.clear()
        self._spoilt += sum(cause not in NEEDS_ROOM for cause in causes)
        if self._spoilt >= self._pause_at:
            # A pause reads the whole run again, so a fault that comes and goes gets ever fewer of them.
            self._spoilt, self._pause_at = 0, 2 * self._pause_at
            raise StopSending(Stop(PAUSE, "replies are spoilt"))
        if self._is_starting:
            useless = sum(id(each) in findings or self._gives_no_grade(each) for each in self._first)
            self._is_starting = len(self._first) < FIRST
            if is_most(useless, len(self._first)):
                self._is_starting = False
                raise StopSending(Stop(PAUSE, "most of the first replies are of no use"))

    def _gives_no_grade(self, completion: Completion) -> bool:
        return completion.prompt.role != ANSWER and not is_understood(self._run, completion)
