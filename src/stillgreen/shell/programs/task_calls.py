"""Reads the call of a task runner: which tasks, where, and narrowed to what."""

import re
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.shell.programs.arguments import (
    QUERIES,
    Arguments,
    flag_roles,
    read_arguments,
    scope_of,
    takes_value,
    word_set,
)
from stillgreen.shell.programs.runners import Runner
from stillgreen.shell.programs.specs import CheckSpec, Recognised
from stillgreen.shell.programs.task_names import FORMAT_CHECK, TaskName, read_task_name
from stillgreen.shell.programs.task_runners import TASK_RUNNERS, TaskRunner
from stillgreen.util.paths import resolve

#: Programs that run the script whose name follows theirs.
INTERPRETERS = frozenset("bash sh zsh python php node ruby".split())

_TASK_NAME = re.compile(r"[\w:-]+")
_SKIPS_TESTS = re.compile(r"-DskipTests(?:=true)?(?= |$)|-Dmaven\.test\.skip(?:=true)?(?= |$)|-x :?test\b")
#: Any other `NAME=value` among the tasks may narrow them.
_HARMLESS_SETTINGS = ("V", "VERBOSE", "CI", "CC", "CXX")
_EVERY_WORKSPACE = frozenset({"--workspaces", "-ws", "foreach"})
#: A task hands its arguments on to a runner that cannot be seen, so this row has the flags of the common ones.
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


class _NamedTask(Struct):
    """One task, as it stands on the command line."""

    name: str
    arguments: list[str] = []
    #: The module in a name such as Gradle's `:app:test`.
    module: str = ""


class TaskCall:
    """One call of a task runner, split at the first task's name: `pnpm --filter ui run` and `test -t login`."""

    def __init__(self, name: str, words: list[str], directory: str) -> None:
        runner = TASK_RUNNERS[name]
        row = _options_row(runner)
        verbs = word_set(runner.verbs)
        task_at = _first_task_index(words, row, verbs)
        # Where every bare word is a task, the runner's options may stand anywhere.
        own_words = words[1:] if runner.several else words[1:task_at]

        self._words = words
        self._prefix = words[:task_at]
        self._has_verb = not verbs.isdisjoint(self._prefix)
        self.runner = runner
        #: The words from the first task's name on.
        self.rest = words[task_at:]
        #: The folder in which the tasks run.
        self.directory = _chosen_directory(own_words, runner, directory)
        #: What was said to the task runner itself.
        self.options = read_arguments([word for word in own_words if word not in verbs], row)

    def recognise(self) -> Recognised | None:
        """Return what the tasks check and change, or None if none is a check or a formatter."""
        if self.options.flags & (QUERIES | word_set(self.runner.never)) or self._words[1:] == ["-v"]:
            return Recognised()
        checks: list[CheckSpec] = []
        changes: list[Change] = []
        tasks = self._bare_word_tasks() if self.runner.several else self._leading_tasks()
        for task in tasks:
            recognised = self._recognise_one(task)
            checks += recognised.checks
            changes += recognised.changes
        if not checks and not any(change.how == "fixed" for change in changes):
            return None
        lenient = "--if-present" in self._words
        repeats = not _EVERY_WORKSPACE.isdisjoint(self._words)
        return Recognised([replace(check, lenient=lenient, repeats=repeats) for check in checks], changes)

    def _recognise_one(self, named: _NamedTask) -> Recognised:
        task = read_task_name(named.name, self.runner.language)
        if task.kind == "test" and _SKIPS_TESTS.search(" ".join(self._words)):
            task = TaskName("build", task.base)
        options = self.options
        if named.module:
            options = replace(options, parts=[*options.parts, named.module])
        if self.runner.several:
            options = replace(options, filters=options.filters + self._filters_among_tasks())
        label = " ".join([*self._prefix, named.name])
        return recognise_task(self.runner, task, named.arguments, self.directory, label=label, options=options)

    def _leading_tasks(self) -> list[_NamedTask]:
        """Return the first task, and for `just lint test` or `mise run lint ::: test` those that follow it."""
        if not self.rest or not self._is_task(self.rest[0]):
            return []
        first = "test" if self.rest[0] == "t" else self.rest[0]
        tasks = [_NamedTask(first)]
        for before, word in pairwise(self.rest):
            if before == ":::" or self._is_another_recipe(word):
                tasks.append(_NamedTask(word))
            elif word != ":::":
                tasks[-1].arguments.append(word)
        return tasks

    def _is_task(self, word: str) -> bool:
        """Say whether a word is a task. With no verb it may be the runner's own command: `npm install`, `mise ls`."""
        if not _TASK_NAME.fullmatch(word):
            return False
        return self._has_verb or not self.runner.needs_verb or word in ("test", "t")

    def _is_another_recipe(self, word: str) -> bool:
        """Say whether a later word of `just` is a task. Only its name tells it from an argument."""
        return self.runner.family == "just" and bool(_TASK_NAME.fullmatch(word) and read_task_name(word).kind)

    def _bare_word_tasks(self) -> list[_NamedTask]:
        """Return the tasks of a runner that takes every bare word for one, as in `make lint test`."""
        family = self.runner.family
        words = [word for word in self.options.bare if "=" not in word]
        if not words and family in ("make", "xcodebuild"):
            return [_NamedTask("build")]
        tasks = []
        for word in words:
            module = ""
            name = word
            if family == "gradle":
                module, _, name = word.rpartition(":")
            if name == "clean" and len(words) > 1:  # it only prepares for the others
                continue
            tasks.append(_NamedTask("build" if name == "all" else name, module=module))
        return tasks

    def _filters_among_tasks(self) -> list[str]:
        settings = [word for word in self.options.bare if "=" in word]
        narrowing = [setting for setting in settings if setting.partition("=")[0] not in _HARMLESS_SETTINGS]
        return narrowing + [word for word in self._words if word.startswith(("-only-testing", "-skip-testing"))]


