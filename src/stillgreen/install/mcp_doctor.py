"""Checks the MCP entries by starting the server as each client would."""

import asyncio
import os
from collections.abc import Iterator

from stillgreen.hosts.mcp_clients import CLIENTS, Entry, entry_for
from stillgreen.install.connections import connections
from stillgreen.install.doctor import Finding


def check_connections(root: str) -> Iterator[Finding]:
    found = [(name, path, entry) for name in CLIENTS for path, entry in connections(name, root).items()]
    if not found:
        yield Finding("mcp", "problem", "No host has the MCP server. Run `stillgreen init --mcp`.")
    for name, path, entry in found:
        own = [entry_for(CLIENTS[name], root, everything=everything) for everything in (False, True)]
        # A cloned project may bring such a file, and must not get a command of its own run by `doctor`.
        if entry not in own:
            yield Finding(
                name, "problem", f"The MCP entry in {path} is not this install's. Run `stillgreen connect {name}`."
            )
            continue
        try:
            count = asyncio.run(asyncio.wait_for(_try(entry, root), 30))
            yield Finding(name, "ok", f"The MCP server in {path} listed {count} tools, and answered a call.")
        except Exception as error:
            yield Finding(name, "problem", f"The MCP server in {path} did not answer ({type(error).__name__}).")


async def _try(entry: Entry, root: str) -> int:
    from mcp import Client, StdioServerParameters, stdio_client

    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=entry.get("env"), cwd=root)
    with open(os.devnull, "w") as quiet:
        async with Client(stdio_client(server, quiet)) as client:
            if (await client.call_tool("task_find", {})).is_error:
                raise ConnectionError
            return len((await client.list_tools()).tools)
