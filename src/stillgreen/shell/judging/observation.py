"""All that was seen of one execution of a command."""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.shell.host_text import UNFINISHED_NOTICES
from stillgreen.shell.tree import Node
from stillgreen.util.text import strip_escapes

# Of a longer output, only the start and the end are read.
_HEAD_CHARS = 64_000
_TAIL_CHARS = 192_000
_MAX_NOTICE_CHARS = 1000


class Observation(Struct, frozen=True):
    """What a command printed and how it ended. Any new evidence about an execution belongs here, and not in a plan."""

    output: str
    #: The exit status of the whole command, or None if it is not known.
    exit_code: int | None
    #: The end of the output is missing.
    cut: bool = False
    #: Why the command did not run to its end, or "" if nothing says that it did not.
    stopped: str = ""
    #: The host did not start the command at all. `stopped` says so in words.
    refused: bool = False
    #: The host saw the command end, even if it did not say with which status.
    ended: bool = False
    #: The true exit statuses of nodes of the plan, from a witness in the shell; None if there was no witness.
    statuses: dict[Node, int] | None = None

    @property
    def is_complete(self) -> bool:
        """Say whether the command is over, and the end of its output is on record."""
        is_over = self.exit_code is not None or (self.ended and not self.stopped)
        return is_over and not self.cut

    def normalised(self) -> "Observation":
        """Return the observation as the rest of the judge expects it.

        The output is plain text in which every line, the last too, ends in a newline. A host's notice that it gave up
        on the command becomes `stopped`, and a command that was stopped has no exit status.
        """
        text = _plain_text(self.output)
        stopped = self.stopped
        if not stopped and not self.exit_code and _ends_unfinished(text):
            stopped = "the host did not see it to its end"
        return replace(self, output=text, exit_code=None if stopped else self.exit_code, stopped=stopped)


def _plain_text(output: str) -> str:
    if len(output) > _HEAD_CHARS + _TAIL_CHARS:
        output = f"{output[:_HEAD_CHARS]}\n{output[-_TAIL_CHARS:]}"
    output = strip_escapes(output)
    if "\r" in output:
        output = output.replace("\r\n", "\n").replace("\r", "\n")
    return output + "\n"


def _ends_unfinished(text: str) -> bool:
    last_line = text[-_MAX_NOTICE_CHARS:].rstrip().rpartition("\n")[2]
    return last_line.startswith(UNFINISHED_NOTICES)
