"""Serves one project's state, tasks and runs over stdio."""

import asyncio
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from msgspec import json

from stillgreen.core.state_patch import Json, validated_json
from stillgreen.errors import InputError, NotFoundError, ValidationError
from stillgreen.hosts.registry import CLIENTS
from stillgreen.mcp.tools import TOOLS, McpTool, ToolContext
from stillgreen.skills.schemas import Schema
from stillgreen.skills.store import open_store
from stillgreen.store.faults import log_fault
from stillgreen.util.redact import redact

_INSTRUCTIONS = (
    "Observed state of this worktree. Call state if unsure which checks still hold. For long work that must survive "
    "compaction or a handoff, use a task: task_start, one task_checkpoint a step, task_complete. Run checks as usual."
)
_OUR_FAULT = "internal_error: a fault in stillgreen, which `stillgreen doctor` shows. Carry on without it."
_CLIENT_NAME_CHARS = 100


def serve(project: str, store: str | None, owner: str | None, *, everything: bool) -> None:
    """Serve until the client hangs up. `owner` is by default the client's name. `everything` adds the rare tools."""
    asyncio.run(_ToolServer(project, store, owner, everything=everything).run())


class _ToolServer:
    def __init__(self, project: str, store: str | None, owner: str | None, *, everything: bool) -> None:
        self._project = project
        self._store = store
        self._owner = owner
        self._tools = {name: tool for name, tool in TOOLS.items() if everything or not tool.is_rare}

    async def run(self) -> None:
        server = Server(
            "stillgreen",
            version=version("stillgreen"),
            instructions=_INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())

    async def _list_tools(self, _context: Any, _parameters: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(name, tool) for name, tool in self._tools.items()])

    async def _call_tool(self, context: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            text = await asyncio.to_thread(self._answer, context, call)
        except InputError as error:
            return _result(f"{error.code}: {error}", is_error=True)
        except Exception as error:
            log_fault(redact(f"mcp {call.name}: {error!r}"))
            return _result(_OUR_FAULT, is_error=True)
        return _result(text, is_error=False)

    def _answer(self, context: Any, call: types.CallToolRequestParams) -> str:
        tool = self._tools.get(call.name)
        if tool is None:
            advice = " Start it with --all-tools." if call.name in TOOLS else ""
            raise NotFoundError(f"There is no tool {call.name}.{advice}")
        arguments = _checked_arguments(tool, call.arguments or {})
        with open_store(self._store, project=self._project) as store:
            answer = tool.function(ToolContext(store, self._owner or _client_name(context)), **arguments)
        return answer if isinstance(answer, str) else json.encode(answer).decode()


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error)


def _described(name: str, tool: McpTool) -> types.Tool:
    if tool.read_only:
        hints = types.ToolAnnotations(read_only_hint=True)
    else:
        hints = types.ToolAnnotations(destructive_hint=False, open_world_hint=False)
    return types.Tool(name=name, description=tool.description, input_schema=tool.schema, annotations=hints)


def _checked_arguments(tool: McpTool, given: Json) -> Json:
    """Hold arguments to a tool's schema, allowing for models that send null for what they leave out."""
    arguments = {key: value for key, value in validated_json(given, "The input").items() if value is not None}
    if unknown := arguments.keys() - tool.properties.keys():
        known = ", ".join(tool.properties) or "none"
        raise ValidationError(f"There is no argument {min(unknown)}. There are: {known}.")
    # Models also send a step of a plan as its bare text. `Tasks` takes that, and checks the steps itself.
    has_plan = isinstance(arguments.get("steps"), list) and tool.properties["steps"]["items"]["type"] == "object"
    to_check = arguments | {"steps": []} if has_plan else arguments
    Schema(tool.schema, "The tool's schema").check(to_check, "The input")
    return arguments


def _client_name(context: Any) -> str:
    """Return our own name for the client if we know it, so that it is the same owner as on the command line."""
    client = getattr(context.session.client_params, "client_info", None)
    name: str = client.name if client else "agent"
    for known in CLIENTS:
        if name == known or name.startswith(f"{known}-"):
            return known
    return name[:_CLIENT_NAME_CHARS]
