"""What the failure policy is told, what it remembers, and the actions that it answers with."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from apieval.errors import Fault, Reason
from apieval.sending.tally import Stop, Tally
from apieval.types import ModelConfig, Prompt, Reply

PASSING = ("passing", "overloaded", "lost", "timeout", "throttled")  # the faults that another attempt may not meet
PAID_ATTEMPTS = 3  # that may have been billed
MOST_PAID_ATTEMPTS = 5  # where other questions show that trying again can help

Fate = Literal["open", "due", "held", "done"]  # the table in policy.py explains them


class Mode(NamedTuple):
    """How a live request is sent."""

    stream: bool
    silence: float  # the longest wait for any part of the response, in seconds
    whole: float  # the longest wait for all of it


@dataclass(eq=False, slots=True)
class Attempt:
    """One sending of a request, live or as a line of a batch."""

    key: str
    config: ModelConfig
    prompt: Prompt | None  # None for another run's line in a batch that we collect
    tally: Tally  # stands for the run that it was made for
    mode: Mode | None = None  # None in a batch
    # The policy fills in the rest.
    sent_at: float = 0.0
    reply: Reply | None = None
    non_answer: Fault | None = None  # a refusal, a rejection, an unexplained 400, or ("passing") an empty reply
    started: int = 0  # this and the next are places in the order of all starts and ends; 0 is not yet
    ended: int = 0
    repeat: bool = False  # the question got such a non-answer before, and another has been answered since
    followed: bool = False  # by an answer to another question
    in_doubt: bool = False  # it stood in a streak


@dataclass(slots=True)
class History:
    """What has become of one request in this command."""

    fate: Fate = "open"
    paid: int = 0  # attempts that were probably billed
    most_paid: int = PAID_ATTEMPTS
    timeouts: int = 0
    failures: int = 0  # this and the next count only those that were its own, and not an outage's
    throttles: int = 0
    empties: int = 0
    has_second_chance: bool = True
    stream: bool | None = None  # the way to try next, after the other one failed
    max_tokens: int | None = None  # a lower one, after the server refused the room that we had added
    first_sent: float = math.inf  # of its attempts that got no answer
    last_sent: float = math.inf

    def went_unanswered(self, sent_at: float) -> None:
        self.first_sent = min(self.first_sent, sent_at)
        self.last_sent = sent_at


@dataclass(slots=True)
class Keep:
    """Store the attempt's reply, or its refusal or rejection, as the question's result."""

    attempt: Attempt


@dataclass(slots=True)
class Retry:
    """Send the request again: after a wait, or else at the front of the queue."""

    attempt: Attempt
    fault: Fault | None = None  # with one, the user sees it counted as a retry
    wait: bool = False


@dataclass(slots=True)
class GiveUp:
    """Store the request as failed, so that the next command asks it again."""

    attempt: Attempt
    message: str
    reason: Reason | None = None


Action = Keep | Retry | GiveUp | Stop


def is_empty(reply: Reply) -> bool:
    """Whether a reply holds nothing, though max_tokens did not cut it short."""
    holds = reply.text.strip() or reply.reasoning.strip() or reply.loglikelihoods or reply.has_other_parts
    return reply.stop != "length" and not holds
