"""Runs a check that stillgreen starts itself, and records it in the worktree's journal.

A person's `stillgreen check` and a skill's tool are planned and recorded alike. They differ only in who attends the
process: a person sees its output as it comes and can interrupt it, while a tool has a time limit.
"""

import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from stillgreen.config import Config
from stillgreen.core.checks.path_kinds import language_of
from stillgreen.core.checks.proof import proof_of_scope
from stillgreen.core.checks.scope import DECLARED, Kind, Scope, target_paths
from stillgreen.core.checks.watched import WATCHED_VARIABLES
from stillgreen.core.events import CallResult, CheckRun, Shell, ToolCall
from stillgreen.core.state import State
from stillgreen.errors import InputError
from stillgreen.live import manual
from stillgreen.live.checkouts import Places
from stillgreen.live.extent import as_collected
from stillgreen.live.sync import tracking
from stillgreen.shell import Observation, judge, plan
from stillgreen.shell.steps import PLAIN_FILTERS, fed_by_pipes, only_checks, scopes_to_prove
from stillgreen.taskfiles import definition_of
from stillgreen.util.command_lines import git_bash, startable, through_cmd
from stillgreen.util.locations import project_root
from stillgreen.util.redact import excerpt
from stillgreen.util.text import replace_surrogates
from stillgreen.witness.folders import IS_SUPPORTED
from stillgreen.witness.scripts import as_bash_env, write_bash_env

_KEPT_BYTES = 200_000
_CHUNK_BYTES = 1 << 16
_DECLARED_NAME_CHARS = 200
# The exit statuses that a shell would give.
_CANNOT_EXECUTE = 126
_NOT_FOUND = 127
_SIGNAL_BASE = 128


class Ending(NamedTuple):
    """How a process ended."""

    #: As a shell would give it.
    exit_code: int
    #: The end of what it printed.
    output: str
    #: False if the program could not be started. `output` then says why.
    was_started: bool = True
    #: Why it checked nothing although it exited 0, or "".
    not_run: str = ""


class CheckCommand:
    """A command to run in `folder`. A single word with spaces in it is run by the shell.

    `kind` declares the command to be a check of that kind, if stillgreen does not know it as one.
    """

    def __init__(self, words: Sequence[str], folder: str = ".", kind: Kind | None = None) -> None:
        through_shell = len(words) == 1 and " " in words[0] and not os.path.exists(os.path.join(folder, words[0]))
        typed = replace_surrogates(words[0] if through_shell else shlex.join(words))
        bash = _bash()
        shell: Shell = "cmd" if through_shell and not bash else "bash"
        judged = _with_watched_variables(typed, shell, through_shell=through_shell)
        self._through_shell = through_shell
        self._arguments = list(words)
        if through_shell:
            self._arguments = [bash, "-c", judged] if bash else through_cmd(typed)
        self._folder = os.path.realpath(folder).replace(os.sep, "/")
        self._root = project_root(folder)
        self._settings = Config().settings(self._root)

        self._call = ToolCall(f"check-{os.getpid()}-{time.time_ns()}", "check", "shell", self._folder, command=judged)
        self._call.shell = shell
        self._plan = plan(judged, self._folder, self._settings.checks, definition_of, shell)
        self._scopes = scopes_to_prove(self._plan)
        self._declared: Scope | None = None
        if kind and not plan(judged, self._folder, self._settings.checks, shell=shell).checks:
            name = excerpt(typed, _DECLARED_NAME_CHARS)
            self._declared = Scope(kind, name, self._folder, DECLARED, task=True)
            self._scopes = [self._declared]

    @property
    def is_check(self) -> bool:
        """Say whether the command is known or declared to be a check, so that a run of it gets a verdict."""
        return bool(self._scopes or self._plan.checks)

    def run_attended(self, warn: Callable[[str], None], *, if_stale: bool = False) -> Ending | None:
        """Run the command at the user's terminal. Return None if `if_stale` is set and it is green already.

        A journal that cannot be used does not keep the command from running. It is reported through `warn`.
        """
        try:
            if if_stale and self._is_green():
                return None
            self._record_start()
        except InputError as error:
            warn(f"{error} This run will not be recorded.")
            return _run_at_terminal(self._arguments, self._folder, None)
        ending = _run_at_terminal(self._arguments, self._folder, self._environment())
        try:
            self._record_ending(ending)
        except InputError as error:
            warn(str(error))
        idle = self._idle_run(ending)
        return ending._replace(not_run=idle.why) if idle and not ending.exit_code else ending

    def run_unattended(self, seconds: float) -> tuple[CheckRun, str]:
        """Run a check with no terminal, from any thread. Return the run as it was recorded, and its output.

        Raises OSError if it cannot be started, and subprocess.TimeoutExpired after `seconds`.
        """
        self._record_start()
        ending = _run_captured(self._arguments, self._folder, self._environment(), seconds)
        self._record_ending(ending)
        if idle := self._idle_run(ending):  # the journal may have kept an earlier verdict in its place
            return idle, ending.output
        kinds = {scope.kind for scope in self._scopes}
        newest_first = reversed(self._state().worktree.latest_checks())
        run = next(check.run for check in newest_first if check.run.scope.kind in kinds)
        return run, ending.output

    def _idle_run(self, ending: Ending) -> CheckRun | None:
        """Return the first of the command's runs, if none of them checked anything."""
        patterns = self._settings.checks
        runs = judge(self._plan, Observation(ending.output, ending.exit_code), patterns).runs
        return runs[0] if runs and not any(run.ran for run in runs) else None

    def _environment(self) -> dict[str, str] | None:
        """Return the variables by which the command's shell becomes a witness; None to leave them as they are."""
        if not (self._through_shell and self._settings.witness and IS_SUPPORTED):
            return None
        try:
            script = write_bash_env(os.environ.get("BASH_ENV", ""))
        except OSError:  # as in a sandbox, where the run cannot be recorded either
            return None
        return os.environ | {"BASH_ENV": as_bash_env(script)}

    def _is_green(self) -> bool:
        if not self._scopes or not (self._declared or only_checks(self._plan)):
            return False
        if any(map(_names_missing_file, self._scopes)):
            return False
        with tracking(self._root) as tracker:
            tracker.sync()
        state = tracker.journaled.state
        if any(map(Places(state, tracker.changes).place_of, self._scopes)):
            return False  # a run from the root does not reach into another checkout
        return all(proof_of_scope(state, as_collected(scope, self._root)).is_green for scope in self._scopes)

    def _state(self) -> State:
        with tracking(self._root) as tracker:
            tracker.sync()
            return tracker.journaled.state

    def _record_start(self) -> None:
        manual.start_run(self._root, self._call, self._settings)

    def _record_ending(self, ending: Ending) -> None:
        result = CallResult(
            self._call.call_id, is_error=bool(ending.exit_code), exit_code=ending.exit_code, output=ending.output
        )
        manual.finish_run(self._root, self._call, result, self._settings, self._declared, self._mask())

    def _mask(self) -> str:
        """Name the filter whose exit status the whole command takes for its own, or return ""."""
        last = self._plan.steps[-1] if self._plan.steps else None
        is_filtered = last and last.name in PLAIN_FILTERS and last.node in fed_by_pipes(self._plan.steps)
        return last.name if last and is_filtered and "pipefail" not in self._plan.command else ""


