"""Gives the product inputs at and past its limits, each under a cap on memory and time. Linux; needs 3 GB of disk.

python benchmarks/limits.py [WORD...]     # only the cases whose names have one of the words in them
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
POWERSHELL = [
    *(unit * (199_000 // len(unit)) for unit in ("a ", "a,", "{", "$a=", "'", '"$a', " @'\n", "<#", "1+", "$a.", "!")),
    *(unit * 3000 for unit in ("a|", "a)|", "$(", "[a", "a`<")),
    "pytest; if ($LASTEXITCODE) { exit 1 }; " * 90,
]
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


def hooked(command: str, instead: str = "true", output: str = "1 passed in 0.01s") -> str:
    """Return a script that runs `instead` between the hooks of `command`, and then prints the check's row."""
    before = shlex.quote(payload("PreToolUse", command))
    after = shlex.quote(payload("PostToolUse", command, tool_response={"stdout": output}))
    return f"echo {before} | {HOOK}; {instead}; echo {after} | {HOOK}; stillgreen status --line"


def workspace(count: int) -> str:
    """Return a script that makes a workspace in which each package needs the next."""
    manifest = """{"name": "p%d", "dependencies": {"p%d": "*"}}"""
    each = f"printf '{manifest}' $n $((n + 1)) > p/$n/package.json"
    root = """echo '{"workspaces": ["p/*"]}' > package.json"""
    return f"{root}; seq -f p/%g {count} | xargs mkdir -p; for n in $(seq {count}); do {each}; done"


def in_workspace(name: str) -> str:
    """Return a script that checks a package of a small workspace, in which the file `in` has that name."""
    return f"{workspace(3)}; cp in {name}; {hooked('cd p/1 && npx vitest run')}; rm {name}"


def as_task_file(name: str, command: str) -> str:
    return f"cp in {name}; {hooked(command)}"


def as_report(name: str) -> str:
    check = hooked(f"pytest --junitxml={name}", f"cp in {name}", "FAILED a.py::t\n1 failed in 1s")
    return f"{check}; stillgreen why > /dev/null"


def witnessed(command: str) -> str:
    setup = "from stillgreen.witness import folders, scripts; folders.make_records_folder()"
    script = f"""$(python -c '{setup}; print(scripts.write_bash_env(""))')"""
    return hooked(command, f"BASH_ENV={script} bash -c {shlex.quote(command)} 2> /dev/null")


def doubling(line: str, count: int = 40) -> str:
    """Return definitions of which each refers twice to the next."""
    return "".join(line.format(this=number, next=number + 1) for number in range(count))


def powershell(unit: str) -> str:
    return call(1, "pytest " + unit * (199_000 // len(unit))).replace('"Bash"', '"PowerShell"')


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
    "PowerShell at its limits": (
        lambda: "".join(
            call(number, script).replace('"Bash"', '"PowerShell"') for number, script in enumerate(POWERSHELL)
        ),
        [AUDIT],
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
    "16 MB of secrets": (lambda: "token=a1b2c3 key " * (9 * MB // 10), ["stillgreen artifact put in"]),
    "199 KB of PowerShell": (lambda: powershell('"a",'), [AUDIT]),
    "deep PowerShell": (lambda: powershell("$(@{a=("), [AUDIT]),
    "4,999 packages": (str, [workspace(4999), hooked("cd p/1 && npx vitest run")]),
    "20,000 packages": (str, [workspace(20_000), hooked("cd p/1 && npx vitest run")]),
    "8 MB of imports": (
        lambda: "".join(f"import a from '../{number}/a';\n" for number in range(280_000)),
        [in_workspace("p/1/a.js")],
    ),
    "8 MB of blank lines": (lambda: "module a" + "\n" * 8 * MB + "!", [in_workspace("go.mod")]),
    "8 MB of open strings": (lambda: '\\"' * 4 * MB, [in_workspace("tsconfig.json")]),
    "100,000 aliases": (
        lambda: json.dumps({"compilerOptions": {"paths": {f"a{n}": [f"p/{n}"] for n in range(100_000)}}}),
        [in_workspace("tsconfig.json")],
    ),
    "1 MB of TOML": (lambda: "".join(f"a{n} = [1]\n" for n in range(70_000)), [in_workspace("Cargo.toml")]),
    "deep keys in a manifest": (
        lambda: "a." * 100_000 + "a = 1\n",
        [in_workspace("Cargo.toml"), as_task_file("mise.toml", "mise run test")],
    ),
    "130 KB of YAML": (lambda: "packages:\n" + "- a\n" * 32_000, [in_workspace("pnpm-workspace.yaml")]),
    "doubling YAML": (
        lambda: "a: &a0 [a]\n" + doubling("b{this}: &a{next} [*a{this}, *a{this}]\n") + "packages: *a40",
        [in_workspace("pnpm-workspace.yaml")],
    ),
    "20 MB manifest": (lambda: " " * 20 * MB, [in_workspace("p/2/package.json")]),
    "256 KB Makefile": (lambda: "test:\n" + "\tpytest\n" * 32_000, [as_task_file("Makefile", "make test")]),
    "256 KB of spaces": (
        lambda: "test:\n\tpytest {{" + " " * 130_000 + "\na" + " " * 130_000 + "b",
        [as_task_file("Makefile", "make test"), as_task_file("justfile", "just test")],
    ),
    "doubling variables": (
        lambda: doubling("A{this} = $(A{next}) $(A{next})\n") + "test:\n\tpytest $(A0)\n",
        [as_task_file("Makefile", "make test")],
    ),
    "doubling tasks": (
        lambda: doubling("test{this}:\n\tmake test{next}; make test{next}\n"),
        [as_task_file("Makefile", "make test0")],
    ),
    "endless includes": (lambda: "include Makefile Makefile\n", [as_task_file("Makefile", "make test")]),
    "16 MB report": (
        lambda: "<a>" + '<testcase classname="a" name="t"><failure/></testcase>' * 300_000 + "</a>",
        [as_report(".report.xml")],
    ),
    "deep report": (lambda: "<a>" * 2 * MB + "</a>" * 2 * MB, [as_report(".report.xml")]),
    "100 MB report": (lambda: " " * 100 * MB, [as_report(".report.json")]),
    "witness of a long loop": (
        str,
        [witnessed(f"for n in $(seq {count}); do true; done; pytest -q; true") for count in (2400, 100_000)],
    ),
    "400 KB graded file": (
        lambda: "x = [1, 2]  # a\n" * 24_000,
        [f"cp in a.py; {CHECK}; echo '# b' >> a.py; stillgreen status"],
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
        if not any(word in name for word in sys.argv[1:] or [""]):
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
