"""A stand-in for each host, which runs what `init` has installed and reads the replies as that host would.

A driver knows its host's wire format for itself, and imports none of it from the product.
"""

import json
import re
import subprocess
from dataclasses import dataclass, field

from support.hooked import tick
from support.sessions import WRITERS


@dataclass
class Heard:
    """What came of one event: texts for the model and for the user, and why a stop or a call was not allowed."""

    context: list = field(default_factory=list)
    warnings: list = field(default_factory=list)
    block: str = ""
    refusal: str = ""


class Driver:
    """One session of a host. Each action returns what was `Heard`.

    A subclass has `start`, `compact`, `prompt`, `command`, `write`, `stop` and `end`. It keeps a transcript, since a
    host's hooks may leave things out.
    """

    host = ""

    def __init__(self, project, session):
        self.project = project
        self.session = session
        self.transcript = WRITERS[self.host](project.parent / f"{session}.jsonl", session, str(project))

    def close(self):
        """End any process that the driver has started."""

    def _payload(self, event, fields):
        path = self.transcript.save()
        common = {"session_id": self.session, "cwd": str(self.project), "transcript_path": str(path)}
        return {"hook_event_name": event} | common | fields


class CommandHookDriver(Driver):
    """A host that runs the handlers in its settings file whose event and matcher fit."""

    settings_file = ""

    def start(self):
        return self._fire("SessionStart", source="startup")

    def compact(self):
        return self._fire("SessionStart", source="compact")

    def prompt(self, text):
        self.transcript.prompt(text)
        return self._fire("UserPromptSubmit", prompt=text)

    def command(self, command, output, status):
        call_id = self.transcript.start(command)
        call = {"tool_name": "Bash", "tool_use_id": call_id, "tool_input": {"command": command}}
        self._fire("PreToolUse", **call)
        self.transcript.finish(call_id, output, status)
        return self._after_command(call, output, status)

    def write(self, name, text):
        path = self.project / name
        call_id = f"write_{self.transcript.edit(name).next_id()}"  # the next command may be given that id bare
        call = self._writing_call(path, text) | {"tool_use_id": call_id}
        before = self._fire("PreToolUse", **call)
        if before.refusal:
            return before
        path.write_text(text)
        return self._fire("PostToolUse", **call)

    def stop(self, message):
        self.transcript.say(message)
        return self._fire("Stop", last_assistant_message=message)

    def end(self):
        return self._fire("SessionEnd")

    def _fire(self, event, **fields):
        tick()
        heard = Heard()
        payload = json.dumps(self._payload(event, fields))
        for command in self._commands(event, fields.get("tool_name")):
            done = subprocess.run(command, shell=True, input=payload, capture_output=True, text=True, timeout=60)
            assert done.returncode == 0
            assert done.stderr == ""
            self._take_reply(json.loads(done.stdout or "{}"), event, heard)
        tick()
        return heard

    def _commands(self, event, tool):
        groups = json.loads((self.project / self.settings_file).read_text())["hooks"].get(event, [])
        fitting = [group for group in groups if "matcher" not in group or re.fullmatch(group["matcher"], tool)]
        return [handler["command"] for group in fitting for handler in group["hooks"]]

    @staticmethod
    def _take_reply(reply, event, heard):
        specific = reply.get("hookSpecificOutput", {"hookEventName": event})
        assert specific["hookEventName"] == event
        if "additionalContext" in specific:
            heard.context.append(specific["additionalContext"])
        if specific.get("permissionDecision") == "deny":
            heard.refusal = specific["permissionDecisionReason"]
        if reply.get("decision") == "block":
            heard.block = reply["reason"]
        if "systemMessage" in reply:
            heard.warnings.append(reply["systemMessage"])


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


DRIVERS = {driver.host: driver for driver in (ClaudeCodeDriver, CodexDriver, PiDriver)}
