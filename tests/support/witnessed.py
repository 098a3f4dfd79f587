"""Runs a command in a real shell as each kind of host does, with the witness or without it."""

import os
import shlex
import subprocess
from pathlib import Path

from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, judge
from stillgreen.shell.replay.execution import replay
from stillgreen.shell.replay.matching import is_record_of
from stillgreen.shell.replay.record import Mismatch, read_record
from stillgreen.witness.folders import make_records_folder
from stillgreen.witness.scripts import write_bash_env
from stillgreen.witness.sessions import sourcing_line

#: `bash` is given the command itself. The other two are given it inside an `eval`, between commands of the host's.
WAYS = ("bash", "bash-eval", "zsh-eval")
HOSTS_OWN = "{ 'eval' 'case x in y) (true) ;; esac' || :; }"
#: Claude Code puts a function like this in the place of `grep`.
HOSTS_GREP = 'grep() { /bin/true; local name=$(echo grep); (command "$name" "$@"); }'


class Shell:
    """One way of running commands in `folder`. Its `pytest` and `ruff` write down that they ran, and exit with
    the number at the end of their last word."""

    def __init__(self, way, folder):
        self.way = way
        self.folder = folder / "project"
        self.records = Path(make_records_folder())
        (self.folder / "sub").mkdir(parents=True)
        programs = folder / "bin"
        programs.mkdir()
        for name in ("pytest", "ruff"):
            (programs / name).write_text(
                '#!/bin/sh\nfor last; do :; done\necho "$last $PWD" >>"$RAN"\n'
                'case $last in *[0-9]) exit "${last##*[!0-9]}" ;; esac\n'
            )
            (programs / name).chmod(0o755)
        self.ran = folder / "ran"
        self.env = {"PATH": f"{programs}:{os.environ['PATH']}", "HOME": str(folder), "RAN": str(self.ran)}
        self.env |= {"SHLVL": "1", "RECORDS": str(self.records)}

    def run(self, command, *, witnessed=True, users_bash_env=""):
        """Return the finished process."""
        for file in [*self.records.iterdir(), self.ran]:
            file.unlink(missing_ok=True)
        env = self.env | ({"BASH_ENV": users_bash_env} if users_bash_env else {})
        script = command
        if self.way != "bash":
            sourcing = sourcing_line() if witnessed else ". /dev/null"
            evaluation = f"eval {shlex.quote(command)} < /dev/null && pwd -P >| /dev/null"
            script = f"{HOSTS_GREP}\n{sourcing}\n{HOSTS_OWN} && {evaluation}"
        elif witnessed:
            env["BASH_ENV"] = write_bash_env(users_bash_env)
        program = self.way.removesuffix("-eval")
        options = {"cwd": self.folder, "env": env, "stdin": subprocess.DEVNULL, "timeout": 20}
        return subprocess.run([program, "-c", script], capture_output=True, text=True, **options)

    def judged(self, command):
        """Run a command, and return its checks as the witness has them; None if its record cannot be used."""
        done = self.run(command)
        try:
            records = [read_record(file.read_bytes()) for file in self.records.iterdir()]
        except Mismatch:
            return None
        if not records:
            return None
        (record,) = records
        assert is_record_of(record, command)
        execution = replay(record, command, done.returncode, Patterns())
        if execution is None:
            return None
        observation = Observation(done.stdout + done.stderr, done.returncode, statuses=execution.statuses)
        return judge(execution.plan, observation, Patterns()).runs
