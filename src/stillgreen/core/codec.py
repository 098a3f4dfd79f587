"""Turns the state into bytes and back, in a format that carries its number.

The state is stored as a checkpoint, as the beginning of a journal whose oldest events have expired, and in exports.
Only the checkpoint can be made again, so whatever was stored must stay readable. Two guards hold that:

- A record refuses a field that it does not know, so a renamed field is an error and never a silent default.
- A test holds the stored shape against the one on file for `FORMAT`, and fails at any change to it.

To change the shape, raise `FORMAT`, and add a step to `_STATE_STEPS` and `_SESSION_STEPS`. A step works on plain
JSON, since the classes that wrote it are gone.
"""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from msgspec import DecodeError, Raw, Struct, convert, json

from stillgreen.core.session import SessionState
from stillgreen.core.state import State
from stillgreen.errors import InputError

FORMAT = 2

Json = dict[str, Any]
Stored = TypeVar("Stored", State, SessionState)


class _Envelope(Struct):
    #: Format 1 had no envelope, and so has neither field.
    format: int = 1
    body: Raw = Raw()


class _Codec(Generic[Stored]):
    def __init__(self, shape: type[Stored], steps: tuple[Callable[[Json], Json], ...]) -> None:
        self._shape: type[Stored] = shape
        self._steps = steps

    def decode(self, data: bytes) -> Stored:
        envelope = json.decode(data, type=_Envelope)
        if envelope.format == FORMAT:
            return json.decode(envelope.body, type=self._shape)
        if envelope.format > FORMAT:
            raise InputError(f"The state is in format {envelope.format}, from a newer stillgreen. Upgrade to use it.")
        fields = json.decode(envelope.body or data)
        try:
            for step in self._steps[max(envelope.format, 1) - 1 :]:
                fields = step(fields)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DecodeError(f"it is not a state of format {envelope.format}: {error!r}") from None
        return convert(fields, self._shape)


def encode(part: State | SessionState) -> bytes:
    """Write a whole state, or one session's part, as JSON."""
    return json.encode(_Envelope(FORMAT, Raw(json.encode(part))))


def decode_state(data: bytes) -> State:
    """Read a state of any released format. Raises DecodeError for other bytes, and InputError for a newer format."""
    state = _Codec(State, _STATE_STEPS).decode(data)
    state.sessions.setdefault(state.session_key, SessionState())
    return state


def decode_session(data: bytes) -> SessionState:
    """Read one session's part, in any released format. Raises as `decode_state` does."""
    return _Codec(SessionState, _SESSION_STEPS).decode(data)


_WORKTREE_FIELDS_1 = (
    "checks blockers closed_blockers open_calls errors programs last_reset fewest_failing tasks last_snapshot".split()
)
#: By a claim's flag, or else by its status.
_ALARMS_1 = {
    "count_mismatch": "wrong_count",
    "fewer_tests": "test_removed",
    "contradicted": "failed",
    "stale": "changed",
    "unsupported": "not_run",
}


def _state_from_1(old: Json) -> Json:
    """Format 1 was flat: the fields of the session that acted last lay among the worktree's."""
    worktree = {name: old.pop(name) for name in _WORKTREE_FIELDS_1 if name in old}
    worktree["scan_incomplete"] = old.pop("blind", False)
    worktree["stashed"] = old.pop("shelf", None)
    worktree["history"] = {"complete_after": old.get("last_event", "")}
    ended = list(worktree.get("checks", {}).values())
    if worktree["stashed"]:
        ended += worktree["stashed"]["checks"].values()
    last_scan = int(worktree.get("last_snapshot", "")[1:] or 0)
    for check in ended:
        _upgrade_check_from_1(check)
        if "overlapped" not in check["run"] or int(check["event"][1:]) < last_scan:
            check["mark"] = 0
    for opened in worktree.get("open_calls", {}).values():
        for check in opened.get("running", []):
            _upgrade_check_from_1(check)

    new = {
        "root": old.pop("root", "."),
        "worktree": worktree,
        "session_key": old.pop("session", ""),
        "last_event": old.pop("last_event", ""),
    }
    sessions = old.pop("parked", {})
    sessions[new["session_key"]] = old
    new["sessions"] = {key: _session_from_1(session) for key, session in sessions.items()}
    return new


def _upgrade_check_from_1(check: Json) -> None:
    """In format 1, each check had its own copy of every change since it ran."""
    drift = check.pop("drift", {})
    baselines = drift.get("baseline", {})
    check["differences"] = {name: [event, baselines.get(name)] for name, event in drift.get("changed", {}).items()}
    check["rewritten"] = drift.get("rewritten")
    check["doubt"] = drift.get("doubt")


def _session_from_1(old: Json) -> Json:
    """Format 1 stored "blocked", which now follows from the blockers. Each of its flagged claims was an alarm."""
    status = old.pop("task_status", "unknown")
    old["work"] = "in_progress" if status == "blocked" else status
    for claim in old.get("claims", []):
        reasons = [*claim.get("flags", []), claim["status"]]
        claim["alarm"] = _ALARMS_1.get(reasons[0])
    return old


#: The step at place N turns format N + 1 into the next.
_STATE_STEPS = (_state_from_1,)
_SESSION_STEPS = (_session_from_1,)
