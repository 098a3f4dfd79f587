"""Drives Gemini CLI."""

import json
from typing import ClassVar

from support.real_hosts.host import Host
from support.real_hosts.steps import Mcp, Shell, Write

SETTINGS = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "telemetry": {"enabled": False},
    "privacy": {"usageStatisticsEnabled": False},
    "security": {"auth": {"selectedType": "gemini-api-key"}},
}


class GeminiCli(Host):
    """Runs `gemini -p`."""

    full_context_tokens = 900_000
    summary = "<state_snapshot>Some work was done.</state_snapshot>"
    briefs_late = True
    announces_new_hooks = True
    cannot: ClassVar = {"witness": "The only file that can set `BASH_ENV` stops the project's own `.env` from loading."}

    def configure(self):
        (self.home / ".gemini").mkdir(exist_ok=True)
        (self.home / ".gemini" / "settings.json").write_text(json.dumps(SETTINGS))
        self.env |= {
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.model.url,
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def run(self, prompt, *steps, resume=False):
        """Undo its escaping of hooks' texts, so that the requests read as any other host's."""
        requests = super().run(prompt, *steps, resume=resume)
        return [request.replace("&lt;", "<").replace("&gt;", ">") for request in requests]

    def arguments(self, prompt, resume):
        session = ["--resume", "latest"] if resume else []
        return ["gemini", "--yolo", "-m", "gemini-2.5-pro", *session, "-p", prompt]

    def answer_aside(self, path):
        return json.dumps(self._reply(self.summary)) if ":generateContent" in path else ""

    def is_summary_request(self, request, headers):
        return False

    def stream(self, step, reply_id):
        return f"data: {json.dumps(self._reply(step))}\n\n"

    def _reply(self, step):
        if isinstance(step, str):
            part = {"text": step}
        else:
            tool, arguments = tool_call(step)
            part = {"functionCall": {"name": tool, "args": arguments}}
        tokens = self.input_tokens(step)
        return {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": tokens, "candidatesTokenCount": 5, "totalTokenCount": tokens + 5},
        }


def tool_call(step):
    """Return the tool that takes a step, and its arguments."""
    if isinstance(step, Shell):
        return "run_shell_command", {"command": step.command}
    if isinstance(step, Write):
        return "write_file", {"file_path": step.path, "content": step.content}
    if isinstance(step, Mcp):
        return f"mcp_stillgreen_{step.name}", step.arguments
    return step
