"""Claude Code. Its hooks import this file, which must therefore import nothing."""

NAME = "claude-code"
