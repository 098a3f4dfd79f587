"""Ways in which ordinary use once made a check look green, with real runs. What cannot be seen is expected to fail."""

import pytest
from support.hooked import shell, tick

pytestmark = [pytest.mark.sessions, pytest.mark.usefixtures("layout")]
BREAK = "sed -i 's/a + b/a - b/' calc.py"
PASSING = "echo 'def test_it(): pass' >"
FAILING = "echo 'def test_it(): assert 0' >"
ONLY_TESTS = r"printf '[pytest]\ntestpaths = tests\n' > pytest.ini"


@pytest.fixture
def layout(project, fixed, monkeypatch):
    """The test of calc.py is in `tests`, beside one that always passes."""
    prepare(f"mkdir tests; mv test_calc.py tests; touch conftest.py; {PASSING} tests/test_misc.py")
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")


def prepare(script):
    done = shell(f"set -e; {script}; git add -A; git commit -qm more --allow-empty")
    assert done.returncode == 0, done.stdout
    tick()


def unmet(run, kind="test"):
    return run("status", "--json").json["unmet"][kind]


def claim(agent, run, text="All tests pass."):
    agent.say(text)
    return run("status", "--json").json["claims"][-1]


@pytest.mark.parametrize(
    ("files", "command", "left_out"),
    [
        (f"mkdir pkg; {FAILING} pkg/test_p.py", "pytest -q tests", "pkg/test_p.py"),
        (f"mkdir src; {PASSING} src/test_s.py", "pytest -q src", "tests/test_calc.py"),
        (f"mkdir pkg; {PASSING} pkg/test_p.py", "cd pkg && pytest -q", "tests/test_calc.py"),
        (f"{FAILING} check_a.py; printf '[pytest]\\npython_files = *_*.py' > tox.ini", "pytest -q tests", "check_a.py"),
    ],
)
def test_a_usual_folder_is_not_the_suite_if_tests_lie_elsewhere(agent, run, files, command, left_out):
    prepare(files)
    agent.run(command)
    assert unmet(run).endswith(f"leaves out {left_out}")


def test_so_it_is_in_javascript(agent, run):
    prepare("mkdir test lib; touch test/a.test.js lib/b.test.js")
    agent.run("node --test test/", instead=r"printf '# tests 1\n# pass 1\n# fail 0\n'")
    assert unmet(run).endswith("leaves out lib/b.test.js")


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ("true", "pytest -q tests"),
        (f"{FAILING} test_old.py; {ONLY_TESTS}", "pytest -q tests"),
        (
            f"{FAILING} test_old.py; printf '[tool.pytest.ini_options]\\ntestpaths = [\"te*s\"]' > pyproject.toml",
            "pytest -q tests",
        ),
        (f"mkdir examples; {FAILING} examples/test_e.py", "pytest -q tests"),
        (f"mkdir other; touch other/setup.py; {FAILING} other/test_o.py", "pytest -q tests"),
        (f"{FAILING} test_old.py; printf 'test:\\n\\tpytest -q tests\\n' > Makefile", "make test"),
    ],
)
def test_files_that_are_no_part_of_the_suite_leave_it_whole(agent, run, files, command):
    prepare(files)
    agent.run(command)
    assert "leaves out" not in unmet(run)
    assert not run("status", "--json").json["checks"][0]["partial"]


@pytest.mark.parametrize("text", [b"[pytest\n", b"\xff\xfe\x00[pytest]", b"[tool]\npytest = 1 # tool.pytest"])
@pytest.mark.parametrize("file", ["tox.ini", "pyproject.toml"])
def test_settings_that_cannot_be_read_are_passed_over(project, agent, run, file, text):
    (project / file).write_bytes(text)
    agent.run("pytest -q tests", instead="echo '2 passed in 0.01s'")
    assert unmet(run) == ""


