"""Decides each check's verdict: by its own exit status if that can be worked out, else by its output."""

import re
from functools import lru_cache

from stillgreen.core.events import Run, Verdict
from stillgreen.core.text import redact
from stillgreen.shell.attribution import Attempt
from stillgreen.shell.markers import Marker
from stillgreen.shell.output import Summary, cause, failure_lines, not_started, summarise
from stillgreen.shell.plan import Plan
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.status import EITHER, FAIL, OK, SKIPPED, Facts, solve
from stillgreen.shell.tree import Node
from stillgreen.shell.visibility import SHORT_OUTPUT

# Commands that fail only in ways that they would print.
_RELIABLE = frozenset(
    {
        "",
        "echo",
        "printf",
        "true",
        ":",
        "export",
        "set",
        "unset",
        "sleep",
        "cd",
        "pushd",
        "popd",
        "source",
        ".",
        "mkdir",
        "pwd",
    }
)
_RELIABLE_FILTERS = frozenset({"head", "tail", "cat", "tee", "sort", "uniq", "wc", "cut", "tr", "nl"})
_SETUP_ERROR = re.compile(r"(?:cd|pushd|source|mkdir|\.):[^\n]*(?:[Nn]o such|denied|can't cd)|activate: No such")
_KILLED = frozenset({124, 129, 130, 137, 141, 143})
_NOT_RUN = frozenset({126, 127})
_NO_OUTPUT = re.compile(
    r"(?:\s+|\(Bash completed with no output\)|\(no output\)|[$>] .*|\[[\w:.-]+\] \$ .*|go: downloading .*)*+"
)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/-])(?<!\b0 )(?<!\bno )"
    r"(?:errors?|fail\w*|fatal|panic|killed|terminated|aborted|timed out)(?![\w/.-]\w)"
)
_LAST_LINES_CHARS = 600


def decide(
    plan: Plan, attempts: list[Attempt], markers: list[Marker], text: str, exit_code: int | None, cut: bool
) -> tuple[list[Run], dict[Node, int]]:
    """A run for each attempt, and what is known of how every command ended."""
    finished = exit_code is not None and not cut
    summaries = [summarise(attempt.hits) for attempt in attempts]
    endings = _solve(plan, attempts, summaries, markers, text, exit_code, finished)
    if len(attempts) > 1 and _settle_disputes(attempts, summaries, endings):
        endings = _solve(plan, attempts, summaries, markers, text, exit_code, finished)
    printed = {node: code for marker in markers for node, code in marker.statuses}
    runs = []
    for attempt, summary in zip(attempts, summaries, strict=True):
        node = attempt.step.node
        code = printed.get(node, exit_code)
        verdict, why = _verdict(attempt, summary, endings.get(node, EITHER | SKIPPED), code, finished)
        if len(attempt.step.checks) > 1 and verdict == "failed" and not summary.failures:
            verdict, why = "unknown", "one of the tasks that were run together failed"
        runs.append(make_run(attempt, summary, verdict, why))
    return runs, endings


_redacted = lru_cache(64)(redact)  # most reasons are the same few sentences


def make_run(attempt: Attempt, summary: Summary, verdict: Verdict, why: str) -> Run:
    scope = attempt.found.scope
    run = Run(scope, attempt.step.shown, verdict, _redacted(why), summary.counts if scope.kind == "test" else None)
    if scope.task and not scope.language:
        languages = {FORMATS[hit.format].language for hit in attempt.hits if FORMATS[hit.format].kind == scope.kind} - {
            ""
        }
        run.language = languages.pop() if len(languages) == 1 else ""
    if verdict == "failed":
        run.failing, run.failing_files = summary.names, summary.files
        run.output = failure_lines(summary, attempt.text)
        usual = "implementation" if scope.kind != "test" else "test" if summary.failures else "unknown"
        run.category = cause(attempt.text) or usual  # type: ignore[assignment]
    return run


