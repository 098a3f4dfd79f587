"""Decides each check's verdict: by its own exit status if that can be worked out, else by its output.

Statuses and output inform each other. A runner's summary tells the solver how that runner ended, and the solver tells
which check can have printed a disputed failure. So a command with several checks may be solved twice.

`_rule` then tries its rules in order, and the order is the policy: first whatever shows that the check did not run to
a result, then a status of 0, then any sign of failure, and only last a pass that rests on the output alone.

"Its status" is the solved one. In `pytest | tail` the call's status is `tail`'s, but a summary that proves a pass
tells the solver that pytest ended well, so `_rule_on_zero_status` is the rule that passes it.
"""

from functools import lru_cache
from operator import attrgetter

from msgspec import Struct

from stillgreen.core.events import Basis, Category, CheckRun, Verdict
from stillgreen.shell.judging.attribution import CheckOutput, attribute
from stillgreen.shell.judging.facts import endings_of
from stillgreen.shell.judging.failures import failure_cause, failure_lines, startup_error
from stillgreen.shell.judging.markers import find_markers
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.proof import PassProof, prove_pass
from stillgreen.shell.judging.status import ANYTHING, EITHER, FAIL, OK, SKIPPED, Endings
from stillgreen.shell.judging.summary import Summary, summarise
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.steps import Plan
from stillgreen.shell.tree import Node
from stillgreen.util.redact import redact

#: The exit statuses of `timeout`, and of death by SIGHUP, SIGINT, SIGKILL, SIGPIPE and SIGTERM.
_KILLED = frozenset({124, 129, 130, 137, 141, 143})
#: The shell's own, for a program that it cannot run or cannot find.
_NOT_RUN = frozenset({126, 127})
#: pytest's, for bad usage and for no tests.
_PYTEST_NOT_RUN = frozenset({4, 5})

_redacted = lru_cache(64)(redact)  # most reasons are the same few sentences

_Summaries = dict[CheckOutput, Summary]


class Ruling(Struct, frozen=True):
    """A verdict and its reason."""

    verdict: Verdict
    why: str
    basis: Basis | None = None
    ran: bool = True


class Decisions(Struct):
    """What became of a command's checks."""

    #: A run for each check, in the plan's order.
    runs: list[CheckRun] = []
    #: What is known of how every command ended.
    endings: dict[Node, Endings] = {}


class _Evidence(Struct, kw_only=True):
    """All that bears on one check's verdict."""

    output: CheckOutput
    summary: Summary
    ending: Endings
    #: Its own exit status if that was echoed or witnessed, or else the whole call's, which may be another command's.
    exit_code: int | None
    proof: PassProof | None


def decide(plan: Plan, observation: Observation) -> Decisions:
    """Judge each of a plan's checks. The observation must have been normalised."""
    markers = find_markers(plan, observation.output)
    summaries = {output: summarise(output.matches) for output in attribute(plan, observation.output, markers)}
    endings = endings_of(plan, observation, markers, _reported_endings(summaries, {}, observation))
    # What is learnt of one check may settle the next.
    if len(summaries) > 1 and any(_is_unsettled(output, endings) for output in summaries):
        _settle_disputes(summaries, endings)
        endings = endings_of(plan, observation, markers, _reported_endings(summaries, endings, observation))

    echoed = {node: exit_code for marker in markers for node, exit_code in marker.statuses}
    echoed.update(observation.statuses or {})
    runs = []
    for output, summary in summaries.items():
        ending = endings.get(output.step.node, ANYTHING)
        evidence = _Evidence(
            output=output,
            summary=summary,
            ending=ending,
            exit_code=echoed.get(output.step.node, observation.exit_code),
            proof=prove_pass(output, summary, ending, is_complete=observation.is_complete),
        )
        runs.append(make_run(output, summary, _rule(evidence)))
    return Decisions(runs, endings)


def _reported_endings(
    summaries: _Summaries, known: dict[Node, Endings], observation: Observation
) -> dict[Node, Endings]:
    """Return the checks whose output shows that they ran, with the endings that it allows them."""
    reported: dict[Node, Endings] = {}
    for output, summary in summaries.items():
        if output.crowded:
            continue
        node = output.step.node
        ending = known.get(node, ANYTHING)
        is_sole_check = len(output.step.checks) == 1
        if summary.failures:
            reported[node] = EITHER if output.spec.lenient else FAIL
        elif is_sole_check and prove_pass(output, summary, ending, is_complete=observation.is_complete):
            reported[node] = OK
        elif summary.passed:
            reported.setdefault(node, EITHER)
    return reported


def _is_unsettled(output: CheckOutput, endings: dict[Node, Endings]) -> bool:
    return bool(output.disputed) or endings.get(output.step.node) not in (OK, FAIL, SKIPPED)


