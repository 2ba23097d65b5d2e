"""Tells whether a clause answers the question, by how much of the question it repeats.

Any words can be a short answer, so "X입니다" alone does not show that X is offered as one.
"""

import re
from enum import IntEnum

from apieval.grading.extract import wording
from apieval.grading.extract.question import HALF, MOSTLY, Question, content, is_negative


class Relevance(IntEnum):
    REMOTE = 1  # nothing ties the clause to the question but its place in the reply
    POSSIBLE = 2  # it may be about the question, in other words
    TOPICAL = 3  # it repeats the question
    DIRECT = 4  # it names the very thing that is asked for, or says nothing but the value


LONG_DESCRIPTION = 5  # words
MOST_TOPICS = 4  # tried in one clause, which bounds the time

_TOPIC = re.compile(r"(?<=\w)(?:[은는]|이?란),? |: |(?<=\w)は| (?:is|was|are|were) ")
_ROLE = re.compile(
    r"(?:정도|쯤|경)?(?:(?P<subject>(?:[이가은는]|께서는?| is| was| are) |[はが]|, )"
    r"|(?P<object>[을를]) |(?:에서?|으?로) |(?P<describes>(?:의|이?라(?:고 (?:하|불리))?는)? ))"
)
_SUBJECT = re.compile(r"(?<!\w)(\w{2,}?)(?:이|가|은|(?<![하되있없리르드지치나오우이서에])는|께서)(?= )")
_OBJECT = re.compile(r"(?<!\w)([^\W\d]+?)[을를](?= )")
_PLACE = re.compile(r"(?<!\w)(\w+?)(?:에서?|(?<!적)으로|(?<![으%])로)(?= )")
_IS_A = re.compile(r"(?:입니다|이다|이에요|예요|이?야|이[며고죠]|이었\w+|(?<![하되])였\w+|です|(?<=[a-z]))\W*$")
_VERB = re.compile(r"[다요고며돼]\W*$")
_LINKED_VERB = re.compile(r"\w+[어아여나](?= )")
_WORK = re.compile(r"(?:작품|소설|저서|책|곡|그림|문자|일기|기록|시|글|것)$")
_CONSISTS_OF = re.compile("으?로 (?:이루어|구성)")
_EXTREME = re.compile(r"(?:가장|제일) (\w+)")
# Words that set a thing aside, unless the question uses them too.
_DISMISSAL = re.compile(
    "오답|틀[린렸립]|잘못|오해|착각|혼동|헷갈|흔한|함정|제외|배제|탈락|무관|거리가|예시|만약|가정하|과거|예전|한때|옛"
    "|많은 (?:사람|분)|사람들[은이]|후보|일부|누군가|어떤 |이들은|혹자|반대|다음|두 번째|버금|비슷한|wrong|mistak"
    "|people|former"
)
_UNASSERTED = re.compile(
    r"(?:지만|으나|다면|라면|을까|는지|인지)\W*$|[다라][고는]들? (?!전해|알려|(?:하는 )?\w+입니다)|려[다고] |수도 있"
    r"|중 하나|넘[습는어]"
    r"|초과|미만|모자[라랍]|부족|쉽[습다]|[대관][해한] |one of"
)


def first_clause(text: str) -> str:
    end = wording.CLAUSE_END.search(text)
    return text[: end.end()].rstrip(" ,") if end else text


def of_predicate(before: str, after: str, question: Question) -> Relevance | None:
    """How a clause that ends on a value bears on the question. None if it is about something else."""
    before = wording.CORRECTS.split(before)[-1]
    if _is_dismissive(before, question) or (after.startswith(("이지만", "지만")) and content(before)):
        return None
    # 는 also ends a modifier, so any of several openings may be the topic.
    topics = [before[: found.end()] for found in _TOPIC.finditer(before)][-MOST_TOPICS:] or [before]
    if not (topical := list(filter(question.is_topic, topics))):
        return Relevance.POSSIBLE if max(map(question.share, topics)) >= HALF else Relevance.REMOTE
    is_direct = any(question.names_focus(topic) or not content(topic) for topic in topical)
    return Relevance.DIRECT if is_direct else Relevance.TOPICAL


def of_verb(before: str, question: Question) -> Relevance | None:
    """How a clause bears on the question, where a value is its verb: "기압이 낮아집니다"."""
    subject = re.search(r"(\S+[이가은는]) $", before)
    return None if subject and not question.share(subject[1]) else of_predicate(before, "", question)


