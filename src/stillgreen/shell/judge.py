"""Puts a planned command together with its result: its runs and its changes, in order."""

import re

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.path_kinds import is_scratch
from stillgreen.core.events import Change, CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell.attribution import attribute
from stillgreen.shell.banners import included_scopes, read_banners, shows_fixing
from stillgreen.shell.git import git_verb
from stillgreen.shell.git_hooks import hook_runs
from stillgreen.shell.markers import find_markers
from stillgreen.shell.output import clean, ends
from stillgreen.shell.plan import Plan, Step
from stillgreen.shell.plan import plan as plan_of
from stillgreen.shell.status import EITHER, FAIL, OK, SKIPPED
from stillgreen.shell.tree import Node
from stillgreen.shell.verdicts import decide
from stillgreen.util.text import contains_any

_REFORMATTED = re.compile(r"\n[1-9]\d* files? reformatted|\([1-9]\d* fixed|\. Fixed [1-9]")
_FAILED_ENVIRONMENT = re.compile(r"^  ([\w.-]+): FAIL code", re.MULTILINE)
_UNTOUCHED = ("left unchanged", "No fixes applied", "All checks passed!")
_NOTHING_MOVED = {
    "pull": ("Already up to date", "Already up-to-date", "is up to date"),
    "merge": ("Already up to date", "Already up-to-date"),
    "rebase": ("is up to date",),
    "checkout": ("Already on ",),
    "switch": ("Already on ",),
    "stash": ("No local changes to save",),
}
_RUNNER_TALK = (" passed in ", " passed, ", " passing (", "ok  \t", "test result: ", " 0 failures", " pass\n")
# What hosts print in place of a result.
_NOT_OVER = (
    "Command running in background",
    "Command did not complete within",
    "Command timed out after",
    "Command aborted",
    "<tool_use_error>",
)


class ShellOutcome(Struct):
    #: Runs and changes, in the order in which they happened.
    effects: list[CheckRun | Change]
    #: Whether the command may change source files, even in a part that never ran; None if nobody can tell.
    writes: bool | None
    hidden_checks: bool

    @property
    def runs(self) -> list[CheckRun]:
        return [effect for effect in self.effects if isinstance(effect, CheckRun)]


def judge(
    plan: Plan, output: str, exit_code: int | None, patterns: Patterns, *, cut: bool = False, stopped: str = ""
) -> ShellOutcome:
    """`cut`: the end of the output is missing. `stopped`: why the command did not run to its end."""
    if not (plan.checks or plan.hooked or plan.changes):
        return ShellOutcome([], False, plan.hidden_checks)
    text = clean(output)
    if not stopped and not exit_code and text[-1000:].rstrip().rpartition("\n")[2].startswith(_NOT_OVER):
        stopped = "the host did not see it to its end"
    if stopped:
        exit_code = None
    runs: list[CheckRun] = []
    endings: dict[Node, int] = {}
    if plan.checks or exit_code:
        markers = find_markers(plan, text)
        runs, endings = decide(plan, attribute(plan, text, markers), markers, text, exit_code, cut)
    if stopped:
        over = {found.scope for step in plan.checks if endings.get(step.node) == OK for found in step.checks}
        runs = [
            r if r.scope in over and len(runs) > 1 else replace(r, verdict="unknown", why=stopped, category=None)
            for r in runs
        ]
    judged = ShellOutcome([], _writes(plan), plan.hidden_checks)
    unsolved = OK if exit_code == 0 else EITHER | (SKIPPED if stopped else 0)
    for step in plan.steps:
        if step is plan.hooked and not stopped:
            judged.effects += hook_runs(plan, text, patterns)
        if step.changes:
            judged.effects += _as_it_happened(step, endings.get(step.node, unsolved), text, plan)
        for _ in step.checks:
            run = runs.pop(0)
            if run.scope.task:
                _look_inside_task(run, step, text, patterns, judged, alone=len(plan.checks) == 1)
            judged.effects.append(run)
    if judged.writes is None and not plan.checks and contains_any(ends(text), _RUNNER_TALK):
        judged.hidden_checks = True
    return judged


def _look_inside_task(
    run: CheckRun, step: Step, text: str, patterns: Patterns, judged: ShellOutcome, *, alone: bool
) -> None:
    banners = read_banners(text, run.scope.directory, patterns)
    if alone:
        run.includes = included_scopes(banners)
    # tox goes on after an environment fails, so if only one did, that one is all that failed.
    if run.scope.tool == "tox" and len(failed := set(_FAILED_ENVIRONMENT.findall(ends(text)))) == 1:
        run.includes = tuple(
            one.checks[0].scope for one in plan_of(f"tox -e {failed.pop()}", step.directory, patterns).checks
        )
    if shows_fixing(banners):
        judged.writes = True
        if not step.changes and not contains_any(text, _UNTOUCHED):
            judged.effects.append(Change(run.scope.directory, "fixed", step.shown))


def _as_it_happened(step: Step, ending: int, text: str, plan: Plan) -> list[Change]:
    """The planned changes, less those that the result rules out, and no surer than it allows."""
    if ending == SKIPPED or contains_any(text, _NOTHING_MOVED.get(git_verb(step.words), ())):
        return []
    changes = []
    for change in step.changes:
        if change.how == "fixed":
            change = change if ending == OK else replace(change, formats=None)
            if _REFORMATTED.search("\n" + text):
                change = replace(change, how="rewritten")
            elif plan.changes == step.changes and contains_any(text, _UNTOUCHED):
                continue
        elif (ending == FAIL or ending & SKIPPED) and change.how != "installed":
            change = Change(change.path, "possible", change.by or step.name or "a redirection")
        changes.append(change)
    return changes


def _writes(plan: Plan) -> bool | None:
    start = plan.steps[0].directory
    kinds = {c.how for c in plan.changes if c.how == "possible" or not is_scratch(c.path, start)}
    if kinds - {"possible", "installed"}:
        return True
    return None if "possible" in kinds else False
