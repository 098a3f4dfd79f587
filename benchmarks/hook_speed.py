"""What the hooks cost, as ratios to starting Python and doing nothing.

    python benchmarks/hook_speed.py [--files 3000] [--events 10000] [--rounds 21]

Run it from an installed wheel, or where Python may write bytecode. Each figure is a median, and each hook is timed
next to a bare `python -I -S -c pass`.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from stillgreen import hook
from stillgreen.hosts.claude_code import install
from stillgreen.install.setup import prepare
from stillgreen.live.sync import tracking
from stillgreen.util.launcher import launch_command

Payload = dict[str, Any]
NUMBERS = itertools.count()


def make_repository(root: Path, files: int) -> None:
    for n in range(files):
        path = root / f"pkg{n // 400}" / f"part{n // 20}" / f"module{n}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {n}\n" * 200)
    subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)
    time.sleep(0.1)
    prepare(str(root))


def scenarios(root: Path) -> dict[str, Callable[[], list[Payload]]]:
    """For each kind of call, the payloads of all the hooks that it fires in Claude Code."""
    file = root / "pkg0" / "part0" / "module0.py"

    def call(events: list[str], tool: str, given: Payload, output: str = "") -> list[Payload]:
        fields = {"tool_name": tool, "tool_use_id": f"call{next(NUMBERS)}", "tool_input": given}
        return [{"hook_event_name": event, **fields, "tool_response": {"stdout": output}} for event in events]

    both = ["PreToolUse", "PostToolUse"]

    def edit() -> list[Payload]:
        file.write_text(f"VALUE = {next(NUMBERS)}\n")
        return call(both, "Edit", {"file_path": str(file)})

    return {
        "read": lambda: call(["PostToolUse"], "Read", {"file_path": str(file)}),
        "shell read": lambda: call(both, "Bash", {"command": "grep -rn VALUE pkg0 | head"}, "VALUE\n" * 10),
        "edit": edit,
        "check": lambda: call(both, "Bash", {"command": "pytest -q | tail -3"}, "12 passed in 0.00s"),
        "stop": lambda: [{"hook_event_name": "Stop", "last_assistant_message": "Done. All tests pass."}],
        "session start": lambda: [{"hook_event_name": "SessionStart", "source": "resume"}],
    }


def in_session(root: Path, payload: Payload) -> Payload:
    return {"session_id": "bench", "cwd": str(root), **payload}


def seconds(command: list[str], payload: Payload) -> float:
    began = time.perf_counter()
    subprocess.run(command, input=json.dumps(payload).encode(), stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - began


def measure(root: Path, rounds: int) -> None:
    bare = [sys.executable, "-I", "-S", "-c", "pass"]
    groups = json.loads(install.add("", str(root)))["hooks"]

    def commands(payload: Payload) -> list[list[str]]:
        """Among them are the guards of the lease and of the initial context, which end in the shell."""
        matching = [
            g for g in groups[payload["hook_event_name"]] if payload.get("tool_name", "") in g.get("matcher", "")
        ]
        return [["sh", "-c", handler["command"]] for group in matching for handler in group["hooks"]]

    times: dict[str, list[tuple[float, float]]] = {}
    for _ in range(rounds):
        for name, payloads in scenarios(root).items():
            ours = sum(seconds(each, in_session(root, sent)) for sent in payloads() for each in commands(sent))
            times.setdefault(name, []).append((ours, seconds(bare, {})))
    for name, pairs in times.items():
        ours, floor = map(statistics.median, zip(*pairs, strict=True))
        print(f"  {name:14} {ours * 1000:6.1f} ms  {ours / floor:5.1f}x of {floor * 1000:.1f} ms")


def grow(root: Path, events: int) -> None:
    while True:
        for _ in range(20):
            for name in ("read", "shell read", "read", "edit", "read"):
                for payload in scenarios(root)[name]()[name == "edit" :]:  # before an edit, only a guard runs
                    hook.handle("claude-code", in_session(root, payload))
        for payload in [*scenarios(root)["check"](), *scenarios(root)["stop"]()]:
            hook.handle("claude-code", in_session(root, payload))
        with tracking(str(root)) as tracker:
            if sum(tracker.journaled.journal.counts().values()) >= events:
                return


def measure_pi(root: Path) -> None:
    pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(launch_command("cli.pi_child"), **pipes) as child:
        assert child.stdin and child.stdout
        times = []
        for n in range(300):
            payload = {"hook_event_name": "PostToolUse", "tool_name": "read", "tool_use_id": f"pi{n}"}
            began = time.perf_counter()
            child.stdin.write(json.dumps(in_session(root, payload | {"tool_input": {"path": "a"}})).encode() + b"\n")
            child.stdin.flush()
            assert child.stdout.readline()
            times.append(time.perf_counter() - began)
    print(f"a Pi event without a snapshot: {statistics.median(times) * 1000:.2f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--files", 3000), ("--events", 10_000), ("--rounds", 21)):
        parser.add_argument(name, type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STILLGREEN_HOME"] = f"{scratch}/home"
        os.environ.pop("CLAUDE_PROJECT_DIR", None)
        root = Path(scratch).resolve() / "repository"
        make_repository(root, options.files)
        print(f"{options.files:,} files, from an empty journal")
        measure(root, options.rounds)
        if options.events:
            grow(root, options.events)
            print(f"from event {options.events:,}")
            measure(root, options.rounds)
        measure_pi(root)
        if os.path.exists(faults := f"{scratch}/home/faults.log"):
            sys.exit(Path(faults).read_text())


if __name__ == "__main__":
    main()
