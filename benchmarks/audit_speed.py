"""Times `stillgreen audit` beside ccusage, on copies of some folders of Claude Code transcripts.

    npm install --prefix /tmp/peer ccusage@20.0.24
    python benchmarks/audit_speed.py TRANSCRIPTS... --ccusage /tmp/peer/node_modules/.bin/ccusage

Every copy gets fresh ids, so that neither tool can drop it as a duplicate. It also gets folders of its own, and each of
its commands begins by setting a variable of its own, so that no parsed command serves two copies. Linux and macOS.
"""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

IDS = re.compile(rb"\b(msg_|req_|toolu_)\w{4}|\b[0-9a-f]{4}(?=[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-)")
COMMANDS = re.compile(rb'("name": ?"Bash", ?"input": ?\{"command": ?")')
FOLDERS = re.compile(rb"/(home|Users)/\w+/")


def with_fresh_ids(data: bytes, copy: int) -> bytes:
    """Overwrite four characters of each id, which keeps sizes and cross-references as they are."""
    return IDS.sub(lambda found: (found[1] or b"") + b"%04x" % copy, data)


def marked(data: bytes) -> bytes:
    """Put a zero byte wherever a copy has its own number: in ids, in home folders, and in every command."""
    data = IDS.sub(lambda found: (found[1] or b"") + b"\0", data)
    data = FOLDERS.sub(b"/\\1/\0/", data)
    return COMMANDS.sub(b"\\1c\0=1; ", data)


def build_archive(sources: list[Path], home: Path, megabytes: int) -> int:
    # The costly substitutions are done once, with a mark that each copy then replaces.
    files = [
        (source, file.relative_to(source), marked(file.read_bytes()))
        for source in sources
        for file in sorted(source.rglob("*.jsonl"))
    ]
    size = copy = 0
    while size < megabytes * 1e6:
        copy += 1
        for source, name, data in files:
            if size >= megabytes * 1e6 and len(name.parts) == 1:
                break
            project = f"project-{sources.index(source)}-{copy}"
            target = home / "projects" / project / with_fresh_ids(bytes(name), copy).decode()
            target.parent.mkdir(parents=True, exist_ok=True)
            size += target.write_bytes(data.replace(b"\0", b"%04x" % copy))
    return size


def run(command: list[str], env: dict[str, str]) -> tuple[float, float]:
    """Seconds, and the peak memory in MiB of the largest process that it started."""
    # A fresh parent, since a child's peak is never less than its parent's size when it was started.
    probe = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "_, status, usage = os.wait4(child.pid, 0); print(time.perf_counter() - start, usage.ru_maxrss, status)"
    )
    seconds, peak, status = subprocess.check_output([sys.executable, "-c", probe, *command], env=env).split()
    if int(status):
        sys.exit(f"{' '.join(command)} failed")
    return float(seconds), int(peak) / (1 << 20 if sys.platform == "darwin" else 1 << 10)


def measure(cases: dict[str, list[str]], env: dict[str, str], rounds: int) -> dict[str, tuple[float, float]]:
    """The cases take turns, so that a busy moment falls on all alike."""
    samples: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, command in cases.items():
            if name.startswith("cold"):
                shutil.rmtree(env["STILLGREEN_HOME"], ignore_errors=True)
            samples[name].append(run(command, env))
    return {name: (statistics.median(s for s, _ in runs), max(m for _, m in runs)) for name, runs in samples.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("transcripts", type=Path, nargs="+")
    parser.add_argument("--ccusage", required=True)
    parser.add_argument("--megabytes", type=int, default=424)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--no-scaling", action="store_true", help="skip the archive of ten times the size")
    options = parser.parse_args()
    audit = [sys.executable, "-m", "stillgreen", "audit"]
    peer = [options.ccusage, "claude", "daily", "--offline"]

    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "claude")
        env = {"PATH": os.environ["PATH"], "HOME": scratch, "CLAUDE_CONFIG_DIR": str(home)}
        env["STILLGREEN_HOME"] = str(Path(scratch, "data"))
        size = build_archive(options.transcripts, home, options.megabytes)
        totals = json.loads(subprocess.check_output([*audit, "--json"], env=env))["totals"]
        theirs = json.loads(subprocess.check_output([*peer, "--json"], env=env))["totals"]
        print(f"{size / 1e6:,.0f} MB, {totals['sessions']:,} sessions, {os.cpu_count()} cores")
        print(f"tokens: stillgreen {sum(totals['tokens'].values()):,}, ccusage {theirs['totalTokens']:,}")

        cases = {"ccusage": peer, "cold": audit, "cached": audit, "cold --json": [*audit, "--json"]}
        cases["cached --json"] = [*audit, "--json"]
        cases |= {name: [*audit[:-1], name, str(home)] for name in ("progress", "ledger")}
        results = measure(cases, env, options.rounds)
        for name, (seconds, peak) in results.items():
            print(f"{name:14}{seconds:7.2f} s {seconds / results['ccusage'][0]:6.2f}x {peak:6.0f} MiB")

        if not options.no_scaling:
            large = build_archive(options.transcripts, home, size * 10 // 1_000_000)
            time.sleep(5)  # let the disk settle
            seconds, peak = measure({"cold": audit}, env, 3)["cold"]
            ratio = seconds / results["cold"][0]
            print(f"{large / size:.1f} times the data: {seconds:.2f} s, {ratio:.1f} times the time, {peak:.0f} MiB")


if __name__ == "__main__":
    main()
