"""Checks a set-up by trying it."""

import os
import sqlite3
from contextlib import suppress

from stillgreen.advisor.jev import base_url, obstacle
from stillgreen.config import Config
from stillgreen.context.manifest import compile_manifest, find_manifest
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.hosts.registry import HOSTS
from stillgreen.install.detection import has_sessions, host_states, repositorys_hosts
from stillgreen.install.findings import Finding
from stillgreen.install.host_doctor import check_host
from stillgreen.install.witness_doctor import check_witness
from stillgreen.live.sync import tracking
from stillgreen.sources.skill_runs import reading_runs
from stillgreen.store.faults import recent_faults
from stillgreen.store.runs.recovery import verify
from stillgreen.util.format import plural
from stillgreen.util.locations import PROJECT_FILE, main_checkout, project_config_file, worktree_folder
from stillgreen.worktree.git import why_git_fails
from stillgreen.worktree.listing import MAX_FILES_WITHOUT_GIT

_SHOWN_FAULTS = 5


def diagnose(root: str) -> list[Finding]:
    """Check the settings, the hosts and the stores of a project."""
    config = Config()
    settings = config.settings(root)
    findings = [Finding("config", "problem", warning) for warning in config.warnings]
    if not settings.enabled:
        findings.append(Finding("config", "problem", "stillgreen is switched off by `enabled` or the environment."))
    findings += _check_inherited_settings(root)
    findings += _check_git(root)
    findings += _check_scan(root, settings)
    findings += _check_manifest(root)
    findings += _check_advisor(settings)
    # The journal says when each host was last heard, and the probes may add faults.
    journal, last_heard = _check_journal(root)
    findings += _check_hosts(root, settings, last_heard)
    return [*findings, journal, *_check_runs(root), *_check_faults()]


def _check_git(root: str) -> list[Finding]:
    complaint = why_git_fails(root)
    if not complaint:
        return []
    text = f"Git cannot list the files here ({complaint}), so ignored files count as inputs too."
    if "dubious ownership" in complaint or "unsafe repository" in complaint:
        text += " The repository has another owner. If you trust it, add it to git's `safe.directory`."
    return [Finding("git", "problem", text)]


def _check_scan(root: str, settings: Settings) -> list[Finding]:
    seconds = settings.limits.scan_seconds
    try:
        with tracking(root, settings=settings) as tracker:
            tracker.sync(scan_seconds=seconds)
    except InputError:
        return []  # the check of the journal says what is wrong
    if tracker.changes.scanned is not None:
        return []
    cause = f"could not be scanned in {seconds:g} s"
    if os.path.exists(os.path.join(root, ".git")):
        remedy = "Add its large folders of data or output to .gitignore. `limits.scan_seconds` allows up to 10 s."
    else:
        cause = f"are more than {MAX_FILES_WITHOUT_GIT:,} or {cause}"
        remedy = "Start the agent in the project's own folder, or run `git init` and put large folders in .gitignore."
    return [Finding("files", "problem", f"The files of {root} {cause}, so no check can be current. {remedy}")]


def _check_manifest(root: str) -> list[Finding]:
    try:
        manifest = find_manifest(root)
        if manifest is None:
            return []
        made = compile_manifest(manifest)
    except InputError as error:
        return [Finding("context", "problem", str(error))]
    tokens = sum(source.tokens for source in made.sources)
    size = Finding("context", "ok", f"{plural(len(made.sources), 'source')}, about {tokens:,} tokens.")
    return [size, *(Finding("context", "note", warning) for warning in made.warnings)]


def _check_advisor(settings: Settings) -> list[Finding]:
    jev = settings.jev
    if not jev.enabled:
        return []
    if reason := obstacle(jev):
        return [Finding("advisor", "problem", f"It is on, but {reason}.")]
    return [Finding("advisor", "ok", f"On; evidence goes to {jev.advisor or base_url(jev)}.")]


def _check_hosts(root: str, settings: Settings, last_heard: dict[str, float]) -> list[Finding]:
    states = host_states(root)
    in_main_checkout = repositorys_hosts(root)
    by_host: dict[str, list[Finding]] = {}
    for state in states:
        name = state.host
        run_init = f"Run `stillgreen init --host {name}`"
        if state.installed:
            by_host[name] = list(check_host(HOSTS[name], root, last_heard.get(name)))
            by_host[name].append(check_witness(HOSTS[name], root, is_on=settings.witness))
        elif name in in_main_checkout:
            text = f"It is set up in {main_checkout(root)}, but does not load that in this worktree. {run_init} here."
            by_host[name] = [Finding(name, "problem", text)]
        elif state.detected and name in HOSTS:
            by_host[name] = [Finding(name, "note", f"Not set up. {run_init} if you use it here.")]
    one_works = any(state.installed and not _has_problem(by_host[state.host]) for state in states)
    findings: list[Finding] = []
    for name, found in by_host.items():
        # With no host that works, any of them may be the one that the user is about to start.
        is_excused = one_works and _has_problem(found) and name not in last_heard and not has_sessions(name, root)
        findings += map(_as_note, found) if is_excused else found
    if not (in_main_checkout or any(state.installed or state.mcp for state in states)):
        findings.append(Finding("hosts", "problem", "No host is set up here. Run `stillgreen init`."))
    return findings


def _has_problem(findings: list[Finding]) -> bool:
    return any(finding.level == "problem" for finding in findings)


def _as_note(finding: Finding) -> Finding:
    if finding.level != "problem":
        return finding
    return Finding(finding.about, "note", f"Not used here so far. If you mean to use it: {finding.text}")


def _check_inherited_settings(root: str) -> list[Finding]:
    path = project_config_file(root)
    if path == os.path.join(root, PROJECT_FILE):
        return []
    return [Finding("config", "ok", f"This worktree has no settings of its own, and follows {path}.")]


def _check_journal(root: str) -> tuple[Finding, dict[str, float]]:
    """Return the finding, and when each host's latest event came."""
    folder = worktree_folder(root)
    try:
        _set_aside_any_damage(root)
        with tracking(root, must_write=True) as tracker:
            tracker.sync()
            events = sum(tracker.journaled.journal.counts().values())
    except (sqlite3.Error, InputError) as error:
        return Finding("store", "problem", f"The journal in {folder} cannot be used: {error}"), {}
    # The name of such a journal ends in a time, and those of its side files do not.
    set_aside = [name for name in os.listdir(folder) if ".damaged-" in name and name[-1].isdigit()]
    if set_aside:
        text = f"{folder} is sound now; a damaged journal was set aside as {max(set_aside)}."
        return Finding("store", "note", text), tracker.memory.heard
    return Finding("store", "ok", f"{folder} is sound, with {plural(events, 'event')}."), tracker.memory.heard


def _set_aside_any_damage(root: str) -> None:
    """Read the whole journal, so that the tracker meets any damage."""
    with suppress(InputError), tracking(root, must_write=True) as tracker:
        tracker.journaled.journal.verify()
        for _ in tracker.journaled.events():
            pass


def _check_runs(root: str) -> list[Finding]:
    """Read every event and artifact, which checks its digest."""
    try:
        with reading_runs(root) as log:
            runs = verify(log)
    except InputError as error:
        return [Finding("runs", "problem", str(error))]
    return [Finding("runs", "ok", f"{log.db.name} is sound, with {plural(runs, 'run')}.")] if runs else []


def _check_faults() -> list[Finding]:
    faults = recent_faults()
    if not faults:
        return [Finding("faults", "ok", "None in the last 7 days.")]
    return [Finding("faults", "note", fault) for fault in faults[-_SHOWN_FAULTS:]]
