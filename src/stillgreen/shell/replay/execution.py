"""Puts a command together with a witness's record of it."""

from msgspec import Struct

from stillgreen.core.settings import Patterns
from stillgreen.shell.definitions import TaskFiles
from stillgreen.shell.judging.status import Facts, endings_for, solve
from stillgreen.shell.planner import plan_tree
from stillgreen.shell.replay import bash, zsh
from stillgreen.shell.replay.matching import rows_of_the_command
from stillgreen.shell.replay.record import Mismatch, Record
from stillgreen.shell.steps import Plan
from stillgreen.shell.syntax import TooComplex, parse
from stillgreen.shell.tree import Node


class Execution(Struct, frozen=True):
    """What one command really did."""

    #: The plan of what ran: loops are unrolled, and each program has its true folder and variables.
    plan: Plan
    #: The true exit statuses, for those of its nodes that have one.
    statuses: dict[Node, int]


def replay(
    record: Record, command: str, exit_code: int | None, patterns: Patterns, task_files: TaskFiles | None = None
) -> Execution | None:
    """Follow a command along its record. Return None if the two disagree, with each other or with `exit_code`."""
    statuses: dict[Node, int] = {}
    try:
        parsed = parse(command)
        if not parsed.understood:
            return None
        if record.shell == "zsh":
            tree = zsh.replay(parsed.tree, rows_of_the_command(record, command), statuses)
        elif bash.has_subshell(parsed.tree) and not record.follows_subshells:
            return None
        else:
            tree = bash.replay(parsed.tree, rows_of_the_command(record, command), statuses)
    except (Mismatch, TooComplex):
        return None
    plan = plan_tree(command, tree, record.directory, patterns, task_files)
    facts = Facts()
    facts.add_statuses(statuses)
    if plan.tree is None or solve(plan.tree, facts, endings_for(exit_code)) is None:
        return None
    return Execution(plan, statuses)
