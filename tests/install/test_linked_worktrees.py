"""A linked worktree has its repository's settings, and `doctor` knows which hosts load their hooks there."""

from pathlib import Path

import pytest
from support.hooked import Agent, shell

from stillgreen.config import Config
from stillgreen.util.locations import lease_mark, main_checkout


def test_a_new_worktree_has_the_gate(project, run, add_worktree, findings):
    run("init", "--host", "claude-code", "--gate", "block")
    add_worktree()
    agent = Agent()
    agent.start("startup")
    agent.run("pytest -q")
    assert agent.send("Stop", last_assistant_message="All tests pass.")["decision"] == "block"
    assert str(project / ".claude" / "settings.local.json") in findings("ok", "claude-code", status=0)
    assert str(project / ".stillgreen" / "config.toml") in findings("ok", "config")


def test_its_own_settings_win_whole(configure, add_worktree):
    configure('gate = "block"\nwitness = false\n')
    worktree = add_worktree()
    (worktree / ".stillgreen").mkdir()
    (worktree / ".stillgreen" / "config.toml").write_text('gate = "off"\n')
    settings = Config().settings(str(worktree))
    assert (settings.gate, settings.witness) == ("off", True)


def test_an_inherited_manifest_names_the_worktrees_own_files(configure, add_worktree, run):
    configure('[[context]]\npath = "README.md"\nkind = "policy"\nrank = 10')
    (add_worktree() / "README.md").write_text("Only on this branch.\n")
    assert "Only on this branch." in run("context", "compile", "--text").stdout


def test_the_lease_passes_the_guard_of_the_main_checkouts_hooks(project, configure, run, add_worktree):
    run("init", "--host", "claude-code")
    configure("[lease]\nenabled = true\n")
    add_worktree()
    Agent().start("startup")
    assert Path(lease_mark(str(project))).exists()


@pytest.mark.parametrize("host", ["codex", "pi"])
def test_doctor_names_a_host_that_does_not_follow_and_init_mends_it(project, run, add_worktree, findings, host):
    run("init", "--host", host)
    add_worktree()
    assert f"set up in {project}, but does not load that" in findings("problem", host, status=1)
    assert findings("problem", "hosts") == ""
    targets = {file["target"] for file in run("init", "--json").json["files"]}
    assert targets == {host}
    assert "answered in" in findings("ok", host)
    assert shell("git status --porcelain").stdout == ""


def test_init_and_uninstall_in_a_worktree_reach_the_files_that_hosts_read(project, run, add_worktree):
    worktree = add_worktree()
    run("init", "--host", "claude-code", "codex", "pi")
    files = [project / ".claude/settings.local.json", project / ".codex/hooks.json", worktree / ".pi"]
    assert all(file.exists() for file in files)
    assert shell(f"git status --porcelain; git -C {project} status --porcelain").stdout == ""
    run("uninstall")
    assert not any(file.exists() for file in files)


def test_uninstall_leaves_hidden_what_another_worktree_still_has(project, run, add_worktree):
    run("init", "--host", "pi")
    add_worktree()
    run("init")
    run("uninstall")
    assert (project / ".pi").exists()
    assert shell(f"git -C {project} status --porcelain").stdout == ""


def test_only_a_linked_worktree_of_a_checkout_has_a_main_one(project, add_worktree):
    worktree = add_worktree()
    script = """
        git clone -q --bare app bare.git && git -C bare.git worktree add -q ../of-bare
        git -C app -c protocol.file.allow=always submodule add -q ../bare.git inner
    """
    assert shell(f"cd {project.parent}; {script}").returncode == 0
    assert main_checkout(str(worktree)) == str(project)
    for folder in (project, project / "inner", project.parent / "of-bare"):
        assert main_checkout(str(folder)) == str(folder)


@pytest.mark.parametrize("pointer", [b"", b"gitdir:", b"gitdir: /gone", b"gitdir: a\0b", b"\xff\xfe"])
def test_a_broken_pointer_leads_nowhere(tmp_path, pointer):
    (tmp_path / ".git").write_bytes(pointer)
    assert main_checkout(str(tmp_path)) == str(tmp_path)
