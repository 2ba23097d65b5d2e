"""A digest of a live callable: its code, and every value that it can reach by name or that it holds.

A pickle would not do. It names an imported function without its code, fails on any HTTP client, and differs between
processes. Where this errs, it must be toward a new digest: that only asks again, and an old one gives wrong replies.
"""

import asyncio
import contextvars
import copyreg
import dis
import hashlib
import importlib.util
import io
import logging
import secrets
import site
import socket
import ssl
import sys
import sysconfig
import threading
import types
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from apieval.functions.scripts import Script

_PLAIN = (type(None), bool, int, float, complex, str, types.EllipsisType, types.NotImplementedType)
# These cannot be read, and do not decide what a function returns.
_PLUMBING = (
    type(threading.Lock()),
    type(threading.RLock()),
    threading.local,
    threading.Thread,
    asyncio.AbstractEventLoop,
    logging.Logger,
    socket.socket,
    ssl.SSLContext,
    types.GetSetDescriptorType,
    types.MemberDescriptorType,
)
# What Python and pydantic derive from a module's or a class's definition, or note of where it stands.
_DERIVED = {
    "__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__", "__warningregistry__",
    "__firstlineno__", "__slotnames__", "__signature__", "_abc_impl", "__pydantic_core_schema__",
    "__pydantic_parent_namespace__", "__pydantic_serializer__", "__pydantic_setattr_handlers__",
    "__pydantic_validator__",
}  # fmt: skip
_REACH_ANYTHING = {"globals", "eval", "exec"}
_MADE_AT_RUN_TIME = 1 << 9  # among a class's flags: Py_TPFLAGS_HEAPTYPE


class Fingerprint(NamedTuple):
    digest: str
    doubt: str = ""  # what could not be read. The digest is then random


class _Unreadable(Exception):
    pass


_before_use: dict[str, str] = {}  # for the digest that a callable had after a command, the one that it had before


@contextmanager
def during_use(function: Callable[..., Any]) -> Iterator[Fingerprint]:
    """What a callable changes by being called, such as a log or a pool of connections, does not make it another."""
    digest, doubt = _fingerprint(function)
    digest = _before_use.get(digest, digest)
    try:
        yield Fingerprint(digest, doubt)
    finally:
        if not doubt:
            _before_use[_fingerprint(function).digest] = digest


def _fingerprint(function: Callable[..., Any]) -> Fingerprint:
    try:
        return Fingerprint(_Walk().digest(function).hex())
    except _Unreadable as error:
        return Fingerprint(secrets.token_hex(32), str(error))
    except Exception as error:  # from the user's own objects, or a chain of them that is too long
        return Fingerprint(secrets.token_hex(32), f"a value that raised {type(error).__name__}")


class _Walk:
    def __init__(self) -> None:
        self._seen: dict[int, tuple[object, bytes]] = {}  # each object is held, so that no other gets its id
        self._depth = 0

    def digest(self, value: Any) -> bytes:
        kind = type(value)
        if kind is bytes:
            return hashlib.sha256(b"bytes " + value).digest()
        if kind in _PLAIN:
            return hashlib.sha256(f"{kind.__name__} {value}".encode(errors="surrogatepass")).digest()
        if id(value) not in self._seen:
            self._seen[id(value)] = value, f"cycle {self._depth}".encode()  # for the parts that lead back to it
            self._depth += 1
            parts = [kind.__qualname__.encode(), *map(self.digest, self._parts(value))]
            self._depth -= 1
            self._seen[id(value)] = value, hashlib.sha256(b"".join(parts)).digest()
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[object]:
        kind = type(value)
        if kind in (list, tuple):
            return list(value)
        if kind in (dict, types.MappingProxyType):
            return [part for item in value.items() for part in item]
        if kind in (set, frozenset):  # their order differs between processes
            return [*sorted(map(self.digest, value))]
        if isinstance(value, _PLUMBING):
            return []
        match value:
            case types.FunctionType():
                return _of_function(value)
            case types.CodeType():
                return _of_code(value)
            case types.ModuleType():
                return [_release(value.__name__)] if _is_library(value.__name__) else _defined_in(value)
            case type() if _is_library(value.__module__) and _is_known_by_name(value):
                return [_release(value.__module__), value.__qualname__]
            case type():
                return [value.__qualname__, value.__bases__, *_defined_in(value)]
            case types.MethodType():
                return [value.__func__, value.__self__]
            case staticmethod() | classmethod():
                return [value.__func__]
            case property():
                return [value.fget, value.fset]
            case weakref.ref():
                return [value()]
            case contextvars.ContextVar():
                return [value.get(None)]
            case io.TextIOWrapper() | io.BufferedReader() | io.BufferedWriter():
                return [getattr(value, "name", None)]
        return _of_object(value)


