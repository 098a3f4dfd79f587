"""The program as a user starts it, and its hooks as a host does. These tests run on Linux, macOS and Windows."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from stillgreen.store.faults import recent_faults
from stillgreen.util.command_lines import git_bash, split_line
from stillgreen.util.locations import worktree_folder
from stillgreen.util.processes import start_time

pytestmark = pytest.mark.sessions

ON_WINDOWS = os.name == "nt"
SETTINGS = {"claude-code": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
TEST = """
import unittest
import calc

class Calc(unittest.TestCase):
    def test_it(self):
        assert calc.ONE == 1
"""


def host_shells():
    """List the shells to which a host may give a hook, each as the words before the command. None is the system's."""
    shells = {"system": None}
    if ON_WINDOWS and "WINEPREFIX" not in os.environ:  # Wine's PowerShell is a stub
        shells |= {name: [name, "-NoProfile", "-Command"] for name in ("powershell", "pwsh") if shutil.which(name)}
        shells |= {"git-bash": [git_bash(), "-c"]} if git_bash() else {}
    return shells


@pytest.fixture(autouse=True)
def shop(tmp_path, home, monkeypatch):
    """A project and a data folder whose paths need quoting."""
    folder = tmp_path / "My Shop"
    (folder / "tests").mkdir(parents=True)
    (folder / "calc.py").write_text("ONE = 1\n")
    (folder / "test_calc.py").write_text(TEST)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("STILLGREEN_HOME", str(home / "Zoë's data"))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"])
    monkeypatch.delenv("MSYSTEM", raising=False)
    yield folder
    assert recent_faults() == []


def stillgreen(*arguments, status=0):
    done = subprocess.run([sys.executable, "-m", "stillgreen", *arguments], input=b"", capture_output=True)
    output = (done.stdout + done.stderr).decode(errors="replace")
    assert status in (None, done.returncode), output
    return json.loads(done.stdout) if "--json" in arguments else output


def standing():
    return [(check["verdict"], check["freshness"]) for check in stillgreen("status", "--json")["checks"]]


def run_line(line, payload, shell=None):
    """Run an installed command as a host does, which knows nothing of the data folder."""
    variables = {name: value for name, value in os.environ.items() if name != "STILLGREEN_HOME"}
    command = [*shell, line] if shell else line
    done = subprocess.run(
        command, shell=not shell, input=json.dumps(payload).encode(), capture_output=True, env=variables
    )
    assert (done.returncode, done.stderr) == (0, b"")
    return done.stdout.decode()


def fire(shop, event, shell=None, host="claude-code", **fields):
    """Run the hooks that are installed for an event, and return their replies."""
    groups = json.loads((shop / SETTINGS[host]).read_bytes())["hooks"][event]
    payload = {"hook_event_name": event, "session_id": "one", "cwd": str(shop), **fields}
    time.sleep(0.05)  # past a step of the clock that stamps files
    replies = [run_line(hook["command"], payload, shell) for group in groups for hook in group["hooks"][:1]]
    return [json.loads(reply) for reply in replies if reply]


@pytest.mark.parametrize("shell", host_shells().values(), ids=host_shells())
def test_the_gate_stops_a_claim_that_an_edit_made_stale(shop, shell):
    stillgreen("init", "--host", "claude-code", "--gate", "block")
    fire(shop, "SessionStart", shell, source="startup")
    command = r"Set-Location .\tests; Set-Location ..; python -m unittest 2>&1 | Select-Object -Last 3"
    call = {"tool_name": "PowerShell", "tool_use_id": "1", "tool_input": {"command": command}}
    fire(shop, "PreToolUse", shell, **call)
    fire(
        shop, "PostToolUse", shell, **call, tool_response={"stdout": "Ran 1 test in 0.001s\r\n\r\nOK\r\n", "stderr": ""}
    )
    assert standing() == [("passed", "current")]

    (shop / "calc.py").write_text("ONE = 2\n")
    edit = {"file_path": str(shop / "calc.py"), "old_string": "1", "new_string": "2"}
    fire(shop, "PostToolUse", shell, tool_name="Edit", tool_use_id="2", tool_input=edit, tool_response={})
    (reply,) = fire(shop, "Stop", shell, last_assistant_message="All tests pass.")
    assert reply["decision"] == "block"
    assert "calc.py" in reply["reason"]