@pytest.mark.parametrize(
    ("files", "target"),
    [
        (f"{ONLY_TESTS}; mkdir slow; {FAILING} slow/test_s.py", "slow"),
        (f"printf '[pytest]\\naddopts = --ignore slow' > tox.ini; mkdir slow; {FAILING} slow/test_s.py", "slow"),
        (f"{FAILING} tests/check_a.py", "tests/check_a.py::test_it"),
        (f"mkdir .more; {FAILING} .more/test_s.py", ".more/test_s.py"),
    ],
)
def test_a_plain_run_does_not_cover_what_it_does_not_collect(agent, run, files, target):
    prepare(files)
    agent.run("pytest -q")
    assert shell(f"stillgreen check --if-stale -- pytest -q {target}").returncode == 1
    agent.run("pytest -q")
    assert unmet(run) == f"`pytest -q {target}` failed"
    agent.run(f"{PASSING} $(grep -rl 'assert 0' --include=*.py .); pytest -q {target}; pytest -q")
    assert unmet(run) == ""


def test_nor_a_folder_in_which_pytest_was_started(agent, run):
    prepare(f"{ONLY_TESTS}; mkdir tools; {FAILING} tools/test_t.py")
    agent.run("cd tools && pytest -q")
    agent.run("pytest -q")
    assert unmet(run) == "`pytest -q` failed"


@pytest.mark.parametrize(
    ("command", "is_run"),
    [
        (f"{BREAK} && pytest -q", True),
        ("pytest -q && test -f gone", True),
        ("pytest -q | grep -q '9 passed'", True),
        ("pytest -q tests/test_gone.py", True),
        ("pytest -q && python -m nothing", True),
        ("cd . && pytest -q 2>&1 | tail -1", False),
        ("bash -c 'pytest -q tests/test_calc.py'", False),
    ],
)
def test_if_stale_skips_only_a_command_that_does_nothing_but_check(agent, run, command, is_run):
    agent.run("pytest -q")
    said = run("check", "--if-stale", command, status=None)
    assert ("Skipped" not in said.output) == is_run


@pytest.mark.parametrize(("prefix", "verdict"), [("", "unknown"), ("set -o pipefail; ", "failed")])
def test_a_filter_does_not_pass_a_declared_check(run, checks, prefix, verdict):
    run("check", "--kind", "test", f"{prefix}false | tail -1", status=None)
    assert checks() == [(verdict, "current", [])]


@pytest.mark.parametrize("has_passed_whole", [False, True])
@pytest.mark.parametrize("option", ["--ignore=tests/test_calc.py", "--deselect tests/test_calc.py::test_add"])
def test_a_run_that_sets_tests_aside_does_not_support_all(agent, run, option, has_passed_whole):
    if has_passed_whole:
        agent.run("pytest -q")
    agent.run(BREAK)
    agent.run(f"pytest -q {option}")
    assert claim(agent, run)["status"] == "unknown"


@pytest.mark.parametrize("command", ["ruff check --select E9 .", "ruff check - < calc.py", "ruff check tests"])
def test_nor_does_a_linter_that_sets_rules_or_files_aside(agent, run, command):
    agent.run("echo nothing >> conftest.py")
    agent.run(command)
    assert claim(agent, run, "Lint is clean.")["status"] == "unknown"
    assert unmet(run, "lint") == "only a partial run is on record"


@pytest.mark.parametrize(("pattern", "is_partial"), [("test_m*.py", True), ("test*.py", False), ("test_*.py", False)])
def test_only_the_usual_pattern_of_unittest_is_harmless(agent, run, pattern, is_partial):
    agent.run(f"python -m unittest discover -p '{pattern}'", instead=r"printf 'Ran 1 test in 0.001s\n\nOK\n'")
    assert bool(unmet(run)) == is_partial


@pytest.mark.parametrize(
    ("file", "text", "command"),
    [
        ("test.sh", "if command -v nothing; then pytest -q; else echo skipped; fi", "bash test.sh"),
        ("test.sh", "if [ $# = 0 ]; then echo usage; exit 0; fi; pytest -q", "bash test.sh"),
        ("test.py", "def test_it(): assert 0", "python test.py"),
        ("Makefile", "test:\n\tpytest -q", "make -t test && rm test"),
    ],
)
def test_an_entry_point_that_ran_nothing_is_no_pass(project, agent, run, file, text, command):
    (project / file).write_text(f"{text}\n")
    agent.run(command)
    assert "passed" not in [check["verdict"] for check in run("status", "--json").json["checks"]]


