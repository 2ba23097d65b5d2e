"""The process that compares expressions, and the limits on what a reply can cost."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from apieval.errors import UsageError
from apieval.grading.maths import algebra, formulas, marking
from apieval.types import Reply

TOWER = "9^{9^{9^{9}}}"


def test_an_endless_expression_is_given_up_on_any_thread_and_the_next_is_compared():
    with closing(algebra.Algebra(seconds=0.5)) as worker, ThreadPoolExecutor(1) as pool:
        assert pool.submit(worker.compare, TOWER, "2").result() is None
        assert pool.submit(worker.compare, r"\sqrt{4}", "2").result().equal


def test_text_is_never_run_as_python(tmp_path):
    script = """
import sympy
from apieval.grading.maths import worker

code = "open('ran', 'w')"
for latex in (code, r"\\text{%s}" % code, r"\\variable{%s}" % code, r"\\operatorname{%s}(1)" % code):
    assert not worker.compare(latex, "1")["equal"]
worker.forbid_code()
try:
    sympy.sympify(code)
except ValueError:
    print("refused")
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "refused\n", done.stderr
    assert not list(tmp_path.iterdir())


def test_a_process_that_cannot_start_gives_no_verdict(tmp_path, monkeypatch):
    monkeypatch.setattr(algebra, "WORKER", tmp_path / "absent.py")
    with pytest.raises(UsageError, match="pip install"):
        algebra.Algebra().compare("x", "x")


@pytest.mark.parametrize("piece", [r"\frac{1}{", r"\boxed{", "1+", "(", "답은 "])
def test_a_megabyte_of_nonsense_yields_nothing_long(piece):
    found = marking.read_maths(Reply(piece * (1_000_000 // len(piece))), "", "1")
    assert all(len(answer) <= formulas.LONGEST for answer in found.values)
