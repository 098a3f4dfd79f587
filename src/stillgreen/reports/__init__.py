"""Folds over a session's events that answer a question."""
