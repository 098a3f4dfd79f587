"""What the hosts' `install` modules have in common.

Each has `PROGRAM`, `OLDEST` and `APPROVAL`; `home()` and `settings_file(root)`, where a root of None means the
user's own; `add(text)` and `remove(text)`, which edit that file; `command(text)`, which gives what is configured
in it; and `obstacles(root, path, text)`, which says why the host would not run it.
"""

import os
import shlex
import sys
from collections.abc import Iterator
from typing import Any

from stillgreen.hosts import json_edit

HOOK_TIMEOUT_SECONDS = 15
_MARK = "from stillgreen.hook import main"


def launcher(module: str, call: str, *, site: bool) -> list[str]:
    """Python with a line of code, not a script: for a missing script it exits 2, which hosts read as "deny"."""
    packages = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    home = os.environ.get("STILLGREEN_HOME")
    arguments = ",".join(
        _literal(value) for value in (call, home and os.path.abspath(os.path.expanduser(home))) if value
    )
    code = f"import sys;sys.path.append({_literal(packages)});from stillgreen.{module} import main;main({arguments})"
    return [sys.executable, "-I", *(() if site else ("-S",)), "-c", code]


def _literal(text: str) -> str:
    return '"' + text.encode("unicode_escape").decode().replace('"', '\\"') + '"'


def add_hooks(text: str, host: str, events: dict[str, str]) -> str:
    """`events` maps each event to its matcher. Entries are only ever appended, since Codex trusts by position."""
    command = shlex.join(launcher("hook", host, site=False))
    wanted = {}
    for event, matcher in events.items():
        handler = {
            "type": "command",
            "command": command,
            "timeout": 3 if event in ("SessionEnd", "Interrupt") else HOOK_TIMEOUT_SECONDS,
        }
        wanted[event] = ({"matcher": matcher} if matcher else {}) | {"hooks": [handler]}
    text = text if text.strip() else "{}\n"
    present = [(event, group) for event, _, group, _ in our_hooks(text)]
    if len(present) == len(wanted) and dict(present) == wanted:
        return text
    text = remove_hooks(text)
    for event, group in wanted.items():
        text = json_edit.append(text, ("hooks", event), group)
    return text


def remove_hooks(text: str) -> str:
    return json_edit.remove(text, _is_ours) if text.strip() else text


def hook_command(text: str) -> list[str] | None:
    commands = (group["hooks"][at]["command"] for _, _, group, at in our_hooks(text))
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
