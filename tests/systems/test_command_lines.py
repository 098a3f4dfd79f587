"""The commands that are written for Windows, as far as any system can try them."""

import json
import os
import re
import subprocess
import sys

import pytest

from stillgreen import InputError
from stillgreen.hosts.codex import install
from stillgreen.hosts.registry import HOSTS
from stillgreen.util import launcher
from stillgreen.util.command_lines import git_bash, path_for_any_shell


def probe(shell, tmp_path, monkeypatch):
    """Run the hook for Windows in a shell, with an interpreter and a data folder that need quoting."""
    tools = tmp_path / "Program Files (x86)"
    tools.symlink_to(sys.prefix, target_is_directory=True)
    monkeypatch.setattr(sys, "executable", str(tools / os.path.relpath(sys.executable, sys.prefix)))
    monkeypatch.setenv("STILLGREEN_HOME", str(tmp_path / "Zoë's data & more"))
    line = launcher.windows_line("hook", "codex")
    monkeypatch.delenv("STILLGREEN_HOME")
    done = subprocess.run([*shell, line], input=json.dumps(install.probe(str(tmp_path))).encode(), capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert json.loads(done.stdout)
    assert (tmp_path / "Zoë's data & more" / "worktrees").is_dir()


def test_the_hook_runs_in_bash(tmp_path, monkeypatch):
    probe([git_bash() or "bash", "-c"], tmp_path, monkeypatch)


def test_the_hook_runs_in_powershell(pwsh, tmp_path, monkeypatch):
    probe([pwsh, "-NoProfile", "-Command"], tmp_path, monkeypatch)


@pytest.mark.parametrize("path", ["C:/$data", "C:/100%", "C:/a`b"])
def test_a_path_that_a_shell_would_expand_is_refused(path):
    with pytest.raises(InputError, match="Use another folder"):
        path_for_any_shell(path)


@pytest.mark.parametrize(("name", "field"), [("codex", "commandWindows"), ("copilot-cli", "powershell")])
def test_a_committed_hook_succeeds_in_powershell_without_stillgreen(pwsh, name, field):
    lines = re.findall(f'"{field}": "(.*)"', HOSTS[name].sharing().add_shared(""))
    assert lines
    done = subprocess.run(
        [pwsh, "-NoProfile", "-c", lines[0]], input=b"{}", capture_output=True, env=os.environ | {"PATH": os.defpath}
    )
    assert (done.returncode, done.stdout) == (0, b"")
