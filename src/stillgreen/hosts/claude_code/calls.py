"""Pairs Claude Code's calls with their results, and puts both where they really happened.

A background command has two results. The first says that it is running. The second is made of a notification, which
has the exit status, and of the agent's later reading of the output file. So it is held back until that file has been
read, or the turn ends. Live, the file is still there, and is read at once.
"""

import os
import re
from functools import cached_property

from msgspec import Raw

from stillgreen.core.events import CallResult, Event
from stillgreen.hosts.claude_code import tools
from stillgreen.hosts.claude_code.edits import EditArguments, EditResponse
from stillgreen.hosts.claude_code.rows import Block
from stillgreen.hosts.claude_code.state import EarlyResult, EndedTask, OpenCall, ReaderState
from stillgreen.hosts.fields import read_tail
from stillgreen.hosts.json_lines import ReaderSetup
from stillgreen.util.jsonl import OBJECT, content_text, decode_part

_MAX_EARLY_RESULTS = 32
# These are compiled on first use, which a hook never makes.
_OUTPUT_FILE = r"/(\w+)\.output$"
_PRINTS_FILE = r"(?:sleep \d+ *(?:;|&&) *)?(?:cat|tail(?: -n)?(?: -?\d+)?) (\S+)(?: 2>\S+)?(?: \| tail[\w -]*)?"
_LINE_NUMBER = r"(?m)^ *\d+[\t→]"


