"""Finds where a reply names options, and reduces it to an outline that the rules can match."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple, get_args

from apieval.grading.choice.parser import phrases
from apieval.grading.choice.parser.text import BOX, CIRCLED, IGNORED, plain, squeeze

# label: surely a label. weak: a label only in the right place ("b"). number: a bare number, which may
# be an option's position. text: an option's words or value. both: a label with its option's text.
# conflict: a label with another option's text.
# loose: nothing, unless it joins its neighbour, as the article does in "A 부산".
Kind = Literal["label", "text", "weak", "number", "loose", "both", "conflict"]

_NUMBER = r"-?\d{1,12}(?:,\d{3}){0,4}(?:\.\d{1,12})?"
_SYMBOL = r"[a-zμΩ]{1,4}[23]?(?:/[a-z]{1,4}[23]?)?"
_LAST_WORD = rf"(?= ?(?:{phrases.COPULA}|[.\n]|$))"
_UNIT = rf" ?(?:%|°C?|(?i:\[{_SYMBOL}\]|{_SYMBOL}|[a-z]{{5,12}}){_LAST_WORD})|[개명원배년회]"
_VALUE = re.compile(rf"₩?({_NUMBER})((?:[^\d,/][^\d,]{{0,7}}[23]?(?:/{_SYMBOL})?)?)")
_NOUN = r"보기|선택지|선지|옵션|알파벳|選択肢|(?i:option|choice|letter|number)"
_NOUN_AFTER = r"보기|선택지|선지|옵션|(?<=[번째] )(?:설명|문장|진술|항목|답안)"
_ORDINALS = ("첫", "두", "세", "네", "다섯", "first", "second", "third", "fourth", "fifth", *"12345")
_SYNONYMS = {"예": ("네", "yes"), "아니오": ("아니요", "no"), "긍정": ("긍정적",), "부정": ("부정적",)}

_RESULT = re.compile(rf"(?:= ?|[수값][은는] )({_NUMBER})(?![\d/.]\d| ?[-+×/(]|[a-z])")
_MOST_COUNTED = 11  # a larger number is not meant as a position, even of an option that does not exist
_RESULTS_NEAR = 300  # how many characters before a number the working that gave it may be
_AFTER_CUE = re.compile(r"(?:\A|[:은] ?)\s*\Z")
_INSIDE_WORD = re.compile(r"[A-Za-z\d가-힣]\Z")
_INSIDE_NUMBER = re.compile(r"(?:[A-Za-z\d가-힣](?<![약번])|\d[.,:]|[-/√])\Z")
_ARITHMETIC = re.compile(r" ?[=×÷≈≤≥]| ?\+ ?\w|(?<=\d)(?: ?[-/x] ?\d|[.,:(]\d)|(?<=[a-z])[.-][a-z]")
_PARTICLE = re.compile(
    rf"{phrases.COPULA}|[이인일입같]|(?:[은는가을를와과의도만나다요로라고야죠며]|으로|에|보다)(?![가-힣])"
    r"|라[고면는]|에[서는]|보다는|네요|지만|처럼"
)
_CLOSED = re.compile(r" *(?:$|[^\w ]|입니|정답|[가이] |です|が|또는|혹은|(?:because|since|or|and|is)\b)|[가-힣ぁ-ん]")
_ENGLISH = re.compile(
    r" (?!(?:is|was|and|or|but|because|since|as|seems|appears|fits|matches|best|with|based|here)\b"
    r"|(?:would|should|must) be (?:the|correct))[A-Za-z]|(?<=I), (?!because|since|as|which)[a-z]"
)
_BETWEEN = re.compile(r" *[.:,)=–—-]? *[(\[]?(?:약 ?|즉,? ?)?")
_PHRASE_ENDS = re.compile(rf"[ .)\]]*(?:$|\n|{phrases.COPULA})")


class Mention(NamedTuple):
    start: int
    end: int
    options: tuple[int, ...]  # none if no such option exists, several if it could mean either
    kind: Kind

    @property
    def labelled(self) -> bool:
        return self.kind in ("label", "both", "conflict")


class _Value(NamedTuple):
    option: int
    number: float
    unit: str


class Outline(NamedTuple):
    text: str  # in lower case, with one private-use character for each mention
    mentions: dict[str, Mention]  # by that character
    items: list[int]  # the places of the mentions that head a line
    source: str  # the text in which mentions have their starts and ends
    keys: Sequence[str]  # the options, squeezed
    question: str  # empty if it is not known
    searched: dict[re.Pattern[str], list[re.Match[str]]]  # several rules use the same patterns

    def at(self, place: int) -> Mention:
        return self.mentions[self.text[place]]

    def find(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        if pattern not in self.searched:
            self.searched[pattern] = list(pattern.finditer(self.text))
        return self.searched[pattern]


def outline(source: str, choices: Sequence[str], labels: Sequence[str], question: str) -> Outline:
    options = [" ".join(plain(choice).split()) for choice in choices]
    keys = [squeeze(re.sub(r"^약 ?(?=[\d₩+-])", "", option)).rstrip(".。") for option in options]
    names = tuple(plain(label).strip("(). ") or label for label in labels)
    found = [*_texts(source, options, keys, names), *_labels(source, names, keys)]
    # Of two that overlap the earlier wins, then the longer, then the surer.
    found.sort(key=lambda m: (m.start, -m.end, get_args(Kind).index(m.kind)))
    joined: list[Mention] = []
    for mention in found:
        if joined and mention.start < joined[-1].end:
            continue
        if joined and (both := _join(source, joined[-1], mention, keys)):
            joined[-1] = both
        else:
            joined.append(mention)
    pieces: list[str] = []
    mentions, done = {}, 0
    for n, mention in enumerate([m for m in joined if m.kind != "loose"][-0x7FFF:]):
        sign = chr(ord(_signs(source, mention)[0]) + n)
        mentions[sign] = mention
        pieces += source[done : mention.start], sign
        done = mention.end
    lines = (" ".join(line.split()) for line in "".join([*pieces, source[done:]]).lower().split("\n"))
    text = phrases.SET_ASIDE.sub("", "\n".join(filter(None, lines)))
    items = [
        item.start("it")
        for item in phrases.ITEM.finditer(text)
        if mentions[item["it"]].kind == "both" or not phrases.TOPIC.match(text, item.end())
    ]
    return Outline(text, mentions, items, source, keys, question, {})


def _signs(source: str, mention: Mention) -> str:
    """The range of characters that stand for mentions like this one."""
    if not mention.labelled:
        return phrases.OTHER
    written = source[mention.start : mention.end]
    return phrases.LABEL if len(written) == 1 and written not in CIRCLED else phrases.MARKED


@lru_cache(maxsize=64)
def _token(labels: tuple[str, ...]) -> re.Pattern[str]:
    own = "".join(f"|{re.escape(label)}" for label in sorted(labels, key=len, reverse=True) if not label.isdecimal())
    firsts = "".join(re.escape(word[0]) for word in (*labels, *_ORDINALS))
    return re.compile(
        rf"(?=[보선옵알選OoNnA-La-l①-⑩\d(\[<{firsts}-])"  # a quick look spares most of the rest
        rf"(?:(?P<noun>{_NOUN}) ?|(?=[①-⑩])|(?<![A-Za-z\d°])(?<!\d\.))(?P<open>[(\[<] ?)?"
        rf"(?:(?P<ordinal>{'|'.join(_ORDINALS)})(?: ?번째| option| choice)|(?P<number>{_NUMBER})"
        rf"(?P<unit>{_UNIT})?"
        rf"|(?P<name>[A-La-l①-⑩]|(?<![가-힣])(?:(?!){own})))(?:(?<=[①-⑩])|(?![A-Za-z\d]))"
        rf"(?(open) ?[)\]>])(?P<counter> ?번(?!째)|番目?)?(?P<after> ?(?:{_NOUN_AFTER}))?"
    )


def _labels(text: str, labels: tuple[str, ...], keys: Sequence[str]) -> Iterator[Mention]:
    """Labels, option numbers, and numbers that are an option's value."""
    names = {label.upper(): (i,) for i, label in enumerate(labels)}
    numbered = all(label.isdecimal() for label in labels)
    numbers = names if numbered else {str(i + 1): (i,) for i in range(len(labels))}
    values = [_Value(i, _number(m[1]), m[2]) for i, key in enumerate(keys) if (m := _VALUE.fullmatch(key))]
    for token in _token(labels).finditer(text):
        (start, end), name = token.span(), token["name"]
        options: tuple[int, ...]
        sure = bool(token["noun"] or token["counter"] or token["after"])
        if name and name in CIRCLED:
            # Nothing else is written so, whatever it runs into, but for a statute's paragraphs.
            if not text.startswith(("항", "호"), end) or text.startswith(tuple(key[:2] for key in keys if key), end):
                is_label = name in labels or name not in keys
                options = numbers.get(str(CIRCLED.index(name) + 1), ())
                yield Mention(start, end, options, "label" if is_label else _if_closed(text, end, "weak"))
            continue
        if text.startswith((" 문제", " 문단"), end) and token["counter"]:
            continue
        runs_on = not _word_ends(text, end) and not (token["number"] and text.endswith(BOX, 0, start))
        if runs_on or (not sure and _ARITHMETIC.match(text, end)):
            continue
        if token["ordinal"]:
            options = tuple(i for i in range(len(labels)) if i == _ORDINALS.index(token["ordinal"]) % 5)
        elif name:
            options, sure = names.get(name.upper(), ()), sure or bool(token["open"])
            is_unit = not sure and re.fullmatch(r"\d ", text[max(start - 2, 0) : start])
            if is_unit or not (options or "A" in names):
                continue
            sure |= name.isupper() and not (name in "AI" and _ENGLISH.match(text, end))
            sure &= bool(options) or name.lower() not in keys
        else:
            counts = not token["unit"] and token["number"].isdecimal() and int(token["number"]) <= _MOST_COUNTED
            options = numbers.get(token["number"], ()) if counts else ()
            if not (counts and sure):
                if mention := _bare_number(token, options if counts else None, values, labels):
                    yield mention
                continue
        yield Mention(start, end, options, "label" if sure else _if_closed(text, end, "weak"))


