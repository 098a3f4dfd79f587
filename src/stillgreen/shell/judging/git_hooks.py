"""Checks that a git hook ran inside `git commit` or `git push`, known only from what it printed.

A hook's check is named by a task runner's banner, by a hook manager's line, or failing both by the format of its
output. It has no exit status, but git goes on only if every hook succeeds. So a check passes if it printed no failure
and git went through, or if its own summary is final.
"""

import re

from msgspec.structs import replace

from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CheckRun
from stillgreen.core.settings import Patterns
from stillgreen.shell.judging.attribution import CheckOutput, formats_of
from stillgreen.shell.judging.banners import Banner, included_scopes, read_banners
from stillgreen.shell.judging.output import ends_of, scan
from stillgreen.shell.judging.revealed import may_quote_a_run, reported_runners
from stillgreen.shell.judging.summary import Summary, summarise
from stillgreen.shell.judging.verdicts import Ruling, make_run
from stillgreen.shell.judging.visibility import OutputFilter
from stillgreen.shell.planner import plan
from stillgreen.shell.programs.git import git_verb
from stillgreen.shell.programs.specs import CheckSpec
from stillgreen.shell.programs.task_names import read_task_name
from stillgreen.shell.signals import FORMATS
from stillgreen.shell.steps import Plan, Step, fed_by_pipes
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

#: Git's line for a new commit, or for a branch that was pushed.
_WENT_THROUGH = lazy_pattern(r"\n(?:\[[^\]\n]+ [0-9a-f]{7,}\] | [ +*] ?(?:\[new branch\]|[0-9a-f]{7,}\.\.))")
#: A line of the pre-commit framework, or of lefthook's summary.
_MANAGER_LINE = lazy_pattern(
    r"\n(?:(?P<title>\w.{0,70}?)\.{3,}(?P<result>Passed|Failed)"
    r"|(?P<icon>✔️|🥊) +(?P<job>[\w:-]+)(?: \([\d.]+ seconds\))?)(?=\n)"
)
#: A hook's title that is longer than this is a sentence, and is not read as a task's name.
_MAX_TASK_WORDS = 2
#: An output with none of these shows no check, and is spared the search.
_HINTS = ("$ ", "\n> ", "pass", "Pass", "fail", "Fail", "FAIL", "ok  ", "rror", "issues", "✔️", "🥊")


def hook_runs(outer: Plan, step: Step, text: str, patterns: Patterns) -> list[CheckRun]:
    """Return the runs of the checks that the hooks of `step` ran. `text` is the output of the whole of `outer`."""
    if not contains_any(ends_of(text), _HINTS):
        return []
    went_through = _WENT_THROUGH.search("\n" + text)
    text = _printed_by_hooks(outer, step, text, went_through)
    banners = read_banners(text, step.directory, patterns)
    announced = _from_banners(banners) + _from_manager_lines(step, text, patterns)
    outputs = announced or _from_summaries(step, text)
    own_kinds = {spec.scope.kind for check in outer.checks for spec in check.checks}

    runs: dict[Scope, CheckRun] = {}
    for output in outputs:
        scope = output.spec.scope
        if scope.kind in own_kinds:
            continue  # these lines may be those of a check in the command itself
        summary = summarise([match for match in output.matches if match.line not in outer.command])
        if summary.failures:
            ruling = Ruling("failed", f"in a git hook, it printed {summary.failures[-1].quoted()}")
            runs[scope] = make_run(output, summary, ruling)
        elif scope not in runs and _passed(summary, announced=bool(announced), went_through=bool(went_through)):
            run = make_run(output, summary, Ruling("passed", "a git hook ran it and found no fault"))
            if went_through:
                run.includes = tuple(inner for inner in included_scopes(banners) if inner.tool == scope.tool)
            runs[scope] = run
    return list(runs.values())


def _passed(summary: Summary, *, announced: bool, went_through: bool) -> bool:
    """Say whether a hook's check that printed no failure passed."""
    if summary.empty:
        return False
    if summary.passed is None:
        return announced and went_through
    # If a later hook stopped the commit, only a pass that speaks for the whole check stands.
    name = summary.passed.format
    return went_through or name == "pre-commit" or not FORMATS[name].reports_by_part


def _printed_by_hooks(outer: Plan, step: Step, text: str, went_through: re.Match[str] | None) -> str:
    """Return the part of the output that may be the hooks'. A log or a file that is printed may quote a run."""
    piped = fed_by_pipes(outer.steps)
    printers = [other for other in outer.steps if may_quote_a_run(other, piped)]
    if not printers:
        return text
    if went_through and outer.steps.index(step) < outer.steps.index(printers[0]):
        return text[: went_through.start()] + "\n"
    return ""


def _from_banners(banners: list[Banner]) -> list[CheckOutput]:
    outputs = []
    for banner in banners:
        steps = banner.plan.checks
        # The task runner's own word of failure cannot say which of several commands failed.
        task_runner_formats = {"npm", "mise"} if len(steps) == 1 else set()
        for step in steps:
            spec = step.checks[0]
            formats = formats_of(spec, banner.section) | task_runner_formats
            outputs.append(_scanned(step, spec, banner.section, formats))
    return outputs


def _from_manager_lines(step: Step, text: str, patterns: Patterns) -> list[CheckOutput]:
    """Read the line that a hook manager prints for each hook."""
    outputs = []
    for line in _MANAGER_LINE.finditer("\n" + text):
        name = line["title"] or line["job"]
        scope = _scope_of_hook(name, step.directory, patterns)
        if scope is None:
            continue
        if scope.kind != "test":  # linters there see only the staged files
            scope = replace(scope, filters=("staged",))
        # Either manager's line is respelled as pre-commit's, so that one format reads both.
        passed = line["result"] == "Passed" or line["icon"] == "✔️"
        respelled = f"{name}...{'Passed' if passed else 'Failed'}\n"
        labelled = replace(step, shown=f"{name} (git hook)")
        outputs.append(_scanned(labelled, CheckSpec(scope, frozenset()), respelled, frozenset({"pre-commit"})))
    return outputs


def _scope_of_hook(name: str, directory: str, patterns: Patterns) -> Scope | None:
    """Read a hook's name as a command, or else as a task. Return None if it is no check."""
    command = name.lower().partition(" (")[0]
    if steps := plan(command, directory, patterns).checks:
        return steps[0].checks[0].scope
    kind = read_task_name(name).kind if len(name.split()) <= _MAX_TASK_WORDS else None
    return Scope(kind, f"hook {name}", directory) if kind else None


def _from_summaries(step: Step, text: str) -> list[CheckOutput]:
    outputs = []
    for runner in reported_runners(text, step.directory):
        labelled = replace(runner.step, shown=f"{runner.step.shown} (git hook)")
        spec = runner.spec
        if spec.scope.kind == "test" and git_verb(step.words) == "commit":  # such a hook seldom runs them all
            spec = replace(spec, scope=replace(spec.scope, filters=("staged",)))
        outputs.append(_scanned(labelled, spec, text, frozenset({runner.format})))
    return outputs


def _scanned(step: Step, spec: CheckSpec, text: str, formats: frozenset[str]) -> CheckOutput:
    return CheckOutput(step=step, spec=spec, filter=OutputFilter(), text=text, matches=scan(text, formats))
