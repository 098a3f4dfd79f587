"""Completes the runs of a command's tasks with what their definitions, their banners and their output add."""

import re

from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell.entry_points import EntryPoint, entry_point, entry_scope, is_guess
from stillgreen.shell.judging.banners import as_banners_show, echoed_scopes, included_scopes, read_banners
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.output import ends_of
from stillgreen.shell.judging.revealed import judged_as, revealed_runs
from stillgreen.shell.judging.status import ANYTHING, FAIL, OK, SKIPPED
from stillgreen.shell.judging.verdicts import Decisions
from stillgreen.shell.planner import plan
from stillgreen.shell.programs.specs import CheckSpec
from stillgreen.shell.programs.task_runners import SCRIPT
from stillgreen.shell.signals import COMMANDS
from stillgreen.shell.steps import Plan, Step, has_unknown_part
from stillgreen.util.patterns import lazy_pattern

_FAILED_TOX_ENVIRONMENT = lazy_pattern(r"^  ([\w.-]+): FAIL code", re.MULTILINE)
_JVM_TESTS_FAILED = lazy_pattern(
    r"There (?:are test failures|were failing tests)|:test FAILED|, Errors: [1-9]"
    r"|-(?:surefire|failsafe)-plugin:\S+ \(\S+\) on project"
)


class TaskRuns:
    """The runs of each step of one execution."""

    def __init__(self, whole: Plan, observation: Observation, decisions: Decisions, patterns: Patterns) -> None:
        self._whole = whole
        self._observation = observation
        self._endings = decisions.endings
        self._patterns = patterns
        planned = iter(decisions.runs)
        self.by_step = {step: [next(planned) for _ in step.checks] for step in whole.checks}
        #: The output showed a runner that the plan did not know of.
        self.has_revealed = False
        #: The entry points that succeeded, with nothing in them seen to fall short.
        self.passed_entry_points: list[str] = []

    def complete(self, entries: dict[Step, EntryPoint]) -> None:
        """Add to the planned runs all that is known of the tasks that they belong to."""
        for step in self._whole.checks:
            self._use_definition(step)
            if step.checks[-1].implied:
                self._judge_tests_apart(step)
        for step, runs in revealed_runs(self._whole, entries, self._observation).items():
            self.by_step[step] = [run for run in self.by_step.get(step, []) if not _is_replaced(run, runs)] + runs
            self.has_revealed = True
        for step in entries:
            if step.is_followed and step.within is None:
                self._judge_by_name(step)
        for step, runs in self.by_step.items():
            if any(run.scope.task for run in runs) and not step.stands_for:
                self._use_banners(step, runs)
        for step, entry in entries.items():
            self._note_ending(step, entry)

    def _use_definition(self, step: Step) -> None:
        runs = self.by_step[step]
        if step.is_idle:
            why = "the task only prints, and runs no check"
            runs[:] = [CheckRun(run.scope, run.command, "unknown", why, ran=False) for run in runs]
        if step.shown_inside:
            for run in runs:
                run.why = f"it runs `{step.shown_inside}`: {run.why}"
                run.includes = () if run.scope.task and not step.stands_for else (step.stands_for or run.scope,)

    def _judge_tests_apart(self, step: Step) -> None:
        """Judge a build and the tests that it runs on its way, which share one last line and one status."""
        *named, implied = step.checks
        runs = judged_as(self._whole, step, named, self._observation)
        (tests,) = judged_as(self._whole, step, [implied], self._observation)
        if tests.verdict == "failed" and not _shows_failing_tests(tests, self._observation.output):
            why = "the build failed, but no test is seen to have failed"
            tests = CheckRun(tests.scope, tests.command, "unknown", why, tests.counts)
        failed_in_plain_sight = runs[-1].verdict == "failed" and not (step.pipe or step.stdout)
        if tests.verdict == "unknown" and not tests.counts and (failed_in_plain_sight or not runs[-1].ran):
            self.by_step[step] = runs  # the build did not get as far as its tests
            return
        if tests.scope.tool == "mvn test" and "package" not in step.words:
            # It goes as far as `mvn verify`, whose integration tests `mvn test` does not run.
            verify = replace(tests.scope, tool="mvn verify")
            if tests.verdict == "passed":
                tests.includes = (verify,)
            elif "failsafe" in self._observation.output:
                tests.scope = verify
        self.by_step[step] = [*runs, tests]

    def _runs_inside(self, task: Step) -> list[CheckRun]:
        steps = [step for step in self.by_step if step is task or step.within is task.node]
        return [run for step in steps for run in self.by_step[step]]

    def _judge_by_name(self, task: Step) -> None:
        """Give the check in a task's name a run after all, where its runners do not tell the whole story."""
        kept = {spec.scope for spec in task.checks}
        replaced = [spec for spec in task.named_checks if spec.scope not in kept]
        if replaced and self._endings.get(task.node) != OK:
            self._explain_failure(task, replaced)
        elif replaced and has_unknown_part(task, self._whole):
            runs = self._runs_inside(task)
            for named in judged_as(self._whole, task, replaced, self._observation):
                alike = [run for run in runs if run.scope.kind == named.scope.kind]
                is_proved = all(run.verdict == "passed" for run in (named, *runs))
                if is_proved and not all(run.scope.partial for run in alike):
                    named.includes = tuple(scope for run in alike for scope in run.includes)
                    self.by_step.setdefault(task, []).append(named)

    def _explain_failure(self, task: Step, replaced: list[CheckSpec]) -> None:
        """Charge to the check in a task's name a failure that none of the runners in the task accounts for."""
        inside = [step for step in self._whole.steps if step.within is task.node]
        if any(self._accounts_for_failure(step) for step in (task, *inside)):
            return
        for named in judged_as(self._whole, task, replaced, self._observation):
            if named.verdict == "failed":
                self.by_step.setdefault(task, []).append(named)
            elif named.verdict == "unknown" and has_unknown_part(task, self._whole):
                # That program may be a part of the same check, and nothing shows how it ended.
                for run in self._runs_inside(task):
                    if run.verdict == "passed" and run.scope.kind == named.scope.kind:
                        run.verdict = "unknown"
                        run.why = named.why
                        run.basis = None

    def _accounts_for_failure(self, step: Step) -> bool:
        """Say whether a step is a runner that failed, or that was reached and could not start."""
        was_reached = self._endings.get(step.node) != SKIPPED
        return any(run.verdict == "failed" or (was_reached and not run.ran) for run in self.by_step.get(step, []))

    def _use_banners(self, step: Step, runs: list[CheckRun]) -> None:
        """Note on a task's runs the checks that it was seen to start."""
        text = self._observation.output
        if step.name == "tox":
            # tox goes on after an environment fails, so if only one did, that one is all that failed.
            failed = set(_FAILED_TOX_ENVIRONMENT.findall(ends_of(text)))
            if len(failed) == 1:
                that_one = plan(f"tox -e {failed.pop()}", step.directory, self._patterns)
                runs[0].includes = tuple(check.checks[0].scope for check in that_one.checks)
                return
        if len(self.by_step) > 1:
            return  # the banners may be another task's
        directory = runs[0].scope.directory
        seen = included_scopes(read_banners(text, directory, self._patterns))
        if step.name in ("make", "just"):
            seen += echoed_scopes(text, directory, self._patterns)
        for run in runs:
            run.includes += _commands_of(run.scope, seen, is_sole_run=len(runs) == 1)
            if run.verdict == "passed":
                run.scope = as_banners_show(run.scope, run.includes)

    def _note_ending(self, step: Step, entry: EntryPoint) -> None:
        """Let a success of an entry point stand against its earlier failures, whose runners may say nothing now."""
        ending = self._endings.get(step.node, ANYTHING)
        runs = self._runs_inside(step)
        if ending == OK:
            if all(run.verdict == "passed" for run in runs) and (key := _key_of(step, entry)):
                self.passed_entry_points.append(key)
        elif ending == FAIL or entry.runner is not SCRIPT:  # a script may exit 0 whatever fails in it
            for run in self.by_step.get(step, []):
                if run.verdict == "failed":
                    run.entry_point = _key_of(step, entry)


