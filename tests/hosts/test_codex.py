"""What is peculiar to Codex's rollouts."""

import json
import sys

import pytest
from support.sessions import FAILED, PASSED, ROOT, Codex, standing, statuses

import stillgreen
from stillgreen.core.events import ToolCall
from stillgreen.hosts import recordings
from stillgreen.hosts.discover import open_recording

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@pytest.fixture
def codex(tmp_path):
    return Codex(tmp_path / "s.jsonl").prompt("Fix it")


def script(codex, source, *printed):
    """Record a script that ran to its end, and what it printed."""
    output = [{"type": "input_text", "text": text} for text in ("Script completed\nOutput:\n", *printed)]
    return codex.result(codex.call("exec", source), output)


def test_polls_are_joined_and_an_edit_meanwhile_counts(codex):
    codex.yields(codex.start("pytest | cat"), 7, "F..\n1 failed, ").edit("a.py")
    report = codex.finish(codex.call("write_stdin", session_id=7), "2 passed in 1.0s").audit()
    assert standing(report) == [("pytest", "failed", "stale")]


def test_a_command_that_is_never_polled_is_no_pass(codex):
    report = codex.yields(codex.start("pytest"), 7).say("All tests pass.").audit()
    assert report.checks[0].verdict == "unknown"
    assert statuses(report) == ["unknown"]


def test_a_check_runs_in_the_workdir_of_its_call(codex):
    codex.finish(codex.call("exec_command", cmd="pytest", workdir=f"{ROOT}/api"), PASSED)
    assert codex.audit().checks[0].directory == "api"


def test_a_completed_script_says_nothing_of_the_exit_status(codex):
    script(codex, 'const r = await tools.exec_command({cmd:"mypy ."}); text(r.output)', "")
    script(codex, "text((await tools.exec_command({cmd: 'pytest'})).output)", FAILED)
    script(
        codex, 'text(JSON.stringify(await tools.exec_command({"cmd": "ruff check"})))', '{"exit_code":0,"output":""}'
    )
    assert [run.verdict for run in codex.audit().check_runs] == ["unknown", "failed", "passed"]


def test_polls_and_waits_are_joined_in_code_mode(codex):
    script(codex, 'text(await tools.exec_command({cmd:"pytest"}))', '{"session_id":7,"output":""}')
    codex.result(
        codex.call("exec", "text(await tools.write_stdin({session_id:7}))"), "Script running with cell ID 3\nOutput:\n"
    )
    codex.result(
        codex.call("wait", cell_id="3"), "Script completed\nOutput:\n" + json.dumps({"exit_code": 1, "output": ""})
    )
    assert [run.verdict for run in codex.audit().check_runs] == ["failed"]


def test_repeated_token_counts_are_one_reply(codex):
    codex.say("Hi")
    codex.rows += [codex.rows[-2]] * 2
    assert codex.audit().tokens.output == 5


def test_an_old_fork_leaves_out_the_history_that_it_copied(codex, tmp_path):
    def turn(at):
        digits = f"{int(at.timestamp() * 1000):012x}"
        return f"{digits[:8]}-{digits[8:]}-7000-8000-000000000000"

    codex.rows[1]["payload"]["turn_id"] = turn(codex.clock)
    codex.passes().say("All tests pass.")
    fork = Codex(tmp_path / "fork.jsonl", "fork", day=2)
    fork.rows[0]["payload"]["forked_from_id"] = codex.id
    fork.rows += [row | {"timestamp": fork.rows[0]["timestamp"]} for row in codex.rows]
    fork.total = codex.total
    report = fork.row("event_msg", type="task_started", turn_id=turn(fork.clock)).say("The tests pass.").audit()
    assert report.id == "fork"
    assert report.tokens.output == 5
    assert report.check_runs == []
    assert statuses(report) == ["unknown"]


