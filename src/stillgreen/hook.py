"""What a host runs for each event: `python -I -S -c "... main(host)"`.

Most events only need recording, and are left in the inbox at little more than the cost of starting Python. So this
module imports only what is built in. The engine is loaded for events that need an answer or a look at the files.
Whatever goes wrong, the exit status is 0.
"""

import os
import sys

from stillgreen.store import inbox
from stillgreen.util.locations import (
    PROJECT_FILE,
    context_mark,
    lease_mark,
    project_root,
    projection_mark,
    worktree_folder,
)

MAX_PAYLOAD_BYTES = 64 << 20
DEADLINE_SECONDS, LEASE_DEADLINE_SECONDS = 12, 615
PROBE = "StillgreenProbe"

_KEPT_CHARS = 130_000
_ANSWERED = ("SessionStart", "Stop", PROBE)
_SHELL_TOOLS = ("Bash", "PowerShell", "bash", "powershell")
_EDIT_TOOLS = ("Edit", "Write", "MultiEdit", "NotebookEdit", "apply_patch")
# Whole files travel in these fields, and nothing reads them.
_BULK = ("content", "old_string", "new_string", "edits", "new_source", "originalFile", "structuredPatch", "file")
_READERS = ("cat", "cd", "echo", "grep", "head", "ls", "nl", "pwd", "rg", "sort", "tail", "wc", "which", "true")
_GIT_READERS = ("status", "diff", "log", "show", "add", "branch")

Payload = dict[str, object]


class _JsonOptions:
    strict, object_hook, object_pairs_hook = False, None, None
    parse_float, parse_int, parse_constant = float, int, float


def main(host: str, home: str = "", part: "tuple[int, int, str] | None" = None, lease: bool = False) -> None:
    """With `part` (which, of how many, and whose), this is one of the hooks that carry the initial context.

    With `lease`, it is the one that holds a write back until the lease is had.
    """
    try:
        _set_deadline(host, LEASE_DEADLINE_SECONDS if lease else DEADLINE_SECONDS)
        if home:
            os.environ.setdefault("STILLGREEN_HOME", home)
        data = sys.stdin.buffer.read(MAX_PAYLOAD_BYTES)
        while sys.stdin.buffer.read(1 << 20):  # a host that cannot finish writing reports an error
            data = b""
        payload = parse(data)
        if reply := carry_context(host, payload, *part) if part else (guard_write if lease else handle)(host, payload):
            from msgspec import json

            os.write(1, json.encode(reply))
    except BaseException as error:
        report_fault(host, error)
    finally:
        os._exit(0)


def parse(data: bytes) -> Payload:
    from _json import make_scanner  # `json` itself imports `re`, which doubles the cost of a hook

    try:
        payload = make_scanner(_JsonOptions)(data.decode("utf-8", "replace").lstrip("\ufeff \t\r\n"), 0)[0]  # type: ignore[arg-type]
    except (StopIteration, ValueError, SystemError):
        payload = None
    if not isinstance(payload, dict) or not isinstance(payload.get("hook_event_name"), str):
        raise ValueError(f"its input is not a hook's payload, or is over {MAX_PAYLOAD_BYTES >> 20} MiB")
    return payload


def handle(host: str, payload: Payload) -> "Payload | None":
    """Record one event, and return what the host should be told; None if the engine was not needed."""
    if _is_off(payload):
        return None
    event = payload["hook_event_name"]
    root = root_of(host, payload)
    store = worktree_folder(root)
    command = _command_of(payload)
    acts = command is not None and not _only_reads(command)
    record: Payload = {"host": host, "payload": _trimmed(payload, command is not None)}
    if acts and event == "PreToolUse":
        record["gone"] = inbox.files_gone(store, root)
    name = inbox.post(store, record)
    may_brief = event == "UserPromptSubmit" or (event == "PostToolUse" and payload.get("tool_name") in _EDIT_TOOLS)
    may_release = event in ("StopFailure", "Interrupt", "SessionEnd") and os.path.exists(lease_mark(root))
    if not (
        event in _ANSWERED
        or may_release
        or (acts and event != "PreToolUse")
        or (may_brief and os.path.exists(projection_mark(root)))
    ):
        return None
    _load_packages()
    from stillgreen.answers.respond import answer

    return answer(host, root, name, payload, probe=event == PROBE)


