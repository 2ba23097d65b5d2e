"""Scores as people read them."""

from apieval.types import Json

NONE = "-"


def figure(value: float | None, percent: bool = True, *, signed: bool = False) -> str:
    """A fraction in points, or a correlation as it is."""
    if value is None:
        return NONE
    sign = "+z" if signed else "z"
    return format(100 * value, f"{sign}.2f") if percent else format(value, f"{sign}.3f")


def interval(entry: Json, percent: bool = True, *, signed: bool = False) -> str:
    """The `low` and `high` of an estimate."""
    if entry["low"] is None:
        return NONE
    return " to ".join(figure(entry[end], percent, signed=signed) for end in ("low", "high"))


def share(part: float | None, whole: float = 1) -> str:
    return NONE if part is None or not whole else f"{part / whole:.1%}"
