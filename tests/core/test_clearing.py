"""A blocker closes when its own tests are seen to pass, and never on a pass that did not run them."""

import pytest

TWO_FAILED = "FAILED tests/test_a.py::test_x\nFAILED tests/test_b.py::test_y\n2 failed, 7 passed in 0.1s"
ONE_FAILED = "FAILED tests/test_a.py::test_x\n1 failed, 8 passed in 0.1s"
PASSED = "2 passed in 0.1s"
GO_FAILED = "--- FAIL: TestSum (0.00s)\nFAIL\nFAIL\tshop/app/cart\t0.1s\nok  \tshop/net\t0.1s\nFAIL"
GO_CART = "ok  \tshop/app/cart\t0.1s"
JEST_FAILED = "FAIL src/cart.test.ts\n  ● sums\nTests:       1 failed, 8 passed, 9 total"
JEST_PASSED = "Tests:       2 passed, 2 total"
CARGO_FAILED = "test cart::sums ... FAILED\ntest result: FAILED. 8 passed; 1 failed; 0 ignored"
CARGO_PASSED = "running 1 test\ntest result: ok. 1 passed; 0 failed; 0 ignored"
RUFF_FAILED = "src/a.py:1:1: F401 `os` imported but unused\nFound 1 error."


@pytest.mark.parametrize(
    ("failed", "failure", "passed", "output", "is_cleared"),
    [
        ("pytest", ONE_FAILED, "pytest tests/test_a.py", PASSED, True),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py::test_x", PASSED, True),
        ("pytest", ONE_FAILED, "pytest -k test_x", PASSED, True),
        ("pytest", ONE_FAILED, "cd tests && python -m pytest test_a.py", PASSED, True),
        ("pytest", ONE_FAILED, "pytest tests/test_b.py", PASSED, False),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py::test_other", PASSED, False),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py -k 'not test_x'", PASSED, False),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py -m fast", PASSED, False),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py --deselect tests/test_a.py::test_x", PASSED, False),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py", "1 passed, 1 skipped in 0.1s", False),
        ("pytest", ONE_FAILED, "pytest tests/test_a.py", "1 passed, 1 deselected in 0.1s", False),
        ("pytest", ONE_FAILED, "cd other && pytest tests/test_a.py", PASSED, False),
        ("pytest -Werror", ONE_FAILED, "pytest tests/test_a.py", PASSED, False),
        ("pytest", TWO_FAILED, "pytest tests/test_a.py", PASSED, False),
        ("pytest | tail -2", TWO_FAILED.partition("\n")[2], "pytest tests/test_b.py", PASSED, False),
        ("go test ./...", GO_FAILED, "go test ./app/cart", GO_CART, True),
        ("go test ./...", GO_FAILED, "cd app/cart && go test -run Sum", GO_CART, True),
        ("go test ./...", GO_FAILED, "go test -run '^TestSum$' ./app/cart", GO_CART, True),
        ("go test ./...", GO_FAILED, "go test -run Other ./app/cart", GO_CART, False),
        ("go test ./...", GO_FAILED, "go test -short ./app/cart", GO_CART, False),
        ("go test ./...", GO_FAILED, "go test ./cart", "ok  \tshop/cart\t0.1s", False),
        ("go test -race ./...", GO_FAILED, "go test ./app/cart", GO_CART, False),
        ("go test ./... | tail -5", GO_FAILED, "go test ./app/cart", GO_CART, False),
        ("mise run test", f"[test] $ go test ./...\n{GO_FAILED}", "go test ./app/cart", GO_CART, True),
        ("mise run test:e2e", f"[test:e2e] $ go test -tags e2e ./...\n{GO_FAILED}", "go test ./...", GO_CART, False),
        ("npx jest", JEST_FAILED, "npx jest cart", JEST_PASSED, True),
        ("npm test", JEST_FAILED, "npm test -- src/cart.test.ts", JEST_PASSED, True),
        ("npx jest", JEST_FAILED, "npx jest cart -t other", JEST_PASSED, False),
        ("cargo test", CARGO_FAILED, "cargo test sums", CARGO_PASSED, True),
        ("cargo test", CARGO_FAILED, "cargo test -p other sums", CARGO_PASSED, False),
        ("ruff check .", RUFF_FAILED, "ruff check src/a.py", "All checks passed!", True),
        ("ruff check .", RUFF_FAILED, "ruff check src/b.py", "All checks passed!", False),
        ("ruff check .", RUFF_FAILED, "ruff check --select E src/a.py", "All checks passed!", False),
    ],
)
def test_a_narrow_pass_clears_a_failure_only_if_it_ran_all_that_failed(
    session, failed, failure, passed, output, is_cleared
):
    assert session.shell(failed, failure, 0 if "|" in failed else 1).audit().blockers
    report = session.edit("a.py").shell(passed, output).audit()
    assert (not report.blockers) is is_cleared
    assert "passed" not in report.standings.values()


