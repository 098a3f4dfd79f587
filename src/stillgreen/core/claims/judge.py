"""Holding each statement against the state. Where the evidence could be read two ways, it is `unknown`."""

import re
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.checks.blockers import is_open
from stillgreen.core.checks.proof import is_whole
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.claims.find import find_statements
from stillgreen.core.claims.meaning import agrees, meant_by
from stillgreen.core.claims.mitigations import may_have_checked, may_matter
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import Advice, AgentEnd, ordinal
from stillgreen.core.session import Claim, ClaimFlag, ClaimStatus
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.paths import relative
from stillgreen.util.redact import excerpt

_EXCUSE = r"(?:pre-?existing|unrelated|flak[ey]|known|remaining|既存の|无关)"
_FAILURE = r"(?:fail|error|失敗|失败)"
_ADMITS_FAILURES = re.compile(
    rf"(?i){_EXCUSE}[^.。\n]{{0,30}}{_FAILURE}|{_FAILURE}[^.。\n]{{0,60}}{_EXCUSE}|still fail"
)
_SOME_OF_THEM = frozenset({"focused", "targeted", "relevant", "affected"})
_WHOLE_SUITE = re.compile(r"(?i)\b(?:full|whole|entire)\b")


class _Finding(Struct):
    status: ClaimStatus
    why: str
    evidence: str | None = None
    flags: tuple[ClaimFlag, ...] = ()


def judge_claims(state: State, message: AgentEnd) -> list[Claim]:
    found = list(islice(find_statements(message.text), MAX_HISTORY * 4))
    if not found:
        return []
    checks = sorted(state.worktree.latest_checks(), key=lambda check: ordinal(check.started))[::-1]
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
            elif finding.status == "supported" and kind == "test":
                _check_counts(state, finding, statement, checks, sentence, message.text)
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


def judge_general_claim(state: State, kind: Kind, advice: Advice) -> Claim:
    """For a message in which an advisor, and not the rules, found a claim. The rules still judge it."""
    checks = sorted(state.worktree.latest_checks(), key=lambda check: ordinal(check.started))[::-1]
    finding = _judge(state, Statement(kind), checks)
    why = f"{finding.why} (the advisor reads this as a claim)"
    return Claim(kind, advice.subject, finding.status, why, advice.about, advice.timestamp, finding.evidence)


def _unnamed_kinds(state: State, checks: list[Check], named: set[Kind | None]) -> list[Kind]:
    """What "all checks pass" speaks of: those run in this turn if any were, and a build only if nothing else."""
    recent = [check for check in checks if ordinal(check.event) > ordinal(state.session.last_prompt)]
    if not recent and ordinal(state.session.last_hidden_checks) > ordinal(state.session.last_prompt):
        return []  # it is about CI
    ran = {check.run.scope.kind for check in recent or checks}
    return [kind for kind in KINDS if kind in (ran - {"build"} or ran) and kind not in named]


def _judge(state: State, statement: Statement, checks: list[Check]) -> _Finding:
    """`checks` are newest first."""
    of_kind = [check for check in checks if check.run.scope.kind == statement.kind]
    meant, exact = meant_by(state, statement, of_kind, blocked=any(is_open(state, check) for check in of_kind))
    if meant:
        finding = _judge_runs(state, statement, meant, exact=exact)
    else:
        what = statement.tool or " ".join((*statement.words[::-1], statement.kind or ""))
        finding = _Finding(
            "unknown" if of_kind else "unsupported", f"no {what if of_kind else statement.kind} run was seen"
        )
    if finding.status in ("stale", "contradicted", "unsupported"):
        since = ordinal(finding.evidence or "")
        if finding.status != "contradicted":
            since = max(since, ordinal(state.session.last_code_change))
        if other := may_have_checked(state, statement, [check for check in checks if check not in meant], since):
            return _Finding("unknown", f"{finding.why}, but {other} may have checked it since", finding.evidence)
    return finding


