"""Claude Code's tools: what each call does, and how a command's end is reported. Hooks and the reader share this."""

import re
from zlib import crc32

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.core.events import Action, CallResult, PlanStep, PlanUpdate, ToolCall
from stillgreen.hosts.fields import Json, dict_field, read_tail, text_field, whole_plan
from stillgreen.util.jsonl import decode_part
from stillgreen.util.paths import resolve

PLAN_TOOLS = ("TodoWrite", "TaskCreate", "TaskUpdate")
#: How a message opens that says that a background task has ended.
NOTICE_TAGS = ("<task-notification>", "<bash-notification>")

_ACTIONS: dict[str, Action] = {
    **dict.fromkeys(("Read", "Grep", "Glob", "LS", "NotebookRead"), "read"),
    **dict.fromkeys(("Edit", "Write", "MultiEdit", "NotebookEdit"), "edit"),
    **dict.fromkeys(("Bash", "PowerShell"), "shell"),
    **dict.fromkeys(("Agent", "Task", "Workflow"), "delegate"),
}
#: Claude Code's own words are this near to the start of an error, the end of an output, or the start of a notice.
_ERROR_HEAD_CHARS = 200
_OUTPUT_TAIL_CHARS = 600
_NOTICE_HEAD_CHARS = 4000
_MAX_EXIT_CODE_CHARS = 9
# These are compiled on first use, which most hooks never make.
_EXIT_LINE = r"(?:Error: )?Exit code (-?\d{1,9})\n?"
_BACKGROUND = r"(?:running in background with ID|moved to the background \(ID|backgrounded by user with ID): (\w+)"
_NOTICE_FIELD = r"<(task-id|shell-id|status|summary|exit_code|task_id|tool-use-id|output-file)>([^<]*)<"
_SUMMARY_EXIT_CODE = r"exit code:? (-?\d{1,9})\)?\.?$"


class _Arguments(Struct, gc=False):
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

    #: Left undecoded, since only its presence matters here.
    stdout: Raw = Raw()
    interrupted: bool | None = None
    background_task_id: str | None = None
    return_code_interpretation: str | None = None
    persisted_output_path: str | None = None
    agent_id: str | None = None
    status: str | None = None
    file: _FilePart | None = None

    @property
    def reaches_end_of_file(self) -> bool:
        """Say whether this is a read that took in the file's last line."""
        part = self.file
        return bool(part and part.total_lines and part.start_line + part.num_lines > part.total_lines)


class TaskNotification(Struct, kw_only=True):
    """How a background task stands, from a notification or from the TaskOutput tool."""

    task: str
    running: bool
    exit_code: int | None
    output: str
    #: The call that started it, and the file that has its output. Older versions name neither.
    call_id: str
    output_file: str


_ARGUMENTS = Decoder(_Arguments)
_RESPONSE: Decoder[Response | str | None] = Decoder(Response | str | None)
_NO_RESPONSE = Response()


def tool_call(call_id: str, tool: str, arguments: Raw, cwd: str, timestamp: str) -> ToolCall:
    """Describe a call of one of Claude Code's tools. The `command` of a BashOutput call is the task that it polls."""
    action = _ACTIONS.get(tool, "other")
    call = ToolCall(call_id, tool, action, cwd, timestamp=timestamp)
    if tool == "PowerShell":
        call.shell = "powershell_exit_code"
    is_on_files = action in ("read", "edit")
    if not (is_on_files or action == "shell" or tool == "BashOutput"):
        return call
    if given := decode_part(arguments, _ARGUMENTS):
        call.command = given.command or given.bash_id
        if path := given.file_path or given.notebook_path:
            call.paths = (resolve(cwd, path),)
        if is_on_files:
            call.signature = crc32(arguments)
    return call


def plan_update(tool: str, given: Json, response: Json, text: str) -> PlanUpdate | None:
    """Return the change to the plan, if any, that a successful call made.

    Older transcripts have a new task's id only in the `text` of the result.
    """
    if tool == "TodoWrite":
        return whole_plan(given.get("todos"), "content")
    if tool not in PLAN_TOOLS or response.get("success") is False:
        return None
    named = re.match(r"Task #(\w+)", text)
    step_id = dict_field(response, "task").get("id") or given.get("taskId") or (named and named[1])
    if not step_id:
        return None
    step = PlanStep(
        id=str(step_id),
        text=text_field(given, "subject"),
        status=text_field(given, "status"),
        label=text_field(given, "activeForm"),
    )
    return PlanUpdate((step,))


