"""Sorts a check's arguments by the tables in `options`, and works out from them what the check covers.

What is not known is never taken to be harmless. An unknown option makes a run partial and another variant, and its
value, if it has one, is taken for a target.
"""

from collections import deque
from functools import cache

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.shell.programs.options.roles import UNKNOWN, Role, Table
from stillgreen.shell.programs.runners import Runner
from stillgreen.util.paths import relative, resolve
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import redact

#: With one of these, no program checks anything.
QUERIES = frozenset("--version --help -h -help -version version help".split())

_NUMBER = lazy_pattern(r"\d+(?:\.\d+)?")
_ALTERNATION = lazy_pattern(r"\|| or ")
_PLAIN_NAME = lazy_pattern(r"[\w:/ .-]+")
_LOGICAL_WORDS = frozenset({"not", "and"})
#: An option, and its value if that is in the same word.
_Option = tuple[str, str | None]


class Arguments(Struct):
    """A call's arguments, sorted. The last four lists become the fields of `Scope` that have the same names."""

    #: The words that are no option, option's value or number.
    bare: list[str] = []
    #: Every option, without its value.
    flags: set[str] = set()
    #: The folders to which the call changes, one after the other.
    folders: list[str] = []
    names: list[str] = []
    parts: list[str] = []
    filters: list[str] = []
    extras: list[str] = []
    relaxed: list[str] = []
    variant: list[str] = []

    @property
    def bear_on_the_run(self) -> bool:
        """Say whether any of the options is more than harmless."""
        return bool(self.names or self.parts or self.filters or self.extras or self.relaxed or self.variant)

    def note(self, role: Role, setting: str, value: str = "") -> None:
        """Record what one option or variable does. `setting` is the text that stands for it in a scope."""
        for column in role.columns:
            if column == "names":
                self.names.append(value)
            elif column == "folder":
                self.folders.append(value)
            else:
                for field in _FIELDS_BY_COLUMN[column]:
                    getattr(self, field).append(setting)

    def include(self, other: "Arguments") -> None:
        """Add what other arguments, such as a task runner's own, do to the run. It is redacted on the way."""
        if not other.bear_on_the_run:
            return
        for field in ("names", "parts", "filters", "extras", "relaxed", "variant"):
            getattr(self, field).extend(map(redact, getattr(other, field)))


#: Where an option of each column of `Options` goes.
_FIELDS_BY_COLUMN = {
    "harmless": (),
    "stricter": ("extras",),
    "relaxing": ("relaxed",),
    "varying": ("variant",),
    "narrowing": ("filters",),
    "replacing": ("filters", "variant"),
    "parts": ("parts",),
}


@cache
def word_set(words: str) -> frozenset[str]:
    """Return the words in one cell of a table."""
    return frozenset(words.split())


def read_arguments(words: list[str], table: Table) -> Arguments:
    """Sort a program's arguments."""
    arguments = Arguments()
    remaining = deque(words)
    while remaining:
        word = remaining[0]
        if word.startswith("-") or table.knows(word.partition("=")[0]):
            take_option(remaining, table, arguments)
            continue
        remaining.popleft()
        if word and not _NUMBER.fullmatch(word):
            arguments.bare.append(word)
    return arguments


def take_option(remaining: deque[str], table: Table, arguments: Arguments) -> list[_Option]:
    """Take the first word off `remaining`, with its value. Note in `arguments` the options in it, and return them."""
    options: list[_Option] = []
    for flag, value in _options_in(remaining.popleft(), table):
        if value is None and remaining and _is_value_of(flag, remaining[0], table):
            value = remaining.popleft()
        role = table.role(flag, value or "")
        if value == "false" and "stricter" in role.columns:
            role = replace(role, columns=["relaxing"])
        name = role.name or flag
        arguments.flags.add(flag)
        arguments.note(role, name if value is None else f"{name}={value}", value or "")
        options.append((flag, value))
    return options


def _is_value_of(flag: str, word: str, table: Table) -> bool:
    role = table.role(flag)
    if word in ("true", "false"):
        return flag != "--"
    if not table.takes_value(flag):
        return role is UNKNOWN and _NUMBER.fullmatch(word) is not None
    # A value may be optional, as in `--cov -k one`, and then the next option must not be lost.
    is_option = word.startswith("-") and " " not in word and not word[1:].isdigit()
    return not (is_option and role.columns == ["harmless"])


def _options_in(word: str, table: Table) -> list[_Option]:
    """Return the options in one word, as the table spells them."""
    flag, equals, value = word.partition("=")
    as_typed: _Option = (flag, value if equals else None)
    if table.knows(flag):
        return [as_typed]
    if not flag.startswith("--"):
        return _short_options(word, table) or [as_typed]
    if table.single_dash and table.lists(flag[1:]):  # `--run` for `-run`
        return [(flag[1:], as_typed[1])]
    return [as_typed]


def _short_options(word: str, table: Table) -> list[_Option]:
    """Split `-xvs` or `-xkname` into options of one letter. Return none if the word is not made of known ones."""
    options: list[_Option] = []
    for at, letter in enumerate(word[1:], start=1):
        flag = f"-{letter}"
        rest = word[at + 1 :]
        if not table.lists(flag):
            return []
        if table.takes_value(flag) and rest:
            may_be_long_option = table.single_dash and not rest[0].isdigit()
            return [] if may_be_long_option else [*options, (flag, rest)]
        options.append((flag, None))
    return options


def scope_of(runner: Runner, arguments: Arguments, directory: str) -> Scope:
    """Return what a runner covers when it is given these arguments."""
    for folder in arguments.folders:
        is_manifest = folder.endswith(".toml")
        directory = resolve(directory, f"{folder}/.." if is_manifest else folder)
    scope = Scope(
        kind=runner.kind,
        tool=runner.name,
        directory=directory,
        language=runner.language,
        suite="format" if runner.is_formatter else "",
        targets=tuple(sorted(set(_bare_targets(runner, arguments.bare, directory)))),
    )
    if runner.arguments == "names":
        arguments = replace(arguments, names=arguments.names + arguments.bare)
    return with_options(scope, arguments)


def with_options(scope: Scope, options: Arguments) -> Scope:
    """Return a scope as it is under more options, such as a wrapper's or those in a variable."""
    if not options.bear_on_the_run:
        return scope
    names = [name.strip() for expression in options.names for name in _ALTERNATION.split(expression)]
    filters = options.filters
    # What an expression picks cannot be compared with another, and two lists of names do not add up.
    if scope.names or not all(map(_is_plain_name, names)):
        names = []
        filters = filters + [f"name={expression}" for expression in options.names]
    return replace(
        scope,
        targets=_joined(scope.targets, options.parts),
        names=_joined(scope.names, names),
        filters=_joined(scope.filters, filters),
        extras=_joined(scope.extras, options.extras),
        relaxed=_joined(scope.relaxed, options.relaxed),
        variant=_joined(scope.variant, options.variant),
    )


def _joined(settings: tuple[str, ...], more: list[str]) -> tuple[str, ...]:
    return tuple(sorted({*settings, *more}))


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
