"""Splits a failure into the tests, files or packages that failed, and says which of them a pass has run.

That is how a narrow pass clears a wide failure. Three things hold:

1. If its output may not have named everything that failed, the rest is a part too, which only a wide pass runs.
2. A part counts as run only by the same runner, under the same conditions, with no filter that might leave it out.
3. A pass that skipped any test runs no part, since the skipped one may be the one that failed.
"""

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import (
    Scope,
    covers,
    covers_suite,
    covers_targets,
    holds_file,
    is_as_strict,
    target_paths,
)
from stillgreen.core.events import CheckRun
from stillgreen.util.paths import resolve

_PATTERN_FILTER = "name="


class Part(Struct, frozen=True):
    """One thing that failed, with as much of its place as the runner printed."""

    package: str = ""
    #: From the run's folder.
    file: str = ""
    test: str = ""

    @property
    def key(self) -> str:
        """Return the name under which a blocker remembers that it has passed."""
        return f"{self.package} {self.file} {self.test}"


#: Whatever else failed, where the output did not show it all.
_THE_REST = Part()


def parts_of(failure: CheckRun) -> list[Part]:
    """List all that failed in a run, or nothing if it named none of it."""
    named = _named_parts(failure)
    return named if failure.names_every_failure or not named else [*named, _THE_REST]


def _named_parts(failure: CheckRun) -> list[Part]:
    if failure.failed_packages:
        # Go does not say which package a test is in, so each is asked of all.
        tests = dict.fromkeys(name.partition("/")[0] for name in failure.failing) or [""]
        return [Part(package=package, test=test) for package in failure.failed_packages for test in tests]
    if failure.failing and all(name.startswith(failure.failing_files) for name in failure.failing):
        parts = [_placed_test(name, failure.failing_files) for name in failure.failing]
        named_files = {part.file for part in parts}
        return parts + [Part(file=file) for file in failure.failing_files if file not in named_files]
    if failure.failing_files:
        return [Part(file=file) for file in failure.failing_files]
    return [Part(test=name) for name in failure.failing]


def runs_part(passed: CheckRun, scope: Scope, failed: Scope, part: Part) -> bool:
    """Say whether a pass ran one part of a failure. `scope` and `failed` are what the two runs came down to."""
    if part is _THE_REST:  # Go's quick run of the same packages will do, since what was seen to fail must pass in full
        return scope.filters == ("-short",) and covers(replace(scope, filters=()), failed)
    return _shows_its_tests(passed, part) and selects_part(passed, scope, failed, part)


def part_named(failure: CheckRun, test: str) -> Part:
    """Return the part of a failure that one of its failing tests is."""
    if test and test.startswith(failure.failing_files):
        return _placed_test(test, failure.failing_files)
    if len(failure.failed_packages) == 1:
        return Part(package=failure.failed_packages[0], test=test.partition("/")[0])
    return Part(test=test)


def selects_part(passed: CheckRun, scope: Scope, failed: Scope, part: Part) -> bool:
    """Say whether a run was asked for one part of a failure, whatever then became of it."""
    if (scope.kind, scope.tool) != (failed.kind, failed.tool):
        return False
    if not is_as_strict(scope, failed) or not covers_suite(scope, failed):
        return False
    return _selects_by_name(scope, failed, part) and _selects_by_place(passed, scope, failed, part)


def _placed_test(name: str, files: tuple[str, ...]) -> Part:
    file = max((file for file in files if name.startswith(file)), key=len)
    return Part(file=file, test=name.removeprefix(file))


def _shows_its_tests(passed: CheckRun, part: Part) -> bool:
    if passed.scope.kind != "test" or part.package:
        return True
    return passed.counts is not None and passed.counts.passed > 0 and not passed.counts.skipped


def _selects_by_name(scope: Scope, failed: Scope, part: Part) -> bool:
    for each in set(scope.filters) - set(failed.filters):
        if part.test not in _exact_names(each):
            return False
    if not scope.names or (failed.names and set(failed.names) <= set(scope.names)):
        return True
    return any(name in part.test for name in scope.names)


def _exact_names(option: str) -> list[str]:
    """Return the tests that a pattern such as `^(TestA|TestB)$` picks, if it does no more than list them."""
    if not option.startswith(_PATTERN_FILTER):
        return []
    names = [name.strip("^$()") for name in option.removeprefix(_PATTERN_FILTER).split("|")]
    return names if all(name.isidentifier() for name in names) else []


def _selects_by_place(passed: CheckRun, scope: Scope, failed: Scope, part: Part) -> bool:
    if part.package and part.package in passed.passed_packages:
        return True
    if covers_targets(scope, failed):
        return True
    if not part.file or (scope.directory != failed.directory and not scope.targets):
        return False
    if scope.kind != "test" and scope.kind != "lint" and scope.language != "python":
        return False  # a compiler that is given one file leaves out the project's settings
    path = resolve(failed.directory, part.file)
    if any(holds_file(target, path + part.test) or holds_file(target, path) for target in target_paths(scope)):
        return True
    # JavaScript's runners take any piece of a file's path.
    is_by_piece = scope.kind == "test" and scope.language == "js" and scope.directory == failed.directory
    return is_by_piece and any(target in part.file for target in scope.targets)
