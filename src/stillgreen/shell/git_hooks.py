"""Checks that a git hook ran inside `git commit` or `git push`, known only from what it printed."""

import re

from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell.arguments import Found
from stillgreen.shell.attribution import Attempt, formats_of
from stillgreen.shell.banners import Banner, included_scopes, read_banners
from stillgreen.shell.git import git_verb
from stillgreen.shell.output import ends, scan, summarise
from stillgreen.shell.plan import Plan, Step, plan
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.tasks import read_task_name
from stillgreen.shell.verdicts import make_run
from stillgreen.shell.visibility import View
from stillgreen.util.text import contains_any

_WENT_THROUGH = re.compile(r"\n(?:\[[^\]\n]+ [0-9a-f]{7,}\] | [ +*] ?(?:\[new branch\]|[0-9a-f]{7,}\.\.))")
# A line of the pre-commit framework, or of lefthook's summary.
_HOOK_LINE = re.compile(r"\n(?:(\w.{0,70}?)\.{3,}(Passed|Failed)|(✔️|🥊) +([\w:-]+)(?: \([\d.]+ seconds\))?)(?=\n)")
_HINTS = ("$ ", "\n> ", "pass", "Pass", "fail", "Fail", "FAIL", "ok  ", "rror", "issues", "✔️", "🥊")
# The command that each recognisable output comes from, when a hook does not say.
_UNANNOUNCED = {
    "pytest": "pytest",
    "jest": "jest",
    "vitest": "vitest",
    "bun": "bun test",
    "go-test": "go test ./...",
    "cargo-test": "cargo test",
    "exunit": "mix test",
    "rspec": "rspec",
    "ruff": "ruff check",
    "eslint": "eslint",
    "golangci": "golangci-lint run",
    "mypy": "mypy",
    "tsc": "tsc",
}


def hook_runs(outer: Plan, text: str, patterns: Patterns) -> list[CheckRun]:
    step = outer.hooked
    if step is None or not contains_any(ends(text), _HINTS):
        return []
    done = _WENT_THROUGH.search("\n" + text)
    printers = _printers(outer)
    if printers:  # a log or a file may quote a run, so keep only what came before the commit's own line
        text = text[: done.start()] + "\n" if done and outer.steps.index(step) < outer.steps.index(printers[0]) else ""
    banners = read_banners(text, step.directory, patterns)
    attempts = _announced(banners) + _listed(step, text, patterns)
    named = {found.scope.kind for check in outer.checks for found in check.checks}
    runs: dict[Scope, CheckRun] = {}
    for attempt in attempts or _unannounced(step, text, patterns):
        scope = attempt.found.scope
        summary = summarise(hit for hit in attempt.hits if hit.line not in outer.command)
        if scope.kind in named or not (attempts or summary.passed or summary.failures):
            continue  # these lines are the command's own, or those of a check in it
        if summary.failures:
            why = f"in a git hook, it printed `{summary.failures[-1].line[:120]}`"
            runs[scope] = make_run(attempt, summary, "failed", why)
        elif not summary.empty and (done or (summary.passed and _is_final(summary.passed.format))):
            runs.setdefault(scope, make_run(attempt, summary, "passed", "a git hook ran it and found no fault"))
    for run in runs.values():
        if run.verdict == "passed" and done:
            run.includes = tuple(scope for scope in included_scopes(banners) if scope.tool == run.scope.tool)
    return list(runs.values())


def _is_final(name: str) -> bool:
    """Whether a pass in this format stands when a later hook stopped the commit."""
    form = FORMATS[name]
    return name == "pre-commit" or not form.failure or form.reach > 0


def _printers(outer: Plan) -> list[Step]:
    piped = {stage for step in outer.steps for stage in step.pipe}
    return [
        step
        for step in outer.steps
        if (step.name in ("cat", "head", "tail", "sed", "gh") or git_verb(step.words) in ("log", "show", "diff"))
        and not (step.stdout or step.node in piped or "--oneline" in step.words or step.words[1:3] == ["pr", "create"])
    ]


def _attempt(step: Step, found: Found, section: str, formats: frozenset[str]) -> Attempt:
    return Attempt(step, found, View(), section, False, hits=scan(section, formats))


def _announced(banners: list[Banner]) -> list[Attempt]:
    attempts = []
    for banner in banners:
        checks = banner.plan.checks
        # The task runner's own word of failure cannot say which of several commands failed.
        runners = {"npm", "mise"} if len(checks) == 1 else set()
        attempts += [
            _attempt(c, c.checks[0], banner.section, formats_of(c.checks[0], banner.section) | runners) for c in checks
        ]
    return attempts


def _listed(step: Step, text: str, patterns: Patterns) -> list[Attempt]:
    """Hook managers print a line a hook. Linters there see only the staged files."""
    attempts = []
    for line in _HOOK_LINE.finditer("\n" + text):
        name, passed = line[1] or line[4], line[2] == "Passed" or line[3] == "✔️"
        known = plan(name.lower().partition(" (")[0], step.directory, patterns).checks
        kind = read_task_name(name).kind if len(name.split()) <= 2 else None
        if not (known or kind):
            continue
        scope = known[0].checks[0].scope if known else Scope(kind or "lint", f"hook {name}", step.directory)
        found = Found(scope if scope.kind == "test" else replace(scope, filters=("staged",)), frozenset())
        verdict = f"{name}...{'Passed' if passed else 'Failed'}\n"
        attempts.append(_attempt(replace(step, shown=f"{name} (git hook)"), found, verdict, frozenset({"pre-commit"})))
    return attempts


def _unannounced(step: Step, text: str, patterns: Patterns) -> list[Attempt]:
    attempts = []
    for name in dict.fromkeys(hit.format for hit in scan(text, frozenset(_UNANNOUNCED))):
        check = plan(_UNANNOUNCED[name], step.directory, patterns).checks[0]
        shown = replace(check, shown=f"{check.shown} (git hook)")
        attempts.append(_attempt(shown, check.checks[0], text, frozenset({name})))
    return attempts
