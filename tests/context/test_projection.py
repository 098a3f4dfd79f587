import pytest
from support.hooked import Agent

from stillgreen.context.outline import Item
from stillgreen.context.projection import Placement, place
from stillgreen.context.shaping import project
from stillgreen.core.settings import Projection, RetentionLimits, Settings
from stillgreen.live.sync import tracking

WORDS = {
    "ask": Item("user", text="goal"),
    "other": Item("user", text="unseen"),
    "call": Item("assistant", calls=("1",)),
    "result": Item("tool", call="1"),
    "end": Item("assistant", final=True),
}


@pytest.mark.parametrize(
    ("mode", "messages", "expected"),
    [
        ("append", "ask end ask end ask call result", Placement(0, 6)),
        ("append", "ask call end ask", Placement(0, 3)),
        ("append", "other call result ask", Placement(0, 3)),
        ("append", "compactionSummary call result", "missing_user_prompt"),
        ("append", "ask end other", "missing_user_prompt"),
        ("append", "ask call", "incomplete_exchange"),
        ("append", "ask result", "incomplete_exchange"),
        ("append", "ask call result call result", "incomplete_exchange"),
        ("append", "ask end", "unsupported_placement"),
        ("append", "ask custom", "unsupported_placement"),
        ("current-run", "compactionSummary ask end ask", Placement(0, 3)),
        ("current-run", "ours ask end bashExecution ask end ask", Placement(4, 6)),
        ("current-run", "ask call end ask", "unsafe_boundary"),
        ("current-run", "compactionSummary ask end ask end ask", "unsafe_boundary"),
        ("current-run", "ask custom end ask end ask", "unsafe_boundary"),
        ("current-run", "ask end ask end ask end bashExecution", "unsafe_boundary"),
    ],
)
def test_placement_and_fallbacks(mode, messages, expected):
    """The brief is placed only where the conversation stays whole; otherwise the reason is given."""
    items = [WORDS.get(word) or Item(word) for word in messages.split()]
    assert place(items, Projection(mode=mode), "goal".__eq__) == expected


@pytest.mark.parametrize(
    ("skip_reason", "chars", "writable", "reason"),
    [("compacting", 6000, True, "compacting"), ("", 100, True, "state_block_budget"), ("", 6000, False, "invalid")],
)
def test_a_fallback_leaves_the_request_alone(tmp_path, run, skip_reason, chars, writable, reason):
    Agent().prompt("goal")
    run("status")
    settings = Settings(projection=Projection(True, "append"), limits=RetentionLimits(brief_chars=chars))
    with tracking(str(tmp_path.resolve()), settings=settings) as tracker:
        tracker.journaled.journal.writable = writable
        result = project(tracker, "claude-code:one", [WORDS["ask"]], skip_reason)
    assert (result.target) is None
    assert result.keep_from == 0
    assert (reason in run("debug").stdout) == writable
