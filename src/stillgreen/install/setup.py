"""Chooses the hosts for `init` and `uninstall`, and plans all that each does."""

import os
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from stillgreen.config import Config
from stillgreen.core.settings import GateMode
from stillgreen.errors import InputError
from stillgreen.hosts.base import Host
from stillgreen.hosts.registry import CLIENTS, HOSTS, titles
from stillgreen.install import hook_entries, status_lines
from stillgreen.install.connections import Removal, plan_connect, plan_disconnect
from stillgreen.install.detection import detected_clients, detected_hosts, repositorys_hosts
from stillgreen.install.edits import Edit, after_others, restored
from stillgreen.install.git_exclude import plan_exclusion, plan_exclusion_removal
from stillgreen.install.witness_entries import plan_witness
from stillgreen.live.sync import tracking
from stillgreen.util.files import make_private, write_private
from stillgreen.util.locations import main_checkout, set_up_mark, worktree_folder

#: The programs that have settings for each project, which are those that `init` can set up.
PROJECT_CLIENTS = sorted(name for name, client in CLIENTS.items() if client.mcp.project_file or name in HOSTS)
_FIRST_SCAN_SECONDS = 60


class Wishes(Struct, frozen=True, kw_only=True):
    """What `init` is asked for, besides the programs."""

    for_user: bool = False
    #: A set-up that can be committed.
    shared: bool = False
    gate: GateMode | None = None
    mcp: bool = False
    #: A note about tasks, in the agent's instructions.
    note: bool = False
    status_line: bool = False


class Setup(Struct):
    """What `init` would do, and what the user must do after it."""

    edits: list[Edit]
    approvals: list[str]
    #: What was asked for and is not done, each with its reason.
    omissions: list[str]
    #: Entries of ours that a committed set-up takes the place of. They go once `edits` are made.
    removals: list[Edit]


def candidates(root: str, wishes: Wishes) -> list[str]:
    """List the programs that `init` sets up unless it is told which. Raises InputError if there are none."""
    found = [] if wishes.for_user else repositorys_hosts(root)
    found = found or detected_hosts()
    if wishes.shared:
        found = [name for name in found if HOSTS[name].sharing]
    if wishes.mcp:
        found += [name for name in detected_clients(root) if name in PROJECT_CLIENTS and name not in HOSTS]
    if not found:
        able = [host for host in HOSTS.values() if host.sharing or not wishes.shared]
        raise InputError(f"{titles('and', able)} were not found on this machine. Name one with --host.")
    return found


def plan_init(root: str, names: Sequence[str], wishes: Wishes) -> Setup:
    """Plan to set up some programs. Raises InputError."""
    chosen = list(dict.fromkeys(names))
    scope = None if wishes.for_user else root
    hosts = [HOSTS[name] for name in chosen if name in HOSTS]
    if wishes.shared:
        edits = _plan_shared(chosen, root)
    else:
        edits = [hook_entries.plan_hooks(host, scope) for host in hosts]
        edits += plan_witness(hosts, scope, is_on=Config().settings(root).witness or wishes.for_user)
        lines = status_lines.plan_status_lines(hosts, scope, is_wanted=wishes.status_line)
        edits += [after_others(edit, edits) for edit in lines]
    removals = _plan_superseded(hosts, root, edits) if wishes.shared else []
    if wishes.gate:
        edits.append(hook_entries.plan_gate(scope, wishes.gate))
    # A program with no hooks can only have the server.
    served = [name for name in chosen if wishes.mcp or name not in HOSTS]
    edits += [after_others(edit, edits) for edit in plan_connect(scope, served, note=wishes.note)]
    if scope:
        edits += plan_exclusion(root, edits)
    approvals = [host.installer().approval(scope) for host in hosts]
    omissions = _why_no_status_line(hosts, scope) if wishes.status_line else []
    return Setup(edits, [approval for approval in approvals if approval], omissions, removals)


def _plan_shared(names: list[str], root: str) -> list[Edit]:
    for name in names:
        if name not in HOSTS:
            raise InputError(f"{CLIENTS[name].title} has no hooks to commit. Set it up without --shared.")
    edits = [hook_entries.plan_shared_hooks(HOSTS[name], root) for name in names]
    for name, edit in zip(names, edits, strict=True):
        if edit.path == HOSTS[name].installer().settings_file(None):
            raise InputError(f"{edit.path} holds your own settings, and not a project's. Use --user for those.")
    return edits


def _plan_superseded(hosts: list[Host], root: str, shared: list[Edit]) -> list[Edit]:
    """Plan to take out this checkout's own entries, where they are in another file than the committed ones."""
    kept = {edit.path for edit in shared}
    files = [(host, host.installer().settings_file(root)) for host in hosts]
    return restored([hook_entries.plan_hooks_removal(host, path) for host, path in files if path not in kept])


def _why_no_status_line(hosts: list[Host], root: str | None) -> list[str]:
    if not any(host.status_line for host in hosts):
        able = [host for host in HOSTS.values() if host.status_line]
        return [f"No status line was added, since that is for {titles('and', able)}."]
    rivals = filter(None, (status_lines.rival_of(host, root) for host in hosts))
    return [f"The status line in {path} is kept. Its command can call `stillgreen status --line`." for path in rivals]


def plan_uninstall(root: str, named: Sequence[str], *, for_user: bool) -> Removal:
    """Plan to take our entries out of the `named` programs' settings, or else out of all, our own included."""
    scope = None if for_user else root
    names = list(named) or PROJECT_CLIENTS
    hosts = [host for name, host in HOSTS.items() if name in names]
    servers = plan_disconnect(scope, names)
    # Entries that share a file go in the reverse of the order in which they came.
    edits = list(servers.edits)
    stages = [
        status_lines.plan_status_lines_removal(hosts, scope),
        plan_witness(hosts, scope, is_on=False),
        [
            hook_entries.plan_hooks_removal(host, path)
            for host in hosts
            for path in hook_entries.written_files(host, scope)
        ],
        [] if named else [hook_entries.plan_gate_removal(scope)],
    ]
    for stage in stages:
        edits += restored([after_others(edit, edits) for edit in stage])
    if scope:
        edits += plan_exclusion_removal(root, edits)
    return Removal(edits, servers.kept)


def prepare(root: str, names: Sequence[str] = ()) -> None:
    """Mark the project, and hash its files so that no hook has to. `names` are the programs that were set up."""
    with tracking(root, must_write=True) as tracker:
        tracker.sync(scan_seconds=_FIRST_SCAN_SECONDS)
    write_private(set_up_mark(root), os.fsencode(root))
    make_private(worktree_folder(main_checkout(root)))  # for the marks that its hooks look for
    for name in names:
        if name in HOSTS and HOSTS[name].in_linked_worktree == "main":
            with suppress(OSError):  # `doctor` says so if the host does not find its hooks
                os.makedirs(os.path.dirname(HOSTS[name].installer().settings_file(root)), exist_ok=True)
