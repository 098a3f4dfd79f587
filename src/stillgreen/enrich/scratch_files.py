"""Notices, in a recorded session, that a file which is deleted was one that the session itself had made."""

from msgspec.structs import replace

from stillgreen.core.edits import EditRecord
from stillgreen.core.events import CallResult, Change
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.recent import remember

#: A record holds on to a block of its transcript, so only the latest are kept.
_KEPT_RECORDS = 32
_WRITTEN_AFRESH = lazy_pattern(r"(?<![>\d])>\s*[\"']?([^\s\"'<>;&|]+)")


class ScratchFiles:
    """Follows the earliest write to each file. An edit's record is decoded only if the file is later deleted."""

    def __init__(self) -> None:
        self._seen: set[str] = set()
        self._made_by_shell: set[str] = set()
        self._records: dict[str, tuple[EditRecord | None, ...]] = {}

    def note_result(self, result: CallResult, command: str, *records: EditRecord | None) -> None:
        """Mark those of a result's deletions that remove a file of the session's own making."""
        effects = list(result.effects)
        for position, change in enumerate(effects):
            if not isinstance(change, Change) or not change.names_file:
                continue
            if change.how == "deleted" and self._was_made(change.path):
                effects[position] = replace(change, removes_own_file=True)
                result.effects = tuple(effects)
            elif change.how == "edited" and change.path not in self._seen:
                self._note_earliest_write(change.path, command, records)
            self._seen.add(change.path)

    def _note_earliest_write(self, path: str, command: str, records: tuple[EditRecord | None, ...]) -> None:
        if not command:
            remember(self._records, path, records, _KEPT_RECORDS)
            return
        # A file that is filled by `>` and later removed is all but never one that was there before.
        targets = {target.rpartition("/")[2] for target in _WRITTEN_AFRESH.findall(command)}
        if path.rpartition("/")[2] in targets:
            self._made_by_shell.add(path)

    def _was_made(self, path: str) -> bool:
        if path in self._made_by_shell:
            return True
        accounts = [record.edits(path) for record in self._records.get(path, ()) if record]
        return any(edits and edits[0].before is None for edits in accounts)
