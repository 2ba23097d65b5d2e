"""Find the key in a sentence, however it is spaced or its number is written."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice, permutations

from apieval.grading.extract.markup import lowered, plain
from apieval.grading.extract.question import Question
from apieval.grading.short.quantities import STARTS, as_quantity, quantities
from apieval.grading.thinking import Span

KEY = "\ue000"  # the value of the key and of each alternative; also their ballot
MOST_GLOSSES = 100

_PERSON = re.compile(r"누구|누가|사람|인물|왕|임금|황제|장군|대통령|[작화곡술학]가|\w자는|시인|\bwho\b")
_PLACE = re.compile(r"어디|도시|수도|지역|곳|소재지|개최지|\bwhere\b")
# Where a question is about spelling, a space or a comma may be all that tells the right answer from the wrong one.
_ABOUT_SPELLING = re.compile(
    r"띄어|띄우|붙여 ?[쓰써]|어문 ?규[범정]|맞춤법|문장 ?부호|(?:바른|옳은) 표기|\{[^{}/]+/[^{}]+\}"
)
# A particle or an ending may follow the key, but not the rest of a longer word.
_ENDS = (
    r"(?![a-z\d#+ァ-鿿]|\.\d|-\w)"
    r"(?![가-힣](?<![은는이가을를의에로으와과도만나라랑입였예요임인일죠야랍고며께뿐보처같정쯤경씩겠하말네다]))"
)
_STOP = r"(?:[.?!](?=[이가은는을를라로입]))?"  # a quoted sentence keeps its full stop before a particle
_VERB_ENDING = "(?:(?:[하되]게 )?(?:[합됩]니다|[한된]다|[해돼]요))?"
_JOINER = r"(?: ?[,·/] ?(?:그리고 |and )?|[와과] ?| (?:및|그리고|and) | )"
# What may be added to a name without making it another: 세종 is 세종대왕, if a person is asked for.
_TITLES = " ?(?:대왕|임금님?|장군|제독|선생님?|박사|의사|열사|여사|대통령|황제|왕|시인|작가|화백|씨)"
_DISTRICTS = " ?(?:특별시|광역시|특별자치[시도]|시)"
_KINDS = " ?(?:작용|현상|기체|원소|정책|제도|사상|사업|시스템|서비스|방식)"
_STARTS = re.compile(STARTS)
_REST = {
    asked: re.compile(f"(?:{suffix})?{_VERB_ENDING}{_STOP}{_ENDS}")
    for asked, suffix in {"person": _TITLES, "place": _DISTRICTS, "thing": _KINDS}.items()
}
_KOREAN_NAME = re.compile("[김이박최정강조윤장임한오서신권황안송유홍허전][가-힣]{2}|.[조종]")
_LONG_NAME = re.compile("(?:[가-힣] ?){4,12}$(?<![다요])")
_FORMAL_ENDING = re.compile(
    r"(?<=\w\w) ?(?:대왕|장군|특별시|광역시)$|(?<=\w\w)(?:입니다|이다|한다|합니다|된다|됩니다)$"
)
# Without their first syllable's opening sounds, these are -ㄴ다 and -ㅂ니다 in separate letters.
_PLAIN_ENDING, _FORMAL_VERB = (unicodedata.normalize("NFD", ending)[2:] for ending in ("간다$", "갑니다"))
_GLOSSED = re.compile(r"(.+?) ?\(([^()]+)\)")
_TRANSLATED = re.compile(r"\(([^\W\d]{1,30}(?: [^\W\d]{1,30}){0,3})\)")
_WORD_BEFORE = re.compile(r"([^\W\d]+)[*'\"]{0,3} ?\Z")
_SYNONYMS = (("예", "네", "yes"), ("아니오", "아니요", "no"))

_REST_OF_DATE = re.compile(r"(?<=년) \d{1,2}월(?: \d{1,2}일)?|")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_YEAR = r"(?P<year>\d{4})"
_MONTH = rf"(?P<month>1[0-2]|0?[1-9]|(?:{'|'.join(_MONTHS)})[a-z]*)"
_DAY = r"(?P<day>[0-3]?\d)"
_GAP = "(?:[./,-] ?|(?<=[a-z]) | (?=[a-z]))"
_DATES = [
    re.compile(rf"\b{_GAP.join(parts)}(?!\d)", re.IGNORECASE)
    for parts in ((_YEAR, _MONTH, _DAY), (_DAY, _MONTH, _YEAR), (_MONTH, _DAY, _YEAR))
]


def _with_korean_dates(text: str) -> str:
    for date in _DATES:
        text = date.sub(_in_korean, text)
    return text


def _in_korean(date: re.Match[str]) -> str:
    """A date as Korean writes it. One such as 01/02/2024, which could be either of two days, stays as it is."""
    day, month = int(date["day"]), date["month"].lower()
    if not month.isdecimal():
        month = str(_MONTHS.index(month[:3]) + 1)
    elif date.start("year") > date.start() and day <= len(_MONTHS) and day != int(month):
        return date[0]
    return f"{date['year']}년 {int(month)}월 {day}일"


class Keys:
    """A question's key and its alternatives."""

    def __init__(self, keys: Sequence[str], question: Question) -> None:
        written = [" ".join(plain(key).lower().split()) for key in keys]
        spelled = {spelling.rstrip(".?!") or spelling for key in written for spelling in (key, _with_korean_dates(key))}
        self._forms = {form for key in spelled for form in _forms(key) if form}
        amounts = {form: as_quantity(form, question.counted) for form in self._forms}
        self._quantities = [amount for amount in amounts.values() if amount]
        self.is_numeric = bool(self._quantities)
        wants_place = _PLACE.search(question.text)
        wants_person = _PERSON.search(question.text) and not wants_place
        # A word before the key only says more of it, if that is a foreigner's surname, a place or a long name.
        # Before a short one it often makes another thing, as in 이산화 탄소.
        is_foreigner = wants_person and not _KOREAN_NAME.fullmatch(written[0])
        self.takes_modifier = not self.is_numeric and bool(is_foreigner or wants_place or _LONG_NAME.match(written[0]))
        # A number is found by its value alone, so that 3 is not found in 3분 when hours are asked for.
        words = sorted((form for form, amount in amounts.items() if not amount), key=lambda form: (-len(form), form))
        any_spacing = not _ABOUT_SPELLING.search(question.written)
        self._spellings = re.compile("|".join(_spelling(form, any_spacing=any_spacing) for form in words) or "(?!)")
        self._rest = _REST["person" if wants_person else "place" if wants_place else "thing"]
        # The question's own word for what it asks may be added too: 나일강 is 나일, if a 강 is asked for.
        self._kinds = question.words[-2:] if len(written[0]) > 1 else ()
        self.is_offered = any(self._in_words(question.text))  # as in "is it A or B?"

    def find(self, text: str) -> Iterator[Span]:
        """Where a text has the key or an alternative."""
        yield from self._in_words(text)
        yield from (
            found.span() for date in _DATES for found in date.finditer(text) if _in_korean(found) in self._forms
        )
        for start, end, said in quantities(text) if self.is_numeric else ():
            if any(said.fits(wanted) for wanted in self._quantities):
                rest = _REST_OF_DATE.match(text, end)
                yield start, rest.end() if rest else end

    def is_key(self, word: str) -> bool:
        return (0, len(word)) in self._in_words(word)

    def _in_words(self, text: str) -> Iterator[Span]:
        lower = lowered(text)
        for found in self._spellings.finditer(lower):
            kind = next((word for word in self._kinds if lower.startswith(word, found.end())), "")
            rest = self._rest.match(lower, found.end()) or self._rest.match(lower, found.end() + len(kind))
            if rest and _STARTS.match(lower, found.start()):
                yield found.start(), rest.end()


