"""The checks that only the output reveals: a runner's summary, printed by an entry point such as `make ci`.

Each runner is judged by itself, as if the entry point were a call of it alone. The status of the whole then needs care
in one direction: a failure is a runner's only if that runner printed one.
"""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell.entry_points import EntryPoint, entry_scope, is_guess, shown_call
from stillgreen.shell.judging.attribution import formats_of
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.output import SignalMatch, ends_of, scan
from stillgreen.shell.judging.verdicts import decide
from stillgreen.shell.planner import plan
from stillgreen.shell.programs.git import git_verb
from stillgreen.shell.programs.specs import CheckSpec
from stillgreen.shell.signals import COMMANDS, FORMATS
from stillgreen.shell.steps import Plan, Step, fed_by_pipes
from stillgreen.shell.tree import Node
from stillgreen.util.paths import resolve

_ANY_RUNNER = frozenset(COMMANDS)
_TEST_RUNNERS = frozenset(name for name in COMMANDS if FORMATS[name].kind in ("test", None))
_PRINTERS = frozenset("cat bat head tail sed awk grep rg jq gh glab curl wget ssh journalctl tmux less zcat".split())


class ReportedRunner(Struct, frozen=True):
    """A runner whose summary is in an output."""

    #: The name of its format.
    format: str
    #: Its plain call, which stands for one whose words were not seen.
    step: Step

    @property
    def spec(self) -> CheckSpec:
        """Return the check of its plain call."""
        return self.step.checks[0]


def reported_runners(text: str, directory: str, telling: frozenset[str] = _ANY_RUNNER) -> list[ReportedRunner]:
    """Return the runners that sum up a run in `text`, in the order in which they did.

    All of a long text is searched only if one of the formats in `telling` sums up a run near one of its ends.
    """
    if not any(map(_shows_a_run, scan(ends_of(text) + "\n", telling))):
        return []
    names = dict.fromkeys(match.format for match in scan(text, _ANY_RUNNER) if _shows_a_run(match))
    # Several runners share a line such as that of a coverage gate. It is no sign of a second runner.
    lines = {name: {match.at for match in scan(text, frozenset({name})) if _shows_a_run(match)} for name in names}
    for name in sorted(names, key=lambda name: len(lines[name])):
        if any(lines[name] <= others for other, others in lines.items() if other != name):
            del lines[name]
    return [_reported_runner(name, directory) for name in lines]


def _shows_a_run(match: SignalMatch) -> bool:
    if FORMATS[match.format].kind is None:  # a build tool's last line does not say that it ran tests
        return match.counts is not None or "ran" in match.groups
    # tsc and bats print a summary only to a terminal.
    return match.sums_up or (match.meaning == "failed" and match.format in ("tsc", "tap"))


@lru_cache(64)
def _reported_runner(name: str, directory: str) -> ReportedRunner:
    return ReportedRunner(name, plan(COMMANDS[name], directory, Patterns()).checks[0])


def may_quote_a_run(step: Step, piped: set[Node]) -> bool:
    """Say whether a step prints a file or a log, which may hold the summary of some other run."""
    if step.stdout or step.node in piped or "--oneline" in step.words or step.words[1:3] == ["pr", "create"]:
        return False
    return step.name in _PRINTERS or "logs" in step.words[1:3] or git_verb(step.words) in ("log", "show", "diff")


def revealed_runs(whole: Plan, entries: dict[Step, EntryPoint], observation: Observation) -> dict[Step, list[CheckRun]]:
    """Return a run for each runner that one of a command's entry points is seen to have run."""
    step = _likeliest(entries)
    if step is None:
        return {}
    text = observation.output
    runners = reported_runners(text, step.directory, _telling_formats(step))
    if not runners or _may_be_quoted(whole, step):
        return {}
    others = [spec for other in whole.checks if other is not step for spec in other.checks]
    runners = [runner for runner in runners if not any(runner.format in formats_of(spec, text) for spec in others)]
    lines = {runner.format: scan(text, frozenset({runner.format})) for runner in runners}

    runs = []
    for runner in _beyond_the_name(runners, step):
        is_echoed = all(match.line in whole.command for match in lines[runner.format])
        if not is_echoed and (run := _run_of(runner, whole, step, entries[step], observation, lines)):
            runs.append(run)
    return {step: runs} if runs else {}


