"""Folds one recorded session into what an audit says of it."""

from operator import itemgetter

from msgspec import Raw, msgpack
from msgspec.structs import asdict, replace

from stillgreen.core.events import AgentEnd, CallResult, CheckRun, Event, Tokens, ToolCall, Usage, ordinal
from stillgreen.core.handlers.calls import NO_RESULT
from stillgreen.core.session import Claim
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.hosts.reading import Findings, Recording
from stillgreen.reports.session import AuditedSession, CheckRunReport, SessionReport, report_run, report_state
from stillgreen.sources.fold import Collector, fold
from stillgreen.sources.transcripts import TranscriptSource


def fold_session(recording: Recording, settings: Settings, *collectors: Collector) -> tuple[AuditedSession, Findings]:
    """Read one session. Its report names no file, since the same file may be audited under several paths."""
    source = TranscriptSource(recording, settings)
    history = SessionHistory()
    state = fold(source, history.take, *collectors)
    return audited_session(recording, state, history, source.findings), source.findings


def audited_session(
    recording: Recording, state: State, history: "SessionHistory", findings: Findings
) -> AuditedSession:
    """Describe a session that has been folded to its end."""
    if not (history.replies or findings.has_replies):
        state.session.tokens = Tokens(0, 0, 0, 0)  # the model never answered, so the spend is known
    final = replace(report_state(state), claims=history.claims)
    report = SessionReport(
        **asdict(final),
        host=recording.transcript.host,
        id=recording.transcript.id,
        path="",
        subagents=[],
        started=history.started or None,
        ended=history.ended or None,
        check_runs=history.check_runs(),
        skipped_lines=findings.skipped_lines,
    )
    return AuditedSession(report, Raw(msgpack.encode(history.replies)))


def fold_and_pack(recording: Recording, settings: Settings) -> tuple[bytes, Findings]:
    """Read one session into MessagePack, which is cheap to send from a worker and is what the cache holds."""
    audited, findings = fold_session(recording, settings)
    return msgpack.encode(audited), findings


class SessionHistory:
    """Collects what the state forgets: every run of a check, every claim, and the tokens of each reply."""

    def __init__(self) -> None:
        self.started = ""
        self.ended = ""
        self.claims: list[Claim] = []
        self.replies: dict[str, tuple[int, ...]] = {}
        #: Each with the number of the call that started it.
        self._runs: list[tuple[int, CheckRunReport]] = []
        self._unanswered: dict[str, ToolCall] = {}

    def take(self, event: Event, state: State) -> None:
        self.ended = event.timestamp
        if not self.started:
            self.started = event.timestamp
        if type(event) is Usage:
            tokens: tuple[int, ...] = (event.input, event.cache_read, event.cache_write, event.output)
            if earlier := self.replies.get(event.reply):
                tokens = tuple(map(int.__add__, earlier, tokens))
            self.replies[event.reply] = tokens
        elif type(event) is ToolCall:
            if event.runs:
                self._unanswered[event.call_id] = event
        elif type(event) is CallResult:
            if event.effects:
                self._take_result(event)
            if event.publications:
                self._take_claims(event, state)
        elif type(event) is AgentEnd:
            self._take_claims(event, state)

    def check_runs(self) -> list[CheckRunReport]:
        """List the runs in the order in which they started, with those that never got a result."""
        runs = list(self._runs)
        for call in self._unanswered.values():
            for run in call.runs:
                lost = replace(run, verdict="unknown", why=NO_RESULT)
                runs.append((ordinal(call.id), report_run(lost, call.id, call.timestamp)))
        return [run for _, run in sorted(runs, key=itemgetter(0))]

    def _take_claims(self, event: Event, state: State) -> None:
        self.claims += [claim for claim in state.session.claims if claim.event == event.id]

    def _take_result(self, result: CallResult) -> None:
        start = self._unanswered.pop(result.call_id, result)
        for effect in result.effects:
            if isinstance(effect, CheckRun):
                self._runs.append((ordinal(start.id), report_run(effect, result.id, start.timestamp)))
