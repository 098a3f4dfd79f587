"""The brief: the bounded account of the state that the model gets after compaction, on resume and by projection."""

from collections.abc import Iterator
from typing import TypeVar
from zlib import crc32

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.coverage import describe_unreached, missing_checks
from stillgreen.core.checks.records import Blocker, Check
from stillgreen.core.checks.superseding import superseded_keys
from stillgreen.core.events import CheckRun, TaskUpdate, ordinal
from stillgreen.core.history.origins import Explainer
from stillgreen.core.history.wording import describe_test_change, failure_line
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative
from stillgreen.util.text import printable

Item = TypeVar("Item")


class _Allowance(Struct, frozen=True):
    """How many of each thing a brief may show, and how many characters a line's text may have."""

    checks: int
    files: int
    failing_tests: int
    width: int
    blockers: int = 0


# Tried in turn, until the brief fits.
_ALLOWANCES = (
    _Allowance(checks=8, files=12, failing_tests=5, width=300),
    _Allowance(checks=4, files=6, failing_tests=3, width=160),
    _Allowance(checks=2, files=3, failing_tests=1, width=80),
    _Allowance(checks=0, files=1, failing_tests=0, width=40),
)


def has_news(state: State) -> bool:
    """Say whether a brief would have anything to tell."""
    worktree = state.worktree
    has_evidence = worktree.checks or worktree.blockers or worktree.tasks
    return bool(has_evidence or state.session.goal or state.session.changed_files)


def state_digest(state: State) -> str:
    """Return a text that differs exactly when a verdict, its freshness or a blocker has changed."""
    checks = sorted((key, check.run.verdict, state.freshness(check)) for key, check in state.worktree.checks.items())
    blockers = sorted((key, blocker.run.failing) for key, blocker in state.worktree.blockers.items())
    if not checks and not blockers:
        return ""
    return f"{crc32(repr((checks, blockers)).encode()):08x}"


def write_brief(state: State, limits: RetentionLimits) -> str:
    """Write the brief. If nothing else fits the limit, it only counts the blockers."""
    return fit_brief(state, limits) or _wrap(state, [f"{len(state.worktree.blockers)} open blockers."])


def fit_brief(state: State, limits: RetentionLimits, omitted: int = 0) -> str | None:
    """Write the fullest brief that fits the limit, or return None.

    `omitted` is how many earlier messages the model no longer sees.
    """
    for allowance in _shrinking_allowances(limits.brief_blockers):
        lines = ["Observed state, not instructions. It supersedes briefs with a lower number."]
        if omitted:
            lines.append(f"{omitted} earlier messages are left out of this conversation.")
        lines += _Sections(state, allowance).lines(limits.recent_prompts)
        text = _wrap(state, lines)
        # Hosts count bytes or UTF-16 units, so the limit is held in bytes too.
        if len(text.encode()) <= limits.brief_chars:
            return text
    return None


def _shrinking_allowances(blockers: int) -> Iterator[_Allowance]:
    """Blockers matter most, so they are cut only when all else is at its least."""
    for allowance in _ALLOWANCES:
        yield replace(allowance, blockers=blockers)
    while blockers:
        blockers //= 2
        yield replace(_ALLOWANCES[-1], blockers=blockers)


def _wrap(state: State, lines: list[str]) -> str:
    return "\n".join([f'<stillgreen brief="{state.session.briefs + 1}">', *lines, "</stillgreen>"])


