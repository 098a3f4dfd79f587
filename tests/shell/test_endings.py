"""Whether a check ran at all, what its verdict rests on, and what the runner's own words add to its exit status."""

import pytest

from stillgreen import judge
from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, plan
from stillgreen.shell import judge as judge_plan

OK = "3 passed in 0.02s"
GO_OK = "ok  \texample.com/a\t0.1s"
CARGO_OK = "running 2 tests\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured; 0 filtered out"


def observed(command, observation):
    return judge_plan(plan(command, ".", Patterns()), observation, Patterns()).runs


@pytest.mark.parametrize(
    ("command", "output", "exit_code"),
    [
        ("false && pytest", "", 1),
        ("cd nope && pytest", "bash: line 1: cd: nope: No such file or directory", 1),
        ("./scripts/test.sh", "bash: ./scripts/test.sh: Permission denied", 126),
        ("go vet ./crat", "stat /p/crat: directory not found", 1),
        ("go test cart", "# cart\npackage cart is not in std (/go/src/cart)\nFAIL\tcart [setup failed]\nFAIL", 1),
        ("cargo build --bin shpo", "error: no bin target named `shpo`", 101),
        ("mypy crat.py", "mypy: can't read file 'crat.py': No such file or directory", 2),
        ("tsc -p wbe", "error TS5058: The specified path does not exist: 'wbe'.", 1),
        ("pytest a.py::nope", "ERROR: not found: /p/a.py::nope", 4),
        ("pytest", "2 xfailed in 0.1s", 0),
        ("bazel test //crat:all", "ERROR: no such package 'crat': BUILD file not found", 1),
        ("dotnet test", "Skipped! - Failed:     0, Passed:     0, Skipped:     2, Total:     2", 0),
        ("python manage.py test", "Found 0 test(s).\nRan 0 tests in 0.0s\n\nOK", 0),
        ("make test", "testing: warning: no tests to run\nPASS\nok  \ta\t0.1s [no tests to run]", 0),
        ("ruff check docs", "warning: No Python files found under the given path(s)\n", 0),
        ("ruff check docs", "warning: No Python files found under the given path(s)\nAll checks passed!", 0),
    ],
)
def test_a_check_that_checked_nothing_is_not_run(command, output, exit_code):
    (check,) = judge(command, output, exit_code).checks
    assert (check.verdict, check.ran, check.basis) == ("unknown", False, None)


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        # What the project's own code cannot find is a failure, and no slip of the command's.
        ("go test ./a", "a/a.go:3:2: package crat is not in std (/go/crat)\nFAIL\ta [setup failed]", 1, "failed"),
        ("python -m unittest test_a", "ModuleNotFoundError: No module named 'b'\nFAILED (errors=1)", 1, "failed"),
        # It broke off.
        ("cargo test", f"running 4 tests\ntest a ... ok\n{CARGO_OK}", 0, "unknown"),
        (
            "dotnet test | tail",
            "The active test run was aborted.\nPassed!  - Failed: 0, Passed: 3, Skipped: 0",
            0,
            "unknown",
        ),
        ("golangci-lint run | tail", '0 issues.\nlevel=error msg="Timeout exceeded: try more"', 0, "unknown"),
        # A failure is in sight beside a status of 0.
        ("make test", f"--- FAIL: TestA (0.0s)\nFAIL\tb\t0.1s\n{GO_OK}", 0, "unknown"),
        ("npm run typecheck", "a.ts(1,1): error TS2304: Cannot find name 'x'.", 0, "unknown"),
        ("rtk lint bun run lint", 'Found 2 errors.\nerror: script "lint" exited with code 1', 0, "failed"),
        ("pytest -s", f"1 failed in 0.1s\n{OK}", 0, "passed"),
        ("pytest -rx | tail", "a.py:3: ValueError\n1 passed, 1 xfailed in 0.1s", 0, "passed"),
        # A gate that the command names.
        ("pytest --cov | tail -3", f"---\nTOTAL   2   0   100%\n{OK}", 0, "passed"),
        ("pytest --cov | grep passed", OK, 0, "unknown"),
        ("phpunit --fail-on-skipped | tail", "OK, but some\nTests: 3, Assertions: 2, Skipped: 1.", 0, "failed"),
        # Silence among other commands' lines.
        ("go vet ./... 2>&1 | head -40", "go: downloading example.com/a v1.0.0\n" * 25, 0, "passed"),
        ("go vet ./... 2>&1 | head -25", "go: downloading example.com/a v1.0.0\n" * 25, 0, "unknown"),
        ("go test ./... | head -40", f"{GO_OK}\n... [20 lines truncated] ...\n{GO_OK}", 0, "unknown"),
        ("go build ./... 2>&1 | head; ls", "go: errors parsing go.mod\nREADME", 0, "unknown"),
        ("gofmt -l .; ls -l", "a.go:3:1: expected declaration, found x", 0, "unknown"),
        ("mise run test", "Finished in 2.1s", None, "passed"),
        ("mise run test", "Finished in 2.1s\n[test] $ ./more", None, "unknown"),
        ("mise run test", "[unit] Finished in 2.1s", None, "unknown"),
    ],
)
def test_a_check_that_ran_is_judged_by_all_that_it_printed(command, output, exit_code, expected):
    (check,) = judge(command, output, exit_code).checks
    assert (check.verdict, check.ran) == (expected, True)


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "basis"),
    [
        ("pytest", OK, 0, "exit_status"),
        ("pytest", "", 1, "exit_status"),
        ('pytest >log; echo "exit $?"', "exit 0", 0, "exit_status"),
        ("pytest | tail", OK, 0, "output"),
        ("pytest; echo done", f"{OK}\ndone", 0, "output"),
        ("pytest | wc -l", "3", 0, None),
    ],
)
def test_a_verdict_says_what_it_rests_on(command, output, exit_code, basis):
    (check,) = judge(command, output, exit_code).checks
    assert check.basis == basis


