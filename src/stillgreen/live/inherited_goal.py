"""Finds the goal of a session that we meet in mid-life, such as a fork."""

import os

from stillgreen.core.events import SessionResume, UserPrompt
from stillgreen.core.goal import is_continuation
from stillgreen.core.prompts import goal_among
from stillgreen.core.session_keys import session_key, split_session_key
from stillgreen.hosts import recordings
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.reading import Recording, Transcript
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
    return _goal_of_transcript(event)


def _goal_of_transcript(event: HookEvent) -> str | None:
    if not os.path.isfile(event.transcript):
        return None
    recording = Recording(Transcript(event.transcript, event.host, split_session_key(event.session).id))
    try:
        if recordings.stamp_of(recording).size > _MAX_READ_BYTES:
            return None
    except OSError:
        return None
    requests = []
    for recorded in recordings.read(recording).events:
        if isinstance(recorded, SessionResume) and recorded.goal:
            requests.append(recorded.goal)
        elif isinstance(recorded, UserPrompt) and not is_continuation(recorded.text):
            requests.append(recorded.text)
    return goal_among(requests) or None
