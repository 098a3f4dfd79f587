"""Where the real hosts look for their hooks, and that each event then arrives once."""

import json
import os
import sys

import pytest
from support.hooked import shell
from support.real_hosts.steps import Shell

from stillgreen.hosts.registry import HOSTS

pytestmark = pytest.mark.hosts
ONCE = {"user_prompt": 1, "tool_call": 1, "tool_result": 1, "agent_end": 1}
SHARING = [name for name, host in HOSTS.items() if host.sharing]


def counts_after_a_turn(host, run):
    host.run("Try it.", Shell("pytest -q | tail -1"), "I am still looking.")
    kinds = [event["type"] for event in run("history", "1000", "--json").json["events"]]
    return {kind: kinds.count(kind) for kind in ONCE}


@pytest.mark.parametrize("name", ["claude-code", "codex", "pi"])
def test_a_linked_worktree_is_followed_just_when_hosts_says_so(start, name, run, home, add_worktree):
    host = start(name)
    host.project = add_worktree()
    if name == "pi":
        (home / ".pi" / "agent" / "trust.json").write_text(json.dumps({str(host.project): True}))
    (state,) = (state for state in run("hosts", "--json").json["hosts"] if state["host"] == name)
    if not state["installed"]:
        assert not any(counts_after_a_turn(host, run).values())
        run("init")
    assert counts_after_a_turn(host, run) == ONCE


def test_a_user_and_a_project_set_up_together(start, name, run, checks):
    host = start(name)
    run("init", "--host", name, "--user")
    assert counts_after_a_turn(host, run) == ONCE
    assert checks() == [("failed", "current", [])]


@pytest.mark.parametrize("name", SHARING)
@pytest.mark.parametrize("beside_the_users", [False, True])
def test_a_shared_set_up(start, name, run, on_path, checks, beside_the_users):
    host = start(name, "--shared")
    host.env["PATH"] = f"{on_path}{os.pathsep}{host.env['PATH']}"
    host.env["STILLGREEN_HOME"] = os.environ["STILLGREEN_HOME"]
    if beside_the_users:
        run("init", "--host", name, "--user")
    assert counts_after_a_turn(host, run) == ONCE
    assert checks() == [("failed", "current", [])]


@pytest.mark.parametrize("name", SHARING)
def test_a_shared_set_up_is_silent_for_a_teammate_without_stillgreen(start, name, project):
    host = start(name, "--shared")
    folders = host.env["PATH"].split(os.pathsep)
    host.env["PATH"] = os.pathsep.join(folder for folder in folders if folder != os.path.dirname(sys.executable))
    if host.announces_new_hooks:
        host.run("Hello.", "Hello.")
    requests = host.run("Try it.", Shell("touch ran"), "Done.")
    assert shell("test -e ran").returncode == 0
    said = "".join([host.done.stdout, host.done.stderr, *requests]).replace(str(project.parent), "")
    assert "stillgreen-hook" not in said
    assert "ENOENT" not in said
    assert "Failed" not in host.done.stderr
