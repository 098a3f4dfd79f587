"""The tools. Each is sent with every request of a host that loads it, so the usual ones are few and terse.

A tool's description is its documentation. The functions are reached only through TOOLS, under their names without the
leading underscore.
"""

import os
import re
import time
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from stillgreen.core.brief import write_brief
from stillgreen.core.state_patch import Json
from stillgreen.errors import ValidationError
from stillgreen.hosts.registry import HOSTS
from stillgreen.reports.history import recorded_evidence
from stillgreen.reports.why import why
from stillgreen.reports.why_text import why_text
from stillgreen.skills import native
from stillgreen.skills.store import Store
from stillgreen.skills.tasks.wording import task_line, task_lines
from stillgreen.skills.tasks_api import Tasks
from stillgreen.sources.worktrees import current

_EVENT_ID = re.compile(r"E\d+")
_RECALLED_FIELDS = ("id", "command", "paths", "exit_code", "output", "text", "changes")
_LISTED_RUNS = 20
_GOAL_CHARS = 200

_TEXT = {"type": "string"}
_FLAG = {"type": "boolean"}
_NUMBER = {"type": "integer"}
_OBJECT = {"type": "object"}
_ANYTHING: Json = {}
_TEXTS = {"type": "array", "items": _TEXT}
_PATCH = {
    "type": "array",
    "items": {
        "type": "object",
        "properties": {"op": {"enum": ["set", "append", "delete"]}, "path": _TEXT, "value": {}},
        "required": ["op", "path"],
    },
}


def _steps(*keys: str) -> Json:
    return {"type": "array", "items": {"type": "object", "properties": dict.fromkeys(keys, _TEXT)}}


class ToolContext(Struct):
    """What every tool is given first: the open store, and who is calling."""

    store: Store
    owner: str

    @property
    def tasks(self) -> Tasks:
        """Return the store's tasks, as the caller works on them."""
        return Tasks(self.store, self.owner)


class McpTool(Struct, kw_only=True):
    """A tool that the server can offer. Its function returns text, or a value to send as JSON."""

    function: Callable[..., object]
    description: str
    #: The schema of each argument.
    properties: Json
    required: list[str]
    read_only: bool
    #: It is offered only with --all-tools.
    is_rare: bool

    @property
    def schema(self) -> Json:
        """Return the schema of its input."""
        schema: Json = {"type": "object", "properties": self.properties}
        if self.required:
            schema["required"] = self.required
        return schema


TOOLS: dict[str, McpTool] = {}


def _tool(
    description: str, *, required: str = "", reads: bool = False, rare: bool = False, **properties: Json
) -> Callable[[Callable[..., object]], None]:
    """Add a function to TOOLS. `required` names arguments, with spaces between them."""

    def register(function: Callable[..., object]) -> None:
        TOOLS[function.__name__.removeprefix("_")] = McpTool(
            function=function,
            description=description,
            properties=properties,
            required=required.split(),
            read_only=reads,
            is_rare=rare,
        )

    return register


@_tool("Changed files, which checks are current, blockers and open tasks.", reads=True)
def _state(context: ToolContext) -> str:
    worktree = current(context.store.project)
    return write_brief(worktree.state, worktree.settings.limits)


@_tool("Why tests fail: new or not, and what changed since they passed.", reads=True, test=_TEXT, diff=_FLAG)
def _why(context: ToolContext, test: str = "", diff: bool = False) -> str:
    return why_text(why(context.store.project, test, with_diff=diff), time.time())


@_tool("Read an event (E0042) or an artifact.", required="id", reads=True, id=_TEXT, offset=_NUMBER)
def _recall(context: ToolContext, id: str, offset: int = 0) -> object:
    if _EVENT_ID.fullmatch(id):
        events = recorded_evidence(context.store.project, id)
        return [{key: event[key] for key in _RECALLED_FIELDS if key in event} for event in events]
    window = context.store.artifacts.read(id, offset)
    return {key: window[key] for key in ("origin", "text", "next_offset", "total")}


@_tool("Search tasks, or show one.", reads=True, text=_TEXT, task=_TEXT)
def _task_find(context: ToolContext, text: str = "", task: str = "") -> str:
    if task:
        return "\n".join(task_lines(context.tasks.show(task)))
    lines = [f"{task_line(found)} Goal: {found['goal'][:_GOAL_CHARS]}" for found in context.tasks.find(text)]
    return "\n".join(lines) or "No task was found."


@_tool(
    "Start a task, or resume it by its goal. A step's check is test, lint, typecheck, build or a command.",
    required="goal",
    goal=_TEXT,
    steps=_steps("text", "check"),
    take_over=_FLAG,
)
def _task_start(context: ToolContext, goal: str, steps: list[Any] | None = None, take_over: bool = False) -> str:
    started = context.tasks.start(goal, steps or (), take_over=take_over)
    return "\n".join(task_lines(context.tasks.show(started["task"])))


@_tool(
    "Record the next step, or those named, as done. Run its check beforehand.",
    required="summary",
    summary=_TEXT,
    steps=_TEXTS,
    evidence=_TEXT,
    files=_TEXTS,
    reason=_TEXT,
    task=_TEXT,
)
def _task_checkpoint(context: ToolContext, summary: str, **options: Any) -> str:
    return task_line(context.tasks.checkpoint(summary, **options))


