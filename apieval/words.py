"""Scores, counts and lists in messages."""

from collections.abc import Sequence

NONE = "-"


def figure(value: float | None, percent: bool = True, *, signed: bool = False) -> str:
    """Writes a fraction in points, or a correlation as it is."""
    if value is None:
        return NONE
    sign = "+z" if signed else "z"
    return format(100 * value, f"{sign}.2f") if percent else format(value, f"{sign}.3f")


def plural(count: int, noun: str, several: str = "") -> str:
    return f"{count:,} {noun if count == 1 else several or f'{noun}s'}"


def some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
