"""Writes a session into a database of OpenCode's version 2."""

import json
import sqlite3
from contextlib import closing

from support.writers.base import Writer

TABLES = """
    CREATE TABLE IF NOT EXISTS session_v2 (id PRIMARY KEY, directory, parent_id, time_created, time_updated);
    CREATE TABLE IF NOT EXISTS session_message (id PRIMARY KEY, session_id, type, seq, time_updated, data);
"""


class OpenCode(Writer):
    """Each of its `rows` is a message, which holds its calls and their results."""

    suffix = ".db"
    parent = None

    def begin(self):
        """Note when the session was made."""
        self.created = self.milliseconds()
        self.calls = {}

    def milliseconds(self):
        """Move the clock on, and return the time as OpenCode writes it."""
        self.now()
        return int(self.clock.timestamp() * 1000)

    def row(self, kind, **data):
        """Add a message of any type."""
        time = self.milliseconds()
        self.rows.append({"id": f"msg_{self.next_id()}", "type": kind, "time": {"created": time}} | data)
        return self

    def reply(self, block, finish):
        """Add a reply of the model's, with its usage."""
        tokens = {"input": 10, "output": 3, "reasoning": 2, "cache": {"read": 100, "write": 0}}
        return self.row("assistant", content=[block], finish=finish, tokens=tokens)

    def call(self, name, **arguments):
        """Call a tool, and return the id of the call."""
        call_id = f"call_{self.next_id()}"
        state = {"status": "running", "input": arguments}
        self.reply({"type": "tool", "id": call_id, "name": name, "state": state, "time": {}}, "tool-calls")
        self.calls[call_id] = self.rows[-1]
        return call_id

    def result(self, call_id, text="", error=False, **metadata):
        """Answer a call."""
        message = self.calls[call_id]
        (block,) = message["content"]
        if error:
            block["state"] |= {"status": "error", "error": {"message": text}}
        else:
            block["state"] |= {"status": "completed", "content": [{"type": "text", "text": text}], "metadata": metadata}
        block["time"]["completed"] = message["time"]["completed"] = self.milliseconds()
        return self

    def prompt(self, text):
        """Speak as the user."""
        return self.row("user", text=text)

    def say(self, text):
        """End the turn with a message."""
        time = self.reply({"type": "text", "text": text}, "stop").rows[-1]["time"]
        time["completed"] = time["created"]
        return self

    def start(self, command):
        """Start a command, and return the id of its call."""
        return self.call("shell", command=command)

    def finish(self, call_id, output="", code=0):
        """End a command with an exit status."""
        return self.result(call_id, output, exit=code)

    def edit(self, path, works=True):
        """Edit a file, or fail to."""
        return self.result(self.call("edit", path=path), error=not works)

    def read(self, path):
        """Read a file."""
        return self.result(self.call("read", path=path))

    def save(self):
        """Write the session, beside any others in the database, and return the database's path."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as database, database:
            database.executescript(f"PRAGMA synchronous = OFF; {TABLES}")
            session = (self.id, self.root, self.parent, self.created, self.created)
            database.execute("REPLACE INTO session_v2 VALUES (?, ?, ?, ?, ?)", session)
            for place, row in enumerate(self.rows):
                message = (row["id"], self.id, row["type"], place, max(row["time"].values()), json.dumps(row))
                database.execute("REPLACE INTO session_message VALUES (?, ?, ?, ?, ?, ?)", message)
        return self.path

    def rewrite(self, old, new):
        """Replace a text in the saved messages, which OpenCode marks with the time."""
        sql = "UPDATE session_message SET data = replace(data, ?, ?), time_updated = ?"
        with closing(sqlite3.connect(self.path)) as database, database:
            database.execute(sql, (old, new, self.milliseconds()))
