"""Redacts every field of an event or of a state.

A field is redacted as text unless it is listed here, so a new one is safe by default. A path is spelled the same way
wherever it stands, so whatever matched before still does, and two paths never become one. The project's root is left
as it is, since files are read from there.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import CallResult, Change, CheckRun, Event, FileChange, ToolCall
from stillgreen.util.redact import REDACTED, redact, redact_name, redact_path

Record = TypeVar("Record", bound=Struct)

#: Ids, digests and masks, which are ours or a host's, and the few paths that are opened again.
_KEPT = frozenset(
    """
    id timestamp session agent call_id reply key keys session_key task about event started digest before after since
    baseline left_out ran_on covered present with_checks stubs gated briefed root transcript manifest base
    """.split()
)
#: Tables whose keys are such ids.
_KEYED_BY_ID = frozenset("sessions open_calls tasks deliveries".split())
_WITH_COMMAND = (ToolCall, CheckRun)
_PATHS = frozenset("path paths cwd directory checkout overlapped named_prose files failing_files added".split())
_NAMES = frozenset("name names targets test failing passed skipped not_in_report".split())


def redacted(record: Record, root: str) -> Record:
    """Return a copy of a record without its secrets, or the record itself if it has none."""
    changes = {}
    for name in record.__struct_fields__:
        value = getattr(record, name)
        if value and name not in _KEPT and (safe := _redacted_value(value, name, root)) is not value:
            changes[name] = safe
    if isinstance(record, _WITH_COMMAND):
        changes |= _without_parts_of_secret(record, changes)
    return replace(record, **changes) if changes else record


def _without_parts_of_secret(record: ToolCall | CheckRun, changes: dict[str, Any]) -> dict[str, Any]:
    """Redact the words that were taken from a command. Out of their place in it, they cannot be told for a secret."""
    command = changes.get("command", record.command)
    if REDACTED not in command:
        return {}
    if isinstance(record, ToolCall):
        program = redact(record.program.partition(" ")[0])
        return {} if program == record.program else {"program": program}
    scope = changes.get("scope", record.scope)
    secret = [target for target in scope.targets if target in record.command and target not in command]
    targets = tuple(REDACTED if target in secret else target for target in scope.targets)
    return {"scope": replace(scope, targets=targets)} if secret else {}


def has_secret_in_path(event: Event, root: str) -> bool:
    """Say whether an event brings in a path with a secret. This is much cheaper than to redact it."""
    if type(event) is ToolCall:
        paths = [event.cwd, *event.paths, *_paths_of((*event.runs, *event.risks))]
    elif type(event) is CallResult and event.effects:
        paths = _paths_of(event.effects)
    elif type(event) is FileChange:
        paths = list(event.paths)
    else:
        return False
    return any(redact_path(path, root) != path for path in paths)


def _paths_of(effects: tuple[CheckRun | Change, ...]) -> list[str]:
    paths = []
    for effect in effects:
        if isinstance(effect, CheckRun):
            paths += [effect.scope.directory, *effect.failing_files]
        else:
            paths += [effect.path, *effect.files]
    return paths


def _redacted_value(value: Any, field: str, root: str) -> Any:
    """Return `value` itself unless it has a secret."""
    if type(value) is str:
        safe: Any = _redacted_text(value, field, root)
    elif isinstance(value, Struct):
        return redacted(value, root)
    elif type(value) in (tuple, list, set):
        rebuild = cast("Callable[[Any], Any]", type(value))
        safe = rebuild(_redacted_value(item, field, root) for item in value)
    elif type(value) is dict:
        safe = _redacted_table(value, field, root)
    else:
        return value
    return value if safe == value else safe


def _redacted_text(text: str, field: str, root: str) -> str:
    if field in _PATHS or text == root:
        return redact_path(text, root)
    return redact_name(text) if field in _NAMES else redact(text)


def _redacted_table(table: dict[Any, Any], field: str, root: str) -> dict[Any, Any]:
    safe = {}
    for key, value in table.items():
        item = _redacted_value(value, "", root)
        run = getattr(value, "run", None)
        if isinstance(run, CheckRun) and key == run.scope.key:
            safe[item.run.scope.key] = item
        elif type(key) is str and field not in _KEYED_BY_ID:
            safe[_redacted_key(key, root)] = item
        else:
            safe[key] = item
    return safe


def _redacted_key(key: str, root: str) -> str:
    is_path = key.startswith(root + "/") or ("/" in key and " " not in key and "::" not in key)
    return redact_path(key, root) if is_path else redact(key)
