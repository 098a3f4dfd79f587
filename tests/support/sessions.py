"""Writes one scenario as each host would record it. The shapes follow the recordings in `data/hosts`."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import stillgreen

DATA = Path(__file__).parents[1] / "data"
RECORDINGS = DATA / "hosts"
EXAMPLES = Path(stillgreen.__file__).parent / "examples"
ROOT = "/home/dev/app"
PASSED = "...\n3 passed in 0.02s"
FAILED = "F..\nFAILED tests/test_a.py::test_x - assert 1 == 2\n1 failed, 2 passed in 0.03s"


class Writer:
    def __init__(self, path, session_id="11111111-2222-4333-8444-555555555555", root=ROOT, day=1):
        self.path, self.id, self.root = path, session_id, root
        self.rows = []
        self.clock = datetime(2026, 3, day, 12, tzinfo=UTC)
        self.begin()

    def begin(self):
        pass

    def now(self):
        self.clock += timedelta(seconds=1)
        return self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def next_id(self):
        return f"{self.id[:4]}{len(self.rows):04}"

    def passes(self, command="pytest", output=PASSED):
        return self.shell(command, output)

    def fails(self, command="pytest", output=FAILED):
        return self.shell(command, output, 1)

    def shell(self, command, output="", code=0):
        return self.finish(self.start(command), output, code)

    def save(self):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.write_text("".join(json.dumps(row) + "\n" for row in self.rows))
        return self.path

    def audit(self):
        result = stillgreen.audit(self.save(), cache=False)
        assert result.problems == []
        (report,) = result.sessions
        return report


class ClaudeCode(Writer):
    def row(self, kind, content, message=None, **extra):
        message = {"role": kind, "content": content} | (message or {})
        common = {"sessionId": self.id, "cwd": self.root, "uuid": self.next_id(), "timestamp": self.now()}
        self.rows.append({"type": kind, "message": message} | common | extra)
        return self

    def reply(self, block, reply=None, **usage):
        usage = {"input_tokens": 10, "cache_read_input_tokens": 100, "output_tokens": 5} | usage
        return self.row("assistant", [block], {"id": reply or f"msg_{self.next_id()}", "usage": usage})

    def call(self, name, reply=None, **arguments):
        call_id = f"toolu_{self.next_id()}"
        self.reply({"type": "tool_use", "id": call_id, "name": name, "input": arguments}, reply)
        return call_id

    def result(self, call_id, text="", error=False, **response):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": error}
        return self.row("user", [block], toolUseResult=f"Error: {text}" if error else response)

    def prompt(self, text):
        return self.row("user", text)

    def say(self, text):
        return self.reply({"type": "text", "text": text})

    def start(self, command):
        return self.call("Bash", command=command)

    def finish(self, call_id, output="", code=0):
        return self.result(call_id, f"Exit code {code}\n{output}" if code else output, bool(code))

    def edit(self, path, works=True):
        return self.result(self.call("Edit", file_path=str(Path(self.root, path))), error=not works)

    def read(self, path):
        return self.result(self.call("Read", file_path=str(Path(self.root, path))))


class Codex(Writer):
    def begin(self):
        self.total = 0
        self.row("session_meta", id=self.id, cwd=self.root, timestamp=self.now())

    def row(self, kind, **payload):
        self.rows.append({"timestamp": self.now(), "type": kind, "payload": payload})
        return self

    def count_reply(self):
        self.total += 1
        usage = {"input_tokens": 110, "cached_input_tokens": 100, "output_tokens": 5}
        total = {name: tokens * self.total for name, tokens in usage.items()}
        return self.row("event_msg", type="token_count", info={"total_token_usage": total, "last_token_usage": usage})

    def call(self, name, source=None, **arguments):
        call_id = f"call_{self.next_id()}"
        if source:
            self.row("response_item", type="custom_tool_call", call_id=call_id, name=name, input=source)
        else:
            self.row("response_item", type="function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))
        self.count_reply()
        return call_id

    def result(self, call_id, output):
        return self.row("response_item", type="function_call_output", call_id=call_id, output=output)

    def prompt(self, text):
        return self.row("event_msg", type="task_started").row("event_msg", type="user_message", message=text)

    def say(self, text):
        self.row("response_item", type="message", role="assistant", content=[{"type": "output_text", "text": text}])
        return self.count_reply().row("event_msg", type="task_complete", last_agent_message=text)

    def start(self, command):
        return self.call("exec_command", cmd=command)

    def finish(self, call_id, output="", code=0):
        return self.result(call_id, f"Wall time: 0.1 seconds\nProcess exited with code {code}\nOutput:\n{output}")

    def yields(self, call_id, process, output=""):
        return self.result(
            call_id, f"Wall time: 1 seconds\nProcess running with session ID {process}\nOutput:\n{output}"
        )

    def edit(self, path, works=True):
        call_id = self.call("apply_patch", f"*** Begin Patch\n*** Update File: {path}\n@@\n-a\n+b\n*** End Patch")
        return self.result(call_id, "Exit code: 0\nOutput:\nSuccess." if works else "apply_patch verification failed")

    def read(self, path):
        return self.shell(f"sed -n '1,40p' {path}")


class Pi(Writer):
    def begin(self):
        self.leaf = None
        self.rows.append({"type": "session", "version": 3, "id": self.id, "timestamp": self.now(), "cwd": self.root})

    def entry(self, kind, **fields):
        entry_id = self.next_id()
        self.rows.append({"type": kind, "id": entry_id, "parentId": self.leaf, "timestamp": self.now()} | fields)
        self.leaf = entry_id
        return self

    def reply(self, blocks, reason):
        usage = {"input": 10, "cacheRead": 100, "cacheWrite": 0, "output": 5}
        return self.entry(
            "message", message={"role": "assistant", "content": blocks, "stopReason": reason, "usage": usage}
        )

    def call(self, name, **arguments):
        call_id = f"call_{self.next_id()}"
        self.reply([{"type": "toolCall", "id": call_id, "name": name, "arguments": arguments}], "toolUse")
        return call_id

    def result(self, call_id, text="", error=False):
        content = [{"type": "text", "text": text}]
        return self.entry(
            "message", message={"role": "toolResult", "toolCallId": call_id, "content": content, "isError": error}
        )

    def prompt(self, text):
        return self.entry("message", message={"role": "user", "content": [{"type": "text", "text": text}]})

    def say(self, text):
        return self.reply([{"type": "text", "text": text}], "stop")

    def start(self, command):
        return self.call("bash", command=command)

    def finish(self, call_id, output="", code=0):
        return self.result(call_id, f"{output}\n\nCommand exited with code {code}" if code else output, bool(code))

    def edit(self, path, works=True):
        return self.result(self.call("edit", path=path), error=not works)

    def read(self, path):
        return self.result(self.call("read", path=path))


WRITERS = {"claude-code": ClaudeCode, "codex": Codex, "pi": Pi}


def standing(report):
    return [(check.command, check.verdict, check.freshness) for check in report.checks]


def statuses(report):
    return [claim.status for claim in report.claims]
