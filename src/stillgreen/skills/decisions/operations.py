"""The operations that a patch may hold, worked out from the schema of a skill's state."""

import re
from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple

from stillgreen.core.state_patch import Json
from stillgreen.skills.decisions.subsets import any_of, choices_of, one_of_values, record

#: Beyond this many, the paths of one operation are described by a pattern and not listed.
_MOST_LISTED_PATHS = 200
_SPECIAL_IN_PATTERN = re.compile(r"[.^$*+?()\[\]{}|]")
#: A grammar applies a pattern to the JSON text, in which these characters would be escaped.
_ESCAPED_IN_JSON = re.compile(r'["\\\x00-\x1f]')


class _Any(Enum):
    """A part of a path that the schema does not name. Its value is its pattern."""

    KEY = r'[^/"\\\x00-\x1f]+'
    INDEX = "[0-9]+"
    #: Somewhere within a value that has no schema.
    PLACE = r'[^"\\\x00-\x1f]+'


_Path = tuple[str | _Any, ...]


class Operation(NamedTuple):
    """A kind of change that the state's schema allows."""

    verb: str
    path: _Path
    #: A plain schema. It is None for `delete`.
    value: Json | None = None


def operations_within(schema: Json, path: _Path = ()) -> Iterator[Operation]:
    """Yield the operations on the parts of a value that has this plain schema."""
    for choice in choices_of(schema):
        if not choice:
            if path:
                yield Operation("append", path, {})
            yield Operation("set", (*path, _Any.PLACE), {})
            yield Operation("append", (*path, _Any.PLACE), {})
            yield Operation("delete", (*path, _Any.PLACE))
        elif choice["type"] == "array":
            yield Operation("append", path, choice["items"])
            yield from _operations_at((*path, _Any.INDEX), choice["items"], may_delete=True)
        elif choice["type"] == "object":
            for name, part in choice["properties"].items():
                yield from _operations_at((*path, name), part, may_delete=name not in choice["required"])
            if others := choice["additionalProperties"]:
                yield from _operations_at((*path, _Any.KEY), {} if others is True else others, may_delete=True)


def _operations_at(path: _Path, schema: Json, *, may_delete: bool) -> Iterator[Operation]:
    yield Operation("set", path, schema)
    if may_delete:
        yield Operation("delete", path)
    yield from operations_within(schema, path)


def exact_schemas(operations: list[Operation], state: Json) -> list[Json]:
    """Return a schema for each operation that can be done on this state, which ties its path to its value."""
    schemas = []
    for operation in operations:
        paths = _paths_schema(operation, state)
        if paths:
            schemas.append(_schema(operation.verb, paths, operation.value))
    return schemas


def loose_schemas(operations: list[Operation]) -> list[Json]:
    """Return one schema for each verb, which holds for any state: any path, and any of that verb's values."""
    schemas = []
    for verb in dict.fromkeys(operation.verb for operation in operations):
        values = [each.value for each in operations if each.verb == verb and each.value is not None]
        value = any_of([_with_empty_maps(value) for value in values]) if values else None
        schemas.append(_schema(verb, {"type": "string"}, value))
    return schemas


def _schema(verb: str, path: Json, value: Json | None) -> Json:
    properties = {"op": one_of_values([verb]), "path": path}
    if value is not None:
        properties["value"] = value
    return record(properties)


def _with_empty_maps(schema: Json) -> Json:
    """Close each object of a plain schema. A key that the schema does not name can be set by a further operation."""
    if "anyOf" in schema:
        return any_of([_with_empty_maps(choice) for choice in schema["anyOf"]])
    if "items" in schema:
        return schema | {"items": _with_empty_maps(schema["items"])}
    if "properties" in schema:
        properties = {name: _with_empty_maps(part) for name, part in schema["properties"].items()}
        return schema | {"properties": properties, "additionalProperties": False}
    return schema


def _paths_schema(operation: Operation, state: Json) -> Json | None:
    """Return the schema of the paths at which an operation can be done on this state, or None if there are none."""
    *parents, last = operation.path
    holders = _found(state, tuple(parents))
    may_be_new = operation.verb == "set" and last is not _Any.INDEX
    if last is _Any.PLACE:
        paths = [pointer for pointer, holder in holders if isinstance(holder, dict | list)]
    elif not may_be_new:
        found = _found(state, operation.path)
        paths = [pointer for pointer, value in found if operation.verb != "append" or isinstance(value, list)]
    else:
        ending = f"/{_escaped(last)}" if isinstance(last, str) else ""
        paths = [pointer + ending for pointer, holder in holders if isinstance(holder, dict)]
    if not paths:
        return None
    is_open = last is _Any.PLACE or (may_be_new and last is _Any.KEY)
    if is_open or len(paths) > _MOST_LISTED_PATHS:
        return {"type": "string", "pattern": _pattern(operation.path)}
    return one_of_values(paths)


def _found(state: Json, path: _Path) -> list[tuple[str, Any]]:
    """List the JSON Pointer and the value of each place in the state that a path stands for."""
    places: list[tuple[str, Any]] = [("", state)]
    for part in path:
        places = [
            (f"{pointer}/{_escaped(str(key))}", holder[key])
            for pointer, holder in places
            for key in _keys_for(part, holder)
        ]
    return places


def _keys_for(part: str | _Any, holder: Any) -> list[Any]:
    if part is _Any.INDEX:
        return list(range(len(holder))) if isinstance(holder, list) else []
    if not isinstance(holder, dict):
        return []
    if part is _Any.KEY:
        return list(holder)
    return [part] if part in holder else []


def _escaped(key: str) -> str:
    return key.replace("~", "~0").replace("/", "~1")


def _pattern(path: _Path) -> str:
    parts = []
    for part in path:
        if isinstance(part, _Any):
            parts.append(part.value)
        elif _ESCAPED_IN_JSON.search(part):
            parts.append(".+")
        else:
            parts.append(_SPECIAL_IN_PATTERN.sub(_in_brackets, _escaped(part)))
    return f"^/{'/'.join(parts)}$"


def _in_brackets(special: re.Match[str]) -> str:
    """Quote a character in the one way that both regular expressions and llama.cpp's grammars read."""
    return f"[\\x{ord(special[0]):02x}]"
