"""Turns typed results into the JSON that commands print. A field's name is its key, and its place is the key's."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

from pydantic import Field, GetPydanticSchema, PlainSerializer, TypeAdapter, model_serializer
from pydantic_core import core_schema

from apieval.notes import Note
from apieval.types import Json, Run

T = TypeVar("T")
_OPAQUE = GetPydanticSchema(lambda *_: core_schema.any_schema())  # pydantic does not look inside the type

Hidden = Annotated[T, _OPAQUE, Field(exclude=True)]  # a field that is for displays, and not in the JSON
IfAny = Annotated[T | None, Field(exclude_if=lambda value: value is None)]  # its key is left out when it is None
Sentence = Annotated[Note, _OPAQUE, PlainSerializer(lambda note: str(note))]  # a note, written in English
RunAsId = Annotated[Run, _OPAQUE, PlainSerializer(lambda run: run.id)]


def inline(*names: str) -> Any:
    """Makes a serializer, for a class's body, that writes the keys of these fields among the class's own."""

    def serialize(self: object, write: Callable[[object], Json]) -> Json:
        flat: Json = {}
        for key, value in write(self).items():
            flat |= value if key in names else {key: value}
        return flat

    return model_serializer(mode="wrap")(serialize)


@cache
def _adapter(kind: type) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def to_json(result: object) -> Json:
    found: Json = _adapter(result.__class__).dump_python(result, by_alias=True)  # type: ignore[arg-type]
    return found
