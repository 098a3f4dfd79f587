"""Which hosts are on this machine, and where each is set up."""

import os
import shutil

from msgspec import Struct

from stillgreen.hosts.base import Client
from stillgreen.hosts.registry import CLIENTS, HOSTS
from stillgreen.install.connections import connections, usual_config_file
from stillgreen.install.hook_entries import installed_hooks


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
