"""Chooses the parts of a reply to read: none of an invented question or a loop, and little of a long reply.

Every pattern that runs over a whole reply begins with a fixed character, which makes the scan many times faster.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from apieval.grading.extract.markup import plain, visible
from apieval.grading.extract.question import Question, letters
from apieval.grading.thinking import Span

SHORT = 200  # characters; a reply of up to this many is read whole at once
LONG = 3_000  # above this, only excerpts are ever read
REACH = 300  # the most characters kept on each side of a cue, and at each end of a long reply
LONGEST_BOX = 700
CUES_KEPT = 4
MOST_TURNS = 20
LOOP_PROBE, LOOP_REPEATS, SHORTEST_LOOP = 30, 3, 120
GAP = "\n…\n"  # stands for text that is left out

_ASKS = "질문|문제|지문"
_HEADING = (
    r"[#*> ]{0,8}+(?:\d{1,3}\. )?\[?"
    rf"(?:(?:다음 |새로운 )?(?:{_ASKS}|{unicodedata.normalize('NFD', _ASKS)})"
    r"|(?:Next )?(?:Question|Problem)|Q|問題?|質問|Human|User)"
    r" ?\d{0,3}(?: ?\(Question\))? ?\d{0,3}\**(?: ?[:：.\]]|\s?$)"
)
_OPENS_WITH_HEADING = re.compile(_HEADING, re.MULTILINE)
# The start of a question: a heading, or the options under a line that asks.
_QUESTION = re.compile(
    rf"\n(?:{_HEADING}|(?P<options>(?:(?<=[?？]\n)|(?<=[?？] \n))"
    r"\n?\(?[A①1][.:) ][^\n]{1,200}\n(?=\(?[B②2][.:) ])))",
    re.MULTILINE,
)
# A question, then options with no verdict on them, and an answer straight after.
_ANSWERED_QUESTION = re.compile(
    r"(?P<asks>[^\n]{0,300}[?？])\s{1,4}(?P<options>\(?[A①][.:) ](?:[^\n]{0,400}\n){1,10}?)?(?:정답|Answer|答)"
)
_ANSWER_CUES = (
    re.compile(r"답(?<![오응]답)(?:[변안]?(?:[은는이]|으?로|\W)|입)"),
    re.compile(r"nswer(?:[^\w ]|[은는]| [^a-z]|[^\n.]{0,60}? (?:is|be|remains)\b)"),
    *map(re.compile, ("oxed", "NSWER", "FINAL", "<result", "<Result", "正解", "答")),
)
_REVISION_CUES = tuple(
    map(
        re.compile,
        ("가장 (?:가까|가깝|근접)", "선택[하합]", "정정", "잠깐", "다시 [보생]", "아니[,.]", "losest", "orry"),
    )
)
_CONCLUSION_CUES = tuple(map(re.compile, ("따라서", "그러므로", "결론", "herefore", "Thus", "Hence")))
_CLOSING_CONCLUSION = re.compile(r"(?:따라서|그러므로|Therefore|Thus)(?:[^\n.]|\.(?=\d))*\.?\Z")
_CHECK_CUES = tuple(map(re.compile, ("검[산증]", "확인", "heck", "erif", "만[약일]", "참고", "※")))
_SECOND_ENTRY = re.compile(r"\n\W{0,4}[B2②](?![A-Za-z\d])")
_SENTENCE_END = re.compile(r"\n|[.!?](?<=[^\W\d][^\W\d].) |。")
_BOXED_DIGIT = re.compile(r"oxed\{\d\}")


def capture(pattern: re.Pattern[str], text: str) -> Span | None:
    """Where a user's pattern says the answer is: in its first group that holds anything, or else in all of it."""
    found = pattern.search(text)
    if not found:
        return None
    groups = range(1, pattern.groups + 1) if pattern.groups else (0,)
    return next((found.span(group) for group in groups if found[group]), None)


def trimmed(text: str, span: Span) -> Span:
    part = text[span[0] : span[1]].rstrip()
    end = span[0] + len(part)
    return end - len(part.lstrip()), end


