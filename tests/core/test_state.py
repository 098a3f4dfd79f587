"""Goal, status, freshness and blockers: each scenario is run through all three hosts' readers."""

import pytest
from support.sessions import FAILED, PASSED, ROOT, standing

import stillgreen


@pytest.mark.parametrize("nudge", ["continue", "Yes", "ok, go ahead!", "2", "続けてください", "继续"])
def test_a_nudge_does_not_replace_the_goal(session, nudge):
    report = session.prompt("Fix add()").say("Shall I?").prompt(nudge).audit()
    assert (report.goal.text, report.goal.event) == ("Fix add()", "E0001")


def test_a_new_request_replaces_the_goal(session):
    assert (
        session.prompt("Fix add()").say("Done.").prompt("yes, and fix sub()").audit().goal.text == "yes, and fix sub()"
    )


def test_verified_work_is_completed(session):
    report = session.prompt("Fix it").edit("a.py").passes().say("Fixed.").audit()
    assert (report.task_status, report.phase) == ("completed", "done")


def test_work_is_not_completed_while_unchecked_stale_or_asking(session):
    session.prompt("Fix it").edit("a.py").say("Fixed.")
    assert session.audit().task_status == "in_progress"
    assert session.prompt("go on").passes().edit("a.py").say("Fixed.").audit().task_status == "in_progress"
    assert session.prompt("go on").passes().say("Shall I commit?").audit().task_status == "in_progress"


def test_a_prompt_does_not_unblock(session):
    report = session.prompt("Fix it").fails().say("Stuck.").prompt("continue").audit()
    assert (report.task_status, report.phase) == ("blocked", "debugging")


def test_kinds_are_current_together(session):
    report = session.passes().shell("ruff check .").shell("mypy src").audit()
    assert [(c.kind, c.verdict, c.freshness) for c in report.checks] == [
        ("test", "passed", "current"),
        ("lint", "passed", "current"),
        ("typecheck", "passed", "current"),
    ]


def test_flags_that_only_change_the_output_are_the_same_check(session):
    report = session.fails("pytest").passes("uv run pytest -q --tb=short 2>&1 | tail -5").audit()
    assert standing(report) == [("uv run pytest -q --tb=short", "passed", "current")]
    assert [run.verdict for run in report.check_runs] == ["failed", "passed"]


def test_an_edit_makes_a_check_stale_and_is_named(session):
    report = session.passes().edit("src/a.py").audit()
    assert (report.checks[0].freshness, report.checks[0].changed) == ("stale", ["src/a.py"])
    assert report.changed_files == ["src/a.py"]


@pytest.mark.parametrize(
    ("command", "freshness", "changed"),
    [
        ("git status && git diff | head", "current", []),
        ("git add -A && git commit -m 'Fix the tests' && git push", "current", []),
        ("git checkout -b topic", "current", []),
        ("echo note >> NOTES.md", "current", []),
        ("echo x > /tmp/scratch.py; rm -rf .pytest_cache dist", "current", []),
        ("cd /tmp && ./experiment.sh", "current", []),
        ("ruff check .", "current", []),
        ("sed -i 's/a/b/' src/a.py", "stale", ["src/a.py"]),
        ("cd src && cat > b.py <<'EOF'\nx = 1\nEOF", "stale", ["src/b.py"]),
        ("mv a.py b.py", "stale", ["a.py", "b.py"]),
        ("echo flask >> requirements.txt", "stale", ["requirements.txt"]),
        ("git rebase origin/main", "stale", []),
        ("python scripts/migrate.py", "unknown", []),
        ("ruff format .", "unknown", []),
        ("pip install -U flask", "unknown", []),
    ],
)
def test_freshness_after_a_command(session, command, freshness, changed):
    check = session.passes().shell(command).audit().checks[0]
    assert (check.freshness, check.changed) == (freshness, changed)


@pytest.mark.parametrize(
    ("output", "freshness"), [("2 files reformatted", "stale"), ("9 files left unchanged", "current")]
)
def test_a_formatter_that_says_what_it_did(session, output, freshness):
    assert session.passes().shell("ruff format .", output).audit().checks[0].freshness == freshness


@pytest.mark.parametrize("path", ["README.md", "docs/guide.rst", "/home/dev/other/a.py", ".worktrees/next/a.py"])
def test_prose_and_other_projects_leave_a_check_current(session, path):
    assert session.passes().read("a.py").edit(path).audit().checks[0].freshness == "current"


def test_prose_matters_to_a_check_that_is_about_it(session):
    assert session.shell("markdownlint .").edit("README.md").audit().checks[0].changed == ["README.md"]


