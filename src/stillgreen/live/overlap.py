"""Works out which changes on disk a check ran across, and so cannot vouch for.

Hooks come only before and after a whole call, and the files are scanned afterwards. So for `sed -i … && pytest` we
know that a file changed during the call, but not on which side of the tests' start. This module settles that, from
the order of the call's commands and the times of the files. The rule is:

    A file that changed after the call began overlaps each of its checks, unless it can be put down to an earlier
    command of the same call.

It can be put down to one only if all of these hold:

1. An earlier command may write that file, and no later command may.
2. No edit tool wrote it meanwhile, as one in a parallel call or another session could.
3. It changed before the check had surely begun. A runner prints how long it took, so that moment is known for the
   last check of a call; for the others, only the call's end is.

Content that was changed and put back leaves no difference for the scan, only a newer time. Such a file overlaps a
check if it was written on both sides of it. Where the whole tree was swapped and swapped back, as by
`git stash; pytest; git stash pop`, the run describes other files than are there now, and is dropped.

In doubt a file overlaps, which costs a rerun. The other mistake would call a check current when it is not.
"""

from collections.abc import Callable

from msgspec import Struct

from stillgreen.core.events import Change, CheckRun
from stillgreen.util.paths import inside
from stillgreen.util.patterns import lazy_pattern

# How runners say how long they took, at the end of their output.
_DURATION = lazy_pattern(r"(?:\bin|Time:|Duration) +(\d{1,6}(?:\.\d+)?) ?s(?:econds)?\b|\nok  \t\S+\t(\d{1,6}\.\d+)s")
_DURATION_WITHIN_CHARS = 600
_SURE_WRITES = ("edited", "deleted", "rewritten")


class FileActivity(Struct, array_like=True, gc=False):
    """When one file was last changed or touched. It is stored by position, so new fields go at the end."""

    #: When its content last changed.
    time_ns: int
    created: bool = False
    deleted: bool = False
    #: When an edit tool was last seen to write it.
    written_ns: int = 0
    #: When it was last touched and left with the same content, which may have been changed and put back.
    touched_ns: int = 0

    @property
    def latest_ns(self) -> int:
        """Return the latest of its times."""
        return max(self.time_ns, self.written_ns, self.touched_ns)


class CallSpan(Struct):
    """One call, from start to end."""

    started_ns: int
    ended_ns: int
    output: str
    #: Files to which it sent a check's own output.
    output_files: frozenset[str]


def with_overlaps(
    effects: tuple[CheckRun | Change, ...],
    span: CallSpan,
    activity: dict[str, FileActivity],
    unscanned_doubt: Callable[[Change], Change | None],
) -> list[CheckRun | Change]:
    """Return a call's effects as a watched worktree records them.

    Each run gets the files that changed under it. Of the inferred changes, only those that no scan can see are kept.
    Having that list, even an empty one, is what makes `CheckRun.was_watched` true.
    """
    began = span.started_ns
    # The fields are spelled out, since to ask thousands of files for `latest_ns` takes milliseconds.
    recent = {
        path: file
        for path, file in activity.items()
        if file.time_ns >= began or file.written_ns >= began or file.touched_ns >= began
    }
    kept: list[CheckRun | Change] = []
    for position, effect in enumerate(effects):
        if isinstance(effect, CheckRun):
            run = _RunInCall(effect, effects[:position], effects[position + 1 :], span, recent)
            if not run.saw_another_tree():
                effect.overlapped = run.overlapped_files()
                effect.was_formatted_after = run.only_formatters_wrote(effect.overlapped)
                kept.append(effect)
        elif effect.how == "installed" or (effect.elsewhere and effect.how in _SURE_WRITES):
            kept.append(effect)
        elif doubt := unscanned_doubt(effect):
            kept.append(doubt)
        elif effect.formats:
            kept.append(Change(effect.path, "formatted", formats=effect.formats))
    return kept


def runs_on_stash(effects: tuple[CheckRun | Change, ...]) -> tuple[CheckRun, ...]:
    """Pick the runs that a call made between a stash of all its changes and the pop."""
    runs = []
    for position, effect in enumerate(effects):
        earlier = [change for change in effects[:position] if isinstance(change, Change) and change.is_certain]
        later = [change.how for change in effects[position + 1 :] if isinstance(change, Change)]
        is_stashed = bool(earlier) and earlier[-1].how == "stashed" and not earlier[-1].is_partial
        if isinstance(effect, CheckRun) and is_stashed and "unstashed" in later:
            runs.append(effect)
    return tuple(runs)


