"""Runs a command in a real shell as each kind of host does, with the witness or without it."""

import os
import shlex
import subprocess

from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, judge
from stillgreen.shell.replay.execution import is_record_of, replay
from stillgreen.shell.replay.record import Mismatch, read_record
from stillgreen.witness.scripts import write_scripts

#: `bash` is given the command itself. The other two are given it inside an `eval`, between commands of the host's.
WAYS = ("bash", "bash-eval", "zsh-eval")


class Shell:
    """One way of running commands in `folder`. Its `pytest` and `ruff` write down that they ran, and exit with
    the number at the end of their last word."""

    def __init__(self, way, folder):
        self.way = way
        self.folder = folder / "project"
        self.records = folder / "records"
        self.records.mkdir(mode=0o700)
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
        self.env["SHLVL"] = "1"
        self.scripts = folder / "scripts"

    def run(self, command, *, witnessed=True, users_bash_env=""):
        """Return the finished process."""
        for file in [*self.records.iterdir(), self.ran]:
            file.unlink(missing_ok=True)
        env = self.env | ({"BASH_ENV": users_bash_env} if users_bash_env else {})
        by_variable = self.way == "bash"
        entry = write_scripts(
            str(self.scripts),
            str(self.records),
            ["PYTEST_ADDOPTS"],
            users_bash_env=users_bash_env if by_variable else None,
        )
        script = command
        if not by_variable:
            sourced = shlex.quote(entry) if witnessed else "/dev/null"
            script = f". {sourced} && : host && eval {shlex.quote(command)} < /dev/null && pwd -P >| /dev/null"
        elif witnessed:
            env["BASH_ENV"] = entry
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
