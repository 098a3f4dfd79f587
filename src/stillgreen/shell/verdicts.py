"""Decides each check's verdict: by its own exit status if that can be worked out, else by its output."""

from functools import lru_cache

from stillgreen.core.events import Category, CheckRun, Verdict
from stillgreen.shell.attribution import Attempt
from stillgreen.shell.facts import endings_of
from stillgreen.shell.markers import Marker
from stillgreen.shell.output import Summary, cause, failure_lines, not_started, summarise
from stillgreen.shell.plan import Plan
from stillgreen.shell.proof import pass_proved
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.status import EITHER, FAIL, OK, SKIPPED
from stillgreen.shell.tree import Node
from stillgreen.util.redact import redact

_KILLED = frozenset({124, 129, 130, 137, 141, 143})
_NOT_RUN = frozenset({126, 127})
_redacted = lru_cache(64)(redact)  # most reasons are the same few sentences


def decide(
    plan: Plan, attempts: list[Attempt], markers: list[Marker], text: str, exit_code: int | None, cut: bool
) -> tuple[list[CheckRun], dict[Node, int]]:
    """A run for each attempt, and what is known of how every command ended."""
    finished = exit_code is not None and not cut
    summaries = {attempt: summarise(attempt.hits) for attempt in attempts}

    def solve(known: dict[Node, int]) -> dict[Node, int]:
        heard: dict[Node, int] = {}
        for attempt, summary in summaries.items():
            node = attempt.step.node
            if summary.failures and not attempt.crowded:
                heard[node] = EITHER if attempt.found.lenient else FAIL
            elif len(attempt.step.checks) == 1 and _proof(attempt, summary, known, finished):
                heard[node] = OK
            elif summary.passed and not attempt.crowded:
                heard.setdefault(node, EITHER)
        return endings_of(plan, markers, text, exit_code, heard)

    endings = solve({})
    # What is learnt of one check may settle the next.
    if len(attempts) > 1 and any(a.disputed or endings.get(a.step.node) not in (OK, FAIL, SKIPPED) for a in attempts):
        _settle_disputes(summaries, endings)
        endings = solve(endings)
    printed = {node: code for marker in markers for node, code in marker.statuses}
    runs = []
    for attempt, summary in summaries.items():
        node = attempt.step.node
        proof = _proof(attempt, summary, endings, finished)
        verdict, why = _verdict(
            attempt, summary, endings.get(node, EITHER | SKIPPED), printed.get(node, exit_code), proof
        )
        if len(attempt.step.checks) > 1 and verdict == "failed" and not summary.failures:
            verdict, why = "unknown", "one of the tasks that were run together failed"
        runs.append(make_run(attempt, summary, verdict, why))
    return runs, endings


def make_run(attempt: Attempt, summary: Summary, verdict: Verdict, why: str) -> CheckRun:
    scope = attempt.found.scope
    run = CheckRun(scope, attempt.step.shown, verdict, _redacted(why), summary.counts if scope.kind == "test" else None)
    if scope.task and not scope.language:
        forms = (FORMATS[hit.format] for hit in attempt.hits)
        languages = {form.language for form in forms if form.kind == scope.kind} - {""}
        run.language = languages.pop() if len(languages) == 1 else ""
    if verdict == "failed" or (verdict == "unknown" and summary.failures):
        run.failing, run.failing_files = summary.names, summary.files
        run.output = failure_lines(summary, attempt.text)
    if verdict == "failed":
        usual: Category = "implementation" if scope.kind != "test" else "test" if summary.failures else "unknown"
        run.category = cause(attempt.text) or usual
    return run


def _proof(attempt: Attempt, summary: Summary, endings: dict[Node, int], finished: bool) -> str:
    ending = endings.get(attempt.step.node, EITHER | SKIPPED)
    return pass_proved(attempt, summary, ran=not ending & SKIPPED, exited_0=ending == OK, finished=finished)


def _settle_disputes(summaries: dict[Attempt, Summary], endings: dict[Node, int]) -> None:
    """Give each disputed failure to the only check that can have failed, or a compiler's to the earliest."""
    for hit in dict.fromkeys(hit for attempt in summaries for hit in attempt.disputed):
        rivals = [attempt for attempt in summaries if hit in attempt.disputed]
        able = [attempt for attempt in rivals if endings.get(attempt.step.node, FAIL) & FAIL]
        failing = [attempt for attempt in able if summaries[attempt].failures]
        if failing or len(able) == 1 or (able and FORMATS[hit.format].kind == "build"):
            owner = (failing or able)[0]
            owner.hits.append(hit)
            summaries[owner].failures.append(hit)
            for attempt in rivals:
                attempt.disputed.remove(hit)
    for attempt in summaries:
        if summaries[attempt].failures:
            summaries[attempt] = summarise(sorted(attempt.hits, key=lambda hit: hit.at))


def _verdict(attempt: Attempt, summary: Summary, ending: int, code: int | None, proof: str) -> tuple[Verdict, str]:
    found, step = attempt.found, attempt.step
    if step.background:
        return "unknown", "it was sent to the background"
    if ending == SKIPPED:
        return "unknown", "it never ran: an earlier command decided otherwise"
    if summary.stopped:
        return "unknown", f"it was stopped before its end: {summary.stopped}"
    if code is not None and (code in _KILLED or code < 0) and ending != OK and not summary.counts:
        return "unknown", f"it was stopped before its end (exit status {code})"
    if summary.empty and found.scope.kind != "build" and not summary.failures:
        return "unknown", "no tests ran" if found.scope.kind == "test" else "it found nothing to check"
    tallies = [hit for hit in attempt.hits if hit.counts and hit.meaning != "detail"]
    if ending == OK and not (found.lenient or step.optional):
        if tallies and tallies[-1].meaning == "failed" and not attempt.crowded:
            return "unknown", f"it exited 0, yet printed `{tallies[-1].line[:120]}`"
        return "passed", (proof if step.pipe or step.stdout else "") or "its exit status was 0"
    own_failures = [hit for hit in summary.failures if FORMATS[hit.format].kind or hit.counts]
    if not (own_failures or summary.passed) and (line := not_started(attempt.text, task=found.scope.task)):
        return "unknown", f"it did not start: {line}"
    if summary.failures and (not attempt.crowded or ending == FAIL):
        telling = [hit for hit in own_failures if hit.counts] or own_failures or summary.failures
        return "failed", f"it printed `{telling[-1].line.strip('= ')[:120]}`"
    if ending == FAIL:
        if code in _NOT_RUN or (found.scope.tool == "pytest" and code in (4, 5)):
            return "unknown", f"it did not start, or found nothing to run (exit status {code})"
        if step.timed and not code:
            return "unknown", "it failed or ran out of time"
        return "failed", "its exit status was not 0"
    return ("passed", proof) if proof else ("unknown", _why_unknown(ending, code, summary))


def _why_unknown(ending: int, code: int | None, summary: Summary) -> str:
    if ending & SKIPPED and not summary.passed:
        return "it may never have run"
    unproved = "the output does not show how it ended"
    if ending == OK:
        return f"it can exit 0 without passing, and {unproved}"
    return (
        f"{'there is no exit status' if code is None else 'the exit status belongs to another command'}, and {unproved}"
    )
