"""Reads settings. Later wins: defaults, the user's files, the project's, the environment, then a session's toggles.

A bad file is dropped alone, with a warning that names the file, the key and the rule.
"""

import os
import re
from typing import Any

from msgspec import DecodeError, Struct, ValidationError, convert, json, to_builtins

from stillgreen.compat import reflex_settings
from stillgreen.core.settings import Patterns, Settings
from stillgreen.errors import InputError
from stillgreen.util import files
from stillgreen.util.locations import PROJECT_FILE, project_config_file, project_root, user_config_file
from stillgreen.util.redact import redact
from stillgreen.util.safe_regex import runs_away, span_of
from stillgreen.util.text import plain_line_ends
from stillgreen.util.toml import EndlessKey, load_toml

MAX_CONFIG_BYTES = 1 << 20
#: The sections that a variable, or a session, can switch on and off.
TOGGLES = ("jev", "projection", "pruning")

StrPath = str | os.PathLike[str]
_Table = dict[str, Any]

_CREDENTIAL_KEY = re.compile(r"(?i)api[_-]?key|secret|password|(?:^|_)token$")

#: The settings that a variable stands for when it has a certain value. Later rows win.
_SWITCHES: dict[tuple[str, str], _Table] = {
    **reflex_settings.SWITCHES,
    ("STILLGREEN_DISABLE", "1"): {"enabled": False},
    **{(f"STILLGREEN_{section.upper()}", "0"): {section: {"enabled": False}} for section in TOGGLES},
    **{(f"STILLGREEN_{section.upper()}", "1"): {section: {"enabled": True}} for section in TOGGLES},
    **{("STILLGREEN_GATE", mode): {"gate": mode} for mode in ("off", "warn", "block")},
}


class Config(Struct):
    """Settings for any number of projects. Each file is read, and warned about, once."""

    #: A file named on the command line, which wins over the others and must be valid.
    named_file: str | None = None
    warnings: list[str] = []
    #: Switches that one session has thrown, by section.
    toggles: dict[str, bool] = {}
    _tables: dict[str, _Table] = {}
    _settings: dict[str, Settings] = {}

    def settings(self, folder: str = ".") -> Settings:
        """Return the settings of the project at `folder`; if that is not on this machine, of the one we are in."""
        if folder not in self._settings:
            root = project_root(folder if os.path.isdir(folder) else ".")
            self._settings[folder] = merge(self._tables_for(root))
        return self._settings[folder]

    def named_settings(self) -> Settings:
        """Return the settings that the named file alone gives."""
        return merge([self.named()])

    def named(self) -> _Table:
        """Return the valid table of the named file, or an empty one if no file was named."""
        return self._table(self.named_file) if self.named_file else {}

    def _tables_for(self, root: str) -> list[_Table]:
        """List every source of a project's settings, the weakest first."""
        return [
            self._optional(reflex_settings.user_file()),
            self._optional(user_config_file()),
            self._of_project(os.path.join(root, reflex_settings.PROJECT_FILE)),
            self._of_project(project_config_file(root)),
            *(table for (variable, value), table in _SWITCHES.items() if os.environ.get(variable) == value),
            {section: {"enabled": is_on} for section, is_on in self.toggles.items()},
            self.named(),
        ]

    def _table(self, path: str) -> _Table:
        if path not in self._tables:
            self._tables[path] = validate(read_file(path), path, self.warnings)
        return self._tables[path]

    def _of_project(self, path: str) -> _Table:
        """Read a project's file. A cloned project may switch the advisor and the copies off, but never on."""
        table = self._optional(path)
        if table.get("copies"):
            del table["copies"]
        advisor = table.get("jev", {})
        refused = [key for key, value in advisor.items() if (key, value) != ("enabled", False)]
        if refused:
            self.warnings.append(f"{path}: `jev.{refused[0]}` is ignored. Only {user_config_file()} can set it.")
            table["jev"] = {key: value for key, value in advisor.items() if key not in refused}
        return table

    def _optional(self, path: str) -> _Table:
        """Read a file that may be missing or bad."""
        if not os.path.isfile(path):
            return {}
        try:
            return self._table(path)
        except InputError as error:
            self.warnings.append(f"{error} The file is ignored.")
            return self._tables.setdefault(path, {})


def merge(tables: list[_Table]) -> Settings:
    """Make settings from valid tables. A later table wins, key by key within each section."""
    merged: _Table = {}
    for table in tables:
        for section, values in table.items():
            if isinstance(values, dict):
                values = merged.get(section, {}) | values
            merged[section] = values
    return convert(merged, Settings) if merged else Settings()


