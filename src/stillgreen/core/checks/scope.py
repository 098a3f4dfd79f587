"""What a check looks at, and when one run includes another."""

from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.path_kinds import linked_worktree
from stillgreen.util.paths import inside, resolve

Kind = Literal["test", "lint", "typecheck", "build"]
KINDS: tuple[Kind, ...] = ("test", "lint", "typecheck", "build")

#: The "language" of a command that someone declared to be a check. It covers no run but its own.
DECLARED = "declared"

# Naming only these folders is how people usually ask for everything.
_SOURCE_ROOTS = frozenset({"src", "lib", "app"})
_USUAL_ROOTS = _SOURCE_ROOTS | {"tests", "test", "spec"}
# Their runners descend into every subfolder; others stop at a nested package or config.
_DESCENDING_LANGUAGES = frozenset({"python", "go"})


class Scope(Struct, frozen=True, omit_defaults=True, gc=False):
    """A check's identity. Flags that only change what is printed are no part of it."""

    #: "tool" is for the blocker of an error that is no check's.
    kind: Kind | Literal["tool"]
    tool: str
    directory: str
    language: str = ""
    #: A project task such as `make test`, whose contents cannot be seen.
    task: bool = False
    #: What a task's name adds to its kind: "unit" in `test:unit`.
    suite: str = ""
    #: Files, folders or test ids, from `directory`; none means all.
    targets: tuple[str, ...] = ()
    #: Only tests whose name contains one of these are run.
    names: tuple[str, ...] = ()
    #: Any other flags that leave something out.
    filters: tuple[str, ...] = ()
    #: Options and variables that only add to a plain run: more code, or a stricter rule.
    extras: tuple[str, ...] = ()
    #: Those that switch off a gate beside the tests or files, such as a threshold of coverage.
    relaxed: tuple[str, ...] = ()
    #: Those that set other conditions, such as another interpreter. Only a run with the same ones covers it.
    variant: tuple[str, ...] = ()
    #: A file of tests that a scan found outside the usual folders that the run was given. It is no part of `key`.
    left_out: str = ""

    @property
    def check_kind(self) -> Kind:
        """Return the kind, of a scope that is known to be a check's."""
        assert self.kind != "tool"
        return self.kind

    @property
    def key(self) -> str:
        """Return the name under which the state keeps this check."""
        parts = (self.suite, *self.targets, *self.names, *self.filters, *self.extras, *self.relaxed, *self.variant)
        return f"{self.kind} {self.directory}: {self.tool} {' '.join(parts)}".rstrip()

    @property
    def partial(self) -> bool:
        """Say whether it leaves out some of the tests or files of its folder."""
        if self.suite or self.names or self.filters or self.left_out:
            return True
        if not self.targets:
            return False
        if self.kind == "test":
            return not _USUAL_ROOTS.issuperset(self.targets)
        return not any(map(_is_source_folder, self.targets))

    @property
    def handpicked(self) -> bool:
        """Say whether it names single tests or files, which nobody could take for the whole suite."""
        return bool(self.names) or any("." in target.rpartition("/")[2] for target in self.targets)

    def runs_same_tests_as(self, other: "Scope") -> bool:
        """Say whether two runs were asked for the same tests, so that their counts can be compared."""
        same_runner = (self.tool, self.directory, self.extras) == (other.tool, other.directory, other.extras)
        return self == other or (same_runner and not self.partial and not other.partial)


def covers(wide: Scope, narrow: Scope) -> bool:
    """Say whether a run of `wide` includes every test or file of a run of `narrow`, under the same conditions."""
    if wide.kind != narrow.kind or not is_as_strict(wide, narrow):
        return False
    if wide.tool != narrow.tool:
        return _task_covers_runner(wide, narrow)
    if not set(wide.filters) <= set(narrow.filters):
        return False
    return covers_suite(wide, narrow) and _covers_names(wide, narrow) and covers_targets(wide, narrow)


def is_as_strict(wide: Scope, narrow: Scope) -> bool:
    """Say whether `wide` is the same variant as `narrow`, and finds every fault that it would in the same files."""
    if wide.variant != narrow.variant:
        return False
    return set(narrow.extras) <= set(wide.extras) and set(wide.relaxed) <= set(narrow.relaxed)


def covers_targets(wide: Scope, narrow: Scope) -> bool:
    """Say whether the files and folders of `wide` hold all those of `narrow`."""
    if wide.directory != narrow.directory and not _may_reach(wide, narrow.directory):
        return False
    if wide.directory == narrow.directory and not wide.targets:
        return not any(target.startswith(("/", "../")) for target in narrow.targets)
    outer = target_paths(wide)
    return all(any(holds(folder, path) for folder in outer) for path in target_paths(narrow))


def target_paths(scope: Scope) -> list[str]:
    """Return the full paths of what a check looks at. With no targets, that is its folder."""
    return [resolve(scope.directory, target) for target in scope.targets] or [scope.directory]


def holds(outer: str, inner: str) -> bool:
    """Say whether one target holds another: a folder its files, a file its tests (`a.py::x`), a test its cases."""
    return inside(inner, outer) or inner.startswith((outer + ":", outer + "["))


def holds_file(target: str, path: str) -> bool:
    """Say whether a target takes in a file. `folder/*` is one Go package, without those below it."""
    if target == "*" or target.endswith("/*"):
        return path.rpartition("/")[0] == target[:-2]
    return holds(target, path)


def _is_source_folder(target: str) -> bool:
    return target.partition("/")[0] in _SOURCE_ROOTS and "." not in target


def _may_reach(scope: Scope, other_directory: str) -> bool:
    """Say whether a run can include what would be run from another folder."""
    if scope.task or linked_worktree(scope.directory) != linked_worktree(other_directory):
        return False
    return bool(scope.targets) or scope.language in _DESCENDING_LANGUAGES


def covers_suite(wide: Scope, narrow: Scope) -> bool:
    """`lint` is taken to run `lint:css`, and `test` to run `test:unit` but no other suite."""
    if wide.suite:
        return wide.suite == narrow.suite
    return wide.kind != "test" or narrow.suite in ("", "unit")


def _covers_names(wide: Scope, narrow: Scope) -> bool:
    if not wide.names:
        return True
    return bool(narrow.names) and all(any(part in name for part in wide.names) for name in narrow.names)


def _task_covers_runner(task: Scope, runner: Scope) -> bool:
    is_whole_task = task.task and not task.partial and not task.targets
    if not is_whole_task or runner.task:
        return False
    return task.directory == runner.directory and task.language in ("", runner.language)