def translations(keys: Sequence[str], reply: str) -> Iterator[str]:
    """The names in another script that a reply itself gives for a key, as in "微信 (WeChat)"."""
    known = {key.lower() for key in keys if not key[:1].isdigit()}
    for found in islice(_TRANSLATED.finditer(reply), MOST_GLOSSES):
        word = _WORD_BEFORE.search(reply, max(found.start() - 40, 0), found.start())
        for name, other in permutations((word[1], found[1])) if word else ():
            if name.lower() in known and len(other) > 1 and _script(name) != _script(other):
                yield other


def _forms(key: str) -> set[str]:
    """A key, and the shorter ways to say it: 세종대왕(世宗) is also 세종대왕, 세종 and 世宗."""
    forms = {key}
    # The brackets of O(n) and f(x) are no gloss.
    if (glossed := _GLOSSED.fullmatch(key)) and (" (" in key or not key.isascii()):
        forms.add(glossed[1])
        if _script(glossed[1]) != _script(glossed[2]):
            forms.add(glossed[2])
    forms |= {_FORMAL_ENDING.sub("", form) for form in forms}
    forms |= _polite(key)
    return forms.union(*(group for group in _SYNONYMS if key in group))


def _polite(verb: str) -> set[str]:
    """The polite forms of a verb in the plain style, as 줄어듭니다 is of 줄어든다."""
    letters = unicodedata.normalize("NFD", verb.replace("는다", "습니다"))
    formal = re.sub(_PLAIN_ENDING, _FORMAL_VERB, letters)
    return {unicodedata.normalize("NFC", formal), re.sub("진다$", "져요", verb)}


def _script(name: str) -> str:
    return "Hangul" if re.search("[가-힣]", name) else "Latin" if name.isascii() else "other"


def _spelling(key: str, *, any_spacing: bool) -> str:
    """A pattern for a key whatever its spacing, and however the items of a list are joined."""
    if not any_spacing:
        return re.escape(key)
    gap = "[ .·-]?" if key.isascii() and key.isalpha() else "[ ·-]?"  # an abbreviation may have full stops
    items = []
    for item in re.split(r"(?<!\d), ?|, ", key):
        # A gap between digits is kept as it is: 1 2 is not 12.
        pieces = re.findall(r"\d+(?:[ ·-]\d+)*|^-|[^ ·-]", item)
        items.append(gap.join(map(re.escape, pieces)))
    return _JOINER.join(items)
