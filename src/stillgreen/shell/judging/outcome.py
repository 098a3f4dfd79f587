"""Puts a planned command together with what was seen of it: its runs and its changes, in order."""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Change, CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell.judging.banners import read_banners, shows_fixing, shows_only_formatting
from stillgreen.shell.judging.changes import changes_made, may_write, says_nothing_was_fixed
from stillgreen.shell.judging.git_hooks import hook_runs
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.output import ends_of
from stillgreen.shell.judging.status import ANYTHING, EITHER, OK, Endings
from stillgreen.shell.judging.tasks import TaskRuns, entry_points_in
from stillgreen.shell.judging.verdicts import Decisions, decide
from stillgreen.shell.steps import Plan, Step
from stillgreen.util.text import contains_any

#: An unknown program that prints one of these has probably run tests.
_TEST_RUNNER_HINTS = (" passed in ", " passed, ", " passing (", "ok  \t", "test result: ", " 0 failures", " pass\n")


class ShellOutcome(Struct):
    """What one execution of a command did. It shares nothing changeable with the plan, so the caller may alter it."""

    #: Runs and changes, in the order in which they happened.
    effects: list[CheckRun | Change]
    #: Whether the command may change source files, even in a part that never ran; None if nobody can tell.
    writes: bool | None
    #: Something in it may have run checks, or reported on them, in a way that cannot be judged.
    hidden_checks: bool
    #: The entry points that succeeded, as `CheckRun.entry_point` names them.
    passed_entry_points: list[str] = []
    #: For each step, how many of the effects came before it. A commit's hooks come before the commit.
    effects_until: dict[Step, int] = {}

    @property
    def runs(self) -> list[CheckRun]:
        """Return the effects that are runs of checks."""
        return [effect for effect in self.effects if isinstance(effect, CheckRun)]


def judge(plan: Plan, observation: Observation, patterns: Patterns) -> ShellOutcome:
    """Say what one execution of a planned command did. The plan is only read.

    `patterns` are those that the plan was made with. They serve for the commands that the output reveals.
    """
    if not (plan.checks or plan.hooked or plan.changes):
        return ShellOutcome([], writes=False, hidden_checks=plan.hidden_checks)
    observation = observation.normalised()
    text = observation.output
    entries = entry_points_in(plan)
    # A call that can have no runs and did not fail needs no solving.
    decisions = decide(plan, observation) if plan.checks or entries or observation.exit_code else Decisions()
    tasks = TaskRuns(plan, observation, decisions, patterns)
    tasks.complete(entries)

    outcome = ShellOutcome([], may_write(plan), plan.hidden_checks or tasks.has_revealed, tasks.passed_entry_points)
    for step in plan.steps:
        if step is plan.hooked and not observation.stopped:
            outcome.effects += hook_runs(plan, step, text, patterns)
        outcome.effects_until[step] = len(outcome.effects)
        if step.changes:
            ending = decisions.endings.get(step.node, _assumed_ending(observation))
            changes = changes_made(step, ending, text, plan)
            outcome.effects += _with_formatters_credited(step, changes, plan, text, patterns)
        runs = tasks.by_step.get(step, [])
        if any(run.scope.task for run in runs) and not (step.is_followed or step.within):
            _note_fixing(step, runs[0], text, patterns, outcome)
        outcome.effects += runs
    if entries:
        _put_failures_after_passes(outcome.effects)
    if outcome.writes is None and not plan.checks and contains_any(ends_of(text), _TEST_RUNNER_HINTS):
        outcome.hidden_checks = True
    return outcome


def _assumed_ending(observation: Observation) -> Endings:
    """Return how a command that changes files is taken to have ended, where that was not solved."""
    if observation.stopped:
        return ANYTHING
    return OK if observation.exit_code == 0 else EITHER


def _note_fixing(step: Step, run: CheckRun, text: str, patterns: Patterns, outcome: ShellOutcome) -> None:
    """Note on `outcome` any fixing that a task was seen to do."""
    banners = read_banners(text, run.scope.directory, patterns)
    if shows_fixing(banners):
        outcome.writes = True
        if not step.changes and not says_nothing_was_fixed(text):
            only_formats = shows_only_formatting(banners)
            outcome.effects.append(Change(run.scope.directory, "fixed", run.command, by_formatter=only_formats))


def _with_formatters_credited(
    step: Step, changes: list[Change], plan: Plan, text: str, patterns: Patterns
) -> list[Change]:
    """Put the work of a task such as `lint:fix` down to a formatter, if its banners show no other writer."""
    others = [change for change in plan.changes if not change.by_formatter]
    is_sole_fixer = others == step.changes and [change.how for change in others] == ["fixed"]
    if not is_sole_fixer or step.is_followed or not shows_only_formatting(read_banners(text, step.directory, patterns)):
        return changes
    return [replace(change, by_formatter=True) for change in changes]


def _put_failures_after_passes(effects: list[CheckRun | Change]) -> None:
    """Keep one runner in a task from clearing, by its pass, the failure of another in the same call of that task."""
    for failure in [each for each in effects if isinstance(each, CheckRun) and each.verdict == "failed"]:
        passes = [at for at, each in enumerate(effects) if _is_pass_beside(each, failure)]
        own = next(at for at, each in enumerate(effects) if each is failure)
        if passes and passes[-1] > own:
            effects.insert(passes[-1], effects.pop(own))


def _is_pass_beside(effect: CheckRun | Change, failure: CheckRun) -> bool:
    if not isinstance(effect, CheckRun) or effect.verdict != "passed" or not effect.scope.tool.endswith(")"):
        return False
    return effect.command == failure.command and effect.scope.kind == failure.scope.kind
