"""Codex's entry in the registry."""

from typing import TYPE_CHECKING

from stillgreen.hosts import codex
from stillgreen.hosts.base import Host, McpSettings
from stillgreen.hosts.witnessing import BashEnvSettings, BySettings

if TYPE_CHECKING:
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, Sharing
    from stillgreen.hosts.reading import Sessions


def _hooks() -> "Hooks":
    from stillgreen.hosts.codex import hooks

    return hooks


def _context() -> "ContextChannel":
    from stillgreen.hosts.codex import context

    return context


def _installer() -> "Installer":
    from stillgreen.hosts.codex import install

    return install


def _sharing() -> "Sharing":
    from stillgreen.hosts.codex import install

    return install


def _sessions() -> "Sessions":
    from stillgreen.hosts.codex import sessions

    return sessions


def _witness() -> BashEnvSettings:
    from stillgreen.hosts.codex import witness

    return witness


def _user_mcp_file() -> str:
    from stillgreen.hosts.codex.install import config_file

    return config_file()


CODEX = Host(
    name=codex.NAME,
    title="Codex",
    program="codex",
    mcp=McpSettings(project_file=".codex/config.toml", user_file=_user_mcp_file),
    skills_folder=".agents/skills",
    instructions_files=("AGENTS.override.md", "AGENTS.md"),
    usual_instructions_file="AGENTS.md",
    settings_folders=(".codex",),
    session_variable="CODEX_THREAD_ID",
    fast_path=codex,
    hooks=_hooks,
    context=_context,
    installer=_installer,
    sessions=_sessions,
    in_linked_worktree="main",
    sharing=_sharing,
    witness=BySettings(settings=_witness, session_variable="CODEX_SESSION_ID", wrapper_start="__CODEX_SNAPSHOT"),
)
