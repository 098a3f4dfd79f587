"""What the rules cannot settle about an event, and what an advisor's answer may then change.

A doubt is found from the state as it is now. So an answer is late exactly when its doubt is no longer found.
"""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct

from stillgreen.core.checks.proof import latest_of_each_kind, nothing_forbids_completion
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.events import AgentEnd, CallResult, Category, CheckRun, Event, ToolCall, ordinal
from stillgreen.core.goal import sounds_finished
from stillgreen.core.session import Phase
from stillgreen.core.settings import Settings
from stillgreen.core.state import State

Topic = Literal[
    "blocker_introduced",
    "failure_category",
    "resolves",
    "task_complete",
    "claims_success",
    "is_check",
    "relevant",
    "phase_shadow",
]
#: The answers to choose from. The other topics are answered with the chance of yes.
CHOICES: dict[Topic, tuple[str, ...]] = {
    "failure_category": get_args(Category),
    "is_check": (*KINDS, "none"),
    "phase_shadow": get_args(Phase),
}
_WEIGHED_AT_ONCE = 4


class Doubt(Struct, frozen=True):
    """One question for an advisor."""

    topic: Topic
    #: The events that an answer needs.
    evidence: tuple[str, ...]
    #: For `resolves` and `relevant`, the event in question.
    target: str = ""

    @property
    def id(self) -> str:
        """Return the name under which it is asked and answered."""
        return f"{self.topic}_{self.target}" if self.target else self.topic


def find_doubts(state: State, event: Event, call: ToolCall | None, settings: Settings) -> list[Doubt]:
    """List what is worth asking about an event. For a result, `call` is the call that it answers."""
    doubts: list[Doubt] = []
    is_after_reset = ordinal(event.id) > ordinal(state.worktree.last_reset)
    if isinstance(event, AgentEnd):
        doubts += _about_closing(state, event)
    elif isinstance(event, CallResult) and call and call.acts and is_after_reset:
        doubts += _about_errors(state, event, call)
        doubts += _about_program(state, event, call)
        doubts += _about_working_set(state, event, settings.limits.working_set)
    if doubts and "phase" in settings.shadow_questions:
        doubts.append(Doubt("phase_shadow", (event.id,)))
    return doubts


def kinds_at_stake(state: State) -> list[Kind]:
    """List the kinds of check of which a claim of success could be false."""
    latest = latest_of_each_kind(state.worktree.latest_checks())
    stale = {check.run.scope.kind for check in latest if state.freshness(check) == "stale"}
    blocked = {blocker.run.scope.kind for blocker in state.worktree.blockers.values()}
    return [kind for kind in KINDS if kind in stale or kind in blocked]


def _about_closing(state: State, message: AgentEnd) -> Iterator[Doubt]:
    session = state.session
    if session.closing != message.id or message.stop_reason != "stop" or not sounds_finished(message.text):
        return
    if session.goal and nothing_forbids_completion(state):
        checks = [check.event for check in latest_of_each_kind(state.worktree.latest_checks())]
        yield Doubt("task_complete", (message.id, *checks))
    if kinds_at_stake(state) and all(claim.event != message.id for claim in session.claims):
        yield Doubt("claims_success", (message.id,))


def _about_errors(state: State, result: CallResult, call: ToolCall) -> Iterator[Doubt]:
    """Does an error block the goal, what caused it, and does a success settle an earlier one?"""
    blockers = state.worktree.blockers
    is_unexplained = _is_in_this_turn(state, result) and state.worktree.errors.get(call.summary) == result.id
    if is_unexplained and call.summary not in blockers:
        yield Doubt("blocker_introduced", (result.id,))
        yield Doubt("failure_category", (result.id,))
    elif any(blocker.event == result.id and blocker.category == "unknown" for blocker in blockers.values()):
        yield Doubt("failure_category", (result.id,))
    if result.outcome != "finished" or result.is_error or result.exit_code:
        return
    for blocker in blockers.values():
        if blocker.run.scope.kind == "tool" and ordinal(blocker.event) < ordinal(call.id):
            yield Doubt("resolves", (result.id, blocker.event), blocker.event)


def _about_program(state: State, result: CallResult, call: ToolCall) -> Iterator[Doubt]:
    """Is a program that the rules do not know a check?"""
    if not call.program or call.program in state.worktree.programs or result.outcome != "finished":
        return
    if not any(isinstance(effect, CheckRun) for effect in result.effects):
        yield Doubt("is_check", (result.id,))


def _about_working_set(state: State, result: CallResult, size: int) -> Iterator[Doubt]:
    """Once the working set is full, do its oldest entries still matter?"""
    session = state.session
    entries = list(dict.fromkeys(session.working_set.values()))
    if not _is_in_this_turn(state, result) or len(session.working_set) < size or result.id not in entries:
        return
    settled = {*session.weighed, *(blocker.event for blocker in state.worktree.blockers.values())}
    oldest = [entry for entry in entries[: size // 2 + 1] if entry not in settled]
    if len(oldest) >= min(_WEIGHED_AT_ONCE, size // 2):
        for entry in oldest[:_WEIGHED_AT_ONCE]:
            yield Doubt("relevant", (entry,), entry)


def _is_in_this_turn(state: State, event: Event) -> bool:
    return ordinal(event.id) > ordinal(state.session.last_prompt)
