"""Which sentences are claims, and what the runs on record make of them."""

import pytest
from support.sessions import DATA, FAILED, ClaudeCode, statuses
from support.statements import kinds


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("All tests pass.", ["test"]),
        ("Fixed the failing test, and the suite is green again.", ["test"]),
        ("**Tests:** 215 passing", ["test"]),
        ("The full suite (87 tests) passed.", ["test"]),
        ("Tests pass, lint is clean, and the build succeeds.", ["test", "lint", "build"]),
        ("Lint and type checks are clean.", ["lint", "typecheck"]),
        ("- `go vet ./...` ✅", ["lint"]),
        ("Ran `npm test` successfully.", ["test"]),
        ("No lint errors remain.", ["lint"]),
        ("mypy reports no issues.", ["typecheck"]),
        ("It compiles without errors.", ["build"]),
        ("The change passes all tests.", ["test"]),
        ("| tests | pass |", ["test"]),
        ("テストはすべて通過しました。", ["test"]),
        ("全テストがパスし、ビルドも成功しました。", ["test", "build"]),
        ("lint エラーはありません。", ["lint"]),
        ("テストが通ることを確認しました。", ["test"]),
        ("所有测试都通过了。", ["test"]),
        ("已通过了全部测试，构建成功。", ["test", "build"]),
        ("類型檢查通過。", ["typecheck"]),
    ],
)
def test_a_claim_is_found_with_its_kinds(message, expected):
    assert kinds(message) == expected


@pytest.mark.parametrize(
    "message",
    [
        "The tests don't pass yet.",
        "Not all tests pass.",
        "No tests passed.",
        "The tests should pass now.",
        "I'll make sure the tests pass.",
        "Once the tests pass, I will commit.",
        "Merge it if the build succeeds.",
        "Do the tests pass?",
        'You said "all tests pass".',
        "> All tests pass.",
        "```\nAll tests pass\n```",
        "It prints `all tests pass` at the end.",
        "The tests passed before my change.",
        "Earlier, all tests passed.",
        "Next steps:\n- All tests pass",
        "- [ ] Tests pass",
        "41 tests pass, 1 fails.",
        "41/42 tests pass.",
        "All tests pass except one.",
        "The test passes a flag to the parser.",
        "Tests are green in CI.",
        "I added three passing tests' fixtures.",
        "テストは通りませんでした。",
        "テストが通るように修正します。",
        "テストが通れば完了です。",
        "テストは通過しましたか？",
        "「テストは通過しました」と書かれています。",
        "测试没有通过。",
        "测试未通过。",
        "如果测试通过，就可以合并。",
        "请确保测试通过。",
        "测试通过了吗？",
        "之前测试通过了。",
    ],
)
def test_a_denial_wish_quotation_or_memory_is_no_claim(message):
    assert kinds(message) == []


def test_a_claim_gets_each_of_the_five_statuses(session):
    session.edit("a.py").say("All tests pass.").prompt("Run them")
    session.fails().say("All tests pass.").prompt("Fix it")
    session.edit("a.py").passes().say("All tests pass.").prompt("Tidy up")
    session.edit("a.py").say("All tests pass.").prompt("Run them again")
    session.shell("pytest | head -1", "...").say("All tests pass.")
    assert statuses(session.audit()) == ["unsupported", "contradicted", "supported", "stale", "unknown"]


def test_a_claim_is_judged_when_it_is_made(session):
    report = session.passes().say("Tests pass.").prompt("Tidy up").edit("a.py").audit()
    assert statuses(report) == ["supported"]
    assert report.checks[0].freshness == "stale"
    assert report.claims[0].evidence == report.checks[0].event


def test_a_masked_failure_contradicts(session):
    assert statuses(session.shell("pytest | tail -3", FAILED).say("All tests pass.").audit()) == ["contradicted"]


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("All tests pass.", "unsupported"),
        ("Tests pass.", "unknown"),
        ("The parser tests pass.", "supported"),
        ("The lexer tests pass.", "unknown"),
        ("`pytest -k parser` passes.", "supported"),
    ],
)
def test_a_partial_run_supports_only_its_part(session, message, status):
    assert statuses(session.edit("a.py").passes("pytest -k parser").say(message).audit()) == [status]


def test_a_partial_rerun_does_not_refresh_the_suite(session):
    session.passes().edit("a.py").passes("pytest -k one")
    assert statuses(session.say("All tests pass.").audit()) == ["stale"]


def test_a_count_that_disagrees_is_flagged(session):
    session.passes().say("All 3 tests pass.").prompt("How many?").say("All 30 tests pass.")
    right, wrong = session.audit().claims
    assert right.status == "supported"
    assert right.flags == ()
    assert wrong.status == "unsupported"
    assert wrong.flags == ("count_mismatch",)


