"""Tools for a run that is started from the command line: from a Python module, from an MCP server, or built in."""

import inspect
import os
import runpy
import shlex
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, ValidationError
from stillgreen.live.check_runner import CheckCommand
from stillgreen.skills.definition import Effect, Tool, ToolResult
from stillgreen.skills.schemas import as_json
from stillgreen.util.redact import excerpt, redact

_TEST_SECONDS = 1800
#: Time to record the run, beyond the time that the tests may take.
_RECORDING_SECONDS = 60
_OUTPUT_END_CHARS = 3000
_MAX_TOOL_PAGES = 100


def load_module(name: str) -> Json:
    """Return the names in a Python file, or in a module that can be imported from this folder."""
    is_file = name.endswith(".py")
    sys.path.insert(0, os.path.dirname(os.path.abspath(name)) if is_file else os.getcwd())
    try:
        return runpy.run_path(name, run_name="tools") if is_file else vars(import_module(name))
    except InputError:
        raise
    except Exception as error:
        raise ValidationError(redact(f"{name} cannot be loaded: {type(error).__name__}: {error}")) from None


def module_tools(module: str) -> list[Any]:
    """Return a module's list `TOOLS`; failing that its Tools; failing that its own public functions."""
    names = load_module(module)
    tools = [value for value in names.values() if isinstance(value, Tool)]
    functions = [
        value
        for name, value in names.items()
        if inspect.isfunction(value) and value.__module__ == names["__name__"] and not name.startswith("_")
    ]
    chosen = list(names.get("TOOLS") or tools or functions)
    if not chosen:
        raise ValidationError(f"{module} has no tools. Give it annotated functions, or a list TOOLS.")
    return chosen


@asynccontextmanager
async def mcp_tools(server: str) -> AsyncIterator[list[Tool]]:
    """Connect to an MCP server, which is a command or a URL, and give its tools for the length of the block."""
    client = _mcp_client(server)
    try:
        await client.__aenter__()
    except Exception as error:
        raise ValidationError(redact(f"The MCP server `{server}` did not start ({type(error).__name__}).")) from None
    try:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor and len(pages) < _MAX_TOOL_PAGES:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        yield [_remote_tool(client, listed) for page in pages for listed in page.tools]
    finally:
        await client.__aexit__(None, None, None)


def _mcp_client(server: str) -> Any:
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    if server.startswith(("http://", "https://")):
        return Client(server)
    try:
        program, *arguments = shlex.split(server)
    except ValueError:
        raise ValidationError("An MCP server's command is empty, or has a quote that is not closed.") from None
    parameters = StdioServerParameters(command=program, args=arguments)
    return Client(stdio_client(parameters, sys.__stderr__ or sys.stderr))


def _remote_tool(client: Any, listed: Any) -> Tool:
    async def handler(arguments: Json, _: str) -> ToolResult:
        result = await client.call_tool(listed.name, arguments)
        text = "\n".join(getattr(block, "text", f"({block.type})") for block in result.content)
        return ToolResult(not result.is_error, text or result.structured_content)

    effect = _hinted_effect(listed.annotations)
    return Tool(listed.name, listed.description or "", listed.input_schema, handler, effect=effect)


def _hinted_effect(hints: Any) -> Effect:
    """A server's own hints say which of its tools are safe to run again."""
    if hints and hints.read_only_hint:
        return "read"
    if hints and hints.idempotent_hint:
        return "idempotent"
    return "write"


def pytest_tool(root: str) -> Tool:
    """Make the tool that runs the project's tests.

    Each run is recorded in the worktree's journal, which is what lets a skill that requires it finish.
    """

    def run_tests(_arguments: Json, _operation_id: str) -> ToolResult:
        run, output = CheckCommand(["pytest", "-q"], root).run_unattended(_TEST_SECONDS)
        observation = {
            "verdict": run.verdict,
            "counts": run.counts,
            "failing": run.failing,
            "output": excerpt(output, _OUTPUT_END_CHARS, _OUTPUT_END_CHARS),
        }
        return ToolResult(True, as_json(observation))

    return Tool(
        name="run_tests",
        description="Run the project's whole test suite.",
        schema={"type": "object"},
        handler=run_tests,
        timeout=_TEST_SECONDS + _RECORDING_SECONDS,
        effect="read",
    )
