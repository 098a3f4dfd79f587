"""When output alone proves a pass. The absence of a failure counts only if a failure would have shown.

There are two kinds of proof: a summary that could not stand beside a hidden failure, and the silence of a check that
always speaks when it fails. Neither is tried if any line of failure may be the check's, or if its lines may be
another run's. No proof means unknown, and never failed.
"""

import re

from msgspec import Struct

from stillgreen.shell.host_text import HOST_NOTES, NO_OUTPUT_NOTICES
from stillgreen.shell.judging.attribution import CheckOutput
from stillgreen.shell.judging.gates import gate_may_be_hidden
from stillgreen.shell.judging.output import SignalMatch, compiled
from stillgreen.shell.judging.status import OK, SKIPPED, Endings
from stillgreen.shell.judging.summary import Summary, has_one_pass
from stillgreen.shell.signals import FORMATS, Format
from stillgreen.util.patterns import lazy_pattern

_TASK_RUNNER_LINE = r"[$>] .*|\[[\w:.-]+\] (?:\$|Finished in) .*|Finished in [\d.]+\w+"
_TASK_STARTED = lazy_pattern(rf"^(?:{_TASK_RUNNER_LINE})", re.MULTILINE)
_HOST_NOTICE = "|".join([*map(re.escape, NO_OUTPUT_NOTICES), *(f"{note}.*" for note in HOST_NOTES)])
_NO_OUTPUT = lazy_pattern(rf"(?:\s+|{_HOST_NOTICE}|go: downloading .*|{_TASK_RUNNER_LINE})*+")
#: A word of trouble that is not part of a name or a path, and is not counted as zero.
_TROUBLE = lazy_pattern(
    r"(?i)(?<![\w/-])(?<!\b0 )(?<!\bno )"
    r"(?:errors?|fail\w*|fatal|panic|killed|terminated|aborted|timed out)(?![\w/.-]\w|:? +0\b)"
)
#: A line that begins more work. Behind `head`, it shows that the output was cut even where the count of lines does not.
_MORE_BEGUN = r"\n(?:> \S+@\S+ |=== RUN | *Compiling )"

#: How much of what follows a summary is searched for trouble.
_MAX_AFTER_CHARS = 5000
#: A summary with less than this after it is among the last lines.
_LAST_LINES_CHARS = 600
#: Linters end on blank lines, which may be all that a shorter `tail` keeps.
_MIN_TAIL_LINES = 3
#: Where passing lines are filtered out, more lines than this are not nothing.
_MAX_LEFT_LINES = 20
#: Lines with these meanings leave the output unable to prove a pass.
_UNSETTLING = frozenset({"doubt", "misused", "stopped"})


class PassProof(Struct, frozen=True):
    """Evidence in the output that a check passed."""

    why: str


def prove_pass(output: CheckOutput, summary: Summary, ending: Endings, *, is_complete: bool) -> PassProof | None:
    """Return what proves from its output that a check passed, or None if nothing does.

    `is_complete` says that the whole call is over, and that the end of its output is on record.
    """
    if output.disputed or output.crowded or summary.failures:
        return None
    if summary.meanings & _UNSETTLING or gate_may_be_hidden(output) or shows_only_skips(output):
        return None
    finished = is_complete and not output.step.timed
    if summary.passed:
        if _summary_is_final(output, summary.passed, finished):
            return PassProof(f"it printed {summary.passed.quoted(trim='= ')}")
        return None
    if finished and (last := _last_word(output)):
        return PassProof(f"it ended on {last.quoted(trim='.sxX ')}, where a failure would have printed more")
    surely_ran = not ending & SKIPPED
    if surely_ran and finished and _last_words_would_show(output):
        return _proof_by_silence(output, exited_0=ending == OK)
    return None


def shows_only_skips(output: CheckOutput) -> bool:
    """Say whether tests are seen to be skipped, and none to pass."""
    skipped = next((match for match in output.matches if match.meaning == "skipped"), None)
    return skipped is not None and not has_one_pass(skipped.format, output.text)


def _last_word(output: CheckOutput) -> SignalMatch | None:
    """Return the line that proves a pass by being the runner's last, if there is one."""
    last = output.matches[-1] if output.matches else None
    if last is None or last.meaning != "last" or output.spec.repeats or output.step.looped:
        return None
    output_filter = output.filter
    if output_filter.greps or not output_filter.shows_errors or not output_filter.reaches_end(output.text):
        return None
    # A task may go on to other work, of which only some task runners report the failure.
    if output.spec.scope.task and not (output.spec.announces and FORMATS[last.format].kind == output.spec.scope.kind):
        return None
    after = _without_others(output)[output.text.find("\n", last.at) :]
    return last if is_silent(after) else None


def _without_others(output: CheckOutput) -> str:
    """Return a check's text with the summaries of other checks blanked out, so that each line keeps its place."""
    text = output.text
    pieces = []
    kept_from = 0
    for start in sorted({match.at for match in output.others}):
        end = text.find("\n", start)
        pieces += [text[kept_from:start], " " * (end - start)]
        kept_from = end
    return "".join([*pieces, text[kept_from:]])


