"""Reasons not to raise an alarm over a claim that the runs on record do not back. They never make it supported."""

from stillgreen.core.checks.path_kinds import is_housekeeping, is_likely_prose, is_prose, language_of
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import ordinal
from stillgreen.core.state import State

#: Tasks that run several kinds of check under one name.
_UMBRELLAS = frozenset({"check", "tox", "nox", "verify"})
_COMPILED_LANGUAGES = frozenset({"go", "rust", "jvm", "dotnet", "swift", "c", "elixir"})
_COMPILING_KINDS = ("build", "typecheck")


def changes_may_matter(state: State, check: Check) -> bool:
    """Say whether a stale check's changes are more than housekeeping, loose text, or source in another language."""
    if check.rewritten is not None:  # files changed that cannot be named
        return True
    language = language_run_by(check)
    changed = [path for path in state.staleness(check).changed if not _is_other_text(path, check, state.root)]
    return any(not is_housekeeping(path) and not _is_other_language(path, language) for path in changed)


def _is_other_text(path: str, check: Check, root: str) -> bool:
    """Say whether a file is an input only because it is not known to be prose."""
    inputs = check.run.inputs(root)
    is_asked_for = inputs.reads_prose or inputs.also or inputs.only or is_prose(path)
    return not is_asked_for and is_likely_prose(path)


def _is_other_language(path: str, language: str) -> bool:
    return bool(language) and language_of(path) not in ("", language)


def possible_stand_in(state: State, statement: Statement, others: list[Check], since: int) -> str | None:
    """Name something from event number `since` on that may have done the claimed check's work, if anything did."""
    if ordinal(state.session.last_hidden_checks) > since:
        return f"something unseen ({state.session.last_hidden_checks})"
    for check in others:
        if ordinal(check.event) < since or check.run.verdict == "failed" or state.freshness(check) == "stale":
            continue
        if _may_include(check, statement):
            return f"`{check.run.command}`"
    return None


def _may_include(check: Check, statement: Statement) -> bool:
    scope = check.run.scope
    if scope.kind == statement.kind:
        runs_other_tools = scope.task or scope.tool.startswith("golangci")  # golangci-lint runs `go vet`
        return bool(statement.tool) and runs_other_tools
    if statement.kind in _COMPILING_KINDS and _compiles(check):
        return True
    is_umbrella = scope.tool == "pre-commit run" or (scope.task and not _UMBRELLAS.isdisjoint(scope.tool.split()))
    return is_umbrella or any(inner.kind == statement.kind for inner in check.run.includes)


def _compiles(check: Check) -> bool:
    """Say whether a check both builds the code and checks its types. In a compiled language, every check does."""
    scope = check.run.scope
    if scope.kind in _COMPILING_KINDS and scope.language != "python":
        return True
    return language_run_by(check) in _COMPILED_LANGUAGES
