"""Finds where a reply names options, and reduces it to an outline that the rules can match."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from apieval.scoring.parser.text import CIRCLED, plain

# In an outline each mention is one private-use character: LABEL where it is surely a label, and
# OTHER for an option's text or value, or for what is a label only in the right place ("b", "2").
LABEL, OTHER = "\U000f0000-\U000fffff", "\U00100000-\U0010ffff"
COPULA = r"입니|이다|이에요|예요|에요|이며|이고|이죠|이야|이지|이네|이었|였|임|이므로|이라|이겠|인 ?것|인 ?듯|일 ?것|です|だ|でしょう"

_PARTICLE = re.compile(
    rf"{COPULA}|[이인일입]|(?:[은는가을를와과의도만나다요로라고야죠며]|으로|에|보다)(?![가-힣])|라[고면는]|에[서는]|보다는|같|네요|지만"
)
_NUMBER = r"-?\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,12})?"
_VALUE = re.compile(rf"₩?({_NUMBER})([^\d,]{{0,8}}[23]?(?:/[a-z]{{1,4}}[23]?)?)")
_UNIT = rf"(?: ?(?:%|°C?|[a-zA-ZμΩ]{{1,4}}[23]?(?:/[a-zA-Z]{{1,4}}[23]?)?(?= ?(?:{COPULA}|[.\n]|$)))|[개명원배년회])"
_NOUN = r"(?:보기|선택지|선지|옵션|답안|選択肢|(?i:option|choice|letter|number|no\.))"
_ORDINALS = ("첫 first", "두 second", "세 third", "네 fourth", "다섯 fifth")
_ORDINAL = {word: n for n, words in enumerate(_ORDINALS) for word in words.split()}
_SYNONYMS = {"예": ("네", "yes"), "아니오": ("아니요", "no"), "긍정": ("긍정적",), "부정": ("부정적",)}

_IGNORED = r"[ ()\[\]]|(?<=\d),(?=\d{3})"  # in comparing text with an option
_KEPT = re.compile(rf"(?!{_IGNORED}).", re.DOTALL)
_OPERATOR = re.compile(r" ?[=×÷≈≤≥]| ?\+ ?\w| ?[-/x] ?\d|[.,:]\d|\(\d")
_CLOSED = re.compile(r" *(?:$|[^\w ]|입니|[가이] |です|が|because|since|or\b|and\b|또는|혹은)|[가-힣ぁ-ん]")
_WORD_FOLLOWS = re.compile(
    r" (?!(?:is|was|and|or|but|because|since|as|seems|appears|fits|matches|best|with|for|based|here)\b"
    r"|(?:would|should|must) be (?:the|correct))[A-Za-z]"
)
_BETWEEN = re.compile(r" *(?:번 *)?[.:,)=–—-]? *[(\[]?(?:약 ?|즉,? ?)?")
_LINE_ENDS = re.compile(rf"[ .)\]]*(?:$|\n|{COPULA})")


class Mention(NamedTuple):
    start: int
    end: int
    options: tuple[int, ...]  # none if no such option exists, several if it could mean either
    kind: str  # "label", "weak" (a label only in the right place), "text", "both" or "conflict"


@dataclass(frozen=True, slots=True)
class Outline:
    text: str
    mentions: dict[str, Mention]  # by the character that stands for each
    source: str  # the plain text in which mentions have their places
    keys: Sequence[str]  # the options, as compared

    def rewritten(self, text: str) -> Outline:
        return replace(self, text=text)


def squeeze(text: str) -> str:
    # Lower-casing this one letter would change the length.
    return re.sub(_IGNORED, "", text).replace("İ", "i").lower()


def outline(text: str, choices: Sequence[str], labels: Sequence[str]) -> Outline:
    """`text`, which is plain, with each mention of an option reduced to one character."""
    options = [" ".join(plain(choice).split()) for choice in choices]
    keys = [squeeze(re.sub(r"^약 ?(?=[\d₩-])", "", option)).rstrip(".。") for option in options]
    names = tuple(plain(label).strip("(). ") or label for label in labels)
    found = [*_labels(text, names, keys), *_texts(text, options, keys, names)]
    # Of two that overlap the earlier wins, then the longer, then a sure label over an option's text.
    found.sort(key=lambda m: (m.start, -m.end, ("label", "text", "weak", "word").index(m.kind)))
    joined: list[Mention] = []
    for mention in found:
        if joined and mention.start < joined[-1].end:
            continue
        if joined and (both := _join(text, joined[-1], mention, keys)):
            joined[-1] = both
        else:
            joined.append(mention)
    pieces, mentions, at = [], {}, 0
    for n, mention in enumerate([m for m in joined if m.kind != "word"][-0xFFFF:]):
        sign = chr((0x100000 if mention.kind in ("text", "weak") else 0xF0000) + n)
        mentions[sign] = mention
        pieces += text[at : mention.start], sign
        at = mention.end
    lines = (" ".join(line.split()) for line in "".join([*pieces, text[at:]]).split("\n"))
    return Outline("\n".join(filter(None, lines)), mentions, text, keys)


@lru_cache(maxsize=64)
def _token(labels: tuple[str, ...]) -> re.Pattern[str]:
    own = "|".join(re.escape(label) for label in sorted(labels, key=len, reverse=True) if not label.isdigit())
    return re.compile(
        rf"(?:(?P<noun>{_NOUN}) ?|(?<![A-Za-z\d°.])|(?<=\D\.))(?P<open>[(\[<] ?)?"
        rf"(?:(?P<ordinal>(?:첫|두|세|네|다섯)(?= ?번째)|(?:first|second|third|fourth|fifth)(?= (?:option|choice)))"
        rf"(?: ?번째| option| choice)|(?P<number>{_NUMBER})(?P<unit>{_UNIT})?"
        rf"|(?P<name>[A-La-l①-⑩]|(?<![가-힣])(?:{own or '(?!)'})))(?![A-Za-z\d])"
        rf"(?(open) ?[)\]>])(?P<counter> ?번(?!째)|番目?)?(?P<after> ?(?:보기|선택지|옵션))?"
    )


def _labels(text: str, labels: tuple[str, ...], keys: Sequence[str]) -> Iterator[Mention]:
    """Labels, option numbers, and numbers that are an option's value."""
    values = [(float(m[1].replace(",", "")), m[2]) if (m := _VALUE.fullmatch(key)) else None for key in keys]
    small = any(value and abs(value[0]) < 10 for value in values)
    folded = [label.upper() for label in labels]
    numbered = all(label.isdigit() for label in labels)

    def by_number(n: int) -> tuple[int, ...]:
        return tuple(i for i, label in enumerate(labels) if n == (int(label) if numbered else i + 1))

    for token in _token(labels).finditer(text):
        start, end = token.span()
        name, number = token["name"], token["number"]
        marked = bool(token["noun"] or token["counter"] or token["after"])
        if not _word_ends(text, end) or (not marked and _OPERATOR.match(text, end) and not name):
            continue
        sure = marked
        if token["ordinal"]:
            options = tuple(i for i in range(len(labels)) if i == _ORDINAL[token["ordinal"]])
        elif name in CIRCLED if name else False:
            options, sure = by_number(CIRCLED.index(name) + 1), name in labels or name not in keys
        elif name:
            options = tuple(i for i, label in enumerate(folded) if label == name.upper())
            unit = re.search(r"\d $", text[max(start - 2, 0) : start]) and not (marked or token["open"])
            if (not options and "A" not in folded) or unit or re.match(r" ?[=×÷≈+]|-\w", text[end : end + 2]):
                continue
            english = name in "AI" and not marked and not token["open"] and _WORD_FOLLOWS.match(text, end)
            sure |= bool(token["open"] and options) or (name.isupper() and not english)
            sure &= bool(options) or name.lower() not in keys
        else:
            whole = number.isdigit() and len(number) <= 2 and not token["unit"]
            options = by_number(int(number)) if whole else ()
            if not (marked and whole) and not (numbered and options):
                value = float(number.replace(",", ""))
                same = tuple(i for i, v in enumerate(values) if v and v[0] == value and not (v[1] and token["unit"]))
                if same:
                    # "2" among "2개", "3개"... is as likely the second option as the first.
                    exact = any(not v[1] for i in same if (v := values[i]))
                    yield Mention(start, end, same if exact else tuple({*same, *options}), "text")
                    continue
                if not whole or int(number) > 11:
                    continue
                if small:  # a value that no option has, unless the option's text follows
                    yield Mention(start, end, options, "word")
                    continue
        yield Mention(start, end, options, "label" if sure else "weak" if _CLOSED.match(text, end) else "word")


