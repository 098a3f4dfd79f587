"""An opt-in write lease, so that one agent's turn is not disturbed by another's writes in the same checkout."""

import os
import re
import time

from msgspec import DecodeError, Struct, json

from stillgreen.core.events import LeaseAccount, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import text_field
from stillgreen.hosts.command_hooks import Payload
from stillgreen.live.sync import Tracker, session_key, tracking
from stillgreen.util.format import short_id
from stillgreen.util.paths import inside
from stillgreen.util.processes import host_process, start_time
from stillgreen.util.text import printable

_RECORD = "lease"
_OUR_WRAPPER = re.compile(r"\bstillgreen check(?: --if-stale| --kind[ =]\w+)*(?: --)? ")
_RETRY_SECONDS = 0.075
#: A shorter wait is not worth a notice.
_GRACE_SECONDS = 1.0


class Holder(Struct):
    session: str
    pid: int
    born: str | None
    acquired: float
    #: None if it did not have to wait.
    waited: float | None
    last_write: float = 0
    #: Its transcript, and how long that was at the latest write.
    transcript: str = ""
    offset: int = 0


def holder_of(tracker: Tracker) -> Holder | None:
    try:
        return json.decode(tracker.journaled.journal.get(_RECORD) or b"null", type=Holder | None)
    except DecodeError:
        return None


def acquire(host: str, root: str, payload: Payload, settings: Settings) -> tuple[bool, str]:
    """Whether the call may go ahead, and what to say."""
    (call,) = HOSTS[host].part("hooks").translate(payload)
    if not (settings.enabled and settings.lease.enabled and _writes(call, root, settings)):
        return True, ""
    session, began, blocker = session_key(host, payload), time.time(), ""
    while True:
        with tracking(root, settings=settings, must_write=True) as tracker:
            holder, now = holder_of(tracker), time.time()
            if holder and holder.session != session and (why := _forfeit(holder, now, settings.lease.idle_seconds)):
                _close(tracker, holder, now if blocker else _last_active(holder), why)
                holder = None
            if holder is None or holder.session == session:
                pid = host_process()
                holder = holder or Holder(session, pid, start_time(pid), now, now - began if blocker else None)
                holder.pid, holder.born, holder.last_write = pid, start_time(pid), now
                if "agent_id" not in payload or not holder.transcript:
                    holder.transcript = text_field(payload, "transcript_path")
                holder.offset = os.path.getsize(holder.transcript) if os.path.isfile(holder.transcript) else 0
                tracker.journaled.journal.put(_RECORD, json.encode(holder))
                is_news = blocker and now - began > _GRACE_SECONDS
                return True, f"stillgreen: waited {now - began:.0f} s for {blocker}." if is_news else ""
            if not blocker:
                tracker.sync()  # the holder's goal may still be in the inbox
            blocker = describe(tracker, holder)
            if now - began >= settings.lease.wait_seconds:
                waited = int((now - began) * 1000)
                tracker.journaled.record(
                    LeaseAccount(1, int(now - began > _GRACE_SECONDS), waited, ended="gave_up", session=session)
                )
                return False, (
                    f"stillgreen: {blocker} is writing in this checkout, and did not finish within "
                    f"{settings.lease.wait_seconds:g} s. Nothing was changed. Try again later, or tell the user."
                )
        time.sleep(_RETRY_SECONDS)


def release(tracker: Tracker, session: str) -> None:
    if (holder := holder_of(tracker)) and holder.session == session:
        _close(tracker, holder, time.time(), "released")


def living_holder(tracker: Tracker) -> Holder | None:
    holder = holder_of(tracker)
    if holder and (why := _forfeit(holder, time.time(), tracker.settings.lease.idle_seconds)):
        _close(tracker, holder, _last_active(holder), why)
        return None
    return holder


def describe(tracker: Tracker, holder: Holder) -> str:
    host, _, name = holder.session.partition(":")
    goal = tracker.journaled.seen_by(holder.session).session.goal
    doing = f", working on {goal.text[:60]!r}" if goal else ""
    return printable(f"the {host} session {short_id(name)} (process {holder.pid}{doing})")


def _writes(call: ToolCall, root: str, settings: Settings) -> bool:
    """A program that is not known may write. A read, a check alone, or a write elsewhere needs no lease."""
    from stillgreen.shell import plan

    if call.action == "shell":
        planned = plan(_OUR_WRAPPER.sub("", call.command), call.cwd, settings.checks)
        paths = [change.path for change in planned.changes]
    else:
        paths = list(call.paths or [root]) if call.action == "edit" else []
    here, *places = (os.path.realpath(path).replace(os.sep, "/") for path in (root, *paths))
    return any(inside(place, here) or inside(here, place) or "$" in place for place in places)


def _forfeit(holder: Holder, now: float, idle_seconds: float) -> str:
    if holder.born is None or start_time(holder.pid) != holder.born:
        return "died"
    # Esc fires no hook in Claude Code, so only the transcript tells.
    if HOSTS[holder.session.partition(":")[0]].part("hooks").was_interrupted(holder.transcript, holder.offset):
        return "interrupted"
    return "idle" if now - _last_active(holder) > idle_seconds else ""


def _last_active(holder: Holder) -> float:
    return max(holder.last_write, os.path.getmtime(holder.transcript) if os.path.isfile(holder.transcript) else 0)


def _close(tracker: Tracker, holder: Holder, at: float, how: str) -> None:
    waited, held, idle = (
        int(max(0, span) * 1000) for span in (holder.waited or 0, at - holder.acquired, at - holder.last_write)
    )
    tracker.journaled.journal.delete(_RECORD)
    tracker.journaled.record(
        LeaseAccount(
            contended=int(holder.waited is not None),
            reported=int(waited > _GRACE_SECONDS * 1000),
            waited_ms=waited,
            held_ms=held,
            idle_ms=idle,
            ended=how,
            session=holder.session,
        )
    )
