"""Gemini CLI's sessions in each stored form, and what its hooks leave to be worked out."""

import json

import pytest
from support.drivers.gemini_cli import GeminiCliDriver
from support.sessions import FAILED, PASSED, RECORDINGS, ROOT, standing, statuses
from support.writers.gemini_cli import GeminiCli, told_of_command

import stillgreen
from stillgreen.core.events import CallResult
from stillgreen.hosts.gemini_cli.tools import finish_command

EARLY_FORM = (
    "Command: x\nDirectory: (root)\nOutput: out\nError: (none)\nExit Code: {}\nSignal: {}\n"
    "Background PIDs: (none)\nProcess Group PGID: 7"
)
LONG = "Output too large. Showing first 8,000 and last 32,000 characters. For full output see: /x\n"


@pytest.fixture
def writer(tmp_path):
    return GeminiCli(tmp_path / "chats" / "session-1.jsonl")


@pytest.fixture
def driver(project, run):
    run("init", "--host", "gemini-cli")
    session = GeminiCliDriver(project, "one")
    session.start()
    return session


def save_as_document(writer):
    """Write the older form, which has each message once, and return its path."""
    header, *rows = writer.rows
    path = writer.path.with_suffix(".json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(header | {"messages": list({row["id"]: row for row in rows}.values())}, indent=2))
    return path


def test_a_recorded_session_with_a_gate_a_subagent_and_a_compaction():
    (report,) = stillgreen.audit(RECORDINGS / "gemini-cli", session="4d779dfc").sessions
    assert "".join(run.verdict[0] for run in report.check_runs) == "ffpppp"
    assert statuses(report) == ["stale", "supported", "supported"]
    replies = {}
    for path in (RECORDINGS / "gemini-cli").rglob("*.jsonl"):
        if "4d779dfc" in str(path):
            rows = map(json.loads, path.read_text().splitlines())
            replies |= {row["id"]: row["tokens"]["total"] for row in rows if row.get("tokens")}
    assert report.tokens.total == sum(replies.values())


@pytest.mark.parametrize(
    ("told", "shown", "expected"),
    [
        (told_of_command("out", 0), "out", ("finished", 0, "out")),
        (told_of_command("out", 3), "out", ("finished", 3, "out")),
        (told_of_command("", 3), "Command exited with code: 3", ("finished", 3, "")),
        (told_of_command("out", 3) + "\n\n<hook_context>x</hook_context>", None, ("finished", 3, "out")),
        (LONG + told_of_command("out", 3), None, ("finished", 3, "out")),
        (told_of_command("Exit Code: 9", 0), "Exit Code: 9", ("finished", 0, "Exit Code: 9")),
        (told_of_command("a\nExit Code: 9", 0), "a\nExit Code: 9", ("finished", 0, "a\nExit Code: 9")),
        (told_of_command("a\nExit Code: 9", 9), "a\nExit Code: 9", ("finished", 9, "a\nExit Code: 9")),
        (told_of_command("a\nExit Code: 0", 1), "a\nExit Code: 0", ("finished", 1, "a\nExit Code: 0")),
        ("Output: out\nSignal: 9\nProcess Group PGID: 7", None, ("interrupted", None, "out")),
        (EARLY_FORM.format(0, "(none)"), "out", ("finished", 0, "out")),
        (EARLY_FORM.format(2, "(none)"), "out", ("finished", 2, "out")),
        (EARLY_FORM.format("(none)", 15), "out", ("interrupted", None, "out")),
        ("The tests went well.", "out", ("finished", None, "out")),
    ],
)
def test_how_a_command_ended(told, shown, expected):
    result = CallResult("")
    finish_command(result, "x", told, shown)
    assert (result.outcome, result.exit_code, result.output) == expected


@pytest.mark.parametrize(
    ("told", "outcome"),
    [
        ("<untrusted_context>\nCommand moved to background (PID: 1).\n</untrusted_context>", "running"),
        (f"Command was cancelled by user before it could complete. Below is the output:\n{PASSED}", "interrupted"),
    ],
)
def test_a_command_that_did_not_end_is_no_pass(writer, told, outcome):
    result = CallResult("")
    finish_command(result, "pytest", told, None)
    assert result.outcome == outcome
    assert writer.result(writer.start("pytest"), told).audit().check_runs[0].verdict == "unknown"


def test_a_status_that_the_command_may_have_printed_is_not_known_in_a_terminal():
    result = CallResult("")
    finish_command(result, 'make; echo "Exit Code: $?"', told_of_command("a\nExit Code: 2", 0), [[{"text": "a"}]])
    assert result.exit_code is None


def test_work_that_the_history_has_lost_still_counts(writer):
    writer.prompt("Go.").passes().edit("a.py")
    writer.rows += [{"$patch": {"removeIds": [writer.rows[-2]["id"]]}}, {"$rewindTo": writer.rows[1]["id"]}]
    assert standing(writer.audit()) == [("pytest", "passed", "stale")]


def test_the_copies_after_a_compaction_are_no_prompts(writer):
    report = writer.prompt("Fix the parser.").passes().say("Done.").compact("Write a new lexer.").passes().audit()
    assert report.goal.text == "Fix the parser."
    assert report.compactions == 1
    assert len(report.check_runs) == 2


def test_a_whole_history_written_again_adds_nothing(writer):
    before = writer.prompt("Go.").fails().say("All tests pass.").audit()
    writer.rows.append({"$set": {"messages": writer.rows[1:]}})
    after = writer.audit()
    assert (after.tokens, after.check_runs, after.claims) == (before.tokens, before.check_runs, before.claims)


def test_narration_before_a_call_is_no_claim(writer):
    call_id = writer.prompt("Go.").start("pytest")
    for row in writer.rows[-2:]:
        row["content"] = "All tests pass."
    assert statuses(writer.finish(call_id, FAILED, 1).audit()) == []


def test_the_older_document_reads_the_same_and_gives_way_to_its_copy(writer):
    writer.prompt("Go.").passes().edit("a.py").say("All tests pass.")
    (old,) = stillgreen.audit(save_as_document(writer)).sessions
    new = writer.audit()
    assert (old.tokens, statuses(old), standing(old)) == (new.tokens, ["stale"], [("pytest", "passed", "stale")])
    assert [session.path for session in stillgreen.audit(writer.path.parent).sessions] == [new.path]


def test_a_document_that_is_cut_short_is_named(writer, run):
    path = save_as_document(writer.prompt("Go.").passes())
    path.write_text(path.read_text()[:-40])
    assert "damaged or cut short" in run("audit", path, status=2).stderr


def test_with_no_record_of_its_folder_a_project_is_found_by_its_hash(writer):
    del writer.rows[1]
    assert writer.prompt("Go.").edit("src/a.py").audit().project == ROOT


def test_sessions_are_found_in_its_home(home, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "moved"))
    GeminiCli(home / "moved" / ".gemini" / "tmp" / "app" / "chats" / "session-1.jsonl").prompt("Go.").save()
    assert [session.host for session in stillgreen.audit().sessions] == ["gemini-cli"]


