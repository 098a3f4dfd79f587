"""Gives the product inputs at and past its limits, each under a cap on memory and time. Linux; needs 3 GB of disk.

python benchmarks/limits.py [WORD]     # only the cases whose names have WORD in them
"""

import json
import os
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from stillgreen.util.launcher import launch_command

MEMORY_BYTES, SECONDS = 1 << 30, 120
MB = 10**6
HOOK = shlex.join(launch_command("hook", "claude-code", site=False))
DEEP = "[" * 100_000 + "]" * 100_000


def call(number: int, command: str = "pytest -q", output: str = "1 passed in 0.01s") -> str:
    blocks = {
        "assistant": {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}},
        "user": {"type": "tool_result", "tool_use_id": f"t{number}", "content": output},
    }
    row = {"sessionId": "s", "cwd": "/app", "timestamp": "2026-03-01T12:00:00.000Z"}
    return "".join(
        json.dumps(row | {"type": role, "uuid": f"{role}{number}", "message": message}) + "\n"
        for role, block in blocks.items()
        for message in [{"id": f"m{number}", "content": [block], "usage": {"input_tokens": 9}}]
    )


def long_session() -> Iterator[str]:
    for number in range(2000 * MB // 5000):
        yield call(number) if number % 20 == 0 else call(number, f"cat f{number % 999}.py", "x = 1\n" * 680)


def payload(event: str = "PostToolUse", command: str = "pytest -q", **more: object) -> str:
    fields = {"tool_name": "Bash", "tool_use_id": "t", "tool_input": {"command": command}}
    return json.dumps({"hook_event_name": event, "session_id": "s", "cwd": ".", **fields, **more})


def judged(command: str, output: str = "") -> str:
    return json.dumps({"command": command, "output": output, "exit_code": 0})


CONFIG, JUDGE, AUDIT = (
    "mkdir .stillgreen; mv in .stillgreen/config.toml",
    "stillgreen judge --json < in",
    "stillgreen audit in",
)
MANIFEST = """printf '[[context]]\\npath = "in"\\nkind = "task"\\nrank = 1' > .stillgreen/config.toml"""
CHECK = "stillgreen check --kind test -- true"
# Each has what the file `in` holds, and the commands to try on it.
CASES: dict[str, tuple[Callable[[], str | Iterator[str]], list[str]]] = {
    "2 GB transcript": (long_session, [AUDIT, "stillgreen progress in", "stillgreen ledger in", f"{AUDIT} --html out"]),
    "100 MB line": (lambda: call(1) + call(2, output="x" * 100 * MB) + call(3), [AUDIT, "stillgreen progress in"]),
    "30 MB output": (
        lambda: call(1, output="FAILED a.py::t - token=x\n" * (30 * MB // 26)),
        [AUDIT, "stillgreen export in"],
    ),
    "100 MB with no line end": (
        lambda: "{" * 100 * MB,
        [AUDIT, JUDGE, "stillgreen progress in", "stillgreen replay in"],
    ),
    "1 MB command": (lambda: judged("pytest -q && " * (MB // 13) + "true"), [JUDGE]),
    "1 MB command, recorded": (lambda: call(1, "echo " + "a" * MB), [AUDIT, f"{AUDIT} --html out"]),
    "1 MB command, to a hook": (lambda: payload(command="pytest; " * (MB // 8)), [f"{HOOK} < in"]),
    "199 KB commands": (
        lambda: "\n".join(judged(unit * (199_000 // len(unit))) for unit in ("a|", "a)", "a=", "<<a ", "{a,")),
        [JUDGE],
    ),
    "3,000 pipes and brackets": (lambda: "\n".join(judged(unit * 3000) for unit in ("a|", "a)|", "a`<")), [JUDGE]),
    "deep shell": (
        lambda: "\n".join(judged(unit * 20_000) for unit in ("(", "$(", "{ ", '"${a:-', "if a; then ", "! ")),
        [JUDGE],
    ),
    "deep transcript": (lambda: call(1) + call(2).replace('"pytest -q"', DEEP) + DEEP, [AUDIT, "stillgreen ledger in"]),
    "deep JSON": (
        lambda: f'{{"hook_event_name": "Stop", "version": 1, "rows": {DEEP}}}',
        [
            f"{HOOK} < in",
            "stillgreen progress in",
            "stillgreen ledger --import in",
            "stillgreen run update r @in",
            "stillgreen run import in",
            "mkdir .claude; cp in .claude/settings.local.json; stillgreen init --host claude-code",
        ],
    ),
    "deep config": (lambda: f"a = {DEEP}\n", [f"{CONFIG}; stillgreen status"]),
    "deep config keys": (lambda: "a." * 20_000 + "a = 1\n", [f"{CONFIG}; stillgreen status"]),
    "deep SKILL.md": (
        lambda: f"---\nname: {'[' * 9000}\n---\n{'> 1. ' * 20_000}x",
        ["mv in SKILL.md; stillgreen skill generate"],
    ),
    "catastrophic regex": (
        lambda: "checks.test = ['(a+)+$', '^[b-d]([b-d]|[b-d]{2})+$']",
        [f"stillgreen judge --config in {letter * 1999}!" for letter in "ac"],
    ),
    "2 MB config": (lambda: "# a\n" * (MB // 2), [f"{CONFIG}; stillgreen status"]),
    "100 MB to a hook": (lambda: payload(tool_response={"stdout": "x" * 100 * MB}), [f"{HOOK} < in"]),
    "50 MB closing message": (
        lambda: payload("Stop", last_assistant_message="All tests pass, " * 3 * MB),
        [f"{HOOK} < in"],
    ),
    "20 MB text": (
        lambda: "word " * 4 * MB,
        [
            "stillgreen artifact put in",
            f"mkdir .stillgreen; {MANIFEST}; stillgreen context compile",
            "mv in SKILL.md; stillgreen skill generate SKILL.md",
        ],
    ),
    "300 MB export": (lambda: '{"rows": [' + "{}, " * 75 * MB + "{}]}", ["stillgreen progress in"]),
    "60 MB export": (
        lambda: '{"rows": [' + (json.dumps({"kind": "tool", "text": "x" * 100}) + ",") * 450_000 + "{}]}",
        ["stillgreen progress in"],
    ),
    "10 GB file in the worktree": (str, [f"truncate -s 10G big; {CHECK}; touch big; stillgreen status"]),
    "50,000 new files": (str, [f"{CHECK}; seq 50000 | xargs touch; stillgreen status"]),
}


def attempt(command: str, folder: str) -> tuple[float, float, int, str]:
    """Seconds, peak MiB, exit status, and the last thing that it said."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env, began = {"PATH": path, "HOME": folder, "STILLGREEN_HOME": f"{folder}/.data"}, time.time()
    # A fresh parent, since a child's peak is never less than its parent's size when it was started.
    probe = "import os, resource, sys; s = os.system(sys.argv[1]); print(resource.getrusage(-1).ru_maxrss, s)"
    done = subprocess.run(
        [sys.executable, "-c", probe, f"timeout {SECONDS} bash -c {shlex.quote(command)} > .said 2>&1"],
        cwd=folder,
        env=env,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES)),
    )
    peak, status = map(int, done.stdout.split())
    said = "".join(
        file.read_text(errors="replace") for file in (Path(folder, ".said"), *Path(folder).glob(".data/faults.log"))
    )
    Path(folder, ".data/faults.log").unlink(missing_ok=True)
    return time.time() - began, peak / 1024, os.waitstatus_to_exitcode(status), said


def main() -> None:
    faults = 0
    for name, (content, commands) in CASES.items():
        if "".join(sys.argv[1:]) not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run("git init -q && echo '.*' > .gitignore", shell=True, cwd=folder, check=True)
            with open(f"{folder}/in", "w") as file:
                file.writelines([made] if isinstance(made := content(), str) else made)
            for command in commands:
                seconds, peak, status, said = attempt(command, folder)
                is_fault = status > 2 or any(
                    word in said for word in ("Traceback", "MemoryError", "a fault in", "gave up")
                )
                faults += is_fault
                last = "".join(said.strip().splitlines()[-1:])[:110]
                figures = f"{seconds:6.1f} s {peak:5.0f} MiB  exit {status}"
                print(
                    f"{'FAULT' if is_fault else 'ok':6}{name:28}{figures}  {last}",
                    flush=True,
                )
    sys.exit(1 if faults else 0)


if __name__ == "__main__":
    main()
