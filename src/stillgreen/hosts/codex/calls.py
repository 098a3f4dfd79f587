"""Joins the several records that Codex makes of one call into a call and a result.

A command shows up as the model's request, as the answers to any number of polls, and (in some versions) as an
item of its own. Whichever record proves its end closes it, and the others are then ignored. A poll that says nothing
of the end leaves it open.

Live, a result must have the id by which hooks know its command, and that is the item's. So scripts are not looked
into, and every item is reported with its call, even if an answer came first: the tracker takes each call only once.
"""

from stillgreen.core.edits import EditRecord
from stillgreen.core.events import Action, CallResult, Change, Event, Outcome, Shell, ToolCall
from stillgreen.hosts.codex import scripts, tools, waits
from stillgreen.hosts.codex.edits import AppliedPatch
from stillgreen.hosts.codex.rows import Payload
from stillgreen.hosts.codex.state import Command, LaterCommand, ReaderState, Request
from stillgreen.hosts.codex.tools import Arguments, Chunk
from stillgreen.hosts.json_lines import ReaderSetup
from stillgreen.hosts.patches import Patch, patch_changes
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.util.jsonl import content_text
from stillgreen.util.times import iso_time, seconds_of

_KEPT_OUTPUT_CHARS = 256_000
_REMEMBERED_PATCHES = 200
_DELEGATING = frozenset({"spawn_agent", "wait_agent"})
#: Stands for a command that a script computes at run time: a program that we know nothing of.
_COMPUTED_COMMAND = "$computed_check"
_CONTROL_C = "\x03"
_PROCESS_GONE = "Unknown process id"


