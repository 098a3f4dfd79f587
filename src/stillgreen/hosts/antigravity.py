"""Antigravity, which can only be given the MCP server."""

import os

from stillgreen.hosts.base import Client, McpSettings


def _user_file() -> str:
    return os.path.expanduser("~/.gemini/config/mcp_config.json")


ANTIGRAVITY = Client(
    name="antigravity",
    title="Antigravity",
    program="agy",
    mcp=McpSettings(project_file=".agents/mcp_config.json", user_file=_user_file),
    skills_folder=".agents/skills",
)
