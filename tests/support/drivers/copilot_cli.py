"""A stand-in for Copilot CLI, whose payloads name neither their event nor their call."""

import json
import re
from pathlib import Path

from support.drivers.base import Driver, Heard, run_hook
from support.hooked import tick
from support.writers.copilot_cli import told_of_command


class CopilotCliDriver(Driver):
    """Runs the handlers in our file of hooks."""

    host = "copilot-cli"

    def start(self):
        return self.fire("sessionStart", source="new")

    def compact(self):
        self.fire("preCompact", trigger="auto")
        return self.after_tool("view", {"path": "calc.py"})

    def prompt(self, text):
        self.transcript.prompt(text)
        return self.fire("userPromptSubmitted", prompt=text)

    def after_tool(self, tool, arguments, told="", **fields):
        result = {"resultType": "success", "textResultForLlm": told}
        return self.fire("postToolUse", toolName=tool, toolArgs=arguments, toolResult=result, **fields)

    def bash(self, command, told, **fields):
        self.fire("preToolUse", toolName="bash", toolArgs={"command": command}, **fields)
        return self.after_tool("bash", {"command": command}, told, **fields)

    def command(self, command, output, status):
        call_id = self.transcript.start(command)
        heard = self.bash(command, told_of_command(output, status))
        self.transcript.finish(call_id, output, status)
        return heard

    def write(self, name, text):
        self.transcript.edit(name)
        arguments = {"path": str(self.project / name), "file_text": text}
        before = self.fire("preToolUse", toolName="create", toolArgs=arguments)
        if before.refusal:
            return before
        (self.project / name).write_text(text)
        return self.after_tool("create", arguments)

    def stop(self, message):
        self.transcript.say(message)
        heard = self.fire("agentStop", stopReason="end_turn", transcriptPath=str(self.transcript.path))
        if heard.block:
            self.prompt(heard.block)
        return heard

    def end(self):
        return self.fire("sessionEnd", reason="complete")

    def fire(self, event, **fields):
        """Send an event to each handler whose matcher fits."""
        self.transcript.now()
        self.transcript.save()
        time = int(self.transcript.clock.timestamp() * 1000)
        payload = json.dumps({"sessionId": self.session, "cwd": str(self.project), "timestamp": time} | fields)
        handlers = json.loads((self.project / ".github" / "hooks" / "stillgreen.json").read_text())["hooks"][event]
        fitting = [each for each in handlers if re.fullmatch(each.get("matcher", ".*"), fields.get("toolName", ""))]
        tick()
        replies = [run_hook(handler["command"], payload) for handler in fitting]
        tick()
        return Heard(
            context=[reply["additionalContext"] for reply in replies if "additionalContext" in reply],
            warnings=[reply["message"] for reply in replies if reply.get("type") == "progress"],
            block="".join(reply["reason"] for reply in replies if reply.get("decision") == "block"),
            refusal="".join(reply.get("permissionDecisionReason", "") for reply in replies),
        )

    def _transcript_path(self):
        return Path.home() / ".copilot" / "session-state" / self.session / "events.jsonl"
