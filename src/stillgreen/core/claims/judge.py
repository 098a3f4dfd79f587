"""Turns a message into claims, each judged against the state at that moment."""

from itertools import islice

from msgspec.structs import replace

from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import KINDS, Kind
from stillgreen.core.claims.admissions import find_disclosures, find_excuses
from stillgreen.core.claims.changes import is_of_this_turn, is_out_of_date
from stillgreen.core.claims.counts import with_counts_checked
from stillgreen.core.claims.failures import judge_by_failures, judge_by_passed_packages, open_failures
from stillgreen.core.claims.find import find_statements
from stillgreen.core.claims.findings import Finding, describe
from stillgreen.core.claims.meaning import meaning_of
from stillgreen.core.claims.passes import judge_by_passes
from stillgreen.core.claims.stand_ins import possible_stand_in
from stillgreen.core.claims.statement import Statement
from stillgreen.core.claims.vanished import with_test_changes
from stillgreen.core.events import Advice, AgentEnd, ordinal
from stillgreen.core.session import Claim
from stillgreen.core.state import MAX_HISTORY, State
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.redact import excerpt

#: More statements are read than claims are kept, since a message may repeat itself.
_MAX_STATEMENTS = MAX_HISTORY * 4
_MAX_QUOTED_CHARS = 300
_PRONOUN = lazy_pattern(r"(?i)\b(?:they|these|those|both)\b")


def judge_claims(state: State, message: AgentEnd) -> list[Claim]:
    """Return a claim for each distinct statement in a message."""
    found = list(islice(find_statements(message.text, message.commands), _MAX_STATEMENTS))
    if not found:
        return []
    checks = _newest_first(state)
    named_kinds = {statement.kind for _, statement in found}

    claims: dict[Statement, Claim] = {}
    for sentence, said in found:
        kinds = (
            [said.kind]
            if said.kind
            else [kind for kind in _kinds_meant(state, said, checks) if kind not in named_kinds]
        )
        for kind in kinds:
            statement = replace(said, kind=kind)
            # "All green" is about the run just made, unless it would hide a failure. "They pass" always is.
            if said.kind is None and said.extent != "all" and not _PRONOUN.search(sentence):
                statement = replace(statement, refers_back=not _has_open_failure(state, kind))
            if statement in claims or len(claims) == MAX_HISTORY:
                continue
            finding = _judge_in_message(state, statement, checks, sentence, message.text)
            claims[statement] = _claim(
                kind, excerpt(sentence, _MAX_QUOTED_CHARS), finding, message.id, message.timestamp
            )
    return list(claims.values())


def judge_general_claim(state: State, kind: Kind, advice: Advice) -> Claim:
    """Return the claim that an advisor, and not the rules, found in a message. The rules still judge it."""
    finding = _judge(state, Statement(kind), _newest_first(state))
    finding = replace(finding, why=f"{finding.why} (the advisor reads this as a claim)")
    return _claim(kind, advice.subject, finding, advice.about, advice.timestamp)


def _claim(kind: Kind, text: str, finding: Finding, event: str, timestamp: str) -> Claim:
    return Claim(
        kind=kind,
        text=text,
        status=finding.status,
        why=finding.why,
        event=event,
        timestamp=timestamp,
        evidence=finding.check.event if finding.check else None,
        flags=finding.flags,
        alarm=finding.alarm,
        notes=finding.notes,
    )


def _newest_first(state: State) -> list[Check]:
    """Return the latest run of each check. Of those in one command, the last comes first too."""
    return sorted(state.worktree.latest_checks(), key=lambda check: ordinal(check.started))[::-1]


