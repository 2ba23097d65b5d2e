"""Escapes users' and models' text for LaTeX, so that it shows as it was written and can run no command."""

import re
import unicodedata

from apieval.reporting.console import single_line

_ESCAPES = str.maketrans(
    {sign: f"\\{sign}" for sign in "#$%&_{}"}
    | {sign: f"{{{sign}}}" for sign in "[*`"}  # they would extend the row's end, or join into a ligature
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\symbol{34}}"}
)
_BEFORE_HYPHEN = re.compile("-(?=-)")  # two hyphens would be set as a dash
# TeX drops a character that its font lacks, or stops at it. \apievalchar takes its number, the character for
# xelatex to look for in two fonts, and what pdflatex is to set.
FONTS = r"""% A character that no font has is shown by its number.
% To try another font, define \apievalfont before this file.
\ifdefined\XeTeXversion
\ifdefined\apievalfont\else\ifdefined\IfFontExistsTF
\IfFontExistsTF{Noto Sans CJK JP}{\newfontfamily\apievalfont{Noto Sans CJK JP}}{}\fi\fi
\providecommand{\apievalfont}{}
\providecommand{\apievalchar}[3]{{\XeTeXinterchartokenstate=0 \iffontchar\font"#1 \else\apievalfont\fi
\iffontchar\font"#1 #2\else[U+#1]\fi}\allowbreak}
\fi
\providecommand{\apievalchar}[3]{#3\allowbreak}"""
_BEYOND_LATIN = re.compile("[^\0-\x7fÀ-ÏÑ-ÖØ-Ýß-ïñ-öø-ýĀ-ăĆ-ďĒ-ėĚ-ģĪ-ĭİŃ-ňŌ-ťŨ-űŹ-ž가-힣–—]")
_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA LETTER", "HANGUL LETTER")
_SIGNS = "•₩"  # that LaTeX itself knows
_UNKNOWN_TO_PDFLATEX = "ÐÞðþŊŋđ˛ː∼≪≫⊙"  # though they are in the Korean standard
_LONG_WORD = re.compile(r"(?<=[!-~]{24})(?=[!-~]{6})")  # where a line may break inside a hash or an address
_BREAK = "\ue000"  # stands for such a place while the text is escaped
# In a typewriter font these have their own glyphs only by number.
_LITERAL = {sign: rf"\symbol{{{ord(sign)}}}" for sign in '\\{}_^~#$%&<>|"'} | {
    "`": r"\textasciigrave{}",
    "'": r"\textquotesingle{}",
    "-": "-{}",
    ",": ",{}",
    " ": "\\ ",
    _BREAK: r"\allowbreak{}",
}
TAB = 4


def plain(text: str) -> str:
    """Escapes text as one line. Like all that this file writes, it may need FONTS before it."""
    return with_fonts(escaped(text))


def breakable(text: str) -> str:
    """Escapes running text, in which a line may break inside a long word."""
    marked = escaped(_LONG_WORD.sub(_BREAK, text.replace(_BREAK, "")))
    return with_fonts(marked.replace(_BREAK, r"\allowbreak{}"))


def literal(line: str) -> str:
    """Escapes a line for a typewriter font, and keeps its spaces."""
    marked = _LONG_WORD.sub(_BREAK, unicodedata.normalize("NFC", line).expandtabs(TAB))
    return with_fonts(marked.translate(str.maketrans(_LITERAL)))


def escaped(text: str) -> str:
    return _BEFORE_HYPHEN.sub("-{}", single_line(text).translate(_ESCAPES))


def with_fonts(latex: str) -> str:
    """Wraps each character that the usual fonts may lack in the macro that FONTS defines."""
    return _BEYOND_LATIN.sub(lambda found: _character(found[0]), latex)


def _character(character: str) -> str:
    """Writes one character. kotex has those of the Korean standard, but xelatex takes signs from the Latin font."""
    is_standard = len(character.encode("euc-kr", "ignore")) == 2
    if is_standard and unicodedata.name(character, "").startswith(_SCRIPTS):
        return character
    number = f"{ord(character):04X}"
    is_known = (is_standard or character in _SIGNS) and character not in _UNKNOWN_TO_PDFLATEX
    in_pdflatex = character if is_known else f"[U+{number}]"
    return rf"\protect\apievalchar{{{number}}}{{{character}}}{{{in_pdflatex}}}"
