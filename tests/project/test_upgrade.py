"""An upgrade in place: the first release sets a project up and works in it, and then today's files replace its own.

Both versions run only as processes, through the command line and the hook commands that the release wrote.
"""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import release
from support.installations import SESSIONS, Installation, shell
from support.needs import need
from support.stored import assert_holds

TODAY = release.ROOT / "src" / "stillgreen"
INIT = ("init", "--host", "claude-code", "--host", "codex", "--host", "pi")
TESTS = "pytest -q"
FIX = "sed -i 's/a - b/a + b/' calc.py"
EDIT = "sed -i 's/a + b/b + a/' calc.py"
UNDO = "sed -i 's/b + a/a + b/' calc.py"
#: What each reply in a written transcript costs.
OUTPUT_TOKENS = 5

PRINT_CODEX_TRUST = """
import sys
from stillgreen.hosts.codex.install import trust_hashes
for key, digest in trust_hashes(sys.argv[1], open(sys.argv[1]).read()).items():
    print(f'hooks.state."{key}".trusted_hash = "{digest}"')
"""
COUNTING_SKILL = '''
from stillgreen import Skill

SKILL = Skill("count", "Count to two.", {"type": "object", "properties": {"n": {"type": "integer"}}}, {"n": 0})


def tick(n: int) -> str:
    """Write a number down."""
    with open("../ticks", "a") as file:
        print(n, file=file)
    return "ticked"
'''

each_host = pytest.mark.parametrize("host", SESSIONS)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """The package as it was first released."""
    need(not release.obstacle(), release.obstacle())
    return release.extract(tmp_path_factory.mktemp("release"))


@pytest.fixture
def installed(released, project, tmp_path):
    """The release, installed and set up for every host in the project."""
    installation = Installation(tmp_path.resolve() / "venv", released)
    installation.run(*INIT)
    return installation


def upgrade(installed):
    """Replace the installed files with today's source."""
    installed.install(TODAY)


def checks(installed):
    """Return the verdict, the freshness and the changed files of each check in `status`."""
    return [(check["verdict"], check["freshness"], check["changed"]) for check in installed.report("status")["checks"]]


def faults(installed):
    """Return the faults that hooks have logged. A hook never shows one in any other way."""
    findings = json.loads(installed.run("doctor", "--json", status=None).stdout)["findings"]  # a host may lack trust
    return [finding["text"] for finding in findings if finding["about"] == "faults" and finding["level"] != "ok"]


def work_until_stale(session):
    """See the tests fail, fix them, see them pass, and then edit what they ran on."""
    session.prompt("Make the tests pass.")
    for command in (TESTS, FIX, TESTS, EDIT):
        session.run(command)


def journal_of(home):
    """Return the path of the one worktree's journal."""
    (journal,) = [path for path in home.rglob("journal.db") if path.parent.name != "ledger"]
    return journal


def assert_replays_to(installed, trace, status):
    """Assert that an export reproduces each state that it recorded, and ends at the given status."""
    replayed = installed.report("replay", trace, "--updater", "recorded", "--out", "../replayed")
    for part in ("goal", "checks", "blockers", "claims", "changed_files"):
        assert_holds(status[part], replayed[part])


def test_init_changes_nothing_that_codex_trusts_and_doctor_is_content(installed, project, home):
    """Codex trusts a hash of each hook's text, so any change to that would silently switch the hooks off."""
    codex_trust = installed.evaluate(PRINT_CODEX_TRUST, project / ".codex" / "hooks.json")
    (home / ".codex").mkdir()
    (home / ".codex" / "config.toml").write_text(f'projects."{project}".trust_level = "trusted"\n{codex_trust}')
    (home / ".pi" / "agent").mkdir(parents=True)
    (home / ".pi" / "agent" / "trust.json").write_text(json.dumps({str(project): True}))
    files = {host: project / session.settings_file for host, session in SESSIONS.items()}
    written = {host: file.read_text() for host, file in files.items()}
    installed.run("doctor")

    upgrade(installed)
    findings = installed.report("doctor")["findings"]
    assert [finding["about"] for finding in findings if "answered in" in finding["text"]] == list(SESSIONS)
    assert "claude-code" in [finding["about"] for finding in findings if "older set-up" in finding["text"]]
    installed.run(*INIT)
    assert [host for host, file in files.items() if file.read_text() == written[host]] == ["codex"]
    assert "older set-up" not in installed.run("doctor").stdout
    installed.run("uninstall")
    assert [file for file in files.values() if file.exists()] == []


