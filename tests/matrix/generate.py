"""Runs real test runners, unpiped and behind filters, and writes what they did to `tests/data/matrix`.

    python tests/matrix/generate.py TOOLS [RUNNER | RUNNER:SCENARIO]...

CI only replays the capture. To make it again, install these on Debian 12, with TOOLS a folder outside the repository:

    apt-get install bats cmake default-jdk-headless golang-go junit4 libsurefire-java make maven phpunit rake \\
        libmaven-{compiler,enforcer,install,jar,resources}-plugin-java ruby-minitest ruby-rspec ruby-simplecov
    micromamba create -p TOOLS/conda -c conda-forge --no-deps gradle=9
    python3 -m venv TOOLS/venv && TOOLS/venv/bin/pip install pytest pytest-cov
    npm install --prefix TOOLS jest mocha c8 vitest@3 @vitest/coverage-v8@3

Node.js and cargo must be on PATH too. Nothing is downloaded while it runs: Maven and Gradle use Debian's libraries.

Each file in `samples` has one runner's `command`, the `files` that its scenarios share, and the `scenarios`. A
scenario may have its own `command`, more `files`, and a `setup` command. Its `truth` is one of:

    passed    tests ran, and nothing failed
    failed    a test failed, or a gate beside the tests did
    not_run   no test reached a result
    broken    the run ended early, or crashed

Every pipeline really runs in bash, with one exception. A sample marked `slow` starts a JVM, so it runs once for each
scenario, and the real filters read that run's saved output. Its runner therefore never meets a broken pipe.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

SAMPLES = Path(__file__).parent / "samples"
CAPTURE = Path(__file__).parent.parent / "data" / "matrix"

#: `head -1` closes the pipe while most runners still have something to say.
FILTERS = (
    "tail -1",
    "tail -3",
    "tail -5",
    "tail -20",
    "head -20",
    "head -1",
    "grep -iE 'fail|error'",
    "grep -E 'passed|failed'",
    "grep -iE 'tests?:|pass|ok|success|examples|runs'",
)
TIMEOUT_SECONDS = 600
#: The folders under TOOLS that hold programs.
TOOL_FOLDERS = ("venv/bin", "node_modules/.bin", "conda/bin")


class Project:
    """One scenario's files in a folder of their own, in which commands are run."""

    def __init__(self, scratch: Path, tools: Path, files: dict[str, str]) -> None:
        self.scratch = scratch
        self.tools = tools
        self.folder = scratch / "shop"
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        for name, text in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        (self.folder / "node_modules").symlink_to(tools / "node_modules")

    def run(self, command: str) -> dict:
        """Run a pipeline in bash, and return what it showed, its exit status and the status of each stage."""
        record = self.scratch / "statuses"
        script = f'{command}\necho "$? ${{PIPESTATUS[*]}}" > {record}'
        done = subprocess.run(
            ["bash", "-c", script],
            cwd=self.folder,
            env=self._environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=TIMEOUT_SECONDS,
        )
        exit_code, *statuses = map(int, record.read_text().split())
        return {"output": done.stdout.decode(errors="replace"), "exit_code": exit_code, "statuses": statuses}

    def without_local_paths(self, text: str) -> str:
        """Return `text` with the folders of this machine, and the host of each link, renamed."""
        names = {
            self.folder: "/srv/shop",
            self.scratch: "/srv",
            self.tools: "/opt/tools",
            sys.base_prefix: "/opt/python",
            Path.home(): "/home/dev",
        }
        text = text.replace(os.path.relpath(self.tools, self.folder), "../../opt/tools")
        for folder, name in names.items():
            text = text.replace(f"{folder}/", f"{name}/").replace(f"{folder}", name)
        return re.sub(r"(https?://)[\w.-]+", r"\1example.com", text)

    def _environment(self) -> dict[str, str]:
        programs = [self.tools / folder for folder in TOOL_FOLDERS] + [os.environ["PATH"]]
        return {
            "PATH": os.pathsep.join(map(str, programs)),
            "HOME": str(Path.home()),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "GOPROXY": "off",
            "GOCACHE": str(self.tools / "go-cache"),
            "CARGO_NET_OFFLINE": "true",
            "GRADLE_USER_HOME": str(self.tools / "gradle"),
            "MAVEN_OPTS": f"-XX:TieredStopAtLevel=1 -Dmaven.repo.local={self.tools / 'maven'}",
        }


def capture(sample: dict, name: str, scratch: Path, tools: Path) -> dict:
    """Run one scenario unpiped and behind each filter."""
    scenario = sample["scenarios"][name]
    command = scenario.get("command", sample["command"])
    project = Project(scratch, tools, sample.get("files", {}) | scenario.get("files", {}))
    if setup := scenario.get("setup", sample.get("setup")):
        project.run(setup)

    unpiped = project.run(command)
    if scenario["truth"] == "passed" and unpiped["exit_code"] != 0:
        sys.exit(f"{unpiped['output']}\nThe scenario {name!r} should pass, but did not. Check the installed tools.")

    source = f"{command} 2>&1"
    if sample.get("slow"):
        saved = scratch / "saved"
        saved.write_text(unpiped["output"])
        source = f"(cat {saved}; exit {unpiped['exit_code']})"
    calls = {"": unpiped} | {stage: project.run(f"{source} | {stage}") for stage in FILTERS}
    for call in calls.values():
        call["output"] = project.without_local_paths(call["output"])
    return {"scenario": name, "truth": scenario["truth"], "command": command, "calls": calls}


def capture_runner(runner: str, only: str, tools: Path) -> None:
    """Capture all of a runner's scenarios, or `only` one, and keep the others as they were."""
    sample = tomllib.loads((SAMPLES / f"{runner}.toml").read_text())
    path = CAPTURE / f"{runner}.jsonl"
    kept = map(json.loads, path.read_bytes().splitlines()) if only else ()
    rows = {row["scenario"]: row for row in kept}
    with tempfile.TemporaryDirectory() as scratch:
        for name in [only] if only else sample["scenarios"]:
            rows[name] = capture(sample, name, Path(scratch), tools)
            print(runner, name, rows[name]["calls"][""]["exit_code"], flush=True)
    in_order = [rows[name] for name in sample["scenarios"] if name in rows]
    path.write_text("".join(json.dumps(row, ensure_ascii=False, separators=(",", ":")) + "\n" for row in in_order))


def main() -> None:
    """Capture the runners that the command line names, or else all of them."""
    tools = Path(sys.argv[1]).resolve()
    if not (tools / "maven").exists():
        shutil.copytree("/usr/share/maven-repo", tools / "maven")
    for wanted in sys.argv[2:] or sorted(path.stem for path in SAMPLES.glob("*.toml")):
        runner, _, only = wanted.partition(":")
        capture_runner(runner, only, tools)


if __name__ == "__main__":
    main()