def _solve(
    plan: Plan,
    attempts: list[Attempt],
    summaries: list[Summary],
    markers: list[Marker],
    text: str,
    exit_code: int | None,
    finished: bool,
) -> dict[Node, int]:
    """Try the facts with everything that the output suggests, then with less, until they agree."""
    if plan.tree is None:
        return {}
    overall = EITHER if exit_code is None else OK if exit_code == 0 else FAIL
    if len(plan.steps) == 1 and plan.tree is plan.steps[0].node:
        return {plan.tree: overall}
    pairs = list(zip(attempts, summaries, strict=True))
    proven = [
        attempt for attempt, summary in pairs if summary.passed and _pass_in_output(attempt, summary, OK, finished)
    ]
    for trust in ("passes", "failures", "statuses"):
        facts = _facts(plan, markers, text, exit_code, lenient=trust == "statuses")
        for attempt, summary in pairs if trust != "statuses" else ():
            node = attempt.step.node
            heard = summary.failures or summary.passed
            if heard and not attempt.crowded:
                facts.ran.add(node)
                if summary.failures and not attempt.found.lenient:
                    facts.limit(node, FAIL)
                elif trust == "passes" and attempt in proven:
                    facts.limit(node, OK)
        if (endings := solve(plan.tree, facts, overall)) is not None:
            return endings
    return {}


def _facts(plan: Plan, markers: list[Marker], text: str, exit_code: int | None, *, lenient: bool) -> Facts:
    facts = Facts()
    setup_failed = (exit_code != 0 and "o such" in text and _SETUP_ERROR.search(text)) or (
        exit_code != 0 and "cd: " in text
    )
    piped = {stage for step in plan.steps for stage in step.pipe}
    exits = [step for step in plan.steps if step.name == "exit"]
    for step in plan.steps:
        if step.node.inner or step.checks:
            continue
        if step.name == "false":
            facts.limit(step.node, FAIL)
        elif (step.name in _RELIABLE and not setup_failed) or (step.name in _RELIABLE_FILTERS and step.node in piped):
            facts.limit(step.node, OK)
    # `check; status=$?; ...; exit $status` hands the check's status on.
    if (
        len(exits) == 1
        and exits[0] is plan.steps[-1]
        and exit_code is not None
        and (passed_on := next(iter(exits[0].statuses), None))
    ):
        facts.limit(passed_on, OK if exit_code == 0 else FAIL)
    for marker in markers:
        if not lenient or marker.statuses:
            facts.ran.add(marker.step.node)
        for node, code in marker.statuses:
            facts.limit(node, OK if code == 0 else FAIL)
    return facts


def _settle_disputes(attempts: list[Attempt], summaries: list[Summary], endings: dict[Node, int]) -> bool:
    """Give each disputed failure to the only check that can have failed, or to the earliest for a compiler's."""
    settled = False
    for hit in dict.fromkeys(hit for attempt in attempts for hit in attempt.disputed):
        rivals = [at for at, attempt in enumerate(attempts) if hit in attempt.disputed]
        able = [at for at in rivals if endings.get(attempts[at].step.node, FAIL) & FAIL]
        already = [at for at in able if summaries[at].failures]
        if already or len(able) == 1 or (able and FORMATS[hit.format].kind == "build"):
            owner = (already or able)[0]
            attempts[owner].hits.append(hit)
            for at in rivals:
                attempts[at].disputed.remove(hit)
            settled = True
    if settled:
        summaries[:] = [summarise(sorted(attempt.hits, key=lambda hit: hit.at)) for attempt in attempts]
    return settled


