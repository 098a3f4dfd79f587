"""What the cached graph of a large workspace adds to the hooks of a check.

    python benchmarks/workspace_speed.py [--packages 500] [--rounds 41]

Run it from an installed wheel, or where Python may write bytecode. Two copies of one npm workspace differ only in that
one has `workspaces = false`. Each round times a check's two hooks in both, as new processes. The checked package
depends on all but one of the others, so nearly the whole graph is walked.

`clock` and `processor` are medians of the rounds' differences. `fastest` is the difference in processor time between
each side's fastest round, which other work on the machine disturbs least.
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
from pathlib import Path

from stillgreen.hosts.command_hooks.settings import hook_arguments
from stillgreen.install.setup import prepare
from stillgreen.sources import worktrees

FILES_IN_A_PACKAGE = 5
NUMBERS = itertools.count()


def make_workspace(root: Path, packages: int, settings: str) -> None:
    files = {"package.json": json.dumps({"workspaces": ["packages/*"]}), ".stillgreen/config.toml": settings}
    for n in range(packages):
        needs = [f"@shop/p{other}" for other in sorted({n - 1, n // 2, n // 3}) if 0 <= other < n]
        manifest = {"name": f"@shop/p{n}", "scripts": {"test": "jest"}, "dependencies": dict.fromkeys(needs, "*")}
        files[f"packages/p{n}/package.json"] = json.dumps(manifest)
        code = "".join(f"import '{name}';\n" for name in needs) + "export const value = 1;\n" * 100
        files |= {f"packages/p{n}/src/file{each}.js": code for each in range(FILES_IN_A_PACKAGE)}
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    subprocess.run("git init -q && git add .", shell=True, cwd=root, check=True)
    time.sleep(0.1)
    prepare(str(root))


def time_check(root: Path, command: str) -> tuple[float, float]:
    """Return the milliseconds that a check's hooks take, by the clock and of the processor."""
    call = {"session_id": "bench", "cwd": str(root), "tool_name": "Bash", "tool_use_id": f"call{next(NUMBERS)}"}
    call |= {"tool_input": {"command": command}, "tool_response": {"stdout": "Tests: 3 passed, 3 total"}}
    began = time.perf_counter()
    used = processor_seconds()
    for event in ("PreToolUse", "PostToolUse"):
        payload = json.dumps(call | {"hook_event_name": event}).encode()
        subprocess.run(hook_arguments("claude-code"), input=payload, stdout=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000, (processor_seconds() - used) * 1000


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare(label: str, roots: list[Path], command: str, rounds: int, written: str = "") -> None:
    """Print what the first of two roots takes beyond the second. `written` names a file to write before each check."""
    times: dict[Path, list[tuple[float, float]]] = {root: [] for root in roots}
    for n in range(rounds):
        for root in roots if n % 2 else roots[::-1]:
            if written:
                (root / written.format(n=n)).write_text(f"export const value = {n};\n")
            times[root].append(time_check(root, command))
    pairs = list(zip(*times.values(), strict=True))
    clock = statistics.median(on[0] - off[0] for on, off in pairs)
    processor = statistics.median(on[1] - off[1] for on, off in pairs)
    without = statistics.median(off[0] for _, off in pairs)
    fastest = min(on[1] for on, _ in pairs) - min(off[1] for _, off in pairs)
    print(f"{label:17} {clock:+8.1f} {processor:+10.1f} {fastest:+8.1f} {without:18.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--packages", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=41)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["STILLGREEN_HOME"] = f"{scratch}/home"
        os.environ.pop("CLAUDE_PROJECT_DIR", None)
        roots = [Path(scratch).resolve() / name for name in ("on", "off")]
        make_workspace(roots[0], options.packages, "")
        make_workspace(roots[1], options.packages, "workspaces = false")
        command = f"npm test -w @shop/p{options.packages - 2}"
        print("ms                   clock  processor  fastest  without the graph")
        compare("not yet cached", roots, command, 1)
        compare("settling", roots, command, 3)
        compare("nothing changed", roots, command, options.rounds)
        compare("after an edit", roots, command, options.rounds, "packages/p0/src/file0.js")
        compare("after a new file", roots, command, options.rounds, "packages/p0/src/new{n}.js")

        state = worktrees.current(str(roots[0])).state
        reach = state.worktree.latest_checks()[-1].run.reach
        if not state.worktree.packages.leaves_out(reach, f"packages/p{options.packages - 1}/src/file0.js"):
            sys.exit("The graph was not used.")
        if os.path.exists(faults := f"{scratch}/home/faults.log"):
            sys.exit(Path(faults).read_text())


if __name__ == "__main__":
    main()
