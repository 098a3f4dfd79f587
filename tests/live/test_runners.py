"""A kind of check is green only when each of its runners is."""

import re
import shlex

import pytest
from support.hooked import Agent, shell
from support.sessions import statuses

pytestmark = pytest.mark.usefixtures("fixed")
PYTEST = "echo '1 passed in 0.01s'"
NODE_OUTPUT = "# tests 1\n# pass 1\n# fail 0\n"
NODE = f"printf '{NODE_OUTPUT}'"
OUTPUTS = {
    "pytest": PYTEST,
    "node": NODE,
    "mypy": "echo 'Success: no issues found in 1 source file'",
    "ruff": "echo 'All checks passed!'",
    "python": r"printf 'Ran 1 test in 0.001s\n\nOK\n'",
    "make": PYTEST,
}


def passes(agent, command):
    agent.run(command, instead=OUTPUTS.get(command.split("&& ")[-1].split()[0], "true"))


def unmet(run, kind="test"):
    return run("status", "--json").json["unmet"][kind]


@pytest.mark.parametrize(
    ("kind", "first", "file", "second"),
    [
        ("test", "pytest -q", "calc.py", "node --test"),
        ("test", "make test", "calc.py", "node --test"),
        ("test", "node --test", "a.js", "make test"),
        ("test", "cd web && node --test", "web/a.js", "pytest -q"),
        ("typecheck", "tsc", "a.ts", "mypy ."),
        ("lint", "ruff check .", "calc.py", "actionlint"),
    ],
)
def test_one_runner_does_not_speak_for_another(agent, run, kind, first, file, second):
    shell("mkdir web; touch web/a.js")
    agent.prompt("Add a feature.")
    passes(agent, first)
    agent.run(f"echo broken >> {file}")
    passes(agent, second)
    assert f"Otherwise run `{first}`" in run("status", "--require", kind, status=1).output
    assert f"{kind} stale" in run("status", "--line").output
    warning = agent.say("All checks pass.")["systemMessage"]
    assert f"Run `{first}`" in warning
    assert run("status", "--json").json["task_status"] == "in_progress"
    passes(agent, first)
    run("status", "--require", kind)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("pytest -q", "make test"),
        ("make test", "pytest -q"),
        ("pytest -Werror", "pytest -q"),
        ("uv run -p 3.9 pytest", "pytest -q"),
        ("cd web && pytest", "pytest -q"),
        ("node --test a.test.js", "pytest -q"),
    ],
)
def test_what_is_no_second_runner(agent, run, first, second):
    shell("mkdir web; touch web/a.js")
    passes(agent, first)
    shell("echo '# x' >> calc.py")
    passes(agent, second)
    assert unmet(run) == ""


def test_a_task_is_all_that_it_was_seen_to_run_and_no_more(agent, run):
    both = r"printf '> app@1.0.0 lint\n> eslint . && oxlint\n'"
    agent.run("npm run lint", instead=both)
    passes(agent, "biome lint")
    shell("echo x > a.js")
    passes(agent, "eslint .")
    passes(agent, "biome lint")
    assert "run `npm run lint`" in unmet(run, "lint")
    passes(agent, "oxlint")
    assert unmet(run, "lint") == ""
    shell("echo y > a.js")
    agent.run("npm run lint", instead=both)
    assert "run `biome lint`" in unmet(run, "lint")


def test_a_task_that_starts_a_script_may_run_more_than_was_seen(agent, run):
    banners = r"printf '[lint:go] $ ./scripts/lint\n[lint:sh] $ shellcheck scripts/a.sh\n'"
    passes(agent, "go vet ./...")
    shell("echo x > a.go")
    agent.run("mise run lint", instead=banners)
    assert unmet(run, "lint") == ""
    shell("echo y > a.go")
    passes(agent, "shellcheck")
    assert "run `mise run lint`" in unmet(run, "lint")


def test_a_task_is_not_complete_over_another_runners_stale_pass(agent, run):
    run("task", "start", "Go", "--step", "Mend it :: test")
    passes(agent, "pytest -q")
    run("task", "checkpoint", "Done.")
    shell("echo broken >> calc.py")
    passes(agent, "node --test")
    assert "Otherwise run `pytest -q`" in run("task", "complete", status=1).stderr
    passes(agent, "pytest -q")
    run("task", "complete")


def test_a_missing_program_is_no_runner_but_does_not_erase_one(agent, run):
    missing = "echo 'bash: {}: command not found'; exit 127"
    agent.run("jest", instead=missing.format("jest"))
    passes(agent, "pytest -q")
    assert unmet(run) == ""
    shell("echo '# x' >> calc.py")
    agent.run("pytest -q", instead=missing.format("pytest"))
    passes(agent, "node --test")
    assert "run `pytest -q`" in unmet(run)


