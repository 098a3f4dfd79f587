"""Reads a Codex rollout, with its subagents merged in by time."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from operator import attrgetter

from stillgreen.core.events import AgentEnd, Compaction, Event, MessageSize, SessionResume, UserPrompt
from stillgreen.hosts.base import Recording, Transcript
from stillgreen.hosts.codex import tools
from stillgreen.hosts.codex.calls import CodexCallPairer
from stillgreen.hosts.codex.offers import notes
from stillgreen.hosts.codex.rows import KNOWN_TYPES, ROW, Payload, Row, TokenUsage
from stillgreen.hosts.sizes import Sizes, content_tokens
from stillgreen.util.jsonl import content_text, read_rows
from stillgreen.util.times import iso_time

_REQUESTS = frozenset({"function_call", "custom_tool_call", "local_shell_call"})
_ANSWERS = frozenset({"function_call_output", "custom_tool_call_output"})
_IDE_PREAMBLE = "## My request for Codex:"


def read(recording: Recording) -> Iterator[Event]:
    streams = [_Reader(recording, transcript).events() for transcript in (recording.transcript, *recording.subagents)]
    return heapq.merge(*streams, key=attrgetter("timestamp")) if recording.subagents else streams[0]


class _Reader:
    def __init__(self, recording: Recording, transcript: Transcript) -> None:
        self._recording = recording
        self._transcript = transcript
        self._is_main = transcript is recording.transcript
        self._out: list[Event] = []
        self._calls = CodexCallPairer(self._out, transcript.cwd, subagents_known=bool(recording.subagents))
        self._meta: Payload | None = None
        #: The rows being read are a copy of the parent's history.
        self._inherited = False
        self._total: TokenUsage | None = None
        self._has_usage_records = False
        self._closing = ""
        self._sizes = Sizes() if recording.sizes and self._is_main else None

    def events(self) -> Iterator[Event]:
        out = self._out
        for row in chain.from_iterable(read_rows(self._transcript.path, ROW, KNOWN_TYPES, self._recording)):
            if row.payload is None:
                continue
            self._calls.time = row.timestamp or self._calls.time
            if self._inherited and self._is_inherited(row, row.payload):
                if row.payload.info and row.payload.info.total_token_usage:
                    self._total = row.payload.info.total_token_usage
                continue
            self._row(row.type, row.payload)
            if self._sizes:
                self._measure(row, row.payload, self._sizes)
            for note in notes(row.type, row.payload, is_main=self._is_main) if self._recording.offers else ():
                note.timestamp = self._calls.time
                out.append(note)
            for event in out if not self._is_main else ():
                event.agent = self._transcript.id
            if out:
                yield from out
                out.clear()
        self._calls.finish_all()
        self._end_turn(None)
        if self._sizes:
            self._sizes.attach(out)
        yield from out

    def _measure(self, row: Row, payload: Payload, sizes: Sizes) -> None:
        """Replies have no ids here, so the model's items in a row count as one."""
        if row.type == "response_item":
            tokens = content_tokens(payload.content or payload.arguments or payload.input or payload.output)
            if payload.type in _ANSWERS:
                sizes.waiting.append(MessageSize("tool", tokens, payload.call_id or ""))
            elif payload.type in _REQUESTS or payload.role == "assistant":
                sizes.waiting.append(MessageSize("assistant", tokens))
            elif payload.role == "user":
                sizes.waiting.append(MessageSize("user", tokens))
        sizes.attach(self._out)
        if row.type == "compacted":
            sizes.waiting.append(MessageSize("user", content_tokens(payload.message)))

    def _is_inherited(self, row: Row, payload: Payload) -> bool:
        """Copies get fresh timestamps, but a turn's id (a version 7 UUID) still says when the turn began."""
        assert self._meta
        start = self._meta.subagent_history_start_ordinal
        created = self._meta.timestamp or ""
        if start is not None and row.ordinal is not None:
            self._inherited = row.ordinal < start
        elif payload.type == "task_started" and (began := _uuid_time(payload.turn_id or "")):
            self._inherited = began < created
        elif _seconds_later(row.timestamp or "", created):
            self._inherited = False
        return self._inherited

    def _row(self, kind: str, payload: Payload) -> None:
        calls = self._calls
        if kind == "response_item":
            if payload.type in _REQUESTS:
                self._recording.has_replies, self._closing = True, ""
                calls.request(payload)
                for plan in (
                    tools.plans_in(payload) if self._is_main and payload.name in ("update_plan", "exec") else ()
                ):
                    plan.timestamp = calls.time
                    self._out.append(plan)
            elif payload.type in _ANSWERS:
                calls.answer(payload)
            elif payload.type == "message" and payload.role == "assistant":
                self._recording.has_replies = True
                self._closing = "" if payload.phase == "commentary" else content_text(payload.content)
        elif kind == "event_msg":
            if payload.type == "item_completed" and payload.item:
                payload.item.started_at_ms, payload = payload.started_at_ms, payload.item
            self._event(payload)
        elif kind == "token_usage_record" and payload.usage:
            self._has_usage_records = True
            self._usage(payload.response_id or f"{self._transcript.id}@{calls.time}", payload.usage, TokenUsage())
        elif kind == "turn_context":
            calls.cwd = tools.folder(calls.cwd, payload.cwd)
        elif kind == "compacted" and self._is_main:
            self._out.append(Compaction(timestamp=calls.time))
        elif kind == "session_meta":
            self._session_meta(payload)

    def _session_meta(self, payload: Payload) -> None:
        if self._meta is None:
            self._meta = payload
            payload.timestamp = payload.timestamp or self._calls.time
            self._calls.has_items = payload.history_mode not in (None, "legacy")
            self._inherited = bool(payload.subagent_history_start_ordinal)
            if payload.forked_from_id and self._is_main:
                self._out.append(SessionResume("fork", timestamp=self._calls.time))
        elif payload.id != self._meta.id and self._total is None:
            self._inherited = True

    def _event(self, payload: Payload) -> None:
        kind, call_id = payload.type, payload.call_id or payload.id or ""
        if kind == "token_count":
            self._token_count(payload)
        elif kind in ("CommandExecution", "exec_command_end"):
            self._calls.command_ended(call_id, payload)
        elif kind in ("FileChange", "patch_apply_end"):
            self._calls.patch_ended(call_id, payload)
        elif not self._is_main:
            return
        elif kind in ("UserMessage", "user_message"):
            self._end_turn(None)
            text = content_text(payload.message or payload.content).rpartition(_IDE_PREAMBLE)[2].strip()
            self._out.append(UserPrompt(text, steering=True, timestamp=self._calls.time))
        elif kind == "HookPrompt":  # a Stop hook refused the closing message
            self._end_turn(None)
        elif kind == "task_complete":
            self._end_turn(payload.last_agent_message or self._closing)
        elif kind == "turn_aborted":
            self._closing = ""
            self._out.append(AgentEnd("", "aborted", timestamp=self._calls.time))

    def _end_turn(self, text: str | None) -> None:
        """With None, the turn has ended only if its last act was a message: old versions mark no end."""
        if self._is_main and (text is not None or self._closing):
            self._out.append(AgentEnd(text or self._closing, timestamp=self._calls.time))
        self._closing = ""

    def _token_count(self, payload: Payload) -> None:
        """Totals are cumulative and events repeat, so a reply is a rise in the total."""
        total = payload.info.total_token_usage if payload.info else None
        if self._has_usage_records or payload.info is None or total is None or total == self._total:
            return
        reply = f"{self._transcript.id}@{total.input_tokens}+{total.output_tokens}"
        before, self._total = self._total, total
        if before and total.input_tokens >= before.input_tokens and total.output_tokens >= before.output_tokens:
            self._usage(reply, total, before)
        else:  # the total began at a parent's, or started again
            self._usage(reply, payload.info.last_token_usage or total, TokenUsage())

    def _usage(self, reply: str, now: TokenUsage, before: TokenUsage) -> None:
        self._out.append(tools.usage_between(reply, before, now, self._calls.time))


def _uuid_time(uuid: str) -> str:
    try:
        return iso_time(int(uuid[:8] + uuid[9:13], 16)) if uuid[14:15] == "7" else ""
    except ValueError:
        return ""


def _seconds_later(timestamp: str, created: str) -> bool:
    """The copy is written in one burst, so a row from a later moment is the thread's own."""
    try:
        return (datetime.fromisoformat(timestamp) - datetime.fromisoformat(created)).total_seconds() > 2
    except (ValueError, TypeError):
        return False
