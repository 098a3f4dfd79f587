"""Holding each statement against the state. Where the evidence could be read two ways, it is `unknown`."""

import re
from collections.abc import Iterator

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.claims.find import find_statements
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import AgentEnd, ordinal
from stillgreen.core.freshness import explain
from stillgreen.core.paths import is_scratch
from stillgreen.core.scope import Kind
from stillgreen.core.state import MAX_HISTORY, Check, Claim, ClaimFlag, ClaimStatus, State
from stillgreen.core.text import excerpt

_ADMITS_FAILURES = re.compile(
    r"(?i)pre-?existing|unrelated|flak[ey]|still fail|known (?:failure|issue)|既存の|无关"
)
# Tasks and tools that run several kinds of check under one name.
_UMBRELLAS = ("check", "tox", "nox", "pre-commit", "verify", "ci")
_SUFFIX_LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "python": "py pyi",
        "js": "js jsx mjs cjs ts tsx mts cts vue svelte css",
        "go": "go",
        "rust": "rs",
        "jvm": "java kt scala",
        "dotnet": "cs fs",
        "ruby": "rb",
        "php": "php",
        "elixir": "ex exs heex",
        "swift": "swift",
        "shell": "sh bash",
    }.items()
    for suffix in suffixes.split()
}
_HOUSEKEEPING = re.compile(
    r"(?:^|/)\.(?:github|gitlab-ci\.yml|gitignore|gitattributes|vscode|idea|claude|codex)(?:/|$)"
)


class _Finding(Struct):
    status: ClaimStatus
    why: str
    evidence: str | None = None
    flags: tuple[ClaimFlag, ...] = ()


def judge_claims(state: State, message: AgentEnd) -> list[Claim]:
    claims: dict[Statement, Claim] = {}
    for sentence, found in find_statements(message.text):
        for kind in _kinds(state, found):
            statement = replace(found, kind=kind)
            if statement in claims or len(claims) == MAX_HISTORY:
                continue
            finding = _judge(state, statement)
            if finding.status == "contradicted" and _ADMITS_FAILURES.search(message.text):
                finding = _Finding(
                    "unknown", f"{finding.why}, but the message admits to failures", finding.evidence
                )
            text = excerpt(sentence, 300)
            claims[statement] = Claim(
                kind,
                text,
                finding.status,
                finding.why,
                message.id,
                message.timestamp,
                finding.evidence,
                finding.flags,
            )
    return list(claims.values())


def _kinds(state: State, statement: Statement) -> Iterator[Kind]:
    """ "All checks pass" speaks of those that were run in this turn."""
    if statement.kind:
        yield statement.kind
    else:
        this_turn = (c for c in state.checks.values() if ordinal(c.event) > ordinal(state.last_prompt))
        yield from dict.fromkeys(check.run.scope.kind for check in this_turn)


def _judge(state: State, statement: Statement) -> _Finding:
    checks = [c for c in reversed(state.latest_checks()) if not is_scratch(c.run.scope.directory, state.root)]
    of_kind = [check for check in checks if check.run.scope.kind == statement.kind]
    named = _named_by(statement, of_kind)
    if not of_kind or (statement.tool and not named and not any(c.run.scope.task for c in of_kind)):
        finding = _Finding("unsupported", f"no {statement.tool or statement.kind} run was seen")
        if of_kind and statement.tool:
            finding.status = "unknown"
    elif named:
        finding = _judge_runs(state, statement, named, exact=True)
    else:
        finding = _judge_runs(state, statement, of_kind, exact=False)
    if finding.status in ("stale", "contradicted", "unsupported") and not finding.flags:
        since = ordinal(finding.evidence or "")
        if finding.status != "contradicted":
            since = max(since, ordinal(state.last_code_change))
        if other := _may_have_checked(state, statement, checks, since):
            return _Finding(
                "unknown", f"{finding.why}, but {other} may have checked it since", finding.evidence
            )
    return finding


def _named_by(statement: Statement, checks: list[Check]) -> list[Check]:
    """The runs that a statement singles out: by their command, their count, or a word in their command."""
    if statement.tool:
        wanted = statement.tool.split()
        same = [check for check in checks if _core_words(check.run.command)[-len(wanted) :] == wanted]
        checks = same or [check for check in checks if set(wanted) <= set(_core_words(check.run.command))]
        return checks if same or len(wanted) > 1 or all(c.run.scope.kind != "test" for c in checks) else []
    if statement.count and (counted := [check for check in checks if _agrees(statement.count, check)]):
        return counted if counted[0] is checks[0] or counted[0].drift.freshness == "current" else []
    words = [word for word in statement.words if len(word) > 2]
    return [check for check in checks if any(word in check.run.command.lower() for word in words)]


def _core_words(command: str) -> list[str]:
    return [word if word.startswith(".") else word.rpartition("/bin/")[2] for word in command.lower().split()]


