"""Plain JSON values, and the patches by which a skill's state changes."""

import json
import math
import re
from typing import Any

from stillgreen.errors import ValidationError

MAX_DEPTH = 48
MAX_OPERATIONS = 128
Json = dict[str, Any]
Patch = list[Json]

_KEYS = {"set": {"op", "path", "value"}, "append": {"op", "path", "value"}, "delete": {"op", "path"}}
_FENCED = re.compile(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


def validated_json(value: Any, what: str, depth: int = 0) -> Any:
    """A copy of `value`, which must hold nothing that JSON cannot."""
    kind = type(value)
    if kind is str:
        if not value.isascii() and value.encode(errors="replace").decode() != value:
            raise ValidationError(f"{what} has text that is not valid Unicode.")
        return value
    if (
        value is None
        or kind is bool
        or (kind is int and value.bit_length() < 4000)
        or (kind is float and math.isfinite(value))
    ):
        return value
    if kind is not dict and kind is not list:
        shown = "a number that is too large or not finite" if kind in (int, float) else f"a {kind.__name__}"
        raise ValidationError(f"{what} has {shown}, which JSON cannot hold.")
    if depth >= MAX_DEPTH:
        raise ValidationError(f"{what} is nested more than {MAX_DEPTH} deep, or contains itself.")
    if kind is list:
        return [validated_json(item, what, depth + 1) for item in value]
    if not all(type(key) is str for key in value):
        raise ValidationError(f"{what} has a key that is not text.")
    return {validated_json(key, what): validated_json(item, what, depth + 1) for key, item in value.items()}


def parse_json(text: str, what: str) -> Any:
    """Also takes it out of a Markdown fence, where models and people like to put it."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> Json:
        if len(table := dict(pairs)) < len(pairs):
            raise ValueError("an object has the same key twice")
        return table

    text = text.lstrip("\ufeff").strip()
    if not text.startswith(("{", "[", '"')) and (fenced := _FENCED.search(text)):
        text = fenced[1]
    try:
        return validated_json(json.loads(text, object_pairs_hook=without_repeats), what)
    except (ValueError, RecursionError) as error:
        raise ValidationError(f"{what} is not valid JSON: {error}.") from None


def apply_patch(state: Json, operations: Patch) -> Json:
    """A new state: `set`, `append` and `delete` at JSON Pointers, in order, all or nothing."""
    return patched(validated_json(state, "The state"), checked(operations))


def checked(operations: Any, what: str = "The patch") -> Patch:
    if not isinstance(operations, list) or len(operations) > MAX_OPERATIONS:
        raise ValidationError(f"{what} must be a list of at most {MAX_OPERATIONS} operations.")
    result = []
    for number, given in enumerate(operations, 1):
        if (
            not isinstance(given, dict)
            or not isinstance(given.get("op"), str)
            or given.keys() != _KEYS.get(given["op"])
        ):
            raise ValidationError(
                f'{what}: operation {number} must be {{"op": "set" or "append", "path", "value"}} '
                'or {"op": "delete", "path"}.'
            )
        path = given["path"]
        if not isinstance(path, str) or not path.startswith("/") or ("~" in path and re.search("~(?![01])", path)):
            raise ValidationError(f"{what}: operation {number} needs a JSON Pointer such as /a/b for its path.")
        result.append(validated_json(given, f"{what}: operation {number}", path.count("/") - (given["op"] != "append")))
    return result


def patched(state: Json, operations: Patch) -> Json:
    """For a patch that has been checked. `state` is left alone, and shares with the result all that is unchanged."""
    for operation in operations:
        keys = [key.replace("~1", "/").replace("~0", "~") for key in operation["path"].split("/")[1:]]
        state = _changed(state, keys, operation)
    return state


def _changed(holder: Any, keys: list[str], operation: Json) -> Any:
    name, verb = keys[0], operation["op"]
    at: Any = name
    if isinstance(holder, list):
        at = int(name) if name.isascii() and name.isdecimal() and len(name) < 10 else len(holder)
        exists = at < len(holder)
    elif isinstance(holder, dict):
        exists = name in holder
    else:
        raise ValidationError(f"Cannot {verb} {operation['path']}: what holds {name!r} is no object or list.")
    if len(keys) == 1 and isinstance(holder, list) and name == "-" and verb == "set":
        return [*holder, operation["value"]]
    if not exists and (len(keys) > 1 or verb != "set" or isinstance(holder, list)):
        raise ValidationError(f"Cannot {verb} {operation['path']}: there is no {name!r}.")
    copy = holder.copy()
    if len(keys) > 1:
        copy[at] = _changed(holder[at], keys[1:], operation)
    elif verb == "delete":
        del copy[at]
    elif verb == "set":
        copy[at] = operation["value"]
    elif isinstance(holder[at], list):
        copy[at] = [*holder[at], operation["value"]]
    else:
        raise ValidationError(f"Cannot append to {operation['path']}: it is not a list.")
    return copy
