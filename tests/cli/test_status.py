"""`status` leads with what to do next, and fits one screen whatever the history."""

import re

import pytest
from support.hooked import Agent

import stillgreen
from stillgreen.cli.render.status import SCREEN_LINES


def lines_of(run, *options):
    return run("status", *options).stdout.splitlines()


def test_a_project_without_an_agent_is_told_to_set_one_up(project, run):
    assert "`stillgreen init`" in lines_of(run)[0]


def test_the_next_step_follows_the_work(agent, run):
    agent.prompt("Mend add() in calc.py.")
    assert lines_of(run)[0] == "next     Nothing: no code has changed."
    agent.edit("calc.py", "a - b", "a * b")
    assert lines_of(run)[0] == "next     Run the tests: calc.py changed, and no check has run."
    agent.run("pytest -q")
    assert lines_of(run)[0] == "next     Mend 1 failing test, then run `pytest -q`. `stillgreen why` explains."
    agent.edit("calc.py", "a * b", "a + b")
    assert lines_of(run)[0] == "next     Run `pytest -q` again: it failed, and then calc.py changed."
    agent.run("pytest -q")
    assert lines_of(run)[0] == "next     Nothing: every kind of check that was run is green (test)."
    agent.edit("calc.py", "a + b", "b + a")
    assert lines_of(run)[0] == "next     Run `pytest -q`: it passed, but calc.py changed."


def test_a_required_kind_that_has_never_run_comes_next(agent, fixed, configure, run):
    configure('require = ["test", "lint"]')
    agent.run("pytest -q")
    assert "Run the lint check" in lines_of(run)[0]


def test_a_failure_has_its_counts_its_age_and_its_message(agent, fixed, run):
    agent.run("pytest -q")
    agent.edit("calc.py", "a + b", "a * b * 7")
    agent.run("pytest -q")
    text = run("status").stdout
    assert re.search(r"^test     failed  current  pytest -q  1 failed.* · [\d.]+ s ago$", text, re.MULTILINE)
    assert "failures 1 new failure" in text
    assert re.search(r"^new      test_calc.py::test_add: assert \d+ == \d+", text, re.MULTILINE)


def test_an_alarm_is_shown_until_a_pass_settles_it(agent, fixed, run):
    agent.run("pytest -q")
    agent.edit("calc.py", "a + b", "b + a")
    agent.say("All tests pass.")
    text = run("status").stdout
    assert "“All tests pass.”: calc.py changed after `pytest -q` passed" in text
    assert "task     in progress: the checks did not bear out the closing message" in text
    assert "1 alarm" in run("status", "--line").stdout
    agent.run("pytest -q")
    assert "alarm" not in run("status").stdout


def test_superseded_runs_are_folded_away_in_status_and_the_brief(agent, fixed, run):
    agent.run("pytest -q test_calc.py::test_add")
    agent.run("pytest -q")
    assert "test_add" not in run("status").stdout
    assert "and 1 earlier check" in run("status").stdout
    assert "test_add" in run("status", "--all").stdout
    assert "test_add" not in agent.start("compact")


def test_a_long_history_fits_one_screen_and_keeps_each_kind(agent, run):
    agent.prompt("Mend every module.")
    agent.run("ruff check .", instead="echo 'All checks passed!'")
    for number in range(30):
        failure = f"FAILED test_{number}.py::test_it - assert {number} == 0"
        agent.run(f"pytest test_{number}.py", instead=f"echo '{failure}'; echo '1 failed in 0.01s'; exit 1")
    agent.say("All tests pass.")
    lines = lines_of(run)
    assert len(lines) <= SCREEN_LINES
    assert any(line.startswith("lint     passed") for line in lines)
    assert sum(line.startswith("blocked") for line in lines_of(run, "--all")) == 30


