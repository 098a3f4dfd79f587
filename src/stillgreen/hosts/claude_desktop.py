"""Claude Desktop, which can only be given the MCP server, and has one list of servers for every project."""

import os
import sys

from stillgreen.hosts.base import Client, McpSettings

_FILE = "claude_desktop_config.json"


def _user_file() -> str:
    if sys.platform == "darwin":
        return os.path.join(os.path.expanduser("~/Library/Application Support/Claude"), _FILE)
    if os.name == "nt":
        return os.path.join(_windows_folder(), _FILE)
    return ""


def _windows_folder() -> str:
    from glob import glob

    packaged = glob(os.path.expandvars(r"%LOCALAPPDATA%\Packages\Claude_*\LocalCache\Roaming\Claude"))
    return packaged[0] if packaged else os.path.expandvars(r"%APPDATA%\Claude")


CLAUDE_DESKTOP = Client(name="claude-desktop", title="Claude Desktop", mcp=McpSettings(user_file=_user_file))
