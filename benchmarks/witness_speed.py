"""What the witness adds to a command, in milliseconds, in each way that a host runs a shell.

    python benchmarks/witness_speed.py [--rounds 300]

Each command is run with the witness and without it, turn about, and the figure is the difference of the medians. The
programs do nothing, so that the shell's own time is all that is seen.
"""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time

from stillgreen.witness.folders import make_records_folder
from stillgreen.witness.scripts import write_bash_env
from stillgreen.witness.sessions import sourcing_line

COMMANDS = {
    "one program": "/bin/true -q",
    "a pipeline": "cd . && /bin/true -q 2>&1 | cat",
    "a list of five": "/bin/true a | cat; /bin/true b && /bin/true c | cat",
    "a loop of ten turns": "for turn in 1 2 3 4 5 6 7 8 9 10; do /bin/true $turn | cat; done",
}
Call = tuple[list[str], dict[str, str]]


def calls(way: str, command: str) -> tuple[Call, Call]:
    """Return the arguments and the variables of a shell without the witness, and of one with it."""
    variables = {"PATH": os.environ["PATH"], "SHLVL": "1"}
    if way == "bash, by BASH_ENV":
        arguments = ["bash", "-c", command]
        return (arguments, variables), (arguments, variables | {"BASH_ENV": write_bash_env("")})
    shell = way.partition(",")[0]
    script = f"eval {shlex.quote(command)} && pwd -P >/dev/null"
    return ([shell, "-c", script], variables), ([shell, "-c", f"{sourcing_line()}\n{script}"], variables)


def milliseconds(call: Call) -> float:
    arguments, variables = call
    began = time.perf_counter()
    subprocess.run(arguments, env=variables, stdin=subprocess.DEVNULL, check=True)
    return (time.perf_counter() - began) * 1000


def measure(way: str, command: str, rounds: int) -> str:
    plain, witnessed = calls(way, command)
    times = [(milliseconds(plain), milliseconds(witnessed)) for _ in range(rounds)]
    records = make_records_folder()
    assert len(os.listdir(records)) == rounds, "the witness did not run"
    shutil.rmtree(records)
    without, with_it = map(statistics.median, zip(*times, strict=True))
    return f"{without:6.2f} ms {with_it - without:+6.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=300)
    rounds = parser.parse_args().rounds
    with tempfile.TemporaryDirectory() as home:
        os.environ["STILLGREEN_HOME"] = home
        for way in ("bash, by BASH_ENV", "bash, sourced", "zsh, sourced"):
            if shutil.which(way.partition(",")[0]):
                for name, command in COMMANDS.items():
                    print(f"{way:20}{name:22}{measure(way, command, rounds)}")


if __name__ == "__main__":
    main()
