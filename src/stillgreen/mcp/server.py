"""Serves one project's state, tasks and runs over stdio."""

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import InputError, NotFoundError, ValidationError
from stillgreen.hosts.mcp_clients import CLIENTS
from stillgreen.mcp.tools import TOOLS, Offered, ToolContext, as_text
from stillgreen.skills.schemas import Schema
from stillgreen.skills.store import open_store
from stillgreen.store.faults import log_fault
from stillgreen.util.redact import redact

_INSTRUCTIONS = (
    "Observed state of this worktree. Call state if unsure which checks still hold. For long work that must survive "
    "compaction or a handoff, use a task: task_start, one task_checkpoint a step, task_complete. Run checks as usual."
)


def serve(project: str, store: str | None, owner: str | None, *, everything: bool) -> None:
    tools = {name: tool for name, tool in TOOLS.items() if everything or not tool.is_rare}

    async def list_tools(_: Any, __: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name, tool) for name, tool in tools.items()])

    async def call_tool(context: Any, asked: types.CallToolRequestParams) -> types.CallToolResult:
        def work() -> str:
            if asked.name not in tools:
                raise NotFoundError(
                    f"There is no tool {asked.name}.{' Start it with --all-tools.' if asked.name in TOOLS else ''}"
                )
            arguments = _checked(tools[asked.name], asked.arguments or {})
            with open_store(store, project=project) as opened:
                return as_text(
                    tools[asked.name].function(ToolContext(opened, owner or _client_name(context)), **arguments)
                )

        try:
            text, failed = await asyncio.to_thread(work), False
        except InputError as error:
            text, failed = f"{error.code}: {error}", True
        except Exception as error:
            log_fault(redact(f"mcp {asked.name}: {error!r}"))
            text, failed = (
                "internal_error: a fault in stillgreen, which `stillgreen doctor` shows. Carry on without it.",
                True,
            )
        return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)

    async def run() -> None:
        server = Server(
            "stillgreen",
            version=version("stillgreen"),
            instructions=_INSTRUCTIONS,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    asyncio.run(run())


def _schema(tool: Offered) -> Json:
    return {"type": "object", "properties": tool.properties} | ({"required": tool.required} if tool.required else {})


def _described(name: str, tool: Offered) -> types.Tool:
    writes = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
    hints = types.ToolAnnotations(read_only_hint=True) if tool.read_only else writes
    return types.Tool(name=name, description=tool.description, input_schema=_schema(tool), annotations=hints)


def _checked(tool: Offered, given: Json) -> Json:
    """Models send null for what they leave out, and a step as its bare text."""
    arguments = {key: value for key, value in validated_json(given, "The input").items() if value is not None}
    if unknown := arguments.keys() - tool.properties.keys():
        raise ValidationError(
            f"There is no argument {min(unknown)}. There are: {', '.join(tool.properties) or 'none'}."
        )
    is_plan = isinstance(arguments.get("steps"), list) and tool.properties["steps"]["items"]["type"] == "object"
    Schema(_schema(tool), "").check(arguments | {"steps": []} if is_plan else arguments, "The input")
    return arguments


def _client_name(context: Any) -> str:
    given = getattr(context.session.client_params, "client_info", None)
    name = given.name if given else "agent"
    return next((known for known in CLIENTS if name.startswith(known + "-") or name == known), name[:100])