@pytest.mark.parametrize(
    ("ended", "cut", "verdict"), [(True, False, "passed"), (True, True, "unknown"), (False, False, "unknown")]
)
def test_with_no_status_every_package_is_seen_only_once_the_command_has_ended(ended, cut, verdict):
    (run,) = observed("go test ./...", Observation(GO_OK, None, cut=cut, ended=ended))
    assert run.verdict == verdict


def test_a_refused_call_ran_nothing_and_an_interrupted_one_may_have():
    (refused,) = observed("pytest", Observation("", None, stopped="the host did not run it", refused=True))
    (interrupted,) = observed("pytest", Observation(OK, None, stopped="it was interrupted"))
    assert [(run.verdict, run.ran) for run in (refused, interrupted)] == [("unknown", False), ("unknown", True)]


@pytest.mark.parametrize(
    ("command", "output", "is_partial"),
    [
        ("pytest", "3 passed, 5 deselected in 0.1s", True),
        ("pytest", OK, False),
        ("make test", CARGO_OK.replace("0 filtered", "7 filtered"), True),
        ("make test", CARGO_OK, False),
        ("npm test", "Tests:       3 passed, 3 total\nRan all test suites matching /cart/i.", True),
        ("npm test", "Tests:       3 passed, 3 total\nRan all test suites.", False),
        ("rspec", "Run options: include {:focus=>true}\n.\n1 example, 0 failures", True),
        (
            "rspec",
            "Run options: include {:focus=>true}\n\nAll examples were filtered out\n1 example, 0 failures",
            False,
        ),
    ],
)
def test_a_run_is_partial_if_its_runner_says_that_it_left_tests_out(command, output, is_partial):
    (check,) = judge(command, output, 0).checks
    assert (check.verdict, check.partial) == ("passed", is_partial)
