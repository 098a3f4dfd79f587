"""Plain JSON values, and the patches by which a skill's state changes.

Where a function takes `what`, that names the value in its errors, as in "The decision".
"""

import json
import math
import re
from typing import Any

from stillgreen.errors import ValidationError
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import replace_surrogates

MAX_DEPTH = 48
MAX_OPERATIONS = 128
Json = dict[str, Any]
Patch = list[Json]

_MAX_INTEGER_BITS = 4000
_MAX_INDEX_DIGITS = 9
_KEY_CHARS = 60
#: In a JSON Pointer, the place after a list's last item.
_END_OF_LIST = "-"
_KEYS_OF_VERB = {"set": {"op", "path", "value"}, "append": {"op", "path", "value"}, "delete": {"op", "path"}}
_BAD_ESCAPE = lazy_pattern("~(?![01])")
_FENCED = lazy_pattern(r"```(?:json)?[ \t]*\r?\n(.*)```", re.DOTALL | re.IGNORECASE)


def validated_json(value: Any, what: str, depth: int = 0) -> Any:
    """Return a copy of `value`, which must hold nothing that JSON cannot. `depth` is how deep it will be put."""
    kind = type(value)
    if kind is str:
        if not value.isascii() and replace_surrogates(value) != value:
            raise ValidationError(f"{what} has text that is not valid Unicode.")
        return value
    if value is None or kind is bool:
        return value
    if kind is int or kind is float:
        fits = value.bit_length() < _MAX_INTEGER_BITS if kind is int else math.isfinite(value)
        if not fits:
            raise ValidationError(f"{what} has a number that is too large or not finite, which JSON cannot hold.")
        return value
    if kind is not dict and kind is not list:
        raise ValidationError(f"{what} has a {kind.__name__}, which JSON cannot hold.")
    if depth >= MAX_DEPTH:
        raise ValidationError(f"{what} is nested more than {MAX_DEPTH} deep, or contains itself.")
    if kind is list:
        return [validated_json(item, what, depth + 1) for item in value]
    copy = {}
    for key, item in value.items():
        if type(key) is not str:
            raise ValidationError(f"{what} has a key that is not text.")
        if not key.isascii():
            validated_json(key, what)
        copy[key] = validated_json(item, what, depth + 1)
    return copy


def parse_json(text: str, what: str) -> Any:
    """Parse JSON strictly. It may be in a Markdown fence, where models and people like to put it."""
    text = text.lstrip("\ufeff").strip()
    if not text.startswith(("{", "[", '"')):
        fenced = _FENCED.search(text)
        text = fenced[1] if fenced else text
    try:
        return validated_json(json.loads(text, object_pairs_hook=_without_repeats), what)
    except (ValueError, RecursionError) as error:
        raise ValidationError(f"{what} is not valid JSON: {error}.") from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    table = dict(pairs)
    if len(table) < len(pairs):
        raise ValueError("an object has the same key twice")
    return table


def is_newer_format(document: object, known: int) -> bool:
    """Say whether a stored document gives a `format` above the `known` one, whatever else its shape may be."""
    version = document.get("format") if isinstance(document, dict) else None
    return isinstance(version, int) and version > known


def apply_patch(state: Json, operations: Patch) -> Json:
    """Return a new state: `set`, `append` and `delete` at JSON Pointers, in order, all or nothing."""
    return patched(validated_json(state, "The state"), checked(operations))


def checked(operations: Any, what: str = "The patch") -> Patch:
    """Return a copy of a patch whose form has been checked. Whether it fits a state is for `patched` to find."""
    if not isinstance(operations, list) or len(operations) > MAX_OPERATIONS:
        raise ValidationError(f"{what} must be a list of at most {MAX_OPERATIONS} operations.")
    return [_checked_operation(given, f"{what}: operation {number}") for number, given in enumerate(operations, 1)]


def _checked_operation(given: Any, what: str) -> Json:
    verb = given.get("op") if isinstance(given, dict) else None
    if not isinstance(verb, str) or verb not in _KEYS_OF_VERB:
        raise ValidationError(f'{what} must be an object whose `op` is "set", "append" or "delete".')
    if given.keys() != _KEYS_OF_VERB[verb]:
        key = min(given.keys() ^ _KEYS_OF_VERB[verb], key=str)
        rule = "may not have" if key in given else "must have"
        raise ValidationError(f"{what} is a {verb}, which {rule} `{str(key)[:_KEY_CHARS]}`.")
    path = given["path"]
    if not isinstance(path, str) or not path.startswith("/") or _BAD_ESCAPE.search(path):
        raise ValidationError(f"{what} needs a JSON Pointer such as /a/b for its path.")
    # The value must not be too deep where it lands. It is one level down in the operation that is checked here.
    landing_depth = path.count("/") + 1 if verb == "append" else path.count("/")
    operation: Json = validated_json(given, what, landing_depth - 1)
    return operation


def patched(state: Json, operations: Patch) -> Json:
    """Apply a patch that has been checked. `state` is left alone, and shares with the result all that is unchanged."""
    for operation in operations:
        keys = [key.replace("~1", "/").replace("~0", "~") for key in operation["path"].split("/")[1:]]
        state = _changed(state, keys, operation)
    return state


def _changed(holder: Any, keys: list[str], operation: Json) -> Any:
    """Return a copy of `holder` with the operation done at the path `keys` within it."""
    name, *deeper = keys
    verb = operation["op"]
    sets_here = verb == "set" and not deeper
    if sets_here and name == _END_OF_LIST and isinstance(holder, list):
        return [*holder, operation["value"]]
    place = _place_in(holder, name, operation, may_be_new=sets_here)
    copy = holder.copy()
    if deeper:
        copy[place] = _changed(holder[place], deeper, operation)
    elif verb == "delete":
        del copy[place]
    elif verb == "set":
        copy[place] = operation["value"]
    elif isinstance(holder[place], list):
        copy[place] = [*holder[place], operation["value"]]
    else:
        raise ValidationError(f"Cannot append to {operation['path']}: it is not a list.")
    return copy


def _place_in(holder: Any, name: str, operation: Json, *, may_be_new: bool) -> str | int:
    """Return the key or the index that `name` means in `holder`. Only an object's key can be new."""
    if isinstance(holder, dict):
        if may_be_new or name in holder:
            return name
    elif isinstance(holder, list):
        is_index = name.isascii() and name.isdecimal() and len(name) <= _MAX_INDEX_DIGITS
        if is_index and int(name) < len(holder):
            return int(name)
    else:
        raise ValidationError(
            f"Cannot {operation['op']} {operation['path']}: what holds {name!r} is no object or list."
        )
    raise ValidationError(f"Cannot {operation['op']} {operation['path']}: there is no {name!r}.")
