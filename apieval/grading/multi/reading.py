"""The set of options that a reply commits to. It never sees the key."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from apieval.grading.multi.groups import NO_SUCH_OPTION, Group, Options
from apieval.grading.statements import Statement
from apieval.grading.task import Span

_NEGATIVE = (
    r"않|아[니닌닙님]|없|틀[리린렸립림]|잘못|부적절|거짓|거리가 먼|✗|❌"
    r"|\b(?:not|incorrect|false|wrong|except)\b|n't"
)
_POSITIVE = r"맞|옳|올바|적절|해당|참\b|참[이입]|타당|✓|✔|✅|⭕|\b(?:correct|true|right)\b"
_SAYS_FALSE = re.compile(rf"(?i){_NEGATIVE}|(?<!\w)[X×](?!\w)")
_SAYS_TRUE = re.compile(rf"(?i){_POSITIVE}|(?<!\w)[O○](?!\w)")
# These say whether to choose an option, whichever way the question is put.
_NOT_THE_ANSWER = re.compile(r"오답|답[이은]? 아[니닙님닌]|제외|빼[고면]|말고|^[)\]]?[이가] 아니라")
_THE_ANSWER = re.compile(r"(?i)정답|\b답[은이]|answers? (?:is|are)|(?:is|are) (?:the |correct )*answer|正解|答え")
_ASKS_FOR_FALSE = re.compile(
    r"(?i)(?:않[은는]|아닌|없는|틀린|잘못된|잘못 \w+|부적절한|거리가 먼) ?"
    r"(?:것|설명|내용|보기|문장|항목|진술|\w+[을를] 모두)"
    r"|\b(?:not|incorrect|false|except)\b"
)

_NOTHING = re.compile(r"\W*")
_CLOSES = re.compile(
    r"(?i)[)\]]? ?(?:까지)? ?(?:\(.*\))? ?(?:하나|(?:한|두|세|네) ?(?:개|가지))?(?:뿐|만)?"
    r"(?:입니다|이다|이에요|예요|이?요|임|이며|이고|です"
    r"|이?라고 \w+|[이가] 됩니다|[을를] (?:고[르릅]|골라|선택)\w*(?: 합니다)?|[일인] 것 ?\w+)?\W*"
)
_REASON_FOLLOWS = re.compile(r"[)\]]? ?[-—:(]|(?:입니다|이며|이고|인데),? ")
# A verdict on one option, among those on the others.
_MARKED_OFF = re.compile(r"[)\]]? ?[-:(→]? ?(?:[OX○×✓✔✗✅❌⭕](?!\w)|맞|틀|옳|참\b|거짓|아님|[정오]답\b)")
_INTRODUCES = re.compile(r"(?i)(?:[은는は:]|\bis|\bare),? ?(?:바로 |모두 )?[(\[]?$")
_HOW_MANY = re.compile(r"\(?(?:총 |모두 )?[2-9두세네] ?(?:개|가지)\)?(?:로|이며|이고)?,? ?")
_ARE_THE_ANSWER = re.compile(r"[이가] 정답")
_GLOSS = re.compile(r"(?<=[A-J①-⑩번]) ?\([^()]*\)(?=,|[와과] |입니다|\W*$)")
_CONCLUDES = re.compile(r"(?i)(?:따라서|그러므로|결론적으로|결국|정리하면|그래서|therefore|so)\W*$")
_CONCLUSION = re.compile(r"(?i)따라서|그러므로|결론|가장 가까운|therefore|thus|closest|corresponds")
_SPOKEN_OF = re.compile(r"[)\]]?(?:[은는의을를와과]|[이가] |보다| is| are)")
_CORRECTS = re.compile(
    r"(?i)(?:아니[요다]?|아닙니다|정정\w*|수정\w*|다시 (?:생각|보|확인)\w*(?: 보\w+)?|actually|wait)\b"
)
_HEDGES = re.compile(
    r"(?i)또는|혹은|아니면|\bor\b|^이?나 |^이?거나|^이?기도|중 하나|수도 있|^도 (?:가능|\w*[될일] 수 있)"
    r"|^\([^()]*수도 있|인지|확실[하치]|모르|\?$"
)
_CASTS_DOUBT = re.compile(rf"(?i){_NEGATIVE}|\([X×]\)|오답|제외|가능|또는|혹은|수도 있|모르|불확실")
_ANNOUNCES = re.compile(r"[은는] (?:다음|아래)[과와] 같|[은는]:$")
_OTHERS_FOLLOW = re.compile(r"(?i)^(?:해설|설명|풀이|이유|오답|나머지|반면|다른|틀린|따라서|explanation|the other)")
_IS_A = re.compile(r"[)\]]?[이가] ([\w ]{2,}?)(?:입니다|이다|이에요|예요)\W*")
_ADDS = re.compile(r"[)\]]?(?:도| (?:역시|또한))")
_EVERY = re.compile(
    r"(?i)(?:(?:정답은 |(?:보기|선택지)[가는]? |\w+ [개가]지? )*(?:모두|전부)(?: 다)?"
    r"|모든 (?:보기|선택지)[가는]?|all(?: of (?:them|the above))?)"
)
_THE_REST = re.compile(r"[)\]]?(?:[을를만] )? ?(?:제외|빼)\w* (?:나머지|모두|전부|모든)")


@dataclass(frozen=True, slots=True)
class Chosen:
    options: frozenset[int] | None  # None if the reply commits to no one set
    rule: str
    span: Span | None = None


def read(said: Sequence[Statement], options: Options, question: str) -> Chosen:
    reader = _Reader(options, question, wants_false=bool(_ASKS_FOR_FALSE.search(question)))
    lines = [_Line(statement, options.groups(_without_glosses(statement))) for statement in said]
    stated = None
    is_on_topic = False
    for at, line in enumerate(lines):
        if found := reader.stated(line, is_first=at == 0 or _announces(lines[at - 1])):
            # "금속은 B입니다" gives way to "비금속은 A, C입니다", if that is what was asked.
            is_nearer = not is_on_topic and reader.is_asked(line.groups[0].before if line.groups else "")
            if stated is None or is_nearer or _overrules(line, lines[at - 1]):
                is_on_topic = is_nearer or line.opens_with_options or found.rule != "listed"
                stated = reader.continued(found, line, lines[at + 1 :])
            elif line.is_bare and len(found.options or ()) > 1 and found.options != stated.options:
                stated = Chosen(None, "several") if lines[at - 1].groups else stated
        elif stated and stated.options and reader.unsettles(line, stated.options):
            stated = Chosen(None, "several")
    # Working, then the labels on a line of their own.
    closes_bare = len(lines) > 1 and lines[-1].is_bare and not lines[-2].opens_with_options
    if closes_bare and not any(line.is_bare for line in lines[:-1]) and not reader.stated(lines[0], is_first=True):
        return reader.stated(lines[-1], is_first=True) or Chosen(None, "no-answer")
    return stated or reader.by_verdicts(lines)


def _without_glosses(statement: Statement) -> str:
    """A stated answer less the brackets between its labels, unless one of them may be a verdict against."""
    glosses = _GLOSS.findall(statement.text)
    is_stated = statement.marked or _THE_ANSWER.match(statement.text)
    if not is_stated or len(glosses) < 2 or _CASTS_DOUBT.search(" ".join(glosses)):
        return statement.text
    return _GLOSS.sub("", statement.text)


@dataclass(frozen=True, slots=True)
class _Line:
    statement: Statement
    groups: list[Group]

    @property
    def opens_with_options(self) -> bool:
        return bool(self.groups and _NOTHING.fullmatch(self.groups[0].before))

    @property
    def is_bare(self) -> bool:
        """It names options and says nothing of them."""
        return len(self.groups) == 1 and self.opens_with_options and bool(_CLOSES.fullmatch(self.groups[0].after))


def _items(first: _Line, rest: Sequence[_Line]) -> Iterator[_Line]:
    """The further items of a list that has one option to a line."""
    if not first.opens_with_options:
        return
    # A label alone is a whole answer, and what follows is a remark unless it is another label.
    is_label = first.is_bare and not first.groups[0].has_text
    for at, line in enumerate(rest):
        goes_on = at + 1 < len(rest) and not rest[at + 1].statement.opens_line
        if is_label and (goes_on or not line.is_bare):
            return
        if _OTHERS_FOLLOW.search(line.statement.text) and not line.opens_with_options:
            return
        if line.opens_with_options and line.statement.opens_line:
            if not line.is_bare and not _REASON_FOLLOWS.match(line.groups[0].after):
                return
            yield line


def _announces(line: _Line) -> bool:
    """Whether a sentence says that a list of the right options follows."""
    text = line.statement.text
    return not line.groups and bool(_ANNOUNCES.search(text)) and not _SAYS_FALSE.search(text) and "오답" not in text


def _overrules(line: _Line, previous: _Line) -> bool:
    """Whether a later statement of the answer replaces an earlier one."""
    corrected = _CORRECTS.match(line.statement.text) or _CORRECTS.match(previous.statement.text)
    return bool(
        corrected or _THE_ANSWER.search(line.statement.text) or _CONCLUDES.match(line.statement.text.split()[0])
    )


@dataclass(frozen=True, slots=True)
class _Reader:
    options: Options
    question: str
    wants_false: bool  # the question asks which statements are wrong

    def verdict(self, words: str) -> bool | None:
        """Whether these words, said of some options, choose them."""
        if _NOT_THE_ANSWER.search(words):
            return False
        if _THE_ANSWER.search(words):
            return True
        if _SAYS_FALSE.search(words):
            return self.wants_false
        return not self.wants_false if _SAYS_TRUE.search(words) else None

    def stated(self, line: _Line, *, is_first: bool) -> Chosen | None:
        """The answer, if this sentence gives all of it."""
        statement = line.statement
        rule = "stated" if statement.marked or _THE_ANSWER.search(statement.text) else "listed"
        if not line.groups:
            return self._every(statement) if is_first or rule == "stated" else None
        if _THE_REST.match(line.groups[-1].after):
            return Chosen(self.options.every - line.groups[-1].options, rule, statement.span)
        for at, group in enumerate(line.groups):
            if not self._introduced(line, at, is_first=is_first):
                continue
            if _HEDGES.search(group.after):
                return Chosen(None, "several")
            later = line.groups[at + 1 :]
            if any(_HEDGES.match(other.after) and other.options - group.options for other in later):
                return Chosen(None, "several")
            is_named = rule == "stated" or self.is_asked(group.before)
            closed = is_named and _CLOSES.fullmatch(group.after) and group.after.strip(" ,(")
            harmless = (False, None) if closed else (False,)
            if any(self.verdict(other.after) not in harmless and other.options - group.options for other in later):
                continue
            if _MARKED_OFF.match(group.after):
                continue
            explained = _REASON_FOLLOWS.match(group.after) and (statement.marked or len(group.options) > 1)
            named_so = len(group.options) > 1 and self._is_named_so(group.after, alone=len(line.groups) == 1)
            if (_CLOSES.fullmatch(group.after) or explained or named_so) and not _NOT_THE_ANSWER.search(group.after):
                return Chosen(group.options, rule, statement.span)
        return None

    def _is_named_so(self, words: str, *, alone: bool) -> bool:
        """Whether these words call some options the answer, or the very thing that was asked for."""
        if _THE_ANSWER.search(words):
            return True
        called = _IS_A.fullmatch(words)
        return bool(alone and called and self.is_asked(called[1]))

    def is_asked(self, phrase: str) -> bool:
        """Whether each word of a phrase begins one of the question's, so that it names what is to be chosen."""
        words = re.findall(r"\w+", _INTRODUCES.sub("", phrase))
        asked = re.findall(r"\w+", self.question)
        is_repeated = all(any(own.startswith(word) for own in asked) for word in words)
        return bool(words) and is_repeated and not self.wants_false

    def _every(self, statement: Statement) -> Chosen | None:
        found = _EVERY.match(statement.text)
        rest = statement.text[found.end() :] if found else ""
        if found and (_CLOSES.fullmatch(rest) or (len(rest.split()) == 1 and self.verdict(rest))):
            return Chosen(self.options.every, "all", statement.span)
        return None

    def _introduced(self, line: _Line, at: int, *, is_first: bool) -> bool:
        """Whether the words before a list present it as the answer."""
        group = line.groups[at]
        before = _HOW_MANY.sub("", group.before)
        if _NOTHING.fullmatch(before) and at == 0:
            return is_first or (len(group.options) > 1 and NO_SUCH_OPTION not in group.options)
        if _CONCLUDES.search(group.before) or _CORRECTS.match(group.before) or group.before.endswith("아니라 "):
            return True
        if _CONCLUSION.search(before) and _ARE_THE_ANSWER.match(group.after):
            return True
        topic = re.split(r"[고며데만],? ", before)[-1]
        if not _INTRODUCES.search(before) or (NO_SUCH_OPTION in group.options and not is_first):
            return False
        verdict = self.verdict(topic)
        return verdict if verdict is not None else ":" not in topic or self.is_asked(topic)

    def continued(self, found: Chosen, line: _Line, rest: Sequence[_Line]) -> Chosen:
        """An answer with one option to a line goes on down the lines."""
        if not found.options or not found.span or len(found.options) > 1:
            return found
        chosen, end = set(found.options), found.span[1]
        for item in _items(line, rest):
            group = item.groups[0]
            if not item.is_bare and (group.options <= chosen or self.verdict(group.after) is False):
                break
            chosen |= group.options
            end = item.statement.span[1]
        if chosen == self.options.every and not line.statement.marked:
            return Chosen(None, "echo")  # it copies the options out
        return Chosen(frozenset(chosen), found.rule, (found.span[0], end))

    def unsettles(self, line: _Line, chosen: frozenset[int]) -> bool:
        """Whether a later sentence adds to the answer, or takes from it, without stating it again."""
        for group in line.groups:
            new = group.options - chosen - {NO_SUCH_OPTION}
            if new and _ADDS.match(group.after) and (self.verdict(group.after) or _HEDGES.search(group.after)):
                return True
            if new and _HEDGES.match(line.statement.text):
                return True
            concludes = _CONCLUSION.search(group.before) and not _SPOKEN_OF.match(group.after)
            if new and concludes and self.verdict(group.before) is not False:
                return True
            if group.options & chosen and _NOT_THE_ANSWER.search(group.after):
                return True
        return False

    def by_verdicts(self, lines: Sequence[_Line]) -> Chosen:
        """The options that the reply, taking them in turn, says are right."""
        verdicts: dict[int, bool | None] = {}
        for options, words in _remarks(lines):
            if _HEDGES.search(words):
                return Chosen(None, "several")
            verdict = self.verdict(words)
            for option in options:
                verdicts[option] = verdicts.get(option) if verdict is None else verdict
        chosen = frozenset(option for option, verdict in verdicts.items() if verdict)
        if not chosen or any(verdicts[option] is None for option in self.options.every & verdicts.keys()):
            return Chosen(None, "no-answer")
        return Chosen(chosen, "verdicts", (lines[0].statement.span[0], lines[-1].statement.span[1]))


def _remarks(lines: Sequence[_Line]) -> Iterator[tuple[frozenset[int], str]]:
    """Each list of options, with what is said of it before the next list or the next line."""
    for at, line in enumerate(lines):
        following = lines[at + 1] if at + 1 < len(lines) else None
        goes_on = following and not following.groups and not following.statement.opens_line
        for group in line.groups:
            more = following.statement.text if following and goes_on and group is line.groups[-1] else ""
            yield group.options, f"{group.after} {more}"
