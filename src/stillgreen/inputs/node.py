"""Workspaces of npm, pnpm, Yarn and Bun, and the filters by which they, Turborepo and Nx name a package."""

from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from stillgreen.core.checks.packages import ROOT
from stillgreen.core.checks.scope import Kind, Scope
from stillgreen.inputs.files import Files, Unreadable, folder_of, folders_above, is_within, joined
from stillgreen.inputs.layout import Choice, Layout, Package, is_listed, is_own_project, is_sample, workspace_of

_SCRIPT_WORDS: dict[Kind, tuple[str, ...]] = {
    "test": ("test",),
    "lint": ("lint",),
    "typecheck": ("typecheck", "type-check", "check-types", "check:types", "types", "tsc"),
    "build": ("build",),
}
# A tool finds such a package by a short form of its name, which no import shows.
_TOOL_WORDS = ("config", "preset", "plugin", "loader", "jest", "babel", "transform")
_LINTER_WORDS = ("lint", "prettier", "biome")
_LOCAL_PROTOCOLS = ("file:", "link:", "portal:", "workspace:.")
_SELECTING_FLAGS = ("-w", "--workspace", "workspace", "--filter", "-F", "--projects", "--scope")
_EVERY_MEMBER = "--workspaces"
# With one of these, a script of the root or of every member is run, whatever the folder or the filter.
_WIDENING_WORDS = frozenset("--workspace-root --include-workspace-root -iwr -T --top-level workspaces".split())


class _Listed(Struct):
    packages: list[str] = []


class _Manifest(Struct, rename="camel"):
    name: str = ""
    workspaces: list[str] | _Listed | None = None
    scripts: dict[str, Any] = {}
    bin: str | dict[str, Any] | None = None
    dependencies: dict[str, Any] = {}
    dev_dependencies: dict[str, Any] = {}
    peer_dependencies: dict[str, Any] = {}
    optional_dependencies: dict[str, Any] = {}

    @property
    def needs(self) -> list[tuple[str, str]]:
        tables = (self.dependencies, self.dev_dependencies, self.peer_dependencies, self.optional_dependencies)
        return [(name, str(version)) for table in tables for name, version in table.items()]


def read(files: Files, named: dict[str, list[str]], layout: Layout) -> None:
    """Add the JavaScript packages to a layout. `named` lists the manifests by their file's name."""
    globs = {folder_of(name): files.manifest(name, _Listed).packages for name in _real(named, "pnpm-workspace.yaml")}
    manifests: dict[str, _Manifest] = {}
    packages: dict[str, Package] = {}
    for name in sorted(named.get("package.json", []), key=len):  # so a workspace comes before its members
        folder = folder_of(name)
        workspace = workspace_of(folder, globs)
        outer = [above for above in folders_above(folder) if above in packages and above not in globs]
        if workspace is None and not is_own_project(folder, outer):
            _note_sample(files, name, layout)
            continue
        manifest = manifests[folder] = files.manifest(name, _Manifest)
        if listed := manifest.workspaces:
            globs.setdefault(folder, listed if isinstance(listed, list) else listed.packages)
        scripts = [kind for kind, words in _SCRIPT_WORDS.items() if any(_has(manifest, word) for word in words)]
        kinds = [] if folder in globs else list(scripts)  # the scripts of a workspace's root run its members'
        packages[folder] = Package(folder, "js", manifest.name, workspace or folder, kinds=kinds, scripts=scripts)
        _note_names(manifest, folder, layout)
    for folder, package in packages.items():
        _link(package, manifests[folder], layout)
        if folder in globs or folder == ROOT:
            _share_tools(folder, manifests[folder], layout)
    for folder in globs.keys() - packages.keys():
        packages[folder] = Package(folder, "js", workspace=folder)
    layout.packages += packages.values()


