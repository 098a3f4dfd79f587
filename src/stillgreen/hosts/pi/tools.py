"""Pi's tools: what each call does, and how a command's end is reported."""

import re
from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, ToolCall
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("read", "grep", "find", "ls"), "read"),
    **dict.fromkeys(("edit", "write"), "edit"),
    **dict.fromkeys(("bash", "powershell"), "shell"),
}
_LAST_LINE = re.compile(r"Command (?:exited with code (-?\d{1,9})|(aborted|timed out after .*))")


class _Arguments(Struct, gc=False):
    command: str = ""
    path: str = ""


_ARGUMENTS = Decoder(_Arguments)


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, "other"), cwd, timestamp=timestamp)
    if call.action != "other" and (given := decode_part(arguments, _ARGUMENTS)):
        call.command, call.signature = given.command, 0 if call.action == "shell" else crc32(arguments)
        if given.path and tool in ("read", "edit", "write"):
            call.paths = (resolve(cwd, given.path.removeprefix("@")),)
    return call


def finish_command(result: CallResult, text: str) -> None:
    """Fill in how a command ended. On disk, only the last line of a failure says."""
    result.output = text
    if not result.is_error:
        result.exit_code = 0
        return
    output, _, last = text.rstrip().rpartition("\n")
    found = _LAST_LINE.fullmatch(last)
    if found and found[1]:
        result.output, result.exit_code = output, int(found[1])
    else:
        result.outcome = "interrupted" if found else "refused"
