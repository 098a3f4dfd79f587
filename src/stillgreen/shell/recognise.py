"""Decides whether one program call is a check."""

import re

from msgspec.structs import replace

from stillgreen.core.checks.scope import KINDS, Scope
from stillgreen.core.events import Change
from stillgreen.core.settings import Patterns
from stillgreen.shell.arguments import QUERIES, Found, Recognised, read_arguments, scope_of, targets, word_set
from stillgreen.shell.runners import RUNNERS
from stillgreen.shell.task_calls import TaskCall, one_task
from stillgreen.shell.tasks import SCRIPT, TASK_RUNNERS, TaskName, read_script_name, read_task_name
from stillgreen.shell.wrappers import program
from stillgreen.util.paths import resolve
from stillgreen.util.safe_regex import span_of

MAX_PATTERN_INPUT = 2000

_BY_CALL = {call: runner for runner in RUNNERS for call in runner.called.split("|")}
_HEADS = frozenset(call.partition(" ")[0] for call in _BY_CALL)
_INTERPRETERS = frozenset({"bash", "sh", "zsh", "python", "php", "node", "ruby"})
_TEST_FILE = re.compile(r"(?:^|/)(?:test_\w+\.(?:py|rb)|\w+_test\.(?:py|rb))$")
# A flag that makes another check of a command, wherever among the arguments it stands.
_TURNING_FLAGS = {"go test": "-c", "cargo test": "--no-run", "cargo nextest": "--no-run"}


def recognise(words: list[str], directory: str, patterns: Patterns) -> Recognised | None:
    """None if the program is no runner, formatter or task that we know."""
    name = program(words[0])
    return (
        _configured(words, directory, patterns)
        or (_runner(words, directory) if name in _HEADS else None)
        or (_tasks(name, words, directory) if name in TASK_RUNNERS else _script(name, words, directory))
    )


def _configured(words: list[str], directory: str, patterns: Patterns) -> Recognised | None:
    if not (patterns.test or patterns.lint or patterns.typecheck or patterns.build):
        return None
    command = " ".join(words)[:MAX_PATTERN_INPUT]
    # A match must begin in the program's own name, or `cat verify.sh` would be a run of it.
    name_end = len(" ".join(words[: 2 if program(words[0]) in _INTERPRETERS else 1]))
    for kind in KINDS:
        for pattern in getattr(patterns, kind):
            if (span := span_of(pattern, command)) and span[0] < name_end:
                used = command[: span[1]].rstrip().count(" ") + 1
                tool = " ".join(words[:used]).removeprefix("./")
                return one_task(replace(SCRIPT, family=tool), TaskName(kind), words[used:], directory, tool)
    return None


def _script(name: str, words: list[str], directory: str) -> Recognised | None:
    if name in _INTERPRETERS:
        at = 1
        while at < len(words) and words[at].startswith("-") and words[at] not in ("-c", "-e", "-"):
            at += 2 if words[at] == "-d" else 1
        words = words[at:]
        if not words or words[0].startswith("-"):
            return None
        if program(words[0]) in _HEADS:
            return _runner(words, directory)
        if _TEST_FILE.search(words[0]):
            scope = Scope("test", name, directory, name, targets=targets(words[:1], directory))
            return Recognised([Found(scope, word_set("unittest pytest minitest"), lenient=True)])
    elif "/" not in words[0]:
        return None
    task = read_script_name(words[0])
    return one_task(SCRIPT, task, words[1:], directory, words[0]) if task.kind else None


def _tasks(name: str, words: list[str], directory: str) -> Recognised | None:
    call = TaskCall(name, words, directory)
    rest = call.rest[1:] if call.rest[:1] in (["exec"], ["dlx"]) else call.rest
    # `pnpm vitest run` and `pdm run pytest` name a program where a task could stand.
    if rest and call.runner.runs_programs and program(rest[0]) in _HEADS and (found := _runner(rest, call.directory)):
        for check in found.checks:
            check.scope = replace(check.scope, targets=(*call.own.parts, *check.scope.targets))
        return found
    return call.recognised()


def _runner(words: list[str], directory: str) -> Recognised | None:
    name, rest = program(words[0]), words[1:]
    if name == "cargo" and rest and rest[0].startswith("+"):
        rest = rest[1:]
    if name == "go" and rest[:1] == ["-C"] and rest[1:]:
        directory, rest = resolve(directory, rest[1]), rest[2:]
    if (flag := _TURNING_FLAGS.get(" ".join([name, *rest[:1]]))) in rest:
        rest = ["test", flag, *(word for word in rest[1:] if word not in (flag, "run"))]
    if name in ("ninja", "cmake") and rest[-1:] == ["test"]:
        name, rest = "ctest", []
    used = next((n for n in (2, 1, 0) if n <= len(rest) and " ".join([name, *rest[:n]]) in _BY_CALL), None)
    if used is None:
        return None
    spelled = " ".join([name, *rest[:used]])
    runner = _BY_CALL[spelled]
    arguments = read_arguments(rest[used:], runner)
    given = arguments.flags | set(arguments.bare[:1])
    asks_version = name != "ctest" and (rest == ["-V"] or (rest == ["-v"] and runner.language in ("js", "ruby")))
    if asks_version or given & QUERIES or given & word_set(runner.never):
        return Recognised()
    if name in ("pre-commit", "prek") and not given & {"-a", "--all-files"}:
        arguments.filters.append("staged")
    scope = scope_of(runner, arguments, directory)
    if name in ("tox", "nox"):
        scope = _session_scope(scope)
    is_check = not runner.needs or bool(given & word_set(runner.needs))
    previews = "--diff" in given or "stdout" in rest
    fixing = bool(given & word_set(runner.fixes)) and not previews
    if runner.needs and (fixing or not (is_check or runner.fixes or previews)):
        return Recognised(changes=_rewrites(scope, spelled, formats=True))
    if not is_check and runner.needs != "*":
        return Recognised()
    found = Found(scope, word_set(runner.formats), runner.quiet, lenient=bool(given & word_set(runner.lenient)))
    return Recognised([found], _rewrites(scope, spelled) if fixing else [])


def _session_scope(scope: Scope) -> Scope:
    """tox and nox are task runners, and `tox -e lint` is as much a linter as `make lint`."""
    chosen = scope.targets[0].partition("=")[2] if len(scope.targets) == 1 else ""
    task = read_task_name("build:docs" if chosen == "docs" else chosen)
    if task.kind and task.kind != "test" and "," not in chosen:
        scope = replace(scope, kind=task.kind, tool=f"{scope.tool} {task.base}", suite=task.suite, targets=())
    return replace(scope, task=True)


def _rewrites(scope: Scope, by: str, *, formats: bool = False) -> list[Change]:
    """A formatter or fixer may have changed the files that it was given, or none of them."""
    paths = [resolve(scope.directory, target.removesuffix("*")) for target in scope.targets if target[0] != "-"]
    return [Change(path, "fixed", by, scope if formats else None) for path in paths or [scope.directory]]
