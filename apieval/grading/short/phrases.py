"""Finds the phrases that a reply may offer as a short answer: the key, and any other name or number."""

import re
from collections.abc import Iterator, Sequence

from apieval.grading.extract.markup import BOX
from apieval.grading.extract.question import Question, content
from apieval.grading.extract.reader import extract, is_refusal
from apieval.grading.extract.values import Form, Mention, Reading, Values
from apieval.grading.extract.wording import AND, CORRECTS, OR
from apieval.grading.short.keys import KEY, Keys, translations
from apieval.grading.short.quantities import quantities
from apieval.grading.thinking import answer_span
from apieval.types import Reply

# How a word ends if it is no part of the name after it: on a particle, a modifier's ending or a sign.
_ENDING = (
    r"[은는이가을를의에로인된한던진운린난른큰온면고며도다게히든요,.:=→≈는は]|[에해어아라래여]서|하여|되어|포함해"
    r"|[팀인명개초간일년]당"
    r"|지만|으나|는데|아니라|아닌|보니|[?!)]"
)
# Words that may stand before a name or a number without making it another.
_HARMLESS = (
    r"약|대략|총|즉|곧|단|딱|만|오직|바로|아마|역시|흔히|주로|보통|모두|정확히|서기|매[년월주일]|현재|따라서|결국|아니"
    r"|또는|혹은|및"
    r"|정답|답|\d+[년월]|is|was|are|were|its|the|an?|in|by|at|about|called|probably|named|not|no|or|and|vs"
)
_KIND_OF_THING = (
    r"왕|국왕|임금|군주|황제|장군|명장|충무공|[문무]신|승려|인물|사람|\w*작가|소설가|시인|화가|작곡가|\w*학자|대통령"
    r"|도시|수도|나라|국가|곳|행성|원소|기체|물질|소설|작품|기관|현상|과정|단위"
)
_ENDS_PHRASE = re.compile(rf"(?i)(?:{_ENDING})$|^(?:{_HARMLESS}|{_KIND_OF_THING}|\W*|\d+[.)])$")
_WORD_BEFORE = re.compile(r"(\S+) \Z")
_OPERATOR_BEFORE = re.compile(r"(?:\d ?/|(?<=\S) ?[+×÷~^*<>]|\d -|\d x|부터|\d\w{0,2}에서|분의) ?\Z")
_OPERATOR_AFTER = re.compile(r" ?[+×÷~^*=]| [-x] \d")
_GIVEN_NAME = re.compile(r"(?i)[^\W\d]{2,}|[반드폰다]|[a-z]\.")

_IS = r"입니|이다|이에요|예요|이[며고죠야었]|(?<![하되])였|이네요|(?<=[가-힣]{2})네요|이지만|[인일] 것|です"
# The last word of a name, where what follows gives it as an answer, rules it out or lists it with others.
_LAST_WORD = re.compile(
    rf"(?<![^\s:(\[,/{BOX}は])(?!\d+\.\s)[\w#+°%][\w#+°%.·~/^-]{{0,40}}?(?=(?: ?\([^()\n]{{0,80}}\))?"
    rf"(?:(?P<ends>[^\w\n,:(?]{{0,6}}(?:\n|\Z)|[.!] )| ?(?:{_IS}|이?라고 (?!\w+는 ))|[이가] (?:맞|정답|됩)"
    r"|으?로 (?:정정|보입|알려|하겠)"
    rf"|이요| 같[습아]|(?P<listed>(?:{AND}|{OR})[, ]| (?:{OR}|및|and) | ?/)|일 수도|이?기도 |도 정답| 등\w? | 중))"
)
_VERB = re.compile(
    r"(?:니다|[했었았였한된는있없졌됐렸났하이]다|[어아해네세까예에]요|시오|[했었았였하되있이][고며]|으며|므로|는데"
    r"|면서?|지만|그러|[했었았렸됐겠졌])$"
)
# Words about the reply itself, and a word for a kind of thing, describe an answer and do not give one.
_NO_NAME = re.compile(
    rf"(?i)(?:^| )(?:{_KIND_OF_THING}|중심지|것|때문|하나|사건|[물기액]체|뜻|의미|이름|표기|해설|풀이|설명|이유|근거"
    r"|참고"
    r"|물론|sure|okay|explanation)$"
)
LONGEST_NAME = 4  # in words