def choose(scope: Scope, directory: str, layout: Layout) -> Choice | None:
    """Return the packages that a command names, or None if it names none in the way of a workspace."""
    here = layout.nearest(directory, "js")
    if here is None:
        return None
    workspace = here.folder if len(layout.members(here.folder, "js")) > 1 else here.workspace
    members = layout.members(workspace, "js")
    selectors, paths = _split_targets(scope)
    is_nx = scope.tool.startswith("nx ")
    if selectors:
        choice = _selected(selectors, directory, members)
    elif _EVERY_MEMBER in scope.extras or (here.folder == workspace and scope.tool.startswith(("turbo ", "nx "))):
        below = [each.folder for each in members if is_within(each.folder, here.folder) and each.folder != workspace]
        choice = Choice([workspace], below, is_selective=here.folder != workspace)
    else:
        return Choice([workspace]) if is_nx else None

    if scope.task and not is_nx:  # a package that has no such script is passed over
        scripted = {each.folder for each in members if scope.kind in each.scripts}
        choice.packages = [folder for folder in choice.packages if folder in scripted]
    if paths:
        choice.in_part = set(choice.packages)
    if any(path.startswith(("/", "..")) for path in paths):
        choice.starts = [ROOT]
    return choice


def may_run_others(words: list[str]) -> bool:
    """Say whether a command runs more than the packages that it names. To pnpm, `-w` is the workspace's root."""
    flags = {word.partition("=")[0] for word in words}
    return not _WIDENING_WORDS.isdisjoint(flags) or {"pnpm", "-w"} <= flags or _goes_to_the_script(words)


def _real(named: dict[str, list[str]], file: str) -> list[str]:
    return [name for name in named.get(file, []) if not is_sample(folder_of(name))]


def _has(manifest: _Manifest, word: str) -> bool:
    """Say whether there is such a script, other than the one that `npm init` writes."""
    scripts = [text for name, text in manifest.scripts.items() if word in (name, name.partition(":")[0])]
    return any("no test specified" not in str(text) for text in scripts)


def _note_sample(files: Files, name: str, layout: Layout) -> None:
    """A manifest that makes no package may still be imported by its name. Fixtures are often broken on purpose."""
    try:
        _note_names(files.manifest(name, _Manifest), folder_of(name), layout)
    except Unreadable:
        return


def _note_names(manifest: _Manifest, folder: str, layout: Layout) -> None:
    programs = list(manifest.bin) if isinstance(manifest.bin, dict) else []
    if isinstance(manifest.bin, str):
        programs = [manifest.name.rpartition("/")[2]]
    for name in dict.fromkeys(filter(None, [manifest.name, *programs])):
        layout.node_names.setdefault(name, []).append(folder)


def _link(package: Package, manifest: _Manifest, layout: Layout) -> None:
    """A dependency that has a member's name is taken for that member, whatever version it asks for."""
    for name, version in manifest.needs:
        folders = _folders_of_dependency(name, version, package.folder, layout)
        package.uses += folders
        if version.startswith("workspace:") or version == "*":
            package.linked += folders
        for folder in folders:  # under another name than its own, a neighbour may import it too
            if folder not in layout.node_names.setdefault(name, []):
                layout.node_names[name].append(folder)


def _folders_of_dependency(name: str, version: str, folder: str, layout: Layout) -> list[str]:
    if version.startswith(_LOCAL_PROTOCOLS):
        return [joined(folder, version.partition(":")[2])]
    if version.startswith("."):
        return [joined(folder, version)]
    if version.startswith(("workspace:", "npm:")):  # perhaps another name, as in `workspace:@shop/ui@*`
        real_name = version.partition(":")[2].rpartition("@")[0]
        return layout.node_names.get(real_name or name, [])[:]
    return layout.node_names.get(name, [])[:]


def _share_tools(folder: str, manifest: _Manifest, layout: Layout) -> None:
    for name, version in manifest.needs:
        folders = _folders_of_dependency(name, version, folder, layout)
        if folders and any(word in name for word in _LINTER_WORDS):
            layout.shared_by_linters.setdefault(folder, []).extend(folders)
        elif any(word in name for word in _TOOL_WORDS):
            layout.share(folder, folders)


