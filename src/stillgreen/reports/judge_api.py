"""The shell judge on its own, for one command at a time."""

import os

from msgspec import Struct

from stillgreen import shell
from stillgreen.config import Config, StrPath
from stillgreen.core.checks.scope import Kind
from stillgreen.core.events import CheckRun, Counts, Verdict
from stillgreen.core.settings import Patterns


class JudgedCheck(Struct, frozen=True):
    kind: Kind
    command: str
    verdict: Verdict
    why: str
    partial: bool
    counts: Counts | None
    failing: tuple[str, ...]


class Judgement(Struct, frozen=True):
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
    judged = shell.judge(shell.plan(command, ".", patterns), output, exit_code, patterns)
    checks = [
        JudgedCheck(run.scope.check_kind, run.command, run.verdict, run.why, run.scope.partial, run.counts, run.failing)
        for run in judged.runs
    ]
    named = (e.path for e in judged.effects if not isinstance(e, CheckRun) and e.how in ("edited", "deleted"))
    return Judgement(checks, judged.writes, list(dict.fromkeys(named)))
