"""Drives Copilot CLI, in its offline mode with a provider of the user's own."""

import json
from typing import ClassVar

from support.real_hosts.chat_completions import ChatCompletionsHost
from support.real_hosts.host import INSTALL
from support.real_hosts.steps import Mcp, Shell, Write


class CopilotCli(ChatCompletionsHost):
    """Runs `copilot -p`."""

    full_context_tokens = 99_000
    briefs_late = True
    cannot: ClassVar = {
        "witness": "It takes `BASH_ENV` only from whoever starts it, and only if a setting of the user's allows that."
    }

    def configure(self):
        (self.home / ".copilot").mkdir(exist_ok=True)
        (self.home / ".copilot" / "config.json").write_text(json.dumps({"trustedFolders": [str(self.project)]}))
        self.env |= {
            "COPILOT_OFFLINE": "true",
            "COPILOT_AUTO_UPDATE": "false",
            "COPILOT_MODEL": "m",
            "COPILOT_PROVIDER_API_KEY": "dummy",
            "COPILOT_PROVIDER_BASE_URL": f"{self.model.url}/v1",
            "COPILOT_PROVIDER_MAX_PROMPT_TOKENS": "100000",
            "XDG_CACHE_HOME": str(INSTALL / "cache"),  # it unpacks itself there
        }

    def arguments(self, prompt, resume):
        session = ["--continue"] if resume else []
        return ["copilot", "--allow-all-tools", "--allow-all-paths", *session, "-p", prompt]

    def is_summary_request(self, request, headers):
        return headers.get("x-interaction-type") == "conversation-compaction"

    def tool_call(self, step):
        if isinstance(step, Shell):
            return "bash", {"command": step.command, "description": "Run"}
        if isinstance(step, Write):
            return "create", {"path": str(self.project / step.path), "file_text": step.content}
        if isinstance(step, Mcp):
            return f"stillgreen-{step.name}", step.arguments
        return step
