"""The graph of a workspace: which nodes each node refers to. `resolution` says what a node is.

It is kept in the journal's records, and filled in only as far as checks need it. Three things hold:

1. An edge is kept only while neither the layout nor a file of its node has changed. `refresh` sees to that, and must
   be told of every file that has.
2. What was read of a file is kept under the file's digest, so a change to a large package costs one file's reading.
3. Only names of the worktree's own files and packages are kept, and no text from a source file.
"""

from functools import cached_property
from typing import Protocol

from msgspec import DecodeError, Struct, field, msgpack

from stillgreen.core.checks.packages import GO_CODE, GO_TESTS, ROOT, part_holding
from stillgreen.core.checks.path_kinds import is_prose
from stillgreen.core.checks.scope import Scope
from stillgreen.inputs.discovery import discover, is_outdated_by
from stillgreen.inputs.files import Files, Unreadable, folder_of, joined
from stillgreen.inputs.layout import Layout
from stillgreen.inputs.references import references_in
from stillgreen.inputs.resolution import WHOLE_HUB, Resolver

MAX_NODES = 50_000
# These load only what a test imports. Jest and Vitest can be set to check types, and a task may run anything.
_NEVER_COMPILING = ("node --test", "bun test")


class ReadingStore(Protocol):
    """Keeps what was read of each part's files."""

    def get(self, part: str) -> bytes | None:
        """Return what was kept."""

    def put(self, part: str, body: bytes) -> None:
        """Keep something in place of that."""


class StoredGraph(Struct):
    """What is known of a workspace."""

    #: A number that differs whenever references may lead elsewhere than they did.
    edition: int = 0
    layout: Layout = field(default_factory=Layout)
    #: Why there is no layout.
    problem: str = ""
    edges: dict[str, list[str]] = {}


class _Readings(Struct):
    """For each file of one part, its version and the nodes that it refers to."""

    edition: int = 0
    files: dict[str, tuple[str, list[str]]] = {}


def refresh(stored: StoredGraph | None, changed: dict[str, bool], files: Files, edition: int) -> StoredGraph:
    """Bring a graph up to date. `changed` says of each changed file whether it is new. Raises Unsettled."""
    changed = {name: is_new for name, is_new in changed.items() if not is_prose(name)}
    if stored is None:
        return _discovered(files, edition)
    layout = stored.layout
    is_outdated = any(is_outdated_by(name, files, layout, is_new=is_new) for name, is_new in changed.items())
    if is_outdated or (stored.problem and changed):
        found = _discovered(files, edition)
        if found.layout != layout or found.problem != stored.problem:
            return found
    resolver = Resolver(layout, files)
    for name, is_new in changed.items():
        node = resolver.node_of(name)
        if node == name and (is_new or name not in files):  # a reference that led nowhere may now lead here
            return StoredGraph(edition, layout, stored.problem)
        stored.edges.pop(node, None)
    return stored


def _discovered(files: Files, edition: int) -> StoredGraph:
    try:
        return StoredGraph(edition, discover(files))
    except Unreadable as error:
        return StoredGraph(edition, problem=str(error))


