"""Carry out the failure policy's actions in the store, and show each run what was kept for it."""

from collections.abc import Sequence
from dataclasses import dataclass

from apieval.sending.retry.attempts import Action, Attempt, GiveUp, Keep, Retry
from apieval.sending.tally import Stop, StopSending, Tally
from apieval.store import replies
from apieval.store.database import Store
from apieval.store.replies import Charge, Problem
from apieval.types import Completion, Timing


@dataclass(slots=True)
class Delivery:
    """A reply as it came, with what it cost."""

    attempt: Attempt
    body: str
    charge: Charge
    timing: Timing | None = None  # unknown in a batch
    bill_row: str | None = None  # that holds its charge while it is not kept


class Recorder:
    def __init__(self, db: Store) -> None:
        self._db = db
        self._undecided: dict[Attempt, Delivery] = {}
        self._unannounced: list[tuple[Tally, Completion]] = []

    def carry_out(self, actions: Sequence[Action], delivery: Delivery | None = None) -> None:
        """`delivery` has just come. Unless it is kept now, only its charge is stored until the policy decides."""
        if delivery:
            attempt = delivery.attempt
            self._undecided[attempt] = delivery
            # A reply with no usage has its reservation to stand for it.
            if Keep(attempt) not in actions and delivery.charge.input_tokens is not None:
                delivery.bill_row = replies.add_attempt(
                    self._db, attempt.key, attempt.config, delivery.charge, "discarded"
                )
        for action in actions:
            if isinstance(action, Stop):
                continue
            attempt, delivery = action.attempt, self._undecided.pop(action.attempt, None)
            match action:
                case Keep():
                    self._keep(attempt, delivery)
                case GiveUp(_, message, reason):
                    replies.add_problem(self._db, attempt.key, attempt.config, "failed", message)
                    attempt.tally.reasons[attempt.key] = reason
                case Retry(_, fault) if fault:
                    attempt.tally.retries += 1
                    attempt.tally.last_fault = str(fault)

    def _keep(self, attempt: Attempt, delivery: Delivery | None) -> None:
        problem: Problem = "failed"  # not read where there is a reply
        if delivery:
            with self._db.atomic():
                replies.add(self._db, attempt.key, attempt.config, delivery.charge, delivery.body, delivery.timing)
                if delivery.bill_row:
                    replies.remove_attempt(self._db, delivery.bill_row)
        else:
            assert attempt.non_answer
            problem = "refused" if attempt.non_answer.kind == "refused" else "rejected"
            replies.add_problem(self._db, attempt.key, attempt.config, problem, str(attempt.non_answer))
        if attempt.prompt:
            attempt.tally.sent += 1
            self._unannounced.append(
                (attempt.tally, Completion(attempt.prompt, attempt.config, attempt.reply, problem))
            )

    def announce(self) -> Stop | None:
        """Show the runs' watchers what is new, and give the stop that any asks for.

        Call only after the commit, so that no fault of a reader can lose a reply.
        """
        assert not self._db.in_transaction
        new, self._unannounced = self._unannounced, []
        stop = None
        for tally, completion in new:
            try:
                if tally.watch:
                    tally.watch(completion)
            except StopSending as stopped:
                stop = stopped.stop
        return stop


def first_stop(actions: Sequence[Action]) -> Stop | None:
    return next((action for action in actions if isinstance(action, Stop)), None)
