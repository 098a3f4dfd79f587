"""The record that a witness leaves of one shell. The scripts in `stillgreen/witness/` write it.

Every field ends in a NUL, and every row in one more field, which is the record separator. The opening row has the
shell's name, its folder, the whole text that it was given, and whether subshells are followed.
Each later one is a `Row`.
"""

from msgspec import Struct

_END_OF_ROW = "\x1e\0"


class Mismatch(Exception):
    """A record is torn, or does not fit the command. Nothing in it is then believed."""


class Row(Struct, frozen=True):
    """What the shell knew at one moment."""

    #: Its place in the record.
    number: int
    #: It was written after a pipeline or a list had ended. Otherwise, `text` was about to run.
    is_ending: bool
    process: str
    #: How many subshells deep it was.
    depth: int
    #: `$?`, and the status of each stage of the latest pipeline.
    status: int
    stage_statuses: tuple[int, ...]
    directory: str
    #: In bash, the command. In zsh, the last word of the latest command.
    text: str
    #: The values of the command's loop variables, and of the variables that runners are known to read.
    loop_values: dict[str, str]
    variables: dict[str, str]


class Record(Struct, frozen=True):
    """All that was written down of one shell."""

    shell: str
    directory: str
    #: What the shell was given to run, which may be the agent's command inside a host's own.
    script: str
    #: Without this, what ran in a subshell has no rows.
    follows_subshells: bool
    rows: list[Row]


def read_record(data: bytes) -> Record:
    """Decode a record. Raises Mismatch if it is empty or torn."""
    *rows, rest = data.decode(errors="replace").split(_END_OF_ROW)
    if rest or not rows:
        raise Mismatch
    try:
        shell, directory, script, subshells = _fields(rows[0])
        later = [_row(number, row) for number, row in enumerate(rows[1:])]
    except ValueError:
        raise Mismatch from None
    return Record(shell=shell, directory=directory, script=script, follows_subshells=bool(subshells), rows=later)


def _fields(row: str) -> list[str]:
    return row.split("\0")[:-1]


def _row(number: int, row: str) -> Row:
    kind, process, depth, status, stage_statuses, directory, text, *assignments = _fields(row)
    divider = assignments.index("")
    return Row(
        number=number,
        is_ending=kind == "ended",
        process=process,
        depth=int(depth),
        status=int(status),
        stage_statuses=tuple(map(int, stage_statuses.split())),
        directory=directory,
        text=text,
        loop_values=_values(assignments[:divider]),
        variables=_values(assignments[divider + 1 :]),
    )


def _values(assignments: list[str]) -> dict[str, str]:
    return {name: value for name, _, value in (assignment.partition("=") for assignment in assignments)}
