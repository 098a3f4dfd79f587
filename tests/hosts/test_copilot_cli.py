"""Copilot CLI's sessions in each stored form, and what its hooks leave to be worked out."""

import json

import pytest
from support.drivers.copilot_cli import CopilotCliDriver
from support.real_hosts import Shell
from support.sessions import FAILED, PASSED, RECORDINGS, standing, statuses
from support.writers.copilot_cli import CopilotCli, told_of_command

import stillgreen
from stillgreen import hook
from stillgreen.core.events import CallResult, Tokens
from stillgreen.hosts.copilot_cli.tools import finish_command

IN_BACKGROUND = "<command started in background with shellId: 7>"
TOO_LARGE = "Output too large to read at once (164.9 KB). Saved to: {}\nPreview:\n" + PASSED


@pytest.fixture
def writer(tmp_path):
    return CopilotCli(tmp_path / "events.jsonl")


@pytest.fixture
def driver(project, run):
    run("init", "--host", "copilot-cli")
    session = CopilotCliDriver(project, "one")
    session.start()
    return session


def totals(**usage):
    return {"m": {"usage": usage}}


def test_a_recorded_session_with_a_gate_a_subagent_and_a_compaction():
    (report,) = stillgreen.audit(RECORDINGS / "copilot-cli", session="a027f034").sessions
    assert "".join(run.verdict[0] for run in report.check_runs) == "ffpppp"
    assert statuses(report) == ["stale", "supported", "supported"]
    assert report.compactions == 1
    # The totals at its last shutdown, and those of its compaction.
    assert report.tokens.total == 117_704 + 513 + 1106 + 27


@pytest.mark.parametrize(
    ("last_line", "expected"),
    [
        ("<shellId: 3 completed with exit code 1>", ("finished", 1, "3")),
        ("<exited with exit code 0>", ("finished", 0, "")),
        ("<command with id: main exited with exit code 2>", ("finished", 2, "main")),
        ("<detached command with shellId: 4 completed with exit code 0>", ("finished", 0, "4")),
        (IN_BACKGROUND, ("running", None, "7")),
        ("<command with shellId: 1 is still running after 30 seconds. Use stop_bash.>", ("running", None, "1")),
        ("<command with id: 1 stopped>", ("interrupted", None, "1")),
    ],
)
@pytest.mark.parametrize("added", ["", '\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\nHi'])
def test_how_a_command_ended(last_line, added, expected):
    result = CallResult("")
    job = finish_command(result, f"out\n{last_line}{added}")
    assert (result.outcome, result.exit_code, job) == expected
    assert result.output == "out"


@pytest.mark.parametrize(("command", "verdict"), [("pytest", "passed"), ("npm test | cat", "unknown")])
def test_the_beginning_of_a_long_output_proves_no_pass(writer, command, verdict):
    report = writer.shell(command, TOO_LARGE.format("/tmp/1-copilot-tool-output-1.txt")).audit()
    assert report.check_runs[0].verdict == verdict


@pytest.mark.parametrize("is_read", [False, True])
def test_a_command_in_the_background_ends_once(writer, is_read):
    writer.result(writer.start("pytest"), IN_BACKGROUND)
    writer.row("system.notification", kind={"type": "shell_completed", "shellId": "7", "exitCode": 1})
    if is_read:
        writer.result(writer.call("read_bash", shellId="7"), told_of_command(FAILED, 1, "7"))
    report = writer.say("All tests pass.").audit()
    assert [run.verdict for run in report.check_runs] == ["failed"]
    assert bool(report.blockers[0].failing) == is_read
    assert statuses(report) == ["contradicted"]


def test_with_no_records_of_usage_the_totals_of_the_last_shutdown_count(writer):
    writer.prompt("Go.").row("assistant.message", content="One.", outputTokens=5)
    writer.row("session.shutdown", modelMetrics=totals(inputTokens=100, cacheReadTokens=60, outputTokens=5))
    writer.row("session.resume").row("assistant.message", content="Two.", outputTokens=7)
    writer.row("session.shutdown", modelMetrics=totals(inputTokens=300, cacheReadTokens=160, outputTokens=12))
    assert writer.audit().tokens == Tokens(input=140, cache_read=160, cache_write=0, output=12)


def test_the_summary_with_which_autopilot_ends_is_its_closing_message(writer):
    writer.prompt("Go.").fails().result(writer.call("task_complete"))
    assert statuses(writer.row("session.task_complete", summary="All tests pass.").audit()) == ["contradicted"]