class Phrases(Values[str]):
    """KEY for the key or an alternative, and any other answer as it is written."""

    def __init__(self, keys: Sequence[str], question: Question) -> None:
        self.question = question
        self.keys = Keys(keys, question)

    def find(self, text: str) -> Iterator[Mention[str]]:
        found = [mention for span in self.keys.find(text) if (mention := self._key(text, *span))]
        if self.keys.is_numeric:
            for start, end, _ in quantities(text):
                if not _is_operand(text, start, end) and not self.question.gives(text[start:end]):
                    found.append(Mention(start, end, text[start:end], _form_of_number(text, start)))
        found += self._names(text)
        taken: list[Mention[str]] = []
        for mention in found:  # the key comes first, so it wins where two overlap
            if all(mention.end <= other.start or other.end <= mention.start for other in taken[:200]):
                taken.append(mention)
        return iter(sorted(taken, key=lambda mention: mention.start))

    def _key(self, text: str, start: int, end: int) -> Mention[str] | None:
        """The key, unless it is only a part of a sum or of a longer name, as 탄소 is of 이산화 탄소."""
        if _is_operand(text, start, end):
            return None
        word = _WORD_BEFORE.search(text, max(start - 40, 0), start)
        if word and not self._ends_phrase(word[1]) and not self.keys.is_key(word[1]):
            is_given_name = self.keys.takes_given_name and _GIVEN_NAME.fullmatch(word[1])
            if not is_given_name:
                return None
            start = word.start()
        elif word and re.fullmatch(_KIND_OF_THING, word[1]):
            start = word.start()
        return Mention(start, end, KEY, _form_of_number(text, start))

    def _ends_phrase(self, word: str) -> bool:
        return bool(_ENDS_PHRASE.search(word)) or (word.isalnum() and self.question.share(word) == 1)

    def _names(self, text: str) -> Iterator[Mention[str]]:
        for last in _LAST_WORD.finditer(text):
            start, end = last.span()
            is_listed = last["listed"] is not None
            is_unsure = len(last[0]) < 2 or _ENDS_PHRASE.search(last[0])  # as in "사과 " or "하지만, "
            if _VERB.search(last[0]) or (is_listed and is_unsure and not text.endswith(", ", 0, start)):
                continue
            for _ in range(LONGEST_NAME - 1):
                word = _WORD_BEFORE.search(text, max(start - 40, 0), start)
                if not word or _ENDS_PHRASE.search(word[1]):
                    break
                start = word.start()
            name = text[start:end].rstrip(".")
            if (
                not content(name)
                or CORRECTS.search(text[start : end + 1].lower())
                or (is_listed and self.question.share(name) == 1 and not self.keys.is_offered)
            ):
                continue
            is_given = self.question.share(name) == 1 and not self.keys.is_offered
            describes = is_given or self.keys.is_numeric or _NO_NAME.search(name)
            if describes and not _is_cued(text, start):
                continue
            yield Mention(start, start + len(name), name, "weak" if describes else "phrase")


def _is_cued(text: str, start: int) -> bool:
    return start == 0 or text[:start].rstrip().endswith((":", "답은", BOX))


def _is_operand(text: str, start: int, end: int) -> bool:
    """Whether it is a term of a sum, an end of a range or a list's number."""
    if text[start:end].isdecimal() and text.startswith(". ", end) and text[start - 1 : start] in ("", "\n"):
        return True
    return bool(_OPERATOR_BEFORE.search(text, max(start - 8, 0), start) or _OPERATOR_AFTER.match(text, end))


def _form_of_number(text: str, start: int) -> Form:
    """The result of a sum may be only a step."""
    return "value" if text.endswith(("=", "= ", "≈ ", "≈"), 0, start) else "phrase"


def read_short(
    reply: Reply, question: str, keys: Sequence[str], pattern: re.Pattern[str] | None = None, *, cot: bool = False
) -> Reading[str]:
    """The short answer that a reply gives. `cot` says that it was asked to reason first."""
    span = answer_span(reply.text)
    said = reply.text[slice(*span)].strip().removeprefix("정답:").strip() if span else None
    if said in keys and not pattern and reply.stop == "end":
        return Reading("exact", [KEY], span)  # such a key may be a sign, or several sentences
    asked = Question(question)
    found = extract(reply, Phrases([*keys, *translations(keys, reply.text)], asked), asked, pattern)
    if cot and reply.stop != "end" and found.rule == "opening":
        return Reading("cut-off")
    if found.values and found.values[0] != KEY and found.rule != "stated" and is_refusal(reply.text):
        return Reading("no-answer")
    return found
