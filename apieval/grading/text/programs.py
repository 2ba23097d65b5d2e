"""A programming answer as the program that tests it. Nothing here runs code: scoring looks verdicts up."""

import re
import textwrap

from apieval.types import Item

METRIC = "code_exec"
FENCE = re.compile(r"(?ms)```[\w+-]*[ \r]*\n(.*?)(?:^ *```|```[ \r]*$|\Z)")
_KEYWORD = r"(?:def|class|import|from|return|if|elif|else|for|while|try|except)\b"
_STARTS = rf"(?:[ \t]+(?=\S)|[@#]|{_KEYWORD}|(?a:[\w., ]+=|[\w.]+\())"
_REST = r"""(?:"{3}[\s\S]*?"{3}|'{3}[\s\S]*?'{3}|.)*"""
# Lines that start as Python does, up to the first that does not.
_UNFENCED = rf"(?m)^{_STARTS}{_REST}(?:\n(?:(?:{_STARTS}|[)\]}}]){_REST}|[ \t\r]*$))*"
_FUTURE = re.compile(r"^from __future__ import .*\n", re.MULTILINE)


def entry_point(item: Item) -> str:
    """The function to complete, where the question is itself code, as in HumanEval. Otherwise empty."""
    call = re.search(r"^check\((\w+)\)\s*\Z", item.tests, re.MULTILINE)
    return call[1] if call else ""


def locate(text: str, start: int, marked: int, end: int, item: Item) -> tuple[int, int] | None:
    """Where the program is in a reply, whose final answer starts at `marked`.

    It is the last block that defines the function under test, since later blocks tend to show its use.
    """
    blocks = [block for block in FENCE.finditer(text, start, end) if block[1].strip()]
    tested = {entry_point(item)} if entry_point(item) else set(re.findall(r"\b(\w+) *\(", item.tests))
    defining = [block for block in blocks if tested.intersection(re.findall(r"def (\w+)", block[1]))]
    if blocks:
        return (defining[-1:] or [block for block in blocks if block.start() >= marked] or blocks)[0].span(1)
    # What looks like a marker may be part of unfenced code, as in "if answer:".
    at = marked if "def " in text[marked:end] and text[start:marked].endswith(("答え：", "答え:")) else start
    found = list(re.finditer(_UNFENCED, text[at:end]))
    for plain in [each for each in found if "def " in each[0]] or found:
        return at + plain.start(), at + plain.end()
    return None


def _as_body(code: str) -> str:
    """Indent a function body that was written flush left, or whose first indent the server trimmed."""
    first, second, *_ = [line for line in code.split("\n") if line.strip()] + ["", ""]
    if first[:1].isspace():
        return code
    only_first = second.startswith(" " * (5 if first.rstrip().endswith(":") else 1))
    return "    " + code if only_first else textwrap.indent(code, "    ")


def program(item: Item, prediction: str) -> str:
    name = entry_point(item)
    whole = not name or re.search(rf"\bdef {name}\b", prediction)
    code = textwrap.dedent(prediction) if whole else _as_body(prediction)
    # The question stays even before a whole function: it holds imports, and helpers that the tests call.
    code = f"{item.question.rstrip() if name else ''}\n{code}\n"
    return "".join(_FUTURE.findall(code)) + f"{_FUTURE.sub('', code)}\n{item.tests}\n"
