"""Grades a transcript's edits from their own text, but only those that lie between a pass and a claim.

There are hundreds of edits for each claim, and lexing is slow. So an edit is only noted as it goes by. At a closing
message, a glance rules out most of those since each pass, and the rest are read only if the message claims something.
"""

from collections.abc import Iterator

from stillgreen.core.edits import MATERIAL, Aspect, Edit, EditRecord, Grade
from stillgreen.core.events import AgentEnd, CallResult, Change, Event

#: A pass is given up on once this many edits have followed it, or this many files have plainly changed.
MAX_EDITS = 40
MAX_MATERIAL_FILES = 3


class _NotedEdit:
    """One change to one file, whose text is decoded when it is needed."""

    __slots__ = ("_edits", "_records", "change", "event")

    def __init__(self, event: str, change: Change, records: tuple[EditRecord | None, ...]) -> None:
        self.event = event
        self.change = change
        self._records = records
        self._edits: list[Edit] | None = None

    @property
    def edits(self) -> list[Edit]:
        """Return the text from the best record that has it, or an empty list."""
        if self._edits is None:
            texts = (record.edits(self.change.path) for record in self._records if record)
            self._edits = next(filter(None, texts), [])
        return self._edits


class EditGrader:
    """Follows the edits and the passes of one recorded session."""

    def __init__(self, root: str) -> None:
        self._root = root
        # The latest edits, and how many there have been in all.
        self._edits: list[_NotedEdit] = []
        self._count = 0
        # For each check whose latest run passed, how many edits came before that.
        self._passes: dict[str, int] = {}
        # By path and earliest event: the changes that are settled, until the file changes again.
        self._is_material: dict[str, dict[str, bool]] = {}

    def note_result(self, result: CallResult, *records: EditRecord | None) -> None:
        """Note a result's runs and changes. `records` may have the text of its edits, the best in front."""
        for effect in result.effects:
            if isinstance(effect, Change):
                self.note_change(result, effect, records)
            elif effect.verdict == "passed":
                self._passes[effect.scope.key] = self._count
            elif effect.verdict == "failed":
                self._passes.pop(effect.scope.key, None)

    def note_change(self, event: Event, change: Change, records: tuple[EditRecord | None, ...] = ()) -> None:
        """Note one change, if it names a file and follows a pass."""
        if self._passes and change.names_file:
            self._edits.append(_NotedEdit(event.id, change, records))
            del self._edits[:-MAX_EDITS]
            self._count += 1
            self._is_material.pop(change.path, None)

    def grades(self, message: AgentEnd | None) -> tuple[Grade, ...]:
        """Grade the changes since each pass, for a closing message or, with None, for a commit or a pull request."""
        candidates = {(edits[0].change.path, edits[0].event): edits for edits in self._candidates()}
        if not candidates or (message is not None and not makes_claims(message)):
            return ()
        grades = []
        for (path, since), edits in candidates.items():
            bears_on = self._grade(edits)
            self._is_material[path][since] = bears_on == MATERIAL
            grades.append(Grade(path, since, bears_on))
        return tuple(grades)

    def _candidates(self) -> Iterator[list[_NotedEdit]]:
        """Yield a file's edits since a pass, if they may be cosmetic and have not been graded."""
        for count in sorted(set(self._passes.values()), reverse=True):
            later = self._count - count
            if later > MAX_EDITS:
                return
            by_path: dict[str, list[_NotedEdit]] = {}
            for noted in self._edits[len(self._edits) - later :]:
                by_path.setdefault(noted.change.path, []).append(noted)
            hopeful = []
            material = 0
            for path, edits in by_path.items():
                settled = self._is_material.setdefault(path, {})
                since = edits[0].event
                if since not in settled and self._may_be_cosmetic(edits):
                    hopeful.append(edits)
                else:
                    material += settled.setdefault(since, True)
                if material >= MAX_MATERIAL_FILES:
                    return
            yield from hopeful

    def _may_be_cosmetic(self, noted: list[_NotedEdit]) -> bool:
        from stillgreen.content import is_plainly_material

        if _was_made_and_removed(noted):
            return True
        name = self._name(noted)
        for edits in _accounts(noted):
            if not any(edit.before is None or is_plainly_material(name, edit.before, edit.after) for edit in edits):
                return True
        return False

    def _grade(self, noted: list[_NotedEdit]) -> tuple[Aspect, ...]:
        if _was_made_and_removed(noted):
            return ()
        for edits in _accounts(noted):
            bears_on = _grade_all(self._name(noted), edits)
            if bears_on != MATERIAL:
                return bears_on
        return MATERIAL

    def _name(self, noted: list[_NotedEdit]) -> str:
        return noted[0].change.path.removeprefix(self._root + "/")


def makes_claims(message: AgentEnd) -> bool:
    """Say whether a closing message has any statement about a check."""
    from stillgreen.core.claims.find import find_statements

    return any(find_statements(message.text, message.commands))


def _was_made_and_removed(noted: list[_NotedEdit]) -> bool:
    return noted[-1].change.how == "deleted" and [edit.before for edit in noted[0].edits] == [None]


def _accounts(noted: list[_NotedEdit]) -> Iterator[list[Edit]]:
    """Yield each full account of what became of a file: its net change, and its edits one by one."""
    earliest = noted[0].edits
    latest = noted[-1].edits
    if len(noted) > 1 and earliest and latest and earliest[0].is_whole and latest[-1].is_whole:
        yield [Edit(earliest[0].before, latest[-1].after, is_whole=True)]
    if all(each.edits for each in noted):
        yield [edit for each in noted for edit in each.edits]


def _grade_all(name: str, edits: list[Edit]) -> tuple[Aspect, ...]:
    from stillgreen.content import grade

    aspects: set[Aspect] = set()
    for edit in edits:
        aspects.update(
            MATERIAL if edit.before is None else grade(name, edit.before, edit.after, is_whole=edit.is_whole)
        )
        if len(aspects) == len(MATERIAL):
            break
    return tuple(aspect for aspect in MATERIAL if aspect in aspects)
