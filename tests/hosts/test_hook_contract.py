"""What every registered host's hooks must do. Each test runs the commands that `init` has installed."""

import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.hook_drivers import DRIVERS, Heard
from support.sessions import FAILED, PASSED

from stillgreen import hook
from stillgreen.hosts.registry import HOSTS
from stillgreen.install.host_doctor import check_host
from stillgreen.store.faults import recent_faults
from stillgreen.util.launcher import launch_command

pytestmark = pytest.mark.sessions

MENDED = "def add(a, b):\n    return a + b\n"
REWRITTEN = "def add(a, b):\n    return b + a\n"
CLAIM = "All tests pass."


@pytest.fixture(params=HOSTS)
def host(request):
    return request.param


@pytest.fixture
def open_session(host, project, run):
    """A function that returns a driver for a new session of the host, which is set up. No hook may log a fault."""
    run("init", "--host", host)
    with ExitStack() as stack:

        def open_one(name="one"):
            driver = DRIVERS[host](project, name)
            stack.callback(driver.close)
            return driver

        yield open_one
    assert recent_faults() == []


def files_of(project):
    paths = (path for path in project.rglob("*") if ".git" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in paths}


def test_every_registered_host_has_a_driver():
    assert DRIVERS.keys() == HOSTS.keys()


def test_the_hook_finds_the_fast_path_that_is_registered(host):
    assert hook.fast_path(host) is HOSTS[host].fast_path


def test_the_light_hook_imports_only_our_own_few_modules(host):
    """Any library, even `re` or `typing`, would double the cost of most hooks."""
    *python, code = launch_command("hook", host, site=False)
    load, _, _ = code.rpartition(";")
    probe = f"import os,sys;known=set(sys.modules);{load};sys.modules['stillgreen.hook'].fast_path({host!r})"
    loaded = subprocess.check_output([*python, f"{probe};print(*set(sys.modules)-known)"], text=True).split()
    ours = [name for name in loaded if name.startswith("stillgreen")]
    assert set(loaded) - set(ours) <= set(sys.builtin_module_names)
    assert len(ours) <= 8


def test_a_session_from_red_to_a_stale_claim(open_session, host, checks, run):
    """Checks follow the files, ordinary turns are silent, and only the claim that has gone stale is warned of."""
    session = open_session()
    assert session.start() == Heard()
    assert session.prompt("Mend add().") == Heard()
    assert session.command("pytest -q", FAILED, 1) == Heard()
    assert checks() == [("failed", "current", [])]
    assert session.write("calc.py", MENDED) == Heard()
    assert checks() == [("failed", "stale", ["calc.py"])]
    session.command("pytest -q", PASSED, 0)
    assert checks() == [("passed", "current", [])]
    assert session.stop(CLAIM) == Heard()
    session.prompt("Now tidy it.")
    session.write("calc.py", REWRITTEN)
    heard = session.stop(CLAIM)
    assert heard.block == ""
    assert "calc.py" in heard.warnings[0]
    assert session.end() == Heard()
    status = run("status", "--json").json
    assert [claim["status"] for claim in status["claims"]] == ["supported", "stale"]
    assert status["session"] == f"{host}:one"


def test_a_failure_is_known_by_its_exit_status_alone(open_session, checks):
    session = open_session()
    session.start()
    session.command("pytest -q", "", 1)
    assert checks() == [("failed", "current", [])]


def test_the_gate_sends_a_false_claim_back_once(open_session, configure):
    configure('gate = "block"')
    session = open_session()
    session.start()
    session.prompt("Mend add().")
    session.command("pytest -q", FAILED, 1)
    assert "test_x" in session.stop(CLAIM).block
    assert session.stop(CLAIM).block == ""


def test_a_brief_follows_a_compaction(open_session):
    session = open_session()
    session.start()
    session.prompt("Mend add().")
    session.command("pytest -q", FAILED, 1)
    (brief,) = session.compact().context
    assert "Goal: Mend add()." in brief
    assert "test_x" in brief


def test_with_projection_a_brief_follows_a_change(open_session, configure):
    configure('[projection]\nenabled = true\nmode = "on-change"')
    session = open_session()
    session.start()
    session.prompt("Mend add().")
    session.command("pytest -q", PASSED, 0)
    (brief,) = session.write("calc.py", REWRITTEN).context
    assert "passed, stale" in brief


def test_the_initial_context_comes_at_the_start(open_session, configure, project):
    (project / "RULES.md").write_text("Never divide by zero.\n")
    configure('[[context]]\npath = "RULES.md"\nkind = "policy"\nrank = 10')
    session = open_session()
    before_the_first_request = session.start().context + session.prompt("Mend add().").context
    assert "".join(before_the_first_request).count("Never divide by zero.") == 1


def test_a_write_is_refused_while_another_session_has_the_lease(open_session, configure, project):
    configure("[lease]\nenabled = true\nwait_seconds = 0.2")
    holder = open_session("one")
    waiter = open_session("two")
    holder.start()
    waiter.start()
    assert holder.write("calc.py", MENDED).refusal == ""
    assert "session one" in waiter.write("calc.py", REWRITTEN).refusal
    assert (project / "calc.py").read_text() == MENDED
    holder.stop("Done.")
    assert waiter.write("calc.py", REWRITTEN).refusal == ""


def test_a_set_up_answers_the_probe_and_is_undone_exactly(host, project, run):
    before = files_of(project)
    run("init", "--host", host, "--mcp")
    installed = files_of(project)
    run("init", "--host", host, "--mcp")
    assert files_of(project) == installed
    findings = check_host(HOSTS[host], str(project), None)
    assert "answered in" in next(findings).text
    run("uninstall", "--host", host)
    assert files_of(project) == before
