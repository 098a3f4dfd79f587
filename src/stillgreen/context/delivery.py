"""Pins a session's initial context, hands it to the host, and checks what arrived.

- A session's context is compiled once, at its start, and stored by its digest. Its subagents and forks, and the
  session itself after a compaction, get that same text whatever has happened to the manifest.
- Where a hook can carry only so much, several run side by side, and each carries one part. They cannot talk to each
  other, so each works out the same parts from the journal, and the first alone records the delivery.
- The user's hooks and the project's may both be set up. Only one set answers a given start.
- To send a text is not to know that it arrived. That is recorded apart, from what the host wrote or sent.
"""

import time
from collections.abc import Callable

from msgspec import Struct, json
from msgspec.structs import replace

from stillgreen.context import envelope
from stillgreen.context.manifest import compile_manifest, find_manifest
from stillgreen.context.render import digest_of
from stillgreen.core.events import ContextCompiled, ContextInjected, ContextObserved
from stillgreen.errors import InputError
from stillgreen.hosts.hooking import HOOK_TIMEOUT_SECONDS, HookEvent, Injected, Reply
from stillgreen.hosts.registry import HOSTS, host_of
from stillgreen.live.sync import Tracker, tracking
from stillgreen.store import records
from stillgreen.util.files import write_private
from stillgreen.util.locations import context_mark
from stillgreen.util.text import printable

TOO_FEW_HOOKS = (
    "The initial context was not injected, as it has outgrown the hooks that carry it. "
    "Run `stillgreen init` again, and start a new session."
)
_KNOWN_TO_BE_MISSING = envelope.Seen("", ())

#: Says whether a source of the manifest, given by its name, may go into the context.
Admits = Callable[[str], bool]


class ContextHook(Struct, frozen=True):
    """One of the hooks that carry the context."""

    #: Which part it carries, counted from 1, and how many such hooks there are.
    part: int
    slots: int
    #: Tells the project's hooks from the user's own.
    scope: str


class ContextDelivery(Struct):
    """A context for the model, which may be empty, and `news` about it for the user."""

    text: str = ""
    news: str = ""


class _Pinned(Struct):
    compiled: ContextCompiled
    text: str


def deliver_context(root: str, event: HookEvent, hook: ContextHook, admits: Admits) -> Reply:
    """Return what one hook says to a conversation that may lack the context."""
    channel = HOSTS[event.host].context()
    transcript = channel.transcript_of(event)
    injected = channel.injected(transcript)
    # The record of a compaction may not have been written yet.
    present = None if event.follows_compaction else envelope.reassemble(injected.texts)
    is_first_hook = hook.part == 1
    with tracking(root) as tracker:
        pinned = pin_context(tracker, event.session, _folder_to_compile(event, root), admits, present)
        parts = envelope.split(pinned.text, channel.PART_LIMIT) if pinned.text else []
        if len(parts) > hook.slots:
            return Reply(warning=f"stillgreen: {TOO_FEW_HOOKS}" if is_first_hook else "")
        # Any of the hooks may be the one that compiles and warns, but all of them meet a failure.
        news = printable(pinned.news) if parts or is_first_hook else ""
        if not (parts and _is_due(tracker, event, injected) and _claim_start(tracker, event.session, hook.scope)):
            return Reply(warning=news)
        if is_first_hook:
            sent = ContextInjected(
                transcript=transcript,
                parts=len(parts),
                compactions=injected.compactions,
                agent=event.agent,
                session=event.session,
            )
            tracker.journaled.record(sent)
    is_there_already = present is not None and present.digest == digest_of(pinned.text)
    if is_there_already or hook.part > len(parts):
        return Reply(warning=news)
    return Reply(context=parts[hook.part - 1], warning=news)


def deliver_whole(
    tracker: Tracker, event: HookEvent, admits: Admits, room: int, *, is_start: bool
) -> ContextDelivery | None:
    """Return the context in one part, for an ordinary hook to carry; or None if it is longer than `room`."""
    channel = HOSTS[event.host].context()
    transcript = channel.transcript_of(event)
    injected = channel.injected(transcript)
    present = envelope.reassemble(injected.texts) if is_start else None
    folder = _manifest_folder(event, tracker.journaled.state.root) if is_start else None
    pinned = pin_context(tracker, event.session, folder, admits, present)
    news = printable(pinned.news)
    if not pinned.text:
        return ContextDelivery(news=news)
    (whole,) = envelope.split(pinned.text, None)
    if len(whole) > room:
        return None
    sent = ContextInjected(transcript=transcript, compactions=injected.compactions, session=event.session)
    tracker.journaled.record(sent)
    is_there_already = present is not None and present.digest == digest_of(pinned.text)
    return ContextDelivery("" if is_there_already else whole, news)


def _folder_to_compile(event: HookEvent, root: str) -> str | None:
    """Return the folder whose manifest counts, or None if it is too late in the session to compile one."""
    if event.phase != "session_start" or event.follows_compaction:
        return None
    return _manifest_folder(event, root)


