"""Finds the translation in a reply. A bare one is left as llm-jp-eval would read it: up to the first blank line.

A translation can say anything, so words alone do not mark a line as the model's own. They do where the source and
the reference have no such words, or where the line is not in the language that was asked for.
"""

import re
from dataclasses import dataclass
from functools import cached_property

from apieval.grading.text.answers import Extracted
from apieval.grading.thinking import Span, answer_span
from apieval.types import Item, Reply

LONGEST_LEAD_IN = 200  # characters

_OPENING_QUOTES = tuple('"“「『')
_SCRIPTS = [re.compile(letters) for letters in ("[ぁ-ヿ一-鿿]", "[A-Za-z]", "[가-힣]")]
_LINE = re.compile(r"\S(?:.*\S)?")
_ANSWER = r"(?:最終的?な?)?(?:答え?|[回解]答|正解)|(?:final )?answer"
_TRANSLATION = r"(?:英語|日本語)?の?(?:翻訳|[英和]訳|訳)(?:文|結果)?|(?:(?:English|Japanese|final) )?translation"


def _label(names: str) -> str:
    """As in "Translation:", "**英訳：**", "【翻訳】", or a heading."""
    return rf"[#*_ ]{{0,6}}(?:(?:{names})(?: ?[(（][^()（）]{{1,20}}[)）])?[*_]*(?: ?[:：]\**|\r?$)|【(?:{names})】\**)"


# Marks that stand before a translation.
_LABEL = re.compile("(?i)" + _label(f"{_ANSWER}|{_TRANSLATION}|応答|出力|output|英語|日本語|English|Japanese") + r"\s*")
_FINAL = re.compile(rf"(?im)(?:^|(?<=。)|(?<=\. )){_label(_ANSWER)}")
_MARKER = re.compile(rf"(?im)^{_label(_TRANSLATION)}(?=[\s*]*(.*))")
_TAGGED = re.compile(r"(?s)<(answer|translation)>(.*?)(?:</\1>|\Z)")
_SOURCE_LABEL = re.compile(r"(?i)[#* 【]{0,6}(?:原文|入力|original|source)(?: text)?[*】:： ]*")

# The model's own lines.
_COURTESY = re.compile(
    r"(?i)(?:はい|(?:はい、?)?(?:(?:承知|了解)(?:いたしました|しました|です)|かしこまりました|[わ分]かりました"
    r"|もちろん(?:です)?))[。！!]"
    r"|(?:sure(?: thing)?|certainly|of course|okay|absolutely)(?:[.!]|[,.!] (?:I can help|I['’]d be|here).{0,40})"
)
_TALK = re.compile(
    r"(?i)translation|^\W*translat|(?:^this|sentence|text|phrase) (?:\w+ ){0,2}translate[sd]|(?:me|to|ll) translate\b"
    r"|翻訳|[英和語の]訳|訳(?:文|す|せ|しま)|語に(?:変換)?しました|번역|^答えは"
)
_BRACKETED = re.compile("[(（][^()（）]*[)）]?")  # a gloss within a translation is no talk
_ANNOUNCES = re.compile(r"#+ .*|.*[:：]\**|(?:以下|下記|次の).{0,15}す。")
_FRAME = re.compile(r"```[\w-]*|-{3,}|</answer>")
_REMARK = re.compile(
    r"(?i)[#*(（【 ]*(?:※|(?:notes?|explanation|注意?|訳注|補足|解説|説明)\**(?:[:：】]|$)|以上です。$|let me know if)"
    r"|### ?(?:入力|指示)"  # a completion model goes on to make up the next question
)

# In a source or a reference, these make such lines a likely part of the translation.
_OF_TRANSLATING = re.compile("(?i)translat|interpret|訳|答え")
_POINTS_ON = re.compile(r"(?im)[:：]\**$|\bhere(?: is|['’]s)|below|follow|以下|下記|次の(?:通り|とおり|よう)")
_ENDS_IN_BRACKET = re.compile("[)）][.。]?$")

# What shares a line with the translation.
_BULLET = re.compile(r"(?:[-*•]|\d\.) +")
_SAID_IN_QUOTES = re.compile(r"[^「\"“]+[「\"“](.+)[」\"”](?:[.。]|[とにで].{0,12})?")
_SAID_AFTER = re.compile(r".+?(?:[:：]\**|(?:通り|とおり)です。) *(\S.*)")
_ASIDE = re.compile(r"(?<=[。！？.!?」\"*]) ?[(（][^()（）]+[)）]\Z")
_EMPHASIS = re.compile(r"(?s)(?:> ?)?(?:\*\*([^*]+)\*\*|`+([^`]+)`+|(.+))")
_FIRST_BOLD = re.compile(r"\*\*([^*]+)\*\* (?:[(（]|[-–—] )")
_QUOTED = re.compile(r'「((?:[^「」]|「[^「」]*」)+)」|"([^"]+)"|“([^“”]+)”')


@dataclass(frozen=True)
class _Task:
    """What a true translation of the source may look like."""

    source: str
    reference: str

    def has(self, words: re.Pattern[str]) -> bool:
        return bool(words.search(self.source) or words.search(self.reference))

    def opens_with(self, words: re.Pattern[str]) -> bool:
        return bool(words.match(self.source) or words.match(self.reference))

    @cached_property
    def script(self) -> re.Pattern[str]:
        """A letter of the language that was asked for."""
        return max(_SCRIPTS, key=lambda each: len(each.findall(self.reference)) - len(each.findall(self.source)))

    def is_talk(self, words: str) -> bool:
        """Whether the model is speaking of its own translation."""
        if len(words) > LONGEST_LEAD_IN or not _TALK.search(_BRACKETED.sub("", words)):
            return False
        return not self.has(_OF_TRANSLATING) or (bool(_POINTS_ON.search(words)) and not self.has(_POINTS_ON))

    def is_remark(self, words: str) -> bool:
        return bool(_REMARK.match(words)) and not self.opens_with(_REMARK)

    def is_repeated_in(self, line: str) -> bool:
        label = _SOURCE_LABEL.match(line) or _LABEL.match(line)
        return line[label.end() if label else 0 :].strip('>*"“”「」 ') == self.source.strip('"“”「」')