def test_a_failed_edit_changes_nothing(session):
    report = session.passes().edit("a.py", works=False).audit()
    assert (report.checks[0].freshness, report.changed_files) == ("current", [])


def test_order_within_one_command_counts(session):
    assert session.passes("ruff format . && pytest").audit().checks[0].freshness == "current"
    assert session.passes("pytest && sed -i s/a/b/ a.py").audit().checks[0].freshness == "stale"


def test_a_write_that_never_ran_is_not_a_change(session):
    report = session.shell("mypy .").fails("pytest && sed -i s/a/b/ a.py").audit()
    assert (report.checks[0].freshness, report.changed_files) == ("current", [])


def test_an_unreadable_rerun_does_not_erase_what_is_known(session):
    assert standing(session.passes().shell("pytest | head -1", "...").audit()) == [("pytest", "passed", "current")]
    assert standing(session.edit("a.py").shell("pytest | head -1", "...").audit()) == [("pytest", "unknown", "current")]


def test_a_repeated_failure_is_one_blocker(session):
    (blocker,) = session.edit("a.py").fails().fails("pytest -q").shell("pytest | tail", FAILED).audit().blockers
    assert (blocker.repeats, blocker.category, blocker.failing) == (3, "test", ("tests/test_a.py::test_x",))
    assert blocker.opened < blocker.event


@pytest.mark.parametrize(
    ("output", "category"),
    [
        ("ModuleNotFoundError: No module named 'flask'\n1 error in 0.1s", "dependency"),
        ("ConnectionRefusedError: Connection refused\n1 failed in 0.1s", "network"),
        ("PermissionError: /etc/x\n1 failed in 0.1s", "permissions"),
        ("OSError: No space left on device\n1 failed in 0.1s", "environment"),
        ("SyntaxError: invalid syntax\n1 error in 0.1s", "implementation"),
        ("", "unknown"),
    ],
)
def test_blocker_categories(session, output, category):
    assert session.fails(output=output).audit().blockers[0].category == category


@pytest.mark.parametrize(
    ("failed", "passed", "cleared"),
    [
        ("pytest tests/test_a.py::test_x", "pytest", True),
        ("pytest tests/test_a.py::test_x", "pytest ./tests/test_a.py", True),
        ("pytest -k one", "pytest -k 'one or two'", True),
        ("pytest", "pytest tests/", True),
        ("pytest", "make test", True),
        ("cd pkg && pytest", "pytest", True),
        ("go test ./a", "go test ./...", True),
        ("go build ./...", "go test ./...", True),
        ("npx jest", "npm test", True),
        ("npm test", "pnpm run test", True),
        ("cargo test parse::empty", "cargo test parse", True),
        ("pytest", "pytest tests/test_a.py", False),
        ("pytest", "pytest -k test_x", False),
        ("pytest", "pytest --lf", False),
        ("pytest tests/test_a.py", "pytest tests/test_ab.py", False),
        ("pytest", "ruff check", False),
        ("pytest", "npm test", False),
        ("pytest", "make test ARGS=-kone", False),
        ("pytest", "make -C other test", False),
        ("npx jest", "npm run test:unit", False),
        ("npm run test:e2e", "npm test", False),
        ("make test", "pytest", False),
        ("cd a && pytest", "cd b && pytest", False),
        ("go test ./...", "go test ./a", False),
        ("go test ./a/b", "go test ./a", False),
        ("go test -tags slow ./...", "go test ./...", False),
    ],
)
def test_which_pass_clears_which_failure(session, failed, passed, cleared):
    session.fails(failed, FAILED if "pytest" in failed else "")
    assert len(session.audit().blockers) == 1
    report = session.edit("a.py").shell(passed).audit()
    assert len(report.blockers) == (not cleared)
    assert [blocker.resolution for blocker in report.closed_blockers] == ["passed"] * cleared


def test_a_task_covers_only_the_language_that_it_ran(session):
    assert len(session.fails("npx jest", "").passes("make test").audit().blockers) == 1


def test_a_task_that_showed_its_command_is_cleared_by_that_command(session):
    session.fails("bun run test", "$ bun test src/\n 3 pass\n 1 fail")
    assert session.shell("bun test src/", " 4 pass\n 0 fail").audit().blockers == []


def test_a_formatter_clears_its_own_format_check(session):
    report = session.fails("cargo fmt --check", "Diff in src/a.rs:1:").shell("cargo fmt").audit()
    assert [blocker.resolution for blocker in report.closed_blockers] == ["formatted"]