@_tool(
    "Edit a task. steps is the whole new order; keep a step by its id.",
    steps=_steps("id", "text", "check"),
    skip=_TEXTS,
    reason=_TEXT,
    note=_TEXT,
    blockers=_TEXTS,
    task=_TEXT,
)
def _task_plan(context: ToolContext, **options: Any) -> str:
    return "\n".join(task_lines(context.tasks.plan(**options)))


@_tool("Complete a task, or cancel it with a reason.", task=_TEXT, cancel=_TEXT)
def _task_complete(context: ToolContext, task: str | None = None, cancel: str = "") -> str:
    if cancel:
        return task_line(context.tasks.cancel(cancel, task=task))
    return task_line(context.tasks.complete(task))


@_tool(f"Pass a task to {', '.join(HOSTS)} or another owner.", required="to", to=_TEXT, task=_TEXT)
def _task_handoff(context: ToolContext, to: str, task: str | None = None) -> str:
    return task_line(context.tasks.handoff(to, task=task))


@_tool("List runs, newest first.", reads=True, rare=True, text=_TEXT)
def _run_find(context: ToolContext, text: str = "") -> object:
    return context.store.list_runs(_LISTED_RUNS, text=text)


@_tool(
    "Start a run of one of the project's skills.",
    required="skill",
    rare=True,
    skill=_TEXT,
    goal=_TEXT,
    run_id=_TEXT,
    observation=_ANYTHING,
)
def _run_open(context: ToolContext, skill: str, **options: Any) -> object:
    run_id = native.open_run(context.store, skill, context.owner, **options)
    return native.context_of(context.store, run_id)


@_tool(
    "A run's state; with whole, also its instructions and schema.",
    required="run_id",
    reads=True,
    rare=True,
    run_id=_TEXT,
    whole=_FLAG,
)
def _run_context(context: ToolContext, run_id: str, whole: bool = False) -> object:
    return native.context_of(context.store, run_id, whole=whole)


@_tool(
    "Patch a run's state; done finishes it.",
    required="run_id revision patch",
    rare=True,
    run_id=_TEXT,
    revision=_NUMBER,
    patch=_PATCH,
    observation=_ANYTHING,
    done=_FLAG,
)
def _run_update(context: ToolContext, run_id: str, **options: Any) -> object:
    return native.acknowledge(context.store.update(run_id, context.owner, **options))


@_tool(
    "Record an action {name, arguments} before you take it. The patch applies if it succeeds.",
    required="run_id revision action",
    rare=True,
    run_id=_TEXT,
    revision=_NUMBER,
    action=_OBJECT,
    patch=_PATCH,
    facts=_PATCH,
)
def _run_reserve(context: ToolContext, run_id: str, patch: Any = (), **options: Any) -> object:
    return native.acknowledge(context.store.reserve(run_id, context.owner, patch=list(patch), **options))


@_tool(
    "Record how a reserved action ended. Set reconcile once you have looked into an unknown one.",
    required="operation outcome",
    rare=True,
    operation=_TEXT,
    outcome={"enum": list(native.OUTCOMES)},
    observation=_ANYTHING,
    reconcile=_FLAG,
)
def _run_result(
    context: ToolContext, operation: str, outcome: str, observation: Any = None, reconcile: bool = False
) -> object:
    return native.report_outcome(context.store, operation, context.owner, outcome, observation, reconcile=reconcile)


@_tool(
    "Pass a run to another owner.", required="run_id revision to", rare=True, run_id=_TEXT, revision=_NUMBER, to=_TEXT
)
def _run_handoff(context: ToolContext, run_id: str, revision: int, to: str) -> object:
    return native.acknowledge(context.store.handoff(run_id, context.owner, revision, to))


@_tool("Keep a text, to be read with recall.", required="text", rare=True, text=_TEXT, label=_TEXT, run=_TEXT)
def _artifact_put(context: ToolContext, text: str, **options: Any) -> object:
    return {"id": context.store.artifacts.put(text, **options)}


@_tool(
    "Read a file or folder of the project, to propose a skill from it.",
    required="source",
    reads=True,
    rare=True,
    source=_TEXT,
)
def _skill_prepare(context: ToolContext, source: str) -> object:
    from stillgreen.skills.generation.generate import prepare

    return prepare(_within(context, source), context.store.project)


@_tool(
    "Save a skill from a proposal, or directly from a SKILL.md.",
    required="source",
    rare=True,
    source=_TEXT,
    proposal=_OBJECT,
    install=_FLAG,
)
def _skill_generate(context: ToolContext, source: str, proposal: Json | None = None, install: bool = True) -> object:
    from stillgreen.install.skill_wrappers import save_skill
    from stillgreen.skills.generation import generate

    root = context.store.project
    path = _within(context, source)
    bundle = generate.from_proposal(path, root, proposal) if proposal else generate.from_document(path, root)
    save_skill(root, bundle, install=install, may_grant=False)
    return {
        "skill": bundle.skill["name"],
        "steps": [step["id"] for step in bundle.skill["steps"]],
        "checked": "structure only",
    }


def _within(context: ToolContext, source: str) -> str:
    """Resolve a path in the project. No host's sandbox reaches this server, so it must read nothing outside."""
    if "\0" in source:
        raise ValidationError("A path cannot have a NUL character.")
    path = os.path.realpath(os.path.join(context.store.project, source))
    if not os.path.join(path, "").startswith(os.path.join(context.store.project, "")):
        raise ValidationError(f"{source} is not within the project.")
    return path
