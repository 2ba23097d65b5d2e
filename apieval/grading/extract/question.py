"""Compares a reply's words with its question's, to tell an answer from a remark on something else."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Literal

from apieval.grading.extract.markup import plain

Verdict = Literal["right", "wrong"]

MOST_WORDS = 40  # of a long question, those at its end, where it asks
MOSTLY, HALF = 0.75, 0.5

_WORD = re.compile(r"[^\W_]+")
# After one syllable, 도 or 가 is as likely the word's own: 수도, 작가.
_PARTICLE = re.compile(
    r"(?<=\w)(?:에서는?|에는?|으로|이란|이?라고|께서|[은는을를의はのがを]|입니다|이다|이에요|예요)$"
    r"|(?<=\w\w)(?:[이가와과도로란]|보다)$"
)
# Words that any question or answer may hold, and that so say nothing of which question is meant.
_EMPTY = re.compile(
    r"(?:무엇|뭐|누구|어디|언제|얼마|질문|전해|알려)\w*|무슨|누가|몇|어느|어떤|\w{0,3}(?:시오|세요)|써라"
    r"|[하부]\w[가까요]"
    r"|인가\w?|입니까|합니까|이름|명칭|중|것|가장|제일|바로|[이그저]|[이그][것곳]|그가|그녀|해당|대한|문제|말씀하신"
    r"|정답|답|답변|해답|최종|올바른|정확한|제|저의|생각|즉|곧|약|대략|총|모두|아마도?|당연히|물론|일반적|보통"
    r"|[이그]중|해당하?|주어진|[지본]문|따르면|문맥상|따라서|그러므로|그러면|결론적|하지만|그러나|그런데|실제로?|사실"
    r"|네|예|음|아|돼요?|됩니다"
    r"|the|an?|of|in|on|to|is|was|are|were|it|its|that|this|what|which|who|when|where|how|many"
    r"|answer|correct|final|答え|正解"
)
_NEGATIVE = re.compile(
    r"않|아니|아닌|아닙|아님|아닐|못[하한했합 ]|없|(?<!\w)안 |\b(?:not|never|no)\b|n'?t\b(?<![aeiou]nt)|ない|なく"
    r"|ません"
)
_WHICH = (
    r" ?(?:것|설명|내용|진술|문장|선택지|보기|항목)"
    r"(?:[은는만]?\W*(?:\?|무엇|어느|\Z)|[을를만]+ (?:모두 |있는 대로 )?(?:고르|고른|찾|골라))"
)
_ASKS_WRONG = re.compile(
    rf"(?:않[은는]|아닌|없는|틀린|잘못[가-힣 ]{{0,4}}[된한]|부적[절합당]한|어려운|거리가 먼){_WHICH}"
    r"|(?:誤っている|でない|誤りである)(?:もの|の)"
    r"|which\b[^\n?]{0,80}\b(?:not|incorrect|false|except)\b[^\n?]{0,80}\?"
)
_ASKS_RIGHT = re.compile(rf"(?:옳은|맞는|적[절합]한|알맞은|올바른|일치하는){_WHICH}|正しい(?:もの|の)")
_STEM = 2  # the syllables by which two forms of a Korean word are taken for one


def is_negative(text: str) -> bool:
    return bool(_NEGATIVE.search(text))


@lru_cache(maxsize=256)
def content(text: str) -> Sequence[str]:
    """The words that carry meaning, less their particles."""
    words = ((word, _PARTICLE.sub("", word)) for word in _WORD.findall(text))
    return [stem for word, stem in words if not _EMPTY.fullmatch(word) and not _EMPTY.fullmatch(stem)]


def letters(text: str) -> str:
    """A text's letters and digits, in lower case."""
    return "".join(_WORD.findall(text)).lower()


def asked_for(text: str) -> Verdict | None:
    """Whether a text asks for the right statement or for the wrong one."""
    return "wrong" if _ASKS_WRONG.search(text) else "right" if _ASKS_RIGHT.search(text) else None


def _alike(first: str, second: str) -> bool:
    if first.isascii() or first[0].isdigit():
        return first == second
    if min(len(first), len(second)) < _STEM:
        short, long = sorted((first, second), key=len)
        if long.endswith(("다", "고")):
            return _opening_sounds(short) == _opening_sounds(long)
        return long in (short, f"{short}이", f"{short}가", f"{short}로")
    if first[0] == second[0] and "다" in (first[-1], second[-1]):
        return _opening_sounds(first[1]) == _opening_sounds(second[1])
    return first[:_STEM] == second[:_STEM]


def _opening_sounds(word: str) -> str:
    """A word's first consonant and vowel, which a verb keeps in every form: 큰, 크고, 큽니다."""
    return unicodedata.normalize("NFD", word[0])[:2]


class Question:
    """A question and its options. Most replies are read without them, so nothing is worked out before it is needed."""

    def __init__(self, written: str, options: Sequence[str] = ()) -> None:
        self.written = written
        self.options = options

    @cached_property
    def text(self) -> str:
        return plain(self.written).lower()

    @cached_property
    def words(self) -> Sequence[str]:
        return content(re.sub(r"다음|몇 ?\S+", "", self.text))[-MOST_WORDS:]

    @cached_property
    def _letters(self) -> str:
        return letters(self.text)

    @cached_property
    def asks_negative(self) -> bool:
        """Whether it asks what is not so. A negation further from its end only describes the setting."""
        return is_negative(" ".join(self.text.split()[-4:]))

    @cached_property
    def counted(self) -> str:
        """What follows "how many", which may be the answer's unit."""
        found = re.findall(r"(?:몇 ?|how many )(\w+)", self.text)
        return found[-1] if found else ""

    def counts(self, amount: str) -> bool:
        """Whether an amount is in the unit that is asked for."""
        unit = re.search(r"[^\W\d]+$", amount)
        return unit is not None and self.counted.startswith(unit[0])

    def gives(self, value: str) -> bool:
        """Whether a number or formula is one of the question's own."""
        number = re.fullmatch(r"([\d,.]+)[^\d=]*", value)
        return number[1] in re.findall(r"\d+(?:[,.]\d+)*", self.written) if number else value in self.written

    def has(self, word: str) -> bool:
        """Whether a content word is one of the question's."""
        return any(_alike(word, own) for own in self.words)

    def share(self, text: str) -> float:
        """How much of a phrase is taken from the question. All of one that says only "the answer"."""
        words = content(text)
        return sum(map(self.has, words)) / len(words) if words else 1.0

    def coverage(self, text: str) -> float:
        """How much of the question a phrase repeats."""
        words = content(text)
        repeated = [any(_alike(word, own) for word in words) for own in self.words]
        return sum(repeated) / len(repeated) if repeated else 0.0

    def names_focus(self, text: str) -> bool:
        """Whether a phrase holds the thing that is asked for, which a Korean question names last."""
        return bool(self.words) and any(_alike(word, self.words[-1]) for word in content(text))

    def ends_with(self, text: str) -> bool:
        """Whether a phrase is how the question names what it asks for. "The value" alone could be any."""
        words = content(text)
        return bool(words) and words[-1] not in ("값", "수") and words == self.words[-len(words) :]

    def is_topic(self, text: str) -> bool:
        """Whether a phrase describes the thing that is asked for, or describes nothing."""
        if not content(text):
            return True
        return self.share(text) >= MOSTLY and (self.names_focus(text) or self.coverage(text) > HALF)

    def is_copied_by(self, sentence: str) -> bool:
        word = re.search("[가-힣]{2,}", sentence)  # a quick look spares most of the rest
        return not (word and word[0] not in self.written) and letters(plain(sentence)) in self._letters