def before_loop(text: str, span: Span) -> Span:
    """The reply up to where it begins to repeat itself for ever, with the repeated words kept once."""
    start, end = span
    if end - start < SHORTEST_LOOP:
        return span
    probe = end - LOOP_PROBE - 1  # the last character may be half of one
    period = probe - text.rfind(text[probe : end - 1], start, end - 2)
    unit, first = text[end - 1 - period : end - 1], end - 1
    if period > probe - start:
        return span
    for block in (unit * (1 + 1_000 // period), unit):
        while text.endswith(block, start, first):
            first -= len(block)
    if end - first < max(SHORTEST_LOOP, LOOP_REPEATS * period):
        return span
    while first > start and text[first - 1] == text[first - 1 + period]:
        first -= 1
    # The repeats may seem to begin inside the sentence before them, as sentences end alike.
    boundary = _SENTENCE_END.search(text, first + period - 2, first + 2 * period)
    return start, max(first + period, boundary.end() if boundary else 0)


def turns(text: str, whole: Span, question: Question) -> Iterator[Span]:
    """The reply, split where a question begins, without the questions that the model made up."""
    start, end = whole
    starts = [start]
    for found in islice(_QUESTION.finditer(text, start, end), MOST_TURNS):
        line = text.rfind("\n", 0, found.start()) if found["options"] else found.start()
        if text[starts[-1] : line + 1].strip():
            starts.append(line + 1)
    for at, stop in zip(starts, [*starts[1:], end], strict=True):
        asks = at > start or _OPENS_WITH_HEADING.match(text, at, stop)
        if not (asks and _is_made_up(text[at : min(stop, at + LONG)], question)):
            yield trimmed(text, (at, stop))


def _is_made_up(turn: str, question: Question) -> bool:
    found = _ANSWERED_QUESTION.match(turn)
    if found and found["options"] and question.options:
        said = letters(plain(turn))
        return 2 * sum(letters(plain(option))[:8] in said for option in question.options) < len(question.options)
    return bool(found and question.words and not question.coverage(plain(found["asks"]).lower()))


def closing_conclusion(text: str, turn: Span) -> Span | None:
    """The last sentence, if it begins with "therefore" and nothing before it gives an answer or begins a check."""
    start, end = turn
    found = _CLOSING_CONCLUSION.search(text, max(start, end - REACH), end)
    if not found or any(cue.search(text, start, end) for cue in (*_ANSWER_CUES, *_CHECK_CUES)):
        return None
    return found.span()


class Excerpt:
    """Some parts of a reply as one text, with the way back to the reply."""

    def __init__(self, reply: str, turn: Span, spans: Sequence[Span]) -> None:
        self._spans: list[Span] = []
        for start, end in sorted(spans):
            if self._spans and start <= self._spans[-1][1]:
                start, reached = self._spans.pop()
                end = max(end, reached)
            self._spans.append((start, end))
        self.has_opening = self._spans[0][0] == turn[0]
        self._lead = "" if self.has_opening else GAP
        self.text = self._lead + visible(GAP.join(reply[start:end] for start, end in self._spans))

    def in_reply(self, place: int) -> int:
        place -= len(self._lead)
        for start, end in self._spans:
            if place <= end - start:
                break
            place -= end - start + len(GAP)
        return start + max(place, 0)


def excerpts(text: str, turn: Span, question: Question, *, only_ends: bool) -> Iterator[Excerpt]:
    """What to read, the cheapest first: from the last cue onwards, and then all or the likeliest parts.

    `only_ends` says that the middle of a reply is working, even where it is short enough to read.
    """
    start, end = turn
    if end - start <= SHORT:
        yield Excerpt(text, turn, [turn])
        return

    def around(cues: Sequence[re.Pattern[str]], since: int, count: int) -> list[Span]:
        places = sorted(found.start() for cue in cues for found in cue.finditer(text, since, end))
        return [_sentence(text, turn, place, wants_working=bool(question.options)) for place in places[-count:]]

    def ending(since: int) -> list[Span]:
        if end - since <= REACH:
            return [(since, end)]
        closing = end - (REACH if only_ends else SHORT)
        boundary = _SENTENCE_END.search(text, closing, end)
        tail = boundary.end() if boundary else closing
        return [*around(_REVISION_CUES, max(since, end - LONG), CUES_KEPT), (tail, end)]

    cued = around(_ANSWER_CUES, start, CUES_KEPT)
    if cued and cued[-1][0] > start:
        yield Excerpt(text, turn, [cued[-1], *ending(cued[-1][1])])
    if end - start <= LONG and not only_ends:
        yield Excerpt(text, turn, [turn])
        return
    spans = [_sentence(text, turn, start), *cued, *ending(start)]
    if not only_ends:
        spans += around(_CONCLUSION_CUES, end - LONG, 1)
    # An opening label may only begin a walk through the options.
    if question.options and (second := _SECOND_ENTRY.search(text, start, end)):
        spans.append(_sentence(text, turn, second.start() + 1))
    yield Excerpt(text, turn, spans)


def _sentence(text: str, turn: Span, place: int, *, wants_working: bool = False) -> Span:
    """The sentence that holds a place, with the rest of its line, and the next line too after a heading."""
    start = max(turn[0], place - REACH)
    is_box = text.startswith("oxed", place)
    boundaries = [found.end() for found in _SENTENCE_END.finditer(text, start, place)]
    if boundaries:
        # A boxed digit is a label or a value, as the working before it tells.
        start = boundaries[0 if wants_working and _BOXED_DIGIT.match(text, place) else -1]
    limit = min(turn[1], place + (LONGEST_BOX if is_box else REACH))
    end = text.find("\n", place, limit)
    if is_box or end < 0 or (end - place < LOOP_PROBE and not text[place:end].rstrip().endswith((".", "다"))):
        end = limit
    return start, end
