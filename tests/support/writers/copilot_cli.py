"""Writes a session as Copilot CLI does."""

from support.writers.base import Writer

USAGE = {"inputTokens": 110, "outputTokens": 5, "cacheReadTokens": 100, "cacheWriteTokens": 0, "reasoningTokens": 2}


def told_of_command(output, code, shell="0"):
    """Return what the model is told of a command that has ended."""
    return f"{output}\n<shellId: {shell} completed with exit code {code}>"


class CopilotCli(Writer):
    """Each reply comes after a record of its usage."""

    def begin(self):
        """Write the row that starts a session."""
        self.row("session.start", sessionId=self.id, context={"cwd": self.root})

    def row(self, row_type, **data):
        """Add a row of any type."""
        self.rows.append({"type": row_type, "data": data, "id": self.next_id(), "timestamp": self.now()})
        return self

    def prompt(self, text):
        """Speak as the user."""
        return self.row("user.message", content=text)

    def say(self, text, *requests):
        """Reply with a text, and any requests for calls."""
        self.row("session.usage_record", usage=USAGE)
        return self.row("assistant.message", content=text, toolRequests=requests)

    def call(self, name, **arguments):
        """Call a tool, and return the id of the call."""
        call_id = f"call_{self.next_id()}"
        self.say("", {"toolCallId": call_id, "name": name})
        self.row("tool.execution_start", toolCallId=call_id, toolName=name, arguments=arguments)
        return call_id

    def result(self, call_id, text="", error=False):
        """Answer a call."""
        outcome = {"error": {"message": text}} if error else {"result": {"content": text}}
        return self.row("tool.execution_complete", toolCallId=call_id, success=not error, **outcome)

    def start(self, command):
        """Start a command, and return the id of its call."""
        return self.call("bash", command=command)

    def finish(self, call_id, output="", code=0):
        """End a command with an exit status."""
        return self.result(call_id, told_of_command(output, code))

    def edit(self, path, works=True):
        """Edit a file, or fail to."""
        return self.result(self.call("edit", path=path), error=not works)

    def read(self, path):
        """Read a file."""
        return self.result(self.call("view", path=path))
