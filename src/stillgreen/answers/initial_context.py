"""Answers the hooks that carry a session's initial context."""

from stillgreen.context.delivery import Admits, ContextHook, deliver_context
from stillgreen.hosts.fields import Json
from stillgreen.hosts.registry import HOSTS


def answer_with_context(host: str, root: str, payload: Json, part: int, slots: int, hook_scope: str) -> Json:
    """Return the reply of the hook that carries `part`, among `slots` hooks that run side by side."""
    hooks = HOSTS[host].hooks()
    event = hooks.decode(payload)
    reply = deliver_context(root, event, ContextHook(part, slots, hook_scope), ledger_filter(root, event.session))
    return hooks.encode(reply, event)


def ledger_filter(root: str, session: str) -> Admits:
    """Return the test that leaves out of a session's context the sources that the ledger has demoted."""

    def admits(source: str) -> bool:
        from stillgreen.ledger.file import LedgerFile
        from stillgreen.ledger.scores import GatePolicy

        return ("injection", source) not in LedgerFile.of_project(root).demoted(GatePolicy(), session)

    return admits
