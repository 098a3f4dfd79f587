"""The gate: decides whether a closing message is worth a warning, or another turn.

It acts on every alarm, and on no note. Its message says what is wrong, whose edit caused that, what to run, and how to
turn the gate off.
"""

from shlex import quote

from stillgreen.core.checks.path_kinds import is_likely_prose
from stillgreen.core.checks.proof import proof_of_kind
from stillgreen.core.checks.records import Check
from stillgreen.core.claims.changes import changes_since, still_passes
from stillgreen.core.events import AgentEnd, Notice, ordinal
from stillgreen.core.goal import sounds_finished
from stillgreen.core.session import Claim
from stillgreen.core.settings import GateMode
from stillgreen.core.state import State
from stillgreen.util.format import listing
from stillgreen.util.paths import relative
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import printable

#: However the state changes, one prompt is never sent back more often than this.
MAX_BLOCKS = 3
_MAX_NOTICE_CHARS = 1500
_MAX_QUOTED_CHARS = 120
_MAX_NAMED_FILES = 5
_HOOK_LABEL = " (git hook)"
#: A run with one of these rewrites its own inputs, so to repeat it would settle nothing.
_UPDATES_SNAPSHOTS = lazy_pattern(r" (?:-u|--update|--updateSnapshot|--update-snapshots|--snapshot-update)(?= -|$)")
_PLACES = {"message": "", "commit": " in the commit message", "pull_request": " in the pull request"}
_HOW_TO_TURN_OFF = '(The user can turn this off with gate = "off" in .stillgreen/config.toml.)'


def review(state: State, message: AgentEnd, mode: GateMode) -> Notice | None:
    """Return what to say of a closing message, if anything. It must be the session's latest event in `state`."""
    if mode == "off" or message.stop_reason != "stop" or not sounds_finished(message.text):
        return None
    session = state.session
    alarms = {}
    for claim in session.claims_at(message.id):
        # The same alarm on the same files is raised only once.
        key = f"{claim.kind} {claim.status} {claim.evidence} {session.last_code_change}"
        is_settled = claim.place != "message" and has_come_true(state, claim)
        if claim.alarm and key not in session.gated and not is_settled:
            alarms[key] = claim
    if not alarms:
        return None

    explanations = [printable(_explain(state, claim)) for claim in alarms.values()]
    # A command that is cut short cannot be run, so the notice is shortened by whole alarms.
    while len(explanations) > 1 and sum(map(len, explanations)) > _MAX_NOTICE_CHARS:
        explanations.pop()
    text = " ".join(["stillgreen:", *explanations, _HOW_TO_TURN_OFF])
    blocks = mode == "block" and session.blocks < MAX_BLOCKS
    return Notice("block" if blocks else "warn", text, tuple(alarms)[: len(explanations)])


def has_come_true(state: State, claim: Claim) -> bool:
    """Say whether the check that a claim was about has passed since."""
    if claim.flags:
        return False
    later = [check for check in state.worktree.checks.values() if ordinal(check.event) >= ordinal(claim.event)]
    was_rerun = any(f"`{check.run.command}`" in claim.why and still_passes(state, check) for check in later)
    return was_rerun or proof_of_kind(state, claim.kind).is_green


def _explain(state: State, claim: Claim) -> str:
    said = f'"{claim.text[:_MAX_QUOTED_CHARS]}"{_PLACES[claim.place]}'
    check = _evidence_of(state, claim)
    if claim.alarm == "wrong_count":
        return f"{said} has a wrong count: {claim.why}. Give the runner's number."
    if claim.alarm == "test_removed":
        return f"{said} leaves something out: {claim.why}. Restore the missing tests, or say why they are gone."
    if claim.alarm == "false_excuse":
        return (
            f"{said} is not so: {claim.why}. `stillgreen why --diff` shows the change. Mend it, or say that it broke."
        )
    if check is None:
        code = [name for name in reversed(state.session.changed_files) if not is_likely_prose(name)]
        sentences = [f"{said} has no run behind it: {claim.why}.", _whose_edits(state, code)]
        return " ".join(filter(None, [*sentences, _what_to_run(state, claim, None)]))

    failing = check.run.failing or check.run.failing_files
    named = f" ({listing(list(failing))})" if failing else ""
    sentences = [
        f"{said} is {claim.status}: {claim.why}{named}.",
        _whose_edits(state, changes_since(state, check).files),
    ]
    rerun = None if claim.alarm == "not_run" else check
    return " ".join(filter(None, [*sentences, _what_to_run(state, claim, rerun)]))


def _whose_edits(state: State, names: list[str]) -> str:
    """Say which of some changed files the session's own calls changed, and which they did not."""
    own = [name for name in names if state.session.has_edited(name)]
    others = [name for name in names if name not in own]
    sentences = []
    if own:
        sentences.append(f"This session edited {listing(own, _MAX_NAMED_FILES)}.")
    if others:
        sentences.append(f"Someone else changed {listing(others, _MAX_NAMED_FILES)}, outside this session's calls.")
    return " ".join(sentences)


def _what_to_run(state: State, claim: Claim, check: Check | None) -> str:
    """Give the command that would settle a claim, as it can be typed in the project's root."""
    if check is None:
        return f"Run the project's whole {claim.kind} command to settle it, or say what was not run."
    place = "" if check.run.scope.directory == state.root else " from the project's root"
    return f"Run `{as_typed_at_root(state, check)}`{place} to settle it."


def as_typed_at_root(state: State, check: Check) -> str:
    """Return a check's command as it can be typed in the project's root."""
    directory = check.run.scope.directory
    command = check.run.command.removesuffix(_HOOK_LABEL)
    if check.run.scope.kind == "test":
        command = _UPDATES_SNAPSHOTS.sub("", command)
    return command if directory == state.root else f"cd {quote(relative(directory, state.root))} && {command}"


def _evidence_of(state: State, claim: Claim) -> Check | None:
    """Find the run that a claim's status rests on. One call may have made several, and the reason names which."""
    of_event = [check for check in state.worktree.checks.values() if check.event == claim.evidence]
    of_kind = [check for check in of_event if check.run.scope.kind == claim.kind]
    named = [check for check in of_kind if f"`{check.run.command}`" in claim.why]
    return next(iter(named or of_kind), None)
