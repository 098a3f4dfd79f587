"""The tests' own machinery: tiers, and processes that must not outlive a run."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import release
from support.tethered import Tethered

SUITE = """
import pytest

@pytest.fixture
def postgres(): pass

def test_plain(): pass
def test_by_fixture(postgres): pass

@pytest.mark.parametrize("page", [1])
def test_with_a_parameter_named_like_a_fixture(page): pass

@pytest.mark.stress
def test_that_skips(): pytest.skip("It lacks a part.")

@pytest.mark.corpus
def test_of_the_corpus(): pass

@pytest.mark.hosted_advisor
def test_that_costs_money(): pass
"""
#: Its child would keep the standard output open for a minute.
PARENT_OF_A_SLEEPER = ["sh", "-c", "sleep 60 & echo started; wait"]


@pytest.fixture
def run_suite(tmp_path):
    """A function that runs pytest, with the tiers, on a small suite."""
    (tmp_path / "test_small.py").write_text(SUITE)
    env = os.environ | {
        "PYTHONPATH": str(release.ROOT / "tests"),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "STILLGREEN_CORPUS": "",
        "TYPESAFE_API_KEY": "unused",
    }

    def run(*arguments):
        command = [sys.executable, "-m", "pytest", "-q", "-p", "support.tiers", *arguments]
        return subprocess.run(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout

    return run


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("", "2 passed, 4 deselected"),
        ("-p xdist -n 1", "--tier postgres,stress"),
        ("--tier postgres", "1 passed, 5 deselected"),
        ("--tier all", "3 passed, 1 skipped, 2 deselected"),
        ("--tier all", "It cannot run here: STILLGREEN_CORPUS names no folder."),
        ("--tier all --no-skips", "1 failed, 3 passed"),
        ("--tier corpus", "ERROR: The corpus tier cannot run"),
        ("--tier slow", "ERROR: There is no tier 'slow'"),
        ("test_small.py::test_by_fixture", "1 passed"),
    ],
)
def test_a_run_has_the_tiers_that_were_asked_for(run_suite, arguments, expected):
    assert expected in run_suite(*arguments.split())


def test_a_tethered_program_ends_with_its_children():
    with Tethered(PARENT_OF_A_SLEEPER, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"started\n"
        process.end()
        process.communicate(timeout=20)


def test_a_tethered_program_does_not_outlive_a_run_that_is_killed():
    code = f"from support.tethered import Tethered; Tethered({PARENT_OF_A_SLEEPER}).wait()"
    with subprocess.Popen([sys.executable, "-c", code], cwd=release.ROOT / "tests", stdout=subprocess.PIPE) as test_run:
        assert test_run.stdout.readline() == b"started\n"
        test_run.kill()
        test_run.communicate(timeout=20)


def test_no_source_file_has_more_than_400_lines():
    package = Path(__file__).parents[2] / "src" / "stillgreen"
    lengths = {path.name: path.read_text("utf-8").count("\n") for path in package.rglob("*.py")}
    assert len(lengths) > 100
    assert {name: lines for name, lines in lengths.items() if lines > 400} == {}
