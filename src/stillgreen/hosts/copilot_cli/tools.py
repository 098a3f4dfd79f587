"""Copilot CLI's tools: what each call does, and how a command's end is reported. Hooks and the reader share this."""

from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, Change, ToolCall
from stillgreen.hosts.copilot_cli import EDIT_TOOLS, SHELL_TOOLS
from stillgreen.hosts.patches import patch_changes
from stillgreen.hosts.reading import TYPED_TOOL
from stillgreen.hosts.shells import shell_named, usual_shell
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

#: A command that the user typed.
_LOCAL_SHELL = "local_shell"
#: Early releases have one tool that both views and edits.
_EDITOR = "str_replace_editor"
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("view", "grep", "rg", "glob"), "read"),
    **dict.fromkeys((*EDIT_TOOLS, _EDITOR, "str_replace", "insert"), "edit"),
    **dict.fromkeys((*SHELL_TOOLS, _LOCAL_SHELL), "shell"),
    "task": "delegate",
}
_ADDED_BY_HOOKS = lazy_pattern(r'\n\nTool "[^"\n]+" succeeded\. Additional guidance from postToolUse hooks:\n')
#: These three are about the last line of a command's result.
_JOB = lazy_pattern(r"<.*?\b(?:shellId|sessionId|id): ([^\s>]+)")
_EXITED = lazy_pattern(r"<(?:.* )?(?:completed|exited) with exit code (-?\d{1,10})>")
_RUNNING = lazy_pattern(r"<(?:command .*(?:is still running|background)|waiting for command ).*>")
_STOPPED = lazy_pattern(r"<(?:.*(?:stopped|was cancelled)|exited with error: .*)>")
_SAVED = lazy_pattern(r"Output too large to read at once \(.*\)\. Saved to: (.*copilot-tool-output-.*)")


class Arguments(Struct, gc=False):
    """The arguments that matter, of any tool."""

    command: str = ""
    path: str = ""
    old_str: str = ""
    new_str: str = ""
    file_text: str | None = None
    #: The text of a patch.
    input: str = ""


_ARGUMENTS: Decoder[Arguments | str] = Decoder(Arguments | str)


def arguments_of(raw: Raw) -> Arguments:
    """Read a call's arguments. A patch is given as a bare text."""
    given = decode_part(raw, _ARGUMENTS) or Arguments()
    return Arguments(input=given) if isinstance(given, str) else given


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    """Describe a call of one of Copilot CLI's tools."""
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, "other"), cwd, timestamp=timestamp)
    if call.action in ("other", "delegate"):
        return call
    given = arguments_of(arguments)
    if call.action == "shell":
        call.command = given.command
        call.shell = shell_named(tool)
        if tool == _LOCAL_SHELL:
            call.tool = TYPED_TOOL
            call.shell = usual_shell(cwd)
        return call
    if tool == _EDITOR and given.command == "view":
        call.action = "read"
    call.signature = crc32(arguments)
    if tool == "apply_patch":
        call.paths = tuple(change.path for change in changes_of(tool, arguments, cwd))
    elif given.path and tool not in ("grep", "rg", "glob"):  # theirs is a folder to search
        call.paths = (resolve(cwd, given.path),)
    return call


def changes_of(tool: str, arguments: Raw, cwd: str) -> tuple[Change, ...]:
    """Return what a patch changes. Any other call gives nothing, since its path says it all."""
    return patch_changes(arguments_of(arguments).input, cwd) if tool == "apply_patch" else ()


def finish_command(result: CallResult, told: str) -> str:
    """Fill in how a command ended, from what the model was told. Return the name of its shell, or "" if it has none."""
    text, *_ = _ADDED_BY_HOOKS.split(told, maxsplit=1)
    output, _, last_line = text.rstrip().rpartition("\n")
    # A summary in the first lines of a long output may be of only one of several runs.
    result.cut = bool(saved_output(text))
    result.output = "" if result.cut else output
    if exited := _EXITED.fullmatch(last_line):
        result.exit_code = int(exited[1])
        result.is_error = result.exit_code != 0
    elif _RUNNING.fullmatch(last_line):
        result.outcome = "running"
    elif _STOPPED.fullmatch(last_line):
        result.outcome = "interrupted"
    else:
        result.output = text
        result.outcome = "refused" if result.is_error else "finished"
        result.cut = True  # nor is it known that the command has ended
        return ""
    job = _JOB.match(last_line)
    return job[1] if job else ""


def saved_output(told: str) -> str:
    """Return the file that has a long output, of which the model was told only the beginning; or "" for any other."""
    found = _SAVED.match(told)
    return found[1] if found else ""


def notified_result(call_id: str, exit_code: int | None, timestamp: str) -> CallResult:
    """Return the result of a command in the background whose end is known, and whose output is not."""
    return CallResult(call_id, is_error=bool(exit_code), exit_code=exit_code, cut=True, timestamp=timestamp)
