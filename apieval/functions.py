"""Users' own Python functions: the system under test, and scorers.

Only a command that names a function runs it. A store keeps its name and a digest of its code, and never the code.
"""

import hashlib
import importlib.util
import sys
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

from apieval.errors import UsageError
from apieval.types import RowColumns

DIGEST_LENGTH = 12


@dataclass(frozen=True)
class Question:
    """What a user's function is asked."""

    text: str  # the last message
    messages: list[dict[str, str]]  # all of them, each with its `role` and `content`
    columns: RowColumns


@dataclass(frozen=True)
class QuestionWithKey(Question):
    """What a scorer is told of a question."""

    reference: str


@dataclass(frozen=True)
class Answer:
    """What a scorer is told of a reply."""

    text: str  # without any thinking
    tool_calls: list[Mapping[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Function:
    """A function in a user's file. Nothing is run until `loaded` is read."""

    path: Path
    name: str
    digest: str  # it changes with the code

    @cached_property
    def loaded(self) -> Callable[..., Any]:
        """Runs the file, once for all the functions in it."""
        module_name = f"{self.path.stem}_{self.digest}"
        if module_name not in sys.modules:
            _import(module_name, self.path)
        found: Callable[..., Any] | None = getattr(sys.modules[module_name], self.name, None)
        if not callable(found):
            raise UsageError(f"{self.path} has no function {self.name}. Write its name after the colon.")
        return found


def find(written: str, option: str) -> Function:
    """Reads FILE.py:FUNCTION, as it was given to `option`."""
    file, _, name = written.rpartition(":")
    if not (file.endswith(".py") and name.isidentifier()):
        raise UsageError(f"{option} names a file and a function in it, as FILE.py:FUNCTION.")
    path = Path(file).expanduser().absolute()
    try:
        return Function(path, name, _digest(path))
    except OSError as error:
        raise UsageError(f"{option}: cannot read {file}: {error.strerror}. Check the path.") from None
    except (SyntaxError, ValueError) as error:
        raise UsageError(f"{option}: {file} is not valid Python: {error}.") from None


def _digest(path: Path) -> str:
    """Of the file, and of the modules in its folder that it imports. They are found without being run."""
    finder = ModuleFinder([str(path.parent)])
    finder.run_script(str(path))
    digest = hashlib.sha256()
    for _, module in sorted(finder.modules.items()):
        if file := getattr(module, "__file__", None):
            digest.update(Path(file).read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:DIGEST_LENGTH]


def _import(module_name: str, path: Path) -> None:
    spec = importlib.util.spec_from_file_location(module_name, path)
    assert spec and spec.loader
    sys.modules[module_name] = module = importlib.util.module_from_spec(spec)
    sys.path.insert(0, str(path.parent))  # as for a script, so that it can import its neighbours
    try:
        spec.loader.exec_module(module)
    except (Exception, SystemExit) as error:
        del sys.modules[module_name]
        raise UsageError(f"{path.name} could not be loaded:\n{own_traceback(error)}") from None


def own_traceback(error: BaseException) -> str:
    """An error as Python would print it, from the first frame that is the user's."""
    ours = (str(Path(__file__).parent), str(Path(traceback.__file__).parent / "concurrent"), "<frozen")
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(ours):
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames)).rstrip()
