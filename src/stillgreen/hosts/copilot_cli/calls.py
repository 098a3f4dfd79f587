"""Pairs the calls in a Copilot CLI session with their results, those of commands in the background among them."""

from msgspec import Struct

from stillgreen.core.events import Action, CallResult, Change, Event, ToolCall
from stillgreen.hosts.copilot_cli import WAITING_TOOLS, tools
from stillgreen.hosts.copilot_cli.edits import EditArguments
from stillgreen.hosts.copilot_cli.rows import Data, Fault, Result
from stillgreen.hosts.diffs import UnifiedDiff

_REFUSALS = ("denied", "rejected")


class _OpenCall(Struct, omit_defaults=True):
    tool: str
    action: Action
    changes: tuple[Change, ...] = ()


class Calls(Struct, omit_defaults=True):
    """The calls that have not ended."""

    open: dict[str, _OpenCall] = {}
    #: The call of each command that is in the background, by the name of its shell.
    jobs: dict[str, str] = {}
    #: The status and the time of each of those that has ended. Its output may yet be read.
    notified: dict[str, tuple[int | None, str]] = {}
    #: The calls whose subagents have rows here.
    delegations: list[str] = []

    def start(self, data: Data, cwd: str, time: str) -> ToolCall:
        """Take the start of a call."""
        call = tools.tool_call(data.tool_call_id, data.tool_name, data.arguments, cwd, time)
        if call.action == "edit":
            call.edit = EditArguments(data.arguments, cwd)
        self.open[call.call_id] = _OpenCall(call.tool, call.action, tools.changes_of(call.tool, data.arguments, cwd))
        return call

    def complete(self, data: Data, time: str) -> list[Event]:
        """Take the end of a call. One that waits for a command may end that too."""
        call = self.open.pop(data.tool_call_id, None)
        if call is None:
            return []
        recorded = data.result or Result()
        fault = Fault(data.error) if isinstance(data.error, str) else data.error or Fault()
        told = recorded.content or fault.message
        result = CallResult(data.tool_call_id, is_error=not data.success, timestamp=time)
        if call.action == "shell":
            self._finish_command(result, told, data, fault)
        elif result.is_error:
            result.output = told
        elif call.changes:
            result.effects = call.changes
        elif call.action == "edit" and "\n@@" in recorded.detailed_content:
            result.edit = UnifiedDiff(recorded.detailed_content)
        if call.action == "delegate":
            result.hidden_checks = result.call_id not in self.delegations
        return [result, *self._end_of_job(told, time)] if call.tool in WAITING_TOOLS else [result]

    def notify(self, job: str, exit_code: int | None, time: str) -> None:
        """Take the news that a command in the background has ended."""
        if job in self.jobs:
            self.notified[job] = (exit_code, time)

    def give_up_on_outputs(self) -> list[Event]:
        """Return the results of the commands that have ended, and whose output was not read."""
        results: list[Event] = [tools.notified_result(self.jobs.pop(job), *end) for job, end in self.notified.items()]
        self.notified.clear()
        return results

    def _finish_command(self, result: CallResult, told: str, data: Data, fault: Fault) -> None:
        job = tools.finish_command(result, told)
        if data.shell_execution and data.shell_execution.exit_code is not None:
            result.outcome = "finished"
            result.exit_code = data.shell_execution.exit_code
            result.is_error = result.exit_code != 0
        elif result.outcome == "running":
            self.notified.pop(job, None)
            self.jobs[job] = result.call_id
        elif result.outcome == "refused" and fault.code not in _REFUSALS and "abort" in told.lower():
            result.outcome = "interrupted"

    def _end_of_job(self, told: str, time: str) -> list[Event]:
        result = CallResult("", timestamp=time)
        job = tools.finish_command(result, told)
        if job not in self.jobs or result.outcome == "running":
            return []
        self.notified.pop(job, None)
        result.call_id = self.jobs.pop(job)
        return [result]
