"""The difference between two JSON values as a JSON Patch (RFC 6902), so a transition need not repeat a state."""

from typing import Any

Operation = dict[str, Any]


def diff(old: Any, new: Any, path: str = "") -> list[Operation]:
    if old == new:
        return []
    if isinstance(old, dict) and isinstance(new, dict):
        patch = [{"op": "remove", "path": _child(path, key)} for key in old if key not in new]
        for key, value in new.items():
            if key not in old:
                patch.append({"op": "add", "path": _child(path, key), "value": value})
            elif old[key] != value:
                patch += diff(old[key], value, _child(path, key))
        return patch
    if isinstance(old, list) and isinstance(new, list):
        return _diff_lists(old, new, path)
    return [{"op": "replace", "path": path, "value": new}]


def _diff_lists(old: list[Any], new: list[Any], path: str) -> list[Operation]:
    """Items come, go, or change in place. An object is the same item while it has the same event."""
    names = [_identity(item) for item in old]
    wanted = set(map(_identity, new))
    patch: list[Operation] = []
    taken = 0
    for at, item in enumerate(new):
        name = _identity(item)
        later = names[taken : taken + 1] == [name] or name in names[taken:]
        while taken < len(old) and names[taken] != name and (later or names[taken] not in wanted):
            patch.append({"op": "remove", "path": f"{path}/{at}"})
            taken += 1
        if later:
            patch += diff(old[taken], item, f"{path}/{at}")
            taken += 1
        else:
            patch.append({"op": "add", "path": f"{path}/{at}", "value": item})
    return patch + [{"op": "remove", "path": f"{path}/{len(new)}"}] * (len(old) - taken)


def _identity(item: Any) -> str:
    return f"{item.get('event')} {item.get('command')}" if isinstance(item, dict) else str(item)


def _child(path: str, key: str) -> str:
    return f"{path}/{key.replace('~', '~0').replace('/', '~1')}"


def apply_patch(document: Any, patch: list[Operation]) -> None:
    """In place. Raises LookupError, TypeError or ValueError if the patch does not fit."""
    for operation in patch:
        *parents, last = (part.replace("~1", "/").replace("~0", "~") for part in str(operation["path"]).split("/")[1:])
        target = document
        for part in parents:
            target = target[int(part) if isinstance(target, list) else part]
        key = int(last) if isinstance(target, list) else last
        if operation["op"] == "remove":
            del target[key]
        elif operation["op"] == "add" and isinstance(target, list):
            target.insert(int(last), operation["value"])
        else:
            target[key] = operation["value"]