def test_the_earliest_releases_document(home):
    def called(name, log, **arguments):
        result = {"type": "success", "log": log}
        return {"type": "tool_call_completed", "callId": log, "name": name, "arguments": arguments, "result": result}

    timeline = [
        {"type": "user", "text": "Go."},
        called("bash", f"{PASSED}\n<exited with exit code 0>", command="pytest"),
        called("str_replace_editor", "viewed", command="view", path="b.py"),
        called("str_replace_editor", "edited", command="str_replace", path="a.py", old_str="1", new_str="2"),
        {"type": "copilot", "text": "All tests pass."},
    ]
    document = {"sessionId": "old", "startTime": "2025-10-01T12:00:00Z", "chatMessages": [], "timeline": timeline}
    path = home / ".copilot" / "history-session-state" / "session_old_1759320000000.json"
    path.parent.mkdir(parents=True)
    path.write_text(json.dumps(document, indent=2))
    (report,) = stillgreen.audit().sessions
    assert standing(report) == [("pytest", "passed", "stale")]
    assert report.changed_files == ["a.py"]
    assert statuses(report) == ["stale"]
    assert report.tokens.total is None


def test_live_a_command_in_the_background_ends_when_it_is_read(driver, checks):
    driver.bash("pytest -q", IN_BACKGROUND)
    driver.after_tool("read_bash", {"shellId": "8"}, told_of_command(PASSED, 0, "8"))
    assert [verdict for verdict, _, _ in checks()] == ["running"]
    driver.after_tool("read_bash", {"shellId": "7"}, told_of_command(FAILED, 1, "7"))
    assert checks() == [("failed", "current", [])]


def test_a_subagents_pass_is_its_sessions_and_its_stop_ends_no_turn(driver, run):
    child = {"sessionId": "child", "agentId": "child", "parentAgentId": "one"}
    driver.prompt("Mend add().")
    driver.fire("userPromptSubmitted", prompt="Write a lexer.", **child)
    driver.bash("pytest -q", told_of_command(PASSED, 0), **child)
    driver.fire("agentStop", stopReason="end_turn", **child)
    status = run("status", "--json", "--require", "test").json
    assert (status["session"], status["goal"]["text"]) == ("copilot-cli:one", "Mend add().")
    assert "agent_end" not in [event["type"] for event in run("history", "--json").json["events"]]


def test_a_context_too_long_for_a_result_waits_for_a_prompt(project, configure, run):
    (project / "RULES.md").write_text("Never divide by zero.\n" * 600)
    configure('[[context]]\npath = "RULES.md"\nkind = "policy"\nrank = 10')
    run("init", "--host", "copilot-cli")
    driver = CopilotCliDriver(project, "one")
    assert "Never divide" in driver.start().context[0]
    driver.prompt("Mend add().")
    assert driver.compact().context[0].startswith("<stillgreen brief=")
    assert driver.prompt("continue").context[0].count("Never divide") == 600


def test_doctor_says_when_the_folder_is_not_trusted(driver, project, home, run):
    config = home / ".copilot" / "config.json"
    config.write_text("// This file is managed automatically.\n{}")
    assert "not trusted" in run("doctor", status=1).stdout
    config.write_text(json.dumps({"trustedFolders": [str(project.parent)]}))
    assert "not trusted" not in run("doctor", status=None).stdout


def test_vs_code_runs_the_same_hooks_and_is_left_alone(project):
    payload = {"hookEventName": "Stop", "sessionId": "one", "timestamp": "2026-03-01T12:00:00Z", "cwd": str(project)}
    assert hook.handle("copilot-cli", payload) is None


def test_beside_claude_codes_hooks_each_event_is_recorded_once(start, run, checks):
    run("init", "--host", "claude-code", "--mcp")
    host = start("copilot-cli", "--mcp")
    host.run("Try it.", Shell("pytest -q | tail -3"), "All tests pass.")
    events = run("history", "1000", "--json").json["events"]
    assert run("stats", "--json").json["sessions"] == 1
    assert run("status", "--json").json["session"].startswith("copilot-cli:")
    assert [event["type"] for event in events].count("tool_result") == 1
    assert checks() == [("failed", "current", [])]
    assert "stillgreen:" in host.done.stdout + host.done.stderr


def test_a_long_output_and_a_command_in_the_background_in_the_real_program(start, checks):
    seen = []
    start("copilot-cli").run(
        "Try it.",
        Shell("seq 30000; pytest -q | cat"),
        lambda: seen.append(checks()),
        Shell("sed -i 's/a - b/a + b/' calc.py"),
        ("bash", {"command": "pytest -q", "description": "Run", "mode": "async"}),
        ("read_bash", {"shellId": "2", "delay": 60}),
        "Mended.",
    )
    assert seen == [[("failed", "current", [])]]
    assert checks() == [("passed", "current", [])]
