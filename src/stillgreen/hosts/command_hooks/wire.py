"""The payloads and replies of command hooks, as far as their hosts agree on them."""

from typing import TYPE_CHECKING

from msgspec import Raw, json

from stillgreen.core.events import Compaction, Event, SessionResume
from stillgreen.core.session_keys import session_key
from stillgreen.hosts import PROBE_EVENT
from stillgreen.hosts.fields import Json, dict_field, text_field
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.util.text import replace_surrogates

if TYPE_CHECKING:
    from stillgreen.hosts import Phase

_MAX_ID_CHARS = 100


def decode_common_fields(host: str, payload: Json, phases: "dict[str, Phase]") -> HookEvent:
    """Read the fields that say who speaks, when and where. The host adds the `events`."""
    name = payload["hook_event_name"]
    source = text_field(payload, "source")
    duration_ms = payload.get("duration_ms")
    return HookEvent(
        host=host,
        name=name,
        phase=phases.get(name, "other"),
        session=session_key(host, _identifier(payload, "session_id")),
        agent=_identifier(payload, "agent_id"),
        cwd=text_field(payload, "cwd"),
        transcript=text_field(payload, "transcript_path"),
        subagent_transcript=text_field(payload, "agent_transcript_path"),
        follows_compaction=source == "compact",
        has_history=source in ("resume", "fork"),
        duration_ms=duration_ms if isinstance(duration_ms, int | float) else None,
    )


def _identifier(payload: Json, key: str) -> str:
    return replace_surrogates(text_field(payload, key)[:_MAX_ID_CHARS])


def start_event(payload: Json) -> Event:
    """Return what the start of a session means, which depends on its source."""
    match payload.get("source"):
        case "compact":
            return Compaction()
        case "resume":
            return SessionResume("resume")
        case "fork":
            return SessionResume("fork")
    return SessionResume("startup")


def as_raw(value: Json) -> Raw:
    """Encode part of a payload again, for code that is shared with a transcript's reader and decodes it itself."""
    return Raw(json.encode(value))


def raw_tool_input(payload: Json) -> Raw:
    """Return the arguments of the call that a payload is about, as a transcript would hold them."""
    return as_raw(dict_field(payload, "tool_input"))


def encode_reply(reply: Reply, event: HookEvent) -> Json:
    """Write a reply to `event` as a command hook prints it."""
    specific: Json = {}
    if reply.context:
        specific["additionalContext"] = reply.context
    if reply.refusal:
        specific["permissionDecision"] = "deny"
        specific["permissionDecisionReason"] = reply.refusal
    encoded: Json = {}
    if specific:
        encoded["hookSpecificOutput"] = {"hookEventName": event.name} | specific
    if reply.block:
        encoded["decision"] = "block"
        encoded["reason"] = reply.block
    # The reason for a refusal goes only to the model, and the user should know it too.
    if for_user := reply.refusal or reply.warning:
        encoded["systemMessage"] = for_user
    return encoded


def probe_payload(root: str) -> Json:
    """Return the payload with which `doctor` tries a hook."""
    return {"hook_event_name": PROBE_EVENT, "cwd": root}


def is_sent_back(prompt: str) -> bool:
    """Say whether a prompt is the gate's reason, which some hosts pass on as if the user had typed it."""
    return prompt.startswith("stillgreen: ")
