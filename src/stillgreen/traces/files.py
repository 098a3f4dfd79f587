"""The files of a trace, which `export` writes and `replay` reads. Their names are ReflexState's."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from types import TracebackType
from typing import IO, Any, Self

from msgspec import json

from stillgreen.core.events import Event
from stillgreen.core.reducer import apply
from stillgreen.core.settings import RetentionLimits
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.reports.session import report_state
from stillgreen.util.json_diff import diff
from stillgreen.util.jsonl import BAD_JSON, MAX_LINE_BYTES, TOO_LONG, read_lines, repair_json

#: The version of our own events and transitions. `formatVersion`, beside it, is ReflexState's.
TRACE_FORMAT = 1
EVENTS, TRANSITIONS, META = "events.jsonl", "transitions.jsonl", "trace_meta.json"

Json = dict[str, Any]


class Recorder:
    """Folds events, and says what each one changed."""

    def __init__(self, start: State, limits: RetentionLimits) -> None:
        self.state = start
        self._limits = limits
        self.shown = self._show()

    def transition(self, event: Event) -> Json:
        apply(self.state, event, self._limits)
        before, self.shown = self.shown, self._show()
        return {
            "id": f"T{event.id.removeprefix('E')}",
            "timestamp": event.timestamp,
            "event": event,
            "changes": diff(before, self.shown),
        }

    def _show(self) -> Json:
        shown: Json = json.decode(json.encode(report_state(self.state)))
        return shown


def read_objects(path: str) -> Iterator[tuple[str, Json]]:
    """Each line of a trace file with its place. Unlike in a transcript, a bad line here is an error."""
    try:
        for number, line in enumerate(read_lines(path), 1):
            if not line.strip():
                continue
            try:
                yield f"{path}, line {number},", json.decode(repair_json(line), type=Json)
            except BAD_JSON as error:
                cause = f"is over {MAX_LINE_BYTES >> 20} MiB" if line == TOO_LONG else f"is not a JSON object ({error})"
                raise InputError(f"{path}, line {number}, {cause}. Export the session again.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}.") from None


class Output:
    """A folder of owner-only files, none of which replaces an older one until all are complete."""

    def __init__(self, folder: str, names: Iterable[str], inputs: Iterable[str | None]) -> None:
        self._folder = folder
        self._paths = {name: os.path.join(folder, name) for name in names}
        self._files: dict[str, IO[bytes]] = {}
        self._stack = ExitStack()
        for given in inputs:
            for path in self._paths.values():
                if given and os.path.exists(given) and os.path.exists(path) and os.path.samefile(given, path):
                    raise InputError(
                        f"Writing to {folder} would overwrite the input {given}. Choose another folder with --out."
                    )

    def __enter__(self) -> Self:
        try:
            os.makedirs(self._folder, 0o700, exist_ok=True)
            for name, path in self._paths.items():
                descriptor = os.open(
                    f"{path}.part", os.O_WRONLY | os.O_CREAT | os.O_TRUNC | getattr(os, "O_BINARY", 0), 0o600
                )
                self._files[name] = self._stack.enter_context(os.fdopen(descriptor, "wb"))
        except OSError as error:
            self.__exit__(type(error), error, None)
        return self

    def line(self, name: str, value: object) -> None:
        self._files[name].write(json.encode(value) + b"\n")

    def document(self, name: str, value: object) -> None:
        self._files[name].write(json.format(json.encode(value)) + b"\n")

    def text(self, name: str, text: str) -> None:
        self._files[name].write(text.encode())

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        try:
            self._stack.close()
            for path in self._paths.values() if error is None else ():
                os.replace(f"{path}.part", path)
        except OSError as late:
            error = error or late
        if error is None:
            return
        for path in self._paths.values():
            with suppress(OSError):
                os.unlink(f"{path}.part")
        if isinstance(error, OSError):
            raise InputError(
                f"{self._folder} cannot be written: {error.strerror}. Choose another folder with --out."
            ) from None
