"""Stands where Claude Code stands: runs real commands, and sends the payloads that it would send about them."""

import json
import os
import subprocess
import sys
import time
import uuid
from pathlib import Path

from stillgreen import hook
from stillgreen.hosts.command_hooks.settings import hook_arguments

COMMAND = hook_arguments("claude-code")


def shell(command, **variables):
    """Run a command in bash, with this environment's programs first on the PATH."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"} | variables
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # or an edit within the same second could run as cached
    return subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env)


def tick():
    """Wait out one step of the clock that stamps files, since no real host acts twice within one."""
    time.sleep(0.012)


class Agent:
    """One session, whose hooks run in this process."""

    def __init__(self, session="one"):
        self.session = session

    def payload(self, event, **fields):
        """Return what the host would send for an event."""
        return {"hook_event_name": event, "session_id": self.session, "cwd": os.getcwd(), **fields}

    def send(self, event, **fields):
        """Run the hook for an event, and return its reply."""
        tick()
        reply = hook.handle("claude-code", self.payload(event, **fields))
        tick()
        return reply or {}

    def run(self, command, *, instead=None):
        """Run a command between its two hooks.

        `instead` is run in its place, for a program that is not here or a race that must be staged.
        """
        call = {"tool_name": "Bash", "tool_use_id": uuid.uuid4().hex, "tool_input": {"command": command}}
        self.send("PreToolUse", **call)
        done = shell(instead or command)
        if done.returncode:
            self.send("PostToolUseFailure", **call, error=f"Exit code {done.returncode}\n{done.stdout}")
        else:
            self.send("PostToolUse", **call, tool_response={"stdout": done.stdout, "stderr": ""})

    def edit(self, name, old, new):
        """Replace text in a file between the two hooks of an edit tool."""
        file = Path(name).absolute()
        edit = {"file_path": str(file), "old_string": old, "new_string": new}
        call = {"tool_name": "Edit", "tool_use_id": uuid.uuid4().hex, "tool_input": edit}
        text = file.read_text()
        assert old in text
        self.send("PreToolUse", **call)
        file.write_text(text.replace(old, new))
        self.send("PostToolUse", **call, tool_response={"filePath": str(file)})

    def prompt(self, text):
        """Give the agent a prompt, and return the hook's reply."""
        return self.send("UserPromptSubmit", prompt=text)

    def say(self, text):
        """End the turn with a message, and return the hook's reply."""
        return self.send("Stop", last_assistant_message=text)

    def start(self, source):
        """Start the session, and return the brief that it is given, if any."""
        return self.send("SessionStart", source=source).get("hookSpecificOutput", {}).get("additionalContext")


def spawn(payload, **options):
    """Run the hook as a host starts it, and return the finished process."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return subprocess.run(COMMAND, input=data, capture_output=True, timeout=60, **options)
