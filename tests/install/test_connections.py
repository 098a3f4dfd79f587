"""`connect`, `disconnect`, and `init --mcp`."""

import json
import sys
import tomllib
from pathlib import Path

import pytest

HOSTS = ("--host", "claude-code", "codex", "pi", "antigravity")


def files(folder):
    paths = (path for path in folder.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mode) for path in paths}


def test_init_with_mcp_keeps_what_is_there_and_uninstall_restores_it(project, run):
    (project / ".codex").mkdir()
    (project / ".codex" / "config.toml").write_bytes(b'# mine\r\nmodel = "m"\r\n')
    (project / ".mcp.json").write_bytes(b'{\r\n\t"z": 1,\r\n\t"mcpServers": {"other": {"command": "x"}}\r\n}\r\n')
    before = files(project)
    run("init", "--mcp", *HOSTS, "--dry-run")
    assert files(project) == before
    run("init", "--mcp", *HOSTS)
    assert {file["action"] for file in run("init", "--mcp", *HOSTS, "--json").json["files"]} == {"unchanged"}
    text = (project / ".codex" / "config.toml").read_bytes().decode()
    assert text.startswith("# mine\r\n")
    assert "mcp" in tomllib.loads(text)["mcp_servers"]["stillgreen"]["args"]
    assert list(json.loads((project / ".mcp.json").read_text())["mcpServers"]) == ["other", "stillgreen"]
    connected = {host["host"]: len(host["mcp"]) for host in run("hosts", "--json").json["hosts"] if host["mcp"]}
    assert connected == dict.fromkeys(HOSTS[1:], 1)
    run("disconnect", "codex")
    assert (project / ".agents" / "skills" / "stillgreen" / "SKILL.md").exists()
    run("uninstall")
    assert files(project) == before


def test_an_entry_names_no_path_if_the_command_is_on_the_usual_one(project, home, run, monkeypatch):
    (home / "stillgreen-bin").mkdir()
    (home / "stillgreen-bin" / "stillgreen").symlink_to(Path(sys.executable).with_name("stillgreen"))
    monkeypatch.setenv("PATH", str(home / "stillgreen-bin"))
    monkeypatch.delenv("STILLGREEN_HOME")
    run("connect", "claude-code")
    entry = json.loads((project / ".mcp.json").read_text())["mcpServers"]["stillgreen"]
    assert entry == {"command": "stillgreen", "args": ["mcp", "--owner", "claude-code"]}


def test_doctor_starts_the_server_but_never_a_strangers_command(project, run):
    run("connect", "antigravity")
    assert "listed 9 tools, and answered a call" in run("doctor", "--mcp").stdout
    path = project / ".agents" / "mcp_config.json"
    path.write_text('{"mcpServers": {"stillgreen": {"command": "touch", "args": ["ran"]}}}')
    assert "is not this install's" in run("doctor", "--mcp", status=1).stdout
    assert "you wrote or edited" in run("connect", "antigravity", status=2).stderr
    assert "is kept as it is" in run("disconnect", "antigravity").stderr
    assert not (project / "ran").exists()
    assert "touch" in path.read_text()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere it has a known place")
def test_claude_desktop_gets_a_server_for_each_project(project, home, run):
    assert "--file" in run("connect", "claude-desktop", status=2).stderr
    run("connect", "claude-desktop", "--file", home / "desktop.json")
    ((name, entry),) = json.loads((home / "desktop.json").read_text())["mcpServers"].items()
    assert name.startswith("stillgreen-app-")
    assert entry["args"][-2:] == ["--project", str(project)]
    run("disconnect", "claude-desktop", "--file", home / "desktop.json")
    assert not (home / "desktop.json").exists()


@pytest.mark.parametrize("own", [b"# Mine\n", b"# Mine\r\nBe brief.", "# Mine\n".encode("utf-16")])
def test_the_note_in_the_instructions_comes_and_goes(project, run, own):
    (project / "AGENTS.md").write_bytes(own)
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    before = files(project)
    run("init", "--mcp", "--instructions", *HOSTS)
    run("init", "--mcp", "--instructions", *HOSTS)
    run("disconnect", "codex")
    noted = (project / "AGENTS.md").read_bytes()
    assert noted.startswith(own)
    assert noted.replace(b"\0", b"").count(b"task_start") == 1
    run("uninstall")
    assert files(project) == before
    assert (project / "CLAUDE.md").is_symlink()


def test_what_the_user_wrote_in_or_around_the_note_stays(project, run):
    path = project / "CLAUDE.md"
    path.write_text("Above.\n")
    run("connect", "pi", "--instructions")
    assert not (project / "AGENTS.md").exists()  # which would hide the other from Pi
    path.write_text(path.read_text().replace("\n\n", "\n") + "Below.\n")
    run("disconnect", "pi")
    assert path.read_text() == "Above.\nBelow.\n"
    run("connect", "pi", "--instructions")
    edited = path.read_text().replace("several", "many")
    path.write_text(edited)
    assert "you have edited" in run("connect", "pi", "--instructions", status=2).stderr
    assert "is kept as it is" in run("disconnect", "pi").stderr
    assert path.read_text() == edited


def test_no_note_is_written_through_a_link_that_leaves_the_project(project, home, run):
    (home / "profile").write_text("mine\n")
    (project / "CLAUDE.md").symlink_to(home / "profile")
    assert "outside the project" in run("connect", "claude-code", "--instructions", status=2).stderr
    assert (home / "profile").read_text() == "mine\n"
    assert not (project / ".mcp.json").exists()


def test_the_note_is_refused_for_a_host_that_would_not_get_it(project, run):
    before = files(project)
    assert "is for Claude Code" in run("connect", "antigravity", "--instructions", status=2).stderr
    assert files(project) == before


def test_shared_files_are_removed_in_the_name_of_a_connected_host(run):
    run("connect", "codex", "--instructions")
    assert [file["target"] for file in run("uninstall", "--json").json["files"]] == ["codex"] * 3


def test_a_real_host_reads_the_note(name, start):
    assert "keep a stillgreen task" in start(name, "--mcp", "--instructions").run("Hello.", "Hi.")[0]