def test_failing_tests_may_be_seen_to_pass_one_by_one(session):
    session.fails("pytest", TWO_FAILED).edit("a.py").passes("pytest tests/test_a.py")
    assert session.passes("pytest -k test_y").audit().blockers == []


def test_a_failure_behind_a_filter_needs_its_own_tests_and_a_look_at_the_rest(session):
    session.shell("go test ./... | tail -5", GO_FAILED).shell("go test -short ./...", GO_CART)
    assert session.audit().blockers
    assert session.shell("go test ./app/cart", GO_CART).audit().blockers == []


def test_a_run_of_several_targets_is_cleared_one_target_at_a_time(session):
    assert session.fails("pytest a.py b.py", "").passes("pytest a.py").audit().blockers
    assert session.passes("pytest b.py").audit().blockers == []


def test_a_test_that_fails_again_must_pass_again(session):
    session.fails("pytest", TWO_FAILED).passes("pytest tests/test_a.py").fails("pytest", TWO_FAILED)
    assert session.passes("pytest tests/test_b.py").audit().blockers


def test_a_run_that_stopped_at_its_first_failure_does_not_forget_the_others(session):
    session.fails("pytest", TWO_FAILED).fails("pytest -x", "FAILED tests/test_a.py::test_x\n1 failed in 0.1s")
    assert session.passes("pytest tests/test_a.py").audit().blockers


def test_a_task_is_known_by_the_command_that_it_showed_earlier(session):
    session.shell("bun run test", "$ bun test src/\n 3 pass\n 0 fail").edit("a.ts")
    session.shell("bun run test | tail -2", " 2 pass\n 1 fail").edit("a.ts")
    assert session.shell("bun test src/", " 3 pass\n 0 fail").audit().blockers == []


@pytest.mark.parametrize(
    ("tried", "output", "is_set_aside"),
    [
        ("GOOS=plan9 go test ./cart", "exec format error\nFAIL\tshop/cart\t0.1s", True),
        ("GOOS=plan9 go build ./...", "net/dial.go:3:1: undefined: syscall.Flock", True),
        ("GOOS=plan9 go build ./...", "cart/sum.go:3:1: undefined: syscall.Flock", False),
        ("BACKEND=redis go test ./...", GO_FAILED, False),
        ("golangci-lint run --no-config", "cart/sum.go:3:1: unchecked (errcheck)", True),
        ("golangci-lint run", "cart/sum.go:3:1: unchecked (errcheck)", False),
    ],
)
def test_an_experiment_that_was_left_blocks_nothing_and_proves_nothing(session, tried, output, is_set_aside):
    session.edit("cart/sum.go").shell(tried, output, 1).shell("go test ./...", GO_CART)
    (blocker,) = session.audit().blockers
    report = session.say("Done.").audit()
    assert (report.blockers, report.experiments) == (([], [blocker]) if is_set_aside else ([blocker], []))
    assert report.standings[blocker.kind] == "failed"


def test_an_experiment_blocks_again_if_it_fails_again_and_closes_when_it_passes(session):
    tried = "GOOS=plan9 go build ./..."
    session.shell("go build ./...").shell(tried, "a.go:3:1: undefined: x", 1).say("Done.").prompt("Port it.")
    (blocker,) = session.shell(tried, "a.go:3:1: undefined: x", 1).audit().blockers
    assert blocker.repeats == 2
    report = session.say("Not yet.").shell(tried).audit()
    assert (report.blockers, report.experiments) == ([], [])
