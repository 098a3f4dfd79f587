"""An opt-in write lease, so that one agent's turn is not disturbed by another's writes in the same checkout.

- At most one session holds the lease. The holder is a record in the journal, read and changed only in a transaction.
- A session takes it with the first write of a turn, and gives it up when the turn ends. Its subagents share it.
- A hook may never come, so a waiter also ends a hold whose host has died, was interrupted, or has long been idle.
- A waiter holds no lock while it sleeps, and its call is refused once it has waited long enough.
- Each hold, and each wait that got none, leaves one `LeaseAccount`.
"""

import os
import re
import time

from msgspec import DecodeError, Struct, json

from stillgreen.core.events import LeaseAccount, ToolCall
from stillgreen.core.session_keys import split_session_key
from stillgreen.core.settings import Settings
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.hosts.registry import host_of
from stillgreen.lease.mcp_tools import is_writing_mcp_tool
from stillgreen.live.sync import Tracker, tracking
from stillgreen.store import records
from stillgreen.util.format import short_id
from stillgreen.util.paths import inside
from stillgreen.util.processes import host_process, start_time
from stillgreen.util.text import printable

#: `stillgreen check` only runs the command that follows it.
_OUR_WRAPPER = re.compile(r"\bstillgreen check(?: --if-stale| --kind[ =]\w+)*(?: --)? ")
_RETRY_SECONDS = 0.075
#: A shorter wait is not worth a notice.
_GRACE_SECONDS = 1.0
_SHOWN_GOAL_CHARS = 60


class Holder(Struct, kw_only=True):
    """The session that has the lease, as it is stored."""

    session: str
    #: Its host's process, and when that started.
    pid: int = 0
    born: str | None = None
    acquired: float
    #: In seconds; None if it did not have to wait.
    waited: float | None
    last_write: float = 0
    #: Its transcript, and how long that was at the latest write.
    transcript: str = ""
    offset: int = 0


def acquire(root: str, event: HookEvent, settings: Settings) -> Reply:
    """Wait until the call in `event` may be made. The reply has a refusal if the wait ran out."""
    calls = [call for call in event.events if isinstance(call, ToolCall)]
    is_on = settings.enabled and settings.lease.enabled
    if not (is_on and any(_may_write(call, root, settings) for call in calls)):
        return Reply()
    wait = _Wait(event)
    while True:
        with tracking(root, settings=settings, must_write=True) as tracker:
            reply = wait.try_once(tracker)
        if reply is not None:
            return reply
        time.sleep(_RETRY_SECONDS)


def release(tracker: Tracker, session: str) -> None:
    """Give up the lease, if `session` has it."""
    holder = _stored_holder(tracker)
    if holder and holder.session == session:
        _close(tracker, holder, time.time(), "released")


def living_holder(tracker: Tracker) -> Holder | None:
    """Return the holder of the lease, after ending a hold that has been forfeited."""
    holder = _stored_holder(tracker)
    if holder is None:
        return None
    if reason := _forfeit_reason(tracker, holder, time.time()):
        _close(tracker, holder, _last_active(holder), reason)
        return None
    return holder


def describe(tracker: Tracker, holder: Holder) -> str:
    """Name a holder so that a person or a model can find it."""
    host, session_id = split_session_key(holder.session)
    goal = tracker.journaled.seen_by(holder.session).session.goal
    doing = f", working on {goal.text[:_SHOWN_GOAL_CHARS]!r}" if goal else ""
    return printable(f"the {host} session {short_id(session_id)} (process {holder.pid}{doing})")


