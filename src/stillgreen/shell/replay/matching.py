"""Finds the agent's command in the script that a shell was given, which may be a host's own."""

from stillgreen.shell.replay.nodes import simple_commands
from stillgreen.shell.replay.record import Mismatch, Record, Row
from stillgreen.shell.syntax import TooComplex, parse
from stillgreen.shell.tree import Simple


def is_record_of(record: Record, command: str) -> bool:
    """Say whether a shell was given `command`: as it is, or inside an `eval` of its host's."""
    try:
        _hosts_commands(record, command)
    except (Mismatch, TooComplex):
        return False
    return True


def rows_of_the_command(record: Record, command: str) -> list[Row]:
    """Leave out the rows of the host's own commands. Raises Mismatch."""
    before, after = _hosts_commands(record, command)
    if record.shell == "zsh":
        starts = [row.number for row in record.rows if row.opens_eval]
        if len(starts) != 1 + sum(map(_is_eval, before)):
            raise Mismatch
        return record.rows[starts[-1] :]
    # bash's rows begin at the `eval`. The row of the command after it has its statuses collapsed, so it is of no use.
    rows = list(record.rows)
    for own in reversed(after):
        if rows and _words_of(rows[-1].text) == [own.words]:
            rows.pop()
    return rows


def _hosts_commands(record: Record, command: str) -> tuple[list[Simple], list[Simple]]:
    """Return the host's own commands before and after its `eval` of the command. Raises Mismatch."""
    if record.script == command:
        return [], []
    wanted = _words_of(command)
    around = list(simple_commands(parse(record.script).tree))
    for position, each in enumerate(around):
        if _is_eval(each) and _words_of(" ".join(each.words[1:])) == wanted:
            return around[:position], around[position + 1 :]
    raise Mismatch


def _is_eval(command: Simple) -> bool:
    return command.words[:1] == ["eval"]


def _words_of(script: str) -> list[list[str]]:
    """A host may quote a command anew, and redirect its input, so only the words are compared."""
    return [command.words for command in simple_commands(parse(script).tree)]
