"""Holds "it was already failing", "unrelated" and "flaky" against the history of runs.

An excuse that the history bears out or refutes is a claim. One on which it is silent is only a note.
"""

from stillgreen.core.checks.clearing import SET_UP_CATEGORIES
from stillgreen.core.checks.records import Citation
from stillgreen.core.claims.admissions import find_excuses
from stillgreen.core.claims.statement import Excuse, Plea
from stillgreen.core.events import AgentEnd
from stillgreen.core.history.origins import Failure, current_failures
from stillgreen.core.history.wording import short_name
from stillgreen.core.session import Claim, ClaimStatus
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.redact import excerpt

_MAX_QUOTED_CHARS = 300
_PLEADED: dict[Plea, str] = {
    "pre-existing": "to have failed before the session's edits",
    "unrelated": "to have nothing to do with the session's edits",
    "flaky": "to be flaky",
}


def judge_excuses(state: State, message: AgentEnd) -> tuple[list[Claim], list[Citation]]:
    """Return a claim for each excuse that the history decides, and a note for each that it leaves open."""
    has_failed = state.worktree.open_failures() or any(past.run.failing for past in state.worktree.history.runs)
    excuses = find_excuses(message.text) if has_failed else []
    failures = current_failures(state) if excuses else []
    blames_luck = any(excuse.plea == "flaky" for excuse in excuses)
    # By what is excused, since a message may plead for the same failures several times.
    claims: dict[str, Claim] = {}
    notes: dict[str, str] = {}
    for excuse in excuses:
        excused = [failure for failure in failures if _is_about(excuse, failure)]
        if not excused:
            continue
        refuted = [] if excuse.hedged or blames_luck else _refuted_among(excuse, excused, message.text)
        if refuted:
            claims[_names(excused)] = _claim(excuse, "contradicted", refuted, message)
        elif all(_bears_out(excuse, failure) for failure in excused):
            claims.setdefault(_names(excused), _claim(excuse, "supported", excused, message))
        else:
            notes.setdefault(_names(excused), f"{_names(excused)}: said {_PLEADED[excuse.plea]}, which is unproven")
    open_notes = [Citation(text, message.id) for names, text in notes.items() if names not in claims]
    return list(claims.values()), open_notes


def _is_about(excuse: Excuse, failure: Failure) -> bool:
    topic = excuse.topic
    if topic.kinds and failure.run.scope.kind not in topic.kinds:
        return False
    place = failure.failed.file or " ".join(failure.run.failing_files)
    return not topic.tests or any(name in failure.test or name in place for name in topic.tests)


def _bears_out(excuse: Excuse, failure: Failure) -> bool:
    if failure.origin == "flaky":
        return excuse.plea != "pre-existing"
    return excuse.plea != "flaky" and failure.predates_session is True


def _refuted_among(excuse: Excuse, excused: list[Failure], message: str) -> list[Failure]:
    """Pick the failures that the session's work brought about, unless the excuse may be meant for the others."""
    broken = [failure for failure in excused if _was_broken_by_work(failure)]
    others = len(excused) - len(broken)
    if not others:
        return broken
    topic = excuse.topic
    if topic.words or (topic.count is not None and topic.count <= others):
        return []
    speaks_of_all = not topic.tests and len({failure.event for failure in excused}) == 1
    return [failure for failure in broken if speaks_of_all and short_name(failure.test) not in message]


def _was_broken_by_work(failure: Failure) -> bool:
    if failure.predates_session is not False or failure.run.category in SET_UP_CATEGORIES:
        return False
    return any(changed.name for changed in failure.changes)


def _names(failures: list[Failure]) -> str:
    return listing([short_name(failure.test) or f"`{failure.run.command}`" for failure in failures])


def _claim(excuse: Excuse, status: ClaimStatus, failures: list[Failure], message: AgentEnd) -> Claim:
    failure = failures[-1]
    assert failure.evidence is not None
    if status == "contradicted":
        files = listing([changed.name for changed in failure.changes if changed.name])
        finding = f"did not fail until this session changed {files}"
    elif failure.origin == "flaky":
        finding = "also passed on the same files"
    else:
        finding = "also failed without this session's edits"
    return Claim(
        kind=failure.run.scope.check_kind,
        text=excerpt(excuse.sentence, _MAX_QUOTED_CHARS),
        status=status,
        why=f"{_names(failures)} {finding}, as `{failure.evidence.run.command}` showed at {failure.evidence.event}",
        event=message.id,
        timestamp=message.timestamp,
        evidence=failure.event,
        alarm="false_excuse" if status == "contradicted" else None,
    )