def _bare_number(
    token: re.Match[str], position: tuple[int, ...] | None, values: Sequence[_Value], labels: Sequence[str]
) -> Mention | None:
    """A number as an option's value, or as its `position`, which is None for a number that cannot be one."""
    text, (start, end), number = token.string, token.span(), _number(token["number"])
    same = [value for value in values if value.number == number and _fits(token["unit"], value.unit)]
    before = text[max(start - _RESULTS_NEAR, 0) : start]
    # Digits are the labels, and stand for circled ones in a field such as "정답: 3".
    is_label = labels[0].isdecimal() or (labels[0] in CIRCLED and before.rstrip().endswith(":"))
    if position and values and (labels[0].isdecimal() or labels[0] in CIRCLED):
        # It could be a value too, so the working decides: it ends in this number, or in that option's value.
        results = [_number(result) for result in _RESULT.findall(before)[-1:]]
        is_boxed = before.endswith(BOX)
        if any(value.option in position and value.number in results for value in values):
            is_label = True
        elif (is_boxed and same) or (number in results and (is_boxed or same) and not before.endswith("\n")):
            is_label = False
    if position and token["open"] and not same:
        return Mention(start, end, position, "weak")
    if position and is_label:
        return Mention(start, end, position, _if_closed(text, end, "number" if values and not same else "weak"))
    if same:
        # Among "2개", "3개", … a bare "2" is as likely the second option as the first.
        exact = tuple(value.option for value in same if not value.unit)
        return Mention(start, end, exact or tuple({*(value.option for value in same), *(position or ())}), "text")
    if position is None:
        return None
    # Among small values, a number that is none of them may be a wrong result.
    small = any(abs(value.number) < _MOST_COUNTED - 1 for value in values)
    return Mention(start, end, position, "loose" if small else _if_closed(text, end, "number"))


