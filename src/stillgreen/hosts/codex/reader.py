"""Turns the rows of a Codex rollout into events, a few rows at a time.

`hosts.json_lines` says what every such reader promises. What is special here:

* The rollout of a subagent, or of a fork in an older version, opens with a copy of its parent's history. Those rows
  give no events. They only move the running total of tokens on.
* Older versions do not mark the end of a turn. The agent's latest message is held back, and becomes the closing
  message when the user speaks or the rollout ends.

Live, hooks bring every call and its output, but no exit status or working folder. What remains is how each command
ended, and usage.
"""

from stillgreen.core.events import AgentEnd, CallResult, Compaction, Event, SessionResume, ToolCall, UserPrompt
from stillgreen.hosts.codex import tools, usage
from stillgreen.hosts.codex.calls import CodexCallPairer
from stillgreen.hosts.codex.rows import ANSWER_TYPES, KNOWN_TYPES, REQUEST_TYPES, ROW, Payload, Row
from stillgreen.hosts.codex.scripts import plans_in
from stillgreen.hosts.codex.state import ReaderState, Thread
from stillgreen.hosts.json_lines import LineFormat, ReaderSetup
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.util.jsonl import content_text
from stillgreen.util.times import iso_time, seconds_of

#: An editor puts what is open in it before this, and what the user typed after it.
_IDE_PREAMBLE = "## My request for Codex:"
#: A parent's history is copied in one burst. Where nothing else tells, a row from later than this is the thread's own.
_COPY_SECONDS = 2


class CodexReader:
    """Reads one rollout."""

    def __init__(self, setup: ReaderSetup, state: ReaderState) -> None:
        self._setup = setup
        self._state = state
        self._is_main = setup.is_main
        self._measures = setup.options.sizes and setup.is_main
        self._notes_offers = setup.options.offers
        self._out: list[Event] = []
        self._calls = CodexCallPairer(setup, state, self._out)
        state.cwd = state.cwd or setup.transcript.cwd

    def feed(self, rows: list[Row]) -> list[Event]:
        """Take the next rows, and return the events that they complete."""
        state = self._state
        for row in rows:
            payload = row.payload
            if payload is None:
                continue
            state.time = row.timestamp or state.time
            if state.is_inherited and self._skip_if_inherited(row, payload):
                continue
            first = len(self._out)
            self._row(row.type, payload)
            if self._measures:
                self._measure(row.type, payload, self._out[first:])
            if self._notes_offers:
                self._note_offers(row.type, payload)
        return self._drain()

    def finish(self) -> list[Event]:
        """End the commands that showed some output, and the last turn. Return their events."""
        self._calls.finish_all()
        self._end_turn_if_closed()
        if self._measures:
            from stillgreen.hosts.sizes import attach_sizes

            attach_sizes(self._state.sizes, self._out)
        return self._drain()

    def trim(self) -> None:
        """Cut the state down to what a live reader needs."""
        self._state.trim()
        self._calls = CodexCallPairer(self._setup, self._state, self._out)

    def _drain(self) -> list[Event]:
        events = self._out.copy()
        self._out.clear()
        if not self._is_main:
            for event in events:
                event.agent = self._setup.transcript.id
        if self._setup.is_live:
            return [event for event in events if not _is_known_from_hooks(event)]
        return events

    def _measure(self, kind: str, payload: Payload, events: list[Event]) -> None:
        from stillgreen.hosts.codex.sizes import measure

        measure(kind, payload, events, self._state.sizes)

    def _note_offers(self, kind: str, payload: Payload) -> None:
        from stillgreen.hosts.codex.offers import offers_and_uses

        for event in offers_and_uses(kind, payload, is_main=self._is_main):
            event.timestamp = self._state.time
            self._out.append(event)

    def _skip_if_inherited(self, row: Row, payload: Payload) -> bool:
        """Say whether the copy of the parent's history goes on at this row. If it does, take only its total."""
        state = self._state
        state.is_inherited = state.thread is not None and _is_copy(row, payload, state.thread)
        if state.is_inherited and payload.info and payload.info.total_token_usage:
            state.usage.total = payload.info.total_token_usage
        return state.is_inherited

    def _row(self, kind: str, payload: Payload) -> None:
        state = self._state
        if kind == "response_item":
            self._response_item(payload)
        elif kind == "event_msg":
            self._event(_unwrapped(payload))
        elif kind == "token_usage_record" and payload.usage:
            reply = payload.response_id or f"{self._setup.transcript.id}@{state.time}"
            self._out.append(usage.count_record(state.usage, reply, payload.usage, state.time))
        elif kind == "turn_context":
            state.cwd = tools.folder(state.cwd, payload.cwd)
        elif kind == "compacted" and self._is_main:
            self._out.append(Compaction(timestamp=state.time))
        elif kind == "session_meta":
            self._session_meta(payload)

    def _response_item(self, item: Payload) -> None:
        if item.type in REQUEST_TYPES:
            self._setup.findings.has_replies = True
            self._state.closing = ""
            self._calls.request(item)
            if self._is_main and not self._setup.is_live:
                self._out += plans_in(item, self._state.time)
        elif item.type in ANSWER_TYPES:
            self._calls.answer(item)
        elif item.type == "message" and item.role == "assistant":
            self._setup.findings.has_replies = True
            self._state.closing = "" if item.phase == "commentary" else content_text(item.content)

    def _session_meta(self, meta: Payload) -> None:
        state = self._state
        if state.thread is None:
            own_start = meta.subagent_history_start_ordinal
            state.thread = Thread(id=meta.id, created=meta.timestamp or state.time, own_start=own_start)
            state.calls.has_items = meta.history_mode not in (None, "legacy")
            state.is_inherited = bool(own_start)
            if meta.forked_from_id and self._is_main:
                self._out.append(SessionResume("fork", timestamp=state.time))
        elif meta.id != state.thread.id and state.usage.total is None:
            # Another thread's opening row, before any reply of this one: the copy begins here.
            state.is_inherited = True

    def _event(self, event: Payload) -> None:
        state = self._state
        kind = event.type
        if kind == "token_count" and event.info:
            if rise := usage.count_total(state.usage, self._setup.transcript.id, event.info, state.time):
                self._out.append(rise)
        elif kind in ("CommandExecution", "exec_command_end"):
            self._calls.command_ended(event)
        elif kind in ("FileChange", "patch_apply_end"):
            self._calls.patch_ended(event)
        elif self._is_main:
            self._turn_event(event)

    def _turn_event(self, event: Payload) -> None:
        state = self._state
        kind = event.type
        if kind in ("UserMessage", "user_message"):
            self._end_turn_if_closed()
            text = content_text(event.message or event.content).rpartition(_IDE_PREAMBLE)[2].strip()
            self._out.append(UserPrompt(text, steering=True, timestamp=state.time))
        elif kind == "HookPrompt":  # a Stop hook refused the closing message
            self._end_turn_if_closed()
        elif kind == "task_complete":
            self._end_turn(AgentEnd(event.last_agent_message or state.closing, timestamp=state.time))
        elif kind == "turn_aborted":
            self._end_turn(AgentEnd("", "aborted", timestamp=state.time))

    def _end_turn_if_closed(self) -> None:
        """End the turn if its last act was a message, since old versions mark no end."""
        if self._is_main and self._state.closing:
            self._end_turn(AgentEnd(self._state.closing, timestamp=self._state.time))

    def _end_turn(self, end: AgentEnd) -> None:
        self._state.closing = ""
        self._out.append(end)