def _of_object(value: Any) -> list[object]:
    """What `pickle` would keep of it, and the attributes that it might leave out."""
    kind = type(value)
    try:
        reducer: Any = copyreg.dispatch_table.get(kind)
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:
        raise _Unreadable(f"a {kind.__module__}.{kind.__qualname__}") from None
    if isinstance(reduced, str):  # it is known by its name, as a built-in function or a cached one is
        return [getattr(value, "__module__", None), reduced, getattr(value, "__dict__", None)]
    parts = [list(part) if isinstance(part, Iterator) else part for part in reduced]
    return [kind, *parts, getattr(value, "__dict__", None)]


def _of_function(function: types.FunctionType) -> list[object]:
    cells = [cell.cell_contents for cell in function.__closure__ or () if cell != types.CellType()]
    parts: list[object] = [function.__code__, function.__defaults__, function.__kwdefaults__, cells, vars(function)]
    # Not its __module__, which a decorator copies from the function that it wraps.
    module = function.__globals__.get("__name__", "")
    if _is_library(module):
        return [*parts, _release(module)]
    for instruction in _instructions(function.__code__):
        name = instruction.argval
        if instruction.opname == "IMPORT_NAME":
            parts += _of_import(name, function.__globals__.get("__package__"))
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in function.__globals__:
            parts += [name, function.__globals__[name]]
        elif instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME") and name in _REACH_ANYTHING:
            raise _Unreadable(f"{name}()")
    return parts


def _of_code(code: types.CodeType) -> list[object]:
    """Without its file and lines, which change whenever a notebook's cell is run."""
    names = code.co_names, code.co_varnames, code.co_freevars
    arguments = code.co_argcount, code.co_kwonlyargcount, code.co_flags
    return [code.co_code, code.co_consts, code.co_exceptiontable, names, arguments]


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions and comprehensions inside it."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _instructions(constant)


def _of_import(name: str, package: str | None) -> list[object]:
    """For an import inside a function, which may not have run yet. It may be relative to the function's package."""
    parts: list[object] = []
    for top in dict.fromkeys(each.partition(".")[0] for each in (name, package) if each):
        if _is_library(top):
            continue
        parts.append(sys.modules.get(top))
        if top != "__main__" and (spec := importlib.util.find_spec(top)):
            folders = spec.submodule_search_locations or ()
            files = [file for folder in folders for file in sorted(Path(folder).rglob("*.py"))]
            parts += [file.read_bytes() for file in files] if folders else [Script(Path(str(spec.origin))).digest]
    return parts


def _defined_in(holder: object) -> list[object]:
    return [item for item in vars(holder).items() if item[0] not in _DERIVED]


def _is_known_by_name(kind: type) -> bool:
    """A class that a library makes to order is not: another of that name may have other fields."""
    holder = sys.modules.get(kind.__module__)
    return getattr(holder, kind.__qualname__, None) is kind or not kind.__flags__ & _MADE_AT_RUN_TIME


def _is_library(module: str) -> bool:
    """Whether a module is part of Python or is installed, so that its name and version stand for it."""
    top = module.partition(".")[0]
    if top in sys.modules:
        file = getattr(sys.modules.get(module, sys.modules[top]), "__file__", None)
    else:
        spec = importlib.util.find_spec(top) if top else None
        file = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if top == "__main__":
        return False
    if file in (None, "built-in", "frozen"):
        return top in sys.stdlib_module_names
    return Path(str(file)).is_relative_to(Path(__file__).parents[1]) or str(file).startswith(_library_folders())


@cache
def _library_folders() -> tuple[str, ...]:
    return sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages()


def _release(module: str) -> str:
    package = sys.modules.get(module.partition(".")[0])
    return f"{module} {vars(package).get('__version__', '') if package else ''}"
