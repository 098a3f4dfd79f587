"""Follows a command into the tasks that it calls, where the project's files say what those run.

A task's commands become steps after that of its call, and their tree becomes the call's `inner`. So the judge treats
`make ci` much as it does `bash -c 'ruff check && pytest'`, and each runner has the identity that it has when typed.

A definition is followed only if every check in it is sure to run when the task succeeds. Otherwise the call stays as
it is without one: a task that is known by its name and its output.
"""

from msgspec.structs import replace

from stillgreen.core.settings import Patterns
from stillgreen.shell.definitions import Definition, TaskCommand, TaskFiles
from stillgreen.shell.entry_points import EntryPoint, as_whole, entry_point, entry_scope, is_guess, shown_call
from stillgreen.shell.environment import Environment
from stillgreen.shell.judging.status import OK, SKIPPED, Endings, Facts, solve
from stillgreen.shell.programs.configured import recognise_configured
from stillgreen.shell.programs.specs import CheckSpec
from stillgreen.shell.programs.task_runners import SCRIPT
from stillgreen.shell.steps import Step
from stillgreen.shell.syntax import TooComplex
from stillgreen.shell.tree import Chain, Group, Node, Pipeline, Simple
from stillgreen.shell.walker import Walker, _Surroundings

_MAX_NESTED_TASKS = 6
#: How many definitions one command may ask for. Tasks that each call several others multiply.
_MAX_DEFINITIONS = 100
#: A task that is started through one of these reads files that may not be ours.
_CONTAINERS = frozenset("docker docker-compose podman kubectl sail".split())
#: Commands that check nothing, whatever their task is called. The empty name is an assignment's.
_IDLE = frozenset(["", *"echo printf true : exit cd set export sleep".split()])


class TaskWalker(Walker):
    """A walker that also gathers the steps inside tasks."""

    def __init__(self, patterns: Patterns, task_files: TaskFiles, parent: "TaskWalker | None" = None) -> None:
        super().__init__(patterns)
        self._task_files = task_files
        self._depth: int = parent._depth + 1 if parent else 0
        #: Every call whose definition was asked for, in the whole command.
        self._asked: list[Node] = parent._asked if parent else []
        #: The steps inside the task whose own step is about to be added.
        self._inner_steps: list[Step] = []

    def _program(self, typed: Step, shell: Environment, around: _Surroundings) -> Step:
        hid_checks = self.hidden_checks
        step = super()._program(typed, shell, around)
        entry = entry_point(step)
        if entry is None or not self._may_follow(typed, step) or around.remote:
            return step
        self._asked.append(step.node)
        variables = step.variation.variables
        words = step.words if entry.runner is SCRIPT else [step.name, *step.words[1:]]
        definition = self._task_files(words, step.directory, variables)
        if definition is None:
            return step

        inside = TaskWalker(self._patterns, self._task_files, parent=self)
        surroundings = replace(
            around, tested=False, background=step.background, timed=step.timed, options=step.variation.options
        )
        try:
            tree = inside._walk_definition(definition, variables, surroundings)
        except TooComplex:
            return step
        endings = solve(tree, Facts(), OK) or {}
        if not inside.understood:
            return step
        if any(_is_uncertain(inner, endings) for inner in inside.steps):
            return _needing_a_summary(step, inside.steps, endings)
        if not any(inner.checks for inner in inside.steps):
            return step if entry.runner is SCRIPT else _without_runners(step, inside.steps, endings)

        shown = shown_call(step)
        self._inner_steps = [_as_part_of(step, entry, shown, inner) for inner in inside.steps]
        self.hidden_checks = hid_checks or inside.hidden_checks
        self.has_powershell |= inside.has_powershell
        step.node.inner = tree
        kept = [spec for spec in step.checks if _adds_to(spec, inside.steps)]
        checks = _no_surer_than(kept, inside.steps, endings)
        return replace(step, checks=checks, named_checks=step.checks, changes=[], shown=shown, is_followed=True)

    def _add(self, step: Step) -> None:
        inner_steps = self._inner_steps
        self._inner_steps = []
        for each in (step, *inner_steps):
            super()._add(each)

    def _may_follow(self, typed: Step, step: Step) -> bool:
        if self._depth >= _MAX_NESTED_TASKS or len(self._asked) >= _MAX_DEFINITIONS:
            return False
        if step.optional or typed.name in _CONTAINERS or any("$" in word for word in step.words):
            return False
        return recognise_configured(step.words, step.directory, self._patterns) is None  # the user's word stands

    def _walk_definition(self, definition: Definition, variables: dict[str, str], around: _Surroundings) -> Node:
        """Add the steps of a task's commands, and return a tree that ends as the task does."""
        links: list[tuple[str, Node]] = [(";", Simple(["exit", "0"]))] if not definition else []
        for stage in definition:
            commands = [self._walk_command(command, variables, around) for command in stage]
            # With `pipefail`, a pipeline is commands that all run and must all succeed.
            node = commands[0] if len(commands) == 1 else Pipeline(commands, pipefail=True)
            if commands:
                links.append(("&&" if links else ";", node))
        return Group(Chain(links), subshell=True)

    def _walk_command(self, command: TaskCommand, variables: dict[str, str], around: _Surroundings) -> Node:
        given = variables | command.variables
        shell = Environment(command.directory, given, exported=set(given))
        shell.set_options(command.shell_options)
        node = Group(self.walk_script(command.script, shell, around), subshell=True)
        if command.may_fail:
            return Group(Chain([(";", node), ("||", Simple(["exit", "0"]))]), subshell=True)
        return node


