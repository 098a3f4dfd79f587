"""Codex's code mode, in which the model calls its tools from JavaScript. A script is read, and never run.

Patterns are compiled on first use, since no hook needs them.
"""

import re

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.core.events import PlanUpdate
from stillgreen.hosts.codex.rows import Payload
from stillgreen.hosts.codex.tools import OUTPUT_HEADING, Arguments, Chunk, json_chunk
from stillgreen.hosts.fields import whole_plan
from stillgreen.util.jsonl import OBJECT, content_text, decode_part

#: The tool whose input is a script.
TOOL = "exec"
_PLAN_TOOL = "update_plan"
_STILL_RUNNING = "Script running with cell ID "
_FAILED = "Script failed"
_WALL_TIME = r"Wall time:? (\d{1,9}(?:\.\d+)?) seconds"
_BLOCKED = "Script error:\nCommand blocked by PreToolUse hook"

_JS_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
# Each of these finds a tool's name, or a key and its literal. Other strings are matched only to be stepped over.
_CALL_KEY = "cmd|workdir|session_id|chars|yield_time_ms"
_CALL_TOKEN = rf"""(?s)tools\.(\w+)\(|["']?\b({_CALL_KEY})["']?\s*:\s*({_JS_STRING}|\d[\d_]*)|{_JS_STRING}"""
_PLAN_TOKEN = rf"""(?s)tools\.(\w+)\(|["']?\b(step|status)["']?\s*:\s*({_JS_STRING})|{_JS_STRING}"""
_JS_ESCAPE = r"(?s)\\(x03|u0003|.)"
_ESCAPED_LETTERS = {"n": "\n", "t": "\t", "x03": "\x03", "u0003": "\x03"}
#: A last line such as `session_id=7` or `exit code: 0`, within so many characters of the end.
_PRINTED_STATUS = r"(?i)(?:^|\n)\W*(?:(?P<running>session)(?:[ _]?id)?|exit(?:[ _]?code)?)[ =:]+(?P<id>-?\d{1,9})\W*$"
_PRINTED_STATUS_CHARS = 60
#: With more lines than this around it, a JSON line is part of a command's output, and not the script's account.
_MAX_ACCOUNT_LINES = 3
#: Codex puts these before what a script printed, and in its middle, if that was too long.
_SHORTENED_HEADING = r"Warning: truncated output .*\nTotal output lines: \d+\n\n(?=\{)"
_GAP = r"(?:\\{1,9}(?:u\w{0,3})?)?(…\d+ tokens truncated…)[\\\"]*"
_STRING = Decoder(str)


class ScriptOutput(Struct, gc=False):
    """The answer to a script."""

    printed: str
    #: If the script is still running, the id by which the model can wait for it.
    cell: str | None
    #: A hook refused one of its commands.
    was_blocked: bool
    #: It threw an error, whose text is the end of what it printed.
    has_failed: bool
    #: How long this answer was waited for, if it says.
    seconds: float | None


def nested_calls(script: str) -> list[tuple[str, Arguments]]:
    """Return each tool that a script calls, with those of its arguments that are literals."""
    calls: list[tuple[str, Arguments]] = []
    for tool, key, literal in re.findall(_CALL_TOKEN, script):
        if tool:
            calls.append((tool, Arguments()))
        elif key and calls:
            _, arguments = calls[-1]
            if getattr(arguments, key) is None:
                setattr(arguments, key, _js_value(literal))
    return calls


def read_output(text: str) -> ScriptOutput:
    """Part the answer to a script into its status and what the script printed."""
    status, _, printed = text.partition(OUTPUT_HEADING)
    printed = printed.removeprefix("\n")
    cell = None
    if status.startswith(_STILL_RUNNING):
        words = status.removeprefix(_STILL_RUNNING).split()
        cell = words[0] if words else ""
    wall_time = re.search(_WALL_TIME, status)
    return ScriptOutput(
        printed,
        cell,
        was_blocked=printed.startswith(_BLOCKED),
        has_failed=status.startswith(_FAILED),
        seconds=float(wall_time[1]) if wall_time else None,
    )


def ends_with_exit_code(script: str) -> bool:
    """Say whether a script prints a command's exit status after its output."""
    return script.rfind(".exit_code") > script.rfind(".output")


def printed_chunks(printed: str, commands: int, *, has_exit_line: bool) -> list[Chunk | None]:
    """Divide what a script printed among its commands. Each has a chunk, or None if its part cannot be told.

    `has_exit_line` says that a last line such as `exit=1` is the script's own, and not part of the output.
    """
    lines = _mended(printed).split("\n")
    accounts = [json_chunk(line) or Chunk(line) for line in lines if line.startswith("{")]
    if commands == 1:
        is_account = len(accounts) == 1 and accounts[0].output != printed.strip() and len(lines) <= _MAX_ACCOUNT_LINES
        return [accounts[0] if is_account else _printed_chunk(printed, has_exit_line)]
    if len(accounts) == commands:
        return [*accounts]
    return [None] * commands


def _mended(printed: str) -> str:
    """Make a JSON object readable again if Codex has cut out its middle, which may have split an escape."""
    heading = re.match(_SHORTENED_HEADING, printed)
    if heading is None:
        return printed
    mended = re.sub(_GAP, r"\\n\1\\n", printed[heading.end() :])
    return mended if json_chunk(mended) else printed


def _printed_chunk(text: str, has_exit_line: bool) -> Chunk:
    """Read what a script printed about one command. Often that is the output alone."""
    if chunk := json_chunk(text):
        return chunk
    status = re.search(_PRINTED_STATUS, text[-_PRINTED_STATUS_CHARS:])
    if status is None:
        return Chunk(text)
    output = text[: len(text) - len(status[0])]
    if status["running"]:
        return Chunk(output, session_id=status["id"])
    return Chunk(output, int(status["id"])) if has_exit_line else Chunk(text)


def plans_in(request: Payload, time: str) -> list[PlanUpdate]:
    """Return the plans that a call sets, directly or from a script."""
    if request.name == _PLAN_TOOL:
        arguments = decode_part(content_text(request.arguments), OBJECT) or {}
        plans = [whole_plan(arguments.get("plan"), "step")]
    elif request.name == TOOL and _PLAN_TOOL.encode() in bytes(request.input):
        plans = [whole_plan(steps, "step") for steps in _literal_plans(content_text(request.input)) if steps]
    else:
        return []
    for plan in plans:
        plan.timestamp = time
    return plans


def _literal_plans(script: str) -> list[list[dict[str, str]]]:
    """Return the steps of each plan in a script, as far as they are literals. No other record of them is made."""
    plans: list[list[dict[str, str]]] = []
    is_in_plan = False
    for tool, key, literal in re.findall(_PLAN_TOKEN, script):
        if tool:
            is_in_plan = tool == _PLAN_TOOL
            if is_in_plan:
                plans.append([])
        elif key and is_in_plan:
            steps = plans[-1]
            if not steps or key in steps[-1]:  # a key that comes again begins the next step
                steps.append({})
            steps[-1][key] = _js_value(literal)
    return plans


def _js_value(literal: str) -> str:
    """Return the text of a number or a string literal."""
    if literal[0].isdigit():
        return literal.replace("_", "")
    as_json = decode_part(literal, _STRING) if literal.startswith('"') else None
    return as_json or re.sub(_JS_ESCAPE, lambda escape: _ESCAPED_LETTERS.get(escape[1], escape[1]), literal[1:-1])
