"""A run belongs to the checkout that it ran in."""

import contextlib

import pytest
from support.hooked import Agent, shell
from support.sessions import FAILED, standing, statuses

from stillgreen.shell.programs.git import checkout_made
from stillgreen.store.faults import recent_faults
from stillgreen.util.locations import project_root

pytestmark = pytest.mark.sessions

PASS = "echo '1 passed in 0.01s'"
FAIL = f"echo '{FAILED}'; exit 1"
CURRENT = [("passed", "current", [])]
STALE = [("passed", "stale", ["calc.py"])]
SUBMODULE = "git clone -q . ../lib && git -c protocol.file.allow=always submodule add -q ../lib lib"
CHECKOUTS = [
    ("git worktree add -q worktrees/f", "worktrees/f"),
    ("git worktree add -q .worktrees/f", ".worktrees/f"),
    ("git worktree add -q ../other", "../other"),
    ("git clone -q . ignored/copy", "ignored/copy"),
    ("git clone -q . copy", "copy"),
    ("git clone -q . ../other && ln -s ../other link", "link"),
    (SUBMODULE, "lib"),
]


@pytest.fixture(autouse=True)
def no_faults():
    yield
    assert recent_faults() == []


@pytest.fixture
def checks_in(checks):
    def in_folder(folder):
        with contextlib.chdir(folder):
            return checks()

    return in_folder


def edit(agent, file):
    file.write_text("broken\n")
    agent.send("PostToolUse", tool_name="Edit", tool_use_id="edit", tool_input={"file_path": str(file)})


@pytest.mark.parametrize(("set_up", "folder"), CHECKOUTS)
def test_a_pass_in_another_checkout_counts_there_and_not_here(agent, project, run, checks, checks_in, set_up, folder):
    assert shell(set_up).returncode == 0
    agent.run(f"cd {folder} && pytest -q", instead=PASS)
    assert checks() == [("passed", "unknown", [])]
    assert "outside this checkout" in run("status", "--require", "test", status=1).output
    assert checks_in(folder) == CURRENT
    edit(agent, (project / folder / "calc.py").resolve())
    assert checks_in(folder) == STALE
    assert "calc.py changed" in agent.say("All tests pass.")["systemMessage"]


@pytest.mark.parametrize("folder", ["worktrees/f", "../other"])
def test_the_work_in_another_checkout_leaves_this_one_as_it_was(agent, project, run, checks_in, folder):
    shell(f"git worktree add -q {folder}")
    agent.run("pytest -q", instead=PASS)
    agent.run(f"cd {folder} && pytest -q", instead=FAIL)
    agent.run(f"sed -i s/a/b/ {folder}/calc.py")
    assert run("status", "--require", "test", "--json").json["blockers"] == []
    assert checks_in(folder) == [("failed", "stale", ["calc.py"])]
    assert "contradicted" in agent.say("All tests pass.")["systemMessage"]
    assert run("check", "--if-stale", "--", f"cd {folder} && python -m pytest -q; exit 7", status=7)


def test_a_pass_in_a_nested_checkout_does_not_clear_this_ones_failure(agent, run):
    shell("git worktree add -q worktrees/f")
    agent.run("pytest -q", instead=FAIL)
    agent.run("cd worktrees/f && pytest -q", instead=PASS)
    assert len(run("status", "--json").json["blockers"]) == 1


@pytest.mark.parametrize("folder", ["anywhere/f", "../f"])
def test_a_session_that_has_entered_a_worktree(agent, project, checks, checks_in, monkeypatch, folder):
    shell(f"git worktree add -q {folder}")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    monkeypatch.chdir(folder)
    agent.run("pytest -q", instead=PASS)
    assert checks() == CURRENT
    assert checks_in(project) == [("passed", "unknown", [])]
    edit(agent, (project / folder / "calc.py").resolve())
    assert checks() == STALE
    assert "calc.py changed" in agent.say("All tests pass.")["systemMessage"]


@pytest.mark.parametrize(
    ("rest", "expected"), [("", CURRENT), (" && echo >> calc.py", STALE)], ids=["untouched", "edited"]
)
def test_a_checkout_that_the_same_command_makes(fixed, agent, checks_in, rest, expected):
    agent.run(f"git worktree add -q ../f && sleep 0.1 && cd ../f && pytest -q{rest}")
    assert checks_in("../f") == expected


