"""`stillgreen init`, `uninstall`, `connect`, `disconnect`, `doctor` and `hosts`."""

import difflib
import sys

import click
from msgspec.structs import replace

from stillgreen.cli import questions
from stillgreen.cli.common import PATH, json_option, print_json, warn
from stillgreen.core.settings import GateMode
from stillgreen.hosts.registry import CLIENTS, HOSTS, titles
from stillgreen.install import setup
from stillgreen.install.commit_advice import CommitAdvice, advise
from stillgreen.install.connections import Removal, plan_connect, plan_disconnect
from stillgreen.install.detection import host_states
from stillgreen.install.doctor import diagnose
from stillgreen.install.edits import Edit, carry_out
from stillgreen.util.files import decode_text
from stillgreen.util.locations import data_folder, project_root
from stillgreen.util.paths import relative
from stillgreen.util.text import printable

_HOST_NAMES = click.Choice(setup.PROJECT_CLIENTS)
_INSTRUCTIONS_FILES = dict.fromkeys(filter(None, (client.usual_instructions_file for client in CLIENTS.values())))
_WITH_STATUS_LINE = [host for host in HOSTS.values() if host.status_line]
_LEVEL_COLOURS = {"ok": "green", "problem": "red"}
#: A unified diff opens with two lines that name its files.
_DIFF_HEADER_LINES = 2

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
    "--instructions",
    "note",
    is_flag=True,
    help=f"Also tell the agent of tasks, in its {' or '.join(_INSTRUCTIONS_FILES)}.",
)
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")


@click.command(short_help=f"Set up {titles('or')}.")
@_host_option
@_more_hosts
@click.option(
    "--gate", type=click.Choice(["off", "warn", "block"]), help="What to do about a false claim. Default: warn."
)
@click.option("--mcp", is_flag=True, help="Also add the MCP server, which has the tools for tasks.")
@_note_option
@click.option(
    "--status-line/--no-status-line",
    default=None,
    help=f"Show the checks in the status line of {titles('or', _WITH_STATUS_LINE)}, unless it has one.",
)
@click.option("--shared", is_flag=True, help="Write hooks that can be committed, and are silent without stillgreen.")
@_user_option
@_dry_run_option
@json_option
def init(
    names: tuple[str, ...],
    further: tuple[str, ...],
    gate: GateMode | None,
    mcp: bool,
    note: bool,
    status_line: bool | None,
    shared: bool,
    user: bool,
    dry_run: bool,
    as_json: bool,
) -> None:
    """Add stillgreen's entries to each host's settings.

    Without --host, those found on this machine are set up. At a terminal you are asked which.
    """
    if note and (user or not mcp):
        raise click.UsageError("--instructions goes with --mcp, and is for one project: it cannot go with --user.")
    if shared and (user or mcp or status_line):
        raise click.UsageError(
            "--user, --mcp and --status-line are each person's own. Run `init` for them without --shared."
        )
    root = project_root(".")
    may_ask = not as_json and questions.is_at_terminal()
    wishes = setup.Wishes(for_user=user, shared=shared, gate=gate, mcp=mcp, note=note, status_line=bool(status_line))
    chosen = list(names + further)
    if not chosen:
        chosen = setup.candidates(root, wishes)
        if may_ask:
            chosen = questions.choose_hosts(chosen, None if user else root)
    if may_ask and status_line is None and not shared:
        wishes = replace(wishes, status_line=questions.wants_status_line(chosen, None if user else root))
    plan = setup.plan_init(root, chosen, wishes)
    if not dry_run:
        carry_out(plan.edits, installing=True)
        carry_out(plan.removals, installing=False)
        if not user:
            setup.prepare(root, chosen)
    advice = CommitAdvice() if user else advise(root, plan.edits, are_made=not dry_run)
    warn(*plan.omissions)
    _report(plan.edits + plan.removals, root, dry_run=dry_run, as_json=as_json, approvals=plan.approvals, git=advice)
    if not (as_json or dry_run):
        _show_next_steps(plan.approvals, advice, root)


def _show_next_steps(approvals: list[str], advice: CommitAdvice, root: str) -> None:
    def listed(paths: list[str]) -> str:
        return printable(", ".join(relative(path, root) for path in paths))

    if advice.excluded:
        click.echo(f"\nKept out of git, for naming this machine's paths: {listed(advice.excluded)}")
    click.echo("\nLeft for you to do:")
    for approval in approvals:
        click.echo(f"  {approval}")
    if advice.commit:
        click.echo(f"  Commit, for the team to have too: {listed(advice.commit)}")
    if advice.ignored:
        click.echo(f"  Commit with `git add -f`, since git ignores them here: {listed(advice.ignored)}")
    if advice.exposed:
        click.echo(
            f"  Do not commit what was added to these, which names this machine's paths: {listed(advice.exposed)}"
        )
    click.echo("  Then check it all with `stillgreen doctor`.")


