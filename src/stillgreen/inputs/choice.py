"""Which packages a check is about, going by its folder, its targets and the options that name packages."""

from msgspec.structs import replace

from stillgreen.core.checks.packages import ROOT
from stillgreen.core.checks.scope import Scope
from stillgreen.inputs import cargo, go, node
from stillgreen.inputs.files import Files, folder_of, folders_above, is_within, joined
from stillgreen.inputs.layout import Choice, Layout, Package, is_listed
from stillgreen.inputs.references import words_in
from stillgreen.inputs.widening import READ_LANGUAGES, also_named, may_read_anything
from stillgreen.util.paths import inside, relative

_CHOOSERS = {"js": node.choose, "rust": cargo.choose, "go": go.choose}
# These take a target for a pattern, which may match within any file's path.
_MATCHING_RUNNERS = ("jest", "vitest", "bun test", "playwright test")
_EXCLUDING = "--exclude="


def choose(scope: Scope, command: str, files: Files, layout: Layout) -> Choice:
    """Return the packages that a run within the worktree is about."""
    directory = relative(scope.directory, files.root)
    scope = replace(scope, targets=tuple(_from_folder(target, directory, files.root) for target in scope.targets))
    chooser = _CHOOSERS.get(scope.language)
    choice = chooser(scope, directory, layout) if chooser else None
    choice = choice or _by_paths(scope, directory, files, layout)
    filters = [each for each in scope.filters if scope.language != "rust" or not each.startswith(_EXCLUDING)]
    if scope.names or scope.suite or filters:
        choice.in_part = set(choice.packages)
    if may_read_anything(scope, command, directory, choice.starts, files, layout):
        choice.starts = [ROOT]
    else:
        choice.starts = [*choice.starts, *also_named(scope, command, directory, files, layout)]
    return choice


def _from_folder(target: str, directory: str, root: str) -> str:
    """Return a target from the run's folder. A scope has the full path of one that lies outside that."""
    if not inside(target, root):
        return target
    return joined(ROOT, "../" * len(folders_above(directory)) + relative(target, root))


def _by_paths(scope: Scope, directory: str, files: Files, layout: Layout) -> Choice:
    """Choose for a command that names no package in the way of a workspace, by its folder and its targets."""
    able = {each.folder: each for each in layout.packages if _can_check(scope, each)}
    targets = [target.removeprefix("-p=") if scope.tool == "tsc" else target for target in scope.targets]
    if scope.task or any(target.startswith("-") for target in targets):
        choice = _in_one_folder(scope, directory, able, layout)
    else:
        choice = _at_targets(scope, targets, directory, able, layout)

    here = _holder(directory, able)
    if here and here.folder not in layout.hubs:  # a package's own settings are loaded, whatever is named
        choice.starts.append(here.folder)
        choice.is_selective = True
    elif scope.tool in _MATCHING_RUNNERS:
        choice.starts += [name for target in targets for name in _files_matching(target, directory, files)]
    return choice


def _in_one_folder(scope: Scope, directory: str, able: dict[str, Package], layout: Layout) -> Choice:
    """Choose for a task, or for a runner whose targets are no plain paths. What those name is not known."""
    here = _holder(directory, able) if scope.language == "js" else None
    place = here.folder if here else directory
    outer = [joined(directory, word) for word in words_in(" ".join(scope.targets)) if word.startswith(("/", ".."))]
    choice = Choice(outer + _starts_at(place, directory, able, layout), is_selective=bool(scope.targets))
    _add_packages_at(place, scope, able, choice)
    if scope.task and here:  # npm's scripts stop at a project that is no member
        choice.packages = [folder for folder in choice.packages if here.folder in (folder, able[folder].workspace)]
    if scope.targets:
        choice.in_part = set(choice.packages)
    return choice


def _at_targets(scope: Scope, targets: list[str], directory: str, able: dict[str, Package], layout: Layout) -> Choice:
    """Choose for a runner that is given files and folders, or none."""
    places = [joined(directory, target.partition("::")[0]) for target in targets]
    if scope.tool == "tsc":
        places = [folder_of(place) if place.endswith(".json") else place for place in places]
    choice = Choice([], is_selective=bool(targets))
    for place in places or [directory]:
        choice.starts += _starts_at(place, directory, able, layout)
    if not targets and scope.tool == "pytest" and directory in able:
        places = able[directory].defaults or []
    for place in places or [directory]:
        _add_packages_at(place, scope, able, choice)
    return choice


def _can_check(scope: Scope, package: Package) -> bool:
    """A task of no known language may check anything, and a language that is not read is that of any such project."""
    if scope.language in READ_LANGUAGES:
        return package.language == scope.language or (package.folder == ROOT and not package.language)
    return not package.language or (scope.task and not scope.language)


def _holder(path: str, packages: dict[str, Package]) -> Package | None:
    return next((packages[folder] for folder in (path, *folders_above(path)) if folder in packages), None)


def _starts_at(place: str, directory: str, able: dict[str, Package], layout: Layout) -> list[str]:
    """A test that is in no package is mostly one of the whole, so it is taken to use all that is in its hub."""
    holder = _holder(place, able)
    if holder and holder.folder not in layout.hubs:
        return [holder.folder, place]
    if holder and holder.folder != place and any(is_within(folder, place) for folder in able):
        return [place]
    return [holder.folder if holder else ROOT, directory]


def _add_packages_at(place: str, scope: Scope, able: dict[str, Package], choice: Choice) -> None:
    """Add the packages within a place, and the one that holds it. A package's `tests/` stands for all of it."""
    if "*" in place:
        globs = [place, place.removesuffix("/tests"), place.removesuffix("/test")]
        choice.packages += [folder for folder in able if is_listed(folder, ROOT, globs)]
    else:
        choice.packages += [folder for folder in able if is_within(folder, place)]
    holder = _holder(place, able)
    if holder and holder.folder != place and "*" not in place.rpartition("/")[0]:
        inner = place.removeprefix(f"{holder.folder}/")
        is_among_packages = any(is_within(folder, place) for folder in able)
        if replace(scope, targets=(inner,), names=(), filters=(), suite="").partial:
            if is_among_packages or holder.folder in choice.packages:
                return
            choice.in_part.add(holder.folder)
        else:
            choice.in_part.discard(holder.folder)
        choice.packages.append(holder.folder)


def _files_matching(pattern: str, directory: str, files: Files) -> list[str]:
    """Return the files whose path has a pattern in it, or ROOT if the pattern is more than text."""
    if any(mark in pattern for mark in "*?+|()[]{}^$\\"):
        return [ROOT]
    text = max(pattern.lower().split("."), key=len)  # a dot matches any character
    return [name for name in files.under(directory) if text in name.lower()]
