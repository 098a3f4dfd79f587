"""Our entries in a settings file that has the form `{"hooks": {event: [{"matcher": ..., "hooks": [handler]}]}}`.

There are three kinds of handler: the ordinary one, those that each carry a part of the initial context, and the one
that waits for the write lease. A host may trust an entry by its hash and its position, so the text of an entry must
never change, and entries are only appended.
"""

import os
import shlex
from collections.abc import Iterator

from msgspec import Struct

from stillgreen.hosts.fields import Json
from stillgreen.hosts.hooking import HOOK_TIMEOUT_SECONDS
from stillgreen.hosts.installing import value_at
from stillgreen.util import json_edit
from stillgreen.util.command_lines import git_bash, through_cmd
from stillgreen.util.launcher import SHARED_HOOK_PROGRAM, launch_command, string_literal, windows_line
from stillgreen.util.locations import PROJECT_FILE, YOKODORI_FOLDER, context_mark, lease_mark
from stillgreen.util.text import contains_any

#: For an event after which the host is on its way out.
PARTING_TIMEOUT_SECONDS = 3
#: Where a handler may have another command for Windows.
_WINDOWS_FIELDS = ("commandWindows", "powershell")
_LEASE_TIMEOUT_SECONDS = 620
_OUR_MARKS = ("from stillgreen.hook import main", " -m stillgreen.hook ")
#: Each as it is in the usual commands, and in those that can be committed or are for Windows.
_PART_MARKS = (",part=(", " --part ")
_LEASE_MARKS = (",lease=", " --lease")
#: Ends a command whose failure must not be seen. Unlike `|| true`, it means the same in every shell.
_NEVER_FAILS = "; exit 0"
_EXEC = "; exec "
#: The word "context". The optional characters let it match in a file that was saved as UTF-16.
_CONTEXT_IN_ANY_ENCODING = ".?".join("context")

#: An event, and a group of handlers for it.
Entry = tuple[str, Json]


class InstalledHandler(Struct, kw_only=True):
    """A handler of ours, and where it stands in a file."""

    event: str
    group: Json
    #: The group's place among those of its event, and the handler's place in the group.
    group_index: int
    index: int
    definition: Json


def hook_arguments(host: str, keywords: str = "") -> list[str]:
    """Return the command that runs a hook of `host`."""
    return launch_command("hook", host, keywords=keywords, site=False)


def hook_line(host: str, part: tuple[int, int, str] | None = None, *, lease: bool = False) -> str:
    """Return the command that runs a hook of `host`, for a shell. `part` and `lease` are those of `hook.main`."""
    words = ["--lease"] if lease else []
    keywords = "lease=True" if lease else ""
    if part:
        number, count, scope = part
        words = ["--part", str(number), str(count), scope]
        keywords = f"part=({number},{count},{string_literal(scope)})"
    if os.name == "nt":
        return windows_line("hook", host, *words)
    return shlex.join(hook_arguments(host, keywords))


def event_group(host: str, tools: tuple[str, ...] = (), timeout: int = HOOK_TIMEOUT_SECONDS) -> Json:
    """Return a group with the ordinary handler. For an event about a tool, only `tools` set it off."""
    return _group([_handler(hook_line(host), timeout)], tools)


def context_group(host: str, root: str | None, count: int, **fields: object) -> Json:
    """Return a group of `count` handlers that each carry a part of the initial context, with any further `fields`."""
    guard = _guard(_signs_of_context(root)) if root else ""
    scope = "project" if root else "user"
    handlers = []
    for part in range(1, count + 1):
        command = guard + hook_line(host, (part, count, scope))
        handlers.append(_handler(command, HOOK_TIMEOUT_SECONDS) | fields)
    return _group(handlers)


def lease_group(host: str, root: str | None, tools: tuple[str, ...]) -> Json:
    """Return a group whose handler holds a call of one of `tools` back until the write lease is had."""
    guard = _guard([_exists(lease_mark(root))]) if root else ""
    command = guard + hook_line(host, lease=True)
    return _group([_handler(command, _LEASE_TIMEOUT_SECONDS)], tools)


