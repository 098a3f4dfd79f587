"""Turns references into the *nodes* of the graph. A node is one of these:

- a part that is no hub's folder, with all its files;
- one file that is in no part or in a hub's. Such a file counts for its neighbours in any case, but what it refers to
  counts only for a check that reaches it. Otherwise one script at the root would tie every package to all the others;
- `folder/**`, for all that is in a hub;
- `folder/`, for the files of a hub above a package, and the settings that tools find there;
- ROOT, for the whole worktree.
"""

from functools import cached_property

from stillgreen.core.checks.packages import GO_CODE, GO_TESTS, ROOT, part_holding
from stillgreen.core.checks.path_kinds import is_prose
from stillgreen.inputs.files import Files, folder_of, folders_above, is_within, joined, starting_with
from stillgreen.inputs.go import folders_of_import
from stillgreen.inputs.layout import Layout
from stillgreen.inputs.references import References

WHOLE_HUB = "/**"
_WILDCARDS = "*?[{$"


class Resolver:
    """Finds where references lead in one layout."""

    def __init__(self, layout: Layout, files: Files) -> None:
        self._layout = layout
        self._files = files
        self._known: dict[str, list[str]] = {}

    def node_of(self, name: str) -> str:
        """Return the node that a file is in."""
        part = part_holding(name, self._layout.parts)
        return name if not part or part in self._layout.hubs else part

    def nodes_at(self, path: str) -> list[str]:
        """Return the nodes that a path from the root leads to. It may lack its ending, or be a glob or a folder."""
        if path not in self._known:
            self._known[path] = self._find(path)
        return self._known[path]

    def nodes_within(self, folder: str) -> list[str]:
        """Return the parts below a folder, and the files there that are nodes by themselves."""
        hubs = self._layout.hubs
        parts = [part for part in starting_with(self._ordered_parts, f"{folder}/") if part not in hubs]
        inner_hubs = [hub + WHOLE_HUB for hub in hubs if hub != folder and is_within(hub, folder)]
        return parts + inner_hubs + self._single_files(self._files.under(folder))

    def targets(self, name: str, references: References) -> set[str]:
        """Return the nodes to which the references of one file lead."""
        if references.is_unbounded:
            return {ROOT}
        folder = folder_of(name)
        owner = next(above for above in folders_above(name) if above in self._layout.parts)
        hubs = [above for above in folders_above(name) if above in self._layout.hubs]
        paths = {joined(folder, path) for path in references.beside}
        for path in references.paths:
            paths.update(joined(base, path) for base in (folder, owner) if _is_specific(path) or _climbs(path))
            paths.update(joined(hub, path) for hub in hubs if _is_specific(path) and not _climbs(path))
        for specifier in references.specifiers:
            paths.update(self._paths_of_specifier(specifier, is_go=name.endswith(".go")))
        for module in references.modules:
            paths.update(self._paths_of_module(module, owner, [folder, *hubs]))
        return {node for path in paths for node in self.nodes_at(path)}

    @cached_property
    def _ordered_parts(self) -> list[str]:
        return sorted(self._layout.parts)

    def _find(self, path: str) -> list[str]:
        layout = self._layout
        if path.endswith((GO_CODE, GO_TESTS)):
            return [path] if path in layout.parts else self._find(folder_of(path))
        path = self._from_root(_before_wildcards(path))
        if path == ROOT:
            return [ROOT]
        if path in layout.hubs:
            return [path + WHOLE_HUB]
        if not path:
            return []
        holder = self.node_of(path if path.endswith(".go") else f"{path}/")
        if holder in layout.parts:
            below = starting_with(self._ordered_parts, f"{path}/")
            return [holder, *(part + WHOLE_HUB if part in layout.hubs else part for part in below)]
        # The file may have another ending than the import gives it, and a folder on the way may be a link.
        stem = path.rpartition(".")[0] if "." in path.rpartition("/")[2][1:] else path
        names = [name for name in (path, *folders_above(path)) if name in self._files]
        names += starting_with(self._files.names, f"{stem}.") + starting_with(self._files.names, f"{path}.")
        return [self.node_of(name) for name in names if not is_prose(name)] + self.nodes_within(path)

    def _from_root(self, path: str) -> str:
        """Return a path that may be outside the worktree from its root, or "" if it is no part of it."""
        if not path.startswith(("/", "..")):
            return path
        root = self._files.root
        full = joined(root, path)
        if full == root or not path.strip("./"):
            return ROOT
        return full.removeprefix(f"{root}/") if full.startswith(f"{root}/") else ""

    def _single_files(self, names: list[str]) -> list[str]:
        return [name for name in names if self.node_of(name) == name and not is_prose(name)]

    def _paths_of_specifier(self, specifier: str, *, is_go: bool) -> list[str]:
        layout = self._layout
        if specifier.endswith("/..."):
            return folders_of_import(specifier.removesuffix("/..."), layout)
        paths = [folder + GO_CODE for folder in folders_of_import(specifier, layout)] if layout.go_modules else []
        if is_go or specifier.startswith("."):
            return paths
        pieces = specifier.split("/")
        name = "/".join(pieces[:2]) if specifier.startswith("@") else pieces[0]
        paths += layout.node_names.get(name, [])
        if name.startswith("@") and name.endswith(("/", "-", "*")):  # the rest of the name is computed
            prefix = name.rstrip("*")
            paths += [path for each, found in layout.node_names.items() if each.startswith(prefix) for path in found]
        for alias in layout.aliases:
            before, star, after = alias.pattern.partition("*")
            if specifier == alias.pattern or (star and specifier.startswith(before) and specifier.endswith(after)):
                matched = specifier[len(before) : len(specifier) - len(after)]
                if before or _is_specific(matched):
                    paths.append(joined(alias.base, alias.target.replace("*", matched)))
        return paths

    def _paths_of_module(self, module: str, owner: str, bases: list[str]) -> list[str]:
        """A module that the importer's own package has is taken from there. Any may also be a path from a hub."""
        names = self._layout.python_names
        words = [word for word in module.split(".") if word]
        if not words:
            return []
        found = names.get(".".join(words[:2])) or names.get(words[0], [])
        paths = [] if owner in found else list(found)
        for base in bases:
            full = joined(base, "/".join(words))
            is_in_package = self.node_of(f"{full}/") in self._layout.parts
            paths.append(full if is_in_package else joined(base, words[0]))
        return paths


def _before_wildcards(path: str) -> str:
    """Return the folder that holds all that a glob can match."""
    pieces = path.split("/")
    for depth, piece in enumerate(pieces):
        if piece == "..." or any(mark in piece for mark in _WILDCARDS):
            return "/".join(pieces[:depth]) or ROOT
    return path


def _climbs(path: str) -> bool:
    return path == ".." or path.startswith(("../", "./../"))


def _is_specific(path: str) -> bool:
    """Say whether a path begins with a name. `**/*.ts` and `./` are about whichever package is at work."""
    first = path.removeprefix("./").partition("/")[0]
    return bool(first.strip(".")) and not any(mark in first for mark in _WILDCARDS)
