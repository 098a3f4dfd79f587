"""Records what hooks have said, together with what only their transcripts knew.

A transcript may have a fuller result than a hook had, such as one with an exit status. If that is at hand when the
hook's is recorded, it takes its place. The rest of what a transcript gave is recorded before its session's turn ends,
so that a closing message is judged on all of the evidence.
"""

import sqlite3
import time

from stillgreen.core.events import AgentEnd, CallResult, Compaction, Event, SessionEnd, SessionResume, ToolCall
from stillgreen.core.goal import is_continuation
from stillgreen.core.settings import Settings
from stillgreen.enrich import Enricher
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.hosts.registry import host_of
from stillgreen.live.calls import CallRecorder
from stillgreen.live.changes import ChangeRecorder
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.posted import PostedHook
from stillgreen.live.sync_state import KEPT_DEBTS, Owed, SyncState
from stillgreen.live.transcripts import Omitted
from stillgreen.store.faults import log_fault
from stillgreen.util.recent import remember
from stillgreen.util.redact import excerpt, redact
from stillgreen.util.times import seconds_of

_KEPT_CLOSINGS = 16
#: A longer time for one call is no measurement.
_LONGEST_CALL_MS = 1e10


class HookRecorder:
    """Puts hooks' events into the journal, each after the changes to files that came before it."""

    def __init__(
        self,
        journaled: JournaledState,
        changes: ChangeRecorder,
        calls: CallRecorder,
        memory: SyncState,
        settings: Settings,
    ) -> None:
        self._journaled = journaled
        self._changes = changes
        self._calls = calls
        self._memory = memory
        self._settings = settings
        #: What the transcripts gave and is not recorded yet: results by session and call id, and usage by session.
        self._results: dict[tuple[str, str], tuple[ToolCall | None, CallResult]] = {}
        self._usage: dict[str, list[Event]] = {}

    def record(self, posted: list[PostedHook], omitted: Omitted) -> None:
        """Record the events of `posted` in order, and then what is left of `omitted`."""
        self._results |= omitted.results
        self._usage = omitted.usage
        for hook in posted:
            try:
                self._record_hook(hook)
            except sqlite3.Error:
                raise
            except Exception as error:  # one bad payload must not hold up those behind it
                log_fault(redact(f"{hook.event.host} {hook.event.name} was dropped: {error!r}"))
        for session in {session for session, _ in self._results} | self._usage.keys():
            self._record_omitted(session)

    def _record_hook(self, hook: PostedHook) -> None:
        events = hook.event.events
        if events:
            self._memory.heard[hook.event.host] = hook.time_ns / 1e9
        if hook.event.lacks_call_id:
            from stillgreen.live.pairing import name_call

            name_call(hook, self._memory.calls, self._journaled.state.worktree.open_calls)
        call = None
        for event in events:
            if isinstance(event, ToolCall):
                call = event
                call.agent = hook.event.agent
                is_about_to_run = len(events) == 1  # else it is only the copy that comes with a result
                if is_about_to_run:
                    self._calls.start(hook.event.session, call, hook.time_ns)
            elif isinstance(event, CallResult):
                self._finish_call(hook, call, event)
            else:
                self._record_session_event(hook, event)

    def _finish_call(self, hook: PostedHook, call: ToolCall | None, result: CallResult) -> None:
        session = hook.event.session
        fuller_call, fuller_result = self._results.pop((session, result.call_id), (None, result))
        if fuller_call and call:
            fuller_call.agent = call.agent
        self._calls.finish(session, fuller_call or call, fuller_result, hook.time_ns, _call_began_ns(hook))
        if hook.event.job:
            self._calls.note_job(session, result.call_id, hook.event.job)

    def _record_session_event(self, hook: PostedHook, event: Event) -> None:
        session = hook.event.session
        if isinstance(event, AgentEnd | SessionEnd):
            self._record_omitted(session)
        self._report_changes_before(hook, event)
        if isinstance(event, AgentEnd | Compaction):
            self._recover_goal(hook)
        if isinstance(event, SessionResume):
            event.goal = self._goal_at_resume(hook, event)
        if isinstance(event, AgentEnd):
            self._changes.finish(checks_ended=self._calls.checks_ended)
            self._calls.checks_ended = False
        event.session = session
        enricher = Enricher(self._journaled.state.root, self._settings, keep_text=True)
        enricher.enrich(event)
        if isinstance(event, AgentEnd):
            event.grades = self._changes.grades(event)
        self._journaled.record(event, hook.time_ns)
        if isinstance(event, AgentEnd):
            remember(self._memory.closings, hook.name, event.id, _KEPT_CLOSINGS)
        self._note_what_is_owed(event)

    def _note_what_is_owed(self, event: Event) -> None:
        if isinstance(event, Compaction) and host_of(event.session).reply_room:
            remember(self._memory.owed, event.session, Owed(brief=True, context=True), KEPT_DEBTS)

    def _report_changes_before(self, hook: PostedHook, event: Event) -> None:
        if isinstance(event, AgentEnd):  # a closing message is judged on the files as the scan found them
            self._changes.journal_all(hook.event.session)
        elif isinstance(event, SessionResume):  # what changed before a session began is not that session's work
            self._changes.journal_until(hook.time_ns)
        else:
            self._changes.journal_until(hook.time_ns, hook.event.session)

    def _recover_goal(self, hook: PostedHook) -> None:
        """Look again for the goal of a session that has only been told to go on.

        A host may write a fork's history only after its start has been answered.
        """
        goal = self._journaled.seen_by(hook.event.session).session.goal
        if goal is None or not is_continuation(goal.text):
            return
        if inherited := self._inherited_goal(hook):
            self._record_session_event(hook, SessionResume("branch_switch", inherited))

    def _goal_at_resume(self, hook: PostedHook, resume: SessionResume) -> str | None:
        goal = resume.goal
        is_met_in_mid_life = resume.reason != "startup" and not self._journaled.seen_by(hook.event.session).session.goal
        if goal is None and is_met_in_mid_life:
            goal = self._inherited_goal(hook)
        return goal and excerpt(goal, self._settings.limits.prompt_chars)

    def _inherited_goal(self, hook: PostedHook) -> str | None:
        from stillgreen.live.inherited_goal import inherited_goal

        return inherited_goal(self._journaled, hook.event)

    def _record_omitted(self, session: str) -> None:
        """Record the results that a session's calls still wait for, the commands that its user typed, and its usage."""
        for (owner, call_id), (call, result) in list(self._results.items()):
            was_typed = call is not None and call.tool == TYPED_TOOL
            if owner == session and (was_typed or self._calls.awaits(session, call_id)):
                del self._results[session, call_id]
                began_ns = _nanoseconds(call.timestamp) if call else 0
                ended_ns = _nanoseconds(result.timestamp) or time.time_ns()
                self._calls.finish(session, call, result, ended_ns, began_ns)
        for usage in self._usage.pop(session, []):
            usage.session = session
            self._journaled.record(usage, min(_nanoseconds(usage.timestamp), time.time_ns()))
            self._note_what_is_owed(usage)


def _call_began_ns(hook: PostedHook) -> int:
    """Return when the call that a hook reports began, or 0 if its host does not say."""
    duration_ms = hook.event.duration_ms
    if duration_ms is None or not 0 <= duration_ms < _LONGEST_CALL_MS:
        return 0
    return hook.time_ns - int(duration_ms * 1e6)


def _nanoseconds(timestamp: str) -> int:
    """Return the time since the epoch, or 0 if it is not known."""
    return int((seconds_of(timestamp) or 0) * 1e9)
