"""Finds the transitions that ReflexState stored in a Pi session."""

from itertools import chain
from typing import Any

from msgspec import Raw, Struct
from msgspec.json import Decoder

from stillgreen.compat.reflex_state.transitions import is_legacy
from stillgreen.errors import InputError
from stillgreen.hosts import pi
from stillgreen.hosts.pi.tree import active_branch
from stillgreen.hosts.reading import Findings, Transcript
from stillgreen.util.jsonl import OBJECT, decode_part, read_rows


class _Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    custom_type: str = ""
    data: Raw = Raw()


class Stored(Struct):
    """ReflexState's records on one branch of a session, since its last reset."""

    #: The entry that ends the branch.
    leaf: str | None = None
    transitions: list[dict[str, Any]] = []
    was_reset: bool = False

    @property
    def legacy(self) -> bool:
        """Say whether any of them is of version 1."""
        return any(map(is_legacy, self.transitions))

    @property
    def is_usable(self) -> bool:
        """Say whether ReflexState was at work in the session, and its own events can be exported."""
        return bool(self.transitions or self.was_reset) and not self.legacy

    @property
    def config(self) -> Any:
        """Return the settings that ReflexState recorded. There must be a transition."""
        return self.transitions[0].get("config")


def stored_transitions(transcript: Transcript, leaf: str | None) -> Stored:
    """Return the records on the branch that ends at `leaf`, by default the last. Another host's session has none."""
    if transcript.host != pi.NAME:
        return Stored()
    branch = active_branch(transcript.path, leaf)
    stored = Stored(branch.leaf)
    for entry in chain.from_iterable(read_rows(transcript.path, Decoder(_Entry), (), Findings())):
        if entry.type != "custom" or not branch.holds(entry.id):
            continue
        if entry.custom_type == "reflex-state.reset":
            stored = Stored(branch.leaf, was_reset=True)
        elif entry.custom_type == "reflex-state.transition":
            stored.transitions.append(_transition(entry, transcript.path))
    return stored


def _transition(entry: _Entry, path: str) -> dict[str, Any]:
    data = decode_part(entry.data, OBJECT) or {}
    if not (isinstance(data.get("event"), dict) and isinstance(data.get("after"), dict)):
        raise InputError(
            f"{path}: entry {entry.id} is a ReflexState transition with no `event` or `after`. "
            "Use --leaf to stop before it; `stillgreen audit` reads the session without these entries."
        )
    return data
