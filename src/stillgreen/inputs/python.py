"""Python's projects, whether a uv workspace lists them or they only stand side by side."""

import re
from typing import Any

from msgspec import Struct, field

from stillgreen.core.checks.packages import ROOT
from stillgreen.inputs.files import Files, folder_of, folders_above, joined
from stillgreen.inputs.layout import Layout, Package, is_own_project, workspace_of

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile")
_REQUIRED_NAME = r"[\w.-]*"


class _Project(Struct, rename="kebab"):
    name: str = ""
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = {}
    entry_points: dict[str, Any] = {}


class _Members(Struct):
    members: list[str] = []
    exclude: list[str] = []


class _Uv(Struct, rename="kebab"):
    workspace: _Members | None = None
    dev_dependencies: list[str] = []


class _Tools(Struct):
    uv: _Uv = field(default_factory=_Uv)
    pytest: dict[str, Any] = {}


class _Manifest(Struct, rename="kebab"):
    project: _Project = field(default_factory=_Project)
    dependency_groups: dict[str, list[Any]] = {}
    tool: _Tools = field(default_factory=_Tools)

    @property
    def needs(self) -> list[str]:
        groups = [self.project.dependencies, self.tool.uv.dev_dependencies]
        groups += [*self.project.optional_dependencies.values(), *self.dependency_groups.values()]
        return [_normal(each) for group in groups for each in group if isinstance(each, str)]


def read(files: Files, named: dict[str, list[str]], layout: Layout) -> None:
    """Add the Python projects to a layout. `named` lists the manifests by their file's name."""
    folders = {folder_of(name) for file in _MANIFESTS for name in named.get(file, [])}
    globs: dict[str, list[str]] = {}
    manifests: dict[str, _Manifest] = {}
    packages: dict[str, Package] = {}
    for folder in sorted(folders, key=lambda each: (len(folders_above(each)), each)):
        workspace = workspace_of(folder, globs)
        outer = [above for above in folders_above(folder) if above in packages and above not in globs]
        has_code = any(name.endswith(".py") for name in files.under(folder))
        if workspace is None and not (has_code and is_own_project(folder, outer)):
            continue
        name = joined(folder, "pyproject.toml")
        manifest = manifests[folder] = files.manifest(name, _Manifest) if name in files else _Manifest()
        if listed := manifest.tool.uv.workspace:
            globs[folder] = listed.members + [f"!{glob}" for glob in listed.exclude]
        package = packages[folder] = Package(folder, "python", _normal(manifest.project.name), workspace or folder)
        package.kinds = [] if folder in globs or folder == ROOT else ["lint", "typecheck"]
        package.defaults = _test_paths(manifest, folder)
        if "pytest11" in manifest.project.entry_points:  # pytest loads it in any run of that environment
            layout.share(ROOT, [folder])
    by_name: dict[str, list[str]] = {}
    for package in packages.values():
        by_name.setdefault(package.name, []).append(package.folder)
    for folder, package in packages.items():
        package.uses = [found for name in manifests[folder].needs if name for found in by_name.get(name, [])]
    layout.packages += packages.values()


def note_modules(files: Files, layout: Layout) -> None:
    """Note which package has each module. A name that several have is told apart by its second word."""
    folders = {package.folder for package in layout.packages if package.language == "python"}
    if not folders:
        return
    found: dict[str, set[str]] = {}
    for name in files.names:
        if name.endswith((".py", ".pyi")):
            for module, path in modules_in(name, files, folders, layout):
                found.setdefault(module, set()).add(path)
    for module, paths in sorted(found.items()):
        first, dot, _ = module.partition(".")
        if not dot or len(found[first]) > 1:
            layout.python_names[module] = sorted(paths)


def modules_in(name: str, files: Files, packages: set[str], layout: Layout) -> list[tuple[str, str]]:
    """List the names, of one word or two, under which a file may be imported, each with where the first word leads.

    The path of imports may hold a package's folder, a folder directly in it such as `src`, or the one above any
    folder that has `__init__.py`.
    """
    above = folders_above(name)
    owner = next((folder for folder in above if folder in packages), ROOT)
    inner = above[: above.index(owner)]
    marked = [folder for folder in inner if f"{folder}/__init__.py" in files]
    roots = [owner, *(folder for folder in inner[-1:] if folder not in marked), *map(folder_of, marked[-1:])]
    found = []
    for root in dict.fromkeys(roots):
        words = name.removeprefix(f"{root}/").rpartition(".")[0].split("/")
        if words[0].isidentifier() and not words[0].startswith("test_"):
            path = joined(root, words[0]) if owner in layout.hubs else owner
            found.append((words[0], path))
            found += [(f"{words[0]}.{word}", path) for word in words[1:2] if not word.startswith("test_")]
    return found


def _test_paths(manifest: _Manifest, folder: str) -> list[str] | None:
    """Return pytest's `testpaths`."""
    options = manifest.tool.pytest.get("ini_options", manifest.tool.pytest)
    paths = options.get("testpaths") if isinstance(options, dict) else None
    if isinstance(paths, str):
        paths = paths.split()
    return [joined(folder, str(path)) for path in paths] if isinstance(paths, list) and paths else None


def _normal(requirement: str) -> str:
    """Return the name in a requirement, in the one spelling that all its others stand for."""
    name = re.findall(_REQUIRED_NAME, requirement.strip())[0]
    return str(name).lower().replace("_", "-").replace(".", "-")
