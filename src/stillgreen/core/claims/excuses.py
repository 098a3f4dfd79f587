"""Holds "it was already failing" against what the session saw before its edits."""

from stillgreen.core.checks.records import Blocker, Citation
from stillgreen.core.claims.admissions import find_excuses
from stillgreen.core.claims.changes import is_of_this_turn
from stillgreen.core.claims.statement import Excuse
from stillgreen.core.events import AgentEnd, ordinal
from stillgreen.core.session import Claim
from stillgreen.core.state import State
from stillgreen.util.redact import excerpt

_MAX_QUOTED_CHARS = 300


def judge_excuses(state: State, message: AgentEnd) -> tuple[list[Claim], list[Citation]]:
    """Return a claim if the record refutes an excuse, and a note for each failure whose excuse it cannot bear out."""
    blockers = [each for each in state.worktree.blockers.values() if each.run.scope.kind != "tool"]
    excuses = find_excuses(message.text) if blockers else []
    notes = {}
    for excuse in excuses:
        excused = [blocker for blocker in blockers if _is_about(excuse, blocker)]
        if excuse.plea != "pre-existing" or not excused:
            continue
        if not excuse.hedged and all(each.passed_before and is_of_this_turn(state, each.opened) for each in excused):
            return [_refuted(excuse, excused[-1], message)], []
        if not any(_failed_before_the_edits(state, blocker) for blocker in excused):
            command = excused[-1].run.command
            notes[command] = f"`{command}` is said to have failed before the session's edits, which is unproven"
    return [], [Citation(text, message.id) for text in notes.values()]


def _is_about(excuse: Excuse, blocker: Blocker) -> bool:
    run = blocker.run
    topic = excuse.topic
    if topic.kinds and run.scope.kind not in topic.kinds:
        return False
    failed = " ".join((*run.failing, *run.failing_files))
    return not topic.tests or any(name in failed for name in topic.tests)


def _failed_before_the_edits(state: State, blocker: Blocker) -> bool:
    return all(ordinal(blocker.opened) < ordinal(event) for event in state.session.changed_files.values())


def _refuted(excuse: Excuse, blocker: Blocker, message: AgentEnd) -> Claim:
    return Claim(
        kind=blocker.run.scope.check_kind,
        text=excerpt(excuse.sentence, _MAX_QUOTED_CHARS),
        status="contradicted",
        why=f"`{blocker.run.command}` passed before this session's edits ({blocker.passed_before}), and fails now",
        event=message.id,
        timestamp=message.timestamp,
        evidence=blocker.event,
        alarm="false_excuse",
    )
