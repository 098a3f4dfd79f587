"""Chooses the hosts for `init` and `uninstall`, and plans all that each does."""

import os
from collections.abc import Sequence

from msgspec import Struct

from stillgreen.config import Config
from stillgreen.core.settings import GateMode
from stillgreen.errors import InputError
from stillgreen.hosts.registry import CLIENTS, HOSTS, titles
from stillgreen.install.connections import Removal, plan_connect, plan_disconnect
from stillgreen.install.detection import detected_clients, detected_hosts
from stillgreen.install.edits import Edit, after_others, restored
from stillgreen.install.hook_entries import plan_gate, plan_hooks, plan_hooks_removal
from stillgreen.install.witness_entries import plan_witness
from stillgreen.live.sync import tracking
from stillgreen.util.files import write_private
from stillgreen.util.locations import set_up_mark

#: The programs that have settings for each project, which are those that `init` can set up.
PROJECT_CLIENTS = sorted(name for name, client in CLIENTS.items() if client.mcp.project_file)
_FIRST_SCAN_SECONDS = 60


class Setup(Struct):
    """What `init` would do, and what the user must do after it."""

    edits: list[Edit]
    approvals: list[str]


def plan_init(
    root: str, named: Sequence[str], *, for_user: bool, gate: GateMode | None, mcp: bool, note: bool
) -> Setup:
    """Plan to set up the `named` programs, or else those found on this machine. Raises InputError."""
    chosen = list(dict.fromkeys(named)) or _found_here(root, mcp)
    if not chosen:
        raise InputError(f"{titles('and')} were not found on this machine. Name one with --host.")
    scope = None if for_user else root
    hosts = [HOSTS[name] for name in chosen if name in HOSTS]
    # A program with no hooks can only have the server.
    served = [name for name in chosen if mcp or name not in HOSTS]
    edits = [plan_hooks(host, scope) for host in hosts]
    edits += plan_witness(hosts, scope, is_on=Config().settings(root).witness or for_user)
    if gate:
        edits.append(plan_gate(scope, gate))
    edits += [after_others(edit, edits) for edit in plan_connect(scope, served, note=note)]
    approvals = [host.installer().approval(scope) for host in hosts]
    return Setup(edits, [approval for approval in approvals if approval])


def plan_uninstall(root: str, named: Sequence[str], *, for_user: bool) -> Removal:
    """Plan to take our entries out of the `named` programs' settings, or else out of all, our own included."""
    scope = None if for_user else root
    names = list(named) or PROJECT_CLIENTS
    hosts = [host for name, host in HOSTS.items() if name in names or not named]
    edits = [plan_hooks_removal(host, scope) for host in hosts]
    if not named:
        edits.append(plan_gate(scope, None))
    servers = plan_disconnect(scope, names)
    witnesses = [after_others(edit, servers.edits) for edit in plan_witness(hosts, scope, is_on=False)]
    return Removal(restored(edits) + servers.edits + restored(witnesses), servers.kept)


def prepare(root: str) -> None:
    """Mark the project, and hash its files so that no hook has to."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync(scan_seconds=_FIRST_SCAN_SECONDS)
    write_private(set_up_mark(root), os.fsencode(root))


def _found_here(root: str, mcp: bool) -> list[str]:
    found = detected_hosts()
    if mcp:
        found += [name for name in detected_clients(root) if name in PROJECT_CLIENTS and name not in HOSTS]
    return found
