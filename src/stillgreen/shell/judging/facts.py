"""Gathers what a call reveals of how its commands ended, for the solver in `status`.

Output can mislead where an exit status cannot. So when the facts conflict, the output is believed less and less:

1. At first everything is believed.
2. Then a runner's pass shows only that it ran.
3. Then only its failures count.
4. Then only the exit statuses count, with those that were echoed or witnessed.

If even those conflict, nothing is known of any command.
"""

from stillgreen.shell.judging.cases import solve_by_cases
from stillgreen.shell.judging.markers import Marker
from stillgreen.shell.judging.observation import Observation
from stillgreen.shell.judging.output import END_CHARS, compiled
from stillgreen.shell.judging.powershell_errors import shows_powershell_error, shows_syntax_error
from stillgreen.shell.judging.status import EITHER, FAIL, OK, SKIPPED, Endings, Facts, endings_for
from stillgreen.shell.steps import Plan, Step, fed_by_pipes
from stillgreen.shell.tree import Node
from stillgreen.util.patterns import lazy_pattern
from stillgreen.util.text import contains_any

#: Commands that fail only in ways that they would print. The empty name is an assignment's.
_RELIABLE = frozenset(["", *"echo printf true : export set unset sleep cd pushd popd source . mkdir".split()])
#: Commands that do not fail when they read from a pipe.
_RELIABLE_FILTERS = frozenset("head tail cat tee sort uniq wc cut tr nl".split())
#: What each task runner prints as it starts a task.
_BANNERS = {"mise": r"\n\[[\w:.-]+\] \$ ", "npm": r"\n> \S+@\S+ [\w:-]+\n> "}
_SETUP_ERROR_HINTS = ("o such", "denied", "can't cd")
_SETUP_ERROR = lazy_pattern(
    r"(?:cd|pushd|source|mkdir|\.):[^\n]{0,300}(?:[Nn]o such|denied|can't cd)|activate: No such"
)


def endings_of(
    plan: Plan, observation: Observation, markers: list[Marker], reported: dict[Node, Endings]
) -> dict[Node, Endings]:
    """Return what each command may have done. Nothing is known of a command that is left out.

    `reported` holds the checks whose output shows that they ran, with the endings that it allows them.
    """
    if plan.has_powershell and observation.exit_code and shows_syntax_error(observation.output):
        return {step.node: SKIPPED for step in plan.checks}
    if plan.tree is None or (plan.has_powershell and shows_powershell_error(observation.output, plan.command)):
        return {}
    overall = endings_for(observation.exit_code)
    if len(plan.steps) == 1 and plan.tree is plan.steps[0].node:
        return _witnessed_endings(observation) or {plan.tree: overall}

    reported = _announced_tasks(plan, observation.output) | reported
    no_passes = {node: FAIL if endings == FAIL else EITHER for node, endings in reported.items()}
    only_failures = {node: endings for node, endings in reported.items() if endings == FAIL}
    nothing: dict[Node, Endings] = {}
    only_statuses = [marker for marker in markers if marker.statuses]
    beliefs = ((reported, markers), (no_passes, markers), (only_failures, markers), (nothing, only_statuses))
    followers = [step.node for step in plan.steps if step.node.ends_as]
    for believed_checks, believed_markers in beliefs:
        facts = _certain_facts(plan, observation)
        _believe(facts, believed_checks, believed_markers)
        solved = solve_by_cases(plan.tree, facts, overall, followers)
        if solved is not None:
            return solved | _witnessed_endings(observation)
    return {}


def _announced_tasks(plan: Plan, text: str) -> dict[Node, Endings]:
    """Return the task that is seen to have started, if no other command can have printed its banner."""
    tasks = [step for step in plan.checks if step.checks[0].scope.task]
    if len(tasks) != 1 or tasks[0].name not in _BANNERS:
        return {}
    (task,) = tasks
    earlier = plan.steps[: plan.steps.index(task)]
    for step in earlier:
        is_unknown_program = any(change.how == "possible" for change in step.changes)
        if is_unknown_program or step.name == task.name:
            return {}
    return {task.node: EITHER} if compiled(_BANNERS[task.name]).search("\n" + text) else {}


def _believe(facts: Facts, checks: dict[Node, Endings], markers: list[Marker]) -> None:
    for node, endings in checks.items():
        facts.ran.add(node)
        facts.limit(node, endings)
    for marker in markers:
        facts.ran.add(marker.step.node)
        for node, exit_code in marker.statuses:
            facts.limit(node, endings_for(exit_code))


def _certain_facts(plan: Plan, observation: Observation) -> Facts:
    """Return the facts that are never given up."""
    facts = Facts()
    setup_failed = _shows_setup_error(observation.output[:END_CHARS])
    piped = fed_by_pipes(plan.steps)
    for step in plan.steps:
        if step.node.inner or step.checks:
            continue
        if step.name == "false" or (setup_failed and _is_refused_cd(step, plan, observation.output[:END_CHARS])):
            facts.limit(step.node, FAIL)
        elif (step.name in _RELIABLE and not setup_failed) or (step.name in _RELIABLE_FILTERS and step.node in piped):
            facts.limit(step.node, OK)
    for node in _statuses_handed_on(plan):
        facts.limit(node, endings_for(observation.exit_code))
    facts.add_statuses(observation.statuses or {})
    return facts


def _witnessed_endings(observation: Observation) -> dict[Node, Endings]:
    """The solver does not look into a `$(...)` whose status goes nowhere, but a witness does."""
    return {node: endings_for(exit_code) for node, exit_code in (observation.statuses or {}).items()}


def _shows_setup_error(text: str) -> bool:
    return contains_any(text, _SETUP_ERROR_HINTS) and _SETUP_ERROR.search(text) is not None


def _is_refused_cd(step: Step, plan: Plan, text: str) -> bool:
    """Say whether the output begins with bash's or zsh's refusal of this `cd`, which has no twin in the command."""
    if step.name != "cd" or sum(other.words == step.words for other in plan.steps) > 1:
        return False
    first_line = text.lstrip().partition("\n")[0]
    folder = step.words[-1]
    by_zsh = ":cd:" in first_line and first_line.endswith(f"no such file or directory: {folder}")
    return by_zsh or first_line.endswith(f"cd: {folder}: No such file or directory")


def _statuses_handed_on(plan: Plan) -> list[Node]:
    """Return the commands whose status becomes the call's, as in `check; status=$?; ...; exit $status`."""
    last = plan.steps[-1]
    if last.name != "exit" or any(step.name == "exit" for step in plan.steps[:-1]):
        return []
    return [node for node in last.statuses if node]
