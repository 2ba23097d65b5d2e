"""The ranked rules. Each reads an outline and returns the place of the mention that it takes."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from apieval.scoring.parser.mentions import COPULA, LABEL, OTHER, Outline, squeeze
from apieval.scoring.parser.text import BOX

_TERMS = {
    "X": f"[{LABEL}{OTHER}]",  # any mention
    "L": f"[{LABEL}]",  # a sure label
    "IT": f"(?P<it>[{LABEL}{OTHER}])",  # the mention that a pattern is about
    "WORDS": rf"(?:[^\n.。!?{LABEL}]|\.(?=\d))",  # a character of the same sentence, short of a label
    "GLOSS": rf"(?: ?\([^\n(){LABEL}]{{1,80}}\)|[.:] ?[^\n.{LABEL}]{{1,60}}?)?",  # the option in other words
    "EDGE": rf"[^\w\n{LABEL}{OTHER}]{{0,8}}",  # bullets, arrows, emoji and punctuation
    "LEAD": rf"[ :=>→⇒(\[{BOX}✅👉➡–—-]{{0,8}}\n?[ :>→⇒(\[{BOX}✅👉➡•-]{{0,8}}(?:바로 |약 ?|about |the |₩)?",
    "IS": rf"[ .)\]]{{0,3}}(?:{COPULA}|[가이] (?:됩|된|되겠)|[로라]고? ?(?:판단|생각|보입|봅|볼|할)|으?로,|같|[다요](?![가-힣])|にな|となり|であ|と[思考])",
    "END": r"[ )\]]{0,3}(?:[.。!](?!\d)|$)",
    "OR": r" ?[,/&·~]? ?(?:[,/&·~]|또는|혹은|아니면|내지|및|그리고|이?거나|이?나|[와과]|and/or|or|and|または|もしくは|か|と|や)"
    rf" ?(?:possibly |maybe |perhaps )?{BOX}?",
    "CUE": r"(?:정답|(?<![가-힣])(?:최종|해)?답[변안]?|(?<![不誤])(?:正解|正答|解答|回答|答え|答案|答)"
    r"|(?<![a-z])(?<!incorrect )(?<!wrong )(?:answer|ans|(?:correct|final|right|my) (?:choice|option)))"
    r"(?: ?[(\[](?:answer|정답)[)\]]| 번호| 선택지| 보기)?",
}


def _pattern(*alternatives: str) -> tuple[re.Pattern[str], ...]:
    """Compiles each alternative by itself, with <NAME> standing for a term above."""
    spelled = (re.sub(r"<([A-Z]+)>", lambda name: _TERMS[name[1]], each) for each in alternatives)
    return tuple(re.compile(each, re.IGNORECASE | re.MULTILINE) for each in spelled)


_STATED = _pattern(
    r"<CUE>(?:[은는이]|으?로는|は| ?:| ?=|\]|<EDGE>$)(?:,| 아마도?| 당연히| 역시| 결국| 다음과 같습니다\.?)?<LEAD><IT>",
    r"<CUE> ?[→⇒–—>.-]{0,2} ?<IT>(?=<IS>|<END>)",
    r"<CUE><WORDS>{0,60}? (?:is|be|remains)(?: most| also)?(?: [a-z]{2,10}ly| therefore| thus| still| either|"
    r" indeed)?<LEAD><IT>",
    r"<CUE>(?:[은는] <WORDS>{0,60}?[인는은한된진운,] |は<WORDS>{0,40}?)<IT>(?=<IS>)",
    r"<IT><GLOSS> ?(?:[이가]|[이가] ?[가-힣 ]{1,14}?|[은는]) (?:정답|답)(?=<IS>|<END>|으로|일 가능성이 [높크큽가]|에 해당)",
    r"<IT><GLOSS>(?:が|は)(?:正解|正答|答え)(?=<IS>|<END>)",
    r"<IT><GLOSS> (?:is|would be|must be|should be) (?:the|my|our) (?:correct |right |best |final )?answer",
    r"(?:^|, ?)<EDGE>(?:choice|option|label|result|prediction|selected(?: option)?|선택|결론) ?:<LEAD><IT>(?=<END>|,)",
    rf"{BOX} ?<IT>",
)
_CHOSEN = _pattern(
    r"(?:가장 (?:가까운|근접한)|最も近い)<WORDS>{0,30}?(?:[은는인]|は|:)<LEAD><IT>",
    r"(?:closest|nearest|best (?:choice|option|match|fit))<WORDS>{0,100}?(?: is| be|:)<LEAD><IT>",
    r"<IT><GLOSS> ?(?:[을를]|으?로) ?(?:정답으로 |답으로 )?(?:선택|고르|고릅|택|답)(?:합|하겠|한다|했습|해야|겠|니다|하는 것이)",
    r"<IT><GLOSS> ?(?:[이가에와과] 가장 (?:가깝|가까운|근접)|is (?:the )?closest|is selected|を選[びぶ択])",
    r"\b(?:I|we)(?:ll|d| will| would| must| should)? (?:choose|select|pick|go with|say)<LEAD><IT>",
)
_CORRECTED = _pattern(
    r"(?:아니(?:요|다|네요)?[,.]|아닙니다[,.]|아[,!]|잠깐|잠시만|다시 (?:보|생각|계산|확인|검토)|정정|수정|죄송|いや|訂正"
    r"|\b(?:actually|wait|sorry|correction|on second thought|I meant?|no,))"
    rf"(?:[^\n{LABEL}]{{0,50}}?(?:[,.:은는]|니|면|\bis|\bits|\bbe))? ?"
    r"<IT>(?=<IS>|<END>|[이가] (?:더 )?(?:맞|옳)|으?로 (?:정정|수정|바꾸|변경)| is (?:correct|right|better))",
    r"<IT>으?로 (?:정정|수정|변경)(?:합|하겠)",
    r"chang\w{1,3} my answer to<LEAD><IT>",
)
_NAMED = _pattern(
    r"(?:[은는]|は|것인|\b(?:is|be|its)\b|따라서|그러므로|즉|∴|therefore|thus|hence|so\b|したがって|よって),?<LEAD><IT>"
    r"(?=<GLOSS>(?:<IS>|<END>)|,? (?:because|since|which|as)\b|, )",
    r"(?:[인는한] |므로,? |아마도? )<IT>(?=<IS>)",
    r"(?:correspond(?:s|ing) to|match(?:es|ing)|leav(?:es|ing)(?: us with| only)?)<LEAD><IT>",
    r"<IT><GLOSS>(?:에 해당(?:합|한다|됩)|[와과] 일치(?:합|한다))",
    r"<IT><GLOSS>(?:[이가] 가장 |が最も| is the (?:only|most|best|one)| best )",
)
_JUDGED = _pattern(
    r"<IT><GLOSS>[이가] (?:[가-힣]{1,8} ){0,3}?(?:맞[습다아는]|옳|올바|적절|적합|타당|알맞|틀[렸린립]|잘못|부적)",
    r"<IT><GLOSS>(?:が(?:正し|適切|誤り)| (?:is|seems)(?: to be)? (?:correct|right|true|the (?:in)?correct|the false))",
)
_TICKED = _pattern(r"^<EDGE><IT>[^\n]{0,200}(?:[(→:-] ?정답(?:입니다)?|\(correct(?: answer)?\)|✅|✔)<EDGE>$")

(_SO,) = _pattern(
    r"따라서|그러므로|그래서|결론|결국|최종|종합하|즉[, ]|므로|∴|したがって|よって|以上|つまり|therefore|thus|hence|\bso\b|conclusion"
    r"|which (?:corresponds|matches|is)|(?:옳은|않은|맞는|틀린|적절한|알맞은|올바른) [가-힣]{1,3}[은는]"
)
# What stands before a mention in its sentence, or right after it, and takes the commitment out of it.
(_ASIDE,) = _pattern(
    r"참고로|오답|헷갈|혼동|흔히|많은 (?:학생|사람|수험생)|언뜻|얼핏|처음에|예를 들[어면]|예시|다음으로 가|두 ?번째로"
    r"|\b(?:initial(?! calc)|at first|(?:many|some) (?:people|students)|tempting|distractor|alternative|mistakenly"
    r"|for example|e\.g|(?:second|next)[ -](?:best|closest)|previous answer|(?:might|may) think)"
    r"|\b(?:if|whether|suppose|assume|(?:dont|not) (?:think|believe)(?: that)?) the (?:correct )?answer (?:is|were)"
    r"|\b(?:not|cannot|never) be ?$"
)
(_DENIED,) = _pattern(
    r"[)\]]? ?(?:[이가은는도] ?)?(?:절대 |정답[이은] )?(?:아[니닙님닌닐]|[일될] 수[는가]? 없)|で?は(?:な|ありま)|じゃな"
    r"| is(?: not|nt) the (?:correct |right )?answer"
)
(_UNSURE,) = _pattern(
    r"[)\]]? ?(?:\?|이?라면|일까|인지|인가|일지|일 (?:경우|때)|처럼|형식|format|이?라고 (?:가정|착각|오해|생각[했하할][^습]|하면)"
    r"|(?:인 것|인 줄|으?로)? ?(?:같|보이|보였|같았|알았)(?:지만|으나|는데)|[을를] 제외|보다|[와과] (?:관련|달리|다[른르])|なら|かどうか)"
)
(_IF,) = _pattern(r"만약|만일|[다라]면[, ]|경우(?:에는|라면)|もし|\b(?:if|unless|otherwise|had the)\b")
(_FORCED,) = _pattern(r"굳이|골라야|선택해야|고른다면|택한다면|ha(?:d|ve) to|must|forced|calculation")
(_OR_AFTER,) = _pattern(
    r"<GLOSS> ?\(?<OR>(?P<other><X>)(?!<GLOSS>(?:[은는의도]|は| (?:is|was|are)\b)|<OR><X>[은는])"
    r"|(?:일 수도|일지도|かも)<WORDS>{0,20}<X>| ?<L>(?=<END>| ?<L>)"
    r"|(?:<IS><WORDS>{0,8})?[.,] ?(?:or|또는|혹은|아니면) (?:maybe )?<X>(?:<IS>|<END>|일)"
)
(_OR_BEFORE,) = _pattern(r"(?P<other><X>)<OR>\Z")
(_RULED_OUT,) = _pattern(
    r"<X>(?:[이가] (?:아니라|아닌|아니고)|[은는]? 말고|보다는|ではなく),? ?(?=<X>)|\bnot <X>,? but (?:rather )?"
    r"|<X>(?:<OR><X>){1,9} 중(?:에서?)?[는,]? ?|(?<=<X>),? ?\(?(?:and |but )?(?:not|rather than) <X>\)?"
)
(_SENTENCE,) = _pattern(r"(?<!<L>)[.!?](?= )|[\n。]")
(_CLOSED,) = _pattern(r"<IS>|<END>| ?[,(;]|<OR><X>|일 수도|[을를에와과이가] (?:선택|가장|맞|해당)| [a-z—–-]")
(_ITEM,) = _pattern(r"^<EDGE><IT>")
(_ALONE,) = _pattern(r"^<EDGE><IT>(?:<IS>[가-힣]{0,3})?<EDGE>$")
(_OPENS,) = _pattern(
    r"<EDGE>(?:아마도? |probably )?<IT>(?:(?=<IS>|<OR><X>|일 수도)|<EDGE>$|(?P<more> ?[.。:,)(–—-]| because| ))"
)
(_REVIEW,) = _pattern(r"살펴|분석|검토|각 (?:보기|선택지)|보기 ?[:(]|\b(?:each|analy|options|evaluat|step)")
(_OTHERS,) = _pattern(r"다른|나머지|오답|반면|他の|\bother|incorrect options")
(_RESULT,) = _pattern(r"[=≈] ?(?:약 ?)?<IT>(?:<IS>[가-힣]{0,3})?<EDGE>\Z")
(_SUBJECT,) = _pattern(r"\A<IT>(?:[은는이가] |[はが]| is )<WORDS>{1,120}(?:다|요|です|ます|\.)[.。]?\Z")
(_NEGATIVE,) = _pattern(r"아[니닙닌]|않|없|틀[리린렸]|오답|모르|ません|ない|\b(?:not|isnt|incorrect|wrong|false)\b")
_WITHDRAWN = _pattern(
    r"<IT>(?:[은는이가] 정답이 아[니닙]| is(?: not|nt) the (?:correct |right )?answer|は正解では)",
    r"정답[은이] <IT>[이가] 아[니닙]",
    r"answer is(?: not|nt) <IT>",
    r"(?:잠깐|아니[,.]|다시 (?:보|생각)|\bwait|\bactually)[^\n]{0,30}?<IT>(?:[은는이가] (?:틀렸|아[니닙])| is wrong)",
)
(_NONE,) = _pattern(r"^<EDGE>(?:최종 |final )?<CUE> ?: ?(?:없음|정답 없음|알 수 없|모름|none\b|unknown|なし)")
(_ALSO,) = _pattern(r"<L>도 정답(?:입니|이다)")
(_LIST,) = _pattern(r"<L>")


class Claim(NamedTuple):
    at: int  # the mention's place in the outline
    rule: str


def _before(o: Outline, at: int) -> str:
    """The sentence up to a mention, with the line before if that line introduces it."""
    return _SENTENCE.split(o.text[max(at - 200, 0) : at].rstrip("\n -•"))[-1]


def _is_last(o: Outline, at: int) -> bool:
    return not _SENTENCE.search(o.text, at)


def _options(o: Outline, at: int) -> tuple[int, ...]:
    return o.mentions[o.text[at]].options


def _kind(o: Outline, at: int) -> str:
    return o.mentions[o.text[at]].kind


def _found(o: Outline, patterns: tuple[re.Pattern[str], ...], *, conditional: bool = False) -> list[int]:
    """The places at which `patterns` match a mention that is meant, not denied, supposed or passed by."""
    places = []
    for at in sorted({match.start("it") for pattern in patterns for match in pattern.finditer(o.text)})[-200:]:
        before = _before(o, at)
        if _DENIED.match(o.text, at + 1) or _UNSURE.match(o.text, at + 1) or _ASIDE.search(before):
            continue
        if bool(_IF.search(before) and not _FORCED.search(before)) == conditional:
            places.append(at)
    return places


def _answers(o: Outline, patterns: tuple[re.Pattern[str], ...], *, conditional: bool = False) -> list[int]:
    """`_found`, without those that only begin a longer phrase, as in "정답은 서울에 있는…"."""
    return [
        at
        for at in _found(o, patterns, conditional=conditional)
        if _CLOSED.match(o.text, at + 1)
        or re.match(r"[이가은는がは] ?(?:[가-힣 ]{0,14}답|正|答)", o.text[at + 1 : at + 20])
        or (_LIST.match(o.text, at) and not _discussed(o, at))
    ]


def _discussed(o: Outline, at: int) -> bool:
    rest = o.text[at + 1 : at + 200]
    return rest[:1] == "의" or (rest[:1] in "은는" and bool(_LIST.search(rest)))


def _agreed(o: Outline, places: list[int], rule: str) -> Claim | None:
    return Claim(places[-1], rule) if len({_options(o, at) for at in places}) == 1 else None


def _items(o: Outline) -> list[int]:
    """The mentions that begin a line."""
    return [match.start("it") for match in _ITEM.finditer(o.text)]


def _listed(o: Outline, at: int) -> bool:
    """Whether a mention that begins a line is an entry in a walk through the options."""
    items = [item for item in _items(o) if (_kind(o, item) == "text") == (_kind(o, at) == "text") or item == at]
    if at not in items or len(own := _options(o, at)) != 1:
        return False
    n = items.index(at)
    if n and _options(o, items[n - 1]) == (own[0] - 1,):
        # A list of all the options may be followed by the answer, but then the answer is not next in it.
        return n > 1 and own[0] > 1 and _options(o, items[n - 2]) == (own[0] - 2,) or own[0] == 1
    following = items[n + 1 : n + 2]
    return any(
        own == (0,) and _options(o, item) == (1,) and not _OTHERS.search(o.text, at, item) for item in following
    )


def _bare(o: Outline) -> Claim | None:
    if match := _ALONE.fullmatch(o.text):
        at = match.start("it")
        if "?" not in o.text:
            return Claim(at, "option-text" if _kind(o, at) == "text" else "label")
    return None


def _explicit(o: Outline) -> Claim | None:
    """The last of the ways to commit outright, so that a model may change its mind."""
    ways = (("corrected", _CORRECTED), ("chosen", _CHOSEN), ("stated", _STATED))
    claims = {at: rule for rule, patterns in ways for at in _answers(o, patterns) if not _listed(o, at)}
    # Letters beyond the labels are mostly variables and units, unless they are called the answer.
    claims = {at: rule for at, rule in claims.items() if _options(o, at) or rule == "stated"}
    claims = {
        at: rule for at, rule in claims.items() if rule != "corrected" or _kind(o, at) != "text" or _is_last(o, at)
    }
    if match := _ALONE.match(o.text, o.text.rfind("\n") + 1):
        at = match.start("it")
        line, heading = match[0], _before(o, at)
        lone = _kind(o, at) == "label" and line[0] not in "-•" and line[-1] not in ":?" and _options(o, at)
        if lone and not (claims and (_OTHERS.search(heading) or _ASIDE.search(heading))):
            walked = _listed(o, at) and (line[-1] in ".)" or o.text[at - 2] in o.mentions and _kind(o, at - 2) == "label")
            if not walked:
                claims.setdefault(at, "last-line")
    return Claim(*max(claims.items())) if claims else None


def _conclusion(o: Outline) -> Claim | None:
    judged = _found(o, _JUDGED)
    # Where several options are called true, the question asks for the one that is not.
    if not _agreed(o, judged, ""):
        judged = [at for at in judged[-1:] if _is_last(o, at) and not _ITEM.match(o.text, o.text.rfind("\n", 0, at) + 1)]
    places = [
        at
        for at in sorted(_found(o, _NAMED) + judged)
        if _options(o, at) and _SO.search(_before(o, at)) and (_LIST.match(o.text, at) or _is_last(o, at))
    ]
    if not places or _listed(o, places[-1]):
        return None
    item = _ITEM.match(o.text, o.text.rfind("\n", 0, places[-1]) + 1)
    if item and item.start("it") != places[-1] and _listed(o, item.start("it")):
        return None
    return Claim(places[-1], "conclusion")


def opening(o: Outline) -> Claim | None:
    if not (match := _OPENS.match(o.text)):
        return None
    at, more = match.start("it"), match["more"]
    kind, line = _kind(o, at), o.text.partition("\n")[0]
    if _DENIED.match(o.text, at + 1) or _UNSURE.match(o.text, at + 1):
        return None
    if _listed(o, at) and (kind != "label" or more or _ALONE.match(o.text, len(line) + 1)):
        return None
    if more:
        if (kind in ("text", "weak", "label") and more == " " and not _echoes(o, at)) or re.search(r"알겠|\?$", line):
            return None
        # The first label also begins lists, steps and initials, and "A:" may stand for "Answer:".
        finished = re.search(r"[다요.。)]$", line) and kind == "label" and more != ":"
        if _options(o, at) == (0,) and kind in ("weak", "label") and not (finished or _echoes(o, at)):
            return None
    return Claim(at, "opening")


def _echoes(o: Outline, at: int) -> bool:
    """Whether the words after a label are much like its option's, or are a word or two in its place."""
    mention = o.mentions[o.text[at]]
    line = o.source[mention.end : mention.end + 200].partition("\n")[0]
    if mention.kind == "text" or len(mention.options) != 1:
        return False
    words, key = squeeze(line).lstrip(".:,-"), o.keys[mention.options[0]]
    pairs = [words[n : n + 2] for n in range(min(len(words), len(key)) - 1)] or [words[:1]]
    translated = mention.kind == "label" and re.fullmatch(r"[.)] ?[^\W\d]+(?: [^\W\d]+)? *", line)
    return bool(translated) or 2 * sum(pair in key for pair in pairs) >= len(pairs)


