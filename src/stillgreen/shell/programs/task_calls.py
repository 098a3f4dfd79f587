"""Reads the call of a task runner: which tasks, where, and narrowed to what."""

from functools import cache
from itertools import pairwise

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Change
from stillgreen.shell.programs.arguments import QUERIES, Arguments, read_arguments, scope_of, word_set
from stillgreen.shell.programs.options.roles import Table, table_of
from stillgreen.shell.programs.options.rows import COMMON, Options
from stillgreen.shell.programs.options.tasks import HANDED_ON, own_options
from stillgreen.shell.programs.runners import Runner
from stillgreen.shell.programs.specs import CheckSpec, Recognised
from stillgreen.shell.programs.task_names import FORMAT_CHECK, TaskName, read_task_name
from stillgreen.shell.programs.task_runners import TASK_RUNNERS, TaskRunner
from stillgreen.util.paths import resolve
from stillgreen.util.patterns import lazy_pattern

#: Programs that run the script whose name follows theirs.
INTERPRETERS = frozenset("bash sh zsh python php node ruby".split())

_TASK_NAME = lazy_pattern(r"[\w:-]+")
_SKIPS_TESTS = lazy_pattern(
    r"-D ?(?:skipTests|maven\.test\.skip(?:\.exec)?)(?:=true)?(?= |$)|(?:-x|--exclude-task)[ =]:?(?:test|check)(?= |$)"
)
#: The builds that run the tests on their way.
_TESTING_BUILDS = frozenset({("mvn", "package"), ("mvn", "install"), ("mvn", "deploy"), ("gradle", "build")})
_EVERY_WORKSPACE = frozenset({"--workspaces", "-ws", "foreach"})
_NX_TARGET_FLAGS = ("-t", "--target", "--targets")
_NX_LISTING_VERBS = frozenset({"affected", "run-many"})
#: A task hands its arguments on to a runner that cannot be seen, so this row has the flags of the common ones.
_ANY_RUNNER = Runner(
    called="",
    kind="test",
    language="",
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
        table = _own_table(runner)
        verbs = word_set(runner.verbs)
        task_at = _first_task_index(words, table, verbs)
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
        self.options = read_arguments([word for word in own_words if word not in verbs or table.lists(word)], table)

    def recognise(self) -> Recognised | None:
        """Return what the tasks check and change, or None if none is a check or a formatter."""
        if self.options.flags & (QUERIES | word_set(self.runner.never)) or self._words[1:] == ["-v"]:
            return Recognised()
        checks: list[CheckSpec] = []
        changes: list[Change] = []
        tasks = self._bare_word_tasks() if self.runner.several else self._nx_tasks() or self._leading_tasks()
        for task in tasks:
            recognised = self._recognise_one(task)
            checks += recognised.checks
            changes += recognised.changes
        if not any(check.scope.kind == "test" for check in checks):
            checks += self._implied_tests(tasks)
        if not checks and not any(change.how == "fixed" for change in changes):
            return None
        ignores_errors = self.runner.family == "make" and bool(self.options.flags & {"-i", "--ignore-errors"})
        lenient = ignores_errors or "--if-present" in self._words
        repeats = not _EVERY_WORKSPACE.isdisjoint(self._words)
        return Recognised([replace(check, lenient=lenient, repeats=repeats) for check in checks], changes)

    def _implied_tests(self, tasks: list[_NamedTask]) -> list[CheckSpec]:
        """Return the run of the tests that is part of a build such as `mvn install`."""
        build = next((task for task in tasks if (self.runner.family, task.name) in _TESTING_BUILDS), None)
        if build is None or _SKIPS_TESTS.search(" ".join(self._words)):
            return []
        return [replace(check, implied=True) for check in self._recognise_one(replace(build, name="test")).checks]

    def _recognise_one(self, named: _NamedTask) -> Recognised:
        task = read_task_name(named.name, self.runner.language)
        if task.kind == "test" and _SKIPS_TESTS.search(" ".join(self._words)):
            task = TaskName("build", task.base)
        options = self.options
        if named.module:
            options = replace(options, parts=[*options.parts, named.module])
        label = " ".join([*self._prefix, named.name])
        return recognise_task(self.runner, task, named.arguments, self.directory, label=label, options=options)

    def _nx_tasks(self) -> list[_NamedTask]:
        """Return the tasks that Nx is given as `-t lint test`, as `--targets=lint,test` or as `run api:test`."""
        if self.runner.family != "nx":
            return []
        if self._words[1:2] == ["run"] and self.rest and self.rest[0].count(":") == 1:
            project, _, name = self.rest[0].partition(":")
            return [_NamedTask(name, self.rest[1:], module=project)]
        names: list[str] = []
        arguments = []
        is_in_list = False
        for at, word in enumerate(self._words):
            flag, _, value = word.partition("=")
            if flag in _NX_TARGET_FLAGS and "--" not in self._words[:at]:
                is_in_list = True
                names += value.split(",")
            elif is_in_list and not word.startswith("-"):
                names += word.split(",")
            else:
                is_in_list = False
                arguments += [word] if at >= len(self._prefix) else []
        # `nx test api -t login` hands the flag on, to pick tests by name.
        has_list = not _NX_LISTING_VERBS.isdisjoint(self._prefix)
        return [_NamedTask(name, arguments) for name in names if has_list and _TASK_NAME.fullmatch(name)]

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
            elif family == "turbo" and "#" in word:
                package, _, name = word.partition("#")
                module = f"--filter={package}"
            if name == "clean" and len(words) > 1:  # it only prepares for the others
                continue
            tasks.append(_NamedTask("build" if name == "all" else name, module=module))
        return tasks


@cache
def _own_table(runner: TaskRunner) -> Table:
    """Return the table of what may be said to a task runner itself."""
    valued = Options(harmless=_with_values(f"{runner.valued} {runner.folder}"))
    selecting = Options(names=_with_values(runner.names), parts=runner.parts)
    return table_of(COMMON, valued, *own_options(runner.family), selecting)


@cache
def _handed_on_table(runner: TaskRunner) -> Table:
    """Return the table of what may follow a task's name. npm and nx take their own options there as well."""
    own = own_options(runner.family) if runner.family in ("npm", "nx") else ()
    folders = _with_values(runner.folder) if own else ""
    packages = Options(parts=f"{runner.parts} {folders}")
    if runner.family == "nx":
        return table_of(COMMON, *HANDED_ON, *own, packages, Options(names="-t="))  # Nx's own has been taken out
    return table_of(COMMON, *own, *HANDED_ON, packages)


def _with_values(flags: str) -> str:
    return " ".join(f"{flag}=" for flag in flags.split())


def _first_task_index(words: list[str], table: Table, verbs: frozenset[str]) -> int:
    at = 1
    while at < len(words) and (words[at].startswith("-") or table.lists(words[at]) or words[at] in verbs):
        at += 2 if table.takes_value(words[at]) else 1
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
    arguments = read_arguments(words, _handed_on_table(runner))
    if arguments.flags & (QUERIES | word_set(_ANY_RUNNER.never)):
        return Recognised()
    if task.base == "format" and "--check" in arguments.flags:
        task = FORMAT_CHECK
    arguments.parts += arguments.folders  # only the runner inside changes to them
    arguments.folders = []
    if options:
        arguments.include(options)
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
        only_formats = task.kind is None and task.base == "format"
        return Recognised(checks, [Change(directory, "fixed", by=label, formats=satisfied, by_formatter=only_formats)])
    if task.writes == "maybe":
        return Recognised(checks, [Change(directory, "possible", by=label)])
    return Recognised(checks)
