"""Gathers what a call reveals of how its commands ended, for the solver in `status`."""

import re

from stillgreen.shell.markers import Marker
from stillgreen.shell.plan import Plan
from stillgreen.shell.status import EITHER, FAIL, OK, Facts, solve
from stillgreen.shell.tree import Node
from stillgreen.util.text import contains_any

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
    }
)
_RELIABLE_FILTERS = frozenset({"head", "tail", "cat", "tee", "sort", "uniq", "wc", "cut", "tr", "nl"})
_SETUP_ERROR = re.compile(r"(?:cd|pushd|source|mkdir|\.):[^\n]{0,300}(?:[Nn]o such|denied|can't cd)|activate: No such")


def endings_of(
    plan: Plan, markers: list[Marker], text: str, exit_code: int | None, heard: dict[Node, int]
) -> dict[Node, int]:
    """`heard` holds the checks whose output shows that they ran, with the endings that it allows them.

    Output can mislead where an exit status cannot, so it is believed less and less until the facts agree.
    """
    if plan.tree is None:
        return {}
    overall = EITHER if exit_code is None else OK if exit_code == 0 else FAIL
    if len(plan.steps) == 1 and plan.tree is plan.steps[0].node:
        return {plan.tree: overall}
    only_failures = {node: FAIL if endings == FAIL else EITHER for node, endings in heard.items()}
    for believed, ran in ((heard, markers), (only_failures, markers), ({}, [m for m in markers if m.statuses])):
        facts = _certain_facts(plan, text, exit_code)
        for node, endings in believed.items():
            facts.ran.add(node)
            facts.limit(node, endings)
        for marker in ran:
            facts.ran.add(marker.step.node)
            for node, code in marker.statuses:
                facts.limit(node, OK if code == 0 else FAIL)
        if (solved := solve(plan.tree, facts, overall)) is not None:
            return solved
    return {}


def _certain_facts(plan: Plan, text: str, exit_code: int | None) -> Facts:
    facts = Facts()
    setup_failed = contains_any(text[:2000], ("o such", "denied", "can't cd")) and _SETUP_ERROR.search(text[:2000])
    piped = {stage for step in plan.steps for stage in step.pipe}
    for step in plan.steps:
        if step.node.inner or step.checks:
            continue
        if step.name == "false":
            facts.limit(step.node, FAIL)
        elif (step.name in _RELIABLE and not setup_failed) or (step.name in _RELIABLE_FILTERS and step.node in piped):
            facts.limit(step.node, OK)
    # `check; status=$?; ...; exit $status` hands the check's status on.
    last = plan.steps[-1]
    if last.name == "exit" and exit_code is not None and sum(step.name == "exit" for step in plan.steps) == 1:
        for handed_on in filter(None, last.statuses):
            facts.limit(handed_on, OK if exit_code == 0 else FAIL)
    return facts
