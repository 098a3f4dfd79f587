"""The difference between two JSON values as a JSON Patch (RFC 6902), so that a transition need not repeat a state.

What `diff` gives is stored in traces, so the choice of operations is part of their format.
"""

from typing import Any

Operation = dict[str, Any]


def diff(old: Any, new: Any, path: str = "") -> list[Operation]:
    """Return the `add`, `remove` and `replace` operations that turn `old` into `new`."""
    if old == new:
        return []
    if isinstance(old, dict) and isinstance(new, dict):
        return _diff_objects(old, new, path)
    if isinstance(old, list) and isinstance(new, list):
        return _diff_lists(old, new, path)
    return [{"op": "replace", "path": path, "value": new}]


def apply_patch(document: Any, patch: list[Operation]) -> None:
    """Apply what `diff` gave, in place. Raises LookupError, TypeError or ValueError if the patch does not fit."""
    for operation in patch:
        *parents, last = _pointer_parts(str(operation["path"]))
        target = document
        for part in parents:
            target = target[_key_in(target, part)]
        key = _key_in(target, last)
        if operation["op"] == "remove":
            del target[key]
        elif operation["op"] == "add" and isinstance(target, list):
            target.insert(int(last), operation["value"])
        else:
            target[key] = operation["value"]


def child_pointer(path: str, key: str) -> str:
    """Return the JSON Pointer to the member `key` of the object at `path`."""
    escaped = key.replace("~", "~0").replace("/", "~1")
    return f"{path}/{escaped}"


def _pointer_parts(path: str) -> list[str]:
    return [part.replace("~1", "/").replace("~0", "~") for part in path.split("/")[1:]]


def _key_in(container: Any, part: str) -> int | str:
    return int(part) if isinstance(container, list) else part


def _diff_objects(old: dict[str, Any], new: dict[str, Any], path: str) -> list[Operation]:
    patch = [{"op": "remove", "path": child_pointer(path, key)} for key in old if key not in new]
    for key, value in new.items():
        if key not in old:
            patch.append({"op": "add", "path": child_pointer(path, key), "value": value})
        elif old[key] != value:
            patch += diff(old[key], value, child_pointer(path, key))
    return patch


def _diff_lists(old: list[Any], new: list[Any], path: str) -> list[Operation]:
    """Items come, go, or change in place. An object is the same item while it has the same event."""
    old_names = [_identity(item) for item in old]
    new_names = set(map(_identity, new))
    patch: list[Operation] = []
    taken = 0  # so many old items have been kept or removed
    for at, item in enumerate(new):
        name = _identity(item)
        is_next = taken < len(old) and old_names[taken] == name
        is_kept = is_next or name in old_names[taken:]
        # Remove the old items that stand before this one, or, if it is new, those that have no place later on.
        while taken < len(old) and old_names[taken] != name and (is_kept or old_names[taken] not in new_names):
            patch.append({"op": "remove", "path": f"{path}/{at}"})
            taken += 1
        if is_kept:
            patch += diff(old[taken], item, f"{path}/{at}")
            taken += 1
        else:
            patch.append({"op": "add", "path": f"{path}/{at}", "value": item})
    left_over = len(old) - taken
    return patch + [{"op": "remove", "path": f"{path}/{len(new)}"}] * left_over


def _identity(item: Any) -> str:
    if isinstance(item, dict):
        return f"{item.get('event')} {item.get('command')}"
    return str(item)