class ClaudeCallPairer:
    """Adds the calls and results of one file to `out`."""

    def __init__(self, setup: ReaderSetup, state: ReaderState, out: list[Event]) -> None:
        self._setup = setup
        self._state = state
        self._shared = state.shared
        self._calls = state.calls
        self._out = out

    def call(self, block: Block, agent: str) -> None:
        """Take a `tool_use` block. `agent` is the subagent that made the call, or ""."""
        calls = self._calls
        if block.id in self._shared.calls:
            return
        self._shared.calls.add(block.id)
        call = tools.tool_call(block.id, block.name, block.input, self._state.cwd, self._state.time)
        call.agent = agent
        calls.open[block.id] = OpenCall(call.tool, call.action, call.command, call.paths)
        if block.name in tools.PLAN_TOOLS and not agent:
            calls.planning[block.id] = decode_part(block.input, OBJECT) or {}
        if call.action == "edit":
            call.edit = EditArguments(block.input)
        if call.action in ("edit", "shell"):
            call.waits = bool(calls.writing)
            calls.writing.add(block.id)
        self._out.append(call)
        if calls.early and block.id in calls.early:
            early = calls.early.pop(block.id)
            answer = Block(tool_use_id=block.id, content=Raw(early.content), is_error=early.is_error)
            self.result(answer, Raw(early.response))

    def result(self, block: Block, response: Raw) -> None:
        """Take a `tool_result` block, and the structured `response` that its row has beside it."""
        calls = self._calls
        call = calls.open.pop(block.tool_use_id, None)
        if call is None:
            self._keep_for_its_call(block, response)
            return
        result = CallResult(block.tool_use_id, is_error=bool(block.is_error), timestamp=self._state.time)
        if call.action == "shell":
            self._command(call, result, block, response)
        elif call.action == "delegate":
            self._delegation(result, block, response)
        elif call.tool == "TaskOutput":
            self._task_news(tools.read_notice(content_text(block.content)))
        elif call.tool == "BashOutput":  # its name before version 2.1
            text = content_text(block.content).replace("stdout>", "output>")
            self._task_news(tools.read_notice(f"<task_id>{call.command}</task_id>{text}"))
        elif result.is_error:
            result.output = content_text(block.content)
        elif call.action == "edit" and response:
            result.edit = EditResponse(response)
        elif calls.unread and call.tool == "Read" and call.paths:
            self._file_read(call.paths[0], block, response)
        calls.writing.discard(result.call_id)
        self._out.append(result)
        if calls.planning:
            self._update_plan(call, result, block, response)

    def notifications(self, text: str) -> None:
        """Take a message that says that some background tasks have ended."""
        if self._setup.is_live:
            self._out += tools.notified_results(text, self._state.time)
            return
        for notification in tools.read_notices(text):
            self._task_news(notification)

    def end_turn(self) -> None:
        """Give the results that were held back: what they waited for will not come."""
        calls = self._calls
        calls.writing.clear()
        self._out += [_task_result(task, "", cut=True) for task in calls.unread.values()]
        calls.unread.clear()
        if self._setup.findings.skipped_lines:  # their calls may have been on those lines
            time = self._state.time
            self._out += [CallResult(call_id, hidden_checks=True, timestamp=time) for call_id in calls.early]
        calls.early.clear()

    def _keep_for_its_call(self, block: Block, response: Raw) -> None:
        early = self._calls.early
        if block.tool_use_id not in self._shared.calls and len(early) < _MAX_EARLY_RESULTS:
            early[block.tool_use_id] = EarlyResult(bool(block.is_error), bytes(block.content), bytes(response))

    def _update_plan(self, call: OpenCall, result: CallResult, block: Block, response: Raw) -> None:
        arguments = self._calls.planning.pop(result.call_id, None)
        if not arguments or result.is_error:
            return
        answer = decode_part(response, OBJECT) or {}
        if plan := tools.plan_update(call.tool, arguments, answer, content_text(block.content)):
            plan.timestamp = self._state.time
            self._out.append(plan)

    def _command(self, call: OpenCall, result: CallResult, block: Block, raw_response: Raw) -> None:
        response = tools.response_of(raw_response)
        # A subagent's results have the flag alone.
        is_success = block.is_error is False or bool(response.stdout)
        if task := tools.finish_command(result, content_text(block.content), response, is_success=is_success):
            self._shared.background[task] = result.call_id
        if result.cut and response.persisted_output_path:
            self._read_saved_output(result, response.persisted_output_path)
        if not self._calls.unread or result.is_error:
            return
        if printed := re.fullmatch(_PRINTS_FILE, call.command):
            self._output_read(printed[1], result.output, cut=result.cut)

    def _read_saved_output(self, result: CallResult, recorded_path: str) -> None:
        """Read a long output, which is kept in the session's folder. Only that is trusted, not the path given."""
        folder = self._setup.recording.transcript.path.removesuffix(".jsonl")
        name = os.path.basename(recorded_path.replace("\\", "/"))
        saved = read_tail(os.path.join(folder, "tool-results", name))
        if saved is not None:
            result.output = saved
            result.cut = False

    def _delegation(self, result: CallResult, block: Block, raw_response: Raw) -> None:
        response = tools.response_of(raw_response)
        agents = (response.agent_id, result.call_id)
        is_on_record = any(agent in self._agents_with_files or agent in self._shared.relayed for agent in agents)
        never_ran = result.is_error and not tools.says_interrupted(content_text(block.content))
        result.hidden_checks = not (never_ran or is_on_record)
        if response.status == "async_launched":
            result.outcome = "running"
            self._shared.background[response.agent_id or result.call_id] = result.call_id

    @cached_property
    def _agents_with_files(self) -> set[str]:
        return {transcript.id.removeprefix("agent-") for transcript in self._setup.recording.subagents}

    def _task_news(self, news: tools.TaskNotification) -> None:
        """Take what a notification or a poll says of a background task."""
        time = self._state.time
        call_id = None if news.running else self._shared.background.pop(news.task, None)
        if call_id and news.exit_code is None:
            self._out.append(CallResult(call_id, "interrupted", cut=True, timestamp=time))
        elif call_id and news.exit_code is not None:
            self._calls.unread[news.task] = EndedTask(call_id, news.exit_code, time)
        if news.output:
            self._output_read(f"/{news.task}.output", news.output, cut=False)

    def _file_read(self, path: str, block: Block, response: Raw) -> None:
        if path.endswith(".output"):
            text = re.sub(_LINE_NUMBER, "", content_text(block.content))
            self._output_read(path, text, cut=not tools.response_of(response).reaches_end_of_file)

    def _output_read(self, path: str, text: str, *, cut: bool) -> None:
        """The agent has read a file. If it is the output of a task that has ended, that task's result is complete."""
        named = re.search(_OUTPUT_FILE, path)
        task = self._calls.unread.pop(named[1], None) if named else None
        if task:
            self._out.append(_task_result(task, text, cut=cut))


def _task_result(task: EndedTask, output: str, *, cut: bool) -> CallResult:
    return CallResult(
        task.call_id,
        is_error=bool(task.exit_code),
        exit_code=task.exit_code,
        output=output,
        cut=cut,
        timestamp=task.time,
    )
