"""Has the shells of a session that is starting read the witness, in its host's own way."""

import os
import shlex
import time

from stillgreen.core.session_keys import split_session_key
from stillgreen.hosts.hooking import HookEvent
from stillgreen.hosts.registry import HOSTS
from stillgreen.hosts.witnessing import ByEnvFile, ByReply, BySettings
from stillgreen.util.files import read_bytes, remove_older_than, write_private
from stillgreen.util.patterns import lazy_pattern
from stillgreen.witness import scripts
from stillgreen.witness.folders import IS_SUPPORTED

_MAX_ENV_FILE_BYTES = 4 << 20
_OUR_LINE_ENDS = b"  # stillgreen's witness\n"
#: A session's file is written again whenever the session is resumed.
_SESSION_FILE_SECONDS = 30 * 24 * 3600
_PLAIN_ID = lazy_pattern(r"[\w-]+")


def begin_session(event: HookEvent, *, is_on: bool) -> str:
    """Turn the witness on or off for a session. Return a `BASH_ENV` for the reply to carry, or "". Raises OSError."""
    if not IS_SUPPORTED:
        return ""
    # A hook has its host's environment. An extension's child may be older than that, so it is told.
    users_bash_env = os.environ.get("BASH_ENV", "") if event.bash_env is None else event.bash_env
    match HOSTS[event.host].witness:
        case ByEnvFile(variable) if os.environ.get(variable):
            _keep_line(os.environ[variable], sourcing_line() if is_on else "")
        case ByReply() if is_on and event.bash_env is not None:
            return scripts.as_bash_env(scripts.write_bash_env(users_bash_env))
        case BySettings() as way:
            _begin_by_switchboard(event, way, users_bash_env, is_on=is_on)
    return ""


def sourcing_line() -> str:
    """Write the witness, and return a command that sources it. That does no harm should the file be deleted."""
    path = shlex.quote(scripts.write_sourced_file())
    return f"[ ! -r {path} ] || . {path}"


def _keep_line(path: str, line: str) -> None:
    """See that a file has `line`, and no other of ours. Other hooks, and earlier starts, write to it too."""
    wanted = [os.fsencode(line) + _OUR_LINE_ENDS] if line else []
    present = read_bytes(path, _MAX_ENV_FILE_BYTES).splitlines(keepends=True) if os.path.exists(path) else []
    ours = [each for each in present if each.endswith(_OUR_LINE_ENDS)]
    if ours == wanted:
        return
    if ours:
        write_private(path, b"".join(each for each in present if each not in ours))
    if wanted:
        write_private(path, b"\n" + wanted[0], append=True)


def _begin_by_switchboard(event: HookEvent, way: BySettings, users_bash_env: str, *, is_on: bool) -> None:
    session_id = split_session_key(event.session).id
    if not _PLAIN_ID.fullmatch(session_id):
        return
    remove_older_than(scripts.sessions_folder(), time.time() - _SESSION_FILE_SECONDS)
    os.utime(scripts.write_session_file(event.host, session_id, users_bash_env, is_on=is_on))
    scripts.write_switchboard(event.host, way.session_variable, way.wrapper_start, users_bash_env)
