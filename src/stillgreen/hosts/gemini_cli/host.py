"""Gemini CLI's entry in the registry."""

import sys
from typing import TYPE_CHECKING

from stillgreen.hosts import gemini_cli
from stillgreen.hosts.base import Host, McpSettings

if TYPE_CHECKING:
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, Sharing
    from stillgreen.hosts.reading import Sessions


def _hooks() -> "Hooks":
    from stillgreen.hosts.gemini_cli import hooks

    return hooks


def _context() -> "ContextChannel":
    from stillgreen.hosts.gemini_cli import context

    return context


def _installer() -> "Installer":
    from stillgreen.hosts.gemini_cli import install

    return install


def _sharing() -> "Sharing":
    from stillgreen.hosts.gemini_cli import install

    return install


def _sessions() -> "Sessions":
    from stillgreen.hosts.gemini_cli import sessions

    return sessions


def _user_mcp_file() -> str:
    return _installer().settings_file(None)


GEMINI_CLI = Host(
    name=gemini_cli.NAME,
    title="Gemini CLI",
    program="gemini",
    mcp=McpSettings(project_file=".gemini/settings.json", user_file=_user_mcp_file),
    skills_folder=".agents/skills",
    instructions_files=("GEMINI.md",),
    usual_instructions_file="GEMINI.md",
    settings_folders=(".gemini",),
    session_variable="GEMINI_CLI",
    # Under `-p`, a reply to a start is joined to the prompt, and a resume then drops that whole prompt.
    reply_room={"prompt": sys.maxsize, "after_tool": sys.maxsize},
    fast_path=gemini_cli,
    hooks=_hooks,
    context=_context,
    installer=_installer,
    sessions=_sessions,
    sharing=_sharing,
)