def _texts(text: str, options: Sequence[str], keys: Sequence[str], labels: Sequence[str]) -> Iterator[Mention]:
    """Options' own words, whatever their spacing and case."""
    spellings: dict[str, tuple[int, ...]] = {}
    for i, key in enumerate(keys):
        for spelling in (key, *(word for word in _SYNONYMS.get(key, ()) if word not in keys)):
            spellings[spelling] = (*spellings.get(spelling, ()), i)
    squeezed, places = squeeze(text), None
    for spelling, named in spellings.items():
        at = squeezed.find(spelling) if spelling else -1
        while at >= 0:
            places = places or [kept.start() for kept in _KEPT.finditer(text)]
            start, end = places[at], places[at + len(spelling) - 1] + 1
            at = squeezed.find(spelling, at + len(spelling))
            written, before = text[start:end], text[max(start - 2, 0) : start]
            if written in labels:  # a label first, unless another label introduces it
                yield Mention(start, end, named, "word")
                continue
            if len(spelling) == 1 and written.isalpha() and written not in options[named[0]]:
                continue
            if re.search(r"[A-Za-z\d가-힣]$", before) and not (start and before[-1] == "약"):
                continue
            if spelling[0].isdigit() and re.search(r"\d[.,:]$|[-/√]$", before):
                continue
            if not _word_ends(text, end) or (spelling[-1].isdigit() and _OPERATOR.match(text, end)):
                continue
            end += text[end : end + 1] in (")", "]") and written.count("(") + written.count("[") > 0
            yield Mention(start, end, named, "text")


