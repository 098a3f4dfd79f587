"""What a hook says back: a brief when one is due, and the gate's word on a closing message."""

import os
from contextlib import suppress

from stillgreen.config import TOGGLES, Config
from stillgreen.core.brief import has_news, state_digest, write_brief
from stillgreen.core.events import AgentEnd, Compaction, Notice, SessionResume, ordinal
from stillgreen.core.settings import Settings
from stillgreen.hosts import HOSTS
from stillgreen.hosts.command_hooks import Payload, dict_field
from stillgreen.live.sync import ADVISING, Tracker, session_key, tracking
from stillgreen.util.files import write_private
from stillgreen.util.locations import lease_mark, projection_mark
from stillgreen.util.text import printable

_ENDINGS = ("Stop", "StopFailure", "Interrupt", "SessionEnd")


def session_settings(root: str, payload: Payload) -> Settings:
    """A host that keeps a session's switches sends them with each event."""
    toggles = {name: on is True for name, on in dict_field(payload, "toggles").items() if name in TOGGLES}
    return Config(toggles=toggles).settings(root)


def answer(host: str, root: str, posted: str, payload: Payload, *, probe: bool) -> Payload:
    """`posted` is the name under which `payload` was left in the inbox. It is on record before any reply."""
    hooks, session, event = HOSTS[host].part("hooks"), session_key(host, payload), payload["hook_event_name"]
    settings = session_settings(root, payload)
    with tracking(root, settings=settings, must_write=True) as tracker:
        since = ordinal(tracker.journaled.state.last_event)
        tracker.sync()
        if probe or not settings.enabled:
            return {"stillgreen": "ok"} if probe else {}
        is_start = event == "SessionStart" and payload.get("source") != "compact"
        needs_worker = attend_advisor(tracker, session, since, afresh=is_start)
        waits = event == "Stop" and settings.jev.enabled
        notices = [] if waits else _notices(tracker, host, posted, payload)
    if settings.jev.enabled:
        from stillgreen.advisor import worker

        if needs_worker:
            worker.start_worker(root, session)
        if waits:
            worker.wait_for_worker(root, session, settings.jev.deadline_ms)
            with tracking(root, settings=settings, must_write=True) as tracker:
                notices = _notices(tracker, host, posted, payload)
    if not HOSTS[host].shapes_requests:
        _keep_mark(projection_mark(root), wanted=settings.projection.enabled)
    _keep_mark(lease_mark(root), wanted=settings.lease.enabled)
    if event in _ENDINGS[1:]:
        return {}  # nobody is listening
    return {key: value for notice in notices for key, value in hooks.reply(notice, event).items()}


def attend_advisor(tracker: Tracker, session: str, since: int, *, afresh: bool) -> bool:
    """Whether there is something to ask it about the events after `since`, and no worker to do so."""
    if not tracker.settings.jev.enabled:
        tracker.journaled.journal.delete(ADVISING + session)
        return False
    from stillgreen.advisor.worker import schedule_advisor

    return schedule_advisor(tracker, session, since, afresh=afresh)


def _notices(tracker: Tracker, host: str, posted: str, payload: Payload) -> list[Notice]:
    session, event, notice = session_key(host, payload), payload["hook_event_name"], None
    if event == "SessionStart":
        notice = _brief_at_start(tracker, session, HOSTS[host].part("hooks").translate(payload)[0])
    elif event == "Stop":
        _certify(tracker, session)
        closing = tracker.memory.closings.get(posted)
        notice = _gate(tracker, session, closing) if closing else None
    elif (
        tracker.settings.projection.enabled
        and not HOSTS[host].shapes_requests
        and "agent_id" not in payload
        and event not in _ENDINGS
    ):
        notice = brief_on_change(tracker, session)
    notices = [notice] if notice else []
    if tracker.settings.jev.enabled and not (notice and notice.kind == "warn"):
        from stillgreen.advisor.worker import shut_off_notice

        notices += shut_off_notice(tracker, session)
    if event != "SessionStart" and "agent_id" not in payload:
        notices += _loop_notice(tracker, session, {notice.kind for notice in notices}, at_end=event in _ENDINGS)
    if event in _ENDINGS and tracker.settings.lease.enabled and all(notice.kind != "block" for notice in notices):
        from stillgreen.lease.write_lease import release

        release(tracker, session)
    for notice in notices:
        notice.session = session
        tracker.journaled.record(notice)
    return notices


def brief_on_change(tracker: Tracker, session: str) -> Notice | None:
    state = tracker.journaled.seen_by(session)
    if (now := state_digest(state)) == state.session.briefed:
        return None
    return Notice("brief", write_brief(state, tracker.settings.limits), (now,), session=session)


def _brief_at_start(tracker: Tracker, session: str, start: SessionResume | Compaction) -> Notice | None:
    state = tracker.journaled.seen_by(session)
    # A new session is told only of an open task, since it may be the one to carry that on.
    if not (
        state.worktree.tasks if isinstance(start, SessionResume) and start.reason == "startup" else has_news(state)
    ):
        return None
    return Notice("brief", write_brief(state, tracker.settings.limits), (state_digest(state),))


def _loop_notice(tracker: Tracker, session: str, taken: set[str], *, at_end: bool) -> list[Notice]:
    """A reply has room for one text to the user and one to the model, so this may have to wait its turn."""
    state, to_model = tracker.journaled.seen_by(session), tracker.settings.loops == "model" and not at_end
    loop = next((loop for loop in state.session.loops if f"loop {loop.signature}" not in state.session.gated), None)
    if not loop or tracker.settings.loops == "off" or ("brief" if to_model else "warn") in taken:
        return []
    _, call = tracker.journaled.lookup(loop.event) or (None, None)
    what = printable(call.summary)[:200].replace("<", "‹") if call else "one call"
    text = f"stillgreen: `{what}` has given the same result {loop.times} times on the same files."
    return [Notice("nudge" if to_model else "warn", text, (f"loop {loop.signature}",))]


def _certify(tracker: Tracker, session: str) -> None:
    context = tracker.journaled.seen_by(session).session.context
    if context and any(each.sent.transcript and not each.observed for each in context.deliveries.values()):
        from stillgreen.context.delivery import certify_transcripts

        certify_transcripts(tracker, session, again=False)


def _keep_mark(path: str, *, wanted: bool) -> None:
    with suppress(OSError):
        if wanted != os.path.exists(path):
            write_private(path, b"") if wanted else os.unlink(path)


def _gate(tracker: Tracker, session: str, closing: str) -> Notice | None:
    from stillgreen.core.claim_gate import review

    state = tracker.journaled.seen_by(session)
    if not any(claim.event == closing and claim.flagged for claim in state.session.claims):
        return None
    message, _ = next(tracker.journaled.events(ordinal(closing), ordinal(closing)))
    assert isinstance(message, AgentEnd)
    return review(state, message, tracker.settings.gate)
