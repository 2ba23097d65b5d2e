"""Numbers with their units, as a short answer gives them: 7만 원, 영하 5도, 세 개."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from apieval.grading.maths import numerals

# A word, a sum or a range may not run into the key from the left.
STARTS = r"(?:(?<![\w+/^~.:×*-])(?<!\d,)|(?<=[は])|(?<=\b약))"

# The spellings of each unit that maths does not convert. A reply in another unit is wrong, even with the key's number.
_OTHER_UNITS = (
    "% 퍼센트 프로 percent, %p 퍼센트포인트, °c 도씨 ° 도 degree degrees, °f, t 톤, m/s, m/s^2, km/s, km/h",
    "v 볼트, w 와트, hz 헤르츠, 비트 bit bits, 바이트 byte bytes, 원 won, 달러 dollar dollars, 엔 円",
    "시, 일 일간 day days, 주 주일 week weeks, 개월 달 month months, 월, 년 년도 년간 year years 年, 세기, 세 살",
    "개 가지 종 종류 개국, 명 인, 번 회 차례, 번째 위 등, 쌍, 배",
)
# What each spelling stands for.
_UNITS: dict[str, object] = {name: names for names in ", ".join(_OTHER_UNITS).split(", ") for name in names.split()}
_UNITS |= {re.sub("[{}]", "", name.lower()): measure for name, measure in numerals.MEASURES.items()}
_COUNTERS = rf"단계|글자|[자차층획석면]|{numerals.COUNTER}"
# A unit is the longest that leaves a particle, or nothing, after it: 3시간 is not 3시.
# 인 and 일 also begin the copula: "12인 것 같습니다", "12일 것입니다".
_UNIT_ENDS = (
    r"(?![a-z\d/^간기월]|대(?!략)|(?<=[인일]) ?(?:[것거겁듯줄까지]|[수리] ?[도가있없]|가능성|데)|(?<=\d도)(?= 정?답))"
)
_UNIT = "|".join(" ?".join(map(re.escape, name)) for name in sorted(_UNITS, key=len, reverse=True))
_IN_DIGITS = rf"(?:{numerals.DIGITS} ?{numerals.PLACE}+(?: (?=\d))?)*(?:{numerals.DIGITS})?(?<=[\d십백천만억조])"
_IN_WORDS = rf"{numerals.NATIVE}|{numerals.SINO}{{1,20}}"
_QUANTITY = re.compile(
    rf"{STARTS}(?:섭씨 ?|제 ?)?(?P<minus>-|마이너스 ?|영하 ?)?\+?"
    rf"(?P<size>\d+ ?분의 ?\d+|\d+/\d+|(?=\d){_IN_DIGITS}|(?P<word>{_IN_WORDS}))"
    rf"(?: ?(?P<unit>{_UNIT}|{_COUNTERS}){_UNIT_ENDS})?",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Quantity:
    size: Fraction
    unit: object  # equal for the spellings of one unit; empty if there is none

    def fits(self, other: "Quantity") -> bool:
        units_agree = self.unit == other.unit or not (self.unit and other.unit)
        return self.size == other.size and units_agree


def quantities(text: str) -> Iterator[tuple[int, int, Quantity]]:
    """Each quantity in a text, after its start and end."""
    return ((*found.span(), quantity) for found in _QUANTITY.finditer(text) if (quantity := _quantity(found)))


def _quantity(found: re.Match[str]) -> Quantity | None:
    if _is_other_word(found):
        return None
    size = numerals.read(found["size"])
    if size is None:
        return None
    return Quantity(-size if found["minus"] else size, _unit(found["unit"] or ""))


def _is_other_word(found: re.Match[str]) -> bool:
    """Most single syllables are numbers only before a space and a unit: 세 명 is 3 people, but 사원 is not 4 won."""
    word = found["word"]
    if not word or len(word) > 1 or word in "둘셋넷열":
        return False
    spaced = found["unit"] and found.string[found.end("size")] == " "
    return not spaced or word == "이"  # which is nearly always "this"


def _unit(written: str) -> object:
    return _UNITS.get(written.lower().replace(" ", ""), written)


def as_quantity(key: str, counted: str) -> Quantity | None:
    """The quantity that a key is, in its own unit or else that which opens `counted`."""
    found = _QUANTITY.fullmatch(key.removeprefix("약").strip())
    # A key in words is a number only with a counter, and one with a leading zero is a code.
    if not found or (found["word"] and " " not in key) or re.match(r"0\d", key):
        return None
    quantity = _quantity(found)
    asked = re.match(rf"({_UNIT}){_UNIT_ENDS}", counted)
    if quantity and asked and not quantity.unit:
        return Quantity(quantity.size, _unit(asked[1]))
    return quantity
