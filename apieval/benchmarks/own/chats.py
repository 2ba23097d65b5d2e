"""Read a list of chat messages by their roles: what the model is told, what it is asked, and what it should say."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from apieval.benchmarks.own import nested
from apieval.benchmarks.own.nested import EXAMPLE_PAIR
from apieval.benchmarks.tables.cells import Cell, Chat, Unreadable, clean

# How a list of messages starts when a cell holds it as JSON or Python text.
WRITTEN = re.compile(r"""\s*\[\s*\{\s*['"](?:role|from|content|value|speaker|type|name)['"]""")
HAS_ROLE = re.compile(r"""['"](?:role|from)['"]\s*:""")
PAIR = ("user", "assistant")


class Conversation(NamedTuple):
    turns: Sequence[str]  # what is asked
    references: Sequence[str] = ()
    system: str = ""
    history: Sequence[str] = ()  # what is given before that: the user's, the assistant's, and so on


def decoded(cell: Cell) -> Cell:
    """The messages that a cell holds as text, or else the cell."""
    if not (isinstance(cell, str) and WRITTEN.match(cell)):
        return cell
    found = nested.cell(nested.decoded(clean(cell)))
    if isinstance(found, Chat):
        return found
    return Unreadable("is a list of messages that is cut short or mistyped", cell) if HAS_ROLE.search(cell) else cell


def has_references(cell: Cell) -> bool:
    return isinstance(chat := decoded(cell), Chat) and chat.roles[-1] == "assistant"


def read(chat: Chat, *, has_turns: bool) -> Conversation:
    """Asks the user's last message or, in a task that `has_turns`, each of a finished conversation."""
    system, examples, said = _parts(chat)
    if not said and system and not examples:
        # Providers need a message from the user, and some files put the whole prompt in a system message.
        said = [("user", system.pop())]
    roles, texts = [role for role, _ in said], [text for _, text in said]
    told = "\n\n".join(filter(None, system))
    if has_turns and "assistant" not in roles:
        return Conversation(texts, (), told, examples)
    _check_order(roles, PAIR)
    if has_turns and roles[-1] == "assistant":
        return Conversation(texts[::2], texts[1::2], told, examples)
    last = max(len(texts) - 1, 0) // 2 * 2
    return Conversation(texts[last : last + 1], texts[last + 1 :], told, examples + texts[:last])


def history(cell: Cell) -> Conversation:
    """Reads earlier exchanges from a column of their own: messages, or pairs of texts."""
    if isinstance(cell := decoded(cell), Chat):
        system, examples, said = _parts(cell)
        _check_order([*(role for role, _ in said), "user"], PAIR)
        return Conversation((), (), "\n\n".join(system), examples + [text for _, text in said])
    pairs = cell.value if isinstance(cell, Unreadable) else cell
    if isinstance(pairs, str):
        pairs = nested.decoded(clean(pairs))
    if not pairs:
        return Conversation(())
    if not all(isinstance(pair, list) and list(map(type, pair)) == [str, str] for pair in pairs):
        raise ValueError("its history is neither a list of messages nor a list of [question, answer] pairs")
    return Conversation((), history=list(map(clean, chain(*pairs))))


def _parts(chat: Chat) -> tuple[list[str], list[str], list[tuple[str, str]]]:
    """Sorts the messages into the system's, those of examples, and the rest with their roles."""
    system: list[str] = []
    examples: list[tuple[str, str]] = []
    said: list[tuple[str, str]] = []
    for role, text in zip(chat.roles, map(clean, chat), strict=True):
        if role in PAIR:
            said.append((role, text))
        elif role not in ("system", *EXAMPLE_PAIR):
            raise ValueError(f"it has a message from {role[:30]!r}, which is not system, user or assistant")
        elif said:
            raise ValueError("it has a system message after the conversation has begun")
        elif role == "system":
            system.append(text)
        else:
            examples.append((role, text))
    _check_order([*(role for role, _ in examples), EXAMPLE_PAIR[0]], EXAMPLE_PAIR)
    return system, [text for _, text in examples], said


def _check_order(roles: Sequence[str], pair: Sequence[str]) -> None:
    if any(role != pair[at % 2] for at, role in enumerate(roles)):
        raise ValueError(f"its messages must go {pair[0]}, {pair[1]}, {pair[0]} and so on")
