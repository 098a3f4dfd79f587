"""Claude Code's status line: the setting that names its command, and what that command is sent."""

import os
import shlex

from stillgreen.hosts import claude_code
from stillgreen.hosts.claude_code import install
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.installing import Viewpoint, consult_json, value_at
from stillgreen.util import json_edit
from stillgreen.util.launcher import launch_command, windows_line
from stillgreen.util.text import contains_any

_KEY = "statusLine"
_MODULE = "cli.status_line"
_OUR_MARKS = (f"from stillgreen.{_MODULE} import main", f" -m stillgreen.{_MODULE}")


def rival(root: str | None) -> str:
    """Return a settings file that has a status line which ours would replace or hide, or ""."""
    files = [install.settings_file(None)]
    if root:
        files += [install.shared_file(root), install.settings_file(root)]
    for file in files:
        setting = consult_json(file, _KEY)
        if setting is not None and not _is_ours(setting):
            return file
    return ""


def add(text: str) -> str:
    """Put our status line in, unless the text has another. Raises ValueError."""
    command = windows_line(_MODULE) if os.name == "nt" else shlex.join(launch_command(_MODULE))
    wanted = {"type": "command", "command": command}
    present = _setting_in(text)
    if present == wanted or not (present is None or _is_ours(present)):
        return text
    return json_edit.set_top_member(json_edit.or_empty_object(text), _KEY, wanted)


def remove(text: str) -> str:
    """Take our status line out. Raises ValueError."""
    return json_edit.set_top_member(text, _KEY, None) if _is_ours(_setting_in(text)) else text


def viewpoint(payload: Json) -> Viewpoint | None:
    """Read what Claude Code sends the command, or return None if `payload` is not that."""
    cwd = text_field(payload, "cwd") or text_field(dict_field(payload, "workspace"), "current_dir")
    if not cwd:
        return None
    started_in = text_field(dict_field(payload, "workspace"), "project_dir")
    folder = cwd if claude_code.OWN_WORKTREES in cwd else started_in or cwd
    return Viewpoint(folder, text_field(payload, "session_id"))


def _setting_in(text: str) -> object:
    return value_at(json_edit.parse(json_edit.or_empty_object(text)).value, _KEY)


def _is_ours(setting: object) -> bool:
    return contains_any(str(value_at(setting, "command")), _OUR_MARKS)