def _own_line(o: Outline) -> Claim | None:
    places = [
        at
        for match in list(_ALONE.finditer(o.text))[-200:]
        if _options(o, at := match.start("it")) and (_LIST.match(o.text, at) or _is_last(o, at))
    ]
    if len(places) > 40:
        return _agreed(o, places, "own-line")
    places = [
        at
        for at in places
        if not _listed(o, at)
        and not (_OTHERS.search(before := _before(o, at)) or (_options(o, at) == (0,) and _REVIEW.search(before)))
    ]
    return _agreed(o, places, "own-line")


def _statement(o: Outline) -> Claim | None:
    def stands_out(at: int) -> bool:
        first = not _SENTENCE.search(o.text, 0, at) and not o.source[o.mentions[o.text[at]].start].isdigit()
        return first or _is_last(o, at) or _kind(o, at) == "both" or (_kind(o, at) == "label" and "것은" in _before(o, at))

    places = [at for at in _found(o, _NAMED) if _kind(o, at) != "weak" and stands_out(at) and not _listed(o, at)]
    places += [at for at in _found(o, _JUDGED) if _agreed(o, _found(o, _JUDGED), "") and stands_out(at)]
    places = [at for at in places if _options(o, at) and not o.text[at:].partition("\n")[0].endswith("?")]
    return _agreed(o, places, "statement") or _agreed(o, _found(o, _TICKED), "statement")


