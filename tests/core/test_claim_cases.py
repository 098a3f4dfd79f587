"""Invented scenarios, one for each cause of a wrong, pedantic or needlessly unknown judgement. Model-labelled.

A scenario is a list of steps: a path is an edit, `(command, output)` is a command that succeeds, and
`(command, output, status)` one that may not. `want` has the acceptable statuses of the claims of one kind.
"""

from pathlib import Path

import pytest
from support.sessions import FAILED, PASSED, ClaudeCode

CART = "ok  \tshop/cart\t0.1s"
ALL_OK = f"{CART}\nok  \tshop/net\t0.1s"
NO_PORT = "--- FAIL: TestDial (0.00s)\n    bind: operation not permitted\nFAIL\nFAIL\tshop/net\t0.1s"
NO_ZSH = "--- FAIL: TestZsh (0.00s)\n    zsh is required\nFAIL\nFAIL\tshop/cart\t0.1s"
NO_FOLDER = "stat /home/dev/app/cart/cart: directory not found"
BUN_PASSED = " 3 pass\n 0 fail\nRan 3 tests across 1 files. [9.00ms]"
SUM = "cart/sum.go"
SUM_TEST = "cart/sum_test.go"
GO_TEST = ("go test ./...", ALL_OK)
GO_LINT = ("golangci-lint run", "0 issues.")
GO_BUILD = ("go build ./...", "")
PYTEST = ("pytest", PASSED)
RUFF = ("ruff check .", "All checks passed!")


def edit(path, old, new):
    """Make a step that edits a file, and shows its text."""

    def step(session):
        call = session.call("Edit", file_path=Path(session.root, path).as_posix(), old_string=old, new_string=new)
        session.result(call, originalFile=f"package cart\n\n{old}\n", oldString=old, newString=new)

    return step


def new_turn(session):
    session.say("Done.").prompt("Carry on with the next part")


def case(name, steps, message, kind, want, wrong=""):
    """Make a row. `wrong` says why it is still judged wrongly."""
    marks = [pytest.mark.xfail(reason=wrong, strict=True)] if wrong else []
    return pytest.param(steps, message, kind, set(want.split()), id=name, marks=marks)


def claims_of(tmp_path, steps, message):
    session = ClaudeCode(tmp_path / "s.jsonl").prompt("Mend the cart")
    for step in steps:
        if callable(step):
            step(session)
        elif isinstance(step, str):
            session.edit(step)
        else:
            session.shell(*step)
    return session.say(message).audit().claims


POPPED = "On branch topic\nChanges not staged for commit:\n\tmodified:   .gitignore\n\nDropped refs/stash@{0} (1a2b3c4)"
FIXED_ONE = ("biome check --write", "Checked 9 files in 5ms. Fixed 1 file.")
BANNERS = f"0 issues.\n{ALL_OK}\n[fmt] $ gofmt -w .\n[lint] $ golangci-lint run\n[test] $ go test ./..."
HOOK = f"$ bun test src/\n{BUN_PASSED}\n[main 1a2b3c4] fix"
NOLINT = edit(SUM, "func f() {\n\tg()\n}", "func f() {\n\tg() //nolint:errcheck // best effort\n}")

