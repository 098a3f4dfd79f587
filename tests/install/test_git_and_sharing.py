"""What `init` keeps out of git, and the set-up that `init --shared` writes to be committed."""

import json
import subprocess
import sys

import pytest
from support.hook_drivers import DRIVERS
from support.hooked import shell

from stillgreen.hosts.registry import HOSTS

SHARING = [name for name, host in HOSTS.items() if host.sharing]
ENDING = " 2>/dev/null || cat >/dev/null; exit 0"


def untracked():
    return shell("git ls-files --others --exclude-standard").stdout.split()


def commands_in(file):
    groups = [group for groups in json.loads(file.read_text())["hooks"].values() for group in groups]
    return {handler["command"] for group in groups for handler in group["hooks"]}


@pytest.mark.parametrize("before", [b"", b"mine", b"mine\r\n", None])
def test_only_what_should_be_committed_is_left_untracked(project, run, before):
    exclude = project / ".git" / "info" / "exclude"
    exclude.unlink()
    if before is not None:
        exclude.write_bytes(before)
    said = run("init", "--host", *HOSTS, "--gate", "block", "--status-line").stdout
    assert untracked() == [".stillgreen/config.toml"]
    assert "Commit, for the team to have too: .stillgreen/config.toml\n" in said
    assert exclude.read_bytes().startswith(before or b"")
    run("uninstall")
    assert (exclude.read_bytes() if exclude.exists() else None) == before


def test_uninstalling_one_host_shows_only_its_files_again(project, run):
    exclude = project / ".git" / "info" / "exclude"
    run("init", "--host", "claude-code", "codex")
    exclude.write_text(exclude.read_text() + "later\n")
    run("uninstall", "--host", "codex")
    assert ".codex" not in exclude.read_text()
    assert untracked() == []
    run("uninstall")
    assert "stillgreen" not in exclude.read_text()
    assert exclude.read_text().endswith("later\n")


def test_a_project_in_a_subfolder_with_an_odd_name(project, run, monkeypatch):
    inner = project / "a [b] *"
    (inner / ".stillgreen").mkdir(parents=True)
    (inner / ".stillgreen" / "config.toml").touch()
    monkeypatch.chdir(inner)
    run("init", "--host", "codex")
    assert untracked() == [".stillgreen/config.toml"]


def test_a_tracked_file_cannot_be_hidden_and_init_says_so(project, run):
    (project / ".codex").mkdir()
    (project / ".codex" / "hooks.json").write_text("{}\n")
    shell("git add . && git commit -qm hooks")
    advice = run("init", "--host", "codex", "--json").json["git"]
    assert advice["exposed"] == [str(project / ".codex" / "hooks.json")]
    assert advice["excluded"] == [str(project / ".codex" / "config.toml")]


def test_without_git_there_is_nothing_to_say(run):
    assert "git" not in run("init", "--host", "codex").stdout


@pytest.mark.parametrize("had_a_local_one", [False, True])
def test_a_shared_set_up_names_no_path_and_shows_in_git(project, home, run, had_a_local_one):
    if had_a_local_one:
        run("init", "--host", *SHARING)
    advice = run("init", "--shared", "--host", *SHARING, "--gate", "block", "--json").json["git"]
    assert sorted(str(project / name) for name in untracked()) == advice["commit"]
    assert len(advice["commit"]) == len(SHARING) + 1
    assert not (project / ".claude" / "settings.local.json").exists()
    for name in untracked():
        text = (project / name).read_text()
        assert not any(str(path) in text for path in (sys.prefix, project, home))
    run("uninstall")
    assert untracked() == []


def test_the_text_of_the_shared_commands(project, run):
    """Codex trusts a hash of each, on every teammate's machine."""
    run("init", "--shared", "--host", "claude-code", "codex")
    for host, file, parts in (("claude-code", ".claude/settings.json", 2), ("codex", ".codex/hooks.json", 1)):
        options = ["", " --lease", *(f" --part {part} {parts}" for part in range(1, parts + 1))]
        assert commands_in(project / file) == {f"stillgreen-hook {host}{option}{ENDING}" for option in options}


def test_it_is_silent_without_stillgreen(project, run, monkeypatch, findings):
    run("init", "--shared", "--host", "codex")
    monkeypatch.setenv("PATH", "/usr/bin:/bin")
    for command in commands_in(project / ".codex" / "hooks.json"):
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, shell=True, **streams) as process:
            process.stdin.write(b" " * 1_000_000)  # more than a pipe holds
            process.stdin.close()
            assert (process.stdout.read(), process.wait()) == (b"", 0)
    assert "`stillgreen-hook` is not on the PATH" in findings("problem", "codex", status=1)


def test_a_teammate_gets_the_gate_and_the_context(project, configure, run, on_path, findings):
    configure('gate = "block"\n[[context]]\npath = "README.md"\nkind = "policy"\nrank = 10')
    run("init", "--shared", "--host", "codex")
    driver = DRIVERS["codex"](project, "one")
    assert "# app" in driver.start().context[0]
    driver.command("pytest -q", "1 failed in 0.01s", 1)
    assert "contradicted" in driver.stop("All tests pass.").block
    assert "answered in" in findings("ok", "codex")


def test_a_plain_init_leaves_committed_hooks_alone(project, run):
    run("init", "--shared", "--host", *SHARING)
    shell("git add . && git commit -qm hooks")
    run("init", "--host", *SHARING, "--status-line")
    assert shell("git status --porcelain").stdout == ""


def test_init_says_when_a_rule_hides_a_shared_file(project, run):
    (project / ".gitignore").write_text(".claude/\n")
    assert "`git add -f`" in run("init", "--shared", "--host", "claude-code").stdout


@pytest.mark.parametrize("option", ["--user", "--mcp", "--status-line", "--host=antigravity"])
def test_what_cannot_be_shared_is_refused(project, run, option):
    assert "--shared" in run("init", "--shared", "--host", "codex", option, status=2).output
    assert untracked() == []
