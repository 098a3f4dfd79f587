"""OpenCode's tools: what each call does, and how its end is reported. Hooks and the reader share this."""

import re
from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, PlanUpdate, ToolCall
from stillgreen.hosts.fields import whole_plan
from stillgreen.hosts.opencode import EDIT_TOOLS, PATCH_TOOLS, SHELL_TOOLS
from stillgreen.hosts.opencode.rows import OUTCOME, CallState, Fault, Outcome
from stillgreen.hosts.patches import patch_changes
from stillgreen.util.jsonl import OBJECT, content_text, decode_part
from stillgreen.util.paths import resolve

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("read", "grep", "glob", "list"), "read"),
    **dict.fromkeys(EDIT_TOOLS, "edit"),
    **dict.fromkeys(SHELL_TOOLS, "shell"),
    **dict.fromkeys(("task", "subagent"), "delegate"),
}
#: The `path` of the other tools is a folder to search.
_TOOLS_OF_ONE_FILE = ("read", "edit", "write", "multiedit")
#: How OpenCode says that a call was never made.
_REFUSAL = r"(?i)rejected permission|specified a rule|^permission (?:denied|rejected)|invalid arguments|^stillgreen: "
#: Where a command's own output ends, and remarks of OpenCode's or of ours begin.
_REMARKS = r"\n+(?:<(?:shell|bash)_metadata>|<stillgreen brief=|Exited with code -?\d+\s*\Z|\[showing lines \d+-)"
#: How OpenCode says that it kept the end of a long output. Its early releases kept the beginning.
_KEPT_THE_END = r"\A\.\.\.output truncated\.\.\.|\n\[showing lines \d+-"


class Arguments(Struct, rename="camel", gc=False):
    """The arguments that matter, of any tool."""

    command: str = ""
    workdir: str | None = None
    #: Version 1 names a file by the first of these, and version 2 by the second.
    file_path: str = ""
    path: str | None = None
    patch_text: str = ""
    #: Of a skill.
    name: str = ""
    id: str = ""


_ARGUMENTS = Decoder(Arguments)


def arguments_of(raw: Raw) -> Arguments:
    """Read a call's arguments. Those of another shape count as none."""
    return decode_part(raw, _ARGUMENTS) or Arguments()


def outcome_of(state: CallState) -> Outcome:
    """Read how a call ended from its metadata."""
    return decode_part(state.metadata, OUTCOME) or Outcome()


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    """Describe a call of one of OpenCode's tools."""
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, "other"), cwd, timestamp=timestamp)
    if call.action in ("other", "delegate"):
        return call
    given = arguments_of(arguments)
    if call.action == "shell":
        call.command = given.command
        call.cwd = resolve(cwd, given.workdir) if given.workdir else cwd
        return call
    call.signature = crc32(arguments)
    path = given.file_path or given.path
    if tool in PATCH_TOOLS:
        call.paths = tuple(change.path for change in patch_changes(given.patch_text, cwd))
    elif path and tool in _TOOLS_OF_ONE_FILE:
        call.paths = (resolve(cwd, path),)
    return call


def call_result(call: ToolCall, state: CallState, timestamp: str) -> CallResult:
    """Describe the result of a call that has ended, or gone to the background."""
    result = CallResult(call.call_id, timestamp=timestamp)
    if state.status == "error":
        result.is_error = True
        result.output = state.error.message if isinstance(state.error, Fault) else state.error or ""
        if call.action == "shell":
            result.outcome = "refused" if re.search(_REFUSAL, result.output) else "interrupted"
    elif call.action == "shell":
        finish_command(result, state.output or content_text(state.content), outcome_of(state))
    elif call.tool in PATCH_TOOLS:
        result.effects = patch_changes(arguments_of(state.input).patch_text, call.cwd)
    return result


def finish_command(result: CallResult, shown: str, outcome: Outcome) -> None:
    """Fill in how a command ended. `shown` is its output as the model saw it."""
    if outcome.status == "running":
        result.outcome = "running"
        return
    output, *_ = re.split(_REMARKS, shown, maxsplit=1)
    result.output = "" if output.strip() == "(no output)" else output
    result.cut = outcome.truncated and not re.search(_KEPT_THE_END, shown)
    if outcome.timeout or outcome.exit is None:
        result.outcome = "interrupted"
    elif isinstance(outcome.exit, int):
        result.exit_code = outcome.exit
        result.is_error = outcome.exit != 0


def plan_update(tool: str, state: CallState) -> PlanUpdate | None:
    """Return the plan that a call has set, if it has set one."""
    if tool != "todowrite" or state.status != "completed":
        return None
    arguments = decode_part(state.input, OBJECT) or {}
    return whole_plan(arguments.get("todos"), "content")


def as_typed(prompt: str) -> str:
    """Take off the quotes in which `opencode run` puts a prompt that has spaces."""
    inner = prompt[1:-1]
    is_quoted = prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else prompt
