"""`stillgreen init`, `uninstall`, `doctor` and `hosts`."""

import difflib
import sys

import click

from stillgreen.cli.common import PATH, json_option, print_json, warn
from stillgreen.core.settings import GateMode
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.mcp_clients import CLIENTS
from stillgreen.install import connections
from stillgreen.install import edits as setup
from stillgreen.install.doctor import diagnose, host_states
from stillgreen.util.locations import data_folder, project_root
from stillgreen.util.paths import relative
from stillgreen.util.text import printable

_PROJECT_CLIENTS = sorted(name for name, client in CLIENTS.items() if client.in_project)
_HOST_NAMES = click.Choice(_PROJECT_CLIENTS)
_client_argument = click.argument("host", type=click.Choice(sorted(CLIENTS)))
_config_option = click.option(
    "--file", "config", type=PATH, metavar="FILE", help="The host's MCP file, if it is not in the usual place."
)
_host_option = click.option("--host", "names", multiple=True, type=_HOST_NAMES, help="Which host; may be repeated.")
_more_hosts = click.argument("further", nargs=-1, type=_HOST_NAMES, metavar="")  # for `--host a b`
_user_option = click.option(
    "--user", is_flag=True, help="In your own settings, for every project, and not in this one's."
)
_note_option = click.option(
    "--instructions", "note", is_flag=True, help="Also tell the agent of tasks, in its CLAUDE.md or AGENTS.md."
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command(short_help="Set up Claude Code, Codex or Pi.")
@_host_option
@_more_hosts
@click.option(
    "--gate", type=click.Choice(["off", "warn", "block"]), help="What to do about a false claim. Default: warn."
)
@click.option("--mcp", is_flag=True, help="Also add the MCP server, which has the tools for tasks.")
@_note_option
@_user_option
@_dry_run_option
@json_option
def init(
    names: tuple[str, ...],
    further: tuple[str, ...],
    gate: GateMode | None,
    mcp: bool,
    note: bool,
    user: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add stillgreen's entries to each host's settings. Without --host, those found on this machine are set up."""
    if note and (user or not mcp):
        raise click.UsageError("--instructions goes with --mcp, and is for one project: it cannot go with --user.")
    chosen = list(dict.fromkeys(names + further)) or setup.detected_hosts()
    if mcp and not (names or further):
        chosen += [
            name for name in connections.detected_clients(project_root(".")) if name not in (*HOSTS, "claude-desktop")
        ]
    # A host with no hooks can only have the server.
    served, chosen = [name for name in chosen if mcp or name not in HOSTS], [name for name in chosen if name in HOSTS]
    if not (chosen or served):
        raise InputError("Claude Code, Codex and Pi were not found on this machine. Name one with --host.")
    root = project_root(".")
    edits = setup.plan_install(None if user else root, chosen, gate)
    edits += connections.plan_connect(None if user else root, served, note=note)
    if not dry_run:
        setup.carry_out(edits, installing=True)
        if not user:
            setup.prepare(root)
    approvals = [HOSTS[name].part("install").APPROVAL for name in chosen if not (user and name == "pi")]
    _report(edits, root, dry_run, as_json, approvals)
    if not (as_json or dry_run):
        click.echo("\nLeft for you to do:\n" + "".join(f"  {approval}\n" for approval in approvals), nl=False)
        if not user:
            click.echo("  Keep these settings out of git: they name this machine's Python.")
        click.echo("  Then check it all with `stillgreen doctor`.")


@click.command(short_help="Undo init. The recorded data is kept.")
@_host_option
@_more_hosts
@_user_option
@_dry_run_option
@json_option
def uninstall(names: tuple[str, ...], further: tuple[str, ...], user: bool, dry_run: bool, as_json: bool) -> None:
    """Take stillgreen's entries out of the hosts' settings. The recorded data is kept."""
    root, names = project_root("."), names + further
    edits = setup.plan_uninstall(None if user else root, list(names))
    more, kept = connections.plan_disconnect(None if user else root, list(names) or _PROJECT_CLIENTS)
    edits += more
    if not dry_run:
        setup.carry_out(edits, installing=False)
    warn(*(f"{path} is kept as it is, since you have edited our part of it." for path in kept))
    _report(edits, root, dry_run, as_json, [])
    if not as_json:
        whose = "your own" if user else "this project's"
        click.echo(
            f"The recorded data stays in {data_folder()}." if edits else f"Nothing of ours is in {whose} settings."
        )


@click.command(short_help="Give a host the MCP server, and nothing else.")
@_client_argument
@click.option("--all-tools", "everything", is_flag=True, help="With the tools for runs, artifacts and generation too.")
@_note_option
@_config_option
@_dry_run_option
@json_option
def connect(host: str, everything: bool, note: bool, config: str | None, dry_run: bool, as_json: bool) -> None:
    """Give HOST this project's MCP server. Restart the host afterwards."""
    root = project_root(".")
    edits = connections.plan_connect(root, [host], config=config, everything=everything, note=note)
    if not dry_run:
        setup.carry_out(edits, installing=True)
    _report(edits, root, dry_run, as_json, [])


@click.command()
@_client_argument
@_config_option
@_dry_run_option
@json_option
def disconnect(host: str, config: str | None, dry_run: bool, as_json: bool) -> None:
    """Undo connect. Runs and tasks are kept."""
    root = project_root(".")
    edits, kept = connections.plan_disconnect(root, [host], config=config)
    if not dry_run:
        setup.carry_out(edits, installing=False)
    warn(*(f"{path} is kept as it is, since you have edited our part of it." for path in kept))
    _report(edits, root, dry_run, as_json, [])
    if not (edits or kept or as_json):
        click.echo(f"{host} is not connected here.")


def _report(edits: list[setup.Edit], root: str, dry_run: bool, as_json: bool, approvals: list[str]) -> None:
    if as_json:
        files = [{"target": edit.target, "path": edit.path, "action": edit.action} for edit in edits]
        print_json({"files": files, "approvals": approvals, "dry_run": dry_run})
        return
    for edit in edits:
        would = "would be " if dry_run and edit.action != "unchanged" else ""
        click.echo(f"{edit.target:16}{printable(relative(edit.path, root))} {would}{edit.action}")
        if dry_run and not edit.path.endswith(".ts"):
            before, after = ((data or b"").decode(errors="replace").splitlines() for data in (edit.before, edit.after))
            for line in list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]:
                click.echo(f"  {line[0]} {printable(line[1:])}")


@click.command()
@click.option("--mcp", is_flag=True, help="Also start the MCP server as each host would, and call it.")
@json_option
def doctor(mcp: bool, as_json: bool) -> None:
    """Try the set-up for real, and say what is wrong."""
    findings = diagnose(project_root("."))
    if mcp:
        from stillgreen.install.mcp_doctor import check_connections

        findings += check_connections(project_root("."))
    healthy = all(finding.level != "problem" for finding in findings)
    if as_json:
        print_json({"ok": healthy, "findings": findings})
    for finding in findings if not as_json else ():
        level = click.style(f"{finding.level:9}", fg={"ok": "green", "problem": "red"}.get(finding.level))
        click.echo(f"{level}{finding.about:16}{printable(finding.text)}")
    sys.exit(0 if healthy else 1)


@click.command()
@json_option
def hosts(as_json: bool) -> None:
    """List the hosts, and where each is set up."""
    states = host_states(project_root("."))
    if as_json:
        print_json({"hosts": states})
    for state in states if not as_json else ():
        where = printable(", ".join([*state.installed, *(f"{path} (MCP)" for path in state.mcp)])) or "not set up"
        click.echo(f"{state.host:16}{'found' if state.detected else 'not found':11}{where}")