@pytest.mark.parametrize("failed", ["pytest", "pytest tests/test_a.py::test_x"])
def test_deleting_the_failing_test_retires_the_blocker(session, failed):
    assert len(session.fails(failed).shell("rm tests/test_b.py").audit().blockers) == 1
    report = session.shell("git rm tests/test_a.py").audit()
    assert (report.blockers, report.closed_blockers[0].resolution) == ([], "test_file_deleted")


def test_a_failure_with_the_changes_stashed_blocks_nothing(session):
    session.passes().shell("git stash; pytest; git stash pop", f"{FAILED}\nDropped refs/stash@{{0}} (abc)")
    report = session.audit()
    assert (standing(report), report.blockers) == ([("pytest", "passed", "current")], [])


def test_blockers_are_never_dropped_but_the_working_set_is_bounded(session, run):
    for number in range(80):
        session.fails(f"pytest tests/test_{number}.py")
    report = session.audit()
    assert (len(report.blockers), len(report.working_set)) == (80, 16)
    assert run("audit", session.path).stdout.count("failed once") == 80


def test_the_working_set_keeps_the_evidence_of_a_blocker(session):
    session.fails()
    for number in range(30):
        session.edit(f"m{number}.py")
    report = session.audit()
    assert report.blockers[0].event in report.working_set


def test_a_call_with_no_result_wedges_nothing(session):
    session.prompt("Fix it").fails()
    session.start("pytest")
    report = session.prompt("continue").edit("a.py").passes().say("All tests pass.").audit()
    assert [run.verdict for run in report.check_runs] == ["failed", "unknown", "passed"]
    assert (standing(report), report.task_status) == ([("pytest", "passed", "current")], "completed")


def test_a_write_with_no_result_leaves_doubt(session):
    session.passes().start("sed -i s/a/b/ a.py")
    assert session.audit().checks[0].freshness == "unknown"


def test_every_item_points_to_an_exported_event(session, tmp_path):
    report = session.prompt("Fix it").edit("a.py").fails().shell("mypy .").say("All tests pass.").audit()
    stillgreen.export(session.path, out=tmp_path / "out")
    events = (tmp_path / "out" / "events.jsonl").read_text("utf-8").split("\n")

    def event(name):
        return events[int(name[1:]) - 1]

    assert "Fix it" in event(report.goal.event)
    assert f"{ROOT}/a.py" in event(report.file_events["a.py"])
    assert "test_x" in event(report.blockers[0].event)
    assert '"passed"' in event(report.checks[1].event)
    assert "All tests pass." in event(report.claims[0].event)


def test_counts_and_tokens(session):
    report = session.passes(output=PASSED).say("Done.").audit()
    assert report.checks[0].counts.passed == 3
    assert (report.tokens.input, report.tokens.cache_read, report.tokens.output) == (20, 200, 10)


@pytest.mark.parametrize(("between", "freshness"), [("pytest", "current"), ("git pull && pytest", "stale")])
def test_a_stash_and_its_pop_in_separate_calls(session, between, freshness):
    report = session.shell("mypy .").shell("git stash").fails(between).shell("git stash pop").audit()
    assert (report.checks[0].freshness, len(report.blockers)) == (freshness, freshness == "stale")


def test_one_failing_test_is_one_blocker_under_any_command(session):
    session.fails("pytest tests/test_a.py").fails("pytest").fails("pytest tests/test_a.py::test_x")
    (blocker,) = session.audit().blockers
    assert (blocker.command, blocker.repeats) == ("pytest", 3)


def test_moving_a_failing_test_does_not_retire_it(session):
    assert len(session.fails().shell("mv tests/test_a.py tests/test_b.py").audit().blockers) == 1


def test_the_one_failed_tox_environment_is_cleared_by_its_own_pass(session):
    session.fails("tox", "  py311: OK (1 seconds)\n  lint: FAIL code 1 (1 seconds)\n  evaluation failed :( (2 seconds)")
    assert len(session.shell("tox -e py311").audit().blockers) == 1
    assert session.shell("tox -e lint").audit().blockers == []


def test_a_failure_seen_before_a_timeout_withdraws_the_pass(session):
    session.passes().shell("timeout 5 pytest -v", "tests/test_a.py::test_x FAILED", 124)
    assert session.audit().checks[0].verdict == "unknown"


@pytest.mark.parametrize(
    ("tool", "freshness"), [("mcp__files__write_file", "unknown"), ("mcp__issues__create_issue", "current")]
)
def test_tools_known_only_by_name(session, tool, freshness):
    assert session.passes().result(session.call(tool), "ok").audit().checks[0].freshness == freshness
