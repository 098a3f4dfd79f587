"""Answers an ordinary hook: brings the journal up to date, and asks each responder what it has to say."""

import os
from contextlib import suppress

from msgspec.structs import replace

from stillgreen.answers.responders import Occasion, gather_notices
from stillgreen.config import TOGGLES, Config
from stillgreen.core.events import ordinal
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.settings import Settings
from stillgreen.hosts.fields import Json
from stillgreen.hosts.hooking import PROBE_REPLY, HookEvent, Reply
from stillgreen.hosts.registry import HOSTS
from stillgreen.live.sync import Tracker, tracking
from stillgreen.store import records
from stillgreen.store.faults import log_fault
from stillgreen.util.files import write_private
from stillgreen.util.locations import lease_mark, main_checkout, owed_mark, projection_mark


def answer(host: str, root: str, payload: Json, posted: str) -> Json:
    """Return the reply to a payload that was left in the inbox as `posted`.

    `payload` is decoded here only to choose the reply. What is recorded is its copy in the inbox, which `Tracker.sync`
    drains in order with all the others, before any reply is made.
    """
    hooks = HOSTS[host].hooks()
    event = hooks.decode(payload)
    if event.phase == "probe":
        with tracking(root, must_write=True) as tracker:
            tracker.sync()
        return PROBE_REPLY
    settings = session_settings(root, event)
    bash_env = _begin_witness(event, settings) if event.phase == "session_start" else ""
    reply = _respond(root, event, posted, settings)
    if event.phase in ("aborted", "session_end"):
        return {}  # nobody is listening
    return hooks.encode(replace(reply, bash_env=bash_env), event)


def session_settings(root: str, event: HookEvent) -> Settings:
    """Return the project's settings, with the switches that the host keeps for the session."""
    toggles = {name: is_on for name, is_on in event.toggles.items() if name in TOGGLES}
    return Config(toggles=toggles).settings(root)


def update_advisor(tracker: Tracker, session: str, since: int, *, afresh: bool) -> bool:
    """Keep the session's advisor in step with its settings, and say whether a worker must be started.

    That is so if there is something to ask about the events after `since`, and no worker to do it.
    """
    if not tracker.settings.jev.enabled:
        tracker.journaled.journal.delete(records.ADVISOR_CURSOR + session)
        return False
    from stillgreen.advisor.worker import schedule_advisor

    return schedule_advisor(tracker, session, since, afresh=afresh)


def _begin_witness(event: HookEvent, settings: Settings) -> str:
    from stillgreen.witness.sessions import begin_session

    try:
        return begin_session(event, is_on=settings.enabled and settings.witness)
    except OSError as error:  # the session goes on without it
        log_fault(f"the witness could not be set up: {error}")
        return ""


def _respond(root: str, event: HookEvent, posted: str, settings: Settings) -> Reply:
    # The gate needs the advisor's word on a closing message, and the worker needs the journal to give it.
    awaits_advisor = event.phase == "stop" and settings.jev.enabled
    is_fresh_start = event.phase == "session_start" and not event.follows_compaction
    with tracking(root, settings=settings, must_write=True) as tracker:
        since = ordinal(tracker.journaled.state.last_event)
        tracker.sync()
        if not settings.enabled or posted in tracker.memory.twins.dropped:
            return Reply()
        needs_worker = update_advisor(tracker, event.session, since, afresh=is_fresh_start)
        reply = Reply() if awaits_advisor else _gather_reply(Occasion(tracker, event, posted))
    if needs_worker:
        from stillgreen.advisor.worker import start_worker

        start_worker(root, event.session)
    if awaits_advisor:
        from stillgreen.advisor.worker import wait_for_worker

        wait_for_worker(root, event.session, settings.jev.deadline_ms)
        with tracking(root, settings=settings, must_write=True) as tracker:
            reply = _gather_reply(Occasion(tracker, event, posted))
    # Such a host has its own switch for projection, and its hooks do not read the mark.
    if not HOSTS[event.host].shapes_requests:
        _keep_mark(projection_mark(root), is_wanted=settings.projection.enabled)
    _keep_mark(lease_mark(root), is_wanted=settings.lease.enabled)
    if settings.lease.enabled:  # a linked worktree may run the main checkout's hooks, whose guard looks there
        _keep_mark(lease_mark(main_checkout(root)), is_wanted=True)
    if HOSTS[event.host].reply_room:
        is_owed = event.session in tracker.memory.owed
        _keep_mark(owed_mark(root, split_session_key(event.session).id), is_wanted=is_owed)
    return reply


def _gather_reply(occasion: Occasion) -> Reply:
    """The responders see to it that no two notices need the same field."""
    texts = {notice.kind: notice.text for notice in gather_notices(occasion)}
    for_model = (occasion.context, texts.get("brief") or texts.get("nudge"))
    return Reply(
        context="\n\n".join(filter(None, for_model)),
        warning=texts.get("warn", ""),
        block=texts.get("block", ""),
    )


def _keep_mark(path: str, *, is_wanted: bool) -> None:
    if is_wanted == os.path.exists(path):
        return
    with suppress(OSError):
        if is_wanted:
            write_private(path, b"")
        else:
            os.unlink(path)