def _conditional(o: Outline) -> Claim | None:
    return _agreed(o, _answers(o, _STATED + _CHOSEN, conditional=True), "conditional")


def _option_text(o: Outline) -> Claim | None:
    match = _RESULT.search(o.text) or (None if _NEGATIVE.search(o.text) else _SUBJECT.match(o.text))
    if match and _kind(o, at := match.start("it")) in ("text", "both"):
        alone = match.re is _RESULT or len({m.options for m in o.mentions.values() if m.kind != "weak"}) == 1
        return Claim(at, "option-text") if alone else None
    return None


RULES: tuple[Callable[[Outline], Claim | None], ...] = (
    _bare, _explicit, _conclusion, opening, _own_line, _statement, _conditional, _option_text,
)  # fmt: skip


def simplified(o: Outline) -> Outline:
    """Without the options that are named only to be set aside: "A가 아니라 C" reads "C"."""
    return o.rewritten(_RULED_OUT.sub("", o.text))


def objection(o: Outline, at: int) -> str | None:
    """Why the mention that a rule took does not settle on one option, if it does not."""
    options = _options(o, at)
    if len(options) != 1:
        return "conflict" if _kind(o, at) == "conflict" else "ambiguous" if options else "no-such-option"
    for match in (_OR_AFTER.match(o.text, at + 1), _OR_BEFORE.search(o.text[max(at - 16, 0) : at])):
        if match and not (match["other"] and o.mentions[match["other"]].options in (options, ())):
            return "hedge"
    for pattern in _WITHDRAWN:
        if any(o.mentions[match["it"]].options == options for match in pattern.finditer(o.text, at + 1)):
            return "withdrawn"
    return "withdrawn" if _NONE.search(o.text, at) else "hedge" if _ALSO.search(o.text, at) else None


def before_cut(o: Outline, claim: Claim) -> Claim | None:
    """What stands of a cut-off reply whose latest word is `claim`, which is too weak to take."""
    stated = _answers(o, _STATED)
    earlier = Claim(stated[-1], "stated") if stated else opening(o)
    if earlier and (claim.rule == "last-line" or _options(o, earlier.at) == _options(o, claim.at)):
        return earlier
    return None
