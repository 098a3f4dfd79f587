"""Looks options and variables up in their tables, which are built only when a program's call needs them."""

from fnmatch import fnmatchcase
from functools import cache, lru_cache

from msgspec import Struct

from stillgreen.shell.programs.options.rows import Options

_COLUMNS = ("harmless", "stricter", "relaxing", "varying", "narrowing", "replacing", "names", "parts", "folder")
_ANY_VALUE = "*"
_MAX_REMEMBERED = 256


class Role(Struct):
    """What one option does."""

    #: The spelling that stands for it in a scope, or "" for the one that was typed.
    name: str
    #: The columns of `Options` in which it stands.
    columns: list[str]
    takes_value: bool = False


UNKNOWN = Role("", ["replacing"])
#: The roles of one option, by the pattern of the values for which each holds.
_RolesByValue = dict[str, Role]


class Table:
    """The options of one program."""

    def __init__(self, rows: tuple[Options, ...]) -> None:
        self.single_dash = any(row.single_dash for row in rows)
        self._options: dict[str, _RolesByValue] = {}
        for row in rows:
            self._options |= _roles_in(row)
        # The longest pattern is the most exact, so it is tried first.
        self._patterns = sorted((key for key in self._options if "*" in key), key=len, reverse=True)
        self._roles_of = lru_cache(_MAX_REMEMBERED)(self._look_up)

    def lists(self, option: str) -> bool:
        """Say whether an option has an entry of its own."""
        return _key(option) in self._options

    def knows(self, option: str) -> bool:
        """Say whether any entry is about an option."""
        return bool(self._roles_of(option))

    def takes_value(self, option: str) -> bool:
        """Say whether an option is known to be followed by a value."""
        return any(role.takes_value for role in self._roles_of(option).values())

    def role(self, option: str, value: str = "") -> Role:
        """Return what an option does when it has this value."""
        roles = self._roles_of(option)
        for pattern, role in roles.items():
            if pattern != _ANY_VALUE and _matches(value.removeprefix("./"), pattern):
                return role
        return roles.get(_ANY_VALUE, UNKNOWN)

    def _look_up(self, option: str) -> _RolesByValue:
        key = _key(option)
        if key in self._options:
            return self._options[key]
        candidates = (pattern for pattern in self._patterns if pattern[0] in ("*", key[:1]))
        return next((self._options[pattern] for pattern in candidates if _matches(key, pattern)), {})


@cache
def table_of(*rows: Options) -> Table:
    """Return the table that some rows make up."""
    return Table(rows)


@cache
def _roles_in(row: Options) -> dict[str, _RolesByValue]:
    options: dict[str, _RolesByValue] = {}
    for column in _COLUMNS:
        for entry in getattr(row, column).split():
            spellings, equals, values = entry.partition("=")
            name = "" if "*" in spellings else spellings.partition("|")[0]
            for spelling in spellings.split("|"):
                roles = options.setdefault(_key(spelling), {})
                for pattern in (values or _ANY_VALUE).split("|"):
                    roles.setdefault(pattern, Role(name, [], takes_value=bool(equals))).columns.append(column)
    return options


def _key(option: str) -> str:
    if option.startswith("--"):
        return "--" + option.replace("-", "").lower()
    return option


def _matches(text: str, pattern: str) -> bool:
    """Match a glob. Nearly all are a plain beginning or end, which needs no regular expression."""
    before, star, after = pattern.partition("*")
    if not star:
        return text == pattern
    if "[" in before:  # `[*]` is a star itself
        return text == pattern.replace("[*]", "*")
    if "*" in after:
        return after.partition("*")[0] in text and fnmatchcase(text, pattern)
    return text.startswith(before) and text.endswith(after)
