"""Puts a command together with a witness's record of it."""

from msgspec import Struct

from stillgreen.core.settings import Patterns
from stillgreen.shell.judging.status import Facts, endings_for, solve
from stillgreen.shell.planner import plan_tree
from stillgreen.shell.replay import bash, zsh
from stillgreen.shell.replay.nodes import simple_commands
from stillgreen.shell.replay.record import Mismatch, Record, Row
from stillgreen.shell.steps import Plan
from stillgreen.shell.syntax import TooComplex, parse
from stillgreen.shell.tree import Node, Simple


class Execution(Struct, frozen=True):
    """What one command really did."""

    #: The plan of what ran: loops are unrolled, and each program has its true folder and variables.
    plan: Plan
    #: The true exit statuses, for those of its nodes that have one.
    statuses: dict[Node, int]


def is_record_of(record: Record, command: str) -> bool:
    """Say whether a shell was given `command`: as it is, or inside an `eval` of its host's."""
    try:
        _hosts_eval(record, command)
    except (Mismatch, TooComplex):
        return False
    return True


def replay(record: Record, command: str, exit_code: int | None, patterns: Patterns) -> Execution | None:
    """Follow a command along its record. Return None if the two disagree, with each other or with `exit_code`."""
    statuses: dict[Node, int] = {}
    try:
        parsed = parse(command)
        if not parsed.understood:
            return None
        if record.shell == "zsh":
            tree = zsh.replay(parsed.tree, record.rows, statuses)
        elif bash.has_subshell(parsed.tree) and not record.follows_subshells:
            return None
        else:
            tree = bash.replay(parsed.tree, _rows_of_the_command(record, command), statuses)
    except (Mismatch, TooComplex):
        return None
    plan = plan_tree(command, tree, record.directory, patterns)
    facts = Facts()
    facts.add_statuses(statuses)
    if plan.tree is None or solve(plan.tree, facts, endings_for(exit_code)) is None:
        return None
    return Execution(plan, statuses)


def _hosts_eval(record: Record, command: str) -> list[Simple]:
    """Return the host's `eval` of the command, and its own commands after that; or nothing, if it has none."""
    if record.script == command:
        return []
    wanted = _words_of(command)
    around = list(simple_commands(parse(record.script).tree))
    for position, each in enumerate(around):
        if each.words[:1] == ["eval"] and _words_of(" ".join(each.words[1:])) == wanted:
            return around[position:]
    raise Mismatch


def _words_of(script: str) -> list[list[str]]:
    """A host may quote a command anew, and redirect its input, so only the words are compared."""
    return [command.words for command in simple_commands(parse(script).tree)]


def _rows_of_the_command(record: Record, command: str) -> list[Row]:
    """Leave out bash's rows of the host's own commands. The one after the `eval` has its statuses collapsed."""
    hosts = _hosts_eval(record, command)
    if not hosts:
        return record.rows
    start = next((row.number for row in record.rows if row.text.startswith("eval ")), None)
    if start is None:
        raise Mismatch
    rows = record.rows[start + 1 :]
    for own in reversed(hosts[1:]):
        if rows and _words_of(rows[-1].text) == [own.words]:
            rows.pop()
    return rows
