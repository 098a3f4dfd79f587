"""Runs the real host programs offline. Only the model is scripted; it answers on loopback.

A host has a module here, with a subclass of `Host`, and a line in `HOSTS`. Where one host is two programs, the
second has a word after the host's name.
"""

from support.real_hosts.claude_code import ClaudeCode
from support.real_hosts.codex import Codex
from support.real_hosts.copilot_cli import CopilotCli
from support.real_hosts.gemini_cli import GeminiCli
from support.real_hosts.host import INSTALL
from support.real_hosts.opencode import OpenCode, OpenCode2
from support.real_hosts.pi import Pi
from support.real_hosts.steps import Mcp, Shell, Write

__all__ = ["HOSTS", "INSTALL", "THOROUGHLY_TESTED", "Mcp", "Shell", "Write"]

#: Each of these passes the scenario suite.
HOSTS = {
    "claude-code": ClaudeCode,
    "codex": Codex,
    "pi": Pi,
    "opencode": OpenCode,
    "opencode 2": OpenCode2,
    "gemini-cli": GeminiCli,
    "copilot-cli": CopilotCli,
}
#: These start quickly, so each feature's own tests run on them too.
THOROUGHLY_TESTED = ("claude-code", "codex", "pi")
