"""Finds the free-text answer in a reply. A bare answer is left as llm-jp-eval would read it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from apieval.scoring import code
from apieval.scoring.parser import visible
from apieval.scoring.text_metrics import normalise
from apieval.types import Item, Reply


class Extracted(NamedTuple):
    text: str
    rule: str
    span: tuple[int, int]  # in the reply's text


# Full-width ASCII and carriage returns, folded one for one so that spans stay true.
_FOLD = {**{point + 0xFEE0: point for point in range(0x21, 0x7F)}, 0x3000: " ", 0x0D: " ", 0x2212: "-"}
_ANSWER = r"(?:最終的?な?)?(?:答え?|[回解]答|正解|応答|要約文?|翻訳|類似度|判定|(?:final )?answer)"
_MARKER = re.compile(
    rf"(?:^|(?<=[。、 ]))[*_]{{0,2}}{_ANSWER}[*_ ]{{0,3}}:(?:\*\*(?=\s)|\*\*(?![^\n]*\*\*))?"
    rf"|^(?:#+ ?|\*\*|【){_ANSWER}(?:】|[* ]*$)|<answer>",
    re.IGNORECASE | re.MULTILINE,
)
_STATED = re.compile(rf"{_ANSWER}(?:は| is\b)[、,: ]*([^。\n]+)", re.IGNORECASE)
_FENCE = re.compile(r"^ *```([\w+-]*) *\n(.*?)(?:^ *```|``` *$|\Z)", re.DOTALL | re.MULTILINE)
_PARAGRAPH = re.compile(r"\S.*(?:\n *\S.*)*")
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*|\\boxed\{([^{}\n]+)\}")
_COPULA = r"(?:です|でした|[にと]なります)"
_POLITE = re.compile(r"(?:です|ます|ました|ません|ください|しょう)[。!]?\s*\Z")
_LEAD_IN = re.compile(
    r"(?:\s*(?:(?:はい、)?(?:承知|了解|かしこまり|わかりました|もちろん)[^。!\n]{0,12}[。!] *\n"
    r"|(?:[^\n]{0,80}[、はをに。])?(?:以下|次)[のにがは][^\n]{0,60}す。 *\n|[^\n]{1,120}:[* ]*\n|#+ [^\n]*\n))+"
)
_BULLET = re.compile(r"^ *(?:[-*•] +|・|\d+\. +)", re.MULTILINE)
_NEXT_QUESTION = re.compile(r"\n(?:### ?(?:入力|指示): *\n|(?:質問|問題|前提|文章|文1):)")
_NUMBER = r"-?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:/\d+)?"
_SCALE = re.compile(
    r"0(?:\.0)? ?(?:から|[~〜-]|to) ?5(?:\.0)?|5(?:\.0)?(?:点満点|点中|段階)|(?:/|out of) ?5(?:\.0)?"
)
_DENIAL = re.compile(
    r"[*」』\"'` ]*(?:\([^()\n]*\))?[*」 ]*(?:で[はも]?な|で[はも]あり|じゃな|と[はも][言い]え|に[はも]な)"
)
_THEREFORE = re.compile(
    r"したがって|従って|よって|ゆえに|以上(?:より|から|の)|結論|\b(?:therefore|thus)\b", re.IGNORECASE
)


def _found(match: re.Match[str], rule: str, group: int = 0) -> Extracted:
    return Extracted(match[group], rule, match.span(group))


def _emphasised(text: str, start: int, end: int) -> list[Extracted]:
    return [_found(match, "emphasis", match.lastindex or 0) for match in _BOLD.finditer(text, start, end)]


def _places(text: str, start: int, end: int, cot: bool) -> Iterator[Extracted]:
    """Where a label or a number may stand, the most explicit place first."""
    for stated in list(_STATED.finditer(text, start, end))[-1:]:
        yield _found(stated, "statement", 1)
    lines = [_found(line, "line") for line in re.compile(r"\S.*").finditer(text, start, end)]
    for line in lines[-1:] if cot else lines[:1] + lines[-1:]:
        if len(re.sub(r"\(.*\)|\W", "", line.text)) <= 16 and not _BULLET.match(line.text):
            yield line
    for conclusion in list(_THEREFORE.finditer(text, start, end))[-1:]:
        yield Extracted(text[conclusion.end() : end], "conclusion", (conclusion.end(), end))
    yield Extracted(text[start:end], "prose", (start, end))
    yield from (line._replace(rule="prose") for line in lines[-1:])


def _values(text: str, start: int, end: int, item: Item, similarity: bool) -> list[Extracted]:
    """The labels or numbers that a stretch of text puts forward."""
    if item.labels:
        labels = {normalise(label).lower(): label for label in item.labels}
        choices = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        # Not part of a word, a decimal, a count or a numbered step; and "no" is not a label in "no idea".
        pattern = (
            rf"(?<![a-z\d.-])(?<!not )(?!no [a-z]|\d[つ人個回番]|\d\. \S)(?ai:{choices})(?![a-z\d-]|\.\d)"
        )
        mentions = re.compile(pattern, re.IGNORECASE).finditer(text, start, end)
        found = [Extracted(labels[match[0].lower()], "", match.span()) for match in mentions]
    else:
        stretch = text[start:end]
        if similarity:
            stretch = _SCALE.sub(lambda scale: " " * len(scale[0]), stretch)
        after = stretch.rfind("=") + 1  # of a calculation, only its result
        found = [
            Extracted(match[0].replace(",", ""), "", (start + match.start(), start + match.end()))
            for match in re.compile(rf"(?<![\d.文]){_NUMBER}(?!つの文)").finditer(stretch, after)
        ]
    return [value for value in found if not _DENIAL.match(text, value.span[1], end)]


def _one_value(text: str, places: Iterator[Extracted], item: Item, similarity: bool) -> Extracted | None:
    for place in places:
        values = _values(text, *place.span, item, similarity)
        bold = [
            value
            for part in _emphasised(text, *place.span)
            for value in _values(text, *part.span, item, similarity)
        ]
        aside = text.find("(", *place.span)
        for candidates in (
            values,
            bold,
            [value for value in values if value.span[1] <= aside and place.rule != "prose"],
        ):
            if len({value.text for value in candidates}) == 1:
                return candidates[-1]._replace(rule=place.rule)
    return None


def _phrase(text: str, block: Extracted, item: Item) -> Extracted:
    """The short answer within a sentence about it."""
    start, end = block.span
    if verdict := re.compile(r"[*「]*(yes|no)[*」]*(?:です)? *[。、,(\n]", re.IGNORECASE).match(
        text, start, end
    ):
        return _found(verdict, "statement", 1)
    bold = _emphasised(text, start, end)
    said = [part for part in bold if re.compile(rf"[*}}」』 ]*{_COPULA}").match(text, part.span[1])]
    if len(said or bold) == 1:
        return (said or bold)[0]
    sentence = re.compile(rf"([^。\n]+?) *{_COPULA}(?:[。!]| *$)", re.MULTILINE).match(text, start, end)
    if not sentence:
        line = text[start:end].split("\n")[0]
        explained = block.rule == "marker" or _POLITE.search(block.text)
        return (
            Extracted(line, block.rule, (start, start + len(line)))
            if explained and not _BULLET.match(line)
            else block
        )
    # "X は Y です" answers with Y where X repeats the question or names the answer.
    asked = normalise(item.question) + "答え 正解 回答 解答 それ"
    topics = re.compile(r"(?<=(..))は[、, ]*(?=.)").finditer(text, start, sentence.end(1))
    start = max((topic.end() for topic in topics if topic[1] in asked), default=start)
    return Extracted(text[start : sentence.end(1)], "statement", (start, sentence.end(1)))


def _program(text: str, start: int, end: int, item: Item) -> Extracted | None:
    """The last block that defines the function under test, since later ones tend to show its use."""
    blocks = [_found(fence, "fence", 2) for fence in _FENCE.finditer(text, start, end)]
    tested = {code.entry_point(item)} if code.entry_point(item) else set(re.findall(r"(\w+) *\(", item.tests))
    defining = [block for block in blocks if tested.intersection(re.findall(r"def (\w+)", block.text))]
    if blocks := [block for block in defining[-1:] or blocks if block.text.strip()]:
        return blocks[0]
    for marker in list(re.compile(rf"^[*# ]*{_ANSWER}[:：*]+ *\n?", re.MULTILINE).finditer(text, start, end))[
        -1:
    ]:
        start = marker.end()
    # Unfenced code runs from its first line to the first line of Japanese prose.
    unfenced = re.compile(r"^(?: +\S|[a-z@#]).*(?:\n(?![^\x00-\x7f]|```).*)*", re.MULTILINE).search(
        text[start:end]
    )
    return unfenced and Extracted(unfenced[0], "plain", (start + unfenced.start(), start + unfenced.end()))


def _block(text: str, start: int, end: int, rule: str, whole: bool) -> Extracted | None:
    """The answer's own lines, without a lead-in, a fence or the remarks after them."""
    if (lead_in := _LEAD_IN.match(text, start, end)) and text[lead_in.end() : end].strip():
        start, rule = lead_in.end(), "lead-in" if rule == "plain" else rule
    paragraphs = list(_PARAGRAPH.finditer(text, start, end))
    if not paragraphs:
        return None
    start, stop = paragraphs[0].span()
    fence = _FENCE.search(text, start, end)
    if fence and (fence.start() <= start or _POLITE.search(text[start : fence.start()])):
        return _found(fence, "fence", 2)
    for paragraph in paragraphs[1:] if whole and rule != "plain" else ():
        if _POLITE.search(paragraph[0]) or re.match(r"[*#(※]|---|説明|解説|理由|補足|注", paragraph[0]):
            break
        stop = paragraph.end()
    return Extracted(text[start:stop], rule, (start, stop))


