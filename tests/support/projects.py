"""Fixtures for a watched project, and for the agents that work in it."""

import subprocess
from contextlib import ExitStack

import pytest

from stillgreen.store.faults import recent_faults
from support.hooked import Agent, shell, tick
from support.needs import need
from support.real_hosts import HOSTS, INSTALL, THOROUGHLY_TESTED

FIRST_COMMIT = """
git init -qb main
git config user.name Dev
git config user.email dev@example.com
git add .
git commit -qm start
"""
MONEY = """\
def tax(cents):
    return cents * 2 // 100


def total(cents):
    return cents + 1
"""
TEST_MONEY = """\
import pytest

from money import tax, total


def test_total():
    assert total(1) == 2


def test_tax():
    assert tax(200) == 4
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A git checkout whose one test fails, as the working folder."""
    root = tmp_path.resolve() / "app"
    root.mkdir()
    (root / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (root / "test_calc.py").write_text("from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n")
    (root / "README.md").write_text("# app\n")
    (root / ".gitignore").write_text("ignored/\n.env\n")
    subprocess.run(["sh", "-ec", FIRST_COMMIT], cwd=root, check=True)
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def agent(project):
    """A stand-in for a host, whose session in the project has begun."""
    agent = Agent()
    agent.start("startup")
    return agent


@pytest.fixture
def fixed(project):
    """Mends the project and commits that, so that its test passes."""
    assert shell("sed -i 's/a - b/a + b/' calc.py && git commit -qam fix").returncode == 0


@pytest.fixture
def shop(project):
    """Adds a second module with two tests, and commits a project whose three tests pass."""
    (project / "money.py").write_text(MONEY)
    (project / "test_money.py").write_text(TEST_MONEY)
    assert shell("sed -i 's/a - b/a + b/' calc.py && git add . && git commit -qm shop").returncode == 0
    tick()
    return project


@pytest.fixture
def checks(run):
    """A function that returns the verdict, the freshness and the changed files of each check in `status`."""

    def current_checks():
        status = run("status", "--json").json
        return [(check["verdict"], check["freshness"], check["changed"]) for check in status["checks"]]

    return current_checks


@pytest.fixture
def configure(project):
    """A function that writes the project's settings."""

    def write(text):
        (project / ".stillgreen").mkdir(exist_ok=True)
        (project / ".stillgreen" / "config.toml").write_text(text)

    return write


@pytest.fixture
def start(project, home, run):
    """A function that runs `init` for a real host, with any options, and returns the host. No hook may log a fault."""
    need(INSTALL.is_dir(), "run .ci/install-hosts to get the real hosts")
    with ExitStack() as stack:

        def start_host(name, *options, init=True):
            if init:
                run("init", "--host", name.split()[0], *options)
            host = HOSTS[name](home, project)
            stack.callback(host.close)
            return host

        yield start_host
    assert recent_faults() == []


@pytest.fixture(params=THOROUGHLY_TESTED)
def name(request):
    """The name of each real host on which every feature is tested, in turn."""
    return request.param
