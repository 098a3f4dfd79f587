"""What a hook says back: a brief when one is due, and the gate's word on a closing message."""

import os
from contextlib import suppress

from stillgreen.config import Config
from stillgreen.core.brief import gist, has_news, write_brief
from stillgreen.core.events import AgentEnd, Compaction, Notice, SessionResume, ordinal
from stillgreen.core.settings import Settings
from stillgreen.hosts import HOSTS, pi
from stillgreen.hosts.live import Payload, table
from stillgreen.places import projection_mark, write_private
from stillgreen.tracker.live import Tracker, session_key, tracking

TOGGLES = ("projection", "pruning")


def session_settings(root: str, payload: Payload) -> Settings:
    """A host that keeps a session's switches sends them with each event."""
    toggles = {name: on is True for name, on in table(payload, "toggles").items() if name in TOGGLES}
    return Config(toggles=toggles).settings(root)


def answer(host: str, root: str, posted: str, payload: Payload, *, probe: bool) -> Payload:
    """`posted` is the name under which `payload` was left in the inbox. It is on record before any reply."""
    hooks, session, event = HOSTS[host].part("hooks"), session_key(host, payload), payload["hook_event_name"]
    settings = session_settings(root, payload)
    # Pi asks for these itself, between requests.
    projects = settings.projection.enabled and host != pi.NAME
    with tracking(root, settings=settings, must_write=True) as tracker:
        tracker.sync()
        notice = None
        if probe or not settings.enabled:
            return {"stillgreen": "ok"} if probe else {}
        if event == "SessionStart":
            notice = _brief_at_start(tracker, session, hooks.translate(payload)[0])
        elif event == "Stop":
            _certify(tracker, session)
            closing = tracker.memory.closings.get(posted)
            notice = _gate(tracker, session, closing) if closing else None
        elif projects and "agent_id" not in payload:
            notice = brief_on_change(tracker, session)
        if notice:
            notice.session = session
            tracker.book.record(notice)
    if host != pi.NAME:
        _keep_mark(projection_mark(root), wanted=projects)
    return hooks.reply(notice, event) if notice else {}


def brief_on_change(tracker: Tracker, session: str) -> Notice | None:
    state = tracker.book.seen_by(session)
    if (now := gist(state)) == state.briefed:
        return None
    return Notice("brief", write_brief(state, tracker.settings.limits), (now,), session=session)


def _brief_at_start(tracker: Tracker, session: str, start: SessionResume | Compaction) -> Notice | None:
    state = tracker.book.seen_by(session)
    if (isinstance(start, SessionResume) and start.reason == "startup") or not has_news(state):
        return None
    return Notice("brief", write_brief(state, tracker.settings.limits), (gist(state),))


def _certify(tracker: Tracker, session: str) -> None:
    context = tracker.book.seen_by(session).context
    if context and any(sent.transcript and not sent.observed for sent in context.deliveries.values()):
        from stillgreen.tracker.context import certify_transcripts

        certify_transcripts(tracker, session, again=False)


def _keep_mark(path: str, *, wanted: bool) -> None:
    with suppress(OSError):
        if wanted != os.path.exists(path):
            write_private(path, b"") if wanted else os.unlink(path)


def _gate(tracker: Tracker, session: str, closing: str) -> Notice | None:
    from stillgreen.core.gate import review

    state = tracker.book.seen_by(session)
    if not any(claim.event == closing and claim.flagged for claim in state.claims):
        return None
    message, _ = next(tracker.book.events(ordinal(closing), ordinal(closing)))
    assert isinstance(message, AgentEnd)
    return review(state, message, tracker.settings.gate)
