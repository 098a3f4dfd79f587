"""A command of Codex that outlasts its call is joined to the polls that follow."""

import json

import pytest
from support.following import Follower
from support.sessions import FAILED, PASSED, Codex, standing

from stillgreen.core.events import CallResult
from stillgreen.hosts import recordings
from stillgreen.hosts.discover import open_recording

POLL = 'const r = await tools.write_stdin({session_id:7,chars:"",yield_time_ms:1000}); text(r.output)'


@pytest.fixture
def codex(tmp_path):
    return Codex(tmp_path / "s.jsonl").prompt("Fix it")


def script(codex, source, printed, seconds, status="Script completed"):
    """Answer a script as Codex does, with its heading and what it printed as two items."""
    texts = (f"{status}\nWall time {seconds:.1f} seconds\nOutput:\n", printed)
    return codex.result(codex.call("exec", source), [{"type": "input_text", "text": text} for text in texts])


def start(codex, command="pytest"):
    source = f'text(await tools.exec_command({{cmd:"{command}",yield_time_ms:1000}}))'
    return script(codex, source, '{"session_id":7,"output":""}', 1.2)


def ends(codex):
    """Return the results that end a call."""
    events = recordings.read(open_recording(str(codex.save()))).events
    return [event for event in events if isinstance(event, CallResult) and event.outcome != "running"]


def test_polls_that_print_output_alone_are_joined_wherever_it_is_split(tmp_path):
    for split in range(len(FAILED) + 1):
        codex = start(Codex(tmp_path / f"{split}.jsonl"))
        script(codex, POLL, FAILED[:split], 5.0)
        script(codex, POLL, "", 5.0)
        script(codex, POLL, "." + FAILED[split:], 0.3)
        (result,) = ends(codex)
        assert (result.output, result.cut) == (f"{FAILED[:split]}.{FAILED[split:]}", False)


def test_a_later_poll_brings_the_exit_status(codex):
    script(start(codex, "mypy ."), POLL, "", 5.0)
    script(codex, "text(await tools.write_stdin({session_id:7}))", '{"exit_code":0,"output":""}', 5.0)
    assert standing(codex.audit()) == [("mypy .", "passed", "current")]


def test_a_green_start_does_not_hide_a_red_end(codex):
    script(start(codex, "cargo test"), POLL, "test result: ok. 3 passed; 0 failed; 0 ignored\n", 5.0)
    script(codex, POLL, "test result: FAILED. 1 passed; 1 failed; 0 ignored\n", 2.0)
    assert standing(codex.audit()) == [("cargo test", "failed", "current")]


@pytest.mark.parametrize(("seconds", "is_cut"), [(0.3, False), (4.9, False), (5.0, True)])
def test_only_a_poll_that_returns_early_has_seen_the_end(codex, seconds, is_cut):
    script(start(codex), POLL, PASSED, seconds)
    (result,) = ends(codex)
    assert result.cut == is_cut


def test_a_poll_that_outlasts_its_script_is_timed_by_the_rows(codex):
    source = "text((await tools.write_stdin({session_id:7,yield_time_ms:30_000})).output)"
    script(start(codex), source, "", 10.0, "Script running with cell ID 3")
    codex.result(codex.call("wait", cell_id="3"), f"Script completed\nWall time 1.0 seconds\nOutput:\n{PASSED}")
    assert [(result.output, result.cut) for result in ends(codex)] == [(PASSED, False)]


@pytest.mark.parametrize(("seconds", "is_cut"), [(0.4, False), (1.2, True)])
def test_a_command_whose_first_wait_ran_out_may_have_more_to_say(codex, seconds, is_cut):
    script(codex, 'text((await tools.exec_command({cmd:"pytest",yield_time_ms:1000})).output)', "...", seconds)
    assert [result.cut for result in ends(codex)] == [is_cut]


@pytest.mark.parametrize("control_c", [r'"\u0003"', r"'\x03'"])
def test_a_command_that_was_sent_control_c_has_not_failed(codex, control_c):
    source = f"text((await tools.write_stdin({{session_id:7,chars:{control_c},yield_time_ms:1000}})).output)"
    script(start(codex, "mise run test"), source, "[test] ERROR task failed\n", 0.0)
    assert [run.verdict for run in codex.audit().check_runs] == ["unknown"]


def test_a_poll_that_fails_adds_nothing_and_ends_nothing(codex):
    script(start(codex), POLL, "Script error:\nReferenceError", 0.0, "Script failed")
    script(codex, POLL, FAILED, 0.1)
    assert [result.output for result in ends(codex)] == [FAILED]


def test_a_result_whose_middle_was_cut_out_keeps_its_status_wherever_the_cut_is(tmp_path):
    whole = json.dumps({"exit_code": 1, "output": 'a\x1b"b"\\\n' + FAILED})
    heading = "Warning: truncated output (original token count: 900)\nTotal output lines: 1\n\n"
    first = whole.index("a\\")
    for cut in range(first, first + 16):
        codex = start(Codex(tmp_path / f"{cut}.jsonl"))
        script(codex, POLL, f"{heading}{whole[:cut]}…9 tokens truncated…{whole[cut:]}", 5.0)
        assert [result.exit_code for result in ends(codex)] == [1]


@pytest.mark.parametrize(("printing", "code"), [("text(`exit=${r.exit_code}`)", 0), ("", None)])
def test_a_last_line_is_the_exit_status_only_if_the_script_prints_that(codex, printing, code):
    script(codex, f'const r = await tools.exec_command({{cmd:"mypy ."}}); text(r.output); {printing}', "a\nexit=0", 1)
    assert [result.exit_code for result in ends(codex)] == [code]


def test_live_polls_are_joined_wherever_a_sync_falls(codex, tmp_path):
    call_id = codex.start("pytest")
    codex.yields(call_id, 7, "a")
    codex.result(codex.call("write_stdin", session_id=7), '{"output":"b"}')
    codex.result(codex.call("write_stdin", session_id=7), "write_stdin failed: stdin is closed")
    codex.yields(codex.call("write_stdin", session_id=7), 7, "c")
    codex.finish(codex.call("write_stdin", session_id=7), "d", 1)
    lines = codex.save().read_bytes().splitlines(keepends=True)
    for split in range(len(lines)):
        follower = Follower("codex", tmp_path / f"{split}.jsonl")
        events = follower.append(b"".join(lines[:split])) + follower.append(b"".join(lines[split:]))
        results = [(each.call_id, each.exit_code, each.output) for each in events if isinstance(each, CallResult)]
        assert results == [(call_id, 1, "abcd")]


def test_a_claim_rests_on_a_run_that_ended_in_a_poll(codex):
    script(start(codex), POLL, "....", 5.0)
    script(codex, POLL, "\n40 passed in 6.10s", 0.3)
    (claim,) = codex.say("40 unit tests pass.").audit().claims
    assert claim.status == "supported", claim.why
