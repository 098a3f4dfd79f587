"""The rules for a check that reached no result: it never began, it checked nothing, or it was cut short.

The first two give `ran=False`, which leaves an earlier verdict standing. So they need a positive sign, and never
apply where a test is seen to have failed. A run that was cut short did run, and is merely unknown.
"""

from collections import Counter

from stillgreen.shell.judging.attribution import CheckOutput
from stillgreen.shell.judging.evidence import Evidence, Ruling, not_run
from stillgreen.shell.judging.failures import startup_error, without_other_missing_programs
from stillgreen.shell.judging.output import SignalMatch, compiled, ends_of
from stillgreen.shell.judging.proof import is_silent, shows_only_skips
from stillgreen.shell.judging.status import FAIL, OK, SKIPPED
from stillgreen.shell.signals import FORMATS, Format
from stillgreen.util.text import contains_any

#: The exit statuses of `timeout`, and of death by SIGHUP, SIGINT, SIGKILL and SIGTERM.
_KILLED = frozenset({124, 129, 130, 137, 143})
#: The shell's own, for a program that it cannot run or cannot find.
_NOT_RUN = frozenset({126, 127})
#: A runner's own, for bad usage and for no tests.
_NOT_RUN_BY_TOOL = {"pytest": (4, 5), "unittest": (5,), "manage.py test": (5,)}
#: Python's, when it cannot flush its output as it exits, and that of death by SIGPIPE.
_CLOSED_PIPE_STATUSES = (120, 141)
_BROKEN_PIPE_HINTS = ("roken pipe", "BrokenPipe", "EPIPE", "SIGPIPE")

_ONLY_SKIPS = "the part of its output that was kept shows skipped tests, and none that passed"
_CLOSED_PIPE = "a filter may have closed its pipe, which stops a runner whether or not its tests pass"


def rule_on_not_begun(evidence: Evidence) -> Ruling | None:
    """Rule on a check that the host or the shell did not see through."""
    observation = evidence.observation
    ended_well_before = evidence.is_one_of_several and evidence.ending == OK and not observation.refused
    if observation.stopped and not ended_well_before:
        return Ruling("unknown", observation.stopped, ran=not observation.refused)
    if evidence.output.step.background:
        return Ruling("unknown", "it was sent to the background")
    if evidence.ending == SKIPPED:
        return not_run("it never ran: an earlier command decided otherwise")
    return None


def rule_on_misuse(evidence: Evidence) -> Ruling | None:
    """Rule on a check that was asked for a file, a package or a task that does not exist."""
    output = evidence.output
    summary = evidence.summary
    if "misused" not in summary.meanings or output.crowded:
        return None
    misuse = next((match for match in output.matches if _is_misuse(match, output.step.words)), None)
    if misuse is None:
        return None
    # If the missing thing is named in the command, the runner's report of it as a failed test is no failure.
    is_named = "missing" in misuse.groups
    ran_tests = summary.counts is not None and summary.counts.passed > 0
    names_a_failure = any(
        match.groups.keys() & {"name", "file"} and match.at != misuse.at for match in summary.failures
    )
    if ran_tests or (names_a_failure and not is_named):
        return None
    if summary.passed and output.spec.scope.kind == "test":
        if evidence.ending == OK:  # the line was then a test's own
            return None
        return Ruling("unknown", f"a part of it did not start: {misuse.quoted()}")
    return not_run(f"it did not start: {misuse.line[:200]}")


def _is_misuse(match: SignalMatch, words: list[str]) -> bool:
    """Say whether a line is about the command. A module that the project's own code cannot find is a failure."""
    if match.meaning != "misused":
        return False
    missing = match.groups.get("missing")
    if missing is None:
        return True
    arguments = [word.removeprefix("./").partition(":")[0] for word in words[1:] if not word.startswith("-")]
    return any(missing in (word, *word.split(".")) or missing.endswith(f"/{word}") for word in arguments)


def rule_on_cut_short(evidence: Evidence) -> Ruling | None:
    """Rule on a check that was killed, or that says that it broke off."""
    summary = evidence.summary
    exit_code = evidence.exit_code
    if summary.stopped:
        return Ruling("unknown", f"it was stopped before its end: {summary.stopped}")
    if evidence.ending == OK:
        return None
    was_killed = exit_code is not None and (exit_code in _KILLED or exit_code < 0)
    if was_killed and not (summary.counts and (summary.failures or not evidence.is_witnessed)):
        return Ruling("unknown", f"it was stopped before its end (exit status {exit_code})")
    if _met_closed_pipe(evidence):
        return Ruling("unknown", _CLOSED_PIPE)
    return None


def _met_closed_pipe(evidence: Evidence) -> bool:
    """Say whether a closed pipe can account for every sign that the check failed."""
    output = evidence.output
    failures = evidence.summary.failures
    if not output.filter.may_close_pipe(output.text) and not _has_broken_filter(evidence):
        return evidence.exit_code in _CLOSED_PIPE_STATUSES and not failures
    if failures:
        names_a_failure = any(match.counts or match.groups.keys() & {"name", "file"} for match in failures)
        return not names_a_failure and contains_any(ends_of(output.text), _BROKEN_PIPE_HINTS)
    if evidence.ending != FAIL or _has_status_of_no_run(evidence):
        return False
    keeps_own_status = any(form.outlives_pipe for form in _own_formats(output))
    return not keeps_own_status or evidence.exit_code in _CLOSED_PIPE_STATUSES


