"""The features that act on a hook. To add one, write a function and name it in `RESPONDERS`.

A responder is called with the journal up to date, and returns what it has to say. A reply has room for one text to the
model and one to the user, so a later responder looks at what has been said, and waits for another hook if its place is
taken. Each imports its feature only when it has work for it, since imports are most of a hook's cost.
"""

from collections.abc import Callable

from msgspec import Struct

from stillgreen.core.brief import has_news, state_digest, write_brief
from stillgreen.core.events import AgentEnd, Notice, SessionResume, ordinal
from stillgreen.core.session import Loop
from stillgreen.core.state import State
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.live.sync import Tracker
from stillgreen.live.sync_state import KEPT_DEBTS, Owed
from stillgreen.util.locations import may_have_context
from stillgreen.util.recent import remember
from stillgreen.util.text import printable

_SHOWN_CALL_CHARS = 200


class Occasion(Struct):
    """One hook, within one transaction."""

    tracker: Tracker
    event: HookEvent
    #: The name under which its payload was left in the inbox.
    posted: str
    #: What earlier responders have said.
    notices: list[Notice] = []
    #: An initial context for the reply to carry. Only its digest is journalled, so it is no notice.
    context: str = ""

    @property
    def state(self) -> State:
        """Return the state as the hook's session sees it."""
        return self.tracker.journaled.seen_by(self.event.session)

    @property
    def ends_turn(self) -> bool:
        """Say whether the agent has stopped, for whatever reason."""
        return self.event.phase in ("stop", "aborted", "session_end")

    def has_said(self, kind: str) -> bool:
        """Say whether an earlier responder has given a notice of this kind."""
        return any(notice.kind == kind for notice in self.notices)


def gather_notices(occasion: Occasion) -> list[Notice]:
    """Ask each responder in turn, and record what they say."""
    for responder in RESPONDERS:
        occasion.notices += responder(occasion)
    for notice in occasion.notices:
        notice.session = occasion.event.session
        occasion.tracker.journaled.record(notice)
    return occasion.notices


def brief_if_changed(tracker: Tracker, session: str) -> Notice | None:
    """Return a brief if the state has changed since the session was last given one."""
    state = tracker.journaled.seen_by(session)
    digest = state_digest(state)
    if digest == state.session.briefed:
        return None
    return Notice("brief", write_brief(state, tracker.settings.limits), (digest,), session=session)


def _brief_at_start(occasion: Occasion) -> list[Notice]:
    if occasion.event.phase != "session_start" or HOSTS[occasion.event.host].reply_room:
        return []
    return [_brief(occasion)] if _is_brief_due_at_start(occasion) else []


def _is_brief_due_at_start(occasion: Occasion) -> bool:
    is_new = any(isinstance(event, SessionResume) and event.reason == "startup" for event in occasion.event.events)
    # A new session is told only of an open task, since it may be the one to carry that on.
    return bool(occasion.state.worktree.tasks) if is_new else has_news(occasion.state)


def _brief(occasion: Occasion) -> Notice:
    state = occasion.state
    return Notice("brief", write_brief(state, occasion.tracker.settings.limits), (state_digest(state),))


def _give_what_is_owed(occasion: Occasion) -> list[Notice]:
    """Where a start or a compaction cannot be answered, the next reply that has room makes up for it."""
    event = occasion.event
    rooms = HOSTS[event.host].reply_room
    if not rooms or event.agent:
        return []
    debts = occasion.tracker.memory.owed
    if event.phase == "session_start":
        owed = Owed(brief=_is_brief_due_at_start(occasion), context=True, is_start=True)
        remember(debts, event.session, owed, KEPT_DEBTS)
    if event.session not in debts:
        return []
    owed = debts[event.session]
    owed.context = owed.context and may_have_context(occasion.state.root, event.cwd)
    room = rooms.get(event.phase, 0)
    notices = []
    if room and owed.brief:
        owed.brief = False
        notices.append(_brief(occasion))
    if room and owed.context:
        from stillgreen.answers.initial_context import owed_context

        delivery = owed_context(occasion.tracker, event, owed, room - sum(len(each.text) for each in notices))
        occasion.context = delivery.text
        if delivery.news:
            notices.append(Notice("warn", delivery.news))
    if event.phase == "session_end" or not (owed.brief or owed.context):
        del debts[event.session]
    return notices


