"""Checks the MCP entries by starting the server as each client would."""

import asyncio
import os

from stillgreen.hosts.base import Client
from stillgreen.hosts.fields import Json
from stillgreen.hosts.installing import ServerCommand
from stillgreen.hosts.registry import CLIENTS
from stillgreen.install.connections import connections, entry_for, server_command
from stillgreen.install.findings import Finding

_PATIENCE_SECONDS = 30


def check_connections(root: str) -> list[Finding]:
    """Try each entry that gives a client our server in this project."""
    findings = [
        _check_entry(client, root, path, entry)
        for client in CLIENTS.values()
        for path, entry in connections(client, root).items()
    ]
    return findings or [Finding("mcp", "problem", "No host has the MCP server. Run `stillgreen init --mcp`.")]


def _check_entry(client: Client, root: str, path: str, entry: Json) -> Finding:
    ours = (server_command(client, root), server_command(client, root, everything=True))
    server = next((server for server in ours if entry_for(client, server) == entry), None)
    # A cloned project may bring such a file, and must not get a command of its own run by `doctor`.
    if server is None:
        cure = f"Run `stillgreen connect {client.name}`."
        return Finding(client.name, "problem", f"The MCP entry in {path} is not this install's. {cure}")
    try:
        count = asyncio.run(asyncio.wait_for(_call_and_count_tools(server, root), _PATIENCE_SECONDS))
    except Exception as error:
        return Finding(client.name, "problem", f"The MCP server in {path} did not answer ({type(error).__name__}).")
    return Finding(client.name, "ok", f"The MCP server in {path} listed {count} tools, and answered a call.")


async def _call_and_count_tools(server: ServerCommand, root: str) -> int:
    import mcp

    parameters = mcp.StdioServerParameters(
        command=server.program, args=server.arguments, env=server.environment or None, cwd=root
    )
    with open(os.devnull, "w") as quiet:
        async with mcp.Client(mcp.stdio_client(parameters, quiet)) as session:
            result = await session.call_tool("task_find", {})
            if result.is_error:
                raise ConnectionError
            listed = await session.list_tools()
            return len(listed.tools)
