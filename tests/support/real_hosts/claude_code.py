"""Drives Claude Code, whose model speaks Anthropic's Messages API."""

import json

from support.real_hosts.host import Host, server_sent_events
from support.real_hosts.steps import Mcp, Shell, Write


class ClaudeCode(Host):
    """Runs `claude -p`."""

    def configure(self):
        self.env |= {
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_BASE_URL": self.model.url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "CLAUDE_CODE_TMPDIR": str(self.home),
            "DISABLE_AUTOUPDATER": "1",
        }

    def arguments(self, prompt, resume):
        session = ["--continue"] if resume else []
        output = ["--output-format", "stream-json", "--verbose"]
        tools = ["--allowedTools", "Bash,Read,Write,Agent,mcp__stillgreen"]
        return ["claude", "-p", prompt, *session, *output, *tools]

    def fork_arguments(self, prompt):
        return [*self.arguments(prompt, resume=True), "--fork-session"]

    def is_summary_request(self, request, headers):
        if not request.get("tools"):
            return True
        last = json.dumps(request["messages"][-1])
        # A background task's notice has the same tag, and so has the summary that we gave.
        return "<summary>" in last and "task-notification" not in last and "Some work" not in last

    def stream(self, step, reply_id):
        if isinstance(step, str):
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": step}
            reason = "end_turn"
        else:
            tool, arguments = self._tool_call(step)
            block = {"type": "tool_use", "id": f"toolu_{reply_id}", "name": tool, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
            reason = "tool_use"
        message = {
            "id": f"msg_{reply_id}",
            "type": "message",
            "role": "assistant",
            "model": "m",
            "content": [],
            "usage": {"input_tokens": self.input_tokens(step), "output_tokens": 1},
        }
        return server_sent_events(
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 5}},
            {"type": "message_stop"},
        )

    def _tool_call(self, step):
        if isinstance(step, Shell):
            return "Bash", {"command": step.command}
        if isinstance(step, Write):
            return "Write", {"file_path": str(self.project / step.path), "content": step.content}
        if isinstance(step, Mcp):
            return f"mcp__stillgreen__{step.name}", step.arguments
        return step
