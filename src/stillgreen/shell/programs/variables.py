"""Works out what the variables in a check's environment do to it, by the tables in `options/variables.py`.

An option speaks to the runner, but most variables speak to the code that is tested. So an unknown variable makes
another variant and leaves the run whole, unless its name suggests a selection or it is given to a task that may take
any variable for a parameter.
"""

from functools import lru_cache

from msgspec import Struct, field

from stillgreen.core.checks.scope import Scope
from stillgreen.shell.programs.arguments import Arguments, read_arguments, with_options
from stillgreen.shell.programs.options.roles import UNKNOWN, Role, table_of
from stillgreen.shell.programs.options.rows import COMMON
from stillgreen.shell.programs.options.variables import (
    ANY_PROGRAM,
    READ_BY_SOME,
    SEARCH_PATHS,
    SELECTING_ENDINGS,
    SELECTING_WORDS,
    SETTINGS_OF_THE_CODE,
    Readers,
)
from stillgreen.util.paths import inside, resolve
from stillgreen.util.redact import TAGGED, redact
from stillgreen.util.text import split_words

_MAX_VALUE_CHARS = 200
_VARYING = Role("", ["varying"])
_STRICTER = Role("", ["stricter"])


class Variation(Struct, frozen=True):
    """What a program is given besides its own words."""

    #: What its wrappers' options do to a check, redacted.
    options: Arguments = field(default_factory=Arguments)
    #: Its environment, as far as that is known. These values are not redacted.
    variables: dict[str, str] = {}

    def applied_to(self, scope: Scope) -> Scope:
        """Return the scope that a check has under this variation."""
        return with_variables(with_options(scope, self.options), self.variables)


def with_variables(scope: Scope, variables: dict[str, str]) -> Scope:
    """Return a scope as it is when the check runs with these variables."""
    for name, value in variables.items():
        scope = with_options(scope, _effect(name, value, scope))
    return scope


def is_needed_to_repeat(name: str, value: str, scope: Scope) -> bool:
    """Say whether a run of `scope` without this variable would be another check, or might not find its code."""
    return (bool(value) and name in SEARCH_PATHS) or _effect(name, value, scope).bear_on_the_run


def holds_secret(name: str, value: str) -> bool:
    """Say whether a variable's value must be left out of all that is stored."""
    setting = f"{name}={value}"
    return redact(setting) != setting


def _effect(name: str, value: str, scope: Scope) -> Arguments:
    effect = Arguments()
    if not value:
        return effect
    # A secret, and a reference to the variable itself, both stand for whatever the shell holds.
    is_nameless = holds_secret(name, value) or value == f"${name}"
    setting = f"{name}=${name}" if is_nameless else f"{name}={value[:_MAX_VALUE_CHARS]}"
    if is_nameless and "/" in value and TAGGED in (place := redact(f"{name}={value}")):
        setting = place[:_MAX_VALUE_CHARS]  # two paths that differ in a secret are two places all the same
    rows = _rows_about(name)
    row = next((readers for readers in rows if _is_read(readers, scope)), None)
    if name in SEARCH_PATHS:
        if _leads_outside(value, scope.directory):
            effect.note(UNKNOWN, setting)
    elif not rows:
        effect.note(_general_role(name, value, scope), setting)
    elif row and row.options and not is_nameless:
        effect = _options_in_variable(value, row, scope)
    elif row:
        effect.note(table_of(row.variables).role(name, value), setting)
    return effect


@lru_cache(256)
def _rows_about(name: str) -> list[Readers]:
    return [readers for readers in READ_BY_SOME if table_of(readers.variables).knows(name)]


def _is_read(readers: Readers, scope: Scope) -> bool:
    if readers.kind not in ("", scope.kind):
        return False
    if scope.task:
        return not readers.language or scope.language in ("", readers.language)
    if readers.tools:
        return scope.tool in readers.tools.split("|")
    return bool(readers.language) and scope.language == readers.language


def _options_in_variable(value: str, readers: Readers, scope: Scope) -> Arguments:
    """Read a variable such as `PYTEST_ADDOPTS` as more of the runner's options."""
    options = read_arguments(split_words(redact(value)), table_of(COMMON, *readers.options))
    # They are added to the run's own, so a target among them is not the whole selection.
    options.filters += options.bare + options.parts
    options.parts = []
    if scope.kind != "test" and readers.language:
        options.names = []  # a build ignores the `-run` in `GOFLAGS`
    return options


def _general_role(name: str, value: str, scope: Scope) -> Role:
    """Return the role of a variable that is no one runner's."""
    table = table_of(ANY_PROGRAM)
    if table.knows(name):
        role = table.role(name, value)
        return _VARYING if role is UNKNOWN else role
    if holds_secret(name, "x"):
        return _STRICTER  # a credential lets tests run that are skipped without it
    words = name.upper().split("_")
    if not SELECTING_WORDS.isdisjoint(words) or words[-1] in SELECTING_ENDINGS:
        return UNKNOWN
    # The scripts of a package.json seldom read a variable, where recipes and shell scripts often do.
    takes_parameters = scope.task and scope.language != "js"
    if takes_parameters and SETTINGS_OF_THE_CODE.isdisjoint(words):
        return UNKNOWN
    return _VARYING


def _leads_outside(search_path: str, directory: str) -> bool:
    """Say whether a list of folders has one that is neither in `directory` nor above it, and so may hold other code."""
    folders = [resolve(directory, folder) for folder in search_path.split(":") if not folder.startswith("$")]
    return not all(inside(folder, directory) or inside(directory, folder.removesuffix("/src")) for folder in folders)
