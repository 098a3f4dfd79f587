"""Copilot CLI's entry in the registry."""

import os
import sys
from typing import TYPE_CHECKING

from stillgreen.hosts import copilot_cli
from stillgreen.hosts.base import Host, McpSettings

if TYPE_CHECKING:
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, Sharing
    from stillgreen.hosts.reading import Sessions


def _hooks() -> "Hooks":
    from stillgreen.hosts.copilot_cli import hooks

    return hooks


def _context() -> "ContextChannel":
    from stillgreen.hosts.copilot_cli import context

    return context


def _installer() -> "Installer":
    from stillgreen.hosts.copilot_cli import install

    return install


def _sharing() -> "Sharing":
    from stillgreen.hosts.copilot_cli import install

    return install


def _sessions() -> "Sessions":
    from stillgreen.hosts.copilot_cli import sessions

    return sessions


def _user_mcp_file() -> str:
    return os.path.join(copilot_cli.home(), "mcp-config.json")


COPILOT_CLI = Host(
    name=copilot_cli.NAME,
    title="Copilot CLI",
    program="copilot",
    # It reads `.mcp.json` too, but that is Claude Code's, and either set-up must outlast the other's removal.
    mcp=McpSettings(project_file=".github/mcp.json", user_file=_user_mcp_file),
    skills_folder=".agents/skills",
    instructions_files=("AGENTS.md", "CLAUDE.md", "GEMINI.md"),
    usual_instructions_file="AGENTS.md",
    settings_folders=(".github/hooks",),
    session_variable="COPILOT_AGENT_SESSION_ID",
    # No event follows a compaction. What is added to a result is cut at 10,240 characters.
    reply_room={"session_start": sys.maxsize, "prompt": sys.maxsize, "after_tool": 10_000},
    fast_path=copilot_cli,
    hooks=_hooks,
    context=_context,
    installer=_installer,
    sessions=_sessions,
    sharing=_sharing,
)
