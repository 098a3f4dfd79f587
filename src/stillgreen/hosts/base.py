"""What the registry holds for each agent program.

These records are cheap to import. Each larger part of a host is a module that is loaded by a typed accessor when it is
needed, and the type checker holds that module to its protocol.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from stillgreen.hosts.witnessing import WitnessWay

if TYPE_CHECKING:
    from stillgreen.hosts import FastPath
    from stillgreen.hosts.hooking import ContextChannel, Hooks
    from stillgreen.hosts.installing import Installer, McpFormat, Sharing, StatusLine
    from stillgreen.hosts.reading import Sessions
    from stillgreen.hosts.serving import Extension


def _usual_mcp_format() -> "McpFormat":
    from stillgreen.hosts import mcp_entries

    return mcp_entries


class McpSettings(Struct, frozen=True, kw_only=True):
    """Where and how a program keeps its list of MCP servers."""

    #: From the project's root; "" if the program has one list for every project.
    project_file: str = ""
    #: Returns the user's own file, or "" if it has no known place on this system.
    user_file: Callable[[], str]
    #: Further keys for our entry.
    extras: dict[str, Any] = {}
    format: "Callable[[], McpFormat]" = _usual_mcp_format


class Client(Struct, frozen=True, kw_only=True):
    """A program that can be given our MCP server."""

    #: As it is typed on the command line, and stored in the keys of its sessions.
    name: str
    #: As it is written in messages.
    title: str
    #: Its command, if it has one.
    program: str = ""
    mcp: McpSettings
    #: Its folder of skills in a project, if it has one.
    skills_folder: str = ""
    #: The files of instructions that it looks for in a project, in that order.
    instructions_files: tuple[str, ...] = ()
    #: The one of them that is created for a project that has none.
    usual_instructions_file: str = ""


class Host(Client, frozen=True, kw_only=True):
    """A program whose sessions we read and follow."""

    #: The folders at a project's root that hold its settings. They are no part of the project's content.
    settings_folders: tuple[str, ...]
    #: The variable by which a command can tell that this host's agent ran it.
    session_variable: str = ""
    #: Tags that it escapes in a text from a hook, so that the model does not get that text as it was sent.
    altered_tags: tuple[str, ...] = ()
    #: Only for a host that cannot be answered at every start and compaction: how many characters a reply can carry,
    #: in each phase in which it can be. The initial context and the brief then wait for such a reply.
    reply_room: dict[str, int] = {}
    #: Its package. `hook.py` cannot afford the registry, and finds that by the host's name.
    fast_path: "FastPath"
    hooks: "Callable[[], Hooks]"
    context: "Callable[[], ContextChannel]"
    installer: "Callable[[], Installer]"
    sessions: "Callable[[], Sessions]"
    #: In a linked worktree, whose project settings it takes hooks from: that worktree's, the main checkout's, or both.
    in_linked_worktree: Literal["own", "main", "both"] = "own"
    #: Only for a host whose set-up can be committed.
    sharing: "Callable[[], Sharing] | None" = None
    #: Only for a host that shows a command's output as its status line.
    status_line: "Callable[[], StatusLine] | None" = None
    #: How its shells come to read the witness; None if they cannot.
    witness: WitnessWay | None = None
    #: Only for a host in which an extension of ours runs, and asks a child process of ours.
    extension: "Callable[[], Extension] | None" = None
    #: That extension sees each request to the model, and asks for the brief itself.
    shapes_requests: bool = False
