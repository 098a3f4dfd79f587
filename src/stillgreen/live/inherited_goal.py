"""Finds the goal of a session that we meet in mid-life, such as a fork."""

import os

from msgspec.structs import replace

from stillgreen.core.events import UserPrompt
from stillgreen.core.goal import is_continuation
from stillgreen.core.prompts import goal_among
from stillgreen.core.session_keys import session_key
from stillgreen.errors import InputError
from stillgreen.hosts import recordings
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.live.journaled_state import JournaledState

#: A hook has no time to read a longer transcript.
_MAX_READ_BYTES = 50 << 20


def inherited_goal(journaled: JournaledState, event: HookEvent) -> str | None:
    """Return the goal of the session that this one was forked from, or else that of its own transcript."""
    if parent := HOSTS[event.host].hooks().forked_from(event.transcript):
        goal = journaled.seen_by(session_key(event.host, parent)).session.goal
        if goal:
            return goal.text
    return _goal_of_transcript(event.transcript)


def _goal_of_transcript(path: str) -> str | None:
    if not os.path.isfile(path) or os.path.getsize(path) > _MAX_READ_BYTES:
        return None
    from stillgreen.hosts.discover import open_recording

    try:
        recording = replace(open_recording(path), subagents=[])
    except InputError:
        return None
    events = recordings.read(recording).events
    requests = [event.text for event in events if isinstance(event, UserPrompt) and not is_continuation(event.text)]
    return goal_among(requests) or None
