"""What a hook says back: a brief after compaction and on resume, and the gate's word on a closing message."""

from stillgreen.core.brief import has_news, write_brief
from stillgreen.core.events import AgentEnd, Compaction, Notice, SessionResume, ordinal
from stillgreen.hosts import HOSTS
from stillgreen.hosts.live import Payload
from stillgreen.tracker.live import Tracker, session_key, tracking


def answer(host: str, root: str, posted: str, payload: Payload, *, probe: bool) -> Payload:
    """`posted` is the name under which `payload` was left in the inbox. It is on record before any reply."""
    hooks, session = HOSTS[host].part("hooks"), session_key(host, payload)
    with tracking(root, must_write=True) as tracker:
        tracker.sync()
        notice = None
        if tracker.settings.enabled and payload["hook_event_name"] == "SessionStart":
            notice = _brief(tracker, session, hooks.translate(payload)[0])
        elif tracker.settings.enabled and posted in tracker.memory.closings:
            notice = _gate(tracker, session, tracker.memory.closings[posted])
        if notice:
            notice.session = session
            tracker.book.record(notice)
    if probe:
        return {"stillgreen": "ok"}
    return hooks.reply(notice) if notice else {}


def _brief(tracker: Tracker, session: str, start: SessionResume | Compaction) -> Notice | None:
    state = tracker.book.seen_by(session)
    if (isinstance(start, SessionResume) and start.reason == "startup") or not has_news(state):
        return None
    return Notice("brief", write_brief(state, tracker.settings.limits))


def _gate(tracker: Tracker, session: str, closing: str) -> Notice | None:
    from stillgreen.core.gate import review

    state = tracker.book.seen_by(session)
    if not any(claim.event == closing and claim.flagged for claim in state.claims):
        return None
    message, _ = next(tracker.book.events(ordinal(closing), ordinal(closing)))
    assert isinstance(message, AgentEnd)
    return review(state, message, tracker.settings.gate)
