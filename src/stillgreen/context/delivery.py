"""Freezes a session's initial context, hands it to the host, and checks what arrived."""

import time

from msgspec import Struct, json
from msgspec.structs import replace

from stillgreen.context import envelope
from stillgreen.context.manifest import compile_manifest, find_manifest
from stillgreen.context.render import digest_of
from stillgreen.core.events import ContextCompiled, ContextInjected, ContextObserved
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.base import text_field
from stillgreen.hosts.command_hooks import Injected, Payload, context_reply
from stillgreen.hosts.setup import HOOK_TIMEOUT_SECONDS
from stillgreen.ledger.file import LedgerFile
from stillgreen.ledger.scores import GatePolicy
from stillgreen.live.sync import Tracker, session_key, tracking
from stillgreen.util.files import write_private
from stillgreen.util.locations import context_mark

TOO_FEW_HOOKS = (
    "The initial context was not injected, as it has outgrown the hooks that carry it. "
    "Run `stillgreen init` again, and start a new session."
)
_RECORD = "context "


class _Frozen(Struct):
    compiled: ContextCompiled
    text: str


class ContextDelivery(Struct):
    """`text` is for the model, and `news` for the user."""

    text: str = ""
    news: str = ""


def deliver_context(host: str, root: str, payload: Payload, part: int, slots: int, carrier: str) -> Payload:
    """What one of the `slots` command hooks that run side by side says to a conversation that may lack the context.

    `carrier` tells the project's hooks from the user's own, where both are set up.
    """
    hooks, session, event = HOSTS[host].part("hooks"), session_key(host, payload), payload["hook_event_name"]
    agent, transcript, source = text_field(payload, "agent_id"), hooks.transcript_of(payload), payload.get("source")
    found: Injected = hooks.injected(transcript)
    # The record of a compaction may not have been written yet.
    present = envelope.reassemble(found.texts) if source != "compact" else None
    with tracking(root) as tracker:
        may_compile = event == "SessionStart" and source != "compact"
        offer = pin_context(tracker, session, _folder(payload, root) if may_compile else None, present)
        parts = envelope.split(offer.text, hooks.CONTEXT_CAP) if offer.text else []
        # Any of the hooks may be the one that compiles and warns, but all of them meet a failure.
        news = offer.news if parts or part == 1 else ""
        if len(parts) > slots:
            return context_reply(event, "", f"stillgreen: {TOO_FEW_HOOKS}" if part == 1 else "")
        is_due = parts and (event != "PreToolUse" or _compacted_since(tracker, session, agent, found))
        if not (is_due and _is_carrier(tracker, session, carrier)):
            return context_reply(event, "", news)
        if part == 1:
            tracker.journaled.record(
                ContextInjected(transcript, len(parts), found.compactions, agent=agent, session=session)
            )
    is_there = present and present.digest == digest_of(offer.text)
    return context_reply(event, "" if is_there else "".join(parts[part - 1 : part]), news)


def _compacted_since(tracker: Tracker, session: str, agent: str, found: Injected) -> bool:
    """Codex fires no start for a subagent that has compacted, so its next call is the earliest chance."""
    context = tracker.journaled.seen_by(session).session.context
    delivery = context.deliveries.get(agent) if context else None
    return found.compactions > (delivery.sent.compactions if delivery else 0)


def _is_carrier(tracker: Tracker, session: str, carrier: str) -> bool:
    """The set of hooks that came earlier to this start has it."""
    journal, name = tracker.journaled.journal, f"{_RECORD}carrier {session}"
    holder, until = json.decode(journal.get(name) or b'["", 0]', type=tuple[str, float])
    if holder != carrier and time.time() < until:
        return False
    journal.put(name, json.encode((carrier, time.time() + HOOK_TIMEOUT_SECONDS)))
    return True


def pin_context(
    tracker: Tracker, session: str, folder: str | None, present: envelope.Seen | None = None
) -> ContextDelivery:
    """The session's context. It is compiled from the manifest for `folder` only if the session has none yet."""
    if not tracker.settings.enabled:
        return ContextDelivery()
    known = tracker.journaled.seen_by(session).session.context
    if known and (frozen := _thaw(tracker, known.compiled.digest)):
        return ContextDelivery(frozen.text)
    if folder is None:
        return ContextDelivery()
    news = ""
    try:
        # A fork keeps what its parent was given.
        frozen = (present and _thaw(tracker, present.digest)) or _compile(tracker, session, folder)
    except InputError as error:
        failure = ContextCompiled(failure=str(error), session=session)
        if not known or known.compiled.failure != failure.failure:
            tracker.journaled.record(failure)
        return ContextDelivery(news=f"stillgreen: no initial context was injected. {error}")
    if frozen is None:
        return ContextDelivery()
    journal, name = tracker.journaled.journal, _RECORD + frozen.compiled.digest
    if frozen.compiled.warnings and journal.get(name) is None:
        news = f"stillgreen: {' '.join(frozen.compiled.warnings)}"
    if journal.writable:
        journal.forget_records(_RECORD, tracker.settings.limits.retention_days)
        journal.put(name, json.encode(frozen))
        write_private(context_mark(tracker.journaled.state.root), b"")
    tracker.journaled.record(replace(frozen.compiled, session=session))
    return ContextDelivery(frozen.text, news)


def certify_transcripts(tracker: Tracker, session: str, *, again: bool) -> None:
    """Hash what the transcripts say was injected. With `again`, also where that has been done before."""
    hooks, context = HOSTS[session.partition(":")[0]].part("hooks"), tracker.journaled.seen_by(session).session.context
    for agent, delivery in list(context.deliveries.items()) if context else ():
        known = delivery.observed
        if not delivery.sent.transcript or (known and not again):
            continue
        found: Injected = hooks.injected(delivery.sent.transcript)
        # With no record of it, the writing may lag. After a compaction, it is gone.
        seen = envelope.reassemble(found.texts) or (envelope.Seen("", ()) if found.compactions else None)
        if seen and not (known and (known.digest, known.order) == (seen.digest, seen.order)):
            tracker.journaled.record(
                ContextObserved(hooks.BOUNDARY, seen.digest, seen.order, agent=agent, session=session)
            )


def certify_request(tracker: Tracker, session: str, system_prompts: list[str], section: str) -> None:
    """A request was seen, so one that lacks the context is a mismatch."""
    context = tracker.journaled.seen_by(session).session.context
    if context and context.deliveries:
        seen = envelope.find_section(system_prompts, section) or envelope.Seen("", ())
        boundary = HOSTS[session.partition(":")[0]].part("hooks").BOUNDARY
        tracker.journaled.record(ContextObserved(boundary, seen.digest, seen.order, session=session))


def _folder(payload: Payload, root: str) -> str:
    cwd = text_field(payload, "cwd")
    return cwd if cwd.startswith(root) else root


def _compile(tracker: Tracker, session: str, folder: str) -> _Frozen | None:
    manifest = find_manifest(folder)
    if manifest is None:
        return None
    ledger = LedgerFile.of_project(tracker.journaled.state.root)
    made = compile_manifest(manifest, lambda name: ("injection", name) not in ledger.demoted(GatePolicy(), session))
    return _Frozen(made.as_event(), made.context.text)


def _thaw(tracker: Tracker, digest: str) -> _Frozen | None:
    stored = tracker.journaled.journal.get(_RECORD + digest)
    return json.decode(stored, type=_Frozen) if stored else None