def _is_uncertain(step: Step, endings: dict[Node, Endings]) -> bool:
    """Say whether a step is a check that a task which succeeds may have passed over, or run in an unknown folder."""
    return bool(step.checks) and (bool(endings.get(step.node, 0) & SKIPPED) or "$" in step.directory)


def _needing_a_summary(step: Step, inner_steps: list[Step], endings: dict[Node, Endings]) -> Step:
    """Keep a task's status from proving that its tests passed, if it can succeed and pass over all that it has."""
    tests = [inner for inner in inner_steps if any(spec.scope.kind == "test" for spec in inner.checks)]
    if not tests or not all(endings.get(inner.node, 0) & SKIPPED for inner in tests):
        return step
    checks = [replace(spec, lenient=True) if spec.scope.kind == "test" else spec for spec in step.checks]
    return replace(step, checks=checks)


def _does_work(step: Step) -> bool:
    return step.name not in _IDLE and not step.is_followed and not step.is_idle


def _without_runners(step: Step, inner_steps: list[Step], endings: dict[Node, Endings]) -> Step:
    """Return the step of a task in which no runner is known. Its name is believed, if it does anything at all."""
    fixes = [change for inner in inner_steps for change in inner.changes if change.how == "fixed"]
    return replace(
        step,
        checks=_no_surer_than(step.checks, inner_steps, endings),
        changes=fixes or step.changes,
        is_idle=not any(map(_does_work, inner_steps)),
    )


def _adds_to(named: CheckSpec, inner_steps: list[Step]) -> bool:
    """Say whether the check that a task's name suggests is more than the runners that were found in the task."""
    kind = named.scope.kind
    if is_guess(named.scope) or any(spec.scope.kind == kind for inner in inner_steps for spec in inner.checks):
        return False
    # `tsc` is a build if the project calls it one, but no linter is a test.
    return kind != "test" or any(_does_work(inner) and not inner.checks for inner in inner_steps)


def _no_surer_than(named: list[CheckSpec], inner_steps: list[Step], endings: dict[Node, Endings]) -> list[CheckSpec]:
    """Mark a task's own checks as lenient if it can succeed when a program that may be the check fails."""
    programs = [inner for inner in inner_steps if inner.checks or any(each.how == "possible" for each in inner.changes)]
    may_mask = any(endings.get(program.node, OK) != OK for program in programs)
    return [replace(spec, lenient=True) for spec in named] if may_mask else named


def _as_part_of(task: Step, entry: EntryPoint, shown: str, inner: Step) -> Step:
    """Return a step from inside a task as it stands in the plan. People are shown the command that they typed."""
    inner = replace(inner, within=task.node, shown=shown, shown_inside=inner.shown_inside or inner.shown)
    if inner.is_followed or len(inner.checks) != 1:
        return inner
    (spec,) = inner.checks
    whole = as_whole(spec.scope)
    asked = entry_scope(task, entry, "test")
    if whole is None or asked is None or asked.partial:
        return inner
    if task.variation.applied_to(whole).filters:  # the caller narrowed it, and not the project
        return inner
    scope = replace(whole, tool=f"{entry.name} ({whole.tool})", task=True)
    return replace(inner, checks=[replace(spec, scope=scope)], stands_for=spec.scope)
