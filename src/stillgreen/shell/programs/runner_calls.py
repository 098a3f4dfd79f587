"""Reads the call of a runner or formatter from `runners`: whether it checks, on what, and whether it also writes."""

from functools import cache

from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Change
from stillgreen.shell.programs.arguments import QUERIES, Arguments, read_arguments, scope_of, word_set
from stillgreen.shell.programs.options.python import PYTEST
from stillgreen.shell.programs.options.roles import Table, table_of
from stillgreen.shell.programs.options.rows import COMMON, Options
from stillgreen.shell.programs.runners import RUNNERS, Runner
from stillgreen.shell.programs.specs import CheckSpec, Recognised
from stillgreen.shell.programs.task_names import read_task_name
from stillgreen.shell.programs.wrappers import program
from stillgreen.util.paths import resolve

_RUNNERS_BY_CALL = {call: runner for runner in RUNNERS for call in runner.called.split("|")}
#: The programs with which some runner's call begins.
RUNNER_PROGRAMS = frozenset(call.partition(" ")[0] for call in _RUNNERS_BY_CALL)
_MAX_SUBCOMMAND_WORDS = 2

#: A flag that makes a build of a test command, wherever among the arguments it stands.
_BUILD_ONLY_FLAGS = {"go test": "-c", "cargo test": "--no-run", "cargo nextest": "--no-run"}


def recognise_runner(words: list[str], directory: str) -> Recognised | None:
    """Recognise the call of a runner or formatter. Return None if it is no row's."""
    name = program(words[0])
    if name not in RUNNER_PROGRAMS:
        return None
    leading, rest = _split_at_subcommand(name, words[1:])
    name, *rest = _as_in_table(name, rest)

    for length in range(min(_MAX_SUBCOMMAND_WORDS, len(rest)), -1, -1):
        called = " ".join([name, *rest[:length]])
        if runner := _RUNNERS_BY_CALL.get(called):
            if _asks_version(name, rest, runner):
                return Recognised()
            return _read_call(runner, called, leading + rest[length:], directory)
    return None


def _split_at_subcommand(name: str, words: list[str]) -> tuple[list[str], list[str]]:
    """Split off the options that stand before a subcommand, as in `go -C api test` and `cargo +nightly test`."""
    at = 0
    while name in ("go", "cargo") and at < len(words) and words[at].startswith(("-", "+")):
        at += 2 if words[at] in ("-C", "-Z", "--config", "--color") else 1
    return words[:at], words[at:]


def _as_in_table(name: str, rest: list[str]) -> list[str]:
    """Respell a call that means the same as one in the table."""
    if name in ("ninja", "cmake") and rest[-1:] == ["test"]:
        return ["ctest"]
    flag = _BUILD_ONLY_FLAGS.get(" ".join([name, *rest[:1]]))
    if flag and flag in rest:
        others = [word for word in rest[1:] if word not in (flag, "run")]
        return [name, "test", flag, *others]
    return [name, *rest]


def _asks_version(name: str, rest: list[str], runner: Runner) -> bool:
    """Say whether a lone `-V` or `-v` asks for the version. To some runners it means "verbose"."""
    if rest == ["-V"]:
        return name != "ctest"
    return rest == ["-v"] and runner.language in ("js", "ruby")


def _read_call(runner: Runner, called: str, words: list[str], directory: str) -> Recognised:
    """Read the `words` that follow a runner's name, which was spelled as `called`."""
    arguments = _arguments_of(runner, words)
    given = arguments.flags | set(arguments.bare[:1])  # the first bare word may be a subcommand

    def is_given(cell: str) -> bool:
        return not given.isdisjoint(word_set(cell))

    if given & QUERIES or is_given(runner.never):
        return Recognised()
    name = called.partition(" ")[0]
    if name in ("pre-commit", "prek") and not is_given("-a --all-files"):
        arguments.filters.append("staged")
    if "-" in words and runner.arguments == "paths":
        arguments.filters.append("stdin")
    scope = scope_of(runner, arguments, directory)
    if name in ("tox", "nox"):
        scope = _environment_scope(scope)

    previews = "--diff" in given or "stdout" in words
    fixes = is_given(runner.fixes) and not previews
    if runner.is_formatter:
        told_to_check = is_given(runner.needs)
        writes_by_default = not runner.fixes and not told_to_check and not previews
        if fixes or writes_by_default:
            return Recognised(changes=_rewrites(scope, called, satisfies=scope, by_formatter=True))
        if not told_to_check and runner.needs != "*":  # it prints the formatted text
            return Recognised()
    check = CheckSpec(scope, word_set(runner.formats), quiet=runner.quiet, lenient=is_given(runner.lenient))
    # Biome's `check` is a formatter and a linter in one. Unless told otherwise, it makes no fix that alters behaviour.
    only_formats = runner.name == "biome check" and not is_given("--unsafe --apply-unsafe")
    return Recognised([check], _rewrites(scope, called, by_formatter=only_formats) if fixes else [])


def _arguments_of(runner: Runner, words: list[str]) -> Arguments:
    """Sort a runner's arguments. What tox and nox are given after `--` goes to a runner that is taken for pytest."""
    if runner.name not in ("tox", "nox") or "--" not in words:
        return read_arguments(words, _table(runner))
    at = words.index("--")
    arguments = read_arguments(words[:at], _table(runner))
    handed_on = read_arguments(words[at:], table_of(COMMON, PYTEST))
    handed_on.filters += handed_on.bare
    arguments.include(handed_on)
    return arguments


@cache
def _table(runner: Runner) -> Table:
    modes = Options(harmless=f"{runner.needs.strip('*')} {runner.fixes} {runner.lenient}")
    return table_of(COMMON, modes, *runner.options)


def _environment_scope(scope: Scope) -> Scope:
    """Make a task of a run of tox or nox: `tox -e lint` is as much a linter as `make lint`."""
    chosen = scope.targets[0].partition("=")[2] if len(scope.targets) == 1 else ""
    task = read_task_name("build:docs" if chosen == "docs" else chosen)
    if task.kind and task.kind != "test" and "," not in chosen:
        scope = replace(scope, kind=task.kind, tool=f"{scope.tool} {task.base}", suite=task.suite, targets=())
    return replace(scope, task=True)


def _rewrites(scope: Scope, called: str, satisfies: Scope | None = None, *, by_formatter: bool) -> list[Change]:
    """Describe the work of a formatter or fixer, which may have changed the files that it was given, or none."""
    files = [target.removesuffix("*") for target in scope.targets if not target.startswith("-")]
    paths = [resolve(scope.directory, file) for file in files] or [scope.directory]
    return [Change(path, "fixed", by=called, formats=satisfies, by_formatter=by_formatter) for path in paths]