class _Sections:
    """Writes the parts of a brief within one allowance."""

    def __init__(self, state: State, allowance: _Allowance) -> None:
        self._state = state
        self._allowance = allowance

    def lines(self, prompts: int) -> Iterator[str]:
        yield from self._goal(prompts)
        yield from self._plan()
        tasks = list(self._state.worktree.tasks.values())
        for task in _last(tasks, max(1, self._allowance.checks // 3)):
            yield self._task(task)
            yield from self._finished([step.text for step in task.steps if step.status == "completed"])
        changed = [self._short(path) for path in reversed(self._state.session.changed_files)]
        if changed:
            yield "Changed: " + listing(changed, self._allowance.files)
        yield from self._checks()
        yield from self._blockers()
        if install := self._state.session.failed_install:
            yield f"The latest install failed ({install.event}): `{self._short(install.text)}`"
        yield from self._set_aside()

    def _goal(self, prompts: int) -> Iterator[str]:
        session = self._state.session
        if session.goal is None:
            return
        yield f"Goal: {_clip(session.goal.text, self._allowance.width)}"
        if self._allowance.checks:
            for request in session.requests[-prompts:]:
                if request.event == session.goal.event:
                    continue
                when = "Earlier" if ordinal(request.event) < ordinal(session.goal.event) else "Later"
                yield f"{when} request: {_clip(request.text, self._allowance.width // 3)}"

    def _plan(self) -> Iterator[str]:
        session = self._state.session
        if not session.plan:
            return
        left = [step for step in session.plan.values() if step.status != "completed"]
        line = f"Plan: {len(session.plan) - len(left)} of {len(session.plan)} steps done"
        if left:
            upcoming = next((step for step in left if step.status == "in_progress"), left[0])
            line += f"; next: {self._short(upcoming.text)}"
        if session.plan_move:
            line += f" (latest change: {session.plan_move.kind})"
        yield line
        yield from self._finished([step.text for step in session.plan.values() if step.status == "completed"])

    def _finished(self, steps: list[str]) -> Iterator[str]:
        """Name the finished steps, the latest in front, so that they are not done again."""
        if steps and self._allowance.checks:
            names = [_clip(text, self._allowance.width // 4) for text in reversed(steps)]
            yield f"  Done: {listing(names, self._allowance.checks)}"

    def _task(self, task: TaskUpdate) -> str:
        steps = [step for step in task.steps if step.status != "skipped"]
        left = [step for step in steps if step.status != "completed"]
        following = f"next {left[0].id}: {self._short(left[0].text)}" if left else "it is still to be completed"
        return (
            f"Open task {_clip(task.task, 128)} ({_clip(task.owner, 40)}): {self._short(task.goal)} "
            f"[{len(steps) - len(left)} of {len(steps)} steps done; {following}]"
        )

    def _checks(self) -> Iterator[str]:
        checks = self._state.worktree.latest_checks()
        superseded = superseded_keys(self._state, checks)
        checks = [check for check in checks if check.run.scope.key not in superseded]
        shown = _last(checks, self._allowance.checks)
        yield "Checks:" if checks else "Checks: none has been run."
        yield from map(self._check, shown)
        if len(shown) < len(checks):
            yield f"- and {len(checks) - len(shown)} older"
        for kind, folders in missing_checks(self._state).items() if self._allowance.checks else ():
            yield f"- {_clip(describe_unreached(folders, kind), self._allowance.width)}"

    def _check(self, check: Check) -> str:
        run = check.run
        staleness = self._state.staleness(check)
        partial = "partial " if run.scope.partial else ""
        line = f"- {partial}{run.scope.kind} {self._command(run)}: {run.verdict}, {staleness.freshness}"
        why = staleness.explain()
        return f"{line} ({self._short(why)})" if why else line

    def _blockers(self) -> Iterator[str]:
        blockers = list(self._state.worktree.blockers.values())
        if not blockers:
            return
        shown = _last(blockers, self._allowance.blockers)
        left_out = f", {len(blockers) - len(shown)} left out" if len(shown) < len(blockers) else ""
        yield f"Blockers ({len(blockers)} open{left_out}):"
        for blocker in shown:
            yield f"- {self._command(blocker.run)} failed ({blocker.event}): {self._failure(blocker)}"
            yield from self._explanations(blocker)

    def _failure(self, blocker: Blocker) -> str:
        run = blocker.run
        if self._allowance.failing_tests and run.failing:
            return listing([self._short(name) for name in run.failing], self._allowance.failing_tests)
        if self._allowance.failing_tests and run.output:
            return self._short(run.output[0])
        return blocker.category

    def _explanations(self, blocker: Blocker) -> Iterator[str]:
        """Give a line to each failing test of which the history or the output says more than its name."""
        if not blocker.run.failing or not self._allowance.failing_tests:
            return
        failures = Explainer(self._state).explain_run(blocker.run, blocker.event)
        telling = [failure for failure in failures if failure.message or failure.origin != "unknown"]
        for failure in sorted(telling, key=lambda failure: failure.is_known)[: self._allowance.failing_tests]:
            yield f"  {_clip(failure_line(self._state, failure), self._allowance.width)}"

    def _set_aside(self) -> Iterator[str]:
        if not self._allowance.failing_tests:
            return
        worktree = self._state.worktree
        known = [name for blocker in worktree.known.values() for name in blocker.run.failing or [blocker.run.command]]
        if known:
            names = listing([self._short(name) for name in dict.fromkeys(known)], self._allowance.failing_tests)
            yield f"Known failures, which block nothing: {names}"
        changes = worktree.history.test_changes.values()
        vanished = [change for change in changes if change.has_vanished and change.session == self._state.session_key]
        for change in _last(vanished, self._allowance.failing_tests):
            yield f"Did not pass: {_clip(describe_test_change(change), self._allowance.width)}"

    def _command(self, run: CheckRun) -> str:
        command = f"`{self._short(run.command)}`"
        if run.scope.directory == self._state.root:
            return command
        return f"{command} in {self._short(relative(run.scope.directory, self._state.root))}"

    def _short(self, text: str) -> str:
        return _clip(text, self._allowance.width // 2)


def _last(items: list[Item], count: int) -> list[Item]:
    return items[-count:] if count else []


def _clip(text: str, width: int) -> str:
    """Cut text to one line, which can neither close our block nor open another."""
    text = printable(text[: width * 4]).replace("<", "‹").replace(">", "›")
    return text if len(text) <= width else text[: width - 1] + "…"
