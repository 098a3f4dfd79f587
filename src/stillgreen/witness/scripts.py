"""Writes the files that a shell reads to become a witness.

A shell gets to them in one of two ways. Its host may have it source a file, which works in bash and zsh. Or `BASH_ENV`
may name one, which bash alone reads. That file first puts the user's own `BASH_ENV` back and reads it, so the command
sees the variable as it would have been, and the scripts that the command starts are not watched.

All that write may raise OSError.
"""

import os
import shlex

from stillgreen.core.checks.watched import WATCHED_VARIABLES
from stillgreen.util.digests import digest_of
from stillgreen.util.files import make_private, read_bytes, read_text, write_atomically
from stillgreen.witness.folders import make_records_folder, scripts_folder

_HERE = os.path.dirname(__file__)
_MAX_SCRIPT_BYTES = 1 << 20
_DIGEST_CHARS = 12
#: As `shell/replay/record.py` reads them.
_BETWEEN_VALUES = "\x1f"
_KEEP_LAST_ARGUMENT = '_stillgreen_last_argument=("$_")'
_BEGIN = '_stillgreen_begin "${BASH_EXECUTION_STRING-}" "$_stillgreen_last_argument" 2>/dev/null'


def write_sourced_file() -> str:
    """Write the file for a host's shell to source, and return its path. It watches the host's `eval`."""
    lines = [
        f'if [ -n "${{BASH_VERSION-}}" ]; then . {_write_witness("bash")} && _stillgreen_begin_at_eval 2>/dev/null',
        f'elif [ -n "${{ZSH_VERSION-}}" ]; then . {_write_witness("zsh")} && _stillgreen_begin 2>/dev/null',
        "fi",
    ]
    return _write("witness.sh", lines)


def write_bash_env(users_bash_env: str) -> str:
    """Write a file for `BASH_ENV` to name in place of the user's value, which may be "". Return its path."""
    lines = [_KEEP_LAST_ARGUMENT, *_preparation(users_bash_env, is_on=True), _BEGIN]
    digest = digest_of(os.fsencode(users_bash_env))[:_DIGEST_CHARS]
    return _write(f"bash-env-{digest}.sh", lines)


def switchboard_path(host: str) -> str:
    """Return the file for `BASH_ENV` to name in the settings of a host, which are the same for all of its sessions."""
    return os.path.join(scripts_folder(), f"stillgreen-witness-{host}.sh")


def write_switchboard(host: str, session_variable: str, wrapper_start: str, users_bash_env: str) -> None:
    """Write that file. It reads the one of the session that `session_variable` names, and without one watches nothing.

    A script that begins with `wrapper_start` is the host's own, and hands `BASH_ENV` on to the command's shell.
    """
    session_file = f'{shlex.quote(os.path.join(sessions_folder(), host))}-"${{{session_variable}-}}"'
    lines = [
        f"[[ ${{BASH_EXECUTION_STRING-}} != {shlex.quote(wrapper_start)}* ]] || return 0",
        _KEEP_LAST_ARGUMENT,
        f"if [[ -f {session_file} ]]; then . {session_file}; else",
        *_preparation(users_bash_env, is_on=False),
        "fi",
        _BEGIN,
    ]
    _write(switchboard_path(host), lines)


def write_session_file(host: str, session_id: str, users_bash_env: str, *, is_on: bool) -> str:
    """Write the file that a host's switchboard reads for one session, and return its path."""
    return _write(os.path.join(sessions_folder(), f"{host}-{session_id}"), _preparation(users_bash_env, is_on=is_on))


def sessions_folder() -> str:
    """Return the folder of the files that switchboards read."""
    return os.path.join(scripts_folder(), "sessions")


def as_bash_env(path: str) -> str:
    """Write a path as the value of `BASH_ENV`, which bash expands as if it were in double quotes."""
    return "".join(f"\\{character}" if character in "\\$`" else character for character in path)


def _preparation(users_bash_env: str, *, is_on: bool) -> list[str]:
    """Return the lines that leave the shell as the user's own `BASH_ENV` would have, and define how to begin."""
    definition = f". {_write_witness('bash')}" if is_on else "_stillgreen_begin() { :; }"
    # A host that was started by another agent may have been handed a file of ours.
    if not users_bash_env or users_bash_env.startswith(as_bash_env(scripts_folder())):
        return ["unset BASH_ENV", definition]
    path = '"' + users_bash_env.replace('"', '\\"') + '"'
    if users_bash_env.startswith("~/"):
        path = '~/"' + path.removeprefix('"~/')
    return [
        f"BASH_ENV={shlex.quote(users_bash_env)}",
        f"if [ -r {path} ]; then",
        # `$_` must end up as the user's file left it, and only a trap sees that before `.` replaces it.
        f"trap '{_KEEP_LAST_ARGUMENT}; trap - RETURN' RETURN",
        ': "$_stillgreen_last_argument"',
        f". {path}",
        "fi",
        definition,
    ]


def _write_witness(shell: str) -> str:
    """Fill in one shell's script, and return its path, quoted for the shell."""
    template = read_text(os.path.join(_HERE, f"witness.{shell}"), _MAX_SCRIPT_BYTES)
    lines = (line.strip() for line in template.splitlines())
    text = "\n".join(line for line in lines if line and not line.startswith("#"))
    names = sorted(WATCHED_VARIABLES)
    text = text.replace("@NAMES@", " ".join(names))
    text = text.replace("@VALUES@", _BETWEEN_VALUES.join(f"${{{name}-}}" for name in names))
    text = text.replace("@FOLDER@", shlex.quote(make_records_folder()))
    return shlex.quote(_write(f"witness.{shell}", [text]))


def _write(name: str, lines: list[str]) -> str:
    """Write a file in the folder of scripts unless it is up to date, and return its path."""
    path = os.path.join(scripts_folder(), name)
    data = os.fsencode("\n".join(lines) + "\n")
    if not os.path.exists(path) or read_bytes(path, _MAX_SCRIPT_BYTES) != data:
        make_private(os.path.dirname(path))
        write_atomically(path, data)
    return path
