"""What a command tells its listener while it runs. How that is shown, if at all, is the listener's business."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from apieval.notes import Note
from apieval.roles import ANSWER
from apieval.sending.tally import Tally
from apieval.types import Run, Score


@dataclass(frozen=True)
class Notice:
    text: Note | str
    run: Run | None = None  # unless it concerns the whole command


@dataclass(frozen=True)
class Planned:
    """A run of the command, and the role of each request that it lacks so far."""

    run: Run
    roles: Sequence[str]


@dataclass(frozen=True)
class Started:
    """The command is about to send."""

    runs: Sequence[Planned]


@dataclass(frozen=True)
class Sending:
    """Some of a run's requests are about to go out. `tally` keeps counting as they do."""

    run: Run
    requests: int
    tally: Tally
    currency: str
    role: str = ANSWER


@dataclass(frozen=True)
class Replied:
    run: Run
    score: Score


@dataclass(frozen=True)
class Finished:
    """The run sends no more in this command."""

    run: Run


Event = Notice | Started | Sending | Replied | Finished
Listener = Callable[[Event], None]
