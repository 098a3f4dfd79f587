"""Records a live host's calls and results, whichever of a hook and the transcript brings them, and only once.

A command may be reported up to three times: by the hook before it, by the hook after it, and by the transcript, which
in some hosts alone has its exit status. `CallMemory` carries over from one sync to the next what has been recorded.
"""

import os
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import CallResult, CheckRun, Shell, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.enrich import Enricher
from stillgreen.live.changes import ChangeRecorder
from stillgreen.live.checkouts import Handover, Places, handovers
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.overlap import CallSpan, FileActivity, runs_on_stash, with_overlaps
from stillgreen.live.witnessed import WitnessReader
from stillgreen.taskfiles import definition_of
from stillgreen.util.paths import inside
from stillgreen.util.recent import remember
from stillgreen.util.redact import redact, redact_path

if TYPE_CHECKING:
    from stillgreen.shell.replay.record import Record

_KEPT_CALLS = 64
_KEPT_COMMAND_CHARS = 8000


class StartedCommand(Struct):
    """A command whose exit status has not been seen yet."""

    command: str
    cwd: str
    time_ns: int
    #: The host's name for its shell tool. Format 1 did not keep it.
    tool: str = "shell"
    #: Another call with the same command was open at the same time, so neither can be given a witness's record.
    has_twin: bool = False
    shell: Shell = "bash"
    #: The name under which a host that gives no call ids has put it in the background.
    job: str = ""


class CallMemory(Struct):
    """What the recording of calls needs from one sync to the next."""

    #: These two are keyed by session and call id.
    started: dict[str, StartedCommand] = {}
    finished: list[str] = []
    #: When each file was last changed or touched, by full path. `ChangeRecorder` keeps it, and `overlap` reads it.
    touches: dict[str, FileActivity] = {}
    #: Files that checks created for their own output.
    reports: list[str] = []


