"""Sets `BASH_ENV` for Codex's commands, in its config.toml."""

import os

from stillgreen.hosts.codex.install import config_file
from stillgreen.hosts.installing import value_at
from stillgreen.util.toml import load_toml
from stillgreen.util.toml_edit import parse_toml, write_toml

_POLICY = "shell_environment_policy"
#: Started with no level, and with a socket for its input, bash takes itself for a remote shell and skips `BASH_ENV`.
_LEVEL = "1"


def settings_file(root: str | None) -> str:
    """Return the project's config.toml, or the user's."""
    return os.path.join(root, ".codex", "config.toml") if root else config_file()


def bash_env_in(text: str) -> str | None:
    """Return the value that a config.toml gives `BASH_ENV`, if any."""
    value = value_at(load_toml(text), _POLICY, "set", "BASH_ENV")
    return None if value is None else str(value)


def with_bash_env(text: str, value: str | None) -> str:
    """Return the text with `BASH_ENV` set to `value`; None takes it out, and the level that we set with it."""
    if bash_env_in(text) == value:
        return text
    import tomlkit

    document = parse_toml(text)
    policy = document.setdefault(_POLICY, tomlkit.table(is_super_table=True))
    if not isinstance(policy, dict) or not isinstance(policy.setdefault("set", {}), dict):
        raise ValueError(f"`{_POLICY}.set` is not a table")
    variables = policy["set"]
    if value is not None:
        variables["BASH_ENV"] = value
        variables.setdefault("SHLVL", _LEVEL)
        return write_toml(document, like=text)

    del variables["BASH_ENV"]
    if variables.get("SHLVL") == _LEVEL:
        del variables["SHLVL"]
    if not variables:
        del policy["set"]
    if not policy:
        del document[_POLICY]
    return write_toml(document, like=text)
