"""Tells which calls are a project's own entry points: its tasks, its scripts and the programs that it builds.

Only these can be credited with a runner's summary. Any other program that prints one, such as `curl` or `docker`,
is taken to quote it.
"""

import shlex

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Kind, Scope
from stillgreen.shell.definitions import UNKNOWN_VALUE
from stillgreen.shell.programs.arguments import QUERIES, Arguments, word_set
from stillgreen.shell.programs.runner_calls import RUNNER_PROGRAMS
from stillgreen.shell.programs.task_calls import INTERPRETERS, TaskCall, recognise_task
from stillgreen.shell.programs.task_names import TaskName
from stillgreen.shell.programs.task_runners import SCRIPT, TASK_RUNNERS, TaskRunner
from stillgreen.shell.programs.variables import with_variables
from stillgreen.shell.rerun import shown_command
from stillgreen.shell.steps import Step
from stillgreen.util.paths import relative, resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import redact
from stillgreen.util.text import split_words

#: An entry point whose name has only these words is taken to run all of what it runs, as `make test` is.
_GATE_WORDS = word_set(
    """
    all check checks ci default dev fmt format full gate lint pre precommit prepush presubmit commit push qa run
    runtests spec test tests type typecheck types validate verify build
    """
)
#: With one of these in its name, it shows what some other run printed.
_PRINTING_WORDS = word_set("cat download fetch history last log logs print replay report result results show tail view")
_SAVED_OUTPUT_ENDINGS = (".log", ".out", ".output", ".jsonl")
#: npm-run-all's programs, which start other scripts of the same package.
_SCRIPT_RUNNERS = ("run-s", "run-p", "npm-run-all")
_SYSTEM_FOLDERS = ("/usr/", "/bin/", "/opt/homebrew/")
_WORD = lazy_pattern(r"[A-Z]?[a-z0-9]+|[A-Z]+")
_SUBSET_WORDS = lazy_pattern(r"smoke|unit\b|fast|quick|integration|e2e|only|skip|filter|changed|affected")
_MAX_NAME_CHARS = 100


class EntryPoint(Struct, frozen=True):
    """One call of a task or a script."""

    #: Such as "make ci" or "scripts/verify".
    name: str
    #: The words of the task's or the file's name, in lower case.
    words: list[str]
    arguments: list[str]
    directory: str
    runner: TaskRunner
    #: What was said to the task runner itself.
    options: Arguments | None = None

    @property
    def suite(self) -> str:
        """Return the words of its name that may narrow it: "smoke" in `make ci-smoke`."""
        return " ".join(word for word in self.words if word not in _GATE_WORDS)

    @property
    def may_print_a_log(self) -> bool:
        """Say whether its name or its arguments suggest that it shows the output of another run."""
        words = {*self.words, *(argument.lstrip("-") for argument in self.arguments)}
        return bool(words & _PRINTING_WORDS) or any(word.endswith(_SAVED_OUTPUT_ENDINGS) for word in self.arguments)


def entry_point(step: Step) -> EntryPoint | None:
    """Return the entry point that a step calls, or None if it calls any other program."""
    if not step.words or not all(spec.scope.task for spec in step.checks):
        return None
    if step.name in TASK_RUNNERS:
        return _task(step)
    if step.name in _SCRIPT_RUNNERS:
        return _named(step.name, [step.name], _redacted(step.words)[1:], step.directory, TASK_RUNNERS["npm"])
    if step.name in INTERPRETERS:
        return _script(step.words[1:], step.directory)
    if "/" in step.words[0] and step.name not in RUNNER_PROGRAMS:
        return _script(step.words, step.directory)
    return None


def entry_scope(step: Step, entry: EntryPoint, kind: Kind) -> Scope | None:
    """Return what a check of this kind covers when an entry point runs it, or None if the call only asks for help."""
    task = TaskName(kind, suite=entry.suite)
    checks = recognise_task(
        entry.runner, task, entry.arguments, entry.directory, label="", options=entry.options
    ).checks
    if not checks:
        return None
    settings = dict(word.split("=", 1) for word in entry.options.bare if "=" in word) if entry.options else {}
    return with_variables(step.variation.applied_to(replace(checks[0].scope, tool=entry.name)), settings)


def shown_call(step: Step) -> str:
    """Return the call of an entry point as people are shown it."""
    if step.shown:
        return step.shown
    scope = Scope("test", step.name, step.directory, task=True)
    return shown_command(step.node.words, step.variation.variables, [scope], loops={}, unknown=set())


def is_guess(scope: Scope) -> bool:
    """Say whether a check is that of a task called `check`, which is only guessed to be a linter."""
    return scope.task and scope.kind == "lint" and scope.tool.endswith(" check")


def _task(step: Step) -> EntryPoint | None:
    call = TaskCall(step.name, _redacted(step.words), step.directory)
    runner = call.runner
    if call.options.flags & (QUERIES | word_set(runner.never)):
        return None
    if runner.several:
        tasks = [word for word in call.options.bare if "=" not in word]
        arguments = []
    else:
        tasks = call.rest[:1]
        arguments = call.rest[1:]
    name = " ".join([runner.family, *tasks])
    return _named(name, tasks, arguments, call.directory, runner, call.options)


def _script(words: list[str], directory: str) -> EntryPoint | None:
    if not words or words[0].startswith(("-", *_SYSTEM_FOLDERS)):
        return None
    path, *arguments = _redacted(words)
    file = path.rpartition("/")[2]
    names = [file.rpartition(".")[0] or file]
    if arguments and arguments[0] in _GATE_WORDS:  # a subcommand, as in `./dev.py test`
        names.append(arguments.pop(0))
    name = " ".join([relative(resolve(directory, path), directory), *names[1:]])
    return _named(name, names, arguments, directory, SCRIPT)


def _redacted(words: list[str]) -> list[str]:
    """Return a call's words without its secrets, since they become a check's identity."""
    command = shlex.join(words)
    redacted = redact(command)
    return words if redacted == command else split_words(redacted)


def _named(
    name: str,
    names: list[str],
    arguments: list[str],
    directory: str,
    runner: TaskRunner,
    options: Arguments | None = None,
) -> EntryPoint:
    words = [word.lower() for word in _WORD.findall(" ".join(names)[:_MAX_NAME_CHARS])]
    return EntryPoint(name[:_MAX_NAME_CHARS], words, arguments, directory, runner, options)


def as_whole(scope: Scope) -> Scope | None:
    """Return a runner's scope without what seems to narrow it, if that only says how the project is laid out.

    The paths of a linter do, as in `mypy shop`, and so does a configuration. A folder or a file of tests may well be
    one of several, but a pattern or a computed list is taken for all of them. Return None for any other run.
    """
    whole = replace(scope, targets=(), filters=())
    if scope.task or scope.names or not replace(scope, suite="").partial:
        return None
    # An option that is not known to narrow, and only may, is also in the variant.
    if any(each not in scope.variant or _SUBSET_WORDS.search(each) for each in scope.filters):
        return None
    if any(target.startswith("-") for target in scope.targets):
        return None
    if scope.kind == "test" and not all(_stands_for_every_test(whole, target) for target in scope.targets):
        return None
    return whole


def _stands_for_every_test(whole: Scope, target: str) -> bool:
    """Say whether a target is as wide as `tests`, `test/**/*.js` or the output of `go list`."""
    if target in (UNKNOWN_VALUE, f"{UNKNOWN_VALUE}/*"):
        return True
    folders = [part for part in target.split("/") if "*" not in part]
    if len(folders) > 1 or _SUBSET_WORDS.search(target):
        return False
    return not replace(whole, targets=tuple(folders)).partial
