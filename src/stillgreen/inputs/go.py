"""Go's modules and packages, and patterns such as `./pkg/...`.

An import is taken to mean any module of the worktree that has its path. That holds whatever `go.work` and `replace`
choose, so only a `replace` that gives a folder another path has to be read.
"""

import re

from stillgreen.core.checks.packages import GO_CODE, GO_TESTS, ROOT
from stillgreen.core.checks.scope import Kind, Scope
from stillgreen.inputs.files import Files, Unreadable, folder_of, folders_above, is_within, joined
from stillgreen.inputs.layout import Choice, Layout, Package

_MODULE = r'(?m)^[ \t]*+module\b[\s(]*["`]?([^\s"`()]+)'
_REPLACEMENT = r'(?m)^[ \t]*+(?:replace[ \t]++)?"?([^\s"]+)"?(?:[ \t]+v\S+)?[ \t]+=>[ \t]+(?:"(\.[^"\n]*)"|(\.\S*))'
_COMMENT = r"(?m)(?:^|\s)//.*"
_NO_PACKAGES = frozenset({"testdata", "vendor"})
_WITHOUT_TESTS: list[Kind] = ["lint", "typecheck", "build"]


def read(files: Files, named: dict[str, list[str]], layout: Layout) -> None:
    """Add the Go packages to a layout. `named` lists the manifests by their file's name."""
    modules: set[str] = set()
    for name in [*named.get("go.mod", []), *named.get("go.work", [])]:
        if _NO_PACKAGES.isdisjoint(name.split("/")):
            _read_manifest(files, name, modules, layout)
    if not modules:
        return
    packages = {folder: Package(folder, "go", workspace=folder) for folder in sorted(modules)}
    for name in files.names:
        if name.endswith(".go") and (module := module_of(name, modules)):
            folder = folder_of(name)
            package = packages.setdefault(folder, Package(folder, "go", workspace=module))
            if not package.kinds and not _is_passed_over(folder, module):
                package.kinds = list(_WITHOUT_TESTS)
            layout.parts.update((folder + GO_CODE, folder + GO_TESTS, joined(folder, "testdata")))
    layout.hubs |= modules
    layout.packages += packages.values()


def module_of(name: str, modules: set[str]) -> str:
    """Return the folder of the module in which a file of Go is code, or "" if it is no module's."""
    if not _NO_PACKAGES.isdisjoint(name.split("/")):
        return ""
    return next((folder for folder in folders_above(name) if folder in modules), "")


def folders_of_import(path: str, layout: Layout) -> list[str]:
    """Return the folders of the worktree that an import's path may mean."""
    folders = []
    module = path
    while module:
        folders += [joined(folder, "." + path[len(module) :]) for folder in layout.go_modules.get(module, ())]
        module = module.rpartition("/")[0]
    return folders


def choose(scope: Scope, directory: str, layout: Layout) -> Choice | None:
    """Return the packages that a Go command names. As a target, `a/*` is one package, and `a` all from there down."""
    here = layout.nearest(directory, "go")
    if scope.task:
        return None
    packages = {each.folder: each for each in layout.packages if each.language == "go"}
    choice = Choice([], is_selective=bool(scope.targets) or (here is not None and here.workspace != directory))
    for target in scope.targets or (".",):
        is_file = target.endswith(".go")
        is_one = is_file or target.endswith("*")
        pattern = folder_of(target) if is_one else target
        folder = [*folders_of_import(pattern, layout), joined(directory, pattern)][0]
        if is_one:
            found = [folder] if folder in packages else []
            choice.starts += [folder + GO_CODE, folder + GO_TESTS] if found else [ROOT]
        else:
            found = _below(folder, packages, layout)
            choice.starts.append(folder if found else ROOT)
        choice.packages += found
        choice.in_part.update(found if is_file else ())
    return choice


def _read_manifest(files: Files, name: str, modules: set[str], layout: Layout) -> None:
    folder = folder_of(name)
    text = re.sub(_COMMENT, "", files.text(name))
    if name.endswith("go.mod"):
        declared = re.search(_MODULE, text)
        if declared is None:
            raise Unreadable(f"{name} names no module")
        modules.add(folder)
        _note_module(declared[1], folder, layout)
    for path, quoted, bare in re.findall(_REPLACEMENT, text):
        target = joined(folder, quoted or bare)
        _note_module(path, target, layout)


def _note_module(path: str, folder: str, layout: Layout) -> None:
    folders = layout.go_modules.setdefault(path, [])
    if folder not in folders:
        folders.append(folder)


def _below(folder: str, packages: dict[str, Package], layout: Layout) -> list[str]:
    """List the packages that `folder/...` surely matches. It stops at another module, unless it starts in none."""
    start = layout.nearest(folder, "go")
    below = [each for each in packages.values() if is_within(each.folder, folder)]
    same_module = [each for each in below if start is None or each.workspace == start.workspace]
    return [each.folder for each in same_module if not _is_passed_over(each.folder, folder)]


def _is_passed_over(folder: str, start: str) -> bool:
    """Say whether `...` leaves a folder out, as it does one whose name begins with `_` or a dot."""
    inner = folder if start == ROOT else folder[len(start) + 1 :]
    return folder != start and any(name.startswith(("_", ".")) for name in inner.split("/"))
