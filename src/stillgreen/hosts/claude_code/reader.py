"""Reads a Claude Code session in file order, with its subagents merged in by time."""

import heapq
import re
from collections.abc import Iterator
from operator import attrgetter

from stillgreen.core.events import (
    AgentEnd,
    CallResult,
    Compaction,
    Event,
    FileChange,
    StopReason,
    ToolCall,
    Usage,
    UserPrompt,
)
from stillgreen.core.events import MessageSize as Size
from stillgreen.hosts.base import Recording, Transcript
from stillgreen.hosts.claude_code import tools
from stillgreen.hosts.claude_code.calls import ClaudeCallPairer, Shared
from stillgreen.hosts.claude_code.offers import notes
from stillgreen.hosts.claude_code.rows import KNOWN_TYPES, ROW, Block, Message, Row
from stillgreen.hosts.sizes import Sizes, content_tokens
from stillgreen.util.jsonl import content_text, read_rows
from stillgreen.util.paths import resolve
from stillgreen.util.text import IMAGE_TOKENS, estimate_tokens

_NOT_TYPED = ("<local-command-", "<system-reminder>", "Caveat: The messages below")
_SLASH_COMMAND = re.compile(r"<command-(name|args)>(.*?)</command-\1>", re.DOTALL)


def read(recording: Recording) -> Iterator[Event]:
    shared = Shared(recording)
    own = _Reader(shared, recording.transcript).events()
    if not recording.subagents:
        return own
    others = [_Reader(shared, transcript).events() for transcript in recording.subagents]
    return heapq.merge(own, *others, key=attrgetter("timestamp"))


def _sizes_of(row: Row, message: Message) -> Iterator[Size]:
    content = message.content or []
    for block in [Block("text", content)] if isinstance(content, str) else content:
        tokens = estimate_tokens(block.text or "") + (len(block.input) + len(block.thinking)) // 4
        if block.type == "tool_result":
            yield Size("tool", content_tokens(block.content), block.tool_use_id)
        elif row.type == "assistant":
            yield Size("assistant", tokens, message.id or row.uuid or "")
        else:
            yield Size("user", IMAGE_TOKENS if block.type == "image" else tokens)


