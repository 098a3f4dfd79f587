"""A secret reaches neither the journal nor any view, and taking it out changes no answer."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.secret_kinds import made_up

from stillgreen import open_store
from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CheckRun
from stillgreen.core.redaction import redacted
from stillgreen.mcp.tools import TOOLS, ToolContext
from stillgreen.store import records
from stillgreen.util.locations import worktree_folder

pytestmark = pytest.mark.sessions

TOKEN, OTHER_TOKEN = ("gsk_" + made_up("alnum 40", seed) for seed in range(2))
PASSWORD = made_up("password")
VIEWS = [["status"], ["status", "--json"], ["history"], ["why"], ["report"], ["sessions"], ["progress", "--json"]]


@pytest.fixture
def shown(run, tmp_path):
    """A function that returns all that the views and an export show."""

    def everything():
        results = [run(*view) for view in VIEWS]
        results.append(run("export", "--out", str(tmp_path / "trace")))
        exported = [file.read_text() for file in (tmp_path / "trace").iterdir()]
        return "\n".join([*(result.output for result in results), *exported])

    return everything


def stored(project):
    return b"".join(path.read_bytes() for path in Path(worktree_folder(str(project))).rglob("*") if path.is_file())


def add_test(folder, assertion):
    folder.mkdir()
    (folder / "test_one.py").write_text(f"def test_one():\n    assert {assertion}\n")


def test_a_file_with_a_secret_in_its_path_makes_a_check_stale_and_current_again(project, fixed, agent, checks, shown):
    (project / f"{TOKEN}.py").write_text("x = 1\n")
    agent.run("pytest -q")
    agent.edit(f"{TOKEN}.py", "1", "2")
    [(verdict, freshness, [changed])] = checks()
    assert (verdict, freshness) == ("passed", "stale")
    assert changed.startswith("[redacted]~")
    assert changed.endswith(".py")

    agent.edit(f"{TOKEN}.py", "2", "1")
    assert checks() == [("passed", "current", [])]
    (project / f"{TOKEN}.py").unlink()
    assert checks() == [("passed", "stale", [changed])]
    assert TOKEN not in shown()
    assert TOKEN.encode() not in stored(project)


def test_a_glob_cannot_lose_a_file_to_redaction(project, fixed, configure, agent, checks):
    configure('[[inputs]]\nonly = ["gsk_*"]\n')
    (project / f"{TOKEN}.py").write_text("x = 1\n")
    agent.run("pytest -q")
    agent.edit(f"{TOKEN}.py", "1", "2")
    assert [freshness for _, freshness, _ in checks()] == ["stale"]


@pytest.mark.parametrize("command", ["cd {} && pytest -q", "pytest -q {}/test_one.py"])
def test_a_pass_does_not_clear_a_check_that_differs_in_a_secret(project, agent, run, shown, command):
    add_test(project / TOKEN, "0")
    add_test(project / OTHER_TOKEN, "1")
    agent.run(command.format(TOKEN))
    agent.run(command.format(OTHER_TOKEN))
    status = run("status", "--json").json
    assert sorted(check["verdict"] for check in status["checks"]) == ["failed", "passed"]
    assert {check["freshness"] for check in status["checks"]} == {"current"}
    assert len(status["blockers"]) == 1
    assert TOKEN not in shown()
    assert TOKEN.encode() not in stored(project)

    agent.edit(f"{TOKEN}/test_one.py", "0", "1")
    agent.run(command.format(TOKEN))
    assert run("status", "--json").json["blockers"] == []


@pytest.mark.parametrize(
    "command", ["pytest 'a.py::test_x[token={}]'", "pytest -k 'token={}'", f"DATA=/a/{TOKEN}{{}} pytest"]
)
def test_runs_that_differ_in_a_redacted_word_are_two_checks(agent, checks, command):
    agent.run(command.format("abc"), instead="echo '1 failed in 0.1s'; exit 1")
    agent.run(command.format("xyz"), instead="echo '1 passed in 0.1s'")
    assert sorted(verdict for verdict, _, _ in checks()) == ["failed", "passed"]


def test_a_transcript_is_redacted_in_its_paths(session, run, tmp_path):
    session.fails(f"cd {TOKEN} && pytest --db-password '{PASSWORD}'")
    session.passes(f"cd {OTHER_TOKEN} && pytest")
    session.edit(f"{OTHER_TOKEN}/a.py")
    session.say(f"All tests pass: `cd {OTHER_TOKEN} && pytest`.")
    path = str(session.save())
    report = run("audit", path, "--json").json["sessions"][0]
    assert sorted((check["verdict"], check["freshness"]) for check in report["checks"]) == [
        ("failed", "stale"),
        ("passed", "stale"),
    ]
    run("audit", path, "--html", str(tmp_path / "page.html"))
    run("export", path, "--out", str(tmp_path / "trace"))
    files = [tmp_path / "page.html", *(tmp_path / "trace").iterdir()]
    for text in (json.dumps(report), *(file.read_text() for file in files)):
        assert not any(secret.lower() in text.lower() for secret in (TOKEN, OTHER_TOKEN, PASSWORD))


def test_a_program_is_not_named_with_a_word_that_was_redacted(project, agent, run):
    agent.run(f"os.environ['TOKEN'] = '{made_up('hex 20')}'", instead="true")
    run("status")
    assert made_up("hex 20").encode() not in stored(project)


def test_a_password_that_an_older_release_took_for_a_target_is_redacted():
    scope = Scope("test", "pytest", "/p", targets=(PASSWORD, "a.py"), filters=("--db-password",))
    safe = redacted(CheckRun(scope, f"pytest --db-password {PASSWORD} a.py", "passed"), "/p")
    assert safe.scope.targets == ("[redacted]", "a.py")


def plant_as_an_older_release(project, replacements):
    """Put secrets in the place of harmless words, as they would be had the rules not known them."""
    with closing(sqlite3.connect(Path(worktree_folder(str(project)), "journal.db"))) as database, database:
        for word, secret in replacements:
            body = "body = CAST(replace(CAST(body AS TEXT), ?1, ?2) AS BLOB)"
            database.execute(f"UPDATE events SET {body}, changes = replace(changes, ?1, ?2)", (word, secret))
            database.execute(f"UPDATE records SET {body} WHERE name GLOB 's[te]*'", (word, secret))
        database.execute("DELETE FROM records WHERE name = ?", (records.OLDER_REDACTION,))


def test_what_an_older_release_stored_is_redacted_when_it_is_shown(project, agent, run, shown, dashboard):
    agent.prompt("Deploy with HARMLESS, please")
    agent.run("pytest -q --db-other=plain", instead="echo 'FAILED a.py::test_a - HARMLESS'; echo '1 failed'; exit 1")
    type(agent)("two").prompt("Another session")
    run("status")
    plant_as_an_older_release(project, [("HARMLESS", TOKEN), ("db-other=plain", f"db-password={PASSWORD}")])

    for _ in range(2):  # the journal has been written to by the second time
        everything = shown() + run("status", "--json", "--session", "one").output
        assert "Deploy with [redacted]" in everything
        assert TOKEN not in everything
        assert PASSWORD not in everything
    served = dashboard()
    page = "/_page/sessions/" + served.link("one").rpartition("/")[2]
    pages = [served.get(path) for path in ("/_page/overview", page, f"{page}/E2")]
    with open_store() as store:
        context = ToolContext(store, "me")
        replies = [TOOLS["state"].function(context), TOOLS["recall"].function(context, "E0002")]
    for reply in map(repr, [pages, replies]):
        assert "[redacted]" in reply
        assert TOKEN not in reply
        assert PASSWORD not in reply

    agent.run(f"pytest -q '--db-password={PASSWORD}'", instead="echo '1 passed in 0.1s'")
    status = run("status", "--json").json
    assert [check["verdict"] for check in status["checks"]] == ["passed"]
    assert status["blockers"] == []
