"""A runner is known by its summary, whatever entry point ran it, and never by a log that was printed."""

import pytest
from support.matrix import SCENARIOS, replayed
from support.sessions import DATA, FAILED, PASSED

import stillgreen
from stillgreen.core.settings import Patterns
from stillgreen.shell import Observation, judge, plan

LINTED = "All checks passed!\n"
UNLINTED = "a.py:1:1: F401 unused\nFound 1 error.\n"
JEST = "Tests:       2 passed, 2 total\n"
FILLER = "\nworking\n" * 300
MAKE_FAILED = "\nmake: *** [Makefile:3: ci] Error 1"
MAVEN_PASSED = "[INFO] Tests run: 3, Failures: 0, Errors: 0, Skipped: 0\n[INFO] BUILD SUCCESS"
MAVEN_TESTS_FAILED = "[ERROR] Tests run: 3, Failures: 1, Errors: 0, Skipped: 0\n"


def runs(command, output, exit_code=0):
    return judge(plan(command, "/app", Patterns()), Observation(output, exit_code), Patterns()).runs


def verdicts(command, output, exit_code=0):
    return ", ".join(f"{run.scope.kind} {run.verdict}" for run in runs(command, output, exit_code))


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        ("make ci", FAILED + MAKE_FAILED, 2, "test failed"),
        ("npm run verify", JEST + PASSED, 0, "test passed, test passed"),
        ("make check", LINTED + PASSED, 0, "lint passed, test passed"),
        ("make check", PASSED, 0, "test passed"),
        ("make check", LINTED + FAILED + MAKE_FAILED, 2, "lint passed, test failed"),
        ("make check", UNLINTED + MAKE_FAILED, 2, "lint failed"),
        ("make test", LINTED + PASSED, 0, "test passed, lint passed"),
        ("npm run build", "a.ts(1,1): error TS2304: x\nFound 1 error in a.ts:1", 2, "build failed"),
        ("bash scripts/gate.sh > log 2>&1; tail -5 log", FAILED, 0, "test failed"),
        ("./setup.sh && ./scripts/verify", PASSED, 0, "test passed"),
        # The status of the whole says little of a part.
        ("./scripts/verify", FAILED + "\n" + LINTED, 0, "test failed, lint passed"),
        ("./scripts/verify", UNLINTED + PASSED, 0, "lint failed, test passed"),
        ("./scripts/verify", LINTED + FILLER + FAILED + FILLER + JEST, 0, "lint passed, test passed, test failed"),
        ("make ci", "a.ts(1,1): error TS2304: x" + MAKE_FAILED, 2, "typecheck failed"),
        ("make ci", MAVEN_PASSED, 0, "test passed"),
        ("make ci", "[INFO] BUILD SUCCESS", 0, ""),
        ("make -i test", "", 0, "test unknown"),
        ("./scripts/verify", PASSED, 1, "test unknown"),
        ("make ci 2>&1 | tail", PASSED, 0, "test passed"),
        ("make ci 2>&1 | tail", PASSED + MAKE_FAILED, 0, "test unknown"),
        ("make ci", "no tests ran in 0.01s", 0, "test unknown"),
        ("make ci", "done", 0, ""),
        ("pytest; ./scripts/verify", PASSED, 0, "test passed"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_each_runner_that_an_entry_point_shows_is_a_check(command, output, exit_code, expected):
    assert verdicts(command, output, exit_code) == expected


@pytest.mark.parametrize(
    "command",
    [
        "cat test.log",
        "gh run view 7 --log",
        "git log -1",
        "docker logs ci",
        "curl https://example.com/ci",
        "ssh build cat out",
        "python -c 'print(open(\"x\").read())'",
        "/usr/bin/awk 1 out",
        "make logs",
        "./scripts/show-results",
        "./scripts/colour test.log",
        "./scripts/colour < out",
        "cat out | ./scripts/colour",
        "./scripts/deploy && gh run view 7 --log",
        "make ci >/dev/null; cat old.txt",
        "./scripts/deploy; docker compose logs",
        "./scripts/deploy; echo '3 passed in 0.02s'",
        "./a.sh; ./b.sh",
    ],
)
def test_a_summary_that_was_only_printed_is_no_check(command):
    assert verdicts(command, PASSED) == ""


@pytest.mark.parametrize(
    ("command", "shown", "is_whole"),
    [
        ("make ci", "", True),
        ("./scripts/gate", "", True),
        ("python dev.py test", "", True),
        ("bundle exec rake", "", True),
        ("make smoke", "", False),
        ("./scripts/gate --fast", "", False),
        ("./scripts/gate cart", "", False),
        ("ARGS='-k x' make ci", "", False),
        ("make ci ONLY=cart", "", False),
        ("make ci", "pytest -k smoke\n", False),
        ("npm test", "> app@1.0.0 test\n> pytest -k smoke\n", False),
        ("mise run test -- cart", "[test] $ pytest . cart\n", True),
    ],
)
def test_a_run_is_whole_only_if_nothing_in_sight_narrows_it(command, shown, is_whole):
    (run,) = runs(command, shown + PASSED)
    assert run.scope.partial != is_whole


def test_a_real_runner_inside_a_script_passes_only_where_it_passes_when_typed():
    for name, scenario in SCENARIOS.items():
        call = scenario["calls"][""]
        inside = [run.verdict for run in runs("./scripts/verify", call["output"], call["exit_code"])]
        typed = replayed(scenario, "", witnessed=False)
        assert len(inside) <= 1, name
        assert inside != ["passed"] or typed.verdict == "passed", name


@pytest.mark.parametrize("output", [PASSED, ""])
def test_a_later_success_of_the_same_entry_point_clears_its_blocker(session, output):
    session.fails("./scripts/gate").passes("./scripts/gate cart", output).passes("./scripts/gate | cat", "")
    assert len(session.audit().blockers) == 1
    session.passes("./scripts/gate", output)
    assert session.audit().blockers == []


def test_a_script_that_exits_0_after_a_failure_clears_nothing_by_doing_so_again(session):
    session.shell("./scripts/gate", FAILED).shell("./scripts/gate >/dev/null")
    assert len(session.audit().blockers) == 1


def test_one_runner_s_pass_does_not_clear_another_s_failure_in_the_same_call(session):
    session.shell("./scripts/gate", FAILED + "\nRan 2 tests in 0.1s\n\nOK", 1)
    assert len(session.audit().blockers) == 1


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "expected"),
    [
        ("mvn package | tail", MAVEN_PASSED, 0, "build passed, test passed"),
        ("mvn install", MAVEN_TESTS_FAILED + "[INFO] BUILD FAILURE", 1, "build failed, test failed"),
        ("mvn install", "[ERROR] COMPILATION ERROR\n[INFO] BUILD FAILURE", 1, "build failed"),
        ("mvn install", "[INFO] No tests to run.\n[INFO] BUILD SUCCESS", 0, "build passed, test unknown"),
        ("mvn install -DskipTests", "[INFO] BUILD SUCCESS", 0, "build passed"),
        ("mvn -q install -Dmaven.test.failure.ignore >/dev/null", "", 0, "build unknown, test unknown"),
        ("mvn compile", "[INFO] BUILD SUCCESS", 0, "build passed"),
        ("gradle build -x test", "BUILD SUCCESSFUL", 0, "build passed"),
        ("gradle build --exclude-task check", "BUILD SUCCESSFUL", 0, "build passed"),
        ("gradle build", "> Task :test NO-SOURCE\nBUILD SUCCESSFUL", 0, "build passed, test unknown"),
        ("gradle build", "> Task :test UP-TO-DATE\nBUILD SUCCESSFUL", 0, "build passed, test passed"),
        ("gradle test build", "> Task :test\nBUILD SUCCESSFUL", 0, "test passed, build passed"),
    ],
)
def test_a_jvm_build_runs_the_tests_unless_it_is_told_not_to(command, output, exit_code, expected):
    assert verdicts(command, output, exit_code) == expected


@pytest.mark.parametrize(
    ("name", "status"),
    [("maven", "supported"), ("gradle", "supported"), ("rake", "contradicted"), ("gtest", "contradicted")],
)
def test_a_claim_is_judged_by_the_tests_that_an_entry_point_ran(name, status):
    (report,) = stillgreen.audit(DATA / "entry-points" / f"{name}.jsonl", cache=False).sessions
    assert [claim.status for claim in report.claims] == [status]
