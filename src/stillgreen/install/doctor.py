"""Checks a set-up by trying it."""

import os
import re
import shutil
import sqlite3
import subprocess
import time
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct, json

from stillgreen.advisor.jev import base_url, obstacle
from stillgreen.config import Config
from stillgreen.context.manifest import compile_manifest, find_manifest
from stillgreen.errors import InputError
from stillgreen.hosts import HOSTS
from stillgreen.hosts.mcp_clients import CLIENTS
from stillgreen.install.connections import connections, detected_clients
from stillgreen.install.edits import context_parts, detected_hosts, read_settings
from stillgreen.live.sync import tracking
from stillgreen.sources.skill_runs import reading_runs
from stillgreen.store.artifacts import Artifacts
from stillgreen.store.faults import recent_faults
from stillgreen.util.format import plural
from stillgreen.util.locations import worktree_folder

_PATIENCE_SECONDS = 20


class Finding(Struct, frozen=True):
    about: str
    level: Literal["ok", "note", "problem"]
    text: str


class HostState(Struct, frozen=True):
    host: str
    detected: bool
    #: The settings files that hold our entries.
    installed: list[str]
    mcp: list[str]


def host_states(root: str) -> list[HostState]:
    detected = {*detected_hosts(), *detected_clients(root)}
    return [
        HostState(
            name,
            name in detected,
            list(_configured(name, root) if name in HOSTS else ()),
            list(connections(name, root)),
        )
        for name in CLIENTS
    ]


def diagnose(root: str) -> list[Finding]:
    config = Config()
    enabled = config.settings(root).enabled
    findings = [Finding("config", "problem", warning) for warning in config.warnings]
    if not enabled:
        findings.append(Finding("config", "problem", "stillgreen is switched off by `enabled` or the environment."))
    findings += _manifest(root)
    if (jev := config.settings(root).jev).enabled:
        why, address = obstacle(jev), jev.advisor or base_url(jev)
        findings.append(
            Finding(
                "advisor",
                "problem" if why else "ok",
                f"It is on, but {why}." if why else f"On; evidence goes to {address}.",
            )
        )
    store, heard = _store(root)
    states = host_states(root)
    for state in states:
        if state.installed:
            findings += _host(state.host, root, heard.get(state.host))
        elif state.detected and state.host in HOSTS:
            findings.append(Finding(state.host, "note", f"Not set up. Run `stillgreen init --host {state.host}`."))
    if not any(state.installed or state.mcp for state in states):
        findings.append(Finding("hosts", "problem", "No host is set up here. Run `stillgreen init`."))
    faults = recent_faults()
    findings += [store, *_runs(root), *(Finding("faults", "note", fault) for fault in faults[-5:])]
    return findings + ([Finding("faults", "ok", "None in the last 7 days.")] if not faults else [])


def _runs(root: str) -> list[Finding]:
    """Every event and artifact is read, which checks its digest."""
    try:
        with reading_runs(root) as log:
            runs, artifacts = log.rows(limit=2**31), Artifacts(log.db)
            for row in runs:
                log.events(log.get(row.run_id).id)
            for listed in artifacts.list(limit=2**31):
                artifacts._whole(listed["id"])
    except InputError as error:
        return [Finding("runs", "problem", str(error))]
    return [Finding("runs", "ok", f"{log.db.name} is sound, with {plural(len(runs), 'run')}.")] if runs else []


def _manifest(root: str) -> list[Finding]:
    try:
        manifest = find_manifest(root)
        made = compile_manifest(manifest) if manifest else None
    except InputError as error:
        return [Finding("context", "problem", str(error))]
    if made is None:
        return []
    size = f"{plural(len(made.sources), 'source')}, about {sum(source.tokens for source in made.sources):,} tokens."
    return [Finding("context", "ok", size), *(Finding("context", "note", warning) for warning in made.warnings)]


