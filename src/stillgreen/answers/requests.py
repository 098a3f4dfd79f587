"""Answers a host that asks before each request to its model, as Pi's extension does."""

from collections.abc import Callable

from msgspec import convert, to_builtins

from stillgreen.answers.respond import brief_on_change
from stillgreen.context.delivery import certify_request, pin_context
from stillgreen.context.envelope import section_name
from stillgreen.context.outline import Item
from stillgreen.context.shaping import shape
from stillgreen.core.events import ContextInjected
from stillgreen.core.settings import Settings
from stillgreen.hosts.base import text_field
from stillgreen.hosts.command_hooks import Payload, dict_field
from stillgreen.live.sync import Tracker


def wants(settings: Settings, payload: Payload) -> dict[str, bool]:
    """Which questions are worth asking. With everything off, the host asks none."""
    projects, prunes = settings.enabled and settings.projection.enabled, settings.enabled and settings.pruning.enabled
    places = settings.projection.mode != "on-change"
    return {
        "briefs": projects and not places,
        "shape": prunes or (places and (projects or "projection" in dict_field(payload, "toggles"))),
        "recall": prunes,
        "lease": settings.enabled and settings.lease.enabled,
    }


def _context(tracker: Tracker, session: str, payload: Payload) -> Payload:
    offer = pin_context(tracker, session, text_field(payload, "cwd"))
    if offer.text:
        tracker.journaled.record(ContextInjected(session=session))
    return {"context": offer.text, "section": section_name(offer.text), "warn": offer.news}


def _request(tracker: Tracker, session: str, payload: Payload) -> Payload:
    certify_request(tracker, session, convert(payload["system"], list[str]), text_field(payload, "section"))
    return {}


def _changes(tracker: Tracker, session: str, _: Payload) -> Payload:
    tracker.sync()
    notice = brief_on_change(tracker, session)
    if notice:
        tracker.journaled.record(notice)
    return {"changes": notice.text} if notice else {}


def _shape(tracker: Tracker, session: str, payload: Payload) -> Payload:
    switched_off = dict_field(payload, "toggles").get("projection") is False
    skip_reason = "disabled" if switched_off else "compacting" if payload.get("compacting") else ""
    items, can_recall = convert(payload["items"], list[Item]), payload.get("can_recall") is True
    return dict(to_builtins(shape(tracker, session, items, skip_reason, can_recall=can_recall)))


HANDLERS: dict[object, Callable[[Tracker, str, Payload], Payload]] = {
    "Context": _context,
    "Request": _request,
    "Changes": _changes,
    "Shape": _shape,
}
