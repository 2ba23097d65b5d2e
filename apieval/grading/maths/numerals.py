"""Numbers as Korean and English write them, read exactly: 1,200, 4만 5천, 8분의 5, 여덟, 삼백오십."""

import re
from fractions import Fraction

LONGEST = 600  # characters; Python refuses to convert integers of a few thousand digits

_SINO = {syllable: value for value, syllable in enumerate("영일이삼사오육칠팔구")}
_PLACES = {"십": 10, "백": 100, "천": 1_000}
_GROUPS = {"만": 10**4, "억": 10**8, "조": 10**12}
_NATIVE_TENS = {"열": 10, "스물": 20, "스무": 20, "서른": 30, "마흔": 40, "쉰": 50, "예순": 60, "일흔": 70}
_NATIVE_TENS |= {"여든": 80, "아흔": 90}
_NATIVE_ONES = {"하나": 1, "한": 1, "둘": 2, "두": 2, "셋": 3, "세": 3, "넷": 4, "네": 4, "다섯": 5, "여섯": 6}
_NATIVE_ONES |= {"일곱": 7, "여덟": 8, "아홉": 9}
_ENGLISH = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_ENGLISH_GROUPS = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}

# These patterns have no capturing groups, so that others can be built from them.
DIGITS = r"(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+(?![0-9])|[0-9]+)(?:\.[0-9]+)?|\.[0-9]+)"
_TENS, _ONES = "|".join(_NATIVE_TENS), "|".join(_NATIVE_ONES)
NATIVE = rf"(?:(?:{_TENS})(?: ?(?:{_ONES}))?|{_ONES})"
ENGLISH = f"(?:{'|'.join(_ENGLISH)})"
ENGLISH_GROUP = f"(?:{'|'.join(_ENGLISH_GROUPS)})"
PLACE = "[십백천만억조]"
SINO = "[영일이삼사오육칠팔구십백천만억조]"
_COUNTERS = "개 명 마리 가지 권 장 벌 자루 송이 대 번 살 시간 배 잔 병 그루 켤레 쌍 조각 바퀴 자리 상자 판"
_COUNTERS += " 달러 원 점 회 칸 곳 달"
COUNTER = f"(?:{_COUNTERS.replace(' ', '|')})"
# Without digits it takes a counter to tell a number from a word: 사과 is not 4, nor 세제곱 3.
COUNTED = rf"(?:(?:{NATIVE}|{SINO}{{2,20}}) ?{COUNTER}|{ENGLISH} [a-z]+)"
# Words that only begin as a numeral does: 3조각 is three pieces, and 5일 five days.
NOT_A_PLACE = "(?:조각|조원|만큼|만에|백분|천사)"

# Each spelling of a unit, with its quantity and its size.
MEASURES = {
    name: (quantity, size)
    for quantity, sizes in {
        "length": {"mm 밀리미터": 1, "cm 센티미터 센티": 10, "m 미터 meters": 1_000, "km 킬로미터 kilometers": 10**6},
        "area": {"mm^{2}": 1, "cm^{2} 제곱센티미터": 100, "m^{2} 제곱미터": 10**6, "km^{2} 제곱킬로미터": 10**12},
        "mass": {"mg 밀리그램": 1, "g 그램 grams": 1_000, "kg 킬로그램 kilograms": 10**6},
        "volume": {"ml mL cm^{3} 밀리리터 세제곱센티미터": 1, "l L 리터": 1_000, "m^{3} 세제곱미터": 10**6},
        "time": {"초 second seconds": 1, "분 minute minutes": 60, "시간 hour hours": 3_600},
    }.items()
    for names, size in sizes.items()
    for name in names.split()
}

