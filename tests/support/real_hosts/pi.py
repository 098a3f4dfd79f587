"""Drives Pi, whose model speaks OpenAI's Chat Completions API."""

import json
import subprocess
import threading
from contextlib import contextmanager
from functools import partial

from support.real_hosts.chat_completions import ChatCompletionsHost
from support.real_hosts.host import TIMEOUT_SECONDS
from support.real_hosts.steps import Mcp, Shell, Write

PROGRAM = ("pi", "--model", "scripted/m")


class Pi(ChatCompletionsHost):
    """Runs `pi -p`, or Pi in its RPC mode."""

    full_context_tokens = 120_000

    def configure(self):
        self.env["PI_OFFLINE"] = "1"
        provider = {
            "api": "openai-completions",
            "apiKey": "dummy",
            "baseUrl": f"{self.model.url}/v1",
            "models": [{"id": "m", "contextWindow": 128_000}],
        }
        folder = self.home / ".pi" / "agent"
        folder.mkdir(parents=True)
        (folder / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        (folder / "settings.json").write_text('{"retry": {"enabled": false}, "compaction": {"keepRecentTokens": 20}}')
        (folder / "trust.json").write_text(json.dumps({str(self.project): True}))

    def arguments(self, prompt, resume):
        session = ["-c"] if resume else []
        return [*PROGRAM, *session, "-p", prompt]

    def fork_arguments(self, prompt):
        transcript = next(self.home.glob(".pi/**/*.jsonl"))
        return [*self.arguments(prompt, resume=False), "--fork", str(transcript)]

    @contextmanager
    def rpc(self):
        """Run Pi as an editor would, and yield `ask` for its process."""
        process = self.spawn([*PROGRAM, "--mode", "rpc"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        deadline = threading.Timer(TIMEOUT_SECONDS, process.end)
        deadline.start()
        try:
            yield partial(ask, process)
            process.communicate()
        finally:
            deadline.cancel()
            deadline.join()

    def is_summary_request(self, request, headers):
        return not request.get("tools")

    def tool_call(self, step):
        if isinstance(step, Shell):
            return "bash", {"command": step.command}
        if isinstance(step, Write):
            return "write", {"path": step.path, "content": step.content}
        if isinstance(step, Mcp):
            return f"mcp__stillgreen__{step.name}", step.arguments
        return step


def ask(process, until, **command):
    """Send Pi a command, by default a prompt. Return its rows, up to one whose type, method or command is `until`."""
    print(json.dumps({"type": "prompt"} | command), file=process.stdin, flush=True)
    rows = []
    for line in process.stdout:
        row = json.loads(line)
        rows.append(row)
        if until in (row["type"], row.get("method"), row.get("command")):
            return rows
    raise AssertionError(f"Pi ended, or ran out of time, before {until!r}: {rows}")
