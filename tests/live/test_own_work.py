"""A session's changed files are its own net work."""

import time

import pytest
from support.hooked import Agent, shell, tick

from stillgreen import audit

pytestmark = pytest.mark.sessions

UPSTREAM = """
git checkout -qb upstream
echo 'x = 1' > theirs.py && echo more >> README.md && git add . && git commit -qm theirs
git checkout -q main
"""
MINE = "echo 'y = 1' > mine.py && git add . && git commit -qm mine"


@pytest.fixture
def changed(project, run):
    assert shell(UPSTREAM).returncode == 0
    tick()
    return lambda: run("status", "--json").json["changed_files"]


@pytest.mark.parametrize(
    "commands",
    [
        [MINE, "git rebase upstream"],
        [f"{MINE} && git rebase upstream"],
        [MINE, "git merge --no-edit upstream"],
        [MINE, "git checkout upstream", "git checkout main"],
        [MINE, "git checkout upstream"],
        [MINE, "git merge --no-commit upstream"],
        [MINE, "git merge --no-commit upstream", "git merge --abort"],
        [MINE, "echo 1 > scratch.py", "rm scratch.py"],
        [MINE, "echo '# try' >> calc.py", "echo '# more' >> calc.py", "git checkout -- calc.py"],
        ["echo 'y = 1' > mine.py", "git stash -u", "git stash pop"],
    ],
    ids=lambda commands: "; ".join(commands).replace(MINE, "mine"),
)
def test_only_the_sessions_own_lasting_change_is_listed(changed, agent, commands):
    for command in commands:
        agent.run(command)
    assert changed() == ["mine.py"]


def test_a_rebase_in_another_terminal_is_not_the_sessions_work(changed, agent):
    agent.run(MINE)
    assert shell("git rebase upstream").returncode == 0
    assert changed() == ["mine.py"]


@pytest.mark.parametrize("commit", ["", " && git commit -qam edit"])
def test_an_edit_to_a_file_that_git_has_just_brought_is_listed(changed, agent, commit):
    agent.run(f"git merge upstream && sleep 0.02 && echo 'x = 2' > theirs.py{commit}")
    assert changed() == ["theirs.py"]


def test_a_rebase_in_a_linked_worktree(changed, project, monkeypatch, request):
    assert shell("git worktree add -q ../linked").returncode == 0
    monkeypatch.chdir(project.parent / "linked")
    agent = request.getfixturevalue("agent")
    agent.run(MINE)
    agent.run("git rebase upstream")
    assert changed() == ["mine.py"]


def test_a_rebase_still_makes_a_check_stale(fixed, changed, agent, checks):
    agent.run("pytest -q")
    agent.run("git merge upstream")
    assert checks() == [("passed", "stale", ["theirs.py"])]


def test_a_transcript_leaves_out_a_scratch_file_and_keeps_a_real_deletion(session):
    session.prompt("Tidy up")
    session.finish(session.start("cat > try_it.py <<'EOF'\nprint(1)\nEOF"), "", 0)
    session.finish(session.start("sed -i s/a/b/ old.py"), "", 0)
    session.finish(session.start("rm try_it.py old.py"), "", 0)
    assert audit(session.save()).sessions[0].changed_files == ["old.py"]


def test_the_gate_puts_an_edit_tools_change_down_to_the_session(fixed, agent):
    agent.run("pytest -q")
    agent.edit("calc.py", "a + b", "b + a")
    assert "This session edited calc.py." in agent.say("All tests pass.")["systemMessage"]


def test_a_switch_away_from_an_earlier_sessions_commit_is_not_work(agent, run):
    agent.run("git switch -qc feature")
    agent.edit("calc.py", "a - b", "a + b")
    agent.run("pytest -q")
    time.sleep(0.06)  # or the file would be too new to be trusted, and be scanned again
    agent.run("pytest -q")
    agent.run("git commit -qam mend")
    later = Agent("two")
    later.start("startup")
    later.run("git switch -qc other main")
    assert run("status", "--json").json["changed_files"] == []