def judged_as(whole: Plan, step: Step, checks: list[CheckSpec], observation: Observation) -> list[CheckRun]:
    """Return the runs that a step has if `checks` are all that it runs."""
    stand_in = replace(step, checks=checks, shown=shown_call(step))
    steps = [stand_in if each is step else each for each in whole.steps if each.within is not step.node]
    checking = [each for each in steps if each.checks]
    runs = decide(replace(whole, steps=steps, checks=checking), observation).runs
    first = sum(len(each.checks) for each in checking[: checking.index(stand_in)])
    return runs[first : first + len(checks)]


def _likeliest(entries: dict[Step, EntryPoint]) -> Step | None:
    """Return the one entry point that can have run a runner, or else the one that is named as a gate is."""
    steps = [
        step for step, entry in entries.items() if not (step.is_followed or step.background or entry.may_print_a_log)
    ]
    if len(steps) > 1:
        steps = [step for step in steps if not (entries[step].suite or step.checks)]
    return steps[0] if len(steps) == 1 else None


def _telling_formats(step: Step) -> frozenset[str]:
    """Return the formats of which one must be seen before a step can be found to run more than its name says."""
    if not step.checks or any(is_guess(spec.scope) for spec in step.checks):
        return _ANY_RUNNER
    is_test = any(spec.scope.kind == "test" for spec in step.checks)
    return _ANY_RUNNER - _TEST_RUNNERS if is_test else _TEST_RUNNERS


def _may_be_quoted(whole: Plan, step: Step) -> bool:
    """Say whether the summaries in the output may have come from a file, through a neighbour or the step itself."""
    piped = fed_by_pipes(whole.steps)
    if step.node in piped or any(operator == "<" for operator, _ in step.node.redirects):
        return True
    for other in whole.steps:
        prints_its_log = bool(other.words) and resolve(other.directory, other.words[-1]) == step.stdout
        if may_quote_a_run(other, piped) and not prints_its_log:
            return True
    return False


def _beyond_the_name(runners: list[ReportedRunner], step: Step) -> list[ReportedRunner]:
    """Leave out the runners that the check in a task's name stands for, as `build` does for a compiler's errors."""
    if not step.checks:
        return runners
    seen = {runner.spec.scope.kind for runner in runners}
    if len(seen) < 2 and "test" not in seen:
        return []
    named = {spec.scope.kind for spec in step.checks if not is_guess(spec.scope)}
    if named & {"lint", "build"}:
        named.add("typecheck")
    return [runner for runner in runners if runner.spec.scope.kind not in named]


def _run_of(
    runner: ReportedRunner,
    whole: Plan,
    step: Step,
    entry: EntryPoint,
    observation: Observation,
    lines: dict[str, list[SignalMatch]],
) -> CheckRun | None:
    plain = runner.spec.scope
    scope = entry_scope(step, entry, plain.check_kind)
    if scope is None:
        return None
    scope = replace(scope, tool=f"{entry.name} ({runner.format})", language=plain.language)
    own = lines[runner.format]
    printed_failure = any(match.meaning == "failed" for match in own)
    # A linter's own 0 would overrule what it printed, but this 0 is not its own.
    lenient = printed_failure and plain.kind != "test"
    # As a task, it would be given the lines of every runner.
    spec = CheckSpec(replace(scope, task=False), frozenset({runner.format}), lenient=lenient)
    (run,) = judged_as(whole, step, [spec], observation)

    if run.verdict != "passed" and not printed_failure:
        if _was_over_before_a_failure(runner.format, lines):
            text = observation.output
            up_to_its_end = Observation(text[: text.find("\n", own[-1].at) + 1], exit_code=0)
            (run,) = judged_as(replace(whole, tree=None), step, [spec], up_to_its_end)
        elif run.verdict == "failed":
            why = f"`{run.command}` failed, but {runner.format} printed no failure"
            run = CheckRun(run.scope, run.command, "unknown", why, run.counts)
    run.scope = replace(run.scope, task=True)
    return run


def _was_over_before_a_failure(name: str, lines: dict[str, list[SignalMatch]]) -> bool:
    """Say whether a runner had its last word before another printed a failure, which explains that of the whole."""
    if FORMATS[name].reports_by_part:
        return False
    end = lines[name][-1].at
    return any(match.meaning == "failed" and match.at > end for matches in lines.values() for match in matches)
