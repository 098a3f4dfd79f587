"""What an output and an exit status prove of each check."""

import pytest

from stillgreen import judge

OK = "3 passed in 0.02s"
BAD = "1 failed, 2 passed in 0.03s"
GO_OK = "ok  \texample.com/a\t0.1s"


def verdicts(command, output="", exit_code=0):
    return " ".join(check.verdict for check in judge(command, output, exit_code).checks)


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        # The exit status is credited only to the command that owns it.
        ("pytest", "", 0, "passed"),
        ("pytest", "", 1, "failed"),
        ("pytest", "", None, "unknown"),
        ("cd app && CI=1 pytest 2>&1", "", 1, "failed"),
        ("cd app && pytest", "bash: cd: app: No such file or directory", 1, "unknown"),
        ("cd app\npytest", "", 0, "passed"),
        ("pytest\necho done", "done", 0, "unknown"),
        ("pytest; true", "", 0, "unknown"),
        ("pytest || true", "", 0, "unknown"),
        ("pytest || exit 1; echo done", "", 0, "passed"),
        ("pytest | tail", "", 0, "unknown"),
        ("set -o pipefail; pytest | tail", "", 0, "passed"),
        ("set -euo pipefail\npytest | tail\necho done", "", 1, "failed"),
        ("set -e; pytest; mypy", "", 0, "passed passed"),
        ("set -e; pytest && mypy; echo done", "", 0, "unknown unknown"),
        ("(cd app && pytest)", "", 0, "passed"),
        ("bash -lc 'cd app && pytest'", "", 1, "failed"),
        ("bash <<'EOF'\npytest\nEOF", "", 0, "passed"),
        ("! pytest", "", 0, "failed"),
        ("true || pytest", "", 0, "unknown"),
        ("test -f x && exit 0; pytest", "", 0, "unknown"),
        ("ruff check && pytest", "", 1, "unknown unknown"),
        ("ruff check && pytest", BAD, 1, "passed failed"),
        ("ruff check && pytest", "Found 2 errors.", 1, "failed unknown"),
        ("ruff check && pytest 2>&1 | tail", "", 0, "passed unknown"),
        ("cat > a.py <<EOF && pytest\nx = 1\nEOF", "", 0, "passed"),
        ("cat a | sort | uniq\npytest 2>&1", "", 0, "passed"),
        ("pytest 'unclosed", "", 0, "unknown"),
        # Statuses and markers that were printed.
        ('pytest >/dev/null; echo "exit $?"', "exit 1", 0, "failed"),
        ('pytest | tail -0; echo "exit $?"', "exit 0", 0, "unknown"),
        ('pytest | tail -0; echo "exit ${PIPESTATUS[0]}"', "exit 0", 0, "passed"),
        ("pytest >log; code=$?; rm log; exit $code", "", 1, "failed"),
        ("pytest >/dev/null && echo GOOD || echo BAD", "BAD", 0, "failed"),
        ("if pytest >/dev/null; then echo GOOD; else echo BAD; fi", "GOOD", 0, "passed"),
        # Otherwise the summary decides.
        ("pytest | tail", OK, 0, "passed"),
        ("pytest | tail", BAD, 0, "failed"),
        ("pytest | tail", "\x1b[32m3 passed\x1b[0m in 0.1s\r\n", 0, "passed"),
        ("pytest > /tmp/log 2>&1; tail -3 /tmp/log", BAD, 0, "failed"),
        ("pytest >/dev/null; cat old.log", OK, 0, "unknown"),
        (f"pytest | head -1; echo '{OK}'", f".\n{OK}", 0, "unknown"),
        ("pytest a | tail -1; pytest b | tail -1", f"{BAD}\n{OK}", 0, "failed passed"),
        ("pytest a | tail -1; pytest b | tail -1", OK, 0, "unknown unknown"),
        ("pytest --cov", f"{OK}\nFAIL Required test coverage of 90% not reached.", 1, "failed"),
        ("make test", BAD, 0, "failed"),
        # A runner that reports part by part passes only if a failure would have shown.
        ("go test ./... | tail", GO_OK, 0, "passed"),
        ("go test ./... | head -1", GO_OK, 0, "unknown"),
        ("go test ./... | grep ok", GO_OK, 0, "unknown"),
        ("go test ./... | grep -E 'ok|FAIL'", GO_OK, 0, "passed"),
        ("go test ./...", GO_OK, None, "unknown"),
        # Silence.
        ("go vet ./... 2>&1 | tail", "", 0, "passed"),
        ("go vet ./... 2>/dev/null | tail", "", 0, "unknown"),
        ("gofmt -l .", "a.go", 0, "failed"),
        # Never a pass.
        ("pytest", "no tests ran in 0.01s", 5, "unknown"),
        ("pytest", "3 skipped in 0.01s", 0, "unknown"),
        ("go test -run None ./...", f"{GO_OK} [no tests to run]", 0, "unknown"),
        ("cargo test none", "test result: ok. 0 passed; 0 failed; 0 ignored; 9 filtered out", 0, "unknown"),
        ("jest --passWithNoTests", "No tests found, exiting with code 0", 0, "unknown"),
        ("pytest", "bash: pytest: command not found", 127, "unknown"),
        ("npm test", 'npm error Missing script: "test"', 1, "unknown"),
        ("timeout 5 pytest", "..", 124, "unknown"),
        ("pytest &", "", 0, "unknown"),
        ("docker exec -d app pytest", "", 0, "unknown"),
        ("pytest", "Command running in background with ID: b1.", 0, "unknown"),
    ],
)
def test_a_verdict_needs_the_checks_own_status_or_proof_in_its_output(command, output, exit_code, expected):
    assert verdicts(command, output, exit_code) == expected


