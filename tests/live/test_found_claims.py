"""Claims are found in a watched worktree, with real git and real pytest."""

import pytest

pytestmark = pytest.mark.usefixtures("fixed")

COMMIT = "git add -A && git -c user.name=dev -c user.email=dev@example.com commit --allow-empty -m 'All tests pass.'"


@pytest.mark.parametrize(("between", "status"), [("true", "supported"), ("sed -i 's/a + b/a - b/' calc.py", "stale")])
def test_a_commit_message_is_held_against_the_files(agent, run, between, status):
    agent.run("pytest")
    agent.run(between)
    agent.run(COMMIT)
    claims = run("status", "--json").json["claims"]
    assert [(claim["place"], claim["status"]) for claim in claims] == [("commit", status)]


def test_a_listed_command_is_planned_at_the_end_of_a_turn(agent, run):
    agent.run("pytest -q")
    agent.say("Verified with:\n- `pytest -q`\n- `git diff --check`")
    claims = run("status", "--json").json["claims"]
    assert [(claim["kind"], claim["status"]) for claim in claims] == [("test", "supported")]
