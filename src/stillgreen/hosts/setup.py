"""What the hosts' `install` modules have in common.

Each has `PROGRAM`, `OLDEST` and `APPROVAL`; `home()` and `settings_file(root)`, where a root of None means the
user's own; `add(text, root, parts)` and `remove(text)`, which edit that file, leaving room for an initial context
of so many parts; `command(text)`, which gives what is configured
in it; and `obstacles(root, path, text)`, which says why the host would not run it.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from stillgreen.util import json_edit
from stillgreen.util.locations import PROJECT_FILE, context_mark, lease_mark

HOOK_TIMEOUT_SECONDS = 15
_LEASE_TIMEOUT_SECONDS = 620
_MARK = "from stillgreen.hook import main"


def launcher(module: str, call: str, *, site: bool, more: str = "") -> list[str]:
    """Python with a line of code, not a script: for a missing script it exits 2, which hosts read as "deny"."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    home = os.environ.get("STILLGREEN_HOME")
    arguments = ",".join(
        _literal(value) for value in (call, home and os.path.abspath(os.path.expanduser(home))) if value
    )
    code = (
        f"import sys;sys.path.append({_literal(packages)});from stillgreen.{module} import main;main({arguments}{more})"
    )
    return [sys.executable, "-I", *(() if site else ("-S",)), "-c", code]


def _literal(text: str) -> str:
    return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'


def context_handlers(host: str, root: str | None, count: int, **fields: object) -> list[dict[str, object]]:
    """Handlers that each carry a part of the initial context. The shell spares them Python where there is none."""
    guard = ""
    if root and os.name != "nt":
        signs = (context_mark(root), os.path.join(root, ".yokodori"), ".yokodori")
        tests = [f"[ -e {shlex.quote(sign)} ]" for sign in signs]
        # The dots let it match a file that was saved as UTF-16.
        tests.append(shlex.join(["grep", "-Eqas", "c.?o.?n.?t.?e.?x.?t", os.path.join(root, PROJECT_FILE)]))
        guard = f"{' || '.join(tests)} || exit 0; exec "
    parts = (f",part=({n + 1},{count},{_literal('project' if root else 'user')})" for n in range(count))
    commands = (guard + shlex.join(launcher("hook", host, site=False, more=part)) for part in parts)
    return [{"type": "command", "command": command, "timeout": HOOK_TIMEOUT_SECONDS} | fields for command in commands]


def lease_group(host: str, root: str | None, matcher: str) -> dict[str, Any]:
    guard = f"[ -e {shlex.quote(lease_mark(root))} ] || exit 0; exec " if root and os.name != "nt" else ""
    command = guard + shlex.join(launcher("hook", host, site=False, more=",lease=True"))
    return {"matcher": matcher, "hooks": [{"type": "command", "command": command, "timeout": _LEASE_TIMEOUT_SECONDS}]}


def add_hooks(
    text: str, host: str, events: dict[str, str], context: dict[str, list[dict[str, object]]], lease: dict[str, Any]
) -> str:
    """Each event comes with its matcher, or its handlers. Entries are only appended, as Codex trusts by position."""
    command = shlex.join(launcher("hook", host, site=False))
    wanted: list[tuple[str, dict[str, Any]]] = []
    for event, matcher in events.items():
        handler = {
            "type": "command",
            "command": command,
            "timeout": 3 if event in ("SessionEnd", "Interrupt") else HOOK_TIMEOUT_SECONDS,
        }
        wanted.append((event, ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}))
    wanted += [(event, {"hooks": handlers}) for event, handlers in context.items()] + [("PreToolUse", lease)]
    text = text if text.strip() else "{}\n"
    present = [(event, group) for event, _, group, at in our_hooks(text) if at == 0]
    if len(present) == len(wanted) and all(entry in present for entry in wanted):
        return text
    text = remove_hooks(text)
    for event, group in wanted:
        text = json_edit.append(text, ("hooks", event), group)
    return text


def remove_hooks(text: str) -> str:
    return json_edit.remove(text, _is_ours) if text.strip() else text


def hook_command(text: str) -> list[str] | None:
    commands = (group["hooks"][at]["command"] for _, _, group, at in our_hooks(text))
    commands = (command for command in commands if ",part=(" not in command and ",lease=" not in command)
    return next((["/bin/sh", "-c", command] if os.name != "nt" else shlex.split(command) for command in commands), None)


def our_hooks(text: str) -> Iterator[tuple[str, int, dict[str, Any], int]]:
    """Each handler of ours: its event, its group's place, the group, and its place in the group."""
    for event, groups in _events(text).items():
        for place, group in enumerate(groups if isinstance(groups, list) else ()):
            handlers = group.get("hooks") if isinstance(group, dict) else None
            yield from (
                (event, place, group, at)
                for at, h in enumerate(handlers if isinstance(handlers, list) else ())
                if _is_ours(h)
            )


def read_json(path: str) -> dict[str, Any]:
    """A file of the host's that we only consult; {} if it cannot be read."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            value = json_edit.parse(file.read()).value
    except (OSError, ValueError):
        return {}
    return value if isinstance(value, dict) else {}


def _events(text: str) -> dict[str, Any]:
    value = json_edit.parse(text).value if text.strip() else {}
    events = value.get("hooks") if isinstance(value, dict) else None
    return events if isinstance(events, dict) else {}


def _is_ours(handler: object) -> bool:
    return isinstance(handler, dict) and _MARK in str(handler.get("command"))