def _options_row(runner: TaskRunner) -> Runner:
    """Return a task runner's own flags in the form that `read_arguments` takes."""
    valued = f"{runner.valued} {runner.folder}"
    return Runner(called="", kind="test", language="", valued=valued, names=runner.names, parts=runner.parts)


def _first_task_index(words: list[str], row: Runner, verbs: frozenset[str]) -> int:
    roles = flag_roles(row)
    at = 1
    while at < len(words) and (words[at].startswith("-") or words[at] in roles or words[at] in verbs):
        at += 2 if takes_value(words[at], roles) else 1
    return at


def _chosen_directory(words: list[str], runner: TaskRunner, directory: str) -> str:
    for word, following in pairwise([*words, ""]):
        flag, equals, value = word.partition("=")
        if flag in word_set(runner.folder):
            directory = resolve(directory, value if equals else following)
    return directory


def recognise_task(
    runner: TaskRunner,
    task: TaskName,
    words: list[str],
    directory: str,
    *,
    label: str,
    options: Arguments | None = None,
) -> Recognised:
    """Return what one task checks and changes.

    `words` follow the task's name, `options` were said to the runner itself, and `label` names the task in a change.
    """
    arguments = read_arguments(words, replace(_ANY_RUNNER, parts=f"{_ANY_RUNNER.parts} {runner.parts}"))
    if arguments.flags & (QUERIES | word_set(_ANY_RUNNER.never)):
        return Recognised()
    if task.base == "format" and "--check" in arguments.flags:
        task = FORMAT_CHECK
    arguments.bare = [word for word in arguments.bare if word != "run"]  # as in `npm test -- run`, for vitest
    if options:
        arguments.names += options.names
        arguments.parts += options.parts
        arguments.filters += options.filters
    scope = replace(
        scope_of(_ANY_RUNNER, arguments, directory),
        kind=task.kind or "lint",
        tool=f"{runner.family} {task.base}".rstrip(),
        language=runner.language,
        task=True,
        suite=task.suite,
    )

    checks = [CheckSpec(scope, word_set(runner.formats), announces=runner.announces)] if task.kind else []
    if task.writes == "yes" or arguments.flags & word_set(_ANY_RUNNER.fixes):
        # A task that fixes and is no check is a formatter, whose work satisfies the format check of that scope.
        satisfied = None if task.kind else scope
        return Recognised(checks, [Change(directory, "fixed", by=label, formats=satisfied)])
    if task.writes == "maybe":
        return Recognised(checks, [Change(directory, "possible", by=label)])
    return Recognised(checks)
