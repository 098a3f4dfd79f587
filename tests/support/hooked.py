"""Stands where Claude Code stands: runs real commands, and sends the payloads that it would send about them."""

import json
import os
import subprocess
import sys
import time
import uuid

from stillgreen import hook
from stillgreen.hosts.setup import launcher

COMMAND = launcher("hook", "claude-code", site=False)


def shell(command):
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = os.environ | {"PATH": path, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    env["PYTHONDONTWRITEBYTECODE"] = "1"  # or an edit within the same second could run as cached
    return subprocess.run(["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env)


def tick():
    """File times move in steps of a few milliseconds, and no real host acts twice within one."""
    time.sleep(0.012)


class Agent:
    def __init__(self, session="one"):
        self.session = session

    def payload(self, event, **fields):
        return {"hook_event_name": event, "session_id": self.session, "cwd": os.getcwd(), **fields}

    def send(self, event, **fields):
        tick()
        reply = hook.handle("claude-code", self.payload(event, **fields))
        tick()
        return reply or {}

    def run(self, command, *, instead=None):
        """`instead` is run in the command's place, for a program that is not here or a race that must be staged."""
        call = {"tool_name": "Bash", "tool_use_id": uuid.uuid4().hex, "tool_input": {"command": command}}
        self.send("PreToolUse", **call)
        done = shell(instead or command)
        if done.returncode:
            self.send("PostToolUseFailure", **call, error=f"Exit code {done.returncode}\n{done.stdout}")
        else:
            self.send("PostToolUse", **call, tool_response={"stdout": done.stdout, "stderr": ""})

    def prompt(self, text):
        return self.send("UserPromptSubmit", prompt=text)

    def say(self, text):
        return self.send("Stop", last_assistant_message=text)

    def start(self, source):
        return self.send("SessionStart", source=source).get("hookSpecificOutput", {}).get("additionalContext")


def spawn(payload, **options):
    """The hook as a host starts it."""
    data = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    return subprocess.run(COMMAND, input=data, capture_output=True, timeout=60, **options)
