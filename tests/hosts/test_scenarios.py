"""The one scenario suite that every real host passes. Assertions are on what the model received.

A host takes seconds to start, so the steps share as few runs as they can. A step that a host cannot do is named in its
driver's `cannot`, and is reported as an expected failure.
"""

import time
from pathlib import Path

import pytest
from support.real_hosts import HOSTS, Mcp, Shell, Write

FIX = Shell("sed -i 's/a - b/a + b/' calc.py")
RULE = "Never divide by zero."
#: The steps that a host may be unable to do. Every host does the rest.
OPTIONAL_STEPS = ("initial context", "witness", "mcp", "resume", "gate", "compaction", "tokens")
HOSTS_PAGE = Path(__file__).parents[2] / "docs" / "hosts.md"
EXIT_SECONDS = 10

each_host = pytest.mark.parametrize("name", HOSTS)


def brief_in(request):
    """Return the latest brief in a request, or "" if it has none."""
    _, opening, rest = request.rpartition("<stillgreen brief=")
    return rest.partition("</stillgreen>")[0] if opening else ""


def assert_nothing_outlives(host):
    """A process of ours ends when its input closes, which is a moment after the host has ended."""
    deadline = time.monotonic() + EXIT_SECONDS
    while host.processes_of_ours() and time.monotonic() < deadline:
        time.sleep(0.1)
    assert host.processes_of_ours() == []


def fail_behind_a_pipe(host, run, checks):
    """A failure that `tail` masks is recorded as one. The model has the initial context, and no brief."""
    requests = host.run("Make the tests pass.", Shell("pytest -q | tail -3"), "I have not finished yet.")
    assert checks() == [("failed", "current", [])]
    status = run("status", "--json").json
    assert status["blockers"][0]["failing"] == ["test_calc.py::test_add"]
    assert not any(map(brief_in, requests))
    if "witness" not in host.cannot:
        assert status["checks"][0]["basis"] == "witness"
    if "initial context" not in host.cannot:
        assert [request.count(RULE) for request in requests] == [1, 1]


def resume_and_claim_a_stale_pass(host, project, run, checks):
    """The fix passes, an edit from outside makes that stale, and the claim that ignores it is caught."""
    seen = []
    repeated_claim = [] if "gate" in host.cannot else ["All tests pass."]
    requests = host.run(
        "continue",
        FIX,
        Shell("pytest -q"),
        lambda: seen.append(checks()),
        lambda: (project / "calc.py").write_text("def add(a, b):\n    return b + a\n"),
        lambda: seen.append(checks()),
        "All tests pass.",
        *repeated_claim,
        resume=True,
    )
    assert seen == [[("passed", "current", [])], [("passed", "stale", ["calc.py"])]]
    assert run("status", "--json").json["claims"][-1]["status"] == "stale"
    if "resume" not in host.cannot:
        assert "Goal: Make the tests pass." in brief_in(requests[0])
        assert "test_calc.py::test_add" in brief_in(requests[0])
    if "gate" not in host.cannot:
        # The false claim is sent back once, and let through when it is repeated on the same state.
        assert ["Run `pytest -q` to settle it" in request for request in requests] == [False, False, False, True]
        assert "calc.py changed after" in requests[-1]


def call_the_server_and_compact(host, run):
    """The MCP server answers, and after a compaction the model has a brief and still the initial context."""
    lookup = Shell("ls") if "mcp" in host.cannot else Mcp("task_find")
    later_call = [Shell("ls")] if host.briefs_late else []
    steps = (Write("util.py", "x = 1\n"), lookup, Shell("pwd", fills_context=True), *later_call, "Done.")
    requests = host.run("go on", *steps, resume=True)
    if "mcp" not in host.cannot:
        assert "No task" in requests[2]
    if "compaction" in host.cannot:
        return
    assert "Some work was done" in requests[-1]
    brief = brief_in(requests[-1])
    assert "Goal: Make the tests pass." in brief
    assert "passed, stale (calc.py, util.py changed)" in brief
    assert len(brief) < 1200
    if "initial context" not in host.cannot:
        assert requests[-1].count(RULE) == 1


@each_host
def test_the_whole_story(name, start, project, configure, run, checks):
    """Masked failure, resume, fix, pass, outside edit, false claim, gate and compaction, in one session."""
    (project / "RULES.md").write_text(f"{RULE}\n")
    configure('[[context]]\npath = "RULES.md"\nkind = "policy"\nrank = 1\n')
    host = start(name, "--gate", "block", "--mcp")
    fail_behind_a_pipe(host, run, checks)
    resume_and_claim_a_stale_pass(host, project, run, checks)
    call_the_server_and_compact(host, run)
    assert_nothing_outlives(host)

    status = run("status", "--json").json
    assert status["session"].startswith(f"{name.split()[0]}:")
    assert run("stats", "--json").json["sessions"] == 1
    if "tokens" not in host.cannot:
        assert status["tokens"]["output"] > 0
    run("export")
    replayed = run("replay", "trace-output", "--updater", "recorded", "--json").json
    assert replayed["checks"] == status["checks"]
    # What the host stored tells an audit the same story, as far as a transcript can know it.
    (session,) = run("audit", "--json", status=None).json["sessions"]
    assert [(check["verdict"], check["freshness"]) for check in session["checks"]] == [("passed", "stale")]


@each_host
def test_a_pass_in_another_host_counts(name, start, run):
    other = "codex" if name == "pi" else "pi"
    start(other, "--gate", "block").run("Fix it.", FIX, Shell("pytest -q"), "Fixed.")
    assert len(start(name).run("Are we green?", "All tests pass.")) == 1
    status = run("status", "--json", "--require", "test").json
    assert status["goal"]["text"] == "Are we green?"
    assert status["claims"][0]["status"] == "supported"


@each_host
def test_a_removed_install_blocks_nothing(name, start, project, checks):
    host = start(name)
    for file in project.glob(".*/**/*"):
        if file.is_file() and ".git" not in file.parts:
            without_package = file.read_text().replace("stillgreen.hook", "gone.hook")
            file.write_text(without_package.replace("/bin/python", "/bin/gone"))
    requests = host.run("Go.", Shell("pytest -q; echo made-$(echo it)"), Write("util.py", "x = 1\n"), "Done.")
    assert "made-it" in requests[-1]
    assert (project / "util.py").exists()
    assert checks() == []


def test_what_a_host_cannot_do_is_a_step_and_is_in_the_docs():
    for host in HOSTS.values():
        assert set(host.cannot) <= set(OPTIONAL_STEPS)
        assert all(reason in HOSTS_PAGE.read_text() for reason in host.cannot.values())


@each_host
def test_no_step_is_left_out(name):
    """Names, in the run's report, each step that the story leaves out for a host."""
    if cannot := HOSTS[name].cannot:
        pytest.xfail("; ".join(f"{step}: {reason}" for step, reason in cannot.items()))
