"""Puts a planned command together with what was seen of it: its runs and its changes, in order."""

import re

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Change, CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell import planner
from stillgreen.shell.judging.banners import included_scopes, read_banners, shows_fixing
from stillgreen.shell.judging.changes import changes_made, may_write, says_nothing_was_fixed
from stillgreen.shell.judging.git_hooks import hook_runs
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.output import ends_of
from stillgreen.shell.judging.status import ANYTHING, EITHER, OK, Endings
from stillgreen.shell.judging.verdicts import Decisions, decide
from stillgreen.shell.steps import Plan, Step
from stillgreen.util.text import contains_any

_FAILED_TOX_ENVIRONMENT = re.compile(r"^  ([\w.-]+): FAIL code", re.MULTILINE)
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
    # A call that has no checks and did not fail needs no solving.
    decisions = decide(plan, observation) if plan.checks or observation.exit_code else Decisions()
    runs = iter(_runs_despite_stop(plan, decisions, observation.stopped) if observation.stopped else decisions.runs)

    outcome = ShellOutcome([], writes=may_write(plan), hidden_checks=plan.hidden_checks)
    for step in plan.steps:
        if step is plan.hooked and not observation.stopped:
            outcome.effects += hook_runs(plan, step, text, patterns)
        if step.changes:
            ending = decisions.endings.get(step.node, _assumed_ending(observation))
            outcome.effects += changes_made(step, ending, text, plan)
        for _ in step.checks:
            run = next(runs)
            if run.scope.task:
                _look_inside_task(run, step, text, patterns, outcome, is_sole_check=len(plan.checks) == 1)
            outcome.effects.append(run)
    if outcome.writes is None and not plan.checks and contains_any(ends_of(text), _TEST_RUNNER_HINTS):
        outcome.hidden_checks = True
    return outcome


def _runs_despite_stop(plan: Plan, decisions: Decisions, why: str) -> list[CheckRun]:
    """Return the runs of a call that was stopped. Only one of several that is known to have ended well stands."""
    ended_well: set[Scope] = set()
    if len(decisions.runs) > 1:
        steps = [step for step in plan.checks if decisions.endings.get(step.node) == OK]
        ended_well = {spec.scope for step in steps for spec in step.checks}
    return [
        run if run.scope in ended_well else replace(run, verdict="unknown", why=why, category=None)
        for run in decisions.runs
    ]


def _assumed_ending(observation: Observation) -> Endings:
    """Return how a command that changes files is taken to have ended, where that was not solved."""
    if observation.stopped:
        return ANYTHING
    return OK if observation.exit_code == 0 else EITHER


def _look_inside_task(
    run: CheckRun, step: Step, text: str, patterns: Patterns, outcome: ShellOutcome, *, is_sole_check: bool
) -> None:
    """Note on `run` the checks that its task was seen to run, and on `outcome` any fixing that it was seen to do."""
    banners = read_banners(text, run.scope.directory, patterns)
    if is_sole_check:  # otherwise the banners may be another task's
        run.includes = included_scopes(banners)
    if run.scope.tool == "tox":
        # tox goes on after an environment fails, so if only one did, that one is all that failed.
        failed = set(_FAILED_TOX_ENVIRONMENT.findall(ends_of(text)))
        if len(failed) == 1:
            that_one = planner.plan(f"tox -e {failed.pop()}", step.directory, patterns)
            run.includes = tuple(check.checks[0].scope for check in that_one.checks)
    if shows_fixing(banners):
        outcome.writes = True
        if not step.changes and not says_nothing_was_fixed(text):
            outcome.effects.append(Change(run.scope.directory, "fixed", step.shown))
