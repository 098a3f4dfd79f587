"""Answers the hooks that carry a session's initial context."""

from stillgreen.context.delivery import Admits, ContextDelivery, ContextHook, deliver_context, deliver_whole
from stillgreen.hosts.fields import Json
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.live.sync import Tracker
from stillgreen.live.sync_state import Owed


def answer_with_context(host: str, root: str, payload: Json, part: int, slots: int, hook_scope: str) -> Json:
    """Return the reply of the hook that carries `part`, among `slots` hooks that run side by side."""
    hooks = HOSTS[host].hooks()
    event = hooks.decode(payload)
    reply = deliver_context(root, event, ContextHook(part, slots, hook_scope), ledger_filter(root, event.session))
    return hooks.encode(reply, event)


def owed_context(tracker: Tracker, event: HookEvent, owed: Owed, room: int) -> ContextDelivery:
    """Return the context that a session is owed, and strike that out. One that is too long for `room` stays owed."""
    admits = ledger_filter(tracker.journaled.state.root, event.session)
    delivery = deliver_whole(tracker, event, admits, room, is_start=owed.is_start)
    owed.context = delivery is None
    return delivery or ContextDelivery()


def ledger_filter(root: str, session: str) -> Admits:
    """Return the test that leaves out of a session's context the sources that the ledger has demoted."""

    def admits(source: str) -> bool:
        from stillgreen.ledger.file import LedgerFile
        from stillgreen.ledger.scores import GatePolicy

        return ("injection", source) not in LedgerFile.of_project(root).demoted(GatePolicy(), session)

    return admits