def _split_targets(scope: Scope) -> tuple[list[str], list[str]]:
    """Part a run's targets into those that name packages, and the rest."""
    selectors = []
    paths = []
    for target in scope.targets:
        flag, equals, value = target.partition("=")
        if equals and flag in _SELECTING_FLAGS:
            selectors += value.split(",") if flag == "--projects" else [value]
        elif scope.tool.startswith("nx ") and not target.startswith("-"):
            selectors.append(target)
        else:
            paths.append(target)
    return selectors, paths


def _goes_to_the_script(words: list[str]) -> bool:
    """Say whether a flag that seems to name a package may be handed on instead, to a script that runs anything."""
    flags = [word.partition("=")[0] for word in words]
    places = [at for at, flag in enumerate(flags) if flag in _SELECTING_FLAGS]
    if not places:
        return False
    before = words[: places[-1]]
    if "--" in before:
        return not {"turbo", "nx"} & set(before)
    # These take their own flags only before the script's name.
    managers = [at for at, word in enumerate(before) if word in ("pnpm", "yarn", "bun")]
    if not managers or {"turbo", "nx"} & set(before):
        return False
    is_first_flag = [word for word in words[managers[0] + 1 : places[0]] if word != "run" and word[:1] != "-"] == []
    return not is_first_flag


def _selected(selectors: list[str], directory: str, members: list[Package]) -> Choice:
    wanted = [selector for selector in selectors if not selector.startswith("!")]
    surely: set[str] = set()
    possibly: set[str] = set()
    for selector in wanted:
        sure, possible = _select(selector, directory, members)
        surely |= sure
        possibly |= possible or {ROOT}
    if not wanted:
        surely = {each.folder for each in members if each.folder != each.workspace}
        possibly = {ROOT}
    for selector in selectors:
        if selector.startswith("!"):
            sure, possible = _select(selector[1:], directory, members)
            surely = surely - possible if possible else set()
            possibly -= sure - {ROOT}
    return Choice(sorted(possibly) or [ROOT], sorted(surely))


def _select(selector: str, directory: str, members: list[Package]) -> tuple[set[str], set[str]]:
    """Return the folders that one filter surely chooses, and those that it may. `...a` adds dependents."""
    name = selector.removeprefix("...").removesuffix("...")
    named = {each.folder for each in _matching(name.strip("^"), directory, members)}
    surely = set() if "^" in name else set(named)
    possibly = set(named)
    if name == selector:
        return surely, possibly
    sure_edges = [(each.folder, folder) for each in members for folder in each.linked]
    possible_edges = [(each.folder, folder) for each in members for folder in each.uses if folder != ROOT]
    if selector.endswith("..."):
        surely |= _following(named, sure_edges)
        possibly |= _following(named, possible_edges)
    if selector.startswith("..."):
        surely |= _following(named, [(end, start) for start, end in sure_edges])
        possibly |= _following(named, [(end, start) for start, end in possible_edges])
    return surely, possibly


def _matching(name: str, directory: str, members: list[Package]) -> list[Package]:
    if "[" in name:  # the packages that have changed since some commit
        return []
    if exact := [each for each in members if name and each.name == name]:  # the usual case, which needs no glob
        return exact
    is_path = name.startswith((".", "{"))
    if not is_path and (by_name := [each for each in members if each.name and fnmatchcase(each.name, name)]):
        return by_name
    glob = name.removeprefix("{").removesuffix("}") if name.startswith("{") else name
    by_path = [each for each in members if is_listed(each.folder, directory, [glob])]
    below = [each for each in members if folder_of(each.folder) == joined(directory, glob) and not is_path]
    without_scope = [each for each in members if each.name.rpartition("/")[2] == name]
    return by_path or below or (without_scope if len(without_scope) == 1 else [])


def _following(starts: set[str], edges: list[tuple[str, str]]) -> set[str]:
    """Return the folders to which one or more edges lead from `starts`."""
    ends: dict[str, list[str]] = {}
    for start, end in edges:
        ends.setdefault(start, []).append(end)
    found: set[str] = set()
    pending = list(starts)
    while pending:
        new = set(ends.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found
