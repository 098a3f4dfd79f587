"""Keeps a watched worktree's journal up to date, from hooks, transcripts and scans."""
