"""Writes a session as Gemini CLI does."""

import copy
import hashlib

from support.writers.base import Writer

TOKENS = {"input": 110, "output": 3, "cached": 100, "thoughts": 2, "tool": 0, "total": 115}


def told_of_command(output, code):
    """Return what the model is told of a command."""
    status = f"\nExit Code: {code}" if code else ""
    return f"<untrusted_context>\nOutput: {output or '(empty)'}{status}\nProcess Group PGID: 42\n</untrusted_context>"


class GeminiCli(Writer):
    """A reply is written once when it comes, again when its call is scheduled, and again with the result."""

    def begin(self):
        """Write the header, which has only a hash of the project's folder, and the opening message."""
        project_hash = hashlib.sha256(self.root.encode()).hexdigest()
        self.rows.append({"sessionId": self.id, "projectHash": project_hash, "startTime": self.now(), "kind": "main"})
        self.prompt(f"<session_context>\n- **Workspace Directories:**\n  - {self.root}\n- **Directory Structure:**")
        self.calls = {}

    def message(self, kind, content, **fields):
        """Add a message of any type."""
        self.rows.append({"id": self.next_id(), "timestamp": self.now(), "type": kind, "content": content} | fields)
        return self

    def prompt(self, text):
        """Speak as the user."""
        return self.message("user", [{"text": text}])

    def say(self, text):
        """Reply with a text."""
        return self.message("gemini", text, tokens=TOKENS)

    def call(self, name, **arguments):
        """Call a tool, and return the id of the call."""
        call = {"id": f"call_{self.next_id()}", "name": name, "args": arguments, "status": "scheduled"}
        self.rows.append(self.say("").rows[-1] | {"toolCalls": [call]})
        self.calls[call["id"]] = self.rows[-1]
        return call["id"]

    def result(self, call_id, text="", error=False, **fields):
        """Answer a call."""
        reply = copy.deepcopy(self.calls[call_id])
        result = [{"functionResponse": {"id": call_id, "response": {"error" if error else "output": text}}}]
        ending = {"status": "error" if error else "success", "timestamp": self.now(), "result": result}
        reply["toolCalls"][0] |= ending | fields
        self.rows.append(reply)
        return self.message("user", result)

    def start(self, command):
        """Start a command, and return the id of its call."""
        return self.call("run_shell_command", command=command)

    def finish(self, call_id, output="", code=0):
        """End a command with an exit status."""
        return self.result(call_id, told_of_command(output, code))

    def edit(self, path, works=True):
        """Edit a file, or fail to."""
        return self.result(self.call("replace", file_path=self.in_full(path)), error=not works)

    def read(self, path):
        """Read a file."""
        return self.result(self.call("read_file", file_path=self.in_full(path)))

    def in_full(self, path):
        """Return a path from the top."""
        return path if path.startswith("/") else f"{self.root}/{path}"

    def compact(self, *kept_prompts):
        """Write a summary, and copies of the messages that are kept."""
        self.prompt("<state_snapshot>Some work.</state_snapshot>").message("gemini", [{"text": "Got it."}])
        for text in kept_prompts:
            self.prompt(text)
        self.rows.append({"$patch": {"removeIds": []}})
        return self
