"""Writes the file that a shell sources to become a witness."""

import os
import shlex
from collections.abc import Collection

from stillgreen.util.files import make_private, read_bytes, read_text, write_atomically

_HERE = os.path.dirname(__file__)
_MAX_SCRIPT_BYTES = 1 << 20


def write_scripts(folder: str, records: str, variables: Collection[str], *, users_bash_env: str | None = None) -> str:
    """Write the witness into `folder`, and return the file for a shell to source. Raises OSError.

    The shell then leaves its record in `records`, with the values of `variables` at each command. The file can be
    sourced by any POSIX shell, and does nothing in one that has no witness.

    Give `users_bash_env` where the file is named by `BASH_ENV`: the value that the user had there, or "" for none. The
    variable is put back, so that the scripts which the command starts are not watched, and the user's file is read.
    """
    make_private(folder)
    bash = _write_witness("witness.bash", folder, records, variables)
    if users_bash_env is None:
        zsh = _write_witness("witness.zsh", folder, records, variables)
        lines = [
            f'if [ -n "${{BASH_VERSION-}}" ]; then . {bash} && _stillgreen_begin 2>/dev/null',
            f'elif [ -n "${{ZSH_VERSION-}}" ]; then . {zsh} && _stillgreen_begin 2>/dev/null',
            "fi",
        ]
    else:
        lines = [
            *_put_back(users_bash_env),
            f'. {bash} && _stillgreen_begin "$_stillgreen_last_argument" 2>/dev/null',
        ]
    entry = os.path.join(folder, "witness.sh")
    _write_if_different(entry, "\n".join(lines) + "\n")
    return entry


def _put_back(bash_env: str) -> list[str]:
    """Return the lines that leave the shell as the user's own `BASH_ENV` would have, and keep `$_` for later."""
    keep_last_argument = '_stillgreen_last_argument=("$_")'
    if not bash_env:
        return [keep_last_argument, "unset BASH_ENV"]
    # bash expands the value as if it were in double quotes.
    path = '"' + bash_env.replace('"', '\\"') + '"'
    if bash_env.startswith("~/"):
        path = '~/"' + path.removeprefix('"~/')
    return [keep_last_argument, f"BASH_ENV={shlex.quote(bash_env)}", f"if [ -r {path} ]; then . {path}; fi"]


def _write_witness(name: str, folder: str, records: str, variables: Collection[str]) -> str:
    """Fill in one shell's script, and return its path, quoted for the shell."""
    # Each variable is recorded as NAME=value, and only if it is set.
    values = " ".join(f'${{{variable}+"{variable}=${variable}"}}' for variable in sorted(variables))
    template = read_text(os.path.join(_HERE, name), _MAX_SCRIPT_BYTES)
    path = os.path.join(folder, name)
    _write_if_different(path, template.replace("@VARIABLES@", values).replace("@FOLDER@", shlex.quote(records)))
    return shlex.quote(path)


def _write_if_different(path: str, text: str) -> None:
    data = os.fsencode(text)
    if not os.path.exists(path) or read_bytes(path, _MAX_SCRIPT_BYTES) != data:
        write_atomically(path, data)