def test_a_compressed_rollout_is_read_and_damage_to_it_is_reported(codex, tmp_path):
    plain = codex.passes().edit("a.py").audit()
    packed = tmp_path / "packed" / "s.jsonl.zst"
    packed.parent.mkdir()
    packed.write_bytes(zstd.compress(codex.path.read_bytes()))
    assert stillgreen.audit(packed.parent).sessions[0].checks == plain.checks
    packed.write_bytes(packed.read_bytes()[:-20])
    result = stillgreen.audit(packed, codex.path)
    assert "damaged" in result.problems[0]
    assert plain in result.sessions


def test_an_item_that_began_before_a_patch_is_stale(codex):
    began = codex.clock.timestamp() * 1000
    codex.row("event_msg", type="patch_apply_end", call_id="exec-1", changes={f"{ROOT}/a.py": {"type": "update"}})
    item = {"type": "CommandExecution", "id": "exec-2", "command": ["bash", "-c", "pytest"], "exit_code": 0}
    codex.row("event_msg", type="item_completed", item=item, started_at_ms=began)
    assert codex.audit().checks[0].changed == ["a.py"]


def test_a_patch_that_is_sent_as_a_command_counts_once(codex):
    item = {"type": "CommandExecution", "id": "exec-0", "command": ["bash", "-c", "ls"], "exit_code": 0}
    codex.row("event_msg", type="item_completed", item=item)
    command = "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.py\n@@\n-1\n+2\n*** End Patch\nEOF"
    call = codex.call("exec", f"text(await tools.exec_command({json.dumps({'cmd': command})}))")
    codex.row("event_msg", type="patch_apply_end", call_id="exec-1", changes={f"{ROOT}/a.py": {"type": "update"}})
    codex.result(call, 'Script completed\nOutput:\n{"output":"Success."}')
    assert standing(codex.passes().audit()) == [("pytest", "passed", "current")]


def test_a_test_after_a_patch_in_one_script_is_current(codex):
    call = codex.call("exec", 'await tools.apply_patch(p); text(await tools.exec_command({cmd:"pytest"}))')
    codex.row("event_msg", type="patch_apply_end", call_id="exec-1", changes={f"{ROOT}/a.py": {"type": "update"}})
    report = codex.result(call, 'Script completed\nOutput:\n{"exit_code":0,"output":""}').audit()
    assert standing(report) == [("pytest", "passed", "current")]
    assert report.changed_files == ["a.py"]


def test_a_command_that_a_hook_refused_changed_nothing(tmp_path):
    session = Codex(tmp_path / "s.jsonl").prompt("Go.").passes()
    call = session.call("exec", 'await tools.exec_command({cmd: "echo 1 > c.py"})')
    session.result(call, "Script failed\nOutput:\nScript error:\nCommand blocked by PreToolUse hook: it timed out")
    assert standing(session.audit()) == [("pytest", "passed", "current")]


@pytest.mark.parametrize(("status", "freshness"), [("failed", "unknown"), ("declined", "current")])
def test_an_item_with_no_exit_status_may_have_written_unless_it_was_declined(codex, status, freshness):
    item = {"type": "CommandExecution", "id": "exec-1", "command": ["bash", "-c", "sed -i s/a/b/ a.py"]}
    codex.passes().row("event_msg", type="item_completed", item=item | {"status": status})
    assert codex.audit().checks[0].freshness == freshness


def test_a_command_that_the_user_ran_is_not_the_agents(codex):
    """It counts as evidence, but not as a tool that the model used or a step in a loop."""
    item = {"type": "CommandExecution", "id": "u1", "command": ["bash", "-c", "pytest"], "exit_code": 1}
    codex.row("event_msg", type="item_completed", item=item | {"source": "user_shell"})
    assert len(codex.audit().blockers) == 1
    events = recordings.read(open_recording(str(codex.path))).events
    assert [event.tool for event in events if isinstance(event, ToolCall)] == ["!"]
