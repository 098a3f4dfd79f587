"""Plumbing that knows nothing of agents or checks: text, paths, files, times and processes."""
