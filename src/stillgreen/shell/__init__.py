"""Turns a command, its output and its exit status into checks, verdicts and changes. Runs nothing."""

from stillgreen.shell.judge import Judgement, judge
from stillgreen.shell.plan import Plan, plan

__all__ = ["Judgement", "Plan", "judge", "plan"]
