"""Runs the real host programs offline. Only the model is scripted; it answers on loopback.

A host has a module here, with a subclass of `Host`, and a line in `HOSTS`.
"""

from support.real_hosts.claude_code import ClaudeCode
from support.real_hosts.codex import Codex
from support.real_hosts.host import INSTALL
from support.real_hosts.pi import Pi
from support.real_hosts.steps import Mcp, Shell, Write

__all__ = ["HOSTS", "INSTALL", "Mcp", "Shell", "Write"]

HOSTS = {"claude-code": ClaudeCode, "codex": Codex, "pi": Pi}
