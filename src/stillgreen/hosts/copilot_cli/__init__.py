"""GitHub Copilot CLI, whose entry in the registry is in `host`.

This file is its fast path: see `hosts/__init__.py` for what it may import.
"""

import os

from stillgreen.hosts import PROBE_EVENT, Glance, cwd_of, trim_value

TYPE_CHECKING = False

if TYPE_CHECKING:
    from stillgreen.hosts import Payload, Phase

NAME = "copilot-cli"
#: A payload does not name its event, and is known by the first of these fields that it has.
_EVENTS_BY_FIELD = {
    PROBE_EVENT: PROBE_EVENT,
    "notification_type": "notification",
    "toolResult": "postToolUse",
    "error": "postToolUseFailure",
    "toolName": "preToolUse",
    "stopReason": "agentStop",
    "trigger": "preCompact",
    "prompt": "userPromptSubmitted",
    "agentName": "subagentStart",
    "source": "sessionStart",
}
_PHASES: "dict[str, Phase]" = {
    PROBE_EVENT: "probe",
    "sessionStart": "session_start",
    "userPromptSubmitted": "prompt",
    "preToolUse": "before_tool",
    "postToolUse": "after_tool",
    "agentStop": "stop",
    "sessionEnd": "session_end",
}
SHELL_TOOLS = ("bash", "powershell")
#: These bring the end of a command that is in the background.
WAITING_TOOLS = tuple(f"{verb}_{shell}" for verb in ("read", "write", "stop") for shell in SHELL_TOOLS)
EDIT_TOOLS = ("edit", "create", "apply_patch")
#: Whole files travel in these fields of a tool's arguments and result, and nothing reads them.
_UNREAD = ("file_text", "old_str", "new_str", "textResultForLlm")

project_folder = cwd_of


def home() -> str:
    """Return Copilot CLI's own folder."""
    return os.path.expanduser(os.environ.get("COPILOT_HOME") or "~/.copilot")


def is_payload(value: "Payload") -> bool:
    """Say whether an object is a hook's payload."""
    return "cwd" in value


def event_of(payload: "Payload") -> str:
    """Return the name of a payload's event."""
    if "reason" in payload:  # it may have an error too
        return "sessionEnd"
    return next((event for field, event in _EVENTS_BY_FIELD.items() if field in payload), "")


def phase_of(payload: "Payload") -> "Phase":
    """Return a payload's phase. The prompt and the stop of a subagent are none of the session's."""
    phase = _PHASES.get(event_of(payload), "other")
    return "other" if "agentId" in payload and phase in ("prompt", "stop") else phase


def session_of(payload: "Payload") -> str:
    """Return the session's id. A subagent's payloads have an id of its own in that place."""
    return str(payload.get("parentAgentId") or payload.get("sessionId") or "")


def transcript_of(payload: "Payload") -> str:
    """Return the session's file, which most payloads do not name."""
    usual = os.path.join(home(), "session-state", session_of(payload), "events.jsonl")
    return str(payload.get("transcriptPath") or usual)


def glance(payload: "Payload") -> "Glance | None":
    """Return what decides a hook's course, or None for a payload of VS Code, which runs the same hooks."""
    if not (isinstance(payload.get("timestamp"), int) and "sessionId" in payload):
        return None
    tool = payload.get("toolName")
    arguments = payload.get("toolArgs")
    command = arguments.get("command") if tool in SHELL_TOOLS and isinstance(arguments, dict) else None
    seen = Glance(
        phase=phase_of(payload),
        cwd=cwd_of(payload),
        command=command if isinstance(command, str) else None,
        is_edit=tool in EDIT_TOOLS,
        is_subagent="agentId" in payload,
        call=(tool, arguments),
    )
    seen.session = session_of(payload)
    seen.hints_at_compaction = event_of(payload) == "preCompact"
    return seen


def trim(payload: "Payload", seen: Glance) -> "Payload":
    """Return the payload without the content of files. It is given its transcript, while the environment tells."""
    has_output = seen.command is not None or payload.get("toolName") in WAITING_TOOLS
    trimmed: Payload = trim_value(payload, () if has_output else _UNREAD)
    trimmed["transcriptPath"] = transcript_of(payload)
    return trimmed
