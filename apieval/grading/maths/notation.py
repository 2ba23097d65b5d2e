"""One spelling for the many ways to typeset an answer."""

import re
import unicodedata
from functools import lru_cache

_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
_SUPERSCRIPTS = re.compile("[⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻ⁿ]+")
_SUBSCRIPTS = re.compile("[₀-₉]+")
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_SYMBOLS = str.maketrans(
    {"−": "-", "–": "-", "—": "-", "⁄": "/", "×": r" \times ", "·": r" \cdot ", "⋅": r" \cdot ", "÷": r" \div "}
    | {"π": r"\pi ", "θ": r"\theta ", "α": r"\alpha ", "β": r"\beta ", "∞": r"\infty ", "±": r"\pm "}
    | {"≤": r" \le ", "≥": r" \ge ", "≠": r" \ne ", "≈": r" \approx ", "≒": r" \approx ", "≡": "=", "′": "'"}
    | {"∪": r" \cup ", "∩": r" \cap ", "∈": r" \in ", "∅": r"\emptyset ", "√": r"\sqrt ", "、": ",", "。": ""}
)
FUNCTIONS = r"(?:sqrt|pi|(?:arc)?(?:sin|cos|tan|sec|csc|cot)h?|log|ln|exp)"
_GROUP = r"\{((?:[^{}]|\{[^{}]*\})*)\}"
_ELLIPSIS = r" ?(?:\\[lc]?dots|\.{3})$"
_PARENTHESES = r"\(((?:[^()]|\([^()]*\))*)\)"

# In order: each rule may rely on those above it.
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"<<[^<>]*>>", ""),  # the calculator notes of GSM8K, which models imitate
        (r"\\\\(?=[a-z]{3}|[(\[\])])", r"\\"),  # escaped twice, as in JSON
        (r"\\\(([^()]*)\\\)(?=\^)", r"(\1)"),  # some keys use the delimiters of maths as brackets
        (r"(?<=[\w)])\*\*(?=[0-9(])", "^"),
        (r"(?<!\\)\\[()\[\]]|\\?[$₩€£¥]|\*\*|__|[`\"“”‘’]", ""),
        (r"\\(?:begin|end)\{(?:align|equation|gather)[a-z]*\*?\}|&(?= ?=)", ""),
        (r"\\(?:left|right|[bB]igg?[lr]?|displaystyle|textstyle|[lL]arge|rm|bf|therefore)(?![a-zA-Z])|∴", ""),
        (r"\\(?:text)?color\{\w*\}|\\!", ""),
        (r"(?<=[0-9])(?:\{,\}|,?\\,)(?=[0-9]{3}(?![0-9]))", ","),
        (r"\{\.\}", "."),
        (r"(?<=[0-9]) ?(?:~|\\sim) ?(?=[0-9])", "∼"),  # a range, and no space
        (r"(?<=[0-9]) 대 (?=[0-9])", ":"),
        (r"(?<!\\)\\[,;: ]|\\q?quad|~|\s", " "),
        (r"\\[dtc]frac", r"\\frac"),
        (r"\\[dt]binom", r"\\binom"),
        (r"\\(l|g|n)eq(?:slant)?(?![a-z])", r"\\\1e "),
        (r"<=", r"\\le "),
        (r">=", r"\\ge "),
        (r"\\equiv", "="),
        (r"\\(?:simeq|fallingdotseq)", r"\\approx"),
        (r"\\varnothing", r"\\emptyset"),
        (r"\\(?=[%*])", ""),
        (r"\^ ?\{? ?\\circ(?: ?\})?|\\degree", "°"),
        (rf"\\(?:boxed|fbox|mathbf|boldsymbol|bm|underline) ?{_GROUP}", r"\1"),
        (r"\\textcircled\{([1-9])\}", r"(\1)"),
        (r"\\dot\{([0-9])\}(?:([0-9]*)\\dot\{([0-9])\})?", r"\\overline{\1\2\3}"),  # as Korean schools write it
        (r"(\.[0-9]{0,6}?)([0-9]{1,6}?)\2{2,}" + _ELLIPSIS, r"\1\\overline{\2}"),
        (r"(\.[0-9]+)" + _ELLIPSIS, r"\1"),
        (r"\\(?:text|mathrm) ?\{([ei])\}", r" \1"),
        # Only its upright type tells such a unit from a variable.
        (r"(?<=[0-9]) *\\(?:text|mathrm) ?\{ ?(?:[shNJWVAK]|k[NJWV]|Hz|Pa)\}$", ""),
        (r"(?<![a-z])([cmk]m|(?<=[0-9] )m)([23])(?![0-9.])", r"\1^{\2}"),  # from ㎠, or typed so
        (rf"\\(?:text(?:bf|it|rm|normal)?|math(?:rm|it|sf)|mbox|operatorname) ?{_GROUP}", r" \1"),
        (r"(?<![가-힣])루트 ?", r"\\sqrt "),
        (r"(?<![가-힣])파이(?![가-힣])", r"\\pi "),
        (r"무한대|(?i:infinity)", r"\\infty "),
        (rf"(?<![\\a-zA-Z])({FUNCTIONS})(?![a-zA-Z])", r"\\\1"),
        (rf"\\sqrt *{_PARENTHESES}", r"\\sqrt{\1}"),
        (r"\\sqrt +([0-9.]+|[a-z])", r"\\sqrt{\1}"),
        (rf"\^ ?{_PARENTHESES}", r"^{\1}"),
        (r"\^ ?(-?[0-9]+)", r"^{\1}"),
        (r"(?<=[0-9]) x (?=[0-9])|\*", r" \\times "),
        (r",? *(?:또는|혹은|그리고|및|或者?|\bor\b|\band\b)(?! (?:more|less|fewer))", ", "),
        (r"(?<=[0-9a-z}ㄱ-ㅎ]) ?(?:과|와|이나|나) (?![0-9]+(?:/| ?분의))", ", "),
        (r" +", " "),
    )
]


@lru_cache(maxsize=4_096)
def tidy(text: str) -> str:
    """An answer as bare LaTeX on one line, with no delimiters, emphasis, fonts or currency signs."""
    if _PLAIN_NUMBER.fullmatch(text):
        return text
    text = _SUPERSCRIPTS.sub(r"^{\g<0>}", text)
    text = _SUBSCRIPTS.sub(r"_{\g<0>}", text)
    text = _VULGAR.sub(r" \g<0>", text)
    # NFKC would turn the option letters ㄱ and ㄴ into the jamo that begin a syllable.
    text = re.sub("[^ㄱ-ㅎ]+", lambda run: unicodedata.normalize("NFKC", run[0]), text).translate(_SYMBOLS)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return re.sub(r"^'(.*)'$", r"\1", text.strip(" ,;:").rstrip(" ."))


def squash(latex: str) -> str:
    """Equal for two tidy answers that differ only in spacing and needless braces."""
    latex = latex.replace(" ", "").replace(r"\{", "{").replace(r"\}", "}")
    return re.sub(r"(?<=[_^])\{(\w)\}", r"\1", latex)


def split(latex: str, separator: str) -> list[str]:
    """The parts between those matches of the pattern `separator` that are outside all brackets."""
    parts = []
    depth = start = 0
    for found in re.finditer(rf"(?P<open>[(\[{{])|(?P<close>[)\]}}])|{separator}", latex):
        if found["open"]:
            depth += 1
        elif found["close"]:
            depth -= 1
        elif depth <= 0:
            parts.append(latex[start : found.start()].strip())
            start = found.end()
    return [*parts, latex[start:].strip()]
