"""What every host provides."""

from collections.abc import Callable, Iterator
from importlib import import_module
from typing import Any

from msgspec import Struct

from stillgreen.core.events import Event
from stillgreen.hosts.fields import text_field as text_field  # SHIM: use hosts.fields
from stillgreen.hosts.reading import Recording as Recording  # SHIM: use hosts.reading
from stillgreen.hosts.reading import Sessions
from stillgreen.hosts.reading import Transcript as Transcript  # SHIM: use hosts.reading


class Host(Struct, frozen=True):
    name: str
    sessions: Callable[[], Sessions]
    #: The variable by which a command can tell that this host's agent ran it.
    session_variable: str = ""
    #: Our extension sees each request there, and asks for the brief itself.
    shapes_requests: bool = False

    def part(self, module: str) -> Any:
        """The host's `hooks`, `install` or `offers` module, loaded only when it is needed."""
        return import_module(f"stillgreen.hosts.{self.name.replace('-', '_')}.{module}")

    def read(self, recording: Recording) -> Iterator[Event]:  # SHIM: use hosts.recordings.read
        from stillgreen.hosts.recordings import read_into

        return read_into(recording)
