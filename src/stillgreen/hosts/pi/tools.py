"""Pi's tools: what each call does, and how a command's end is reported. Hooks and the reader share this."""

import re
from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, ToolCall
from stillgreen.hosts.shells import shell_named
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
    **dict.fromkeys(("edit", "write"), "edit"),
    **dict.fromkeys(("bash", "powershell"), "shell"),
}
#: The `path` of the other tools is a folder to search.
_TOOLS_OF_ONE_FILE = ("read", "edit", "write")
_LAST_LINE = re.compile(r"Command (?:exited with code (?P<exit_code>-?\d{1,9})|aborted|timed out after .*)")


class _Arguments(Struct, gc=False):
    command: str = ""
    path: str = ""


_ARGUMENTS = Decoder(_Arguments)


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    """Describe a call of one of Pi's tools."""
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, "other"), cwd, timestamp=timestamp)
    given = decode_part(arguments, _ARGUMENTS) if call.action != "other" else None
    if given is None:
        return call
    call.command = given.command
    call.shell = shell_named(tool)
    if call.action != "shell":
        call.signature = crc32(arguments)
    if given.path and tool in _TOOLS_OF_ONE_FILE:
        call.paths = (resolve(cwd, given.path.removeprefix("@")),)
    return call


def finish_command(result: CallResult, text: str, *, is_success: bool) -> None:
    """Fill in how a command ended. On disk, only the last line of a failure says.

    `is_success` says that Pi marked the result as no error. One with no mark at all gets no exit status.
    """
    result.output = text
    if is_success:
        result.exit_code = 0
        return
    if not result.is_error:
        result.cut = True  # nor is it known that the text is all of the output
        return
    output, _, last_line = text.rstrip().rpartition("\n")
    ending = _LAST_LINE.fullmatch(last_line)
    if ending is None:
        result.outcome = "refused"
    elif ending["exit_code"]:
        result.output = output
        result.exit_code = int(ending["exit_code"])
    else:
        result.outcome = "interrupted"
