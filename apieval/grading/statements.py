"""A reply as a list of plain sentences, for the kinds of task whose answer is a few words."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from apieval.grading.task import Rules, Span, capture
from apieval.grading.thinking import answer_span
from apieval.types import Reply

HEAD, TAIL = 2_000, 6_000  # the characters read at each end of a very long reply
LONGEST_SENTENCE = 800  # a longer one is passed over, which bounds the time that reading takes

# A full stop ends a sentence before a space, unless it follows an initial, a title or a list's number.
_SENTENCE = re.compile(
    r"[^\S\n]*((?:\d{1,2}\. )?[^\n]*?(?:"
    r"(?:(?<!\b[A-Za-z])(?<!\b(?:Mr|Dr|St|Mt))(?<![\s,(]\d)(?<!\.)\.|[!?？！])[*_\"'”’)]*(?=\s)"
    r"|(?<=[다요])\.(?=[가-힣])|。|$))",
    re.MULTILINE,
)
_STRUCK_OUT = re.compile(r"~~[^~]*~~")
_BOXED = re.compile(r"\\boxed|<answer>")
_NEXT_BOX = re.compile(r"(?<=\})[$ ]*(?:,|[와과]|and)[$ ]*\\boxed")
_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]*)\}\{([^{}]*)\}")
_DECORATION = re.compile(
    r"\\(?:text[a-z]{0,2}|math[a-z]{2}|[\[\]()])|\\(?=[%, ])|</?(?:[biup]|br|em|strong|answer|s)>|\[?<?\|\w+\|>?\]?"
    r"|^\s*(?:#+ |> )|(?<!\d)\*+|\*+(?![\d*])|[`${}\"“”‘’「」『』《》〈〉«»]|(?<![a-z])['_]+|['_]+(?![a-z\d])"
    r"|\.{2,}|(?<=[a-z])_(?=[\d{])|[\u200b-\u200f\u2060\ufeff\ufe0f\ue000-\uf8ff]",
    re.IGNORECASE,
)
_FOLDED = str.maketrans({"−": "-", "–": "-", "、": ",", "。": ".", "【": "[", "】": "]", "⁄": "/", "∼": "~"})
_FOLDED |= {ord(first) + at: chr(ord("①") + at) for first in "❶➀➊" for at in range(10)}
_POWER = re.compile(r"(?<=\d)(?=[⁰¹²³⁴-⁹])(?<![⁰¹²³⁴-⁹])")
_KEPT_AS_WRITTEN = re.compile("([①-⑩ㄱ-ㅎ·])")  # folding would turn ②③ into 23
_BULLET = re.compile(r"\s*(?:[-*•+] |\d{1,2}[.)] (?=\S))")
_ANSWER = r"(?:(?:최종|제|나의|올바른) ?)?(?:정답|답변|해답|답|결론|正解|答え|回答|(?:final |correct )?answers?|final)"
_MARKER = re.compile(
    rf"(?i)(?:^|(?<=[\s,(]))(?:{_ANSWER}(?:은|는)? ?(?:[:=→]|- )|\[{_ANSWER}\]:?)|^{_ANSWER}$|^정답 (?![없아])"
)
_NEXT_QUESTION = re.compile(r"(?i)(?:질문|문제|지문|question|q|質問|問題) ?\d{0,2} ?:")


@dataclass(frozen=True, slots=True)
class Statement:
    text: str  # without decoration, and without its marker or bullet
    span: Span  # of the whole sentence, in the reply
    marked: bool = False  # it follows a marker such as "정답:"
    listed: bool = False  # it is an item of a list
    opens_line: bool = True


def plain(text: str) -> str:
    """Text without Markdown, LaTeX or quotes, in one width and composed."""
    text = _POWER.sub("^", _STRUCK_OUT.sub("", text))
    text = _NEXT_BOX.sub(", ", text)  # boxes side by side are one answer
    pieces = _KEPT_AS_WRITTEN.split(text)
    pieces[::2] = (unicodedata.normalize("NFKC", piece) for piece in pieces[::2])
    text = _FRACTION.sub(r"\1/\2", _BOXED.sub(" answer: ", "".join(pieces)))
    return " ".join(_DECORATION.sub("", text).translate(_FOLDED).split())


def answer_statements(reply: Reply, rules: Rules) -> list[Statement]:
    """The sentences in which to look for the answer."""
    if rules.pattern:
        span = capture(rules.pattern, reply.text)
        return [Statement(plain(reply.text[slice(*span)][:LONGEST_SENTENCE]), span, marked=True)] if span else []
    said = statements(reply)
    # Reasoning that was cut off before it stated an answer has not settled on one.
    unsettled = rules.cot and reply.stop != "end" and not any(statement.marked for statement in said)
    return [] if unsettled else said


def statements(reply: Reply) -> list[Statement]:
    """The sentences that a reply finished, outside its thinking and before any question that it made up."""
    found: list[Statement] = []
    marked = False
    for start, end in _sentences(reply):
        written = reply.text[start:end]
        bullet = _BULLET.match(written)
        text = plain(written[bullet.end() :] if bullet else written)
        # A base model answers, then invents the next question and answers that too.
        if found and _NEXT_QUESTION.match(text) and (len(found) == 1 or found[-1].marked):
            break
        if markers := list(_MARKER.finditer(text)):
            text, marked = text[markers[-1].end() :].strip(), True
        if len(text) <= LONGEST_SENTENCE and any(letter.isalnum() for letter in text):
            opens_line = not reply.text[reply.text.rfind("\n", 0, start) + 1 : start].strip()
            found.append(Statement(text, (start, end), marked, bool(bullet) and not markers, opens_line))
            marked = False
    # What comes before the last "정답:" is working.
    last_marker = max((at for at, statement in enumerate(found) if statement.marked), default=0)
    return found[last_marker:]


def _sentences(reply: Reply) -> Iterator[Span]:
    start, end = answer_span(reply.text) or (0, 0)
    windows = [(start, end)] if end - start <= HEAD + TAIL else [(start, start + HEAD), (end - TAIL, end)]
    for low, high in windows:
        spans = [found.span(1) for found in _SENTENCE.finditer(reply.text, low, high) if found[1]]
        # A sentence that was cut, by the cap or by a window, may have been about to say anything.
        is_cut = high < end or reply.stop != "end"
        if is_cut and spans and spans[-1][1] == high and not reply.text.endswith(("다.", "요."), low, high):
            spans.pop()
        yield from spans[low > start :]
