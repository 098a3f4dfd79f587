"""Gemini CLI's tools: what each call does, and how a command's end is reported. Hooks and the reader share this."""

from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, PlanUpdate, ToolCall
from stillgreen.hosts.fields import whole_plan
from stillgreen.hosts.gemini_cli import EDIT_TOOLS, SHELL_TOOLS
from stillgreen.hosts.gemini_cli.rows import without_hook_texts
from stillgreen.hosts.shells import usual_shell
from stillgreen.util.jsonl import OBJECT, decode_part
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

DELEGATING_TOOLS = ("invoke_agent", "delegate_to_agent", "generalist")
PLAN_TOOL = "write_todos"
_READING_TOOLS = ("read_file", "read_many_files", "list_directory", "glob", "grep_search", "search_file_content")
_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(_READING_TOOLS, "read"),
    **dict.fromkeys(EDIT_TOOLS, "edit"),
    **dict.fromkeys(SHELL_TOOLS, "shell"),
    **dict.fromkeys(DELEGATING_TOOLS, "delegate"),
}
#: What stands before a command's output, or before a sentence that takes its place.
_OPENING = lazy_pattern(
    r"(?:Output too large\. .*\n)?(?:<untrusted_context.*>\n)?(?:Command: (?s:.*?)\nDirectory: .*\n)?(?:Output: )?"
)
#: Early releases write every line, with "(none)" where they have nothing to say. Later ones leave out a status of 0.
_TRAILER = lazy_pattern(
    r"(?:\nError: \(none\))?(?P<line>\nExit Code: (?P<code>-?\d{1,10}|\(none\)))?(?:\nSignal: (?P<signal>\S+))?"
    r"(?:\nBackground PIDs: .*)?\nProcess Group PGID: \S+\Z"
)
_TRAILER_CHARS = 2000
_RUNNING = ("Command moved to background", "Command is running in background")
_CANCELLED = ("Command was cancelled", "Command was automatically cancelled")


class Arguments(Struct, gc=False):
    """The arguments that matter, of any tool. Early releases have the second name of each pair."""

    command: str = ""
    dir_path: str | None = None
    directory: str | None = None
    file_path: str = ""
    absolute_path: str = ""
    old_string: str = ""
    new_string: str = ""
    wait_for_previous: bool = False
    #: Of a skill.
    name: str = ""


_ARGUMENTS = Decoder(Arguments)


def arguments_of(raw: Raw) -> Arguments:
    """Read a call's arguments. Those of another shape count as none."""
    return decode_part(raw, _ARGUMENTS) or Arguments()


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    """Describe a call of one of Gemini CLI's tools."""
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, "other"), cwd, timestamp=timestamp)
    if call.action in ("other", "delegate"):
        return call
    given = arguments_of(arguments)
    if call.action == "shell":
        folder = given.dir_path or given.directory
        call.command = given.command
        call.cwd = resolve(cwd, folder) if folder else cwd
        call.shell = usual_shell(cwd)
        return call
    call.signature = crc32(arguments)
    if path := given.file_path or given.absolute_path:
        call.paths = (resolve(cwd, path),)
    return call


def finish_command(result: CallResult, command: str, told: str, shown: object) -> None:
    """Fill in how a command ended, from what the model was `told` and what the user was `shown`."""
    text = without_hook_texts(told).removesuffix("\n</untrusted_context>")
    opening = _OPENING.match(text)
    assert opening is not None
    trailer = _TRAILER.search(text, max(opening.end(), len(text) - _TRAILER_CHARS))
    result.output = text[opening.end() : trailer.start() if trailer else None]
    if trailer is None:
        _finish_without_status(result, shown)
    elif trailer["signal"] not in (None, "(none)", "0") or trailer["code"] == "(none)" or result.is_error:
        result.outcome = "interrupted"
    elif trailer["line"] and not trailer["signal"] and _may_be_its_own(trailer["line"], command, result.output, shown):
        result.output += trailer["line"]
        result.exit_code = 0 if isinstance(shown, str) else None
        result.ended = True
    else:
        result.exit_code = int(trailer["code"] or 0)
        result.is_error = result.exit_code != 0
    if result.output == "(empty)":
        result.output = ""


def _may_be_its_own(line: str, command: str, output: str, shown: object) -> bool:
    """Say whether the command itself may have printed the line that reads as its status."""
    if not isinstance(shown, str):  # in a terminal, the user is shown a grid of cells
        return "Exit Code" in command
    return f"\n{shown}".endswith(line) and not f"\n{output}".endswith(line)


def _finish_without_status(result: CallResult, shown: object) -> None:
    if result.output.startswith(_RUNNING):
        result.outcome = "running"
    elif result.output.startswith(_CANCELLED):
        result.outcome = "interrupted"
    elif result.is_error:
        result.outcome = "refused"
    else:  # the model was given a summary, or the result has been masked since
        result.output = shown if isinstance(shown, str) else ""
        result.cut = True


def plan_update(tool: str, arguments: Raw) -> PlanUpdate | None:
    """Return the plan that a call sets, if it sets one."""
    if tool != PLAN_TOOL:
        return None
    given = decode_part(arguments, OBJECT) or {}
    return whole_plan(given.get("todos"), "description")