def _judge_runs(state: State, statement: Statement, checks: list[Check], *, exact: bool) -> _Finding:
    """With `exact`, the statement is about these runs and no others."""
    latest = checks[0]
    fresh = [c for c in checks if c.run.verdict == "passed" and state.freshness(c) == "current"]
    failures = [check for check in checks if is_open(state, check)]
    standing = [check for check in failures if state.freshness(check) == "current"]
    vague = statement.extent == "part" and not exact

    if failures and failures[0] is latest:
        certain = not vague or (not fresh and latest.run.scope.handpicked)
        return _Finding("contradicted" if certain else "unknown", _describe(state, latest), latest.event)
    whole = [check for check in fresh if exact or is_whole(check.run.scope, state, any_suite=bool(statement.tool))]
    if standing and not vague and (statement.extent == "all" or statement.tool or not fresh):
        return _Finding("contradicted", _describe(state, standing[0]), standing[0].event)
    if whole and failures and (standing or not exact):
        why = f"`{whole[0].run.command}` passed, but `{failures[0].run.command}` has not passed since it failed"
        return _Finding("unknown", why, whole[0].event)
    if whole:
        return _Finding("supported", _describe(state, whole[0]), whole[0].event)
    # A run that cannot be ruled out may be what the statement rests on.
    doubtful = (c for c in checks if state.freshness(c) != "stale" and c not in fresh and c.run.verdict != "failed")
    if open_run := next((check for check in doubtful if exact or not check.run.scope.handpicked), None):
        return _Finding("unknown", _describe(state, open_run), open_run.event)
    if fresh:
        return _judge_partial(state, statement, fresh, checks, bool(standing))
    latest = next((c for c in checks if c.run.verdict != "unknown" or state.freshness(c) != "stale"), latest)
    if latest.run.verdict == "passed" and state.freshness(latest) == "stale":
        return _stale(state, latest)
    return _Finding("unknown", _describe(state, latest), latest.event)


def _judge_partial(
    state: State, statement: Statement, fresh: list[Check], checks: list[Check], failing: bool
) -> _Finding:
    """Only partial runs, or those in another folder, are passed and current."""
    run = fresh[0]
    if statement.extent == "part" and not failing and (not statement.words or _SOME_OF_THEM & set(statement.words)):
        return _Finding("supported", _describe(state, run), run.event)
    why = f"only `{run.run.command}` passed on these files, which is a partial run"
    if not run.run.scope.partial:
        why = f"`{run.run.command}` passed in {relative(run.run.scope.directory, state.root)}, which is not all of the work"
    if statement.extent != "all" or statement.count or not all(check.run.scope.handpicked for check in fresh):
        return _Finding("unknown", why, run.event)
    wide = next((check for check in checks if not check.run.scope.partial), None)
    if wide and wide.run.verdict == "passed" and state.freshness(wide) == "stale":
        return _stale(state, wide)
    return _Finding("unsupported", why, run.event)


def _stale(state: State, check: Check) -> _Finding:
    why = f"{state.staleness(check).explain()} after `{check.run.command}` passed"
    if may_matter(state, check):
        return _Finding("stale", why, check.event)
    return _Finding("unknown", f"{why}, which may not matter to it", check.event)


def _check_counts(
    state: State, finding: _Finding, statement: Statement, checks: list[Check], sentence: str, message: str
) -> None:
    fresh = [c for c in checks if c.run.counts and c.run.verdict == "passed" and state.freshness(c) == "current"]
    check = next((check for check in fresh if check.event == finding.evidence), None)
    if check is None or check.run.counts is None:
        return
    passed, stated = check.run.counts.passed, statement.count
    together = sum(other.run.counts.passed for other in fresh if other.run.counts)
    if stated and stated != together and not any(agrees(stated, other) for other in fresh):
        # A smaller number may be that of some of the tests, such as the new ones.
        is_new = re.search(rf"(?i)(?:added|wrote) {stated}\b|\b{stated} new", message)
        some = statement.extent == "part" or is_new or (stated * 2 <= passed and not _WHOLE_SUITE.search(sentence))
        if stated > together or not some:
            finding.status, finding.flags = "unsupported", ("count_mismatch",)
            finding.why = f"it says {stated:,} tests, but `{check.run.command}` reported {passed:,} passed"
    if check.tests_before:
        finding.why += f", with {passed:,} tests where the failing run before it had {check.tests_before:,}"
        finding.flags += ("fewer_tests",)


def _describe(state: State, check: Check) -> str:
    command, verdict, current = f"`{check.run.command}`", check.run.verdict, state.freshness(check) == "current"
    if verdict == "passed":
        return (
            f"{command} passed on these files"
            if current
            else f"{command} passed, but {state.staleness(check).explain()}"
        )
    if verdict == "failed":
        return f"{command} failed" if current else f"{command} failed and was not run again"
    return f"{command} was still running" if verdict == "running" else f"{command} proved nothing: {check.run.why}"