def extract(reply: Reply, item: Item, *, cot: bool, metric: str) -> Extracted | None:
    start, end = visible(reply.text)
    cut = reply.stop == "length"
    if reply.stop == "refusal":
        return None
    if metric == code.METRIC:
        found = _program(reply.text.replace("\r\n", " \n"), start, end, item)
        if not found or (cut and (cot or found.span[1] >= end)):
            return None
        return found._replace(text=reply.text[slice(*found.span)].replace("\r\n", "\n").rstrip())

    text = reply.text.translate(_FOLD)
    first = _PARAGRAPH.search(text, start, end)
    if not first:
        return None
    # A completion model answers, then makes up the next question and answers that too.
    invented = _NEXT_QUESTION.search(text, first.start(), end)
    before = text[start : invented.start()].strip() if invented else ""
    if invented and not cot and ("###" in invented[0] or not re.search(r"[。:\n]|^[#*]", before)):
        end, cut = invented.start(), False
    markers = list(_MARKER.finditer(text, start, end))
    if markers:
        start = markers[-1].end()
        end = closing if (closing := text.find("</answer>", start, end)) >= 0 else end
    elif cot and cut:
        return None
    whole = metric not in ("exact_match", "char_f1") or item.subject == "wiki_reading"
    block = _block(
        text, start, end, "marker" if markers else "plain", whole and metric not in ("pearson", "spearman")
    )
    if not block:
        return None
    if block.text.strip() in item.labels and not (cot and not markers and text[block.span[1] : end].strip()):
        return block._replace(text=block.text.strip())
    if cut and (block.span[1] >= end or (not markers and _POLITE.search(block.text))):
        return None  # cut off within the answer, or while still talking its way to one

    similarity = metric in ("pearson", "spearman")
    if item.labels or similarity or (metric == "exact_match" and re.fullmatch(_NUMBER, item.reference)):
        line = block.text.split("\n")[0]
        own = Extracted(line, block.rule, (block.span[0], block.span[0] + len(line)))
        bare = not cot and re.fullmatch(_NUMBER, line.strip())
        places = [own] if markers or bare else []
        if not cut and not bare:
            places += _places(text, start, end, cot)
        if value := _one_value(text, iter(places), item, similarity):
            return value
        # A word that is no label is an answer out of choice. Prose that settles on nothing is no answer.
        word = len(line) <= 30 and not _POLITE.search(line) and (markers or block.text == line)
        return own._replace(text=normalise(line)) if word and not similarity and not cut else None

    if cot and not markers and text[block.span[1] : end].strip() and block.rule != "fence":
        stated = list(_STATED.finditer(text, start, end))
        last = (
            _found(stated[-1], "statement", 1)
            if stated
            else _found(list(_PARAGRAPH.finditer(text, start, end))[-1], "conclusion")
        )
        block = last
    elif not whole and not markers and _POLITE.search(block.text):
        block = next((_found(stated, "statement", 1) for stated in _STATED.finditer(text, start, end)), block)
    if not whole:
        block = _phrase(text, block, item)
    answer = reply.text[slice(*block.span)].replace("**", "")
    if metric == "set_f1" or len(_BULLET.findall(answer)) > 1:
        answer = _BULLET.sub("", answer)
    answer = "\n".join(line.strip() for line in answer.split("\n") if line.strip())
    return block._replace(text=answer) if answer else None
