"""Which passes clear the blocker of a run with other options or variables."""

import pytest

from stillgreen.core.checks import blockers
from stillgreen.core.checks.records import Check
from stillgreen.core.checks.scope import Scope
from stillgreen.core.events import CheckRun
from stillgreen.core.state import State

TEST_FAILED = "FAILED tests/test_a.py::test_a - assert 1 == 2\n1 failed in 0.1s"
GATE_FAILED = "FAIL Required test coverage of 90% not reached. Total coverage: 50.00%\n3 passed in 0.1s"
NO_SERVICE = "E   ConnectionRefusedError: Connection refused\n1 error in 0.1s"


@pytest.mark.parametrize(
    ("failed", "output", "passed", "is_cleared"),
    [
        ("pytest -Werror", TEST_FAILED, "pytest", False),
        ("pytest", TEST_FAILED, "pytest -Werror", True),
        ("pytest -xq --tb=short", TEST_FAILED, "CI=1 uv run pytest -n 4", True),
        ("pytest", TEST_FAILED, "pytest -c smoke.ini", False),
        ("pytest", TEST_FAILED, "docker run shop pytest", False),
        ("pytest", TEST_FAILED, "BACKEND=fake pytest", False),
        ("pytest --unheard-of", TEST_FAILED, "pytest -q --unheard-of", True),
        ("pytest", TEST_FAILED, "pytest --no-cov", True),
        ("pytest", GATE_FAILED, "pytest --no-cov", False),
        ("pytest", GATE_FAILED, "pytest --cov-fail-under=10", False),
        ("pytest", NO_SERVICE, "DATABASE_URL=postgres://db/shop pytest", True),
        ("DB_PORT=1 pytest", NO_SERVICE, "DB_PORT=5432 pytest", True),
        ("DB_PORT=1 pytest", NO_SERVICE, "pytest", False),
        ("uv run -p 3.9 pytest", NO_SERVICE, "uv run -p 3.12 pytest", False),
        ("pytest", NO_SERVICE, "docker run shop pytest", False),
    ],
)
def test_a_pass_clears_only_a_failure_that_it_would_have_met(session, failed, output, passed, is_cleared):
    assert session.shell(failed, output, 1).audit().blockers
    assert (not session.shell(passed, "3 passed in 0.1s").audit().blockers) is is_cleared


@pytest.mark.parametrize(
    "command",
    [
        "export BACKEND=redis; pytest -q",
        "API_KEY=hunter2hunter2 pytest",
        "for f in a.py b.py; do pytest -q $f; done",
        "for v in 3.9 3.12; do uv run -p $v pytest; done",
        "ssh ci 'cd shop && pytest'",
    ],
)
def test_the_command_that_a_blocker_names_clears_it(session, command):
    (blocker,) = session.shell(command, TEST_FAILED, 1).audit().blockers
    assert session.shell(blocker.command, "3 passed in 0.1s\n3 passed in 0.1s").audit().blockers == []


def test_a_blocker_whose_scope_has_no_variant_on_record_is_cleared_by_its_command():
    """An earlier release stored `uv run -p 3.9 pytest` as a plain run."""
    command = "uv run -p 3.9 pytest"
    stored = Scope(kind="test", tool="pytest", directory="/shop")
    read_today = Scope(kind="test", tool="pytest", directory="/shop", variant=("--python=3.9",))
    state = State(root="/shop")
    blockers.record_failure(state, Check(CheckRun(stored, command, "failed"), event="E0002", started="E0001"))
    assert state.worktree.blockers
    blockers.record_pass(state, Check(CheckRun(read_today, command, "passed"), event="E0004", started="E0003"))
    assert not state.worktree.blockers
