"""The program that compares expressions with math-verify: one JSON line in, one out.

It runs as a script in a process of its own, so it imports nothing from apieval.
"""

import json
import logging
import re
import signal
import sys
from contextlib import suppress
from functools import partial
from typing import Any

import math_verify
import sympy
from sympy.parsing import sympy_parser

PRECISION = 30  # the digits to which expressions are worked out
SHOWN = 15  # of those, the ones that tell values apart when samples vote
CLOSE = 1e-12  # the relative difference beyond which two values are not worth simplifying
LARGEST = 10**500  # beyond this an exact value is too long to write out

# Units are off because math-verify's include the letters m, s and t, which are variables here.
_NORMALIZATION = math_verify.LatexNormalizationConfig(malformed_operators=True, nits=True, boxed="last")
_LATEX = math_verify.LatexExtractionConfig(boxed_match_priority=0, normalization_config=_NORMALIZATION)


def forbid_code() -> None:
    """SymPy hands any string that it meets to eval(). Let it have one numeral or name, which can call nothing."""
    to_code = sympy_parser.stringify_expr

    def single_word_only(text: str, *arguments: Any) -> Any:
        if not re.fullmatch(r"-?[0-9.]+(?:[eE][-+]?[0-9]+)?|[A-Za-z]+", text):
            raise ValueError("this could be code")
        return to_code(text, *arguments)

    sympy_parser.stringify_expr = single_word_only


def keep_case() -> None:
    """math-verify has no setting to stop its parser from reading R as r."""
    convert = math_verify.parser.latex2sympy
    config = sys.modules[convert.__module__].ConversionConfig(lowercase_symbols=False)
    math_verify.parser.latex2sympy = partial(convert, conversion_config=config)


def parse(latex: str) -> Any:
    """The expression that all of `latex` is, or None."""
    found = math_verify.parse(
        rf"\boxed{{{latex}}}", [_LATEX], "no_fallback", extraction_mode="first_match", parsing_timeout=None
    )
    if not found:
        return None
    return found[0].xreplace({symbol: _renamed(symbol) for symbol in found[0].free_symbols})


def _renamed(symbol: Any) -> Any:
    """math-verify leaves i a variable, and so misses that 1/i is -i. It also compares names in lower case."""
    if str(symbol) == "i":
        return sympy.I
    return symbol if str(symbol).islower() else sympy.Symbol(re.sub("[A-Z]", r"^\g<0>", str(symbol)), real=True)


def worth(expression: Any) -> Any:
    """The expression as a finite number, each variable set to a value that its name decides. Else None."""
    if not isinstance(expression, sympy.Expr) or expression.is_Matrix:
        return None
    point = {symbol: 1 + sympy.Rational(sum(str(symbol).encode()), 97) for symbol in expression.free_symbols}
    with suppress(Exception):  # SymPy raises all kinds on what it cannot work out
        number = expression.doit().evalf(PRECISION, subs=point)
        if all(part.is_Number and part.is_finite for part in number.as_real_imag()):
            return number
    return None


def digits(expression: Any) -> str:
    """The expression in decimals, if it is a real number of a reasonable size."""
    number = None if expression.free_symbols else worth(expression)
    if number is not None and number.is_real and 1 / sympy.S(LARGEST) < abs(number) < LARGEST:
        return str(number)
    return ""


def name(expression: Any) -> str:
    """A text that equal expressions share. A rational's is the one that Python's Fraction gives it."""
    number = worth(expression)
    if number is None:
        return str(expression)
    if (number == 0 or digits(expression)) and (exact := expression.doit()).is_Rational:
        return str(exact)
    return str(number.evalf(SHOWN))


def equal(answer: Any, key: Any) -> bool:
    given, wanted = worth(answer), worth(key)
    # math-verify rounds to six places, which makes all tiny numbers equal.
    if given is not None and wanted and abs(given - wanted) > CLOSE * abs(wanted):
        return False
    if given is not None and wanted == 0 and abs(given) > 0 and answer.doit().is_zero is False:
        return False
    return bool(math_verify.verify(key, answer, allow_set_relation_comp=True, timeout_seconds=None))


def compare(answer_latex: str, key_latex: str) -> dict[str, Any]:
    answer, key = parse(answer_latex), parse(key_latex)
    if answer is None or key is None:
        return {"equal": False}
    return {"equal": equal(answer, key), "name": name(answer), "answer": digits(answer), "key": digits(key)}


def main(seconds: float, memory: int) -> None:
    logging.disable()
    forbid_code()
    keep_case()
    compare("(x+1)^2", "x^2+2x+1")  # loads what SymPy imports late, off the first answer's clock
    with suppress(ImportError, ValueError):  # Windows has no such limit, and macOS refuses it
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    print("ready", flush=True)
    for line in sys.stdin:
        if hasattr(signal, "setitimer"):
            # Unhandled, the signal ends the process, even within one long multiplication in C.
            signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            result = compare(*json.loads(line))
        except Exception:  # the parser and SymPy raise all kinds on nonsense
            result = {"equal": False}
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
