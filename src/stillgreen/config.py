"""Reads settings: defaults, then the user's file, then the project's. A bad file is dropped alone."""

import codecs
import os
import re
from typing import Any

from msgspec import DecodeError, Struct, ValidationError, convert, json, to_builtins

from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.util.locations import PROJECT_FILE, project_root, user_config_file
from stillgreen.util.redact import redact
from stillgreen.util.safe_regex import runs_away, span_of

MAX_CONFIG_BYTES = 1 << 20
#: The sections that a variable, or a session, can switch on and off.
TOGGLES = ("jev", "projection", "pruning")
_REFLEX_FILE = "reflex-state.json"

StrPath = str | os.PathLike[str]
_Table = dict[str, Any]
_CREDENTIAL_KEY = re.compile(r"(?i)api[_-]?key|secret|password|(?:^|_)token$")
_REFLEX_LIMITS = {
    "maxWorkingSetEvents": "working_set",
    "maxProjectedBlockers": "brief_blockers",
    "maxActiveBlockers": "brief_blockers",
    "maxRecentUserPrompts": "recent_prompts",
    "maxStateBlockChars": "brief_chars",
    "maxPromptChars": "prompt_chars",
    "maxExcerptHeadChars": "excerpt_head_chars",
    "maxExcerptTailChars": "excerpt_tail_chars",
}
_SWITCHES: dict[tuple[str, str], _Table] = {
    ("REFLEX_STATE_DISABLE", "1"): {"enabled": False},
    ("REFLEX_STATE_DISABLE_JEV", "1"): {"jev": {"enabled": False}},
    ("REFLEX_STATE_PROJECTION", "1"): {"projection": {"enabled": True}},
    ("REFLEX_STATE_PROJECTION", "0"): {"projection": {"enabled": False}},
    ("STILLGREEN_DISABLE", "1"): {"enabled": False},
    **{
        (f"STILLGREEN_{section.upper()}", value): {section: {"enabled": value == "1"}}
        for section in TOGGLES
        for value in "01"
    },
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
        """For the project at `folder`; if that is not on this machine, for the one we are in."""
        if folder not in self._settings:
            root = project_root(folder if os.path.isdir(folder) else ".")
            pi_home = os.path.expanduser(os.environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")
            users = [self._optional(path) for path in (os.path.join(pi_home, _REFLEX_FILE), user_config_file())]
            projects = [
                self._of_project(os.path.join(root, name)) for name in (os.path.join(".pi", _REFLEX_FILE), PROJECT_FILE)
            ]
            tables = (
                users
                + projects
                + [table for (name, value), table in _SWITCHES.items() if os.environ.get(name) == value]
            )
            tables.append({section: {"enabled": on} for section, on in self.toggles.items()})
            if self.named_file:
                tables.append(self._table(self.named_file))
            self._settings[folder] = merge(tables)
        return self._settings[folder]

    def named_settings(self) -> Settings:
        return merge([self.named()])

    def named(self) -> _Table:
        return self._table(self.named_file) if self.named_file else {}

    def _table(self, path: str) -> _Table:
        if path not in self._tables:
            self._tables[path] = validate(read_file(path), path, self.warnings)
        return self._tables[path]

    def _of_project(self, path: str) -> _Table:
        """A cloned project may switch the advisor off, and nothing more."""
        table = self._optional(path)
        if refused := [key for key, value in table.get("jev", {}).items() if (key, value) != ("enabled", False)]:
            self.warnings.append(f"{path}: `jev.{refused[0]}` is ignored. Only {user_config_file()} can set it.")
            table["jev"] = {key: value for key, value in table["jev"].items() if key not in refused}
        return table

    def _optional(self, path: str) -> _Table:
        try:
            return self._table(path) if os.path.isfile(path) else {}
        except InputError as error:
            self.warnings.append(f"{error} The file is ignored.")
            return self._tables.setdefault(path, {})


def merge(tables: list[_Table]) -> Settings:
    merged: _Table = {}
    for table in tables:
        for section, values in table.items():
            merged[section] = merged.get(section, {}) | values if isinstance(values, dict) else values
    return convert(merged, Settings) if merged else Settings()


def decode_text(data: bytes) -> str:
    """A text file in any usual encoding, with plain line ends."""
    try:
        text = data.decode("utf-16" if data[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE) else "utf-8-sig")
    except UnicodeDecodeError:
        text = data.decode("cp1252", errors="replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_file(path: str) -> object:
    """TOML or JSON, in any usual encoding."""
    import tomllib

    try:
        with open(path, "rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > MAX_CONFIG_BYTES:
        raise InputError(f"{path} is over 1 MiB, the limit for a config file.")
    text = decode_text(data)
    is_json = text.lstrip().startswith("{") or path.endswith("instruct.json")
    if not is_json and re.search(
        r"(?m)(?:^|[{,])[ \t\[]*+(?:[^.,=#{\n]++\.){100}", text
    ):  # which takes quadratic memory
        raise InputError(f"{path} has a key of over 100 parts, the limit.")
    try:
        return json.decode(text) if is_json else tomllib.loads(text)
    except (DecodeError, tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}.") from None


def validate(table: object, place: str, warnings: list[str]) -> _Table:
    """The known settings in `table`, which may be ours or ReflexState's. Raises InputError."""
    if not isinstance(table, dict):
        raise InputError(f"{place} must hold a table of settings.")
    table = dict(table)
    # The manifest has rules of its own, and a fault in it must not cost the other settings.
    if table.pop("context", None) and not place.endswith(PROJECT_FILE):
        warnings.append(f"{place}: `context` is read only from a project's {PROJECT_FILE}.")
    _refuse_credentials(table, place)
    known = _known_keys(_in_our_words(table, place, warnings), to_builtins(Settings()), place, warnings)
    for kind, patterns in known["checks"].items() if isinstance(known.get("checks"), dict) else ():
        known["checks"][kind] = [patterns] if isinstance(patterns, str) else patterns
    try:
        settings = convert(known, Settings)
    except ValidationError as error:
        rule, _, key = str(error).partition(" - at `$.")
        raise InputError(f"{place}: `{key.rstrip('`')}`: {rule}.") from None
    if settings.thresholds.noul_reject >= settings.thresholds.noul_accept:
        raise InputError(f"{place}: `thresholds.noul_reject` must be less than `thresholds.noul_accept`.")
    for kind, patterns in to_builtins(settings.checks).items():
        for pattern in patterns:
            try:
                if runs_away(re.compile(pattern).pattern):
                    raise re.error("it can take without end. Do not repeat a group that has a repeat or a choice in it")
                if span_of(pattern, ""):
                    raise re.error("it matches every command")
            except (re.error, RecursionError, OverflowError) as error:
                raise InputError(
                    f"{place}: `checks.{kind}`: {pattern!r} is not a usable regular expression: {error}."
                ) from None
    return known


def _in_our_words(table: _Table, place: str, warnings: list[str]) -> _Table:
    """ReflexState's names for the same settings."""
    renamed = {}
    for key, value in table.items():
        if key == "maxActiveBlockers":
            warnings.append(f"{place}: `maxActiveBlockers` is an old name for `maxProjectedBlockers`.")
        if key == "maxStateBlockChars" and isinstance(value, int) and value > 0:
            value = min(max(value, 400), 6000)
        ours = (
            "checks"
            if key == "verificationCommands"
            else _REFLEX_LIMITS.get(key) or re.sub("(?<=[a-z])([A-Z])", r"_\1", key).lower()
        )
        renamed[ours] = _in_our_words(value, place, warnings) if isinstance(value, dict) else value
    return renamed


def _known_keys(table: _Table, defaults: _Table, place: str, warnings: list[str], prefix: str = "") -> _Table:
    known = {}
    for key, value in table.items():
        if key not in defaults:
            from difflib import get_close_matches

            nearest = get_close_matches(key.lower(), defaults, 1, 0)[0]
            warnings.append(f"{place}: `{prefix}{key}` is not a setting. The nearest is `{prefix}{nearest}`.")
        elif isinstance(value, dict) and isinstance(defaults[key], dict):
            known[key] = _known_keys(value, defaults[key], place, warnings, f"{key}.")
        else:
            known[key] = value
    return known


def _refuse_credentials(table: _Table, place: str) -> None:
    todo: list[tuple[str, object]] = list(table.items())
    while todo:
        key, value = todo.pop()
        if _CREDENTIAL_KEY.search(key) or (isinstance(value, str) and redact(value) != value):
            raise InputError(f"{place}: `{key}` looks like a credential. Keep those in the environment.")
        if isinstance(value, dict):
            todo += value.items()
        elif isinstance(value, list):
            todo += [(key, item) for item in value]
