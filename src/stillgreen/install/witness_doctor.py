"""Proves that the witness works for a host, by hiding a failure behind a pipe in a shell started as the host's are."""

import os
import shlex
import shutil
import subprocess
import time
from contextlib import ExitStack

from stillgreen.core.settings import Patterns
from stillgreen.hosts.base import Host
from stillgreen.hosts.witnessing import ByEnvFile, ByReply, BySettings
from stillgreen.install.findings import Finding
from stillgreen.install.hook_entries import InstalledHooks, installed_hooks
from stillgreen.install.witness_entries import holder_of
from stillgreen.shell.replay.execution import replay
from stillgreen.util.files import remove_if_possible
from stillgreen.witness import scripts
from stillgreen.witness.folders import IS_SUPPORTED, make_records_folder
from stillgreen.witness.records import search
from stillgreen.witness.sessions import sourcing_line

_HIDDEN_STATUS = 7
_PATIENCE_SECONDS = 20
_WITHOUT = "Verdicts rest on each call's own exit status and output."


def check_witness(host: Host, root: str, *, is_on: bool) -> Finding:
    """Return the finding about the witness in a host that is set up. To go without it is no problem."""
    obstacle = _obstacle(host, root) if is_on else "The witness is off, by `witness = false`."
    if obstacle:
        return Finding(host.name, "note", f"{obstacle} {_WITHOUT}")
    try:
        seen = {shell: _sees_hidden_status(host, shell, root) for shell in _shells_of(host)}
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding(host.name, "problem", f"The witness could not be tried: {error}. {_WITHOUT}")
    working = " and ".join(shell for shell, works in seen.items() if works)
    if not working:
        return Finding(host.name, "note", f"The witness saw nothing. It needs bash 4.4 or later. {_WITHOUT}")
    return Finding(host.name, "ok", f"The witness saw an exit status behind a pipe, in {working}.")


def _obstacle(host: Host, root: str) -> str:
    """Say why the host's shells would not read the witness, or return ""."""
    way = host.witness
    older = f"This set-up has no witness. To get it, run `stillgreen init --host {host.name}`, with any --user."
    if way is None or not IS_SUPPORTED:
        return "There is no witness for this host here."
    if isinstance(way, ByReply):
        is_older = any(_renewed(host, hooks, root) != hooks.text for hooks in installed_hooks(host, root))
        return older if is_older else ""
    if isinstance(way, BySettings):
        settings = way.settings()
        for scope in (root, None):  # the project's settings win
            holder = holder_of(host, settings, scope)
            if holder == "user":
                return f"There is no witness, since {settings.settings_file(scope)} sets a BASH_ENV of your own."
            if holder != "nobody":
                return older if holder == "moved" else ""
        return older
    return ""


def _renewed(host: Host, hooks: InstalledHooks, root: str) -> str:
    if hooks.is_shared and host.sharing:
        return host.sharing().add_shared(hooks.text)
    installer = host.installer()
    is_users = hooks.path == installer.settings_file(None)
    return installer.add(hooks.text, None if is_users else root)


def _shells_of(host: Host) -> list[str]:
    shells = ("bash", "zsh") if isinstance(host.witness, ByEnvFile) else ("bash",)
    return [shell for shell in shells if shutil.which(shell)]


def _sees_hidden_status(host: Host, shell: str, root: str) -> bool:
    command = f"sh -c 'exit {_HIDDEN_STATUS}' doctor-{os.getpid()} | cat"
    folder = make_records_folder()
    with ExitStack() as tidying:
        script, variables = _as_the_host_would(host, command, tidying)
        subprocess.run(
            [shell, "-c", script],
            cwd=root,
            env=os.environ | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_SECONDS,
        )
    found = search(folder, command, (root,), 0, time.time_ns())
    for path in found.files:
        remove_if_possible(path)
    execution = replay(found.record, command, 0, Patterns()) if found.record else None
    return execution is not None and _HIDDEN_STATUS in execution.statuses.values()


def _as_the_host_would(host: Host, command: str, tidying: ExitStack) -> tuple[str, dict[str, str]]:
    """Return the script for a shell, and the variables to give it."""
    way = host.witness
    users_bash_env = os.environ.get("BASH_ENV", "")
    if isinstance(way, ByEnvFile):
        return f"{sourcing_line()}\neval {shlex.quote(command)}", {}
    if not isinstance(way, BySettings):
        return command, {"BASH_ENV": scripts.as_bash_env(scripts.write_bash_env(users_bash_env))}
    session = f"doctor-{os.getpid()}"
    tidying.callback(remove_if_possible, scripts.write_session_file(host.name, session, users_bash_env, is_on=True))
    scripts.write_switchboard(host.name, way.session_variable, way.wrapper_start, users_bash_env)
    return command, {
        "BASH_ENV": scripts.as_bash_env(scripts.switchboard_path(host.name)),
        way.session_variable: session,
    }