def _unwrapped(event: Payload) -> Payload:
    """Return the item inside an `item_completed` event, with its start time. Return any other event as it is."""
    if event.type != "item_completed" or event.item is None:
        return event
    event.item.started_at_ms = event.started_at_ms
    return event.item


def _is_known_from_hooks(event: Event) -> bool:
    """Say whether an event is a call that no item restated, or a result that does not say how a command ended."""
    if isinstance(event, ToolCall):
        return event.action != "shell" or event.tool not in (tools.SHELL_IN_HOOKS, TYPED_TOOL)
    if isinstance(event, CallResult):
        return event.exit_code is None and event.outcome in ("finished", "running")
    return False


def _is_copy(row: Row, payload: Payload, thread: Thread) -> bool:
    """Say whether a row that follows a copy of the parent's history is part of it too. Notes its turns in `thread`."""
    if thread.own_start is not None and row.ordinal is not None:
        return row.ordinal < thread.own_start
    # Copies get fresh timestamps, but a turn's id still says when the turn began.
    if payload.type == "task_started":
        turn_began = _uuid_time(payload.turn_id or "")
        thread.has_dated_turns = bool(turn_began)
        if turn_began:
            return turn_began < thread.created
    if thread.has_dated_turns:  # the copy goes on until a turn of the thread's own begins, however long that takes
        return True
    written = seconds_of(row.timestamp or "")
    created = seconds_of(thread.created)
    return written is None or created is None or written - created <= _COPY_SECONDS


def _uuid_time(uuid: str) -> str:
    """Return the time in a version 7 UUID, whose first twelve digits are milliseconds; "" for any other text."""
    if uuid[14:15] != "7":
        return ""
    try:
        return iso_time(int(uuid[:8] + uuid[9:13], 16))
    except ValueError:
        return ""


FORMAT = LineFormat(
    rows=ROW, known_types=KNOWN_TYPES, state_type=ReaderState, reader=CodexReader, upgrade=ReaderState.after_reply
)
