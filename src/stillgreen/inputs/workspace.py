"""One worktree's packages, for one sync: what is new about them, and what each run reaches."""

from collections.abc import Iterable

from msgspec import DecodeError, msgpack

from stillgreen.core.checks.packages import Packages, PackagesFound, Reach, as_mask
from stillgreen.core.checks.scope import KINDS, Scope
from stillgreen.inputs.choice import choose
from stillgreen.inputs.files import Files, Unsettled
from stillgreen.inputs.graph import Graph, ReadingStore, StoredGraph, refresh
from stillgreen.util.redact import redact_path
from stillgreen.worktree.scan import Index

#: How many parts a worktree may ever have had. `stillgreen reset` starts the count again.
MAX_PARTS = 40_000
_UNSETTLED = "the manifests could not be read in time, or changed meanwhile"


class Workspace:
    """The graph of a worktree as one scan found it.

    `stored` is what `take_changes` last returned, and `changed` says of each file that has changed since whether it
    is new. All reading ends after `seconds`.
    """

    def __init__(
        self,
        root: str,
        index: Index,
        stored: bytes | None,
        changed: dict[str, bool],
        store: ReadingStore,
        seconds: float,
    ) -> None:
        self._files = Files(root, index, seconds)
        known = _decoded(stored)
        self._is_settled = True
        try:
            self._stored = refresh(known, changed, self._files, edition=index.scanned_ns)
        except UnicodeError:
            self._stored = StoredGraph(problem="a manifest has a path that is no text")
        except Unsettled:
            self._stored = StoredGraph(problem=_UNSETTLED)
            self._is_settled = False
        self._has_changed = known is None or bool(changed)
        self._graph = Graph(self._stored, self._files, store)

    def news_for(self, known: Packages) -> tuple[PackagesFound | None, Packages]:
        """Return how the packages differ from those on record, if they do, and the record as it will then be."""
        layout = self._stored.layout
        parts = _journalled(layout.parts, known)
        added = tuple(sorted(set(parts) - known.numbers.keys()))
        updated = Packages(dict(known.numbers))
        if len(known.numbers) + len(added) > MAX_PARTS:
            found = PackagesFound(problem=f"there have been more than {MAX_PARTS:,} parts of packages")
        else:
            updated.update(PackagesFound(added))
            with_checks = {}
            for kind in KINDS if layout.packages else ():
                with_checks[kind] = _mask([each.folder for each in layout.packages if kind in each.kinds], updated)
            present = _mask([each.folder for each in layout.packages], updated)
            found = PackagesFound(added, present, with_checks, _as_journalled(self._stored.problem))
        updated.update(found)
        return (None if updated == known else found), updated

    def reach_of(self, scope: Scope, command: str, packages: Packages, *, with_inputs: bool) -> Reach | None:
        """Return a run's reach, or None if the project is no workspace. `packages` is as `news_for` returned it."""
        layout = self._stored.layout
        if not packages.present:
            return None
        choice = choose(scope, command, self._files, layout)
        left_out = 0
        if with_inputs:
            try:
                reached = self._graph.parts_reached(choice.starts, scope)
            except (Unsettled, UnicodeError):
                reached = layout.parts
            left_out = _bits(layout.parts - reached, packages) & ~_bits(reached, packages)
        checked = layout.parts.intersection(choice.packages)
        return Reach(
            left_out=as_mask(left_out),
            ran_on=_mask(checked, packages),
            covered=_mask(checked - choice.in_part, packages),
            is_selective=choice.is_selective,
        )

    def take_changes(self) -> bytes | None:
        """Return the graph to be stored, or None if what is stored will do."""
        if not self._is_settled or not (self._has_changed or self._graph.has_grown):
            return None
        self._has_changed = False
        self._graph.has_grown = False
        try:
            return msgpack.encode(self._stored)
        except UnicodeError:  # a file's name is no text
            return None


def _decoded(stored: bytes | None) -> StoredGraph | None:
    try:
        return msgpack.decode(stored, type=StoredGraph) if stored else None
    except (DecodeError, UnicodeError):
        return None


def _journalled(parts: Iterable[str], packages: Packages) -> list[str]:
    return [part if part in packages.numbers else _as_journalled(part) for part in parts]


def _as_journalled(name: str) -> str:
    """Spell a name as a changed file's is spelled in the journal."""
    return redact_path(name.encode(errors="surrogateescape").decode(errors="backslashreplace"))


def _bits(parts: Iterable[str], packages: Packages) -> int:
    return packages.bits_of(_journalled(parts, packages))


def _mask(parts: Iterable[str], packages: Packages) -> str:
    return as_mask(_bits(parts, packages))