class Graph:
    """Follows the edges of a stored graph, and adds those that it lacks."""

    def __init__(self, stored: StoredGraph, files: Files, store: ReadingStore) -> None:
        #: Edges have been added.
        self.has_grown = False
        self._stored = stored
        self._layout = stored.layout
        self._files = files
        self._store = store
        self._resolver = Resolver(stored.layout, files)

    def parts_reached(self, starts: list[str], scope: Scope) -> set[str]:
        """Return the parts that a check can reach from some paths. Raises Unsettled."""
        reached = set(self._nodes_at(starts))
        pending = list(reached)
        while pending and ROOT not in reached and len(reached) < MAX_NODES:
            node = pending.pop()
            for target in self._edges(node) + self._nodes_at(self._read_by_tool(node, scope)):
                if target not in reached:
                    reached.add(target)
                    pending.append(target)
        if pending or ROOT in reached:
            return self._layout.parts
        return {node.removesuffix("/") for node in reached} & self._layout.parts

    @cached_property
    def _uses(self) -> dict[str, list[str]]:
        uses: dict[str, list[str]] = {}
        for package in self._layout.packages:
            uses.setdefault(package.folder, []).extend(package.uses)
        return uses

    def _read_by_tool(self, node: str, scope: Scope) -> list[str]:
        """List the paths to which a node leads only for a linter, or only for a check that may run the compiler."""
        if node.endswith("/"):
            return self._layout.shared_by_linters.get(node[:-1], []) if scope.kind == "lint" else []
        if scope.tool in _NEVER_COMPILING:
            return []
        return self._layout.compiled.get(node.removesuffix(WHOLE_HUB), [])

    def _nodes_at(self, paths: list[str]) -> list[str]:
        return [node for path in paths for node in self._resolver.nodes_at(path)]

    def _edges(self, node: str) -> list[str]:
        edges = self._stored.edges
        if node not in edges:
            edges[node] = sorted(self._find_edges(node) - {node})
            self.has_grown = True
        return edges[node]

    def _find_edges(self, node: str) -> set[str]:
        layout = self._layout
        if node.endswith("/"):
            return self._surroundings(node[:-1])
        if node.endswith(WHOLE_HUB):
            hub = node.removesuffix(WHOLE_HUB)
            return {f"{hub}/", *self._resolver.nodes_within(hub), *self._nodes_at(self._uses.get(hub, []))}
        if node not in layout.parts:
            return {f"{folder_of(node)}/", *self._read(node), *self._owners_uses(node)}
        edges = {f"{folder_of(node)}/", *self._read_part(node), *self._nodes_at(self._uses.get(node, []))}
        if node.endswith(GO_TESTS):
            edges |= {folder_of(node) + GO_CODE, joined(folder_of(node), "testdata")}
        return edges

    def _surroundings(self, folder: str) -> set[str]:
        edges = set(self._nodes_at(self._layout.shared.get(folder, [])))
        if folder != ROOT:
            edges.add(f"{folder_of(folder)}/")
        if folder in self._layout.parts and folder not in self._layout.hubs:  # the data of a Go package
            edges.add(folder)
        return edges

    def _owners_uses(self, name: str) -> list[str]:
        """A hub may be a Rust package too. Its code names a dependency in a way that is not read."""
        if not name.endswith(".rs"):
            return []
        return self._nodes_at(self._uses.get(part_holding(name, self._layout.parts) or ROOT, []))

    def _read_part(self, part: str) -> set[str]:
        folder = folder_of(part) if part.endswith((GO_CODE, GO_TESTS)) else part
        names = [name for name in self._files.under(folder) if self._resolver.node_of(name) == part]
        known = self._readings(part).files if len(names) > 1 else {}
        readings = _Readings(self._stored.edition, {name: known[name] for name in names if name in known})
        try:
            for name in names:
                version = self._files.version(name)
                if name not in known or known[name][0] != version:
                    readings.files[name] = (version, sorted(self._read(name) - {part}))
        finally:  # if the time is up, the next attempt goes on from here
            if len(names) > 1 and readings.files != known:
                self._store.put(part, msgpack.encode(readings))
        return {node for _, nodes in readings.files.values() for node in nodes}

    def _readings(self, part: str) -> _Readings:
        try:
            readings = msgpack.decode(self._store.get(part) or b"\x80", type=_Readings)
        except (DecodeError, UnicodeError):
            return _Readings()
        return readings if readings.edition == self._stored.edition else _Readings()

    def _read(self, name: str) -> set[str]:
        if name not in self._files:
            return set()
        target = self._files.link_target(name)
        edges = set(self._resolver.nodes_at(target)) if target else set()
        if is_prose(name) or (target and not self._files.is_file(name)):
            return edges
        try:
            references = references_in(name, self._files, is_hub=folder_of(name) in self._layout.hubs)
        except Unreadable:
            return {ROOT}
        if sum(map(len, (references.beside, references.paths, references.specifiers, references.modules))) > MAX_NODES:
            return {ROOT}  # to follow them would take longer than a hook has
        return edges | self._resolver.targets(name, references)
