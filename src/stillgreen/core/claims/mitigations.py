"""Reasons not to raise an alarm over a claim that the runs on record do not back."""

import re

from stillgreen.core.checks.path_kinds import language_of
from stillgreen.core.checks.records import Check
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import ordinal
from stillgreen.core.state import State

# Tasks that run several kinds of check under one name.
_UMBRELLAS = frozenset({"check", "tox", "nox", "verify"})
_COMPILED = frozenset({"go", "rust", "jvm", "dotnet", "swift", "c", "elixir"})
_HOUSEKEEPING = re.compile(
    r"(?:^|/)\.(?:github|gitlab-ci\.yml|gitignore|gitattributes|vscode|idea|claude|codex)(?:/|$)"
)


def may_matter(state: State, check: Check) -> bool:
    """False if all that changed is repository housekeeping, or source in another language than the check's."""
    language = check.run.language or check.run.scope.language
    return check.rewritten is not None or any(
        not _HOUSEKEEPING.search(path) and language in ("", language_of(path) or language)
        for path in state.staleness(check).changed
    )


def may_have_checked(state: State, statement: Statement, others: list[Check], since: int) -> str:
    """Something after event `since` that may have done the work of the claimed check; "" if nothing did."""
    if ordinal(state.session.last_hidden_checks) > since:
        return f"something unseen ({state.session.last_hidden_checks})"
    for check in others:
        usable = ordinal(check.event) >= since and check.run.verdict != "failed" and state.freshness(check) != "stale"
        if usable and _may_include(check, statement):
            return f"`{check.run.command}`"
    return ""


def _may_include(check: Check, statement: Statement) -> bool:
    scope, kind = check.run.scope, statement.kind
    if scope.kind == kind:  # golangci-lint runs `go vet`
        return bool(statement.tool) and (scope.task or scope.tool.startswith("golangci"))
    # To compile is to check types, and in a compiled language every check builds the code.
    if kind in ("build", "typecheck") and (
        (scope.kind in ("build", "typecheck") and scope.language != "python")
        or (check.run.language or scope.language) in _COMPILED
    ):
        return True
    umbrella = scope.tool == "pre-commit run" or (scope.task and not _UMBRELLAS.isdisjoint(scope.tool.split()))
    return umbrella or any(inner.kind == kind for inner in check.run.includes)