def extract(reply: Reply, item: Item, *, cot: bool) -> Extracted | None:
    """None if the reply gives no translation, or was cut off within it."""
    task, cut_off = _Task(item.question.strip(), item.reference), reply.stop == "length"
    start, end = answer_span(reply.text) or (0, 0)
    text = reply.text[:end]
    if marked := _marked(text, start, task, may_be_draft=cot and cut_off):
        start, end = marked
    lines = list(_LINE.finditer(text, start, end))
    if not lines:
        return None
    first, *others = _candidates(lines, task)
    if cot and not marked and (cut_off or others):
        return None  # reasoning, with nothing to say which part is the translation
    line = lines[first]
    if _FRAME.fullmatch(line[0]) or (_LABEL.fullmatch(line[0]) and not task.opens_with(_LABEL)):
        return None
    inner = _within(line, task)
    rule = "marker" if marked or inner else "lead-in" if first else "plain"
    start, stop = inner or line.span()
    if rule != "plain" and (bullet := _BULLET.match(text, start, stop)) and not task.opens_with(_BULLET):
        start = bullet.end()  # the first of several versions
    elif stop == line.end():
        stop = _paragraph_end(text, lines[first:], task)
    if cut_off and not (reply.text[stop:].strip() and task.script.search(text, start, stop)):
        return None
    start, stop = _unframed(text, start, stop, task, introduced=rule != "plain")
    return Extracted(text[start:stop].replace("\r\n", "\n"), rule, (start, stop))


def _marked(text: str, start: int, task: _Task, *, may_be_draft: bool) -> Span | None:
    """Where the reply says that its translation is. The last mark counts, as drafts come before it."""
    if tagged := list(_TAGGED.finditer(text, start)):
        return tagged[-1].span(2)
    marks = [] if task.has(_FINAL) else list(_FINAL.finditer(text, start))
    if not (marks or may_be_draft):
        marks = [mark for mark in _MARKER.finditer(text, start) if task.script.search(mark[1])]
    return (marks[-1].start(), len(text)) if marks else None


def _candidates(lines: list[re.Match[str]], task: _Task) -> list[int]:
    """The lines that are not the model's own, or else the last before its remarks."""
    last = next((at - 1 for at in range(1, len(lines)) if task.is_remark(lines[at][0])), len(lines) - 1)
    left = [at for at in range(last + 1) if not _introduces(lines[at], task)]
    return [at for at in left if task.script.search(lines[at][0])] or left or [last]


def _introduces(line: re.Match[str], task: _Task) -> bool:
    words = line[0]
    if any(frame.fullmatch(words) for frame in (_LABEL, _FRAME, _SOURCE_LABEL)) or task.is_repeated_in(words):
        return True
    if _COURTESY.fullmatch(words) and not task.opens_with(_COURTESY):
        return True
    if _ANNOUNCES.fullmatch(words) and not task.has(_POINTS_ON):
        return True
    return task.is_talk(words) and not _within(line, task)


def _within(line: re.Match[str], task: _Task) -> Span | None:
    """The translation, in a line that starts with a label, the source or a lead-in."""
    text, (start, end) = line.string, line.span()
    if (label := _LABEL.match(text, start, end)) and not task.opens_with(_LABEL):
        return label.end(), end
    if line[0].rstrip("*").endswith((":", "：")):
        return None
    before, source, after = line[0].partition(task.source or "\n")
    quotes_source = bool(source) and before.endswith(_OPENING_QUOTES)
    if quotes_source:
        start = end - len(after[1:])
    said = (pattern.fullmatch(text, start, end) for pattern in (_SAID_AFTER, _SAID_IN_QUOTES))
    for found in filter(None, said):
        around = text[line.start() : found.start(1)] + text[found.end(1) : end]
        if (quotes_source or task.is_talk(around)) and task.script.search(found[1]):
            return found.span(1)
    return None


def _paragraph_end(text: str, lines: list[re.Match[str]], task: _Task) -> int:
    end = lines[0].end()
    for line in lines[1:]:
        changes_language = task.script.search(lines[0][0]) and not task.script.search(line[0])
        is_own = _FRAME.fullmatch(line[0]) or task.is_remark(line[0]) or task.is_talk(line[0])
        if changes_language or is_own or text.count("\n", end, line.start()) > 1:
            break
        end = line.end()
    return end


def _unframed(text: str, start: int, stop: int, task: _Task, *, introduced: bool) -> Span:
    """Without a closing note or reading, emphasis, or the model's own quotation marks."""
    if introduced and (bold := _FIRST_BOLD.match(text, start, stop)):
        return bold.span(1)
    aside = _ASIDE.search(text, start + 1, stop)
    is_own = aside and (_REMARK.match(aside[0]) or not task.script.search(aside[0]))
    if aside and is_own and not task.has(_ENDS_IN_BRACKET):
        stop = aside.start()
    quotes_are_frame = introduced and not task.source.startswith(_OPENING_QUOTES)
    for frame in (_EMPHASIS, _QUOTED) if quotes_are_frame else (_EMPHASIS,):
        if framed := frame.fullmatch(text, start, stop):
            start, stop = framed.span(framed.lastindex or 0)
    return start, stop
