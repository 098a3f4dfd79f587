"""Fixtures that every folder of tests may use. Those for a watched project are in `support.projects`."""

import json
import tempfile

import pytest
from click.testing import CliRunner
from hypothesis import settings
from support import corpora
from support.advisor_server import AdvisorServer
from support.dashboards import Dashboard
from support.model_server import ModelServer
from support.needs import need
from support.sessions import WRITERS
from support.windows import find_pwsh

from stillgreen.cli import cli

pytest_plugins = ["support.projects"]
pytest.register_assert_rewrite("support.installations", "support.stored")

#: Variables by which the user's settings, terminal or own agent would reach into a test.
USERS_VARIABLES = """
    BASH_ENV CLAUDE_ENV_FILE
    CLAUDE_CODE_SESSION_ID CLAUDE_CONFIG_DIR CLAUDE_PROJECT_DIR CODEX_HOME CODEX_THREAD_ID COLUMNS FORCE_COLOR
    PI_CODING_AGENT_DIR PI_CODING_AGENT_SESSION_DIR PI_SESSION_ID STILLGREEN_OWNER STILLGREEN_STORE TYPESAFE_API_KEY
    TYPESAFE_BASE_URL XDG_CONFIG_HOME YOKODORI_RUNTIME_DIR
    COPILOT_AGENT_SESSION_ID COPILOT_HOME GEMINI_CLI GEMINI_CLI_HOME OPENCODE_DB OPENCODE_SESSION_ID XDG_DATA_HOME
""".split()

settings.register_profile("quick", derandomize=True, database=None, deadline=None, max_examples=150)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An empty home folder, so that no test sees the real user's sessions, settings or cache."""
    folder = tmp_path / "home"
    folder.mkdir()
    for name in USERS_VARIABLES:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.setenv("STILLGREEN_HOME", str(folder / "stillgreen"))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))  # where the witness would leave a folder behind
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture(autouse=True)
def share_of_the_machine(request, tmp_path_factory):
    """A stress test runs alone, so that its load cannot make another worker's test miss a deadline."""
    if not hasattr(request.config, "workerinput"):
        yield
        return
    import fcntl  # Windows has none, and its tests run in one process

    shared = tmp_path_factory.getbasetemp().parent
    is_stress = request.node.get_closest_marker("stress")
    with (shared / "machine.lock").open("w") as machine:
        # Whoever waits for the machine holds the queue, so that a stream of short tests cannot starve a stress test.
        with (shared / "queue.lock").open("w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(machine, fcntl.LOCK_EX if is_stress else fcntl.LOCK_SH)
        yield
        fcntl.flock(machine, fcntl.LOCK_UN)  # closing is not enough while a forked child has the file open


@pytest.fixture
def corpus():
    """The folder of published sessions that the rules were developed on."""
    need(corpora.FIRST, "STILLGREEN_CORPUS names no folder")
    return corpora.FIRST


@pytest.fixture
def corpus_2():
    """The folder of published sessions that is held out from development."""
    need(corpora.SECOND, "STILLGREEN_CORPUS_2 names no folder")
    return corpora.SECOND


@pytest.fixture(params=WRITERS)
def session(request, tmp_path):
    """An empty transcript, once for each host."""
    writer = WRITERS[request.param]
    return writer(tmp_path / f"session{writer.suffix}")


@pytest.fixture
def run():
    """A function that runs the command line. With `--json`, the result's `json` is what it printed.

    It must exit with `status`, unless that is None.
    """

    def invoke(*arguments, stdin=None, status=0):
        result = CliRunner().invoke(cli, [str(argument) for argument in arguments], stdin, catch_exceptions=False)
        assert status in (None, result.exit_code), result.output
        if "--json" in arguments and stdin is None and result.stdout:
            result.json = json.loads(result.stdout)
        return result

    return invoke


@pytest.fixture
def jev(home):
    """A scripted advisor's server, which the user's settings name. `turn_on` adds any further settings."""
    server = AdvisorServer()

    def write(text):
        (home / "stillgreen").mkdir(exist_ok=True)
        (home / "stillgreen" / "config.toml").write_text(f'[jev]\nbase_url = "{server.url}/v1/"\n{text}')

    write("")
    server.turn_on = lambda text="": write(f"enabled = true\n{text}")
    yield server
    server.close()


@pytest.fixture(scope="session")
def postgres():
    """A PostgreSQL server. Each worker of pytest-xdist has its own, so a test may restart it."""
    from support.postgres_server import PostgresServer

    with PostgresServer() as server:
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def location(request, tmp_path):
    """Where a new, empty store is, once of each kind."""
    if request.param == "postgres":
        return request.getfixturevalue("postgres").new_database()
    return str(tmp_path / "runs.db")


@pytest.fixture
def pwsh(monkeypatch):
    """The path of PowerShell 7, which is told to stay offline."""
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    monkeypatch.setenv("POWERSHELL_UPDATECHECK", "Off")
    return find_pwsh()


@pytest.fixture
def endpoint():
    """A scripted model's server, with the `options` that point a command at it."""
    server = ModelServer()
    server.options = ("--base-url", server.url, "--model", "scripted")
    yield server
    server.shutdown()
    server.server_close()


@pytest.fixture
def dashboard():
    """A function that starts a dashboard with the given arguments. None may print a traceback."""
    started = []

    def start(*arguments):
        started.append(Dashboard(*arguments))
        return started[-1]

    yield start
    errors = "".join(each.stop() for each in started)
    assert "Traceback" not in errors
