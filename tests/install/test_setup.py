"""`init`, `uninstall` and `doctor`."""

import json

import pytest

ALL = ("--host", "claude-code", "--host", "codex", "--host", "pi")
THEIRS = '{\n\t"model": "é",\n\t"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say done"}]}]}\n}\n'


def files(folder):
    found = (path for path in folder.rglob("*") if not {".git", "stillgreen"} & set(path.relative_to(folder).parts[:1]))
    return {path: path.is_file() and path.read_bytes() for path in found}


@pytest.fixture
def settings(project):
    (project / ".claude").mkdir()
    return project / ".claude" / "settings.local.json"


@pytest.mark.parametrize("scope", [(), ("--user",)])
def test_dry_run_twice_and_back(project, home, run, scope):
    """A dry run and a second `init` change nothing, and `uninstall` gives every file back."""

    def look():
        return files(project) | files(home)

    before = look()
    assert "stillgreen.hook" in run("init", *ALL, *scope, "--dry-run").stdout
    assert look() == before
    run("init", *ALL, *scope)
    once = look()
    assert {path.is_relative_to(home) for path in once.keys() - before.keys()} == {bool(scope)}
    run("init", *ALL, *scope)
    assert look() == once
    run("uninstall", *scope)
    assert look() == before


@pytest.mark.parametrize(
    "content",
    [
        THEIRS.encode(),
        THEIRS.replace("\n", "\r\n").encode(),
        THEIRS.encode("utf-8-sig"),
        THEIRS.encode("utf-16"),
        THEIRS.replace('\t"hooks": {', '\t// mine\n\t"hooks": { /* too */ ').encode(),
        b"",
    ],
)
def test_a_file_keeps_its_form(settings, project, run, content):
    real = project.parent / "dotfiles.json"
    real.write_bytes(content)
    real.chmod(0o600)
    settings.symlink_to(real)
    run("init", "--host", "claude-code")
    after = real.read_bytes()
    remaining = iter(after)
    assert len(after) > len(content)
    assert all(byte in remaining for byte in content)  # nothing was taken out
    assert after.count(b"\r\n") in (0, after.count(b"\n"))
    assert settings.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    run("uninstall")
    assert real.read_bytes() == content


def test_uninstall_keeps_later_edits_and_the_data(settings, agent, run, checks):
    settings.write_text(THEIRS)
    run("init", "--host", "claude-code")
    agent.run("pytest -q")
    settings.write_text(settings.read_text().replace('"é"', '"other"'))
    run("uninstall")
    assert json.loads(settings.read_text()) == json.loads(THEIRS) | {"model": "other"}
    assert len(checks()) == 1


@pytest.mark.parametrize("content", ['{"a": ', "[]", '{"hooks": {"Stop": 1}}'])
def test_a_broken_file_stops_everything(settings, project, run, content):
    settings.write_text(content)
    before = files(project)
    assert str(settings) in run("init", *ALL, status=2).output
    assert files(project) == before


def test_the_gate_is_set_beside_the_users_own_lines(configure, project, run):
    configure("# mine\n[limits]\nworking_set = 4\n")
    run("init", "--host", "codex", "--gate", "block")
    text = (project / ".stillgreen" / "config.toml").read_text()
    assert "# mine" in text
    assert text.index('gate = "block"') < text.index("[limits]")


def test_doctor_runs_the_command_for_real(settings, project, run, monkeypatch):
    program = project.parent / "bin" / "claude"
    program.parent.mkdir()
    program.write_text("#!/bin/sh\necho '2.1.300 (Claude Code)'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:/usr/bin:/bin")
    run("init", "--host", "claude-code")
    run("doctor")
    working = settings.read_text()
    settings.write_text(working.replace("/bin/python", "/bin/moved"))
    assert "stillgreen init" in run("doctor", status=1).stdout
    settings.write_text(working)
    program.write_text("#!/bin/sh\necho '1.0.3 (Claude Code)'\n")
    assert "1.0.3" in run("doctor", status=1).stdout


def test_uninstall_never_deletes_what_a_link_leads_to(settings, project, home, run):
    real = project.parent / "dotfiles.json"
    real.write_text("{}")
    settings.symlink_to(real)
    run("init", "--host", "claude-code")
    (home / "stillgreen" / "originals.json").unlink()
    run("uninstall")
    assert json.loads(real.read_text()) == {}


def test_doctor_says_when_the_context_has_outgrown_its_hooks(project, configure, run):
    run("init", "--host", "claude-code")
    (project / "RULES.md").write_text("Be careful.\n" * 7000)
    configure('[[context]]\npath = "RULES.md"\nkind = "policy"\nrank = 10')
    assert "The initial context needs 9 hooks" in run("doctor", status=1).stdout
