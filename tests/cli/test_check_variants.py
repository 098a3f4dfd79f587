"""`stillgreen check` and `status` with a real pytest, whose options make another check."""

import subprocess
import sys

import pytest

PYTEST = (sys.executable, "-m", "pytest", "-q")


def check(*arguments):
    return subprocess.run([sys.executable, "-m", "stillgreen", "check", *arguments], capture_output=True, text=True)


@pytest.fixture
def warning_test(fixed, project):
    path = project / "test_warning.py"
    path.write_text("import warnings\n\ndef test_warning():\n    warnings.warn('old')\n")
    return path


def test_a_plain_pass_neither_stands_for_a_stricter_run_nor_clears_its_blocker(warning_test, run):
    assert check("--", *PYTEST).returncode == 0
    assert "1 failed" in check("--if-stale", "--", *PYTEST, "-Werror").stdout
    assert check("--", *PYTEST).returncode == 0
    (blocker,) = run("status", "--json", "--require", "test", status=1).json["blockers"]
    assert blocker["command"].endswith("-Werror")

    warning_test.unlink()
    assert check("--", *PYTEST, "-Werror").returncode == 0
    run("status", "--require", "test")
    assert " passed in " not in check("--if-stale", "--", *PYTEST).stdout


def test_a_variable_in_the_callers_environment_makes_the_run_partial(warning_test, run, monkeypatch):
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k warning")
    assert check(" ".join(PYTEST)).returncode == 0
    (recorded,) = run("status", "--json", "--require", "test", status=1).json["checks"]
    assert recorded["partial"]
    assert recorded["command"].startswith("PYTEST_ADDOPTS='-k warning' ")
