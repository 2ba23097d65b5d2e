"""Says what each sentence of an outline does with the values in it: gives, judges, doubts or withdraws them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Literal, NamedTuple

from apieval.grading.extract import topics, wording
from apieval.grading.extract.markup import BOX
from apieval.grading.extract.outline import Sentence, Term, listed
from apieval.grading.extract.question import Question, Verdict, asked_for, content
from apieval.grading.extract.topics import Relevance
from apieval.grading.extract.values import V

CONTEXT = 160  # the characters on each side of a value that can change how it is read
SHORTEST_COPY = 10  # characters; a shorter sentence may answer even though the question holds it
MOST_TERMS = 200  # read from each end of a reply

Act = Literal[
    "stated",  # it is called the answer
    "chosen",  # it is picked, or called the closest
    "alone",  # it is all of its sentence
    "heads",  # it heads its sentence, and is not the subject: "B. 수도이기 때문입니다"
    "asserted",  # something is said to be it: "수도는 서울입니다"
    "judged",  # it is called right or wrong, as other values may be: "B는 틀립니다"
    "involved",  # it has some other part in its sentence: "8개가 남습니다"
    "possible",  # it is offered as one more answer: "C일 수도 있습니다"
    "withdrawn",  # it is said not to be the answer
]


@dataclass(slots=True)
class Claim(Generic[V]):
    term: Term[V]
    at: int  # the number of its sentence
    before: str  # the words of that sentence on each side of it
    after: str
    is_listed: bool  # it is on a line of a walk through the options
    act: Act = "involved"
    verdict: Verdict | None = None
    relevance: Relevance = Relevance.DIRECT  # of its clause to the question; judged only for a phrase

    def is_followed_by(self, words: re.Pattern[str]) -> re.Match[str] | None:
        return words.match(self.before[-1:].rjust(1) + self.term.sign + self.after, 2)

    @property
    def clause(self) -> str:
        """The words before it in its own clause."""
        return wording.CLAUSE_END.split(self.before)[-1]

    @property
    def heads_sentence(self) -> bool:
        return bool(wording.ENTRY_BEFORE.fullmatch(self.before))

    @property
    def is_boxed(self) -> bool:
        return self.before.rstrip(" (").endswith((BOX, "oxed"))

    @property
    def is_equation(self) -> bool:
        return "=" in self.term.words

    @property
    def is_topical(self) -> bool:
        return self.relevance >= Relevance.TOPICAL

    @property
    def concludes(self) -> bool:
        return bool(wording.THEREFORE.search(self.before))

    @property
    def is_supposed(self) -> bool:
        """Whether it holds only under an "if", other than "if I had to choose"."""
        return bool(wording.IF.search(self.before)) and not wording.FORCED.search(self.before)

    @property
    def is_other_case(self) -> bool:
        """Whether it may speak of other circumstances than the question's."""
        if self.is_boxed:
            return self.is_supposed or bool(wording.ASIDE.search(self.before))
        if self.concludes or wording.DOUBTS.search(self.before):
            return False
        return bool(wording.OTHER_CASE.search(self.before + self.term.sign + self.after[:40]))


class Resolved(NamedTuple, Generic[V]):
    """The claim that stands as a reply's answer."""

    rule: str  # or, without a claim, the reason why there is none
    claim: Claim[V] | None = None


