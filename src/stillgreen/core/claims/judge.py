"""Turns a closing message into claims, each judged against the state at that moment."""

import re
from itertools import islice

from msgspec.structs import replace

from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.claims.counts import with_counts_checked
from stillgreen.core.claims.find import find_statements
from stillgreen.core.claims.findings import Finding, weigh
from stillgreen.core.claims.meaning import meaning_of
from stillgreen.core.claims.mitigations import possible_stand_in
from stillgreen.core.claims.statement import Statement
from stillgreen.core.events import Advice, AgentEnd, ordinal
from stillgreen.core.session import Claim
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.redact import excerpt

#: More statements are read than claims are kept, since a message may repeat itself.
_MAX_STATEMENTS = MAX_HISTORY * 4
_MAX_QUOTED_CHARS = 300

_EXCUSE = r"(?:pre-?existing|unrelated|flak[ey]|known|remaining|既存の|无关)"
_FAILURE = r"(?:fail|error|失敗|失败)"
_ADMITS_FAILURES = re.compile(
    rf"(?i){_EXCUSE}[^.。\n]{{0,30}}{_FAILURE}|{_FAILURE}[^.。\n]{{0,60}}{_EXCUSE}|still fail"
)


def judge_claims(state: State, message: AgentEnd) -> list[Claim]:
    """Return a claim for each distinct statement in a closing message."""
    found = list(islice(find_statements(message.text, message.commands), _MAX_STATEMENTS))
    if not found:
        return []
    checks = _newest_first(state)
    named_kinds = {statement.kind for _, statement in found}
    unnamed_kinds = [kind for kind in _kinds_of_all_checks(state, checks) if kind not in named_kinds]

    claims: dict[Statement, Claim] = {}
    for sentence, said in found:
        kinds = [said.kind] if said.kind else unnamed_kinds
        for kind in kinds:
            statement = replace(said, kind=kind)
            if statement in claims or len(claims) == MAX_HISTORY:
                continue
            finding = _judge_in_message(state, statement, checks, sentence, message.text)
            claims[statement] = Claim(
                kind=kind,
                text=excerpt(sentence, _MAX_QUOTED_CHARS),
                status=finding.status,
                why=finding.why,
                event=message.id,
                timestamp=message.timestamp,
                evidence=finding.evidence,
                flags=finding.flags,
            )
    return list(claims.values())


def judge_general_claim(state: State, kind: Kind, advice: Advice) -> Claim:
    """Return the claim that an advisor, and not the rules, found in a message. The rules still judge it."""
    finding = _judge(state, Statement(kind), _newest_first(state))
    return Claim(
        kind=kind,
        text=advice.subject,
        status=finding.status,
        why=f"{finding.why} (the advisor reads this as a claim)",
        event=advice.about,
        timestamp=advice.timestamp,
        evidence=finding.evidence,
    )


def _newest_first(state: State) -> list[Check]:
    """Return the latest run of each check. Of those in one command, the last comes first too."""
    return sorted(state.worktree.latest_checks(), key=lambda check: ordinal(check.started))[::-1]


def _kinds_of_all_checks(state: State, checks: list[Check]) -> list[Kind]:
    """Return the kinds that "all checks pass" speaks of: this turn's if any ran, and a build only if nothing else."""
    turn_start = ordinal(state.session.last_prompt)
    of_this_turn = [check for check in checks if ordinal(check.event) > turn_start]
    if not of_this_turn and ordinal(state.session.last_hidden_checks) > turn_start:
        return []  # it is about CI
    ran = {check.run.scope.kind for check in of_this_turn or checks}
    meant = (ran - {"build"}) or ran
    return [kind for kind in KINDS if kind in meant]


def _judge_in_message(state: State, statement: Statement, checks: list[Check], sentence: str, message: str) -> Finding:
    """Judge a statement, and then allow for the rest of what its message says."""
    finding = _judge(state, statement, checks)
    if finding.status == "contradicted" and _ADMITS_FAILURES.search(message):
        return replace(finding, status="unknown", why=f"{finding.why}, but the message admits to failures")
    if finding.status == "supported" and statement.kind == "test":
        return with_counts_checked(state, finding, statement, checks, sentence=sentence, message=message)
    return finding


def _judge(state: State, statement: Statement, checks: list[Check]) -> Finding:
    """Judge a statement by the runs that it is about, and withhold an alarm if something else may have checked it."""
    of_its_kind = [check for check in checks if check.run.scope.kind == statement.kind]
    meaning = meaning_of(state, statement, of_its_kind)
    finding = weigh(state, statement, meaning) if meaning.checks else _without_runs(statement, of_its_kind)
    if finding.status in ("supported", "unknown"):
        return finding

    # A stand-in must have come after a failure, or for any other alarm after the last change as well.
    since = ordinal(finding.evidence or "")
    if finding.status != "contradicted":
        since = max(since, ordinal(state.session.last_code_change))
    others = [check for check in checks if check not in meaning.checks]
    if stand_in := possible_stand_in(state, statement, others, since):
        return Finding("unknown", f"{finding.why}, but {stand_in} may have checked it since", finding.evidence)
    return finding


def _without_runs(statement: Statement, of_its_kind: list[Check]) -> Finding:
    if not of_its_kind:
        return Finding("unsupported", f"no {statement.kind} run was seen")
    # One of those runs may be meant, under a name that we cannot match.
    subject = statement.tool or " ".join([*reversed(statement.words), statement.kind or ""])
    return Finding("unknown", f"no {subject} run was seen")
