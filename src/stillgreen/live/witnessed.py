"""Gives a call the record that the witness left of it, and clears records away once their calls are in the journal."""

from typing import TYPE_CHECKING

from stillgreen.core.events import ToolCall
from stillgreen.util.files import remove_if_possible
from stillgreen.witness.folders import records_folder

if TYPE_CHECKING:
    from stillgreen.shell.replay.record import Record


class WitnessReader:
    """Reads records during one sync. It removes none before `clear`, so a sync that is killed can be done again."""

    def __init__(self, root: str) -> None:
        self._root = root
        #: By call id.
        self._files: dict[str, list[str]] = {}
        self._spent: set[str] = set()

    def find(self, call: ToolCall, started_ns: int, ended_ns: int) -> "Record | None":
        """Return the one record that fits a shell call, which must not have been enriched yet."""
        folder = records_folder()
        if folder is None:
            return None
        from stillgreen.witness.records import search

        found = search(folder, call.command, (self._root, call.cwd), started_ns, ended_ns)
        self._files[call.call_id] = found.files
        self._spent.update(found.expired)
        return found.record

    def release(self, call_id: str) -> None:
        """Note that no more will be heard of a call, so its record is not needed again."""
        self._spent.update(self._files.pop(call_id, []))

    def clear(self) -> None:
        """Remove the records that are not needed again. Call it after the transaction."""
        for path in self._spent:
            remove_if_possible(path)
