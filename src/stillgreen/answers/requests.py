"""Answers an extension of ours, which can ask before each request to the model and can show a status line."""

from msgspec import convert, to_builtins

from stillgreen.answers.initial_context import ledger_filter
from stillgreen.answers.respond import session_settings, update_advisor
from stillgreen.answers.responders import brief_if_changed
from stillgreen.context.delivery import certify_request, pin_context
from stillgreen.context.envelope import section_name
from stillgreen.context.outline import Item
from stillgreen.context.shaping import shape_request
from stillgreen.core.events import ContextInjected, ordinal
from stillgreen.core.settings import Settings
from stillgreen.hosts.hooking import HookEvent, Reply
from stillgreen.hosts.serving import Answer, AskChanges, AskContext, AskShape, ModelQuestion, RequestSent, Wants
from stillgreen.lease import write_lease
from stillgreen.live.sync import Tracker, tracking


def answer_about_model(root: str, event: HookEvent, question: ModelQuestion) -> Answer:
    """Answer a question about what goes to the model."""
    settings = session_settings(root, event)
    if not settings.enabled:
        return Answer()
    if isinstance(question, AskShape):  # it may take more than one transaction
        return _shape(root, settings, event, question)
    with tracking(root, settings=settings) as tracker:
        match question:
            case AskContext():
                return _initial_context(tracker, root, event)
            case AskChanges():
                return _changes(tracker, event)
            case RequestSent():
                certify_request(tracker, event.session, question.system_prompts, question.section)
                return Answer()


def answer_lease(root: str, event: HookEvent) -> Answer:
    """Wait for the write lease if the call in `event` needs it."""
    return Answer(reply=write_lease.acquire(root, event, session_settings(root, event)))


def apply_toggles(tracker: Tracker, session: str, changed: dict[str, bool]) -> None:
    """Act on switches that the user has just changed, and that the tracker's settings already have."""
    tracker.sync()
    if "jev" in changed:  # nothing from before this moment may be sent
        update_advisor(tracker, session, ordinal(tracker.journaled.state.last_event), afresh=True)


def questions_wanted(settings: Settings, event: HookEvent) -> Wants:
    """Say which questions the extension should ask from here on."""
    projects = settings.enabled and settings.projection.enabled
    prunes = settings.enabled and settings.pruning.enabled
    alters_requests = settings.projection.mode != "on-change"
    # Where the user has switched projection off, each request is still recorded as one that went unaltered.
    records_projection = projects or "projection" in event.toggles
    return Wants(
        briefs=projects and not alters_requests,
        shape=prunes or (alters_requests and records_projection),
        recall=prunes,
        lease=settings.enabled and settings.lease.enabled,
    )


def _initial_context(tracker: Tracker, root: str, event: HookEvent) -> Answer:
    pinned = pin_context(tracker, event.session, event.cwd, ledger_filter(root, event.session))
    if pinned.text:
        tracker.journaled.record(ContextInjected(session=event.session))
    return Answer(context=pinned.text, section=section_name(pinned.text), reply=Reply(warning=pinned.news))


def _changes(tracker: Tracker, event: HookEvent) -> Answer:
    tracker.sync()
    brief = brief_if_changed(tracker, event.session)
    if brief is None:
        return Answer()
    tracker.journaled.record(brief)
    return Answer(changes=brief.text)


def _shape(root: str, settings: Settings, event: HookEvent, question: AskShape) -> Answer:
    skip_reason = ""
    if event.toggles.get("projection") is False:
        skip_reason = "disabled"
    elif question.is_compacting:
        skip_reason = "compacting"
    items = convert(question.outline, list[Item])
    shape = shape_request(root, settings, event.session, items, skip_reason, can_recall=question.can_recall)
    return Answer(shape=to_builtins(shape))