def _summary_is_final(output: CheckOutput, passed: SignalMatch, finished: bool) -> bool:
    """Say whether a passing line speaks for the whole check."""
    spec = output.spec
    form = FORMATS[passed.format]
    if _is_only_package(output, passed):
        return True
    if _may_hide_failure(output, form):
        return False
    line_end = passed.at + len(passed.line)
    after = output.text[line_end : line_end + _MAX_AFTER_CHARS]
    after_is_its_own = output.printed_last or (spec.scope.task and not spec.announces)
    if after_is_its_own and _TROUBLE.search(after):
        return False
    if output.filter.head is not None and after_is_its_own and compiled(_MORE_BEGUN).search(after):
        return False
    if spec.scope.task and form.kind:
        return finished and _speaks_for_task(output, form, after)
    if form.reports_by_part:
        return _shows_every_part(output, passed, finished, after)
    return True


def _is_only_package(output: CheckOutput, passed: SignalMatch) -> bool:
    """Say whether a line is the `ok` of the one Go package that was asked for, beside which no failure can stand."""
    targets = output.spec.scope.targets
    is_one_package = len(targets) == 1 and targets[0].endswith("*")
    return is_one_package and passed.format == "go-test" and passed.meaning == "passed" and not output.step.looped


def _may_hide_failure(output: CheckOutput, form: Format) -> bool:
    """Say whether the filters could keep a passing line of this format while they drop a failing one."""
    output_filter = output.filter
    has_rounds = output.spec.repeats or output.step.looped
    if has_rounds and (output_filter.tail is not None or output_filter.head is not None):
        return True
    if form.failure and not (output_filter.shows_errors and output_filter.lets_through(form.failure)):
        return True
    if form.reach and not output_filter.reaches_end(output.text):
        return True
    return not output_filter.keeps_last(form.reach)


def _speaks_for_task(output: CheckOutput, form: Format, after: str) -> bool:
    """Say whether one tool's pass is its task's, which it is only if nothing could have gone wrong after it."""
    spec = output.spec
    output_filter = output.filter
    fits_task = form.kind == spec.scope.kind or (spec.announces and spec.scope.kind != "test")
    announcements = [FORMATS[name].failure for name in spec.formats if FORMATS[name].failure]
    keeps_announcement = spec.announces and any(map(output_filter.lets_through, announcements))
    greps_keep_trouble = not output_filter.greps or form.kind == "test" or keeps_announcement
    trouble_would_show = output_filter.shows_errors and greps_keep_trouble
    nothing_failed_later = spec.announces or len(after) < _LAST_LINES_CHARS
    return fits_task and trouble_would_show and nothing_failed_later and output_filter.reaches_end(output.text)


def _shows_every_part(output: CheckOutput, passed: SignalMatch, finished: bool, after: str) -> bool:
    """Say whether a runner that reports part by part, as `go test` does, has no part left to report."""
    if not output.filter.reaches_end(output.text):
        return False
    # A task runner inside another ends with the same line, after which the outer one goes on.
    is_last = len(after) < _LAST_LINES_CHARS and not _TASK_STARTED.search(after)
    is_task_runners_line = FORMATS[passed.format].kind is None and is_last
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
    if spec.quiet and (listed_no_file or _printed_nothing(output)):
        return PassProof("it printed nothing, and it always prints when it fails")
    if spec.announces and spec.scope.kind != "test" and _TASK_STARTED.search(text) and not _TROUBLE.search(text):
        return PassProof("the task ran to its end, and its runner always says when one fails")
    return None


def is_silent(text: str) -> bool:
    """Say whether `text` holds nothing but the notes of a host or a task runner."""
    return _NO_OUTPUT.fullmatch(text) is not None


def _printed_nothing(output: CheckOutput) -> bool:
    """Say whether a check's text is empty, but for lines that other commands printed."""
    text = _without_others(output)
    if is_silent(text):
        return True
    voices = [FORMATS[name].voice for name in output.spec.formats if FORMATS[name].voice]
    # A `tail` may have kept only the detail under a complaint, and with no neighbour any line is the check's own.
    if not voices or output.alone or not output.filter.shows_all(output.text):
        return False
    return not any(compiled(voice).search(text) for voice in voices)


def _only_passes_were_dropped(output: CheckOutput) -> bool:
    """Say whether this is `go test 2>&1 | grep -v ok` or its like, and nothing of note is left."""
    if output.spec.scope.tool != "go test" or not output.step.stderr:
        return False
    if output.spec.scope.names:  # the line that says that none matched begins with "ok" too
        return False
    if output.matches or output.text.count("\n") >= _MAX_LEFT_LINES or _TROUBLE.search(output.text):
        return False
    return all(grep.inverted for grep in output.filter.greps) and output.filter.lets_through("FAIL")
