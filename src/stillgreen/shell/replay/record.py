"""The record that a witness leaves of one shell. The scripts in `stillgreen/witness/` write it.

Every field ends in a NUL, and every row in one more field, which is the record separator. The opening row has the
shell's name, its folder, the whole text that it was given, whether subshells are followed, and the names of the watched
variables. Each later one is a `Row`, or is empty. In bash, an empty row says that the row before it was written at the
end of a pipeline. In zsh, every row is written at an end, and empty ones part the rows of one `eval` from the next's.
"""

from msgspec import Struct
from msgspec.structs import replace

_END_OF_ROW = "\x1e\0"
_BETWEEN_VALUES = "\x1f"


class Mismatch(Exception):
    """A record is torn, or does not fit the command. Nothing in it is then believed."""


class Row(Struct, frozen=True, kw_only=True):
    """What the shell knew at one moment."""

    #: Its place in the record.
    number: int
    #: It was written after a pipeline or a list had ended. Otherwise, `text` was about to run.
    is_ending: bool
    #: In zsh: it is the earliest row of an `eval`.
    opens_eval: bool = False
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
        shell, directory, script, subshells, names = _fields(rows[0])
        texts = rows[1:]
        later: list[Row] = []
        for before, text, after in zip(["", *texts], texts, [*texts[1:], None], strict=False):
            if text:
                row = _row(len(later), text, names.split(), is_ending=shell == "zsh" or after == "")
                later.append(replace(row, opens_eval=shell == "zsh" and not before))
    except ValueError:
        raise Mismatch from None
    return Record(shell=shell, directory=directory, script=script, follows_subshells=bool(subshells), rows=later)


def _fields(row: str) -> list[str]:
    return row.split("\0")[:-1]


def _row(number: int, row: str, names: list[str], *, is_ending: bool) -> Row:
    process, depth, directory, text, values, *rest = _fields(row)
    divider = rest.index("")
    assignments = (assignment.partition("=") for assignment in rest[:divider])
    status, *stage_statuses = map(int, rest[divider + 1 :])
    variables = zip(names, values.split(_BETWEEN_VALUES), strict=True)
    return Row(
        number=number,
        is_ending=is_ending,
        process=process,
        depth=int(depth),
        status=status,
        stage_statuses=tuple(stage_statuses),
        directory=directory,
        text=text,
        loop_values={name: value for name, _, value in assignments},
        variables={name: value for name, value in variables if value},
    )