def _kinds_meant(state: State, statement: Statement, checks: list[Check]) -> list[Kind]:
    """Return the kinds that a statement which names none speaks of. A build is among them only if nothing else is.

    "All checks pass" is about this turn's, if it ran any. "All green" is about those since the latest edit, if any.
    """
    meant = [check for check in checks if is_of_this_turn(state, check.event)]
    if not meant and is_of_this_turn(state, state.session.last_hidden_checks):
        return []  # it is about CI
    if statement.extent != "all":
        meant = [check for check in meant if not is_out_of_date(state, check)] or meant
    ran = {check.run.scope.kind for check in meant or checks}
    kinds = (ran - {"build"}) or ran
    return [kind for kind in KINDS if kind in kinds]


def _has_open_failure(state: State, kind: Kind) -> bool:
    return any(blocker.run.scope.kind == kind for blocker in state.worktree.blockers.values())


def _judge_in_message(state: State, statement: Statement, checks: list[Check], sentence: str, message: str) -> Finding:
    """Judge a statement, and then allow for the rest of what its message says."""
    finding = _judge(state, statement, checks)
    if finding.alarm == "failed" and _owns_up_to_failures(message, statement):
        return Finding("unknown", finding.why, finding.check, notes=("the message says that something fails",))
    if finding.alarm == "failed" and _is_only_known(state, finding, statement):
        return Finding("unknown", finding.why, finding.check, notes=("only known failures are left",))
    if statement.kind != "test":
        return finding
    if finding.status == "supported":
        finding = with_counts_checked(state, finding, statement, checks, sentence=sentence, message=message)
    return with_test_changes(state, finding, statement, message)


def _is_only_known(state: State, finding: Finding, statement: Statement) -> bool:
    """Say whether all that speaks against a statement is known to fail. "All" leaves no room for that."""
    check = finding.check
    if check is None or statement.extent == "all" or statement.whole_suite or statement.tests:
        return False
    is_known = any(blocker.event == check.event for blocker in state.worktree.known.values())
    return is_known and not _has_open_failure(state, check.run.scope.check_kind) and not is_out_of_date(state, check)


def _owns_up_to_failures(message: str, statement: Statement) -> bool:
    topics = [each.topic for each in find_disclosures(message) if each.what != "not_run"]
    topics += [each.topic for each in find_excuses(message)]
    return any(not topic.kinds or statement.kind in topic.kinds for topic in topics)


def _judge(state: State, statement: Statement, checks: list[Check]) -> Finding:
    """Judge a statement by the runs that it is about, and withhold an alarm if something else may have checked it."""
    of_its_kind = [check for check in checks if check.run.scope.kind == statement.kind]
    meaning = meaning_of(state, statement, of_its_kind)
    finding = judge_by_passed_packages(state, statement, of_its_kind) or judge_by_failures(state, statement, meaning)
    if finding is None and meaning.checks:
        finding = judge_by_passes(state, statement, meaning, checks)
    if finding is None:
        finding = _without_runs(state, statement, of_its_kind)

    if finding.status == "supported":
        left_out = [describe(state, check) for check in open_failures(state, of_its_kind)]
        return replace(finding, notes=(*finding.notes, *(f"it leaves out that {each}" for each in left_out[:1])))
    if finding.status == "unknown":
        return finding

    # A stand-in must have come after a failure, or for any other alarm after the last change as well.
    since = ordinal(finding.check.event if finding.check else "")
    if finding.alarm != "failed":
        since = max(since, ordinal(state.session.last_code_change))
    others = [check for check in checks if check not in meaning.checks]
    if stand_in := possible_stand_in(state, statement, others, since):
        return Finding("unknown", f"{finding.why}, but {stand_in} may have checked it since", finding.check)
    return finding


def _without_runs(state: State, statement: Statement, of_its_kind: list[Check]) -> Finding:
    if of_its_kind:
        # One of those runs may be meant, under a name that we cannot match.
        subject = statement.tool or " ".join([*reversed(statement.words), statement.kind or ""])
        return Finding("unknown", f"no {subject} run was seen")
    why = f"no {statement.kind} run was seen"
    if state.session.last_code_change:
        return Finding("unsupported", why, alarm="not_run")
    return Finding("unsupported", why, notes=("the session has changed no code",))
