"""How our entries get into a host's settings.

These protocols work on the text of a file. `install/` does the reading and the writing, and keeps each file's encoding.
Wherever there is a `root`, None stands for the user's own settings, which hold for every project.
"""

from typing import Protocol

from msgspec import Struct

from stillgreen.hosts.fields import Json
from stillgreen.util import json_edit
from stillgreen.util.files import read_text

#: A host's record of its projects can be large.
MAX_CONSULTED_BYTES = 256 << 20


class Installer(Protocol):
    """The module `hosts/<host>/install.py`."""

    @property
    def OLDEST_VERSION(self) -> tuple[int, ...]:
        """The first version of the host in which all of our hooks work."""

    @property
    def WRITES_PROGRAM(self) -> bool:
        """Whether the settings file is a program of ours, whose text is of no interest to the user."""

    def home(self) -> str:
        """Return the host's own folder on this machine, whose presence shows that the host is used."""

    def settings_file(self, root: str | None) -> str:
        """Return the file that holds our entries."""

    def add(self, text: str, root: str | None = None, parts: int = 0) -> str:
        """Put our entries in, with room for an initial context of so many `parts`. Raises ValueError.

        A text that has them already is returned as it is.
        """

    def remove(self, text: str) -> str:
        """Take our entries out, and leave all else as it is. Raises ValueError."""

    def approval(self, root: str | None) -> str:
        """Say what the user must still do before the host runs the entries, or return "" if there is nothing."""

    def command(self, text: str) -> list[str] | None:
        """Return the command that the host runs for an ordinary event, or None if the text has none of ours."""

    def context_slots(self, text: str) -> int:
        """Return how many parts of an initial context the entries can carry, or 0 if hooks do not carry it."""

    def probe(self, root: str) -> Json:
        """Return a payload whose phase is `probe`, for `doctor` to send to the command."""

    def shortcomings(self, text: str) -> list[str]:
        """Say what entries that an older version wrote lack, with a sentence for each thing. They still work."""

    def obstacles(self, root: str, path: str, text: str) -> list[str]:
        """Say why the host would not run the entries in the file at `path`, with a sentence for each reason."""


class Sharing(Protocol):
    """A set-up that can be committed. It names no path, and is silent where stillgreen is not installed.

    The host's `Installer` knows these entries for its own, and takes them out.
    """

    def shared_file(self, root: str) -> str:
        """Return the file that holds them, which may be the `Installer`'s too."""

    def add_shared(self, text: str, parts: int = 0) -> str:
        """Put them in, in place of any others of ours. It is like `Installer.add` in all else."""


class Viewpoint(Struct, frozen=True):
    """Where a status line is shown."""

    folder: str
    #: The session's id, or "".
    session: str


class StatusLine(Protocol):
    """The module `hosts/<host>/status_line.py`. The setting is in the file that has our hooks."""

    def rival(self, root: str | None) -> str:
        """Return a settings file that has a status line which ours would replace or hide, or ""."""

    def add(self, text: str) -> str:
        """Put our status line in, unless the text has another. Raises ValueError."""

    def remove(self, text: str) -> str:
        """Take our status line out. Raises ValueError."""

    def viewpoint(self, payload: Json) -> Viewpoint | None:
        """Read what the host sends the command, or return None if `payload` is not that."""


class ServerCommand(Struct, frozen=True):
    """How a client starts our MCP server."""

    program: str
    arguments: list[str]
    environment: dict[str, str]


class McpFormat(Protocol):
    """How a client's file lists its servers. Most use `hosts/mcp_entries.py`."""

    def entry_for(self, server: ServerCommand) -> Json:
        """Return the entry that starts `server`."""

    def is_ours(self, entry: Json) -> bool:
        """Say whether an entry is as some install of ours wrote it, with nothing added by the user."""

    def read_entry(self, path: str, text: str, name: str) -> Json | None:
        """Return the entry of the server called `name`, if there is one. Raises ValueError."""

    def with_entry(self, path: str, text: str, name: str, entry: Json | None) -> str:
        """Return the text with `entry` as the server called `name`; None takes it out. Raises ValueError."""


def consult_json(path: str, *keys: str) -> object:
    """Return the value under `keys` in a JSON file of the host's, or None if it is missing or cannot be read."""
    try:
        document = json_edit.parse(read_text(path, MAX_CONSULTED_BYTES)).value
    except (OSError, ValueError):
        return None
    return value_at(document, *keys)


def value_at(table: object, *keys: str) -> object:
    """Return what is found by following `keys` down through tables, or None if the way ends early."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table
