"""Opens any record of events, and folds it.

Each kind of record has a module that opens it as an `EventSource`: `transcripts`, `trace_files`, `worktrees` and
`skill_runs`. A report is then `fold(source, *collectors)`, whichever kind it was given. `selection`, `mapping`, `pool`
and `cache` do that for many transcripts at once.

Nothing is imported here, since a cached audit uses this package without loading the reducer or the shell judge.
"""