def test_a_loop_of_reads_is_reported_while_it_goes_on(agent, project):
    agent.prompt("Find the bug.")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(project / "calc.py")}, "tool_response": {}}
    replies = [agent.send("PostToolUse", tool_use_id=f"read{number}", **read) for number in range(4)]
    assert not any(replies[:3])
    assert "has given the same result 4 times" in replies[3]["systemMessage"]


def test_the_brief_names_a_failed_install_until_one_succeeds(agent):
    agent.prompt("Add a dependency on left-pad.")
    agent.run("npm install left-pad", instead="echo 'npm error code E404'; exit 1")
    assert re.search(r"The latest install failed \(E\d+\): `npm install left-pad`", agent.start("compact"))
    agent.run("npm install", instead="true")
    assert "install failed" not in agent.start("compact")


def test_the_brief_names_the_finished_steps(agent):
    todos = [{"content": "Read the parser", "status": "completed"}, {"content": "Mend it", "status": "pending"}]
    agent.prompt("Mend the parser.")
    agent.send("PostToolUse", tool_name="TodoWrite", tool_use_id="plan", tool_input={"todos": todos}, tool_response={})
    assert "Done: Read the parser" in agent.start("compact")


def test_a_run_that_updated_snapshots_is_repeated_without_that(agent, run):
    passed = "echo ' Test Files  1 passed (1)'; echo '      Tests  2 passed (2)'"
    agent.run("vitest run -u", instead=passed)
    agent.edit("calc.py", "a - b", "a + b")
    assert lines_of(run)[0].startswith("next     Run `vitest run`:")
    agent.run("vitest run", instead=passed)
    run("status", "--require", "test")


def test_python_gets_what_the_commands_show(agent, fixed, project, run, monkeypatch, tmp_path):
    agent.run("pytest -q")
    Agent("two").edit("calc.py", "a + b", "a * b * 7")
    agent.run("pytest -q")
    shown = run("status", "--json").json
    monkeypatch.chdir(tmp_path)

    status = stillgreen.status(project)
    assert isinstance(status, stillgreen.Status)
    assert (status.next_step, status.standings) == (shown["next_step"], {"test": "failed"})
    explained = stillgreen.why(project, diff=True)
    assert [(failure.origin, failure.changed) for failure in explained.failures] == [("new", ["calc.py"])]
    assert "+    return a * b * 7" in explained.diff
    assert stillgreen.report(project).uncommitted == ["calc.py"]
    with pytest.raises(stillgreen.InputError, match="is not a folder"):
        stillgreen.status(project / "missing")


def test_the_help_has_the_daily_commands_on_top_and_cuts_no_summary(run):
    text = run("--help").stdout
    daily = text.partition("Every day:\n")[2].partition("\n\n")[0]
    assert re.findall(r"^  (\w+)", daily, re.MULTILINE) == ["audit", "init", "status", "why", "report"]
    assert "..." not in text.partition("Options:")[2]


def test_task_list_is_task_find_and_show_falls_back_on_the_latest_task(project, run):
    run("task", "start", "Write it down", "--step", "Write")
    assert run("task", "list", "--json").json == run("task", "find", "--json").json
    run("task", "checkpoint", "Written")
    run("task", "complete")
    assert run("task", "show", "--json").json["goal"] == "Write it down"


def test_a_task_that_counts_as_a_part_is_explained_and_can_be_declared_whole(agent, configure, run):
    passed = "echo '# tests 1'; echo '# pass 1'; echo '# fail 0'"
    agent.run("npm run test-api", instead=passed)
    assert "list it under [checks]" in lines_of(run)[0]
    configure("checks.test = ['npm run test-api']")
    agent.run("npm run test-api", instead=passed)
    run("status", "--require", "test")


def test_a_claim_in_the_subject_of_a_commit_is_an_alarm(agent, fixed, run):
    agent.run("pytest -q")
    agent.edit("calc.py", "a + b", "b + a")
    agent.run('git commit -qam "Tidy add; all tests pass"')
    assert [alarm["place"] for alarm in run("status", "--json").json["alarms"]] == ["commit"]
