"""Prints the size of the stored state with 500 checks on record, after 5,000 files have changed under them.

`limits.py` runs this in an empty git repository, with a data folder of its own.
"""

import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

from stillgreen import hook

CHECKS = 500
CHECKS_IN_A_CALL = 100
FILES = 5000
#: Of more than 2,000 changes between two scans, not all are named. Smaller steps are therefore the worse case.
FILES_IN_A_STEP = 1250


def send(event: str, **fields: object) -> None:
    time.sleep(0.02)  # the clock that stamps files must tick
    hook.handle("claude-code", {"hook_event_name": event, "session_id": "s", "cwd": os.getcwd(), **fields})


def write_files(numbers: range, value: int) -> None:
    for number in numbers:
        path = Path(f"src/part{number // 50}/module{number}.py")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"VALUE = {value}\n")


def record_checks(numbers: range) -> None:
    command = " && ".join(f"pytest tests/test_{number}.py" for number in numbers)
    call = {"tool_name": "Bash", "tool_use_id": f"call{numbers.start}", "tool_input": {"command": command}}
    send("PreToolUse", **call)
    send("PostToolUse", **call, tool_response={"stdout": "1 passed in 0.01s\n" * len(numbers)})


def stored_megabytes() -> float:
    (journal,) = Path(os.environ["STILLGREEN_HOME"]).glob("worktrees/*/journal.db")
    with closing(sqlite3.connect(journal)) as database:
        (size,) = database.execute("SELECT length(body) FROM records WHERE name = 'state'").fetchone()
    return size / 1e6


def main() -> None:
    write_files(range(FILES), value=1)
    send("SessionStart", source="startup")
    for first in range(0, CHECKS, CHECKS_IN_A_CALL):
        record_checks(range(first, first + CHECKS_IN_A_CALL))
    before = stored_megabytes()
    for first in range(0, FILES, FILES_IN_A_STEP):
        write_files(range(first, first + FILES_IN_A_STEP), value=2)
        send("Stop")
    print(f"the state was {before:.2f} MB before the switch, and is {stored_megabytes():.2f} MB")


if __name__ == "__main__":
    main()
