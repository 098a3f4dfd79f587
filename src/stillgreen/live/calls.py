"""Records a live host's calls and results, whichever of a hook and the transcript brings them, and only once."""

import os

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import CallResult, CheckRun, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.enrich import Enricher, attach_inputs
from stillgreen.live.changes import ChangeRecorder
from stillgreen.live.journaled_state import JournaledState
from stillgreen.live.overlap import FileActivity, Span, bind
from stillgreen.util.redact import redact

_KEPT_CALLS = 64
_KEPT_COMMAND_CHARS = 8000


class Started(Struct):
    """A command whose exit status has not been seen yet."""

    command: str
    cwd: str
    time_ns: int


class CallMemory(Struct):
    #: By session and call id.
    started: dict[str, Started] = {}
    finished: list[str] = []
    touches: dict[str, FileActivity] = {}
    #: Files that checks created for their own output.
    reports: list[str] = []


class CallRecorder:
    def __init__(self, book: JournaledState, watch: ChangeRecorder, memory: CallMemory, settings: Settings) -> None:
        self.checks_ended = False
        self._journaled, self._watch, self._memory, self._settings = book, watch, memory, settings

    def awaits(self, session: str, call_id: str) -> bool:
        return f"{session} {call_id}" in self._memory.started

    def start(self, session: str, call: ToolCall, time_ns: int) -> None:
        key, started = f"{session} {call.call_id}", self._memory.started
        if key in started or key in self._memory.finished or call.action != "shell":
            return
        self._watch.report_until(time_ns)
        cwd = self._real(call.cwd)
        started[key] = Started(redact(call.command[:_KEPT_COMMAND_CHARS]), cwd, time_ns)
        if len(started) > _KEPT_CALLS:
            del started[next(iter(started))]
        self._record_call(self._observer(), replace(call, call_id=key, cwd=cwd, session=session), time_ns)

    def finish(
        self,
        session: str,
        call: ToolCall | None,
        result: CallResult,
        time_ns: int,
        started_ns: int = 0,
        declared: CheckRun | None = None,
    ) -> None:
        """`call` may be None for one that was started earlier; `started_ns` is for one that was not."""
        memory, key = self._memory, f"{session} {result.call_id}"
        started = memory.started.get(key)
        if key in memory.finished or not (call or started):
            return
        if call is None:
            assert started
            call = ToolCall(key, "Bash", "shell", started.cwd, command=started.command)
        # After the command, a hook's folder is where the command went, not where it began.
        cwd = started.cwd if started and not call.timestamp else self._real(call.cwd)
        call = replace(call, call_id=key, cwd=cwd, paths=tuple(map(self._real, call.paths)), session=session)
        result = replace(result, call_id=key, session=session)
        started_ns = started.time_ns if started else started_ns or time_ns
        observer = self._observer()
        if key in self._journaled.state.worktree.open_calls:
            observer.enrich(call)
        else:
            self._watch.report_until(started_ns, session)
            self._record_call(observer, call, started_ns)
        output, logs = result.output, observer.logs_of(key)
        self._watch.disregard(logs)
        self._watch.report_until(time_ns + 1, session)
        observer.enrich(result)
        result.effects = (declared,) if declared else result.effects
        for path in call.paths if call.action == "edit" and not result.is_error else ():
            memory.touches.setdefault(path, FileActivity(0)).written_ns = time_ns
        span = Span(started_ns, time_ns, output, logs)
        result.effects = tuple(bind(result.effects, span, memory.touches))
        for effect in result.effects:
            if isinstance(effect, CheckRun):
                attach_inputs(effect, self._settings.inputs, self._journaled.state.root)
        result.hidden_checks &= call.action != "delegate"  # a subagent's calls have hooks of their own
        if call.action != "shell" and not result.is_error:
            result.output = ""
        if call.action == "edit":  # its text does not reach us, so one is like another
            result.signature = 0
        self._journaled.record(result, time_ns)
        runs = [effect for effect in result.effects if isinstance(effect, CheckRun)]
        self.checks_ended |= bool(runs)
        # The transcript may yet give the exit status that this result lacked.
        unsettled = result.outcome == "running" or (
            result.exit_code is None and any(r.verdict == "unknown" for r in runs)
        )
        if call.action == "shell" and unsettled:
            memory.started[key] = Started(redact(call.command if not started else started.command), cwd, started_ns)
        else:
            memory.started.pop(key, None)
            memory.finished = [*memory.finished[1 - _KEPT_CALLS :], key]

    def _record_call(self, observer: Enricher, call: ToolCall, time_ns: int) -> None:
        observer.enrich(call)
        call.risks = ()  # whatever it writes, the scan will see
        for run in call.runs:
            attach_inputs(run, self._settings.inputs, self._journaled.state.root)
        self._journaled.record(call, time_ns)

    def _observer(self) -> Enricher:
        return Enricher(self._journaled.state.root, self._settings, keep_text=True)

    def _real(self, path: str) -> str:
        """Hosts may name the worktree through a link."""
        root = self._journaled.state.root
        if path in ("", "."):
            return root
        return path if path.startswith(root) else os.path.realpath(path).replace(os.sep, "/")
