"""Questions that list their own options, where either an option's number or its value answers."""

import re
from dataclasses import dataclass
from functools import lru_cache

from apieval.grading.extract.markup import CIRCLED
from apieval.grading.maths import notation, numerals, values
from apieval.grading.maths.formulas import OPTION_WORD, Formulas
from apieval.grading.thinking import Span

FEWEST = 3  # a shorter list is the question's parts or conditions
RESULTS = 6  # the values before an answer that may be the result of its working
CONTEXT = 300  # the characters before an answer that show whether it is a label or a value

_LETTERS = "ABCDE"
_MARKERS = [
    re.compile(r"^[ \t]*\(?([1-9])[.)](?=\s)", re.MULTILINE),
    re.compile(f"([{CIRCLED}])"),
    re.compile(rf"^[ \t]*\(?([{_LETTERS}])[.)](?=\s)", re.MULTILINE),
]
_LABEL = re.compile(
    rf"(?P<word>{OPTION_WORD} ?)?(?P<open>\()?(?P<label>[1-9{_LETTERS}])"
    r"(?:(?P<mark>\)| ?번(?:째)?|[.:](?![0-9])|(?= \())[.:,]? ?(?P<rest>.*))?"
)
_NAMED = re.compile(rf"(?<![0-9.])([1-9])[}}$*\\) ]*번(?!째)|{OPTION_WORD}[은는 ]*([1-9])(?![0-9])|([{CIRCLED}])")
# "넓이는 2" and "2개" give a value, where "정답은 2" and "옳은 것은 2" may give either.
_STATES_VALUE = re.compile(r"(?:=|(?<![답변것호지션기])[은는])[\s$*\\(\[]*(?:boxed\{)?$")
_RELATION = re.compile(r"[=<>≤≥≠]|\\(?:[lgn]eq?|in|subset|subseteq|equiv|mid)(?![a-z])")
_COUNTED = re.compile(rf"[}}$*\\) ]*{numerals.COUNTER}")


@dataclass(frozen=True, slots=True)
class ListedOptions:
    texts: tuple[str, ...]
    gold: int

    @property
    def are_values(self) -> bool:
        """If not, they are statements, and may be the question's conditions rather than its options."""
        return any(not values.of_key(text).is_words and not _RELATION.search(text) for text in self.texts)

    def labelled(self, answer: str, reply: str, span: Span) -> int | None:
        """The option whose label the answer is. None if the answer is a value."""
        circled = {CIRCLED.index(mark) for mark in answer if mark in CIRCLED}
        if len(circled) == 1:
            return circled.pop()
        found = _LABEL.fullmatch(notation.tidy(answer))
        if not found or (index := _index(found["label"])) >= len(self.texts):
            return None
        if found["rest"] and re.search(r"[0-9] ?번|^[1-9]$", found["rest"]) and not self._is(found["rest"], index):
            return None  # several labels
        as_value = self.valued(answer)
        if found["word"] or found["open"] or found["mark"] is not None:
            return None if as_value is not None and values.is_phrase(answer, self.texts) else index
        if as_value == index or not found["label"].isdigit():
            return index if as_value is None else as_value
        return index if self._means_label(reply, span, index) else None

    def valued(self, answer: str) -> int | None:
        """The option that plainly has the answer's value: the one with its very words, or else the first."""
        written = notation.squash(notation.tidy(answer))
        for index, text in enumerate(self.texts):
            if notation.squash(notation.tidy(text)) == written:
                return index
        # A rounded answer may be near several options, so one that it equals exactly comes first.
        matches = [index for index in range(len(self.texts)) if self._is(answer, index)]
        spelling = values.of_answer(answer, values.Value(""))[0].spelling
        return min(matches, key=lambda index: values.of_key(self.texts[index]).spelling != spelling, default=None)

    def _is(self, answer: str, index: int) -> bool:
        option = values.of_key(self.texts[index])
        return bool(values.equal(values.of_answer(answer, option)[0], option))

    def _means_label(self, reply: str, span: Span, index: int) -> bool:
        """Whether a bare 2 is option 2, and not the value 2. The words around it tell."""
        label = str(index + 1)
        start = max(0, span[0] - CONTEXT)
        named = {_index(found[found.lastindex or 0]) for found in _NAMED.finditer(reply, start, span[1] + CONTEXT)}
        if index in named:
            return True
        if self.valued(label) in named:
            return False
        following = reply[span[1] : span[1] + CONTEXT].partition("\n")[0]
        if following.startswith(". ") and self._is(following[2:].partition("입니다")[0], index):
            return True
        before = reply[start : span[0]]
        is_offered = self.valued(label) is not None
        if is_offered and (_STATES_VALUE.search(before) or _COUNTED.match(following)):
            return False
        # Otherwise it is the value only if the working has just arrived at that same number.
        for result in reversed(Formulas().find(before)[-RESULTS:]):
            if self._is(result.value, index):
                return True
            worked_out = values.of_answer(result.value, values.Value(""))[0]
            if worked_out.number == index + 1 and (is_offered or "=" in result.value):
                return not self.are_values
        return True  # the prompt asks for the number


def _index(label: str) -> int:
    for labels in (CIRCLED, _LETTERS):
        if label in labels:
            return labels.index(label)
    return int(label) - 1


@lru_cache(maxsize=64)
def of(question: str, key: str) -> ListedOptions | None:
    """The options that end a question, provided that the key is the label or the text of one."""
    texts = _listed(question)
    if not texts:
        return None
    label = re.fullmatch(rf"\(?([1-9{CIRCLED}{_LETTERS}])(?:\.0|\)|번)?", key.strip())
    if label and _index(label[1]) < len(texts):
        return ListedOptions(texts, _index(label[1]))
    gold = ListedOptions(texts, 0).valued(key)
    return None if gold is None else ListedOptions(texts, gold)


def _listed(question: str) -> tuple[str, ...]:
    for pattern in _MARKERS:
        marks = list(pattern.finditer(question))
        firsts = [at for at, mark in enumerate(marks) if _index(mark[1]) == 0]
        marks = marks[firsts[-1] :] if firsts else []
        if len(marks) >= FEWEST and all(_index(mark[1]) == at for at, mark in enumerate(marks)):
            ends = [mark.start() for mark in marks[1:]] + [len(question)]
            texts = [question[mark.end() : end].strip() for mark, end in zip(marks, ends, strict=True)]
            return (*texts[:-1], texts[-1].partition("\n\n")[0])
    return ()