@pytest.mark.parametrize(
    ("command", "passing", "failing"),
    [
        ("python -m unittest", "Ran 3 tests in 0.1s\n\nOK", "Ran 3 tests in 0.1s\n\nFAILED (failures=1)"),
        ("tox", "  congratulations :) (1.0 seconds)", "  evaluation failed :( (1.0 seconds)"),
        ("jest", "Tests:       3 passed, 3 total", "Tests:       1 failed, 2 passed, 3 total"),
        ("vitest run", "  Tests  3 passed (3)", "  Tests  1 failed | 2 passed (3)"),
        ("mocha", "  3 passing (5ms)", "  2 passing (5ms)\n  1 failing"),
        ("bun test", " 3 pass\n 0 fail", " 2 pass\n 1 fail"),
        ("cargo test", "test result: ok. 3 passed; 0 failed", "test result: FAILED. 2 passed; 1 failed"),
        ("mvn test", "[INFO] BUILD SUCCESS", "[INFO] BUILD FAILURE"),
        ("./gradlew test", "BUILD SUCCESSFUL in 2s", "3 tests completed, 1 failed\nBUILD FAILED in 2s"),
        (
            "dotnet test",
            "Passed!  - Failed:     0, Passed:     3, Skipped:     0, Total:     3",
            "Failed!  - Failed:     1, Passed:     2, Skipped:     0, Total:     3",
        ),
        ("bundle exec rspec", "3 examples, 0 failures", "3 examples, 1 failure"),
        ("rails test", "3 runs, 3 assertions, 0 failures, 0 errors", "3 runs, 3 assertions, 0 failures, 1 errors"),
        ("vendor/bin/phpunit", "OK (3 tests, 3 assertions)", "FAILURES!\nTests: 3, Assertions: 3, Failures: 1."),
        ("mix test", "3 tests, 0 failures", "3 tests, 1 failure"),
        ("swift test", "Executed 3 tests, with 0 failures", "Executed 3 tests, with 1 failure"),
        ("ctest", "100% tests passed, 0 tests failed out of 3", "67% tests passed, 1 tests failed out of 3"),
        ("mypy .", "Success: no issues found in 3 source files", "Found 1 error in 1 file (checked 3 source files)"),
        ("golangci-lint run", "0 issues.", "1 issues:\n* errcheck: 1"),
    ],
)
def test_each_runners_summary_decides_behind_a_pipe(command, passing, failing):
    assert verdicts(f"{command} 2>&1 | tail", passing) == "passed"
    assert verdicts(f"{command} 2>&1 | tail", failing) == "failed"


def test_counts_and_failing_tests_are_read_from_the_output():
    output = "FAILED a.py::test_x[1] - assert 0\nERROR b.py\n1 failed, 7 passed, 2 skipped, 1 error in 1.0s"
    (check,) = judge("pytest", output, 1).checks
    assert (check.counts.passed, check.counts.failed, check.counts.skipped) == (7, 2, 2)
    assert check.failing == ("a.py::test_x[1]", "b.py")


@pytest.mark.parametrize(
    ("output", "exit_code", "expected"),
    [
        ("[main 1a2b3c4] Make tests pass\n 1 file changed", 0, []),
        (f"{OK}\n[main 1a2b3c4] fix", 0, [("test", "passed")]),
        (
            "$ bun test\n 3 pass\n 0 fail\n$ tsc --noEmit\n[main 1a2b3c4] x",
            0,
            [("test", "passed"), ("typecheck", "passed")],
        ),
        ("ruff.........Passed\nmypy.........Failed\n- hook id: mypy", 1, [("lint", "passed"), ("typecheck", "failed")]),
    ],
)
def test_the_checks_of_a_git_hook_are_found_in_its_output(output, exit_code, expected):
    assert [(check.kind, check.verdict) for check in judge("git commit -m x", output, exit_code).checks] == expected


@pytest.mark.parametrize(
    "command", ["( " * 500 + "pytest" + " )" * 500, "pytest " + "x" * 1_000_000], ids=["deep", "long"]
)
def test_a_command_past_the_limits_is_not_judged(command):
    judged = judge(command, OK, 0)
    assert judged.checks == []
    assert judged.writes is None
