"""Checks a host's hooks by running them as the host would."""

import re
import shutil
import subprocess
import time
from collections.abc import Iterator

from msgspec import json

from stillgreen.hosts.base import Host
from stillgreen.hosts.hooking import PROBE_REPLY
from stillgreen.install.findings import Finding
from stillgreen.install.hook_entries import InstalledHooks, context_parts, installed_hooks
from stillgreen.util.command_lines import startable
from stillgreen.util.launcher import SHARED_HOOK_PROGRAM

_PATIENCE_SECONDS = 20
_VERSION = re.compile(rb"(\d+)\.(\d+)\.(\d+)")


def check_host(host: Host, root: str, last_heard: float | None) -> Iterator[Finding]:
    """Yield the findings about a host that is set up. `last_heard` is the time of its latest event here."""
    installed = installed_hooks(host, root)
    for hooks in installed:
        yield from _check_settings(host, root, hooks)
    if len(installed) > 1:
        places = " and ".join(hooks.path for hooks in installed)
        yield Finding(host.name, "note", f"It is set up in {places}. Each event is recorded once; one would do.")
    yield _check_version(host)
    if last_heard:
        when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(last_heard))
        yield Finding(host.name, "ok", f"Last event at {when}.")
    else:
        yield Finding(host.name, "note", "No event has arrived here yet.")


def _check_settings(host: Host, root: str, hooks: InstalledHooks) -> Iterator[Finding]:
    installer = host.installer()
    run_init = f"Run `stillgreen init --host {host.name}`"
    needed = context_parts(host, root)
    if 0 < installer.context_slots(hooks.text) < needed:
        shortage = f"The initial context needs {needed} hooks, more than {hooks.path} has."
        yield Finding(host.name, "problem", f"{shortage} {run_init}, or shorten it.")
    # A cloned project may bring such a file, and must not get a command of its own run by `doctor`.
    our_command = installer.command(installer.add(""))
    if hooks.is_shared and not shutil.which(SHARED_HOOK_PROGRAM):
        absence = f"The hooks in {hooks.path} do nothing, since `{SHARED_HOOK_PROGRAM}` is not on the PATH."
        yield Finding(host.name, "problem", f"{absence} Install stillgreen as a tool, with uv or pipx.")
    elif hooks.is_shared or hooks.command == our_command:
        yield _probe(host, root, hooks)
    else:
        mismatch = f"{hooks.path} names another install of stillgreen, or one that has moved."
        yield Finding(host.name, "problem", f"{mismatch} {run_init}.")
    for shortcoming in installer.shortcomings(hooks.text):
        yield Finding(host.name, "note", f"{hooks.path} has an older set-up. {shortcoming} {run_init}.")
    for obstacle in installer.obstacles(root, hooks.path, hooks.text):
        yield Finding(host.name, "problem", obstacle)


def _probe(host: Host, root: str, hooks: InstalledHooks) -> Finding:
    subject = f"The command in {hooks.path}"
    payload = json.encode(host.installer().probe(root)) + b"\n"
    command = startable(hooks.command)
    began = time.monotonic()
    try:
        done = subprocess.run(command, input=payload, capture_output=True, cwd=root, timeout=_PATIENCE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding(host.name, "problem", f"{subject} could not be run: {error}.")
    took_ms = (time.monotonic() - began) * 1000
    # An extension's child puts further fields beside it.
    if json.encode(PROBE_REPLY).strip(b"{}") in done.stdout:
        return Finding(host.name, "ok", f"{subject} answered in {took_ms:.0f} ms.")
    _, _, last_line = done.stderr.decode(errors="replace").strip().rpartition("\n")
    said = last_line or "see the faults below"
    return Finding(host.name, "problem", f"{subject} did not answer (exit status {done.returncode}): {said}.")


def _check_version(host: Host) -> Finding:
    path = shutil.which(host.program)
    if path is None:
        return Finding(host.name, "note", f"`{host.program}` is not on the PATH, so its version is not known.")
    version = _ask_version(path)
    oldest = host.installer().OLDEST_VERSION
    if version is None:
        return Finding(host.name, "note", f"`{host.program} --version` gave no answer, so its age is not known.")
    if version < oldest:
        advice = f"Upgrade to {_dotted(oldest)} or later."
        return Finding(host.name, "problem", f"Version {_dotted(version)} is too old. {advice}")
    return Finding(host.name, "ok", f"Version {_dotted(version)}.")


def _ask_version(path: str) -> tuple[int, ...] | None:
    try:
        done = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = _VERSION.search(done.stdout or done.stderr)
    if done.returncode or found is None:
        return None
    return tuple(map(int, found.groups()))


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))
