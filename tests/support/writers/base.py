"""What the writers of all hosts share."""

import json
from datetime import UTC, datetime, timedelta

import stillgreen

ROOT = "/home/dev/app"
PASSED = "...\n3 passed in 0.02s"
FAILED = "F..\nFAILED tests/test_a.py::test_x - assert 1 == 2\n1 failed, 2 passed in 0.03s"


class Writer:
    """Builds a transcript in `rows`. A step returns the writer, but one that leaves a call open returns its id."""

    suffix = ".jsonl"

    def __init__(self, path, session_id="11111111-2222-4333-8444-555555555555", root=ROOT, day=1):
        self.path = path
        self.id = session_id
        self.root = root
        self.rows = []
        self.clock = datetime(2026, 3, day, 12, tzinfo=UTC)
        self.begin()

    def begin(self):
        """Write the rows with which the host opens a transcript, if any."""

    def now(self):
        """Move the clock on by a second, and return the time."""
        self.clock += timedelta(seconds=1)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def next_id(self):
        """Return an id that no earlier row has."""
        return f"{self.id[:4]}{len(self.rows):04}"

    def passes(self, command="pytest", output=PASSED):
        """Run a check that passes."""
        return self.shell(command, output)

    def fails(self, command="pytest", output=FAILED):
        """Run a check that fails."""
        return self.shell(command, output, 1)

    def shell(self, command, output="", code=0):
        """Run a command to its end."""
        return self.finish(self.start(command), output, code)

    def save(self):
        """Write the file, and return its path."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return self.path

    def rewrite(self, old, new):
        """Replace a text in what has been saved, as the host would if it went back to a row."""
        self.path.write_text(self.path.read_text().replace(old, new))

    def audit(self):
        """Save the transcript, and return the report on it."""
        result = stillgreen.audit(self.save(), cache=False)
        assert result.problems == []
        (report,) = result.sessions
        return report