_PIECE = re.compile(rf"({DIGITS}|{SINO}) ?")
_NATIVE = re.compile(rf"({_TENS})? ?({_ONES})?")
_SCALED = re.compile(rf"({DIGITS}) ?({ENGLISH_GROUP})", re.IGNORECASE)
_EXPONENT = re.compile(rf"({DIGITS})(?:[eE]\+?(-?[0-9]{{1,3}})| ?\\(?:times|cdot) ?10\^\{{?(-?[0-9]{{1,3}})\}}?)")
_RECURRING = re.compile(r"([0-9]+\.([0-9]*))\\overline\{([0-9]+)\}")
_SIGN = re.compile(r"(?:(-|마이너스|영하|minus|negative)|\+) ?")
_TOP, _BOTTOM = rf"(?P<top>-?{DIGITS})", rf"(?P<bottom>-?{DIGITS})"
_FRACTIONS = [
    re.compile(rf"(?P<whole>[0-9]+)? ?\\frac ?\{{ ?{_TOP} ?\}} ?\{{ ?{_BOTTOM} ?\}}"),
    re.compile(r"(?P<whole>[0-9]+)? ?\\frac ?(?P<top>[0-9]) ?(?P<bottom>[0-9])"),
    re.compile(rf"(?:(?P<whole>[0-9]+)(?: ?[과와] ?| ))?{_TOP} ?/ ?{_BOTTOM}"),
    re.compile(r"(?:(?P<whole>\w+) ?[과와] ?)?(?P<bottom>[\w,]+) ?분의 ?(?P<top>-?[\w,]+)"),
]


def read(text: str) -> Fraction | None:
    """The number that all of `text` is, if it is one."""
    if len(text) > LONGEST:
        return None
    sign = _SIGN.match(text)
    size = _unsigned(text[sign.end() :] if sign else text)
    if size is None:
        return None
    return -size if sign and sign[1] else size


def _unsigned(text: str) -> Fraction | None:
    if re.fullmatch(DIGITS, text):
        return _decimal(text)
    for pattern in _FRACTIONS:
        if found := pattern.fullmatch(text):
            return _fraction(found)
    if found := _RECURRING.fullmatch(text):
        period = Fraction(int(found[3]), 10 ** len(found[3]) - 1)
        return Fraction(found[1]) + period / int(10 ** len(found[2]))
    if found := _EXPONENT.fullmatch(text):
        return _decimal(found[1]) * Fraction(10) ** int(found[2] or found[3])
    if found := _SCALED.fullmatch(text):
        return _decimal(found[1]) * _ENGLISH_GROUPS[found[2].lower()]
    if text.lower() in _ENGLISH:
        return Fraction(_ENGLISH.index(text.lower()))
    if text.strip() and (found := _NATIVE.fullmatch(text)):
        return Fraction(_NATIVE_TENS.get(found[1], 0) + _NATIVE_ONES.get(found[2], 0))
    return _sino(text)


def _decimal(digits: str) -> Fraction:
    return Fraction(digits.replace(",", ""))


def _fraction(found: re.Match[str]) -> Fraction | None:
    whole, top, bottom = read(found["whole"] or "0"), read(found["top"]), read(found["bottom"])
    if whole is None or top is None or not bottom:
        return None
    if found["whole"] and not 0 < top < bottom:
        return None  # 2\frac{5}{3} is a product or a slip, and no mixed number
    return whole + top / bottom


def _sino(text: str) -> Fraction | None:
    """Digits and Sino-Korean numerals in any mixture, largest place first."""
    if not text or _PIECE.sub("", text):
        return None
    total = group = Fraction(0)
    digit: Fraction | None = None
    last_place = last_group = float("inf")
    for piece in _PIECE.findall(text):
        if piece in _PLACES:
            if _PLACES[piece] >= last_place:
                return None
            last_place = _PLACES[piece]
            group += (1 if digit is None else digit) * _PLACES[piece]
            digit = None
        elif piece in _GROUPS:
            if _GROUPS[piece] >= last_group:
                return None
            last_place, last_group = float("inf"), _GROUPS[piece]
            count = group + (digit or 0) if group or digit is not None else 1
            total += count * _GROUPS[piece]
            group, digit = Fraction(0), None
        elif digit is None:
            digit = Fraction(_SINO[piece]) if piece in _SINO else _decimal(piece)
        else:
            return None
    return total + group + (digit or 0)
