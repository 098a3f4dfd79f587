"""A long view of a worktree reads a snapshot, and holds up no hook."""

import itertools
import json
import os
import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from threading import Thread, current_thread

import pytest
from support.sessions import DATA

from stillgreen import InputError
from stillgreen.core.events import UserPrompt, ordinal
from stillgreen.core.settings import RetentionLimits
from stillgreen.dashboard.feeds.worktree import WorktreeFeed
from stillgreen.live import sync
from stillgreen.live.journaled_state import JournaledState
from stillgreen.reports.session import report_state
from stillgreen.sources.fold import Fold, fold
from stillgreen.sources.worktrees import current, open_worktree, synced
from stillgreen.store import inbox
from stillgreen.store.journal import FILE, Journal, JournalCopy, identity_of
from stillgreen.store.salvage import recover_journal
from stillgreen.util.locations import worktree_folder

VIEWS = ["export", "progress", "ledger", "history", "stats", "debug"]
#: How long a recovery is given before the test goes on. It needs far less, unless a lock makes it wait.
RIVAL_SECONDS = 0.3


@pytest.fixture
def root(project, agent, monkeypatch):
    """A worktree whose test has failed, in which a hook soon gives up waiting for the journal."""
    monkeypatch.setattr(sync, "LOCK_SECONDS", 0.2)
    agent.prompt("Mend it.")
    agent.run("pytest -q", instead="echo '1 failed in 0.01s'; exit 1")
    return str(project)


def stored_events(root):
    with closing(Journal(worktree_folder(root), write=False, wait=1)) as journal:
        return sum(journal.counts().values())


def refuse_writes(monkeypatch):
    """Permissions do not bind the superuser, so the journal is told that it has none."""
    monkeypatch.setattr(os, "access", lambda path, mode, **_: not mode & os.W_OK)


@pytest.mark.parametrize("view", VIEWS)
def test_hooks_record_and_the_gate_answers_while_a_view_is_in_mid_read(root, agent, run, monkeypatch, view):
    """The view still shows the moment at which it began."""

    exported = Path(root).parent / "out" / "events.jsonl"

    def shown():
        if view == "export":
            run("export", "--out", exported.parent)
            return exported.read_text()
        return run(view, "--json").json

    before = shown()
    count = stored_events(root)
    replies = []
    read = JournalCopy.events

    def read_with_a_pause(*given):
        for row in read(*given):
            yield row
            if not replies:
                agent.prompt("Are you done?")
                replies.append(agent.say("All tests pass."))

    monkeypatch.setattr(JournalCopy, "events", read_with_a_pause)
    assert shown() == before
    assert "failed" in json.dumps(replies)
    assert stored_events(root) >= count + 2


def test_a_snapshot_outlasts_the_expiry_of_its_events(root):
    with open_worktree(root) as source:
        with synced(root) as tracker:
            tracker.journaled.journal.forget(ordinal(tracker.journaled.state.last_event), [])
        assert stored_events(root) == 0
        assert report_state(fold(source)) == report_state(source.journaled.state)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_records_nothing(root, run, view):
    current(root)
    count = stored_events(root)
    run(view)
    assert stored_events(root) == count


def test_a_read_only_store_gives_a_snapshot_with_what_is_still_in_the_inbox(root, agent, run, monkeypatch):
    current(root)
    agent.send("PostToolUse", tool_name="Read", tool_use_id="r", tool_input={"file_path": f"{root}/calc.py"})
    count = stored_events(root)
    waiting = inbox.waiting(worktree_folder(root))
    assert waiting
    refuse_writes(monkeypatch)
    with open_worktree(root) as source:
        events = list(source.events())
        assert len(events) > count
        assert events[-1].id == source.journaled.state.last_event
        assert report_state(fold(source)) == report_state(source.journaled.state)
    for view in VIEWS:
        run(view)
    assert stored_events(root) == count
    assert inbox.waiting(worktree_folder(root)) == waiting


def test_a_journal_of_format_1_is_read_without_being_written(tmp_path):
    store = shutil.copytree(DATA / "formats" / "1", tmp_path / "store")
    before = (store / FILE).read_bytes()
    expected = json.loads((store / "expected.json").read_bytes())
    with closing(Journal(str(store), write=False, wait=1)) as journal:
        rows = journal.rows()
    with closing(JournalCopy(rows)) as copy:
        assert copy.counts() == expected["events"]
        state = JournaledState(copy, "/home/dev/app", RetentionLimits()).state
    assert report_state(state).changed_files == expected["state"]["changed_files"]
    assert (store / FILE).read_bytes() == before


