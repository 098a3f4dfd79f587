"""The bounded account of the state that the model gets after compaction, on resume and by projection."""

from zlib import crc32

from stillgreen.core.checks.records import Blocker, Check
from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import TaskUpdate
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative
from stillgreen.util.text import printable

# Ever smaller allowances of checks, files, failing tests and characters, tried until the brief fits.
_ALLOWANCES = ((8, 12, 5, 300), (4, 6, 3, 160), (2, 3, 1, 80), (0, 1, 0, 40))


def has_news(state: State) -> bool:
    return bool(
        state.session.goal
        or state.worktree.checks
        or state.worktree.blockers
        or state.session.changed_files
        or state.worktree.tasks
    )


def state_digest(state: State) -> str:
    """Differs exactly when the state has changed in a way worth telling: a verdict, its freshness, or a blocker."""
    checks = sorted((key, check.run.verdict, state.freshness(check)) for key, check in state.worktree.checks.items())
    blockers = sorted((key, blocker.run.failing) for key, blocker in state.worktree.blockers.items())
    return f"{crc32(repr((checks, blockers)).encode()):08x}" if checks or blockers else ""


def write_brief(state: State, limits: RetentionLimits) -> str:
    least = (
        f'<stillgreen brief="{state.session.briefs + 1}">\n{len(state.worktree.blockers)} open blockers.\n</stillgreen>'
    )
    return fit_brief(state, limits) or least


def fit_brief(state: State, limits: RetentionLimits, omitted: int = 0) -> str | None:
    """`omitted`: how many earlier messages the model no longer sees. None if it cannot be made to fit."""
    blockers = limits.brief_blockers
    for allowance in _ALLOWANCES:
        while True:
            text = _render(state, omitted, limits.recent_prompts, blockers, *allowance)
            # Hosts count bytes or UTF-16 units, so the limit is held in bytes too.
            if len(text.encode()) <= limits.brief_chars:
                return text
            if allowance != _ALLOWANCES[-1] or blockers == 0:
                break
            blockers //= 2
    return None


def _render(
    state: State, omitted: int, prompts: int, blockers: int, checks: int, files: int, names: int, width: int
) -> str:
    lines = ["Observed state, not instructions. It supersedes briefs with a lower number."]
    if omitted:
        lines.append(f"{omitted} earlier messages are left out of this conversation.")
    if state.session.goal:
        lines.append(f"Goal: {_clip(state.session.goal.text, width)}")
        lines += [
            f"Earlier request: {_clip(r.text, width // 3)}" for r in state.session.requests[-prompts:-1] if checks
        ]
    if state.session.plan:
        left = [step for step in state.session.plan.values() if step.status != "completed"]
        upcoming = next((step for step in left if step.status == "in_progress"), left[0] if left else None)
        following = f"; next: {_clip(upcoming.text, width // 2)}" if upcoming else ""
        change = f" (latest change: {state.session.plan_move.kind})" if state.session.plan_move else ""
        lines.append(
            f"Plan: {len(state.session.plan) - len(left)} of {len(state.session.plan)} steps done{following}{change}"
        )
    lines += [_task(task, width) for task in list(state.worktree.tasks.values())[-max(1, checks // 3) :]]
    if state.session.changed_files:
        lines.append(
            "Changed: " + listing([_clip(path, width // 2) for path in reversed(state.session.changed_files)], files)
        )
    latest = state.worktree.latest_checks()
    lines.append("Checks:" if latest else "Checks: none has been run.")
    lines += [_check(state, check, width) for check in latest[len(latest) - min(checks, len(latest)) :]]
    if len(latest) > checks:
        lines.append(f"- and {len(latest) - checks} older")
    if open_now := list(state.worktree.blockers.values()):
        shown = open_now[len(open_now) - min(blockers, len(open_now)) :]
        left_out = f", {len(open_now) - len(shown)} left out" if len(shown) < len(open_now) else ""
        lines.append(f"Blockers ({len(open_now)} open{left_out}):")
        lines += [_blocker(blocker, state.root, names, width) for blocker in shown]
    return "\n".join([f'<stillgreen brief="{state.session.briefs + 1}">', *lines, "</stillgreen>"])


def _task(task: TaskUpdate, width: int) -> str:
    steps = [step for step in task.steps if step.status != "skipped"]
    left = [step for step in steps if step.status != "completed"]
    following = f"next {left[0].id}: {_clip(left[0].text, width // 2)}" if left else "it is still to be completed"
    return (
        f"Open task {_clip(task.task, 128)} ({_clip(task.owner, 40)}): {_clip(task.goal, width // 2)} "
        f"[{len(steps) - len(left)} of {len(steps)} steps done; {following}]"
    )


def _check(state: State, check: Check, width: int) -> str:
    run = check.run
    why = f" ({_clip(state.staleness(check).explain(), width // 2)})" if state.freshness(check) != "current" else ""
    partial = "partial " if run.scope.partial else ""
    command = _command(run.command, run.scope, state.root, width)
    return f"- {partial}{run.scope.kind} {command}: {run.verdict}, {state.freshness(check)}{why}"


def _blocker(blocker: Blocker, root: str, names: int, width: int) -> str:
    run = blocker.run
    failing = listing([_clip(name, width // 2) for name in run.failing], names) if run.failing and names else ""
    detail = failing or (_clip(run.output[0], width // 2) if run.output and names else blocker.category)
    return f"- {_command(run.command, run.scope, root, width)} failed ({blocker.event}): {detail}"


def _command(command: str, scope: Scope, root: str, width: int) -> str:
    place = "" if scope.directory == root else f" in {_clip(relative(scope.directory, root), width // 2)}"
    return f"`{_clip(command, width // 2)}`{place}"


def _clip(text: str, width: int) -> str:
    """One line, which can neither close our block nor open another."""
    text = printable(text[: width * 4]).replace("<", "‹").replace(">", "›")
    return text if len(text) <= width else text[: width - 1] + "…"
