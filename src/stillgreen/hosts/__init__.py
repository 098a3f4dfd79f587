"""All that is known of each agent program, in a folder for each. `registry` lists them, and `base` says what each has.

This file and each host's `__init__.py` are the fast path: what a hook can tell from a payload at a glance, before it
decides whether to load the engine. Every hook imports those two. One further module would add 1% to the cost of most
hooks, and `re`, `json` or `typing` would double it, so they import nothing else that Python has not loaded already.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any, Literal, Protocol

    Payload = dict[str, Any]
    #: When in a session a hook runs. A turn that is `aborted` ended with an error or was broken off. A `probe` is
    #: what `doctor` sends.
    Phase = Literal[
        "session_start", "prompt", "before_tool", "after_tool", "stop", "aborted", "session_end", "probe", "other"
    ]

    class FastPath(Protocol):
        """The module `hosts/<host>/__init__.py`."""

        def is_payload(self, value: Payload) -> bool:
            """Say whether an object that came on standard input is a hook's payload at all."""

        def glance(self, payload: Payload) -> "Glance | None":
            """Return what decides a hook's course, or None for a payload of another program that runs these hooks."""

        def project_folder(self, payload: Payload) -> str:
            """Return the folder from which the project's root is looked for."""

        def trim(self, payload: Payload, seen: "Glance") -> Payload:
            """Return as much of a payload as is worth leaving in the inbox."""


_KEPT_CHARS = 130_000
_KEPT_ITEMS = 200
_KEPT_DEPTH = 5


class Glance:
    """The few facts of a payload that decide a hook's course."""

    def __init__(
        self, *, phase: "Phase", cwd: str, command: "str | None", is_edit: bool, is_subagent: bool, call: object = None
    ) -> None:
        self.phase = phase
        self.cwd = cwd
        #: None unless the event is about a call of the host's shell.
        self.command = command
        #: The event is about a call that edits files, and a reply to it could carry a brief.
        self.is_edit = is_edit
        self.is_subagent = is_subagent
        #: The tool and its input, in any form that is equal for equal calls.
        self.call = call
        #: These two are for a host that has `reply_room`: the session's id, and whether it may just have compacted.
        self.session = ""
        self.hints_at_compaction = False


def trim_value(value: object, unread: "tuple[str, ...]" = (), depth: int = 0) -> "Any":
    """Cut long texts and lists, and drop what is nested deeply.

    The keys in `unread` are dropped from the objects directly below the payload, such as a tool's input. Deeper down
    the same key may mean something else.
    """
    if isinstance(value, str):
        return _trim_text(value)
    if not isinstance(value, (dict, list)):
        return value
    if depth >= _KEPT_DEPTH:
        return None
    if isinstance(value, list):
        return [trim_value(item, unread, depth + 1) for item in value[:_KEPT_ITEMS]]
    dropped = unread if depth == 1 else ()
    return {key: trim_value(value[key], unread, depth + 1) for key in value if key.isascii() and key not in dropped}


def _trim_text(text: str) -> str:
    if len(text) > 2 * _KEPT_CHARS:
        text = f"{text[:_KEPT_CHARS]}\n{text[-_KEPT_CHARS:]}"
    return text if text.isascii() else text.encode(errors="replace").decode()


# The rest is for hosts whose payloads have the fields that Claude Code's have. `command_hooks` has the remainder
# of that form.

PROBE_EVENT = "StillgreenProbe"
COMMON_PHASES: "dict[str, Phase]" = {
    "SessionStart": "session_start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "before_tool",
    "PostToolUse": "after_tool",
    "Stop": "stop",
    "SessionEnd": "session_end",
    PROBE_EVENT: "probe",
}


def names_its_event(value: "Payload") -> bool:
    """Say whether an object has the one field that every such payload has."""
    return isinstance(value.get("hook_event_name"), str)


def cwd_of(payload: "Payload") -> str:
    """Return the working folder that such a payload names, or else the hook's own."""
    return str(payload.get("cwd") or ".")


def glance_at_common_fields(
    payload: "Payload", phases: "dict[str, Phase]", shell_tools: "tuple[str, ...]", edit_tools: "tuple[str, ...]"
) -> Glance:
    """Glance at such a payload, given the host's names for its events and its tools."""
    tool = payload.get("tool_name")
    tool_input = payload.get("tool_input")
    command = tool_input.get("command") if tool in shell_tools and isinstance(tool_input, dict) else None
    return Glance(
        phase=phases.get(payload["hook_event_name"], "other"),
        cwd=cwd_of(payload),
        command=command if isinstance(command, str) else None,
        is_edit=tool in edit_tools,
        is_subagent="agent_id" in payload,
        call=(tool, tool_input),
    )