def _brief_after_change(occasion: Occasion) -> list[Notice]:
    event = occasion.event
    is_mid_turn = event.phase != "session_start" and not occasion.ends_turn
    is_wanted = occasion.tracker.settings.projection.enabled and not HOSTS[event.host].shapes_requests
    if not (is_mid_turn and is_wanted) or event.agent or occasion.has_said("brief"):
        return []
    brief = brief_if_changed(occasion.tracker, event.session)
    return [brief] if brief else []


def _certify_context(occasion: Occasion) -> list[Notice]:
    """By the end of a turn, the transcript shows what was injected at its start."""
    context = occasion.state.session.context
    if occasion.event.phase != "stop" or context is None:
        return []
    if any(delivery.sent.transcript and not delivery.observed for delivery in context.deliveries.values()):
        from stillgreen.context.delivery import certify_transcripts

        certify_transcripts(occasion.tracker, occasion.event.session, again=False)
    return []


def _gate_closing_message(occasion: Occasion) -> list[Notice]:
    tracker = occasion.tracker
    closing = tracker.memory.closings.get(occasion.posted)
    if occasion.event.phase != "stop" or not closing:
        return []
    state = occasion.state
    if not (tracker.settings.require or any(claim.alarm for claim in state.session.claims_at(closing))):
        return []
    from stillgreen.core.claim_gate import review
    from stillgreen.core.done_gate import review_work

    message, _ = next(tracker.journaled.events(ordinal(closing), ordinal(closing)))
    assert isinstance(message, AgentEnd)
    of_claims = review(state, message, tracker.settings.gate)
    of_work = review_work(state, message, tracker.settings)
    if of_claims and of_work:
        # They are most often about one check. The claim's notice says more, and neither comes again for these files.
        return [Notice(of_claims.kind, of_claims.text, of_claims.keys + of_work.keys)]
    return [notice for notice in (of_claims, of_work) if notice]


def _tell_of_advisor_shut_off(occasion: Occasion) -> list[Notice]:
    if not occasion.tracker.settings.jev.enabled or occasion.has_said("warn"):
        return []
    from stillgreen.advisor.worker import shut_off_notice

    return shut_off_notice(occasion.tracker, occasion.event.session)


def _hint_at_loop(occasion: Occasion) -> list[Notice]:
    mode = occasion.tracker.settings.loops
    if mode == "off" or occasion.event.phase == "session_start" or occasion.event.agent:
        return []
    session = occasion.state.session
    loop = next((loop for loop in session.loops if _loop_key(loop) not in session.gated), None)
    is_for_model = mode == "model" and not occasion.ends_turn
    if loop is None or occasion.has_said("brief" if is_for_model else "warn"):
        return []
    _, call = occasion.tracker.journaled.lookup(loop.event) or (None, None)
    # The command is data, and must not be able to open a tag in the model's context.
    what = printable(call.summary)[:_SHOWN_CALL_CHARS].replace("<", "‹") if call else "one call"
    text = f"stillgreen: `{what}` has given the same result {loop.times} times on the same files."
    return [Notice("nudge" if is_for_model else "warn", text, (_loop_key(loop),))]


def _loop_key(loop: Loop) -> str:
    return f"loop {loop.signature}"


def _release_write_lease(occasion: Occasion) -> list[Notice]:
    """A turn that is sent back goes on, and keeps the lease."""
    if occasion.ends_turn and occasion.tracker.settings.lease.enabled and not occasion.has_said("block"):
        from stillgreen.lease.write_lease import release

        release(occasion.tracker, occasion.event.session)
    return []


#: In the order of their claim on the reply.
RESPONDERS: tuple[Callable[[Occasion], list[Notice]], ...] = (
    _brief_at_start,
    _give_what_is_owed,
    _brief_after_change,
    _certify_context,
    _gate_closing_message,
    _tell_of_advisor_shut_off,
    _hint_at_loop,
    _release_write_lease,
)
