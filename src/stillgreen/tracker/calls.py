"""Records a live host's calls and results, whichever of a hook and the transcript brings them, and only once."""

import os

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Run, ToolCall, ToolResult
from stillgreen.core.settings import Settings
from stillgreen.core.text import redact
from stillgreen.tracker.book import Book
from stillgreen.tracker.observer import Observer
from stillgreen.tracker.overlap import Span, Touch, bind, inputs_for
from stillgreen.tracker.watch import Watch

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
    touches: dict[str, Touch] = {}
    #: Files that checks created for their own output.
    reports: list[str] = []


class Calls:
    def __init__(self, book: Book, watch: Watch, memory: CallMemory, settings: Settings) -> None:
        self.checks_ended = False
        self._book, self._watch, self._memory, self._settings = book, watch, memory, settings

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
        result: ToolResult,
        time_ns: int,
        started_ns: int = 0,
        declared: Run | None = None,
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
        if key in self._book.state.open_calls:
            observer.complete(call)
        else:
            self._watch.report_until(started_ns, session)
            self._record_call(observer, call, started_ns)
        output, logs = result.output, observer.logs_of(key)
        self._watch.disregard(logs)
        self._watch.report_until(time_ns + 1, session)
        observer.complete(result)
        result.effects = (declared,) if declared else result.effects
        for path in call.paths if call.action == "edit" and not result.is_error else ():
            memory.touches.setdefault(path, Touch(0)).written_ns = time_ns
        span = Span(started_ns, time_ns, output, logs)
        result.effects = tuple(bind(result.effects, span, memory.touches, self._settings.inputs, self._book.state.root))
        result.hidden_checks &= call.action != "delegate"  # a subagent's calls have hooks of their own
        if call.action != "shell" and not result.is_error:
            result.output = ""
        if call.action == "edit":  # its text does not reach us, so one is like another
            result.signature = 0
        self._book.record(result, time_ns)
        runs = [effect for effect in result.effects if isinstance(effect, Run)]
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

    def _record_call(self, observer: Observer, call: ToolCall, time_ns: int) -> None:
        observer.complete(call)
        call.risks = ()  # whatever it writes, the scan will see
        for run in call.runs:
            run.inputs = inputs_for(run, self._settings.inputs, self._book.state.root)
        self._book.record(call, time_ns)

    def _observer(self) -> Observer:
        return Observer(self._book.state.root, self._settings, keep_text=True)

    def _real(self, path: str) -> str:
        """Hosts may name the worktree through a link."""
        root = self._book.state.root
        if path in ("", "."):
            return root
        return path if path.startswith(root) else os.path.realpath(path).replace(os.sep, "/")
