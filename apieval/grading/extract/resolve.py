"""Weighs the claims of a reply against one another, and picks the one that stands at its end."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Generic

from apieval.grading.extract import wording
from apieval.grading.extract.claims import Claim, ClaimFinder, Resolved
from apieval.grading.extract.solution import Solution
from apieval.grading.extract.topics import Relevance
from apieval.grading.extract.values import V

FEW_WORDS = 30  # characters
OUTRIGHT = ("stated", "chosen", "corrected", "last-line")


class Resolver(Generic[V]):
    def __init__(self, claims: ClaimFinder[V], *, allows_several: bool) -> None:
        self.claims = claims
        self.sentences = claims.sentences
        self.allows_several = allows_several

    def resolve(self, *, is_cut_off: bool) -> Resolved[V]:
        """The answer that stands, after any change of mind."""
        claims = [claim for claim in self.claims.all if claim.act not in ("withdrawn", "possible")]
        found = self._best(claims)
        while found.claim and (at := self._withdrawn_at(found.claim)) is not None:
            claims = [claim for claim in claims if claim.at >= at and claim is not found.claim]
            later = self._best(claims).claim
            found = Resolved("corrected", later) if later else Resolved("withdrawn")
        if is_cut_off:
            found = self._before_cut(found, claims)
        if found.claim:
            return Resolved("hedge") if self._is_hedged(found.claim) else found
        is_undecided = found.rule == "no-answer" and any(claim.act == "possible" for claim in self.claims.all)
        return Resolved("hedge") if is_undecided else found

    def _best(self, every: Sequence[Claim[V]]) -> Resolved[V]:
        """The first rank that finds an answer decides."""
        if not every:
            return Resolved("no-answer")
        if len(self.sentences) == 1 and self._is_all_there_is(every[-1]):
            return Resolved("alone", every[-1])
        claims = [claim for claim in every if claim.act == "involved" or claim.is_boxed or not claim.is_supposed]
        if self.claims.is_maths:
            solution = Solution(self.claims, every, self._last)
            opening = self._opening(claims)
            return self._outright(solution.without_check(claims), opening) or solution.result(opening)
        opening = self._opening(claims)
        if outright := self._outright(claims, opening):
            return outright
        ranks: Sequence[tuple[str, Callable[[], Claim[V] | None]]] = (
            ("conclusion", lambda: self._conclusion(claims, opening)),
            ("opening", lambda: opening),
            ("own-line", lambda: _agreed(filter(self._has_own_line, claims))),
            ("statement", lambda: self._phrase(claims) or self._statement(claims) or self._by_verdicts(claims)),
        )
        return next((Resolved(rule, claim) for rule, find in ranks if (claim := find())), Resolved("no-answer"))

    def _is_all_there_is(self, claim: Claim[V]) -> bool:
        is_bare = claim.act == "alone" or (claim.is_boxed and len(claim.before) == 1)
        return is_bare and not claim.is_listed and claim.term.reach == claim.term.end

    def _outright(self, claims: Sequence[Claim[V]], opening: Claim[V] | None) -> Resolved[V] | None:
        """Four ways to commit that rank alike. The latest wins, so that a model may change its mind."""
        found = None
        for claim in claims:
            earlier = found.claim if found else opening if opening is not claim else None
            rule = self._outright_rule(claim, earlier)
            is_rounded = earlier and earlier.is_boxed and wording.APPROXIMATE_BEFORE.search(claim.before)
            if rule and not is_rounded and not (earlier and claim.is_other_case and not earlier.is_other_case):
                found = Resolved(rule, claim)
        return found

    def _outright_rule(self, claim: Claim[V], earlier: Claim[V] | None) -> str | None:
        if claim.act == "stated" or (claim.act == "chosen" and not claim.is_listed):
            return claim.act
        if claim.act in ("asserted", "alone") and self._corrects(claim, earlier):
            return "corrected"
        return "last-line" if claim.act == "alone" and self._is_last_line(claim, earlier) else None

    def _corrects(self, claim: Claim[V], earlier: Claim[V] | None) -> bool:
        words, above = claim.before + claim.term.sign + claim.after[:6], self.sentences[claim.at - 1]
        if claim.at and not above.terms and len(above.text) < FEW_WORDS:
            words = f"{above.text} {words}"  # as in "죄송합니다. B입니다."
        elif earlier and claim.concludes and claim.at >= self._last and not claim.is_equation:
            words = " ".join(each.text for each in self.sentences[earlier.at + 1 :])  # "Wait, … So it is B."
        if not wording.CORRECTS.search(words) or not claim.is_topical:
            return False
        if claim.verdict not in (None, self.claims.wanted or "right"):
            return False
        # A value may be only a step, unless it closely follows the answer or ends the reply.
        return claim.term.is_label or claim.at >= self._last or bool(earlier and claim.at - earlier.at <= 2)

    def _is_last_line(self, claim: Claim[V], earlier: Claim[V] | None) -> bool:
        """Whether a label is all of the last line, and is no entry of a list or end of a sum."""
        term, sentence = claim.term, self.sentences[claim.at]
        if (
            not 0 < claim.at == len(self.sentences) - 1
            or not sentence.opens_line
            or claim.before.startswith(("-", "•"))
        ):
            return False
        above = self.sentences[claim.at - 1]
        if term.form == "value" and term.position is not None:  # a digit
            return not (earlier or claim.after or claim.is_listed or above.text.endswith("="))
        if term.form not in ("label", "letter") or wording.EXPLANATION.search(above.text):
            return False
        # After entries for A, B and C, "D" is the answer only if a blank line sets it off.
        is_apart = (sentence.opens_paragraph and not claim.after) or not claim.is_listed
        return is_apart and self._is_one_answer(claim) and (sentence.opens_paragraph or len(above.text) > 1)

    def _opening(self, claims: Sequence[Claim[V]]) -> Claim[V] | None:
        """An answer that the reply begins with."""
        claim = claims[0] if claims else None
        if not claim or claim.at or claim.is_listed or not claim.heads_sentence:
            return None
        is_whole = claim.act == "alone" or (claim.act == "asserted" and wording.IS_AFTER.match(claim.after))
        return claim if is_whole or (claim.act == "heads" and self._heads_answer(claim)) else None

    def _heads_answer(self, claim: Claim[V]) -> bool:
        """Whether the first sentence still answers, though it goes on after its value."""
        term, after = claim.term, claim.after
        if term.form == "named" or len(term.values) > 1:
            return True
        if term.position is None:  # words answer before a full stop or a comma, but a number may be a list's
            return not (
                term.words[0].isdigit()
                or wording.NO_OPENING_AFTER.match(after)
                or wording.THEREFORE.match(term.words + after)
            )
        if term.position > 0:
            return not wording.NEXT_ENTRY_AFTER.match(after)
        # The first label also begins lists, steps and initials, and "A:" may stand for "Answer:".
        first_line = [self.sentences[0], *(each for each in self.sentences[1:2] if not each.opens_line)]
        goes_on = sum(len(each.terms) for each in first_line) > 1
        is_name = len(after) <= FEW_WORDS
        if term.form == "letter":
            is_name = is_name and not after.startswith(":") and after.count(" ") < 3
        is_reason = after.startswith((".", ",")) and wording.FINISHED.search(after)
        return term.is_label and bool(is_name or is_reason) and not goes_on

    def _conclusion(self, claims: Sequence[Claim[V]], opening: Claim[V] | None) -> Claim[V] | None:
        phrases = [claim for claim in claims if claim.term.form == "phrase"]

        def concludes(claim: Claim[V]) -> bool:
            # The last entry of a list may run on into the conclusion.
            is_in_list = claim.is_listed and (claim.at < self._last or claim.verdict)
            if claim.act != "asserted" or is_in_list or not claim.is_topical or not self._is_one_answer(claim):
                return False
            is_sought = claim.term.form != "phrase" and bool(wording.SOUGHT.search(claim.before))
            is_inferred = claim.concludes and (claim.term.form != "value" or claim.at >= self._last)
            if claim.term.form == "phrase" and any(other.is_topical and other.at < claim.at for other in phrases):
                # A chatty reply goes on to draw conclusions of all kinds from the answer that it gave.
                is_plain = wording.THEREFORE.match(claim.before) and wording.ALONE_AFTER.fullmatch(claim.after)
                is_inferred = bool(is_plain) and claim.relevance == Relevance.DIRECT
            if not opening:
                return is_sought or is_inferred
            is_remark = claim.before.startswith("즉") or (claim.verdict == "wrong" and self.claims.wanted != "wrong")
            return not is_remark and (is_inferred or (is_sought and claim.term.is_label))

        return next(filter(concludes, reversed(claims)), None)

    def _has_own_line(self, claim: Claim[V]) -> bool:
        term, above = claim.term, self.sentences[claim.at - 1].text
        if claim.act not in ("alone", "heads") or not claim.at or not self.sentences[claim.at].opens_line:
            return False
        if (
            claim.is_listed
            or wording.EXPLANATION.search(above)
            or (term.position == 0 and wording.REVIEW.search(above))
        ):
            return False
        is_last = claim.at >= self._last
        if claim.act == "heads":
            is_sole = sum(other.heads_sentence and other.term.is_label for other in self.claims.all) == 1
            return term.form in ("label", "named") and is_sole and bool(is_last or wording.SOUGHT.search(above))
        if term.position is not None and not term.is_label:
            # A number alone may be the heading of a step, or the end of a sum.
            return not claim.after and not above.endswith(("=", ":")) and (is_last or term.form == "value")
        return term.is_label or (is_last and term.form == "value")

    def _phrase(self, claims: Sequence[Claim[V]]) -> Claim[V] | None:
        """The first of the phrases whose clauses are most clearly about the question."""

        def weight(claim: Claim[V]) -> tuple[int, int, bool, int]:
            if claim.is_topical:
                return claim.relevance, -claim.at, True, 0
            # Of a sentence's clauses, the one that names a thing is the main one, or else the last.
            is_named = claim.act != "involved"
            return 0, -claim.at, is_named, 0 if is_named else claim.term.start

        phrases = [claim for claim in claims if claim.term.form == "phrase"]
        if any(sentence.text.startswith(("- ", "• ", "2. ")) for sentence in self.sentences):
            # Under an introduction, the entries of a list are candidates.
            phrases = [claim for claim in phrases if not (claim.at and claim.before and claim.heads_sentence)]
        return max(phrases, key=weight, default=None)

    def _statement(self, claims: Sequence[Claim[V]]) -> Claim[V] | None:
        """The only value that is asserted, of those that are not merely steps."""

        def stands_out(claim: Claim[V]) -> bool:
            term, sentence = claim.term, self.sentences[claim.at]
            if claim.is_listed or claim.before.startswith("-") or not self._is_one_answer(claim):
                return False
            if claim.act != "asserted" and (claim.act != "alone" or sentence.opens_line or term.form == "weak"):
                return False
            # "A is correct. B says…" has only begun to go through the options.
            if claim.verdict and term.position == 0 and any(each.terms for each in self.sentences[claim.at + 1 :]):
                return False
            # A number in the first sentence is more often given than found.
            is_first = claim.at == 0 and (not term.words[0].isdigit() or "가장" in claim.before)
            return is_first or claim.at >= self._last or term.form in ("label", "named") or len(term.values) > 1

        said = list(filter(stands_out, claims))
        return _agreed(said) or _agreed(claim for claim in said if self.claims.question.share(claim.clause) == 1)

    def _by_verdicts(self, claims: Sequence[Claim[V]]) -> Claim[V] | None:
        """The options with the verdict that is asked for."""
        judged = [claim for claim in claims if claim.verdict]
        picked = [claim for claim in judged if claim.verdict == (self.claims.wanted or "right")]
        if not picked:
            return None
        last = picked[-1]
        if self.allows_several:
            is_thorough = len(_values(judged)) == len(_values(claims))
            return replace(last, term=replace(last.term, values=_values(picked))) if is_thorough else None
        # A verdict on one option may be only a part of a walk through them all.
        is_thorough = len(_values(judged)) == len(self.claims.question.options) or "정답" in last.after
        stands_out = last.concludes or last.at >= self._last or (not last.at and last.term.position)
        is_answer = is_thorough or (self.claims.wanted and last.act == "judged" and stands_out)
        return _agreed(picked) if is_answer and self._is_one_answer(last) else None

    @cached_property
    def _last(self) -> int:
        """The number of the last sentence, before any farewell or comment on the result."""
        numbers = reversed(range(len(self.sentences)))
        return next((at for at in numbers if not wording.AFTERWORD.search(self.sentences[at].text)), 0)

    def _is_one_answer(self, claim: Claim[V]) -> bool:
        return len(claim.term.values) == 1 or self.allows_several

    def _later(self, answer: Claim[V]) -> Iterable[Claim[V]]:
        return (claim for claim in self.claims.all if claim.term.start > answer.term.start)

    def _withdrawn_at(self, answer: Claim[V]) -> int | None:
        """The number of the first sentence that takes an answer back, if one does."""
        values = set(answer.term.values)
        denials = [
            claim.at for claim in self._later(answer) if claim.act == "withdrawn" and values & {*claim.term.values}
        ]
        for at in range(answer.at + 1, len(self.sentences)):
            text, may_disown = self.sentences[at].text, at == answer.at + 1 and not self.claims.question.options
            if wording.RETRACTS.search(text) or (may_disown and wording.DISOWNS.search(text)):
                return min([at, *denials])
        return min(denials, default=None)

    def _is_hedged(self, answer: Claim[V]) -> bool:
        def is_rival(claim: Claim[V]) -> bool:
            is_next = claim.at - answer.at <= 1
            if claim.act == "possible":
                return is_next or "정답" in claim.after
            if self.allows_several and claim.verdict == "right" and claim.after.startswith("도 "):
                return is_next  # "그리고 E도 포유류에 해당합니다"
            # "낙동강입니다. 한강입니다."
            is_twin = claim.act == answer.act == "alone" and claim.after == answer.after and not claim.before
            is_twin &= bool(claim.after) or claim.term.is_label
            return is_next and is_twin and not self.claims.is_maths

        others = (claim for claim in self._later(answer) if not {*claim.term.values} <= {*answer.term.values})
        return answer.term.is_hedged or not self._is_one_answer(answer) or any(map(is_rival, others))

    def _before_cut(self, found: Resolved[V], claims: Sequence[Claim[V]]) -> Resolved[V]:
        """What stands in a reply that was cut off: an answer that it had finished giving, and did not doubt."""
        given = list(filter(self._is_finished, claims))
        opening = self._opening(given) or self._phrase([claim for claim in given if not claim.at and claim.is_topical])
        earlier = self._outright(given, opening) or Resolved("alone" if found.rule == "alone" else "opening", opening)
        if not earlier.claim and found.rule == "own-line" and found.claim in given:
            earlier = found
        if not earlier.claim or not found.claim:
            return Resolved("cut-off")
        is_contradicted = found.rule != "last-line" and found.claim.term.values != earlier.claim.term.values
        rest = [earlier.claim.after, *(sentence.text for sentence in self.sentences[earlier.claim.at + 1 :])]
        is_doubted = earlier.rule in OUTRIGHT and any(map(wording.DOUBTS.search, rest))
        return Resolved("cut-off") if is_contradicted or is_doubted else earlier

    def _is_finished(self, claim: Claim[V]) -> bool:
        """Whether a claim could not have gone on to say something else."""
        later = self.sentences[claim.at + 1 :]
        if wording.FINISHED.search(claim.after) and not claim.after.startswith(":"):
            return True
        if self.allows_several:  # a list may have one option to a line
            return any(sentence.opens_paragraph for sentence in later)
        if claim.act == "heads" and claim.term.position == 0 and claim.after.startswith(":"):
            return False  # it may be the first entry of a list
        if claim.act == "alone" and claim.at and not later:
            return False
        is_whole = claim.term.is_label or (claim.is_boxed and not claim.after.strip(" ."))
        return bool(later) or is_whole or self.sentences[claim.at].ends_line


def _values(claims: Iterable[Claim[V]]) -> list[V]:
    return list(dict.fromkeys(value for claim in claims for value in claim.term.values))


def _agreed(claims: Iterable[Claim[V]]) -> Claim[V] | None:
    """The last of some claims, if they all give the same answer."""
    found = list(claims)
    return found[-1] if found and all(claim.term.values == found[0].term.values for claim in found) else None
