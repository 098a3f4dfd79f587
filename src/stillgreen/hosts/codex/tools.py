"""Codex's tools, in all the forms that its versions have given their arguments and results."""

import re
import shlex
from urllib.parse import unquote

from msgspec import Struct
from msgspec.json import Decoder

from stillgreen.core.events import Change, PlanUpdate, Usage
from stillgreen.hosts.codex.rows import PatchedFile, Payload, TokenUsage
from stillgreen.hosts.command_hooks import whole_plan
from stillgreen.util.jsonl import OBJECT, content_text, decode_part
from stillgreen.util.paths import resolve

SHELL_TOOLS = frozenset({"exec_command", "shell", "shell_command", "container.exec", "local_shell"})

_STATUS_LINE = re.compile(
    r"^(?:(?:Process exited with code|Exit code:) (-?\d{1,9})|Process running with session ID (\d+))$", re.MULTILINE
)
_PRINTED_STATUS = re.compile(r"(?i)(?:^|\n)\W*(?:(session)(?:[ _]?id)?|exit(?:[ _]?code)?)[ =:]+(-?\d{1,9})\W*$")
_PATCH_LINE = re.compile(r"^\*\*\* (Add File|Update File|Delete File|Move to): (.+)$", re.MULTILINE)
_JS_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`)"""
_JS_TOKEN = re.compile(
    rf"""tools\.(\w+)\(|["']?\b(cmd|workdir|session_id)["']?\s*:\s*({_JS_STRING}|\d+)|{_JS_STRING}""", re.DOTALL
)
_PLAN_TOKEN = re.compile(rf"""tools\.(\w+)\(|["']?\b(step|status)["']?\s*:\s*({_JS_STRING})|{_JS_STRING}""", re.DOTALL)
_JS_ESCAPE = re.compile(r"\\(.)", re.DOTALL)
_STRING = Decoder(str)


class Arguments(Struct, gc=False):
    cmd: str | None = None
    command: list[str] | str | None = None
    workdir: str | None = None
    session_id: int | str | None = None
    cell_id: int | str | None = None
    input: str | None = None
    chars: str | None = None


class _Metadata(Struct, gc=False):
    exit_code: int | None = None


class Chunk(Struct, gc=False):
    """Some of a command's output, and either its exit status or the id by which to wait for more."""

    output: str
    exit_code: int | None = None
    session_id: int | str | None = None
    metadata: _Metadata | None = None


ARGUMENTS = Decoder(Arguments)
_CHUNK = Decoder(Chunk)


def command_text(command: list[str] | str | None) -> str:
    if not isinstance(command, list):
        return command or ""
    if len(command) == 3 and command[1] in ("-c", "-lc", "-Command"):
        return command[2]
    return shlex.join(command)


def folder(cwd: str, given: str | None) -> str:
    if given and given.startswith("file://"):
        given = re.sub(r"^/(?=[A-Za-z]:)", "", unquote(given[7:]))
    return resolve(cwd, given) if given else cwd


def read_chunk(text: str) -> Chunk | None:
    """A result in direct mode: a header and the output, or JSON. None if the command was not run."""
    if text.startswith("{") and (chunk := decode_part(text, _CHUNK)):
        if chunk.metadata:
            chunk.exit_code = chunk.metadata.exit_code
        return chunk
    header, found, output = text.partition("\nOutput:\n")
    status = _STATUS_LINE.search(header if found else header[:400])
    if status is None:
        return None
    return Chunk(output, int(status[1]) if status[1] else None, status[2])


def printed_chunk(text: str) -> Chunk:
    """What a code-mode script printed about a command. Often that is the output alone."""
    if text.startswith("{") and (chunk := decode_part(text, _CHUNK)):
        return chunk
    status = _PRINTED_STATUS.search(text[-60:])
    if status and status[1]:
        return Chunk(text[: len(text) - len(status[0])], session_id=status[2])
    return Chunk(text)


def nested_calls(script: str) -> list[tuple[str, Arguments]]:
    """The tool calls in a code-mode script, as far as their arguments are literals."""
    calls: list[tuple[str, Arguments]] = []
    for tool, key, literal in _JS_TOKEN.findall(script):
        if tool:
            calls.append((tool, Arguments()))
        elif key and calls and getattr(calls[-1][1], key) is None:
            setattr(calls[-1][1], key, _js_value(literal))
    return calls


def plans_in(request: Payload) -> list[PlanUpdate]:
    """In code mode a plan exists only in the script's source, and is read as far as its steps are literals."""
    if request.name == "update_plan":
        return [whole_plan((decode_part(content_text(request.arguments), OBJECT) or {}).get("plan"), "step")]
    plans: list[list[dict[str, str]]] = []
    is_plan = False
    for tool, key, literal in (
        _PLAN_TOKEN.findall(content_text(request.input)) if b"update_plan" in bytes(request.input) else ()
    ):
        if tool and (is_plan := tool == "update_plan"):
            plans.append([])
        elif key and is_plan:
            if not plans[-1] or key in plans[-1][-1]:
                plans[-1].append({})
            plans[-1][-1][key] = _js_value(literal)
    return [whole_plan(steps, "step") for steps in plans if steps]


def _js_value(literal: str) -> str:
    if literal.isdigit():
        return literal
    decoded = decode_part(literal, _STRING) if literal[0] == '"' else None
    return decoded or _JS_ESCAPE.sub(lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), literal[1:-1])


def usage_between(reply: str, before: TokenUsage, now: TokenUsage, time: str) -> Usage:
    read = now.cached_input_tokens - before.cached_input_tokens
    written = now.cache_write_input_tokens - before.cache_write_input_tokens
    uncached = max(0, now.input_tokens - before.input_tokens - read - written)
    return Usage(reply, uncached, read, written, now.output_tokens - before.output_tokens, timestamp=time)


def patch_changes(patch: str, cwd: str) -> tuple[Change, ...]:
    changes: list[Change] = []
    for action, path in _PATCH_LINE.findall(patch):
        changes.append(Change(resolve(cwd, path.strip()), "deleted" if action == "Delete File" else "edited"))
    return tuple(changes)


def reported_changes(files: dict[str, PatchedFile], cwd: str) -> tuple[Change, ...]:
    changes = []
    for path, file in files.items():
        changes.append(Change(resolve(cwd, path), "deleted" if file.type == "delete" else "edited"))
        if file.move_path:
            changes.append(Change(resolve(cwd, file.move_path)))
    return tuple(changes)
