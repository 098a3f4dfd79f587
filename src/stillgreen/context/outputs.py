"""What the events say of each tool output: what it showed, and whether that still holds."""

import re

from stillgreen.context.pruning import Standing
from stillgreen.core.checks.scope import Scope, covers
from stillgreen.core.events import CallResult, Change, CheckRun, Event, FileChange, ToolCall
from stillgreen.core.state import State
from stillgreen.util.paths import resolve

_PRINTS_FILES = re.compile(r"(?:^|[;&\n]) *(?:cat|nl|head|tail|sed -n) ([^;&|<>\n]+)")
_FILE_NAME = re.compile(r"[\w@.~/-]*\.[A-Za-z]\w*")


class Outputs:
    """Everything is keyed by the model's own id for the call."""

    def __init__(self) -> None:
        #: For each file, the calls that showed it.
        self.readers: dict[str, list[str]] = {}
        self._outdated: dict[str, str] = {}
        self._valid: set[str] = set()
        self._checks: dict[str, list[Scope]] = {}
        self._results: dict[str, str] = {}

    def take(self, event: Event) -> list[str]:
        """Returns the files that the event edited."""
        if type(event) is ToolCall:
            self._call(event)
        elif type(event) is CallResult:
            call = self._results[event.id] = _own_id(event)
            if scopes := [run.scope for run in event.effects if isinstance(run, CheckRun) and run.verdict != "unknown"]:
                self._supersede(scopes)
            if scopes := [run.scope for run in event.effects if isinstance(run, CheckRun)]:
                self._checks[call] = scopes
                self._valid.add(call)
            return self._changed([change for change in event.effects if isinstance(change, Change)])
        elif type(event) is FileChange:
            self._changed([*event.changes, *map(Change, event.paths)])
        return []

    def standing(self, state: State) -> Standing:
        events = (event for blocker in state.worktree.blockers.values() for event in (blocker.opened, blocker.event))
        evidence = frozenset(self._results[event] for event in events if event in self._results)
        return Standing(self._outdated, frozenset(self._valid.difference(self._outdated)), evidence)

    def _call(self, event: ToolCall) -> None:
        call, paths = _own_id(event), event.paths if event.action == "read" else ()
        if event.action == "shell" and not event.runs:
            words = (word.strip("'\"") for found in _PRINTS_FILES.findall(event.command) for word in found.split())
            paths = tuple(resolve(event.cwd, word) for word in words if _FILE_NAME.fullmatch(word))
        for path in paths:
            self.readers.setdefault(path, []).append(call)
            self._valid.add(call)

    def _supersede(self, scopes: list[Scope]) -> None:
        for call, earlier in list(self._checks.items()):
            earlier[:] = [old for old in earlier if not any(covers(new, old) for new in scopes)]
            if not earlier:
                del self._checks[call]
                self._outdated[call] = "since rerun"

    def _changed(self, changes: list[Change]) -> list[str]:
        for change in changes:
            for call in self.readers.get(change.path, ()) if change.how in ("edited", "deleted") else ():
                self._outdated[call] = "file since changed"
        return [change.path for change in changes if change.how == "edited"]


def _own_id(event: ToolCall | CallResult) -> str:
    """A journal puts the session in front, and a script's nested calls add a number behind."""
    return event.call_id.removeprefix(f"{event.session} ").partition("/")[0]