def test_an_edit_in_the_other_checkout_while_it_ran(agent, checks_in):
    shell("git worktree add -q ../f")
    agent.run("cd ../f && pytest -q", instead=f"echo >> ../f/calc.py; {PASS}")
    assert checks_in("../f") == STALE


@pytest.mark.parametrize(
    ("set_up", "command"),
    [
        ("mkdir -p ignored/copy && cp *.py ignored/copy", "cd ignored/copy && pytest -q"),
        ("mkdir -p ../copy && cp *.py ../copy", "cd ../copy && pytest -q"),
        ("git worktree add -q worktrees/f", "pytest -q worktrees/f/test_calc.py"),
        ("true", "git worktree add f && cd f && pytest -q; cd ..; git worktree remove f"),
        ("true", 'cd "$SOMEWHERE" && pytest -q'),
        ("mkdir -p ignored/c/b && touch ignored/c/CMakeLists.txt ignored/c/b/build.ninja", "cd ignored/c/b && ctest"),
    ],
)
def test_a_folder_that_is_not_scanned_is_never_current(agent, run, checks, set_up, command):
    shell(set_up)
    agent.run(command, instead=PASS)
    assert checks()[0][1] != "current"
    run("status", "--require", "test", status=1)


def test_a_build_tree_stands_for_the_sources_above_it(agent, checks):
    shell("mkdir build && touch build/CMakeCache.txt build/Makefile")
    agent.run("cd build && make test", instead="echo '100% tests passed, 0 tests failed out of 1'")
    assert checks() == CURRENT


@pytest.mark.parametrize("rules", [".gitignore", ".git/info/exclude"])
def test_a_project_under_a_repository_that_ignores_everything(home, checks, monkeypatch, rules):
    monkeypatch.chdir(home)
    shell(f"git init -q; printf '*\\n!.bashrc\\n' > {rules}; mkdir -p code/app; echo x > code/app/calc.py")
    monkeypatch.chdir("code/app")
    Agent().start("startup")
    Agent().run("pytest -q", instead=PASS)
    assert checks() == CURRENT
    shell("echo y > calc.py")
    assert checks() == STALE


@pytest.mark.parametrize("set_up", ["printf '/*\\n!/src/\\n' > .gitignore", "echo '*' > .gitignore; git add -f src"])
def test_a_repository_that_lists_its_files_keeps_its_folders(project, set_up):
    shell(f"mkdir src; touch src/a.py; {set_up}")
    assert project_root("src") == str(project)


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        ("git worktree add -b topic wt/f main", "/app/wt/f"),
        ("git -C sub worktree add --detach ../f", "/app/f"),
        ("git clone --depth 1 -b main https://example.com/a/lib.git", "/app/lib"),
        ("git clone git@example.com:lib.git vendor/lib", "/app/vendor/lib"),
        ("git worktree list", ""),
        ("git clone", ""),
    ],
)
def test_the_folder_that_git_fills(command, folder):
    assert checkout_made(command.split(), "/app") == folder


def test_in_a_transcript_a_worktree_is_known_by_the_command_that_made_it(session):
    session.prompt("Fix it.").fails().shell("git worktree add wt/f").passes("cd wt/f && pytest").edit("a.py")
    report = session.audit()
    assert [check.freshness for check in report.checks] == ["stale", "current"]
    assert len(report.blockers) == 1
    report = session.passes().edit("wt/f/a.py").audit()
    assert [(check.directory, check.freshness) for check in report.checks] == [("wt/f", "stale"), (".", "current")]


def test_in_a_transcript_a_pass_in_a_clone_does_not_make_the_project_green(session):
    session.shell("git clone https://example.com/lib.git").passes("cd lib && pytest")
    assert session.audit().standings == {"test": "partial"}
    report = session.passes().edit("lib/a.py").say("All tests pass.").audit()
    assert standing(report) == [("pytest", "passed", "stale")] * 2
    assert statuses(report) == ["stale"]
