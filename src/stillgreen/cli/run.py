"""`stillgreen run`: the runs of skills, for an agent that drives them itself and for whoever looks after them."""

import os
from typing import Any

import click
from msgspec import json, to_builtins

from stillgreen.cli.common import PATH, json_option, read_text, write_output
from stillgreen.cli.stores import fields, owner_option, read_json, read_observation, show, store_option, with_store
from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, ValidationError
from stillgreen.skills import native
from stillgreen.skills.store import Store
from stillgreen.store.runs import recovery, store_location
from stillgreen.util.locations import project_root

_MAX_EXPORT_BYTES = 1 << 30
_GOAL_CHARS = 80
_PAYLOAD_CHARS = 300
#: These fields of an event are long, or mean nothing to a person.
_UNSHOWN_FIELDS = ("skill", "uid", "runner", "offers")

_run_argument = click.argument("run_id", metavar="RUN")
_revision_option = click.option(
    "--revision", type=int, help="Refuse unless the run is still at this. Default: its latest."
)
_observation_option = click.option("--observation", metavar="TEXT|JSON")


@click.group()
def run() -> None:
    """Open, inspect and update runs of skills. JSON is given inline, as @FILE, or as - for stdin."""


def _revision(store: Store, run_id: str, given: int | None) -> int:
    """Return the value of --revision, or its default."""
    return int(store.get(run_id)["revision"]) if given is None else given


def _context_lines(context: Json) -> list[str]:
    lines = fields({key: value for key, value in context.items() if key not in ("instructions", "steps")})
    if steps := context.get("steps"):
        lines += ["", "Steps:"]
        lines += [f"- {step['id']}: {step.get('description', '')}" for step in steps]
    if "instructions" in context:
        lines += ["", context["instructions"]]
    return lines


@run.command("open")
@click.argument("skill")
@click.option("--run", "run_id", help="Default: a new one.")
@click.option("--goal", default="")
@_observation_option
@owner_option
@with_store(_context_lines, creates=True)
def open_command(store: Store, skill: str, run_id: str | None, goal: str, observation: str | None, owner: str) -> Json:
    """Start a run of SKILL. With --owner queue, any worker may claim it."""
    run_id = native.open_run(store, skill, owner, run_id, goal, read_observation(observation))
    return native.context_of(store, run_id)


def _run_lines(result: Json) -> list[str]:
    if not result["runs"]:
        return ["No run was found."]
    width = max(len(row["run_id"]) for row in result["runs"]) + 2
    lines = []
    for row in result["runs"]:
        updated = row["updated"].partition(".")[0]
        subject = row["goal"][:_GOAL_CHARS] or row["skill"]
        lines.append(f"{row['run_id']:{width}}{row['status']:11}{row['owner']:13} {updated}Z  {subject}")
    return lines