class CodexCallPairer:
    """Adds the calls and results of one rollout to `out`."""

    def __init__(self, setup: ReaderSetup, state: ReaderState, out: list[Event]) -> None:
        self._is_live = setup.is_live
        self._are_subagents_known = bool(setup.recording.subagents)
        self._state = state
        self._calls = state.calls
        self._out = out

    def request(self, payload: Payload) -> None:
        """Take a call of the model's."""
        call_id = payload.call_id or payload.id or ""
        if call_id in self._calls.seen:
            return
        self._calls.seen[call_id] = None
        tool = payload.name or "local_shell"
        if tool == scripts.TOOL:
            request = self._script_request(call_id, payload)
        else:
            request = self._direct_request(call_id, tool, tools.arguments_of(payload))
        self._calls.requests[call_id] = request

    def answer(self, payload: Payload) -> None:
        """Take the output that the model was given for a call."""
        call_id = payload.call_id or ""
        request = self._calls.requests.pop(call_id, None)
        if request is None:
            self._answer_without_request(call_id, payload)
        elif request.kind == "commands":
            self._commands_answer(request, content_text(payload.output))
        elif request.kind == "script":
            self._script_answer(request, content_text(payload.output))
        elif request.kind == "patch":
            changes = tuple(Change(path, how) for path, how in request.changes)
            self._patch_result(call_id, changes, is_applied=tools.may_have_applied(content_text(payload.output)))
        else:
            is_unseen = request.kind == "delegate" and not self._are_subagents_known
            self._out.append(CallResult(call_id, hidden_checks=is_unseen, timestamp=self._state.time))

    def command_ended(self, item: Payload) -> None:
        """Take an item or an `exec_command_end` event, which has the true folder, output and exit status."""
        item_id = item.call_id or item.id or ""
        command = self._restate(item_id, item) if self._is_live else self._command_of(item_id, item)
        if command is None:
            return
        self._calls.seen[item_id] = None
        if output := content_text(item.aggregated_output):
            command.output = output
            command.is_cut = False
        self._finish(command, item.exit_code, tools.outcome_of_item(item))

    def patch_ended(self, item: Payload) -> None:
        """Take an item or a `patch_apply_end` event, which has the files that a patch really changed."""
        calls = self._calls
        call_id = item.call_id or item.id or ""
        is_applied = item.success is not False and item.status not in ("failed", "declined")
        changes = tools.reported_changes(item.changes or {}, self._state.cwd)
        if is_applied:
            calls.patched += [(self._state.time, change.path) for change in changes]
            del calls.patched[:-_REMEMBERED_PATCHES]

        request = calls.requests.get(call_id)
        if request and request.kind == "patch":
            del calls.requests[call_id]
        elif call_id in calls.seen and call_id not in calls.open:
            return
        else:  # it was made inside a script, or through the shell
            calls.seen[call_id] = None
            call_id += "/patch"
            self._patch_call(call_id, changes, AppliedPatch.of(item.changes or {}, self._state.cwd))
        self._patch_result(call_id, changes, is_applied=is_applied)

    def finish_all(self) -> None:
        """Take the end of the record. A command that was never polled to its end may have shown how it went."""
        for command in list(self._calls.open.values()):
            if command.output:
                command.is_cut = True
                self._finish(command)

    def _direct_request(self, call_id: str, tool: str, arguments: Arguments) -> Request:
        state = self._state
        if tool in tools.SHELL_TOOLS:
            shell = tools.shell_of(arguments.cmd or arguments.command, state.cwd, arguments.shell)
            self._start(call_id, tool, arguments.command_text(), arguments.workdir, shell)
            return Request("commands", [call_id])
        if tool == tools.POLL_TOOL:
            typed = arguments.chars or ""
            if " " in typed.strip():  # a command typed into a shell, with no word of how it ended
                self._finish(self._start(f"{call_id}/typed", tool, typed, None))
            return Request("commands", self._polled(arguments))
        if tool == "wait" and str(arguments.cell_id) in self._calls.cells:
            return self._calls.cells.pop(str(arguments.cell_id))
        if tool in tools.PATCH_TOOLS:
            changes = patch_changes(arguments.input or "", state.cwd)
            self._patch_call(call_id, changes, Patch(arguments.input or "", state.cwd))
            return Request("patch", changes=[(change.path, change.how) for change in changes])
        is_delegation = tool in _DELEGATING
        action: Action = "delegate" if is_delegation else "other"
        self._out.append(ToolCall(call_id, tool, action, cwd=state.cwd, timestamp=state.time))
        return Request("delegate" if is_delegation else "plain")

    def _polled(self, arguments: Arguments) -> list[str]:
        call_id = self._calls.processes.get(str(arguments.session_id))
        command = self._calls.open.get(call_id or "")
        if command is None:
            return []
        command.was_interrupted |= _CONTROL_C in (arguments.chars or "")
        return [command.call_id]

    def _commands_answer(self, request: Request, text: str) -> None:
        for command in self._still_open(request):
            if chunk := tools.read_chunk(text):
                self._advance(command, chunk, may_be_running=command.is_in_background)
            elif command.is_in_background:
                continue  # the poll failed, which says nothing of the command
            elif self._is_live:  # its hooks say whether it ran, and an item may yet come
                del self._calls.open[command.call_id]
            else:
                self._stop(command, text)

    def _answer_without_request(self, call_id: str, payload: Payload) -> None:
        """Live, report an exit status even if the request is from before our state began: hooks know the call."""
        if not self._is_live or payload.type != "function_call_output" or call_id in self._calls.seen:
            return
        if chunk := tools.read_chunk(content_text(payload.output)):
            self._calls.open[call_id] = Command(call_id)
            self._advance(self._calls.open[call_id], chunk)

    def _script_request(self, call_id: str, payload: Payload) -> Request:
        request = Request("script")
        if self._is_live:
            return request
        script = content_text(payload.arguments or payload.input)
        nested = scripts.nested_calls(script)
        request.time = self._state.time
        request.has_exit_line = scripts.ends_with_exit_code(script)
        if len(nested) == 1:
            request.wait = waits.wait_seconds(*nested[0])
        is_after_patch = False
        for number, (tool, arguments) in enumerate(nested):
            nested_id = f"{call_id}/{number}"
            if tool == tools.POLL_TOOL:
                polled = self._polled(arguments)
                request.commands += polled
                request.polled += polled
            elif tool not in tools.SHELL_TOOLS:
                is_after_patch = is_after_patch or tool == "apply_patch"
            elif self._calls.has_items:
                # Codex applies a patch that is sent as a command itself, and gives only the patch an item.
                if arguments.cmd and len(nested) == 1 and "*** Begin Patch" not in arguments.cmd:
                    # Its item comes only when it ends. Edits made before then must count against it.
                    self._start(nested_id, tool, arguments.cmd, arguments.workdir).nested_text = arguments.cmd
                    request.commands.append(nested_id)
            elif is_after_patch:
                request.later.append(LaterCommand(nested_id, arguments.cmd or _COMPUTED_COMMAND, arguments.workdir))
            else:
                self._start(nested_id, tool, arguments.cmd or _COMPUTED_COMMAND, arguments.workdir)
                request.commands.append(nested_id)
        return request

    def _script_answer(self, request: Request, text: str) -> None:
        for later in request.later:
            self._start(later.call_id, "exec_command", later.text, later.workdir)
            request.commands.append(later.call_id)
        request.later.clear()

        output = scripts.read_output(text)
        if output.cell is not None:
            self._calls.cells[output.cell] = request
            request.is_in_cell = True
            for command in self._still_open(request):
                self._advance(command, Chunk(output.printed), may_be_running=True)
        elif len(request.commands) == 1 and output.was_blocked:
            for command in self._still_open(request):
                self._stop(command, output.printed)
        elif request.commands:
            self._share_out(request, output)

    def _share_out(self, request: Request, output: scripts.ScriptOutput) -> None:
        """Give each command of a script that has ended its part of what the script printed."""
        chunks = scripts.printed_chunks(output.printed, len(request.commands), has_exit_line=request.has_exit_line)
        saw_end = waits.returned_early(request.wait, self._seconds_taken(request, output))
        for call_id, chunk in zip(request.commands, chunks, strict=True):
            command = self._calls.open.get(call_id)
            if command is None:
                continue
            is_polled = call_id in request.polled
            if is_polled and output.has_failed:  # what it printed is not the command's
                chunk = None
                saw_end = _PROCESS_GONE in output.printed
            command.is_cut |= chunk is None
            chunk = chunk or Chunk("")
            awaits_item = command.nested_text is not None
            if not (is_polled or awaits_item or chunk.has_status) and request.wait and output.seconds is not None:
                command.is_cut |= not saw_end  # it may go on, but the model was given no id by which to poll it
            self._advance(command, chunk, may_be_running=awaits_item or (is_polled and not saw_end))

    def _seconds_taken(self, request: Request, output: scripts.ScriptOutput) -> float | None:
        """Return how long a script ran, or a little more."""
        if not request.is_in_cell:
            return output.seconds
        # It also ran between the waits for it, which no answer counts.
        began = seconds_of(request.time)
        ended = seconds_of(self._state.time)
        return None if began is None or ended is None else ended - began

    def _command_of(self, item_id: str, item: Payload) -> Command | None:
        """Return the command that an item ends, starting it if it is new. Return None if it has ended already."""
        calls = self._calls
        if item_id in calls.open:
            return calls.open[item_id]
        text = tools.command_text(item.command)
        for command in calls.open.values():
            if command.nested_text == text:
                return command
        if item_id in calls.seen:
            return None
        shell = tools.shell_of(item.command, self._state.cwd)
        command = self._start(item_id, _tool_of(item, otherwise="exec_command"), text, item.cwd, shell)
        began = self._start_time(item)
        command.overlapped = tuple(path for time, path in calls.patched if time > began)
        return command

    def _restate(self, item_id: str, item: Payload) -> Command:
        """Report the call that an item ends, under the item's id and with its true folder and start."""
        call = ToolCall(
            item_id,
            tool=_tool_of(item, otherwise=tools.SHELL_IN_HOOKS),
            action="shell",
            cwd=tools.folder(self._state.cwd, item.cwd),
            command=tools.command_text(item.command),
            shell=tools.shell_of(item.command, self._state.cwd),
            timestamp=self._start_time(item),
        )
        self._out.append(call)
        return self._calls.open.setdefault(item_id, Command(item_id))

    def _start_time(self, item: Payload) -> str:
        return iso_time(item.started_at_ms) if item.started_at_ms else self._state.time

    def _patch_call(self, call_id: str, changes: tuple[Change, ...], patch: EditRecord) -> None:
        state = self._state
        paths = tuple(change.path for change in changes)
        call = ToolCall(call_id, "apply_patch", "edit", cwd=state.cwd, paths=paths, edit=patch, timestamp=state.time)
        self._out.append(call)

    def _patch_result(self, call_id: str, changes: tuple[Change, ...], *, is_applied: bool) -> None:
        effects = changes if is_applied else ()
        self._out.append(CallResult(call_id, is_error=not is_applied, effects=effects, timestamp=self._state.time))

    def _still_open(self, request: Request) -> list[Command]:
        return [self._calls.open[call_id] for call_id in request.commands if call_id in self._calls.open]

    def _start(self, call_id: str, tool: str, text: str, workdir: str | None, shell: Shell | None = None) -> Command:
        state = self._state
        call = ToolCall(
            call_id, tool, "shell", cwd=tools.folder(state.cwd, workdir), command=text, timestamp=state.time
        )
        call.shell = shell or tools.shell_of(text, state.cwd)
        call.waits = any(request.kind == "patch" for request in self._calls.requests.values())  # a patch runs alone
        self._out.append(call)
        command = self._calls.open[call_id] = Command(call_id)
        return command

    def _advance(self, command: Command, chunk: Chunk, *, may_be_running: bool = False) -> None:
        """Add a chunk to a command's output, and end the command unless it is still running.

        The chunk's own status decides that. If it has none, `may_be_running` does.
        """
        command.output = (command.output + chunk.output)[-_KEPT_OUTPUT_CHARS:]
        if chunk.exit_code is not None:
            self._finish(command, chunk.exit_code)
            return
        if chunk.session_id is not None:
            self._calls.processes[str(chunk.session_id)] = command.call_id
        elif not may_be_running:
            self._finish(command, None, "interrupted" if command.was_interrupted else "finished")
            return
        if not command.is_in_background:
            command.is_in_background = True
            self._out.append(CallResult(command.call_id, "running", timestamp=self._state.time))

    def _stop(self, command: Command, explanation: str) -> None:
        """End a command for which Codex gave an explanation in place of a result."""
        command.output = explanation
        self._finish(command, None, tools.outcome_of_explanation(explanation))

    def _finish(self, command: Command, exit_code: int | None = None, outcome: Outcome = "finished") -> None:
        self._calls.open.pop(command.call_id, None)
        result = CallResult(
            command.call_id,
            outcome=outcome,
            is_error=outcome != "finished" or bool(exit_code),
            exit_code=exit_code,
            output=command.output,
            cut=command.is_cut,
            ended=exit_code is None and outcome == "finished" and not command.is_cut,
            overlapped=command.overlapped,
            timestamp=self._state.time,
        )
        self._out.append(result)


def _tool_of(item: Payload, *, otherwise: str) -> str:
    return TYPED_TOOL if item.source == "user_shell" else otherwise
