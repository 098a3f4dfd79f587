"""Cargo's workspaces and packages, and `-p`, `--workspace` and `--exclude`."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from msgspec import Struct

from stillgreen.core.checks.packages import ROOT
from stillgreen.core.checks.scope import KINDS, Scope
from stillgreen.inputs.files import Files, folder_of, folders_above, is_within, joined
from stillgreen.inputs.layout import Choice, Layout, Package, is_listed, is_sample, workspace_of

_DEPENDENCY_TABLES = ("dependencies", "dev-dependencies", "dev_dependencies", "build-dependencies")
_EVERY_MEMBER = "--workspace"


class _Workspace(Struct, rename="kebab"):
    members: list[str] = []
    exclude: list[str] = []
    default_members: list[str] | None = None
    dependencies: dict[str, Any] = {}


class _Identity(Struct):
    name: str = ""


class _Manifest(Struct, rename="kebab"):
    package: _Identity | None = None
    workspace: _Workspace | None = None
    dependencies: dict[str, Any] = {}
    dev_dependencies: dict[str, Any] = {}
    build_dependencies: dict[str, Any] = {}
    target: dict[str, dict[str, dict[str, Any]]] = {}
    patch: dict[str, dict[str, Any]] = {}
    replace: dict[str, Any] = {}

    @property
    def needs(self) -> Iterator[tuple[str, Any]]:
        yield from self.dependencies.items()
        yield from self.dev_dependencies.items()
        yield from self.build_dependencies.items()
        for tables in self.target.values():
            for key in _DEPENDENCY_TABLES:
                yield from tables.get(key, {}).items()


def read(files: Files, named: dict[str, list[str]], layout: Layout) -> None:
    """Add the Rust packages to a layout. `named` lists the manifests by their file's name."""
    manifests: dict[str, _Manifest] = {}
    globs: dict[str, list[str]] = {}
    packages: dict[str, Package] = {}
    for name in sorted(named.get("Cargo.toml", []), key=len):  # so a workspace comes before its members
        folder = folder_of(name)
        workspace = workspace_of(folder, globs)
        if workspace is None and is_sample(folder):
            continue
        manifest = manifests[folder] = files.manifest(name, _Manifest)
        if manifest.workspace:
            excluded = [f"!{path}/**" for path in manifest.workspace.exclude]
            globs[folder] = manifest.workspace.members + excluded
        package = packages[folder] = Package(folder, "rust", workspace=workspace or folder)
        if manifest.package:
            package.name = manifest.package.name
            package.kinds = list(KINDS)
        package.uses = _dependencies(folder, manifests)
        # A patch may stand in for a dependency of a crate that is not ours, so every member may use it.
        patches = [*manifest.replace.values(), *(each for table in manifest.patch.values() for each in table.values())]
        layout.share(folder, (joined(folder, path) for path in map(_path_of, patches) if path))
    for root in globs:
        _adopt_dependencies(root, globs[root], packages)
        packages[root].defaults = _default_members(root, manifests[root], packages)
    layout.packages += packages.values()


def choose(scope: Scope, directory: str, layout: Layout) -> Choice | None:
    """Return the packages that a Cargo command is about, or None for any other command."""
    here = layout.nearest(directory, "rust")
    if here is None or scope.task or not scope.tool.startswith("cargo "):
        return None
    members = [each for each in layout.members(here.workspace, "rust") if each.name]
    names = _values(scope.targets, "-p=")
    if _EVERY_MEMBER in scope.extras:
        excluded = _named(_values(scope.filters, "--exclude="), members)
        folders = [each.folder for each in members if each.folder not in excluded]
        starts = folders if excluded else [here.workspace]
    elif names:
        folders = _named(names, members)
        is_known = all(_named([name], members) for name in names)
        starts = folders if is_known else [ROOT]
    else:
        folders = [here.folder] if here.defaults is None else here.defaults
        starts = folders
    in_part = set(folders) if len(names) < len(scope.targets) else set()
    return Choice(starts or [ROOT], folders, in_part, is_selective=len(folders) < len(members))


def _dependencies(folder: str, manifests: dict[str, _Manifest]) -> list[str]:
    roots = [each for each in (folder, *folders_above(folder)) if each in manifests and manifests[each].workspace]
    paths = []
    for name, dependency in manifests[folder].needs:
        if path := _path_of(dependency):
            paths.append(joined(folder, path))
        elif isinstance(dependency, dict) and dependency.get("workspace"):
            workspace = manifests[roots[0]].workspace if roots else None
            if workspace is None:  # its root is not above it
                paths.append(ROOT)
            elif path := _path_of(workspace.dependencies.get(name)):
                paths.append(joined(roots[0], path))
    return paths


def _path_of(dependency: Any) -> str:
    return str(dependency.get("path", "")) if isinstance(dependency, dict) else ""


def _adopt_dependencies(root: str, globs: list[str], packages: dict[str, Package]) -> None:
    """A member's dependencies within the workspace's folder are members too, unless they are excluded."""
    exclusions = [glob for glob in globs if glob.startswith("!")]
    pending = [package for package in packages.values() if package.workspace == root]
    while pending:
        for folder in pending.pop().uses:
            found = packages.get(folder)
            if found is None or found.workspace != folder or folder == root or not is_within(folder, root):
                continue
            if is_listed(folder, root, ["**", *exclusions]):
                found.workspace = root
                pending.append(found)


def _default_members(root: str, manifest: _Manifest, packages: dict[str, Package]) -> list[str]:
    """List the packages that Cargo takes at a workspace's root when it is told of none."""
    assert manifest.workspace
    members = [each.folder for each in packages.values() if each.workspace == root and each.name]
    if manifest.workspace.default_members is not None:
        return [folder for folder in members if is_listed(folder, root, manifest.workspace.default_members)]
    return [root] if manifest.package else members


def _values(settings: tuple[str, ...], flag: str) -> list[str]:
    return [setting.removeprefix(flag) for setting in settings if setting.startswith(flag)]


def _named(names: list[str], members: list[Package]) -> list[str]:
    """Return the folders of the members that have one of these names, which may be globs or have a version."""
    patterns = [name.partition("@")[0] for name in names]
    return [each.folder for each in members if any(fnmatchcase(each.name, pattern) for pattern in patterns)]
