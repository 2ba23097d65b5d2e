"""A programming answer as the program that tests it. Nothing here runs code: scoring looks verdicts up."""

import hashlib
import re
import textwrap

from apieval.types import Item

METRIC = "code_exec"
_FUTURE = re.compile(r"^from __future__ import .*\n", re.MULTILINE)


def entry_point(item: Item) -> str:
    """The function to complete, where the question is itself code, as in HumanEval. Otherwise empty."""
    call = re.search(r"^check\((\w+)\)\s*\Z", item.tests, re.MULTILINE)
    return call[1] if call else ""


def _as_body(code: str) -> str:
    """Indent a function body that was written flush left, or whose first indent the server trimmed."""
    first, second, *_ = [line for line in code.split("\n") if line.strip()] + ["", ""]
    if first[:1].isspace():
        return code
    only_first = second.startswith(" " * (5 if first.rstrip().endswith(":") else 1))
    return "    " + code if only_first else textwrap.indent(code, "    ")


def program(item: Item, prediction: str) -> str:
    code = prediction + "\n"
    if name := entry_point(item):
        # The question stays even before a whole function: it holds imports, and helpers that the tests call.
        if re.search(rf"^\s*def {name}\b", code, re.MULTILINE):
            code = f"{item.question.rstrip()}\n\n{textwrap.dedent(code)}"
        else:
            code = f"{item.question.rstrip()}\n{_as_body(code)}"
    return "".join(_FUTURE.findall(code)) + f"{_FUTURE.sub('', code)}\n{item.tests}\n"


def digest(program: str) -> str:
    return hashlib.sha256(program.encode(errors="surrogatepass")).hexdigest()
