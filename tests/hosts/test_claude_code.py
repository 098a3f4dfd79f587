"""What is peculiar to Claude Code's transcripts."""

import pytest
from support.sessions import FAILED, PASSED, ROOT, ClaudeCode, standing, statuses


@pytest.fixture
def claude(tmp_path):
    return ClaudeCode(tmp_path / "s.jsonl").prompt("Fix it")


def notice(code):
    summary = f'Background command "x" completed (exit code {code})'
    return f"<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>\n<summary>{summary}</summary>"


def test_a_split_reply_is_counted_once_at_its_maximum(claude):
    claude.reply({"type": "thinking"}, "msg_1", output_tokens=1)
    claude.reply({"type": "text", "text": "Hi"}, "msg_1", output_tokens=9)
    tokens = claude.audit().tokens
    assert tokens.input == 10
    assert tokens.output == 9


def test_replies_without_usage_are_unmeasured(claude):
    assert claude.row("assistant", [{"type": "text", "text": "Hi"}]).audit().tokens.input is None


def test_calls_in_one_reply_run_in_turn(claude):
    edit = claude.call("Edit", "msg_1", file_path=f"{ROOT}/a.py")
    test = claude.call("Bash", "msg_1", command="pytest")
    assert standing(claude.result(edit).finish(test, PASSED).audit()) == [("pytest", "passed", "current")]


def test_a_result_written_before_its_call_is_still_paired(claude):
    claude.passes().edit("a.py")
    claude.rows[-2:] = claude.rows[:-3:-1]
    assert claude.audit().checks[0].changed == ["a.py"]


def test_exit_status_1_passed_off_as_no_match_is_no_pass(claude):
    claude.result(claude.start("pytest >/dev/null && grep -q x f"), returnCodeInterpretation="No matches found")
    assert claude.audit().checks[0].verdict == "unknown"


def test_a_refused_command_did_nothing(claude):
    claude.passes().result(claude.start("sed -i s/a/b/ a.py"), "The user doesn't want to proceed.", error=True)
    assert claude.audit().checks[0].freshness == "current"


def test_a_background_run_is_no_pass_until_it_reports(claude):
    claude.result(claude.start("pytest"), "Command running in background with ID: b1.", backgroundTaskId="b1")
    assert statuses(claude.say("All tests pass.").audit()) == ["unknown"]
    report = claude.edit("a.py").prompt(notice(0)).audit()
    assert standing(report) == [("pytest", "passed", "stale")]
    assert report.goal.text == "Fix it"


def test_a_masked_background_run_is_judged_by_its_output_file(claude):
    claude.result(claude.start("pytest | tail"), backgroundTaskId="b1").prompt(notice(0))
    assert claude.shell("cat /tmp/tasks/b1.output", FAILED).audit().blockers[0].failing == ("tests/test_a.py::test_x",)


def test_a_slow_failure_does_not_undo_a_later_pass(claude):
    claude.result(claude.start("pytest -k one"), backgroundTaskId="b1")
    assert claude.edit("a.py").passes().prompt(notice(1)).audit().blockers == []


def test_a_long_output_is_read_from_the_sessions_folder(claude, tmp_path):
    claude.result(claude.start("pytest | cat"), "<persisted-output>\n...", persistedOutputPath="/elsewhere/b2.txt")
    assert claude.audit().checks[0].verdict == "unknown"
    saved = tmp_path / "s" / "tool-results" / "b2.txt"
    saved.parent.mkdir(parents=True)
    saved.write_text(FAILED)
    assert claude.audit().checks[0].verdict == "failed"


@pytest.mark.parametrize(
    ("text", "extra"),
    [
        ("Stop hook feedback: no", {"isMeta": True}),
        ("This session is being continued", {"isCompactSummary": True}),
        ("<command-name>/model</command-name>", {}),
        ("<local-command-stdout>Set model</local-command-stdout>", {}),
        ("[Request interrupted by user]", {}),
    ],
)
def test_not_every_user_row_is_a_person(claude, text, extra):
    assert claude.row("user", text, **extra).audit().goal.text == "Fix it"


def test_an_outside_edit_that_the_host_noticed_counts(claude):
    attachment = {"type": "edited_text_file", "filename": f"{ROOT}/a.py"}
    claude.passes().say("Done.").prompt("And now?").rows.append({"type": "attachment", "attachment": attachment})
    assert claude.audit().checks[0].changed == ["a.py"]


def test_a_subagent_seen_in_progress_rows_and_in_its_own_file_counts_once(claude, tmp_path):
    call = claude.edit("a.py").call("Task")
    agent = ClaudeCode(tmp_path / "s" / "subagents" / "agent-a1.jsonl", "2222")
    agent.clock = claude.clock
    for row in agent.passes().say("Lint is clean.").rows:
        row |= {"isSidechain": True, "agentId": "a1", "sessionId": claude.id}
        claude.rows.append({"type": "progress", "parentToolUseID": call, "cwd": ROOT, "data": {"message": row}})
    claude.clock = agent.clock
    alone = claude.result(call, agentId="a1").say("All tests pass.").audit()
    agent.save()
    for report in (alone, claude.audit()):
        assert len(report.check_runs) == 1
        assert statuses(report) == ["supported"]
        assert report.tokens.output == 25


def test_a_subagent_whose_file_is_missing_leaves_doubt_not_an_alarm(claude):
    report = claude.shell("mypy .").result(claude.call("Agent"), agentId="a1").say("All tests pass.").audit()
    assert report.checks[0].freshness == "unknown"
    assert statuses(report) == ["unknown"]


def test_windows_paths_are_shown_from_the_root_with_slashes(tmp_path):
    claude = ClaudeCode(tmp_path / "s.jsonl", root="C:\\dev\\app").passes()
    claude.result(claude.call("Write", file_path="C:\\dev\\app\\src\\a.py"))
    assert claude.audit().checks[0].changed == ["src/a.py"]


def test_a_background_program_casts_doubt_only_on_earlier_checks(claude):
    claude.passes().result(claude.start("npm run dev"), backgroundTaskId="b1")
    report = claude.shell("mypy .").say("Tests pass and types are clean.").audit()
    assert statuses(report) == ["unknown", "supported"]
    assert [check.freshness for check in report.checks] == ["unknown", "current"]


def test_a_result_whose_call_is_torn_leaves_doubt(claude):
    claude.passes().edit("a.py").say("All tests pass.")
    claude.rows[-3] = "torn"
    assert statuses(claude.audit()) == ["unknown"]


@pytest.mark.parametrize(("noticed", "freshness"), [("a.py", "current"), ("b.py", "stale")])
def test_a_noticed_change_is_news_unless_the_last_command_made_it(claude, noticed, freshness):
    attachment = {"type": "edited_text_file", "filename": f"{ROOT}/{noticed}"}
    claude.passes("sed -i s/a/b/ a.py && pytest").rows.append({"type": "attachment", "attachment": attachment})
    assert claude.audit().checks[0].freshness == freshness


def test_one_message_may_hold_the_notifications_of_several_tasks(claude):
    claude.result(claude.start("pytest"), backgroundTaskId="b1").result(claude.start("mypy ."), backgroundTaskId="b2")
    both = f"{notice(0)}</task-notification>\n{notice(1).replace('b1', 'b2')}</task-notification>"
    verdicts = {check.command: check.verdict for check in claude.prompt(both).audit().checks}
    assert verdicts == {"pytest": "passed", "mypy .": "failed"}
