"""Shares out one output among the checks that may have printed it."""

import itertools
from functools import cache

from msgspec import Struct

from stillgreen.core.checks.scope import Kind
from stillgreen.shell.arguments import Found
from stillgreen.shell.markers import Marker
from stillgreen.shell.output import Hit, formats_at_ends, scan
from stillgreen.shell.plan import Plan, Step
from stillgreen.shell.signals import FAINT, FORMATS
from stillgreen.shell.tasks import read_task_name
from stillgreen.shell.visibility import View, view_of

_PRINTERS = frozenset({"cat", "head", "tail", "grep", "rg", "sed", "gh", "ls", "find", "git"})


class Attempt(Struct, eq=False):
    """One check, and the part of the output that may be its own."""

    step: Step
    found: Found
    view: View
    text: str
    #: Other commands printed into `text` as well.
    crowded: bool
    #: Nothing printed into `text` after it.
    last: bool = False
    hits: list[Hit] = []
    #: Failures that are either this check's or another's.
    disputed: list[Hit] = []


def formats_of(found: Found, text: str) -> frozenset[str]:
    scope = found.scope
    if not scope.task:
        return found.formats
    may_test = scope.kind in ("test", "build") or scope.tool.endswith(" check")
    return found.formats | formats_at_ends(text, _task_formats(found.formats, scope.language, may_test))


@cache
def _task_formats(own: frozenset[str], language: str, may_test: bool) -> frozenset[str]:
    """A task may run anything of its language."""
    return own | {
        name
        for name, form in FORMATS.items()
        if form.kind
        and name not in FAINT
        and (may_test or form.kind != "test")
        and (not language or form.language in ("", language))
    }


def attribute(plan: Plan, text: str, markers: list[Marker]) -> list[Attempt]:
    attempts: list[Attempt] = []
    edges = [(-1, 0, 0), *((m.index, m.start, m.end) for m in markers), (len(plan.steps), len(text), 0)]
    for (after, _, start), (before, end, _) in itertools.pairwise(edges):
        steps = plan.steps[after + 1 : before]
        section = text[start:end]
        group = [
            Attempt(
                step,
                found,
                view_of(step, plan),
                section,
                _is_crowded(step, steps),
                steps[-1 - len(step.pipe) :][:1] == [step],
            )
            for step in steps
            for found in step.checks
        ]
        # A failure on stderr shows even when stdout is hidden.
        listeners = [attempt for attempt in group if attempt.view.shown or attempt.view.errors]
        if listeners and section.strip():
            _share(section, listeners, plan.command)
        attempts += group
    return attempts


def _is_crowded(step: Step, steps: list[Step]) -> bool:
    """Whether a neighbour prints a file, which may be the log of some other run."""
    if len(steps) == 1 + len(step.pipe):
        return False
    piped = {stage for other in steps for stage in other.pipe}
    return any(
        other.name in _PRINTERS
        and other.node not in piped
        and not other.stdout
        and not step.stdout
        and _may_print_log(other, step)
        for other in steps
    )


def _may_print_log(other: Step, check: Step) -> bool:
    if any("gofmt" in found.formats for found in check.checks):  # to it, any list of files looks like a failure
        return other.name in ("ls", "find", "grep", "rg") or "--name-only" in other.words
    return "--log" in " ".join(other.words) or any(
        word.endswith((".log", ".out", ".txt", ".output")) for word in other.words
    )


def _share(section: str, attempts: list[Attempt], command: str) -> None:
    formats = [formats_of(attempt.found, section) for attempt in attempts]
    contested: dict[tuple[Attempt, ...], list[Hit]] = {}
    hits = scan(section, formats[0] if len(formats) == 1 else frozenset().union(*formats))
    hits = [hit for hit in hits if len(hit.line) <= 8 or hit.line not in command]  # or the command wrote it itself
    if len(attempts) == 1 and attempts[0].view.shown:
        attempts[0].hits = hits
        return
    for hit in hits:
        owners = [a for a, own in zip(attempts, formats, strict=True) if hit.format in own]
        if hit.meaning != "failed":
            owners = [attempt for attempt in owners if attempt.view.shown]
        if len(owners) > 1:
            owners = _likeliest(hit, owners)
        if len(owners) == 1:
            owners[0].hits.append(hit)
        elif owners:
            contested.setdefault(tuple(owners), []).append(hit)
    for rivals, shared in contested.items():
        _divide(rivals, shared)
    for attempt in attempts if contested else ():
        attempt.hits.sort(key=lambda hit: hit.at)


def _likeliest(hit: Hit, owners: list[Attempt]) -> list[Attempt]:
    kind: Kind | None = FORMATS[hit.format].kind
    if task := hit.groups.get("task"):
        name = read_task_name(task)
        same = [a for a in owners if a.found.scope.kind == name.kind and a.found.scope.suite in ("", name.suite)]
        return same or owners
    kind = kind or ("test" if hit.counts or "name" in hit.groups else None)
    if kind == "build":  # a compiler's errors stop a test run or a linter just as well
        return owners
    return [attempt for attempt in owners if attempt.found.scope.kind == kind] or owners


def _divide(rivals: tuple[Attempt, ...], hits: list[Hit]) -> None:
    """Lines that several checks print alike, such as two runs of one runner."""
    endings = [
        hit for hit in hits if hit.meaning in ("passed", "empty") or (hit.meaning == "failed" and _ends_run(hit))
    ]
    places = sorted({hit.at for hit in endings})
    if len(places) == len(rivals):
        for hit in hits:
            rivals[min(sum(hit.at > place for place in places), len(rivals) - 1)].hits.append(hit)
        return
    failures = [hit for hit in hits if hit.meaning == "failed"]
    for attempt in rivals:
        attempt.disputed += failures
        if not failures and len(places) > len(rivals):
            attempt.hits += [Hit(hit.at, hit.format, hit.meaning, hit.line, {}, None) for hit in hits]


def _ends_run(hit: Hit) -> bool:
    return hit.counts is not None or hit.line.startswith(("FAIL\t", "Found "))
