"""When output alone proves a pass. The absence of a failure counts only if a failure would have shown.

There are two kinds of proof: a summary that could not stand beside a hidden failure, and the silence of a check that
always speaks when it fails. Neither is tried if any line of failure may be the check's, or if its lines may be
another run's. No proof means unknown, and never failed.
"""

import re

from msgspec import Struct

from stillgreen.shell.host_text import NO_OUTPUT_NOTICES
from stillgreen.shell.judging.attribution import CheckOutput
from stillgreen.shell.judging.output import SignalMatch
from stillgreen.shell.judging.status import OK, SKIPPED, Endings
from stillgreen.shell.judging.summary import Summary
from stillgreen.shell.judging.visibility import SHORT_OUTPUT_LINES
from stillgreen.shell.signals import FORMATS, Format

_TASK_RUNNER_LINE = r"[$>] .*|\[[\w:.-]+\] (?:\$|Finished in) .*|Finished in [\d.]+\w+"
_TASK_STARTED = re.compile(rf"^(?:{_TASK_RUNNER_LINE})", re.MULTILINE)
_HOST_NOTICE = "|".join(map(re.escape, NO_OUTPUT_NOTICES))
_NO_OUTPUT = re.compile(rf"(?:\s+|{_HOST_NOTICE}|go: downloading .*|{_TASK_RUNNER_LINE})*+")
#: A word of trouble that is not part of a name or a path, and is not counted as zero.
_TROUBLE = re.compile(
    r"(?i)(?<![\w/-])(?<!\b0 )(?<!\bno )"
    r"(?:errors?|fail\w*|fatal|panic|killed|terminated|aborted|timed out)(?![\w/.-]\w|:? +0\b)"
)

#: How much of what follows a summary is searched for trouble.
_MAX_AFTER_CHARS = 5000
#: A summary with less than this after it is among the last lines.
_LAST_LINES_CHARS = 600
#: Linters end on blank lines, which may be all that a shorter `tail` keeps.
_MIN_TAIL_LINES = 3


class PassProof(Struct, frozen=True):
    """Evidence in the output that a check passed."""

    why: str


def prove_pass(output: CheckOutput, summary: Summary, ending: Endings, *, is_complete: bool) -> PassProof | None:
    """Return what proves from its output that a check passed, or None if nothing does.

    `is_complete` says that the whole call is over, and that the end of its output is on record.
    """
    if output.disputed or output.crowded or summary.failures:
        return None
    finished = is_complete and not output.step.timed
    if summary.passed:
        if _summary_is_final(output, summary.passed, finished):
            return PassProof(f"it printed {summary.passed.quoted(trim='= ')}")
        return None
    surely_ran = not ending & SKIPPED
    if surely_ran and finished and _last_words_would_show(output):
        return _proof_by_silence(output, exited_0=ending == OK)
    return None


def _summary_is_final(output: CheckOutput, passed: SignalMatch, finished: bool) -> bool:
    """Say whether a passing line speaks for the whole check."""
    spec = output.spec
    form = FORMATS[passed.format]
    if _may_hide_failure(output, form):
        return False
    line_end = passed.at + len(passed.line)
    after = output.text[line_end : line_end + _MAX_AFTER_CHARS]
    after_is_its_own = output.printed_last or (spec.scope.task and not spec.announces)
    if after_is_its_own and _TROUBLE.search(after):
        return False
    if spec.scope.task and form.kind:
        return finished and _speaks_for_task(output, form, after)
    if form.reports_by_part:
        return _shows_every_part(output, passed, finished)
    return True


def _may_hide_failure(output: CheckOutput, form: Format) -> bool:
    """Say whether the filters could keep a passing line of this format while they drop a failing one."""
    output_filter = output.filter
    has_rounds = output.spec.repeats or output.step.looped
    if has_rounds and (output_filter.tail is not None or output_filter.head is not None):
        return True
    if form.failure and not (output_filter.shows_errors and output_filter.lets_through(form.failure)):
        return True
    return not output_filter.keeps_last(form.reach)


def _speaks_for_task(output: CheckOutput, form: Format, after: str) -> bool:
    """Say whether one tool's pass is its task's, which it is only if nothing could have gone wrong after it."""
    spec = output.spec
    output_filter = output.filter
    fits_task = form.kind == spec.scope.kind or (spec.announces and spec.scope.kind != "test")
    trouble_would_show = output_filter.shows_errors and (not output_filter.greps or form.kind == "test")
    nothing_failed_later = spec.announces or len(after) < _LAST_LINES_CHARS
    return fits_task and trouble_would_show and nothing_failed_later and output_filter.reaches_end(output.text)


def _shows_every_part(output: CheckOutput, passed: SignalMatch, finished: bool) -> bool:
    """Say whether a runner that reports part by part, as `go test` does, has no part left to report."""
    targets = output.spec.scope.targets
    is_one_package = len(targets) == 1 and targets[0].endswith("*")
    if is_one_package:
        return True
    if not output.filter.reaches_end(output.text):
        return False
    is_task_runners_line = FORMATS[passed.format].kind is None
    is_tally = passed.counts is not None and not output.step.timed
    return finished or is_task_runners_line or is_tally


def _last_words_would_show(output: CheckOutput) -> bool:
    output_filter = output.filter
    if not output_filter.shows_errors:
        return False
    return output_filter.reaches_end(output.text) and output_filter.keeps_last(_MIN_TAIL_LINES)


def _proof_by_silence(output: CheckOutput, *, exited_0: bool) -> PassProof | None:
    spec = output.spec
    text = output.text
    if output.filter.greps:
        if _only_passes_were_dropped(output):
            return PassProof("no failure was left after passing lines were filtered out")
        return None
    # `gofmt -l` exits 0 either way. If it did, and no line is a file's name, it found nothing.
    listed_no_file = "gofmt" in spec.formats and exited_0
    if spec.quiet and (listed_no_file or _NO_OUTPUT.fullmatch(text)):
        return PassProof("it printed nothing, and it always prints when it fails")
    if spec.announces and spec.scope.kind != "test" and _TASK_STARTED.search(text) and not _TROUBLE.search(text):
        return PassProof("the task ran to its end, and its runner always says when one fails")
    return None


def _only_passes_were_dropped(output: CheckOutput) -> bool:
    """Say whether this is `go test 2>&1 | grep -v ok` or its like, and nothing of note is left."""
    if output.spec.scope.tool != "go test" or not output.step.stderr:
        return False
    if output.matches or output.text.count("\n") >= SHORT_OUTPUT_LINES or _TROUBLE.search(output.text):
        return False
    return all(grep.inverted for grep in output.filter.greps) and output.filter.lets_through("FAIL")
