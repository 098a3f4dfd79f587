"""Keeps a watched worktree's journal up to date, from hooks, transcripts and scans.

`sync.Tracker.sync` is the way in. The payload of a hook after a command goes this way:

1. `posted` takes it from the inbox, and its host decodes it into a call and a result.
2. `hook_events` hands those to `calls`, which has the `Enricher` run the shell judge. That gives the verdict.
3. `changes` journals what the scan found before the result, and `overlap` says which of those files the run ran across.
4. `journaled_state` numbers the result, folds it in with `core.reducer`, and appends it to the journal.
5. `changes` ends the sync with a `Snapshot`. From then on, a change that is undone leaves the check current.

Freshness is not recorded. A reader, such as `reports.status`, syncs again and asks `State.staleness`.
"""