class CallRecorder:
    """Journals calls and results, each after the changes on disk that came before it."""

    def __init__(
        self, journaled: JournaledState, changes: ChangeRecorder, memory: CallMemory, settings: Settings
    ) -> None:
        #: A check has ended since the latest snapshot was recorded.
        self.checks_ended = False
        #: The runs that belong to other checkouts, for whoever ends the transaction to pass on.
        self.handovers: list[Handover] = []
        self._journaled = journaled
        self._changes = changes
        self._memory = memory
        self._settings = settings
        self._root = journaled.state.root
        self.witness = WitnessReader(self._root)

    def awaits(self, session: str, call_id: str) -> bool:
        """Say whether a command has started, and its exit status is still to come."""
        return _key(session, call_id) in self._memory.started

    def note_job(self, session: str, call_id: str, job: str) -> None:
        """Keep the name under which the end of a command in the background will be reported."""
        if started := self._memory.started.get(_key(session, call_id)):
            started.job = job

    def start(self, session: str, call: ToolCall, time_ns: int) -> None:
        """Record that a command is about to run. Other calls are recorded with their results."""
        key = _key(session, call.call_id)
        if call.action != "shell" or key in self._memory.started or key in self._memory.finished:
            return
        self._changes.journal_until(time_ns)
        call = replace(call, call_id=key, cwd=self._real_path(call.cwd), session=session)
        cwd = redact_path(call.cwd, self._root)
        started = StartedCommand(as_kept(call.command), cwd, time_ns, call.tool, shell=call.shell)
        self._note_twins(started)
        remember(self._memory.started, key, started)
        self._forget_oldest_started()
        self._enricher().enrich(call)
        self._record_call(call, time_ns)

    def finish(
        self,
        session: str,
        call: ToolCall | None,
        result: CallResult,
        time_ns: int,
        started_ns: int = 0,
        declared: CheckRun | None = None,
    ) -> None:
        """Record a result, and its call unless that is on record.

        `call` may be None for a command that was started earlier, and `started_ns` is for one that was not. `declared`
        is a run that a person vouches for, which takes the place of whatever the shell judge finds.
        """
        key = _key(session, result.call_id)
        started = self._memory.started.get(key)
        call = self._whole_call(session, key, call, started)
        if call is None or key in self._memory.finished:
            return
        result = replace(result, call_id=key, session=session)
        started_ns = started.time_ns if started else started_ns or time_ns

        record = self._record_of(call, started, time_ns)

        # The call may have been enriched in another process. It is parsed again, since the judge needs its plan.
        enricher = self._enricher(started_ns)
        enricher.enrich(call)
        if key not in self._journaled.state.worktree.open_calls:
            self._changes.journal_until(started_ns, session)
            self._record_call(call, started_ns)

        if record:
            enricher.follow_record(result, record)

        # The enricher cuts the output down to an excerpt, so the span takes it now.
        span = CallSpan(started_ns, time_ns, result.output, enricher.output_files(key))
        self._changes.disregard(span.output_files)
        self._changes.credit_formatter(enricher.formatted_places(key), started_ns, time_ns)
        self._changes.journal_until(time_ns + 1, session)
        enricher.enrich(result)  # the shell judge puts its verdicts and changes in `result.effects`
        if result.publications:
            result.grades = self._changes.grades()
        if declared:
            enricher.attach_inputs([declared])
            result.effects = (declared,)
        result.effects = Places(self._journaled.state, self._changes).mark(result.effects)
        self.handovers += handovers(call, result, span, list(enricher.made_checkouts))
        self._record_result(call, result, span)

        if call.action == "shell" and _may_hear_more(result):
            command = started.command if started else redact(call.command)
            has_twin = started is None or started.has_twin
            cwd = redact_path(call.cwd, self._root)
            self._memory.started[key] = StartedCommand(command, cwd, started_ns, call.tool, has_twin, call.shell)
        else:
            self.witness.release(key)
            self._memory.started.pop(key, None)
            self._memory.finished = [*self._memory.finished, key][-_KEPT_CALLS:]

    def take_over(self, handover: Handover) -> None:
        """Record a call that a session of another checkout made, with its runs in this one."""
        call, result, span = handover.call, handover.result, handover.span
        self._changes.journal_until(span.started_ns, call.session)
        self._record_call(call, span.started_ns)
        self._changes.disregard(span.output_files)
        self._changes.journal_until(span.ended_ns + 1, call.session)
        self._enricher().attach_inputs(result.effects)
        result.effects = Places(self._journaled.state, self._changes).mark(result.effects)
        self._record_result(call, result, span)

    def _forget_oldest_started(self) -> None:
        """Keep the memory small, but never lose when a running check began: that says which changes overlap it."""
        started = self._memory.started
        open_calls = self._journaled.state.worktree.open_calls
        for key in list(started)[:-_KEPT_CALLS]:
            if key not in open_calls or not open_calls[key].running:
                del started[key]

    def _note_twins(self, started: StartedCommand) -> None:
        for key, other in self._memory.started.items():
            if other.command == started.command and key in self._journaled.state.worktree.open_calls:
                other.has_twin = True
                started.has_twin = True

    def _record_of(self, call: ToolCall, started: StartedCommand | None, ended_ns: int) -> "Record | None":
        """Return what the witness wrote down of a command. If its start was not seen, it may have had a twin."""
        if started is None or not self._settings.witness or call.shell != "bash":
            return None
        record = self.witness.find(call, started.time_ns, ended_ns)
        return None if started.has_twin else record

    def _whole_call(
        self, session: str, key: str, call: ToolCall | None, started: StartedCommand | None
    ) -> ToolCall | None:
        """Put together what is known of a call from its start and from its end."""
        if call is None:
            if started is None:
                return None
            return ToolCall(
                key, started.tool, "shell", started.cwd, command=started.command, shell=started.shell, session=session
            )
        # After the command, a hook's folder is where the command went. Only a transcript's call has a timestamp.
        cwd = self._real_path(call.cwd)
        if started and not call.timestamp and started.cwd != redact_path(cwd, self._root):
            cwd = started.cwd
        paths = tuple(map(self._real_path, call.paths))
        return replace(call, call_id=key, cwd=cwd, paths=paths, session=session)

    def _record_call(self, call: ToolCall, time_ns: int) -> None:
        call.risks = ()  # whatever it writes, the scan will see
        self._journaled.record(call, time_ns)

    def _record_result(self, call: ToolCall, result: CallResult, span: CallSpan) -> None:
        activity = self._memory.touches
        if call.action == "edit":
            result.signature = 0  # its text does not reach us, so one edit is like another
            if not result.is_error:
                for path in call.paths:
                    activity.setdefault(redact_path(path, self._root), FileActivity(0)).written_ns = span.ended_ns
        if call.action == "delegate":
            result.hidden_checks = False  # a subagent's calls have hooks of their own
        if call.action != "shell" and not result.is_error:
            result.output = ""
        if any(isinstance(effect, CheckRun) and effect.scope.kind == "test" for effect in result.effects):
            from stillgreen.live.extent import settle_extents
            from stillgreen.live.failing_tests import note_tests

            if index := self._changes.scanned:
                settle_extents(result.effects, self._root, index)
            note_tests(self._journaled.state, result, span)
        result.runs_on_stash = runs_on_stash(result.effects)
        result.effects = tuple(with_overlaps(result.effects, span, activity, self._changes.unscanned_doubt))
        self._changes.reach.attach(result)
        self._journaled.record(result, span.ended_ns)
        if any(isinstance(effect, CheckRun) for effect in result.effects):
            self.checks_ended = True

    def _enricher(self, started_ns: int = 0) -> Enricher:
        settings = self._settings
        task_files = partial(definition_of, started_ns=started_ns)
        return Enricher(self._root, settings, keep_text=True, input_rules=settings.inputs, task_files=task_files)

    def _real_path(self, path: str) -> str:
        """Hosts may name the worktree through a link."""
        if path in ("", "."):
            return self._root
        if inside(path, self._root):
            return path
        return os.path.realpath(path).replace(os.sep, "/")


def as_kept(command: str) -> str:
    """Return a command as `StartedCommand` has it."""
    return redact(command[:_KEPT_COMMAND_CHARS])


def _key(session: str, call_id: str) -> str:
    """Return a call's id as it is journalled. A host's own id is unique only within its session."""
    return f"{session} {call_id}"


def _may_hear_more(result: CallResult) -> bool:
    """Say whether the transcript may yet give the exit status that a result lacks."""
    if result.outcome == "running":
        return True
    is_undecided = any(isinstance(effect, CheckRun) and effect.verdict == "unknown" for effect in result.effects)
    return result.exit_code is None and is_undecided