def entry_points_in(whole: Plan) -> dict[Step, EntryPoint]:
    """Return the steps of a plan that call an entry point."""
    return {step: entry for step in whole.steps if (entry := entry_point(step))}


def _shows_failing_tests(run: CheckRun, text: str) -> bool:
    return bool(run.failing or (run.counts and run.counts.failed)) or _JVM_TESTS_FAILED.search(text) is not None


def _key_of(step: Step, entry: EntryPoint) -> str:
    scope = entry_scope(step, entry, "test")
    return scope.key.removeprefix("test ") if scope else ""


def _is_replaced(named: CheckRun, revealed: list[CheckRun]) -> bool:
    """Say whether the run of a task called `check` gives way to its runners. A failure that none explains stays."""
    if not is_guess(named.scope):
        return False
    return named.verdict != "failed" or any(run.verdict == "failed" for run in revealed)


def _commands_of(scope: Scope, seen: tuple[Scope, ...], *, is_sole_run: bool) -> tuple[Scope, ...]:
    """Return those of the commands that a task was seen to start which one of its runs is about."""
    plain_command = COMMANDS.get(scope.tool.rpartition(" (")[2].removesuffix(")")) if scope.tool.endswith(")") else None
    if plain_command:
        return tuple(inner for inner in seen if inner.tool in plain_command)
    return tuple(inner for inner in seen if is_sole_run or inner.kind == scope.kind)
