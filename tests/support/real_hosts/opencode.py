"""Drives both versions of OpenCode."""

import json

from support.real_hosts.chat_completions import ChatCompletionsHost
from support.real_hosts.host import INSTALL
from support.real_hosts.steps import Mcp, Shell, Write

OFF_SWITCHES = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")


class OpenCode(ChatCompletionsHost):
    """Runs `opencode run`, of version 1."""

    full_context_tokens = 99_000
    program = ("opencode", "run")

    def configure(self):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{self.model.url}/v1", "apiKey": "dummy"},
            "models": {"m": {"limit": {"context": 100_000, "output": 4000}}},
        }
        settings = {"autoupdate": False, "share": "disabled", "model": "s/m", "enabled_providers": ["s"]}
        self.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(settings | {"provider": {"s": provider}})
        self.env["npm_config_offline"] = "true"
        self.env |= {f"OPENCODE_DISABLE_{switch}": "1" for switch in OFF_SWITCHES}

    def arguments(self, prompt, resume):
        session = ["-c"] if resume else []
        return [*self.program, "--auto", *session, prompt]

    def fork_arguments(self, prompt):
        return [*self.program, "--auto", "-c", "--fork", prompt]

    def is_summary_request(self, request, headers):
        return not request.get("tools")

    def tool_call(self, step):
        if isinstance(step, Shell):
            return "bash", {"command": step.command, "description": "Run"}
        if isinstance(step, Write):
            return "write", {"filePath": str(self.project / step.path), "content": step.content}
        if isinstance(step, Mcp):
            return f"stillgreen_{step.name}", step.arguments
        return step


class OpenCode2(OpenCode):
    """Runs version 2, apart from any background service. It offers MCP tools only to a script."""

    program = (str(INSTALL / "version-2" / "opencode"), "run", "--standalone")
    summary = "## Objective\n- Go on.\n\n## Work State\n### Completed\n- Some work was done.\n\n## Next Move\n1. Go on."

    def is_summary_request(self, request, headers):
        last = json.dumps(request["messages"][-1])
        return not request.get("tools") or ("## Next Move" in last and "Some work" not in last)

    def is_ready_for(self, step, request):
        """It connects to MCP servers in the background, and then tells the model of their tools."""
        _, _, since_they_went = json.dumps(request["messages"]).rpartition("no longer available and must not be called")
        return not isinstance(step, Mcp) or f"tools.stillgreen.{step.name}(" in since_they_went

    def tool_call(self, step):
        if isinstance(step, Shell):
            return "shell", {"command": step.command}
        if isinstance(step, Write):
            return "write", {"path": step.path, "content": step.content}
        if isinstance(step, Mcp):
            return "execute", {"code": f"return await tools.stillgreen.{step.name}({json.dumps(step.arguments)})"}
        return step
