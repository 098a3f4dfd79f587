"""Where the dashboard's sessions come from: a worktree that is watched, a store of runs, or a transcript."""
