"""Joins the several records that Codex makes of one call into a call and a result.

A command shows up as the model's request, as the answers to any number of polls, and (in some versions) as an
item of its own. Whichever record proves its end closes it, and the others are then ignored.
"""

import re
from collections import deque

from msgspec import Struct

from stillgreen.core.events import CallResult, Change, Event, ToolCall
from stillgreen.hosts.codex import tools
from stillgreen.hosts.codex.rows import Payload
from stillgreen.hosts.codex.tools import Arguments, Chunk
from stillgreen.util.jsonl import content_text, decode_part
from stillgreen.util.times import iso_time

_BLOCKED = "Script error:\nCommand blocked by PreToolUse hook"
_KEPT_OUTPUT_CHARS = 256_000
_REMEMBERED_PATCHES = 200
_DELEGATING = frozenset({"spawn_agent", "wait_agent"})


class _Command(Struct, eq=False):
    call: ToolCall
    output: str = ""
    backgrounded: bool = False
    #: It is part of a script, and has an item under another id.
    nested: bool = False
    overlapped: tuple[str, ...] = ()


class _Request(Struct):
    """A call of the model's that is waiting for its output."""

    #: The commands that the output will speak of.
    commands: list[_Command] = []
    patch: tuple[Change, ...] | None = None
    is_script: bool = False
    #: Commands of a script that come after its patch, whose record has yet to be read.
    later: list[tuple[str, Arguments]] = []
    #: An ordinary call, which needs a result of its own.
    plain: ToolCall | None = None


