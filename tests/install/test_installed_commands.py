"""The exact text of the commands that `init` installs.

Codex trusts a hash of each entry and `doctor` compares the text, so any change here switches off installed hooks.
"""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

import stillgreen
from stillgreen.util.locations import worktree_folder

PACKAGES = Path(stillgreen.__file__).parent.parent
CLAUDE_CODE_TOOLS = "Bash|PowerShell|Read|Edit|Write|MultiEdit|NotebookEdit|TodoWrite|TaskCreate|TaskUpdate"


class Expected:
    """Spells out the entries for one scope and one data folder."""

    def __init__(self, root, data_folder):
        self.root = root
        self.data_folder = data_folder

    def hook(self, host, keywords=""):
        home = f',"{self.data_folder}"' if self.data_folder else ""
        code = (
            f'import sys;sys.path.append("{PACKAGES}");from stillgreen.hook import main;main("{host}"{home}{keywords})'
        )
        return f"{shlex.quote(sys.executable)} -I -S -c '{code}'"

    def child(self):
        home = f'"{self.data_folder}"' if self.data_folder else ""
        code = f'import sys;sys.path.append("{PACKAGES}");from stillgreen.cli.pi_child import main;main({home})'
        return [sys.executable, "-I", "-c", code]

    def plain(self, host, matcher=None, timeout=15, ending=""):
        group = {"hooks": [{"type": "command", "command": self.hook(host) + ending, "timeout": timeout}]}
        return {"matcher": matcher} | group if matcher else group

    def context(self, host, count, **fields):
        guard = ""
        if self.root:
            guard = (
                f"[ -e {worktree_folder(self.root)}/has-context ] || [ -e {self.root}/.yokodori ] || [ -e .yokodori ]"
                f" || grep -Eqas 'c.?o.?n.?t.?e.?x.?t' {self.root}/.stillgreen/config.toml || exit 0; exec "
            )
        scope = "project" if self.root else "user"
        commands = [guard + self.hook(host, f',part=({n},{count},"{scope}")') for n in range(1, count + 1)]
        return {"hooks": [{"type": "command", "command": command, "timeout": 15} | fields for command in commands]}

    def lease(self, host, matcher, start="exec ", ending=""):
        guard = f"[ -e {worktree_folder(self.root)}/leasing ] || exit 0; {start}" if self.root else ""
        command = guard + self.hook(host, ",lease=True") + ending
        return {"matcher": matcher, "hooks": [{"type": "command", "command": command, "timeout": 620}]}


@pytest.fixture(params=["project", "user"])
def scope(request):
    return request.param


@pytest.fixture(params=["with STILLGREEN_HOME", "without"])
def expected(request, scope, project, monkeypatch):
    if request.param == "without":
        monkeypatch.delenv("STILLGREEN_HOME")
        monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    return Expected(str(project) if scope == "project" else None, os.environ.get("STILLGREEN_HOME"))


@pytest.fixture
def install(scope, expected, project, home, run):
    """Run `init` for a host, and return the text of whichever of two files the scope calls for."""

    def installed_text(host, in_project, in_home):
        run("init", "--host", host, *(["--user"] if scope == "user" else []))
        return (home / in_home if scope == "user" else project / in_project).read_text()

    return installed_text


def test_claude_codes_hooks(install, expected):
    host = "claude-code"
    hooks = {
        "SessionStart": [expected.plain(host), expected.context(host, 8)],
        "UserPromptSubmit": [expected.plain(host)],
        "PreToolUse": [
            expected.plain(host, "Bash|PowerShell", ending="; exit 0"),
            expected.lease(host, "Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit", start="", ending="; exit 0"),
            expected.lease(host, "^Monitor$|^mcp__.*", start="", ending="; exit 0"),
        ],
        "PostToolUse": [expected.plain(host, CLAUDE_CODE_TOOLS)],
        "PostToolUseFailure": [expected.plain(host, "Bash|PowerShell")],
        "SubagentStop": [expected.plain(host)],
        "Stop": [expected.plain(host)],
        "StopFailure": [expected.plain(host)],
        "SessionEnd": [expected.plain(host, timeout=3)],
        "SubagentStart": [expected.context(host, 8)],
    }
    text = install(host, ".claude/settings.local.json", ".claude/settings.json")
    assert text == json.dumps({"hooks": hooks}, indent=2) + "\n"


def test_codexs_hooks(install, expected):
    host = "codex"
    context = expected.context(host, 1, additionalContextLimit=0)
    hooks = {
        "SessionStart": [expected.plain(host), context],
        "UserPromptSubmit": [expected.plain(host)],
        "PreToolUse": [expected.plain(host, "Bash"), context, expected.lease(host, "Bash|apply_patch")],
        "PostToolUse": [expected.plain(host, "Bash|apply_patch|update_plan")],
        "Stop": [expected.plain(host)],
        "Interrupt": [expected.plain(host, timeout=3)],
        "SessionEnd": [expected.plain(host, timeout=3)],
        "SubagentStart": [context],
    }
    text = install(host, ".codex/hooks.json", ".codex/hooks.json")
    assert text == json.dumps({"hooks": hooks}, indent=2) + "\n"


def test_the_command_of_pis_child(install, expected):
    text = install("pi", ".pi/extensions/stillgreen.ts", ".pi/agent/extensions/stillgreen.ts")
    assert f"const INSTALLED: string[] = {json.dumps(expected.child())};" in text.splitlines()
