"""Finds the result of a worked solution that calls nothing its answer. Most of its values are only steps."""

from collections.abc import Sequence
from functools import cached_property
from typing import Generic

from apieval.grading.extract import wording
from apieval.grading.extract.claims import Claim, ClaimFinder, Resolved
from apieval.grading.extract.values import V

CLOSING_SENTENCES = 4  # how far from its end a solution may give its result


class Solution(Generic[V]):
    def __init__(self, finder: ClaimFinder[V], claims: Sequence[Claim[V]], last: int) -> None:
        self.sentences = finder.sentences
        self.question = finder.question
        self.claims = claims
        self.last = last  # the number of the last sentence, before any farewell

    def without_check(self, claims: Sequence[Claim[V]]) -> list[Claim[V]]:
        """Leaves out the working by which the solution checks a result that it has given."""
        return [claim for claim in claims if not self._is_check(claim)]

    def result(self, opening: Claim[V] | None) -> Resolved[V]:
        """The value that the solution ends on, or else the one that it began with."""
        if opening and self._only_explains(opening):
            return Resolved("opening", opening)
        claims = [claim for claim in self.without_check(self.claims) if not wording.PLAINLY_IF.search(claim.before)]
        last = self.last
        if self._check_begins is not None and claims:
            last = min(last, claims[-1].at)
        amount = None  # from a sentence that does not call it a result: it stands if nothing firmer is near
        for at in reversed(range(last + 1)[-CLOSING_SENTENCES:]):
            if wording.UNFINISHED.search(self.sentences[at].text):
                break  # what comes before a question or a plan is its premise
            # Of equals the last wins, as a sentence works towards its result.
            said = [claim for claim in reversed(claims) if claim.at == at]
            if not (claim := max(said, key=self._weight, default=None)):
                continue
            claim = self._asked_for(claim, claims)
            if claim.concludes:
                return Resolved("conclusion", claim)
            if amount and claim.act == "alone" and claim.is_equation:
                break  # a later sentence has taken this calculation further
            if self._is_result(claim) or self.question.counts(claim.term.words):
                return Resolved("statement", claim)
            amount = amount or (claim if self._is_new(claim) else None)
        first = next((each for each in claims if not each.at and each.act != "involved" and self._is_new(each)), None)
        return Resolved("statement", amount or first) if amount or first else Resolved("no-answer")

    def _only_explains(self, opening: Claim[V]) -> bool:
        """Whether the solution opens on its result, and the rest comes to no other."""
        is_set_apart = bool(opening.after) or all(each.opens_paragraph for each in self.sentences[1:2])
        return is_set_apart and not opening.is_equation and not any(claim.concludes for claim in self.claims)

    @cached_property
    def _check_begins(self) -> int | None:
        """The number of the sentence that begins to check the result of the sentence before it."""
        results = {
            claim.at for claim in self.claims if _is_worded(claim) and (claim.concludes or self._is_result(claim))
        }
        follow_a_result = (at + 1 for at in sorted(results) if at + 1 < len(self.sentences))
        return next((at for at in follow_a_result if wording.CHECK.search(self.sentences[at].text)), None)

    def _is_check(self, claim: Claim[V]) -> bool:
        if self._check_begins is None or claim.at < self._check_begins or claim.act == "stated":
            return False
        if claim.concludes:
            return claim.is_equation and not claim.term.words[0].isalpha()  # "x = 3" may be a new result
        return claim.is_equation or not claim.is_followed_by(wording.IS_AFTER) or claim.before.startswith("-")

    def _is_result(self, claim: Claim[V]) -> bool:
        """Whether its sentence gives it as a result, and does not merely contain it."""
        is_counted = self.question.counts(claim.term.words) and self._is_new(claim)
        return claim.act != "involved" or claim.is_equation or is_counted

    def _is_new(self, claim: Claim[V]) -> bool:
        return not self.question.gives(claim.term.words)

    def _weight(self, claim: Claim[V]) -> tuple[bool, bool, bool]:
        """Ranks the values of one sentence."""
        is_result = self._is_result(claim)
        return not claim.is_followed_by(wording.PREMISE_AFTER), is_result, is_result or self._is_new(claim)

    def _asked_for(self, claim: Claim[V], claims: Sequence[Claim[V]]) -> Claim[V]:
        """Of results that are given side by side, as in "소는 8마리, 닭은 12마리입니다", the one that was asked for."""
        topic = _topic(claim)
        is_of_another_thing = not self.question.ends_with(topic) if topic else claim.act == "involved"
        if not is_of_another_thing or claim.is_equation or wording.TOTAL.search(wording.SIGN.split(claim.before)[-1]):
            return claim
        beside = (each for each in claims if each.at == claim.at or (each.at == claim.at - 1 and not claim.concludes))
        asked = [each for each in beside if self.question.ends_with(_topic(each))]
        return asked[-1] if asked and not asked[-1].is_followed_by(wording.PREMISE_AFTER) else claim


def _is_worded(claim: Claim[V]) -> bool:
    """False for a bare calculation, which is seldom the last word."""
    return claim.act != "alone" or not claim.is_equation


def _topic(claim: Claim[V]) -> str:
    """What the value is said to be the amount of: "두 근의 합은"."""
    words = wording.SIGN.split(claim.before)[-1]
    return wording.CLAUSE_END.split(words)[-1] if wording.TOPIC_BEFORE.search(words) else ""
