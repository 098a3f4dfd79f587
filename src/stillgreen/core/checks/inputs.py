"""The inputs of a check: the files whose change can alter its result.

A run's inputs are worked out once, when it is recorded, and are journalled with it. So a replay needs neither the
disk nor the settings, and a later change of the rules does not alter what an old run meant.
"""

from functools import lru_cache
from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.packages import Reach
from stillgreen.core.checks.path_kinds import is_prose, is_scratch, linked_worktree
from stillgreen.core.checks.scope import Scope, target_paths
from stillgreen.core.settings import InputRule
from stillgreen.util.globs import matches
from stillgreen.util.paths import inside, relative, resolve
from stillgreen.util.secrets import REDACTED

Bearing = Literal["yes", "no", "maybe"]


class InputSet(Struct, frozen=True, omit_defaults=True, gc=False):
    """Which files count for one run. By default that is all of its project but the prose."""

    #: Where the check ran.
    directory: str
    #: The user's globs, from the project's root.
    only: tuple[str, ...] = ()
    also: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    #: Prose counts too, as it does for a linter of Markdown.
    reads_prose: bool = False
    #: Prose files that count because the command names them.
    named_prose: tuple[str, ...] = ()
    #: Another checkout than the project's, or a folder that is not scanned, if it ran in one.
    checkout: str = ""
    #: In a workspace, the packages that it checked, and those that do not count. `includes` does not look at this.
    reach: Reach | None = None

    def includes(self, path: str, root: str, *, ignored_by_git: bool = False) -> bool:
        """Say whether a file of the run's own project counts. A file that git ignores does only if a glob asks."""
        if self.checkout:  # the user's globs are about this project, and not that one
            return inside(path, self.checkout) and self._counts_by_default(path, self.checkout)
        name = relative(path, root)
        if self.ignore and matches(name, self.ignore):
            return False
        if (self.also and matches(name, self.also)) or (self.only and matches(name, self.only)):
            return True
        if REDACTED in name and (self.also or self.only):  # a glob may have matched what was taken out
            return True
        if self.only or ignored_by_git:
            return False
        return self._counts_by_default(path, root)

    @lru_cache(4096)  # noqa: B019  (it is a small value, and is asked about the same paths again and again)
    def affected_by(self, path: str, root: str, *, is_file: bool = True) -> Bearing:
        """Say whether a change at `path`, which may be anywhere on the machine, bears on the run.

        Unless `is_file`, the path is a folder or a pattern. Which files changed there is not known, so no glob can
        rule them out.
        """
        if self.checkout:
            return "yes" if self.includes(path, root) and not is_scratch(path, self.checkout) else "no"
        if is_scratch(path, root) and not is_scratch(self.directory, root):
            return "no"
        counts = self.includes(path, root) if is_file else self._counts_by_default(path, root)
        return self._shares_project(path, root) if counts else "no"

    def _counts_by_default(self, path: str, root: str) -> bool:
        return self.reads_prose or not is_prose(relative(path, root)) or path in self.named_prose

    def _shares_project(self, path: str, root: str) -> Bearing:
        directory = self.directory
        if linked_worktree(path) != linked_worktree(directory):
            return "no"
        if inside(path, directory) or inside(directory, path):
            return "yes"
        in_project = (inside(path, root), inside(directory, root))
        if all(in_project):
            return "yes"
        # Two places outside the project may belong to one other project.
        return "no" if any(in_project) else "maybe"


def choose_rule(scope: Scope, command: str, rules: tuple[InputRule, ...], root: str) -> InputRule | None:
    """Return the earliest of the user's `[[inputs]]` rules that applies to a run."""
    for rule in rules:
        folder = resolve(root, rule.directory.lstrip("/") or ".")
        if inside(scope.directory, folder) and rule.kind in (None, scope.kind) and rule.command in command:
            return rule
    return None


def resolve_inputs(scope: Scope, command: str, rule: InputRule | None, root: str) -> InputSet:
    """Work out the inputs of a run, from its command and from the user's rule if one applies."""
    rule = rule or InputRule()
    targets = target_paths(scope) if scope.targets else []
    nested = linked_worktree(scope.directory)
    return InputSet(
        directory=scope.directory,
        only=rule.only,
        also=rule.also,
        ignore=rule.ignore,
        reads_prose=scope.language == "prose" or "--doctest-glob" in command,
        named_prose=tuple(path for path in targets if is_prose(relative(path, root))),
        checkout=nested if nested != linked_worktree(root) else "",
    )