@click.command(short_help="Undo init. The recorded data is kept.")
@_host_option
@_more_hosts
@_user_option
@_dry_run_option
@json_option
def uninstall(names: tuple[str, ...], further: tuple[str, ...], user: bool, dry_run: bool, as_json: bool) -> None:
    """Take stillgreen's entries out of the hosts' settings. The recorded data is kept."""
    root = project_root(".")
    removal = setup.plan_uninstall(root, names + further, for_user=user)
    _remove(removal, root, dry_run=dry_run, as_json=as_json)
    if as_json:
        return
    if removal.edits:
        click.echo(f"The recorded data stays in {data_folder()}.")
    else:
        whose = "your own" if user else "this project's"
        click.echo(f"Nothing of ours is in {whose} settings.")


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
    edits = plan_connect(root, [host], config=config, everything=everything, note=note)
    if not dry_run:
        carry_out(edits, installing=True)
    _report(edits, root, dry_run=dry_run, as_json=as_json)


@click.command()
@_client_argument
@_config_option
@_dry_run_option
@json_option
def disconnect(host: str, config: str | None, dry_run: bool, as_json: bool) -> None:
    """Undo connect. Runs and tasks are kept."""
    root = project_root(".")
    removal = plan_disconnect(root, [host], config=config)
    _remove(removal, root, dry_run=dry_run, as_json=as_json)
    if not (removal.edits or removal.kept or as_json):
        click.echo(f"{host} is not connected here.")


@click.command()
@click.option("--mcp", is_flag=True, help="Also start the MCP server as each host would, and call it.")
@json_option
def doctor(mcp: bool, as_json: bool) -> None:
    """Try the set-up for real, and say what is wrong."""
    root = project_root(".")
    findings = diagnose(root)
    if mcp:
        from stillgreen.install.mcp_doctor import check_connections

        findings += check_connections(root)
    is_healthy = all(finding.level != "problem" for finding in findings)
    if as_json:
        print_json({"ok": is_healthy, "findings": findings})
    else:
        for finding in findings:
            level = click.style(f"{finding.level:9}", fg=_LEVEL_COLOURS.get(finding.level))
            click.echo(f"{level}{finding.about:16}{printable(finding.text)}")
    sys.exit(0 if is_healthy else 1)


@click.command()
@json_option
def hosts(as_json: bool) -> None:
    """List the hosts, and where each is set up."""
    states = host_states(project_root("."))
    if as_json:
        print_json({"hosts": states})
        return
    for state in states:
        presence = "found" if state.detected else "not found"
        places = [*state.installed, *(f"{path} (MCP)" for path in state.mcp)]
        click.echo(f"{state.host:16}{presence:11}{printable(', '.join(places)) or 'not set up'}")


def _remove(removal: Removal, root: str, *, dry_run: bool, as_json: bool) -> None:
    if not dry_run:
        carry_out(removal.edits, installing=False)
    warn(*(f"{path} is kept as it is, since you have edited our part of it." for path in removal.kept))
    _report(removal.edits, root, dry_run=dry_run, as_json=as_json)


def _report(
    edits: list[Edit],
    root: str,
    *,
    dry_run: bool,
    as_json: bool,
    approvals: list[str] | None = None,
    git: CommitAdvice | None = None,
) -> None:
    if as_json:
        files = [{"target": edit.target, "path": edit.path, "action": edit.action} for edit in edits]
        report = {"files": files, "approvals": approvals or [], "dry_run": dry_run}
        print_json(report | {"git": git} if git else report)
        return
    for edit in edits:
        would = "would be " if dry_run and edit.action != "unchanged" else ""
        click.echo(f"{edit.target:16}{printable(relative(edit.path, root))} {would}{edit.action}")
        if dry_run and not edit.is_program:
            _show_difference(edit)


def _show_difference(edit: Edit) -> None:
    before = decode_text(edit.before or b"", "replace").splitlines()
    after = decode_text(edit.after or b"", "replace").splitlines()
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))
    for line in lines[_DIFF_HEADER_LINES:]:
        click.echo(f"  {line[0]} {printable(line[1:])}")