def _manifest_folder(event: HookEvent, root: str) -> str:
    return event.cwd if event.cwd.startswith(root) else root


def _is_due(tracker: Tracker, event: HookEvent, injected: Injected) -> bool:
    """A host may fire no start for a subagent that has compacted. Its next call is then the earliest chance."""
    if event.phase != "before_tool":
        return True
    context = tracker.journaled.seen_by(event.session).session.context
    delivery = context.deliveries.get(event.agent) if context else None
    return injected.compactions > (delivery.sent.compactions if delivery else 0)


def _claim_start(tracker: Tracker, session: str, scope: str) -> bool:
    """Say whether the hooks of `scope` answer this start. The set that comes first keeps it while a hook can run."""
    journal = tracker.journaled.journal
    name = records.CONTEXT_HOOK_SCOPE + session
    if stored := journal.get(name):
        holder, until = json.decode(stored, type=tuple[str, float])
        if holder != scope and time.time() < until:
            return False
    journal.put(name, json.encode((scope, time.time() + HOOK_TIMEOUT_SECONDS)))
    return True


def pin_context(
    tracker: Tracker, session: str, folder: str | None, admits: Admits, present: envelope.Seen | None = None
) -> ContextDelivery:
    """Return the session's context. It is compiled from the manifest for `folder` only if the session has none yet.

    `present` is what the conversation already holds, by which a fork keeps what its parent was given.
    """
    if not tracker.settings.enabled:
        return ContextDelivery()
    known = tracker.journaled.seen_by(session).session.context
    own = _load(tracker, known.compiled.digest) if known else None
    if own:
        return ContextDelivery(own.text)
    if folder is None:
        return ContextDelivery()
    inherited = _load(tracker, present.digest) if present else None
    try:
        pinned = inherited or _compile(folder, admits)
    except InputError as error:
        if not known or known.compiled.failure != str(error):
            tracker.journaled.record(ContextCompiled(failure=str(error), session=session))
        return ContextDelivery(news=f"stillgreen: no initial context was injected. {error}")
    if pinned is None:
        return ContextDelivery()
    news = _first_warnings(tracker, pinned.compiled)
    _store(tracker, pinned)
    tracker.journaled.record(replace(pinned.compiled, session=session))
    return ContextDelivery(pinned.text, news)


def _compile(folder: str, admits: Admits) -> _Pinned | None:
    manifest = find_manifest(folder)
    if manifest is None:
        return None
    made = compile_manifest(manifest, admits)
    return _Pinned(made.as_event(), made.context.text)


def _first_warnings(tracker: Tracker, compiled: ContextCompiled) -> str:
    """The user is warned once about each text, and not in every session that gets it."""
    if not compiled.warnings or tracker.journaled.journal.get(records.CONTEXT + compiled.digest) is not None:
        return ""
    return f"stillgreen: {' '.join(compiled.warnings)}"


def _store(tracker: Tracker, pinned: _Pinned) -> None:
    journal = tracker.journaled.journal
    if journal.writable:
        journal.forget_records(records.CONTEXT, tracker.settings.limits.retention_days)
        journal.put(records.CONTEXT + pinned.compiled.digest, json.encode(pinned))
        write_private(context_mark(tracker.journaled.state.root), b"")


def _load(tracker: Tracker, digest: str) -> _Pinned | None:
    stored = tracker.journaled.journal.get(records.CONTEXT + digest)
    return json.decode(stored, type=_Pinned) if stored else None


def certify_transcripts(tracker: Tracker, session: str, *, again: bool) -> None:
    """Record a hash of what the transcripts say was injected. With `again`, also where that has been done before."""
    context = tracker.journaled.seen_by(session).session.context
    if context is None:
        return
    channel = host_of(session).context()
    for agent, delivery in list(context.deliveries.items()):
        known = delivery.observed
        if not delivery.sent.transcript or (known and not again):
            continue
        seen = _seen_in(channel.injected(delivery.sent.transcript))
        if seen is None or (known and envelope.Seen(known.digest, known.order) == seen):
            continue
        observed = ContextObserved(channel.BOUNDARY, seen.digest, seen.order, agent=agent, session=session)
        tracker.journaled.record(observed)


def _seen_in(injected: Injected) -> envelope.Seen | None:
    """With no record of the context, the host's writing may only lag. After a compaction, the context is gone."""
    seen = envelope.reassemble(injected.texts)
    if seen is None and injected.compactions:
        return _KNOWN_TO_BE_MISSING
    return seen


def certify_request(tracker: Tracker, session: str, system_prompts: list[str], section: str) -> None:
    """Record a hash of the context in a request to the model. A request that lacks it is a mismatch."""
    context = tracker.journaled.seen_by(session).session.context
    if context and context.deliveries:
        seen = envelope.find_section(system_prompts, section) or _KNOWN_TO_BE_MISSING
        boundary = host_of(session).context().BOUNDARY
        tracker.journaled.record(ContextObserved(boundary, seen.digest, seen.order, session=session))
