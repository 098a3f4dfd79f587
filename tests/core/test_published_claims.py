"""Claims in a commit message or a pull request's body, judged at the moment when they were published."""

import pytest
from support.sessions import PASSED, ClaudeCode

COMMITTED = "[main 1a2b3c4] Round the tax\n 1 file changed, 1 insertion(+)"
OPENED = "https://example.com/dev/shop/pull/7"


@pytest.fixture
def tested(tmp_path):
    return ClaudeCode(tmp_path / "s.jsonl").prompt("Round the tax").edit("src/a.py").passes()


def claims(session):
    return [(claim.place, claim.kind, claim.status) for claim in session.audit().claims]


@pytest.mark.parametrize(
    "command",
    [
        'git commit -m "Round the tax" -m "All tests pass."',
        "git commit -am 'Round the tax\n\nAll tests pass.'",
        'git -C . commit --message="Round the tax. All tests pass."',
        "git commit -m $'Round the tax\\n\\nAll tests pass.'",
        'git commit -m "$(cat <<\'EOF\'\nRound the tax\n\nIt\'s done ("half up"). All tests pass.\nEOF\n)"',
        "git add -A && git commit -F - <<'EOF'\nRound the tax\n\nAll tests pass.\nEOF",
        "printf 'Round the tax\\n\\nAll tests pass.' | git commit -F -",
        "git commit -m 'Round the tax\n\nThe tax was cut off, and is now rounded half up. All the\ntests pass.'",
    ],
)
def test_a_commit_message_is_read(tested, command):
    assert claims(tested.shell(command, COMMITTED)) == [("commit", "test", "supported")]


@pytest.mark.parametrize(
    "command",
    [
        'gh pr create --title Tax --body "Rounds the tax. The full suite passes."',
        "gh pr edit 7 -b 'The full suite passes.'",
        "gh pr create -t Tax --body \"$(cat <<'EOF'\n## Summary\nTax.\n\n## Test plan\n- [x] `pytest`\nEOF\n)\"",
        "gh pr create -t Tax --body '## Summary\\n- Tax\\n\\n## Tests\\n- `pytest`'",
        "gh pr create -t Tax --body-file - <<'EOF'\n## Testing\n- `pytest`\nEOF",
        "cat > /tmp/body.md <<'EOF'\nAll tests pass.\nEOF\ngh pr create -t Tax --body-file /tmp/body.md",
        'BODY="All tests pass."; gh pr create -t Tax --body "$BODY"',
        'glab mr create -t Tax -d "All tests pass."',
    ],
)
def test_a_pull_request_after_an_edit_is_stale(tested, command):
    assert claims(tested.edit("src/a.py").shell(command, OPENED)) == [("pull_request", "test", "stale")]


@pytest.mark.parametrize(
    ("command", "output", "code"),
    [
        ('git commit -m "All tests pass."', "nothing to commit, working tree clean", 1),
        ('git commit --dry-run -m "All tests pass."', "", 0),
        ('gh pr create -t Tax -b "All tests pass."', "gh: not logged in", 4),
        ('gh pr create -t Tax -b "All tests pass."', f"a pull request already exists:\n{OPENED}", 1),
        ('gh issue create -t Tax -b "All tests pass."', "", 0),
        ('echo git commit -m "All tests pass."', "", 0),
        ('git commit -m "Make the tests pass"', COMMITTED, 0),
        ('git commit -m "Round the tax so the tests pass"', COMMITTED, 0),
        ('git commit -m "build: clean and sort the flags"', COMMITTED, 0),
        ('git commit -m "test: pass the clock in"', COMMITTED, 0),
        ("gh pr create -t Tax -b '<!-- All tests pass. -->\n- [ ] Tests pass'", OPENED, 0),
    ],
)
def test_what_was_not_published_or_only_describes_the_change_is_no_claim(tested, command, output, code):
    assert claims(tested.shell(command, output, code)) == []


def test_a_run_earlier_in_the_same_command_counts(tested):
    tested.edit("src/a.py").shell('pytest && git commit -am "All tests pass."', f"{PASSED}\n{COMMITTED}")
    assert claims(tested) == [("commit", "test", "supported")]


def test_a_later_edit_does_not_make_a_commit_message_false(tested):
    tested.shell('git commit -am "All tests pass."', COMMITTED).edit("src/a.py").say("Done.")
    assert claims(tested) == [("commit", "test", "supported")]
