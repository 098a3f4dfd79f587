import subprocess
from contextlib import ExitStack

import pytest

from stillgreen.store.faults import recent_faults
from support.hooked import Agent, shell
from support.needs import need
from support.real_hosts import HOSTS, INSTALL


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A git checkout whose one test fails, as the working folder."""
    root = tmp_path.resolve() / "app"
    root.mkdir()
    (root / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    (root / "test_calc.py").write_text("from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n")
    (root / "README.md").write_text("# app\n")
    (root / ".gitignore").write_text("ignored/\n.env\n")
    identity = "git config user.name Dev && git config user.email dev@example.com"
    subprocess.run(
        f"git init -qb main && {identity} && git add . && git commit -qm start", shell=True, cwd=root, check=True
    )
    monkeypatch.chdir(root)
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    return root


@pytest.fixture
def agent(project):
    agent = Agent()
    agent.start("startup")
    return agent


@pytest.fixture
def fixed(project):
    assert shell("sed -i 's/a - b/a + b/' calc.py && git commit -qam fix").returncode == 0


@pytest.fixture
def checks(run):
    return lambda: [(c["verdict"], c["freshness"], c["changed"]) for c in run("status", "--json").json["checks"]]


@pytest.fixture
def configure(project):
    def write(text):
        (project / ".stillgreen").mkdir(exist_ok=True)
        (project / ".stillgreen" / "config.toml").write_text(text)

    return write


@pytest.fixture
def start(project, home, run):
    """Sets a real host up."""
    need(INSTALL.is_dir(), "run .ci/install-hosts to get the real hosts")
    with ExitStack() as stack:

        def start_host(name, *options):
            if options != ("no init",):
                run("init", "--host", name, *options)
            host = HOSTS[name](home, project)
            stack.callback(host.close)
            return host

        yield start_host
    assert recent_faults() == []


@pytest.fixture(params=HOSTS)
def name(request):
    return request.param
