"""Sets Gemini CLI up.

It takes almost any failure of a hook for a refusal, and then blocks every tool or repeats a turn without end. So no
command of ours can fail. The ordinary hook carries the initial context too.
"""

import os

from stillgreen.hosts.command_hooks import settings, shared, wire
from stillgreen.hosts.fields import Json
from stillgreen.hosts.gemini_cli import EDIT_TOOLS, NAME, SHELL_TOOLS, places
from stillgreen.hosts.gemini_cli.tools import DELEGATING_TOOLS, PLAN_TOOL
from stillgreen.hosts.installing import consult_json

#: The oldest on which the hooks have been run.
OLDEST_VERSION = (0, 72, 0)
WRITES_PROGRAM = False
_RECORDED_TOOLS = (*SHELL_TOOLS, "read_file", *EDIT_TOOLS, PLAN_TOOL, *DELEGATING_TOOLS)

home = places.home
remove = settings.remove_entries
command = settings.ordinary_command
probe = wire.probe_payload


def settings_file(root: str | None) -> str:
    """Return the file for our hooks. A project has only the one."""
    return os.path.join(os.path.join(root, ".gemini") if root else home(), "settings.json")


def add(text: str, root: str | None = None, parts: int = 0) -> str:
    """Put our hooks in."""
    return settings.add_entries(text, _entries(root))


def shared_file(root: str) -> str:
    """Return the project's settings."""
    return settings_file(root)


def add_shared(text: str, parts: int = 0) -> str:
    """Put in hooks that can be committed."""
    return settings.add_entries(text, shared.as_shared(NAME, _entries(None)))


def _entries(root: str | None) -> list[settings.Entry]:
    entries = [
        ("SessionStart", settings.event_group(NAME)),
        ("BeforeAgent", settings.event_group(NAME)),
        ("BeforeTool", settings.event_group(NAME, SHELL_TOOLS)),
        ("AfterTool", settings.event_group(NAME, _RECORDED_TOOLS)),
        ("AfterAgent", settings.event_group(NAME)),
        ("SessionEnd", settings.event_group(NAME, timeout=settings.PARTING_TIMEOUT_SECONDS)),
        ("BeforeTool", settings.lease_group(NAME, root, SHELL_TOOLS + EDIT_TOOLS)),
    ]
    return [(event, _in_its_terms(settings.never_failing(group))) for event, group in entries]


def _in_its_terms(group: Json) -> Json:
    """Its time-outs are in milliseconds, and its matchers would match within a longer name."""
    handlers = [handler | {"timeout": handler["timeout"] * 1000} for handler in group["hooks"]]
    anchored = {"matcher": f"^({group['matcher']})$"} if "matcher" in group else {}
    return anchored | {"hooks": handlers}


def approval(root: str | None) -> str:
    """Say what the user must do before the hooks run."""
    return "Gemini CLI runs hooks only in a folder that you have trusted. Start a new session to load them."


def context_slots(text: str) -> int:
    """Return 0, since the ordinary hook takes a context of any size."""
    return 0


def shortcomings(text: str) -> list[str]:
    """Return nothing, since the entries have had only one form."""
    return []


def obstacles(root: str, path: str, text: str) -> list[str]:
    """Say why Gemini CLI would not run the hooks in the file at `path`."""
    files = (settings_file(None), settings_file(root))
    switched_off = [file for file in files if consult_json(file, "hooksConfig", "enabled") is False]
    found = [f"`hooksConfig.enabled` is false in {file}." for file in switched_off]
    if consult_json(os.path.join(home(), "trustedFolders.json"), root) == "DO_NOT_TRUST":
        found.append("The folder is not trusted, so its hooks do not run. Start `gemini` here, and use /permissions.")
    return found
