"""A change to a file is stored once, and every check still knows exactly what differs from what it ran on."""

from hypothesis import given
from hypothesis import strategies as st

from stillgreen.core import codec
from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CallResult, Change, CheckRun, FileChange, Snapshot, event_id, ordinal
from stillgreen.core.reducer import apply
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State


class Worktree:
    """Feeds the reducer what a watched worktree would, and keeps the files' true content beside it."""

    def __init__(self):
        self.state = State(root="/app")
        self.files = {}

    def record(self, event):
        event.id = event_id(ordinal(self.state.last_event) + 1)
        apply(self.state, event, RetentionLimits())

    def write(self, contents):
        changes = [
            Change(f"/app/{name}", before=self.files.get(name, ""), after=content)
            for name, content in contents.items()
            if content != self.files.get(name, "")
        ]
        self.files |= contents
        self.record(FileChange(changes=tuple(changes)))

    def passes(self, name, *, scanned=True):
        scope = Scope("test", "pytest", "/app", names=(name,))
        self.record(CallResult("call", effects=(CheckRun(scope, name, "passed", overlapped=()),)))
        if scanned:
            self.record(Snapshot())

    def content(self):
        return {name: content for name, content in self.files.items() if content}

    def changed(self):
        checks = self.state.worktree.checks.values()
        return {check.run.command: set(self.state.staleness(check, limit=None).changed) for check in checks}


WRITES = st.dictionaries(st.sampled_from(["a.py", "b.py", "c.py"]), st.sampled_from(["", "1", "2"]), min_size=1)


@given(st.lists(WRITES | st.sampled_from("xyz"), max_size=40))
def test_a_check_is_stale_exactly_while_content_differs(steps):
    """Whatever is merged or dropped from the log, and through the codec at every step.

    When the files come back to what a check once passed on, that run is the one that they are compared with.
    """
    worktree = Worktree()
    seen_by = {}
    passes = []
    for step in steps:
        if isinstance(step, str):
            worktree.passes(step)
            passes.append((step, worktree.content()))
        else:
            worktree.write(step)
        seen_by |= {check: content for check, content in passes if content == worktree.content()}
        worktree.state = codec.decode_state(codec.encode(worktree.state))
        differing = {
            check: {name for name, content in worktree.files.items() if content != seen.get(name, "")}
            for check, seen in seen_by.items()
        }
        assert worktree.changed() == differing
        for check in worktree.state.worktree.checks.values():
            assert worktree.state.is_green(check) == (not differing[check.run.command])


def test_a_change_before_the_scan_that_follows_a_check_cannot_be_undone():
    """The earlier digest may be older than the run, so to return to it proves nothing."""
    worktree = Worktree()
    worktree.write({"a.py": "1"})
    worktree.passes("x", scanned=False)
    worktree.write({"a.py": "2"})
    worktree.record(Snapshot())
    worktree.write({"a.py": "1"})
    assert worktree.changed() == {"x": {"a.py"}}


def test_a_switch_of_many_files_is_stored_once_for_all_checks():
    worktree = Worktree()
    for number in range(200):
        worktree.passes(f"test_{number}")
    before = len(codec.encode(worktree.state))
    names = [f"src/module_{number}.py" for number in range(500)]

    worktree.write(dict.fromkeys(names, "0123456789abcdef0123"))
    assert len(codec.encode(worktree.state)) - before < 250 * len(names)
    assert worktree.changed()["test_0"] == set(names)

    worktree.write(dict.fromkeys(names, ""))
    assert worktree.state.worktree.changes.files == {}


def test_the_log_does_not_grow_under_an_old_check():
    """A day of edits and reruns leaves one revision for each check that can tell them apart."""
    worktree = Worktree()
    worktree.passes("old")
    for number in range(100):
        worktree.write({"a.py": str(number)})
        worktree.passes("rerun")
    assert len(worktree.state.worktree.changes.files["/app/a.py"].revisions) <= 2
    assert worktree.changed() == {"old": {"a.py"}, "rerun": set()}
