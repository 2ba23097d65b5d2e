"""Removes Markdown, LaTeX, JSON and HTML marks from a text, and folds widths and forms."""

import re
import unicodedata

from apieval.grading.thinking import Span

BOX = "\u2610"  # stands where \boxed did
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩"

# Private-use characters are hidden too, because an outline uses them for mentions.
_HIDDEN = re.compile(r"~~[^~\n]{1,200}~~|<(del|strike|s)>[^<\n]{1,200}</\1>|[\ue000-\ue00f]")
# Any character but plain text starts a mark, and says how that goes on. Written so, it scans several times faster.
_MARK = re.compile(
    r"[^\n !%&()+-;=-\[\]a-z|^가-힣ㄱ-ㅣ一-鿿①-⑩·\ue000-\ue00f]"
    r"(?:(?<=\\)(?:[nt](?![a-z])|[A-Za-z]{1,20}|[^\n])|(?<=\})\{"
    r"|(?<=<)(?:/?[A-Za-z_]{2,16} ?/?|/?[biups]|/?정답|\|\w{1,20}\|)>"
    r"|(?<=[\u1100-\u1112])[\u1161-\u1175][\u11a8-\u11c2]?|(?<=[ぁ-ヿ])[\u3099\u309a]"
    r"|(?<=[*`$#_{}\"'])(?<!\d\*(?=\d))(?<![A-Z]#)[*`$#{}\"']*|(?<![<~ぁ-ヿ*#]))"
)
_ANSWER_TAGS = ("answer", "final_answer", "final", "result", "정답")
_REPLACEMENTS = {
    **dict.fromkeys("“”‘’「」『』《》〈〉«»\ufe0f\ufffd\r", ""),
    **dict.fromkeys(("\\n", "\\\\", "<br>", "</p>", *(f"</{tag}>" for tag in _ANSWER_TAGS)), "\n"),
    **dict.fromkeys((f"<{tag}>" for tag in _ANSWER_TAGS), "\nanswer: "),
    **dict.fromkeys(("_", "\t", "\\t", "\\ ", "\\quad"), " "),
    **dict.fromkeys(("\\boxed", "\\fbox", "\\framebox", "<|begin_of_box|>"), BOX),
    **dict.fromkeys("【〔", "["),
    **dict.fromkeys("】〕", "]"),
    **{chr(ord(first) + n): CIRCLED[n] for first in "❶➀➊⓵" for n in range(10)},
    # A consonant that stands alone has two encodings, and keyboards type the second.
    **{unicodedata.normalize("NFKC", letter): letter for letter in "ㄱㄲㄴㄷㄸㄹㅁㅂㅃㅅㅆㅇㅈㅉㅊㅋㅌㅍㅎ"},
    **{"}{": "/", "⁄": "/", "−": "-", "–": "-", "∼": "~", "、": ",", "²": "^2", "³": "^3", "㎠": "cm^2", "㎡": "m^2"},
    **{"\\times": "×", "\\approx": "≈", "\\%": "%", "\\sqrt": "√", "\\pi": "π", "\\therefore": "∴"},
}


def visible(text: str) -> str:
    """The text with spaces in place of what is struck out."""
    return _HIDDEN.sub(lambda hidden: " " * len(hidden[0]), text)


def plain(text: str) -> str:
    """The text without its marks."""
    return _MARK.sub(_replacement, text)


def lowered(text: str) -> str:
    """The text in lower case, with each character in its place. One letter would otherwise grow to two."""
    return text.replace("İ", "i").lower()


def locate(text: str, span: Span) -> Span:
    """Where a span of `plain(text)` is in `text`."""
    start, end = span
    shrunk = 0  # how much shorter the plain text is, so far
    for mark in _MARK.finditer(text):
        at, size = mark.start() - shrunk, len(_replacement(mark))
        if at >= span[1]:
            break
        shrunk += len(mark[0]) - size
        if at <= span[0]:
            start = span[0] + shrunk if at + size <= span[0] else mark.start()
        end = max(span[1] + shrunk, mark.end())
    return start, end


def _replacement(found: re.Match[str]) -> str:
    mark = found[0]
    if (known := _REPLACEMENTS.get(mark.lower())) is not None:
        return known
    if mark[0] <= "~" or unicodedata.category(mark[0]) == "Cf":
        return ""
    return unicodedata.normalize("NFKC", mark)[:5]