class _Wait:
    """One call's wait for the lease."""

    def __init__(self, event: HookEvent) -> None:
        self._event = event
        self._began = time.time()
        #: Describes the session that was last in the way; "" if none has been.
        self._blocker = ""

    def try_once(self, tracker: Tracker) -> Reply | None:
        """Return the reply if the wait is over, one way or the other."""
        now = time.time()
        holder = self._valid_holder(tracker, now)
        if holder is None or holder.session == self._event.session:
            return self._take(tracker, holder, now)
        if not self._blocker:
            tracker.sync()  # the holder's goal may still be in the inbox
        self._blocker = describe(tracker, holder)
        if now - self._began >= tracker.settings.lease.wait_seconds:
            return self._give_up(tracker, now - self._began)
        return None

    def _valid_holder(self, tracker: Tracker, now: float) -> Holder | None:
        holder = _stored_holder(tracker)
        if holder is None or holder.session == self._event.session:
            return holder
        reason = _forfeit_reason(tracker, holder, now)
        if not reason:
            return holder
        # A hold that has kept us waiting lasted until now. Any other was over when its session last did something.
        _close(tracker, holder, now if self._blocker else _last_active(holder), reason)
        return None

    def _take(self, tracker: Tracker, holder: Holder | None, now: float) -> Reply:
        waited = now - self._began if self._blocker else None
        holder = holder or Holder(session=self._event.session, acquired=now, waited=waited)
        holder.pid = host_process()
        holder.born = start_time(holder.pid)
        holder.last_write = now
        if not self._event.agent or not holder.transcript:  # an interruption shows in the main agent's transcript
            holder.transcript = self._event.transcript
        holder.offset = os.path.getsize(holder.transcript) if os.path.isfile(holder.transcript) else 0
        tracker.journaled.journal.put(records.WRITE_LEASE, json.encode(holder))
        if waited is not None and waited > _GRACE_SECONDS:
            return Reply(warning=f"stillgreen: waited {waited:.0f} s for {self._blocker}.")
        return Reply()

    def _give_up(self, tracker: Tracker, waited: float) -> Reply:
        account = LeaseAccount(
            contended=1,
            reported=int(waited > _GRACE_SECONDS),
            waited_ms=_milliseconds(waited),
            ended="gave_up",
            session=self._event.session,
        )
        tracker.journaled.record(account)
        return Reply(
            refusal=f"stillgreen: {self._blocker} is writing in this checkout, and did not finish within "
            f"{tracker.settings.lease.wait_seconds:g} s. Nothing was changed. Try again later, or tell the user."
        )


def _stored_holder(tracker: Tracker) -> Holder | None:
    stored = tracker.journaled.journal.get(records.WRITE_LEASE)
    try:
        return json.decode(stored, type=Holder) if stored else None
    except DecodeError:
        return None


def _may_write(call: ToolCall, root: str, settings: Settings) -> bool:
    """A program or an MCP tool that is not known may write.

    A read, a check alone, or a write elsewhere needs no lease.
    """
    checkout = _real(root)
    for path in map(_real, _written_paths(call, root, settings)):
        has_unknown_variable = "$" in path
        if has_unknown_variable or inside(path, checkout) or inside(checkout, path):
            return True
    return False


def _written_paths(call: ToolCall, root: str, settings: Settings) -> list[str]:
    if call.action == "edit":
        return list(call.paths) or [root]
    if call.action != "shell":
        return [root] if is_writing_mcp_tool(call.tool) else []
    from stillgreen.shell import plan

    planned = plan(_OUR_WRAPPER.sub("", call.command), call.cwd, settings.checks, shell=call.shell)
    return [change.path for change in planned.changes]


def _real(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")


def _forfeit_reason(tracker: Tracker, holder: Holder, now: float) -> str:
    """Return why a hold has ended with no hook to say so, or "" if it stands."""
    if holder.born is None or start_time(holder.pid) != holder.born:
        return "died"
    if host_of(holder.session).hooks().was_interrupted(holder.transcript, holder.offset):
        return "interrupted"
    if now - _last_active(holder) > tracker.settings.lease.idle_seconds:
        return "idle"
    return ""


def _last_active(holder: Holder) -> float:
    transcript_changed = os.path.getmtime(holder.transcript) if os.path.isfile(holder.transcript) else 0
    return max(holder.last_write, transcript_changed)


def _close(tracker: Tracker, holder: Holder, at: float, how: str) -> None:
    waited_ms = _milliseconds(holder.waited or 0)
    account = LeaseAccount(
        contended=int(holder.waited is not None),
        reported=int(waited_ms > _milliseconds(_GRACE_SECONDS)),
        waited_ms=waited_ms,
        held_ms=_milliseconds(at - holder.acquired),
        idle_ms=_milliseconds(at - holder.last_write),
        ended=how,
        session=holder.session,
    )
    tracker.journaled.journal.delete(records.WRITE_LEASE)
    tracker.journaled.record(account)


def _milliseconds(seconds: float) -> int:
    return int(max(0, seconds) * 1000)
