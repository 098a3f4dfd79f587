"""Puts a planned command together with its result: its runs and its changes, in order."""

import re

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Change, Run
from stillgreen.core.paths import is_scratch
from stillgreen.core.settings import Patterns
from stillgreen.shell.attribution import attribute
from stillgreen.shell.effects import git_subcommand
from stillgreen.shell.git_hooks import hook_runs
from stillgreen.shell.markers import find_markers
from stillgreen.shell.output import clean
from stillgreen.shell.plan import Plan, Step
from stillgreen.shell.status import EITHER, FAIL, OK, SKIPPED
from stillgreen.shell.verdicts import decide

_FIXING_BANNER = re.compile(r"^(?:\[[\w:.-]+\] )?[$>] .*(?: --write| --fix|fmt -w| cargo fmt$)", re.MULTILINE)
_REFORMATTED = re.compile(r"^[1-9]\d* files? reformatted|\(\d+ fixed|\. Fixed [1-9]", re.MULTILINE)
_UNTOUCHED = re.compile(r"^\d+ files? left unchanged|No fixes applied|^All checks passed!", re.MULTILINE)
_NOTHING_MOVED = {
    "pull": ("Already up to date", "Already up-to-date", "is up to date"),
    "merge": ("Already up to date", "Already up-to-date"),
    "rebase": ("is up to date",),
    "checkout": ("Already on ",),
    "switch": ("Already on ",),
    "stash": ("No local changes to save",),
}
_RUNNER_TALK = (" passed", " passing", "\nok  ", "PASS", " failures", " pass\n")
_NOT_OVER = (
    "Command running in background",
    "Command did not complete within",
    "<tool_use_error>",
    "Command timed out after",
    "Command aborted",
)


class Judgement(Struct):
    #: Runs and changes, in the order in which they happened.
    effects: list[Run | Change]
    #: Whether the command may change source files, even in a part that never ran; None if that cannot be told.
    writes: bool | None
    hidden_checks: bool

    @property
    def runs(self) -> list[Run]:
        return [effect for effect in self.effects if isinstance(effect, Run)]


def judge(
    plan: Plan,
    output: str,
    exit_code: int | None,
    patterns: Patterns,
    *,
    cut: bool = False,
    stopped: str = "",
) -> Judgement:
    """`cut`: the end of the output is missing. `stopped`: why the command did not run to its end."""
    if not (plan.checks or plan.hooked or plan.changes):
        return Judgement([], False, plan.hidden_checks)
    changing = [step for step in plan.steps if step.changes]
    text = clean(output)
    if not stopped and not exit_code and text.rstrip().rpartition("\n")[2].startswith(_NOT_OVER):
        stopped = "the host did not see it to its end"
    runs: list[Run] = []
    endings = {}
    if plan.checks or exit_code:
        markers = find_markers(plan, text)
        runs, endings = decide(
            plan, attribute(plan, text, markers), markers, text, None if stopped else exit_code, cut
        )
    if stopped:
        runs = [
            run if run.why.endswith("was 0") else Run(run.scope, run.command, "unknown", stopped)
            for run in runs
        ]
    stashed = _stashed_steps(plan, text)
    effects: list[Run | Change] = []
    remaining = iter(runs)
    for step in plan.steps:
        if step is plan.hooked and not stopped:
            effects += hook_runs(plan, text, patterns)
        if step.changes and step not in stashed[:1] + stashed[-1:]:
            ending = endings.get(step.node, OK if exit_code == 0 else EITHER | (SKIPPED if stopped else 0))
            effects += _as_it_happened(step, ending, text, alone=len(changing) == 1)
        for found in step.checks:
            run = next(remaining)
            run.stashed = step in stashed
            if found.scope.task and not step.changes and _shows_fixing(text):
                effects.append(Change(step.directory, "fixed", step.shown))
            effects.append(run)
    opaque = any(change.how == "possible" for change in plan.changes)
    hidden = plan.hidden_checks or (opaque and not runs and any(hint in text for hint in _RUNNER_TALK))
    return Judgement(effects, _writes(plan, text), hidden)


def _as_it_happened(step: Step, ending: int, text: str, *, alone: bool) -> list[Change]:
    """The planned changes, less those that the result rules out, and no surer than it allows."""
    if ending == SKIPPED or (
        step.name == "git" and any(hint in text for hint in _NOTHING_MOVED.get(_git_verb(step), ()))
    ):
        return []
    changes = []
    for change in step.changes:
        if change.how == "fixed":
            change = change if ending == OK else replace(change, formats=None)
            if _REFORMATTED.search(text):
                change = replace(change, how="rewritten")
            elif alone and _UNTOUCHED.search(text) and not (step.checks and step.checks[0].scope.task):
                continue
        elif (ending == FAIL or ending & SKIPPED) and change.how != "installed":
            change = Change(change.path, "possible", change.by or " ".join(step.words[:2]))
        changes.append(change)
    return changes


def _git_verb(step: Step) -> str:
    return "".join(step.words[git_subcommand(step.words) :][:1])


def _stashed_steps(plan: Plan, text: str) -> list[Step]:
    """From a `git stash` to the `git stash pop` that visibly undid it, both included."""
    if "Dropped " not in text:
        return []
    stashes = [
        at
        for at, step in enumerate(plan.steps)
        if step.name == "git" and _git_verb(step) == "stash" and step.changes
    ]
    if (
        len(stashes) != 2
        or "pop" in plan.steps[stashes[0]].words
        or "pop" not in plan.steps[stashes[1]].words
    ):
        return []
    return plan.steps[stashes[0] : stashes[1] + 1]


def _shows_fixing(text: str) -> bool:
    return ("--write" in text or "--fix" in text or "fmt" in text) and _FIXING_BANNER.search(text) is not None


def _writes(plan: Plan, text: str) -> bool | None:
    root = plan.steps[0].directory
    kinds = {
        change.how
        for step in plan.steps
        for change in step.changes
        if change.how == "possible" or change.path == step.directory or not is_scratch(change.path, root)
    }
    if kinds - {"possible", "installed"} or (
        any(s.checks[0].scope.task for s in plan.checks) and _shows_fixing(text)
    ):
        return True
    return None if "possible" in kinds else False