def test_calls_that_overlap_are_paired_by_their_commands(driver, run):
    driver.before_command("pytest -q")
    driver.before_command("mypy .")
    driver.after_command("mypy .", "Success: no issues found in 1 source file", 0)
    driver.after_command("pytest -q", FAILED, 1)
    found = {check["kind"]: check["verdict"] for check in run("status", "--json").json["checks"]}
    assert found == {"test": "failed", "typecheck": "passed"}


def test_neither_of_two_like_calls_is_current_after_an_edit_between_their_starts(driver, checks):
    driver.before_command("pytest -q")
    driver.write("calc.py", "def add(a, b):\n    return a + b\n")
    driver.before_command("pytest -q")
    driver.after_command("pytest -q", PASSED, 0)
    driver.after_command("pytest -q", PASSED, 0)
    assert [freshness for _, freshness, _ in checks()] != ["current"]


def test_only_the_last_reply_is_judged(driver, configure, run):
    configure('gate = "block"')
    driver.prompt("Mend add().")
    driver.command("pytest -q", FAILED, 1)
    assert driver.stop("All tests pass.").block
    driver.write("calc.py", "def add(a, b):\n    return 0\n")
    assert driver.stop("I could not mend it.").block == ""
    status = run("status", "--json").json
    assert len(status["claims"]) == 1
    assert status["goal"]["text"] == "Mend add()."


def test_a_resume_is_briefed_at_its_prompt_and_given_no_second_context(project, configure, run):
    (project / "RULES.md").write_text("Keep a < b.\n")
    configure('[[context]]\npath = "RULES.md"\nkind = "policy"\nrank = 10')
    run("init", "--host", "gemini-cli")
    driver = GeminiCliDriver(project, "one")
    driver.start()
    assert "Keep a < b." in driver.prompt("Mend add().").context[0]
    driver.command("pytest -q", FAILED, 1)
    driver.start("resume")
    (told,) = driver.prompt("continue").context
    assert told.startswith("<stillgreen brief=")
    assert driver.prompt("continue").context == []
    assert "Keep a < b." in driver.compact().context[0]


def test_a_subagents_call_does_not_use_up_its_parents_brief(driver):
    driver.prompt("Mend add().")
    driver.transcript.compact().call("invoke_agent", prompt="Look.")
    assert driver.after_tool("read_file", {"file_path": "calc.py"}).context == []
    assert "Goal: Mend add()." in driver.after_tool("invoke_agent", {}).context[0]
