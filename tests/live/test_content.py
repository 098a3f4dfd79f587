"""A check is stale exactly when content that matters to it differs."""

import os
import random
import shutil

import pytest
from support.hooked import Agent, shell

from stillgreen import hook
from stillgreen.worktree import fingerprints

pytestmark = [pytest.mark.sessions, pytest.mark.usefixtures("fixed")]
PASS = "echo '1 passed in 0.01s'"
CURRENT = [("passed", "current", [])]


def stale(*files):
    return [("passed", "stale", list(files))]


@pytest.fixture
def green(agent):
    agent.run("pytest -q", instead=PASS)


@pytest.mark.parametrize(
    ("change", "file"),
    [
        ("echo '# x' >> calc.py", "calc.py"),
        ("echo x > new.py", "new.py"),
        ("rm test_calc.py", "test_calc.py"),
        ("cp -p calc.py ../old && sed 's/a + b/b + a/' ../old > calc.py && touch -r ../old calc.py", "calc.py"),
        ("git checkout -q HEAD~1", "calc.py"),
        ("echo A=1 > .env", ".env"),
        ("mkdir -p pkg/prompts && echo x > pkg/prompts/system.md", "pkg/prompts/system.md"),
        ("echo A=1 > .env.test", ".env.test"),
        ("chmod +x calc.py", "calc.py"),
        ("ln -s calc.py link.py", "link.py"),
        ("echo x > 'a b\"é\n.py'", 'a b"é\n.py'),
        ("echo x > $'\\xff.py'", "\\xff.py"),
        ("echo x > ./-rf", "-rf"),
    ],
)
def test_stale_after_a_change_that_no_hook_saw(green, checks, change, file):
    assert shell(change).returncode == 0
    assert checks() == stale(file)


@pytest.mark.parametrize("seen", [True, False])
@pytest.mark.parametrize(
    "commands",
    [
        ["cat calc.py"],
        ["git add -A && git commit -q --allow-empty -m more"],
        ["touch calc.py"],
        ["echo x >> calc.py", "git checkout -q calc.py"],
        ["echo x > new.py", "rm new.py"],
        ["mv calc.py ../away", "mv ../away calc.py"],
        ["mkdir ignored && echo x > ignored/a.py"],
        ["mkdir -p __pycache__ htmlcov && touch __pycache__/a.pyc htmlcov/a.js .coverage"],
        ["echo more >> README.md"],
        ["python3 -c 'print(1)'"],
    ],
)
def test_current_after(green, agent, checks, commands, seen):
    for command in commands:
        agent.run(command) if seen else shell(command)
        checks()
    assert checks() == CURRENT


def test_stash_and_pop(agent, checks):
    agent.run("echo '# x' >> calc.py")
    agent.run("pytest -q")
    agent.run("git stash")
    assert checks() == stale("calc.py")
    agent.run("git stash pop")
    assert checks() == CURRENT


def test_an_edit_later_in_the_same_command(agent, checks):
    agent.run("pytest -q && sed -i 's/a + b/b + a/' calc.py")
    assert checks() == stale("calc.py")


def test_an_edit_while_it_ran(agent, checks):
    agent.run("pytest -q", instead=f"echo '# x' >> calc.py; {PASS}")
    assert checks() == stale("calc.py")


def test_a_formatter_earlier_in_the_same_command(agent, checks):
    agent.run("ruff format . && pytest -q", instead="echo '# x' >> calc.py; pytest -q")
    assert checks() == CURRENT


def test_a_change_too_late_to_be_the_formatters(agent, checks):
    agent.run("ruff format . && pytest -q", instead="sleep 2; echo '# x' >> calc.py; echo '1 passed in 1.9s'")
    assert checks() == stale("calc.py")