@pytest.mark.parametrize("tried", ["python -m unittest", "cd 'my web' && node --test"])
def test_a_runner_that_was_dropped_is_cleared_as_the_message_says_until_it_runs_again(agent, run, tried):
    shell("mkdir 'my web'; touch 'my web/a.js'")
    for _ in range(2):
        passes(agent, tried)
        shell("echo '# x' >> calc.py")
        passes(agent, "pytest -q")
        run(*shlex.split(re.search(r"`stillgreen (dismiss .*?)`", unmet(run))[1]))
        assert unmet(run) == ""
        assert ": unused" in run("history").output


def test_a_run_with_a_gate_switched_off_does_not_stand_for_the_plain_one(agent, run):
    passes(agent, "pytest -q")
    shell("echo '# x' >> calc.py")
    passes(agent, "pytest -q --no-cov")
    assert "run `pytest -q`" in unmet(run)
    run("dismiss", "pytest", "--reason", "coverage is left to CI")
    assert unmet(run) == ""


def test_dropping_the_only_runner_proves_nothing(agent, run):
    passes(agent, "pytest -q")
    shell("echo '# x' >> calc.py")
    run("dismiss", "pytest", "--reason", "unused")
    assert "calc.py changed" in unmet(run)
    assert "`pytest`" in run("dismiss", "jest", "--reason", "unused", status=2).output


@pytest.mark.parametrize("has_passed", [False, True])
def test_dismissing_a_failure_drops_only_a_runner_that_never_passed(agent, run, has_passed):
    if has_passed:
        passes(agent, "node --test")
    agent.run("node --test", instead=r"printf '# tests 1\n# pass 0\n# fail 1\n'; exit 1")
    passes(agent, "pytest -q")
    run("dismiss", "--reason", "only tried")
    assert bool(unmet(run)) == has_passed


@pytest.mark.parametrize(
    ("file", "second", "claim", "status"),
    [
        ("a.py", "node --test", "All tests pass.", "stale"),
        ("a.py", "node --test", "The JavaScript tests pass.", "supported"),
        ("a.py", "jest", "Jest passes.", "supported"),
        ("a.js", "node --test", "All tests pass.", "supported"),
        ("a.py", "python -m unittest", "All tests pass.", "unknown"),
    ],
)
def test_a_claim_over_another_runners_stale_pass(session, file, second, claim, status):
    outputs = {"node --test": NODE_OUTPUT, "jest": "Tests:       1 passed, 1 total"}
    output = outputs.get(second, "Ran 1 test in 0.001s\n\nOK")
    report = session.prompt("Fix it.").passes().edit(file).passes(second, output).say(claim).audit()
    assert statuses(report) == [status]


def test_a_linter_on_one_folder_does_not_stand_for_its_stale_run_on_all(agent, run):
    passes(agent, "ruff check .")
    agent.edit("calc.py", "a + b", "b + a")
    passes(agent, "ruff check src/auth")
    assert "`ruff check .` passed, but calc.py changed" in unmet(run, "lint")
    passes(agent, "ruff check .")
    assert unmet(run, "lint") == ""


def test_a_variant_does_not_stand_for_a_stale_plain_pass(agent, run):
    passes(agent, "pytest -q")
    agent.edit("calc.py", "a + b", "b + a")
    agent.run("MODE=fake pytest -q", instead=PYTEST)
    assert "`pytest -q` passed, but calc.py changed" in unmet(run)
    passes(agent, "pytest -q")
    agent.edit("calc.py", "b + a", "b + a + 0")
    passes(agent, "pytest -q")
    assert unmet(run) == ""


def test_a_new_session_does_not_make_a_run_in_a_subfolder_whole(agent, project, run):
    (project / "a").mkdir()
    (project / "a" / "one.py").write_text("")
    agent.edit("calc.py", "a + b", "a * b")
    passes(agent, "cd a && ruff check")
    assert unmet(run, "lint")
    Agent("two").prompt("Look around.")
    assert unmet(run, "lint")


def test_a_file_that_a_check_once_wrote_is_an_input_when_it_is_edited(agent, project, run):
    agent.run("ruff check > base.txt", instead="echo old > base.txt")
    passes(agent, "pytest -q")
    agent.edit("base.txt", "old", "new")
    assert "base.txt changed" in unmet(run)


def test_an_ignored_environment_file_is_not_missing_from_a_commit(agent, project, run):
    (project / ".env").write_text("MODE=dev\n")
    passes(agent, "pytest -q")
    run("status", "--require", "test", "--commit", "HEAD")
    assert run("report", "--json").json["not_added"] == []
