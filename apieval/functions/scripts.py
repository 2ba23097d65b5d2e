"""A user's Python file: read it with the modules near it that it imports, and run it when asked."""

import ast
import hashlib
import importlib.util
import site
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from apieval.errors import UsageError
from apieval.functions.tracebacks import own_traceback

_NEVER_NEIGHBOURS = {*sys.stdlib_module_names, "apieval"}  # this process has these already, and needs them as they are
FOLDERS_ABOVE = 3  # in which a module is also looked for, as for `from app.search import find` in app/rag.py


class Source(NamedTuple):
    path: Path
    code: bytes  # empty for a package that is only a folder
    root: Path  # the folder that it is imported from


_modules: dict[tuple[Path, str], ModuleType] = {}  # the scripts that were run, by path and digest
_sources: dict[str, Source] = {}  # what each neighbour's name in `sys.modules` stands for


class Script:
    def __init__(self, path: Path) -> None:
        """Runs nothing. Raises OSError, SyntaxError or ValueError if it cannot be read as Python."""
        self.path = path
        self._code = _read(path)
        self._roots = [path.parent, *path.resolve().parent.parents[:FOLDERS_ABOVE]]
        self._neighbours: dict[str, Source] = {}
        self._follow_imports(ast.parse(self._code, path.name), package="")
        codes = [self._code, *((name, each.code) for name, each in sorted(self._neighbours.items()) if each.code)]
        self.digest = hashlib.sha256(repr(codes).encode()).hexdigest()

    def _follow_imports(self, tree: ast.AST, package: str) -> None:
        """The standard `modulefinder` would do this, but it fails on a package with no __init__.py."""
        for name in _imported(tree, package):
            if name not in self._neighbours and (source := _source_of(name, self._roots)):
                self._neighbours[name] = source
                its_package = name if source.path.name == "__init__.py" else name.rpartition(".")[0]
                with suppress(SyntaxError, ValueError):  # importing it will say so, if it ever is imported
                    self._follow_imports(ast.parse(source.code), its_package)

    def module(self) -> ModuleType:
        """Runs the code that was digested, even if the file has been edited since."""
        if (self.path, self.digest) not in _modules:
            self.prefer_neighbours()
            importlib.invalidate_caches()
            module = ModuleType(f"{self.path.stem}_{self.digest[:12]}")
            module.__file__ = str(self.path)
            sys.modules[module.__name__] = module  # dataclasses and pickle look it up there
            try:
                exec(compile(self._code, self.path, "exec"), vars(module))
            except (Exception, SystemExit) as error:
                raise UsageError(f"{self.path.name} could not be loaded:\n{own_traceback(error)}") from None
            _modules[self.path, self.digest] = module
        return _modules[self.path, self.digest]

    def prefer_neighbours(self) -> None:
        """Have `import` give the modules that were digested, and not an older version or another folder's."""
        own = {name: source for name, source in self._neighbours.items() if not _is_overruled(name, source)}
        used = {self.path.parent, *(source.root for source in own.values() if source.code)}
        roots = [str(root) for root in self._roots if root in used]
        if sys.path[: len(roots)] != roots:
            sys.path[:] = [*roots, *(entry for entry in sys.path if entry not in roots)]
        changed = {name: source for name, source in own.items() if _sources.get(name) != source}
        if any(name in sys.modules for name in changed):
            for name in own:  # all of them, since they refer to each other
                sys.modules.pop(name, None)
        for source in changed.values():
            with suppress(OSError):  # Python trusts this file after an edit that kept the size, within one second
                Path(importlib.util.cache_from_source(str(source.path))).unlink()
        _sources.update(changed)


def forget() -> None:
    """Have every script run anew when it is next needed, since the files that it reads may have changed."""
    _modules.clear()
    _sources.clear()


def _read(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")  # so that a checkout on Windows has the same digest


def _imported(tree: ast.AST, package: str) -> Iterator[str]:
    """Every name that may be a module which this code imports, with the packages above it."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        start = []
        if isinstance(node, ast.ImportFrom):
            above = package.rsplit(".", node.level - 1)[0] if node.level else ""
            start = [part for part in f"{above}.{node.module or ''}".split(".") if part]
        for alias in node.names:
            parts = [*start, *alias.name.split(".")]
            yield from (".".join(parts[: at + 1]) for at in range(len(parts)))


def _source_of(name: str, roots: Sequence[Path]) -> Source | None:
    parts = name.split(".")
    if parts[0] in _NEVER_NEIGHBOURS:
        return None
    is_own_package = any(root.name == parts[0] for root in roots)
    if not is_own_package and PathFinder.find_spec(parts[0], site.getsitepackages()):
        roots = roots[:1]  # as for any script, only its own folder comes before what is installed
    bases = {root: root.joinpath(*parts) for root in roots}
    for root, base in bases.items():
        for path in (base / "__init__.py", base.with_suffix(".py")):
            if path.is_file():
                return Source(path, _read(path), root)
    return next((Source(base, b"", root) for root, base in bases.items() if base.is_dir()), None)


def _is_overruled(name: str, source: Source) -> bool:
    """A mere folder is a package only if no installed one has its name, as `datasets` has."""
    return source.path.suffix != ".py" and getattr(sys.modules.get(name), "__file__", None) is not None
