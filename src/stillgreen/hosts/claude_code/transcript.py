"""Reads a Claude Code session in file order, with its subagents merged in by time."""

import heapq
import os
import re
from collections.abc import Iterator
from operator import attrgetter

from stillgreen.core.events import (
    AgentEnd,
    Compaction,
    Event,
    FileChange,
    StopReason,
    ToolCall,
    ToolResult,
    Usage,
    UserPrompt,
)
from stillgreen.core.paths import resolve
from stillgreen.hosts.base import Recording, Transcript
from stillgreen.hosts.claude_code import tools
from stillgreen.hosts.claude_code.rows import KNOWN_TYPES, ROW, Block, Message, Row
from stillgreen.hosts.lines import content_text, read_rows

_SAVED_OUTPUT_BYTES = 200_000
_NOT_TYPED = ("<local-command-", "<system-reminder>", "Caveat: The messages below")
_SLASH_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)
_SHELL_TAGS = re.compile(r"</?bash-(?:input|stdout|stderr)>")
_RESULT_TOOLS = frozenset({"TaskOutput", "BashOutput"})


def read(recording: Recording) -> Iterator[Event]:
    shared = _Session(recording)
    own = _Reader(shared, recording.transcript).events()
    if not recording.subagents:
        return own
    others = [_Reader(shared, transcript).events() for transcript in recording.subagents]
    return heapq.merge(own, *others, key=attrgetter("timestamp"))


