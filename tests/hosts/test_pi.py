"""What is peculiar to Pi's sessions."""

import pytest
from support.sessions import PASSED, Pi, standing


@pytest.fixture
def pi(tmp_path):
    return Pi(tmp_path / "s.jsonl").prompt("Fix it")


def test_state_follows_the_active_branch_but_files_and_tokens_do_not_rewind(pi):
    branch_point = pi.passes().leaf
    pi.prompt("Try something else").edit("a.py").fails("mypy .").say("Lint is clean.")
    pi.leaf = branch_point
    report = pi.say("Back again.").audit()
    assert report.goal.text == "Fix it"
    assert report.blockers == []
    assert report.claims == []
    assert standing(report) == [("pytest", "passed", "stale")]
    assert report.tokens.output == 25


def test_a_write_beside_a_check_in_one_reply_is_a_race(pi):
    calls = [("w", "write", {"path": "a.py"}), ("t", "bash", {"command": "pytest"})]
    pi.reply([{"type": "toolCall", "id": i, "name": name, "arguments": given} for i, name, given in calls], "toolUse")
    assert standing(pi.result("w").finish("t", PASSED).audit()) == [("pytest", "passed", "unknown")]


def test_a_timeout_is_no_failure(pi):
    report = pi.result(pi.start("pytest"), "..\n\nCommand timed out after 5 seconds", error=True).audit()
    assert report.checks[0].verdict == "unknown"
    assert report.blockers == []


def test_the_users_own_command_counts(pi):
    pi.entry("message", message={"role": "bashExecution", "command": "pytest", "output": "", "exitCode": 1})
    assert len(pi.audit().blockers) == 1


def test_calls_nested_in_a_script_count(pi):
    pi.passes().result(pi.call("codemode"))
    pi.rows[-1]["message"]["nestedCalls"] = {"calls": [{"id": "c/1", "name": "write", "arguments": {"path": "a.py"}}]}
    assert pi.audit().checks[0].changed == ["a.py"]


def test_format_1_has_no_ids_and_reads_the_same(pi):
    expected = standing(pi.fails().edit("a.py").passes().audit())
    for row in pi.rows[1:]:
        del row["id"], row["parentId"]
    assert standing(pi.audit()) == expected


def test_a_torn_entry_does_not_cut_off_what_came_before(pi):
    pi.passes().prompt("continue").say("Done.")
    del pi.rows[-2]
    assert standing(pi.audit()) == [("pytest", "passed", "current")]
