"""What the stand-ins for all hosts share."""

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
        self.transcript = WRITERS[self.host](self._transcript_path(), session, str(project))

    def close(self):
        """End any process that the driver has started."""

    def _transcript_path(self):
        return self.project.parent / f"{self.session}.jsonl"

    def _payload(self, event, fields):
        path = self.transcript.save()
        common = {"session_id": self.session, "cwd": str(self.project), "transcript_path": str(path)}
        return {"hook_event_name": event} | common | fields


def run_hook(command, payload):
    """Run a command line, or a list of words, which must succeed quietly. Return its reply."""
    is_line = isinstance(command, str)
    done = subprocess.run(command, shell=is_line, input=payload, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0
    assert done.stderr == ""
    return json.loads(done.stdout or "{}")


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
            self._take_reply(run_hook(command, payload), event, heard)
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
