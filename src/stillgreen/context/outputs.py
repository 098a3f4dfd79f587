"""What the events say of each tool output: what it showed, and whether that still holds."""

import re
from collections.abc import Sequence

from stillgreen.context.pruning import Standing
from stillgreen.core.checks.scope import Scope, covers
from stillgreen.core.events import CallResult, Change, CheckRun, Event, FileChange, ToolCall
from stillgreen.core.state import State
from stillgreen.util.paths import resolve

_PRINTS_FILES = re.compile(r"(?:^|[;&\n]) *(?:cat|nl|head|tail|sed -n) ([^;&|<>\n]+)")
_FILE_NAME = re.compile(r"[\w@.~/-]*\.[A-Za-z]\w*")


class Outputs:
    """Follows a session's events. Everything is keyed by the model's own id for the call."""

    def __init__(self) -> None:
        #: For each file, the calls that showed it.
        self.readers: dict[str, list[str]] = {}
        self._outdated: dict[str, str] = {}
        self._valid: set[str] = set()
        #: For each call, the checks that it ran and no later run has covered.
        self._checks: dict[str, list[Scope]] = {}
        #: For each result's event, its call.
        self._calls: dict[str, str] = {}

    def take(self, event: Event) -> list[str]:
        """Follow one event, and return the files that it edited."""
        if type(event) is ToolCall:
            self._take_call(event)
        elif type(event) is CallResult:
            self._take_checks(event)
            changes = [effect for effect in event.effects if isinstance(effect, Change)]
            self._outdate_reads(changes)
            return [change.path for change in changes if change.how == "edited"]
        elif type(event) is FileChange:
            self._outdate_reads([*event.changes, *map(Change, event.paths)])
        return []

    def standing(self, state: State) -> Standing:
        """Say which outputs are outdated, which still hold, and which show why `state` is blocked."""
        cited = [event for blocker in state.worktree.blockers.values() for event in (blocker.opened, blocker.event)]
        return Standing(
            outdated=self._outdated,
            valid=frozenset(self._valid.difference(self._outdated)),
            evidence=frozenset(self._calls[event] for event in cited if event in self._calls),
        )

    def _take_call(self, event: ToolCall) -> None:
        call = _own_id(event)
        for path in _files_shown(event):
            self.readers.setdefault(path, []).append(call)
            self._valid.add(call)

    def _take_checks(self, result: CallResult) -> None:
        call = _own_id(result)
        self._calls[result.id] = call
        runs = [effect for effect in result.effects if isinstance(effect, CheckRun)]
        if decided := [run.scope for run in runs if run.verdict != "unknown"]:
            self._outdate_runs(decided)
        if runs:
            self._checks[call] = [run.scope for run in runs]
            self._valid.add(call)

    def _outdate_runs(self, rerun: list[Scope]) -> None:
        for call, earlier in list(self._checks.items()):
            earlier[:] = [old for old in earlier if not any(covers(new, old) for new in rerun)]
            if not earlier:
                del self._checks[call]
                self._outdated[call] = "since rerun"

    def _outdate_reads(self, changes: list[Change]) -> None:
        for change in changes:
            if change.how in ("edited", "deleted"):
                for call in self.readers.get(change.path, ()):
                    self._outdated[call] = "file since changed"


def _files_shown(call: ToolCall) -> Sequence[str]:
    """List the files that a call reads out, with a tool or with a command such as `cat`."""
    if call.action == "read":
        return call.paths
    if call.action != "shell" or call.runs:
        return ()
    words = (word.strip("'\"") for arguments in _PRINTS_FILES.findall(call.command) for word in arguments.split())
    return [resolve(call.cwd, word) for word in words if _FILE_NAME.fullmatch(word)]


def _own_id(event: ToolCall | CallResult) -> str:
    """Return the model's id for a call. A journal puts the session in front, and a nested call a number behind."""
    return event.call_id.removeprefix(f"{event.session} ").partition("/")[0]
