"""What a long history of large runs costs: a check's hooks, `why`, and the store's size.

    python benchmarks/history_speed.py [--tests 20000] [--runs 1000] [--rounds 11]

Each run follows an edit, and fails a few tests that change from run to run. The hooks are timed as processes, in
processor time, once with an empty history and once with a full one. The runs between are recorded in this process.
"""

import argparse
import json
import os
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hook_speed import NUMBERS, Payload, in_session, make_repository

from stillgreen import hook
from stillgreen.hosts.command_hooks.settings import hook_arguments

REPORT = "build/junit.xml"
MOST_FAILURES = 10
#: A report is slow to write and to read, so only one run in this many has one.
RUNS_TO_A_REPORT = 20


class Suite:
    """Makes up the runs of a large pytest suite."""

    def __init__(self, root: Path, tests: int) -> None:
        self.root = root
        self.tests = tests
        self.chance = random.Random(0)

    def run(self, send, *, with_report: bool) -> None:
        """Edit a file, and send the two hooks of a run with `send`."""
        number = next(NUMBERS)
        (self.root / "pkg0" / "part0" / f"module{number % 20}.py").write_text(f"VALUE = {number}\n")
        failing = set(self.chance.sample(range(200), self.chance.randrange(MOST_FAILURES)))
        command = f"pytest -q --junitxml={REPORT}" if with_report else "pytest -q"
        call = {"tool_name": "Bash", "tool_use_id": f"call{number}", "tool_input": {"command": command}}
        time.sleep(0.012)  # one step of the clock that stamps files
        send(in_session(self.root, {"hook_event_name": "PreToolUse", **call}))
        if with_report:
            (self.root / REPORT).write_text(self._report(failing))
        if failing:
            ending = {"hook_event_name": "PostToolUseFailure", "error": f"Exit code 1\n{self._output(failing)}"}
        else:
            ending = {"hook_event_name": "PostToolUse", "tool_response": {"stdout": self._output(failing)}}
        send(in_session(self.root, call | ending))

    def _output(self, failing: set[int]) -> str:
        lines = ["." * 72 + " [ 50%]"] * (self.tests // 72)
        lines += [f"FAILED tests/test_{n // 100}.py::test_case_{n} - assert {n} == 0" for n in sorted(failing)]
        failed = f"{len(failing)} failed, " if failing else ""
        return "\n".join([*lines, f"{failed}{self.tests - len(failing)} passed in 0.01s\n"])

    def _report(self, failing: set[int]) -> str:
        cases = []
        for n in range(self.tests):
            failure = f'<failure message="assert {n} == 0"/>' if n in failing else ""
            cases.append(f'<testcase classname="tests.test_{n // 100}" name="test_case_{n}">{failure}</testcase>')
        return f"<testsuite>{''.join(cases)}</testsuite>"


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def send_to_process(payload: Payload) -> None:
    subprocess.run(hook_arguments("claude-code"), input=json.dumps(payload).encode(), capture_output=True, check=True)


def median_ms(action, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        before = children_seconds()
        action()
        times.append(children_seconds() - before)
    return statistics.median(times) * 1000


def time_hooks(suite: Suite, rounds: int) -> tuple[float, float]:
    plain = median_ms(lambda: suite.run(send_to_process, with_report=False), rounds)
    return plain, median_ms(lambda: suite.run(send_to_process, with_report=True), rounds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--tests", 20_000), ("--runs", 1000), ("--rounds", 11)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch) / "home"
        os.environ["STILLGREEN_HOME"] = str(home)
        os.environ.pop("CLAUDE_PROJECT_DIR", None)
        root = Path(scratch).resolve() / "repository"
        make_repository(root, 3000)
        (root / "build").mkdir()
        (root / ".gitignore").write_text("build/\n")
        suite = Suite(root, options.tests)

        at_start = time_hooks(suite, options.rounds)
        for number in range(options.runs):
            suite.run(lambda payload: hook.handle("claude-code", payload), with_report=number % RUNS_TO_A_REPORT == 0)
        at_end = time_hooks(suite, options.rounds)
        for label, before, after in zip(("output only", "with a report"), at_start, at_end, strict=True):
            print(f"a check's hooks, {label}: {before:.0f} ms, then {after:.0f} ms ({after / before:.2f}x)")

        why = [sys.executable, "-m", "stillgreen", "why", "--diff"]
        why_ms = median_ms(lambda: subprocess.run(why, cwd=root, capture_output=True, check=True), options.rounds)
        print(f"why --diff: {why_ms:.0f} ms")
        print(f"the store: {sum(file.stat().st_size for file in home.rglob('*') if file.is_file()) / 1e6:.1f} MB")
        if (home / "faults.log").exists():
            sys.exit((home / "faults.log").read_text())


if __name__ == "__main__":
    main()