def _verdict(attempt: Attempt, summary: Summary, ending: int, code: int | None, finished: bool) -> tuple[Verdict, str]:
    found, text = attempt.found, attempt.text
    is_test = found.scope.kind == "test"
    if attempt.step.background:
        return "unknown", "it was sent to the background"
    if ending == SKIPPED:
        return "unknown", "it never ran: an earlier command decided otherwise"
    if code is not None and (code in _KILLED or code < 0) and ending != OK and not summary.counts:
        return "unknown", f"it was stopped before its end (exit status {code})"
    if is_test and summary.empty and not summary.failures:
        return "unknown", "no tests ran"
    if ending == OK and not found.lenient:
        if any(hit.counts for hit in summary.failures) and not summary.passed and not attempt.crowded:
            return "unknown", f"it exited 0, yet printed `{summary.failures[-1].line}`"
        by_output = attempt.step.pipe and not summary.failures and _pass_in_output(attempt, summary, ending, finished)
        return "passed", by_output or "its exit status was 0"
    own_failures = [hit for hit in summary.failures if FORMATS[hit.format].kind]
    if not (own_failures or summary.passed) and (line := not_started(text)):
        return "unknown", f"it did not start: {line}"
    if summary.failures and (not attempt.crowded or ending == FAIL):
        telling = [hit for hit in own_failures if hit.counts] or own_failures or summary.failures
        return "failed", f"it printed `{telling[-1].line.strip('= ')[:120]}`"
    if ending == FAIL:
        if code in _NOT_RUN or (found.scope.tool == "pytest" and code in (4, 5)):
            return "unknown", f"it did not start, or found nothing to run (exit status {code})"
        return "failed", "its exit status was not 0"
    if why := _pass_in_output(attempt, summary, ending, finished):
        return "passed", why
    if ending & SKIPPED and not summary.passed:
        return "unknown", "it may never have run"
    if code is None:
        return "unknown", "there is no exit status, and the output does not show how it ended"
    return "unknown", "the exit status belongs to another command, and the output does not show how it ended"


def _pass_in_output(attempt: Attempt, summary: Summary, ending: int, finished: bool) -> str:
    """Why the output proves a pass, given that it shows no failure; "" if it does not."""
    found, view, text = attempt.found, attempt.view, attempt.text
    if attempt.disputed or attempt.crowded:
        return ""
    whole = view.reaches_end(text)
    if last := summary.passed:
        printed = f"it printed `{last.line.strip('= ')[:120]}`"
        form = FORMATS[last.format]
        if found.scope.task:
            # One tool's pass is the task's only if nothing could have gone wrong after it.
            after = text[last.at + len(last.line) :]
            relevant = form.kind in (None, found.scope.kind) or found.announces
            heard = view.errors and (
                not view.greps or (form.kind == "test" and not form.failure) or view.lets_through(form.failure)
            )
            quiet_after = (found.announces and not view.greps) or not _TROUBLE.search(after)
            closing = found.announces or len(after) < _LAST_LINES_CHARS
            return (
                printed
                if relevant and whole and heard and quiet_after and closing and (finished or form.kind is None)
                else ""
            )
        if not form.failure:
            return printed
        one_part = len(found.scope.targets) == 1 and found.scope.targets[0].endswith("*")
        if one_part or (whole and view.lets_through(form.failure) and (finished or last.counts)):
            return printed
        return ""
    if ending & SKIPPED or not (finished and whole and view.errors):
        return ""
    if found.quiet and not view.greps and (_NO_OUTPUT.fullmatch(text) or _lists_nothing(attempt, ending)):
        return "it printed nothing, and it always prints when it fails"
    if found.scope.tool == "go test" and view.greps and all(grep.inverted for grep in view.greps):
        calm = text.count("\n") < SHORT_OUTPUT and not _TROUBLE.search(text) and not attempt.hits
        if calm and view.lets_through("FAIL") and attempt.step.stderr:
            return "no failure was left after its passing lines were filtered out"
    if found.announces and found.scope.kind != "test" and not view.greps and text.strip() and not _TROUBLE.search(text):
        return "the task ran to its end, and its runner always says when one fails"
    return ""


def _lists_nothing(attempt: Attempt, ending: int) -> bool:
    """`gofmt -l` exits 0 either way. If it did, and no line is a file's name, it found nothing."""
    return "gofmt" in attempt.found.formats and ending == OK
