"""What the rules cannot settle about an event, and what an advisor's answer may then change.

A doubt is found from the state as it is now. So an answer is late exactly when its doubt is no longer found.
"""

from collections.abc import Iterator
from typing import Literal, get_args

from msgspec import Struct

from stillgreen.core.checks.proof import nothing_forbids_completion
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
    topic: Topic
    #: The events that an answer needs.
    evidence: tuple[str, ...]
    #: For `resolves` and `relevant`, the event in question.
    target: str = ""

    @property
    def id(self) -> str:
        return f"{self.topic}_{self.target}" if self.target else self.topic


def find_doubts(state: State, event: Event, call: ToolCall | None, settings: Settings) -> list[Doubt]:
    doubts: list[Doubt] = []
    if isinstance(event, AgentEnd):
        doubts += _about_closing(state, event)
    elif (
        isinstance(event, CallResult) and call and call.acts and ordinal(event.id) > ordinal(state.worktree.last_reset)
    ):
        doubts += _about_result(state, event, call, settings.limits.working_set)
    if doubts and "phase" in settings.shadow_questions:
        doubts.append(Doubt("phase_shadow", (event.id,)))
    return doubts


def kinds_at_stake(state: State) -> list[Kind]:
    """The kinds of check of which a claim of success could be false."""
    latest = {check.run.scope.kind: check for check in state.worktree.latest_checks()}
    doubtful = {kind for kind, check in latest.items() if state.freshness(check) == "stale"}
    return [
        kind
        for kind in KINDS
        if kind in doubtful or any(b.run.scope.kind == kind for b in state.worktree.blockers.values())
    ]


def _about_closing(state: State, message: AgentEnd) -> Iterator[Doubt]:
    if state.session.closing != message.id or message.stop_reason != "stop" or not sounds_finished(message.text):
        return
    checks = [check.event for check in {c.run.scope.kind: c for c in state.worktree.latest_checks()}.values()]
    if state.session.goal and nothing_forbids_completion(state):
        yield Doubt("task_complete", (message.id, *checks))
    if kinds_at_stake(state) and all(claim.event != message.id for claim in state.session.claims):
        yield Doubt("claims_success", (message.id,))


def _about_result(state: State, result: CallResult, call: ToolCall, working_set: int) -> Iterator[Doubt]:
    own = (result.id,)
    is_recent = ordinal(result.id) > ordinal(state.session.last_prompt)
    is_unexplained = is_recent and state.worktree.errors.get(call.summary) == result.id
    if is_unexplained and call.summary not in state.worktree.blockers:
        yield Doubt("blocker_introduced", own)
        yield Doubt("failure_category", own)
    elif any(b.event == result.id and b.category == "unknown" for b in state.worktree.blockers.values()):
        yield Doubt("failure_category", own)
    if result.outcome == "finished" and not result.is_error and not result.exit_code:
        for blocker in state.worktree.blockers.values():
            if blocker.run.scope.kind == "tool" and ordinal(blocker.event) < ordinal(call.id):
                yield Doubt("resolves", (result.id, blocker.event), blocker.event)
    has_runs = any(isinstance(effect, CheckRun) for effect in result.effects)
    if call.program and call.program not in state.worktree.programs and not has_runs and result.outcome == "finished":
        yield Doubt("is_check", own)
    entries = list(dict.fromkeys(state.session.working_set.values()))
    if is_recent and len(state.session.working_set) >= working_set and result.id in entries:
        held = {blocker.event for blocker in state.worktree.blockers.values()}
        oldest = [e for e in entries[: working_set // 2 + 1] if e not in state.session.weighed and e not in held]
        if len(oldest) >= min(_WEIGHED_AT_ONCE, working_set // 2):
            yield from (Doubt("relevant", (entry,), entry) for entry in oldest[:_WEIGHED_AT_ONCE])
