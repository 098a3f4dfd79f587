"""Shares out one output among the checks that may have printed it.

A command's programs all print into one stream. Markers cut it into sections, and within a section a line goes to the
check whose formats it fits. Three rules keep a check from being credited with another's pass:

- A line goes to one check only if no rival is as likely to have printed it.
- A failure that fits several checks is `disputed` for all of them. Until it is settled, none can pass by its output.
- A check is `crowded` if a neighbour prints what may be an old log. Its lines then prove nothing by themselves.
"""

from functools import cache
from itertools import pairwise
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.shell.judging.markers import Marker
from stillgreen.shell.judging.output import SignalMatch, formats_worth_scanning, scan
from stillgreen.shell.judging.visibility import OutputFilter, filter_of
from stillgreen.shell.programs.specs import CheckSpec
from stillgreen.shell.programs.task_names import read_task_name
from stillgreen.shell.signals import FAINT, FORMATS
from stillgreen.shell.steps import Plan, Step, fed_by_pipes

_PRINTERS = frozenset("cat head tail grep rg sed gh ls find git".split())
_LISTERS = frozenset("ls find grep rg".split())
#: The names under which people save a run's output.
_SAVED_OUTPUT_ENDINGS = (".log", ".out", ".txt", ".output")
#: A line as short as "OK" may stand in the command by chance.
_MAX_CHANCE_CHARS = 8
#: Such a line is on stderr as often as not, so it may be that of a check whose output is hidden.
_FAILING = ("failed", "misused")


class CheckOutput(Struct, eq=False, kw_only=True):
    """One check, and the part of the output that may be its own."""

    step: Step
    spec: CheckSpec
    filter: OutputFilter
    text: str
    #: Another command may have printed the log of some other run into `text`.
    crowded: bool = False
    #: Only the stages of its own pipeline share its section.
    alone: bool = False
    #: Nothing printed into `text` after it.
    printed_last: bool = False
    #: The lines that are its own, in order.
    matches: list[SignalMatch] = []
    #: Failures that are either this check's or another's.
    disputed: list[SignalMatch] = []
    #: The lines of `text` in which other checks sum up runs that did not fail.
    others: list[SignalMatch] = []


def attribute(plan: Plan, text: str, markers: list[Marker]) -> list[CheckOutput]:
    """Return the output of each of the plan's checks, in the plan's order."""
    outputs: list[CheckOutput] = []
    for before, after in pairwise([None, *markers, None]):
        first_step = before.index + 1 if before else 0
        steps = plan.steps[first_step : after.index if after else None]
        start = before.end if before else 0
        section = text[start : after.start if after else None]
        outputs += _attribute_section(plan, steps, section)
    return outputs


def _attribute_section(plan: Plan, steps: list[Step], section: str) -> list[CheckOutput]:
    outputs = [
        CheckOutput(
            step=step,
            spec=spec,
            filter=filter_of(step, plan),
            text=section,
            crowded=_is_crowded(step, steps),
            alone=_is_alone(step, steps),
            printed_last=_prints_last(step, steps),
        )
        for step in steps
        for spec in step.checks
    ]
    # A failure on stderr shows even when stdout is hidden.
    visible = [output for output in outputs if output.filter.shows_output or output.filter.shows_errors]
    if visible and section.strip():
        _share(section, visible, plan.command)
    return outputs


def _prints_last(step: Step, steps: list[Step]) -> bool:
    """Say whether only the stages of a step's own pipeline come after it."""
    last_pipeline = steps[-1 - len(step.pipe) :]
    return last_pipeline[0] is step


def _is_alone(step: Step, steps: list[Step]) -> bool:
    return sum(other.name != "cd" for other in steps) == 1 + len(step.pipe)


def _is_crowded(step: Step, steps: list[Step]) -> bool:
    """Say whether a neighbour prints a file, which may be the log of some other run."""
    if _is_alone(step, steps) or step.stdout:
        return False
    piped = fed_by_pipes(steps)
    printers = [other for other in steps if other.name in _PRINTERS and other.node not in piped and not other.stdout]
    return any(_may_print_log(printer, step) for printer in printers)


def _may_print_log(printer: Step, check: Step) -> bool:
    if any("gofmt" in spec.formats for spec in check.checks):  # to it, any list of files looks like a failure
        return printer.name in _LISTERS or "--name-only" in printer.words
    saved = [word for word in printer.words if "--log" in word or word.endswith(_SAVED_OUTPUT_ENDINGS)]
    # A coverage profile that the check has just written is no old log.
    return any(f"-coverprofile={word}" not in check.words for word in saved)