def never_failing(group: Json) -> Json:
    """Return a group whose commands exit 0 even if Python or this package is no longer where they look for it."""
    handlers = []
    for handler in group["hooks"]:
        command = handler["command"].replace(f"exit 0{_EXEC}", "exit 0; ", 1)  # nothing would run after `exec`
        gap = " " if os.name == "nt" else ""  # cmd would take the semicolon for a part of the last word
        handlers.append(handler | {"command": command + gap + _NEVER_FAILS})
    return group | {"hooks": handlers}


def may_fail(text: str, event: str) -> bool:
    """Say whether a file has a handler of ours for `event` that `never_failing` did not make."""
    commands = [handler.definition["command"] for handler in our_handlers(text) if handler.event == event]
    return not all(command.endswith(_NEVER_FAILS) for command in commands)


def _handler(command: str, timeout: int) -> Json:
    return {"type": "command", "command": command, "timeout": timeout}


def _group(handlers: list[Json], tools: tuple[str, ...] = ()) -> Json:
    if tools:
        return {"matcher": "|".join(tools), "hooks": handlers}
    return {"hooks": handlers}


def _guard(tests: list[str]) -> str:
    """Return shell code that spares the host a start of Python unless one of `tests` holds."""
    return "" if os.name == "nt" else f"{' || '.join(tests)} || exit 0{_EXEC}"


def _signs_of_context(root: str) -> list[str]:
    paths = (context_mark(root), os.path.join(root, YOKODORI_FOLDER), YOKODORI_FOLDER)
    config_has_manifest = shlex.join(["grep", "-Eqas", _CONTEXT_IN_ANY_ENCODING, os.path.join(root, PROJECT_FILE)])
    return [*map(_exists, paths), config_has_manifest]


def _exists(path: str) -> str:
    return f"[ -e {shlex.quote(path)} ]"


def add_entries(text: str, wanted: list[Entry]) -> str:
    """Make `wanted` our only entries. If they are that already, the text is returned as it is."""
    text = json_edit.or_empty_object(text)
    present = [(handler.event, handler.group) for handler in our_handlers(text) if handler.index == 0]
    if len(present) == len(wanted) and all(entry in present for entry in wanted):
        return text
    text = remove_entries(text)
    for event, group in wanted:
        text = json_edit.append(text, ("hooks", event), group)
    return text


def remove_entries(text: str) -> str:
    """Take out our handlers, and the groups and events that had no others."""
    return json_edit.remove(text, _is_ours, labels=("matcher",)) if text.strip() else text


def ordinary_command(text: str) -> list[str] | None:
    """Return the command of our ordinary handler, with its exit status left to show, or None if there is none."""
    for handler in our_handlers(text):
        command = handler.definition["command"].removesuffix(_NEVER_FAILS)
        if not contains_any(command, _PART_MARKS + _LEASE_MARKS):
            return _through_shell(command, handler.definition)
    return None


def _through_shell(command: str, handler: Json) -> list[str]:
    if os.name != "nt":
        return ["/bin/sh", "-c", command]
    for field in _WINDOWS_FIELDS:
        if isinstance(handler.get(field), str):
            return through_cmd(handler[field])
    if command.startswith(SHARED_HOOK_PROGRAM):
        return [git_bash() or "sh", "-c", command]
    return through_cmd(command)  # it means the same in each shell, and only this one is sure to be there


def count_context_handlers(text: str) -> int:
    """Count our handlers that carry a part of the initial context when a session starts."""
    at_start = [handler for handler in our_handlers(text) if handler.event == "SessionStart"]
    return sum(contains_any(handler.definition["command"], _PART_MARKS) for handler in at_start)


def our_handlers(text: str) -> Iterator[InstalledHandler]:
    """Yield each handler of ours in a file. Raises ValueError."""
    document = json_edit.parse(json_edit.or_empty_object(text)).value
    events = value_at(document, "hooks")
    if not isinstance(events, dict):
        return
    for event, groups in events.items():
        for group_index, group in enumerate(_as_list(groups)):
            for index, handler in enumerate(_as_list(value_at(group, "hooks"))):
                if _is_ours(handler):
                    yield InstalledHandler(
                        event=event, group=group, group_index=group_index, index=index, definition=handler
                    )


def _as_list(value: object) -> list[Json]:
    return value if isinstance(value, list) else []


def _is_ours(handler: object) -> bool:
    command = str(value_at(handler, "command"))
    return contains_any(command, _OUR_MARKS) or command.startswith(f"{SHARED_HOOK_PROGRAM} ")