def _number(written: str) -> float:
    return float(written.replace(",", ""))


def _texts(text: str, options: Sequence[str], keys: Sequence[str], labels: Sequence[str]) -> Iterator[Mention]:
    """Options' own words, whatever their spacing and case."""
    spellings: dict[str, tuple[int, ...]] = {}
    for i, key in enumerate(keys):
        unglossed = squeeze(re.sub(r"(?<=[가-힣]) ?\([^()\d]*\)$", "", options[i]))
        for spelling in {key, *(word for word in (*_SYNONYMS.get(key, ()), unglossed) if word not in keys)}:
            spellings[spelling] = (*spellings.get(spelling, ()), i)
    squeezed = squeeze(text)
    spellings = {spelling: named for spelling, named in spellings.items() if spelling and spelling in squeezed}
    # Where in the squeezed text each ignored character would be.
    gaps = [ignored.start() - n for n, ignored in enumerate(IGNORED.finditer(text))] if spellings else []
    for spelling, named in spellings.items():
        at = -len(spelling)
        while (at := squeezed.find(spelling, at + len(spelling))) >= 0:
            last = at + len(spelling) - 1
            start, end = at + bisect_right(gaps, at), last + bisect_right(gaps, last) + 1
            # "3.1988년" looks like a decimal, but is the third option with its text.
            own = f"{named[0] + 1}."
            if text.endswith(own, 0, start) and own + spelling not in keys:
                label = start - len(own)
                if _AFTER_CUE.search(text, max(label - 4, 0), label) and _word_ends(text, end):
                    yield Mention(label, end, named[:1], "both")
            written = text[start:end]
            inside = _INSIDE_NUMBER if written[0].isdigit() else _INSIDE_WORD
            if inside.search(text, max(start - 2, 0), start) or not _word_ends(text, end):
                continue
            wrong_case = len(written) == 1 and written.isascii() and written not in options[named[0]]
            is_circled = len(written) == 1 and written.isdecimal() and labels[0] in CIRCLED
            if written in labels or is_circled:  # it may be a label, unless another label introduces it
                yield Mention(start, end, named, "loose")
            elif not wrong_case and not _ARITHMETIC.match(text, end):
                end += text[end : end + 1] in (")", "]") and ("(" in written or "[" in written)
                yield Mention(start, end, named, _if_closed(text, end, "text"))


