"""Pairs Claude Code's calls with their results, and puts both where they really happened."""

import os
import re

from stillgreen.core.events import CallResult, Event, ToolCall
from stillgreen.hosts.base import Recording
from stillgreen.hosts.claude_code import tools
from stillgreen.hosts.claude_code.rows import Block, Row
from stillgreen.hosts.command_hooks import Payload, read_tail
from stillgreen.util.jsonl import OBJECT, content_text, decode_part

_MAX_EARLY_RESULTS = 32
_OUTPUT_FILE = re.compile(r"/(\w+)\.output$")
_PRINTS_FILE = re.compile(
    r"(?:sleep \d+ *(?:;|&&) *)?(?:cat|tail(?: -n)?(?: -?\d+)?) (\S+)(?: 2>\S+)?(?: \| tail[\w -]*)?"
)
_LINE_NUMBER = re.compile(r"^ *\d+[\t→]", re.MULTILINE)


class Shared:
    """What the files of one session share, so that work recorded twice is counted once."""

    def __init__(self, recording: Recording) -> None:
        self.recording = recording
        self.usage: dict[str, tuple[int, ...]] = {}
        self.calls: set[str] = set()
        self.noted: set[str] = set()
        #: Background task id to the call that started it.
        self.background: dict[str, str] = {}
        #: Subagents whose work is on record: by their id, or by that of the call that started them.
        self.agents = {transcript.id.removeprefix("agent-") for transcript in recording.subagents}


class ClaudeCallPairer:
    def __init__(self, shared: Shared, out: list[Event]) -> None:
        self._shared = shared
        self._out = out
        self._open: dict[str, ToolCall] = {}
        #: Calls that may write are run one at a time. These have been made and have not ended.
        self._writing: set[str] = set()
        self._planning: dict[str, Payload] = {}
        #: A quick tool's result can be written before its call.
        self._early: dict[str, tuple[Block, Row]] = {}
        #: Background commands that have ended, and whose output the agent may yet read.
        self._unread: dict[str, CallResult] = {}

    def call(self, block: Block, cwd: str, time: str, agent: str) -> None:
        if block.id in self._shared.calls:
            return
        self._shared.calls.add(block.id)
        call = self._open[block.id] = tools.tool_call(block.id, block.name, block.input, cwd, time)
        call.agent = agent
        if block.name in tools.PLAN_TOOLS and not agent:
            self._planning[block.id] = decode_part(block.input, OBJECT) or {}
        if call.action in ("edit", "shell"):
            call.waits = bool(self._writing)
            self._writing.add(call.call_id)
        self._out.append(call)
        if block.id in self._early:
            self.result(*self._early.pop(block.id), time)

    def result(self, block: Block, row: Row, time: str) -> None:
        call = self._open.pop(block.tool_use_id, None)
        if call is None:
            if block.tool_use_id not in self._shared.calls and len(self._early) < _MAX_EARLY_RESULTS:
                self._early[block.tool_use_id] = (block, row)
            return
        result = CallResult(call.call_id, is_error=bool(block.is_error), timestamp=time)
        if call.action == "shell":
            self._command(call, result, block, row)
        elif call.action == "delegate":
            self._delegation(call, result, block, row)
        elif call.tool == "TaskOutput":
            self.notice(content_text(block.content), time)
        elif call.tool == "BashOutput":  # its name before version 2.1
            text = content_text(block.content).replace("stdout>", "output>")
            self.notice(f"<task_id>{call.command}</task_id>{text}", time)
        elif result.is_error:
            result.output = content_text(block.content)
        elif self._unread and call.tool == "Read" and "".join(call.paths).endswith(".output"):
            text = content_text(block.content)
            whole = tools.response_of(row.tool_use_result).reaches_end_of_file
            self._output_read(call.paths[0], _LINE_NUMBER.sub("", text), cut=not whole)
        self._writing.discard(call.call_id)
        self._out.append(result)
        if self._planning and (given := self._planning.pop(call.call_id, None)) and not result.is_error:
            response = (decode_part(row.tool_use_result, OBJECT) if row.tool_use_result else None) or {}
            if plan := tools.plan_update(call.tool, given, response, content_text(block.content)):
                plan.timestamp = time
                self._out.append(plan)

    def _command(self, call: ToolCall, result: CallResult, block: Block, row: Row) -> None:
        response = tools.response_of(row.tool_use_result)
        if task := tools.finish_command(result, content_text(block.content), response):
            self._shared.background[task] = call.call_id
        if result.cut and response.persisted_output_path:
            self._read_saved_output(result, response.persisted_output_path)
        if self._unread and not result.is_error and (printed := _PRINTS_FILE.fullmatch(call.command)):
            self._output_read(printed[1], result.output, cut=result.cut)

    def _delegation(self, call: ToolCall, result: CallResult, block: Block, row: Row) -> None:
        response = tools.response_of(row.tool_use_result)
        on_record = not self._shared.agents.isdisjoint((response.agent_id, call.call_id))
        never_ran = result.is_error and "nterrupted" not in content_text(block.content)
        result.hidden_checks = not (never_ran or on_record)
        if response.status == "async_launched":
            result.outcome = "running"
            self._shared.background[response.agent_id or call.call_id] = call.call_id

    def _read_saved_output(self, result: CallResult, recorded_path: str) -> None:
        """A long output is kept in the session's folder. Only that folder is trusted, not the path given."""
        folder = self._shared.recording.transcript.path.removesuffix(".jsonl")
        path = os.path.join(folder, "tool-results", os.path.basename(recorded_path.replace("\\", "/")))
        if (saved := read_tail(path)) is not None:
            result.output, result.cut = saved, False

    def notice(self, text: str, time: str) -> None:
        """A notification has a task's exit status, but its output is in a file that may be read later."""
        notice = tools.read_notice(text)
        if not notice.running and (call_id := self._shared.background.pop(notice.task, None)):
            result = CallResult(
                call_id, is_error=bool(notice.exit_code), exit_code=notice.exit_code, cut=True, timestamp=time
            )
            if notice.exit_code is None:
                result.outcome = "interrupted"
                self._out.append(result)
            else:
                self._unread[notice.task] = result
        if notice.output:
            self._output_read(f"/{notice.task}.output", notice.output, cut=False)

    def _output_read(self, path: str, text: str, *, cut: bool) -> None:
        task = _OUTPUT_FILE.search(path)
        if task and (result := self._unread.pop(task[1], None)):
            result.output, result.cut = text, cut
            self._out.append(result)

    def end_turn(self, time: str) -> None:
        self._writing.clear()
        self._out += self._unread.values()
        self._unread.clear()
        if self._shared.recording.skipped_lines:
            self._out += [CallResult(call_id, hidden_checks=True, timestamp=time) for call_id in self._early]
        self._early.clear()