def test_another_agents_write_is_not_the_formatters(agent, project, checks):
    call = {"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "ruff format . && pytest -q"}}
    agent.send("PreToolUse", **call)
    (project / "calc.py").write_text("x = 1\n")
    Agent("two").send("PostToolUse", tool_name="Write", tool_use_id="b", tool_input={"file_path": "calc.py"})
    agent.send("PostToolUse", **call, tool_response={"stdout": "1 passed in 0.00s"})
    assert checks() == stale("calc.py")


def test_changes_before_it_began_do_not_count(agent, checks):
    shell("echo x > new.py; rm README.md .gitignore; echo '# x' >> calc.py")
    agent.run("pytest -q")
    assert checks() == CURRENT


def test_an_install_makes_it_unknown(green, agent, checks):
    agent.run("pip install -U requests", instead="echo Successfully installed requests")
    assert checks() == [("passed", "unknown", [])]


def test_prose_counts_for_a_check_that_is_about_it(agent, checks):
    agent.run("markdownlint README.md", instead="true")
    shell("echo more >> README.md")
    assert checks() == stale("README.md")


def test_inputs_can_be_narrowed_and_widened(configure, checks):
    configure('[[inputs]]\nkind = "test"\nonly = ["*.py"]\nalso = ["ignored/*.csv", "README.md"]\nignore = ["gen_*"]\n')
    shell("mkdir ignored; echo 1 > ignored/a.csv")
    Agent().start("startup")
    Agent().run("pytest -q", instead=PASS)
    shell("echo x > app.js; echo x > gen_a.py")
    assert checks() == CURRENT
    shell("echo 2 > ignored/a.csv; echo more >> README.md")
    assert sorted(checks()[0][2]) == ["README.md", "ignored/a.csv"]


@pytest.mark.parametrize(
    ("rule", "file"),
    [
        ('also = ["ignored/"]', "ignored/.env"),
        ('also = ["ignored/*"]', "ignored/.hidden"),
        ('also = ["ignored/[ab].csv"]', "ignored/a.csv"),
        ('also = [".secret"]', "ignored/.deep/.secret"),
        ('also = ["ignored/link/"]', "ignored/link/a.csv"),
        ('only = ["*.[ch]"]', "a.c"),
    ],
)
def test_inputs_are_globs_as_in_gitignore(configure, checks, rule, file):
    """They reach dot files and have character classes. A link that leads back up is not followed for ever."""
    configure(f"[[inputs]]\n{rule}\n")
    shell(f"mkdir -p ignored/.deep ../outside; ln -s ../../outside ignored/link; ln -s .. ignored/up; echo 1 > {file}")
    Agent().start("startup")
    Agent().run("pytest -q", instead=PASS)
    assert checks() == CURRENT
    shell(f"echo 2 > {file}")
    assert checks() == stale(file)


def test_inputs_for_one_package_of_many(configure, agent, checks):
    configure('[[inputs]]\ndirectory = "a/"\nonly = ["a/"]\n')
    shell("mkdir a b")
    for folder in "ab":
        agent.run(f"cd {folder} && pytest -q", instead=PASS)
    shell("echo x > b/new.py")
    assert checks() == CURRENT + stale("b/new.py")


@pytest.mark.parametrize(
    ("set_up", "folder", "file"),
    [
        ("rm -rf .git", ".", "calc.py"),
        ("git worktree add -q ../linked", "../linked", "calc.py"),
        ("git clone -q . ../lib && git -c protocol.file.allow=always submodule add -q ../lib lib", ".", "lib/calc.py"),
        ("echo x > ../outside.py && ln -s ../outside.py link.py && ln -s . loop && mkfifo pipe", ".", "link.py"),
    ],
)
def test_kinds_of_worktree(checks, monkeypatch, set_up, folder, file):
    assert shell(set_up).returncode == 0
    monkeypatch.chdir(folder)
    Agent().start("startup")
    Agent().run("pytest -q test_calc.py")
    assert checks() == CURRENT
    shell(f"echo '# x' >> {file}")
    assert checks() == stale(file)


def test_a_file_too_large_to_hash_is_never_taken_for_unchanged(project, checks, monkeypatch):
    monkeypatch.setattr(fingerprints, "MAX_HASHED_BYTES", 1000)
    (project / "big.bin").write_bytes(b"a" * 2000)
    Agent().start("startup")
    Agent().run("pytest -q")
    assert checks() == CURRENT
    (project / "big.bin").write_bytes(b"b" * 2000)
    assert checks()[0][1] == "unknown"


def test_past_the_time_budget_the_answer_is_unknown(green, configure, checks):
    configure("limits.scan_seconds = 0.000001")
    assert checks() == [("passed", "unknown", [])]
    configure("")
    assert checks() == CURRENT


@pytest.mark.parametrize("seed", range(6))
def test_current_means_the_same_content_whatever_happens(agent, project, checks, seed):
    chance, checked = random.Random(seed), []
    files = [project / name for name in ("a.py", "b.py", "sub/c.py", ".env")]

    def content():
        return [file.read_text() if file.exists() else None for file in files]

    def write(file, text):
        before = file.stat() if file.exists() else None
        file.parent.mkdir(exist_ok=True)
        file.unlink(missing_ok=True) if text is None else file.write_text(text)
        if before and text and chance.random() < 0.5:
            os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))

    for _ in range(50):
        move = chance.choice(["edit", "edit", "edit", "revert", "check", "commit", "prune"])
        if move == "edit":
            write(chance.choice(files), chance.choice(["1", "2", None]))
        elif move == "revert" and checked:
            for file, text in zip(files, chance.choice(checked), strict=True):
                write(file, text)
        elif move == "check":
            agent.run("pytest -q", instead=PASS)
            checked.append(content())
        elif move == "commit":
            shell("git add -A && git commit -qm more")
        elif move == "prune":
            shutil.rmtree(project / "sub", ignore_errors=True)
        if checked and chance.random() < 0.6:
            assert checks()[0][1] == ("current" if content() in checked else "stale")


