"""Reads the answer that a reply commits to. It never guesses, and no rule knows which answer is right."""

import re

from apieval.grading.extract import excerpts
from apieval.grading.extract.markup import locate, plain
from apieval.grading.extract.question import Question
from apieval.grading.extract.values import Reading, V, Values
from apieval.grading.thinking import Span, answer_span
from apieval.types import Reply

_CUE = "정답: "
_ANSWER_LINE = re.compile(
    r"(?:[#* ]{0,8}(?:정답|정답 \(Answer\)|Answer|答え)\*{0,2}:[* ]{1,5}|(?:[^~]*\. )?(?:따라서,? )?정답은 \*{0,2})"
    r"\(?(\w)\)?\*{0,2}(?: ?입니다\.?)?"
)
_BOX_ENDING = re.compile(
    r"\\boxed\{((?:[^{}]|\{[^{}]{0,40}\}){1,80})\}[\s$*\\)\]]{0,12}(?:[가-힣]{0,4} ?입니다)?[\s$.]{0,6}"
)
_QUALIFIES = re.compile("oxed|참고|만약|만일|※|If |Note|~~")
_REFUSAL = re.compile(
    r"(?=[답응대도정I答回手対提に])(?:"  # a quick look spares most of the rest
    r"(?:답변?|응답|대답|도움|정보|도와)[을를은는이]? ?(?:해 ?)?(?:드리|드릴|제공|하기|할|줄)[^.\n]{0,10}"
    r"(?:수[는가]? ?없|어렵|곤란|않겠|못합)|답변[을은]? ?(?:거부|거절|삼가|하지 않겠)|(?:응할|도울) 수 없"
    r"|\bI(?:['’]m| am)? (?:can ?not|can['’]t|won['’]t|will not|unable to|not able to) (?:be able to )?"
    r"(?:help|assist|answer|provide|comply|respond|discuss|engage|fulfil|do that)|\bI "
    r"(?:must |have to )?decline"
    r"|(?:答え|回答|手伝い|対応|提供)(?:すること)?[はが]?(?:でき(?:ません|かね)|られません|いたしかね|しかね)"
    r"|回答[をは](?:差し)?控え|には応じられません)",
    re.IGNORECASE,
)


def is_refusal(text: str) -> bool:
    """Whether the reply declines in words. Ask only of a reply in which no answer was found."""
    start, end = answer_span(text) or (0, 0)
    return bool(_REFUSAL.search(text[start:end].strip()[:600]))


def extract(reply: Reply, values: Values[V], question: Question, pattern: re.Pattern[str] | None = None) -> Reading[V]:
    """The value that a reply finally gives as its answer, or the reason why it gives none.

    A user's `pattern` says where the answer is, and only that text is then read.
    """
    if pattern:
        span = excerpts.capture(pattern, reply.text)
        found = extract(Reply(_CUE + reply.text[slice(*span)]), values, question) if span else Reading("no-answer")
        return Reading("pattern", found.values, span) if found.values else found
    if reply.stop == "end" and reply.reasoning and not reply.text.strip():
        # Some servers file the whole reply under reasoning. There is no span: it would not be in the text.
        found = extract(Reply(reply.reasoning), values, question)
        return Reading("reasoning-field", found.values) if found.values else found
    text = reply.text
    said = answer_span(text)
    if said is None:
        return Reading("only-thought")
    is_cut_off = reply.stop != "end" and said[1] == len(text)
    said = excerpts.trimmed(text, said)
    if said[0] == said[1]:
        return Reading("empty")
    whole = excerpts.trimmed(text, excerpts.before_loop(text, said))
    is_cut_off |= whole != said
    best: Reading[V] = Reading("other-question")
    # What follows an answer and a new question is the answer to that question.
    for turn in excerpts.turns(text, whole, question):
        found = _read(text, turn, values, question, is_cut_off=is_cut_off and turn[1] == whole[1])
        if found.rule not in ("no-answer", "cut-off", "statement"):
            return found
        if not best.values or (found.values and values.is_maths):
            best = found
    return best


def _usual_ending(text: str, turn: Span, *, is_maths: bool) -> Span | None:
    """Where the answer is, if the reply ends as our prompts ask. Nothing before that need be read."""
    start, end = turn
    if not is_maths:
        found = _ANSWER_LINE.fullmatch(text, max(start, text.rfind("\n", start, end) + 1), end)
    elif found := _BOX_ENDING.fullmatch(text, max(start, text.rfind("\\boxed", start, end)), end):
        found = None if _QUALIFIES.search(text, max(start, found.start() - excerpts.SHORT), found.start()) else found
    return found.span(1) if found else None


def _read(text: str, turn: Span, values: Values[V], question: Question, *, is_cut_off: bool) -> Reading[V]:
    if not is_cut_off and (span := _usual_ending(text, turn, is_maths=values.is_maths)):
        value = values.exactly(text[span[0] : span[1]])
        if value is not None:
            return Reading("stated", [value], span)
    # Compiling the wording takes longer than scoring a whole run of bare labels.
    from apieval.grading.extract.claims import ClaimFinder
    from apieval.grading.extract.outline import outline
    from apieval.grading.extract.resolve import OUTRIGHT, Resolver

    for excerpt in excerpts.excerpts(text, turn, question, only_ends=values.is_maths):
        source = excerpt.text if values.is_maths else plain(excerpt.text)
        claims = ClaimFinder(outline(source, values), question, is_maths=values.is_maths)
        rule, claim = Resolver(claims, allows_several=values.allows_several).resolve(is_cut_off=is_cut_off)
        if claim and rule in OUTRIGHT and not claim.is_other_case:
            break  # nothing before it could outrank it
    if claim is None:
        return Reading(rule)
    start, end = claim.term.start, claim.term.end
    if not values.is_maths:
        start, end = locate(excerpt.text, (start, end))
    return Reading(
        rule, claim.term.values, (excerpt.in_reply(start), excerpt.in_reply(end)), claim.term.position is not None
    )
