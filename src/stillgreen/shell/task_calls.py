"""Reads the call of a task runner: which tasks, where, and narrowed to what."""

import re
from itertools import pairwise

from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.shell.arguments import (
    QUERIES,
    Arguments,
    Found,
    Recognised,
    flag_roles,
    read_arguments,
    scope_of,
    word_set,
)
from stillgreen.shell.runners import Runner
from stillgreen.shell.tasks import TASK_RUNNERS, TaskName, TaskRunner, read_task_name
from stillgreen.util.paths import resolve

_TASK_NAME = re.compile(r"[\w:-]+")
_SKIPS_TESTS = re.compile(r"-DskipTests(?:=true)?(?= |$)|-Dmaven\.test\.skip(?:=true)?(?= |$)|-x :?test\b")
_HARMLESS_SETTINGS = ("V", "VERBOSE", "CI", "CC", "CXX")
_EVERY_WORKSPACE = frozenset({"--workspaces", "-ws", "foreach"})
# A task hands its arguments on to a runner that cannot be seen.
_ANY_RUNNER = Runner(
    called="",
    kind="test",
    language="",
    valued="--reporter --timeout -n -j --tb --maxWorkers",
    names="-t -k -run -g --grep --testNamePattern",
    parts="--project= --testPathPattern=",
    filters="-m= --changed --onlyChanged --lf -short --shard=",
    never="--collect-only --co --listTests --list --watch --dry-run",
    fixes="--fix --write -u",
)


class TaskCall:
    def __init__(self, name: str, words: list[str], directory: str) -> None:
        runner = self.runner = TASK_RUNNERS[name]
        self._words = words
        options = Runner(
            "", "test", "", valued=f"{runner.valued} {runner.folder}", names=runner.names, parts=runner.parts
        )
        roles, verbs = flag_roles(options), word_set(runner.verbs)
        at = 1
        while at < len(words) and (words[at].startswith("-") or words[at] in roles or words[at] in verbs):
            at += 2 if roles.get(words[at], ("", False))[1] else 1
        self._has_verb = not verbs.isdisjoint(words[:at])
        #: Before the task's name, and from it on.
        self._start, self.rest = words[:at], words[at:]
        own = words[1:] if runner.several else words[1:at]
        for word, following in pairwise([*own, ""]):
            flag, equals, value = word.partition("=")
            if flag in word_set(runner.folder):
                directory = resolve(directory, value if equals else following)
        self.directory = directory
        self.own = read_arguments([word for word in own if word not in verbs], options)

    def recognised(self) -> Recognised | None:
        if self.own.flags & (QUERIES | word_set(self.runner.never)) or self._words[1:] == ["-v"]:
            return Recognised()
        found = Recognised()
        for name, module, arguments in self._several() if self.runner.several else self._leading():
            task = read_task_name(name, self.runner.language)
            if task.kind == "test" and _SKIPS_TESTS.search(" ".join(self._words)):
                task = TaskName("build", task.base)
            own = replace(self.own, parts=self.own.parts + ([module] if module else []))
            part = one_task(self.runner, task, arguments, self.directory, " ".join([*self._start, name]), own)
            found.checks += part.checks
            found.changes += part.changes
        for check in found.checks:
            check.lenient = "--if-present" in self._words
            check.repeats = not _EVERY_WORKSPACE.isdisjoint(self._words)
        # What is neither a check nor a formatter is left to be treated like any other program.
        return found if found.checks or any(change.how == "fixed" for change in found.changes) else None

    def _is_task(self) -> bool:
        """Without a verb, the word may be a command of the runner's own: `npm install`, `mise tasks`."""
        name = "".join(self.rest[:1])
        return bool(_TASK_NAME.fullmatch(name)) and (
            self._has_verb or not self.runner.needs_verb or name in ("test", "t")
        )

    def _leading(self) -> list[tuple[str, str, list[str]]]:
        """The task, and for `just lint test` or `mise run lint ::: test` those that follow it."""
        if not self._is_task():
            return []
        tasks: list[tuple[str, str, list[str]]] = [("test" if self.rest[0] == "t" else self.rest[0], "", [])]
        for before, word in pairwise(self.rest):
            if before == ":::" or (
                self.runner.family == "just" and _TASK_NAME.fullmatch(word) and read_task_name(word).kind
            ):
                tasks.append((word, "", []))
            elif word != ":::":
                tasks[-1][2].append(word)
        return tasks

    def _several(self) -> list[tuple[str, str, list[str]]]:
        family, own = self.runner.family, self.own
        own.filters += [word for word in own.bare if "=" in word and word.partition("=")[0] not in _HARMLESS_SETTINGS]
        own.filters += [word for word in self._words if word.startswith(("-only-testing", "-skip-testing"))]
        names = [word for word in own.bare if "=" not in word] or (["all"] if family in ("make", "xcodebuild") else [])
        tasks: list[tuple[str, str, list[str]]] = []
        for name in names:
            module, _, name = name.rpartition(":") if family == "gradle" else ("", "", name)
            if name != "clean" or len(names) == 1:
                tasks.append(("build" if name == "all" else name, module, []))
        return tasks


def one_task(
    runner: TaskRunner, task: TaskName, rest: list[str], directory: str, by: str, own: Arguments | None = None
) -> Recognised:
    """`rest` is what follows the task's name, and `own` what was said to the runner itself."""
    given = read_arguments(rest, replace(_ANY_RUNNER, parts=f"{_ANY_RUNNER.parts} {runner.parts}"))
    if given.flags & (QUERIES | word_set(_ANY_RUNNER.never)):
        return Recognised()
    if task.base == "format" and "--check" in given.flags:
        task = TaskName("lint", "format", "format")
    given.bare = [word for word in given.bare if word != "run"]
    if own:
        given.names += own.names
        given.parts += own.parts
        given.filters += own.filters
    scope = replace(
        scope_of(_ANY_RUNNER, given, directory),
        kind=task.kind or "lint",
        tool=f"{runner.family} {task.base}".rstrip(),
        language=runner.language,
        task=True,
        suite=task.suite,
    )
    found = Recognised([Found(scope, word_set(runner.formats), announces=runner.announces)] if task.kind else [])
    if task.writes == "yes" or given.flags & word_set(_ANY_RUNNER.fixes):
        found.changes = [Change(directory, "fixed", by, None if task.kind else scope)]
    elif task.writes == "maybe":
        found.changes = [Change(directory, "possible", by)]
    return found