@run.command("list")
@click.argument("words", nargs=-1)
@click.option("--open", "unfinished", is_flag=True, help="Only those that have not ended.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@with_store(_run_lines)
def list_command(store: Store, words: tuple[str, ...], unfinished: bool, limit: int) -> Json:
    """List runs, newest first, whose id or goal has all of WORDS."""
    return {"runs": store.list_runs(limit, text=" ".join(words), unfinished=unfinished)}


@run.command("show")
@_run_argument
@with_store(_context_lines)
def show_command(store: Store, run_id: str) -> Json:
    """Show a run's status, state and latest observation."""
    return native.context_of(store, run_id, whole=False)


@run.command()
@_run_argument
@with_store(_context_lines)
def context(store: Store, run_id: str) -> Json:
    """Show all that an agent needs to carry on with a run."""
    return native.context_of(store, run_id)


def _event_lines(result: Json) -> list[str]:
    lines = []
    for event in result["events"]:
        clock = event["time"].partition("T")[2].partition(".")[0]
        payload = {key: value for key, value in event["payload"].items() if key not in _UNSHOWN_FIELDS}
        detail = json.encode(payload).decode()[:_PAYLOAD_CHARS]
        lines.append(f"{event['sequence']:>4}  {clock}Z  {event['kind']:11}{detail}")
    return lines


@run.command()
@_run_argument
@click.option("--after", type=click.IntRange(0), default=0, help="Start after this event.")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@with_store(_event_lines)
def events(store: Store, run_id: str, after: int, limit: int) -> Json:
    """List a run's events."""
    return {"events": store.events(run_id, after, limit)}


@run.command()
@_run_argument
@click.argument("patch", required=False)
@click.option("--done", is_flag=True, help="Finish the run.")
@_observation_option
@_revision_option
@owner_option
@with_store()
def update(
    store: Store, run_id: str, patch: str | None, done: bool, observation: str | None, revision: int | None, owner: str
) -> Json:
    """Apply PATCH to the state. An --observation also answers a run's question."""
    changes = read_json(patch or "[]", "The patch")
    observed = read_observation(observation)
    revision = _revision(store, run_id, revision)
    return native.acknowledge(store.update(run_id, owner, revision, changes, observed, done=done))


@run.command()
@_run_argument
@click.argument("action")
@click.option("--patch", default="[]", metavar="JSON", help="Applied if the action succeeds.")
@click.option("--facts", default="[]", metavar="JSON", help="Applied at once.")
@_revision_option
@owner_option
@with_store()
def reserve(store: Store, run_id: str, action: str, patch: str, facts: str, revision: int | None, owner: str) -> Json:
    """Record ACTION, {"name", "arguments"}, before you take it."""
    intent = read_json(action, "The action")
    changes = read_json(patch, "The patch")
    revision = _revision(store, run_id, revision)
    learned = read_json(facts, "`facts`")
    return native.acknowledge(store.reserve(run_id, owner, revision, intent, changes, facts=learned))


@run.command()
@click.argument("operation")
@click.argument("outcome", type=click.Choice(native.OUTCOMES))
@click.option("--reconcile", is_flag=True, help="You have looked into an operation whose outcome was unknown.")
@_observation_option
@owner_option
@with_store()
def result(store: Store, operation: str, outcome: str, reconcile: bool, observation: str | None, owner: str) -> Json:
    """Record how OPERATION ended."""
    observed = observation if outcome == "unknown" else read_observation(observation)
    return native.report_outcome(store, operation, owner, outcome, observed, reconcile=reconcile)


@run.command()
@_run_argument
@click.option("--to", required=True, help="The new owner; `queue` for any worker.")
@_revision_option
@owner_option
@with_store()
def handoff(store: Store, run_id: str, to: str, revision: int | None, owner: str) -> Json:
    """Pass a run to another owner."""
    revision = _revision(store, run_id, revision)
    reply = native.acknowledge(store.handoff(run_id, owner, revision, to))
    if drift := native.context_of(store, run_id, whole=False).get("drift"):
        reply["drift"] = drift
    return reply


@run.command()
@_run_argument
@click.option("--reason", required=True)
@owner_option
@with_store()
def cancel(store: Store, run_id: str, reason: str, owner: str) -> Json:
    """End a run without finishing it."""
    revision = _revision(store, run_id, None)
    return native.acknowledge(store.cancel(run_id, owner, revision, reason))


@run.command()
@_run_argument
@click.argument("new_id", metavar="NEW")
@click.option("--at", "sequence", type=int, help="The event after which to start. Default: the last.")
@owner_option
@with_store()
def fork(store: Store, run_id: str, new_id: str, sequence: int | None, owner: str) -> Json:
    """Start the run NEW from a state that RUN has had."""
    return native.acknowledge(store.fork(run_id, new_id, owner, sequence=sequence))


@run.command()
@_run_argument
@with_store()
def delete(store: Store, run_id: str) -> Json:
    """Delete a run that has ended, with its events."""
    store.delete(run_id)
    return {"deleted": run_id}


@run.command(short_help="Write a run and its artifacts to a new file.")
@_run_argument
@click.argument("file", type=PATH)
@with_store()
def export(store: Store, run_id: str, file: str) -> Json:
    """Write a run and its artifacts to FILE, a new file, for `run import`."""
    if os.path.lexists(file):
        raise InputError(f"{file} exists. Name a new file.")
    write_output(file, json.encode(store.export_run(run_id)) + b"\n")
    return {"exported": run_id, "file": file}


@run.command("import")
@click.argument("file", type=PATH)
@with_store(creates=True)
def import_command(store: Store, file: str) -> Json:
    """Add the run that was exported to FILE."""
    try:
        document: Any = json.decode(read_text(file, _MAX_EXPORT_BYTES))
    except (ValueError, RecursionError) as error:
        raise ValidationError(f"{file} is not an export of a run: {error}.") from None
    return native.acknowledge(store.import_run(document))


@run.command()
@click.option(
    "--into",
    type=PATH,
    metavar="FILE|URL",
    help="Default: a new file in the place of the damaged one, which is set aside.",
)
@store_option
@json_option
def recover(into: str | None, store: str | None, as_json: bool) -> None:
    """Save what can be read of a damaged store. Nothing is deleted."""
    location = store_location(store, project_root("."))
    show(to_builtins(recovery.recover(location, into)), as_json)