@pytest.fixture
def damaged_store(root):
    """The store of a worktree whose journal has one row that cannot be read."""
    current(root)
    store = Path(worktree_folder(root))
    with closing(sqlite3.connect(store / FILE)) as database, database:
        database.execute("UPDATE events SET body = x'00' WHERE number = 2")
    return store


def copies_set_aside(store):
    return len(list(store.glob("*.damaged-*[0-9]")))


def recovery_of(store):
    """Return a thread that does what another process would, if it had found the present journal damaged."""
    return Thread(target=recover_journal, args=(str(store), identity_of(str(store))))


def test_a_row_that_a_view_finds_damaged_has_the_journal_set_aside(damaged_store, run):
    assert "set aside" in run("stats", status=2).stderr
    assert copies_set_aside(damaged_store) == 1
    run("stats")


@pytest.mark.parametrize("moment", range(1, 6))
def test_a_view_never_blames_the_new_journal_for_the_old_ones_damage(root, damaged_store, monkeypatch, moment):
    """Another process replaces the journal just after the view's first look at the file, or its second, and so on."""
    monkeypatch.setattr(sync, "LOCK_SECONDS", 30)
    rival = recovery_of(damaged_store)
    looks = itertools.count(1)
    real_stat = os.stat

    def stat_and_let_the_rival_in(path, **options):
        found = real_stat(path, **options)
        if path == str(damaged_store / FILE) and current_thread() is not rival and next(looks) == moment:
            rival.start()
            rival.join(RIVAL_SECONDS)
        return found

    with monkeypatch.context() as patch, suppress(InputError):
        patch.setattr(os, "stat", stat_and_let_the_rival_in)
        with open_worktree(root) as source:
            list(source.events())
    if rival.ident:
        rival.join()
    assert copies_set_aside(damaged_store) == 1


def test_what_is_recorded_while_the_journal_is_being_replaced_is_kept(root, damaged_store, agent):
    rival = recovery_of(damaged_store)
    agent.prompt("Meanwhile.")
    with synced(root) as tracker:
        tracker.journaled.record(UserPrompt(text="In mid-transaction."))
        rival.start()
        rival.join(RIVAL_SECONDS)
    rival.join()
    with open_worktree(root) as source:
        prompts = [event.text for event in source.events() if isinstance(event, UserPrompt)]
    assert prompts[-2:] == ["Meanwhile.", "In mid-transaction."]
    assert copies_set_aside(damaged_store) == 1


def test_only_the_latest_events_can_be_asked_for(root):
    with open_worktree(root, latest=2) as source:
        last = ordinal(source.journaled.state.last_event)
        assert [ordinal(event.id) for event in source.events()] == [last - 1, last]


def test_a_session_is_chosen_by_the_start_or_the_end_of_its_id(root):
    assert current(root, "on").state.session_key == "claude-code:one"
    assert current(root, "ne").state.session.goal.text == "Mend it."
    with pytest.raises(InputError, match="No session here"):
        current(root, "two")


def test_a_fold_gives_the_same_whole_and_step_by_step(root):
    """A collector is given each event with the state just after it."""
    goals = []

    def note_goal(event, state):
        if isinstance(event, UserPrompt):
            goals.append(state.session.goal.text)

    with open_worktree(root) as source:
        stepped = Fold(source.start(), source.settings.limits)
        for event in source.events():
            stepped.take(event)
        assert fold(source, note_goal) == stepped.state
    assert goals == ["Mend it."]


@pytest.mark.parametrize("view", [*VIEWS, "lease"])
def test_a_view_compares_the_files_once(root, run, monkeypatch, view):
    syncs = []
    real_sync = sync.Tracker.sync
    monkeypatch.setattr(sync.Tracker, "sync", lambda tracker: syncs.append(real_sync(tracker)))
    run(view)
    assert len(syncs) == 1


def test_hooks_record_while_the_dashboard_reads_a_stream(root, agent, monkeypatch):
    feed = WorktreeFeed.at(worktree_folder(root))
    replies = []
    read = JournaledState.events

    def read_with_a_pause(journaled, *given, **named):
        monkeypatch.setattr(JournaledState, "events", read)
        for row in read(journaled, *given, **named):
            replies.append(agent.say("All tests pass."))
            yield row

    agent.prompt("Are you done?")
    feed.scan()
    monkeypatch.setattr(JournaledState, "events", read_with_a_pause)
    prompts = [event.text for event in feed.conversation(feed.cards[0]) if isinstance(event, UserPrompt)]
    assert prompts == ["Mend it.", "Are you done?"]
    assert "failed" in json.dumps(replies[0])
