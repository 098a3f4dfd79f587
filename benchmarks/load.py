"""What hooks and reports cost under load, at the usual size and at ten times that. Linux and macOS.

python benchmarks/load.py [switch] [journal] [folder] [--scale 1 10]
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from audit_speed import run
from hook_speed import Payload, grow, in_session, make_repository, scenarios
from msgspec import json as fast_json

from stillgreen import hook
from stillgreen.core.events import Event
from stillgreen.hosts.command_hooks.settings import hook_arguments
from stillgreen.live.sync import tracking

STILLGREEN = [sys.executable, "-m", "stillgreen"]
ROUNDS = 9
CHECKS_IN_A_CALL = 100
#: Of more than 2,000 changes between two scans, not all are named. Smaller steps are therefore the worse case.
FILES_IN_A_STEP = 1250


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def hook_ms(root: Path, name: str, clock: Callable[[], float] = processor_seconds, rounds: int = ROUNDS) -> float:
    """Return the median cost of the hooks of one kind of call."""
    times = []
    for _ in range(rounds):
        began = clock()
        for payload in scenarios(root)[name]():
            sent = json.dumps(in_session(root, payload)).encode()
            subprocess.run(hook_arguments("claude-code"), input=sent, capture_output=True, check=True)
        times.append(clock() - began)
    return statistics.median(times) * 1000


def send(root: Path, payload: Payload) -> None:
    time.sleep(0.02)  # the clock that stamps files must tick
    hook.handle("claude-code", in_session(root, payload))


def record_checks(root: Path, numbers: range) -> None:
    command = " && ".join(f"pytest tests/test_{number}.py" for number in numbers)
    call = {"tool_name": "Bash", "tool_use_id": f"many{numbers.start}", "tool_input": {"command": command}}
    response = {"stdout": "1 passed in 0.01s\n" * len(numbers)}
    send(root, {"hook_event_name": "PreToolUse", **call})
    send(root, {"hook_event_name": "PostToolUse", **call, "tool_response": response})


def record_failures(root: Path) -> None:
    """Leave five tests failing, in a runner whose failures the other checks do not clear."""
    call = {"tool_name": "Bash", "tool_use_id": "failing", "tool_input": {"command": "go test ./..."}}
    failures = "".join(f"--- FAIL: TestCase{number} (0.00s)\n" for number in range(5))
    send(root, {"hook_event_name": "PreToolUse", **call})
    send(root, {"hook_event_name": "PostToolUseFailure", **call, "error": f"Exit code 1\n{failures}FAIL\tshop\t0.1s"})


def switch(root: Path, scale: int) -> None:
    """Record many checks, and then change many files under them."""
    checks = 500 * scale
    files = 5000 * scale
    make_repository(root, files)
    before = {name: hook_ms(root, name) for name in ("check", "stop")}
    for start in range(0, checks, CHECKS_IN_A_CALL):
        record_checks(root, range(start, start + CHECKS_IN_A_CALL))
    paths = sorted(root.glob("pkg*/*/*.py"))
    for start in range(0, files, FILES_IN_A_STEP):
        for path in paths[start : start + FILES_IN_A_STEP]:
            path.write_text(f"VALUE = '{path.name}'\n")
        send(root, {"hook_event_name": "Stop"})
    print(f"{checks:,} checks, then a switch of {files:,} files")
    for name, at_start in before.items():
        after = hook_ms(root, name)
        print(f"  {name}: {at_start:.0f} ms, then {after:.0f} ms ({after / at_start:.2f}x)")
    seconds, peak = run([*STILLGREEN, "status"], dict(os.environ))
    print(f"  status: {seconds:.2f} s, {peak:.0f} MiB")


def journal(root: Path, scale: int) -> None:
    """Export a long journal of 32 checks, one of them failing, and report on it, while the agent goes on."""
    events = 10_000 * scale
    make_repository(root, 3000)
    record_checks(root, range(30))
    record_failures(root)
    grow(root, 2000)
    with tracking(str(root)) as tracker:  # the hooks would take too long to record them all
        bodies = [body for body, _ in tracker.journaled.journal.events()]
        for body in itertools.islice(itertools.cycle(bodies), events - len(bodies)):
            tracker.journaled.record(fast_json.decode(body, type=Event))
    print(f"a journal of {events:,} events; a stop takes {hook_ms(root, 'stop', time.perf_counter):.0f} ms")
    for arguments in (["export", "--out", str(root.parent / "trace")], ["progress"]):
        seconds, peak = run([*STILLGREEN, *arguments], dict(os.environ))
        with subprocess.Popen([*STILLGREEN, *arguments], stdout=subprocess.DEVNULL) as reader:
            stops = []
            while reader.poll() is None:
                stops.append(hook_ms(root, "stop", time.perf_counter, rounds=1))
        meanwhile = f"a stop meanwhile takes {statistics.median(stops):.0f} ms, and {max(stops):.0f} at worst"
        print(f"  {arguments[0]}: {seconds:.1f} s, {peak:.0f} MiB; {meanwhile}")


def folder(root: Path, scale: int) -> None:
    """Work in a folder that is too large to scan, and has no git."""
    files = 300_000 * scale
    for start in range(0, files, 1000):
        part = root / f"part{start}"
        part.mkdir()
        (part / "0.txt").touch()
        for number in range(1, 1000):  # links spare the disk's inodes
            os.link(part / "0.txt", part / f"{number}.txt")
    times = [hook_ms(root, "check", time.perf_counter, rounds=1) for _ in range(ROUNDS)]
    later = statistics.median(times[1:])
    doctor = subprocess.run([*STILLGREEN, "doctor"], capture_output=True, text=True)
    print(f"a folder of {files:,} files: a check takes {times[0]:.0f} ms, and later ones {later:.0f} ms")
    print("".join(f"  {line}\n" for line in doctor.stdout.splitlines() if "scan" in line), end="")


CASES = {case.__name__: case for case in (switch, journal, folder)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--scale", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    os.environ.pop("CLAUDE_PROJECT_DIR", None)
    for name, scale in itertools.product(options.cases, options.scale):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["HOME"] = scratch
            os.environ["STILLGREEN_HOME"] = f"{scratch}/home"
            root = Path(scratch).resolve() / "repository"
            root.mkdir()
            os.chdir(root)
            CASES[name](root, scale)
            if os.path.exists(faults := f"{scratch}/home/faults.log"):
                print(Path(faults).read_text())
            os.chdir(scratch + "/..")


if __name__ == "__main__":
    main()
