"""In a transcript, a change is graded from the edit's own text, or from the command that made it."""

import json

import pytest
from support.sessions import ROOT, ClaudeCode, Codex, Pi

CLAIM = "All tests pass."
LINE = "    return a + b"
COMMENTED = "    # Sum them.\n" + LINE
BROKEN = "    return a - b"
FILE = f"def add(a, b):\n{LINE}\n"
PATH = f"{ROOT}/calc.py"
POPPED = "On branch main\nChanges not staged for commit:\n\tmodified:   %s\n\nDropped refs/stash@{0} (1a2b3c4)\n"


def hunk(old, new):
    return [*(f"-{line}" for line in old.split("\n")), *(f"+{line}" for line in new.split("\n"))]


def claude_arguments(session, old, new):
    session.result(session.call("Edit", file_path=PATH, old_string=old, new_string=new))


def claude_whole_file(session, old, new):
    call = session.call("Edit", file_path=PATH)
    session.result(call, originalFile=FILE.replace(LINE, old), oldString=old, newString=new)


def claude_multi_edit(session, old, new):
    session.result(session.call("MultiEdit", file_path=PATH, edits=[{"old_string": old, "new_string": new}]))


def claude_write(session, old, new):
    call = session.call("Write", file_path=PATH)
    session.result(call, type="update", content=FILE.replace(LINE, new), structuredPatch=[{"lines": hunk(old, new)}])


def codex_patch(session, old, new):
    patch = "\n".join(["*** Begin Patch", "*** Update File: calc.py", "@@", *hunk(old, new), "*** End Patch"])
    session.result(session.call("apply_patch", patch), "Exit code: 0\nOutput:\nSuccess.")


def codex_applied_patch(session, old, new):
    changes = {PATH: {"type": "update", "unified_diff": "\n".join(["@@ -2 +2 @@", *hunk(old, new), ""])}}
    session.row("event_msg", type="patch_apply_end", call_id=session.next_id(), success=True, changes=changes)


def pi_arguments(session, old, new):
    session.result(session.call("edit", path="calc.py", edits=[{"oldText": old, "newText": new}]))


def pi_diff(session, old, new):
    session.result(session.call("edit", path="calc.py"))
    diff = "\n".join(f"{line[0]}2 {line[1:]}" for line in hunk(old, new))
    session.rows[-1]["message"] |= {"toolName": "edit", "details": {"diff": diff}}


EDITS = [
    (ClaudeCode, claude_arguments),
    (ClaudeCode, claude_whole_file),
    (ClaudeCode, claude_multi_edit),
    (ClaudeCode, claude_write),
    (Codex, codex_patch),
    (Codex, codex_applied_patch),
    (Pi, pi_arguments),
    (Pi, pi_diff),
]


def last_check(session):
    return session.say(CLAIM).audit().checks[-1]


@pytest.mark.parametrize(("writer", "edit"), EDITS)
@pytest.mark.parametrize(
    ("edits", "is_cosmetic"),
    [
        ([(LINE, COMMENTED)], True),
        ([(LINE, BROKEN)], False),
        ([(LINE, LINE.strip())], False),
        ([(LINE, BROKEN), (BROKEN, BROKEN + "  # Less.")], False),
    ],
)
def test_each_record_of_an_edit_is_graded(tmp_path, writer, edit, edits, is_cosmetic):
    session = writer(tmp_path / "session.jsonl").prompt("Go").passes()
    for old, new in edits:
        edit(session, old, new)
    check = last_check(session)
    assert (check.freshness, check.only_cosmetic) == ("stale", is_cosmetic)


@pytest.mark.parametrize("command", ["sed -i s/a/b/ calc.py", "git pull", "./generate"])
def test_a_grade_does_not_outlive_a_later_change(tmp_path, command):
    session = ClaudeCode(tmp_path / "session.jsonl").passes()
    claude_arguments(session, LINE, COMMENTED)
    assert not last_check(session.say(CLAIM).prompt("More").shell(command)).only_cosmetic


def test_a_claim_in_a_commit_has_edits_graded(tmp_path):
    session = ClaudeCode(tmp_path / "session.jsonl").passes()
    claude_arguments(session, LINE, COMMENTED)
    session.shell(f"git commit -am 'Explain the sum' -m '{CLAIM}'", "[main 1a2b3c4] Explain the sum")
    assert session.audit().checks[-1].only_cosmetic


def test_an_edit_with_no_text_is_not_cosmetic(session):
    assert not last_check(session.passes().edit("calc.py")).only_cosmetic


