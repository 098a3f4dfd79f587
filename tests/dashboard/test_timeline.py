from support.sessions import ClaudeCode

from stillgreen.core.events import event_id, ordinal
from stillgreen.core.settings import Settings
from stillgreen.dashboard import timeline
from stillgreen.dashboard.cards import card_of_recording
from stillgreen.dashboard.pages import moment_of, timeline_of
from stillgreen.hosts.discover import open_recording


def recorded(session):
    return open_recording(str(session.save())), Settings()


def test_green_turns_stale(session):
    folded = timeline_of(*recorded(session.prompt("Go.").fails().edit("a.py").passes().edit("b.py")))
    drawn = folded.drawing(folded.view())
    (_, green, stale) = drawn["lanes"]["test"]
    (_, edit) = drawn["edits"]
    assert [span[1] for span in drawn["lanes"]["test"]] == ["failed", "passed", "stale"]
    assert edit == (stale[0], "b.py")
    assert drawn["advances"] == [(green[0], "`pytest` turned green")]
    assert [tokens // 115 for _, tokens in drawn["spend"]] == [1, 2, 3, 3, 1]


def test_a_bar_names_the_run_that_coloured_it(session):
    """A later pass of something else does not take the place of the failure."""
    session.prompt("Go.").fails().passes("pytest -k other").edit("a.py").passes().edit("b.py")
    folded = timeline_of(*recorded(session))
    red, green, stale = folded.drawing(folded.view())["lanes"]["test"]
    assert (red.command, folded.event_at(ordinal(red.event)).effects[0].verdict) == ("pytest", "failed")
    assert (stale.event, stale.cause) == (green.event, event_id(stale.number))


def test_the_state_as_of_any_event_is_that_of_a_replay(session, monkeypatch):
    monkeypatch.setattr(timeline, "_CHECKPOINT_EVERY", 4)
    session.prompt("Go.").fails().edit("a.py").passes().edit("b.py").say("All tests pass.").prompt("Again.").passes()
    folded = timeline_of(*recorded(session))
    for number, (_, state) in enumerate(folded.states(), 1):
        assert moment_of(folded.as_of(number, ""), text=True) == moment_of(state, text=True)
    assert number == folded.last > 12


def test_a_recording_needs_attention_for_what_its_audit_shows(tmp_path):
    def concerns(session):
        card, _ = card_of_recording(*recorded(session))
        return [concern.title for concern in card.concerns]

    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Go.").fails()
    assert concerns(session) == ["1 blocker"]
    assert concerns(session.edit("a.py").passes().edit("a.py").say("All tests pass.")) == ["1 stale claim"]
    assert concerns(session.prompt("Again.").passes().say("All tests pass.")) == ["1 stale claim"]
