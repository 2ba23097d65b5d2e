"""What sending tells the rest of a command."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from apieval.types import Completion

PAUSE = "pause"  # the run looks at its replies, and may then go on


class Stop(NamedTuple):
    """Why sending ended early: a fault that concerns the whole run, "cap", "batch", "interrupted" or PAUSE."""

    cause: str
    message: str


class Stopped(Exception):
    def __init__(self, cause: str, message: str) -> None:
        super().__init__(message)
        self.stop = Stop(cause, message)


@dataclass
class Tally:
    """What this command did for one run."""

    sent: int = 0
    retries: int = 0
    paid: float | None = 0.0  # None once a reply had no price
    last_fault: str = ""
    overruns: dict[str, str] = field(default_factory=dict)  # how the server went past a bound, by the bound
    bought: Counter[str] = field(default_factory=Counter)  # attempts that were probably billed, by key
    timeouts: Counter[str] = field(default_factory=Counter)  # by key
    deferred: set[str] = field(default_factory=set)  # keys to ask again in the next round
    watch: Callable[[Completion], None] | None = None  # sees each completion once it is stored, and may raise Stopped