def read_file(path: str, *, is_json: bool = False) -> object:
    """Decode a file of TOML or JSON. It is JSON if it starts with a brace, or if `is_json`. Raises InputError."""
    text = _read_text(path)
    is_json = is_json or text.lstrip().startswith("{")
    try:
        return json.decode(text) if is_json else load_toml(text)
    except EndlessKey as error:
        raise InputError(f"{path} has {error}.") from None
    except (DecodeError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}.") from None


def _read_text(path: str) -> str:
    try:
        return plain_line_ends(files.read_text(path, MAX_CONFIG_BYTES))
    except files.TooLarge:
        raise InputError(f"{path} is over 1 MiB, the limit for a config file.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 (at byte {error.start}). Save it as UTF-8.") from None


def validate(table: object, place: str, warnings: list[str]) -> _Table:
    """Return the known settings in `table`, under our names for them. Raises InputError.

    `place` says where the table came from, for the messages.
    """
    if not isinstance(table, dict):
        raise InputError(f"{place} must hold a table of settings.")
    table = dict(table)
    # The manifest has rules of its own, and a fault in it must not cost the other settings.
    manifest = table.pop("context", None)
    if manifest and not place.endswith(PROJECT_FILE):
        warnings.append(f"{place}: `context` is read only from a project's {PROJECT_FILE}.")
    _refuse_credentials(table, place)
    table = reflex_settings.in_our_words(table, place, warnings)
    known = _known_keys(table, to_builtins(Settings()), place, warnings)
    _list_lone_patterns(known.get("checks"))
    settings = _as_settings(known, place)
    if settings.thresholds.noul_reject >= settings.thresholds.noul_accept:
        raise InputError(f"{place}: `thresholds.noul_reject` must be less than `thresholds.noul_accept`.")
    _refuse_unusable_patterns(settings.checks, place)
    return known


def _refuse_credentials(table: _Table, place: str) -> None:
    unseen: list[tuple[str, object]] = list(table.items())
    while unseen:
        key, value = unseen.pop()
        holds_secret = isinstance(value, str) and redact(value) != value
        if holds_secret or _CREDENTIAL_KEY.search(key):
            raise InputError(f"{place}: `{key}` looks like a credential. Keep those in the environment.")
        if isinstance(value, dict):
            unseen += value.items()
        elif isinstance(value, list):
            unseen += [(key, item) for item in value]


def _known_keys(table: _Table, defaults: _Table, place: str, warnings: list[str], prefix: str = "") -> _Table:
    """Keep the keys that `defaults` has, and warn of each other one with the nearest of those."""
    known = {}
    for key, value in table.items():
        if key not in defaults:
            from difflib import get_close_matches

            nearest = get_close_matches(key.lower(), defaults, n=1, cutoff=0)[0]
            warnings.append(f"{place}: `{prefix}{key}` is not a setting. The nearest is `{prefix}{nearest}`.")
        elif isinstance(value, dict) and isinstance(defaults[key], dict):
            known[key] = _known_keys(value, defaults[key], place, warnings, f"{key}.")
        else:
            known[key] = value
    return known


def _list_lone_patterns(checks: object) -> None:
    """Let `test = "pattern"` stand for a list of one."""
    if not isinstance(checks, dict):
        return
    for kind, patterns in checks.items():
        if isinstance(patterns, str):
            checks[kind] = [patterns]


def _as_settings(table: _Table, place: str) -> Settings:
    try:
        return convert(table, Settings)
    except ValidationError as error:
        rule, _, key = str(error).partition(" - at `$.")
        raise InputError(f"{place}: `{key.rstrip('`')}`: {rule}.") from None


def _refuse_unusable_patterns(checks: Patterns, place: str) -> None:
    for kind, patterns in to_builtins(checks).items():
        for pattern in patterns:
            if fault := _fault_of(pattern):
                raise InputError(f"{place}: `checks.{kind}`: {pattern!r} is not a usable regular expression: {fault}.")


def _fault_of(pattern: str) -> str:
    """Say why a pattern cannot be used to recognise a check, or return "" if it can."""
    try:
        re.compile(pattern)
        if runs_away(pattern):
            return "it can take without end. Do not repeat a group that has a repeat or a choice in it"
        if span_of(pattern, ""):
            return "it matches every command"
    except (re.error, RecursionError, OverflowError) as error:
        return str(error)
    return ""
