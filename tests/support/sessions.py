"""Writes one scenario as each host would record it. The shapes follow the recordings in `data/hosts`."""

import json
from pathlib import Path

import stillgreen
from support.writers import base
from support.writers.base import Writer
from support.writers.copilot_cli import CopilotCli
from support.writers.gemini_cli import GeminiCli
from support.writers.opencode import OpenCode

DATA = Path(__file__).parents[1] / "data"
RECORDINGS = DATA / "hosts"
EXAMPLES = Path(stillgreen.__file__).parent / "examples"
ROOT = base.ROOT
PASSED = base.PASSED
FAILED = base.FAILED


class ClaudeCode(Writer):
    """Writes a Claude Code transcript."""

    def row(self, kind, content, message=None, **extra):
        """Add a row of any type."""
        message = {"role": kind, "content": content} | (message or {})
        common = {"sessionId": self.id, "cwd": self.root, "uuid": self.next_id(), "timestamp": self.now()}
        self.rows.append({"type": kind, "message": message} | common | extra)
        return self

    def reply(self, block, reply=None, **usage):
        """Add a reply of the model's, with its usage."""
        usage = {"input_tokens": 10, "cache_read_input_tokens": 100, "output_tokens": 5} | usage
        return self.row("assistant", [block], {"id": reply or f"msg_{self.next_id()}", "usage": usage})

    def call(self, name, reply=None, **arguments):
        """Call a tool, and return the id of the call."""
        call_id = f"toolu_{self.next_id()}"
        self.reply({"type": "tool_use", "id": call_id, "name": name, "input": arguments}, reply)
        return call_id

    def result(self, call_id, text="", error=False, **response):
        """Answer a call."""
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": error}
        return self.row("user", [block], toolUseResult=f"Error: {text}" if error else response)

    def prompt(self, text):
        """Speak as the user."""
        return self.row("user", text)

    def say(self, text):
        """End the turn with a message."""
        return self.reply({"type": "text", "text": text})

    def start(self, command):
        """Start a command, and return the id of its call."""
        return self.call("Bash", command=command)

    def finish(self, call_id, output="", code=0):
        """End a command with an exit status."""
        return self.result(call_id, f"Exit code {code}\n{output}" if code else output, bool(code))

    def edit(self, path, works=True):
        """Edit a file, or fail to."""
        return self.result(self.call("Edit", file_path=Path(self.root, path).as_posix()), error=not works)

    def read(self, path):
        """Read a file."""
        return self.result(self.call("Read", file_path=Path(self.root, path).as_posix()))


class Codex(Writer):
    """Writes a Codex rollout."""

    def begin(self):
        """Write the opening row."""
        self.total = 0
        self.row("session_meta", id=self.id, cwd=self.root, timestamp=self.now())

    def row(self, kind, **payload):
        """Add a row of any type."""
        self.rows.append({"timestamp": self.now(), "type": kind, "payload": payload})
        return self

    def count_reply(self):
        """Raise the running total of tokens by one reply."""
        self.total += 1
        usage = {"input_tokens": 110, "cached_input_tokens": 100, "output_tokens": 5}
        total = {name: tokens * self.total for name, tokens in usage.items()}
        return self.row("event_msg", type="token_count", info={"total_token_usage": total, "last_token_usage": usage})

    def call(self, name, source=None, **arguments):
        """Call a tool, and return the id of the call."""
        call_id = f"call_{self.next_id()}"
        if source:
            self.row("response_item", type="custom_tool_call", call_id=call_id, name=name, input=source)
        else:
            self.row("response_item", type="function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))
        self.count_reply()
        return call_id

    def result(self, call_id, output):
        """Answer a call."""
        return self.row("response_item", type="function_call_output", call_id=call_id, output=output)

    def prompt(self, text):
        """Speak as the user."""
        return self.row("event_msg", type="task_started").row("event_msg", type="user_message", message=text)

    def say(self, text):
        """End the turn with a message."""
        self.row("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": text}])
        return self.count_reply().row("event_msg", type="task_complete", last_agent_message=text)

    def start(self, command):
        """Start a command, and return the id of its call."""
        return self.call("exec_command", cmd=command)

    def finish(self, call_id, output="", code=0):
        """End a command with an exit status."""
        return self.result(call_id, f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}")

    def yields(self, call_id, process, output=""):
        """Answer that a command is still running, as `process`."""
        return self.result(
            call_id, f"Wall time: 1 seconds\nProcess running with session ID {process}\nOutput:\n{output}"
        )

    def edit(self, path, works=True):
        """Edit a file, or fail to."""
        call_id = self.call("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch")
        return self.result(call_id, "Exit code: 0\nOutput:\nSuccess." if works else "apply_patch verification failed")

    def read(self, path):
        """Read a file."""
        return self.shell(f"sed -n '1,40p' {path}")


class Pi(Writer):
    """Writes a Pi session. Set `leaf` to an earlier entry to begin a branch there."""

    def begin(self):
        """Write the opening row."""
        self.leaf = None
        self.rows.append({"type": "session", "version": 3, "id": self.id, "timestamp": self.now(), "cwd": self.root})

    def entry(self, kind, **fields):
        """Add an entry under the leaf, and make it the leaf."""
        entry_id = self.next_id()
        self.rows.append({"type": kind, "id": entry_id, "parentId": self.leaf, "timestamp": self.now()} | fields)
        self.leaf = entry_id
        return self

    def reply(self, blocks, reason):
        """Add a reply of the model's, with its usage."""
        usage = {"input": 10, "cacheRead": 100, "cacheWrite": 0, "output": 5}
        return self.entry(
            "message", message={"role": "assistant", "content": blocks, "stopReason": reason, "usage": usage}
        )

    def call(self, name, **arguments):
        """Call a tool, and return the id of the call."""
        call_id = f"call_{self.next_id()}"
        self.reply([{"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}], "toolUse")
        return call_id

    def result(self, call_id, text="", error=False):
        """Answer a call."""
        content = [{"type": "text", "text": text}]
        return self.entry(
            "message", message={"role": "toolResult", "toolCallId": call_id, "content": content, "isError": error}
        )

    def prompt(self, text):
        """Speak as the user."""
        return self.entry("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def say(self, text):
        """End the turn with a message."""
        return self.reply([{"type": "text", "text": text}], "stop")

    def start(self, command):
        """Start a command, and return the id of its call."""
        return self.call("bash", command=command)

    def finish(self, call_id, output="", code=0):
        """End a command with an exit status."""
        return self.result(call_id, f"{output}\n\nCommand exited with code {code}" if code else output, bool(code))

    def edit(self, path, works=True):
        """Edit a file, or fail to."""
        return self.result(self.call("edit", path=path), error=not works)

    def read(self, path):
        """Read a file."""
        return self.result(self.call("read", path=path))


WRITERS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "pi": Pi,
    "opencode": OpenCode,
    "gemini-cli": GeminiCli,
    "copilot-cli": CopilotCli,
}


def standing(report):
    """Return each check's command, verdict and freshness."""
    return [(check.command, check.verdict, check.freshness) for check in report.checks]


def statuses(report):
    """Return the status of each claim."""
    return [claim.status for claim in report.claims]
