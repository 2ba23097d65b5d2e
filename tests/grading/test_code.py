import pytest

from apieval.grading.outcomes import digest
from apieval.grading.text import programs
from apieval.grading.text.answers import extract
from apieval.types import Item, Reply, Run

STUB = 'import math\n\ndef half(n):\n    return n / 2\n\ndef root(n):\n    """平方根を返す。"""\n'
ITEM = Item("t/0", "t", STUB, tests="def check(candidate):\n    assert candidate(16) == half(8)\n\ncheck(root)")


def run(item, reply):
    """Only this file's own programs are run here, so no sandbox is needed."""
    exec(programs.program(item, extract(Reply(reply), item, cot=False, metric=programs.METRIC).text), {})


@pytest.mark.parametrize(
    "reply",
    [
        "    answer = math.sqrt(n)\n\n    if answer:\n        return answer\n",
        "r = math.sqrt(n)\n    return r",
        "r = math.sqrt(n)\nreturn r",
        "if n:\n    return math.sqrt(n)",
        "if n:\n        return math.sqrt(n)\n    return 0",
        "```python\ndef root(n):\n    return math.sqrt(n)\n```",
        "1. 実装\n   ```python\n   def root(n):\n       return math.sqrt(n)\n   ```",
        "```python\nfrom __future__ import annotations\ndef root(n: Unknown):\n    return n ** .5\n```",
        "答え：def root(n):\n    return n ** .5",
    ],
)
def test_a_body_or_a_whole_function_completes_the_question(reply):
    run(ITEM, reply)
    with pytest.raises(AssertionError):
        run(ITEM, reply.replace("math.sqrt(n)", "n").replace("** .5", ""))


def test_a_question_in_prose_is_no_part_of_the_program():
    item = Item("t/0", "t", "一を返す関数", tests="assert one() == 1")
    assert programs.program(item, "def one(): return 1").strip() == "def one(): return 1\n\nassert one() == 1"


def test_digests_tell_programs_apart_whatever_they_hold():
    run = Run("", "", (programs.METRIC,), {}, (), "", task="code")
    assert digest(run, "\ud800") != digest(run, "\ud801")
