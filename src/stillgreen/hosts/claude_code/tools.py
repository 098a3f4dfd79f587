"""Claude Code's tools: what each call does, and how a command's end is reported."""

import re
from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, PlanStep, PlanUpdate, ToolCall
from stillgreen.hosts.base import text_field
from stillgreen.hosts.command_hooks import Payload, dict_field, whole_plan
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
    **dict.fromkeys(("Agent", "Task", "Workflow"), "delegate"),
}
_EXIT_LINE = re.compile(r"(?:Error: )?Exit code (-?\d{1,9})\n?")
_BACKGROUND = re.compile(
    r"(?:running in background with ID|moved to the background \(ID|backgrounded by user with ID): (\w+)"
)
_NOTICE = re.compile(r"<(task-id|shell-id|status|summary|exit_code|task_id)>([^<]*)<")
_NOTICE_CODE = re.compile(r"exit code:? (-?\d{1,9})\)?\.?$")
PLAN_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")
NOTICE_TAGS = ("<task-notification>", "<bash-notification>")


class _Input(Struct, gc=False):
    command: str = ""
    file_path: str = ""
    notebook_path: str = ""
    bash_id: str = ""


class _FilePart(Struct, rename="camel", gc=False):
    start_line: int = 1
    num_lines: int = 0
    total_lines: int | None = None


class Response(Struct, rename="camel", gc=False):
    """The structured side of a tool's result."""

    interrupted: bool | None = None
    background_task_id: str | None = None
    return_code_interpretation: str | None = None
    persisted_output_path: str | None = None
    agent_id: str | None = None
    status: str | None = None
    file: _FilePart | None = None

    @property
    def reaches_end_of_file(self) -> bool:
        part = self.file
        return bool(part and part.total_lines and part.start_line + part.num_lines > part.total_lines)


class TaskNotification(Struct):
    """How a background task ended, from a notification or from the TaskOutput tool."""

    task: str
    running: bool
    exit_code: int | None
    output: str


_INPUT = Decoder(_Input)
_RESPONSE: Decoder[Response | str | None] = Decoder(Response | str | None)
_NO_RESPONSE = Response()


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    call = ToolCall(call_id, tool, _ACTIONS.get(tool, "other"), cwd, timestamp=timestamp)
    if (call.action in ("read", "edit", "shell") or tool == "BashOutput") and (given := decode_part(arguments, _INPUT)):
        call.command = given.command or given.bash_id
        if path := given.file_path or given.notebook_path:
            call.paths = (resolve(cwd, path),)
        call.signature = crc32(arguments) if call.action in ("read", "edit") else 0
    return call


def plan_update(tool: str, given: Payload, response: Payload, text: str) -> PlanUpdate | None:
    """For a call that has succeeded. Older transcripts have a new task's id only in the `text` of the result."""
    if tool == "TodoWrite":
        return whole_plan(given.get("todos"), "content")
    named = re.match(r"Task #(\w+)", text)
    step = dict_field(response, "task").get("id") or given.get("taskId") or (named and named[1])
    if tool not in PLAN_TOOLS or not step or response.get("success") is False:
        return None
    subject, status, label = (text_field(given, key) for key in ("subject", "status", "activeForm"))
    return PlanUpdate((PlanStep(str(step), subject, status, label),))


def response_of(raw: Raw) -> Response:
    response = decode_part(raw, _RESPONSE) if raw else None
    return response if isinstance(response, Response) else _NO_RESPONSE


def finish_command(result: CallResult, text: str, response: Response) -> str:
    """Fill in how a command ended. There is no field for it. Returns its background task's id, if any."""
    result.output = text
    if result.is_error:
        if found := _EXIT_LINE.match(text):
            result.exit_code, result.output = int(found[1]), text[found.end() :]
            if "Command timed out after" in text[:200] or "[Request interrupted" in text[:200]:
                result.outcome = "interrupted"
        else:
            result.outcome = "interrupted" if "nterrupted" in text[:200] or "timed out" in text[:200] else "refused"
        return ""
    task = response.background_task_id
    if not task and response is _NO_RESPONSE and (found := _BACKGROUND.search(text[-600:])):
        task = found[1]
    if task:
        result.outcome = "running"
    elif response.interrupted:
        result.outcome = "interrupted"
    else:
        # Exit status 1 is passed off as success when the last command is `grep`, `diff` or `test`.
        result.exit_code = 1 if response.return_code_interpretation else 0
        result.cut = text.startswith("<persisted-output>")
    return task or ""


def without_shell_tags(text: str) -> str:
    """A command that the user typed with `!`, or its output."""
    return re.sub(r"</?bash-(?:input|stdout|stderr)>", "\n", text).strip()


def read_notice(text: str) -> TaskNotification:
    head, _, output = text.partition("<output>")
    fields = dict(reversed(_NOTICE.findall(head[:4000])))
    stated = _NOTICE_CODE.search(fields.get("summary", "").strip())
    code = stated[1] if stated else fields.get("exit_code", "")
    return TaskNotification(
        task=fields.get("task-id") or fields.get("task_id") or fields.get("shell-id", ""),
        running=fields.get("status", "running") in ("running", "pending"),
        exit_code=int(code) if code.lstrip("-").isdecimal() and len(code) < 10 else None,
        output=output.rpartition("</output>")[0],
    )
