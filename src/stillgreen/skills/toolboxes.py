"""Tools for a run that is started from the command line: from a Python module, from an MCP server, or built in."""

import inspect
import os
import runpy
import shlex
import subprocess
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from stillgreen.config import Config
from stillgreen.core.events import CallResult as Ending
from stillgreen.core.events import ToolCall
from stillgreen.core.state_patch import Json
from stillgreen.errors import InputError, ValidationError
from stillgreen.live import manual
from stillgreen.skills.definition import Effect, Tool, ToolResult
from stillgreen.skills.evidence import RequirementChecker
from stillgreen.skills.schemas import as_json
from stillgreen.util.redact import excerpt, redact

_TEST_SECONDS = 1800


def load_module(name: str) -> Json:
    """The names in a file, or in a module that can be imported from here."""
    sys.path.insert(0, os.path.dirname(os.path.abspath(name)) if name.endswith(".py") else os.getcwd())
    try:
        return runpy.run_path(name, run_name="tools") if name.endswith(".py") else vars(import_module(name))
    except InputError:
        raise
    except Exception as error:
        raise ValidationError(redact(f"{name} cannot be loaded: {type(error).__name__}: {error}")) from None


def tools_in(names: Json, origin: str) -> list[Any]:
    """Its list `TOOLS`; failing that its Tools; failing that its own public functions."""
    functions = [
        v for k, v in names.items() if inspect.isfunction(v) and v.__module__ == names["__name__"] and k[0] != "_"
    ]
    found = list(names.get("TOOLS") or [value for value in names.values() if isinstance(value, Tool)] or functions)
    if not found:
        raise ValidationError(f"{origin} has no tools. Give it annotated functions, or a list TOOLS.")
    return found


@asynccontextmanager
async def mcp_tools(server: str) -> AsyncIterator[list[Tool]]:
    """`server` is a command or a URL. Its own hints say which tools are safe to run again."""
    from mcp import Client, StdioServerParameters
    from mcp.client.stdio import stdio_client

    client: Any = Client(server) if server.startswith(("http://", "https://")) else None
    if client is None:
        try:
            program, *arguments = shlex.split(server)
        except ValueError:
            raise ValidationError("An MCP server's command is empty, or has a quote that is not closed.") from None
        client = Client(
            stdio_client(StdioServerParameters(command=program, args=arguments), sys.__stderr__ or sys.stderr)
        )
    try:
        await client.__aenter__()
    except Exception as error:
        raise ValidationError(redact(f"The MCP server `{server}` did not start ({type(error).__name__}).")) from None
    try:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor and len(pages) < 100:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
        yield [_remote(client, listed) for page in pages for listed in page.tools]
    finally:
        await client.__aexit__(None, None, None)


def _remote(client: Any, listed: Any) -> Tool:
    async def handler(arguments: Json, _: str) -> ToolResult:
        result = await client.call_tool(listed.name, arguments)
        text = "\n".join(getattr(block, "text", f"({block.type})") for block in result.content)
        return ToolResult(not result.is_error, text or result.structured_content)

    hints = listed.annotations
    effect: Effect = (
        "read" if hints and hints.read_only_hint else "idempotent" if hints and hints.idempotent_hint else "write"
    )
    return Tool(listed.name, listed.description or "", listed.input_schema, handler, effect=effect)


def pytest_tool(root: str) -> Tool:
    """The run is recorded in the worktree's journal, which is what lets a skill that requires it finish."""

    def run_tests(_: Json, operation: str) -> ToolResult:
        settings, call = (
            Config().settings(root),
            ToolCall(f"{operation}-{time.time_ns()}", "check", "shell", root, command="pytest -q"),
        )
        manual.start_run(root, call, settings)
        done = subprocess.run(
            ["pytest", "-q"],
            cwd=root,
            timeout=_TEST_SECONDS,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        output = done.stdout[-200_000:].decode(errors="replace")
        ending = Ending(call.call_id, is_error=bool(done.returncode), exit_code=done.returncode, output=output)
        manual.finish_run(root, call, ending, settings, None)
        run = next(
            c.run
            for c in reversed(RequirementChecker.of(root).state.worktree.latest_checks())
            if c.run.command == call.command
        )
        found = {
            "verdict": run.verdict,
            "counts": run.counts,
            "failing": run.failing,
            "output": excerpt(output, 3000, 3000),
        }
        return ToolResult(True, as_json(found))

    return Tool(
        "run_tests",
        "Run the project's whole test suite.",
        {"type": "object"},
        run_tests,
        _TEST_SECONDS + 60,
        effect="read",
    )
