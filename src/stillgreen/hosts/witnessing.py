"""The ways in which a host's shells can be made to read the witness. A host names one in its entry in the registry."""

from collections.abc import Callable
from typing import Protocol

from msgspec import Struct


class ByEnvFile(Struct, frozen=True):
    """The hook at a session's start is given a file, whose lines the host runs before each command."""

    #: The variable that names the file.
    variable: str


class ByReply(Struct, frozen=True):
    """An extension of ours sets `BASH_ENV` inside the host, to the value that the reply to a session's start has."""


class BashEnvSettings(Protocol):
    """The module `hosts/<host>/witness.py`. Its functions raise ValueError for a text that cannot be read."""

    def settings_file(self, root: str | None) -> str:
        """Return the file that sets the variables of the host's commands."""

    def bash_env_in(self, text: str) -> str | None:
        """Return the value that such a file gives `BASH_ENV`, if any."""

    def with_bash_env(self, text: str, value: str | None) -> str:
        """Return the text with `BASH_ENV` set to `value`; None takes it out, with all that came with it."""


class BySettings(Struct, frozen=True, kw_only=True):
    """The host's settings give every command a `BASH_ENV`, which `init` points at a file of ours."""

    settings: Callable[[], BashEnvSettings]
    #: The variable in which a command finds the id of its session, as hooks give that.
    session_variable: str
    #: How the script of a shell begins which the host runs only to start the command's own.
    wrapper_start: str


WitnessWay = ByEnvFile | ByReply | BySettings
