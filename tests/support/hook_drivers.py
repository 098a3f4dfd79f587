"""A stand-in for each host, which runs what `init` has installed and reads the replies as that host would.

A driver knows its host's wire format for itself, and imports none of it from the product.
"""

import json
import re
import subprocess

from support.drivers.base import CommandHookDriver, Driver, Heard
from support.drivers.copilot_cli import CopilotCliDriver
from support.drivers.gemini_cli import GeminiCliDriver
from support.drivers.opencode import OpenCodeDriver
from support.hooked import tick


class ClaudeCodeDriver(CommandHookDriver):
    """Claude Code, which has an event of its own for a command that fails."""

    host = "claude-code"
    settings_file = ".claude/settings.local.json"

    def _after_command(self, call, output, status):
        if status:
            return self._fire("PostToolUseFailure", **call, error=f"Exit code {status}\n{output}")
        return self._fire("PostToolUse", **call, tool_response={"stdout": output, "stderr": ""})

    def _writing_call(self, path, text):
        return {"tool_name": "Write", "tool_input": {"file_path": str(path), "content": text}}


class CodexDriver(CommandHookDriver):
    """Codex, whose exit statuses are only in its rollout."""

    host = "codex"
    settings_file = ".codex/hooks.json"

    def _after_command(self, call, output, status):
        return self._fire("PostToolUse", **call, tool_response=output)

    def _writing_call(self, path, text):
        added = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{added}*** End Patch"
        return {"tool_name": "apply_patch", "tool_input": {"command": patch}}


class PiDriver(Driver):
    """Pi with the extension of the first release, which talks to one child process."""

    host = "pi"

    def __init__(self, project, session):
        super().__init__(project, session)
        extension = (project / ".pi" / "extensions" / "stillgreen.ts").read_text()
        command = json.loads(re.search(r"const INSTALLED: string\[\] = (.*);", extension)[1])
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self._count = 0
        self._heard = Heard()
        self.toggles = {}
        self.wants = {}

    def close(self):
        self._child.communicate(timeout=60)

    def start(self):
        self.ask("SessionStart", source="start", prompts=[])
        if context := self.ask("Context")["context"]:
            self._heard.context.append(context)
        return self._collect()

    def compact(self):
        self.ask("SessionStart", source="compact", prompts=[])
        return self._collect()

    def prompt(self, text):
        self.transcript.prompt(text)
        self._ask_for_changes()
        self.ask("UserPromptSubmit", prompt=text)
        return self._collect()

    def command(self, command, output, status):
        call_id = self.transcript.start(command)
        call = {"tool_name": "bash", "tool_use_id": call_id, "tool_input": {"command": command}}
        self._may_call(call)
        self.ask("PreToolUse", **call)
        self.transcript.finish(call_id, output, status)
        shown = f"{output}\n\nCommand exited with code {status}" if status else output
        return self._after_call(call, shown, is_error=bool(status))

    def write(self, name, text):
        call_id = self.transcript.edit(name).next_id()
        call = {"tool_name": "write", "tool_use_id": call_id, "tool_input": {"path": name, "content": text}}
        if not self._may_call(call):
            return self._collect()
        (self.project / name).write_text(text)
        return self._after_call(call, "", is_error=False)

    def stop(self, message):
        self.transcript.say(message)
        self._heard.block = self.ask("Stop", last_assistant_message=message, outcome="completed").get("block", "")
        return self._collect()

    def end(self):
        self.ask("SessionEnd")
        return self._collect()

    def ask(self, name, **fields):
        """Send one request, do what the extension does with every answer, and return the answer."""
        tick()
        self._count += 1
        print(
            json.dumps(self._payload(name, fields | {"toggles": self.toggles, "id": self._count})),
            file=self._child.stdin,
            flush=True,
        )
        answer = json.loads(self._child.stdout.readline())
        assert answer["id"] == self._count
        self.toggles |= answer.get("toggles", {})
        self.wants = answer.get("wants", self.wants)
        if answer.get("warn"):
            self._heard.warnings.append(answer["warn"])
        if brief := answer.get("brief") or answer.get("nudge"):
            self._heard.context.append(brief)
        tick()
        return answer

    def _may_call(self, call):
        answer = self.ask("Lease", **call) if self.wants.get("lease") else {}
        if answer.get("refused"):
            self._heard.refusal = answer["warn"]
        return not answer.get("refused")

    def _after_call(self, call, output, is_error):
        if self.ask("PostToolUse", **call, output=output, is_error=is_error).get("outdated"):
            self.ask("Widget")
        self._ask_for_changes()
        return self._collect()

    def _ask_for_changes(self):
        answer = self.ask("Changes") if self.wants.get("briefs") else {}
        if answer.get("changes"):
            self._heard.context.append(answer["changes"])

    def _collect(self):
        heard = self._heard
        self._heard = Heard()
        return heard


DRIVERS = {
    driver.host: driver
    for driver in (ClaudeCodeDriver, CodexDriver, PiDriver, OpenCodeDriver, GeminiCliDriver, CopilotCliDriver)
}