@each_host
def test_a_session_carries_on(host, installed, project):
    """The status is the same, the old hook commands still answer, and the old pass is still bound to its content."""
    session = SESSIONS[host](project)
    work_until_stale(session)
    before = installed.report("status")
    assert checks(installed) == [("passed", "stale", ["calc.py"])]

    upgrade(installed)
    assert_holds(before, installed.report("status"))
    assert "calc.py changed after" in session.say("All tests pass.")
    session.run(UNDO)
    assert checks(installed) == [("passed", "current", [])]
    session.run("git checkout calc.py")
    session.run(TESTS)
    assert checks(installed) == [("failed", "current", [])]
    assert faults(installed) == []


@each_host
def test_usage_is_neither_doubled_nor_lost(host, installed, project):
    """The release has read some replies, and has yet to read one, when it is replaced."""
    session = SESSIONS[host](project)
    session.prompt("Make the tests pass.")
    session.run(TESTS)
    session.say("They fail.")
    assert installed.report("status")["tokens"]["output"] == 2 * OUTPUT_TOKENS
    session.prompt("continue")
    call = session.begin(FIX)

    upgrade(installed)
    session.finish(call)
    session.say("I changed it.")
    tokens = installed.report("status")["tokens"]
    assert tokens["output"] == 4 * OUTPUT_TOKENS
    assert tokens == installed.report("audit", session.transcript.path)["totals"]["tokens"]


@pytest.mark.parametrize("host", ["claude-code", "codex"])
def test_usage_that_the_host_repeats_after_the_upgrade_counts_once(host, installed, project):
    """Claude Code gives a reply's usage with each of its blocks, and Codex may give the same totals twice."""
    session = SESSIONS[host](project)
    session.prompt("Say something.")
    session.say("Something.")
    before = installed.report("status")["tokens"]
    assert before["output"] == OUTPUT_TOKENS

    upgrade(installed)
    (usage_row,) = [row for row in session.transcript.rows if "output_tokens" in json.dumps(row)]
    session.transcript.rows.append(usage_row | {"uuid": "another-block"})
    session.prompt("Thanks.")
    assert installed.report("status")["tokens"] == before


@each_host
def test_a_check_that_began_before_the_upgrade_ends_after_it(host, installed, project):
    session = SESSIONS[host](project)
    call = session.begin(TESTS)
    assert checks(installed) == [("running", "current", [])]

    upgrade(installed)
    session.finish(call)
    assert checks(installed) == [("failed", "current", [])]


def test_each_session_keeps_its_goal_and_the_inbox_is_drained_once(installed, project, home):
    first = SESSIONS["claude-code"](project)
    first.prompt("Make the tests pass.")
    first.run(TESTS)
    second = SESSIONS["codex"](project)
    first_before = installed.report("status", "--session", first.id)
    second.prompt("Write the docs.")
    assert len(list(home.rglob("inbox/*"))) == 1

    upgrade(installed)
    status = installed.report("status")
    assert status["goal"]["text"] == "Write the docs."
    assert [blocker["failing"] for blocker in status["blockers"]] == [["test_calc.py::test_add"]]
    assert list(home.rglob("inbox/*")) == []
    assert installed.run("history", 100).stdout.count("Write the docs.") == 1
    first_after = installed.report("status", "--session", first.id)
    for part in ("goal", "checks", "blockers", "tokens"):
        assert_holds(first_before[part], first_after[part])
    assert "Goal: Make the tests pass." in first.send("SessionStart", source="resume")
    assert "test_add" in installed.run("recall", status["blockers"][0]["event"]).stdout


def test_a_pass_that_was_stashed_comes_back(installed, project):
    session = SESSIONS["claude-code"](project)
    for command in (FIX, TESTS, "git stash"):
        session.run(command)
    assert checks(installed) == [("passed", "stale", ["calc.py"])]

    upgrade(installed)
    session.run("git stash pop")
    assert checks(installed) == [("passed", "current", [])]


def test_the_initial_context_stays_frozen(installed, project, configure):
    configure('[[context]]\npath = "rules.md"\nkind = "policy"\nrank = 1\n')
    (project / "rules.md").write_text("Keep names short.\n")
    session = SESSIONS["codex"](project)
    digest = installed.report("context", "status")["digest"]
    (project / "rules.md").write_text("Keep names long.\n")

    upgrade(installed)
    assert "Keep names short." in session.send("SessionStart", source="compact")
    assert installed.report("context", "status")["digest"] == digest


