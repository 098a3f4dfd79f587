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
_USUAL_ROOTS = frozenset({"tests", "test", "spec", "src", "lib", "app"})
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
    #: Flags that bring in code which a plain run does not see.
    extras: tuple[str, ...] = ()

    @property
    def check_kind(self) -> Kind:
        assert self.kind != "tool"
        return self.kind

    @property
    def key(self) -> str:
        parts = (self.suite, *self.targets, *self.names, *self.filters, *self.extras)
        return f"{self.kind} {self.directory}: {self.tool} {' '.join(parts)}".rstrip()

    @property
    def partial(self) -> bool:
        if self.suite or self.names or self.filters:
            return True
        if self.kind == "test":
            return not _USUAL_ROOTS.issuperset(self.targets)
        return bool(self.targets) and not any(
            t.partition("/")[0] in _USUAL_ROOTS and "." not in t for t in self.targets
        )

    @property
    def handpicked(self) -> bool:
        """Single tests or files, which nobody could take for the whole suite."""
        return bool(self.names) or any("." in target.rpartition("/")[2] for target in self.targets)


def covers(wide: Scope, narrow: Scope) -> bool:
    """Whether a run of `wide` includes every test or file of a run of `narrow`."""
    if wide.kind != narrow.kind or not set(narrow.extras) <= set(wide.extras):
        return False
    if wide.tool != narrow.tool:
        return _task_covers_runner(wide, narrow)
    return (
        (wide.suite == narrow.suite or (not wide.suite and (wide.kind != "test" or narrow.suite == "unit")))
        and set(wide.filters) <= set(narrow.filters)
        and _covers_names(wide, narrow)
        and covers_targets(wide, narrow)
    )


def covers_targets(wide: Scope, narrow: Scope) -> bool:
    if wide.directory != narrow.directory and (
        wide.task
        or linked_worktree(wide.directory) != linked_worktree(narrow.directory)
        or not (wide.targets or wide.language in _DESCENDING_LANGUAGES)
    ):
        return False
    if wide.directory == narrow.directory and not wide.targets:
        return not any(target.startswith(("/", "../")) for target in narrow.targets)
    outer = target_paths(wide)
    return all(any(holds(folder, path) for folder in outer) for path in target_paths(narrow))


def target_paths(scope: Scope) -> list[str]:
    return [resolve(scope.directory, target) for target in scope.targets] or [scope.directory]


def holds(outer: str, inner: str) -> bool:
    """A folder holds its files, a file its tests (`a.py::x`, `a_spec.rb:12`), a test its cases."""
    return inside(inner, outer) or inner.startswith((outer + ":", outer + "["))


def _covers_names(wide: Scope, narrow: Scope) -> bool:
    if not wide.names:
        return True
    return bool(narrow.names) and all(any(part in name for part in wide.names) for name in narrow.names)


def _task_covers_runner(task: Scope, runner: Scope) -> bool:
    return (
        task.task
        and not runner.task
        and not (task.partial or task.targets)
        and task.directory == runner.directory
        and task.language in ("", runner.language)
    )
