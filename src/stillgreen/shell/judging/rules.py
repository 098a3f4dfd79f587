"""Turns the evidence on one check into its verdict.

The order of the rules is the policy. First comes whatever shows that the check reached no result. Then comes a status
of 0, which is a pass unless a failure is in sight. Then comes any sign of failure, and only last a pass that rests on
the output alone.
"""

from stillgreen.shell.judging import no_result
from stillgreen.shell.judging.evidence import Evidence, Ruling
from stillgreen.shell.judging.gates import tripped_gate, waiver
from stillgreen.shell.judging.output import SignalMatch
from stillgreen.shell.judging.status import FAIL, OK, SKIPPED
from stillgreen.shell.signals import FORMATS

#: Patterns that only a failure's line matches, so that a count of such lines is a count of failures.
_FAILURE_PATTERNS = frozenset({"error TS", "FAILED", "^FAILED", "^FAIL", "--- FAIL", "^--- FAIL", "^not ok"})


def rule(evidence: Evidence) -> Ruling:
    """Return the verdict on one check."""
    rules = (
        no_result.rule_on_not_begun,
        no_result.rule_on_misuse,
        no_result.rule_on_cut_short,
        no_result.rule_on_early_exit,
        no_result.rule_on_nothing_checked,
        _rule_on_tripped_gate,
        _rule_on_zero_status,
        no_result.rule_on_failed_start,
        _rule_on_printed_failure,
        _rule_on_failing_status,
    )
    for each in rules:
        if ruling := each(evidence):
            return ruling
    return _rule_on_output(evidence)


def _rule_on_tripped_gate(evidence: Evidence) -> Ruling | None:
    tally = tripped_gate(evidence.output)
    return Ruling("failed", f"it printed {tally.quoted()}, which its options make a failure") if tally else None


def _rule_on_zero_status(evidence: Evidence) -> Ruling | None:
    output = evidence.output
    if evidence.ending != OK or output.spec.lenient or output.step.optional:
        return None
    if ruling := _rule_on_failure_despite_zero(evidence):
        return ruling
    if (option := waiver(output)) and not _shows_all_passing(evidence):
        return Ruling("unknown", f"with `{option}` it can exit 0 without passing, and the output does not show a pass")
    if evidence.is_witnessed:
        return Ruling("passed", "the shell recorded its exit status, 0", "witness")
    if not evidence.rests_on_output:
        return Ruling("passed", "its exit status was 0", "exit_status")
    if evidence.proof:
        return Ruling("passed", evidence.proof.why)
    return Ruling("passed", "the output shows a later command that runs only if its exit status was 0")


def _shows_all_passing(evidence: Evidence) -> bool:
    counts = evidence.summary.counts
    return bool(counts and counts.passed) and evidence.output.filter.reaches_end(evidence.output.text)


def _rule_on_failure_despite_zero(evidence: Evidence) -> Ruling | None:
    """A build tool or a script may have been told to go on after a failure. Its 0 then says nothing of the tests."""
    output = evidence.output
    scope = output.spec.scope
    # A linter that exits 0 has itself ruled that what it printed is no failure.
    if output.crowded or not (scope.kind == "test" or scope.task):
        return None
    failures = [match for match in output.matches if match.meaning == "failed" and _speaks_of(match, scope.kind)]
    if not failures:
        return None
    last = failures[-1]
    why = f"it exited 0, yet printed {last.quoted(trim='= ')}"
    passed_since = any(_is_own_pass(match, last) for match in output.matches if match.at > last.at)
    if passed_since:
        # A final summary overrules a test that was tried again, or that printed the output of an inner run.
        return Ruling("unknown", why) if FORMATS[last.format].reports_by_part else None
    is_summed_up = any(match.counts or FORMATS[match.format].language == "jvm" for match in failures)
    # A wrapper may lose the status of a task runner that has said in so many words that the task failed.
    is_announced = scope.task and any(match.format in output.spec.formats for match in evidence.summary.failures)
    return Ruling("failed" if is_summed_up or is_announced else "unknown", why)


def _speaks_of(failure: SignalMatch, kind: str) -> bool:
    """Say whether a failure is of this kind of check. A test may well print a compiler's or a task runner's."""
    form = FORMATS[failure.format]
    return form.kind == kind or (form.kind is None and bool(form.language))


def _is_own_pass(match: SignalMatch, failure: SignalMatch) -> bool:
    """Say whether a line is a pass of the runner that printed `failure`, and not of a build system around it."""
    is_pass = match.meaning in ("passed", "clean") and match.format == failure.format
    return is_pass and (match.counts is not None or FORMATS[match.format].kind is not None)


def _rule_on_printed_failure(evidence: Evidence) -> Ruling | None:
    output = evidence.output
    failures = evidence.summary.failures
    count = output.text.strip()
    if output.filter.counted in _FAILURE_PATTERNS and output.alone and count.isdecimal() and count.strip("0"):
        return Ruling("failed", f"{count[:12]} of its lines matched `{output.filter.counted}`")
    if not failures or (output.crowded and evidence.ending != FAIL):
        return None
    runners_own = [match for match in failures if FORMATS[match.format].kind or match.counts]
    tallies = [match for match in runners_own if match.counts]
    printed = f"it printed {(tallies or runners_own or failures)[-1].quoted(trim='= ')}"
    if evidence.is_witnessed and evidence.ending == FAIL:
        return Ruling("failed", f"the shell recorded its exit status, {evidence.exit_code}, and {printed}", "witness")
    return Ruling("failed", printed)


def _rule_on_failing_status(evidence: Evidence) -> Ruling | None:
    if evidence.ending != FAIL:
        return None
    step = evidence.output.step
    if step.timed and not evidence.exit_code:
        return Ruling("unknown", "it failed or ran out of time")
    if len(step.checks) > 1:
        return Ruling("unknown", "one of the tasks that were run together failed")
    if evidence.is_witnessed:
        return Ruling("failed", f"the shell recorded its exit status, {evidence.exit_code}", "witness")
    return Ruling("failed", "its exit status was not 0", "exit_status")


def _rule_on_output(evidence: Evidence) -> Ruling:
    if evidence.proof:
        return Ruling("passed", evidence.proof.why)
    if evidence.ending & SKIPPED and not evidence.summary.passed:
        return Ruling("unknown", "it may never have run")
    if evidence.ending == OK:
        about_status = "it can exit 0 without passing"
    elif evidence.exit_code is None:
        about_status = "there is no exit status"
    else:
        about_status = "the exit status belongs to another command"
    return Ruling("unknown", f"{about_status}, and the output does not show how it ended")
