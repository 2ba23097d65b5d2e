"""What sending tells the rest of a command."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from apieval.errors import Fault, Reason
from apieval.notes import Note
from apieval.types import Completion

PAUSE = "pause"  # the run looks at its replies, and may then go on


class Stop(NamedTuple):
    """Why sending ended early: a fault that concerns the whole run, "cap", "batch", "interrupted" or PAUSE."""

    cause: str
    message: Note | str
    reason: Reason | None = None  # this and the next are those of the fault behind it, if there is one
    said: str = ""

    @classmethod
    def after(cls, fault: Fault, cause: str = "", message: str = "") -> "Stop":
        """The cause and the message are the fault's own, unless others are given."""
        return cls(cause or fault.kind, message or str(fault), fault.reason, fault.said)


class StopSending(Exception):
    def __init__(self, stop: Stop) -> None:
        super().__init__(str(stop.message))
        self.stop = stop


@dataclass(eq=False)
class Tally:
    """What this command has sent and paid for one role of one run."""

    sent: int = 0
    retries: int = 0
    paid: float | None = 0.0  # None once a reply had no price
    last_fault: str = ""
    overruns: dict[str, str] = field(default_factory=dict)  # how the server went past a bound, by the bound
    reasons: dict[str, Reason | None] = field(default_factory=dict)  # of the requests that were given up, by key
    # It sees each completion once that is stored, and may raise StopSending.
    watch: Callable[[Completion], None] | None = None