def _settle_disputes(summaries: _Summaries, endings: dict[Node, Endings]) -> None:
    """Give each disputed failure to a check that fails anyway or alone can have, or a compiler's to the earliest."""
    for failure in dict.fromkeys(failure for output in summaries for failure in output.disputed):
        rivals = [output for output in summaries if failure in output.disputed]
        suspects = [rival for rival in rivals if endings.get(rival.step.node, ANYTHING) & FAIL]
        already_failing = [suspect for suspect in suspects if summaries[suspect].failures]
        if already_failing:
            owner = already_failing[0]
        elif len(suspects) == 1 or (suspects and FORMATS[failure.format].kind == "build"):
            owner = suspects[0]
        else:
            continue
        owner.matches.append(failure)
        summaries[owner].failures.append(failure)
        for rival in rivals:
            rival.disputed.remove(failure)
    for output, summary in summaries.items():
        if summary.failures:
            summaries[output] = summarise(sorted(output.matches, key=attrgetter("at")))


def _rule(evidence: _Evidence) -> Ruling:
    for rule in (_rule_on_no_result, _rule_on_zero_status, _rule_on_printed_failure, _rule_on_failing_status):
        if ruling := rule(evidence):
            return ruling
    return _rule_on_output(evidence)


def _rule_on_no_result(evidence: _Evidence) -> Ruling | None:
    summary = evidence.summary
    exit_code = evidence.exit_code
    kind = evidence.output.spec.scope.kind
    if evidence.output.step.background:
        return Ruling("unknown", "it was sent to the background")
    if evidence.ending == SKIPPED:
        return Ruling("unknown", "it never ran: an earlier command decided otherwise")
    if summary.stopped:
        return Ruling("unknown", f"it was stopped before its end: {summary.stopped}")
    was_killed = exit_code is not None and (exit_code in _KILLED or exit_code < 0)
    if was_killed and evidence.ending != OK and not summary.counts:
        return Ruling("unknown", f"it was stopped before its end (exit status {exit_code})")
    if summary.empty and kind != "build" and not summary.failures:
        return Ruling("unknown", "no tests ran" if kind == "test" else "it found nothing to check")
    return None


def _rule_on_zero_status(evidence: _Evidence) -> Ruling | None:
    output = evidence.output
    if evidence.ending != OK or output.spec.lenient or output.step.optional:
        return None
    tallies = [match for match in output.matches if match.counts and match.meaning != "detail"]
    if tallies and tallies[-1].meaning == "failed" and not output.crowded:
        return Ruling("unknown", f"it exited 0, yet printed {tallies[-1].quoted()}")
    # Behind a pipe or a redirection, the status may have been inferred from the output, so the output is cited.
    if evidence.proof and (output.step.pipe or output.step.stdout):
        return Ruling("passed", evidence.proof.why)
    return Ruling("passed", "its exit status was 0")


def _rule_on_printed_failure(evidence: _Evidence) -> Ruling | None:
    output = evidence.output
    summary = evidence.summary
    # A task runner reports a failure even when the runner inside could not start.
    runners_failures = [match for match in summary.failures if FORMATS[match.format].kind or match.counts]
    if not runners_failures and not summary.passed:
        error = startup_error(output.text, is_task=output.spec.scope.task)
        if error:
            return Ruling("unknown", f"it did not start: {error}")
    if summary.failures and (not output.crowded or evidence.ending == FAIL):
        tallies = [match for match in runners_failures if match.counts]
        most_telling = tallies or runners_failures or summary.failures
        return Ruling("failed", f"it printed {most_telling[-1].quoted(trim='= ')}")
    return None


def _rule_on_failing_status(evidence: _Evidence) -> Ruling | None:
    if evidence.ending != FAIL:
        return None
    output = evidence.output
    exit_code = evidence.exit_code
    if exit_code in _NOT_RUN or (output.spec.scope.tool == "pytest" and exit_code in _PYTEST_NOT_RUN):
        return Ruling("unknown", f"it did not start, or found nothing to run (exit status {exit_code})")
    if output.step.timed and not exit_code:
        return Ruling("unknown", "it failed or ran out of time")
    if len(output.step.checks) > 1:
        return Ruling("unknown", "one of the tasks that were run together failed")
    return Ruling("failed", "its exit status was not 0")


def _rule_on_output(evidence: _Evidence) -> Ruling:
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


def make_run(output: CheckOutput, summary: Summary, ruling: Ruling) -> CheckRun:
    """Return the record of a check's run, with what its output says of any failure."""
    scope = output.spec.scope
    run = CheckRun(
        scope=scope,
        command=output.step.shown,
        verdict=ruling.verdict,
        why=_redacted(ruling.why),
        counts=summary.counts if scope.kind == "test" else None,
    )
    if scope.task and not scope.language:
        run.language = _language_seen(output)
    if ruling.verdict == "failed" or (ruling.verdict == "unknown" and summary.failures):
        run.failing = summary.names
        run.failing_files = summary.files
        run.output = failure_lines(summary.failures, output.text)
    if ruling.verdict == "failed":
        run.category = failure_cause(output.text) or _usual_cause(output, summary)
    return run


def _language_seen(output: CheckOutput) -> str:
    """Return the one language whose runners reported in a task's output, or ""."""
    forms = [FORMATS[match.format] for match in output.matches]
    languages = {form.language for form in forms if form.language and form.kind == output.spec.scope.kind}
    return languages.pop() if len(languages) == 1 else ""


def _usual_cause(output: CheckOutput, summary: Summary) -> Category:
    if output.spec.scope.kind != "test":
        return "implementation"
    return "test" if summary.failures else "unknown"
