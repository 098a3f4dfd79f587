"""OpenCode's entry in the registry."""

from typing import TYPE_CHECKING

from stillgreen.hosts import opencode
from stillgreen.hosts.base import Host, McpSettings
from stillgreen.hosts.witnessing import ByReply

if TYPE_CHECKING:
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, McpFormat
    from stillgreen.hosts.reading import Sessions


def _hooks() -> "Hooks":
    from stillgreen.hosts.opencode import hooks

    return hooks


def _context() -> "ContextChannel":
    from stillgreen.hosts.opencode import context

    return context


def _installer() -> "Installer":
    from stillgreen.hosts.opencode import install

    return install


def _sessions() -> "Sessions":
    from stillgreen.hosts.opencode import sessions

    return sessions


def _mcp_format() -> "McpFormat":
    from stillgreen.hosts.opencode import servers

    return servers


def _user_mcp_file() -> str:
    from stillgreen.hosts.opencode.places import user_settings_file

    return user_settings_file()


OPENCODE = Host(
    name=opencode.NAME,
    title="OpenCode",
    program="opencode",
    mcp=McpSettings(project_file=".opencode/opencode.json", user_file=_user_mcp_file, format=_mcp_format),
    skills_folder=".agents/skills",
    instructions_files=("AGENTS.md", "CLAUDE.md"),
    usual_instructions_file="AGENTS.md",
    settings_folders=(".opencode",),
    session_variable="OPENCODE_SESSION_ID",
    fast_path=opencode,
    hooks=_hooks,
    context=_context,
    installer=_installer,
    sessions=_sessions,
    witness=ByReply(),
)
