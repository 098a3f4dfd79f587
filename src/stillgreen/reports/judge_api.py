"""The shell judge on its own, for one command at a time."""

import os

from msgspec import Struct

from stillgreen import shell
from stillgreen.config import Config, StrPath
from stillgreen.core.checks.scope import Kind
from stillgreen.core.events import Basis, Change, CheckRun, Counts, Verdict
from stillgreen.core.settings import Patterns


class JudgedCheck(Struct, frozen=True):
    """One check in a command, with its verdict and the reason for it."""

    kind: Kind
    command: str
    verdict: Verdict
    why: str
    #: It runs only some of the tests, or looks at only some of the files.
    partial: bool
    counts: Counts | None
    #: The names of the tests that failed.
    failing: tuple[str, ...]
    #: False where nothing was run: it was refused, did not start, or found no test. The verdict is then unknown.
    ran: bool = True
    #: What a `passed` or a `failed` rests on.
    basis: Basis | None = None


class Judgement(Struct, frozen=True):
    """What a command's result proves."""

    checks: list[JudgedCheck]
    #: Whether the command may change source files; None if that cannot be told.
    writes: bool | None
    #: The files that it names as it changes them.
    changed: list[str]


def judge(command: str, output: str = "", exit_code: int | None = None, *, config: StrPath | None = None) -> Judgement:
    """Find the checks in a shell command, and what its output and exit status prove of each. Runs nothing.

    `config` is a file with patterns for checks of your own. Raises InputError if it is not valid.
    """
    patterns = Config(os.fspath(config)).named_settings().checks if config else Patterns()
    return judge_with(patterns, command, output, exit_code)


def judge_with(patterns: Patterns, command: str, output: str, exit_code: int | None) -> Judgement:
    """Do as `judge` does, with patterns that are already loaded."""
    plan = shell.plan(command, ".", patterns)
    outcome = shell.judge(plan, shell.Observation(output, exit_code), patterns)
    named = [effect.path for effect in outcome.effects if isinstance(effect, Change) and effect.names_file]
    return Judgement(
        checks=[_judged_check(run) for run in outcome.runs],
        writes=outcome.writes,
        changed=list(dict.fromkeys(named)),
    )


def _judged_check(run: CheckRun) -> JudgedCheck:
    return JudgedCheck(
        kind=run.scope.check_kind,
        command=run.command,
        verdict=run.verdict,
        why=run.why,
        partial=run.scope.partial,
        counts=run.counts,
        failing=run.failing,
        ran=run.ran,
        basis=run.basis,
    )
