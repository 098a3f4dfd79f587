"""Codex. Its hooks import this file, which must therefore import nothing."""

NAME = "codex"
