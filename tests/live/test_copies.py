"""What files held when a check ran is kept within bounds, and given back redacted."""

import os
import shutil
from pathlib import Path

import pytest
from support.hooked import shell

from stillgreen.reports.why import kept_text
from stillgreen.sources import worktrees
from stillgreen.util.locations import user_config_file, worktree_folder
from stillgreen.worktree import copies

pytestmark = pytest.mark.usefixtures("fixed")
COMMITTED = "def add(a, b):\n    return a + b\n"


@pytest.fixture
def check(agent):
    """A function that runs a check."""
    return lambda: agent.run("pytest -q", instead="echo '1 passed in 0.01s'")


@pytest.fixture
def folder(project):
    return Path(worktree_folder(str(project)), "copies")


@pytest.fixture
def copied(folder):
    """A function that returns the text of every copy."""
    return lambda: sorted(path.read_text() for path in folder.glob("*") if path.name != "table")


@pytest.fixture
def then(project):
    """A function that returns a file's text when the check ran."""

    def text(name):
        state = worktrees.current(str(project)).state
        (latest,) = state.worktree.checks.values()
        difference = state.staleness(latest).differences.get(name)
        return difference and kept_text(copies.Copies(state.root), difference.baseline)

    return text


def test_git_serves_for_what_it_has_and_only_the_rest_is_copied(project, check, copied, then):
    (project / "new.py").write_text("a = 1\n")
    check()
    shell("echo b >> calc.py; rm new.py; echo c > later.py")
    assert copied() == ["a = 1\n"]
    assert [then("calc.py"), then("new.py"), then("later.py")] == [COMMITTED, "a = 1\n", ""]


def test_git_serves_where_it_converts_line_ends(project, check, copied, then):
    shell("git config core.autocrlf true; rm calc.py; git checkout -q calc.py")
    check()
    shell("echo b >> calc.py")
    assert copied() == []
    assert then("calc.py") == COMMITTED


def test_a_folder_that_is_no_checkout_is_copied(project, check, then):
    shutil.rmtree(project / ".git")
    check()
    shell("echo b >> calc.py")
    assert then("calc.py") == COMMITTED


def test_nothing_is_written_into_git(project, check, then):
    def git_files():
        return {path: path.stat().st_mtime_ns for path in (project / ".git").rglob("*")}

    before = git_files()
    shell("touch calc.py; echo a > new.py")
    check()
    shell("echo b >> calc.py")
    assert then("calc.py") == COMMITTED
    assert git_files() == before


@pytest.mark.parametrize("name", [".env", ".env.test", "app/.envrc", "prod.env", "tls.key", "ignored/a.py"])
def test_secrets_and_ignored_files_are_never_kept(project, configure, check, copied, then, name):
    configure('[[inputs]]\nalso = ["ignored/"]\n')
    (project / name).parent.mkdir(exist_ok=True)
    (project / name).write_text("hush\n")
    check()
    (project / name).write_text("other\n")
    assert "hush\n" not in copied()
    assert then(name) is None


def test_a_link_is_not_followed(project, check, copied):
    shell("echo hush > ../outside; ln -s ../outside link.py")
    check()
    assert copied() == []


def test_a_copy_is_for_its_owner_alone_and_is_redacted_when_shown(project, folder, check, then):
    token = "ghp_" + "a1B2" * 9
    (project / "new.py").write_text(f"a = '{token}'\n")
    check()
    shell("rm new.py")
    assert {path.stat().st_mode & 0o077 for path in [folder, *folder.iterdir()]} == {0}
    assert then("new.py").startswith("a = ")
    assert token not in then("new.py")


def test_a_damaged_copy_is_not_believed(project, folder, check, then):
    (project / "new.py").write_text("a = 1\n")
    check()
    shell("rm new.py calc.py")
    for path in folder.iterdir():
        path.write_text("a = 2\n")
    assert [then("new.py"), then("calc.py")] == [None, None]


def test_a_large_file_is_not_kept(project, check, copied):
    (project / "large.py").write_text("#" * (copies.MAX_COPY_BYTES + 1))
    check()
    assert copied() == []


def test_the_oldest_copies_go_beyond_the_cap(project, check, copied, monkeypatch):
    monkeypatch.setattr(copies, "MAX_TOTAL_BYTES", 12)
    for number in range(4):
        (project / "new.py").write_text(f"a = {number}\n")
        check()
    assert copied() == ["a = 2\n", "a = 3\n"]


def test_copies_expire(project, folder, check, copied):
    (project / "new.py").write_text("a = 1\n")
    check()
    for path in folder.iterdir():
        os.utime(path, (0, 0))
    shell("rm new.py")
    check()
    assert copied() == []


def test_turning_copies_off_removes_them_and_a_project_cannot_turn_them_on(project, folder, configure, check, run):
    (project / "new.py").write_text("a = 1\n")
    check()
    Path(user_config_file()).write_text("copies = false\n")
    configure("copies = true\n")
    check()
    shell("echo '# more' >> calc.py")
    assert not folder.exists()
    assert [each["cosmetic"] for each in run("status", "--json").json["checks"]] == [[]]
