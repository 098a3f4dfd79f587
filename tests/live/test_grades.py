"""In a watched worktree, a change is graded from the files themselves, whoever made it."""

import json
import subprocess
import sys

import pytest
from support.hooked import shell

from stillgreen.core.checks.materiality import weigh_changes
from stillgreen.sources import worktrees

pytestmark = [pytest.mark.sessions, pytest.mark.usefixtures("fixed")]
PASS = "echo '1 passed in 0.01s'"
COMMENT = "sed -i '1i # Sums.' calc.py"
BREAK = "sed -i 's/a + b/a * b/' calc.py"


@pytest.fixture
def cosmetic(run):
    """A function that lists the kinds of check which are stale for cosmetic changes alone."""

    def kinds():
        checks = run("status", "--json").json["checks"]
        assert {check["freshness"] for check in checks} == {"stale"}
        return [check["kind"] for check in checks if check["only_cosmetic"]]

    return kinds


@pytest.mark.parametrize("by_agent", [True, False])
@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (COMMENT, ["test"]),
        ("{ echo '# Sums.'; cat calc.py; } > ../new && mv ../new calc.py", ["test"]),  # as an editor saves
        ("sed -i 's/a + b/(a+b)/' calc.py", ["test"]),
        (BREAK, []),
        (f"{COMMENT}; {BREAK}", []),
        (f"{COMMENT}; echo 'assert 0' >> test_calc.py", []),
        (f"{COMMENT}; chmod +x calc.py", []),
        ("echo '# Nothing yet.' > conftest.py", []),
        ("rm calc.py", []),
        (r"printf '# \xe9\n' >> calc.py", []),
    ],
)
def test_a_change_is_graded_whoever_made_it(agent, cosmetic, change, expected, by_agent):
    agent.run("pytest -q", instead=PASS)
    agent.run(change) if by_agent else shell(change)
    assert cosmetic() == expected


def test_it_is_the_net_change_that_is_graded(agent, cosmetic):
    agent.run("pytest -q", instead=PASS)
    agent.run(COMMENT)
    assert cosmetic() == ["test"]
    agent.run(BREAK)
    assert cosmetic() == []
    agent.run("sed -i 's/a [*] b/a + b/' calc.py")
    assert cosmetic() == ["test"]


def test_each_check_is_compared_with_what_it_ran_on(agent, cosmetic):
    agent.run("mypy .", instead="true")
    agent.run(BREAK)
    agent.run("pytest -q", instead=PASS)
    agent.run(COMMENT)
    assert cosmetic() == ["test"]


def test_a_directive_is_material_only_to_its_own_kind_of_check(agent, cosmetic):
    agent.run("mypy .", instead="true")
    agent.run("pytest -q", instead=PASS)
    agent.run("sed -i 's/a + b/a + b  # type: ignore/' calc.py")
    assert cosmetic() == ["test"]


def test_layout_by_hand_is_material_to_a_format_check(agent, cosmetic):
    agent.run("ruff format --check .", instead="true")
    agent.run("pytest -q", instead=PASS)
    agent.run("sed -i 's/a + b/a+b/' calc.py")
    assert cosmetic() == ["test"]


@pytest.mark.parametrize("commands", [["pytest -q", "ruff format ."], ["pytest -q && ruff format ."]])
def test_a_real_formatters_work_is_cosmetic(project, agent, cosmetic, commands):
    (project / "calc.py").write_text("def add( a,b ):\n  '''Add.  '''\n  return a+b\n")
    for command in commands:
        agent.run(command)
    assert cosmetic() == ["test"]
    shell(BREAK)
    assert cosmetic() == []


def test_a_formatter_does_not_hide_an_unseen_edit_just_before_it(project, agent, cosmetic):
    (project / "calc.py").write_text("def add(a, b):\n    return (a + b) * 1\n")
    agent.run("pytest -q", instead=PASS)
    (project / "calc.py").write_text("def add(a, b):\n    return a+b*1\n")
    agent.run("ruff format .")
    assert cosmetic() == []


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\r\n"), ("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_a_file_is_graded_however_it_is_saved(project, agent, cosmetic, encoding, newline):
    def save(text):
        (project / "calc.py").write_text(text, encoding=encoding, newline=newline)

    save("name = 'é'\n")
    agent.run("pytest -q", instead=PASS)
    save("# Named.\nname = 'é'\n")
    assert cosmetic() == ["test"]
    save("# Named.\nname = 'è'\n")
    assert cosmetic() == []


def test_a_cosmetic_change_proves_nothing(agent, run):
    agent.run("pytest -q", instead=PASS)
    agent.run(COMMENT)
    run("status", "--require", "test", status=1)
    assert "calc.py changed; only comments or layout" in run("status").output


@pytest.mark.parametrize(("message", "is_graded"), [("All tests pass.", True), ("Which name do you prefer?", False)])
def test_a_closing_message_has_changes_graded_only_if_it_claims_something(project, agent, message, is_graded):
    agent.run("pytest -q", instead=PASS)
    agent.run(COMMENT)
    agent.say(message)
    state = worktrees.current(str(project)).state
    (check,) = state.worktree.checks.values()
    assert weigh_changes(state, check).is_only_cosmetic == is_graded


@pytest.mark.parametrize(("change", "needs_lexer"), [("true", False), (BREAK, False), (COMMENT, True)])
def test_pygments_is_loaded_only_for_a_claim_in_doubt(agent, change, needs_lexer):
    agent.run("pytest -q", instead=PASS)
    agent.run(change)
    script = "import json, sys; from stillgreen import hook; hook.handle('claude-code', json.loads(sys.argv[1]))"
    payload = json.dumps(agent.payload("Stop", last_assistant_message="All tests pass."))
    loaded = subprocess.check_output([sys.executable, "-c", script + "; print(*sys.modules)", payload], text=True)
    assert ("pygments" in loaded.split()) == needs_lexer