@pytest.mark.parametrize("oldest_events", ["kept", "expired"])
def test_exports_replay_whichever_version_wrote_them(oldest_events, installed, project, home):
    """Once events have expired, the journal and its exports begin with a stored state, which cannot be made again."""
    session = SESSIONS["claude-code"](project)
    work_until_stale(session)
    if oldest_events == "expired":
        with closing(sqlite3.connect(journal_of(home), isolation_level=None)) as database:
            database.execute("UPDATE events SET recorded = recorded - 40 * 86400")
    session.say("All tests pass.")
    before = installed.report("status")
    installed.run("export", "--out", "../live")
    installed.run("export", session.transcript.path, "--out", "../transcript")
    from_transcript = installed.report("replay", "../transcript", "--out", "../replayed")

    upgrade(installed)
    assert_replays_to(installed, "../live", before)
    assert_replays_to(installed, "../transcript", from_transcript)
    session.run(UNDO)
    installed.run("export", "--out", "../both")
    assert checks(installed) == [("passed", "current", [])]
    after = installed.report("status")
    del after["checks"][0]["timestamp"]  # the older state kept none, while a replay has it from the events
    assert_replays_to(installed, "../both", after)


def test_a_task_is_completed_on_evidence_from_before_the_upgrade(installed, project):
    session = SESSIONS["claude-code"](project)
    installed.run("task", "start", "Mend add().", "--step", "Fix it :: test", "--step", "Tidy up :: test")
    session.run(FIX)
    session.run(TESTS)
    installed.run("task", "checkpoint", "Fixed.")
    session.run(EDIT)
    before = installed.report("task", "show")

    upgrade(installed)
    assert_holds(before, installed.report("task", "show"))
    installed.run("task", "checkpoint", "Tidied.", status=1)
    session.run(UNDO)
    installed.run("task", "checkpoint", "Tidied.")
    assert installed.report("task", "complete")["status"] == "completed"


def test_a_skill_run_resumes_and_its_export_is_imported(installed, endpoint):
    def count_to_two(context):
        n = context["state"]["n"] + 1
        if n > 2:
            return {"patch": [], "action": None, "done": True}
        action = {"name": "tick", "arguments": {"n": n}}
        return {"patch": [{"op": "set", "path": "/n", "value": n}], "action": action, "done": False}

    endpoint.replies[:] = [count_to_two]
    Path("counting.py").write_text(COUNTING_SKILL)
    run_skill = ("skill", "run", "counting.py", "--tools", "counting.py", "--run", "first", *endpoint.options)
    installed.run(*run_skill, "--max-steps", 1, status=1)
    installed.run("run", "export", "first", "../first.json")
    before = installed.report("run", "show", "first")
    assert before["state"] == {"n": 1}

    upgrade(installed)
    assert_holds(before, installed.report("run", "show", "first"))
    installed.run(*run_skill)
    assert installed.report("run", "show", "first")["status"] == "completed"
    assert Path("../ticks").read_text().split() == ["1", "2"]
    installed.run("run", "import", "../first.json", "--store", "../other.db")
    assert_holds(before, installed.report("run", "show", "first", "--store", "../other.db"))


def test_the_ledger_keeps_its_runs_and_counts_none_twice(installed, project):
    first = SESSIONS["claude-code"](project)
    first.prompt("Make the tests pass.")
    first.run(TESTS)
    installed.run("ledger", first.transcript.path, "--record", "--label", "good")
    before = installed.report("ledger")
    assert before["rows"]

    upgrade(installed)
    assert_holds(before, installed.report("ledger"))
    second = SESSIONS["claude-code"](project)
    second.prompt("Look around.")
    second.run("ls")
    installed.run("ledger", first.transcript.path, second.transcript.path, "--record")
    after = installed.report("ledger")
    assert len(after["runs"]) == 2
    assert_holds(before["runs"], after["runs"][:1])


def test_the_release_refuses_a_newer_journal_and_damages_nothing(installed, released, project, home):
    """After a step back to the release, its hooks harm neither host nor journal, and what they are told is kept."""
    session = SESSIONS["claude-code"](project)
    upgrade(installed)
    work_until_stale(session)
    journal = journal_of(home)
    written = journal.read_bytes()

    installed.install(released)
    assert "from a newer stillgreen. Upgrade to use it." in installed.run("status", status=2).stderr
    assert "from a newer stillgreen" in installed.run("doctor", status=1).stdout
    session.prompt("Write the docs.")
    assert session.say("Done.") == ""
    assert journal.read_bytes() == written
    assert list(home.rglob("*.damaged-*")) == []

    upgrade(installed)
    assert installed.report("status")["goal"]["text"] == "Write the docs."
    assert shell(UNDO).returncode == 0
    assert checks(installed) == [("passed", "current", [])]
