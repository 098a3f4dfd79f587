"""Finds the packages of a worktree, and tells when they must be found again."""

from stillgreen.core.checks.packages import MANIFESTS, ROOT, is_test_file, part_holding
from stillgreen.inputs import cargo, go, node, python, tsconfig
from stillgreen.inputs.files import Files, Unreadable, folder_of, folders_above
from stillgreen.inputs.layout import Layout, Package, is_own_project
from stillgreen.inputs.references import is_linters_settings, is_settings

MAX_PACKAGES = 5000
_READERS = (node.read, cargo.read, go.read, python.read)
_NAMED = frozenset([*MANIFESTS, "pnpm-workspace.yaml", "go.work"])
# These are not read. Such a project can be left out of another's inputs, and its own are the whole worktree.
_UNREAD = "pom.xml build.gradle build.gradle.kts Gemfile composer.json mix.exs Package.swift pubspec.yaml".split()


def discover(files: Files) -> Layout:
    """Read the manifests. The layout has no packages if there are fewer than two. Raises Unreadable or Unsettled."""
    named: dict[str, list[str]] = {}
    tsconfigs = []
    for name in files.names:
        file = name.rpartition("/")[2]
        if file in _NAMED:
            named.setdefault(file, []).append(name)
        elif tsconfig.is_tsconfig(file):
            tsconfigs.append(name)
    layout = Layout(hubs={ROOT})
    for read in _READERS:
        read(files, named, layout)
    _add_unread_projects(named, layout)

    folders = {package.folder for package in layout.packages}
    if len(folders) < 2:
        return Layout()
    if len(folders) > MAX_PACKAGES:
        raise Unreadable(f"there are more than {MAX_PACKAGES:,} packages")
    if ROOT not in folders:
        layout.packages.append(Package(ROOT, "", workspace=ROOT))
    layout.parts |= folders | {ROOT}
    holders = {above for folder in folders for above in folders_above(folder)}
    layout.hubs |= holders & {package.folder for package in layout.packages if package.language != "go"}

    tsconfig.read(files, tsconfigs, layout)
    python.note_modules(files, layout)
    _note_tests_and_settings(files, layout)
    return layout


def is_outdated_by(name: str, files: Files, layout: Layout, *, is_new: bool) -> bool:
    """Say whether a file that was written or removed may alter the layout."""
    file = name.rpartition("/")[2]
    if file in _NAMED or name not in files:
        return True
    if not layout.packages:  # a second package of Go, or Python's first code, needs no new manifest
        return is_new and name.endswith((".go", ".py"))
    if tsconfig.is_tsconfig(file) or name in layout.extended:
        return True
    if not is_new:
        return False
    part = part_holding(name, layout.parts)
    if not part or part in layout.hubs or name.endswith("__init__.py"):
        return True
    if is_test_file(name) and any("test" not in each.kinds for each in _owners(name, _by_folder(layout))):
        return True
    return name.endswith((".py", ".pyi")) and _adds_module(name, files, layout)


def _add_unread_projects(named: dict[str, list[str]], layout: Layout) -> None:
    """Within another package, such a manifest is part of that package, as `android/` is of a mobile app."""
    known = {package.folder for package in layout.packages}
    for folder in sorted({folder_of(name) for file in _UNREAD for name in named.get(file, [])}):
        outer = [above for above in folders_above(folder) if above in known]
        if folder != ROOT and is_own_project(folder, outer):
            known.add(folder)
            layout.packages.append(Package(folder, "", workspace=folder, uses=[ROOT], kinds=["test"]))


def _note_tests_and_settings(files: Files, layout: Layout) -> None:
    """Note which packages have tests, and which files a tool loads for every package below them."""
    by_folder = _by_folder(layout)
    holders = {above for folder in by_folder for above in folders_above(folder)} | layout.hubs
    for name in files.names:
        if is_test_file(name):
            for package in _owners(name, by_folder):
                if "test" not in package.kinds and (package.kinds or package.language != "go"):
                    package.kinds.append("test")
        if is_settings(name):
            folder = folder_of(name)
            if folder.rpartition("/")[2] in (".cargo", ".config"):
                folder = folder_of(folder)
            if folder in holders:
                table = layout.shared_by_linters if is_linters_settings(name) else layout.shared
                table.setdefault(folder, []).append(name)


def _by_folder(layout: Layout) -> dict[str, list[Package]]:
    by_folder: dict[str, list[Package]] = {}
    for package in layout.packages:
        by_folder.setdefault(package.folder, []).append(package)
    return by_folder


def _owners(name: str, by_folder: dict[str, list[Package]]) -> list[Package]:
    """Return the packages in the nearest folder above a test that could run it. Only Go's own tests are Go's."""
    is_go = name.endswith(".go")
    for folder in folders_above(name):
        if owners := [each for each in by_folder.get(folder, []) if (each.language == "go") == is_go]:
            return owners
    return []


def _adds_module(name: str, files: Files, layout: Layout) -> bool:
    known = layout.python_names
    packages = {package.folder for package in layout.packages if package.language == "python"}
    for module, path in python.modules_in(name, files, packages, layout) if packages else ():
        first = module.partition(".")[0]
        is_needed = module == first or len(known.get(first, ())) > 1
        if is_needed and path not in known.get(module, ()):
            return True
    return False