@pytest.mark.parametrize("host", SETTINGS)
def test_a_host_is_set_up_given_its_context_checked_and_removed(shop, host):
    (shop / ".yokodori").mkdir()
    (shop / "rules.md").write_text("Prices are in cents.\n")
    manifest = {"version": 1, "context": [{"path": "rules.md", "kind": "instructions", "rank": 1}]}
    (shop / ".yokodori" / "instruct.json").write_text(json.dumps(manifest))
    stillgreen("init", "--host", host)
    assert "Prices are in cents." in json.dumps(fire(shop, "SessionStart", host=host, source="startup"))
    assert "answered in" in stillgreen("doctor", status=None)
    stillgreen("uninstall")
    assert not (shop / SETTINGS[host]).exists()


def test_the_status_line_runs(shop):
    stillgreen("init", "--host", "claude-code", "--status-line")
    stillgreen("check", "--", "python", "-m", "unittest")
    line = json.loads((shop / SETTINGS["claude-code"]).read_bytes())["statusLine"]["command"]
    assert run_line(line, {"cwd": str(shop)}).strip() == "stillgreen: " + stillgreen("status", "--line").strip()


def test_an_edit_that_keeps_size_and_mtime_is_seen(shop):
    file = shop / "calc.py"
    os.utime(file, (1_600_000_000, 1_600_000_000))
    stillgreen("check", "--", "python", "-m", "unittest")
    stillgreen("status", "--require", "test")
    file.write_text("ONE = 2\n")
    os.utime(file, (1_600_000_000, 1_600_000_000))
    assert standing() == [("passed", "stale")]


def test_a_file_that_was_deleted_before_a_check_leaves_it_current(shop):
    (shop / "old.py").write_text("")
    stillgreen("init", "--host", "claude-code")
    fire(shop, "SessionStart", source="startup")
    (shop / "old.py").unlink()
    call = {"tool_name": "Bash", "tool_use_id": "1", "tool_input": {"command": "python -m unittest"}}
    fire(shop, "PreToolUse", **call)
    fire(shop, "PostToolUse", **call, tool_response={"stdout": "Ran 1 test in 0.001s\n\nOK\n", "stderr": ""})
    assert standing() == [("passed", "current")]


def test_a_quoted_check_runs_in_the_systems_shell(shop):
    stillgreen("check", "cd tests && cd .. && python -m unittest")
    assert standing() == [("passed", "current")]
    (shop / "calc.py").write_text("ONE = 2\n")
    stillgreen("check", "cd tests && cd .. && python -m unittest", status=1)
    assert standing() == [("failed", "current")]


def test_a_check_finds_npms_script_and_gives_it_each_argument_whole(shop, tmp_path, monkeypatch):
    programs = tmp_path / "node js"
    programs.mkdir()
    (programs / "npm.py").write_text("import sys\nprint(sys.argv[1:])\nsys.exit(3)\n")
    (programs / "npm.cmd").write_text('@python "%~dp0npm.py" %*\n')
    (programs / "npm").write_text('#!/bin/sh\nexec python "$0.py" "$@"\n')
    (programs / "npm").chmod(0o755)
    monkeypatch.setenv("PATH", str(programs) + os.pathsep + os.environ["PATH"])
    arguments = ["test", "--", "-t", "a|b & c", "*.py"]
    assert str(arguments) in stillgreen("check", "--", "npm", *arguments, status=3)
    assert standing() == [("failed", "current")]


def test_the_examples_are_audited():
    assert "stale claim" in stillgreen("audit", "--examples")


def test_a_worktree_has_one_data_folder_however_it_is_spelt(shop):
    assert worktree_folder(str(shop)) == worktree_folder(shop.as_posix())


def test_a_servers_command_keeps_its_path():
    assert split_line(f'"{sys.executable}" {os.path.join("tools", "server.py")}') == [
        sys.executable,
        os.path.join("tools", "server.py"),
    ]


def test_a_process_has_one_start_time_until_it_ends(monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        started = start_time(process.pid)
        monkeypatch.setenv("TZ", "JST-9")
        assert started
        assert start_time(process.pid) == started
        process.communicate(b"\n")
    assert start_time(process.pid) is None


def test_the_host_is_found_past_the_shell_that_runs_a_hook():
    line = 'python -c "from stillgreen.util.processes import host_process; print(host_process())"'
    assert int(run_line(line, {})) == os.getpid()
