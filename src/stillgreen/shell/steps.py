"""A plan: what a command would do, worked out before its output is known.

One plan serves every execution of the same command in the same folder. So it holds nothing about any one execution,
and neither it nor the lists and nodes in it may be changed. What was seen of an execution goes in an `Observation`.
"""

from msgspec import Struct

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Change
from stillgreen.shell.programs.specs import CheckSpec
from stillgreen.shell.programs.variables import Variation
from stillgreen.shell.tree import Node, Simple

#: The `stdout` of a step inside `$(...)`.
CAPTURED = "$()"
#: The `stderr` of a step whose errors go wherever its output does, as after `2>&1`.
WITH_STDOUT = "stdout"
#: Filters that succeed whatever they are given.
PLAIN_FILTERS = ("cat", "cut", "head", "sed", "sort", "tail", "tee", "wc")
#: Commands that only prepare the shell, or print. The empty name is an assignment's.
_PREPARING = frozenset(["", *"cd pushd popd export set source . echo printf true exit".split()])


class Step(Struct, frozen=True, eq=False, kw_only=True):
    """One program call."""

    node: Simple
    #: Its words, with variables expanded and wrappers taken off.
    words: list[str] = []
    #: The program's name, without its folder or version.
    name: str = ""
    directory: str
    #: The later stages of its pipeline.
    pipe: list[Node] = []
    #: Where its output goes: "" for the reader, `CAPTURED`, or a file.
    stdout: str = ""
    #: Where its errors go: "" for the reader, `WITH_STDOUT`, or a file.
    stderr: str = ""
    background: bool = False
    #: It is in a loop whose whole output shares one pipe.
    looped: bool = False
    #: It is stopped if it takes too long.
    timed: bool = False
    #: It may be run on nothing, or not at all, and the call still succeed.
    optional: bool = False
    #: Its wrappers' options and its variables. The scopes of `checks` have had it applied.
    variation: Variation = Variation()
    checks: list[CheckSpec] = []
    #: For a step with checks: its command as people are shown it, redacted.
    shown: str = ""
    changes: list[Change] = []
    #: The commands whose exit status it prints or exits with: one for each `$` in its words, or None for another value.
    statuses: list[Node | None] = []

    # The rest is known only where the project's files were read.
    #: It is a task whose commands are the steps that come next.
    is_followed: bool = False
    #: It is a task that was found to do nothing but print.
    is_idle: bool = False
    #: For a task that is followed: the checks that its name suggests. `checks` has those that no runner replaces.
    named_checks: list[CheckSpec] = []
    #: For a step inside a task: the call that was typed, and its own command as people are shown it.
    within: Node | None = None
    shown_inside: str = ""
    #: The runner's own scope, where the check goes under the name of its task.
    stands_for: Scope | None = None


class Plan(Struct, frozen=True, kw_only=True):
    """The program calls of one command."""

    command: str
    #: None if the command was not fully understood, in which case no exit status is credited.
    tree: Node | None = None
    #: In the order in which they would run.
    steps: list[Step] = []
    #: The steps that run checks.
    checks: list[Step] = []
    #: The changes of all the steps.
    changes: list[Change] = []
    #: The first `git commit` or `git push`, whose hooks may run checks.
    hooked: Step | None = None
    #: Something in it may run checks, or report on them, in a way that cannot be judged.
    hidden_checks: bool = False
    #: Some or all of it is PowerShell.
    has_powershell: bool = False


def fed_by_pipes(steps: list[Step]) -> set[Node]:
    """Return the commands that read the output of one of `steps` through a pipe."""
    return {stage for step in steps for stage in step.pipe}


def has_unknown_part(task: Step, plan: Plan) -> bool:
    """Say whether a task that is followed also runs a program that may be a check of its own."""
    inside = [step for step in plan.steps if step.within is task.node]
    return any(change.how == "possible" for step in inside for change in step.changes)


def only_checks(plan: Plan) -> bool:
    """Say whether a command does nothing but run checks, prepare its shell for them, and filter their output."""
    piped = fed_by_pipes(plan.checks)
    others = [step for step in plan.steps if not (step.checks or step.within or step.node.inner)]
    others = [step for step in others if not (step.node in piped and step.name in PLAIN_FILTERS)]
    return all(step.name in _PREPARING and not step.changes for step in others)


def scopes_to_prove(plan: Plan) -> list[Scope]:
    """Return the checks that together do all of a command's checking, or none if a part of it is no known check."""
    scopes = [spec.scope for step in plan.checks for spec in step.checks]
    for task in plan.steps:
        if task.is_followed and has_unknown_part(task, plan):
            if not task.named_checks:
                return []
            scopes += [spec.scope for spec in task.named_checks]
    return list(dict.fromkeys(scopes))
