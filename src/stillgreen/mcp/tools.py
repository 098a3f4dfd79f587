"""The tools. Each is sent with every request of a host that loads it, so the usual ones are few and terse."""

import os
import re
from collections.abc import Callable
from typing import Any

from msgspec import Struct, json

from stillgreen.core.brief import write_brief
from stillgreen.core.state_patch import Json
from stillgreen.errors import ValidationError
from stillgreen.live.sync import tracking
from stillgreen.reports.history import recorded_evidence
from stillgreen.skills import native
from stillgreen.skills.store import Store
from stillgreen.skills.tasks import Tasks
from stillgreen.skills.wording import task_line, task_lines

_TEXT, _FLAG, _NUMBER, _OBJECT = ({"type": kind} for kind in ("string", "boolean", "integer", "object"))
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
    store: Store
    owner: str

    @property
    def tasks(self) -> Tasks:
        return Tasks(self.store, self.owner)


class Offered(Struct):
    function: Callable[..., object]
    description: str
    properties: Json
    required: list[str]
    read_only: bool
    is_rare: bool


TOOLS: dict[str, Offered] = {}


def _tool(
    description: str, required: str = "", *, reads: bool = False, rare: bool = False, **properties: Json
) -> Callable[[Callable[..., object]], None]:
    def register(function: Callable[..., object]) -> None:
        TOOLS[function.__name__] = Offered(function, description, properties, required.split(), reads, rare)

    return register


@_tool("Changed files, which checks are current, blockers and open tasks.", reads=True)
def state(desk: ToolContext) -> str:
    with tracking(desk.store.project) as tracker:
        tracker.sync()
        return write_brief(tracker.journaled.state, tracker.settings.limits)


@_tool("Read an event (E0042) or an artifact.", "id", reads=True, id=_TEXT, offset=_NUMBER)
def recall(desk: ToolContext, id: str, offset: int = 0) -> object:
    if re.fullmatch(r"E\d+", id):
        wanted = ("id", "command", "paths", "exit_code", "output", "text", "changes")
        return [
            {key: event[key] for key in wanted if key in event} for event in recorded_evidence(desk.store.project, id)
        ]
    window = desk.store.artifacts.read(id, offset)
    return {key: window[key] for key in ("origin", "text", "next_offset", "total")}


@_tool("Search tasks, or show one.", reads=True, text=_TEXT, task=_TEXT)
def task_find(desk: ToolContext, text: str = "", task: str = "") -> str:
    if task:
        return "\n".join(task_lines(desk.tasks.show(task)))
    return (
        "\n".join(f"{task_line(found)} Goal: {found['goal'][:200]}" for found in desk.tasks.find(text))
        or "No task was found."
    )


@_tool(
    "Start a task, or resume it by its goal. A step's check is test, lint, typecheck, build or a command.",
    "goal",
    goal=_TEXT,
    steps=_steps("text", "check"),
    take_over=_FLAG,
)
def task_start(desk: ToolContext, goal: str, steps: list[Any] | None = None, take_over: bool = False) -> str:
    return "\n".join(task_lines(desk.tasks.show(desk.tasks.start(goal, steps or (), take_over=take_over)["task"])))


@_tool(
    "Record the next step, or those named, as done. Run its check beforehand.",
    "summary",
    summary=_TEXT,
    steps=_TEXTS,
    evidence=_TEXT,
    files=_TEXTS,
    reason=_TEXT,
    task=_TEXT,
)
def task_checkpoint(desk: ToolContext, summary: str, **options: Any) -> str:
    return task_line(desk.tasks.checkpoint(summary, **options))


@_tool(
    "Edit a task. steps is the whole new order; keep a step by its id.",
    steps=_steps("id", "text", "check"),
    skip=_TEXTS,
    reason=_TEXT,
    note=_TEXT,
    blockers=_TEXTS,
    task=_TEXT,
)
def task_plan(desk: ToolContext, **options: Any) -> str:
    return "\n".join(task_lines(desk.tasks.plan(**options)))


@_tool("Complete a task, or cancel it with a reason.", task=_TEXT, cancel=_TEXT)
def task_complete(desk: ToolContext, task: str | None = None, cancel: str = "") -> str:
    return task_line(desk.tasks.cancel(cancel, task=task) if cancel else desk.tasks.complete(task))


@_tool("Pass a task to codex, claude-code, pi or another owner.", "to", to=_TEXT, task=_TEXT)
def task_handoff(desk: ToolContext, to: str, task: str | None = None) -> str:
    return task_line(desk.tasks.handoff(to, task=task))


