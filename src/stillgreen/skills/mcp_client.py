"""The tools of an MCP server, as a skill's tools."""

import logging
import os
import sys
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

from msgspec import DecodeError, json

from stillgreen.core.state_patch import Json
from stillgreen.errors import BudgetExceeded, ValidationError
from stillgreen.skills.definition import Effect, Tool, ToolResult
from stillgreen.util.addresses import is_loopback
from stillgreen.util.command_lines import split_line
from stillgreen.util.redact import excerpt, redact
from stillgreen.util.text import printable

_MAX_TOOL_PAGES = 100
_METHOD_NOT_FOUND = -32601
_INVALID_PARAMS = -32602
#: A server gives these before it does anything. The SDK also gives JSON-RPC's other two for a bad request when it
#: cannot read a response, by which time the tool may have run.
_REJECTIONS = (_METHOD_NOT_FOUND, _INVALID_PARAMS)
_ERROR_CHARS = 1000
#: A stream of events may be silent for long. Each call has its tool's own time-out.
_HTTP_SECONDS = 300
_log = logging.getLogger("stillgreen")


def named_variables(names: Iterable[str]) -> dict[str, str]:
    """Return the variables of our environment that the user has named for the servers."""
    variables = {}
    for name in names:
        if "=" in name:
            raise ValidationError("--server-env takes only a variable's name. Set its value in the environment.")
        if name not in os.environ:
            raise ValidationError(redact(f"--server-env names {name}, which is not set."))
        variables[name] = os.environ[name]
    return variables


@asynccontextmanager
async def mcp_tools(server: str, variables: dict[str, str]) -> AsyncIterator[list[Tool]]:
    """Connect to an MCP server, which is a command or a URL, and give its tools for the length of the block.

    A command gets `variables`, besides the few, such as PATH and HOME, that the SDK always passes on.
    """
    connection = AsyncExitStack()
    try:
        transport = await _transport(server, variables, connection)
        client, listed = await _connect(server, transport, connection)
        yield _usable_tools(server, client, listed)
    finally:
        # It is not told of an error in the block, which the SDK's task groups would wrap in a group.
        await connection.aclose()


async def _transport(server: str, variables: dict[str, str], connection: AsyncExitStack) -> Any:
    import httpx2
    from mcp import StdioServerParameters
    from mcp.client.stdio import stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if server.startswith(("http://", "https://")):
        if not is_loopback(server):
            return server
        direct = await connection.enter_async_context(httpx2.AsyncClient(trust_env=False, timeout=_HTTP_SECONDS))
        return streamable_http_client(server, http_client=direct)
    try:
        program, *arguments = split_line(server)
    except ValueError:
        raise ValidationError("An MCP server's command is empty, or has a quote that is not closed.") from None
    parameters = StdioServerParameters(command=program, args=arguments, env=variables)
    return stdio_client(parameters, sys.__stderr__ or sys.stderr)


async def _connect(server: str, transport: Any, connection: AsyncExitStack) -> tuple[Any, list[Any]]:
    """Return a client, and the tools that its server lists."""
    from mcp import Client

    try:
        client = await connection.enter_async_context(Client(transport))
    except Exception as error:
        raise ValidationError(redact(f"The MCP server `{server}` did not start ({_described(error)}).")) from None
    try:
        pages = [await client.list_tools()]
        while pages[-1].next_cursor and len(pages) < _MAX_TOOL_PAGES:
            pages.append(await client.list_tools(cursor=pages[-1].next_cursor))
    except Exception as error:
        if getattr(error, "code", None) == _METHOD_NOT_FOUND:
            return client, []
        message = f"The MCP server `{server}` did not list its tools ({_described(error)})."
        raise ValidationError(redact(message)) from None
    return client, [tool for page in pages for tool in page.tools]


def _described(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    first_line = str(error).partition("\n")[0]
    return excerpt(f"{type(error).__name__}: {first_line}", _ERROR_CHARS).rstrip(": ")


def _usable_tools(server: str, client: Any, listed: list[Any]) -> list[Tool]:
    tools = []
    for each in listed:
        try:
            tools.append(_remote_tool(client, each))
        except (ValidationError, BudgetExceeded) as error:
            _log.warning("%s", printable(redact(f"The tool {each.name} of `{server}` is left out. {error}")))
    if not tools:
        raise ValidationError(redact(f"The MCP server `{server}` has no tools that can be used. Run without it."))
    return tools


def _remote_tool(client: Any, listed: Any) -> Tool:
    from mcp import MCPError

    async def handler(arguments: Json, _: str) -> ToolResult:
        try:
            result = await client.call_tool(listed.name, arguments)
        except MCPError as error:
            if error.code not in _REJECTIONS:
                raise
            return ToolResult(False, {"error": excerpt(f"The server rejected the call: {error}", _ERROR_CHARS)})
        return ToolResult(not result.is_error, _observation(result.content, result.structured_content))

    effect = _hinted_effect(listed.annotations)
    return Tool(listed.name, listed.description or "", listed.input_schema, handler, effect=effect)


def _observation(blocks: list[Any], structured: Any) -> Any:
    """Return all that a result holds: as text if that is all, and otherwise as an object with each kind of content."""
    text = "\n".join(block.text for block in blocks if block.type == "text")
    resources = [_resource(block) for block in blocks if block.type != "text"]
    has_structure = structured is not None and not _repeats(structured, text)
    if not resources and not has_structure:
        return text
    if not resources and not text:
        return structured
    parts = {"text": text or None, "structured": structured if has_structure else None, "resources": resources or None}
    return {kind: part for kind, part in parts.items() if part is not None}


def _repeats(structured: Any, text: str) -> bool:
    """Say whether structured content says only what the text does, as the SDKs' servers have it do."""
    values = [text]
    with suppress(DecodeError, RecursionError):
        values.append(json.decode(text))
    is_wrapper = isinstance(structured, dict) and structured.keys() in ({"result"}, {"content"})
    return structured in values or (is_wrapper and next(iter(structured.values())) in values)


def _resource(block: Any) -> Json:
    """Describe a resource, a link to one, an image or a sound. Of binary data only the size is kept."""
    content = block.resource if block.type == "resource" else block
    fields: Json = content.model_dump(mode="json", by_alias=True, exclude_none=True, exclude={"meta", "annotations"})
    if encoded := fields.pop("blob", None) or fields.pop("data", None):
        fields["bytes_not_shown"] = len(encoded.rstrip("=")) * 3 // 4
    return {"type": block.type} | fields


def _hinted_effect(hints: Any) -> Effect:
    """A server's own hints say which of its tools are safe to run again."""
    if hints and hints.read_only_hint:
        return "read"
    if hints and hints.idempotent_hint:
        return "idempotent"
    return "write"