class _Session:
    """What the files of one session share, so that work recorded twice is counted once."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.usage: dict[str, tuple[int, ...]] = {}
        self.calls: set[str] = set()
        #: Background task id to the call that started it.
        self.background: dict[str, str] = {}
        self.agents = {transcript.id.removeprefix("agent-") for transcript in recording.subagents}


class _Reader:
    def __init__(self, session: _Session, transcript: Transcript) -> None:
        self._session = session
        self._path = transcript.path
        self._is_main = transcript is session.recording.transcript
        self._cwd = self._raw_cwd = transcript.cwd
        self._time = ""
        self._out: list[Event] = []
        self._open: dict[str, ToolCall] = {}
        #: Calls that write run one at a time, so a later one has not started until the earlier ends.
        self._queue: list[ToolCall] = []
        self._closing: AgentEnd | None = None
        self._closing_reply: str | None = None
        self._typed_command = ""

    def events(self) -> Iterator[Event]:
        out = self._out
        for row in read_rows(self._path, ROW, KNOWN_TYPES, self._session.recording):
            kind = row.type
            if kind == "progress":
                inner = row.data and row.data.message
                if not isinstance(inner, Row):
                    continue
                inner.cwd, inner.is_sidechain = row.cwd, True
                row, kind = inner, inner.type
            if row.timestamp:
                self._time = row.timestamp
            if row.cwd and row.cwd != self._raw_cwd:
                self._raw_cwd, self._cwd = row.cwd, resolve("", row.cwd)
            if kind == "assistant" and row.message:
                self._assistant(row, row.message)
            elif kind == "user" and row.message:
                self._user(row, row.message)
            elif kind == "attachment":
                self._attachment(row)
            elif kind == "system" and row.subtype == "compact_boundary" and self._is_main:
                out.append(Compaction(timestamp=self._time))
            if out:
                yield from out
                out.clear()
        self._end_turn()
        yield from out

    def _speaks_to_user(self, row: Row) -> bool:
        return self._is_main and (not row.is_sidechain or bool(self._session.recording.transcript.parent))

    def _assistant(self, row: Row, message: Message) -> None:
        to_user = self._speaks_to_user(row)
        if message.model == "<synthetic>" or row.is_api_error_message:
            if to_user and row.is_api_error_message:
                self._end_turn("error")
            return
        self._session.recording.has_replies = True
        if to_user and self._closing and message.id != self._closing_reply:
            self._end_turn()
        self._usage(message, row)
        content = message.content or []
        for block in [Block("text", content)] if isinstance(content, str) else content:
            if block.type == "tool_use":
                self._call(block, queued=to_user)
                if to_user:
                    self._closing = None
            elif block.type == "text" and block.text and to_user and message.stop_reason != "tool_use":
                text = f"{self._closing.text}\n\n{block.text}" if self._closing else block.text
                reason: StopReason = "length" if message.stop_reason == "max_tokens" else "stop"
                self._closing, self._closing_reply = AgentEnd(text, reason, timestamp=self._time), message.id

    def _usage(self, message: Message, row: Row) -> None:
        """A reply is split over rows that repeat its usage, some with placeholders: keep each maximum."""
        usage, reply = message.usage, message.id or row.uuid or f"{self._path}@{self._time}"
        if usage is None:
            return
        now: tuple[int, ...] = (
            usage.input_tokens or 0,
            usage.cache_read_input_tokens or 0,
            usage.cache_creation_input_tokens or 0,
            usage.output_tokens or 0,
        )
        before = self._session.usage.get(reply)
        if before is None:
            self._out.append(Usage(reply, *now, timestamp=self._time))
        elif now != before and (now := tuple(map(max, now, before))) != before:
            self._out.append(Usage(reply, *map(int.__sub__, now, before), timestamp=self._time))
        self._session.usage[reply] = now

    def _call(self, block: Block, *, queued: bool) -> None:
        if block.id in self._session.calls:
            return
        self._session.calls.add(block.id)
        call = self._open[block.id] = tools.tool_call(
            block.id, block.name, block.input, self._cwd, self._time
        )
        if queued and call.action in ("edit", "shell"):
            self._queue.append(call)
            if len(self._queue) > 1:
                return
        self._out.append(call)

    def _user(self, row: Row, message: Message) -> None:
        content = message.content or ""
        if not isinstance(content, str):
            results = [block for block in content if block.type == "tool_result"]
            for block in results:
                self._result(block, row)
            if results:
                return
            texts = [block.text for block in content if block.text]
            content = "\n".join(
                [text for text in texts if not text.startswith(("<ide_", "<system-reminder>"))]
            )
        if content.startswith(tools.NOTICE_TAGS):
            self._end_turn()
            self._notice(content)
        elif self._speaks_to_user(row) and not row.is_compact_summary:
            self._end_turn("aborted" if content.startswith("[Request interrupted") else None)
            if not row.is_meta:
                self._typed(content, row)

    def _typed(self, text: str, row: Row) -> None:
        if text.startswith("<bash-input>"):
            self._typed_command = row.uuid or f"typed@{self._time}"
            command = _SHELL_TAGS.sub("", text)
            self._out.append(
                ToolCall(self._typed_command, "!", "shell", self._cwd, command=command, timestamp=self._time)
            )
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self._out.append(
                ToolResult(self._typed_command, output=_SHELL_TAGS.sub("\n", text), timestamp=self._time)
            )
        elif text.startswith("<command-"):
            # Built-in commands such as /model put their name in front; those that prompt the model do not.
            parts = dict(_SLASH_COMMAND.findall(text))
            if text.startswith("<command-message>") and "name" in parts:
                self._out.append(
                    UserPrompt(f"{parts['name']} {parts.get('args', '')}".strip(), timestamp=self._time)
                )
        elif text.strip() and not text.startswith((*_NOT_TYPED, "[Request interrupted")):
            self._out.append(UserPrompt(text, timestamp=self._time))

    def _result(self, block: Block, row: Row) -> None:
        call = self._open.pop(block.tool_use_id, None)
        if call is None:
            return
        result = ToolResult(call.call_id, is_error=bool(block.is_error), timestamp=self._time)
        if call.action == "shell":
            response = tools.response_of(row.tool_use_result)
            if task := tools.finish_command(result, content_text(block.content), response):
                self._session.background[task] = call.call_id
            if result.cut and response.persisted_output_path:
                self._read_saved_output(result, response.persisted_output_path)
        elif call.action == "delegate":
            response = tools.response_of(row.tool_use_result)
            result.hidden_checks = not result.is_error and response.agent_id not in self._session.agents
            if response.status == "async_launched":
                result.outcome = "running"
                self._session.background[response.agent_id or call.call_id] = call.call_id
        elif call.tool in _RESULT_TOOLS:
            self._notice(content_text(block.content))
        elif result.is_error:
            result.output = content_text(block.content)
        queue = self._queue
        if queue and any(waiting is call for waiting in queue):
            if queue[0] is not call:
                self._out.append(call)
            started = queue[0]
            queue[:] = [waiting for waiting in queue if waiting is not call]
            self._out += [result, queue[0]] if queue and queue[0] is not started else [result]
        else:
            self._out.append(result)

    def _read_saved_output(self, result: ToolResult, recorded_path: str) -> None:
        """A long output is kept in the session's folder. Only that folder is trusted, not the recorded path."""
        folder = self._session.recording.transcript.path.removesuffix(".jsonl")
        path = os.path.join(folder, "tool-results", os.path.basename(recorded_path.replace("\\", "/")))
        try:
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    file.seek(max(0, os.path.getsize(path) - _SAVED_OUTPUT_BYTES))
                    result.output, result.cut = file.read(_SAVED_OUTPUT_BYTES).decode(errors="replace"), False
        except (OSError, ValueError):
            pass  # the preview still stands, marked as cut

    def _notice(self, text: str) -> None:
        notice = tools.read_notice(text)
        call_id = None if notice.running else self._session.background.pop(notice.task, None)
        if call_id:
            result = ToolResult(
                call_id, exit_code=notice.exit_code, output=notice.output, timestamp=self._time
            )
            result.is_error, result.cut = bool(notice.exit_code), not notice.output
            result.outcome = "interrupted" if notice.exit_code is None else "finished"
            self._out.append(result)

    def _attachment(self, row: Row) -> None:
        attachment = row.attachment
        if attachment is None:
            return
        if attachment.type == "edited_text_file" and attachment.filename:
            self._out.append(FileChange((resolve(self._cwd, attachment.filename),), timestamp=self._time))
        elif attachment.type == "queued_command":
            text = content_text(attachment.prompt)
            if text.startswith(tools.NOTICE_TAGS):
                self._notice(text)
            elif text.strip() and self._speaks_to_user(row):
                self._out.append(UserPrompt(text, steering=True, timestamp=self._time))

    def _end_turn(self, cut_short: StopReason | None = None) -> None:
        """A reply with text and no tool call was the closing message; older versions do not say so."""
        self._out += self._queue[1:]
        self._queue.clear()
        if cut_short:
            self._out.append(
                AgentEnd(self._closing.text if self._closing else "", cut_short, timestamp=self._time)
            )
        elif self._closing:
            self._out.append(self._closing)
        self._closing = None