def carry_context(host: str, payload: Payload, part: int, slots: int, carrier: str) -> "Payload | None":
    root = root_of(host, payload)
    signs = (context_mark(root), f"{root}/{PROJECT_FILE}", f"{root}/.yokodori", f"{payload.get('cwd')}/.yokodori")
    is_main_call = payload["hook_event_name"] == "PreToolUse" and "agent_id" not in payload
    if is_main_call or _is_off(payload) or not any(map(os.path.exists, signs)):
        return None
    _load_packages()
    from stillgreen.context.delivery import deliver_context

    return deliver_context(host, root, payload, part, slots, carrier)


def guard_write(host: str, payload: Payload) -> "Payload | None":
    root, command = root_of(host, payload), _command_of(payload)
    if _is_off(payload) or not os.path.exists(lease_mark(root)) or (command is not None and _only_reads(command)):
        return None
    _load_packages()
    from stillgreen.config import Config
    from stillgreen.hosts.command_hooks import refusal
    from stillgreen.lease.write_lease import acquire

    may_write, text = acquire(host, root, payload, Config().settings(root))
    return refusal(text) if not may_write else {"systemMessage": text} if text else {}


def _is_off(payload: Payload) -> bool:
    """Cursor runs Claude Code's hooks too, with payloads of its own."""
    switches = (os.environ.get("STILLGREEN_DISABLE"), os.environ.get("REFLEX_STATE_DISABLE"))
    return "1" in switches or "cursor_version" in payload


def root_of(host: str, payload: Payload) -> str:
    # Claude Code's `cwd` follows the model's `cd`. It counts only in the worktrees that Claude Code makes.
    cwd = str(payload.get("cwd") or ".")
    is_fixed = host == "claude-code" and "/.claude/worktrees/" not in cwd
    return project_root((is_fixed and os.environ.get("CLAUDE_PROJECT_DIR")) or cwd)


def report_fault(host: str, error: BaseException) -> None:
    _load_packages()
    from stillgreen.store.faults import log_fault
    from stillgreen.util.redact import redact

    log_fault(redact(f"{host} hook: {type(error).__name__}: {error}"))


def _command_of(payload: Payload) -> "str | None":
    given = payload.get("tool_input")
    command = given.get("command") if isinstance(given, dict) and payload.get("tool_name") in _SHELL_TOOLS else None
    return command if isinstance(command, str) else None


def _only_reads(command: str) -> bool:
    """It need only know the plainly harmless. The engine judges the rest."""
    command = command.replace("2>&1", "").replace("2>/dev/null", "")
    if any(mark in command for mark in (">", "`", "$(", "<(")):
        return False
    if ("sed " in command and (" -i" in command or " --in" in command)) or ("sort " in command and " -o" in command):
        return False
    for separator in "&|;":
        command = command.replace(separator, "\n")
    calls = [[*line.split(None, 2), ""] for line in command.split("\n") if line.strip()]
    return all(
        name in _READERS or (name == "git" and verb in _GIT_READERS) or (name, verb) == ("sed", "-n")
        for name, verb, *_ in calls
    )


def _trimmed(value: object, is_shell: bool, depth: int = 0) -> object:
    if isinstance(value, str):
        if len(value) > 2 * _KEPT_CHARS:
            value = f"{value[:_KEPT_CHARS]}\n{value[-_KEPT_CHARS:]}"
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, dict) and depth < 5:
        # A plan's steps have a `content` too, deeper down.
        kept = (key for key in value if key.isascii() and (is_shell or depth != 1 or key not in _BULK))
        return {key: _trimmed(value[key], is_shell, depth + 1) for key in kept}
    if isinstance(value, list) and depth < 5:
        return [_trimmed(item, is_shell, depth + 1) for item in value[:200]]
    return None if isinstance(value, dict | list) else value


def _load_packages() -> None:
    """Python was started without its site packages, which only the engine needs."""
    if sys.flags.no_site and "site" not in sys.modules:
        import gc
        import site

        gc.disable()
        site.main()


def _set_deadline(host: str, seconds: int) -> None:
    import _thread
    import time

    def give_up() -> None:
        time.sleep(seconds)
        report_fault(host, TimeoutError(f"it gave up after {seconds} seconds"))
        os._exit(0)

    _thread.start_new_thread(give_up, ())