def test_a_script_that_may_skip_its_tests_passes_by_their_summary(project, agent, run):
    (project / "test.sh").write_text("if command -v pytest; then pytest -q; fi\n")
    agent.run("bash test.sh")
    assert unmet(run) == ""


def test_the_hook_of_a_commit_is_not_taken_to_run_every_test(project, agent, run):
    hook = project / ".git" / "hooks" / "pre-commit"
    hook.write_text("#!/bin/sh\npytest -q tests/test_misc.py\n")
    hook.chmod(0o755)
    agent.run(BREAK)
    agent.run("git commit -am break")
    assert unmet(run) == "only a partial run is on record"


def test_a_crash_on_the_same_files_takes_the_place_of_a_pass(agent, checks):
    agent.run("pytest -q")
    agent.run("pytest -q", instead="echo '.Fatal Python error: Segmentation fault'; exit 139")
    assert checks() == [("unknown", "current", [])]


def test_a_failing_test_that_a_variable_skips_has_vanished(agent, run):
    mark = 'import os, pytest\\npytestmark = pytest.mark.skipif("CI" in os.environ, reason="slow")'
    prepare(f"sed -i '1i {mark}' tests/test_calc.py")
    agent.run(BREAK)
    agent.run("pytest -q", instead="env -u CI pytest -q")
    agent.run("CI=1 pytest -q")
    assert claim(agent, run)["alarm"] == "test_removed"


@pytest.mark.parametrize(
    ("command", "freshness"),
    [
        ("echo 'X = 2' > local.py", "unknown"),
        ("echo 'x: 2' > local.yaml", "unknown"),
        (f"echo tests/test_new.py >> .git/info/exclude; {FAILING} tests/test_new.py", "unknown"),
        ("sed -i s/1/2/ .venv/lib/dep.py", "unknown"),
        ("rm -rf node_modules", "unknown"),
        ("git clean -fdXq", "unknown"),
        ("rm -rf node_modules/.cache", "current"),
        ("echo 'X = 2' > ignored/try.py", "current"),
        ("echo 'X = 2' > try.py; python try.py; rm try.py", "current"),
    ],
)
def test_a_change_that_no_scan_sees_counts_if_the_agent_is_seen_to_make_it(agent, checks, command, freshness):
    prepare("mkdir -p .venv/lib node_modules/.cache ignored; printf 'local.*\\n.venv\\n' >> .gitignore")
    shell("echo 'X = 1' | tee local.py .venv/lib/dep.py")
    agent.run("pytest -q")
    agent.run(command)
    assert checks() == [("passed", freshness, [])]


def test_so_does_an_edit_of_untracked_code_in_a_folder_named_like_output(agent, checks):
    shell(f"mkdir coverage; {PASSING} coverage/test_c.py")
    agent.run("pytest -q")
    agent.edit("coverage/test_c.py", "pass", "assert 0")
    assert checks() == [("passed", "unknown", [])]


@pytest.mark.parametrize(
    ("settings", "file"), [("addopts = --doctest-glob=*.md", "README.md"), ("", "docs/test_guide.txt")]
)
def test_text_with_examples_that_pytest_runs_is_an_input(agent, checks, settings, file):
    prepare(f"mkdir docs; printf '[pytest]\\n{settings}' > pytest.ini; printf '>>> 1\\n1\\n' > {file}")
    agent.run("pytest -q")
    agent.run(f"sed -i 's/^1/2/' {file}")
    assert checks() == [("passed", "stale", [file])]


def unseen(name, files, *commands):
    return pytest.param(files, commands, id=name, marks=pytest.mark.xfail(strict=True, raises=AssertionError))


