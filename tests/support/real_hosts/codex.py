"""Drives Codex, whose model speaks OpenAI's Responses API and calls its tools from JavaScript.

A step may also be a dict, which holds the arguments of `exec_command`.
"""

import json
from dataclasses import dataclass

from support.real_hosts.host import Host, server_sent_events
from support.real_hosts.steps import Mcp, Shell, Write

CONFIG = """
model_provider = "scripted"
check_for_update_on_startup = false
allow_login_shell = false
sandbox_mode = "danger-full-access"
analytics.enabled = false
feedback.enabled = false
projects."{project}".trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{url}/v1"
env_key = "KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
UUID_CHARS = 36


@dataclass
class Patch:
    """A step that only Codex takes: to apply a patch."""

    text: str


class Codex(Host):
    """Runs `codex exec`. A test may clear `flags` to have Codex check its trust in the hooks."""

    def configure(self):
        self.env["KEY"] = "dummy"
        self.flags = ["--dangerously-bypass-hook-trust"]
        (self.home / ".codex").mkdir()
        (self.home / ".codex" / "config.toml").write_text(CONFIG.format(project=self.project, url=self.model.url))

    def arguments(self, prompt, resume):
        session = ["resume", "--last"] if resume else []
        return ["codex", "exec", *self.flags, *self._waiting_for_our_server(), *session, prompt]

    def _waiting_for_our_server(self):
        """Codex starts servers in the background, and a scripted model is quick enough to call one too soon."""
        config = self.project / ".codex" / "config.toml"
        has_server = config.exists() and "[mcp_servers.stillgreen]" in config.read_text()
        return ["-c", "mcp_servers.stillgreen.required=true"] if has_server else []

    def fork_arguments(self, prompt):
        rollout = next(self.home.glob(".codex/**/rollout-*"))
        return ["codex", "exec", *self.flags, "fork", rollout.stem[-UUID_CHARS:], prompt]

    def is_summary_request(self, request, headers):
        return '"request_kind":"compaction"' in headers.get("x-codex-turn-metadata", "")

    def stream(self, step, reply_id):
        tokens = self.input_tokens(step)
        usage = {"input_tokens": tokens, "output_tokens": 5, "total_tokens": tokens + 5}
        return server_sent_events(
            {"type": "response.output_item.done", "item": output_item(step, f"call_{reply_id}")},
            {"type": "response.completed", "response": {"id": f"resp_{reply_id}", "usage": usage}},
        )


def output_item(step, call_id):
    """Return a step as an item of a response."""
    if isinstance(step, str):
        return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    if isinstance(step, tuple):
        name, arguments = step
        call = {"type": "function_call", "call_id": call_id, "namespace": "collaboration", "name": name}
        return call | {"arguments": json.dumps(arguments)}
    tool, argument = scripted_call(step)
    script = f"text(await tools.{tool}({json.dumps(argument)}))"
    return {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": script}


def scripted_call(step):
    """Return the tool that a script calls to take a step, and its one argument."""
    if isinstance(step, Shell):
        return "exec_command", {"cmd": step.command}
    if isinstance(step, Write):
        lines = "".join(f"+{line}\n" for line in step.content.splitlines())
        return "apply_patch", f"*** Begin Patch\n*** Add File: {step.path}\n{lines}*** End Patch"
    if isinstance(step, Patch):
        return "apply_patch", step.text
    if isinstance(step, Mcp):
        return f"mcp__stillgreen__{step.name}", step.arguments
    return "exec_command", step
