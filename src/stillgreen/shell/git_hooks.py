"""Checks that a git hook ran inside `git commit` or `git push`, known only from what it printed."""

import re

from msgspec.structs import replace

from stillgreen.core.events import Run
from stillgreen.core.scope import Scope
from stillgreen.core.settings import Patterns
from stillgreen.shell.attribution import Attempt, task_formats
from stillgreen.shell.output import scan, summarise
from stillgreen.shell.plan import Plan, Step, plan
from stillgreen.shell.recognise import Found
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.verdicts import make_run
from stillgreen.shell.visibility import View

# How bun, yarn, npm and mise show the command that they are about to run.
_BANNER = re.compile(r"\n(?:\[[\w:.-]+\] )?[$>] (.{1,300})")
_WENT_THROUGH = re.compile(r"\n(?:\[[^\]\n]+ [0-9a-f]{7,}\] | [ +*] ?(?:\[new branch\]|[0-9a-f]{7,}\.\.))")
_HOOK_LINE = re.compile(r"\n(.{1,70}?)\.{3,}(Passed|Failed)(?=\n)")
_HINTS = ("$ ", "\n> ", "pass", "Pass", "fail", "Fail", "FAIL", "ok  ", "rror", "issues")
_BARE_FORMATS = frozenset(
    {
        "pytest",
        "jest",
        "vitest",
        "bun",
        "go-test",
        "cargo-test",
        "exunit",
        "rspec",
        "ruff",
        "mypy",
        "tsc",
        "golangci",
        "eslint",
    }
)
_MAX_BANNERS = 20


def hook_runs(outer: Plan, text: str, patterns: Patterns) -> list[Run]:
    step = outer.hooked
    if step is None or not any(hint in text for hint in _HINTS):
        return []
    text = "\n" + text
    went_through = _WENT_THROUGH.search(text) is not None
    attempts = _announced(step, text, patterns) + _framework(step, text, patterns) or _unannounced(step, text)
    named = {found.scope.kind for check in outer.checks for found in check.checks}
    runs = []
    for attempt in attempts:
        summary = summarise(hit for hit in attempt.hits if hit.line not in outer.command)
        if attempt.found.scope.kind in named or (summary.empty and not summary.failures):
            continue  # the lines may be those of a check in the command itself
        if summary.failures:
            runs.append(
                make_run(
                    attempt,
                    summary,
                    "failed",
                    f"in a git hook, it printed `{summary.failures[-1].line[:120]}`",
                )
            )
        elif went_through or (summary.passed and not FORMATS[summary.passed.format].failure):
            runs.append(make_run(attempt, summary, "passed", "a git hook ran it, and found no fault"))
    return runs


def _attempt(step: Step, found: Found, shown: str, section: str, formats: frozenset[str]) -> Attempt:
    return Attempt(replace(step, shown=shown), found, View(), section, False, scan(section, formats))


def _announced(step: Step, text: str, patterns: Patterns) -> list[Attempt]:
    banners = list(_BANNER.finditer(text))[:_MAX_BANNERS]
    attempts = []
    for banner, end in zip(banners, [*(b.start() + 1 for b in banners[1:]), len(text)], strict=False):
        for check in plan(banner[1], step.directory, patterns).checks:
            found = check.checks[0]
            formats = task_formats(found.formats, found.scope.language) if found.scope.task else found.formats
            attempts.append(
                _attempt(step, found, check.shown, text[banner.end() : end], formats | {"npm", "mise"})
            )
    return attempts


def _framework(step: Step, text: str, patterns: Patterns) -> list[Attempt]:
    """The pre-commit framework prints a line a hook. Linters there see only the staged files."""
    attempts = []
    for line in _HOOK_LINE.finditer(text) if "..." in text else ():
        checks = plan(line[1].lower().partition(" (")[0], step.directory, patterns).checks
        kind = "test" if "test" in line[1].lower().split()[-1:][0:1][0] else "lint"
        scope = checks[0].checks[0].scope if checks else Scope(kind, f"pre-commit {line[1]}", step.directory)  # type: ignore[arg-type]
        if checks or line[2] == "Failed" or kind == "test":
            found = Found(scope if scope.kind == "test" else replace(scope, filters=("staged",)), frozenset())
            attempts.append(
                _attempt(step, found, f"{line[1]} (git hook)", line[0] + "\n", frozenset({"pre-commit"}))
            )
    return attempts


def _unannounced(step: Step, text: str) -> list[Attempt]:
    attempts = []
    for name in dict.fromkeys(
        hit.format for hit in scan(text, _BARE_FORMATS) if hit.meaning in ("passed", "failed")
    ):
        form = FORMATS[name]
        assert form.kind
        tool = {
            "go-test": "go test",
            "cargo-test": "cargo test",
            "bun": "bun test",
            "exunit": "mix test",
            "ruff": "ruff check",
            "golangci": "golangci-lint run",
        }.get(name, name)
        found = Found(Scope(form.kind, tool, step.directory, form.language), frozenset({name}))
        attempts.append(_attempt(step, found, f"{tool} (git hook)", text, found.formats))
    return attempts
