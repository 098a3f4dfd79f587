"""Sorts a check's arguments by the runner's row, and works out from them what the check covers."""

import re
from functools import cache
from typing import Literal

from msgspec import Struct

from stillgreen.core.checks.scope import Scope
from stillgreen.shell.programs.runners import Runner
from stillgreen.util.paths import relative, resolve

#: With one of these, no program checks anything.
QUERIES = frozenset("--version --help -h -help -version version help".split())

_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_ALTERNATION = re.compile(r"\|| or ")
_PLAIN_NAME = re.compile(r"[\w:/ .-]+")
_LOGICAL_WORDS = frozenset({"not", "and"})


class Arguments(Struct):
    """A call's arguments, sorted. The last four lists answer to the columns of `Runner` with the same names."""

    #: The words that are no flag, flag's value or number.
    bare: list[str] = []
    #: Every flag, without its value.
    flags: set[str] = set()
    names: list[str] = []
    parts: list[str] = []
    filters: list[str] = []
    extras: list[str] = []


class FlagRole(Struct, frozen=True):
    """What one flag means to a runner."""

    #: The list of `Arguments` in which it goes, if any.
    column: Literal["names", "parts", "filters", "extras"] | None
    takes_value: bool


_UNKNOWN_FLAG = FlagRole(None, takes_value=False)


@cache
def word_set(words: str) -> frozenset[str]:
    """Return the words in one cell of a table."""
    return frozenset(words.split())


@cache
def flag_roles(runner: Runner) -> dict[str, FlagRole]:
    """Return the role of each flag that a runner's row lists."""
    roles = dict.fromkeys(runner.valued.split(), FlagRole(None, takes_value=True))
    roles |= dict.fromkeys(runner.names.split(), FlagRole("names", takes_value=True))
    for column in ("parts", "filters", "extras"):
        for flag in getattr(runner, column).split():
            roles[flag.rstrip("=")] = FlagRole(column, takes_value=flag.endswith("="))
    return roles


def takes_value(flag: str, roles: dict[str, FlagRole]) -> bool:
    """Say whether a flag is known to be followed by a value."""
    return roles.get(flag, _UNKNOWN_FLAG).takes_value


def read_arguments(words: list[str], runner: Runner) -> Arguments:
    """Sort a runner's arguments. An unknown flag's value is taken for a target, which errs towards a narrow run."""
    arguments = Arguments()
    roles = flag_roles(runner)
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-") and word not in roles:
            if word and not _NUMBER.fullmatch(word):
                arguments.bare.append(word)
            continue
        flag, value = _split_flag(word, roles, runner.language)
        role = roles.get(flag, _UNKNOWN_FLAG)
        if role.takes_value and value is None:
            value = next(remaining, "")
        arguments.flags.add(flag)
        if role.column == "names":
            arguments.names.append(value or "")
        elif role.column:
            getattr(arguments, role.column).append(f"{flag}={value}" if role.takes_value else flag)
    return arguments


def _split_flag(word: str, roles: dict[str, FlagRole], language: str) -> tuple[str, str | None]:
    """Return a flag as the runner's row spells it, and its value if that is in the same word."""
    flag, equals, value = word.partition("=")
    if flag not in roles:
        if language == "go" and flag[1:] in roles:  # `--run` for `-run`
            flag = flag[1:]
        elif language != "go" and takes_value(word[:2], roles):  # `-kname`
            return word[:2], word[2:]
    return flag, value if equals else None


def scope_of(runner: Runner, arguments: Arguments, directory: str) -> Scope:
    """Return what a runner covers when it is given these arguments."""
    selected = {*arguments.parts, *_bare_targets(runner, arguments.bare, directory)}
    expressions = arguments.names + arguments.bare if runner.arguments == "names" else arguments.names
    names = {name.strip() for expression in expressions for name in _ALTERNATION.split(expression)}
    filters = set(arguments.filters)
    if not all(map(_is_plain_name, names)):  # what such an expression picks cannot be compared with another
        names = set()
        filters.update(f"name={expression}" for expression in expressions)
    return Scope(
        kind=runner.kind,
        tool=runner.name,
        directory=directory,
        language=runner.language,
        suite="format" if runner.is_formatter else "",
        targets=tuple(sorted(selected)),
        names=tuple(sorted(names)),
        filters=tuple(sorted(filters)),
        extras=tuple(sorted(set(arguments.extras))),
    )


def _is_plain_name(name: str) -> bool:
    return _PLAIN_NAME.fullmatch(name) is not None and _LOGICAL_WORDS.isdisjoint(name.split())


def _bare_targets(runner: Runner, bare: list[str], directory: str) -> tuple[str, ...]:
    if runner.arguments == "paths":
        return path_targets(bare, directory)
    if runner.arguments == "packages":
        # Given no package, Go's own tools take the one in this folder, and golangci-lint takes everything below it.
        default = "." if runner.name.startswith("golangci") else "*"
        return path_targets([_go_package_path(word) for word in bare] or [default], directory)
    if runner.arguments == "parts":
        return tuple(word.replace(".", "/") for word in bare)
    return ()


def _go_package_path(word: str) -> str:
    """Return the files of a Go package: `./a` is one package, and `./a/...` everything below it."""
    if word.endswith(("...", ".go")):
        return word.removesuffix("...") or "."
    return f"{word}/*"


def path_targets(paths: list[str], directory: str) -> tuple[str, ...]:
    """Return paths as a scope's targets: from `directory`, and none at all if one of them is the whole of it."""
    targets = tuple(relative(resolve(directory, path), directory) for path in paths)
    return () if "." in targets else targets
