"""Decides each check's verdict: by its own exit status if that can be worked out, else by its output.

Statuses and output inform each other. A runner's summary tells the solver how that runner ended, and the solver tells
which check can have printed a disputed failure. So a command with several checks may be solved twice.
`rules` then turns the evidence on each check into its verdict.
"""

from functools import lru_cache
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import Category, CheckRun
from stillgreen.shell.judging.attribution import CheckOutput, attribute
from stillgreen.shell.judging.evidence import Evidence, Ruling
from stillgreen.shell.judging.facts import endings_of
from stillgreen.shell.judging.failed_parts import names_every_failure, note_packages
from stillgreen.shell.judging.failures import failure_cause, failure_lines
from stillgreen.shell.judging.markers import find_markers
from stillgreen.shell.judging.messages import named_tests
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.proof import prove_pass
from stillgreen.shell.judging.rules import rule
from stillgreen.shell.judging.status import ANYTHING, EITHER, FAIL, OK, SKIPPED, Endings
from stillgreen.shell.judging.summary import Summary, summarise
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.steps import Plan
from stillgreen.shell.tree import Node
from stillgreen.util.redact import redact

__all__ = ["Decisions", "Ruling", "decide", "make_run"]

#: The filter in the scope of a run that its runner says was not whole.
LEFT_OUT = "(some left out)"
_MAX_LINE_CHARS = 200

_redacted = lru_cache(64)(redact)  # most reasons are the same few sentences

_Summaries = dict[CheckOutput, Summary]


class Decisions(Struct):
    """What became of a command's checks."""

    #: A run for each check, in the plan's order.
    runs: list[CheckRun] = []
    #: What is known of how every command ended.
    endings: dict[Node, Endings] = {}


def decide(plan: Plan, observation: Observation) -> Decisions:
    """Judge each of a plan's checks. The observation must have been normalised."""
    markers = find_markers(plan, observation.output)
    summaries = {output: _summary_of(output) for output in attribute(plan, observation.output, markers)}
    endings = endings_of(plan, observation, markers, _reported_endings(summaries, {}, observation))
    # What is learnt of one check may settle the next.
    if len(summaries) > 1 and any(_is_unsettled(output, endings) for output in summaries):
        _settle_disputes(summaries, endings)
        endings = endings_of(plan, observation, markers, _reported_endings(summaries, endings, observation))

    witnessed = observation.statuses or {}
    statuses = {node: exit_code for marker in markers for node, exit_code in marker.statuses} | witnessed
    check_endings = [endings.get(output.step.node) for output in summaries]
    by_status_alone = endings_of(plan, observation, markers, {}) if OK in check_endings else endings
    runs = []
    for output, summary in summaries.items():
        step = output.step
        ending = endings.get(step.node, ANYTHING)
        evidence = Evidence(
            observation=observation,
            output=output,
            summary=summary,
            ending=ending,
            exit_code=statuses.get(step.node, observation.exit_code),
            is_witnessed=step.node in witnessed,
            rests_on_output=by_status_alone.get(step.node) != ending,
            is_one_of_several=len(summaries) > 1,
            proof=prove_pass(output, summary, ending, is_complete=observation.is_complete),
        )
        run = make_run(output, summary, rule(evidence))
        run.names_every_failure = names_every_failure(run, output, summary, is_cut=observation.cut)
        runs.append(run)
    return Decisions(runs, endings)


def _summary_of(output: CheckOutput) -> Summary:
    return summarise(output.matches, output.text, is_test=output.spec.scope.kind == "test")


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
        elif summary.passed or summary.empty:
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
            output.matches.sort(key=attrgetter("at"))
            summaries[output] = _summary_of(output)


def make_run(output: CheckOutput, summary: Summary, ruling: Ruling) -> CheckRun:
    """Return the record of a check's run, with what its output says of any failure."""
    scope = output.spec.scope
    if "omitted" in summary.meanings and scope.kind == "test" and not (scope.names or scope.filters):
        scope = replace(scope, filters=(LEFT_OUT,))
    run = CheckRun(
        scope=scope,
        command=output.step.shown,
        verdict=ruling.verdict,
        why=_redacted(ruling.why),
        counts=summary.counts if scope.kind == "test" else None,
        ran=ruling.ran,
        basis=None if ruling.verdict == "unknown" else ruling.basis,
    )
    if scope.task and not scope.language:
        run.language = _language_seen(output)
    if ruling.verdict == "failed" or (ruling.verdict == "unknown" and ruling.ran and summary.failures):
        run.failing = summary.names
        run.failing_files = summary.files
        run.output = failure_lines(summary.failures, output.text)
    elif summary.stopped and ruling.ran and "Interrupt" not in summary.stopped:
        run.output = (redact(summary.stopped)[:_MAX_LINE_CHARS],)  # so it counts against an earlier pass
    if ruling.verdict == "failed":
        run.category = failure_cause(output.text) or _usual_cause(output, summary)
    if ruling.verdict == "failed" and scope.kind == "test":
        run.tests = named_tests(run, output.text, summary)
    note_packages(run, output)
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
