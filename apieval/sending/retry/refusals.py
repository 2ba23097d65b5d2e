"""What becomes of a refusal, a rejection, an unexplained 400 or an empty reply, live or in a batch."""

from collections import defaultdict
from collections.abc import Collection

from apieval.errors import Fault
from apieval.sending.budget.ledger import Delivery, Ledger, is_empty
from apieval.sending.retry.backoff import MOST_PAID_ATTEMPTS, PAID_ATTEMPTS, Tries
from apieval.sending.retry.streaks import Place, Streaks
from apieval.sending.tally import Stop
from apieval.types import Reply

MISSES = ("refused", "rejected", "invalid")
LONGEST_STREAK = 20  # of doubtful refusals and rejections, at which the run stops
COMMON = 0.1  # a model that is empty this often may well be so on the last question, with none after it to tell
CURES = 3  # empty replies that asking again has mended, which shows that the server gives them at random
EMPTY = "an empty reply"
ACCEPT = "If these questions are really at fault, run again with --retry-rejected, which accepts a second such answer"
UNVOUCHED = f"{EMPTY}, while no other question was answered. {ACCEPT}"


def is_miss(reply: Reply) -> bool:
    return reply.stop == "refusal" or is_empty(reply)


class Misses:
    """`accepted`: the endpoint has answered this run before. `trusted`: keys whose next miss is their own."""

    def __init__(self, ledger: Ledger, *, accepted: bool, trusted: Collection[str], empty_attempts: int) -> None:
        self._ledger = ledger
        self._empty_attempts = empty_attempts
        self._trusted = trusted
        self._streaks = Streaks(trusted)
        self._stray_empties: set[str] = set()  # outside any streak
        self._cures = 0
        self._ends_in_empties = False
        self._always_empty: list[Place] = []  # settled last, when it is known whether empties come at random
        self.accepted = accepted
        self.tries: defaultdict[str, Tries] = defaultdict(Tries)
        for key in ledger.tally.bought.keys() & ledger.requests.keys():  # asked again, as when a reply was spoilt
            paid = ledger.tally.bought[key]
            most_paid = min(paid + PAID_ATTEMPTS, MOST_PAID_ATTEMPTS)
            self.tries[key] = Tries(paid=paid, most_paid=most_paid, timeouts=ledger.tally.timeouts[key])
        self.again: list[str] = []  # for the caller to take and ask once more
        self.stop: Stop | None = None
        self.in_a_row = 0  # in the order of their return

    def sent(self, key: str, moment: float) -> Place:
        request = self._ledger.requests.get(key)
        place = Place(key, request.prompt.item.subject if request else "", moment)
        self._streaks.enter(place)
        return place

    def answered(self, place: Place) -> None:
        place.answered = True
        self.accepted = True
        self.in_a_row = 0
        self._cures += place.key in self._stray_empties

    def turned_away(self, place: Place, fault: Fault) -> None:
        place.fault = fault
        self.in_a_row += 1

    def came_as_miss(self, place: Place, delivery: Delivery) -> None:
        place.delivery = delivery
        place.discarded = self._ledger.discard(delivery)
        tries = self.tries[place.key]
        tries.paid += 1
        if delivery.reply.stop == "refusal":
            self.turned_away(place, Fault("refused", " ".join(delivery.reply.text.split())[:200] or "no text"))
        else:
            tries.empties += 1
            place.fault = Fault("passing", EMPTY)

    def ended(self, place: Place, moment: float) -> None:
        """Call once for each place, whatever came of it."""
        place.ended_at = moment
        for vouched in self._streaks.advance():
            self._decide(vouched)

    @property
    def in_doubt(self) -> bool:
        return self._streaks.doubtful

    def is_repeat(self, place: Place) -> bool:
        return self._streaks.is_repeat(place)

    def stop_a_long_streak(self) -> None:
        streak = self._streaks.streak
        if self._streaks.doubtful and len(streak) >= LONGEST_STREAK and self.in_a_row >= LONGEST_STREAK:
            self.stop = self.stop or self._stop(streak)

    def finish(self, *, whole: bool) -> None:
        """Decide what is still held. `whole`: every request was tried, so no later answer is to come."""
        common = self._streaks.chance >= COMMON
        held = self._streaks.flush()
        last = [place for place in held if not place.followed]
        news = [place for place in last if not place.repeat]
        if not self.accepted and len(news) > 1:
            for place in news:
                place.in_doubt = True
        suspects = [place for place in last if self._is_suspect(place)]
        undecided = set(suspects)  # a whole batch can be among them
        for place in held:
            # A refusal that came as a reply is paid for, so it is kept however the command ends.
            paid_refusal = place.delivery and place.delivery.reply.stop == "refusal"
            if news and self._can_wait(place) and place not in undecided:
                self._ledger.defer(place.key)
            elif place.followed or ((whole or paid_refusal) and place not in undecided):
                self._decide(place, common=common)
        self._settle_empties()
        if whole and self.again and not self.stop:  # so answers may yet come after them
            self.again += [place.key for place in suspects]
        elif suspects and (whole or self.stop):
            self.stop = self.stop or self._stop(suspects)
            for place in suspects:
                self._ledger.fail(place.key, str(place.fault))

    def _can_wait(self, place: Place) -> bool:
        """Where a round ends on a miss, those that cost nothing are asked again in the next, before other questions."""
        assert place.fault
        is_free = place.fault.kind in MISSES and not place.delivery
        return self._ledger.more_to_come and is_free and not place.repeat

    def _is_suspect(self, place: Place) -> bool:
        """Whether a miss with no answer after it points at the account or the settings."""
        assert place.fault
        if place.fault.kind == "invalid" and not self.accepted:
            return True
        return place.fault.kind in MISSES and place.in_doubt

    def _decide(self, place: Place, *, common: bool = False) -> None:
        assert place.fault
        if place.fault.kind not in MISSES:
            self._decide_empty(place, common=common)
        elif place.in_doubt and not place.repeat:
            self._ledger.met_a_streak = True
            self.again.append(place.key)
        else:
            if place.repeat:
                self._streaks.count_as_own(place)
            self._settle(place)

    def _decide_empty(self, place: Place, *, common: bool) -> None:
        if not place.in_doubt:
            self._stray_empties.add(place.key)
        own = not place.in_doubt and (common or self.is_repeat(place))
        enough = self.tries[place.key].empties >= self._empty_attempts
        if own and enough:
            self._always_empty.append(place)
        elif place.in_doubt or not enough:
            self._ask_again_if_allowed(place)
        else:
            self._ends_in_empties = True
            self._ledger.fail(place.key, UNVOUCHED)

    def _settle_empties(self) -> None:
        for place in self._always_empty:
            if place.key in self._trusted:
                self._settle(place)
            elif self._ends_in_empties and not place.followed:  # an outage may have begun with it
                self._ledger.fail(place.key, UNVOUCHED)
            elif self._cures < CURES:
                self._settle(place)
            else:
                self._ask_again_if_allowed(place)
        self._always_empty.clear()

    def _ask_again_if_allowed(self, place: Place) -> None:
        if self.tries[place.key].paid >= MOST_PAID_ATTEMPTS:
            self._ledger.fail(place.key, f"{EMPTY}, as the server gave at times for other questions too. {ACCEPT}")
            return
        self._ledger.tally.retries += 1
        self._ledger.tally.last_fault = EMPTY
        self.again.append(place.key)

    def _settle(self, place: Place) -> None:
        ledger, fault = self._ledger, place.fault
        assert fault
        if place.delivery:
            ledger.keep_after_all(place.delivery, place.discarded)
        elif fault.kind == "refused":
            ledger.turn_away(place.key, "refused", str(fault))
        elif fault.kind == "rejected" or place.key in self._trusted:
            ledger.turn_away(place.key, "rejected", str(fault))
        else:
            ledger.fail(place.key, f"{str(fault).rstrip('.')}. {ACCEPT}")

    def _stop(self, streak: list[Place]) -> Stop:
        faults = [place.fault for place in streak if place.fault and place.fault.kind in MISSES]
        words = str(faults[-1]).rstrip(".")
        is_about_settings = faults[-1].kind == "invalid" and not self.accepted
        self._ledger.met_a_streak |= not is_about_settings
        if faults[-1].kind == "refused":
            return Stop(
                "refusals",
                f"One question after another was refused: {words}. That points to the account or its filter, "
                f"so they are not scored. Check the account, and run the same command again. {ACCEPT}.",
            )
        if not self.accepted:
            return Stop("parameter", words)
        return Stop("parameter", f"{words}. That was so for one question after another. {ACCEPT}")
