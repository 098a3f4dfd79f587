"""Holding each statement against the state. Where the evidence could be read two ways, it is `unknown`."""

import re
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.claims.find import find_statements
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import AgentEnd, ordinal
from stillgreen.core.freshness import explain
from stillgreen.core.paths import is_scratch
from stillgreen.core.scope import KINDS, Kind, Scope
from stillgreen.core.state import MAX_HISTORY, Check, Claim, ClaimFlag, ClaimStatus, State
from stillgreen.core.text import excerpt

_ADMITS_FAILURES = re.compile(r"(?i)pre-?existing|unrelated|flak[ey]|still fail|known (?:failure|issue)|既存の|无关")
# Tasks and tools that run several kinds of check under one name.
_UMBRELLAS = frozenset({"check", "tox", "nox", "verify"})
_COMPILED = frozenset({"go", "rust", "jvm", "dotnet", "swift", "c", "elixir"})
_SOME_OF_THEM = frozenset({"focused", "targeted", "relevant", "affected"})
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
    found = list(islice(find_statements(message.text), MAX_HISTORY * 4))
    if not found:
        return []
    checks = [c for c in state.latest_checks() if not is_scratch(c.run.scope.directory, state.root)]
    checks = sorted(checks, key=lambda check: ordinal(check.started))[::-1]
    unnamed = _unnamed_kinds(state, checks, {statement.kind for _, statement in found})
    claims: dict[Statement, Claim] = {}
    for sentence, said in found:
        for kind in [said.kind] if said.kind else unnamed:
            statement = replace(said, kind=kind)
            if statement in claims or len(claims) == MAX_HISTORY:
                continue
            finding = _judge(state, statement, checks)
            if finding.status == "contradicted" and _ADMITS_FAILURES.search(message.text):
                finding.status, finding.why = "unknown", f"{finding.why}, but the message admits to failures"
            claims[statement] = Claim(
                kind=kind,
                text=excerpt(sentence, 300),
                status=finding.status,
                why=finding.why,
                event=message.id,
                timestamp=message.timestamp,
                evidence=finding.evidence,
                flags=finding.flags,
            )
    return list(claims.values())


def _unnamed_kinds(state: State, checks: list[Check], named: set[Kind | None]) -> list[Kind]:
    """What "all checks pass" speaks of: those run in this turn, a build only if there was nothing else."""
    ran = {c.run.scope.kind for c in checks if ordinal(c.event) > ordinal(state.last_prompt)}
    return [kind for kind in KINDS if kind in (ran - {"build"} or ran) and kind not in named]


def _judge(state: State, statement: Statement, checks: list[Check]) -> _Finding:
    """`checks` are newest first."""
    of_kind = [check for check in checks if check.run.scope.kind == statement.kind]
    meant, exact = _meant_by(statement, of_kind)
    if meant:
        finding = _judge_runs(state, statement, meant, exact=exact)
    else:
        finding = _Finding(
            "unknown" if of_kind else "unsupported", f"no {statement.tool or statement.kind} run was seen"
        )
    if finding.status in ("stale", "contradicted", "unsupported") and not finding.flags:
        since = ordinal(finding.evidence or "")
        if finding.status != "contradicted":
            since = max(since, ordinal(state.last_code_change))
        if other := _may_have_checked(state, statement, [c for c in checks if c not in meant], since):
            return _Finding("unknown", f"{finding.why}, but {other} may have checked it since", finding.evidence)
    return finding


def _meant_by(statement: Statement, checks: list[Check]) -> tuple[list[Check], bool]:
    """The runs that a statement may be about, and whether it singles them out, partial or not."""
    if wanted := _core_words(statement.tool):
        same = [check for check in checks if _core_words(check.run.command)[-len(wanted) :] == wanted]
        like = [check for check in checks if set(wanted) <= set(_core_words(check.run.command))]
        if same and len(wanted) > 1:
            return same, True
        if like:
            return like, statement.kind != "test"
        return [check for check in checks if check.run.scope.task and not check.run.scope.partial], False
    counted = [check for check in checks if statement.count and _agrees(statement.count, check)]
    if counted and (counted[0] is checks[0] or counted[0].drift.freshness != "stale"):
        return counted, True
    words = [word for word in statement.words if len(word) > 2]
    worded = [check for check in checks if any(word in _picks(check.run.scope) for word in words)]
    # A run of that part is the best evidence, unless a whole run came after it.
    if worded and all(check.run.scope.partial for check in checks[: checks.index(worded[0])]):
        return worded, True
    return checks, False


def _core_words(command: str) -> list[str]:
    """Its words, with no folder before a program and with `lint:gofmt` as two."""
    words = [word if word.endswith(("/", ".")) else word.rpartition("/")[2] for word in command.lower().split()]
    return [part for word in words for part in word.split(":")]


def _picks(scope: Scope) -> str:
    return " ".join((scope.suite, *scope.targets, *scope.names)).lower()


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
        retried = any(ordinal(c.event) > ordinal(standing[0].event) and not c.run.scope.partial for c in fresh)
        certain = statement.extent == "all" or not (fresh or retried)
        return _Finding("contradicted" if certain else "unknown", _failed(standing[0]), standing[0].event)

    whole = [check for check in fresh if exact or not check.run.scope.partial]
    if whole:
        if failures and not exact and not about_part:
            why = f"`{whole[0].run.command}` passed, but `{failures[-1].run.command}` has not passed since it failed"
            return _Finding("unknown", why, whole[0].event)
        return _supported(statement, whole[0], fresh)

    # A run that cannot be ruled out may be what the statement rests on.
    doubtful = (c for c in checks if c.drift.freshness != "stale" and c not in fresh and c.run.verdict != "failed")
    if open_run := next((c for c in doubtful if exact or not c.run.scope.handpicked), None):
        return _Finding("unknown", _undecided(open_run), open_run.event)
    if fresh:
        return _judge_partial(statement, fresh, checks)
    latest = next((c for c in checks if c.run.verdict != "unknown" or c.drift.freshness != "stale"), latest)
    if latest.run.verdict != "passed" or latest.drift.freshness != "stale":
        return _Finding("unknown", _undecided(latest), latest.event)
    return _stale(latest)


def _judge_partial(statement: Statement, fresh: list[Check], checks: list[Check]) -> _Finding:
    """Only partial runs are passed and current."""
    run = fresh[0]
    if statement.extent == "part" and (not statement.words or _SOME_OF_THEM & set(statement.words)):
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
        finding.why += f", with {counts.passed:,} tests where the failing run before it had {check.tests_before:,}"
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
        if ordinal(check.event) < since or check.run.verdict == "failed" or check.drift.freshness == "stale":
            continue
        # golangci-lint runs `go vet`, and in a compiled language every check builds the code.
        same_job = scope.kind == statement.kind != "test" and (scope.task or scope.tool.startswith("golangci"))
        compiles = statement.kind in ("build", "typecheck") and (check.run.language or scope.language) in _COMPILED
        transpiles = statement.kind == "typecheck" and scope.kind == "build"
        shown = any(inner.kind == statement.kind for inner in check.run.includes)
        if (
            same_job
            or compiles
            or transpiles
            or shown
            or (scope.task and not _UMBRELLAS.isdisjoint(scope.tool.split()))
            or scope.tool == "pre-commit run"
        ):
            return f"`{check.run.command}`"
    return ""