def _fits(written: str | None, unit: str) -> bool:
    """Whether a value's unit may be the option's: one is left out, or spelled out as "hectares" for "ha"."""
    word = (written or "").strip().lower()
    return not word or not unit or (len(word) > 3 and word.isalpha() and word[0] == unit[0])


def _if_closed(text: str, end: int, task: Kind) -> Kind:
    return task if _CLOSED.match(text, end) else "loose"


def _word_ends(text: str, end: int) -> bool:
    following = text[end : end + 1]
    if "가" <= following <= "힣":
        return bool(_PARTICLE.match(text, end))
    # Katakana and kanji continue a word; hiragana are its particles.
    continues = "ァ" <= following <= "鿿" or (following.isascii() and following.isalnum())
    return not (continues and text[end - 1].isalnum())


def _join(text: str, first: Mention, second: Mention, keys: Sequence[str]) -> Mention | None:
    """One mention for "B. 서울" or "서울 (B)"."""
    if second.start - first.end > 8 or not (gap := _BETWEEN.fullmatch(text, first.end, second.start)):
        return None
    label, words = (second, first) if first.kind == "text" else (first, second)
    if first.kind in ("both", "conflict") or label.kind == "text" or len(label.options) != 1:
        return None
    own, written = keys[label.options[0]], squeeze(text[words.start : words.end])
    end = second.end + ("(" in gap[0] and text[second.end : second.end + 1] == ")")
    listing = "," in gap[0] and second.kind == "label"
    if not listing and (written == own or (words.kind == "text" and label.options[0] in words.options)):
        return Mention(first.start, end, label.options, "both")
    # A cut-off "B. 1/2" reads "B. 1", and a paraphrase may begin with another option's words.
    differs = (first.kind, second.kind) == ("label", "text") and written not in own and "," not in gap[0]
    if differs and _PHRASE_ENDS.match(text, end):
        return Mention(first.start, end, (*label.options, *words.options), "conflict")
    return None