def _word_ends(text: str, end: int) -> bool:
    following = text[end : end + 1]
    if "가" <= following <= "힣":
        return bool(_PARTICLE.match(text, end))
    if "ァ" <= following <= "鿿":  # katakana and kanji continue a word; hiragana are its particles
        return not text[end - 1].isalnum()
    return not (following.isascii() and following.isalnum() and text[end - 1].isalnum())


def _join(text: str, first: Mention, second: Mention, keys: Sequence[str]) -> Mention | None:
    """One mention for "B. 서울" or "서울 (B)"."""
    if second.start - first.end > 8 or not (gap := _BETWEEN.fullmatch(text, first.end, second.start)):
        return None
    label, words = (second, first) if first.kind == "text" else (first, second)
    if first.kind in ("both", "conflict") or len(label.options) != 1:
        return None
    own, written = keys[label.options[0]], squeeze(text[words.start : words.end])
    end = second.end + (gap[0].strip()[-1:] in ("(", "[") and text[second.end : second.end + 1] in (")", "]"))
    if written == own or (words.kind == "text" and label.options[0] in words.options):
        return Mention(first.start, end, label.options, "both")
    # A cut-off "B. 1/2" reads "B. 1", and a paraphrase may begin with another option's words.
    differs = first.kind == "label" and second.kind == "text" and written not in own and "," not in gap[0]
    if differs and _LINE_ENDS.match(text, end):
        return Mention(first.start, end, (*label.options, *words.options), "conflict")
    return None
