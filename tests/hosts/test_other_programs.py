"""Other programs run Claude Code's hooks. Their payloads are never a success, and our absence never stops them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.hooked import Agent, spawn
from support.sessions import ClaudeCode, Codex, Pi, standing

import stillgreen
from stillgreen import hook
from stillgreen.hosts.registry import HOSTS
from stillgreen.util.locations import lease_mark

#: What the hooks in `.claude/settings.json` were sent by Copilot CLI 1.0.102.
COPILOT = (Path(__file__).parent.parent / "data" / "other-programs" / "copilot-cli.jsonl").read_bytes().splitlines()
PYTEST = {"hook_event_name": "PostToolUse", "tool_use_id": "a", "tool_input": {"command": "pytest"}}


def test_copilots_recorded_payloads_are_neither_recorded_nor_faults(project, home):
    for line in COPILOT:
        payload = hook.read_payload("claude-code", line) | {"cwd": str(project)}
        assert hook.handle("claude-code", payload) is None
        assert hook.guard_write("claude-code", payload) is None
        assert hook.carry_context("claude-code", payload, 1, 8, "project") is None
    assert not (home / "stillgreen").exists()


def test_claude_code_is_still_heard_if_it_puts_a_time_on_its_payloads(project, home, monkeypatch):
    payload = Agent("one").payload("UserPromptSubmit", prompt="Fix it", timestamp="2026-05-01T10:00:00Z")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "the one whose shell started another program")
    spawn(payload)
    assert not (home / "stillgreen").exists()
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "one")
    spawn(payload)
    assert (home / "stillgreen").exists()


@pytest.mark.parametrize(
    ("host", "fields", "exit_code"),
    [
        ("claude-code", {"tool_response": {"stdout": ""}}, 0),
        ("claude-code", {}, None),
        ("claude-code", {"tool_response": {}}, None),
        ("claude-code", {"tool_response": "1 failed"}, None),
        ("claude-code", {"tool_response": {"output": "", "exitCode": 1}}, None),
        ("claude-code", {"tool_result": {"result_type": "success"}}, None),
        ("codex", {"tool_response": "Exit code: 0"}, None),
        ("codex", {}, None),
        ("pi", {"tool_name": "bash", "is_error": False}, 0),
        ("pi", {"tool_name": "bash"}, None),
        ("pi", {"tool_name": "bash", "is_error": "no"}, None),
    ],
)
def test_a_hooks_result_is_a_success_only_in_its_hosts_own_shape(host, fields, exit_code):
    _, result = HOSTS[host].hooks().decode(PYTEST | {"tool_name": "Bash"} | fields).events
    assert result.exit_code == exit_code


def test_a_recorded_result_of_claude_code_with_no_mark_of_success_is_no_pass(tmp_path):
    claude = ClaudeCode(tmp_path / "s.jsonl")
    claude.row("user", [{"type": "tool_result", "tool_use_id": claude.start("mypy ."), "content": ""}])
    assert [run.verdict for run in claude.audit().check_runs] == ["unknown"]


def test_a_recorded_result_of_pi_with_no_mark_of_success_is_no_pass(tmp_path):
    pi = Pi(tmp_path / "s.jsonl")
    pi.entry("message", message={"role": "toolResult", "toolCallId": pi.start("mypy ."), "content": []})
    assert [run.verdict for run in pi.audit().check_runs] == ["unknown"]


@pytest.mark.parametrize(("status", "verdict"), [("ok", "passed"), ("skipped", "unknown"), ("", "unknown")])
def test_a_call_in_a_script_of_pi_passes_only_by_its_status(tmp_path, status, verdict):
    pi = Pi(tmp_path / "s.jsonl")
    nested = {"calls": [{"id": "n", "name": "bash", "arguments": {"command": "mypy ."}, "status": status}]}
    pi.entry("message", message={"role": "toolResult", "toolCallId": pi.call("codemode"), "nestedCalls": nested})
    assert [run.verdict for run in pi.audit().check_runs] == [verdict]


@pytest.mark.parametrize(
    ("answer", "freshness"), [("Done!", "stale"), ("", "stale"), ("patch rejected by user", "current")]
)
def test_a_patch_of_codex_counts_unless_its_answer_refuses_it(tmp_path, answer, freshness):
    codex = Codex(tmp_path / "s.jsonl").passes()
    codex.result(codex.call("apply_patch", "*** Begin Patch\n*** Update File: a.py\n*** End Patch"), answer)
    assert [check.freshness for check in codex.audit().checks] == [freshness]


def test_a_command_of_codex_with_an_unknown_answer_is_no_pass_and_may_have_written(tmp_path):
    codex = Codex(tmp_path / "s.jsonl").passes()
    codex.result(codex.start("sed -i s/a/b/ a.py && mypy ."), "Done!")
    tests, types = standing(codex.audit())
    assert tests[2] != "current"
    assert types[1] == "unknown"


def commands_before_a_tool(settings):
    groups = json.loads(settings.read_text())["hooks"]["PreToolUse"]
    return [handler["command"] for group in groups for handler in group["hooks"]]


@pytest.fixture
def settings(project, run):
    run("init", "--host", "claude-code")
    return project / ".claude" / "settings.local.json"


@pytest.mark.parametrize(
    "gone", [sys.executable, str(Path(stillgreen.__file__).parent.parent)], ids=["Python", "the package"]
)
def test_no_hook_before_a_tool_fails_when_the_install_has_gone(project, settings, gone):
    """Copilot CLI denies the call for any status but 0, and Cursor for any output that is not JSON."""
    mark = Path(lease_mark(str(project)))
    mark.parent.mkdir(parents=True, exist_ok=True)
    mark.touch()
    commands = commands_before_a_tool(settings)
    assert len(commands) == 3
    for command in commands:
        done = subprocess.run(command.replace(gone, f"{gone}-gone"), shell=True, input=COPILOT[6], capture_output=True)
        assert done.stderr
        assert (done.returncode, done.stdout) == (0, b"")


def test_an_older_set_up_is_told_by_doctor_upgraded_by_init_and_removed_by_uninstall(settings, run):
    current = settings.read_text()
    older = current.replace("'; exit 0", "'")
    assert "older set-up" not in run("doctor").stdout
    settings.write_text(older)
    assert "older set-up" in run("doctor").stdout
    run("init", "--host", "claude-code")
    assert json.loads(settings.read_text()) == json.loads(current)
    settings.write_text(older)
    run("uninstall")
    assert not settings.exists() or "stillgreen" not in settings.read_text()
