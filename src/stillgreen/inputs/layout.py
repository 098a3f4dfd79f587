"""What the manifests say: the packages, and the names by which they can be found. Every path is from the root."""

from collections.abc import Iterable
from fnmatch import fnmatchcase

from msgspec import Struct

from stillgreen.core.checks.packages import ROOT
from stillgreen.core.checks.scope import Kind
from stillgreen.inputs.files import folders_above, is_within, joined

# A manifest in such a folder is a sample or somebody else's, unless a workspace lists it.
_SAMPLE_FOLDERS = frozenset(
    """
    testdata fixture fixtures __fixtures__ test tests __tests__ example examples template templates docs doc vendor
    third_party node_modules requirements
    """.split()
)


class Package(Struct, array_like=True, gc=False):
    """One package, or the root of a workspace. A folder with manifests of two languages is two packages."""

    folder: str
    #: "js", "rust", "go" or "python"; or "" for a project whose manifest is not read, and which may need anything.
    language: str
    name: str = ""
    #: The root of its workspace or its Go module. A package that is in none has its own folder.
    workspace: str = ""
    #: What its manifests refer to: the folders of its dependencies, and any other path.
    uses: list[str] = []
    #: The folders of those dependencies that its package manager is sure to take from the workspace.
    linked: list[str] = []
    #: The kinds of check that it has of its own.
    kinds: list[Kind] = []
    #: The kinds of check for which its manifest has a script.
    scripts: list[Kind] = []
    #: Where a run from its folder looks if it is given no path. None for everywhere below it.
    defaults: list[str] | None = None


class Alias(Struct, frozen=True, array_like=True, gc=False):
    """An entry of a tsconfig's `paths`. The pattern and the target may each have one star."""

    pattern: str
    base: str
    target: str


class Layout(Struct):
    """The packages of a worktree."""

    packages: list[Package] = []
    #: As `core.checks.packages` names them.
    parts: set[str] = set()
    #: The root, and each manifest's folder that has packages within it. A hub's own files count for all of those.
    hubs: set[str] = set()
    #: Where a name leads: that of a JavaScript package or of its program, a Python module, or a Go module.
    node_names: dict[str, list[str]] = {}
    python_names: dict[str, list[str]] = {}
    go_modules: dict[str, list[str]] = {}
    aliases: list[Alias] = []
    #: The files that some tsconfig extends.
    extended: set[str] = set()
    #: By folder, the paths that every package within it uses, and those that it uses only when it is linted.
    shared: dict[str, list[str]] = {}
    shared_by_linters: dict[str, list[str]] = {}
    #: By package, the paths outside it that its tsconfigs have among their files, whether or not it imports them.
    compiled: dict[str, list[str]] = {}

    def share(self, folder: str, paths: Iterable[str]) -> None:
        """Note that every package within a folder uses some paths."""
        for path in paths:
            self.shared.setdefault(folder, []).append(path)

    def nearest(self, path: str, language: str) -> Package | None:
        """Return the innermost package of a language that holds a path."""
        by_folder = {package.folder: package for package in self.packages if package.language == language}
        return next((by_folder[folder] for folder in (path, *folders_above(path)) if folder in by_folder), None)

    def members(self, workspace: str, language: str) -> list[Package]:
        """List the packages of one workspace, its root among them."""
        return [each for each in self.packages if each.workspace == workspace and each.language == language]


class Choice(Struct):
    """The packages that a command is about."""

    #: The paths at which its inputs begin. They must not be too few; ROOT stands for the whole worktree.
    starts: list[str]
    #: The folders of the packages that it checks. They must not be too many.
    packages: list[str] = []
    #: Those of them of which it checks only a part.
    in_part: set[str] = set()
    #: As in `Reach`.
    is_selective: bool = True


def is_sample(folder: str) -> bool:
    """Say whether a folder is among a project's fixtures, examples or vendored code."""
    return not _SAMPLE_FOLDERS.isdisjoint(folder.split("/"))


def is_listed(folder: str, root: str, globs: Iterable[str]) -> bool:
    """Say whether the globs of a workspace at `root` choose a folder. One that begins with `!` takes folders out."""
    is_chosen = False
    for glob in globs:
        pattern = joined(root, glob.removeprefix("!"))
        if any(_matches(folder.split("/"), each.split("/")) for each in _expanded(pattern)):
            if glob.startswith("!"):
                return False
            is_chosen = True
    return is_chosen


def workspace_of(folder: str, globs_by_root: dict[str, list[str]]) -> str | None:
    """Return the root of the nearest workspace that lists a folder."""
    above = (root for root in folders_above(folder) if root in globs_by_root)
    return next((root for root in above if is_listed(folder, root, globs_by_root[root])), None)


def is_own_project(folder: str, others: Iterable[str]) -> bool:
    """Say whether a manifest that no workspace lists makes a package, given the folders of its language's others."""
    if folder == ROOT:
        return True
    is_nested = any(other not in (ROOT, folder) and is_within(folder, other) for other in others)
    return not is_nested and not is_sample(folder)


def _expanded(pattern: str) -> list[str]:
    """Write out the first `{a,b}` of a glob."""
    before, brace, rest = pattern.partition("{")
    choices, _, after = rest.partition("}")
    return [before + choice + after for choice in choices.split(",")] if brace else [pattern]


def _matches(folders: list[str], globs: list[str]) -> bool:
    """Match a whole path, as workspaces do. In `.gitignore`, `packages/*` would match all that is below them too."""
    ends = {0}
    for glob in globs:
        if glob == "**":
            ends = set(range(min(ends), len(folders) + 1))
        else:
            ends = {end + 1 for end in ends if end < len(folders) and fnmatchcase(folders[end], glob)}
        if not ends:
            return False
    return len(folders) in ends
