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
_BLOCKED = "Script error:\nCommand blocked by PreToolUse hook"

_JS_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
# Each of these finds a tool's name, or a key and its literal. Other strings are matched only to be stepped over.
_CALL_TOKEN = rf"""(?s)tools\.(\w+)\(|["']?\b(cmd|workdir|session_id)["']?\s*:\s*({_JS_STRING}|\d+)|{_JS_STRING}"""
_PLAN_TOKEN = rf"""(?s)tools\.(\w+)\(|["']?\b(step|status)["']?\s*:\s*({_JS_STRING})|{_JS_STRING}"""
_JS_ESCAPE = r"(?s)\\(.)"
_ESCAPED_LETTERS = {"n": "\n", "t": "\t"}
#: A last line such as `session_id=7` or `exit code: 0`, within so many characters of the end.
_PRINTED_STATUS = r"(?i)(?:^|\n)\W*(?:(?P<running>session)(?:[ _]?id)?|exit(?:[ _]?code)?)[ =:]+(?P<id>-?\d{1,9})\W*$"
_PRINTED_STATUS_CHARS = 60
#: With more lines than this around it, a JSON line is part of a command's output, and not the script's account.
_MAX_ACCOUNT_LINES = 3
_STRING = Decoder(str)


class ScriptOutput(Struct, gc=False):
    """The answer to a script."""

    printed: str
    #: If the script is still running, the id by which the model can wait for it.
    cell: str | None
    #: A hook refused one of its commands.
    was_blocked: bool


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
    return ScriptOutput(printed, cell, was_blocked=printed.startswith(_BLOCKED))


def printed_chunks(printed: str, commands: int) -> list[Chunk]:
    """Divide what a script printed among its commands, giving one chunk for each."""
    lines = printed.split("\n")
    accounts = [_printed_chunk(line) for line in lines if line.startswith("{")]
    if commands == 1:
        is_account = len(accounts) == 1 and accounts[0].output != printed.strip() and len(lines) <= _MAX_ACCOUNT_LINES
        return accounts if is_account else [_printed_chunk(printed)]
    if len(accounts) == commands:
        return accounts
    return [Chunk("") for _ in range(commands)]  # nobody can say whose output is whose


def _printed_chunk(text: str) -> Chunk:
    """Read what a script printed about one command. Often that is the output alone."""
    if chunk := json_chunk(text):
        return chunk
    status = re.search(_PRINTED_STATUS, text[-_PRINTED_STATUS_CHARS:])
    if status and status["running"]:
        return Chunk(text[: len(text) - len(status[0])], session_id=status["id"])
    return Chunk(text)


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
    if literal.isdigit():
        return literal
    as_json = decode_part(literal, _STRING) if literal.startswith('"') else None
    return as_json or re.sub(_JS_ESCAPE, lambda escape: _ESCAPED_LETTERS.get(escape[1], escape[1]), literal[1:-1])