class _Reader:
    def __init__(self, session: Shared, transcript: Transcript) -> None:
        self._session = session
        self._path = transcript.path
        self._is_main = transcript is session.recording.transcript
        self._cwd = self._raw_cwd = transcript.cwd
        self._time = ""
        self._out: list[Event] = []
        self._calls = ClaudeCallPairer(session, self._out)
        self._reply: str | None = None
        self._last_reply: str | None = None
        self._last_usage: object = None
        self._closing: AgentEnd | None = None
        self._typed_command = self._agent = ""
        self._name, self._has_offers = transcript.id, session.recording.offers
        self._sizes = Sizes() if session.recording.sizes and self._is_main else None

    def events(self) -> Iterator[Event]:
        for rows in read_rows(self._path, ROW, KNOWN_TYPES, self._session.recording):
            if self._sizes:
                yield from self._measured(rows, self._sizes)
                continue
            self._take(rows)
            yield from self._out
            self._out.clear()
        self._end_turn()
        if self._sizes:
            self._sizes.attach(self._out)
        yield from self._out

    def _measured(self, rows: list[Row], sizes: Sizes) -> Iterator[Event]:
        for row in rows:
            if row.message and row.message.model != "<synthetic>" and self._speaks_to_user(row):
                sizes.waiting += _sizes_of(row, row.message)
            self._take([row])
            sizes.attach(self._out)
            yield from self._out
            self._out.clear()

    def _take(self, rows: list[Row]) -> None:
        for row in rows:
            kind = row.type
            if kind == "progress":
                inner = row.data and row.data.message
                if type(inner) is not Row:
                    continue
                self._session.agents.add(row.parent_call or "")
                inner.cwd, inner.is_sidechain, inner.parent_call = row.cwd, True, row.parent_call
                row, kind = inner, inner.type
            if row.timestamp:
                self._time = row.timestamp
            if row.cwd and row.cwd != self._raw_cwd:
                self._raw_cwd, self._cwd = row.cwd, resolve("", row.cwd)
            if self._has_offers:
                self._note(row)
            if kind == "assistant" and row.message:
                self._assistant(row, row.message)
            elif kind == "user" and row.message:
                self._user(row, row.message)
            elif kind == "attachment":
                self._attachment(row)
            elif kind == "system" and row.subtype == "compact_boundary" and self._is_main:
                self._out.append(Compaction(timestamp=self._time))

    def _note(self, row: Row) -> None:
        if row.uuid not in self._session.noted:  # a subagent's row may be in two files
            self._session.noted.add(row.uuid or "")
            for note in notes(row, is_main=self._speaks_to_user(row)):
                note.timestamp = self._time
                self._out.append(note)

    def _speaks_to_user(self, row: Row) -> bool:
        return self._is_main and (not row.is_sidechain or bool(self._session.recording.transcript.parent))

    def _assistant(self, row: Row, message: Message) -> None:
        to_user = self._speaks_to_user(row)
        if message.model == "<synthetic>" or row.is_api_error_message:
            if to_user and row.is_api_error_message:
                self._end_turn("error")
            return
        self._session.recording.has_replies = True
        self._agent = "" if to_user else row.parent_call or self._name
        if to_user and message.id != self._reply:
            self._reply = message.id
            if self._closing:
                self._end_turn()
        if message.usage != self._last_usage or message.id != self._last_reply:
            self._last_usage, self._last_reply = message.usage, message.id or row.uuid
            self._usage(message, row)
        content = message.content or []
        for block in [Block("text", content)] if isinstance(content, str) else content:
            if block.type == "tool_use":
                self._calls.call(block, self._cwd, self._time, self._agent)
                if to_user:
                    self._closing = None
            elif block.type == "text" and block.text and to_user and message.stop_reason != "tool_use":
                text = f"{self._closing.text}\n\n{block.text}" if self._closing else block.text
                reason: StopReason = "length" if message.stop_reason == "max_tokens" else "stop"
                self._closing = AgentEnd(text, reason, timestamp=self._time)

    def _usage(self, message: Message, row: Row) -> None:
        """A reply is split over rows that repeat its usage, some with placeholders: keep each maximum."""
        usage, reply = message.usage, message.id or row.uuid or f"{self._path}@{self._time}"
        if usage is None:
            return
        now = usage.tokens()
        before = self._session.usage.get(reply)
        if before is None:
            self._out.append(Usage(reply, *now, agent=self._agent, timestamp=self._time))
        elif now != before and (now := tuple(map(max, now, before))) != before:
            self._out.append(Usage(reply, *map(int.__sub__, now, before), agent=self._agent, timestamp=self._time))
        self._session.usage[reply] = now

    def _user(self, row: Row, message: Message) -> None:
        content = message.content or ""
        if not isinstance(content, str):
            answered = False
            for block in content:
                if block.type == "tool_result":
                    self._calls.result(block, row, self._time)
                    answered = True
            if answered:
                return
            texts = [block.text for block in content if block.text]
            content = "\n".join([text for text in texts if not text.startswith(("<ide_", "<system-reminder>"))])
        if content.startswith(tools.NOTICE_TAGS):
            self._end_turn()
            self._calls.notice(content, self._time)
        elif self._speaks_to_user(row) and not row.is_compact_summary:
            self._end_turn("aborted" if content.startswith("[Request interrupted") else None)
            if not row.is_meta:
                self._typed(content, row)

    def _typed(self, text: str, row: Row) -> None:
        if text.startswith("<bash-input>"):
            self._typed_command = row.uuid or f"typed@{self._time}"
            command = tools.without_shell_tags(text)
            self._out.append(
                ToolCall(self._typed_command, "!", "shell", self._cwd, command=command, timestamp=self._time)
            )
        elif text.startswith(("<bash-stdout>", "<bash-stderr>")):
            self._out.append(
                CallResult(self._typed_command, output=tools.without_shell_tags(text), timestamp=self._time)
            )
        elif text.startswith("<command-"):
            # Built-in commands such as /model put their name in front; those that prompt the model do not.
            parts = dict(_SLASH_COMMAND.findall(text))
            if text.startswith("<command-message>") and "name" in parts:
                self._out.append(UserPrompt(f"{parts['name']} {parts.get('args', '')}".strip(), timestamp=self._time))
        elif text.strip() and not text.startswith((*_NOT_TYPED, "[Request interrupted")):
            self._out.append(UserPrompt(text, timestamp=self._time))

    def _attachment(self, row: Row) -> None:
        attachment = row.attachment
        if attachment is None:
            return
        if attachment.type == "edited_text_file" and attachment.filename:
            self._out.append(FileChange((resolve(self._cwd, attachment.filename),), timestamp=self._time))
        elif attachment.type == "queued_command":
            text = content_text(attachment.prompt)
            if text.startswith(tools.NOTICE_TAGS):
                self._calls.notice(text, self._time)
            elif text.strip() and self._speaks_to_user(row):
                self._out.append(UserPrompt(text, steering=True, timestamp=self._time))

    def _end_turn(self, cut_short: StopReason | None = None) -> None:
        """A reply with text and no tool call was the closing message; older versions do not say so."""
        self._calls.end_turn(self._time)
        if cut_short:
            self._out.append(AgentEnd(self._closing.text if self._closing else "", cut_short, timestamp=self._time))
        elif self._closing:
            self._out.append(self._closing)
        self._closing = None