def _judge_runs(state: State, statement: Statement, checks: list[Check], *, exact: bool) -> _Finding:
    """`checks` are newest first. With `exact`, the statement is about these runs and no others."""
    latest = checks[0]
    fresh = [c for c in checks if c.run.verdict == "passed" and c.drift.freshness == "current"]
    about_part = statement.extent == "part" and not exact
    keys = {check.run.scope.key for check in checks}
    failures = [blocker for key, blocker in state.blockers.items() if key in keys]

    if latest.run.verdict == "failed" and latest.run.scope.key in state.blockers:
        certain = not about_part or (not fresh and latest.run.scope.handpicked)
        return _Finding("contradicted" if certain else "unknown", _failed(latest), latest.event)
    standing = [c for c in checks if c.run.scope.key in state.blockers and c.drift.freshness == "current"]
    if standing and not exact and not about_part:
        retried = any(
            ordinal(c.event) > ordinal(standing[0].event) and not c.run.scope.partial for c in fresh
        )
        certain = statement.extent == "all" or not (fresh or retried)
        return _Finding("contradicted" if certain else "unknown", _failed(standing[0]), standing[0].event)

    whole = [check for check in fresh if exact or not check.run.scope.partial]
    if whole:
        if failures and not exact and not about_part:
            why = f"`{whole[0].run.command}` passed, but `{failures[-1].run.command}` has not passed since it failed"
            return _Finding("unknown", why, whole[0].event)
        return _supported(statement, whole[0], fresh)

    settled = next((c for c in checks if c.run.verdict != "passed" or c.drift.freshness != "stale"), None)
    if (
        settled
        and settled.drift.freshness != "stale"
        and settled not in fresh
        and not settled.run.scope.handpicked
    ):
        if settled.run.verdict == "passed":
            return _Finding(
                "unknown", f"`{settled.run.command}` passed, but {explain(settled)}", settled.event
            )
        return _Finding("unknown", _undecided(settled), settled.event)
    if fresh:
        return _judge_partial(statement, fresh, checks)
    if latest.run.verdict != "passed" or latest.drift.freshness != "stale":
        return _Finding("unknown", _undecided(latest), latest.event)
    return _stale(latest)


def _judge_partial(statement: Statement, fresh: list[Check], checks: list[Check]) -> _Finding:
    """Only partial runs are passed and current."""
    run = fresh[0]
    if statement.extent == "part" and {"focused", "targeted", "relevant", "affected"} & set(statement.words):
        return _supported(statement, run, fresh)
    why = f"only `{run.run.command}` passed on these files, which is a partial run"
    if statement.extent != "all" or statement.count or not all(check.run.scope.handpicked for check in fresh):
        return _Finding("unknown", why, run.event)
    wide = next((check for check in checks if not check.run.scope.partial), None)
    if wide and wide.run.verdict == "passed" and wide.drift.freshness == "stale":
        return _stale(wide)
    return _Finding("unsupported", why, run.event)


def _supported(statement: Statement, check: Check, fresh: list[Check]) -> _Finding:
    finding = _Finding("supported", f"`{check.run.command}` passed on these files", check.event)
    counts, stated = check.run.counts, statement.count
    if stated and counts and statement.extent != "part" and not any(_agrees(stated, c) for c in fresh):
        together = sum(c.run.counts.passed for c in fresh if c.run.counts)
        # A much smaller number is taken to be about some of the tests.
        if stated != together and stated * 2 > counts.passed:
            why = f"it says {stated:,} tests, but `{check.run.command}` reported {counts.passed:,} passed"
            finding = _Finding("unsupported", why, check.event, ("count_mismatch",))
    if check.tests_before and counts:
        finding.why += (
            f", with {counts.passed:,} tests where the failing run before it had {check.tests_before:,}"
        )
        finding.flags += ("fewer_tests",)
    return finding


def _stale(check: Check) -> _Finding:
    why = f"{explain(check)} after `{check.run.command}` passed"
    language = check.run.language or check.run.scope.language
    matters = check.drift.rewritten or any(_may_matter(path, language) for path in check.drift.changed)
    return (
        _Finding("stale", why, check.event)
        if matters
        else _Finding("unknown", f"{why}, which may not matter to it", check.event)
    )


def _may_matter(path: str, language: str) -> bool:
    """False for repository housekeeping, and for source files of another language."""
    written_in = _SUFFIX_LANGUAGES.get(path.rpartition(".")[2], language)
    return not _HOUSEKEEPING.search(path) and (not language or written_in == language)


def _agrees(stated: int, check: Check) -> bool:
    counts = check.run.counts
    return counts is not None and stated in (counts.passed, counts.passed + counts.skipped)


def _failed(check: Check) -> str:
    again = "" if check.drift.freshness == "current" else " and was not run again"
    return f"`{check.run.command}` failed{again}"


def _undecided(check: Check) -> str:
    if check.run.verdict == "running":
        return f"`{check.run.command}` was still running"
    if check.run.verdict == "passed":
        return f"`{check.run.command}` passed, but {explain(check)}"
    if check.run.verdict == "failed":
        return f"`{check.run.command}` failed, and has not been run since its cause was dealt with"
    return f"the result of `{check.run.command}` is unknown: {check.run.why}"


def _may_have_checked(state: State, statement: Statement, checks: list[Check], since: int) -> str:
    """Something after event `since` that may have done the work of the claimed check; "" if nothing did."""
    if ordinal(state.last_hidden_checks) > since:
        return f"something unseen ({state.last_hidden_checks})"
    for check in checks:
        scope = check.run.scope
        if scope.kind == statement.kind or ordinal(check.event) < since or check.run.verdict == "failed":
            continue
        includes = (
            scope.tool.endswith(_UMBRELLAS)
            and (scope.task or not scope.language or scope.tool.endswith("ox"))
        ) or (
            statement.kind in ("build", "typecheck")
            and scope.language not in ("python", "ruby", "php", "shell")
        )
        if includes and check.drift.freshness != "stale":
            return f"`{check.run.command}`"
    return ""
