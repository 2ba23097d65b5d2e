"""Libraries that only some benchmarks need."""

from importlib import import_module
from types import ModuleType

from apieval.errors import UsageError
from apieval.notes import Command


def extra(module: str, name: str = "ja") -> ModuleType:
    """Import a module of the extra `name`, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f"This task needs {module}, which is in the {name} extra. In apieval's folder:",
            Command(f"install '.[{name}]'", program="pip"),
        ) from error
