"""What may have done a claimed check's work unseen. That withholds an alarm, but never makes a claim supported."""

from stillgreen.core.checks.records import Check
from stillgreen.core.checks.runners import language_run_by
from stillgreen.core.claims.changes import is_out_of_date
from stillgreen.core.claims.nearness import COMPILED_LANGUAGES
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import ordinal
from stillgreen.core.state import State

#: Tasks that run several kinds of check under one name.
_UMBRELLAS = frozenset({"check", "tox", "nox", "verify"})
_EVERY_SUITE = (":ci", "-ci", " ci", ":all", "-all")
_COMPILING_KINDS = ("build", "typecheck")


def possible_stand_in(state: State, statement: Statement, others: list[Check], since: int) -> str | None:
    """Name something from event number `since` on that may have done the claimed check's work, if anything did."""
    if ordinal(state.session.last_hidden_checks) > since:
        return f"something unseen ({state.session.last_hidden_checks})"
    for check in others:
        if ordinal(check.event) < since or check.run.verdict == "failed" or is_out_of_date(state, check):
            continue
        if _may_include(check, statement):
            return f"`{check.run.command}`"
    return None


def _may_include(check: Check, statement: Statement) -> bool:
    scope = check.run.scope
    if scope.kind == statement.kind:
        runs_other_tools = (scope.task and not scope.partial) or scope.tool.startswith(
            "golangci"
        )  # golangci-lint runs `go vet`
        runs_every_suite = scope.task and check.run.command.endswith(_EVERY_SUITE)
        return runs_every_suite or (bool(statement.tool) and runs_other_tools)
    if statement.kind in _COMPILING_KINDS and _compiles(check):
        return True
    is_umbrella = scope.tool == "pre-commit run" or (scope.task and not _UMBRELLAS.isdisjoint(scope.tool.split()))
    return is_umbrella or any(inner.kind == statement.kind for inner in check.run.includes)


def _compiles(check: Check) -> bool:
    """Say whether a check both builds the code and checks its types. In a compiled language, every check does."""
    scope = check.run.scope
    if scope.kind in _COMPILING_KINDS and scope.language != "python":
        return True
    return language_run_by(check) in COMPILED_LANGUAGES