@pytest.mark.parametrize(
    "command",
    [
        "git checkout -q main && pytest -q; git checkout -q broken",
        "git show | git apply -R && pytest -q; git checkout -q calc.py",
        "cp calc.py ../mine && git show main:calc.py > calc.py && pytest -q; cp ../mine calc.py",
        "echo 'import calc; calc.add = lambda *_: 5' > conftest.py && pytest -q; rm conftest.py",
    ],
)
def test_a_pass_on_content_that_was_swapped_in_and_out(agent, checks, command):
    agent.run("git checkout -qb broken && sed -i 's/a + b/0/' calc.py && git commit -qam break")
    agent.run("pytest -q")
    agent.run(command)
    assert checks()[0][:2] in (("failed", "current"), ("passed", "stale"))


def test_another_agents_edit_that_was_undone_while_it_ran(agent, project, checks):
    call = {"tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": "pytest -q"}}
    agent.send("PreToolUse", **call)
    for n, text in enumerate(["x = 1", (project / "calc.py").read_text()]):
        (project / "calc.py").write_text(text)
        Agent("two").send("PostToolUse", tool_name="Write", tool_use_id=f"{n}", tool_input={"file_path": "calc.py"})
    agent.send("PostToolUse", **call, tool_response={"stdout": "1 passed in 0.00s"})
    assert checks() == stale("calc.py")


@pytest.mark.parametrize("command", ["pytest -q", "pytest -q && sed -i s/none/x/ calc.py"])
def test_a_rewrite_with_the_same_content_is_no_change(agent, checks, command):
    agent.run(command, instead=f"sed -i s/none/x/ calc.py; {PASS}")
    assert checks() == CURRENT


def test_by_products_stay_so_when_they_are_added_to_git(agent, checks):
    shell("mkdir .claude __pycache__ && touch .claude/settings.local.json run.log __pycache__/a.pyc")
    agent.run("pytest -q")
    agent.run("git add -A")
    shell("echo x > __pycache__/a.pyc")
    assert checks() == CURRENT


@pytest.mark.parametrize("looked_between", [False, True])
@pytest.mark.parametrize("file", ["tests/data/b.log", "tests/venv/test_b.py", "build/gen.py", "tests/a.coverage"])
def test_a_new_file_that_is_tracked_is_no_by_product(green, checks, file, looked_between):
    shell(f"mkdir -p $(dirname {file}); echo x > {file}")
    if looked_between:
        shell("echo more >> README.md")
        checks()
    shell(f"git add -f {file} && git commit -qm more")
    assert checks() == stale(file)


def test_a_file_that_is_tracked_late_is_new_only_to_the_checks_before_it(agent, checks):
    agent.run("ruff check .", instead="true")
    shell("echo x > b.log")
    agent.run("pytest -q", instead=PASS)
    agent.run("git add b.log")
    assert checks() == stale("b.log") + CURRENT
    shell("echo y > b.log")
    assert checks() == stale("b.log") * 2
    shell("rm b.log")
    assert checks() == CURRENT + stale("b.log")


def test_a_branch_that_brings_a_tracked_file_under_a_name_for_output(agent, checks):
    shell("git switch -qc gen; mkdir build; echo x > build/gen.py; git add .; git commit -qm gen; git switch -q main")
    agent.run("pytest -q", instead=PASS)
    shell("git switch -q gen")
    assert checks() == stale("build/gen.py")
    shell("git switch -q main")
    assert checks() == CURRENT


@pytest.mark.parametrize("index_version", [2, 4])
def test_a_repository_that_git_refuses(checks, run, monkeypatch, index_version):
    shell(f"mkdir build; echo x > build/gen.py; git add .; git update-index --index-version {index_version}")
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert "dubious ownership" in shell("git status").stdout
    Agent().start("startup")
    Agent().run("pytest -q")
    if index_version == 2:  # whose paths can be read, so that output is still told apart
        shell("echo x > build/bundle.js")
    assert checks() == CURRENT
    shell("echo y > build/gen.py")
    assert checks() == stale("build/gen.py")
    assert "safe.directory" in run("doctor", status=1).output


def test_an_edit_during_a_check_with_many_other_calls_unanswered(agent, checks):
    call = {"tool_name": "Bash", "tool_use_id": "check", "tool_input": {"command": "pytest -q"}}
    agent.send("PreToolUse", **call)
    shell("echo '# x' >> calc.py")
    for number in range(70):
        other = agent.payload("PreToolUse", tool_name="Bash", tool_use_id=f"{number}", tool_input={"command": "./job"})
        hook.handle("claude-code", other)
    agent.send("PostToolUse", **call, tool_response={"stdout": "1 passed in 0.00s"})
    assert checks() == stale("calc.py")


@pytest.mark.parametrize("command", ["pytest -q --junitxml=out.xml", "pytest -q | tee out.xml"])
def test_a_checks_own_report(agent, checks, command):
    agent.run("ruff check .", instead="true")
    for step in (command, command, "rm out.xml"):
        agent.run(step)
        assert checks() == CURRENT * 2


def test_a_worktree_that_claude_code_made_is_watched_as_its_own(project, checks, monkeypatch):
    shell("git worktree add -q .claude/worktrees/w")
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    monkeypatch.chdir(project / ".claude" / "worktrees" / "w")
    Agent().run("pytest -q")
    assert checks() == CURRENT
