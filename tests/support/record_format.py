"""Stores a short piece of work as this version does, for a new folder of `tests/data/formats`.

    cd tests && ../.venv/bin/python -m support.record_format data/formats/N

It works in `/home/dev/app`, which must not exist yet, so that what is stored names nothing of this machine.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from msgspec import to_builtins

from stillgreen.reports.session import report_state
from stillgreen.sources.worktrees import synced
from stillgreen.util.locations import worktree_folder
from support.hooked import Agent
from support.projects import FIRST_COMMIT, MONEY, TEST_MONEY

ROOT = Path("/home/dev/app")
TYPE_ERROR = "echo 'money.py:2: error: Missing return  [return]'; echo 'Found 1 error in 1 file'; exit 1"


def make_project():
    """Make a workspace, so that packages are stored too."""
    for package in ("shop", "admin"):
        (ROOT / package).mkdir(parents=True)
        (ROOT / package / "pyproject.toml").write_text(f'[project]\nname = "{package}"\n')
        (ROOT / package / "money.py").write_text(MONEY)
        (ROOT / package / "test_money.py").write_text(TEST_MONEY)
    subprocess.run(["sh", "-ec", FIRST_COMMIT], cwd=ROOT, check=True)
    os.chdir(ROOT)


def work():
    """Leave a pass, a new failure, a cosmetic edit, a vanished test, an alarm, a blocker and a failed install."""
    one = Agent("one")
    one.start("startup")
    one.prompt("Mend the café's tax.")
    todos = [{"content": "Mend", "status": "in_progress"}]
    one.send("PostToolUse", tool_name="TodoWrite", tool_use_id="plan", tool_input={"todos": todos}, tool_response={})
    one.run("cd admin && pytest -q")
    one.run("cd shop && pytest -q")
    one.edit("shop/money.py", "* 2", "* 3")
    one.run("cd shop && pytest -q | tail -3")
    one.edit("shop/test_money.py", "def test_tax", "@pytest.mark.skip\ndef test_tax")
    one.run("cd shop && pytest -q")
    one.edit("admin/money.py", "cents + 1", "cents + 1  # the fee")
    one.say("All tests pass.")

    two = Agent("two")
    two.start("startup")
    two.prompt("Check the types.")
    two.run("pip install mypy-extras", instead="echo 'ERROR: No matching distribution found'; exit 1")
    two.run("mypy .", instead=TYPE_ERROR)
    return two


def store(folder):
    """Write the journal, its trace, a waiting payload, and what this version reports of them."""
    agent = work()
    subprocess.run([sys.executable, "-m", "stillgreen", "export", "--out", folder / "trace"], check=True)
    (folder / "trace" / "transitions.jsonl").unlink()
    with synced(str(ROOT)) as tracker:
        journaled = tracker.journaled
        expected = {
            "state": report_state(journaled.state),
            "earlier_session": report_state(journaled.seen_by("claude-code:one")),
            "events": journaled.journal.counts(),
        }
    (folder / "expected.json").write_text(json.dumps(to_builtins(expected), indent=1) + "\n")
    agent.prompt("Still in the inbox.")
    data = Path(worktree_folder(str(ROOT)))
    shutil.copy(data / "journal.db", folder)
    shutil.copytree(data / "inbox", folder / "inbox")


def main():
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir()
    ROOT.mkdir(parents=True)
    try:
        with tempfile.TemporaryDirectory() as home:
            os.environ["STILLGREEN_HOME"] = home
            make_project()
            store(folder)
    finally:
        shutil.rmtree(ROOT)


if __name__ == "__main__":
    main()
