"""Holds what a run of tests was asked for against the tests that are on disk.

By its words alone, `pytest tests` is the whole suite, and plain `pytest` takes in any path of its folder. The first is
false if there are tests elsewhere. The second is false if pytest's settings keep it from that path.
"""

import os
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from stillgreen.core.checks.packages import MANIFESTS
from stillgreen.core.checks.path_kinds import is_data, language_of
from stillgreen.core.checks.scope import Scope, target_paths
from stillgreen.core.events import Change, CheckRun
from stillgreen.inputs.pytest_settings import PytestSettings, pytest_settings
from stillgreen.util.paths import inside, relative
from stillgreen.util.redact import redact
from stillgreen.worktree.scan import Index

#: Among a scope's extras, it keeps a plain run from covering that scope.
BEYOND_A_PLAIN_RUN = "(not collected by default)"
#: A file in one of these is no part of the suite, even if it is named like a test.
_NOT_THE_SUITE = frozenset("bench benchmarks docs e2e example examples samples scripts templates vendor".split())
_TEST_FOLDERS = ("tests", "test")


def settle_extents(effects: Iterable[CheckRun | Change], root: str, index: Index) -> None:
    """Correct the scope and the inputs of each run of tests among `effects`."""
    for run in effects:
        if not isinstance(run, CheckRun) or run.scope.kind != "test" or run.checkout:
            continue
        run.includes = tuple(as_collected(inner, root) for inner in run.includes)
        scope = as_collected(run.scope, root)
        settings = pytest_settings(scope.directory, root) if scope.tool == "pytest" else None
        if settings and settings.reads_prose:
            run.input_set = replace(run.inputs(root), reads_prose=True)
        # What the project's own task runs is the suite, wherever else there are tests.
        may_be_a_part = not (scope.partial or scope.task or run.includes)
        if may_be_a_part and (left_out := _test_left_out(scope, settings, root, index)):
            scope = replace(scope, left_out=redact(relative(left_out, root)))
        run.scope = scope


def as_collected(scope: Scope, root: str) -> Scope:
    """Return a scope, marked if it has a path that a plain run would not take in."""
    if scope.tool != "pytest" or not inside(scope.directory, root):
        return scope
    is_off_the_path = scope.directory != root and not pytest_settings(root, root).enters(scope.directory)
    if is_off_the_path or _goes_beyond(scope, pytest_settings(scope.directory, root)):
        return replace(scope, extras=(*scope.extras, BEYOND_A_PLAIN_RUN))
    return scope


def _goes_beyond(scope: Scope, settings: PytestSettings) -> bool:
    """Say whether pytest was given a file or a folder that it would not have found by itself."""
    takes_any_module = "--doctest-modules" in (*scope.extras, *settings.addopts)
    for target in target_paths(scope) if scope.targets else ():
        path = target.partition("::")[0]
        if not inside(path, scope.directory):
            continue  # no plain run is taken to cover that
        if os.path.isdir(path) and not settings.enters(path):
            return True
        is_found = settings.collects(path) or (takes_any_module and settings.enters(path.rpartition("/")[0]))
        if os.path.isfile(path) and path.endswith(".py") and not is_found:
            return True
    return False


def _test_left_out(scope: Scope, settings: PytestSettings | None, root: str, index: Index) -> str:
    """Return the full path of a file of the same package's tests that the run did not reach, or ""."""
    if not (settings or scope.language == "js") or (scope.directory == root and not scope.targets):
        return ""
    package = _package_of(scope.directory, root, index)
    if package == scope.directory and not scope.targets:
        return ""
    is_test: Callable[[str], bool] = _is_javascript_test
    if settings:
        is_test = pytest_settings(package, root).collects
    # Beside a subfolder there may be other projects, so only the package's own folder of tests counts there.
    places = [package] if package == scope.directory else [f"{package}/{name}" for name in _TEST_FOLDERS]
    reached = target_paths(scope)
    hint = b".py" if settings else b".test."
    for name in index.files:
        if hint not in name:
            continue
        path = f"{root}/{os.fsdecode(name)}"
        if any(inside(path, place) for place in reached) or not any(inside(path, place) for place in places):
            continue
        is_of_a_suite = is_test(path) and _may_be_of_the_suite(relative(path, package))
        if is_of_a_suite and _package_of(path.rpartition("/")[0], root, index) == package:
            return path
    return ""


def _package_of(folder: str, root: str, index: Index) -> str:
    """Return the nearest folder at or above `folder` that has a manifest, or else the root."""
    while folder != root and inside(folder, root):
        if any(os.fsencode(f"{relative(folder, root)}/{manifest}") in index.files for manifest in MANIFESTS):
            return folder
        folder = folder.rpartition("/")[0]
    return root


def _is_javascript_test(path: str) -> bool:
    """A file named `*.spec.*` is as often for a second runner, such as Playwright."""
    return ".test." in path.rpartition("/")[2] and language_of(path) == "js"


def _may_be_of_the_suite(name: str) -> bool:
    return not is_data(name) and _NOT_THE_SUITE.isdisjoint(name.split("/"))
