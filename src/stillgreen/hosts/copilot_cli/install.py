"""Sets Copilot CLI up, with a file of hooks that is ours alone.

It denies a call if a hook before it fails, so no command of ours can fail. The ordinary hook carries the session's
initial context too.
"""

import json
import os

from stillgreen.hosts import PROBE_EVENT, copilot_cli
from stillgreen.hosts.command_hooks import settings, shared
from stillgreen.hosts.copilot_cli import EDIT_TOOLS, NAME, SHELL_TOOLS, WAITING_TOOLS
from stillgreen.hosts.fields import Json
from stillgreen.hosts.installing import consult_json, value_at
from stillgreen.util import json_edit

#: The oldest on which the hooks have been run.
OLDEST_VERSION = (1, 0, 102)
WRITES_PROGRAM = False
_RECORDED_TOOLS = (*SHELL_TOOLS, *WAITING_TOOLS, "view", *EDIT_TOOLS)

home = copilot_cli.home


def settings_file(root: str | None) -> str:
    """Return the file for our hooks."""
    return os.path.join(os.path.join(root, ".github") if root else home(), "hooks", "stillgreen.json")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    """Put our hooks in."""
    return _with_entries(text, _entries(root))


def shared_file(root: str) -> str:
    """Return the same file, which is then to be committed."""
    return settings_file(root)


def add_shared(text: str, parts: int = 0) -> str:
    """Put in hooks that can be committed."""
    return _with_entries(text, shared.as_shared(NAME, _entries(None), windows_field="powershell"))


def _entries(root: str | None) -> list[settings.Entry]:
    entries = [
        ("sessionStart", settings.event_group(NAME)),
        ("userPromptSubmitted", settings.event_group(NAME)),
        ("preToolUse", settings.event_group(NAME, SHELL_TOOLS)),
        ("postToolUse", settings.event_group(NAME, _RECORDED_TOOLS)),
        ("postToolUseFailure", settings.event_group(NAME, SHELL_TOOLS)),
        ("notification", settings.event_group(NAME)),
        ("preCompact", settings.event_group(NAME)),
        ("agentStop", settings.event_group(NAME)),
        ("sessionEnd", settings.event_group(NAME, timeout=settings.PARTING_TIMEOUT_SECONDS)),
        ("subagentStart", settings.context_group(NAME, root, 1)),
        ("preToolUse", settings.lease_group(NAME, root, SHELL_TOOLS + EDIT_TOOLS)),
    ]
    return [(event, settings.never_failing(group)) for event, group in entries]


def _with_entries(text: str, entries: list[settings.Entry]) -> str:
    """Its file has no groups: each handler stands directly under its event, with a matcher of its own."""
    wanted = [(event, _handler(group)) for event, group in entries]
    present = _our_handlers(text)
    if len(present) == len(wanted) and all(entry in present for entry in wanted):
        return text
    text = json_edit.or_empty_object(remove(text))
    if value_at(json_edit.parse(text).value, "version") is None:
        text = json_edit.set_top_member(text, "version", 1)
    for event, handler in wanted:
        text = json_edit.append(text, ("hooks", event), handler)
    return text


def _handler(group: Json) -> Json:
    (handler,) = group["hooks"]
    matcher = {"matcher": group["matcher"]} if "matcher" in group else {}
    commands = {field: handler[field] for field in ("command", "powershell") if field in handler}
    return {"type": "command", **commands, "timeoutSec": handler["timeout"]} | matcher


def _our_handlers(text: str) -> list[settings.Entry]:
    return [(handler.event, handler.definition) for handler in settings.our_handlers(_in_groups(text))]


def _in_groups(text: str) -> str:
    """Return the hooks of a file in the form that `settings` reads."""
    events = value_at(json_edit.parse(json_edit.or_empty_object(text)).value, "hooks")
    listed = events.items() if isinstance(events, dict) else ()
    return json.dumps({"hooks": {event: [{"hooks": handlers}] for event, handlers in listed}})


def remove(text: str) -> str:
    """Take our hooks out. A file that had no others is left empty."""
    if not _our_handlers(text):
        return text
    text = settings.remove_entries(text)
    return "" if json_edit.parse(text).value == {"version": 1} else text


def command(text: str) -> list[str] | None:
    """Return the command that is run for an ordinary event."""
    return settings.ordinary_command(_in_groups(text))


def probe(root: str) -> Json:
    """Return the payload with which `doctor` tries a hook."""
    return {PROBE_EVENT: True, "cwd": root, "sessionId": "", "timestamp": 0}


def approval(root: str | None) -> str:
    """Say what the user must do before the hooks run."""
    trust = "Copilot CLI runs a project's hooks only in a folder that you have trusted. " if root else ""
    return f"{trust}Start a new session of Copilot CLI to load the hooks."


def context_slots(text: str) -> int:
    """Return 0, since the ordinary hook takes a context of any size."""
    return 0


def shortcomings(text: str) -> list[str]:
    """Return nothing, since the entries have had only one form."""
    return []


def obstacles(root: str, path: str, text: str) -> list[str]:
    """Say why Copilot CLI would not run the hooks in the file at `path`."""
    files = (path, os.path.join(home(), "settings.json"), os.path.join(root, ".github", "copilot", "settings.json"))
    found = [f"`disableAllHooks` is set in {file}." for file in files if consult_json(file, "disableAllHooks")]
    if path != settings_file(None) and _is_untrusted(root):
        found.append("The folder is not trusted, so its hooks are skipped. Start `copilot` here and trust it.")
    return found


def _is_untrusted(root: str) -> bool:
    """Nothing is known of a host that has never been started."""
    config = consult_json(os.path.join(home(), "config.json"))
    if config is None:
        return False
    listed = value_at(config, "trustedFolders")
    trusted = listed if isinstance(listed, list) else []
    return not any(f"{root}{os.sep}".startswith(os.path.join(str(folder), "")) for folder in trusted)
