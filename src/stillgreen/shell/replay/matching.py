"""Finds the agent's command in the script that a shell was given, which may be a host's own."""

from stillgreen.shell.replay.nodes import simple_commands
from stillgreen.shell.replay.record import Mismatch, Record, Row
from stillgreen.shell.syntax import TooComplex, parse
from stillgreen.shell.tree import Simple


def is_record_of(record: Record, command: str) -> bool:
    """Say whether a shell was given `command`: as it is, or inside an `eval` of its host's."""
    try:
        _hosts_eval(record, command)
    except (Mismatch, TooComplex):
        return False
    return True


def rows_of_the_command(record: Record, command: str) -> list[Row]:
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
