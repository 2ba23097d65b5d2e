"""The table of every option that `specs.py` declares, and each one's name for a role."""

from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from apieval.roles import ANSWER, JUDGE
from apieval.specs import JUDGING, CommandSpec, ModelSpec, Option, RunSpec


class Declared(NamedTuple):
    """An option as users give it."""

    option: Option
    kind: Any  # of one value, such as int, or a Literal of the words that it takes
    is_list: bool
    default: object
    spec: type  # that holds it

    @property
    def plain(self) -> type:
        return str if get_origin(self.kind) is Literal else self.kind


def _declared(spec: type) -> Iterator[tuple[str, Declared]]:
    for each in fields(spec):
        if get_origin(each.type) is Annotated:
            kind, option = get_args(each.type)
            is_list = get_origin(kind) is tuple or bool(option.repeats)
            one = kind if get_origin(kind) in (None, Literal) else get_args(kind)[0]
            yield each.name, Declared(option, one, is_list, each.default, spec)
        elif isinstance(each.type, type) and is_dataclass(each.type):
            yield from _declared(each.type)


def _for_the_judge(name: str, declared: Declared) -> Declared:
    text = f"As --{name.replace('_', '-')}, for the judge."
    option = declared.option._replace(section=JUDGING, help=text, repeats="", per_role=False, needs=(JUDGE,))
    return declared._replace(option=option, is_list=option.is_pairs)


OPTIONS = {name: each for spec in (ModelSpec, RunSpec, CommandSpec) for name, each in _declared(spec)}
OPTIONS |= {f"{JUDGE}_{name}": _for_the_judge(name, each) for name, each in OPTIONS.items() if each.option.per_role}


def name_for(name: str, role: str) -> str:
    """The option that is a role's own form of one of the model's, such as judge_base_url. Most have none."""
    if role != ANSWER and name == "model":
        return role
    return f"{role}_{name}" if f"{role}_{name}" in OPTIONS and OPTIONS[name].option.per_role else name


def flag(name: str, role: str = ANSWER) -> str:
    """An option as it is typed."""
    return "--" + name_for(name, role).replace("_", "-")