def of_argument(before: str, after: str, question: Question, sentence: str, *, is_number: bool) -> Relevance | None:
    """How a clause of a sentence bears on the question, where a value is its subject, object, time or place."""
    after = first_clause(after)
    if _is_dismissive(before + after, question) or _UNASSERTED.search(after):
        return None
    if not after.strip(".! ") or _CONSISTS_OF.match(after):
        return of_predicate(before, after, question)
    if not (role := _ROLE.match(after)):
        return None
    rest = after[role.end() :]
    # A negative question is answered in the negative: "상어는 포유류가 아닙니다".
    if question.asks_negative and not is_negative(before + rest):
        return None
    if copula := _IS_A.search(rest):
        return _of_description(before, rest[: copula.start()], question, role)
    if (verb := _LINKED_VERB.match(rest)) and question.share(before) == 1:
        # "1592년에 일어나 1598년에 끝났습니다" tells first of the thing itself.
        if question.has(verb[0]):
            return Relevance.DIRECT
        if is_number:
            return Relevance.POSSIBLE
    if not _VERB.search(rest) or _has_rival(before, rest, question, role, is_number=is_number):
        return None
    words = content(rest)
    if words and question.has(words[-1]):
        return Relevance.DIRECT
    if is_number and any(word[0].isdigit() and not question.has(word) for word in _PLACE.findall(before)):
        return None  # a later event, after "1590년에 시작되어"
    if _has_asked_verb(sentence, question):
        return None  # it is in another clause: "산소를 흡수하고 이산화탄소를 방출합니다"
    # "1592년에 발발했습니다" leaves all the rest unsaid.
    is_elliptic = len(words) <= 1 and question.share(before) >= HALF and role["subject"] not in ("은 ", "는 ")
    is_offered = role["subject"] and "중" in question.text.split()  # "A or B?" is answered by the question's own verb
    if (is_elliptic or question.coverage(before + rest) >= HALF) and not is_offered:
        return Relevance.POSSIBLE
    return Relevance.REMOTE if is_number and after.startswith("에 ") else None


def _has_asked_verb(sentence: str, question: Question) -> bool:
    """Whether a clause ends on the verb by which the question describes what it asks for."""
    verbs = re.findall(r"(\w\w)(?:하[고며]|[했합]\w+|한다)\b", sentence)
    return any(word.startswith(verb) for verb in verbs for word in question.words[-2:])


def _is_dismissive(text: str, question: Question) -> bool:
    if is_negative(text) and not is_negative(question.text):
        return True
    if _EXTREME.search(question.text) and any(question.share(word) < 1 for word in _EXTREME.findall(text)):
        return True  # the smallest, where the largest was asked for
    return any(word not in question.text for word in _DISMISSAL.findall(text))


def _of_description(before: str, description: str, question: Question, role: re.Match[str]) -> Relevance | None:
    """How well "X is …" or "… is X's …" goes on to describe what is asked for."""
    words = content(description)
    if not words:
        return None
    if _WORK.search(words[-1]) and content(before) and question.share(before) == 1:
        return None if _SUBJECT.search(description) else Relevance.DIRECT  # "토지는 박경리가 쓴 소설입니다"
    if not role["subject"]:
        return Relevance.DIRECT if len(words) == 1 and question.names_focus(description) else None  # "독일 국적입니다"
    coverage, names_kind = question.coverage(description), question.has(words[-1]) or description.isascii()
    if names_kind and (coverage >= MOSTLY or question.share(description) >= MOSTLY):
        return Relevance.DIRECT
    # A reply may open on its answer, and describe that in its own words.
    is_like = (names_kind and len(words) > 2) or (coverage >= HALF and len(words) >= LONG_DESCRIPTION)
    return Relevance.REMOTE if is_like and not content(before) else None


def _has_rival(before: str, rest: str, question: Question, role: re.Match[str], *, is_number: bool) -> bool:
    """Whether something else in the clause could be what its verb speaks of."""
    rivals = _SUBJECT.findall(rest if role["subject"] else before)
    if role["describes"] == "의 ":
        rivals += _SUBJECT.findall(rest)  # "세종의 아들 문종이 …"
    elif not role["subject"]:
        rivals += (_OBJECT if role["object"] else _PLACE).findall(rest)
    return any(question.share(word) < 1 for word in rivals if word[0].isdigit() or not is_number)
