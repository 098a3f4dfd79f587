"""Pi's entry in the registry."""

from typing import TYPE_CHECKING

from stillgreen.hosts import pi
from stillgreen.hosts.base import Host, McpSettings
from stillgreen.hosts.witnessing import ByReply

if TYPE_CHECKING:
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, Sharing
    from stillgreen.hosts.reading import Sessions
    from stillgreen.hosts.serving import Extension


def _hooks() -> "Hooks":
    from stillgreen.hosts.pi import hooks

    return hooks


def _context() -> "ContextChannel":
    from stillgreen.hosts.pi import context

    return context


def _installer() -> "Installer":
    from stillgreen.hosts.pi import install

    return install


def _sharing() -> "Sharing":
    from stillgreen.hosts.pi import install

    return install


def _sessions() -> "Sessions":
    from stillgreen.hosts.pi import sessions

    return sessions


def _extension() -> "Extension":
    from stillgreen.hosts.pi import requests

    return requests


def _user_mcp_file() -> str:
    from stillgreen.hosts.pi.install import mcp_file

    return mcp_file()


PI = Host(
    name=pi.NAME,
    title="Pi",
    program="pi",
    mcp=McpSettings(project_file=".pi/mcp.json", user_file=_user_mcp_file, extras={"exposure": "direct"}),
    skills_folder=".agents/skills",
    instructions_files=("AGENTS.override.md", "AGENTS.md", "CLAUDE.md"),
    usual_instructions_file="AGENTS.md",
    settings_folders=(".pi",),
    session_variable="PI_SESSION_ID",
    fast_path=pi,
    hooks=_hooks,
    context=_context,
    installer=_installer,
    sessions=_sessions,
    sharing=_sharing,
    witness=ByReply(),
    extension=_extension,
    shapes_requests=True,
)
