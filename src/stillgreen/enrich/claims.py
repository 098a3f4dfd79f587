"""Gives the finder of claims what only the shell planner knows: which quoted commands run checks."""

from stillgreen.core.claims.find import quoted_commands
from stillgreen.core.events import QuotedCheck
from stillgreen.core.settings import Patterns


def quoted_checks(message: str, root: str, patterns: Patterns) -> tuple[QuotedCheck, ...]:
    """Return the checks of the commands that a message quotes where it may claim something."""
    commands = quoted_commands(message)
    if not commands:
        return ()
    from stillgreen.shell import plan  # the hook at the end of a turn is otherwise spared the planner

    return tuple(
        QuotedCheck(command.lower(), step.shown.lower(), check.scope)
        for command in commands
        for step in plan(command, root, patterns).checks
        for check in step.checks
    )