class _RunInCall:
    """One run, with what the rest of its call did before and after it."""

    def __init__(
        self,
        run: CheckRun,
        before: tuple[CheckRun | Change, ...],
        after: tuple[CheckRun | Change, ...],
        span: CallSpan,
        activity: dict[str, FileActivity],
    ) -> None:
        self._run = run
        self._span = span
        self._activity = activity
        self._earlier = [effect for effect in before if isinstance(effect, Change)]
        self._later = [effect for effect in after if isinstance(effect, Change)]
        is_last_run = not any(isinstance(effect, CheckRun) for effect in after)
        self._surely_running_ns = span.ended_ns - (_duration_ns(span.output) if is_last_run else 0)

    def saw_another_tree(self) -> bool:
        """Say whether the tree was swapped for the run, and swapped back after it."""
        earlier = {change.how for change in self._earlier}
        later = {change.how for change in self._later}
        if "stashed" in earlier and "unstashed" in later:
            return True
        return "rewritten" in earlier and "rewritten" in later and bool(self._written_on_both_sides())

    def overlapped_files(self) -> tuple[str, ...]:
        """List the files that the run may have seen in another state than they are in now."""
        started_ns = self._span.started_ns
        paths = []
        for path, file in self._activity.items():
            if file.time_ns >= started_ns and not self._changed_before_the_run(path, file):
                paths.append(path)
        paths += self._written_on_both_sides()
        paths += [path for path in self._touched() if self._activity[path].written_ns >= started_ns]
        # A file that the call made and then removed was never scanned at all.
        made = {change.path for change in self._earlier if change.how == "edited"}
        paths += [change.path for change in self._later if change.names_file and change.path in made]
        return tuple(path for path in dict.fromkeys(paths) if path not in self._span.output_files)

    def only_formatters_wrote(self, paths: tuple[str, ...]) -> bool:
        """Say whether there are such files, and formatters later in the call account for every one."""
        if not paths or not all(change.by_formatter for change in self._earlier + self._later):
            return False
        return all(self._may_be_formatted(path) for path in paths)

    def _may_be_formatted(self, path: str) -> bool:
        file = self._activity.get(path)
        if file is None or file.deleted or file.written_ns >= self._span.started_ns:
            return False
        return file.time_ns <= self._span.ended_ns and _may_write(self._later, path)

    def _changed_before_the_run(self, path: str, file: FileActivity) -> bool:
        written_by_edit_tool = file.written_ns >= self._span.started_ns
        changed_after_the_call = file.time_ns > self._span.ended_ns
        if written_by_edit_tool or changed_after_the_call or _may_write(self._later, path):
            return False
        has_no_ending = "." not in path.rpartition("/")[2]
        if self._run.scope.kind == "build" and file.created and has_no_ending:
            return True  # it is the program that the run built, and no input of it
        # A deleted file has no timestamp, so it goes by the order of the commands alone.
        is_early_enough = file.deleted or file.time_ns <= self._surely_running_ns
        return is_early_enough and _may_write(self._earlier, path)

    def _touched(self) -> list[str]:
        return [path for path, file in self._activity.items() if file.touched_ns >= self._span.started_ns]

    def _written_on_both_sides(self) -> list[str]:
        return [path for path in self._touched() if _may_write(self._earlier, path) and _may_write(self._later, path)]


def _may_write(changes: list[Change], path: str) -> bool:
    return any(inside(path, _place_of(change)) for change in changes)


def _place_of(change: Change) -> str:
    """Return the file or folder of a change. For a pattern, that is the folder above its earliest star."""
    fixed, star, _ = change.path.partition("*")
    return fixed.rpartition("/")[0] if star else fixed


def _duration_ns(output: str) -> int:
    found = _DURATION.findall(output[-_DURATION_WITHIN_CHARS:])
    if not found:
        return 0
    seconds = "".join(found[-1])  # only one of the two groups has matched
    return int(float(seconds) * 1e9)
