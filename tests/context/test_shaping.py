"""Pruning a live session's requests."""

from support.hooked import Agent

from stillgreen.context.outline import Item
from stillgreen.context.outputs import Outputs
from stillgreen.context.shaping import shape_request
from stillgreen.core.settings import Pruning, Settings
from stillgreen.live import sync
from stillgreen.store.faults import recent_faults

SETTINGS = Settings(pruning=Pruning(enabled=True))


def long_conversation():
    items = [Item("user", 10, text="Mend it.")]
    for number in range(80):
        items.append(Item("assistant", 10, calls=(f"call{number}",)))
        items.append(Item("tool", 5000, call=f"call{number}", id=f"result{number}"))
    return items


def stubs_for(project, *, can_recall=True):
    shape = shape_request(str(project), SETTINGS, "claude-code:one", long_conversation(), "", can_recall=can_recall)
    return shape.stubs


def test_a_batch_of_stubs_is_recorded_and_holds_for_later_requests(project, agent, monkeypatch):
    agent.prompt("Mend it.")
    assert stubs_for(project, can_recall=False) == {}
    batch = stubs_for(project)
    assert "result0" in batch
    assert "result79" not in batch
    monkeypatch.delattr(Outputs, "take")  # the next request reads no events
    assert stubs_for(project) == batch


def test_hooks_are_answered_while_the_events_are_read_for_a_batch(project, agent, monkeypatch):
    monkeypatch.setattr(sync, "LOCK_SECONDS", 0.2)
    agent.prompt("Mend it.")
    agent.run("pytest -q", instead="echo '1 failed in 0.01s'; exit 1")
    replies = []

    def take_with_a_pause(outputs, event):
        if not replies:
            replies.append(Agent("two").say("All tests pass."))

    monkeypatch.setattr(Outputs, "take", take_with_a_pause)
    assert stubs_for(project)
    assert "failed" in str(replies)
    assert recent_faults() == []