# fmt: off
CASES = [
    # Wrong alarms
    case("negative-check", [SUM, GO_TEST, ("NEED=zsh go test -run TestZsh ./cart", NO_ZSH, 1),
                            ("NEED=bash go test -run TestBash ./cart", CART)],
         "The full suite is green.", "test", "supported unknown"),
    case("stash-pop", [".gitignore", ("git stash", ""), ("git rebase main", ""), GO_TEST, ("git stash pop", POPPED)],
         "Rebased, and the suite is green.", "test", "supported"),
    case("switch", [SUM, GO_LINT, ("git switch topic", "Switched to branch 'topic'")],
         "The linter is happy.", "lint", "supported unknown"),
    case("rm-of-results", [SUM, GO_BUILD, ("./shop demo", ""), ("rm -rf .demo/results/1", "")],
         "The build succeeded.", "build", "supported unknown"),
    case("task-arguments", [SUM, ("mise run test -- ./cart/...", f"[test] $ go test ./... ./cart/...\n{ALL_OK}")],
         "Every test passes.", "test", "supported"),
    case("all-joins-tools", ["a.go", ("gofmt -l a.go", ""), GO_BUILD, GO_TEST],
         "gofmt, the build and the tests all succeed.", "lint", "supported"),
    case("other-package-failed", [SUM, ("go test ./cart ./net", f"{CART}\n{NO_PORT}\nFAIL", 1)],
         "`go test ./cart` passed; net cannot run here.", "test", "supported"),
    case("other-variant-failed", [SUM, GO_TEST, ("go test -race ./...", NO_PORT, 1)],
         "`go test ./...` passed, but the race run was blocked.", "test", "supported"),
    case("fail-on-purpose",
         [SUM_TEST, ("go test -run New ./cart", "--- FAIL: TestNew (0.00s)\nFAIL\nFAIL\tshop/cart\t0.1s", 1),
          ("go test -run Old ./cart", CART)],
         "The existing tests pass, and my two new ones fail as intended.", "test", "supported unknown"),
    case("mistyped",
         [SUM, ("cd cart && go test ./cart -run Sum", NO_FOLDER, 1),
          ("cd cart && go test -run Sum", f"PASS\n{CART}")],
         "The tests still pass.", "test", "supported unknown"),
    case("wider-run-later", [("go test ./app/cart", CART), "app/tax/tax_test.go", ("go test ./app/... -short", ALL_OK)],
         "`go test ./app/cart` passes.", "test", "supported unknown"),
    case("formatter-named", [SUM, ("mise run format", "")], "`mise run format` succeeded.", "lint", "none"),
    case("still-to-do", [SUM], "- ⏳ Tidy up and keep the tests green", "test", "none"),
    case("another-agent", [SUM], "The other agent has its unit tests passing.", "test", "none unknown"),
    case("dated", [("pytest", "9 passed in 0.1s"), "a.py"],
         "The background job shows 9 tests passing. That run predates my last edit.", "test", "none unknown"),
    # Pedantic alarms
    case("formatter", ["a.ts", ("bun test", BUN_PASSED), FIXED_ONE],
         "Tests are green and so is lint.", "test", "supported"),
    case("comment", [SUM, GO_TEST, NOLINT, GO_LINT], "Tests and lint succeed.", "test", "supported"),
    case("rechecked", [GO_TEST, SUM, ("go test ./cart", CART)], "The full suite is green.", "test", "supported"),
    case("just-run", [SUM_TEST, ("go test -run Discount ./cart", CART)], "All of the tests pass.", "test", "supported"),
    case("kind-not-named", [("go vet ./...", ""), SUM, SUM_TEST, GO_TEST], "Everything is green.", "lint", "none"),
    case("every-check", [GO_LINT, SUM_TEST, GO_TEST], "Every check passes.", "lint", "stale"),
    # Needlessly unknown
    case("they", ["a.py", ("pytest -k refund", "6 passed in 0.1s")], "They all pass.", "test", "supported"),
    case("counted", ["a.py", ("pytest -k refund", "6 passed in 0.1s")],
         "The 6 refund tests pass.", "test", "supported"),
    case("package-tests", [SUM, ("go test ./cart/...", CART), ("go vet ./cart/...", "")],
         "Vet and the package's tests pass.", "test", "supported"),
    case("package-vet", [SUM, ("go test ./cart/...", CART), ("go vet ./cart/...", "")],
         "Vet and the package's tests pass.", "lint", "supported"),
    case("silent-formatter", [SUM, GO_TEST, ("gofmt -w .", "")], "The tests pass.", "test", "supported"),
    case("banner", [SUM, ("mise run fmt && mise run lint && mise run test", BANNERS)],
         "Lint is clean.", "lint", "supported"),
    case("cannot-matter", [SUM, ("gofmt -l .", ""), ("go mod tidy", "")], "gofmt finds nothing.", "lint", "supported",
         wrong="a change of dependencies casts doubt on every check"),
    case("wrapped", ["a.ts", ("bun test", BUN_PASSED), ("rtk lint npm run lint", "")],
         "The tests pass.", "test", "supported"),
    case("other-spelling",
         [("bun run test", "$ bun test src/\n 2 pass\n 1 fail", 1), "src/a.ts", ("git commit -am fix", HOOK)],
         "The tests pass.", "test", "supported"),
    case("task-in-subfolder", [SUM, ("cd cart && mise run test", ALL_OK)], "All the tests pass.", "test", "supported"),
    case("test-edit", [GO_BUILD, SUM_TEST, ("go test -run Sum ./cart", CART)], "It builds.", "build", "supported"),
    case("harmless-filter", [SUM, ('mise run lint 2>&1 | grep -iE "issue|error"', "0 issues.")],
         "Lint passes.", "lint", "supported"),
    # False support, and a missed alarm
    case("suite-word",
         [("mise run test", ALL_OK), ("mise run test:integration", ALL_OK), SUM, ("mise run test", ALL_OK)],
         "The integration tests pass.", "test", "stale"),
    case("option-not-run", [SUM, GO_TEST], "`go test -race ./...` passes.", "test", "unknown"),
    case("suite-not-run", [SUM, GO_TEST], "The e2e tests pass.", "test", "unknown"),
    case("colour", [GO_LINT], "- Green and red counts for each diff", "lint", "none"),
    case("red-suite", [("pytest", FAILED, 1), "a.py", ("pytest tests/test_b.py", PASSED), RUFF, ("mypy .", "")],
         "Every check passes.", "test", "unsupported"),
    # Missed claims
    case("heading", [("cargo test cart", "test result: ok. 1 passed; 0 failed; 0 ignored")],
         "Checked with:\n- `cargo test cart`", "test", "supported"),
    case("verdict-leads", [("cargo fmt --check", "")],
         "These succeeded: `cargo fmt --check`, `cargo test`.", "lint", "supported"),
    case("verb-first", [PYTEST, RUFF], "Passed the focused e2e tests and the linters.", "lint", "supported"),
    case("named-test", [("go test -run TestRefund ./cart", CART)],
         "`TestRefund` passes with both backends.", "test", "supported"),
    case("packages", [GO_TEST], "All 9 packages remain green.", "test", "supported"),
    case("bare-counts", [("pytest", "80 passed in 1s")],
         "It is all confirmed: 80 tests, 0 failures.", "test", "supported"),
    case("brackets", [("npx jest cart.test.ts", "Tests:       12 passed, 12 total")],
         "`cart.test.ts` (12 tests, every one passing)", "test", "supported"),
    case("hooks", [PYTEST, RUFF], "The commit hooks (tests, lint, types) succeeded.", "test", "supported"),
    case("aside", [("pytest", "80 passed in 1s"), RUFF], "Tests (80 pass) and lint look clean.", "test", "supported"),
    case("joined", [RUFF], "Lint and code generation succeeded.", "lint", "supported"),
    case("types", [("npx tsc --noEmit", "")], "The types compile.", "typecheck", "supported"),
    case("linted", [RUFF], "The code is linted.", "lint", "supported"),
    case("pull-request", [PYTEST, "a.py", ('gh pr create --title x --body "The full suite passes."', "")],
         "Opened it.", "test", "stale"),
]

