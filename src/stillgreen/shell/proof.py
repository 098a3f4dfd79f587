"""When output alone proves a pass. The absence of a failure counts only if a failure would have shown."""

import re

from stillgreen.shell.attribution import Attempt
from stillgreen.shell.output import Hit, Summary
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.visibility import SHORT_OUTPUT

_BANNER = r"[$>] .*|\[[\w:.-]+\] (?:\$|Finished in) .*|Finished in [\d.]+\w+"
_NO_OUTPUT = re.compile(rf"(?:\s+|\(Bash completed with no output\)|\(no output\)|go: downloading .*|{_BANNER})*+")
_TASK_STARTED = re.compile(rf"^(?:{_BANNER})", re.MULTILINE)
_TROUBLE = re.compile(
    r"(?i)(?<![\w/-])(?<!\b0 )(?<!\bno )"
    r"(?:errors?|fail\w*|fatal|panic|killed|terminated|aborted|timed out)(?![\w/.-]\w|:? +0\b)"
)
_LAST_LINES_CHARS = 600
# Linters end on blank lines, which may be all that a shorter `tail` keeps.
_MIN_TAIL = 3


def pass_proved(attempt: Attempt, summary: Summary, *, ran: bool, exited_0: bool, finished: bool) -> str:
    """Why the output proves a pass; "" if it does not. `finished`: the whole call is over, and on record."""
    if attempt.disputed or attempt.crowded or summary.failures:
        return ""
    finished = finished and not attempt.step.timed
    if summary.passed:
        return _by_summary(attempt, summary.passed, finished)
    view = attempt.view
    if ran and finished and view.errors and view.reaches_end(attempt.text) and (view.tail or _MIN_TAIL) >= _MIN_TAIL:
        return _by_silence(attempt, exited_0)
    return ""


def _by_summary(attempt: Attempt, last: Hit, finished: bool) -> str:
    found, view, form = attempt.found, attempt.view, FORMATS[last.format]
    after = attempt.text[last.at + len(last.line) :][:5000]
    if (found.repeats or attempt.step.looped) and (view.tail is not None or view.head is not None):
        return ""
    if form.failure and not (view.errors and view.lets_through(form.failure)):
        return ""
    if (view.tail or form.reach) < form.reach:
        return ""
    if (attempt.last or (found.scope.task and not found.announces)) and _TROUBLE.search(after):
        return ""
    whole = view.reaches_end(attempt.text)
    if found.scope.task and form.kind:
        # One tool's pass is the task's only if nothing could have gone wrong after it.
        fitting = form.kind == found.scope.kind or (found.announces and found.scope.kind != "test")
        heard = view.errors and (not view.greps or form.kind == "test")
        proved = fitting and heard and whole and finished and (found.announces or len(after) < _LAST_LINES_CHARS)
    elif form.failure and not form.reach:
        one_package = len(found.scope.targets) == 1 and found.scope.targets[0].endswith("*")
        proved = one_package or (
            whole and (finished or form.kind is None or bool(last.counts and not attempt.step.timed))
        )
    else:
        proved = True
    return f"it printed `{last.line.strip('= ')[:120]}`" if proved else ""


def _by_silence(attempt: Attempt, exited_0: bool) -> str:
    found, view, text = attempt.found, attempt.view, attempt.text
    if view.greps:
        filtered = found.scope.tool == "go test" and attempt.step.stderr and all(g.inverted for g in view.greps)
        calm = text.count("\n") < SHORT_OUTPUT and not _TROUBLE.search(text) and not attempt.hits
        return (
            "no failure was left after passing lines were filtered out"
            if filtered and calm and view.lets_through("FAIL")
            else ""
        )
    # `gofmt -l` exits 0 either way. If it did, and no line is a file's name, it found nothing.
    if found.quiet and (_NO_OUTPUT.fullmatch(text) or ("gofmt" in found.formats and exited_0)):
        return "it printed nothing, and it always prints when it fails"
    if found.announces and found.scope.kind != "test" and _TASK_STARTED.search(text) and not _TROUBLE.search(text):
        return "the task ran to its end, and its runner always says when one fails"
    return ""