class CodexCallPairer:
    def __init__(self, out: list[Event], cwd: str, *, subagents_known: bool) -> None:
        self.cwd = cwd
        self.time = ""
        #: Every command that ends gets an item, so a script's own account is not needed.
        self.has_items = False
        self._out = out
        self._subagents_known = subagents_known
        self._requests: dict[str, _Request] = {}
        self._open: dict[str, _Command] = {}
        self._by_session: dict[str, _Command] = {}
        self._cells: dict[str, _Request] = {}
        self._seen: set[str] = set()
        self._patched: deque[tuple[str, str]] = deque(maxlen=_REMEMBERED_PATCHES)

    def request(self, payload: Payload) -> None:
        call_id, tool = payload.call_id or payload.id or "", payload.name or "local_shell"
        if call_id in self._seen:
            return
        self._seen.add(call_id)
        source = content_text(payload.arguments or payload.input)
        if tool == "exec":
            self._requests[call_id] = self._script(call_id, source)
            return
        arguments = (
            decode_part(payload.action or source, tools.ARGUMENTS) if source.startswith("{") or payload.action else None
        )
        arguments = arguments or Arguments(input=source)
        request = _Request()
        if tool in tools.SHELL_TOOLS:
            request.commands.append(self._start(call_id, tool, arguments))
        elif tool == "write_stdin":
            request.commands += self._polled(arguments)
            if arguments.chars and " " in arguments.chars.strip():  # typed into a shell, with no word of how it ended
                self._finish(self._start(f"{call_id}/typed", tool, Arguments(cmd=arguments.chars)), "", None)
        elif tool == "wait" and str(arguments.cell_id) in self._cells:
            request = self._cells.pop(str(arguments.cell_id))
        elif tool == "apply_patch":
            request.patch = tools.patch_changes(arguments.input or "", self.cwd)
            self._out.append(self._edit_call(call_id, request.patch))
        else:
            request.plain = ToolCall(
                call_id, tool, "delegate" if tool in _DELEGATING else "other", self.cwd, timestamp=self.time
            )
            self._out.append(request.plain)
        self._requests[call_id] = request

    def answer(self, payload: Payload) -> None:
        call_id = payload.call_id or ""
        request = self._requests.pop(call_id, None)
        if request is None:
            return
        if request.plain:
            hidden = request.plain.action == "delegate" and not self._subagents_known
            self._out.append(CallResult(call_id, hidden_checks=hidden, timestamp=self.time))
            return
        text = content_text(payload.output)
        if request.is_script:
            self._script_output(request, text)
        elif request.patch is not None:
            chunk = tools.read_chunk(text)
            applied = chunk.exit_code == 0 if chunk else text.startswith("Success")
            self._out.append(
                CallResult(call_id, is_error=not applied, effects=request.patch if applied else (), timestamp=self.time)
            )
        else:
            for command in request.commands:
                if chunk := tools.read_chunk(text):
                    self._advance(command, chunk)
                elif not command.backgrounded:
                    self._finish(command, text, None, stopped=True)

    def command_ended(self, call_id: str, item: Payload) -> None:
        """An item or an `exec_command_end` event, which has the true folder, output and exit status."""
        text = tools.command_text(item.command)
        command = self._open.get(call_id) or next(
            (c for c in self._open.values() if c.nested and c.call.command == text), None
        )
        if command is None:
            if call_id in self._seen:
                return
            command = self._start(call_id, "exec_command", Arguments(cmd=text, workdir=item.cwd))
            began = iso_time(item.started_at_ms) if item.started_at_ms else self.time
            command.overlapped = tuple(path for time, path in self._patched if time > began)
        self._seen.add(call_id)
        output = content_text(item.aggregated_output) or command.output
        self._finish(command, output, item.exit_code, stopped=item.exit_code is None)

    def patch_ended(self, call_id: str, item: Payload) -> None:
        applied = item.success is not False and item.status not in ("failed", "declined")
        changes = tools.reported_changes(item.changes or {}, self.cwd)
        self._patched += [(self.time, change.path) for change in changes if applied]
        request = self._requests.get(call_id)
        if request and request.patch is not None:
            del self._requests[call_id]
        elif call_id in self._seen and call_id not in self._open:
            return
        else:  # made inside a script, or through the shell
            self._seen.add(call_id)
            call_id += "/patch"
            self._out.append(self._edit_call(call_id, changes))
        self._out.append(
            CallResult(call_id, is_error=not applied, effects=changes if applied else (), timestamp=self.time)
        )

    def _edit_call(self, call_id: str, changes: tuple[Change, ...]) -> ToolCall:
        return ToolCall(call_id, "apply_patch", "edit", self.cwd, tuple(c.path for c in changes), timestamp=self.time)

    def _start(self, call_id: str, tool: str, arguments: Arguments) -> _Command:
        text = arguments.cmd or tools.command_text(arguments.command)
        call = ToolCall(
            call_id, tool, "shell", tools.folder(self.cwd, arguments.workdir), command=text, timestamp=self.time
        )
        call.waits = any(request.patch is not None for request in self._requests.values())  # a patch runs alone
        self._out.append(call)
        command = self._open[call_id] = _Command(call)
        return command

    def _polled(self, arguments: Arguments) -> list[_Command]:
        command = self._by_session.get(str(arguments.session_id))
        return [command] if command else []

    def _script(self, call_id: str, source: str) -> _Request:
        request = _Request(is_script=True)
        calls = tools.nested_calls(source)
        for number, (tool, arguments) in enumerate(calls):
            if tool == "write_stdin":
                request.commands += self._polled(arguments)
            elif tool not in tools.SHELL_TOOLS:
                continue
            elif not self.has_items:
                # A command that is computed at run time is a program that we know nothing of.
                arguments.cmd = arguments.cmd or "$computed_check"
                if any(earlier == "apply_patch" for earlier, _ in calls[:number]):
                    request.later.append((f"{call_id}/{number}", arguments))
                else:
                    request.commands.append(self._start(f"{call_id}/{number}", tool, arguments))
            elif arguments.cmd and len(calls) == 1:
                # Its item comes only when it ends. Edits made before then must count against it.
                request.commands.append(self._start(f"{call_id}/{number}", tool, arguments))
                request.commands[-1].nested = True
        return request

    def _script_output(self, request: _Request, text: str) -> None:
        request.commands += [self._start(call_id, "exec_command", arguments) for call_id, arguments in request.later]
        request.later.clear()
        status, _, printed = text.partition("\nOutput:\n")
        printed = printed.removeprefix("\n")
        if status.startswith("Script running with cell ID "):
            self._cells[status.split()[5] if len(status.split()) > 5 else ""] = request
            for command in request.commands:
                self._advance(command, Chunk(printed, session_id="cell"))
            return
        if len(request.commands) == 1 and printed.startswith(_BLOCKED):
            self._finish(request.commands[0], printed, None, stopped=True)
            return
        lines = printed.split("\n")
        chunks = [tools.printed_chunk(line) for line in lines if line.startswith("{")]
        if len(request.commands) == 1:
            chunks = (
                chunks
                if len(chunks) == 1 and chunks[0].output != printed.strip() and len(lines) <= 3
                else [tools.printed_chunk(printed)]
            )
        elif len(chunks) != len(request.commands):
            chunks = [Chunk("")] * len(request.commands)  # nobody can say whose output is whose
        for command, chunk in zip(request.commands, chunks, strict=True):
            if command.nested and chunk.exit_code is None:
                chunk.session_id = chunk.session_id or "item"
            self._advance(command, chunk)

    def _advance(self, command: _Command, chunk: Chunk) -> None:
        if command.call.call_id not in self._open:
            return
        command.output = (command.output + chunk.output)[-_KEPT_OUTPUT_CHARS:]
        if chunk.exit_code is not None or chunk.session_id is None:
            self._finish(command, command.output, chunk.exit_code)
            return
        self._by_session[str(chunk.session_id)] = command
        if not command.backgrounded:
            command.backgrounded = True
            self._out.append(CallResult(command.call.call_id, "running", timestamp=self.time))

    def _finish(
        self, command: _Command, output: str, exit_code: int | None, *, stopped: bool = False, cut: bool = False
    ) -> None:
        if self._open.pop(command.call.call_id, None) is None:
            return
        result = CallResult(command.call.call_id, exit_code=exit_code, output=output, cut=cut, timestamp=self.time)
        result.overlapped = command.overlapped
        result.is_error = stopped or bool(exit_code)
        if stopped:
            result.outcome = (
                "interrupted" if re.match(r"(?s)(?!.*blocked by ).*(?:abort|timed out)", output[:200]) else "refused"
            )
        command.output = ""
        self._out.append(result)

    def finish_all(self) -> None:
        """The record ends. A command that was never polled to its end may have shown how it went."""
        for command in list(self._open.values()):
            if command.output:
                self._finish(command, command.output, None, cut=True)
