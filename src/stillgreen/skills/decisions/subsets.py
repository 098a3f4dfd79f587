"""Cuts a JSON Schema down to what endpoints can enforce.

`plain` gives the small vocabulary that a server with a grammar, such as llama.cpp, understands. `closed` cuts that
down further, to what OpenAI's strict mode and Anthropic's structured outputs accept. A rule that is dropped is still
checked when the decision arrives.
"""

from typing import Any
from urllib.parse import unquote

from stillgreen.core.state_patch import Json

#: Stands for an optional property that is left out, where every property must be given. Null may be a real value.
OMITTED = "(omitted)"
#: References are put in place, which could otherwise make a schema exponentially large.
_MOST_NODES = 2000
_DEEPEST = 16
#: A grammar spells a bounded repetition out. Given a long one, llama.cpp silently enforces nothing at all.
_LONGEST_REPETITION = 300
_BOUNDS_OF_TYPE = {"string": ("minLength", "maxLength"), "array": ("minItems", "maxItems")}
_INTEGER_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_LARGEST_BOUND = 2**31
_FORMATS = ("date", "time", "date-time", "uuid")
_TYPE_OF_SCALAR = {str: "string", bool: "boolean", int: "integer", float: "number", type(None): "null"}


class Inexpressible(Exception):
    """A schema allows values that no closed schema can."""


def record(properties: Json, optional: tuple[str, ...] = ()) -> Json:
    """Return the schema of an object that has these properties, in this order, and no others."""
    required = [name for name in properties if name not in optional]
    return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}


def one_of_values(values: list[Any]) -> Json:
    """Return the schema of a choice among scalars. Each enum has one type, which some endpoints insist on."""
    by_type: dict[str, list[Any]] = {}
    for value in values:
        by_type.setdefault(_TYPE_OF_SCALAR[type(value)], []).append(value)
    return any_of([{"type": name, "enum": chosen} for name, chosen in by_type.items()])


def any_of(schemas: list[Json]) -> Json:
    """Return the schema of a choice among plain schemas, with no repeats and no choice within it."""
    choices: list[Json] = []
    for schema in schemas:
        for choice in choices_of(schema):
            if choice not in choices:
                choices.append(choice)
    if not choices or {} in choices:
        return {}
    return choices[0] if len(choices) == 1 else {"anyOf": choices}


def choices_of(schema: Json) -> list[Json]:
    """List the alternatives of a plain schema."""
    return list(schema.get("anyOf", [schema]))


def plain(schema: Json) -> Json:
    """Return a schema with no references, in which each node is a choice, has one type, or is `{}` for anything.

    An object that names its properties is given no others, unless its schema asks for them.
    """
    return _Simplifier(schema).simplified(schema, ())


class _Simplifier:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._nodes_left = _MOST_NODES

    def simplified(self, schema: Any, within: tuple[int, ...]) -> Json:
        """`within` has the ids of the schemas around this one, by which a recursion is noticed."""
        self._nodes_left -= 1
        if not isinstance(schema, dict) or id(schema) in within or len(within) > _DEEPEST or self._nodes_left < 0:
            return {}
        within = (*within, id(schema))
        values = [schema["const"]] if "const" in schema else schema.get("enum")
        if values and all(type(value) in _TYPE_OF_SCALAR for value in values):
            return one_of_values(values)
        is_composed = any(key in schema for key in ("$ref", "anyOf", "oneOf", "allOf"))
        if is_composed and "properties" not in schema:
            return self._composed(schema, within)
        types = schema.get("type") or (["object"] if "properties" in schema else [])
        if isinstance(types, str):
            types = [types]
        return any_of([self._typed(name, schema, within, is_composed=is_composed) for name in types])

    def _composed(self, schema: Json, within: tuple[int, ...]) -> Json:
        if "$ref" in schema:
            return self.simplified(self._target(schema["$ref"]), within)
        # A value that fits all of some schemas fits each, but one that is closed would forbid the others' properties.
        if len(schema.get("allOf", ())) > 1:
            return {}
        parts = schema.get("anyOf") or schema.get("oneOf") or schema["allOf"]
        return any_of([self.simplified(part, within) for part in parts])

    def _target(self, reference: str) -> Any:
        if not reference.startswith("#/"):
            return None
        target: Any = self._root
        for key in unquote(reference).split("/")[1:]:
            if not isinstance(target, dict):
                return None
            target = target.get(key.replace("~1", "/").replace("~0", "~"))
        return target

    def _typed(self, name: str, schema: Json, within: tuple[int, ...], *, is_composed: bool) -> Json:
        if name == "object":
            return self._object(schema, within, is_composed=is_composed)
        typed: Json = {"type": name}
        if name == "array":
            is_tuple = "prefixItems" in schema
            typed["items"] = {} if is_tuple else self.simplified(schema.get("items"), within)
        if name == "string" and schema.get("format") in _FORMATS:
            return typed | {"format": schema["format"]}
        if name == "integer":
            return typed | _bounds(schema, _INTEGER_BOUNDS, _LARGEST_BOUND)
        return typed | _bounds(schema, _BOUNDS_OF_TYPE.get(name, ()), _LONGEST_REPETITION)

    def _object(self, schema: Json, within: tuple[int, ...], *, is_composed: bool) -> Json:
        named = {name: part for name, part in schema.get("properties", {}).items() if part is not False}
        required = list(schema.get("required", ()))
        others = schema.get("additionalProperties", "properties" not in schema)
        if is_composed or "patternProperties" in schema:
            others = True
        key_rule = schema.get("propertyNames")
        if isinstance(key_rule, dict) and "enum" in key_rule and others is not False:
            keys = [key for key in key_rule["enum"] if isinstance(key, str)]
            named = {key: named.get(key, others) for key in keys}
            required = keys if schema.get("minProperties", 0) >= len(keys) else required
            others = False
        for name in required:
            named.setdefault(name, others)
        properties = {name: self.simplified(part, within) for name, part in named.items()}
        simple = record(properties, optional=tuple(name for name in named if name not in required))
        if others is not False:
            simple["additionalProperties"] = self.simplified(others, within) or True
        return simple


def _bounds(schema: Json, keys: tuple[str, ...], largest: int) -> Json:
    return {key: schema[key] for key in keys if type(schema.get(key)) is int and abs(schema[key]) <= largest}


def closed(schema: Json, *, requires_all: bool) -> Json:
    """Return a plain schema without its bounds. Raises Inexpressible if it allows any value, or keys that it lacks.

    With `requires_all`, an optional property becomes one that may be OMITTED.
    """
    if "anyOf" in schema:
        return {"anyOf": [closed(choice, requires_all=requires_all) for choice in schema["anyOf"]]}
    if not schema or schema.get("additionalProperties"):
        raise Inexpressible
    if schema["type"] == "array":
        return {"type": "array", "items": closed(schema["items"], requires_all=requires_all)}
    if schema["type"] != "object":
        return {key: schema[key] for key in ("type", "enum", "format") if key in schema}
    properties = {name: closed(part, requires_all=requires_all) for name, part in schema["properties"].items()}
    optional = tuple(name for name in properties if name not in schema["required"])
    if not requires_all:
        return record(properties, optional)
    for name in optional:
        properties[name] = any_of([properties[name], one_of_values([OMITTED])])
    return record(properties)


def without_omitted(value: Any) -> Any:
    """Return a value without the properties that are OMITTED."""
    if isinstance(value, list):
        return [without_omitted(item) for item in value]
    if isinstance(value, dict):
        return {key: without_omitted(item) for key, item in value.items() if item != OMITTED}
    return value
