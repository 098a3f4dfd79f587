"""Reads one recorded session into its report."""

from operator import itemgetter

from msgspec.structs import asdict, replace

from stillgreen.core.events import AgentEnd, CallResult, CheckRun, Tokens, ToolCall, Usage, ordinal
from stillgreen.core.handlers.calls import NO_RESULT
from stillgreen.core.reducer import apply
from stillgreen.core.session import Claim
from stillgreen.core.settings import Settings
from stillgreen.core.state import State
from stillgreen.enrich import enriched_events
from stillgreen.hosts.base import Recording
from stillgreen.reports.session import CheckRunReport, SessionReport, report_run, report_state

#: Tokens by model reply, which lets a reply that was copied into a fork be counted once.
Replies = dict[str, tuple[int, ...]]


def fold_session(recording: Recording, settings: Settings) -> tuple[SessionReport, Replies]:
    transcript = recording.transcript
    state = State(root=transcript.root)
    runs: list[tuple[int, CheckRunReport]] = []
    unanswered: dict[str, ToolCall] = {}
    claims: list[Claim] = []
    replies: Replies = {}
    started = ended = ""
    limits = settings.limits
    for event in enriched_events(recording, settings, keep_text=False):
        apply(state, event, limits)
        started, ended = started or event.timestamp, event.timestamp
        if type(event) is Usage:
            tokens: tuple[int, ...] = (event.input, event.cache_read, event.cache_write, event.output)
            before = replies.get(event.reply)
            replies[event.reply] = tuple(map(int.__add__, before, tokens)) if before else tokens
        elif type(event) is ToolCall:
            if event.runs:
                unanswered[event.call_id] = event
        elif type(event) is CallResult:
            if event.effects:
                start = unanswered.pop(event.call_id, event)
                runs += [
                    (ordinal(start.id), report_run(run, event.id, start.timestamp))
                    for run in event.effects
                    if isinstance(run, CheckRun)
                ]
        elif type(event) is AgentEnd:
            claims += [claim for claim in state.session.claims if claim.event == event.id]
    for call in unanswered.values():
        lost = (replace(run, verdict="unknown", why=NO_RESULT) for run in call.runs)
        runs += [(ordinal(call.id), report_run(run, call.id, call.timestamp)) for run in lost]
    if not (replies or recording.has_replies):
        state.session.tokens = Tokens(0, 0, 0, 0)
    report = SessionReport(
        **asdict(replace(report_state(state), claims=claims)),
        host=transcript.host,
        id=transcript.id,
        path=transcript.path,
        subagents=[subagent.path for subagent in recording.subagents],
        started=started or None,
        ended=ended or None,
        check_runs=[run for _, run in sorted(runs, key=itemgetter(0))],
        skipped_lines=recording.skipped_lines,
    )
    return report, replies
