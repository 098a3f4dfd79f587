"""`why` says where a failure came from, and what has changed since the test passed."""

import pytest
from support.hooked import Agent, shell, tick

from stillgreen.core.history import recording

pytestmark = pytest.mark.sessions

BREAK_ADD = "sed -i 's/a + b/a - b/' calc.py && git commit -qam broken"
FLAKY_TEST = """
from pathlib import Path


def test_luck():
    mark = Path("{mark}")
    was_there = mark.exists()
    mark.touch()
    assert was_there
"""


def test_a_regression_is_new_and_names_the_edit(broken, run):
    (failure,) = run("why", "--json").json["failures"]
    assert (failure["test"], failure["origin"], failure["changed"]) == ("test_money.py::test_tax", "new", ["money.py"])
    text = run("why").stdout
    assert "assert 600 == 4" in text
    assert "New: last passed in `pytest -q`" in text
    assert "money.py  edited by this session" in text


def test_the_brief_has_it_in_a_line(broken):
    assert "test_tax: new since your edit to money.py: assert 600 == 4" in broken.start("compact")


def test_the_diff_starts_at_an_uncommitted_pass_and_git_can_reverse_it(worker, shop, run):
    worker.edit("money.py", "cents + 1", "1 + cents")
    worker.run("pytest -q")
    when_green = (shop / "money.py").read_text()
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("pytest -q")

    printed = run("why", "--diff").stdout
    assert "-    return cents * 2 // 100\n+    return cents * 3\n" in printed
    assert "+    return 1 + cents" not in printed
    (shop.parent / "why.diff").write_text(printed)
    assert shell("git apply --reverse ../why.diff").returncode == 0
    assert (shop / "money.py").read_text() == when_green


def test_the_diff_is_redacted(worker, run):
    worker.run("pytest -q")
    worker.edit("money.py", "* 2 // 100", '* 3\n\n\nAPI_KEY = "a9f3k2m8q7z1x5c4"')
    worker.run("pytest -q")
    diff = run("why", "--diff", "--json").json["diff"]
    assert "API_KEY" in diff
    assert "a9f3k2m8q7z1x5c4" not in diff


def test_a_file_whose_content_was_not_kept_is_named_and_not_guessed(shop, configure, agent, run):
    configure("copies = false")
    agent.run("pytest -q")
    agent.edit("money.py", "* 2 // 100", "* 3")
    agent.run("pytest -q")
    result = run("why", "--diff", "--json").json
    assert (result["diff"], result["not_in_diff"]) == ("", ["money.py"])


def test_each_change_is_put_down_to_its_author(worker, run):
    worker.run("pytest -q")
    shell("echo 'RATE = 3' >> calc.py")
    other = Agent("two")
    other.start("startup")
    other.run("sed -i 's|\\* 2 // 100|* 3|' money.py")
    worker.run("pytest -q")
    text = run("why").stdout
    assert "calc.py  edited outside any agent's call" in text
    assert "money.py  edited by claude-code session two, with `sed -i" in text


def test_failures_can_be_picked_by_kind_or_by_name(broken, run):
    assert len(run("why", "test", "--json").json["failures"]) == 1
    assert len(run("why", "tax", "--json").json["failures"]) == 1
    assert run("why", "lint").stdout == "No failure matches 'lint'.\n"


def test_with_no_earlier_run_the_origin_is_unknown(worker, origins):
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("pytest -q")
    assert origins() == {"test_tax": "unknown"}


@pytest.mark.parametrize(
    ("commands", "origin"),
    [
        (["git stash", "pytest -q", "git stash pop"], "new"),
        (["git stash && pytest -q; git stash pop"], "new"),
    ],
)
def test_a_pass_on_a_stash_shows_that_a_failure_is_new(worker, origins, run, commands, origin):
    worker.edit("money.py", "* 2 // 100", "* 3")
    for command in ["pytest -q", *commands]:
        worker.run(command)
    assert origins() == {"test_tax": origin}
    run("status", "--require", "test", status=1)


@pytest.mark.parametrize(
    "commands", [["git stash", "pytest -q", "git stash pop"], ["git stash && pytest -q; git stash pop"]]
)
def test_a_failure_on_a_stash_shows_that_it_is_pre_existing(shop, origins, commands):
    shell(BREAK_ADD)
    agent = Agent()
    agent.start("startup")
    agent.edit("money.py", "cents + 1", "1 + cents")
    for command in ["pytest -q", *commands]:
        agent.run(command)
    assert origins() == {"test_add": "pre-existing"}


def test_a_test_that_fails_and_passes_on_the_same_files_is_flaky(shop, origins, tmp_path):
    (shop / "test_luck.py").write_text(FLAKY_TEST.format(mark=tmp_path / "mark"))
    agent = Agent()
    agent.start("startup")
    agent.run("pytest -q")
    agent.run("pytest -q")
    assert origins() == {"test_luck": "flaky"}


def test_an_install_between_a_failure_and_a_pass_is_a_fix(shop, origins, tmp_path):
    (shop / "test_luck.py").write_text(FLAKY_TEST.format(mark=tmp_path / "mark"))
    agent = Agent()
    agent.start("startup")
    agent.run("pytest -q")
    agent.run("pip install luck", instead="true")
    agent.run("pytest -q")
    assert origins() == {}


def test_coming_back_to_a_green_branch_is_green(worker, run, origins):
    worker.run("pytest -q")
    worker.run("git checkout -qb risky")
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("git commit -qam risky")
    worker.run("pytest -q")
    worker.run("git checkout -q main")
    assert run("status", "--require", "test", "--json").json["blockers"] == []
    assert origins() == {}

    worker.run("git checkout -q risky")
    run("status", "--require", "test", status=1)
    assert origins() == {"test_tax": "new"}


def test_a_pass_that_has_been_pruned_is_not_guessed_at(worker, run, monkeypatch):
    monkeypatch.setattr(recording, "MAX_EDITS", 10)
    worker.run("pytest -q")
    worker.edit("money.py", "* 2 // 100", "* 3")
    worker.run("touch file_{1..12}.py")
    worker.run("pytest -q")
    (failure,) = run("why", "--json").json["failures"]
    assert (failure["origin"], failure["changed"]) == ("unknown", [])


def test_a_linters_failure_is_explained_as_a_whole(worker, run):
    worker.run("ruff check --no-cache --select F821 .")
    worker.edit("calc.py", "a + b", "a + c")
    worker.run("ruff check --no-cache --select F821 .")
    tick()
    (failure,) = run("why", "lint", "--json").json["failures"]
    assert (failure["origin"], failure["changed"]) == ("new", ["calc.py"])
