"""Replays the captured runs of real runners, and sorts the judge's wrong answers into kinds.

After a change to the judge or the capture, `python tests/support/matrix.py` writes the list of wrong answers anew.
Read its diff: a line that is added is a new way to be wrong.
"""

import json
from collections import defaultdict
from pathlib import Path

from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, judge, plan

DATA = Path(__file__).parent.parent / "data"
LIMITS = DATA / "matrix-limits.toml"
SCENARIOS = {
    f"{path.stem}:{row['scenario']}": row
    for path in sorted((DATA / "matrix").glob("*.jsonl"))
    for row in map(json.loads, path.read_bytes().splitlines())
}
HEADER = """\
# The captured calls that the judge gets wrong, as docs/judge.md explains. tests/support/matrix.py writes this file.
# Each table is a kind, with or without the witness. Each scenario lists its filters, and "" is the unpiped call.
"""


def replayed(scenario, stage, *, witnessed):
    """Return the test run of a scenario behind one filter, or None if the judge finds none."""
    call = scenario["calls"][stage]
    command = f"{scenario['command']} 2>&1 | {stage}" if stage else scenario["command"]
    planned = plan(command, "/srv/shop", Patterns())
    statuses = {step.node: status for step, status in zip(planned.steps, call["statuses"], strict=True)}
    observation = Observation(call["output"], call["exit_code"], statuses=statuses if witnessed else None)
    return next((run for run in judge(planned, observation, Patterns()).runs if run.scope.kind == "test"), None)


def fault(scenario, stage, *, witnessed):
    """Return the kind of the wrong answer that one call gets, or None if the answer is right."""
    run = replayed(scenario, stage, witnessed=witnessed)
    verdict = run.verdict if run else "unknown"
    truth = scenario["truth"]
    if verdict == "passed" and truth != "passed":
        return _kind_of_false_pass(scenario, witnessed=witnessed)
    if verdict == "failed" and truth in ("passed", "not_run"):
        return "hidden-misuse" if stage and truth == "not_run" else "unexplained"
    if run and not run.ran and truth in ("passed", "failed"):
        return "unexplained"
    if verdict == "unknown" and witnessed and truth in ("passed", "failed"):
        return _kind_of_unknown(scenario, stage, is_found=run is not None)
    return None


def _kind_of_false_pass(scenario, *, witnessed):
    if scenario["calls"][""]["exit_code"] != 0:
        return "unexplained" if witnessed else "hidden-trouble"
    return "unreported" if replayed(scenario, "", witnessed=True).verdict == "passed" else "hidden-zero"


def _kind_of_unknown(scenario, stage, *, is_found):
    status = scenario["calls"][stage]["statuses"][0]
    if not is_found:
        return "unexplained"
    if status != 0 and scenario["command"].endswith((" install", " package", " build")):
        return "failed-build"
    if stage.startswith("head") and status != 0:
        did_finish = status == scenario["calls"][""]["exit_code"]
        return "closed-pipe" if did_finish else None
    return "waived" if "failure.ignore" in scenario["command"] else "unexplained"


def faults(scenario):
    """Return the filters behind which a scenario is judged wrongly, by the name of their table in the list."""
    found = defaultdict(list)
    for way, witnessed in (("with-witness", True), ("without-witness", False)):
        for stage in scenario["calls"]:
            if kind := fault(scenario, stage, witnessed=witnessed):
                found[kind, way].append(stage)
    return found


def write_limits():
    """Write the list of wrong answers."""
    tables = defaultdict(list)
    for name, scenario in SCENARIOS.items():
        for table, stages in faults(scenario).items():
            tables[table].append(f'"{name}" = {json.dumps(stages)}\n')
    sections = [f"\n[{'.'.join(table)}]\n{''.join(lines)}" for table, lines in sorted(tables.items())]
    LIMITS.write_text(HEADER + "".join(sections))


if __name__ == "__main__":
    write_limits()
