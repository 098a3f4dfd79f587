"""How the content of two runs differs, and which of that is a session's work.

A session's *work* is every edit since it began, whoever made it, but for what git brought: a checkout, a pull, a stash
or its pop. Git only moves content about, so a file counts as the work's when it holds what the work once wrote to it.
That is what lets a run on a stash or another branch stand for the content without the work.
"""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import CheckRun, ordinal
from stillgreen.core.history_records import Author, Edit, PastRun
from stillgreen.core.state import State
from stillgreen.util.paths import relative, resolve

#: A scan gives this digest to a file that it could not read.
_UNREADABLE = "?"
_BRINGS_WORK_BACK = ("pull", "merge", "rebase", "pop", "apply")


class Changed(Struct, frozen=True):
    """One way in which the content at a position differs from that at an earlier one."""

    #: The edits that made it so, oldest first. All are to one file, or there is one that names no file.
    edits: list[Edit]

    @property
    def name(self) -> str:
        """Return the file, from the project's root; or "" if none can be named."""
        return self.edits[0].name

    @property
    def before(self) -> str | None:
        """Return the earlier digest: "" for no file, and None if no scan saw it."""
        return self.edits[0].before

    @property
    def after(self) -> str | None:
        """Return the later digest, in the same way."""
        return self.edits[-1].after

    @property
    def is_deletion(self) -> bool:
        """Say whether the file is gone."""
        return self.after == "" or self.edits[-1].sort == "deleted"

    @property
    def authors(self) -> list[Author]:
        """List who wrote it. Git is left out where it only took away, and brought back, what another had written."""
        edits = [edit for edit in self.edits if edit.author.means != "git"]
        if not edits or self.after is None or (edits[0].before, edits[-1].after) != (self.before, self.after):
            edits = self.edits
        return list(dict.fromkeys(edit.author for edit in edits))


def changes_between(state: State, run: CheckRun, one: int, other: int) -> list[Changed]:
    """List how the inputs of `run` differ between two positions, from the earlier to the later."""
    by_name: dict[str, Changed] = {}
    unnamed = []
    for edit in state.worktree.history.edits_between(min(one, other), max(one, other)):
        if edit.name:
            by_name.setdefault(edit.name, Changed([])).edits.append(edit)
        else:
            unnamed.append(Changed([edit]))
    differing = [changed for changed in by_name.values() if not _was_undone(changed)]
    return [changed for changed in differing if _is_input(state, run, changed.edits[-1])] + unnamed


def have_same_content(state: State, one: PastRun, other: PastRun) -> bool:
    """Say whether two runs surely ran on the same files."""
    if one.fingerprint != other.fingerprint or not (is_placed(one) and is_placed(other)):
        return False
    return not changes_between(state, other.run, one.position, other.position)


def is_placed(past: PastRun) -> bool:
    """Say whether a run's position tells what it ran on."""
    return not (past.is_unplaced or past.on_stash)


class Work:
    """The work of the session that acted last."""

    def __init__(self, state: State) -> None:
        history = state.worktree.history
        session = state.session
        self._state = state
        self._began = ordinal(session.first_event)
        #: Some of it came before the history's oldest edit, or before the session was watched.
        self._is_partly_unseen = session.has_unseen_past or 0 < ordinal(history.complete_after) >= self._began
        #: By file: what it held before the work, and what the work has written to it.
        self._originals: dict[str, str | None] = {}
        self._written: dict[str, set[str | None]] = {}
        for edit in filter(self.includes, history.edits):
            self._originals.setdefault(edit.name, edit.before)
            self._written.setdefault(edit.name, set()).add(edit.after)

    def includes(self, edit: Edit) -> bool:
        """Say whether an edit is part of the work."""
        return edit.author.means != "git" and ordinal(edit.event) > self._began

    def had_begun_by(self, past: PastRun) -> bool:
        """Say whether a run was made after the session began."""
        return ordinal(past.event) > self._began

    def is_absent_from(self, past: PastRun, test_file: str = "") -> bool:
        """Say whether a run was surely made without the work.

        A stash leaves new files behind. Those are allowed for, unless `test_file` is one of them.
        """
        if past.is_unplaced or self._is_partly_unseen:
            return False
        history = self._state.worktree.history
        edits = history.edits_between(history.dropped_edits, past.position)
        own = [edit for edit in edits if self.includes(edit) and edit.sort != "install"]
        if past.on_stash:
            was_committed = bool(own) and ordinal(own[0].event) <= ordinal(past.last_commit)
            return not was_committed and self._may_predate(test_file)
        latest = {edit.name: edit for edit in edits}
        touched = {edit.name for edit in own}
        inputs = {name for name in touched if not name or _is_input(self._state, past.run, latest[name])}
        present = {name for name in inputs if self._is_written(latest[name])}
        was_set_aside = any(latest[name].author.means == "git" for name in inputs - present)
        if was_set_aside and self._may_predate(test_file):
            present = {name for name in present if not name or self._originals[name] != ""}
        return not present

    def accounts_for(self, changed: Changed) -> bool:
        """Say whether a difference between two runs is the work's doing, and nobody else's."""
        if all(map(self.includes, changed.edits)):
            return True
        if changed.before is None or changed.after is None or changed.name not in self._written:
            return False
        own = {self._originals[changed.name], *self._written[changed.name]}
        return {changed.before, changed.after} <= own

    def undoing(self, changed: Changed) -> Changed:
        """Turn a difference round, for a green run that came after the failure. Its author is whoever wrote it."""
        last = changed.edits[-1]
        wrote = (last.name, changed.before)
        writers = (edit for edit in self._state.worktree.history.edits if (edit.name, edit.after) == wrote)
        writer = next(filter(self.includes, writers), last)
        return Changed([replace(writer, before=changed.after, after=changed.before)])

    def _is_written(self, latest: Edit) -> bool:
        """Say whether a file, as an edit left it, may hold any of the work."""
        if latest.after is None or not latest.name:
            return True
        if latest.after == self._originals[latest.name]:
            return False
        # A merge, or a branch that starts from a commit of the work, may have the work and more. A stash has less.
        return latest.after in self._written[latest.name] or not _leaves_work_behind(latest.author)

    def _may_predate(self, test_file: str) -> bool:
        """Say whether a test's file is not one that the work made. A transcript does not tell made from edited."""
        made = {name for name, digest in self._originals.items() if name and not digest}
        if not test_file:
            return not any("test" in name or "spec" in name for name in made)
        return relative(test_file, self._state.root) not in made


def _leaves_work_behind(author: Author) -> bool:
    words = set(author.command.split())
    return author.means == "git" and "stash" in words and words.isdisjoint(_BRINGS_WORK_BACK)


def _was_undone(changed: Changed) -> bool:
    return changed.before is not None and changed.before == changed.after != _UNREADABLE


def _is_input(state: State, run: CheckRun, edit: Edit) -> bool:
    inputs = run.inputs(state.root)
    path = resolve(state.root, edit.name)
    if edit.after is None:
        return inputs.affected_by(path, state.root) != "no"
    return inputs.includes(path, state.root, ignored_by_git=edit.sort == "ignored")