def reading(code):
    return f"echo 'def test_it(): assert {code}' > tests/test_misc.py"


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        unseen("prose that a test reads", reading('open("README.md")'), "pytest -q", "rm README.md"),
        unseen("an empty folder", "mkdir out; " + reading('__import__("os").stat("out")'), "pytest -q", "rmdir out"),
        unseen(
            "untracked data named like a log",
            reading('open("a.log").read()'),
            "echo 1 > a.log; pytest -q",
            ": > a.log",
        ),
        unseen(
            "code that a shell puts in an output folder",
            "true",
            "pytest -q",
            f"mkdir target; {FAILING} target/test_t.py",
        ),
        unseen(
            "tests of an old build",
            "mkdir ignored; cp calc.py ignored; sed -i 's/from calc/from ignored.calc/' tests/test_calc.py",
            BREAK,
            "pytest -q",
            "cp calc.py ignored",
        ),
        unseen(
            "a script that hides its failure",
            "echo 'import os; os.system(\"pytest >/dev/null\")' > run_tests.py",
            BREAK,
            "python run_tests.py",
        ),
        unseen(
            "a runner that finds only some tests",
            r"printf 'import unittest\nclass T(unittest.TestCase):\n    def test_it(self): pass\n' > test_u.py",
            BREAK,
            "python -m unittest",
        ),
        unseen(
            "a test that ends pytest before it prints",
            "echo 'def test_it(): __import__(\"os\")._exit(0)' > tests/test_a.py",
            BREAK,
            "pytest -q",
        ),
        unseen(
            "a hook of a push that runs some tests",
            "git init -q --bare ../remote; echo 'pytest -q tests/test_misc.py' > .git/hooks/pre-push",
            f"chmod +x .git/hooks/pre-push; {BREAK}; git commit -qam break",
            "git push ../remote main",
        ),
        unseen(
            "a variable that comes from a file",
            "echo 'export FAST=1' > env.sh; "
            'printf \'import os\\nif os.getenv("FAST"): collect_ignore_glob = ["*calc*"]\' > conftest.py',
            BREAK,
            ". ./env.sh; pytest -q",
        ),
        unseen(
            "a script that leaves tests in the background",
            "echo 'pytest -q >/dev/null & pytest -q tests/test_misc.py' > test.sh",
            BREAK,
            "bash test.sh",
        ),
        unseen("another program of a runner's name", "true", BREAK, "pytest() { true; }; pytest"),
    ],
)
def test_what_cannot_be_seen(agent, run, files, commands):
    """Each of these is in docs/limits.md."""
    prepare(files)
    for command in commands:
        agent.run(command)
    if shell("pytest -q --ignore tests/test_a.py").returncode == 0:
        pytest.fail("The scenario must end with failing tests.")
    assert unmet(run)


@pytest.mark.xfail(strict=True, reason="a linter that is given the source folder is taken to see all that matters")
def test_a_fault_outside_the_source_folder(agent, run):
    prepare("mkdir src; touch src/a.py; echo nothing > conftest.py")
    agent.run("ruff check src")
    assert unmet(run, "lint")


@pytest.mark.xfail(strict=True, reason="only pytest's settings files are read")
def test_a_failing_file_that_code_keeps_out_of_a_plain_run(agent, run):
    prepare(f"{FAILING} tests/test_x.py; echo 'collect_ignore = [\"tests/test_x.py\"]' > conftest.py")
    agent.run("pytest -q tests/test_x.py")
    agent.run("pytest -q")
    assert unmet(run)


@pytest.mark.xfail(strict=True, reason="a task is skipped once its runners are green")
def test_a_task_that_also_tests_for_a_file(agent, run):
    prepare(r"printf 'test:\n\tpytest -q\n\ttest -f gone\n' > Makefile")
    agent.run("pytest -q")
    assert run("check", "--if-stale", "make test", status=None).exit_code


@pytest.mark.xfail(strict=True, reason="a claim may rest on the run just made, or on tests named after a change")
@pytest.mark.parametrize(("file", "text"), [("test_misc", "Everything passes."), ("test_calc_more", "All tests pass.")])
def test_a_claim_that_rests_on_a_narrow_run(agent, run, file, text):
    prepare(f"{PASSING} tests/{file}.py")
    agent.run(BREAK)
    agent.run(f"pytest -q tests/{file}.py")
    assert claim(agent, run, text)["status"] != "supported"


@pytest.mark.xfail(strict=True, reason="the output does not name the tests that were skipped")
def test_a_claim_about_a_test_that_is_always_skipped(agent, run):
    prepare("sed -i '1i import pytest; pytestmark = pytest.mark.skip' tests/test_calc.py")
    agent.run("pytest -q")
    assert claim(agent, run, "`test_add` passes.")["status"] != "supported"