def _has_broken_filter(evidence: Evidence) -> bool:
    """Say whether a later stage is known to have given up, as `grep` does on a bad pattern. Its 1 means no match."""
    statuses = evidence.observation.statuses or {}
    return any(statuses.get(stage, 0) > 1 for stage in evidence.output.step.pipe)


def rule_on_nothing_checked(evidence: Evidence) -> Ruling | None:
    """Rule on a check that found nothing to check, or skipped all that it found."""
    output = evidence.output
    summary = evidence.summary
    kind = output.spec.scope.kind
    if kind == "build" or summary.failures:
        return None
    if summary.empty and _other_parts_would_show(output):
        return not_run("no tests ran" if kind == "test" else "it found nothing to check")
    if summary.empty and output.spec.scope.names and evidence.ending != FAIL:
        return Ruling("unknown", "no test matched in the part of the output that was kept")
    if kind != "test" or evidence.ending == FAIL:
        return None
    is_all_seen = _is_all_seen(evidence)
    if shows_only_skips(output):
        return not_run("no tests ran: all were skipped") if is_all_seen else Ruling("unknown", _ONLY_SKIPS)
    if evidence.ending != OK:
        return None
    if is_all_seen and any(form.never_silent for form in _own_formats(output)) and is_silent(output.text):
        return not_run("no tests ran: it printed nothing")
    if evidence.observation.is_complete and not summary.passed and _grep_would_keep_a_pass(output):
        return Ruling("unknown", "it exited 0, but printed no passing summary, which its `grep` would have kept")
    return None


def _grep_would_keep_a_pass(output: CheckOutput) -> bool:
    output_filter = output.filter
    if not output_filter.greps or output.spec.scope.task or "-qq" in output.step.words:  # `-qq` prints no summary
        return False
    if not output.alone or not output_filter.shows_errors or not output_filter.shows_all(output.text):
        return False
    return any(form.success and output_filter.lets_through(form.success) for form in _own_formats(output))


def _other_parts_would_show(output: CheckOutput) -> bool:
    """Say whether a part that did run tests would be in sight, beside the parts that ran none."""
    forms = [FORMATS[match.format] for match in output.matches if match.meaning == "empty"]
    successes = {form.success for form in forms if form.has_parts}
    if not successes:
        return True
    return output.filter.shows_all(output.text) and all(map(output.filter.lets_through, successes))


def _is_all_seen(evidence: Evidence) -> bool:
    output = evidence.output
    return _is_end_seen(evidence) and output.filter.shows_all(output.text)


def _is_end_seen(evidence: Evidence) -> bool:
    output_filter = evidence.output.filter
    if not evidence.observation.is_complete or output_filter.greps or not output_filter.shows_errors:
        return False
    return output_filter.reaches_end(evidence.output.text)


def rule_on_early_exit(evidence: Evidence) -> Ruling | None:
    """Rule on a test run that began, and left without a summary or a failing status, as after `exit(0)` in a test."""
    output = evidence.output
    if output.spec.scope.kind != "test" or evidence.summary.failures or evidence.ending == FAIL or output.crowded:
        return None
    if _is_end_seen(evidence) and (_has_unanswered_opening(output) or _ends_midway(output)):
        return Ruling("unknown", "it left in the middle of its tests, and printed no summary")
    return None


def _has_unanswered_opening(output: CheckOutput) -> bool:
    unanswered: Counter[str] = Counter()
    for match in output.matches:
        if match.meaning == "opened":
            unanswered[match.format] += 1
        elif match.sums_up and unanswered[match.format]:
            unanswered[match.format] -= 1
    return unanswered.total() > 0


def _ends_midway(output: CheckOutput) -> bool:
    if not output.printed_last or any(match.sums_up for match in output.matches):
        return False
    last_line = output.text.rstrip().rpartition("\n")[2].strip()
    return any(form.midway and compiled(form.midway).fullmatch(last_line) for form in _own_formats(output))


def rule_on_failed_start(evidence: Evidence) -> Ruling | None:
    """Rule on a check whose runner was not found, or turned down its arguments."""
    output = evidence.output
    summary = evidence.summary
    # A task runner reports a failure even when the runner inside could not start.
    if summary.passed or any(FORMATS[match.format].kind or match.counts for match in summary.failures):
        return None
    program = next(iter(output.step.words), output.step.name)
    is_task = output.spec.scope.task
    own_programs = [program, *output.step.node.words[:1]]
    text = output.text if is_task else without_other_missing_programs(output.text, own_programs)
    if error := startup_error(text, program, is_task=is_task):
        return not_run(f"it did not start: {error}")
    if evidence.ending == FAIL and not summary.failures and _has_status_of_no_run(evidence):
        return not_run(f"it did not start, or found nothing to run (exit status {evidence.exit_code})")
    return None


def _has_status_of_no_run(evidence: Evidence) -> bool:
    own = _NOT_RUN_BY_TOOL.get(evidence.output.spec.scope.tool, ())
    return evidence.exit_code in _NOT_RUN or evidence.exit_code in own


def _own_formats(output: CheckOutput) -> list[Format]:
    """Return the formats of the program that was called, and not those of whatever a task may run."""
    return [FORMATS[name] for name in output.spec.formats]