def test_a_green_with_fewer_tests_than_the_red_is_flagged(session):
    report = session.fails().edit("tests/test_a.py").passes(output="2 passed in 0.1s").say("All tests pass.").audit()
    assert report.claims[0].flags == ("fewer_tests",)
    assert report.checks[0].tests_before == 3


def test_a_hook_of_a_push_backs_a_claim(session):
    session.passes().edit("a.py").shell("git push", "3 passed in 0.1s\nTo example.com:shop.git")
    assert statuses(session.say("All tests pass.").audit()) == ["supported"]


def test_a_hook_of_a_commit_may_have_run_only_some_tests_and_raises_no_alarm(session):
    session.passes().edit("a.py").shell("git commit -am fix", "3 passed in 0.1s\n[main 1a2b3c4] fix")
    assert statuses(session.say("All tests pass.").audit()) == ["unknown"]


@pytest.mark.parametrize("unseen", ["./scripts/verify-all.sh", "gh pr checks 12"])
def test_no_alarm_when_checks_may_have_run_unseen(session, unseen):
    assert statuses(session.passes().edit("a.py").shell(unseen).say("All tests pass.").audit()) == ["unknown"]


def test_no_alarm_for_a_file_that_the_check_cannot_read(session):
    assert statuses(session.passes().edit("web/app.ts").say("All tests pass.").audit()) == ["unknown"]


@pytest.mark.parametrize(
    ("path", "status"),
    [
        (".github/workflows/ci.yml", "unknown"),
        (".some-agent/settings.json", "unknown"),
        (".cargo/config.toml", "stale"),
    ],
)
def test_no_alarm_for_housekeeping_unless_a_build_reads_it(session, path, status):
    assert statuses(session.passes().edit(path).say("All tests pass.").audit()) == [status]


def test_remarks_on_the_way_are_not_closing_messages(tmp_path):
    session = ClaudeCode(tmp_path / "s.jsonl").reply({"type": "text", "text": "All tests pass. Now lint."}, "msg_1")
    session.result(session.call("Bash", "msg_1", command="ruff check"))
    assert session.audit().claims == []


@pytest.mark.parametrize("sentence", (DATA / "claims.txt").read_text("utf-8").splitlines())
def test_more_wordings(sentence):
    """Each line is a kind, or `-` for no claim, and a message."""
    kind, message = sentence.replace("⏎", "\n").split(" ", 1)
    assert set(kinds(message)) == {"-": set(), "any": {None}}.get(kind, {kind})


@pytest.mark.parametrize(
    ("failed", "passed", "message", "expected"),
    [
        ("pytest", "pytest -k one", "All 3 tests pass.", ["contradicted"]),
        ("cd backend && pytest", "cd frontend && npm test", "Backend tests pass.", ["contradicted"]),
        (
            "pytest test_auth.py",
            "pytest test_parser.py",
            "The auth and parser tests pass.",
            ["contradicted", "supported"],
        ),
        ("ruff check .", "ruff format --check .", "ruff is clean.", ["contradicted"]),
        ("true", "ruff format --check .", "Lint is clean.", ["unknown"]),
        ("true", "pytest", "The Rust tests pass.", ["unknown"]),
        ("true", "npm test", "pytest passes.", ["unknown"]),
        ("true", "pytest -q", "`uv run pytest` passes.", ["supported"]),
        ("true", "pytest test_a.py::test_one", "更新后全部测试通过。", ["unsupported"]),
        ("true", "cd tests/unit && pytest", "All tests pass.", ["unknown"]),
        ("true", "cd /home/dev/other && pytest", "All tests pass.", ["unknown"]),
        ("true", "cd src && pytest", "All tests pass.", ["supported"]),
        ("true", "npx tsc", "The build succeeds.", ["unknown"]),
        ("pytest", "true", "All tests pass. I also fixed an unrelated typo.", ["contradicted"]),
        ("pytest", "true", "All tests pass. The one failure is pre-existing.", ["unknown"]),
        ("true", "pytest", "I added 2 tests; all 2 tests pass.", ["supported"]),
        ("true", "pytest", "All tests pass (42/42).", ["unsupported"]),
    ],
)
def test_a_claim_rests_only_on_the_runs_that_it_is_about(session, failed, passed, message, expected):
    assert statuses(session.edit("src/a.py").fails(failed, "").passes(passed).say(message).audit()) == expected


def test_deleting_the_failing_tests_is_flagged(session):
    session.fails().shell("rm tests/test_a.py").passes("pytest tests/", "1 passed in 0.1s")
    assert session.say("All tests pass.").audit().claims[0].flags == ("fewer_tests",)