@_tool("List runs, newest first.", reads=True, rare=True, text=_TEXT)
def run_find(desk: ToolContext, text: str = "") -> object:
    return desk.store.list_runs(20, text=text)


@_tool(
    "Start a run of one of the project's skills.",
    "skill",
    rare=True,
    skill=_TEXT,
    goal=_TEXT,
    run_id=_TEXT,
    observation={},
)
def run_open(desk: ToolContext, skill: str, **options: Any) -> object:
    return native.context_of(desk.store, native.open_run(desk.store, skill, desk.owner, **options))


@_tool(
    "A run's state; with whole, also its instructions and schema.",
    "run_id",
    reads=True,
    rare=True,
    run_id=_TEXT,
    whole=_FLAG,
)
def run_context(desk: ToolContext, run_id: str, whole: bool = False) -> object:
    return native.context_of(desk.store, run_id, whole=whole)


@_tool(
    "Patch a run's state; done finishes it.",
    "run_id revision patch",
    rare=True,
    run_id=_TEXT,
    revision=_NUMBER,
    patch=_PATCH,
    observation={},
    done=_FLAG,
)
def run_update(desk: ToolContext, run_id: str, **options: Any) -> object:
    return native.acknowledge(desk.store.update(run_id, desk.owner, **options))


@_tool(
    "Record an action {name, arguments} before you take it. The patch applies if it succeeds.",
    "run_id revision action",
    rare=True,
    run_id=_TEXT,
    revision=_NUMBER,
    action=_OBJECT,
    patch=_PATCH,
    facts=_PATCH,
)
def run_reserve(desk: ToolContext, run_id: str, patch: Any = (), **options: Any) -> object:
    return native.acknowledge(desk.store.reserve(run_id, desk.owner, patch=list(patch), **options))


@_tool(
    "Record how a reserved action ended. Set reconcile once you have looked into an unknown one.",
    "operation outcome",
    rare=True,
    operation=_TEXT,
    outcome={"enum": ["succeeded", "failed", "unknown"]},
    observation={},
    reconcile=_FLAG,
)
def run_result(
    desk: ToolContext, operation: str, outcome: str, observation: Any = None, reconcile: bool = False
) -> object:
    if outcome == "unknown":
        return native.acknowledge(
            desk.store.mark_unknown(operation, desk.owner, str(observation or "no reason was given"))
        )
    return native.acknowledge(
        desk.store.record_result(operation, desk.owner, outcome == "succeeded", observation, reconcile=reconcile)
    )


@_tool("Pass a run to another owner.", "run_id revision to", rare=True, run_id=_TEXT, revision=_NUMBER, to=_TEXT)
def run_handoff(desk: ToolContext, run_id: str, revision: int, to: str) -> object:
    return native.acknowledge(desk.store.handoff(run_id, desk.owner, revision, to))


@_tool("Keep a text, to be read with recall.", "text", rare=True, text=_TEXT, label=_TEXT, run=_TEXT)
def artifact_put(desk: ToolContext, text: str, **options: Any) -> object:
    return {"id": desk.store.artifacts.put(text, **options)}


@_tool(
    "Read a file or folder of the project, to propose a skill from it.", "source", reads=True, rare=True, source=_TEXT
)
def skill_prepare(desk: ToolContext, source: str) -> object:
    from stillgreen.skills.generation.generate import prepare

    return prepare(_within(desk, source), desk.store.project)


@_tool(
    "Save a skill from a proposal, or directly from a SKILL.md.",
    "source",
    rare=True,
    source=_TEXT,
    proposal=_OBJECT,
    install=_FLAG,
)
def skill_generate(desk: ToolContext, source: str, proposal: Json | None = None, install: bool = True) -> object:
    from stillgreen.install.edits import carry_out
    from stillgreen.skills.generation import bundles, generate, wrappers

    root, path = desk.store.project, _within(desk, source)
    bundle = generate.from_proposal(path, root, proposal) if proposal else generate.from_document(path, root)
    edits = wrappers.plan_wrappers(root, bundle) if install else []
    bundles.save_bundle(root, bundle)
    carry_out(edits, installing=True)
    return {
        "skill": bundle.skill["name"],
        "steps": [step["id"] for step in bundle.skill["steps"]],
        "checked": "structure only",
    }


def _within(desk: ToolContext, source: str) -> str:
    """A host's sandbox does not reach this server, so it must not read for the model what lies outside."""
    path = os.path.realpath(os.path.join(desk.store.project, source))
    if not os.path.join(path, "").startswith(os.path.join(desk.store.project, "")):
        raise ValidationError(f"{source} is not within the project.")
    return path


def as_text(value: object) -> str:
    return value if isinstance(value, str) else json.encode(value).decode()
