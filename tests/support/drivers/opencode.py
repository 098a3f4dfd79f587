"""A stand-in for OpenCode together with our plugin. The plugin itself is tested in the real program."""

import json
import re
from pathlib import Path

from support.drivers.base import Driver, Heard, run_hook
from support.hooked import tick


class OpenCodeDriver(Driver):
    """Runs the commands that `init` has written into the plugin."""

    host = "opencode"

    def start(self):
        started = self._ask("SessionStart", bash_env="")
        self._lease_mark = Path(started["lease_mark"])
        return self._heard(started, self._ask("SessionStart", "context"))

    def compact(self):
        return self._heard(self._ask("SessionStart", source="compact"))

    def prompt(self, text):
        self.transcript.prompt(text)
        return self._heard(self._ask("UserPromptSubmit", prompt=text))

    def command(self, command, output, status):
        call_id = self.transcript.start(command)
        call = {"tool_name": "bash", "tool_use_id": call_id, "tool_input": {"command": command}}
        self._ask("PreToolUse", **call)
        self.transcript.finish(call_id, output, status)
        state = {"status": "completed", "output": output, "metadata": {"exit": status}}
        return self._heard(self._ask("PostToolUse", **call, tool_response=state))

    def write(self, name, text):
        call_id = f"write_{self.transcript.edit(name).next_id()}"
        call = {"tool_name": "write", "tool_use_id": call_id, "tool_input": {"path": name, "content": text}}
        before = self._ask("PreToolUse", "lease", **call) if self._lease_mark.exists() else {}
        if "refusal" in before:
            return self._heard(before)
        (self.project / name).write_text(text)
        return self._heard(self._ask("PostToolUse", **call, tool_response={"status": "completed"}))

    def stop(self, message):
        self.transcript.say(message)
        return self._heard(self._ask("Stop", last_assistant_message=message))

    def end(self):
        return self._heard(self._ask("SessionEnd"))

    def _transcript_path(self):
        return Path.home() / ".local" / "share" / "opencode" / "opencode.db"

    def _ask(self, event, kind="event", **fields):
        plugin = (self.project / ".opencode" / "plugins" / "stillgreen.js").read_text()
        commands = json.loads(re.search(r"const INSTALLED = (.*);", plugin)[1])
        payload = self._payload(event, fields)
        del payload["transcript_path"]
        tick()
        reply = run_hook(commands[kind], json.dumps(payload))
        tick()
        return reply

    @staticmethod
    def _heard(*replies):
        return Heard(
            context=[reply["context"] for reply in replies if "context" in reply],
            warnings=[reply["warn"] for reply in replies if "warn" in reply],
            block=replies[0].get("block", ""),
            refusal=replies[0].get("refusal", ""),
        )
