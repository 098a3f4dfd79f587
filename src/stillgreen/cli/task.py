"""`stillgreen task` and `stillgreen artifact`."""

from typing import Any

import click

from stillgreen.cli.common import PATH, read_text
from stillgreen.cli.stores import owner_option, with_store
from stillgreen.core.state_patch import Json
from stillgreen.hosts.registry import HOSTS
from stillgreen.skills.store import Store
from stillgreen.skills.tasks.wording import task_line, task_lines
from stillgreen.skills.tasks_api import Tasks
from stillgreen.store.runs.artifacts import DEFAULT_WINDOW_CHARS, MAX_WINDOW_CHARS, SHORT_ID_CHARS
from stillgreen.util.times import iso_time

_GOAL_CHARS = 200
#: A task is mostly handed from the first host to another.
_EXAMPLE_OWNER = list(HOSTS)[1]

_task_option = click.option("--task", metavar="ID", help="Default: your one open task.")
_step_option = click.option(
    "--step", "steps", multiple=True, metavar="'TEXT[ :: CHECK]'", help="In order; may be repeated."
)


def _line(task: Json) -> list[str]:
    return [task_line(task)]


def _found_lines(found: Json) -> list[str]:
    lines = [f"{task_line(task)}\n  {task['goal'][:_GOAL_CHARS]}" for task in found["tasks"]]
    return lines or ["No task was found."]


@click.group(short_help="Track work in steps that rest on observed checks.")
def task() -> None:
    """Keep track of work in several steps, on the evidence of observed checks."""


@task.command()
@click.argument("goal")
@_step_option
@click.option("--task", metavar="ID", help="Default: one made from the goal.")
@click.option("--take-over", is_flag=True, help="Resume it even though it is another's.")
@owner_option
@with_store(task_lines, creates=True)
def start(store: Store, goal: str, steps: tuple[str, ...], owner: str, **options: Any) -> Json:
    """Start a task, or resume the one with this GOAL. A CHECK is test, lint, typecheck, build or a command."""
    tasks = Tasks(store, owner)
    started = tasks.start(goal, steps, **options)
    return tasks.show(started["task"])


@task.command()
@click.argument("words", nargs=-1)
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@with_store(_found_lines)
def find(store: Store, words: tuple[str, ...], limit: int) -> Json:
    """List tasks, newest first, whose id or goal has all of WORDS."""
    return {"tasks": Tasks(store, "").find(" ".join(words), limit=limit)}


task.add_command(find, "list")


@task.command()
@_task_option
@owner_option
@with_store(task_lines)
def show(store: Store, task: str | None, owner: str) -> Json:
    """Show the steps, and whether their evidence still holds."""
    return Tasks(store, owner).show(task)


@task.command()
@click.argument("summary")
@click.option("--step", "steps", multiple=True, metavar="ID", help="Default: the next one.")
@click.option("--evidence", type=PATH, metavar="FILE", help="A text to keep as agent-reported; - for stdin.")
@click.option("--artifact", "artifacts", multiple=True, metavar="ID")
@click.option(
    "--file",
    "files",
    multiple=True,
    type=PATH,
    metavar="PATH",
    help="From the project's root; it must then stay as it is.",
)
@click.option("--reason", default="", help="Why a step is recorded again.")
@_task_option
@owner_option
@with_store(_line)
def checkpoint(store: Store, summary: str, evidence: str | None, owner: str, **options: Any) -> Json:
    """Record a step as done. Exits 1, saying what to run, if its check is not passed and current."""
    text = ""
    if evidence:
        text = read_text(evidence) or " "  # an empty file is to be refused, and not taken for no evidence
    return Tasks(store, owner).checkpoint(summary, evidence=text, **options)


@task.command()
@_step_option
@click.option("--skip", multiple=True, metavar="ID")
@click.option("--reason", default="", help="Why a step is skipped, or a check dropped.")
@click.option("--note", default="")
@click.option("--blocker", "blockers", multiple=True, help="Replaces those listed; '' clears them.")
@_task_option
@owner_option
@with_store(task_lines)
def plan(store: Store, steps: tuple[str, ...], blockers: tuple[str, ...], owner: str, **options: Any) -> Json:
    """Edit a task. With --step, list the whole new plan: the ids of the steps to keep, and new ones."""
    listed = [text for text in blockers if text] if blockers else None
    return Tasks(store, owner).plan(steps or None, blockers=listed, **options)


@task.command()
@_task_option
@owner_option
@with_store(_line)
def complete(store: Store, task: str | None, owner: str) -> Json:
    """Complete a task. Exits 1, saying what to run, unless its checks are passed and current."""
    return Tasks(store, owner).complete(task)


@task.command()
@click.option("--to", required=True, help=f"The new owner, such as {_EXAMPLE_OWNER}.")
@_task_option
@owner_option
@with_store(task_lines)
def handoff(store: Store, to: str, task: str | None, owner: str) -> Json:
    """Pass a task to another owner."""
    return Tasks(store, owner).handoff(to, task=task)


@task.command()
@click.option("--reason", required=True)
@_task_option
@owner_option
@with_store(_line)
def cancel(store: Store, reason: str, task: str | None, owner: str) -> Json:
    """End a task without completing it."""
    return Tasks(store, owner).cancel(reason, task=task)


@click.group()
def artifact() -> None:
    """Keep and read texts, such as logs. They are redacted, and named by their SHA-256."""


@artifact.command()
@click.argument("file", type=PATH)
@click.option("--label")
@click.option("--run", default="", metavar="ID", help="The run or task that it belongs to.")
@with_store(lambda stored: [stored["id"]], creates=True)
def put(store: Store, file: str, label: str | None, run: str) -> Json:
    """Keep FILE; - for stdin."""
    return {"id": store.artifacts.put(read_text(file), label=label or file, run=run)}


def _window_lines(window: Json) -> list[str]:
    lines = [window["text"]]
    if window["next_offset"]:
        lines.append(f"[more with --offset {window['next_offset']}, of {window['total']}]")
    return lines


@artifact.command()
@click.argument("id")
@click.option("--offset", type=int, default=0)
@click.option(
    "--length",
    type=int,
    default=DEFAULT_WINDOW_CHARS,
    show_default=True,
    help=f"In characters; {MAX_WINDOW_CHARS} at most.",
)
@with_store(_window_lines)
def read(store: Store, id: str, offset: int, length: int) -> Json:
    """Print part of an artifact."""
    return store.artifacts.read(id, offset, length)


def _artifact_lines(found: Json) -> list[str]:
    lines = []
    for row in found["artifacts"]:
        created = iso_time(row["created"]).partition(".")[0]
        lines.append(f"{row['id'][:SHORT_ID_CHARS]}  {created}Z {row['size']:>10,} B  {row['origin']:18}{row['label']}")
    return lines or ["There is none."]


@artifact.command("list")
@click.option("--run", default="", metavar="ID")
@with_store(_artifact_lines)
def list_command(store: Store, run: str) -> Json:
    """List the newest artifacts."""
    return {"artifacts": store.artifacts.list(run)}


@artifact.command()
@click.argument("id")
@with_store()
def delete(store: Store, id: str) -> Json:
    """Delete an artifact. A task that cites it cannot then be completed."""
    store.artifacts.delete(id)
    return {"deleted": id}
