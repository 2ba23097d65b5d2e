"""Describe an error that a user's function raised."""

import os
import re
import traceback
from pathlib import Path
from types import TracebackType

from apieval.redaction import Redactor, is_secret_name, secrets_in

SHORTEST_SECRET = 8  # a shorter value in the environment is more likely a setting, such as "true"
_OURS = (f"{Path(__file__).parents[1]}{os.sep}", str(Path(traceback.__file__).parent / "concurrent"), "<frozen")
_WORD = re.compile(r"""(?:Bearer )?[^\s"'`<>(){}\[\],]+""")


def own_traceback(error: BaseException) -> str:
    """An error as Python would print it, from the first frame that is the user's, and without what looks secret."""
    text = "".join(traceback.format_exception(type(error), error, _own_frames(error))).rstrip()
    words = _WORD.findall(text)
    by_look = secrets_in({"words": words + [word.rpartition("=")[2].rstrip(".") for word in words]})
    by_name = [value for name, value in os.environ.items() if _holds_secret(name, value)]
    return Redactor([*by_look, *by_name])(text)


def type_and_place(error: BaseException) -> str:
    """For the store. The error's own words are left out, since they can hold a secret that nothing would recognise."""
    frames = traceback.extract_tb(_own_frames(error))
    own = [frame for frame in frames if frame.filename == frames[0].filename]
    place = f" at line {own[-1].lineno} of {Path(own[-1].filename).name}" if own else ""
    return type(error).__name__ + place


def _own_frames(error: BaseException) -> TracebackType | None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_OURS):
        frames = frames.tb_next
    return frames


def _holds_secret(variable: str, value: str) -> bool:
    return is_secret_name(variable) and len(value) >= SHORTEST_SECRET and variable != "PWD"  # the working folder
