"""From a check's arguments to what it covers."""

import re
from functools import cache

from msgspec import Struct

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import Change
from stillgreen.shell.runners import Runner
from stillgreen.util.paths import relative, resolve

#: With one of these, no program checks anything.
QUERIES = frozenset({"--version", "--help", "-h", "-help", "-version", "version", "help"})
_PLAIN_NAME = re.compile(r"[\w:/ .-]+")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")


class Found(Struct):
    """A check, and what is known of how it behaves."""

    scope: Scope
    formats: frozenset[str]
    #: A failure always prints something, so no output means a pass.
    quiet: bool = False
    #: A failure always ends in a line of the task runner's own.
    announces: bool = False
    #: It can exit 0 having found problems, or having run nothing.
    lenient: bool = False
    #: It runs several times over, and the last word on one round says nothing of the others.
    repeats: bool = False


class Recognised(Struct):
    checks: list[Found] = []
    changes: list[Change] = []


class Arguments(Struct):
    bare: list[str] = []
    flags: set[str] = set()
    names: list[str] = []
    parts: list[str] = []
    filters: list[str] = []
    extras: list[str] = []


@cache
def word_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


@cache
def flag_roles(runner: Runner) -> dict[str, tuple[str, bool]]:
    """For each flag: the list of `Arguments` that it goes in, and whether it takes a value."""
    roles = dict.fromkeys(runner.valued.split(), ("", True)) | dict.fromkeys(runner.names.split(), ("names", True))
    for role in ("parts", "filters", "extras"):
        roles |= {flag.rstrip("="): (role, flag.endswith("=")) for flag in getattr(runner, role).split()}
    return roles


def read_arguments(words: list[str], runner: Runner) -> Arguments:
    """The value of a flag that we do not know is taken for a target, which errs towards a narrower run."""
    found, roles = Arguments(), flag_roles(runner)
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-") and word not in roles:
            if word and not _NUMBER.fullmatch(word):
                found.bare.append(word)
            continue
        flag, equals, value = word.partition("=")
        if flag not in roles and runner.language == "go":
            flag = flag[1:] if flag[1:] in roles else flag  # --run for -run
        elif flag not in roles and roles.get(word[:2], ("", False))[1]:
            flag, equals, value = word[:2], "=", word[2:]  # -kname
        found.flags.add(flag)
        role, valued = roles.get(flag, ("", False))
        if valued and not equals:
            value = next(remaining, "")
        if role == "names":
            found.names.append(value)
        elif role:
            getattr(found, role).append(f"{flag}={value}" if valued else flag)
    return found


def scope_of(runner: Runner, arguments: Arguments, directory: str) -> Scope:
    bare, names, parts, filters = arguments.bare, arguments.names, arguments.parts, arguments.filters
    paths: tuple[str, ...] = ()
    if runner.arguments == "paths":
        paths = targets(bare, directory)
    elif runner.arguments == "packages":
        # In Go, `./a` is one package and `./a/...` everything below it.
        packages = [(w.removesuffix("...") or ".") if w.endswith(("...", ".go")) else f"{w}/*" for w in bare]
        paths = targets(packages or ["." if runner.called.startswith("golangci") else "*"], directory)
    elif runner.arguments == "names":
        names = names + bare
    elif runner.arguments == "parts":
        parts = parts + [word.replace(".", "/") for word in bare]
    alternatives = [part.strip() for name in names for part in re.split(r"\|| or ", name)]
    if not all(_PLAIN_NAME.fullmatch(name) and not {"not", "and"} & set(name.split()) for name in alternatives):
        alternatives, filters = [], filters + [f"name={name}" for name in names]
    return Scope(
        runner.kind,
        runner.called.partition("|")[0],
        directory,
        runner.language,
        suite="format" if runner.needs else "",
        targets=tuple(sorted({*paths, *parts})),
        names=tuple(sorted(set(alternatives))),
        filters=tuple(sorted(set(filters))),
        extras=tuple(sorted(set(arguments.extras))),
    )


def targets(words: list[str], directory: str) -> tuple[str, ...]:
    found = tuple(relative(resolve(directory, word), directory) for word in words)
    return () if "." in found else found