class ClaimFinder(Generic[V]):
    """The claims of one outline, in order."""

    def __init__(self, sentences: Sequence[Sentence[V]], question: Question, *, is_maths: bool) -> None:
        self.sentences = sentences
        self.question = question
        self.is_maths = is_maths
        self._listed = listed(sentences, len(question.options))
        said = (at for at, sentence in enumerate(sentences) if sentence.terms and not self._is_copied(sentence))
        places = [(at, place, term) for at in said for place, term in sentences[at].terms]
        del places[MOST_TERMS:-MOST_TERMS]
        self.all = [claim for place in places if (claim := self._claim(*place))]

    @cached_property
    def wanted(self) -> Verdict | None:
        """The kind of statement that the question asks for or, failing that, that the reply says it looks for."""
        return asked_for(self.question.text) or asked_for("\n".join(each.text for each in self.sentences))

    def _is_copied(self, sentence: Sentence[V]) -> bool:
        """Whether a sentence only repeats the question. One that repeats an option may well be choosing it."""
        if self.question.options or sentence.text.startswith(BOX):
            return False
        words = sentence.spelled(0, len(sentence.text))
        return len(words) > SHORTEST_COPY and self.question.is_copied_by(words)

    def _claim(self, at: int, place: int, term: Term[V]) -> Claim[V] | None:
        text = self.sentences[at].text
        before = wording.REPLACED.sub("", text[max(place - CONTEXT, 0) : place])
        claim = Claim(term, at, before, text[place + 1 : place + 2 * CONTEXT], at in self._listed)
        act = self._act(claim)
        if act is None:
            return None
        claim.act = act
        if term.form == "phrase" and act not in ("stated", "withdrawn"):
            relevance = self._relevance(claim, place)
            if relevance is None or (relevance == Relevance.REMOTE and at > 0 and not claim.concludes):
                return None
            claim.relevance = relevance
        return claim

    def _act(self, claim: Claim[V]) -> Act | None:
        corrects = wording.CORRECTS.search(claim.before)
        if corrects and claim.is_followed_by(wording.MISTAKEN_AFTER):
            return "withdrawn"
        if claim.is_followed_by(wording.DENIED_AFTER) or wording.DENIED_BEFORE.search(claim.before):
            if corrects or wording.NOT_THE_ANSWER.search(claim.before + claim.term.sign + claim.after):
                return "withdrawn"
            # "9 cannot be the remainder" answers a question that asks what cannot be.
            return "involved" if self.question.asks_negative and not self.question.options else None
        is_alternative = wording.OR_BEFORE.match if self.is_maths else wording.OR_BEFORE.search
        if claim.is_followed_by(wording.ALSO_AFTER) or is_alternative(claim.before):
            return "possible"
        if claim.is_boxed:
            return "stated"
        return None if self._is_only_mentioned(claim) else self._commitment(claim)

    def _is_only_mentioned(self, claim: Claim[V]) -> bool:
        """Whether the value is only wondered about, or named in passing."""
        if claim.is_followed_by(wording.UNSAID_AFTER) or claim.after.endswith("?"):
            return True
        is_setting = self.is_maths and not claim.is_equation and wording.SETTING_BEFORE.search(claim.before)
        is_reason = self.is_maths and wording.REASON_BEFORE.search(claim.before)
        return bool(is_setting or is_reason or wording.ASIDE.search(claim.clause))

    def _commitment(self, claim: Claim[V]) -> Act | None:
        lead = self._lead(claim)
        is_complete = claim.is_followed_by(wording.COMPLETE_AFTER)
        is_predicate = claim.is_followed_by(wording.IS_AFTER)
        is_cued = is_complete and wording.STATED_BEFORE.search(lead)
        # "답변:" may head the whole of the working.
        is_step = self.is_maths and claim.at < len(self.sentences) - 2 and wording.OPENS_WORKING.search(lead)
        if claim.is_followed_by(wording.STATED_AFTER) or (is_cued and not (is_step and claim.is_equation)):
            return "stated"
        ends_clause = is_predicate or not claim.after.strip(".")
        if ends_clause and not is_step and wording.LOOSELY_STATED_BEFORE.search(claim.clause):
            return "stated"
        is_weak = claim.term.form == "weak" and not (is_predicate and wording.SOUGHT.search(claim.before))
        is_choice = self.question.options and not is_weak
        if is_choice and (
            claim.is_followed_by(wording.CHOSEN_AFTER) or (is_complete and wording.CHOSEN_BEFORE.search(lead))
        ):
            return "chosen"
        if claim.heads_sentence and wording.ALONE_AFTER.fullmatch(claim.after):
            claim.verdict = _verdict(claim.after)
            return "alone"
        if is_weak:
            return None
        is_closed = claim.is_followed_by(wording.CLOSED_AFTER)
        if self._heads(claim) and (is_closed or claim.term.position is not None):
            claim.verdict = _verdict(self._rest_of_line(claim))
            return "heads"
        if is_predicate or (is_closed and (wording.IS_BEFORE.search(lead) or wording.CORRECTS.search(claim.before))):
            return "asserted" if self._is_what_is_asked(claim.clause) else None
        return self._as_subject(claim)

    def _lead(self, claim: Claim[V]) -> str:
        """The words before a value. A heading such as "정답:" counts too, unless a list of the options is under it."""
        above = self.sentences[claim.at - 1]
        if not claim.at or claim.is_listed or not claim.heads_sentence:
            return claim.before
        is_answered = any(term.is_label and place for place, term in above.terms)
        return claim.before if is_answered else f"{above.text[-CONTEXT:]}\n{claim.before}"

    def _heads(self, claim: Claim[V]) -> bool:
        if not claim.heads_sentence or wording.IS_AFTER.match(claim.after):
            return False
        # After a label with its option's first words, a particle may be only the option going on.
        return not claim.is_followed_by(wording.PARTICLE_AFTER) or (
            claim.term.form == "named" and not _verdict(claim.after)
        )

    def _is_what_is_asked(self, clause: str) -> bool:
        """False for "the wrong one is …", where the right one is asked for, and the reverse."""
        if wording.FAULTY_BEFORE.search(clause):
            return self.wanted == "wrong" or self.question.asks_negative or not (self.wanted or self.question.written)
        return not (wording.SOUND_BEFORE.search(clause) and self.wanted == "wrong")

    def _as_subject(self, claim: Claim[V]) -> Act | None:
        if self.is_maths:
            return None if claim.is_followed_by(wording.SETTING_AFTER) else "involved"
        subject = claim.is_followed_by(wording.SUBJECT_AFTER)
        if subject:
            # A label stays the subject of the clauses that follow, until another value is named.
            rest = subject.string[subject.end() :]
            is_still_subject = claim.term.is_label and not wording.LABEL.search(rest)
            claim.verdict = _verdict(topics.first_clause(rest)) or (_verdict(rest) if is_still_subject else None)
        if not subject or not claim.verdict:
            return "involved"
        # "B가 …" and "B is right" set B apart from the rest, where "B는 …" only turns to it.
        if claim.verdict == "right":
            return "asserted" if subject["focus"] or subject["verb"] else "judged"
        return "asserted" if subject["focus"] and self.wanted != "right" and claim.term.form != "phrase" else "judged"

    def _rest_of_line(self, claim: Claim[V]) -> str:
        words = [claim.after]
        for sentence in self.sentences[claim.at + 1 :]:
            if sentence.opens_line:
                break
            words.append(sentence.text)
        return " ".join(words)

    def _relevance(self, claim: Claim[V], place: int) -> Relevance | None:
        sentence = self.sentences[claim.at]
        start = max((end.end() for end in wording.CLAUSE_END.finditer(sentence.text, 0, place)), default=0)
        before = wording.REPLACED.sub("", sentence.spelled(max(start, place - CONTEXT), place))
        after = sentence.spelled(place + 1, place + CONTEXT)
        if claim.act == "possible":  # "항구 도시이기도 합니다" describes the answer, and adds none
            return None if content(wording.OR_BEFORE.sub("", before)) else Relevance.DIRECT
        if claim.term.words.endswith(("다", "해요", "져요")) and not after.strip(".!"):
            return topics.of_verb(before, self.question)
        if claim.act in ("involved", "judged") or (claim.verdict and "가장" in after):
            is_number = claim.term.words[0].isdigit()
            return topics.of_argument(before, after, self.question, sentence.text, is_number=is_number)
        return topics.of_predicate(before, after, self.question)


def _verdict(words: str) -> Verdict | None:
    if wording.UNDECIDED.search(words):
        return None
    return "wrong" if wording.WRONG.search(words) else "right" if wording.RIGHT.search(words) else None