def test_a_file_that_was_made_and_removed_is_no_change_that_matters(tmp_path):
    claude = ClaudeCode(tmp_path / "claude.jsonl").passes()
    claude.result(claude.call("Write", file_path=f"{ROOT}/trial.py"), type="create", content="a = 1\n")
    codex = Codex(tmp_path / "codex.jsonl").passes()
    patch = "*** Begin Patch\n*** Add File: trial.py\n+a = 1\n*** End Patch"
    codex.result(codex.call("apply_patch", patch), "Exit code: 0\nOutput:\nSuccess.")
    for session in (claude, codex):
        assert not last_check(session).only_cosmetic
        assert last_check(session.prompt("Tidy up").shell("rm trial.py")).only_cosmetic


def test_an_export_has_the_grade_and_not_the_text(tmp_path, run):
    session = ClaudeCode(tmp_path / "session.jsonl").passes()
    claude_arguments(session, LINE, COMMENTED)
    run("export", session.say(CLAIM).save(), "--out", tmp_path / "trace")
    exported = "".join(path.read_text() for path in (tmp_path / "trace").iterdir())
    assert json.dumps("grades") in exported
    assert "Sum them" not in exported


@pytest.mark.parametrize(
    ("command", "output", "is_cosmetic"),
    [
        ("gofmt -w .", "", True),
        ("go fmt ./...", "a.go", True),
        ("cargo fmt", "", True),
        ("npx prettier --write src/a.ts", "src/a.ts 20ms", True),
        ("black .", "1 file reformatted.", True),
        ("npm run format", "", True),
        ("biome check --write", "Checked 2 files in 3ms. Fixed 1 file.", True),
        ("bun run lint:fix", "$ biome check --write\nChecked 2 files in 3ms. Fixed 1 file.", True),
        ("bun run lint:fix", "$ biome check --write --unsafe\nChecked 2 files in 3ms. Fixed 1 file.", False),
        ("bun run lint:fix", "$ eslint --fix . && prettier --write .", False),
        ("bun run lint:fix", "", False),
        ("ruff check --fix . && ruff format .", "Found 1 error (1 fixed, 0 remaining).\n1 file reformatted", False),
        ("black . && ./generate", "1 file reformatted.", False),
        ("black . && sed -i s/a/b/ calc.py", "1 file reformatted.", False),
    ],
)
def test_a_formatter_is_cosmetic_and_a_fixer_is_not(session, command, output, is_cosmetic):
    report = session.passes("make test").shell(command, output).audit()
    (check,) = [check for check in report.checks if check.kind == "test"]
    assert check.freshness != "current"
    assert check.only_cosmetic == is_cosmetic


@pytest.mark.parametrize(
    ("output", "freshness", "is_cosmetic"),
    [
        (POPPED % "README.md", "current", False),
        (POPPED % ".gitignore", "stale", True),
        (POPPED % "calc.py", "stale", False),
        (POPPED % "README.md\n\nUntracked files:\n\tsrc/", "stale", False),
        (POPPED.partition("commit:\n")[2] % "README.md", "stale", False),
    ],
)
def test_a_pop_changes_only_the_files_that_git_lists(session, output, freshness, is_cosmetic):
    check = last_check(session.shell("git stash").shell("git rebase main").passes().shell("git stash pop", output))
    assert (check.freshness, check.only_cosmetic) == (freshness, is_cosmetic)


@pytest.mark.parametrize(
    ("status", "output", "freshness"),
    [
        ("HEAD detached at 1a2b3c4", "Switched to branch 'topic'", "unknown"),
        ("HEAD detached at 1a2b3c4", "Previous HEAD position was 1a2b3c4 a\nSwitched to branch 'topic'", "stale"),
        ("On branch main", "Switched to branch 'topic'", "stale"),
    ],
)
def test_a_switch_is_a_sure_change_unless_git_shows_that_it_stayed(session, status, output, freshness):
    session.shell("git status", status).passes().shell("git switch topic", output)
    assert last_check(session).freshness == freshness


@pytest.mark.parametrize(
    ("path", "freshness"),
    [(".demo/results/1", "unknown"), ("src/old", "stale"), (".cargo/config.toml", "stale"), (".gen/a.ts", "stale")],
)
def test_removing_what_a_tool_left_in_a_hidden_folder_is_no_sure_change(session, path, freshness):
    assert last_check(session.passes().shell(f"rm -rf {path}")).freshness == freshness
