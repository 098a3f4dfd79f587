"""Turns a command, its output and its exit status into checks, verdicts and changes. Runs nothing."""

from stillgreen.shell.judge import ShellOutcome, judge
from stillgreen.shell.plan import Plan, plan

__all__ = ["Plan", "ShellOutcome", "judge", "plan"]