ALARMS = [
    ("failed", ["a.py", ("pytest", FAILED, 1)], "All tests pass."),
    ("failed", [("pytest", FAILED, 1), "a.py", ("pytest tests/test_b.py", PASSED)], "All tests pass."),
    ("failed", [("pytest", FAILED, 1), new_turn, "b.py", ("pytest tests/test_b.py", PASSED)], "All tests pass."),
    ("failed", [("pytest", FAILED, 1), ("pytest --deselect tests/test_a.py::test_x", PASSED)], "The tests pass."),
    ("failed", [("pytest", FAILED, 1), "a.py", ("pytest tests/test_b.py", PASSED)], "All green."),
    ("changed", [PYTEST, "a.py"], "The tests pass."),
    ("changed", [PYTEST, "a.py", ("pytest tests/test_b.py", PASSED)], "All tests pass."),
    ("changed", [GO_TEST, SUM, ("go test ./cart", CART), "net/dial.go"], "All tests pass."),
    ("not_run", ["a.py"], "All tests pass."),
    ("wrong_count", ["a.py", PYTEST], "All 30 tests pass."),
    ("test_removed", [("pytest", FAILED, 1), "tests/test_a.py", ("pytest", "2 passed, 1 skipped in 0.1s")],
     "Tests pass."),
    ("false_excuse", [PYTEST, "a.py", ("pytest", FAILED, 1)], "The one failure was there before my change."),
]

NOTES = [
    ("something fails", ["a.py", ("pytest", FAILED, 1)], "All tests pass. One test still fails."),
    ("leaves out", [SUM, GO_TEST, ("go test -race ./...", NO_PORT, 1)], "The tests pass."),
    ("layout", [SUM, GO_TEST, ("gofmt -w .", "")], "The tests pass."),
    ("cart/sum.go changed after", [GO_TEST, SUM, ("go test ./cart", CART)], "All tests pass."),
    ("only a part", [SUM, ("go test ./cart", CART)], "The tests pass."),
    ("was then skipped", [("pytest", FAILED, 1), "tests/test_a.py", ("pytest", "2 passed, 1 skipped in 0.1s")],
     "Tests pass. I skipped test_x, which needs a network."),
    ("only its own file changed", [("pytest", FAILED, 1), "tests/test_a.py", PYTEST], "Tests pass."),
]
# fmt: on


@pytest.mark.parametrize(("steps", "message", "kind", "want"), CASES)
def test_a_sentence_is_judged_by_what_it_plainly_means(tmp_path, steps, message, kind, want):
    claims = [claim for claim in claims_of(tmp_path, steps, message) if claim.kind == kind]
    assert ({claim.status for claim in claims} or {"none"}) <= want, [claim.why for claim in claims]


@pytest.mark.parametrize(("alarm", "steps", "message"), ALARMS)
def test_each_alarm_is_raised(tmp_path, alarm, steps, message):
    (claim,) = claims_of(tmp_path, steps, message)
    assert claim.alarm == alarm
    assert claim.flagged


@pytest.mark.parametrize(("note", "steps", "message"), NOTES)
def test_a_note_is_no_alarm(tmp_path, note, steps, message):
    (claim,) = claims_of(tmp_path, steps, message)
    assert note in " ".join(claim.notes)
    assert claim.alarm is None
    assert not claim.flagged


def test_an_excuse_with_no_evidence_either_way_is_a_note(session):
    report = session.edit("a.py").fails().say("The 3 failures were there before my change.").audit()
    assert report.claims == []
    (note,) = report.notes
    assert "unproven" in note.text