def formats_of(spec: CheckSpec, text: str) -> frozenset[str]:
    """Return the formats in which a check may have reported in `text`."""
    scope = spec.scope
    if not scope.task:
        return spec.formats
    may_test = scope.kind in ("test", "build") or scope.tool.endswith(" check")
    return spec.formats | formats_worth_scanning(text, _task_formats(spec.formats, scope.language, may_test))


@cache
def _task_formats(own: frozenset[str], language: str, may_test: bool) -> frozenset[str]:
    """Return the formats that a task may print, since it may run anything of its language."""
    names = set(own)
    for name, form in FORMATS.items():
        fits_kind = form.kind is not None and (may_test or form.kind != "test")
        fits_language = not language or form.language in ("", language)
        if fits_kind and fits_language and name not in FAINT:
            names.add(name)
    return frozenset(names)


def _share(section: str, outputs: list[CheckOutput], command: str) -> None:
    """Give each signal in `section` to the check that printed it."""
    formats = {output: formats_of(output.spec, section) for output in outputs}
    all_formats = formats[outputs[0]] if len(outputs) == 1 else frozenset().union(*formats.values())
    # A line that stands in the command may have been written by the command itself, unless it is a check's argument.
    arguments = {word for output in outputs for word in output.step.words if " " not in word}
    matches = [
        match
        for match in scan(section, all_formats)
        if len(match.line) <= _MAX_CHANCE_CHARS or match.line not in command or match.line in arguments
    ]
    if len(outputs) == 1 and outputs[0].filter.shows_output:
        outputs[0].matches = matches
        return

    contested: dict[tuple[CheckOutput, ...], list[SignalMatch]] = {}
    for match in matches:
        owners = [output for output in outputs if match.format in formats[output]]
        if match.meaning not in _FAILING:
            owners = [owner for owner in owners if owner.filter.shows_output]
        if len(owners) > 1:
            owners = _likeliest(match, owners)
        if len(owners) == 1:
            owners[0].matches.append(match)
        elif owners:
            contested.setdefault(tuple(owners), []).append(match)
    for rivals, shared in contested.items():
        _divide(rivals, shared)
    if contested:
        for output in outputs:
            output.matches.sort(key=attrgetter("at"))
    for output in outputs:
        others = (match for other in outputs if other.step is not output.step for match in other.matches)
        output.others = [match for match in others if match.meaning in ("passed", "empty", "clean")]


def _likeliest(match: SignalMatch, owners: list[CheckOutput]) -> list[CheckOutput]:
    """Narrow the checks that can have printed a line to those of the task or the kind that it speaks of."""
    if "task" in match.groups:
        task = read_task_name(match.groups["task"])
        of_its_kind = [owner for owner in owners if owner.spec.scope.kind == task.kind]
        return [owner for owner in of_its_kind if owner.spec.scope.suite in ("", task.suite)] or owners
    kind = FORMATS[match.format].kind
    if kind is None and (match.counts or "name" in match.groups):
        kind = "test"
    if kind == "build":  # a compiler's errors stop a test run or a linter just as well
        return owners
    return [owner for owner in owners if owner.spec.scope.kind == kind] or owners


def _divide(rivals: tuple[CheckOutput, ...], matches: list[SignalMatch]) -> None:
    """Share out lines that several checks print alike, such as two runs of one runner."""
    run_ends = {match.at for match in matches if _ends_run(match)}
    misuses = [match for match in matches if match.meaning == "misused"]
    if len(misuses) >= len(rivals) and not any(match.meaning == "passed" for match in matches):
        for rival in rivals:  # each was turned down alike
            rival.matches += matches
        return
    if len(run_ends) == len(rivals):  # each printed its own ending, in turn
        for match in matches:
            runs_over = sum(match.at > end for end in run_ends)
            rivals[min(runs_over, len(rivals) - 1)].matches.append(match)
        return
    failures = [match for match in matches if match.meaning == "failed"]
    for rival in rivals:
        rival.disputed += failures
        if not failures and len(run_ends) > len(rivals):
            # Nothing failed, so all may share the lines, but not the counts: nobody can say whose those are.
            rival.matches += [replace(match, groups={}, counts=None) for match in matches]


def _ends_run(match: SignalMatch) -> bool:
    if match.meaning == "failed":
        return match.counts is not None or match.line.startswith(("FAIL\t", "Found "))
    return match.meaning in ("passed", "empty") or (match.meaning == "clean" and match.format != "go-test")
