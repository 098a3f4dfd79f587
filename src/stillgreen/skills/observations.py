"""An observation that is too large for its run goes to an artifact, which the model reads with a built-in tool."""

from collections.abc import Iterable
from typing import Any

from msgspec import json

from stillgreen.core.skill_runs import Observation, Origin
from stillgreen.core.state_patch import Json
from stillgreen.skills.definition import Tool, ToolResult
from stillgreen.store.runs.artifacts import DEFAULT_WINDOW_CHARS, MAX_ARTIFACT_BYTES, SHORT_ID_CHARS, ArtifactTable
from stillgreen.util.redact import excerpt

READ_ARTIFACT = "read_artifact"
#: Of a text that is too large even for an artifact, this much of each end is kept.
_KEPT_END_CHARS = MAX_ARTIFACT_BYTES // 10
_MAX_SHOWN_END_CHARS = 1500
#: What the stand-in takes without its excerpt.
_STAND_IN_BYTES = 230
#: What one character can take in JSON, as the escape \u0000.
_WORST_CHAR_BYTES = 6


def set_aside(artifacts: ArtifactTable, observation: Any, *, room: int, run_id: str, origin: Origin) -> Json:
    """Store an observation, and return a stand-in of at most `room` bytes: its ends, and the way to read the rest."""
    encoded = json.encode(observation)
    text = observation if isinstance(observation, str) else encoded.decode()
    kept = text if len(encoded) <= MAX_ARTIFACT_BYTES else excerpt(text, _KEPT_END_CHARS, _KEPT_END_CHARS)
    if not kept.strip():
        kept = "(blank)"
    artifact_id = artifacts.put(kept, label="a large observation", run=run_id, origin=origin, keep_exact=True)
    end_chars = min(_MAX_SHOWN_END_CHARS, (room - _STAND_IN_BYTES) // (2 * _WORST_CHAR_BYTES))
    return {
        "too_large": len(encoded),
        "excerpt": excerpt(text, max(end_chars, 1), end_chars),
        "read_with": {"name": READ_ARTIFACT, "arguments": {"id": artifact_id[:SHORT_ID_CHARS], "offset": 0}},
    }


def may_need_reader(observations: Iterable[Observation]) -> bool:
    """Say whether one of these observations was set aside, or is a part of one that was."""
    for seen in observations:
        if isinstance(seen.value, dict) and "read_with" in seen.value:
            return True
        if seen.action and seen.action["name"] == READ_ARTIFACT:
            return True
    return False


def artifact_reader(artifacts: ArtifactTable) -> Tool:
    """Make the tool that reads what was set aside, as it was before redaction."""

    def read(arguments: Json, _operation_id: str) -> ToolResult:
        offset = arguments.get("offset", 0)
        length = arguments.get("length", DEFAULT_WINDOW_CHARS)
        window = artifacts.window(arguments["id"], offset, length, exact=True)
        return ToolResult(True, {key: window[key] for key in ("text", "next_offset", "total")})

    schema = {
        "type": "object",
        "properties": {"id": {"type": "string"}, "offset": {"type": "integer"}, "length": {"type": "integer"}},
        "required": ["id"],
    }
    return Tool(READ_ARTIFACT, "Read part of an observation that was too large.", schema, read, effect="read")
