"""Finds the phrases that a reply may offer as a short answer: the key, and any other name or number."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import islice

from apieval.grading.extract.excerpts import LONG
from apieval.grading.extract.markup import BOX, plain
from apieval.grading.extract.question import Question, content, is_negative
from apieval.grading.extract.reader import extract, is_refusal
from apieval.grading.extract.values import Form, Mention, Reading, Values
from apieval.grading.extract.wording import AND, CORRECTS, OR
from apieval.grading.short.keys import KEY, Keys, translations
from apieval.grading.short.quantities import quantities
from apieval.grading.thinking import answer_span
from apieval.types import Reply

LONGEST_NAME = 4  # in words
MOST_QUOTED = 30
NEAR = 40  # the characters before a phrase in which to look for the word before it

# How a word ends if it is no part of the name after it: on a particle, a modifier's ending or a sign.
_ENDING = (
    r"[은는이가을를의에로인된한던진운린난른큰온면고며도다게히든요,.:=→≈?!)は]|[에해어아라래여]서|하여|되어|포함해"
    r"|[팀인명개초간일년]당|지만|으나|는데|아니라|아닌|보니"
)
# Words that may stand before a name or a number without making it another.
_HARMLESS = (
    r"약|대략|총|즉|곧|단|딱|만|오직|바로|아마|역시|흔히|주로|보통|모두|정확히|서기|매[년월주일]|현재|따라서|결국"
    r"|아니|또는|혹은|및|정답|답|故|\d+[년월]|\d+[.)]|\W*"
    r"|is|was|are|were|its|the|an?|in|by|at|about|called|probably|named|not|no|or|and|vs"
)
_KIND_OF_THING = (
    r"왕|국왕|임금|군주|황제|장군|명장|충무공|[문무]신|승려|인물|사람|\w*작가|소설가|시인|화가|작곡가|\w*학자|대통령"
    r"|도시|수도|나라|국가|곳|행성|원소|기체|물질|소설|작품|기관|현상|과정|단위"
)
_ENDS_PHRASE = re.compile(rf"(?i)(?:{_ENDING})$|^(?:{_HARMLESS}|{_KIND_OF_THING})$")
_WORD_BEFORE = re.compile(r"(\S+) \Z")
_WORD_AFTER = re.compile(r"의? ([가-힣]+?)(?=입니|이다|이에요|예요|이?라고|[.(\n]|\Z)")
_OPERATOR_BEFORE = re.compile(r"(?:\d ?/|(?<=\S) ?[+×÷~^*<>]|\d -|\d x|부터|\d\w{0,2}에서|분의) ?\Z")
_OPERATOR_AFTER = re.compile(r" ?[+×÷~^*=]| [-x] \d")
_MODIFIER = re.compile(r"(?i)[^\W\d]{2,}|[반드폰다]|[a-z]\.")
_QUOTED = re.compile(r"\*\*([^*\n]{1,200})\*\*|[\"“]([^\"“”\n]{1,200})[\"”]|(?<![a-z])['‘]([^'‘’\n]{1,200})['’]")
_LIST = re.compile(rf"(?:{AND}|{OR}) | 중")

_IS = (
    r"입니|이다|이에요|예요|이[며고죠야었요]|(?<![하되])였|이네요|(?<=[가-힣]{2})(?:네요|야[.!])"
    r"|이지만|[인일] 것|です| ?같[습아]"
)
# The last word of a name, where what follows gives it as an answer or lists it with others.
_LAST_WORD = re.compile(
    rf"(?<![^\s:(\[,/{BOX}は])(?!\d+\.\s)[\w#+°%][\w#+°%.·~/^-]{{0,40}}?(?=(?: ?\([^()\n]{{0,80}}\))?"
    rf"(?:[^\w\n,:(?]{{0,6}}(?:\n|\Z)|[.!] | ?(?:{_IS}|이?라고 (?!\w+는 ))|[이가] (?:맞|옳|정답|됩)"
    r"|으?로, |으?로 (?:정정|보입|알려|하겠)|일 수도|이?기도 |도 정답| 등\w? | 중"
    rf"|(?P<listed>(?:{AND}|{OR})[, ]| (?:{OR}|및|and) | ?/)))"
)
_VERB = re.compile(
    r"(?:니다|[했었았였한된는있없졌됐렸났하이옳맞쓴]다|[어아해네세까예에돼]요|돼|시오|[했었았였하되있이][고며]|으며|므로"
    r"|는데"
    r"|면서?|니까|지만|그러|다만|^[보쓰붙줄높]|[했었았렸됐겠졌])$"
)
# Words about the reply itself, and words for a kind of thing, describe an answer and do not give one.
_NO_NAME = re.compile(
    rf"(?i)(?:^| )(?:{_KIND_OF_THING}|중심지|것|때문|하나|사건|[물기액]체|뜻|의미|이름|표기|해설|풀이|설명|이유|근거"
    r"|참고|물론|sure|okay|explanation)$"
)
_MODIFIER_BEFORE = re.compile(r"\w(?:[던든운된한진린난른의인]|[하되있없]는) \Z")
_NUMBERED_HEADING = re.compile(r"\d{1,2}\. \S+ \S")
_PAST_OPENING = re.compile(r"\S(?:\. |\.?\n)")
_MARKED = re.compile(r"(?:답|answer) ?:[^\n.]{0,30}\Z")
_CUE_BEFORE = re.compile(rf"(?:\A|:|답은|{BOX})\s*\Z")


class Phrases(Values[str]):
    """KEY for the key or an alternative, and any other answer as it is written."""

    def __init__(self, keys: Sequence[str], question: Question, reply: str) -> None:
        self.question = question
        reply = unicodedata.normalize("NFC", reply[:LONG])
        self.keys = Keys([*keys, *translations(keys, reply)], question)
        # What a reply puts in quotes or in bold is one phrase, however many words it has.
        quoted = (plain(found[found.lastindex or 0]).strip() for found in islice(_QUOTED.finditer(reply), MOST_QUOTED))
        self._quoted = sorted({phrase.partition("(")[0].strip() for phrase in quoted} - {""}, key=len, reverse=True)

    def find(self, text: str) -> list[Mention[str]]:
        found = [*filter(None, (self._key(text, *span) for span in self.keys.find(text))), *self._others(text)]
        is_taken = bytearray(len(text))
        mentions = []
        for mention in found:  # where two overlap, the one that was found first wins
            if not any(is_taken[mention.start : mention.end]):
                is_taken[mention.start : mention.end] = b"\1" * (mention.end - mention.start)
                mentions.append(mention)
        return sorted(mentions, key=lambda mention: mention.start)

    def _key(self, text: str, start: int, end: int) -> Mention[str] | None:
        """The key with any harmless words around it, unless it is a part of a sum or of a longer name."""
        if _is_operand(text, start, end):
            return None
        for phrase in self._quoted:
            at = text.find(phrase, max(end - len(phrase), 0), start + len(phrase))
            if at >= 0 and self._adds_nothing(f"{text[at:start]} {text[end : at + len(phrase)]}"):
                return Mention(at, at + len(phrase), KEY, _form(text, at))
        before = _WORD_BEFORE.search(text, max(start - NEAR, 0), start)
        word = before[1] if before else ""
        if before and (re.fullmatch(_KIND_OF_THING, word) or self._is_modifier(word)):
            start = before.start()
        elif before and not (_ENDS_PHRASE.search(word) or self._adds_nothing(word) or self.keys.is_key(word)):
            return None  # as 탄소 is in 이산화 탄소
        after = _WORD_AFTER.match(text, end)
        if after and after[1] in self.question.text and self._adds_nothing(after[1]) and not self.keys.is_offered:
            end = after.end()  # as in "하이패스 카드", where a card was asked for
        return Mention(start, end, KEY, _form(text, start))

    def _adds_nothing(self, words: str) -> bool:
        return self.question.share(words) == 1 and not (is_negative(words) or _LIST.search(words))

    def _is_modifier(self, word: str) -> bool:
        return (
            self.keys.takes_modifier
            and bool(_MODIFIER.fullmatch(word))
            and not (_ENDS_PHRASE.search(word) or _LIST.search(f"{word} "))
        )

    def _others(self, text: str) -> Iterator[Mention[str]]:
        if self.keys.is_numeric:
            for start, end, _ in quantities(text):
                if not _is_operand(text, start, end) and not self.question.gives(text[start:end]):
                    yield Mention(start, end, text[start:end], _form(text, start))
        for last in _LAST_WORD.finditer(text):
            is_unsure = len(last[0]) < 2 or _ENDS_PHRASE.search(last[0])  # as in "사과 " or "하지만, "
            is_in_list = text.endswith(", ", 0, last.start())
            if not (last["listed"] and is_unsure and not is_in_list) and (name := self._name(text, *last.span())):
                yield name

    def _name(self, text: str, start: int, end: int) -> Mention[str] | None:
        """The name that ends with a word, unless it only describes an answer."""
        quoted = next((phrase for phrase in self._quoted if text.endswith(phrase, 0, end)), "")
        if len(quoted) >= end - start:
            start = end - len(quoted)
        elif _VERB.search(text[start:end]):
            return None
        for _ in range(0 if quoted else LONGEST_NAME - 1):
            word = _WORD_BEFORE.search(text, max(start - NEAR, 0), start)
            start = word.start() if word and not _ENDS_PHRASE.search(word[1]) else start
        name = text[start:end]
        if _NUMBERED_HEADING.match(name):
            return None
        if not content(name) or _is_operand(text, start, end) or CORRECTS.search(text[start : end + 1].lower()):
            return None
        is_given = name.lower() in self.question.text and not self.keys.is_offered
        # Past the first sentence, "중요한 유산입니다" says more of an answer that has been given.
        has_modifier = not quoted and _MODIFIER_BEFORE.search(text, max(start - 4, 0), start)
        is_modified = has_modifier and _PAST_OPENING.search(text, 0, start) and not _MARKED.search(text, 0, start)
        if not (is_given or is_modified or self.keys.is_numeric or _NO_NAME.search(name)):
            return Mention(start, end, name, "phrase")
        return Mention(start, end, name, "weak") if _CUE_BEFORE.search(text, max(start - 6, 0), start) else None


def _is_operand(text: str, start: int, end: int) -> bool:
    """Whether it is a term of a sum, an end of a range or a list's number."""
    if re.fullmatch(r"\d+|A", text[start:end]) and text.startswith(". ", end) and text[start - 1 : start] in ("", "\n"):
        return True
    return bool(_OPERATOR_BEFORE.search(text, max(start - 8, 0), start) or _OPERATOR_AFTER.match(text, end))


def _form(text: str, start: int) -> Form:
    """The result of a sum may be only a step."""
    return "value" if text.endswith(("=", "= ", "≈", "≈ "), 0, start) else "phrase"


def read_short(
    reply: Reply, question: str, keys: Sequence[str], pattern: re.Pattern[str] | None = None, *, cot: bool = False
) -> Reading[str]:
    """The short answer that a reply gives. `cot` says that it was asked to reason first."""
    span = answer_span(reply.text)
    said = reply.text[slice(*span)].strip() if span else ""
    if said.removeprefix("정답:").strip() in keys and not pattern and reply.stop == "end":
        return Reading("exact", [KEY], span)  # such a key may be a sign, or several sentences
    asked = Question(question)
    found = extract(reply, Phrases(keys, asked, said), asked, pattern)
    if cot and reply.stop != "end" and found.rule == "opening":
        return Reading("cut-off")
    if found.values and found.values[0] != KEY and found.rule != "stated" and is_refusal(reply.text):
        return Reading("no-answer")
    return found
