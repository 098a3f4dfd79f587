"""Claude Code's entry in the registry."""

from typing import TYPE_CHECKING

from stillgreen.hosts import claude_code
from stillgreen.hosts.base import Host, McpSettings
from stillgreen.hosts.witnessing import ByEnvFile

if TYPE_CHECKING:
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, Sharing, StatusLine
    from stillgreen.hosts.reading import Sessions


def _hooks() -> "Hooks":
    from stillgreen.hosts.claude_code import hooks

    return hooks


def _context() -> "ContextChannel":
    from stillgreen.hosts.claude_code import context

    return context


def _installer() -> "Installer":
    from stillgreen.hosts.claude_code import install

    return install


def _sharing() -> "Sharing":
    from stillgreen.hosts.claude_code import install

    return install


def _status_line() -> "StatusLine":
    from stillgreen.hosts.claude_code import status_line

    return status_line


def _sessions() -> "Sessions":
    from stillgreen.hosts.claude_code import sessions

    return sessions


def _user_mcp_file() -> str:
    from stillgreen.hosts.claude_code.install import account_file

    return account_file()


CLAUDE_CODE = Host(
    name=claude_code.NAME,
    title="Claude Code",
    program="claude",
    mcp=McpSettings(project_file=".mcp.json", user_file=_user_mcp_file),
    skills_folder=".claude/skills",
    instructions_files=("CLAUDE.md",),
    usual_instructions_file="CLAUDE.md",
    settings_folders=(".claude",),
    session_variable="CLAUDE_CODE_SESSION_ID",
    altered_tags=("system-reminder",),
    fast_path=claude_code,
    hooks=_hooks,
    context=_context,
    installer=_installer,
    sessions=_sessions,
    in_linked_worktree="both",
    sharing=_sharing,
    status_line=_status_line,
    witness=ByEnvFile("CLAUDE_ENV_FILE"),
)
