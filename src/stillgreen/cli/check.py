"""`stillgreen check`."""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress

import click

from stillgreen.cli.common import warn
from stillgreen.config import Config
from stillgreen.core.checks.proof import proof_of_scope
from stillgreen.core.checks.scope import DECLARED, KINDS, Kind, Scope
from stillgreen.core.events import CallResult, ToolCall
from stillgreen.core.settings import Settings
from stillgreen.errors import InputError
from stillgreen.live import manual
from stillgreen.live.sync import tracking
from stillgreen.shell import plan
from stillgreen.util.locations import project_root
from stillgreen.util.redact import excerpt
from stillgreen.util.text import replace_surrogates

_KEPT_BYTES = 200_000


@click.command(short_help="Run a check yourself, and record it.", context_settings={"allow_interspersed_args": False})
@click.option("--if-stale", is_flag=True, help="Skip it if a run that covers it is passed and current.")
@click.option("--kind", type=click.Choice(KINDS), help="What it is, if stillgreen does not know the command.")
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def check(if_stale: bool, kind: Kind | None, command: tuple[str, ...]) -> None:
    """Run COMMAND, record its result for every agent in this worktree, and exit with its exit status.

    A single argument with spaces in it is run by the shell.
    """
    through_shell = len(command) == 1 and " " in command[0] and not os.path.exists(command[0])
    text = replace_surrogates(command[0] if through_shell else shlex.join(command))
    if (options := os.environ.get("PYTEST_ADDOPTS")) and "pytest" in text and not through_shell:
        judged = f"{text} {replace_surrogates(options)}"  # they may leave tests out
    else:
        judged = text
    root, folder = project_root("."), os.path.realpath(".").replace(os.sep, "/")
    settings = Config().settings(root)
    scopes = _scopes(judged, folder, settings)
    declared = Scope(kind, excerpt(text, 200), folder, DECLARED, task=True) if kind and not scopes else None
    scopes = [declared] if declared else scopes
    if not scopes:
        warn("stillgreen does not know this command as a check, so it records no verdict. Add --kind to give it one.")
    call = ToolCall(f"check-{os.getpid()}-{time.time_ns()}", "check", "shell", folder, command=judged)
    arguments = ["bash", "-c", text] if through_shell else list(command)
    try:
        if if_stale and scopes and _is_current(root, scopes):
            click.echo("Skipped: it has passed on these files.", err=True)
            return
        manual.start_run(root, call, settings)
    except InputError as error:
        warn(f"{error} This run will not be recorded.")
        sys.exit(_run(arguments)[0])
    code, output = _run(arguments)
    result = CallResult(call.call_id, is_error=bool(code), exit_code=code, output=output)
    try:
        manual.finish_run(root, call, result, settings, declared)
    except InputError as error:
        warn(str(error))
    sys.exit(code)


def _scopes(command: str, folder: str, settings: Settings) -> list[Scope]:
    return [found.scope for step in plan(command, folder, settings.checks).checks for found in step.checks]


def _is_current(root: str, scopes: list[Scope]) -> bool:
    with tracking(root) as tracker:
        tracker.sync()
        state = tracker.journaled.state
    return all(proof_of_scope(state, scope).is_green for scope in scopes)


def _run(arguments: list[str]) -> tuple[int, str]:
    """Its exit status as a shell would give it, and the end of its output, which is passed on as it comes."""
    started: list[subprocess.Popen[bytes]] = []
    told_to_end = []

    def end(*_: object) -> None:
        told_to_end.append(True)
        for process in started:
            process.terminate()

    usual_end = signal.signal(signal.SIGTERM, end)
    try:
        started.append(process := subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
    except OSError as error:
        message = f"{arguments[0]}: {'command not found' if isinstance(error, FileNotFoundError) else error.strerror}"
        warn(message, label="Error")
        return 127 if isinstance(error, FileNotFoundError) else 126, message
    usual = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the command, whose end we then record
    if told_to_end:
        end()
    kept = b""
    with process:
        assert process.stdout
        while chunk := os.read(process.stdout.fileno(), 1 << 16):
            kept = (kept + chunk)[-_KEPT_BYTES:]
            with suppress(BrokenPipeError):
                sys.stdout.buffer.write(chunk)
                sys.stdout.buffer.flush()
    signal.signal(signal.SIGINT, usual)
    signal.signal(signal.SIGTERM, usual_end)
    return process.returncode if process.returncode >= 0 else 128 - process.returncode, kept.decode(errors="replace")
