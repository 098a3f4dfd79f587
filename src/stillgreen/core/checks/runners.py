"""When a run of one runner stands for another's.

A project may have several runners of one kind, such as pytest and `node --test`. Each must be green by itself. Two
runs are of one runner if they have the same tool, whatever their options, or if one is a task that runs the other.
"""

from msgspec.structs import replace

from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import Scope, covers, covers_targets
from stillgreen.core.events import CheckRun
from stillgreen.util.paths import relative

#: The runners that a tool has built in, and runs unless it is told not to.
BUILT_IN = {"golangci-lint run": ("go vet", "staticcheck")}


def runner_name(scope: Scope, root: str) -> str:
    """Name a runner as `dismiss` takes it: its tool, and its folder unless that is the root."""
    if scope.directory == root:
        return scope.tool
    return f"{scope.tool} in {relative(scope.directory, root)}"


def language_run_by(check: Check) -> str:
    """Return the language of a check's runner, or of the one that its task was seen to run, or ""."""
    return check.run.language or check.run.scope.language


def is_in_use(check: Check) -> bool:
    """Say whether a check shows that the project uses its runner: it has really run, and nobody has dropped it."""
    return (check.run.ran or check.has_passed) and not check.dropped


def stood_for(other: Check, green: list[Check], root: str) -> bool:
    """Say whether the runs in `green` do the work of `other`. A run from the root reaches every folder."""
    scope = other.run.scope
    reaching = [check for check in green if check.run.scope.directory in (root, scope.directory)]
    # A run that switched off a gate does not stand for one that had it on.
    reaching = [check for check in reaching if set(check.run.scope.relaxed) <= set(scope.relaxed)]
    if any(_runs_tool(check, scope) for check in reaching):
        return True
    if not scope.task:
        return False
    if not all(any(_runs_tool(check, runner) for check in reaching) for runner in _runners_inside(other.run)):
        return False
    if _was_seen_in_full(other.run):
        return True
    language = language_run_by(other)
    return any(not check.run.scope.task and language_run_by(check) == language != "" for check in reaching)


def proved_by(other: Check, green: list[Check], root: str) -> bool:
    """Say whether the runs in `green` stand for `other` in a proof, which asks more than a claim does."""
    return stood_for(other, [check for check in green if not _does_less(check.run.scope, other)], root)


def _does_less(scope: Scope, other: Check) -> bool:
    """Say whether a run of the same tool lacks something of a run that has passed.

    One that has never passed may only have lacked the right settings, so any run of its tool may stand for it.
    """
    wanted = other.run.scope
    if scope.tool != wanted.tool or not other.has_passed:
        return False
    if scope.variant and not wanted.variant:
        return True
    # A folder of tests may well hold all the tests, but a linter that is given one folder reads no other.
    return scope.kind != "test" and bool(scope.targets) and not covers_targets(scope, wanted)


def _runs_tool(check: Check, wanted: Scope) -> bool:
    """Say whether a run is of the tool of `wanted`, or is a task that runs it."""
    run = check.run
    tools = [run.scope.tool, *(inner.tool for inner in run.includes if not inner.handpicked)]
    if any(wanted.tool == tool or wanted.tool in BUILT_IN.get(tool, ()) for tool in tools):
        return True
    if not run.scope.task or _was_seen_in_full(run):
        return False
    # A task whose contents were not all seen is taken to run the runners of its language, or of any if that is
    # not known.
    task = replace(run.scope, language=language_run_by(check))
    return covers(task, Scope(wanted.kind, wanted.tool, task.directory, wanted.language, wanted.task))


def _runners_inside(run: CheckRun) -> list[Scope]:
    return [inner for inner in run.includes if inner.kind == run.scope.kind and not inner.task]


def _was_seen_in_full(task: CheckRun) -> bool:
    """Say whether a task showed the runners that it ran, and started no script, which could have run others."""
    started_script = any(inner.tool.startswith("script ") for inner in task.includes)
    return bool(_runners_inside(task)) and not started_script