def _configured(name: str, root: str) -> dict[str, tuple[str, list[str]]]:
    """For each settings file that has our entries: its text, and the command."""
    part, found = HOSTS[name].part("install"), {}
    for path in (part.settings_file(root), part.settings_file(None)):
        try:
            text = read_settings(path)[1]
            if command := part.command(text):
                found[path] = (text, command)
        except (InputError, ValueError):
            continue
    return found


def _host(name: str, root: str, heard: float | None) -> Iterator[Finding]:
    part = HOSTS[name].part("install")
    for path, (text, command) in _configured(name, root).items():
        if (parts := context_parts(name, root)) > text.count(",part=(") // 2 > 0:
            cure = f"Run `stillgreen init --host {name}`, or shorten it"
            yield Finding(name, "problem", f"The initial context needs {parts} hooks, more than {path} has. {cure}.")
        # A cloned project may bring such a file, and must not get a command of its own run by `doctor`.
        if command != part.command(part.add("")):
            mine = f"Run `stillgreen init --host {name}`"
            yield Finding(
                name, "problem", f"{path} names another install of stillgreen, or one that has moved. {mine}."
            )
        else:
            yield _probe(name, root, path, command)
        yield from (Finding(name, "problem", obstacle) for obstacle in part.obstacles(root, path, text))
    version = _version(part.PROGRAM)
    if version is None:
        yield Finding(name, "note", f"`{part.PROGRAM} --version` gave no answer, so its age is not known.")
    elif version < part.OLDEST:
        yield Finding(
            name, "problem", f"Version {_dotted(version)} is too old. Upgrade to {_dotted(part.OLDEST)} or later."
        )
    else:
        yield Finding(name, "ok", f"Version {_dotted(version)}.")
    if heard:
        yield Finding(name, "ok", f"Last event at {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(heard))}.")
    else:
        yield Finding(name, "note", "No event has arrived here yet.")


def _probe(name: str, root: str, path: str, command: list[str]) -> Finding:
    payload = json.encode({"hook_event_name": "StillgreenProbe", "cwd": root}) + b"\n"
    began = time.monotonic()
    try:
        done = subprocess.run(command, input=payload, capture_output=True, cwd=root, timeout=_PATIENCE_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Finding(name, "problem", f"The command in {path} could not be run: {error}.")
    if b'"stillgreen":"ok"' not in done.stdout:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "see the faults below"
        return Finding(
            name, "problem", f"The command in {path} did not answer (exit status {done.returncode}): {said}."
        )
    return Finding(name, "ok", f"The command in {path} answered in {(time.monotonic() - began) * 1000:.0f} ms.")


def _version(program: str) -> tuple[int, ...] | None:
    try:
        path = shutil.which(program) or ""
        done = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_PATIENCE_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = re.search(rb"(\d+)\.(\d+)\.(\d+)", done.stdout or done.stderr) if done.returncode == 0 else None
    return tuple(map(int, found.groups())) if found else None


def _dotted(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def _store(root: str) -> tuple[Finding, dict[str, float]]:
    folder = worktree_folder(root)
    try:
        # Damage that the opening pass finds is set aside.
        with suppress(InputError), tracking(root, must_write=True) as tracker:
            tracker.journaled.journal.verify()
            deque(tracker.journaled.events(), 0)
        with tracking(root, must_write=True) as tracker:
            tracker.sync()
            events, heard = sum(tracker.journaled.journal.counts().values()), tracker.memory.heard
    except (sqlite3.Error, InputError) as error:
        return Finding("store", "problem", f"The journal in {folder} cannot be used: {error}"), {}
    if damaged := [name for name in os.listdir(folder) if ".damaged-" in name and name[-1].isdigit()]:
        return Finding(
            "store", "note", f"{folder} is sound now; a damaged journal was set aside as {max(damaged)}."
        ), heard
    return Finding("store", "ok", f"{folder} is sound, with {plural(events, 'event')}."), heard