def response_of(raw: Raw) -> Response:
    """Decode the structured side of a result. An error has only a string there, which counts as nothing."""
    response = decode_part(raw, _RESPONSE) if raw else None
    return response if isinstance(response, Response) else _NO_RESPONSE


def says_interrupted(text: str) -> bool:
    """Say whether an error speaks of an interruption, at the start of a sentence or within one."""
    return "nterrupted" in text


def finish_command(result: CallResult, text: str, response: Response, *, is_success: bool) -> str:
    """Fill in a command's output and exit status. Return its background task's id, or "".

    Claude Code has no field for the status: a success means 0, and an error's text begins with the number. It is the
    status of the whole command, so for `pytest | tail` it is that of `tail`. The shell judge allows for that.

    `is_success` says that the result has the shape of Claude Code's own successes. One that is neither that nor an
    error gets no exit status.
    """
    result.output = text
    if result.is_error:
        _finish_failed_command(result, text)
        return ""
    task = _background_task(text, response)
    if task:
        result.outcome = "running"
    elif response.interrupted:
        result.outcome = "interrupted"
    elif not is_success:
        result.cut = True  # nor is it known that the text is all of the output
    else:
        # Exit status 1 is passed off as success when the last command is `grep`, `diff` or `test`.
        result.exit_code = 1 if response.return_code_interpretation else 0
        result.cut = text.startswith("<persisted-output>")
    return task


def _finish_failed_command(result: CallResult, text: str) -> None:
    head = text[:_ERROR_HEAD_CHARS]
    if exit_line := re.match(_EXIT_LINE, text):
        result.exit_code = int(exit_line[1])
        result.output = text[exit_line.end() :]
        if "Command timed out after" in head or "[Request interrupted" in head:
            result.outcome = "interrupted"
    elif says_interrupted(head) or "timed out" in head:
        result.outcome = "interrupted"
    else:
        result.outcome = "refused"


def _background_task(text: str, response: Response) -> str:
    if response is not _NO_RESPONSE:
        return response.background_task_id or ""
    found = re.search(_BACKGROUND, text[-_OUTPUT_TAIL_CHARS:])
    return found[1] if found else ""


def without_shell_tags(text: str) -> str:
    """Return a command that the user typed with `!`, or its output, without the tags around it."""
    return re.sub(r"</?bash-(?:input|stdout|stderr)>", "\n", text).strip()


def read_notice(text: str) -> TaskNotification:
    """Read one notification, or the answer to a poll. Where a field is repeated, the first counts."""
    head, _, output = text.partition("<output>")
    fields = dict(reversed(re.findall(_NOTICE_FIELD, head[:_NOTICE_HEAD_CHARS])))
    stated = re.search(_SUMMARY_EXIT_CODE, fields.get("summary", "").strip())
    code = stated[1] if stated else fields.get("exit_code", "")
    is_number = code.removeprefix("-").isdecimal() and len(code) <= _MAX_EXIT_CODE_CHARS
    return TaskNotification(
        task=fields.get("task-id") or fields.get("task_id") or fields.get("shell-id", ""),
        running=fields.get("status", "running") in ("running", "pending"),
        exit_code=int(code) if is_number else None,
        output=output.rpartition("</output>")[0],
        call_id=fields.get("tool-use-id", ""),
        output_file=fields.get("output-file", ""),
    )


def read_notices(text: str) -> list[TaskNotification]:
    """Read a message that holds one notification or several."""
    return [read_notice(part) for part in text.split("</task-notification>") if part.strip()]


def notified_results(text: str, timestamp: str = "") -> list[CallResult]:
    """Return the results in a message of notifications, for a live session, whose output files are still there."""
    results = []
    for notice in read_notices(text):
        if notice.running or not notice.call_id:
            continue
        is_own_file = notice.output_file.endswith(f"{notice.task}.output")
        output = read_tail(notice.output_file) if is_own_file else None
        result = CallResult(
            notice.call_id,
            outcome="interrupted" if notice.exit_code is None else "finished",
            is_error=bool(notice.exit_code),
            exit_code=notice.exit_code,
            output=output or "",
            cut=output is None,
            timestamp=timestamp,
        )
        results.append(result)
    return results