def _names_missing_file(scope: Scope) -> bool:
    """Say whether a check is given a source file that does not exist, and which no wider run can have checked."""
    paths = [path.partition("::")[0] for path in target_paths(scope)] if scope.targets else []
    return any(language_of(path) and "*" not in path and not os.path.exists(path) for path in paths)


def _bash() -> str:
    """Return the bash that runs a quoted command. On Windows that is for cmd, unless it was typed in Git Bash."""
    if os.name != "nt":
        return "bash"
    return git_bash() if os.environ.get("MSYSTEM") else ""


def _with_watched_variables(command: str, shell: Shell, *, through_shell: bool) -> str:
    """Spell out the variables of ours that may narrow or vary a run, so that the judge sees them. It runs the same."""
    names = sorted(name for name in WATCHED_VARIABLES if os.environ.get(name))
    if shell == "cmd":
        values = (replace_surrogates(os.environ[name]).replace('"', "'") for name in names)
        return "".join(f'set "{name}={value}" && ' for name, value in zip(names, values, strict=True)) + command
    assignments = " ".join(f"{name}={shlex.quote(replace_surrogates(os.environ[name]))}" for name in names)
    if not assignments:
        return command
    return f"export {assignments}; {command}" if through_shell else f"{assignments} {command}"


def _run_at_terminal(arguments: list[str], folder: str, environment: dict[str, str] | None) -> Ending:
    """Run a program, passing on its output as it comes, and any request that we end."""
    process: subprocess.Popen[bytes] | None = None
    was_told_to_end = False

    def end_process(*_: object) -> None:
        nonlocal was_told_to_end
        was_told_to_end = True
        if process:
            process.terminate()

    with _handling(signal.SIGTERM, end_process):
        try:
            process = subprocess.Popen(
                startable(arguments, folder),
                cwd=folder,
                env=environment,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
        except FileNotFoundError:
            return Ending(_NOT_FOUND, f"{arguments[0]}: command not found", was_started=False)
        except OSError as error:
            return Ending(_CANNOT_EXECUTE, f"{arguments[0]}: {error.strerror}", was_started=False)
        if was_told_to_end:  # the signal came while the process was starting
            process.terminate()
        # Ctrl-C reaches the command, whose end we then record.
        with _handling(signal.SIGINT, signal.SIG_IGN), process:
            assert process.stdout
            output = _relay(process.stdout.fileno())
    return _ending(process.returncode, output)


def _run_captured(arguments: list[str], folder: str, environment: dict[str, str] | None, seconds: float) -> Ending:
    finished = subprocess.run(
        startable(arguments, folder),
        cwd=folder,
        env=environment,
        timeout=seconds,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    return _ending(finished.returncode, finished.stdout)


@contextmanager
def _handling(number: signal.Signals, handler: Any) -> Iterator[None]:
    usual = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, usual)


def _relay(descriptor: int) -> bytes:
    """Copy a pipe to our own output until it closes, and return the end of what came."""
    kept = b""
    while chunk := os.read(descriptor, _CHUNK_BYTES):
        kept = (kept + chunk)[-_KEPT_BYTES:]
        with suppress(BrokenPipeError):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    return kept


def _ending(return_code: int, output: bytes) -> Ending:
    was_signalled = return_code < 0
    exit_code = _SIGNAL_BASE - return_code if was_signalled else return_code
    return Ending(exit_code, output[-_KEPT_BYTES:].decode(errors="replace"))
