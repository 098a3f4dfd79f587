"""Which hosts are on this machine, and where each is set up."""

import os
import shutil

from msgspec import Struct

from stillgreen.hosts.base import Client, Host
from stillgreen.hosts.registry import CLIENTS, HOSTS
from stillgreen.install.connections import connections, usual_config_file
from stillgreen.install.hook_entries import hooks_in, installed_hooks
from stillgreen.sources.selection import Selection, find_recordings
from stillgreen.util.locations import main_checkout


class HostState(Struct, frozen=True, kw_only=True):
    """One line of `stillgreen hosts`."""

    host: str
    detected: bool
    #: The settings files that hold our hooks, and those that hold our MCP server.
    installed: list[str]
    mcp: list[str]


def detected_hosts() -> list[str]:
    """List the hosts whose program is on the PATH, or whose own folder exists."""
    return [
        name for name, host in HOSTS.items() if shutil.which(host.program) or os.path.isdir(host.installer().home())
    ]


def detected_clients(root: str) -> list[str]:
    """List the MCP clients whose program is on the PATH, or that have a place for servers here."""
    return [name for name, client in CLIENTS.items() if shutil.which(client.program) or _has_config(client, root)]


def repositorys_hosts(root: str) -> list[str]:
    """List the hosts that are set up in the main checkout of a linked worktree. Any other project has none."""
    main = main_checkout(root)
    if main == root:
        return []
    return [name for name, host in HOSTS.items() if _is_set_up_in(host, main)]


def _is_set_up_in(host: Host, root: str) -> bool:
    files = [host.installer().settings_file(root)]
    if host.sharing:
        files.append(host.sharing().shared_file(root))
    return any(hooks_in(host, path) for path in files)


def has_sessions(host: str, root: str | None) -> bool:
    """Say whether a host has kept a session of a project or its main checkout; with no `root`, of any project."""
    recordings, _ = find_recordings([], [host])
    wanted = [Selection(project=folder) for folder in (root, main_checkout(root))] if root else [Selection()]
    return any(selection.admits(recording.transcript) for selection in wanted for recording in recordings)


def host_states(root: str) -> list[HostState]:
    """Describe every registered program, as seen from a project."""
    detected = {*detected_hosts(), *detected_clients(root)}
    states = []
    for name, client in CLIENTS.items():
        with_hooks = [hooks.path for hooks in installed_hooks(HOSTS[name], root)] if name in HOSTS else []
        with_server = list(connections(client, root))
        states.append(HostState(host=name, detected=name in detected, installed=with_hooks, mcp=with_server))
    return states


def _has_config(client: Client, root: str) -> bool:
    path = usual_config_file(client, root)
    return os.path.exists(path if client.mcp.project_file else os.path.dirname(path))
