"""What the hooks cost in each host that starts a process for them, as ratios to their cost in Claude Code.

    python benchmarks/host_hook_cost.py [--files 3000] [--rounds 21]

The tests' stand-ins for the hosts run the commands that `init` installs. Each figure is the median processor time of
all the hooks that one action sets off. The hosts take turns, so that they share any load on the machine.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hook_speed import make_repository

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.hook_drivers import DRIVERS

HOSTS = ("claude-code", "opencode", "gemini-cli", "copilot-cli")
ACTIONS: dict[str, Callable[[Any, int], object]] = {
    "start": lambda driver, n: driver.start(),
    "prompt": lambda driver, n: driver.prompt("Mend the module."),
    "shell read": lambda driver, n: driver.command("grep -rn VALUE pkg0 | head", "VALUE\n" * 10, 0),
    "edit": lambda driver, n: driver.write("pkg0/part0/module0.py", f"VALUE = {n}\n"),
    "check": lambda driver, n: driver.command("pytest -q | tail -3", "12 passed in 0.00s", 0),
    "stop": lambda driver, n: driver.stop("Done. All tests pass."),
}


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def set_up(host: str, scratch: Path, files: int) -> Any:
    root = scratch / host / "repository"
    make_repository(root, files)
    init = [sys.executable, "-m", "stillgreen", "init", "--host", host]
    subprocess.run(init, cwd=root, check=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL)
    return DRIVERS[host](root, host)


def measure(drivers: dict[str, Any], rounds: int) -> dict[tuple[str, str], float]:
    times = defaultdict(list)
    for n in range(rounds):
        for name, action in ACTIONS.items():
            for host, driver in drivers.items():
                before = processor_seconds()
                action(driver, n)
                times[name, host].append(processor_seconds() - before)
    return {key: statistics.median(each) for key, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=3000)
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.clear()
        os.environ |= {"HOME": scratch, "PATH": os.defpath, "STILLGREEN_HOME": f"{scratch}/data"}
        medians = measure(
            {host: set_up(host, Path(scratch).resolve(), options.files) for host in HOSTS}, options.rounds
        )
        if os.path.exists(faults := f"{scratch}/data/faults.log"):
            sys.exit(Path(faults).read_text())
    print(f"{'':12}" + "".join(f"{host:>14}" for host in HOSTS))
    for name in ACTIONS:
        base, *others = (medians[name, host] for host in HOSTS)
        print(f"{name:12}{base * 1000:11.1f} ms" + "".join(f"{each / base:13.2f}x" for each in others))


if __name__ == "__main__":
    main()
