"""How closely a run looked at a changed file, going by what it was asked to run."""

from enum import IntEnum

from stillgreen.core.checks.coverage import covered_by
from stillgreen.core.checks.packages import as_bits
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.checks.scope import Scope, holds_file, target_paths
from stillgreen.core.state import State
from stillgreen.util.paths import inside, resolve
from stillgreen.util.patterns import lazy_pattern

#: In these, a run of any test compiles and links all the code around it.
COMPILED_LANGUAGES = frozenset({"go", "rust", "jvm", "dotnet", "swift", "c", "elixir"})

_WORD = lazy_pattern(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_EXCLUSION = lazy_pattern(r"(?i)-[\w-]*(?:ignore|deselect|exclude|skip)")
#: These are in the names of too many files to tie a test to one.
_COMMON_WORDS = frozenset("test tests spec specs src lib index main mod init".split())


class Nearness(IntEnum):
    """How closely a run looked at a file. Each step takes in those before it."""

    #: The run came before the file's change.
    EARLIER = 0
    #: It came after, but nothing ties it to the file.
    LATER = 1
    #: It ran some of the tests of the file's package, or tests that are named after the file.
    RELATED = 2
    #: It ran all the tests of the file, its folder or its package.
    WHOLE = 3


def nearness(state: State, check: Check, name: str) -> Nearness:
    """Say how closely a run looked at a file, which is named from the root and did not change afterwards."""
    run = check.run
    scope = run.scope
    path = resolve(state.root, name)
    packages = state.worktree.packages
    package = packages.bits_of(filter(None, [packages.package_of(name)]))
    if run.reach and package & covered_by([check], state):
        return Nearness.WHOLE
    if run.reach and package & as_bits(run.reach.ran_on) and run.reach.is_selective and not scope.handpicked:
        return Nearness.RELATED

    if _is_among_targets(scope, path):
        if not (scope.names or scope.filters):
            return Nearness.WHOLE
        is_only_by_name = not scope.targets and (scope.names or any("name=" in each for each in scope.filters))
        if not is_only_by_name or language_run_by(check) in COMPILED_LANGUAGES:
            return Nearness.RELATED
    is_named_after = inside(path, scope.directory) and _is_named_after(scope, name)
    return Nearness.RELATED if is_named_after else Nearness.LATER


def _is_among_targets(scope: Scope, path: str) -> bool:
    """A target such as `-w=cart` names a package, which is taken to be in the folder of that name."""
    for target, target_path in zip(scope.targets or ("",), target_paths(scope), strict=True):
        if target.startswith("-"):
            package = target.partition("=")[2].rpartition("/")[2]
            if package and f"/{package}/" in path:
                return True
        elif holds_file(target_path.partition("::")[0].removesuffix("/..."), path):
            return True
    return False


def _is_named_after(scope: Scope, name: str) -> bool:
    """Say whether a run picked tests by the name of a file, as `tests/test_cart.py` does for `src/cart.py`."""
    *folders, file = name.split("/")
    own_words = _words(file.partition(".")[0]) or _words("".join(folders[-1:]))
    picked = [target.rpartition("/")[2] for target in scope.targets if "::" not in target]
    picked += [*scope.names, *(each for each in scope.filters if not _EXCLUSION.match(each))]
    return bool(own_words) and own_words <= _words(" ".join(picked))


def _words(text: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(text)} - _COMMON_WORDS
